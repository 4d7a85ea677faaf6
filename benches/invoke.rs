//! What containing an agent costs, against a bare `tokio::process` spawn of `/bin/true`.
//!
//! `cargo bench -p kumiki-benches --features invoke --bench invoke` (Linux)

use std::fs;
use std::hint::black_box;
use std::process::Stdio;
use std::time::Instant;

use kumiki_agent_connector::{CommandLine, Invocation, KillSwitch, Mode, Status};
use tokio::process::Command;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

const ROUNDS: usize = 2000;
const HEAP_BYTES: usize = 1 << 30;

#[tokio::main]
async fn main() {
    println!("| Case | Kumiki | Bare spawn | Result | Target |\n| --- | --- | --- | --- | --- |");
    compare_spawns("small host").await;
    let mut heap = black_box(vec![1_u8; HEAP_BYTES]);
    compare_spawns("1 GiB resident").await;
    let held = held_mib(&mut heap).await;
    println!(
        "| Memory held by rewriting that heap during a run | | | {held:.1} MiB | under 8 MiB |"
    );
    drop(heap);
    let (processes, descriptors) = left_behind().await;
    println!("| Left by 100 at once | | | {processes} processes, {descriptors} descriptors | 0 |");
}

async fn compare_spawns(host: &str) {
    let mut times: [Vec<f64>; 2] = Default::default();
    for round in 0..2 * ROUNDS {
        let started = Instant::now();
        if round % 2 == 0 {
            let turn = Invocation::new(CommandLine::new("/bin/true")).invoke(Mode::Execute).await;
            assert_eq!(turn.expect("valid options").status, Status::Completed);
        } else {
            // No pipes, so the baseline does the least that it can.
            let status = Command::new("/bin/true").stdin(Stdio::null()).status().await;
            assert!(status.expect("/bin/true starts").success());
        }
        times[round % 2].push(started.elapsed().as_secs_f64() * 1e6);
    }
    let [ours, bare] = times.map(|mut times| {
        times.sort_by(f64::total_cmp);
        times[ROUNDS / 2]
    });
    let ratio = ours / bare;
    println!("| `/bin/true`, {host} | {ours:.0} µs | {bare:.0} µs | {ratio:.2}× | at most 2× |");
}

/// How much more memory the host and its keeper hold once every page of `heap` has been written. A
/// forked keeper would keep the old copy of each.
async fn held_mib(heap: &mut [u8]) -> f64 {
    let before = proportional_kib("self");
    let (switch, (started, mut lines)) = (KillSwitch::new(), mpsc::unbounded_channel());
    let invocation = Invocation::new(CommandLine::new("sh").args(["-c", "echo; exec sleep 60"]))
        .kill_switch(switch.clone())
        .on_event(move |_| _ = started.send(()));
    let turn = tokio::spawn(async move { invocation.invoke(Mode::Execute).await });
    lines.recv().await;
    let [keeper] = &children()[..] else { panic!("there should be one keeper") };

    heap.fill(2);
    black_box(&*heap);
    let (host, kept) = (proportional_kib("self"), proportional_kib(keeper));
    // A keeper that shares the host's memory reports the very same pages as its own.
    let total = if sees(keeper, heap) { host.max(kept) } else { host + kept };

    switch.abort("measured");
    assert_eq!(turn.await.expect("no panic").expect("valid options").status, Status::Aborted);
    total.saturating_sub(before) as f64 / 1024.0
}

/// Whether our own child `pid` sees what was written to `heap` after it was started.
fn sees(pid: &str, heap: &[u8]) -> bool {
    use std::io::{Read, Seek, SeekFrom};
    let mut byte = [0];
    let mut memory =
        fs::File::open(format!("/proc/{pid}/mem")).expect("a child's memory is readable");
    let found = memory.seek(SeekFrom::Start(heap.as_ptr() as u64));
    found.and_then(|_| memory.read_exact(&mut byte)).is_ok() && byte[0] == heap[0]
}

fn proportional_kib(pid: &str) -> u64 {
    let totals = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).expect("Linux");
    let line = totals.lines().find_map(|line| line.strip_prefix("Pss:")).expect("a Pss line");
    line.trim_end_matches("kB").trim().parse().expect("a number")
}

fn children() -> Vec<String> {
    let threads = fs::read_dir("/proc/self/task").expect("Linux").flatten();
    let lists = threads.flat_map(|thread| fs::read_to_string(thread.path().join("children")));
    lists.flat_map(|list| list.split_whitespace().map(String::from).collect::<Vec<_>>()).collect()
}

async fn left_behind() -> (usize, usize) {
    let descriptors = || fs::read_dir("/proc/self/fd").expect("Linux").count();
    let before = descriptors();
    let script = "setsid sleep 60 & echo $!; sleep 1";
    let turns: JoinSet<_> = (0..100)
        .map(|_| Invocation::new(CommandLine::new("sh").args(["-c", script])))
        .map(|invocation| async move { invocation.invoke(Mode::Execute).await })
        .collect();
    let mut processes = 0;
    for turn in turns.join_all().await {
        let pid: u32 = turn.expect("valid options").text.trim().parse().expect("a process id");
        processes += usize::from(fs::exists(format!("/proc/{pid}")).expect("Linux"));
    }
    (processes + children().len(), descriptors().saturating_sub(before))
}
