//! Finds coding agents, prints what carries over between them, and runs one turn of any of them.
//!
//! ```text
//! cargo run --example agents -- detect
//! echo "Summarize README.md." | cargo run --example agents -- run --execute claude
//! ```

use std::collections::BTreeMap;
use std::error::Error;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use clap::{ArgGroup, Args, Parser};
use kumiki::agent_connector::{
    Agent, Cli, CommandLine, Event, Invocation, InvokeOptions, KillSwitch, McpServer, Mode,
    OutputFormat, Permissions, PromptVia, Status, detect_all, pinout,
};
use kumiki::audit::Log;
use kumiki::catalog::Catalog;
use serde::{Deserialize, Serialize};

const MAX_INPUT: u64 = 64 << 20;

/// Drive any coding agent through one interface. Results are JSON on stdout.
#[derive(Parser)]
#[command(name = "agents")]
enum Command {
    /// List the agent CLIs, with the version of each that is installed
    Detect,
    /// Show what carries over between the CLIs and what does not
    Pinout,
    /// Run one turn on the prompt from stdin; exit 0 only if it completed or was a dry run
    Run(Box<Run>),
}

#[derive(Args)]
#[command(group(ArgGroup::new("mode").required(true)), group(ArgGroup::new("agent").required(true)))]
struct Run {
    /// Print the command and start nothing
    #[arg(long, group = "mode")]
    dry_run: bool,
    /// Start the agent
    #[arg(long, group = "mode")]
    execute: bool,
    /// Stop the agent after this long; at least 1000 [default: 60000]
    #[arg(long, value_name = "N")]
    timeout_ms: Option<u64>,
    /// Stop the agent when it has printed nothing for this long
    #[arg(long, value_name = "N")]
    stall_timeout_ms: Option<u64>,
    /// Pass an argument to the agent; may be repeated
    #[arg(long = "arg", value_name = "ARG", allow_hyphen_values = true)]
    args: Vec<OsString>,
    /// Pass the least permission that lets the agent edit files in its directory
    #[arg(long, conflicts_with = "command")]
    allow_edits: bool,
    /// Let the agent only read, edit too, or do what this JSON says, such as
    /// {"edit": true, "commands": [["cargo", "test"]]}
    #[arg(long, value_name = "read-only|edit|JSON", value_parser = permissions)]
    #[arg(conflicts_with = "allow_edits")]
    permissions: Option<Permissions>,
    /// Give the agent the servers of this `mcpServers` file
    #[arg(long, value_name = "FILE")]
    mcp_config: Option<PathBuf>,
    /// Serve the built-in catalog to the agent, and record its calls in this audit log
    #[arg(long, value_name = "AUDIT_DIR", conflicts_with = "dry_run")]
    serve_catalog: Option<PathBuf>,
    /// Go ahead although the agent gets more than was allowed in this way; may be repeated
    #[arg(long = "accept-loss", value_name = "NAME")]
    accept_losses: Vec<String>,
    /// Stop the agent when a file appears in this directory
    #[arg(long, value_name = "DIR")]
    kill_switch: Option<PathBuf>,
    /// Use this model
    #[arg(long)]
    model: Option<String>,
    /// Continue the conversation with this session id
    #[arg(long, value_name = "ID")]
    resume: Option<String>,
    /// Work in this directory
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Start this program in place of the agent's usual one
    #[arg(long, value_name = "PATH")]
    program: Option<PathBuf>,
    /// Pass the prompt as an argument instead of on stdin
    #[arg(long)]
    prompt_as_argument: bool,
    /// Treat the prompt as untrusted: inline no @path and run no /command
    #[arg(long)]
    quote: bool,
    /// Ask for plain text, which leaves only the exit code to go by
    #[arg(long)]
    text: bool,
    /// claude, codex, opencode, pi or gemini
    #[arg(group = "agent")]
    name: Option<Cli>,
    /// Any other program, which gets the prompt on stdin
    #[arg(last = true, group = "agent")]
    command: Vec<OsString>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let result = match Command::parse() {
        Command::Detect => print(&detect_all().await),
        Command::Pinout => print(&pinout::pinout()),
        Command::Run(options) => run(*options).await,
    };
    result.unwrap_or_else(|error| {
        eprintln!("error: {error}");
        ExitCode::from(2)
    })
}

async fn run(run: Run) -> Result<ExitCode, Box<dyn Error>> {
    let agent: Arc<dyn Agent> = match run.name {
        Some(cli) => Arc::new(cli),
        None => Arc::new(CommandLine::new(&run.command[0]).args(&run.command[1..])),
    };
    let prompt =
        read_text(io::stdin()).map_err(|cause| format!("cannot read the prompt: {cause}"))?;
    let mut options = InvokeOptions::default();
    options.prompt = Some(if run.quote { agent.quote(&prompt) } else { prompt });
    options.prompt_via = run.prompt_as_argument.then_some(PromptVia::Argument);
    options.output_format = run.text.then_some(OutputFormat::Text);
    (options.model, options.resume) = (run.model, run.resume);
    (options.dir, options.program) = (run.dir, run.program);
    (options.timeout_ms, options.stall_timeout_ms) = (run.timeout_ms, run.stall_timeout_ms);
    (options.permissions, options.accept_losses) = (run.permissions, run.accept_losses);
    if let Some(path) = &run.mcp_config {
        options.mcp_servers = read_servers(path)
            .map_err(|cause| format!("cannot read {}: {cause}", path.display()))?;
    }
    let edit_args = run.name.filter(|_| run.allow_edits).map_or(&[][..], Cli::edit_args);

    let switch = run.kill_switch.map(KillSwitch::watching).transpose()?.unwrap_or_default();
    let mut invocation = Invocation::new(agent).options(options).args(edit_args).args(run.args);
    if run.name.is_some() {
        invocation = invocation.on_event(show_progress);
    }
    let invocation = invocation.kill_switch(switch.clone());
    tokio::spawn(async move {
        if tokio::signal::ctrl_c().await.is_ok() {
            switch.abort("interrupted by the user");
        }
    });

    let mode = if run.execute { Mode::Execute } else { Mode::DryRun };
    let work = async |invocation: Invocation| invocation.invoke(mode).await;
    let turn = match run.serve_catalog {
        Some(audit_dir) => {
            let catalog = kumiki::entries::builtins(Catalog::builder());
            kumiki::serve_catalog(catalog, &Log::open(audit_dir)?, invocation, work).await??
        }
        None => work(invocation).await?,
    };
    print(&turn)?;
    Ok(match turn.status {
        Status::Completed | Status::DryRun => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    })
}

fn permissions(text: &str) -> serde_json::Result<Permissions> {
    match text {
        "read-only" => Ok(Permissions::read_only()),
        "edit" => Ok(Permissions::edit()),
        json => serde_json::from_str(json),
    }
}

fn read_servers(path: &Path) -> Result<BTreeMap<String, McpServer>, Box<dyn Error>> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Config {
        mcp_servers: BTreeMap<String, McpServer>,
    }
    let mut json = read_text(File::open(path)?)?.replace("\r\n", "\n").replace('\r', "\n");
    json_strip_comments::strip(&mut json)
        .map_err(|_| "a `/` outside a string starts no comment")?;
    Ok(serde_json::from_str::<Config>(&json)?.mcp_servers)
}

/// Reads UTF-8, or the UTF-16 with a byte order mark that Windows PowerShell saves.
fn read_text(input: impl Read) -> Result<String, Box<dyn Error>> {
    let mut bytes = Vec::new();
    if input.take(MAX_INPUT + 1).read_to_end(&mut bytes)? as u64 > MAX_INPUT {
        return Err("it is over 64 MiB".into());
    }
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        _ => {
            Err("it is not UTF-8 text, nor UTF-16 with a byte order mark; save it as UTF-8".into())
        }
    }
}

fn show_progress(event: &Event) {
    // A failure to print is ignored, so that a closed stderr does not stop the agent.
    let _ = match event {
        Event::ToolCall { name, .. } => writeln!(io::stderr(), "tool: {}", name.escape_debug()),
        Event::Retry { cause, .. } => writeln!(io::stderr(), "retrying: {cause}"),
        _ => Ok(()),
    };
}

fn print(value: &impl Serialize) -> Result<ExitCode, Box<dyn Error>> {
    writeln!(io::stdout(), "{}", serde_json::to_string(value)?)?;
    Ok(ExitCode::SUCCESS)
}
