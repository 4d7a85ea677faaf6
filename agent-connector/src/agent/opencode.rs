//! opencode: `opencode run --format json`. It has no final event and no retry notice.

use serde_json::Value;

use super::cli::is_standard_tool;
use super::flags::{Flags, values_of};
use super::json::{Lenient, sum};
use super::{Cause, Ending, EventReader, Launch, OutputFormat, Report, Request, Usage};

const FLAGS: Flags = Flags {
    // opencode reads a `true` or `false` after a switch as its value, so `launch` puts `--` before
    // such a prompt.
    switches: &["--auto", "--continue", "--fork", "--print-logs", "--pure", "--thinking"],
    one_value: &["--agent", "--dir", "--log-level", "--model", "--title", "--variant", "-m"],
    always_greedy: &["--file", "-f"],
};

pub(super) fn launch(request: &Request<'_>) -> Launch {
    let is_json = request.output_format != OutputFormat::Text;
    let mut launch = Launch::new().arg("run").option("--format", is_json.then_some("json"));
    // `--dir` is always passed. Without it opencode works in `$PWD`, which is inherited from the
    // host and may name any directory.
    if values_of(&["--dir"], request.args).is_empty() {
        launch = launch.arg("--dir").arg(request.dir);
    }
    let is_keyword = matches!(request.prompt, "true" | "false" | "help");
    launch
        .option("--model", request.model)
        .option("--session", request.resume)
        .args(request.args)
        .prompt(request, is_keyword || FLAGS.may_swallow_next(request.args))
}

#[derive(Default)]
pub(super) struct Reader {
    in_step: bool,
    /// Whether the last step's stream broke off, so that this step repeats it.
    is_repeat: bool,
    /// Whether this step called a tool. If it did, opencode starts another step, whatever reason
    /// the provider gave for ending this one.
    has_called_tool: bool,
    /// Whether the provider refused the conversation as too long. The next step then only
    /// summarizes it.
    is_compacting: bool,
    /// Whether opencode asked for permission to go on with a call that the model keeps repeating.
    is_looping: bool,
    /// The failure to report if no further step follows.
    obstacle: Option<(Cause, String)>,
}

impl EventReader for Reader {
    fn event(&mut self, event: &Value, report: &mut Report) {
        report.session(event["sessionID"].str());
        let part = &event["part"];
        match event["type"].str() {
            "step_start" => {
                report.reopen();
                self.obstacle = None;
                self.has_called_tool = false;
                if std::mem::replace(&mut self.in_step, true) {
                    self.repeat(report);
                }
            }
            // The step before this text was a summary and not the answer, so the turn is reopened.
            // opencode sends this text itself, to make the model go on after it has summarized a
            // long conversation.
            "text" if part["metadata"]["compaction_continue"] == true => {
                report.reopen();
                report.answer("");
            }
            // Text in a repeated step does not end the retry, because the stream may break off
            // again.
            "text" if self.is_repeat => report.text_delta(part["text"].str()),
            "text" => report.text(part["text"].str()),
            "tool_use" => self.tool(part, report),
            "step_finish" => self.step_finish(part, report),
            // This error is not final yet, because opencode may summarize the conversation and go
            // on.
            "error" if event["error"]["name"] == "ContextOverflowError" => {
                (self.in_step, self.is_compacting) = (false, true);
                self.obstacle = Some((Cause::ContextLimit, "the context window is full".into()));
            }
            "error" => error(&event["error"], report),
            _ => {}
        }
    }

    fn stderr(&mut self, line: &str, report: &mut Report) {
        if line.contains("server unavailable")
            && let Some(name) = line.split_whitespace().find_map(|word| word.strip_prefix("key="))
        {
            report.server_failed(name);
        }
        self.is_looping |= line.contains("permission requested: doom_loop");
    }

    fn exit(&mut self, _exit_code: Option<i32>, report: &mut Report) {
        if let (None, Some((cause, message))) = (&report.ending, &self.obstacle) {
            report.fail(*cause, message);
        }
        // A loop is reported only at the exit, because its notice comes on standard error, which is
        // not ordered with the events.
        if self.is_looping && !matches!(report.ending, Some(Ending::Completed)) {
            report.fail(Cause::Loop, "opencode stopped a model that kept repeating one tool call");
        }
    }
}

impl Reader {
    fn repeat(&mut self, report: &mut Report) {
        self.is_repeat = true;
        report.retry(Cause::Provider, "the model's answer broke off");
    }

    fn tool(&mut self, part: &Value, report: &mut Report) {
        let (id, name, state) = (part["callID"].str(), part["tool"].str(), &part["state"]);
        let error = state["error"].str();
        self.has_called_tool |= part["metadata"]["providerExecuted"] != true;
        // opencode reports a call to an unavailable tool as a completed call to the tool `invalid`.
        let is_invalid = name == "invalid";
        let wanted = state["input"]["tool"].str();
        if error.contains("rejected permission") {
            let message = format!("opencode stopped because the {name} tool needs approval");
            self.obstacle = Some((Cause::ToolDenied, message));
            report.deny(name);
        } else if error.contains("specified a rule which prevents") {
            report.deny(name);
        } else if is_invalid
            && is_standard_tool(wanted)
            && state["input"]["error"].str().contains("unavailable tool")
        {
            report.deny(wanted);
        }
        let has_failed = state["metadata"]["exit"].as_i64().is_some_and(|code| code != 0);
        report.tool_call(id, name, &state["input"]);
        report.tool_result(
            id,
            state["output"].as_str().unwrap_or(error),
            state["status"] == "error" || has_failed || is_invalid,
        );
    }

    fn step_finish(&mut self, part: &Value, report: &mut Report) {
        self.in_step = false;
        let (tokens, cache) = (&part["tokens"], &part["tokens"]["cache"]);
        if tokens.is_object() {
            report.add_usage(Usage {
                input_tokens: sum([&tokens["input"], &cache["read"], &cache["write"]]),
                cached_input_tokens: cache["read"].count(),
                output_tokens: sum([&tokens["output"], &tokens["reasoning"]]),
                cost_usd: part["cost"].price(),
                ..Usage::default()
            });
        }
        let reason = part["reason"].str();
        if reason == "unknown" {
            return self.repeat(report);
        }
        self.is_repeat = false;
        report.model_responded();
        let is_summary = std::mem::take(&mut self.is_compacting);
        match reason {
            "stop" | "length" if self.has_called_tool || is_summary => {}
            "stop" if report.ending.is_none() => report.complete(),
            "length" => report.fail(Cause::OutputLimit, "the answer hit the output-token limit"),
            "content-filter" | "error" => {
                report.fail(Cause::Provider, &format!("the provider ended the answer: {reason}"));
            }
            _ => {}
        }
    }
}

fn error(error: &Value, report: &mut Report) {
    let name = error["name"].str();
    let message = error["data"]["message"].as_str().unwrap_or(name);
    let cause = match (name, error["data"]["statusCode"].as_u64()) {
        ("ProviderAuthError", _) => Cause::Authentication,
        ("MessageOutputLengthError", _) => Cause::OutputLimit,
        ("MessageAbortedError", _) => Cause::Interrupted,
        (_, Some(status)) => Cause::from_provider_error(&format!("{status} {message}")),
        (_, None) => Cause::from_provider_error(message),
    };
    report.fail(cause, message);
}
