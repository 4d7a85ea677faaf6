//! The README and the manual, so that their Rust code is compiled and run as doctests.

#![cfg(doctest)]

#[doc = include_str!("../README.md")]
mod readme {}

#[doc = include_str!("../docs/agent-connector.md")]
mod agent_connector {}

#[cfg(feature = "postgres")]
#[doc = include_str!("../docs/audit-postgres.md")]
mod audit_postgres {}

#[doc = include_str!("../docs/audit.md")]
mod audit {}

#[doc = include_str!("../docs/catalog.md")]
mod catalog {}

#[doc = include_str!("../docs/tasks/check-an-answer.md")]
mod check_an_answer {}

#[doc = include_str!("../docs/d8-logic.md")]
mod d8_logic {}

#[doc = include_str!("../docs/dimension.md")]
mod dimension {}

#[doc = include_str!("../docs/gate.md")]
mod gate {}

#[doc = include_str!("../docs/mcp.md")]
mod mcp {}

#[doc = include_str!("../docs/pev.md")]
mod pev {}

#[doc = include_str!("../docs/release.md")]
mod release {}

#[doc = include_str!("../docs/safety.md")]
mod safety {}
