//! Tells a check that failed because of its sandbox from one that failed because of the code.

use std::path::Path;

use super::Setup;
use crate::gate::check::{CheckSpec, Finding};
use crate::gate::sandbox::{LoanKind, Sandbox, Trip, site_packages};
use crate::gate::snapshot::Snapshot;
use crate::gate::toolchain::{commands, dependencies};
use crate::gate::tree::{RelPath, platform};
use crate::gate::verdict::CheckStatus;
use crate::text;

/// The phrases by which shells, make, Node and Python report that something is missing. These
/// follow the missing name, and those in `BEFORE_NAME` precede it.
const AFTER_NAME: [&str; 3] = [": not found", ": command not found", ": No such file or directory"];
const BEFORE_NAME: [&str; 7] = [
    "Cannot find module ",
    "Cannot find package ",
    "No module named ",
    "ommand not found: ",
    "No such file or directory: ",
    "no such file or directory, open ",
    "cannot open ",
];
/// The text of `EOVERFLOW`, with which an overlay refuses to copy a file whose owner the namespace
/// does not know.
const OWNER_NOT_MAPPED: &str = "Value too large for defined data type";
const NODE_MANAGERS: [&str; 4] = ["npm", "pnpm", "yarn", "bun"];
/// These find a project's environment by a hash of the project's path.
const PATH_KEYED_MANAGERS: [&str; 3] = ["poetry", "pipenv", "hatch"];

/// Gives a failed baseline the status "not started" if no change to the code could make it pass,
/// so that the run ends before an agent is paid for.
pub(super) fn explain_baseline(setup: &Setup, spec: &CheckSpec, found: Finding) -> Finding {
    let blueprint = &setup.blueprint;
    if let Some(site) =
        blueprint.toolchain.leading_into(&blueprint.scratch).filter(|_| !blueprint.has_same_path())
    {
        let note = format!(
            "it has pointed an editable install in {} at the gate's copy; install the project there again, \
             and use a virtual environment, which the gate can protect",
            site.display()
        );
        return found.with_status(CheckStatus::Undecided, note);
    }
    let program = spec.command.first().map_or("", String::as_str);
    let output = text::plain(&found.output);
    let missing = match found.status {
        CheckStatus::Failed => missing_names(&output),
        CheckStatus::NotStarted => vec![program],
        _ => return found,
    };
    let counted_tests = found.tests.as_ref().is_some_and(|report| report.totals.passed > 0);
    if !counted_tests && blueprint.has_same_path() && output.contains(OWNER_NOT_MAPPED) {
        let note = "it tried to change a file or directory of another user or group, which a \
            namespace cannot do; make the path in its output yours, or set `isolation` to `basic`";
        return found.with_status(CheckStatus::NotStarted, note);
    }
    for name in &missing {
        if let Some(path) = withheld_source(setup, name, counted_tests) {
            let note = format!(
                "it needs `{name}`, but `{path}` is ignored and not lent; name that in `carry`"
            );
            return found.with_status(CheckStatus::NotStarted, note);
        }
    }
    let note = match missing.iter().find(|name| !name.contains('/')) {
        Some(name) if NODE_MANAGERS.contains(&program) && found.exit_code == Some(127) => format!(
            "`{name}` is not installed; install the project's packages in the workspace, and if the \
             contract turns lending off, name `node_modules` in `carry` or install them with `setup`"
        ),
        Some(name)
            if PATH_KEYED_MANAGERS.contains(&program)
                && !blueprint.has_same_path()
                && blueprint.loans.environments.is_empty() =>
        {
            format!(
                "{program} does not find `{name}`, because the tree is not at the workspace's path; \
             activate the project's environment first, or allow user namespaces"
            )
        }
        _ => return found,
    };
    found.with_status(CheckStatus::NotStarted, note)
}

pub(super) fn explain_trip(trip: &Trip) -> String {
    match trip {
        Trip::Original(file) => format!(
            "it read {} in the workspace itself, so it may have tested the original and not the copy; \
             make the command and its settings use relative paths, or allow user namespaces, with \
             which the copy is shown at the workspace's own path",
            file.display()
        ),
        Trip::Twin(file) => format!(
            "it read {}, which belongs to another copy of this project, so it may not have tested the \
             agent's work; install the project from this workspace, as with `pip install -e .` or `npm install`",
            file.display()
        ),
    }
}

/// Makes a failed check undecided if the disk ran full, since that says nothing about the code. A
/// complaint about space in the output is believed while less than 16 GiB is free, because the
/// check may have removed its files since.
pub(super) fn excuse_full_disk(sandbox: &Sandbox, found: Finding) -> Finding {
    if !matches!(found.status, CheckStatus::Failed | CheckStatus::SetupFailed) {
        return found;
    }
    let complains = |words: &[&str]| words.iter().any(|word| found.output.contains(word));
    let least_room =
        if complains(&["o space left on device", "ENOSPC", "not enough space on the disk"]) {
            16 << 30
        } else {
            64 << 10
        };
    if platform::free_space(&sandbox.tmp).is_some_and(|room| room < least_room)
        || complains(&["isk quota exceeded"])
    {
        return found
            .with_status(CheckStatus::Undecided, "the disk of the state directory ran full");
    }
    found
}

/// A warning if some of the check's tests may go uncounted. Cargo and Maven stop at the first suite
/// that fails. Without shims, the gate can turn that off only when they are the check's own
/// command. If the baseline never reaches a test, the gate cannot notice that it was deleted.
pub(crate) fn may_count_too_few(check: &CheckSpec, snapshot: &Snapshot) -> Option<String> {
    if commands::HAS_SHIMS || check.custom.is_some() || !check.tests.are_wanted() {
        return None;
    }
    let may_be_a_script = dependencies::may_start(&check.command) == (true, true);
    let stops_early = |path: &RelPath| path.name() == "Cargo.toml" || path.name() == "pom.xml";
    (may_be_a_script && snapshot.tree.keys().any(stops_early)).then(|| {
        format!(
            "not every test of `{}` may be counted on this system: if it starts Cargo or Maven, \
             give that `--no-fail-fast` or `--fail-at-end`, or make it the check's own command",
            check.name
        )
    })
}

fn missing_names(output: &str) -> Vec<&str> {
    let mut names = Vec::new();
    for line in output.lines() {
        let before = AFTER_NAME
            .iter()
            .filter_map(|words| line.split_once(words)?.0.split_whitespace().next_back());
        let after = BEFORE_NAME
            .iter()
            .filter_map(|words| line.split_once(words)?.1.split_whitespace().next());
        names.extend(before.chain(after).map(|name| name.trim_matches(['\'', '"', '`', ':'])));
    }
    names.retain(|name| !name.is_empty());
    names.dedup();
    names.truncate(100);
    names
}

/// The ignored path that is not lent, and that would have provided `name`.
///
/// A missing file counts only if no test passed, since many programs go on without their `.env`.
/// A missing build product never counts, since the fixed code may be what builds it.
fn withheld_source<'a>(setup: &'a Setup, name: &str, counted_tests: bool) -> Option<&'a RelPath> {
    let (workspace, lends) = (&setup.blueprint.workspace, setup.contract.lends());
    let is_named = |path: &RelPath| {
        let module = format!("{}.py", name.replace('.', "/"));
        RelPath::parse(name).is_some_and(|named| named.is_within(path))
            || Path::new(name).ends_with(path)
            || path.as_path().ends_with(module)
    };
    let provides = |(path, kind): &(&RelPath, &LoanKind)| match kind {
        LoanKind::Environment => {
            let dir = workspace.join(path);
            let mut places = [dir.join(".bin"), dir.join("bin"), dir.clone()]
                .into_iter()
                .chain(site_packages(&dir));
            let is_package = !name.starts_with(['.', '/']);
            is_named(path)
                || (is_package
                    && places.any(|place| {
                        place.join(name).exists() || place.join(format!("{name}.py")).exists()
                    }))
        }
        LoanKind::Private => lends && !counted_tests && is_named(path),
        LoanKind::Generated => path.as_bytes().ends_with(b".py") && is_named(path),
        LoanKind::Cache => false,
    };
    setup.blueprint.loans.withheld.iter().find(provides).map(|(path, _)| path)
}
