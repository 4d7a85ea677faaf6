//! opencode takes one more layer of configuration from a variable.

use serde_json::{Map, Value, json};

use super::server::SHELL;
use super::{Permissions, ToolRequest, ToolSetup};
use crate::{Error, Result};

/// The name of the opencode agent that carries the permissions. An agent is used because its rules
/// come after the user's, and so override them.
const AGENT: &str = "kumiki";

pub(in crate::agent) fn set_up(request: &ToolRequest<'_>) -> Result<ToolSetup> {
    request.refuse_flags(&["--agent", "--attach", "--auto", "--dangerously-skip-permissions"])?;
    let mut setup = ToolSetup::new();
    let mut config = json!({"mcp": {}});
    for (name, server) in request.servers {
        let script = setup.add_script(request, name, server);
        config["mcp"][name] = match &server.url {
            Some(url) => {
                json!({"type": "remote", "url": url, "headers": server.headers, "oauth": false})
            }
            None => json!({"type": "local", "command": [SHELL, script]}),
        };
        config["mcp"][name]["enabled"] = json!(true);
    }
    // The log is turned on because opencode reports a failed server nowhere else.
    if !request.servers.is_empty() && !request.args.iter().any(|arg| arg == "--print-logs") {
        setup = setup.args(["--print-logs", "--log-level", "WARN"]);
    }
    let mut rules = server_rules(request);
    if let Some(permissions) = request.permissions {
        setup = restrict(setup, permissions, &mut rules).args(["--agent", AGENT]);
        config["agent"][AGENT] = json!({"mode": "primary", "permission": rules});
        let repository = request.dir.ancestors().find(|dir| dir.join(".git").exists());
        if let Some(root) = repository.filter(|root| *root != request.dir) {
            let reason = format!("opencode's file tools reach all of {}", root.display());
            setup = setup.looser("whole-repository", reason);
        }
    } else {
        config["permission"] = rules.into();
    }

    // `{env:` and `{file:` are escaped, because opencode expands them in the text before it parses
    // the text as JSON.
    let text = config.to_string().replace("{env:", r"\u007benv:").replace("{file:", r"\u007bfile:");
    if request.var("OPENCODE_CONFIG_CONTENT").is_none() {
        Ok(setup.env("OPENCODE_CONFIG_CONTENT", text))
    } else if request.var("OPENCODE_CONFIG").is_none() {
        Ok(setup
            .file("opencode.json", text)
            .env("OPENCODE_CONFIG", request.private_dir.join("opencode.json")))
    } else {
        Err(Error::invalid_input(
            "opencode takes its tools in OPENCODE_CONFIG_CONTENT or OPENCODE_CONFIG, \
             and both are set: remove one from its environment",
        ))
    }
}

fn server_rules(request: &ToolRequest<'_>) -> Map<String, Value> {
    let mut patterns = Vec::new();
    for name in request.servers.keys() {
        match request.tools_of(name) {
            Some(tools) => {
                patterns.extend(tools.iter().map(|it| format!("{name}_{}", it.replace('.', "_"))));
            }
            None => patterns.push(format!("{name}_*")),
        }
    }
    patterns.into_iter().map(|pattern| (pattern, json!("allow"))).collect()
}

/// Adds the rules for `permissions`. Each `*` rule must come first in its object, because the last
/// rule that matches decides. That holds here whether the keys are written sorted or in the order
/// of insertion.
fn restrict(
    mut setup: ToolSetup,
    permissions: &Permissions,
    rules: &mut Map<String, Value>,
) -> ToolSetup {
    let mut for_servers = std::mem::take(rules);
    rules.insert("*".into(), json!("deny"));
    rules.append(&mut for_servers);
    // This must stay `ask`, because opencode stops a model that repeats itself by asking for
    // permission, and the reader recognises the loop by that request.
    rules.insert("doom_loop".into(), json!("ask"));
    // This is denied by name, because a server named `external` has the pattern `external_*`, which
    // would allow it.
    rules.insert("external_directory".into(), json!("deny"));
    let read = json!({"*": "allow", "*.env": "deny", "*.env.*": "deny", "*.env.example": "allow"});
    rules.insert("read".into(), read);
    setup = setup.stricter("protected-paths", "opencode does not read `.env` files without asking");
    // The tool `invalid` is always allowed, because opencode uses it to tell the model that a call
    // was wrong.
    let mut allowed = vec!["glob", "grep", "invalid", "list"];
    if permissions.edit {
        allowed.push("edit");
    }

    let mut lines = setup.command_lines(permissions, r"*?\");
    // A command that starts with a quote is left out. Its rule would sort before the `*` that
    // denies everything, and so would never decide.
    for line in lines.extract_if(.., |line| line.starts_with('\'')) {
        setup.leave_out(&line);
    }
    if permissions.any_command {
        allowed.push("bash");
    } else if !lines.is_empty() {
        let mut commands = json!({"*": "deny"});
        for line in lines {
            commands[format!("{line} *")] = json!("allow");
        }
        rules.insert("bash".into(), commands);
        setup = setup.looser(
            "redirection",
            "opencode does not check where a command's output is sent, so `>` can write any file",
        );
    }
    if permissions.any_command || permissions.lists_commands() {
        setup = setup.stricter(
            "outside-paths",
            "opencode refuses commands such as `cd`, `cp` and `rm` on paths outside the project",
        );
    }
    allowed.extend(permissions.own_tools.iter().map(String::as_str));
    rules.extend(allowed.into_iter().map(|tool| (tool.to_owned(), json!("allow"))));
    setup
}
