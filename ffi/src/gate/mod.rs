//! The acceptance gate.

mod contract;

mod check;

mod handle;

mod runs;

mod steps;

mod release;

mod upkeep;

mod pev;

mod receipt;

pub use self::{
    check::*, contract::*, handle::*, pev::*, receipt::*, release::*, runs::*, steps::*, upkeep::*,
};
