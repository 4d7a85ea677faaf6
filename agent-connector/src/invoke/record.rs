//! What a journal is told about a turn.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Invocation, Turn};
use crate::action::Action;
use crate::process::Process;
use crate::{PromptVia, RecordResult, Result, Status};

pub(super) struct Recorder(Option<Action>);

impl Recorder {
    pub(super) fn new(invocation: &Invocation, process: &Process, turn: &Turn) -> Self {
        Self(invocation.journal.clone().map(|journal| {
            Action::new(journal, "Invocation", "invoke", describe(invocation, process, turn))
        }))
    }

    pub(super) async fn started(&mut self) -> Result<()> {
        let Some(action) = &mut self.0 else { return Ok(()) };
        action.start(true).await
    }

    /// Records how the turn ended. The agent's answer and error text are left out, because they may
    /// repeat the prompt or the environment.
    pub(super) async fn ended(self, turn: &Turn) -> Result<()> {
        let Some(action) = self.0 else { return Ok(()) };
        let outcome = || {
            json!({
                "status": turn.status,
                "cause": turn.cause,
                "exitCode": turn.exit_code,
                "elapsedMs": turn.elapsed_ms,
                "sessionId": turn.session_id,
                "model": turn.model,
                "usage": turn.usage,
                "deniedTools": turn.denied_tools,
            })
        };
        match turn.status {
            Status::DryRun => action.end(RecordResult::DryRun, json!({})),
            Status::Aborted => {
                let mut detail = outcome();
                detail["reason"] = json!(turn.error);
                action.end(RecordResult::Aborted, detail)
            }
            Status::Completed => action.end(RecordResult::Success, outcome()),
            _ => action.end(RecordResult::Error, outcome()),
        }
        .await
    }
}

fn describe(invocation: &Invocation, process: &Process, turn: &Turn) -> Value {
    let prompt = &invocation.prompt;
    let mut command = turn.command.clone();
    let is_argument = invocation.prompt_via == PromptVia::Argument || process.stdin.is_empty();
    if is_argument
        && !invocation.journal_prompt
        && !prompt.is_empty()
        && let Some(word) = command.iter_mut().skip(1).rfind(|word| word.contains(prompt))
    {
        *word = "<prompt>".into();
    }
    // Servers' URLs are removed from the command, because Codex takes them as arguments and some
    // services put a key in the URL.
    for url in invocation.tools.servers.values().filter_map(|server| server.url.as_ref()) {
        let quoted = json!(url).to_string();
        command.iter_mut().for_each(|word| *word = word.replace(&quoted, "<url>"));
    }
    let hash = base16ct::lower::encode_string(&Sha256::digest(prompt));
    let mut detail = json!({
        "agent": turn.agent,
        "command": command,
        "dir": process.dir.as_ref().map(|dir| dir.to_string_lossy()),
        "promptSha256": hash,
        "promptBytes": prompt.len(),
    });
    if let Some(translation) = &turn.translation {
        detail["mcpServers"] = json!(Vec::from_iter(invocation.tools.servers.keys()));
        detail["permissions"] = json!(invocation.tools.permissions);
        detail["translation"] = json!(translation);
    }
    if invocation.journal_prompt {
        detail["prompt"] = json!(prompt);
    }
    detail
}
