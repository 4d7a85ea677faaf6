//! The folder through which an agent reports. Nothing in it counts as a change to the code.

pub(crate) mod markdown;
pub(crate) mod questions;

/// The folder's name, in the root of the workspace and of the agent's tree.
pub(crate) const DIR: &str = ".pev-artifacts";
/// The file in which an agent asks questions instead of working. It has that meaning in every run.
pub(crate) const QUESTIONS: &str = "clarification.md";

/// The files in the folder to which a workflow gives a meaning, beside [`QUESTIONS`].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct NoteFiles {
    /// These files are left out of the agent's tree at the start, because a copy from an earlier
    /// run would be mistaken for a new one.
    pub stale: &'static [&'static str],
    /// These are always read back, however many other files the agent leaves.
    pub priority: &'static [&'static str],
}

impl NoteFiles {
    pub(crate) fn is_stale(&self, name: &str) -> bool {
        name == QUESTIONS || self.stale.contains(&name)
    }

    pub(crate) fn has_priority(&self, name: &str) -> bool {
        name == QUESTIONS || self.priority.contains(&name)
    }
}
