mod directory;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;
use std::{fs, thread};

use serde::{Deserialize, Serialize};
use tokio::sync::watch;

use crate::{Error, Result};

/// How often a switch looks at its directory. Polling works on every file system, including
/// network mounts and those shared with a container, where notifications do not.
const POLL: Duration = Duration::from_millis(100);

/// How far a [`KillSwitch`] is pulled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum KillLevel {
    /// New actions wait until the switch is resumed. Running ones go on.
    Pause,
    /// Running and new actions end, until the switch is reset.
    Abort,
    /// Running and new actions end, for good.
    Halt,
}

/// Stops every invocation, gate and executor that was given a clone of it.
///
/// It can be pulled from any thread, with or without a runtime. A switch that is
/// [`watching`](Self::watching) a directory can also be pulled from any process.
///
/// ```
/// use kumiki_agent_connector::{KillLevel, KillSwitch};
///
/// let switch = KillSwitch::new();
/// switch.clone().halt("budget spent");
/// switch.reset();
/// assert_eq!(switch.level(), Some(KillLevel::Halt));
/// ```
#[derive(Clone, Debug, Default)]
pub struct KillSwitch(Arc<Shared>, Vec<Cancellation>);

/// The reason for which one [`Canceller`] was used, once it has been.
type Cancellation = Arc<OnceLock<String>>;

/// Ends the actions of one [`cancellable`](KillSwitch::cancellable) switch, and no others.
#[derive(Clone, Debug)]
pub struct Canceller {
    shared: Arc<Shared>,
    cancellation: Cancellation,
}

impl Canceller {
    /// Ends the running actions of its switch as an abort does, and refuses new ones for good. If
    /// it is called again, the first reason is kept.
    pub fn cancel(&self, reason: impl Into<String>) {
        let _ = self.cancellation.set(reason.into());
        // The state does not change, but marking it as modified wakes the actions that wait on it.
        self.shared.state.send_modify(|_| {});
    }
}

#[derive(Debug, Default)]
struct Shared {
    state: watch::Sender<State>,
    dir: Option<PathBuf>,
}

#[derive(Debug, Default)]
struct State {
    level: Option<KillLevel>,
    /// Whether the directory holds a `pause` file. Unlike a stop, this pause ends when the file is
    /// removed.
    is_paused_by_file: bool,
    /// The reason for the latest stop. It outlives a reset, for actions that have
    /// not yet noticed the stop.
    reason: String,
    stops: u64,
}

impl State {
    fn level(&self) -> Option<KillLevel> {
        self.level.max(self.is_paused_by_file.then_some(KillLevel::Pause))
    }

    fn stop(&mut self, level: KillLevel, reason: String) {
        if self.level < Some(level) {
            (self.level, self.reason) = (Some(level), reason);
            self.stops += 1;
        }
    }

    fn is_stopped(&self) -> bool {
        self.level >= Some(KillLevel::Abort)
    }
}

impl KillSwitch {
    /// A switch that lets everything run.
    pub fn new() -> Self {
        Self::default()
    }

    /// A switch that any process can also pull, by making a file in `dir`. The directory is made
    /// if it is missing, and must hold nothing else.
    ///
    /// | File | Effect |
    /// | --- | --- |
    /// | `pause` | Pauses, for as long as the file is there |
    /// | `halt` | Halts |
    /// | `abort`, or any other name that does not start with a dot | Aborts |
    ///
    /// A file's extension and the case of its name are ignored. The text of `halt` or `abort` is
    /// the reason, and no other file is read. A stop is noticed within 100 ms.
    ///
    /// Removing the file does not undo an abort until the host calls
    /// [`reset`](Self::reset), and nothing undoes a halt. A directory that can no longer be read
    /// aborts too, because nobody could pull the switch through it.
    ///
    /// The switch never writes to the directory, so pulling it in this process does not stop other
    /// processes that watch the same directory.
    ///
    /// ```
    /// use kumiki_agent_connector::KillSwitch;
    ///
    /// let dir = tempfile::tempdir()?;
    /// let switch = KillSwitch::watching(&dir)?;
    /// std::fs::write(dir.path().join("abort"), "wrong branch")?;
    /// assert_eq!(switch.reason().as_deref(), Some("wrong branch"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn watching(dir: impl AsRef<Path>) -> Result<Self> {
        let dir = dir.as_ref();
        let failed = |cause| Error::io(format_args!("watch {dir:?} for a kill switch"), cause);
        if dir.as_os_str().is_empty() {
            return Err(Error::invalid_input("the kill switch's path is empty"));
        }
        if dir.exists() && !dir.is_dir() {
            return Err(Error::invalid_input(format!(
                "the kill switch's path {dir:?} is a file, and must be a directory"
            )));
        }
        fs::create_dir_all(dir).map_err(failed)?;
        let dir = Some(dir.canonicalize().map_err(failed)?);
        let switch = Self(Arc::new(Shared { state: watch::Sender::default(), dir }), Vec::new());
        let shared = Arc::downgrade(&switch.0);
        let thread = thread::Builder::new().name("kumiki-kill-switch".into());
        thread.spawn(move || poll_while_in_use(&shared)).map_err(failed)?;
        Ok(switch)
    }

    /// The canonical path of the directory that the switch is [`watching`](Self::watching).
    /// Whoever cannot write to it can neither pull the switch nor take a pull back.
    pub fn dir(&self) -> Option<&Path> {
        self.0.dir.as_deref()
    }

    /// Makes a clone of this switch, and a [`Canceller`] that ends only the actions of that clone.
    /// A host can use it to cancel one run of many, and still wait for that run's processes and
    /// record.
    ///
    /// ```
    /// use kumiki_agent_connector::{KillLevel, KillSwitch};
    ///
    /// let all_runs = KillSwitch::new();
    /// let (one_run, canceller) = all_runs.cancellable();
    /// canceller.cancel("the user left");
    /// assert_eq!(one_run.level(), Some(KillLevel::Halt));
    /// assert_eq!(one_run.reason().as_deref(), Some("the user left"));
    /// assert_eq!(all_runs.level(), None);
    /// ```
    pub fn cancellable(&self) -> (Self, Canceller) {
        let (mut switch, cancellation) = (self.clone(), Cancellation::default());
        switch.1.push(Arc::clone(&cancellation));
        (switch, Canceller { shared: Arc::clone(&self.0), cancellation })
    }

    /// Makes new actions wait. It does not weaken an abort or a halt.
    pub fn pause(&self) {
        self.0.state.send_modify(|state| state.level = state.level.max(Some(KillLevel::Pause)));
    }

    /// Ends a pause. It does not undo an abort or a halt.
    pub fn resume(&self) {
        self.lift(KillLevel::Pause);
    }

    /// Ends running actions, and refuses new ones until [`reset`](Self::reset).
    pub fn abort(&self, reason: impl Into<String>) {
        self.0.state.send_modify(|state| state.stop(KillLevel::Abort, reason.into()));
    }

    /// Ends running actions, and refuses new ones for good.
    pub fn halt(&self, reason: impl Into<String>) {
        self.0.state.send_modify(|state| state.stop(KillLevel::Halt, reason.into()));
    }

    /// Ends a pause or an abort. Actions that were running at the abort still end. A file
    /// that is still in the switch's directory pulls it again.
    pub fn reset(&self) {
        self.lift(KillLevel::Abort);
    }

    /// The current level, or `None` if actions may run.
    pub fn level(&self) -> Option<KillLevel> {
        self.current().level().max(self.cancelled_for().map(|_| KillLevel::Halt))
    }

    /// The reason given for the abort or halt that is in force.
    pub fn reason(&self) -> Option<String> {
        let state = self.current();
        self.cancelled_for().cloned().or_else(|| state.is_stopped().then(|| state.reason.clone()))
    }

    fn cancelled_for(&self) -> Option<&String> {
        self.1.iter().find_map(|cancellation| cancellation.get())
    }

    fn lift(&self, up_to: KillLevel) {
        self.0.state.send_modify(|state| state.level = state.level.filter(|level| *level > up_to));
    }

    /// Reads the directory and returns the state. Without this read, an action could start between
    /// a pull and the next poll.
    fn current(&self) -> watch::Ref<'_, State> {
        if let Some(dir) = &self.0.dir {
            self.0.state.send_if_modified(|state| {
                // The directory is read under the lock, so that an older result cannot overwrite a
                // newer one.
                let pulls = directory::read(dir);
                let before = (state.level(), state.stops);
                state.is_paused_by_file = pulls.is_paused;
                if let Some((level, reason)) = pulls.stop {
                    state.stop(level, reason);
                }
                before != (state.level(), state.stops)
            });
        }
        self.0.state.borrow()
    }

    /// Begins watching on behalf of one action.
    pub(crate) fn watch(&self) -> Watch {
        let state = self.current();
        // A stop that is already in force is not counted as past, so that it ends this action too.
        let stops_before = state.stops - u64::from(state.is_stopped());
        Watch { switch: self.clone(), stops_before }
    }
}

fn poll_while_in_use(shared: &Weak<Shared>) {
    while let Some(shared) = shared.upgrade() {
        drop(KillSwitch(shared, Vec::new()).current());
        thread::sleep(POLL);
    }
}

/// One action's view of a switch. It remembers an abort even if a reset follows at once.
#[derive(Clone, Debug)]
pub(crate) struct Watch {
    switch: KillSwitch,
    stops_before: u64,
}

impl Watch {
    /// Waits out a pause. The error is the reason why the action must not start.
    pub(crate) async fn admit(&self) -> Result<(), String> {
        let paused = |state: &State| state.level() == Some(KillLevel::Pause);
        self.until(|state| self.saw_stop(state) || !paused(state)).await;
        self.stop_reason().map_or(Ok(()), Err)
    }

    /// The reason why the action must end, if it must.
    pub(crate) fn stop_reason(&self) -> Option<String> {
        let state = self.switch.current();
        self.saw_stop(&state).then(|| self.reason(&state))
    }

    /// Resolves, with the reason, when the action must end.
    pub(crate) async fn stopped(&self) -> String {
        self.until(|state| self.saw_stop(state)).await;
        self.reason(&self.switch.0.state.borrow())
    }

    fn saw_stop(&self, state: &State) -> bool {
        state.stops > self.stops_before || self.switch.cancelled_for().is_some()
    }

    fn reason(&self, state: &State) -> String {
        self.switch.cancelled_for().unwrap_or(&state.reason).clone()
    }

    async fn until(&self, condition: impl FnMut(&State) -> bool) {
        // `self` holds a sender, so the channel cannot close.
        let _ = self.switch.0.state.subscribe().wait_for(condition).await;
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;
    use std::task::{Context, Poll, Waker};

    use super::*;

    fn poll<T>(future: impl Future<Output = T>) -> Poll<T> {
        pin!(future).poll(&mut Context::from_waker(Waker::noop()))
    }

    #[test]
    fn a_pause_holds_new_actions_only() {
        let switch = KillSwitch::new();
        let watch = switch.watch();
        switch.pause();
        assert!(poll(watch.admit()).is_pending());
        assert!(poll(watch.stopped()).is_pending());
        switch.resume();
        assert_eq!(poll(watch.admit()), Poll::Ready(Ok(())));
    }

    #[test]
    fn an_abort_reaches_running_actions_even_after_a_reset() {
        let switch = KillSwitch::new();
        let running = switch.watch();
        switch.abort("stop");
        switch.resume();
        switch.pause();
        assert_eq!(poll(switch.watch().admit()), Poll::Ready(Err("stop".into())));
        switch.reset();
        assert_eq!(poll(running.stopped()), Poll::Ready("stop".into()));
        assert_eq!(poll(switch.watch().admit()), Poll::Ready(Ok(())));
        assert_eq!(switch.reason(), None);
    }

    #[test]
    fn a_halt_is_final() {
        let switch = KillSwitch::new();
        switch.halt("for good");
        switch.abort("later");
        switch.reset();
        assert_eq!(switch.level(), Some(KillLevel::Halt));
        assert_eq!(poll(switch.watch().admit()), Poll::Ready(Err("for good".into())));
    }
}
