#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

#[cfg(feature = "agent-connector")]
pub use kumiki_agent_connector as agent_connector;
#[cfg(feature = "audit")]
pub use kumiki_audit as audit;
#[cfg(feature = "catalog")]
pub use kumiki_catalog as catalog;
#[cfg(feature = "d8-logic")]
pub use kumiki_d8_logic as d8_logic;
#[cfg(feature = "dimension")]
pub use kumiki_dimension as dimension;

#[cfg(feature = "catalog")]
pub mod entries;

#[cfg(all(feature = "agent-connector", feature = "audit", feature = "mcp"))]
mod agent_tools;
#[cfg(all(feature = "gate", feature = "audit"))]
mod attestation;
#[cfg(all(feature = "audit", feature = "catalog"))]
mod audited_calls;
#[cfg(all(feature = "agent-connector", feature = "audit"))]
mod error;
#[cfg(all(feature = "agent-connector", feature = "audit"))]
mod executor;
#[cfg(all(feature = "agent-connector", feature = "audit"))]
mod journal;
#[cfg(all(feature = "gate", feature = "audit"))]
mod receipt;
#[cfg(all(feature = "gate", feature = "audit"))]
mod supervisor;
#[cfg(all(feature = "gate", feature = "d8-logic"))]
mod truth;

#[cfg(all(feature = "agent-connector", feature = "audit", feature = "mcp"))]
pub use agent_tools::serve_catalog;
#[cfg(all(feature = "audit", feature = "catalog"))]
pub use audited_calls::AuditedCalls;
#[cfg(all(feature = "gate", feature = "d8-logic"))]
pub use truth::truth_value;
#[cfg(all(feature = "agent-connector", feature = "audit"))]
pub use {
    error::{Error, Result},
    executor::AuditedExecutor,
    journal::AuditJournal,
};
#[cfg(all(feature = "gate", feature = "audit"))]
pub use {
    receipt::Receipt,
    supervisor::{ReceiptKey, Supervised, SupervisedRun, SupervisedStep, Supervisor},
};
