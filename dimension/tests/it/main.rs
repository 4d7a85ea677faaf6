//! The crate through its public API.

mod answers;
mod corpus;
mod data;
mod dimensions;
mod documents;
mod inference;
mod limits;
mod pi;
#[cfg(feature = "proptest")]
mod properties;
mod public;
#[cfg(feature = "render")]
mod render;
mod scales;
mod values;
