//! Tests of the public API.

mod bulk;
mod completeness;
mod formulas;
mod laws;
#[cfg(feature = "proptest")]
mod properties;
mod random;
#[cfg(feature = "serde")]
mod serde_forms;
mod tables;
mod terms;
mod values;
