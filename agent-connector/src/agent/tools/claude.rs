//! Claude Code takes a file of servers, and rules on its command line.

use std::path::PathBuf;

use serde_json::{Map, json};

use super::syntax::{DOLLAR, escape_dollars};
use super::{Permissions, ToolRequest, ToolSetup, configured};
use crate::Result;

const PERMISSION_FLAGS: &[&str] = &[
    "--add-dir",
    "--allowed-tools",
    "--allowedTools",
    "--dangerously-skip-permissions",
    "--disallowed-tools",
    "--disallowedTools",
    "--managed-settings",
    "--mcp-config",
    "--permission-mode",
    "--tools",
];

/// The variable that holds a reference to [`DOLLAR`]. A dollar sign in a header goes through both
/// variables, because Claude Code expands headers twice.
const ESCAPED_DOLLAR: &str = "KUMIKI_ESCAPED_DOLLAR";

pub(in crate::agent) fn set_up(request: &ToolRequest<'_>) -> Result<ToolSetup> {
    request.refuse_flags(PERMISSION_FLAGS)?;
    let mut setup = ToolSetup::new();
    let (mut servers, mut rules) = (Map::new(), Vec::new());
    for (name, server) in request.servers {
        let script = setup.add_script(request, name, server);
        servers.insert(name.clone(), server.to_json(&script, escape_dollars, escape_header));
        match request.tools_of(name) {
            Some(tools) => rules.extend(
                tools.iter().map(|tool| format!("mcp__{name}__{}", tool.replace('.', "_"))),
            ),
            None => rules.push(format!("mcp__{name}")),
        }
    }
    if !servers.is_empty() {
        setup = setup
            .file("mcp.json", json!({ "mcpServers": servers }).to_string())
            .env(DOLLAR, "$")
            .env(ESCAPED_DOLLAR, escape_dollars("$"))
            .args([format!("--mcp-config={}", request.private_dir.join("mcp.json").display())]);
    }
    if let Some(permissions) = request.permissions {
        setup = restrict(setup, permissions, &mut rules);
        setup = configured::report_directories(
            setup,
            &settings_files(request),
            "additionalDirectories",
        );
    }
    // The rules are also passed as flags, because those still apply when an organization's managed
    // settings replace ours.
    Ok(setup.args(rules.iter().map(|rule| format!("--allowedTools={rule}"))))
}

fn settings_files(request: &ToolRequest<'_>) -> Vec<PathBuf> {
    let project = request.dir.ancestors().map(|dir| dir.join(".claude"));
    let dirs = project.chain(request.home_dir("CLAUDE_CONFIG_DIR", ".claude"));
    dirs.flat_map(|dir| [dir.join("settings.json"), dir.join("settings.local.json")]).collect()
}

fn escape_header(value: &str) -> String {
    value.replace('$', &format!("${{{ESCAPED_DOLLAR}}}"))
}

fn restrict(mut setup: ToolSetup, permissions: &Permissions, rules: &mut Vec<String>) -> ToolSetup {
    let mut tools = vec!["Read", "Glob", "Grep"];
    if permissions.edit {
        tools.extend(["Edit", "Write", "NotebookEdit"]);
        rules.push("Edit(./**)".into());
        setup = setup.stricter(
            "protected-paths",
            "Claude Code does not edit `.git`, `.claude` and other settings without asking",
        );
    }
    let lines = setup.command_lines(permissions, r"*\()");
    if permissions.any_command {
        tools.push("Bash");
        rules.push("Bash".into());
    } else if !lines.is_empty() {
        tools.push("Bash");
        rules.extend(lines.iter().map(|line| format!("Bash({line} *)")));
        setup = setup.looser(
            "read-only-commands",
            "once it has a shell, Claude Code also runs commands that it takes to be read-only, \
             such as `ls` and `git status`",
        );
    }
    tools.extend(permissions.own_tools.iter().map(String::as_str));
    rules.extend(permissions.own_tools.iter().cloned());

    // The rules are passed as managed settings, which makes Claude Code ignore the rules in the
    // user's and the project's settings. Those would otherwise add to ours. The rest of those
    // settings, such as the way to log in, still applies.
    let managed = json!({
        "allowManagedPermissionRulesOnly": true,
        "permissions": {"allow": rules},
        "sandbox": {"autoAllowBashIfSandboxed": false},
    });
    setup.args([
        "--permission-mode=dontAsk".into(),
        "--strict-mcp-config".into(),
        format!("--tools={}", tools.join(",")),
        format!("--managed-settings={managed}"),
    ])
}
