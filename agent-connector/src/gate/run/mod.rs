//! A run: the snapshot, the baseline, the attempts and the verdict. Only this part starts an agent.

mod attempt;
mod baseline;
mod checks;
mod evaluate;
mod gate;
mod history;
mod hooks;
mod outage;
mod outcome;
mod preflight;
mod prepare;
mod progress;
mod prompt;
mod recorder;
mod result;
mod retry;
mod rounds;
mod steps;
mod turn;

pub use gate::{Gate, GateBuilder};
pub(crate) use hooks::{Hooks, StandIn};
pub use outcome::{Accepted, Outcome, Report};
pub use progress::Progress;
pub use steps::{Run, Step};
