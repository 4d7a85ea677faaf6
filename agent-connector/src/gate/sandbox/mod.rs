//! Where one process works: a tree shown at a path, and what the process may reach from there.

mod access;
mod blueprint;
mod conversations;
mod copy;
mod credentials;
mod dropped;
mod isolate;
mod jail;
mod loans;
mod mask;
mod network;
mod place;
mod probe;
mod python;
mod relocation;
mod secrets;
mod settings;
mod toolchain;
mod tripwire;
mod twins;
mod unwatched;
mod variables;

pub(crate) use access::{Access, Role};
pub(crate) use blueprint::{Alias, Blueprint};
pub(crate) use credentials::secret_variables;
pub(crate) use jail::Tenant;
pub(crate) use loans::{LoanKind, Loans, Stems, Terms, stem, was_restored};
pub(crate) use network::{Allowlist, Refusals};
pub(crate) use place::{Sandbox, View};
pub use probe::ConfinementPolicy;
pub(crate) use probe::{choose_confinement, choose_isolation};
pub(crate) use python::site_packages;
pub use settings::{Isolation, Network, NetworkRule};
pub(crate) use toolchain::Toolchain;
pub(crate) use tripwire::{Trip, Tripwire};
pub(crate) use twins::find_twins;
