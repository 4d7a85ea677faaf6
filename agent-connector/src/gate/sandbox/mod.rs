//! Where one process works: a tree shown at a path, and what the process may reach from there.

mod access;
mod blueprint;
mod conversations;
mod copy;
mod dropped;
mod isolation;
mod loans;
mod mask;
mod place;
mod probe;
mod python;
mod relocation;
mod secrets;
mod toolchain;
mod tripwire;
mod twins;
mod variables;

pub(crate) use access::{Access, Role};
pub(crate) use blueprint::{Alias, Blueprint};
pub use isolation::{Isolation, Network, NetworkRule};
pub(crate) use loans::{LoanKind, Loans, Stems, Terms, stem, was_restored};
pub(crate) use place::{Sandbox, View};
pub use probe::ConfinementPolicy;
pub(crate) use probe::choose_confinement;
pub(crate) use python::site_packages;
pub(crate) use toolchain::Toolchain;
pub(crate) use tripwire::{Trip, Tripwire};
pub(crate) use twins::find_twins;
