//! Serves a catalog to an agent for as long as it works.

use kumiki_agent_connector::{Invocation, McpServer};
use kumiki_audit::Log;
use kumiki_catalog::CatalogBuilder;
use kumiki_catalog::mcp::Server;

use crate::error::Kind;
use crate::{AuditedCalls, Error, Result};

/// The name under which the agent knows the catalog.
const SERVER_NAME: &str = "kumiki-catalog";

/// Serves `catalog` to `agent` while `work` runs, and records every call in `log`.
///
/// `work` gets the invocation with one more MCP server, `kumiki-catalog`, and may use it for one
/// turn, for several turns or for a gate's run. The server listens on loopback, and requires a
/// token that is made for this call. When `work` ends, calls in flight are cancelled and recorded
/// before this returns. Dropping the future stops the server too.
///
/// It takes a builder because a catalog gets its interceptors when it is built. With a supervisor,
/// use `Supervisor::run_with_catalog` instead, since nothing else may write to the supervisor's
/// log.
///
/// ```no_run
/// use kumiki::agent_connector::{Cli, Invocation, Mode};
/// use kumiki::{audit::Log, catalog::Catalog, serve_catalog};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let catalog = kumiki::entries::builtins(Catalog::builder());
/// let agent = Invocation::new(Cli::Claude).prompt("Is E = m c^3 consistent?");
/// let work = async |agent: Invocation| agent.invoke(Mode::Execute).await;
/// let turn = serve_catalog(catalog, &Log::open("audit")?, agent, work).await??;
/// println!("{}", turn.text);
/// # Ok(()) }
/// ```
///
/// # Errors
///
/// The catalog cannot be built or served. What `work` returns is passed on as it is.
pub async fn serve_catalog<T>(
    catalog: CatalogBuilder,
    log: &Log,
    agent: Invocation,
    work: impl AsyncFnOnce(Invocation) -> T,
) -> Result<T> {
    serve(catalog, AuditedCalls::new(log.clone()), agent, work).await
}

#[cfg(feature = "gate")]
impl crate::Supervisor {
    /// [Runs](Self::run) the gate with `catalog` [served](serve_catalog) to the agent.
    ///
    /// The calls are in the supervisor's own log, before the verdict, so the receipt's checkpoint
    /// covers them. Their handlers run in this process, outside the agent's confinement.
    ///
    /// # Errors
    ///
    /// Besides the errors of a run, it fails if the contract limits the agent's network, because
    /// the agent could then not reach the catalog.
    pub async fn run_with_catalog(
        &self,
        contract: &kumiki_agent_connector::gate::Contract,
        agent: &Invocation,
        catalog: CatalogBuilder,
    ) -> Result<crate::Supervised> {
        let network = &serde_json::json!(contract)["network"]["agent"];
        if !network.is_null() && network != "open" {
            let why = "the contract limits the agent's network, so it could not reach a catalog";
            return Err(Error::new(Kind::InvalidInput, why));
        }
        // The calls are recorded as the gate's, because the key signs only a log whose entries are
        // all the gate's. A call's action is always `execute`, so no call can be mistaken for a
        // verdict.
        let calls = AuditedCalls::new(Log::open(self.audit_dir())?).actor("Gate");
        let work = async |agent: Invocation| self.gate().run(contract, &agent).await;
        self.sign(serve(catalog, calls, agent.clone(), work).await??).await
    }
}

async fn serve<T>(
    catalog: CatalogBuilder,
    calls: AuditedCalls,
    agent: Invocation,
    work: impl AsyncFnOnce(Invocation) -> T,
) -> Result<T> {
    let catalog = catalog.interceptor(calls).build();
    let catalog = catalog.map_err(|cause| Error::from_cause(Kind::InvalidInput, cause))?;
    let failed = |cause| Error::from_cause(Kind::Other, cause);
    let token = new_token()?;
    let server =
        Server::http(&catalog).bearer_token("agent", &token).start().await.map_err(failed)?;
    let url = server.url().expect("an HTTP server has a URL");
    let tools = McpServer::http(url).header("Authorization", format!("Bearer {token}"));

    let done = work(agent.mcp_server(SERVER_NAME, tools)).await;
    server.stop().await.map_err(failed)?;
    Ok(done)
}

fn new_token() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|cause| {
        Error::new(Kind::Other, format_args!("cannot make a token for the catalog: {cause}"))
    })?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}
