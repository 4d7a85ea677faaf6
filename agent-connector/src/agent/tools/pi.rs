//! pi has no permissions of its own. It takes an extension, which registers the servers and checks
//! each call.

use serde_json::{Map, Value, json};

use super::{ToolRequest, ToolSetup, configured};
use crate::Result;

const EXTENSION: &str = include_str!("pi_extension.ts");

pub(in crate::agent) fn set_up(request: &ToolRequest<'_>) -> Result<ToolSetup> {
    request.refuse_flags(&["--tools", "-t"])?;
    let dirs =
        [request.home_dir("PI_CODING_AGENT_DIR", ".pi/agent"), Some(request.dir.join(".pi"))];
    let files = Vec::from_iter(dirs.iter().flatten().map(|dir| dir.join("mcp.json")));
    configured::refuse_taken_names(request, &files)?;
    let mut setup = ToolSetup::new();
    let mut servers = Map::new();
    for (name, server) in request.servers {
        let script = setup.add_script(request, name, server);
        let mut config = server.to_json(&script, str::to_owned, escape_header);
        config["exposure"] = json!("direct");
        if let Some(tools) = request.tools_of(name) {
            config["exposure"] = json!("hidden");
            config["toolExposure"] = tools.iter().map(|tool| (tool.clone(), "direct")).collect();
        }
        servers.insert(name.clone(), config);
    }

    let mut limits = Value::Null;
    if let Some(permissions) = request.permissions {
        let mut tools = vec!["read", "grep", "find", "ls"];
        if permissions.edit {
            tools.extend(["edit", "write"]);
        }
        if permissions.any_command || permissions.lists_commands() {
            tools.push("bash");
        }
        tools.extend(permissions.own_tools.iter().map(String::as_str));
        let mut tools: Vec<_> = tools.into_iter().map(str::to_owned).collect();
        tools.extend(servers.keys().map(|name| format!("mcp__{}__*", name.replace('-', "_"))));
        setup = setup.args(["--tools", &tools.join(",")]);
        if servers.is_empty() {
            setup = setup.args(["--no-mcp"]);
        }
        limits = json!({
            "commands": permissions.lists_commands().then_some(&permissions.commands),
            "unlimitedTools": permissions.own_tools,
        });
    }
    let settings = json!({"servers": servers, "limits": limits});
    Ok(setup
        .file("pi.json", settings.to_string())
        .file("pi.ts", EXTENSION)
        .env("KUMIKI_PI_SETTINGS", request.private_dir.join("pi.json"))
        .args(["--extension"])
        .args([request.private_dir.join("pi.ts")]))
}

/// pi expands `$NAME` in a header, and runs one that starts with `!` as a command.
fn escape_header(value: &str) -> String {
    value.replace('$', "$$").replace('!', "$!")
}
