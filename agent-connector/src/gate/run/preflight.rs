//! A run that ends after its baseline.

use super::{Gate, Outcome, Step};
use crate::Result;
use crate::gate::contract::Contract;
use crate::gate::verdict::{Fault, Reason};

impl Gate {
    /// Runs only the baseline, so the outcome is always no verdict. Its reason is
    /// [`Reason::DryRun`] if an agent could start, and otherwise says why no agent would be
    /// started.
    pub async fn preflight(&self, contract: &Contract) -> Result<Outcome> {
        let ready = "only the baseline was run, and an agent could start from it";
        match self.prepare(contract).await? {
            Step::Open(run) => run.end(Fault::new(Reason::DryRun, ready)).await,
            Step::Ended(outcome) => Ok(outcome),
        }
    }
}
