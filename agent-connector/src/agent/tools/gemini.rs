//! Gemini CLI takes a file of rules, but has no flag or variable for an MCP server.
//!
//! To give it servers, it is started with a private home directory. That directory holds links to
//! what is in the real one, and one more extension that declares the servers. The settings, login
//! and sessions stay where they are.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Map, json};

use super::syntax::{DOLLAR, escape_dollars, toml};
use super::{Entry, Permissions, ToolRequest, ToolSetup, configured};
use crate::{Error, Result};

const PERMISSION_FLAGS: &[&str] = &[
    "--admin-policy",
    "--allowed-mcp-server-names",
    "--allowed-tools",
    "--approval-mode",
    "--include-directories",
    "--policy",
    "--yolo",
    "-y",
];
/// The tools that are always allowed. The last two write only the agent's own notes.
const READING_TOOLS: &[&str] =
    &["glob", "grep_search", "list_directory", "read_file", "update_topic", "write_todos"];
const EXTENSION: &str = "kumiki-tools";
/// The directories in which sessions are kept. They are created in the real home if they are
/// missing, because the private home is removed when the turn ends.
const SESSION_DIRS: &[&str] = &["history", "tmp"];

pub(in crate::agent) fn set_up(request: &ToolRequest<'_>) -> Result<ToolSetup> {
    request.refuse_flags(PERMISSION_FLAGS)?;
    let mut setup = ToolSetup::new();
    if !request.servers.is_empty() {
        setup = add_servers(setup, request)?;
    }
    Ok(match request.permissions {
        Some(permissions) => restrict(setup, request, permissions),
        None => setup.stricter(
            "servers-left-out",
            "the flag that lets Gemini CLI call a server without asking turns off its other servers",
        ),
    })
}

fn add_servers(mut setup: ToolSetup, request: &ToolRequest<'_>) -> Result<ToolSetup> {
    let mut servers = Map::new();
    for (name, server) in request.servers {
        let script = setup.add_script(request, name, server);
        // A `$` in a header also gets a backslash, because Gemini CLI expands headers a second
        // time, and that pass respects a backslash.
        let escape_header = |value: &str| escape_dollars(&value.replace('$', r"\$"));
        let mut config = server.to_json(&script, escape_dollars, escape_header);
        if let Some(tools) = request.tools_of(name) {
            config["includeTools"] = json!(tools);
        }
        servers.insert(name.clone(), config);
        setup = setup.args([format!("--allowed-mcp-server-names={name}")]);
    }
    let manifest = json!({"name": EXTENSION, "version": "1.0.0", "mcpServers": servers});
    let home = request.home_dir("GEMINI_CLI_HOME", "").ok_or_else(|| {
        Error::invalid_input("gemini needs a home directory to take MCP servers: set HOME")
    })?;
    configured::refuse_taken_names(request, &settings_files(request))?;
    let manifest_path = format!("home/.gemini/extensions/{EXTENSION}/gemini-extension.json");
    Ok(link_home(setup, &home)
        .file(manifest_path, manifest.to_string())
        .env(DOLLAR, "$")
        .env("GEMINI_CLI_HOME", request.private_dir.join("home")))
}

fn settings_files(request: &ToolRequest<'_>) -> Vec<PathBuf> {
    let dirs = request.home_dir("GEMINI_CLI_HOME", "").into_iter().chain([request.dir.into()]);
    dirs.map(|dir| dir.join(".gemini/settings.json")).collect()
}

fn link_home(mut setup: ToolSetup, home: &Path) -> ToolSetup {
    let private = Path::new("home");
    for name in SESSION_DIRS {
        let path = Path::new(".gemini").join(name);
        setup = setup.entry(private.join(&path), Entry::LinkToDir(home.join(&path)));
    }
    let mut paths = vec![".agents".into(), ".env".into()];
    for dir in [".gemini", ".gemini/extensions"].map(Path::new) {
        // A directory that cannot be listed is skipped, because the CLI could not list it either.
        let names = fs::read_dir(home.join(dir)).into_iter().flatten().flatten();
        let own = [SESSION_DIRS, &["extensions", EXTENSION]].concat();
        let names = names.map(|it| it.file_name()).filter(|name| own.iter().all(|it| name != it));
        paths.extend(names.map(|name| dir.join(name)));
    }
    for path in paths.into_iter().filter(|path| home.join(path).exists()) {
        setup = setup.entry(private.join(&path), Entry::Link(home.join(&path)));
    }
    setup
}

fn restrict(
    mut setup: ToolSetup,
    request: &ToolRequest<'_>,
    permissions: &Permissions,
) -> ToolSetup {
    let mut tools = READING_TOOLS.to_vec();
    if permissions.edit {
        tools.extend(["replace", "write_file"]);
    }
    tools.extend(permissions.own_tools.iter().map(String::as_str));
    let mut allowed = vec![format!("toolName = {}", toml(tools))];
    for name in request.servers.keys() {
        allowed.push(format!("toolName = \"*\"\nmcpName = {}", toml(&**name)));
    }
    setup = setup.stricter("protected-paths", "Gemini CLI does not touch `.git` and `.env` files");
    setup = configured::report_directories(setup, &settings_files(request), "includeDirectories");
    let lines = setup.command_lines(permissions, "");
    let refusal = format!(
        "Not permitted. Commands must be plain, without redirection or expansion, and start with: {}",
        lines.join("; ")
    );
    if permissions.any_command {
        let syntax = "allowRedirection = true\nallowCommandSubstitution = true";
        allowed.push(format!("toolName = \"run_shell_command\"\n{syntax}"));
    } else if !lines.is_empty() {
        allowed.push(format!("toolName = \"run_shell_command\"\ncommandPrefix = {}", toml(lines)));
    }

    // The rules use the two highest priorities, so that they outrank everything in the user's
    // settings.
    let mut policy = "[[rule]]\ntoolName = \"*\"\ndecision = \"deny\"\npriority = 998\n".to_owned();
    if permissions.lists_commands() {
        policy += &format!("denyMessage = {}\n", toml(refusal));
    }
    for rule in allowed {
        policy += &format!("\n[[rule]]\n{rule}\ndecision = \"allow\"\npriority = 999\n");
    }
    let path = request.private_dir.join("policy.toml");
    setup.file("policy.toml", policy).args([
        "--skip-trust".into(),
        "--approval-mode=default".into(),
        format!("--policy={}", path.display()),
    ])
}
