//! Agents, the executor, and the kill switch that stops both.

mod kill_switch;

mod invoke;

mod executor;

pub(crate) mod call_thread;

pub use self::call_thread::kumiki_event_callback;
pub use self::{executor::*, invoke::*, kill_switch::*};
