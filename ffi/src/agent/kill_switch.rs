//! The kill switch.

use std::mem::MaybeUninit;

use kumiki::agent_connector::{KillLevel, KillSwitch};

use crate::boundary::{entry, free, output, required};
use crate::json::write_text;
use crate::result::{Result, kumiki_result};
use crate::text::{kumiki_string, kumiki_text};

/// Pauses or stops every invocation, executor and gate that was given the switch. Pull it from any
/// thread or callback, but not from a signal handler.
#[derive(Debug)]
pub struct kumiki_kill_switch(pub(crate) KillSwitch);

/// How far a kill switch is pulled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
pub enum kumiki_kill_level {
    /// No level. A failed call leaves this.
    #[default]
    Unset = 0,
    /// Everything may run.
    Running = 1,
    /// New actions wait, and running ones go on.
    Paused = 2,
    /// Running actions end, and new ones are refused until a reset.
    Aborted = 3,
    /// Running actions end, and new ones are refused permanently.
    Halted = 4,
}

/// Makes a switch that lets everything run.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_kill_switch_new(
    out: Option<&mut MaybeUninit<Option<Box<kumiki_kill_switch>>>>,
) -> kumiki_result {
    entry(|| {
        *output(out, "out")? = Some(Box::new(kumiki_kill_switch(KillSwitch::new())));
        Ok(())
    })
}

/// Makes a switch that any process can also pull, by making a file named `pause`, `abort` or
/// `halt` in the directory `dir`. The directory is made if it is missing.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_kill_switch_watching(
    dir: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<Option<Box<kumiki_kill_switch>>>>,
) -> kumiki_result {
    entry(|| {
        let out = output(out, "out")?;
        *out = Some(Box::new(kumiki_kill_switch(KillSwitch::watching(dir.path("dir")?)?)));
        Ok(())
    })
}

/// Frees the handle. A gate that was given the switch keeps it at its present level.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_kill_switch_free(kill_switch: Option<Box<kumiki_kill_switch>>) {
    free(kill_switch);
}

/// Makes new actions wait. It does not weaken an abort or a halt.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_kill_switch_pause(
    kill_switch: Option<&kumiki_kill_switch>,
) -> kumiki_result {
    entry(|| switch(kill_switch).map(KillSwitch::pause))
}

/// Ends a pause. It does not undo an abort or a halt.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_kill_switch_resume(
    kill_switch: Option<&kumiki_kill_switch>,
) -> kumiki_result {
    entry(|| switch(kill_switch).map(KillSwitch::resume))
}

/// Ends running actions, and refuses new ones until a reset. An unusable `reason` is an error, but
/// the switch is still pulled.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_kill_switch_abort(
    kill_switch: Option<&kumiki_kill_switch>,
    reason: kumiki_text<'_>,
) -> kumiki_result {
    entry(|| pull(switch(kill_switch)?, KillSwitch::abort, reason))
}

/// As `kumiki_kill_switch_abort`, but a reset does not undo it.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_kill_switch_halt(
    kill_switch: Option<&kumiki_kill_switch>,
    reason: kumiki_text<'_>,
) -> kumiki_result {
    entry(|| pull(switch(kill_switch)?, KillSwitch::halt, reason))
}

/// Ends a pause or an abort. Actions that were running at the abort still end.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_kill_switch_reset(
    kill_switch: Option<&kumiki_kill_switch>,
) -> kumiki_result {
    entry(|| switch(kill_switch).map(KillSwitch::reset))
}

/// How far the switch is pulled.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_kill_switch_level(
    kill_switch: Option<&kumiki_kill_switch>,
    out: Option<&mut MaybeUninit<kumiki_kill_level>>,
) -> kumiki_result {
    entry(|| {
        let out = output(out, "out")?;
        *out = match switch(kill_switch)?.level() {
            None => kumiki_kill_level::Running,
            Some(KillLevel::Pause) => kumiki_kill_level::Paused,
            Some(KillLevel::Abort) => kumiki_kill_level::Aborted,
            Some(KillLevel::Halt) => kumiki_kill_level::Halted,
        };
        Ok(())
    })
}

/// The reason for the abort or halt that is in force, or an empty string.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_kill_switch_reason(
    kill_switch: Option<&kumiki_kill_switch>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_text(output(out, "out")?, || Ok(switch(kill_switch)?.reason().unwrap_or_default()))
    })
}

fn switch(kill_switch: Option<&kumiki_kill_switch>) -> Result<&KillSwitch> {
    Ok(&required(kill_switch, "kill_switch")?.0)
}

/// Pulls the switch even if `reason` is unusable, because a mistake in that text must not keep an
/// agent running.
fn pull(switch: &KillSwitch, stop: fn(&KillSwitch, String), reason: kumiki_text<'_>) -> Result<()> {
    let reason = reason.str("reason");
    stop(switch, reason.as_deref().unwrap_or("stopped by the host").to_owned());
    reason.map(drop)
}
