//! Codex takes overrides of its configuration on its command line, so each secret is put in a
//! variable and only the variable's name is passed.

use std::path::PathBuf;

use super::server::SHELL;
use super::setup::conflict;
use super::syntax::toml;
use super::{McpServer, Permissions, ToolRequest, ToolSetup, configured};
use crate::Result;
use crate::agent::flags::values_of;

const PERMISSION_FLAGS: &[&str] = &[
    "--add-dir",
    "--approve-for-me",
    "--dangerously-bypass-approvals-and-sandbox",
    "--sandbox",
    "--yolo",
    "-s",
];
const PERMISSION_KEYS: &[&str] = &[
    "approval_policy",
    "default_permissions",
    "mcp_servers",
    "permissions",
    "sandbox_",
    "web_search",
];

pub(in crate::agent) fn set_up(request: &ToolRequest<'_>) -> Result<ToolSetup> {
    request.refuse_flags(PERMISSION_FLAGS)?;
    let mut setup = ToolSetup::new();
    for (name, server) in request.servers {
        setup = add_server(setup, request, name, server);
    }
    match request.permissions {
        Some(permissions) => restrict(setup, request, permissions),
        None => Ok(setup),
    }
}

fn add_server(
    mut setup: ToolSetup,
    request: &ToolRequest<'_>,
    name: &str,
    server: &McpServer,
) -> ToolSetup {
    // `required` makes Codex report a server that fails to start. The approval mode must be set, or
    // Codex cancels every call to the server.
    let mut members =
        vec!["required=true".to_owned(), r#"default_tools_approval_mode="approve""#.to_owned()];
    if let Some(tools) = request.tools_of(name) {
        members.push(format!("enabled_tools={}", toml(Vec::from_iter(tools.iter().cloned()))));
    }
    if let Some(url) = &server.url {
        let mut headers = Vec::new();
        for (header, value) in &server.headers {
            let variable;
            (setup, variable) = add_secret(setup, value);
            headers.push(format!("{header}={}", toml(variable)));
        }
        members.push(format!("url={}", toml(&**url)));
        members.push(format!("env_http_headers={{{}}}", headers.join(",")));
        if server.url_may_be_secret() {
            let reason = format!(
                "Codex takes the URL of `{name}` only on its command line, where other users can \
                 read a key in its path or query"
            );
            setup = setup.looser("visible-url", reason);
        }
    } else {
        // The script is passed in a variable and not in a file. Codex's commands can write to the
        // temporary directory, so they could change a file that Codex then runs outside its
        // sandbox.
        let variable;
        (setup, variable) = add_secret(setup, &server.script());
        members.push(format!("command={}", toml(SHELL)));
        members.push(format!("args={}", toml(vec!["-c", &format!("eval \"${variable}\"")])));
        members.push(format!("env_vars={}", toml(vec![variable])));
    }
    setup.args(["-c", &format!("mcp_servers.{name}={{{}}}", members.join(","))])
}

/// Puts `value` in a new variable that the agent's commands see as empty, and returns its name.
fn add_secret(setup: ToolSetup, value: &str) -> (ToolSetup, String) {
    let variable = format!("KUMIKI_MCP_{}", setup.env.len());
    let hide = format!("shell_environment_policy.set.{variable}=\"\"");
    (setup.env(&variable, value).args(["-c", &hide]), variable)
}

fn restrict(
    mut setup: ToolSetup,
    request: &ToolRequest<'_>,
    permissions: &Permissions,
) -> Result<ToolSetup> {
    for setting in values_of(&["--config", "-c"], request.args) {
        if let Some(key) = PERMISSION_KEYS.iter().find(|key| setting.trim().starts_with(**key)) {
            return Err(conflict(&format!("-c {key}...")));
        }
    }
    let (tier, reach) = if permissions.edit {
        ("workspace-write", "write only the working and temporary directories, but not `.git`")
    } else {
        ("read-only", "write nothing")
    };
    setup = setup.args(["--sandbox", tier, "-c", r#"approval_policy="never""#]).args([
        "--disable",
        "apps",
        "--disable",
        "plugins",
    ]);
    // `--ignore-rules` is needed because Codex's rules can let a command out of the sandbox. Each
    // switch is added only if the caller has not passed it, because Codex refuses a repeated one.
    for switch in ["--skip-git-repo-check", "--ignore-rules"] {
        if !request.args.iter().any(|arg| arg == switch) {
            setup = setup.args([switch]);
        }
    }
    let search = if permissions.own_tools.contains("web_search") { "live" } else { "disabled" };
    setup = setup.args(["-c", &format!("web_search={}", toml(search))]);
    for tool in permissions.own_tools.iter().filter(|tool| *tool != "web_search") {
        let reason = format!("Codex can turn on only `web_search` by name, and not `{tool}`");
        setup = setup.stricter("tool-left-out", reason);
    }

    if !permissions.any_command {
        setup = setup.looser(
            "any-command",
            "Codex reads files through its shell and takes no list of commands, so it can run \
             any command in its sandbox, and read any file",
        );
    }
    if permissions.any_command || permissions.lists_commands() {
        let reason = format!("by default Codex's commands have no network and can {reach}");
        setup = setup.stricter("sandboxed-commands", reason);
    }
    Ok(match configured::find(&config_files(request), |text| text.contains("mcp_servers")) {
        Some(file) => setup.looser(
            "configured-servers",
            format!(
                "Codex keeps the MCP servers of {} beside those that it is given",
                file.display()
            ),
        ),
        None => setup,
    })
}

fn config_files(request: &ToolRequest<'_>) -> Vec<PathBuf> {
    let mut files = vec!["/etc/codex/config.toml".into()];
    files.extend(request.dir.ancestors().map(|dir| dir.join(".codex/config.toml")));
    if let Some(home) = request.home_dir("CODEX_HOME", ".codex") {
        if !request.args.iter().any(|arg| arg == "--ignore-user-config") {
            files.push(home.join("config.toml"));
        }
        let profiles = values_of(&["--profile", "-p"], request.args);
        files.extend(profiles.iter().map(|name| home.join(format!("{name}.config.toml"))));
    }
    files
}
