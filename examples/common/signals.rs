//! Turns the system's requests to end into a halt of the kill switch.

use kumiki::agent_connector::KillSwitch;
#[cfg(unix)]
use tokio::signal::unix::{SignalKind, signal};

/// Halts the kill switch when `$listener` gets its signal, unless the listener could not be made.
/// This is a macro because each listener has a different type on Windows.
macro_rules! halt_on {
    ($listener:expr, $kill_switch:expr) => {
        if let Ok(mut signals) = $listener {
            let kill_switch = $kill_switch.clone();
            tokio::spawn(
                async move { signals.recv().await.map(|()| kill_switch.halt("interrupted")) },
            );
        }
    };
}

#[cfg(unix)]
pub(crate) fn halt_when_interrupted(kill_switch: &KillSwitch) {
    let hangup = Some(SignalKind::hangup()).filter(|kind| !is_ignored(*kind));
    for kind in [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hangup) {
        halt_on!(signal(kind), kill_switch);
    }
}

#[cfg(windows)]
pub(crate) fn halt_when_interrupted(kill_switch: &KillSwitch) {
    use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};
    halt_on!(ctrl_c(), kill_switch);
    halt_on!(ctrl_break(), kill_switch);
    halt_on!(ctrl_close(), kill_switch);
}

/// Whether this process was told to ignore a signal, as `nohup` does. Only Linux reports this.
#[cfg(unix)]
fn is_ignored(signal: SignalKind) -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let mask = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let mask = mask.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    mask.is_some_and(|mask| mask & (1 << (signal.as_raw_value() - 1)) != 0)
}
