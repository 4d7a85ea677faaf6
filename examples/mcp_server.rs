//! Serves a catalog over MCP, on stdio or HTTP.
//!
//! ```sh
//! cargo run --example mcp_server -- --catalog ./specs --audit ./audit
//! ```

use std::error::Error;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use clap::Parser;
use kumiki::agent_connector::KillSwitch;
use kumiki::audit::Log;
use kumiki::catalog::mcp::{Mounts, MountsBuilder, Server, Tools};
use kumiki::catalog::{AllowList, Catalog, LoadReport};
use kumiki::entries::Agents;
use kumiki::{AuditJournal, AuditedCalls};
use serde_json::json;

/// Serves catalog_list and catalog_execute over MCP, on stdio unless --http is given.
#[derive(Parser)]
#[command(name = "mcp_server")]
struct Args {
    /// Load the specs under this directory, and register the handler echo_v1.
    #[arg(long, value_name = "DIR")]
    catalog: Vec<PathBuf>,
    /// Leave out d8-apply, d8-completeness and dimension-check.
    #[arg(long)]
    no_builtins: bool,
    /// Add agent-detect, agent-pinout and agent-invoke, the last for dry runs only.
    #[arg(long)]
    agents: bool,
    /// Let callers of agent-invoke run this machine's coding agents, in the current directory.
    #[arg(long, requires_all = ["agents", "audit"])]
    execute_agents: bool,
    /// Mount the servers in this configuration file. It may be that of Claude, Cursor, VS Code,
    /// Gemini CLI, opencode or Codex.
    #[arg(long, value_name = "FILE")]
    mounts: Vec<PathBuf>,
    /// Answer VS Code's ${input:ID} with the value of this environment variable.
    #[arg(long, value_name = "ID=VARIABLE", requires = "mounts", value_parser = named_secret)]
    input: Vec<(String, String)>,
    /// Let mounted servers ask the client's model.
    #[arg(long, requires = "mounts")]
    sampling: bool,
    /// Give clients just what a mounted tool answered, without the catalog's envelope.
    #[arg(long)]
    no_envelope: bool,
    /// Also list these entries as ordinary tools; * stands for any text.
    #[arg(long, value_name = "NAME")]
    expose: Vec<String>,
    /// Search by meaning too, with the model in this folder, or the one of this name on the hub.
    #[cfg(feature = "embed")]
    #[arg(long, value_name = "NAME_OR_DIR")]
    embed_model: Option<String>,
    /// Where models and vectors are kept; by default, kumiki in the user's cache directory.
    #[cfg(feature = "embed")]
    #[arg(long, value_name = "DIR", requires = "embed_model")]
    embed_cache: Option<PathBuf>,
    /// Record every call in the audit log in this directory.
    #[arg(long, value_name = "DIR")]
    audit: Option<PathBuf>,
    /// Record inputs in full rather than as a hash.
    #[arg(long, requires = "audit")]
    audit_inputs: bool,
    /// Allow only these entries; * stands for any text.
    #[arg(long, value_name = "NAME")]
    allow: Vec<String>,
    /// Serve streamable HTTP on IP:PORT, or on a PORT of loopback, and print {url, address}.
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    http: Option<SocketAddr>,
    /// Also accept this name in the Host header.
    #[arg(long, value_name = "HOST", requires = "http")]
    allow_host: Vec<String>,
    /// Require a bearer token, and let in CALLER with the one in this environment variable.
    #[arg(long, value_name = "CALLER=VARIABLE", requires = "http", value_parser = named_secret)]
    bearer: Vec<(String, String)>,
    /// The largest result that is sent at once; a larger one comes in pages.
    #[arg(long, value_name = "N", default_value_t = 4 << 20)]
    max_result_bytes: usize,
    /// How long a call may run.
    #[arg(long, value_name = "N", default_value_t = 60_000, value_parser = clap::value_parser!(u64).range(1..))]
    timeout_ms: u64,
    /// How often to look for changed specs and mounts; 0 is never.
    #[arg(long, value_name = "N", default_value_t = 1000)]
    poll_ms: u64,
}

#[tokio::main]
async fn main() -> ExitCode {
    match run(Args::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

async fn run(args: Args) -> Result<(), Box<dyn Error>> {
    let interrupted = interruption()?;
    tokio::pin!(interrupted);
    let mounts = tokio::select! {
        mounts = mounts(&args).start() => mounts?,
        () = &mut interrupted => return Ok(()),
    };
    let catalog = build(&args, &mounts)?;
    show(Ok(catalog.report()));

    let tools = Tools::new(&catalog).envelope(!args.no_envelope).expose(&args.expose);
    let mut server = match args.http {
        None => Server::stdio_with(tools).await?,
        Some(address) => {
            let http = Server::http_with(tools).address(address);
            let http =
                args.bearer.iter().fold(http, |http, (who, token)| http.bearer_token(who, token));
            args.allow_host.iter().fold(http, |http, host| http.allow_host(host)).start().await?
        }
    };
    if let Some(url) = server.url() {
        println!("{}", json!({"url": url, "address": server.address()}));
        eprintln!("listening on {url}");
    }

    let outcome = tokio::select! {
        outcome = server.wait() => outcome,
        () = interrupted => server.stop().await,
        never = catalog.poll(Duration::from_millis(args.poll_ms), show), if args.poll_ms > 0 => match never {},
    };
    mounts.close().await;
    Ok(outcome?)
}

fn mounts(args: &Args) -> MountsBuilder {
    // The client is kept waiting only briefly. A slower server joins when it is ready.
    let mounts = Mounts::builder()
        .wait(Duration::from_secs(3))
        .watch((args.poll_ms > 0).then(|| Duration::from_millis(args.poll_ms)))
        .offer_sampling(args.sampling);
    let mounts = args.mounts.iter().fold(mounts, |mounts, file| mounts.file(file));
    args.input.iter().fold(mounts, |mounts, (id, value)| mounts.input(id, value))
}

fn build(args: &Args, mounts: &Mounts) -> Result<Catalog, Box<dyn Error>> {
    let mut builder = Catalog::builder()
        .timeout(Duration::from_millis(args.timeout_ms))
        .max_result_bytes(args.max_result_bytes);
    if !args.no_builtins {
        builder = kumiki::entries::builtins(builder);
    }
    if !args.catalog.is_empty() {
        builder = builder.handler_fn("echo_v1", |inputs, _| async { Ok(inputs) });
    }
    for directory in &args.catalog {
        builder = builder.directory(directory);
    }
    #[cfg(feature = "embed")]
    if let Some(model) = &args.embed_model {
        builder = with_model(builder, model, args.embed_cache.clone())?;
    }
    let mut agents = Agents::new();
    if let Some(directory) = &args.audit {
        let log = Log::open(directory)?;
        if args.execute_agents {
            agents = agents.allow_execute(AuditJournal::new(log.clone()), KillSwitch::new());
        }
        builder = builder.interceptor(AuditedCalls::new(log).record_inputs(args.audit_inputs));
    }
    if args.agents {
        builder = agents.register(builder);
    }
    if !args.allow.is_empty() {
        builder = builder.interceptor(AllowList::new(&args.allow));
    }
    if !args.mounts.is_empty() {
        builder = builder.mounts(mounts);
    }
    Ok(builder.build()?)
}

#[cfg(feature = "embed")]
fn with_model(
    builder: kumiki::catalog::CatalogBuilder,
    model: &str,
    cache: Option<PathBuf>,
) -> Result<kumiki::catalog::CatalogBuilder, Box<dyn Error>> {
    use kumiki::catalog::SentenceModel;

    let users =
        std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let users = users.or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let cache = cache.or_else(|| Some(users?.join("kumiki"))).ok_or("give --embed-cache")?;
    let model = if std::path::Path::new(model).exists() || model.starts_with(['.', '/', '~']) {
        SentenceModel::from_folder(model)?
    } else {
        SentenceModel::from_hub(model, cache.join("models"))?
    };
    Ok(builder.embedder(model).vector_cache(cache.join("vectors")))
}

fn show(load: kumiki::catalog::Result<LoadReport>) {
    match load {
        Ok(LoadReport { entries, problems, .. }) => {
            problems.iter().for_each(|problem| eprintln!("warning: {problem}"));
            eprintln!("entries: {entries}, problems: {}", problems.len());
        }
        Err(error) => eprintln!("warning: {error}; the entries stay as they were"),
    }
}

fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost:").or(text.strip_prefix(':')).unwrap_or(text);
    let on_loopback = |_| port.parse().map(|port: u16| (Ipv4Addr::LOCALHOST, port).into());
    text.parse().or_else(on_loopback).map_err(|_| "expected IP:PORT, localhost:PORT or PORT")
}

/// Reads `NAME=VARIABLE` as that name and the variable's value. Secrets are passed in variables,
/// because the command line shows in `ps`.
fn named_secret(text: &str) -> Result<(String, String), String> {
    let (name, variable) = text.split_once('=').ok_or("expected NAME=VARIABLE")?;
    let value = std::env::var(variable).map_err(|_| "that environment variable is not set")?;
    Ok((name.to_owned(), value))
}

/// Completes on Ctrl-C or, on Unix, SIGTERM.
fn interruption() -> std::io::Result<impl Future<Output = ()>> {
    #[cfg(unix)]
    let mut end = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate())?;
    #[cfg(windows)]
    let mut end = tokio::signal::windows::ctrl_close()?;
    Ok(async move {
        tokio::select! {
            _ = tokio::signal::ctrl_c() => {}
            _ = end.recv() => {}
        }
    })
}
