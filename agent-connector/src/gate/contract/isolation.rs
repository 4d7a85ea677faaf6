//! The members of a contract that concern isolation, and several attempts at once.

use serde::{Deserialize, Serialize};

use super::{Contract, strings};
use crate::Result;
use crate::gate::sandbox::{Allowlist, Isolation, NetworkRule};

/// The length of an allowlist is limited because the verdict includes the lists, and must fit in
/// one journal entry.
const MAX_HOSTS: usize = 500;

/// Which accepted attempt wins, when several are made at once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Pick {
    /// The first to be accepted. The others are stopped.
    #[default]
    First,
    /// The one that changes the fewest lines, once all have ended.
    Smallest,
}

impl Contract {
    /// Default: [`Isolation::Basic`].
    pub fn isolation(self, isolation: Isolation) -> Self {
        Self { isolation, ..self }
    }

    /// Credential stores that stay within reach under isolation, such as `~/.npmrc`. Default: none.
    pub fn expose(mut self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.expose.extend(strings(paths));
        self
    }

    /// What the agent may connect to. A rule that cannot be enforced gives no verdict. Default: open.
    pub fn agent_network(mut self, rule: NetworkRule) -> Self {
        self.network.agent = rule;
        self
    }

    /// What the checks and `setup` may connect to. Default: open.
    pub fn check_network(mut self, rule: NetworkRule) -> Self {
        self.network.checks = rule;
        self
    }

    /// Default: [`Pick::First`].
    pub fn pick(self, pick: Pick) -> Self {
        Self { pick, ..self }
    }

    pub(super) fn validate_isolation(&self) -> Result<()> {
        for (role, rule) in [("agent", &self.network.agent), ("checks", &self.network.checks)] {
            if let NetworkRule::Allow(hosts) = rule {
                let invalid = |(index, problem)| {
                    Self::invalid(format_args!("network.{role}.allow[{index}]"), problem)
                };
                Allowlist::parse(hosts).map_err(invalid)?;
                if hosts.len() > MAX_HOSTS {
                    return Err(invalid((
                        MAX_HOSTS,
                        format!("there are more than {MAX_HOSTS} hosts"),
                    )));
                }
            }
        }
        match self.expose.iter().position(|path| !path.starts_with('/') && !path.starts_with("~/"))
        {
            Some(index) => Err(Self::invalid(
                format_args!("expose[{index}]"),
                "it must begin with `/` or `~/`",
            )),
            None => Ok(()),
        }
    }
}
