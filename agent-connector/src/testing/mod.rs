//! Stand-ins for testing code that uses this crate, with no agent, key or network.

cfg_select! {
    windows => {
        mod cmd;
        use cmd as shell;
    }
    _ => {
        mod sh;
        use sh as shell;
    }
}

use std::ffi::OsStr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::shell::Source;
pub use crate::journal::MemoryJournal;
use crate::{
    Agent, Cause, EventReader, Launch, Mode, OutputFormat, Report, Request, Result, ToolRequest,
    ToolSetup, Usage,
};

/// An agent that plays a script in place of asking a model.
///
/// Each invocation plays the next turn, and the last one repeats. It is a real process, `/bin/sh`
/// or on Windows `cmd`, so timeouts, kill switches and confinement act on it as on any agent.
/// Clones share their place in the script. In JSON it is a list of turns.
///
/// A shell step finds the invocation's MCP servers in the variable `MCP_SERVERS`, as JSON. The
/// script is played whatever the permissions say, so any permissions are reported as the looser
/// loss `unrestricted`.
///
/// ```
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// use kumiki_agent_connector::testing::{ScriptedAgent, ScriptedTurn};
/// use kumiki_agent_connector::{Cause, Invocation, Mode};
///
/// let agent = ScriptedAgent::new([
///     ScriptedTurn::new().fail(Cause::RateLimit),
///     ScriptedTurn::new().write("src/answer.txt", "42").say("Done."),
/// ]);
/// let dir = tempfile::tempdir()?;
/// let invocation = Invocation::new(agent.clone()).prompt("Answer.").dir(dir.path());
///
/// assert_eq!(invocation.invoke(Mode::Execute).await?.cause, Some(Cause::RateLimit));
/// assert_eq!(invocation.invoke(Mode::Execute).await?.text, "Done.");
/// assert_eq!(std::fs::read_to_string(dir.path().join("src/answer.txt"))?, "42");
/// assert_eq!(agent.prompts(), ["Answer.", "Answer."]);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ScriptedAgent {
    turns: Vec<ScriptedTurn>,
    #[serde(skip)]
    prompts: Arc<Mutex<Vec<String>>>,
}

/// The steps of one turn of a [`ScriptedAgent`]. It completes unless a step is [`fail`](Self::fail).
///
/// In JSON it is a list of steps: `{"write": {"path": "a", "content": "b"}}`, `{"delete": "a"}`,
/// `{"shell": "make"}`, `{"say": "Done."}`, `{"deny": "Write"}`, `{"retry": "provider"}`,
/// `{"usage": {"input": 100, "output": 20}}` and `{"fail": "rate-limit"}`.
#[derive(Clone, Debug, Default, Eq, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
#[must_use]
pub struct ScriptedTurn(Vec<Step>);

#[derive(Clone, Debug, Eq, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
enum Step {
    Write { path: String, content: String },
    Delete(String),
    Shell(String),
    Say(String),
    Deny(String),
    Retry(Cause),
    Usage { input: u64, output: u64 },
    Fail(Cause),
}

impl ScriptedTurn {
    /// A turn that does nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Writes a file, making its directories. The path is relative to the working directory.
    pub fn write(self, path: impl Into<String>, content: impl Into<String>) -> Self {
        self.then(Step::Write { path: path.into(), content: content.into() })
    }

    /// Deletes a file, or a directory with all that is in it.
    pub fn delete(self, path: impl Into<String>) -> Self {
        self.then(Step::Delete(path.into()))
    }

    /// Runs a shell command, with the prompt on its standard input and all of its output on
    /// [`Turn::stderr`](crate::Turn::stderr). As with a real agent, the turn goes on if it fails.
    ///
    /// On Windows the command is the text of a batch file. All other steps are the same everywhere.
    pub fn shell(self, command: impl Into<String>) -> Self {
        self.then(Step::Shell(command.into()))
    }

    /// Says something. The last thing said is the turn's text.
    pub fn say(self, text: impl Into<String>) -> Self {
        self.then(Step::Say(text.into()))
    }

    /// Calls a tool and is refused.
    pub fn deny(self, tool: impl Into<String>) -> Self {
        self.then(Step::Deny(tool.into()))
    }

    /// Reports that a model request failed, and then waits to be stopped, like a CLI in an outage.
    pub fn retry(self, cause: Cause) -> Self {
        self.then(Step::Retry(cause))
    }

    /// Reports tokens used.
    pub fn usage(self, input: u64, output: u64) -> Self {
        self.then(Step::Usage { input, output })
    }

    /// Ends the turn in failure.
    pub fn fail(self, cause: Cause) -> Self {
        self.then(Step::Fail(cause))
    }

    fn then(mut self, step: Step) -> Self {
        self.0.push(step);
        self
    }
}

impl ScriptedAgent {
    /// An agent that plays `turns` in order.
    pub fn new(turns: impl IntoIterator<Item = ScriptedTurn>) -> Self {
        Self { turns: turns.into_iter().collect(), prompts: Arc::default() }
    }

    /// The prompt of each turn played so far.
    pub fn prompts(&self) -> Vec<String> {
        self.played().clone()
    }

    fn played(&self) -> MutexGuard<'_, Vec<String>> {
        self.prompts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Agent for ScriptedAgent {
    fn name(&self) -> &str {
        "scripted"
    }

    fn program(&self) -> &OsStr {
        shell::PROGRAM.as_ref()
    }

    fn launch(&self, request: &Request<'_>) -> Result<Launch> {
        let mut played = self.played();
        let number = played.len();
        if request.mode == Mode::Execute {
            played.push(request.prompt.to_owned());
        }
        let session = request.resume.map_or_else(|| format!("scripted-{number}"), str::to_owned);
        let mut script = Script { request, source: Source::default() };
        script.event(json!({ "session": session }));
        let steps = self.turns.get(number).or(self.turns.last()).map_or(&[][..], |turn| &turn.0);
        for (id, step) in steps.iter().enumerate() {
            script.step(id, step);
        }
        script.event(json!({ "completed": true }));
        Ok(script.source.launch())
    }

    fn set_up_tools(&self, request: &ToolRequest<'_>) -> Result<ToolSetup> {
        let servers = json!(request.servers).to_string();
        Ok(ToolSetup::unrestricted(request).env("MCP_SERVERS", servers))
    }

    fn reader(&self) -> Option<Box<dyn EventReader>> {
        Some(Box::new(read))
    }

    fn can_resume(&self) -> bool {
        true
    }
}

struct Script<'a> {
    request: &'a Request<'a>,
    source: Source,
}

impl Script<'_> {
    fn step(&mut self, id: usize, step: &Step) {
        match step {
            Step::Write { path, content } => {
                self.tool(id, "write", json!({ "path": path }), |it| it.write(path, content));
            }
            Step::Delete(path) => {
                self.tool(id, "delete", json!({ "path": path }), |it| it.delete(path));
            }
            Step::Shell(command) => {
                let (input, prompt) = (json!({ "command": command }), self.request.prompt);
                self.tool(id, "shell", input, |it| it.run(command, prompt));
            }
            Step::Deny(tool) => {
                self.tool(id, tool, json!({}), Source::fail);
                self.event(json!(step));
            }
            Step::Say(text) if self.request.output_format == OutputFormat::Text => {
                self.source.print(&format!("{text}\n"));
            }
            Step::Say(_) | Step::Usage { .. } => self.event(json!(step)),
            Step::Retry(_) => {
                self.event(json!(step));
                self.source.wait_for_ever();
            }
            Step::Fail(_) => {
                self.event(json!(step));
                self.source.exit_in_failure();
            }
        }
    }

    fn tool(&mut self, id: usize, name: &str, input: Value, act: impl FnOnce(&mut Source)) {
        let id = id.to_string();
        self.event(json!({ "id": id, "tool": name, "input": input }));
        act(&mut self.source);
        let result = |failed| self.printed(json!({ "id": id, "failed": failed }));
        if let (Some(success), Some(failure)) = (result(false), result(true)) {
            self.source.print_by_outcome(&success, &failure);
        }
    }

    fn event(&mut self, event: Value) {
        if let Some(line) = self.printed(event) {
            self.source.print(&line);
        }
    }

    fn printed(&self, event: Value) -> Option<String> {
        (self.request.output_format != OutputFormat::Text).then(|| format!("{event}\n"))
    }
}

fn read(event: &Value, report: &mut Report) {
    let text = |member: &str| event[member].as_str().unwrap_or_default();
    report.session(text("session"));
    if event["tool"].is_string() {
        report.tool_call(text("id"), text("tool"), &event["input"]);
    } else if let Some(failed) = event["failed"].as_bool() {
        report.tool_result(text("id"), "", failed);
    } else if event["completed"] == true {
        report.model_responded();
        report.complete();
    }
    match Step::deserialize(event) {
        Ok(Step::Say(text)) => report.text(&text),
        Ok(Step::Deny(tool)) => report.deny(&tool),
        Ok(Step::Retry(cause)) => report.retry(cause, &format!("scripted {cause} error")),
        Ok(Step::Fail(cause)) => report.fail(cause, &format!("scripted {cause} error")),
        Ok(Step::Usage { input, output }) => {
            report.add_usage(Usage {
                input_tokens: input,
                output_tokens: output,
                ..Usage::default()
            });
        }
        _ => {}
    }
}
