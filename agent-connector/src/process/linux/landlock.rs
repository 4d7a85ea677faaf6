//! Turns a [`Jail`] into a Landlock ruleset.

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::{fs, io};

use landlock::{
    ABI, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, PathFd, Ruleset, RulesetAttr,
    RulesetCreated, RulesetCreatedAttr, RulesetError, Scope,
};

use crate::process::Jail;

/// The first version that can forbid truncating a file.
const OLDEST: ABI = ABI::V3;

pub(super) fn ruleset(jail: &Jail) -> io::Result<OwnedFd> {
    let unavailable = |cause: &dyn ToString| {
        io::Error::other(format!("cannot use Landlock: {}", cause.to_string()))
    };
    let ruleset = build(jail).map_err(|cause| unavailable(&cause))?;
    Option::from(ruleset).ok_or_else(|| unavailable(&"the kernel lacks it"))
}

/// A ruleset that only keeps a program from signalling its keeper and the host, if
/// the kernel is new enough to have that.
pub(super) fn signal_scope() -> Option<OwnedFd> {
    let ruleset = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    ruleset.scope(Scope::Signal).ok()?.create().ok()?.into()
}

fn build(jail: &Jail) -> Result<RulesetCreated, RulesetError> {
    // Listing directories is not restricted, because forbidding it in one directory would also
    // forbid it in all of that directory's ancestors.
    let read = BitFlags::from(AccessFs::ReadFile);
    let write = AccessFs::from_write(OLDEST);
    let mut ruleset = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(read | write)?
        .set_compatibility(CompatLevel::BestEffort)
        .scope(Scope::Signal)?
        .create()?;

    let unwritable: Vec<PathBuf> = jail.read_only.iter().chain(&jail.hidden).cloned().collect();
    let allowed = [
        (everything_but(&jail.hidden), read),
        (everything_but(&unwritable), write),
        (jail.readable.clone(), read),
        (jail.writable.clone(), read | write),
    ];
    for (paths, access) in allowed {
        // A sibling that has vanished needs no rule.
        for fd in paths.iter().filter_map(|path| PathFd::new(path).ok()) {
            ruleset = ruleset.add_rule(PathBeneath::new(fd, access))?;
        }
    }
    Ok(ruleset)
}

/// Landlock can only allow, so a path is denied by allowing its siblings at every level.
fn everything_but(denied: &[PathBuf]) -> Vec<PathBuf> {
    let mut allowed = Vec::new();
    let mut pending = vec![Path::new("/").to_owned()];
    while let Some(path) = pending.pop() {
        if denied.contains(&path) {
            continue;
        }
        if !denied.iter().any(|inner| inner.starts_with(&path)) {
            allowed.push(path);
            continue;
        }
        // Links are skipped, because a rule on a link would apply to its target, which may be
        // denied.
        let entries = fs::read_dir(&path).into_iter().flatten().flatten();
        let real = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
        pending.extend(real.map(|entry| entry.path()));
    }
    allowed
}
