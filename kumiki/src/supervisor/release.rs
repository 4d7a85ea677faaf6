//! Releases that always have a receipt.

use std::path::PathBuf;

use kumiki_agent_connector::gate::{Accepted, Branch, Outcome, Released};

use super::Supervisor;
use crate::Result;

impl Supervisor {
    /// [Writes](kumiki_agent_connector::gate::Gate::release) an accepted change to the workspace.
    ///
    /// Nothing is released unless the run has a receipt that verifies, or can be given one now. If
    /// the gate checks the change again first and then releases it, that second run is signed too.
    pub async fn release(&self, accepted: &Accepted) -> Result<Released> {
        self.receipt_of(accepted).await?;
        let mut released = self.gate.release(accepted).await?;
        if let Some(run_id) = &released.rechecked_by
            && let Err(error) = self.reopen(run_id).await
        {
            // This is a warning because the change is already in the workspace, and an error would
            // suggest that nothing was released.
            released.warnings.push(format!("run {run_id} has no receipt: {error}"));
        }
        Ok(released)
    }

    /// [Commits](kumiki_agent_connector::gate::Gate::release_to_branch) an accepted change on a new
    /// branch. The commit carries the hash of the run's receipt.
    pub async fn release_to_branch(&self, accepted: &Accepted, name: &str) -> Result<Branch> {
        let receipt = self.receipt_of(accepted).await?;
        Ok(self.gate.release_to_branch(accepted, name, receipt.as_deref()).await?)
    }

    async fn receipt_of(&self, accepted: &Accepted) -> Result<Option<PathBuf>> {
        let outcome = Outcome::Accepted(accepted.clone());
        self.blocking(move |this| this.find_or_write_receipt(&outcome)).await
    }
}
