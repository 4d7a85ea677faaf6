//! One of the user's repositories, and the questions that are put to it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Git, fields};
use crate::gate::tree::platform::Canonical;
use crate::gate::tree::platform::path_from_bytes;
use crate::gate::tree::{Exclusion, RelPath};
use crate::kill_switch::Watch;
use crate::{Error, Result};

#[derive(Clone, Debug)]
pub(crate) struct Repository {
    /// The top of its work tree.
    pub top: PathBuf,
    /// Where its `HEAD` and index are.
    pub git_dir: PathBuf,
    /// Where its objects are, which for a linked work tree is another place.
    pub common_dir: PathBuf,
}

impl Repository {
    pub(crate) async fn open(top: &Path, watch: &Watch) -> Result<Self> {
        let git = Git { git_dir: &top.join(".git"), work_tree: top, dir: top, watch };
        let output = git.run(&["rev-parse", "--git-dir", "--git-common-dir"]).await?;
        let mut lines = output.split(|byte| *byte == b'\n');
        let mut next_dir = || {
            let dir = top.join(path_from_bytes(lines.next().unwrap_or_default()));
            dir.canonical().map_err(Error::at("open", &dir))
        };
        Ok(Self { top: top.to_owned(), git_dir: next_dir()?, common_dir: next_dir()? })
    }

    pub(super) fn git<'a>(&'a self, dir: &'a Path, watch: &'a Watch) -> Git<'a> {
        Git { git_dir: &self.git_dir, work_tree: &self.top, dir, watch }
    }

    /// The paths in the index that lie below `dir`, relative to it. A submodule is one path.
    pub(crate) async fn tracked(&self, dir: &Path, watch: &Watch) -> Result<Vec<RelPath>> {
        let output = self.git(dir, watch).run(&["ls-files", "-z", "--cached"]).await?;
        Ok(fields(&output).filter_map(RelPath::from_bytes).collect())
    }

    /// Why each of `paths`, which are relative to the top, is ignored. The `.gitignore` files, and
    /// which paths are directories, are taken from `work_tree`, which need not be the real one.
    pub(crate) async fn exclusions(
        &self,
        work_tree: &Path,
        paths: &[PathBuf],
        watch: &Watch,
    ) -> Result<Vec<Option<Exclusion>>> {
        // The leading `./` keeps a name that begins with a colon from being read as a pattern's magic.
        let input = paths.iter().flat_map(|path| {
            [b"./", RelPath::parse(path).unwrap_or_default().as_bytes(), b"\0"].concat()
        });
        let git = Git { work_tree, ..self.git(work_tree, watch) };
        let args = ["check-ignore", "--no-index", "--stdin", "-z", "--verbose", "--non-matching"];
        let Some(output) = git.ask(&args, input.collect()).await? else {
            return Ok(vec![None; paths.len()]);
        };
        let fields: Vec<_> = fields(&output).collect();
        let (answers, _) = fields.as_chunks();
        if answers.len() != paths.len() {
            return Err(git.error(&args, "it did not answer for every path"));
        }
        let is_in_work_tree = |source: &Path| !source.has_root() && source.ends_with(".gitignore");
        let exclusion = |[source, _line, pattern, _path]: &[&[u8]; 4]| match (source, pattern) {
            (_, [] | [b'!', ..]) => None,
            _ if is_in_work_tree(path_from_bytes(source)) => Some(Exclusion::Project),
            _ => Some(Exclusion::Personal),
        };
        Ok(answers.iter().map(exclusion).collect())
    }

    /// Those of `paths`, which are relative to `dir`, that git passes through its LFS filter.
    pub(crate) async fn in_lfs(
        &self,
        dir: &Path,
        paths: &[&RelPath],
        watch: &Watch,
    ) -> Result<BTreeSet<RelPath>> {
        let git = self.git(dir, watch);
        if git
            .ask(&["config", "--get-regexp", r"^filter\.lfs\.(clean|process)$"], Vec::new())
            .await?
            .is_none()
        {
            return Ok(BTreeSet::new());
        }
        let input = paths.iter().flat_map(|path| [path.as_bytes(), b"\0"].concat());
        let output = git
            .ask(&["check-attr", "--stdin", "-z", "filter"], input.collect())
            .await?
            .unwrap_or_default();
        let fields: Vec<_> = fields(&output).collect();
        let in_lfs = fields.as_chunks().0.iter().filter(|[_, _, filter]| *filter == b"lfs");
        Ok(in_lfs.filter_map(|[path, _, _]| RelPath::from_bytes(path)).collect())
    }
}
