#![doc = include_str!("../README.md")]
#![no_std]

extern crate alloc;
#[cfg(feature = "std")]
extern crate std;

mod bulk;
mod completeness;
mod error;
mod formula;
mod grid;
mod laws;
#[cfg(feature = "serde")]
mod question;
#[cfg(feature = "serde")]
mod serde_forms;
#[cfg(feature = "proptest")]
pub mod strategies;
mod table;
mod tables;
mod terms;
mod value;

pub use completeness::{Algebra, Completeness, OperatorSet, Witness};
pub use error::{Error, Result};
pub use formula::{CounterModel, Formula, TruthTable, Verdict};
pub use laws::{Counterexample, Law, LawReport};
#[cfg(feature = "serde")]
pub use question::{Answer, Question};
pub use table::{BinaryTable, UnaryTable};
pub use tables::{Connective, Tables};
pub use terms::{
    Certificate, DEFAULT_BUDGET, Expression, Function, Operator, Refutation, Relation, Step, Term,
};
pub use value::{Belnap, Value};
