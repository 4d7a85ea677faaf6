#![doc = include_str!("../README.md")]
#![forbid(unsafe_code)]

mod ambiguity;
mod check;
mod checker;
mod common;
mod dimension;
mod document;
mod error;
mod exponent;
pub mod limits;
mod message;
mod pi;
#[cfg(feature = "render")]
mod render;
mod report;
mod request;
mod scope;
mod span;
#[cfg(feature = "proptest")]
pub mod strategies;
mod syntax;
mod text;
mod unit;

pub use checker::{Checker, CheckerBuilder};
pub use common::Symbols;
pub use dimension::{Base, Dimension, RationalDimension};
pub use error::{Error, Result};
pub use exponent::Exponent;
#[cfg(feature = "render")]
pub use render::Style;
pub use report::{
    Assumption, Cause, Code, Coverage, Diagnostic, Difference, Mismatch, PiGroup, Report, Severity,
    Side, Values, Verdict,
};
pub use request::Request;
pub use span::Span;
pub use unit::{Unit, Units};
