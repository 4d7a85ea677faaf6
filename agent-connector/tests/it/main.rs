//! The invoke and safety layers, through the public API.

mod captures;
mod commands;
mod detect;
mod endings;
mod events;
mod executor;
#[cfg(target_os = "linux")]
mod host;
mod journal;
mod kill_switch;
mod pinout;
#[cfg(unix)]
mod policy;
#[cfg(feature = "proptest")]
mod properties;
mod scripted;
mod support;
#[cfg(target_os = "linux")]
mod survivors;
mod tools;
mod turns;
#[cfg(windows)]
mod windows;
mod windows_policy;
