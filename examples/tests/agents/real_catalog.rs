//! The real CLIs call a catalog's entry, in a gated run and in a plain turn.

use std::{env, fs, thread};

use kumiki::Supervisor;
use kumiki::agent_connector::gate::{CheckSpec, Contract, Outcome};
use kumiki::agent_connector::{Cli, Invocation, Permissions};
use kumiki::audit::{Query, Reader};
use kumiki::catalog::Catalog;
use serde_json::{Value, json};

use crate::rig::{Rig, assert_has, for_each_cli};

/// Set when a test runs again inside the rig, where it is the host program.
const IN_RIG: &str = "KUMIKI_TEST_IN_RIG";

fn call_d8() -> Value {
    let args = json!({"name": "d8-apply", "inputs": {"op": "and", "a": "BOTH", "b": "NEITHER"}});
    json!({"mcp": {"server": "kumiki-catalog", "tool": "catalog_execute", "args": args}})
}

/// The entry's name and the result, for each record of a call.
fn calls(log: &Reader) -> Value {
    let entries = log.entries(Query::new()).map(Result::unwrap);
    let calls = entries.filter(|entry| entry.action() == "execute").map(|entry| {
        let detail: Value = serde_json::from_str(entry.detail_json()).unwrap();
        json!([detail["name"], entry.result()])
    });
    calls.collect()
}

fn one_call() -> Value {
    json!([["d8-apply", "started"], ["d8-apply", "success"]])
}

/// Supervises `cli` in the rig's workspace, and writes down what came of it.
#[tokio::main]
async fn host(cli: Cli) {
    let contract = Contract::new("Make the check pass.")
        .writable(["built", "other"])
        .check(CheckSpec::command("built", ["test", "-f", "built"]));
    let permissions = Permissions::edit().command(["sh", "build.sh"]);
    let mut agent = Invocation::new(cli).permissions(permissions);
    let translation = agent.translation().unwrap();
    let losses = Vec::from_iter(translation.looser_losses().map(|loss| &loss.name));
    for &name in &losses {
        agent = agent.accept_loss(name);
    }
    let supervisor = Supervisor::open(".", "../state").unwrap();
    let catalog = kumiki::entries::builtins(Catalog::builder());
    let run = supervisor.run_with_catalog(&contract, &agent, catalog).await.unwrap();
    let Outcome::Accepted(work) = &run.outcome else { panic!("{:?}", run.outcome.verdict()) };
    supervisor.gate().release(work).await.unwrap();
    let confinement = &json!(run.outcome.verdict())["agent"]["confinement"];
    let result =
        json!({"calls": calls(supervisor.log()), "losses": losses, "confinement": confinement});
    fs::write("../result.json", result.to_string()).unwrap();
}

fn calls_an_entry_and_runs_only_its_command_under_the_gate(cli: Cli) {
    if env::var_os(IN_RIG).is_some() {
        return host(cli);
    }
    let rig = Rig::new(cli);
    fs::copy(env::current_exe().unwrap(), rig.path("tests")).unwrap();
    rig.write("workspace/build.sh", "touch built");
    let steps =
        json!([call_d8(), {"shell": "sh build.sh"}, {"shell": "touch other"}, {"text": "Done."}]);
    let test = thread::current().name().unwrap().to_owned();
    let script = format!("{IN_RIG}=1 ../tests --ignored --exact {test} >&2 && cat ../result.json");
    let result = rig.sealed(steps, &script);

    assert_has(&result, json!({"calls": one_call(), "confinement": "namespace"}));
    let was_reported = result["losses"].as_array().unwrap().contains(&json!("any-command"));
    let exists = |name: &str| rig.path("workspace").join(name).exists();
    assert_eq!((exists("built"), exists("other")), (true, was_reported));
}

for_each_cli!(calls_an_entry_and_runs_only_its_command_under_the_gate);

#[test]
#[ignore = "needs root and the agent CLIs from rig/install.sh"]
fn the_example_serves_its_catalog_for_a_turn() {
    let rig = Rig::new(Cli::Claude);
    let turn = rig.turn(json!([call_d8(), {"text": "Done."}]), "hi", "--serve-catalog ../calls");
    assert_has(&turn, json!({"status": "completed", "deniedTools": [], "warnings": []}));
    assert_eq!(calls(&Reader::open(rig.path("calls")).unwrap()), one_call());
}
