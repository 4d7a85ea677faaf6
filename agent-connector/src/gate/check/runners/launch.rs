//! The means by which a runner is asked for its report: variables, hooks and shims.

use std::collections::BTreeMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::gate::check::Site;
use crate::gate::toolchain::commands::HAS_SHIMS;
use crate::gate::tree::{self, platform};
use crate::{Error, Result};

/// How a command is about to be started.
pub(super) struct Launch {
    pub site: Site,
    pub env: BTreeMap<OsString, OsString>,
    /// Holds the hooks, and the reports that they write. It is outside the judged tree.
    pub dir: PathBuf,
}

impl Launch {
    pub(super) fn new(site: &Site) -> Self {
        Self { site: site.clone(), env: site.env.clone(), dir: site.tmp.join(".kumiki") }
    }

    /// Creates the hooks' directory afresh, because a set-up command may have left files there.
    pub(super) fn create_dir(&mut self) -> Result<()> {
        tree::remove(&self.dir)?;
        for part in ["", "bin", "python", "node", "reports"] {
            let dir = self.dir.join(part);
            fs::create_dir(&dir).map_err(Error::at("create", &dir))?;
        }
        if self.env.contains_key(OsStr::new("PATH")) {
            self.prepend_path("PATH", &self.dir.join("bin"));
        }
        Ok(())
    }

    pub(super) fn write(&self, name: &str, content: &str) -> Result<()> {
        let path = self.dir.join(name);
        let file = platform::create_file(&path, 0o755);
        file.and_then(|mut file| file.write_all(content.as_bytes()))
            .map_err(Error::at("create", &path))
    }

    /// Sets a variable, unless the contract has already set it.
    pub(super) fn set_default(&mut self, name: &str, value: &str) {
        self.env.entry(name.into()).or_insert_with(|| value.into());
    }

    /// Puts `dir` at the front of the path list in the variable `name`. A directory with a `:` in
    /// its name cannot go in such a list. The tests then go uncounted, and the verdict says so.
    pub(super) fn prepend_path(&mut self, name: &str, dir: &Path) {
        let listed = self.env.get(OsStr::new(name)).filter(|listed| !listed.is_empty());
        let listed = listed.into_iter().flat_map(env::split_paths);
        if let Ok(joined) = env::join_paths([dir.to_owned()].into_iter().chain(listed)) {
            self.env.insert(name.into(), joined);
        }
    }

    /// Has `script` adjust the arguments or variables of `program` wherever the command starts it
    /// by name. A program that is not installed gets no shim, so that it still looks missing.
    pub(super) fn shim(&self, program: &str, script: &str) -> Result<()> {
        let path = self.site.env.get(OsStr::new("PATH"));
        if !HAS_SHIMS || which::which_in(program, path, &self.site.host_path).is_err() {
            return Ok(());
        }
        let shim = format!("{}{script}exec {program} \"$@\"\n", include_str!("hooks/shim.sh"));
        self.write(&format!("bin/{program}"), &shim)
    }
}
