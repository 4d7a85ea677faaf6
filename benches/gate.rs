//! The gate's own work, beside the cheapest way to do without it.
//!
//! Give the names of parts (`tree`, `growth`, `cargo`, `lending`, `isolation`, `parallel`) to run only those.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use kumiki_agent_connector::gate::{
    CheckSpec, Contract, Gate, Isolation, NetworkRule, Outcome, Pick,
};
use kumiki_agent_connector::testing::MemoryJournal;
use kumiki_agent_connector::{CommandLine, Invocation};

const RUNS: usize = 5;
const FILE_BYTES: usize = 4096;
const FILES_PER_DIRECTORY: usize = 100;
const COMMIT: &str = "git init -q && git add -A && git -c user.name=b -c user.email=b@example.com -c gc.auto=0 commit -qm all && git gc -q";

#[tokio::main]
async fn main() {
    let named: Vec<_> = std::env::args().skip(1).filter(|name| !name.starts_with('-')).collect();
    let wants = |part: &str| named.is_empty() || named.iter().any(|name| name == part);
    let disk = tempfile::tempdir_in("/var/tmp").unwrap();
    let tmpfs = tempfile::tempdir_in("/dev/shm").unwrap();
    println!("| Work | Gate | Baseline | Ratio | Difference |\n| --- | --- | --- | --- | --- |");
    if wants("tree") {
        large_tree("disk", disk.path()).await;
        large_tree("tmpfs", tmpfs.path()).await;
    }
    if wants("growth") {
        growth(tmpfs.path()).await;
    }
    if wants("cargo") {
        warm_cargo_project(disk.path()).await;
    }
    if wants("lending") {
        lending(disk.path()).await;
    }
    if wants("isolation") {
        isolation(disk.path()).await;
    }
    if wants("parallel") {
        parallel(disk.path()).await;
    }
}

/// The agent writes one file and the check looks for it, so nearly all the time is the gate's:
/// snapshot, three trees, hashing, confinement, patch and clean-up.
async fn large_tree(place: &str, dir: &Path) {
    let project = dir.join("large");
    plant(&project.join("src"), 20_000, FILE_BYTES);
    for (name, arrange) in [("20,000 files", "true"), ("the same, committed,", COMMIT)] {
        shell(&project, arrange);
        let gated = async || {
            shell(dir, "sync -f .");
            gate(&project, &finish(), &["touch done"]).await
        };
        let copied = async || {
            shell(dir, "sync -f .");
            let elapsed = shell(dir, "cp -a large copy");
            fs::remove_dir_all(dir.join("copy")).unwrap();
            elapsed
        };
        compare(&format!("{name} on {place}, against cp -a"), RUNS, gated, copied).await;
    }
}

async fn growth(dir: &Path) {
    let [small, large] = [20_000, 200_000].map(|files| {
        let project = dir.join(files.to_string());
        plant(&project.join("src"), files, FILE_BYTES);
        project
    });
    let run = async |project| gate(project, &finish(), &["touch done"]).await;
    compare(
        "200,000 files on tmpfs, against 20,000",
        RUNS,
        async || run(&large).await,
        async || run(&small).await,
    )
    .await;
}

/// In place, the owner would run the failing tests, make the fix and run them again.
async fn warm_cargo_project(dir: &Path) {
    const TEST: &str =
        "env -u CARGO_TARGET_DIR -u CARGO_PROFILE_DEV_DEBUG cargo test -q >/dev/null 2>&1";
    const FIX: &str = "sed -i 's/a - b/a + b/' src/lib.rs";
    const BREAK: &str = "echo 'pub fn add(a: u8, b: u8) -> String { serde_json::json!(a - b).to_string() } #[test] fn adds() { assert_eq!(add(3, 2), \"5\"); }' > src/lib.rs";
    shell(dir, "cargo new -q --lib --vcs none calc");
    let project = dir.join("calc");
    shell(
        &project,
        &format!(
            "cargo add -q anyhow base64 bitflags either fastrand fnv glob heck hex indexmap log once_cell semver serde_json smallvec strsim; {BREAK}"
        ),
    );
    shell(&project, &format!("echo /target > .gitignore; ! {TEST}; {COMMIT}"));
    let packages =
        fs::read_to_string(project.join("Cargo.lock")).unwrap().matches("[[package]]").count();
    let contract = Contract::new("Fix it.")
        .writable(["src/**"])
        .check(CheckSpec::command("tests", ["cargo", "test", "-q"]));
    let in_place = async || {
        let elapsed = shell(&project, &format!("! {TEST} && {FIX} && {TEST}"));
        shell(&project, &format!("{BREAK}; ! {TEST}"));
        elapsed
    };
    let name =
        format!("a warm Cargo project with {} dependencies, against its tests twice", packages - 1);
    compare(&name, RUNS, async || gate(&project, &contract, &[FIX]).await, in_place).await;
}

async fn lending(dir: &Path) {
    for ignored in ["node_modules", "build"] {
        let project = dir.join(format!("lends-{ignored}"));
        plant(&project.join(ignored), 100_000, 0);
        shell(&project, &format!("echo {ignored} > .gitignore; {COMMIT}"));
        let run = async |lend| gate(&project, &finish().lend(lend), &["touch done"]).await;
        let name = format!("lending 100,000 files in `{ignored}`, against lending none");
        compare(&name, 3 * RUNS, async || run(true).await, async || run(false).await).await;
    }
}

/// Ten checks run twice each, so a twentieth of the difference is what one check gains.
async fn isolation(dir: &Path) {
    let project = dir.join("isolated");
    plant(&project.join("src"), 10, FILE_BYTES);
    shell(&project, COMMIT);
    let more = (1..10).map(|number| CheckSpec::command(format!("check {number}"), ["true"]));
    let basic = more.fold(finish(), Contract::check);
    let full = basic.clone().isolation(Isolation::Full).check_network(NetworkRule::Loopback);
    let run = async |contract| gate(&project, contract, &["touch done"]).await / 20;
    compare(
        "one check under full isolation, against basic",
        RUNS,
        async || run(&full).await,
        async || run(&basic).await,
    )
    .await;
}

async fn parallel(dir: &Path) {
    let project = dir.join("raced");
    plant(&project.join("src"), 1000, FILE_BYTES);
    let contract = finish().pick(Pick::Smallest);
    let run = async |count| gate(&project, &contract, &vec!["sleep 10; touch done"; count]).await;
    compare(
        "four agents that each wait 10 s, against one",
        1,
        async || run(4).await,
        async || run(1).await,
    )
    .await;
}

fn finish() -> Contract {
    Contract::new("Finish.")
        .writable(["done"])
        .check(CheckSpec::command("done", ["test", "-f", "done"]))
}

/// Times a run in which each of `scripts` is an agent.
async fn gate(project: &Path, contract: &Contract, scripts: &[&str]) -> Duration {
    let agents: Vec<_> = scripts
        .iter()
        .map(|script| Invocation::new(CommandLine::new("sh").args(["-c", script])))
        .collect();
    let (state, started) = (project.with_file_name("state"), Instant::now());
    let gate = Gate::new(project, &state, MemoryJournal::new()).unwrap();
    let outcome = gate.run_parallel(contract, &agents).await.unwrap();
    let elapsed = started.elapsed();
    assert!(matches!(outcome, Outcome::Accepted(_)) && outcome.verdict().same_path, "{outcome:?}");
    assert_eq!(
        fs::read_dir(state.join("scratch")).unwrap().count(),
        0,
        "clean-up must be part of the time"
    );
    elapsed
}

fn plant(root: &Path, files: usize, bytes: usize) {
    for number in 0..files {
        let dir = root.join((number / FILES_PER_DIRECTORY).to_string());
        fs::create_dir_all(&dir).unwrap();
        fs::write(dir.join(format!("{number}.txt")), format!("{number:07}\n").repeat(bytes / 8))
            .unwrap();
    }
}

fn shell(dir: &Path, script: &str) -> Duration {
    let started = Instant::now();
    assert!(
        Command::new("sh").args(["-c", script]).current_dir(dir).status().unwrap().success(),
        "{script}"
    );
    started.elapsed()
}

/// Times the two in turns, and prints their medians.
async fn compare(
    name: &str,
    runs: usize,
    ours: impl AsyncFn() -> Duration,
    baseline: impl AsyncFn() -> Duration,
) {
    let mut times = [Vec::new(), Vec::new()];
    for _ in 0..runs {
        times[0].push(ours().await);
        times[1].push(baseline().await);
    }
    let [ours, baseline] = times.map(|mut times| {
        times.sort();
        times[times.len() / 2]
    });
    let (ratio, difference) =
        (ours.div_duration_f64(baseline), ours.as_secs_f64() - baseline.as_secs_f64());
    println!("| {name} | {ours:.2?} | {baseline:.2?} | {ratio:.2}× | {difference:+.3} s |");
}
