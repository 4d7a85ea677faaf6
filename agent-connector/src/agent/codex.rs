//! Codex: `codex exec --json`.

use std::ffi::OsString;

use serde_json::{Value, json};

use super::flags::{Flags, values_of};
use super::json::Lenient;
use super::{Cause, EventReader, Launch, OutputFormat, PromptVia, Report, Request, Usage};
use crate::{Error, Result};

const BYPASS: &str = "--dangerously-bypass-approvals-and-sandbox";
const SUBCOMMANDS: &[&str] = &["fork", "help", "resume", "review"];
const FLAGS: Flags = Flags {
    switches: &["--ephemeral", "--ignore-user-config", "--oss", "--skip-git-repo-check", BYPASS],
    one_value: &[
        "--add-dir",
        "--cd",
        "--color",
        "--config",
        "--disable",
        "--enable",
        "--model",
        "--output-last-message",
        "--output-schema",
        "--profile",
        "--sandbox",
        "-C",
        "-c",
        "-m",
        "-o",
        "-p",
        "-s",
    ],
    always_greedy: &[],
};

pub(super) fn launch(request: &Request<'_>) -> Result<Launch> {
    let is_json = request.output_format != OutputFormat::Text;
    let is_greedy = FLAGS.may_swallow_next(request.args);
    let launch = Launch::new().arg("exec");
    // Flags go before the subcommand `resume`, which refuses some of them. If the caller's
    // arguments end in a list, such as `--image A B`, one of our own flags is put after them to end
    // it. `--` cannot do that, because it would hide the subcommand.
    let launch = if is_greedy && request.resume.is_some() {
        launch.args(request.args).arg(if is_json { "--json" } else { "--color=auto" })
    } else {
        launch.args(is_json.then_some("--json")).args(request.args)
    };
    let launch = launch.option("--model", request.model).option("resume", request.resume);
    let is_exposed = is_greedy && request.model.is_none() && request.resume.is_none();
    match request.prompt_via {
        PromptVia::Stdin => {
            Ok(launch.args(is_exposed.then_some("--")).arg("-").stdin(request.prompt))
        }
        PromptVia::Argument if request.prompt == "-" => Err(Error::invalid_input(
            "codex reads the argument `-` as \"read stdin\": pass this prompt on stdin",
        )),
        PromptVia::Argument => {
            Ok(launch.prompt(request, is_exposed || SUBCOMMANDS.contains(&request.prompt)))
        }
    }
}

pub(super) fn is_sandboxed(args: &[OsString]) -> bool {
    let configured = values_of(&["--config", "-c"], args).into_iter().rev().find_map(|setting| {
        let (key, value) = setting.split_once('=')?;
        (key.trim() == "sandbox_mode").then(|| value.trim().trim_matches(['"', '\'']).to_owned())
    });
    let mode = values_of(&["--sandbox", "-s"], args).pop().or(configured);
    mode.as_deref() != Some("danger-full-access")
        && !args.iter().any(|arg| arg == BYPASS || arg == "--yolo")
}

#[derive(Default)]
pub(super) struct Reader {
    /// Tools that have started and not ended. Some tools are reported only when they end.
    running: Vec<String>,
    /// The latest `error` event. It fails the turn only if no event follows it, because such events
    /// also occur in turns that complete.
    last_error: Option<String>,
}

const MAX_RUNNING: usize = 64;

impl EventReader for Reader {
    fn event(&mut self, event: &Value, report: &mut Report) {
        self.last_error = None;
        match event["type"].str() {
            "thread.started" => report.session(event["thread_id"].str()),
            "turn.started" => report.reopen(),
            "item.started" => self.item_started(&event["item"], report),
            "item.completed" => self.item_completed(&event["item"], report),
            "error" => match event["message"].str() {
                message if message.starts_with("Reconnecting") => {
                    report.retry(Cause::from_provider_error(message), message);
                }
                message => self.last_error = Some(message.to_owned()),
            },
            "turn.completed" => {
                let usage = &event["usage"];
                report.usage = usage.is_object().then(|| Usage {
                    input_tokens: usage["input_tokens"].count(),
                    cached_input_tokens: usage["cached_input_tokens"].count(),
                    output_tokens: usage["output_tokens"].count(),
                    is_session_total: true,
                    ..Usage::default()
                });
                // No input tokens means that the model was never asked, because even an empty
                // answer reports the tokens of its request.
                if usage["input_tokens"] == 0 && !report.model_answered {
                    let message = "codex never asked the model, as when a hook blocks the prompt";
                    return report.fail(Cause::Hook, message);
                }
                report.model_responded();
                report.complete();
            }
            "turn.failed" => fail(event["error"]["message"].str(), report),
            _ => {}
        }
    }

    fn stderr(&mut self, line: &str, report: &mut Report) {
        // Refusals are also read from the log, because under `approval_policy="never"` a refused
        // patch leaves no event.
        if let Some((_, error)) = line.split_once("codex_core::tools::router: error=") {
            if error.starts_with("patch rejected") {
                report.deny("apply_patch");
            } else if error.to_ascii_lowercase().contains("reject") {
                report.deny("shell");
            }
        }
    }

    fn exit(&mut self, _exit_code: Option<i32>, report: &mut Report) {
        if let (None, Some(message)) = (&report.ending, &self.last_error) {
            fail(message, report);
        }
    }
}

impl Reader {
    fn item_started(&mut self, item: &Value, report: &mut Report) {
        let Some((name, input)) = tool(item) else { return };
        let id = item["id"].str();
        report.tool_call(id, &name, &input);
        if self.running.len() == MAX_RUNNING {
            self.running.remove(0);
        }
        self.running.push(super::clip(id, 128).to_owned());
    }

    fn item_completed(&mut self, item: &Value, report: &mut Report) {
        let Some((name, input)) = tool(item) else {
            match item["type"].str() {
                "agent_message" => report.text(item["text"].str()),
                "reasoning" => report.model_responded(),
                _ => {}
            }
            return;
        };
        let id = item["id"].str();
        match self.running.iter().position(|running| running == id) {
            Some(at) => drop(self.running.remove(at)),
            None => report.tool_call(id, &name, &input),
        }
        let output = match (item["aggregated_output"].as_str(), item["error"]["message"].as_str()) {
            (Some(text), _) | (None, Some(text)) => text.to_owned(),
            (None, None) => item["result"]["content"].content(),
        };
        let is_error = matches!(item["status"].str(), "failed" | "declined");
        if is_error && was_denied(item, &output) {
            report.deny(&name);
        }
        report.tool_result(id, &output, is_error);
    }
}

fn fail(message: &str, report: &mut Report) {
    report.fail(Cause::from_provider_error(message), message);
}

/// The name and input of the tool that an item stands for.
fn tool(item: &Value) -> Option<(String, Value)> {
    Some(match item["type"].str() {
        "command_execution" => ("shell".into(), json!({ "command": item["command"] })),
        "file_change" => ("apply_patch".into(), json!({ "changes": item["changes"] })),
        "web_search" => ("web_search".into(), json!({ "query": item["query"] })),
        "mcp_tool_call" => {
            let name = format!("mcp__{}__{}", item["server"].str(), item["tool"].str());
            (name, item["arguments"].clone())
        }
        _ => return None,
    })
}

/// Whether a failed tool was refused by the sandbox. This is inferred from the failure, because
/// Codex never reports a refusal as such.
fn was_denied(item: &Value, output: &str) -> bool {
    const SANDBOX_ERRORS: &[&str] = &["Read-only file system", "Operation not permitted", "bwrap:"];
    item["status"] == "declined"
        || match item["type"].str() {
            // A failed file change is always a refusal, because Codex prints no item for a patch
            // that merely does not apply.
            "file_change" => true,
            "mcp_tool_call" => item["error"]["message"].str().contains("approval"),
            _ => SANDBOX_ERRORS.iter().any(|error| output.contains(error)),
        }
}
