//! Claude Code: `claude -p --output-format stream-json --verbose`.

use serde_json::Value;

use super::flags::Flags;
use super::json::{Lenient, sum};
use super::{Cause, EventReader, Launch, OutputFormat, Report, Request, Usage};

const FLAGS: Flags = Flags {
    switches: &[
        "--bare",
        "--continue",
        "--dangerously-skip-permissions",
        "--fork-session",
        "--include-partial-messages",
        "--no-session-persistence",
        "--strict-mcp-config",
        "--verbose",
    ],
    one_value: &[
        "--append-system-prompt",
        "--effort",
        "--fallback-model",
        "--max-budget-usd",
        "--max-turns",
        "--model",
        "--permission-mode",
        "--session-id",
        "--setting-sources",
        "--settings",
        "--system-prompt",
    ],
    always_greedy: &[],
};

pub(super) fn launch(request: &Request<'_>) -> Launch {
    let format: &[&str] = match request.output_format {
        // Claude Code refuses `stream-json` without `--verbose`.
        OutputFormat::Events => &["stream-json", "--verbose"],
        OutputFormat::Json => &["json"],
        OutputFormat::Text => &["text"],
    };
    Launch::new()
        .args(["-p", "--output-format"])
        .args(format)
        .option("--model", request.model)
        .option("--resume", request.resume)
        .args(request.args)
        .prompt(request, FLAGS.may_swallow_next(request.args))
}

#[derive(Default)]
pub(super) struct Reader {
    /// The kind of the last API error, which the `result` that follows does not always repeat.
    api_error: Option<Cause>,
    has_background_tasks: bool,
    /// Whether Claude Code has answered, but will ask the model again when a background task ends.
    is_waiting: bool,
}

impl EventReader for Reader {
    fn event(&mut self, event: &Value, report: &mut Report) {
        report.session(event["session_id"].str());
        match event["type"].str() {
            "system" if event["subtype"] == "background_tasks_changed" => {
                self.has_background_tasks = !event["tasks"].items().is_empty();
            }
            "system" => {
                self.is_waiting &= event["subtype"] != "init";
                system(event, report);
            }
            "assistant" => self.assistant(event, report),
            "user" => tool_results(event, report),
            "result" => self.result(event, report),
            _ => {}
        }
    }

    fn exit(&mut self, exit_code: Option<i32>, report: &mut Report) {
        if self.is_waiting && exit_code == Some(0) && report.ending.is_none() {
            report.complete();
        }
    }
}

impl Reader {
    fn assistant(&mut self, event: &Value, report: &mut Report) {
        let message = &event["message"];
        // Claude Code prints errors and the output of local commands as if the model had said them,
        // so these must not count as an answer.
        if event["error"].is_string() || message["model"] == "<synthetic>" {
            self.api_error = named_cause(event["error"].str());
            return;
        }
        report.reopen();
        let is_subagent = event["parent_tool_use_id"].is_string();
        if !is_subagent {
            report.model(message["model"].str());
        }
        report.model_responded();
        for block in message["content"].items() {
            match block["type"].str() {
                "text" if !is_subagent => report.text(block["text"].str()),
                "tool_use" => {
                    report.tool_call(block["id"].str(), block["name"].str(), &block["input"]);
                }
                _ => {}
            }
        }
    }

    fn result(&mut self, event: &Value, report: &mut Report) {
        add_usage(event, report);
        for denial in event["permission_denials"].items() {
            report.deny(denial["tool_name"].str());
        }
        // `terminal_reason` decides, because `subtype` is "success" after an API error too. Older
        // versions give no reason, and then only `subtype` is left to decide.
        let reason = event["terminal_reason"].str();
        let is_normal = reason == "completed" || reason.is_empty() && event["subtype"] == "success";
        if event["is_error"] != false || !is_normal {
            let (cause, message) = self.failure(event);
            return report.fail(cause, &message);
        }
        if event["prompt_ending"]["kind"] == "blocked_by_hook" {
            return report.fail(Cause::Hook, "a hook blocked the prompt");
        }
        report.answer(event["result"].str());
        match event["stop_reason"].str() {
            "refusal" => return report.fail(Cause::Provider, "the model refused to answer"),
            "max_tokens" => {
                return report.fail(Cause::OutputLimit, "the answer hit the output-token limit");
            }
            "model_context_window_exceeded" => {
                return report.fail(Cause::ContextLimit, "the context window is full");
            }
            _ => {}
        }
        if reason.is_empty() && (event["local_command"].is_string() || event["num_turns"] == 0) {
            let message = "the prompt was run as a slash command and never reached the model";
            return report.fail(Cause::LocalCommand, message);
        }
        report.model_responded();
        self.is_waiting = self.has_background_tasks;
        if !self.is_waiting {
            report.complete();
        }
    }

    fn failure(&mut self, result: &Value) -> (Cause, String) {
        let (subtype, reason) = (result["subtype"].str(), result["terminal_reason"].str());
        let errors: Vec<_> = result["errors"].items().iter().map(Lenient::str).collect();
        let message = match result["result"].str() {
            "" if errors.is_empty() => format!("the turn ended with {subtype} {reason}"),
            "" => errors.join("; "),
            text => text.to_owned(),
        };
        let cause = match (subtype, reason) {
            ("error_max_turns", _) | (_, "max_turns") => Cause::TurnLimit,
            ("error_max_budget_usd", _) => Cause::BudgetLimit,
            (_, "prompt_too_long" | "blocking_limit" | "rapid_refill_breaker") => {
                Cause::ContextLimit
            }
            (_, "hook_stopped" | "stop_hook_prevented" | "tool_deferred") => Cause::Hook,
            _ if reason.starts_with("aborted") => Cause::Interrupted,
            _ if reason == "api_error" || reason.is_empty() && subtype == "success" => self
                .api_error
                .take()
                .or(result["api_error_status"].as_u64().map(Cause::from_http))
                .unwrap_or_else(|| Cause::from_provider_error(&message)),
            _ => Cause::from_last_words(&message).unwrap_or(Cause::Incomplete),
        };
        (cause, message)
    }
}

fn named_cause(error: &str) -> Option<Cause> {
    match error {
        "authentication_failed" => Some(Cause::Authentication),
        "rate_limit" | "billing_error" => Some(Cause::RateLimit),
        "max_output_tokens" => Some(Cause::OutputLimit),
        _ => None,
    }
}

fn system(event: &Value, report: &mut Report) {
    match event["subtype"].str() {
        "init" => {
            report.reopen();
            report.model(event["model"].str());
            for server in event["mcp_servers"].items() {
                if matches!(server["status"].str(), "failed" | "needs-auth") {
                    report.server_failed(server["name"].str());
                }
            }
        }
        "model_fallback" => report.model(event["fallback_model"].str()),
        "permission_denied" => report.deny(event["tool_name"].str()),
        "api_retry" => {
            let (error, status) = (event["error"].str(), event["error_status"].as_u64());
            let cause = named_cause(error).or(status.map(Cause::from_http));
            let status = status.map(|status| format!(" (HTTP {status})")).unwrap_or_default();
            let message = format!("attempt {} failed: {error}{status}", event["attempt"].count());
            report.retry(cause.unwrap_or(Cause::Provider), &message);
        }
        _ => {}
    }
}

fn tool_results(event: &Value, report: &mut Report) {
    let blocks = event["message"]["content"].items();
    for block in blocks.iter().filter(|block| block["type"] == "tool_result") {
        let (output, is_error) = (block["content"].content(), block["is_error"] == true);
        // A call to a tool that `--tools` removed is recognised by its error text, because
        // `permission_denials` does not list it.
        if let Some(rest) = output.strip_prefix("<tool_use_error>Error: No such tool available: ")
            && let Some((tool, why)) = rest.split_once(". ")
            && why.contains("disabled")
        {
            report.deny(tool);
        }
        report.tool_result(block["tool_use_id"].str(), &output, is_error);
    }
}

fn add_usage(result: &Value, report: &mut Report) {
    let usage = &result["usage"];
    if !usage.is_object() {
        return;
    }
    // The model's name is taken from the usage if it is still unknown, because the summary format
    // names it nowhere else.
    if report.model.is_none()
        && let Some(models) = result["modelUsage"].as_object()
        && let Some((name, _)) = models.iter().max_by_key(|(_, it)| it["outputTokens"].count())
    {
        report.model(name);
    }
    // The cost replaces the earlier one while the tokens add up, because only the cost in a result
    // includes the earlier results.
    if let Some(earlier) = &mut report.usage {
        earlier.cost_usd = None;
    }
    let cached = &usage["cache_read_input_tokens"];
    report.add_usage(Usage {
        input_tokens: sum([&usage["input_tokens"], &usage["cache_creation_input_tokens"], cached]),
        cached_input_tokens: cached.count(),
        output_tokens: usage["output_tokens"].count(),
        cost_usd: result["total_cost_usd"].price(),
        is_cost_session_total: true,
        ..Usage::default()
    });
}
