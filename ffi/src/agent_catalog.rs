//! Serving a catalog as an agent's tools, and offering agents as a catalog's entries.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::time::Duration;

use kumiki::agent_connector::{Cli, InvokeOptions, Mode};
use kumiki::entries::Agents;
use kumiki::{AuditJournal, serve_catalog};
use serde::Deserialize;

use crate::agent::call_thread::block_on_with_events;
use crate::agent::{
    describe_turn, kumiki_agent, kumiki_event_callback, kumiki_kill_switch, kumiki_status,
};
use crate::audit::kumiki_log;
use crate::boundary::{entry, outputs, required};
use crate::catalog::kumiki_catalog_builder;
use crate::gate::{kumiki_contract, kumiki_gate, kumiki_outcome};
use crate::platform::block_sigpipe;
use crate::result::kumiki_result;
use crate::text::{kumiki_string, kumiki_text};

/// As `kumiki_agent_invoke` with `KUMIKI_MODE_EXECUTE`, while the catalog of `builder` is served to
/// the agent as the MCP server `kumiki-catalog`. Every call is recorded in `log`.
///
/// The server listens on loopback, accepts only a token that is made for this turn, and stops when
/// the turn ends. `builder` is used up, as by `kumiki_catalog_builder_build`. The catalog takes
/// calls only from the agent, so its handlers cannot call its other entries.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_agent_invoke_with_catalog(
    agent: Option<&kumiki_agent>,
    builder: Option<&kumiki_catalog_builder>,
    log: Option<&kumiki_log>,
    prompt: kumiki_text<'_>,
    options: kumiki_text<'_>,
    kill_switch: Option<&kumiki_kill_switch>,
    on_event: kumiki_event_callback,
    user_data: *mut c_void,
    status: Option<&mut MaybeUninit<kumiki_status>>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        let (status, out) = outputs(status, "status", out)?;
        let invocation = required(agent, "agent")?.for_turn(prompt, options, kill_switch)?;
        let log = &required(log, "log")?.0;
        let (catalog, _callbacks) = required(builder, "builder")?.take()?.start()?;
        let turn = block_on_with_events(on_event, user_data, async |events| {
            // This thread writes to the agent's connections.
            block_sigpipe();
            let invocation = invocation.on_event(move |event| events.emit(event));
            let turn = serve_catalog(catalog, log, invocation, async |invocation| {
                invocation.invoke(Mode::Execute).await
            });
            Ok(turn.await??)
        })?;
        (*status, *out) = describe_turn(&turn)?;
        Ok(())
    })
}

/// As `kumiki_gate_run` with `KUMIKI_MODE_EXECUTE`, while the catalog of `builder` is served as by
/// `kumiki_agent_invoke_with_catalog`. The calls are recorded in the gate's log, so the run's
/// receipt covers them.
///
/// Handlers run in the host, outside the agent's confinement. A contract that limits the agent's
/// network is `KUMIKI_RESULT_INVALID_INPUT`, since the agent could not reach the catalog.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_gate_run_with_catalog(
    gate: Option<&kumiki_gate>,
    contract: Option<&kumiki_contract>,
    agent: Option<&kumiki_agent>,
    builder: Option<&kumiki_catalog_builder>,
    on_progress: kumiki_event_callback,
    user_data: *mut c_void,
    outcome: Option<&mut MaybeUninit<kumiki_outcome>>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        let (outcome, out) = outputs(outcome, "outcome", out)?;
        let (gate, contract) = (required(gate, "gate")?, required(contract, "contract")?.get());
        let agent = &required(agent, "agent")?.invocation;
        let (catalog, _callbacks) = required(builder, "builder")?.take()?.start()?;
        (*outcome, *out) = gate.run(on_progress, user_data, async |supervisor| {
            // This thread writes to the agent's connections.
            block_sigpipe();
            Ok(supervisor.run_with_catalog(&contract, agent, catalog).await?)
        })?;
        Ok(())
    })
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct AgentEntriesOptions {
    allow_execute: bool,
    only: Option<Vec<Cli>>,
    allow_args: BTreeMap<Cli, Vec<Vec<String>>>,
    options: BTreeMap<Cli, InvokeOptions>,
    timeout_ms: Option<u64>,
}

/// Adds the entries `agent-detect`, `agent-pinout` and `agent-invoke`. The optional `options` are
/// `{allowExecute?, only?, allowArgs?, options?, timeoutMs?}`.
///
/// Callers can make only dry runs unless `allowExecute` is true. With `allowExecute`, `log` is
/// required to record each turn, and `kill_switch` to stop it. Without it, both are optional and
/// are not used.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_catalog_builder_agents(
    builder: Option<&kumiki_catalog_builder>,
    options: kumiki_text<'_>,
    log: Option<&kumiki_log>,
    kill_switch: Option<&kumiki_kill_switch>,
) -> kumiki_result {
    entry(|| {
        let builder = required(builder, "builder")?;
        let AgentEntriesOptions { allow_execute, only, allow_args, options, timeout_ms } =
            options.options("options")?;
        let mut agents = Agents::new().configure(move |cli, invocation| {
            invocation.options(options.get(&cli).cloned().unwrap_or_default())
        });
        agents = only.into_iter().fold(agents, Agents::only);
        agents = timeout_ms.map(Duration::from_millis).into_iter().fold(agents, Agents::timeout);
        for (cli, groups) in allow_args {
            agents = groups.into_iter().fold(agents, |agents, args| agents.allow_args(cli, args));
        }
        if allow_execute {
            let journal = AuditJournal::new(required(log, "log")?.0.clone());
            agents = agents.allow_execute(journal, required(kill_switch, "kill_switch")?.0.clone());
        }
        builder.set(|builder| agents.register(builder))
    })
}
