//! Several attempts at once.

use std::fs;
use std::sync::{Arc, Mutex};

use kumiki_agent_connector::gate::{
    Contract, Gate, NetworkRule, Outcome, Pick, Progress, Reason, Stop,
};
use kumiki_agent_connector::{CommandLine, Invocation, KillSwitch};

use crate::project::*;

fn agents(scripts: &[&str]) -> Vec<Invocation> {
    scripts
        .iter()
        .map(|script| Invocation::new(CommandLine::new("sh").args(["-c", script])))
        .collect()
}

async fn race(project: &Project, contract: Contract, scripts: &[&str]) -> Outcome {
    project.gate().run_parallel(&contract, &agents(scripts)).await.unwrap()
}

fn after(file: &str, script: &str) -> String {
    format!("until [ -s {file} ]; do sleep 0.02; done; {script}")
}

#[tokio::test]
async fn the_first_acceptance_wins_and_the_rest_are_stopped() {
    let project = Project::new();
    let pid = project.elsewhere("pid");
    let slow = format!("setsid sleep 300 & echo $! > {pid}; wait");
    let accepted = accepted(race(&project, contract(), &[&slow, &after(&pid, FIX)]).await);
    let verdict = &accepted.report().verdict;
    assert_eq!((verdict.tried, verdict.attempts, verdict.baseline.len()), (2, 1, 1));
    assert!(!fs::exists(format!("/proc/{}", fs::read_to_string(pid).unwrap().trim())).unwrap());
    project.gate().release(&accepted).await.unwrap();
    assert_eq!(project.read("src/lib.sh"), "answer() { echo 42; }\n");
}

#[tokio::test]
async fn a_setting_waits_for_all_and_takes_the_smallest_accepted_change() {
    let project = Project::new();
    let done = project.elsewhere("done");
    let large = format!("{FIX}; seq 9 > src/extra; echo x > {done}");
    let scripts = [&*large, &after(&done, &format!("sleep 0.5; {FIX}")), "touch src/tiny"];
    let accepted = accepted(race(&project, contract().pick(Pick::Smallest), &scripts).await);
    assert_paths(&accepted.report().changed, &["src/lib.sh"]);
    assert_eq!(accepted.report().verdict.attempts, 3);
}

#[tokio::test]
async fn the_attempts_are_shared_and_each_event_names_its_own() {
    let (project, judged) = (Project::new(), Arc::new(Mutex::new(Vec::new())));
    let listener = Arc::clone(&judged);
    let gate = Gate::builder(&project.root, &project.state).unwrap().on_progress(move |progress| {
        if let Progress::Judged { attempt, .. } = progress {
            listener.lock().unwrap().push(*attempt);
        }
    });
    let gate = gate.build(project.journal.clone()).unwrap();
    let outcome = gate
        .run_parallel(&contract().max_attempts(5), &agents(&["echo '#' >> src/lib.sh"; 3]))
        .await
        .unwrap();
    expect(&outcome, Reason::CheckFailed, 5);
    assert_eq!((outcome.verdict().tried, outcome.verdict().stop), (5, Some(Stop::MaxAttempts)));
    judged.lock().unwrap().sort();
    assert_eq!(*judged.lock().unwrap(), [1, 2, 3, 4, 5]);
}

#[tokio::test]
async fn one_agents_outage_does_not_end_the_others() {
    let project = Project::new();
    let mut agents = agents(&[FIX]);
    agents.insert(0, Invocation::new(CommandLine::new("/no/such/agent")));
    let accepted = accepted(project.gate().run_parallel(&contract(), &agents).await.unwrap());
    assert_eq!(accepted.report().verdict.agent.as_ref().unwrap().name, "sh");
    assert!(project.gate().run_parallel(&contract(), &[]).await.unwrap_err().is_invalid_input());
}

#[tokio::test]
async fn the_kill_switch_stops_them_all() {
    let (project, switch) = (Project::new(), KillSwitch::new());
    let puller = switch.clone();
    let gate = Gate::builder(&project.root, &project.state)
        .unwrap()
        .kill_switch(switch)
        .on_progress(move |progress| {
            if let Progress::AttemptStarted { attempt: 2, .. } = progress {
                puller.abort("enough");
            }
        });
    let gate = gate.build(project.journal.clone()).unwrap();
    let run =
        tokio::spawn(
            async move { gate.run_parallel(&contract(), &agents(&["sleep 300"; 2])).await },
        );
    expect(&run.await.unwrap().unwrap(), Reason::Aborted, 0);
}

#[tokio::test]
async fn checks_on_one_network_take_turns() {
    let project = Project::new();
    let port = project.elsewhere("port");
    let check =
        sh("tests", &format!("mkdir {port} || exit 1; sleep 0.2; rmdir {port}; sh tests/run.sh"));
    accepted(race(&project, checked_by(check).pick(Pick::Smallest), &[FIX; 3]).await);
    let judgements =
        project.journal.records().into_iter().filter(|record| record.action == "judge");
    assert_eq!(
        Vec::from_iter(judgements.map(|record| record.detail["reason"].clone())),
        ["checks-passed"; 3]
    );
}

#[tokio::test]
#[ignore = "needs user namespaces"]
async fn checks_with_private_networks_run_at_once_and_attempts_do_not_see_each_other() {
    let project = Project::new();
    let [first, second, written] =
        ["first", "second", "written"].map(|name| project.elsewhere(name));
    // Each check can finish only once the other has begun.
    let meet = format!(
        "[ -e src/meet ] && echo x > $(cat src/meet) && {} && sh tests/run.sh",
        after(&first, &after(&second, "true"))
    );
    let contract = checked_by(sh("tests", &format!("[ -e src/meet ] || exit 1; {meet}")))
        .check_network(NetworkRule::Loopback)
        .pick(Pick::Smallest);
    let look = format!("find {} -name meet 2>/dev/null", project.state.display());
    let scripts = [
        format!("{FIX}; echo {first} > src/meet; echo x > {written}; sleep 1"),
        after(&written, &format!("{look}; {FIX}; echo {second} > src/meet")),
    ];
    let outcome = race(&project, contract, &[&scripts[0], &scripts[1]]).await;
    assert_eq!(
        fs::read_to_string(outcome.report().run_dir.join("attempt-2/agent.stdout")).unwrap(),
        ""
    );
    expect(&outcome, Reason::ChecksPassed, 2);
}
