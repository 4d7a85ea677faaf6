//! Turns a [`Jail`] into the steps that build it inside a new user and mount namespace.

use std::collections::BTreeSet;
use std::ffi::{CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fs, io};

use super::c_string;
use super::raw::Step;
use crate::process::{Jail, Mount, Overlay};

/// The slot in which [`anchor_ancestors`] holds a subtree. The later slots are for [`Held`]
/// subtrees.
const SPARE_SLOT: usize = 0;

/// A subtree that is taken before anything is covered, and attached later.
struct Held<'a> {
    slot: usize,
    at: &'a Path,
    is_dir: bool,
    writable: bool,
}

#[derive(Default)]
struct Builder {
    steps: Vec<Step>,
    slots: usize,
    /// Whether the tmpfs for overlays without an upper directory has been mounted.
    has_memory: bool,
}

pub(super) fn steps(jail: &Jail) -> io::Result<Vec<Step>> {
    let mut builder = Builder::default();
    builder.steps.extend(super::ids::steps());
    builder.steps.push(Step::StopPropagation);

    let layers = jail.layers.iter().map(|layer| builder.hold_layer(layer));
    let layers = layers.collect::<io::Result<Vec<_>>>()?;
    let mut exposed = Vec::new();
    for (paths, writable) in [(&jail.readable, false), (&jail.writable, true)] {
        for path in paths {
            exposed.push(builder.hold(path, path, writable)?);
        }
    }
    for mount in &jail.mounts {
        exposed.push(match mount {
            Mount::Bind { from, at, writable } => builder.hold(from, at, *writable)?,
            Mount::Overlay(overlay) => {
                let (mount, merged) = builder.mount_overlay(overlay)?;
                builder.steps.push(mount);
                builder.hold(&merged, &overlay.at, true)?
            }
        });
    }

    let mut steps = builder.steps;
    if jail.seals_the_rest {
        steps.push(Step::SealRoot);
        if Path::new("/dev/shm").is_dir() {
            steps.push(Step::Cover(c"/dev/shm".into()));
        }
    }
    if jail.has_own_processes {
        steps.push(Step::MountProc);
    }
    if let Some(services) = &jail.network {
        steps.push(Step::RaiseLoopback);
        steps.extend(services.iter().map(|service| Step::Listen(service.port)));
    }
    attach(layers, &mut steps)?;
    anchor_ancestors(jail, &mut steps)?;
    for path in &jail.read_only {
        steps.extend([bind_to_itself(path)?, Step::Seal(c_string(path)?)]);
    }
    let is_outermost = |path: &&PathBuf| {
        !jail.hidden.iter().any(|other| other != *path && path.starts_with(other))
    };
    for path in jail.hidden.iter().filter(is_outermost).collect::<BTreeSet<_>>() {
        hide(path, &exposed, &mut steps)?;
    }
    attach(exposed, &mut steps)?;
    steps.push(Step::DropCapabilities);
    Ok(steps)
}

impl Builder {
    fn hold<'a>(&mut self, from: &Path, at: &'a Path, writable: bool) -> io::Result<Held<'a>> {
        self.slots += 1;
        let slot = SPARE_SLOT + self.slots;
        self.steps.push(Step::Hold(c_string(from)?, slot));
        // A source that does not exist yet counts as a directory, because an earlier step will make
        // it as one.
        Ok(Held { slot, at, is_dir: from.is_dir() || !from.exists(), writable })
    }

    /// The step that mounts an overlay at a temporary place, and the path of that place.
    ///
    /// The mount is `volatile`, so that the end of each program does not wait for the whole file
    /// system to be synced. Each mount gets a new work directory, because a volatile mount cannot
    /// reuse one.
    fn mount_overlay(&mut self, overlay: &Overlay) -> io::Result<(Step, PathBuf)> {
        static MOUNTS: AtomicU64 = AtomicU64::new(0);
        let work = overlay.work.join(MOUNTS.fetch_add(1, Ordering::Relaxed).to_string());
        let (upper, work) = match &overlay.upper {
            Some(upper) => {
                fs::create_dir(&work).map_err(io::Error::other)?;
                (upper.clone(), work)
            }
            None => {
                let memory = overlay.work.join("memory");
                if !std::mem::replace(&mut self.has_memory, true) {
                    fs::create_dir_all(&memory).map_err(io::Error::other)?;
                    self.steps.push(Step::Cover(c_string(&memory)?));
                }
                let [upper, work] =
                    ["upper", "work"].map(|name| memory.join(format!("{name}-{}", self.slots)));
                self.steps
                    .extend([Step::MakeDir(c_string(&upper)?), Step::MakeDir(c_string(&work)?)]);
                (upper, work)
            }
        };
        let lower: Vec<_> =
            overlay.mask.iter().chain([&overlay.at]).map(|dir| escaped(dir)).collect();
        let options = [
            &b"userxattr,volatile,lowerdir="[..],
            &lower.join(&b':'),
            b",upperdir=",
            &escaped(&upper),
            b",workdir=",
            &escaped(&work),
        ];
        let options = c_string(OsStr::from_bytes(&options.concat()))?;
        Ok((Step::Overlay(c_string(&work)?, options), work))
    }

    fn hold_layer<'a>(&mut self, layer: &'a Overlay) -> io::Result<Held<'a>> {
        let (mount, merged) = self.mount_overlay(layer)?;
        let read_only = vec![
            Step::Bind(c_string(&layer.at)?, c_string(&merged)?),
            Step::Seal(c_string(&merged)?),
        ];
        self.steps.push(Step::Either(Box::new(mount), read_only));
        self.hold(&merged, &layer.at, true)
    }
}

/// Attaches the held subtrees. Outer paths go first, so that they do not cover the inner ones.
fn attach(mut held: Vec<Held<'_>>, steps: &mut Vec<Step>) -> io::Result<()> {
    held.sort_by_key(|held| held.at);
    for Held { slot, at, writable, .. } in held {
        steps.push(Step::Attach(c_string(at)?, slot));
        if !writable {
            steps.push(Step::Seal(c_string(at)?));
        }
    }
    Ok(())
}

fn escaped(path: &Path) -> Vec<u8> {
    let mut escaped = Vec::new();
    for byte in path.as_os_str().as_bytes() {
        if b"\\,:".contains(byte) {
            escaped.push(b'\\');
        }
        escaped.push(*byte);
    }
    escaped
}

/// Keeps the program from renaming a protected path's parent and putting another in
/// its place.
///
/// Every ancestor is made a mount point, because a mount point cannot be renamed even when it is
/// covered. A copy of the topmost ancestor, taken beforehand, is then mounted over them all.
/// Without that copy, moving a file from one level to another would cross a mount and fail with
/// `EXDEV`.
fn anchor_ancestors(jail: &Jail, steps: &mut Vec<Step>) -> io::Result<()> {
    let protected = jail.read_only.iter().chain(&jail.hidden);
    let ancestors: BTreeSet<&Path> = protected.flat_map(|path| path.ancestors().skip(1)).collect();
    for top in ancestors.iter().filter(|path| path.parent() == Some(Path::new("/"))) {
        steps.push(Step::Hold(c_string(top)?, SPARE_SLOT));
        for below in ancestors.iter().rev().filter(|path| path.starts_with(top) && *path != top) {
            steps.push(bind_to_itself(below)?);
        }
        steps.push(Step::Attach(c_string(top)?, SPARE_SLOT));
    }
    Ok(())
}

fn hide(path: &Path, exposed: &[Held<'_>], steps: &mut Vec<Step>) -> io::Result<()> {
    if path.is_dir() {
        steps.push(Step::Cover(c_string(path)?));
        let below = |dir: &&Path| dir.starts_with(path) && *dir != path;
        let mount_points = exposed.iter().flat_map(|inner| inner.at.ancestors().take_while(below));
        for point in mount_points.collect::<BTreeSet<_>>() {
            let is_file = exposed.iter().any(|inner| inner.at == point && !inner.is_dir);
            steps.push(if is_file { Step::MakeFile } else { Step::MakeDir }(c_string(point)?));
        }
    } else {
        // A file is hidden behind `/dev/null`. The seal below forbids devices, so opening the file
        // fails rather than reading as empty.
        steps.push(Step::Bind(CString::from(c"/dev/null"), c_string(path)?));
    }
    steps.push(Step::Seal(c_string(path)?));
    Ok(())
}

fn bind_to_itself(path: &Path) -> io::Result<Step> {
    Ok(Step::Bind(c_string(path)?, c_string(path)?))
}
