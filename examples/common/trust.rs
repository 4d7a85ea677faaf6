//! How the `audit_log` and `receipt` examples are told whose signatures count.

use std::path::PathBuf;

use kumiki::audit::{Policy, Result, VerifierKey};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("trusted").multiple(true).args(["key", "policy"])))]
pub(crate) struct Trust {
    /// The verifier key that must have signed
    #[arg(long, value_name = "VKEY")]
    key: Option<String>,
    /// A tlog-policy file: the logs that are trusted, and the witnesses that must have cosigned
    #[arg(long, value_name = "FILE")]
    policy: Option<PathBuf>,
    /// The name that the log must have, which is the first line of its checkpoints
    #[arg(long, requires = "trusted")]
    origin: Option<String>,
}

impl Trust {
    /// `None` if neither a key nor a policy was given.
    pub(crate) fn policy(&self) -> Result<Option<Policy>> {
        // The key is parsed here, because clap's error would print a secret key that was given by
        // mistake.
        let key: Option<VerifierKey> = self.key.as_deref().map(str::parse).transpose()?;
        let policy = match (self.policy.as_ref().map(Policy::load).transpose()?, key) {
            (Some(policy), Some(key)) => policy.key(key)?,
            (Some(policy), None) => policy,
            (None, Some(key)) => key.into(),
            (None, None) => return Ok(None),
        };
        Ok(Some(self.origin.iter().fold(policy, Policy::origin)))
    }
}
