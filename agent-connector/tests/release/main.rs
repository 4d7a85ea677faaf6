//! Releases, recoveries and the state directory, on the real file system and with the real git.

#![cfg(all(unix, feature = "gate"))]

mod branch;
mod keeping;
mod moved;
mod patches;
#[path = "../gate/project.rs"]
#[expect(dead_code, reason = "the gate's own tests use the rest")]
mod project;
mod recovery;
mod retention;
mod size;
mod writers;

use kumiki_agent_connector::gate::{Accepted, Gate};
use kumiki_agent_connector::{Record, RecordResult};

use crate::project::{FIX, Project, accepted, contract};

/// Edits `src/lib.sh`, deletes `src/old` and adds `src/new/file`.
async fn three_file_change(project: &Project) -> Accepted {
    let script = format!("{FIX}; rm src/old; mkdir src/new; echo new > src/new/file");
    accepted(project.attempt(contract(), &script).await)
}

fn project() -> Project {
    let project = Project::new();
    project.write("src/old", "old\n");
    project
}

/// Every path outside `.git` with its type and mode, and every file's checksum.
fn describe(project: &Project) -> String {
    project
        .shell("find . -name .git -prune -o -printf '%p %y %m\\n' -type f -exec cksum {} + | sort")
}

/// A gate that calls `hook` when a release reaches the entry with this `result`.
fn gate_with_hook(
    project: &Project,
    result: RecordResult,
    hook: impl Fn() + Send + Sync + 'static,
) -> Gate {
    let journal = move |record: &Record| {
        if record.action == "release" && record.result == result {
            hook();
        }
        Ok(())
    };
    Gate::new(&project.root, &project.state, journal).unwrap()
}

/// Leaves what a host does that is killed after its last swap, since a panic undoes nothing.
async fn interrupt_release(project: &Project, accepted: &Accepted) {
    let die = || std::panic::resume_unwind(Box::new("the host is killed"));
    gate_with_hook(project, RecordResult::Success, die).release(accepted).await.unwrap_err();
    assert!(describe(project).contains(".kumiki-release-"));
}
