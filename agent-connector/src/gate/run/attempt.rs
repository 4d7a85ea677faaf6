//! The agent's side of a run: its tree, and what it has been told.

use std::sync::Arc;

use super::prompt;
use crate::gate::judge::{Runner, Setup};
use crate::gate::sandbox::{Role, Sandbox};
use crate::gate::snapshot::{Submission, notes_dir};
use crate::gate::tree::{self, Digest, blocking};
use crate::{Result, notes};

/// What carries over from one of the agent's turns to the next.
#[derive(Debug, Default)]
pub(super) struct Conversation {
    /// The agent's name and its session's id.
    pub session: Option<(String, String)>,
    /// The session's tokens so far, for a CLI that reports running totals.
    pub tokens: u64,
    pub provider_retries: u32,
}

/// The attempt that is open. Unless the tree is reset, it goes on from the one before.
pub(super) struct Attempt {
    pub setup: Arc<Setup>,
    pub sandbox: Arc<Sandbox>,
    pub conversation: Conversation,
    pub feedback: Option<String>,
    /// The hash that the agent's tree would be judged as, if the agent did nothing more.
    pub untouched: Digest,
}

impl Attempt {
    /// Makes the agent's tree, right after the baseline.
    pub(super) async fn first(runner: &Runner, sandbox: Sandbox) -> Result<Self> {
        let mut attempt = Self {
            setup: Arc::clone(&runner.setup),
            sandbox: Arc::new(sandbox),
            conversation: Conversation::default(),
            feedback: None,
            untouched: runner.setup.snapshot.hash,
        };
        // The baseline's tree is reused to save time, but never one that a hidden check has used.
        let may_reuse = runner.setup.contract.checks.last().is_some_and(|last| !last.hidden);
        let (runner, sandbox) = (runner.clone(), Arc::clone(&attempt.sandbox));
        let reuse =
            move || runner.setup.snapshot.reuse_baseline_tree(&runner.sandbox.tree, &sandbox.tree);
        if !may_reuse || blocking(reuse).await.is_err() {
            attempt.start_over().await?;
        }
        Ok(attempt)
    }

    pub(super) fn prompt(&self) -> String {
        prompt::compose(&self.setup.contract, self.feedback.as_deref())
    }

    /// Restores the snapshot, and forgets the conversation.
    pub(super) async fn start_over(&mut self) -> Result<()> {
        self.conversation.session = None;
        self.untouched = self.setup.snapshot.hash;
        let (setup, sandbox) = (Arc::clone(&self.setup), Arc::clone(&self.sandbox));
        blocking(move || {
            setup.snapshot.write_tree(&sandbox.tree, &setup.snapshot.tree, Role::Agent)
        })
        .await
    }

    /// Keeps the rejected work for another try, without its questions and its forbidden edits.
    pub(super) async fn carry_on(&mut self, work: Arc<Submission>, judged: Digest) -> Result<()> {
        self.untouched = judged;
        let (setup, sandbox) = (Arc::clone(&self.setup), Arc::clone(&self.sandbox));
        blocking(move || {
            let dir = sandbox.tree.join(notes_dir());
            tree::remove(&if tree::is_real_dir(&dir) { dir.join(notes::QUESTIONS) } else { dir })?;
            setup.snapshot.restore(&sandbox.tree, &work.set_aside);
            Ok(())
        })
        .await
    }
}
