#![doc = include_str!("../README.md")]

mod action;
mod agent;
mod detect;
mod error;
mod executor;
#[cfg(feature = "gate")]
pub mod gate;
mod invoke;
mod journal;
mod kill_switch;
#[cfg(feature = "gate")]
mod lenient;
#[cfg(feature = "gate")]
mod notes;
#[cfg(feature = "gate")]
pub mod pev;
pub mod pinout;
mod process;
#[cfg(feature = "proptest")]
pub mod strategies;
pub mod testing;
#[cfg(feature = "gate")]
mod text;

pub use agent::{
    Agent, Cause, Cli, CommandLine, Event, EventReader, Fit, Launch, Loss, McpServer, Mode,
    OutputFormat, Permissions, PromptVia, Report, Request, Status, ToolRequest, ToolSetup,
    Translation, Usage,
};
pub use detect::{Detection, detect, detect_all};
pub use error::{BoxError, Error, Result};
pub use executor::{
    ActionExecutor, ActionExecutorBuilder, Backend, CommandOutput, Execution, ExecutionStatus,
    Policy, Ruling,
};
pub use invoke::{Invocation, InvokeOptions, Turn};
pub use journal::{Journal, Record, RecordResult};
pub use kill_switch::{Canceller, KillLevel, KillSwitch};
pub use process::Output;
