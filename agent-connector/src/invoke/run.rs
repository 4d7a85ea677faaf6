//! Builds a process from an invocation's options, runs it, and returns the turn.

use std::io;
use std::path::{self, Path, PathBuf};

use super::record::Recorder;
use super::tools::{Files, private_dir};
use super::transcript::Transcript;
use super::{Invocation, Turn};
use crate::agent::{Entry, Script};
use crate::kill_switch::Watch;
use crate::process::{CONTAINMENT_IS_BEST_EFFORT, End, Process, variables};
use crate::{Cause, Error, Event, Mode, PromptVia, Request, Result, Status, Translation};

/// Everything that one turn needs, worked out and not yet acted on.
struct Plan {
    process: Process,
    translation: Option<Translation>,
    /// The private directories that carry the agent's tools and script, and what goes in each.
    files: Vec<(PathBuf, Vec<(PathBuf, Entry)>)>,
}

impl Invocation {
    /// Runs one turn, or with [`Mode::DryRun`] only works out its command.
    ///
    /// An agent that is missing, fails or times out is an `Ok` turn with that [`Status`]. Dropping
    /// the future ends the agent and everything it started.
    ///
    /// The mode cannot be left out:
    ///
    /// ```compile_fail,E0061
    /// # async fn turn(invocation: kumiki_agent_connector::Invocation) {
    /// let turn = invocation.invoke().await;
    /// # }
    /// ```
    ///
    /// # Errors
    ///
    /// The options make no valid command, a looser [`Loss`](crate::Loss) was not accepted, the files
    /// for the agent's tools cannot be written, or the journal failed. Nothing starts unless the
    /// journal recorded that it would.
    ///
    /// # Panics
    ///
    /// Like all Tokio I/O, this panics outside a runtime that has its I/O and time drivers enabled.
    #[tracing::instrument(name = "agent.turn", skip_all, fields(agent = self.agent().name()))]
    pub async fn invoke(&self, mode: Mode) -> Result<Turn> {
        let watch = self.kill_switch.watch();
        // A pause is waited out before the turn is planned, and an aborted turn is planned as a dry
        // run, because an agent's `launch` may count the turns that it executes.
        let admitted = watch.admit().await;
        let Plan { process, translation, files } =
            self.plan(if admitted.is_ok() { mode } else { Mode::DryRun })?;
        let words = [&process.program].into_iter().chain(&process.args);
        let command = words.map(|word| word.to_string_lossy().into_owned()).collect();
        let mut turn = Turn { translation, ..Turn::new(&*self.agent, mode, command) };

        let mut recorder = Recorder::new(self, &process, &turn);
        if let Err(reason) = admitted {
            turn = turn.ended(Status::Aborted, None, reason);
        } else if mode == Mode::Execute {
            let files = files.iter().map(|(dir, entries)| Files::create(dir, entries));
            let _files = files.collect::<Result<Vec<_>>>()?;
            recorder.started().await?;
            turn = self.execute(&process, &watch, turn).await;
        }
        if turn.status != Status::DryRun {
            let end = Event::End { status: turn.status, cause: turn.cause };
            self.listeners.iter().for_each(|listener| listener(&end));
        }
        recorder.ended(&turn).await?;
        Ok(turn)
    }

    async fn execute(&self, process: &Process, watch: &Watch, turn: Turn) -> Turn {
        // The switch is checked again, because it may have been pulled while the journal was
        // writing.
        if let Err(reason) = watch.admit().await {
            return turn.ended(Status::Aborted, None, reason);
        }
        let mut transcript =
            Transcript::new(&*self.agent, self.output_format, self.capture_limit, &self.listeners);
        let exit = match process.run(watch, |stream, bytes| transcript.push(stream, bytes)).await {
            Ok(exit) => exit,
            Err(error) => {
                let is_missing = error.kind() == io::ErrorKind::NotFound;
                let cause = if is_missing { Cause::NotInstalled } else { Cause::Startup };
                let error = format!("cannot start {}: {error}", process.program.display());
                return turn.ended(Status::NotStarted, Some(cause), error);
            }
        };
        let mut turn = transcript.finish(turn, &exit.end, exit.status);
        turn.elapsed_ms = exit.elapsed.as_millis().try_into().unwrap_or(u64::MAX);
        turn.containment_is_best_effort = CONTAINMENT_IS_BEST_EFFORT;
        turn.check_resume(self.resume.as_deref());
        let overrun = match (exit.end, self.stall_timeout) {
            (End::TimedOut, _) => Some(format!("timed out after {:?}", self.timeout)),
            (End::Stalled, Some(limit)) => Some(format!("printed nothing for {limit:?}")),
            _ => None,
        };
        if let (Some(overrun), Some(error)) = (overrun, &mut turn.error) {
            error.insert_str(0, &format!("{} {overrun}", turn.agent));
        }
        if !turn.contained {
            turn.warnings.push("something that the agent started may still be running".into());
        }
        turn
    }

    fn plan(&self, mode: Mode) -> Result<Plan> {
        if self.resume.is_some() && !self.agent.can_resume() {
            let agent = self.agent.name();
            return Err(Error::invalid_input(format!("{agent} cannot resume a conversation")));
        }
        let mut process = self.bare_process()?;
        let dir = self.absolute_dir()?;
        let (mut args, mut translation, mut files) = (self.args.clone(), None, Vec::new());
        if let Some((setup, private_dir)) = self.set_up_tools(&process.env, &dir)? {
            self.check_losses(translation.insert(Translation::new(setup.losses)))?;
            args.splice(..0, setup.args);
            for (name, value) in setup.env {
                variables::set(&mut process.env, name, value);
            }
            files.extend((!setup.entries.is_empty()).then_some((private_dir, setup.entries)));
        }
        let launch = self.agent.launch(&Request {
            mode,
            prompt: &self.prompt,
            prompt_via: self.prompt_via,
            output_format: self.output_format,
            args: &args,
            model: flag_value("model", self.model.as_deref())?,
            resume: flag_value("session id", self.resume.as_deref())?,
            dir: &dir,
        })?;
        (process.args, process.stdin) = (launch.args, launch.stdin);
        self.check_arguments(&process)?;
        if let Some(script) = launch.script {
            let private_dir = private_dir(&process.env, &dir);
            variables::set(&mut process.env, Script::DIR_VARIABLE, &private_dir);
            process.env.extend(script.variables);
            process.holds_stdin = true;
            files.push((private_dir, script.entries));
        }
        process.stall_timeout = self.stall_timeout;
        Ok(Plan { process, translation, files })
    }

    pub(super) fn absolute_dir(&self) -> Result<PathBuf> {
        absolute(self.dir.as_deref().unwrap_or(Path::new(".")))
    }

    /// The agent's program in its directory, environment and jail, without arguments.
    pub(crate) fn bare_process(&self) -> Result<Process> {
        self.env.validate()?;
        let program = match self.program.as_deref().map(Path::new) {
            Some(path) if self.dir.is_some() && path.components().nth(1).is_some() => {
                absolute(path)?.into()
            }
            Some(path) => path.into(),
            None => self.agent.program().to_owned(),
        };
        if program.is_empty() {
            return Err(Error::invalid_input("the program's name is empty"));
        }
        let mut process = Process::new(program, self.timeout);
        process.dir = self.dir.as_deref().map(absolute).transpose()?;
        process.env = self.env.resolve();
        process.jail.clone_from(&self.jail);
        Ok(process)
    }

    pub(crate) fn watch(&self) -> Watch {
        self.kill_switch.watch()
    }

    fn check_arguments(&self, process: &Process) -> Result<()> {
        let args = &process.args;
        let with_nul = args.iter().position(|arg| arg.as_encoded_bytes().contains(&0));
        let with_nul =
            with_nul.map(|at| (at, "contains a NUL byte, which no argument can hold".into()));
        let Some((index, fault)) = process.overlong_argument().or(with_nul) else { return Ok(()) };
        let is_prompt = self.prompt_via == PromptVia::Argument && index + 1 == args.len();
        Err(Error::invalid_input(if is_prompt {
            format!("the prompt {fault}: pass it on stdin")
        } else {
            format!("argument {} {fault}", index + 1)
        }))
    }
}

/// A value that follows one of our flags, and so must not look like a flag itself.
fn flag_value<'a>(what: &str, value: Option<&'a str>) -> Result<Option<&'a str>> {
    match value {
        Some(value) if value.trim().is_empty() => {
            Err(Error::invalid_input(format!("the {what} is empty")))
        }
        Some(value) if value.starts_with('-') => {
            Err(Error::invalid_input(format!("the {what} {value:?} would be read as a flag")))
        }
        _ => Ok(value),
    }
}

fn absolute(path: &Path) -> Result<PathBuf> {
    path::absolute(path)
        .map_err(|cause| Error::io(format_args!("resolve the path {path:?}"), cause))
}
