//! Gemini CLI: `gemini -o stream-json`.

use serde_json::Value;

use super::cli::is_standard_tool;
use super::json::{Lenient, sum};
use super::{Cause, Ending, EventReader, Launch, OutputFormat, PromptVia, Report, Request, Usage};
use crate::{Error, Result};

/// Gemini CLI drops whatever follows this much input.
const MAX_STDIN: usize = 8 << 20;
/// If a message's first piece arrives again, the answer is taken to have restarted, but only if
/// that piece has at least this many bytes. A shorter one could be repeated by chance.
const MIN_REPEATED: usize = 8;
/// A turn with this many output tokens gets a warning, because Gemini's models cut an answer off at
/// about this length and Gemini CLI then still reports a success.
const LONGEST_ANSWER_TOKENS: u64 = 65_000;

pub(super) fn launch(request: &Request<'_>) -> Result<Launch> {
    let format = match request.output_format {
        OutputFormat::Events => "stream-json",
        OutputFormat::Json => "json",
        OutputFormat::Text => "text",
    };
    let launch = Launch::new()
        .args(["-o", format])
        .option("--model", request.model)
        .option("--resume", request.resume)
        .args(request.args);
    match request.prompt_via {
        PromptVia::Stdin if request.prompt.len() > MAX_STDIN => Err(Error::invalid_input(format!(
            "the prompt is {} bytes, and gemini reads only the first {MAX_STDIN}",
            request.prompt.len()
        ))),
        PromptVia::Stdin => Ok(launch.stdin(request.prompt)),
        PromptVia::Argument => Ok(launch.arg(format!("--prompt={}", request.prompt))),
    }
}

#[derive(Default)]
pub(super) struct Reader {
    /// The first piece of the message being streamed.
    opening: Option<String>,
    /// The latest error. It is kept because a failed `result` does not always repeat it.
    last_error: String,
    /// The failure to report if the model says nothing more. Gemini CLI itself reports a success in
    /// all of these cases.
    obstacle: Option<(Cause, String)>,
}

impl EventReader for Reader {
    fn event(&mut self, event: &Value, report: &mut Report) {
        report.session(event["session_id"].str());
        match event["type"].str() {
            "init" => report.model(event["model"].str()),
            "message" if event["role"] == "assistant" => self.delta(event["content"].str(), report),
            "message" if event["role"] == "user" => self.await_answer(),
            "tool_use" => {
                self.opening = None;
                self.obstacle = None;
                let (id, name) = (event["tool_id"].str(), event["tool_name"].str());
                report.tool_call(id, name, &event["parameters"]);
            }
            "tool_result" => {
                if event["error"]["type"] == "stop_execution" {
                    self.obstacle = Some((Cause::Hook, event["error"]["message"].str().into()));
                }
                self.await_answer();
                tool_result(event, report);
            }
            "error" => self.notice(event["message"].str()),
            "result" => self.result(event, event["status"] == "success", report),
            // The summary that `-o json` prints has no type.
            "" if event["response"].is_string() || event["error"].is_object() => {
                report.answer(event["response"].str());
                for warning in event["warnings"].items() {
                    self.notice(warning.str());
                }
                if event["response"] == "" {
                    self.await_answer();
                } else {
                    // A hook's notice is no failure if there is an answer, because the model is
                    // asked again when a hook rejects its answer.
                    self.obstacle.take_if(|(cause, _)| *cause == Cause::Hook);
                }
                self.result(event, event["error"].is_null(), report);
            }
            _ => {}
        }
    }

    fn stderr(&mut self, line: &str, report: &mut Report) {
        if line.starts_with("Attempt ") && line.contains("Retrying") {
            report.retry(Cause::from_provider_error(after_number(line)), line);
        } else if line.contains("MCP issues detected") {
            report
                .warn("gemini had trouble with an MCP server, so its tools may have been missing");
        }
    }

    fn exit(&mut self, exit_code: Option<i32>, report: &mut Report) {
        // The HTTP status is recovered from the exit code, which is that status modulo 256. Gemini
        // CLI reports it reliably nowhere else.
        if let Some(Ending::Failed(cause @ Cause::Provider, _)) = &mut report.ending
            && let Some(code @ 144..) = exit_code
        {
            *cause = Cause::from_http(u64::from(code.unsigned_abs()) + 256);
        }
    }
}

impl Reader {
    /// Makes the turn fail unless the model speaks next. When the context window is full, Gemini
    /// CLI does not ask the model, and its output then looks the same as for an empty answer.
    fn await_answer(&mut self) {
        let message = "gemini ended the turn without an answer from the model: the context window \
            is full, a hook stopped the turn, or the answer was empty";
        self.obstacle.get_or_insert_with(|| (Cause::Incomplete, message.into()));
    }

    fn notice(&mut self, message: &str) {
        message.clone_into(&mut self.last_error);
        let cause = if message.starts_with("Loop detected") {
            Cause::Loop
        } else if message.starts_with("Maximum session turns") {
            Cause::TurnLimit
        } else if message.starts_with("Agent execution ") {
            Cause::Hook
        } else {
            return;
        };
        self.obstacle = Some((cause, message.to_owned()));
    }

    fn delta(&mut self, text: &str, report: &mut Report) {
        if !text.is_empty() {
            self.obstacle = None;
        }
        match &self.opening {
            // A repeated first piece counts as a retry, because Gemini CLI retries a broken stream
            // without notice and sends its text again.
            Some(opening) if opening == text && text.len() >= MIN_REPEATED => {
                report.retry(Cause::Provider, "the model's answer started again");
            }
            Some(_) => {}
            None => self.opening = Some(text.to_owned()),
        }
        report.text_delta(text);
    }

    fn result(&self, event: &Value, is_success: bool, report: &mut Report) {
        add_usage(&event["stats"], report);
        if is_success {
            if let Some((cause, message)) = &self.obstacle {
                return report.fail(*cause, message);
            }
            if report.usage.is_some_and(|usage| usage.output_tokens >= LONGEST_ANSWER_TOKENS) {
                report.warn(
                    "the answer may have been cut off: the turn used enough tokens to reach the \
                    model's output limit, and gemini does not say whether it did",
                );
            }
            report.model_responded();
            return report.complete();
        }
        let error = &event["error"];
        let message = error["message"].as_str().unwrap_or(&self.last_error);
        let cause = match error["type"].str() {
            "FatalTurnLimitedError" => Cause::TurnLimit,
            "FatalAuthenticationError" => Cause::Authentication,
            "FatalCancellationError" => Cause::Interrupted,
            "FatalInputError" | "FatalConfigError" => Cause::Startup,
            _ => Cause::from_provider_error(message),
        };
        report.fail(cause, message);
    }
}

/// A retry notice without its attempt number, which could pass for an HTTP status.
fn after_number(notice: &str) -> &str {
    notice.split_once("failed").map_or(notice, |(_, rest)| rest)
}

fn tool_result(event: &Value, report: &mut Report) {
    let (id, error) = (event["tool_id"].str(), &event["error"]);
    let message = error["message"].str();
    // The event names the tool only as the start of its id.
    let name = id.split_once("__").map_or(id, |(name, _)| name);
    let is_denied = match error["type"].str() {
        "tool_not_registered" => is_standard_tool(name),
        "policy_violation" | "permission_denied" | "path_not_in_workspace" => true,
        _ => message.starts_with("Path not in workspace"),
    };
    if is_denied {
        report.deny(name);
    }
    let output = event["output"].as_str().unwrap_or(message);
    report.tool_result(id, output, event["status"] == "error");
}

fn add_usage(stats: &Value, report: &mut Report) {
    let Some(models) = stats["models"].as_object().filter(|models| !models.is_empty()) else {
        if stats["input_tokens"].is_u64() {
            report.add_usage(usage(stats));
        }
        return;
    };
    // The model that used the most tokens is reported. With automatic routing a small model only
    // chooses the one that does the work.
    if let Some((name, _)) = models.iter().max_by_key(|(_, stats)| usage(stats).total_tokens()) {
        report.model(name);
    }
    for stats in models.values() {
        report.add_usage(usage(stats));
    }
}

/// Reads the figures of the event stream or of the summary, whichever are there.
fn usage(stats: &Value) -> Usage {
    let summary = &stats["tokens"];
    let input_tokens = sum([&stats["input_tokens"], &summary["prompt"]]);
    let total = sum([&stats["total_tokens"], &summary["total"]]);
    Usage {
        input_tokens,
        cached_input_tokens: sum([&stats["cached"], &summary["cached"]]),
        // The output is the total less the input, because only the total includes reasoning tokens.
        output_tokens: total.saturating_sub(input_tokens).max(stats["output_tokens"].count()),
        ..Usage::default()
    }
}
