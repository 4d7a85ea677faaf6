//! pi: `pi -p --mode json`. It exits 0 whatever the provider did.

use serde_json::Value;

use super::cli::is_standard_tool;
use super::flags::Flags;
use super::json::{Lenient, sum};
use super::{Cause, Ending, EventReader, Launch, OutputFormat, PromptVia, Report, Request, Usage};
use crate::{Error, Result};

const FLAGS: Flags = Flags {
    switches: &["--approve", "--continue", "--no-session", "--no-tools", "--offline"],
    one_value: &[
        "--append-system-prompt",
        "--extension",
        "--model",
        "--provider",
        "--session-id",
        "--system-prompt",
        "--thinking",
        "--tools",
        "-e",
    ],
    always_greedy: &[],
};

pub(super) fn launch(request: &Request<'_>) -> Result<Launch> {
    if request.prompt_via == PromptVia::Argument && request.prompt.starts_with('@') {
        return Err(Error::invalid_input(
            "pi reads an argument that starts with `@` as a file: pass this prompt on stdin",
        ));
    }
    let mode = if request.output_format == OutputFormat::Text { "text" } else { "json" };
    Ok(Launch::new()
        .args(["-p", "--mode", mode])
        .option("--model", request.model)
        .option("--session", request.resume)
        .args(request.args)
        .prompt(request, FLAGS.may_swallow_next(request.args)))
}

#[derive(Default)]
pub(super) struct Reader {
    /// How the turn ends if the latest assistant message is the last one. pi may still retry or go
    /// on.
    pending: Option<Ending>,
    /// Whether the latest event was `agent_end`, which is the final event in versions that have no
    /// `agent_settled`.
    is_idle: bool,
}

impl EventReader for Reader {
    fn event(&mut self, event: &Value, report: &mut Report) {
        let kind = event["type"].str();
        self.is_idle = kind == "agent_end" && event["willRetry"] != true;
        match kind {
            "session" => report.session(event["id"].str()),
            "agent_start" => {
                self.pending = None;
                report.reopen();
            }
            "message_update" if event["assistantMessageEvent"]["type"] == "text_delta" => {
                report.text_delta(event["assistantMessageEvent"]["delta"].str());
            }
            "message_end" if event["message"]["role"] == "assistant" => {
                self.message(&event["message"], report);
            }
            "tool_execution_start" => {
                report.tool_call(
                    event["toolCallId"].str(),
                    event["toolName"].str(),
                    &event["args"],
                );
            }
            "tool_execution_end" => {
                let (name, output) =
                    (event["toolName"].str(), event["result"]["content"].content());
                let is_withheld =
                    is_standard_tool(name) && output == format!("Tool {name} not found");
                // "Not permitted" is how `pi_extension.ts` begins the reason for a call that it
                // blocks.
                if is_withheld || event["isError"] == true && output.starts_with("Not permitted: ")
                {
                    report.deny(name);
                }
                report.tool_result(event["toolCallId"].str(), &output, event["isError"] == true);
            }
            "auto_retry_start" => {
                let message = event["errorMessage"].str();
                report.retry(Cause::from_provider_error(message), message);
            }
            "agent_settled" if event["aborted"] == true => {
                report.fail(Cause::Interrupted, "the turn was aborted");
            }
            "agent_settled" => self.settle(report),
            _ => {}
        }
    }

    fn stderr(&mut self, line: &str, report: &mut Report) {
        if let Some(name) = line.strip_prefix("kumiki: no tools from the MCP server ") {
            report.server_failed(name);
        }
    }

    fn exit(&mut self, _exit_code: Option<i32>, report: &mut Report) {
        if self.is_idle {
            self.settle(report);
        }
    }
}

impl Reader {
    fn message(&mut self, message: &Value, report: &mut Report) {
        report.model(message["responseModel"].as_str().unwrap_or(message["model"].str()));
        let usage = &message["usage"];
        if usage.is_object() {
            report.add_usage(Usage {
                input_tokens: sum([&usage["input"], &usage["cacheRead"], &usage["cacheWrite"]]),
                cached_input_tokens: usage["cacheRead"].count(),
                output_tokens: usage["output"].count(),
                cost_usd: usage["cost"]["total"].price(),
                ..Usage::default()
            });
        }
        let error = message["errorMessage"].str();
        let failed = |cause, message: &str| Some(Ending::Failed(cause, message.to_owned()));
        self.pending = match message["stopReason"].str() {
            "error" => failed(Cause::from_provider_error(error), error),
            "aborted" => failed(Cause::Interrupted, "the turn was aborted"),
            reason => {
                report.answer(&message["content"].content());
                report.model_responded();
                // A message with tool calls does not complete the turn, because pi runs them
                // whatever the stop reason is, and then goes on.
                let has_calls =
                    message["content"].items().iter().any(|it| it["type"] == "toolCall");
                match reason {
                    "stop" if has_calls => None,
                    "stop" => Some(Ending::Completed),
                    "length" => failed(Cause::OutputLimit, "the answer hit the output-token limit"),
                    _ => None,
                }
            }
        };
    }

    fn settle(&mut self, report: &mut Report) {
        match self.pending.take() {
            Some(Ending::Completed) => report.complete(),
            Some(Ending::Failed(cause, message)) => report.fail(cause, &message),
            None => report.fail(Cause::Incomplete, "pi stopped without a final answer"),
        }
    }
}
