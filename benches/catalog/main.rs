//! The catalog beside the TypeScript SDK, FastMCP and jsonschema. Run `benches/catalog.sh`.
//!
//! Large catalogs repeat the 1,617 tools of the test data under new names, one file a spec, read
//! from a warm page cache. Servers are timed from outside, over stdio, by the same client; ours is
//! this program run with `serve`. Figures are medians of runs that alternate with the peer's.

mod client;
mod gateway;
mod meaning;
mod support;

use std::env;
use std::hint::black_box;
use std::time::Instant;

use client::Client;
use jsonschema::Validator;
use kumiki_catalog::mcp::Server;
use kumiki_catalog::{Catalog, ListRequest};
use serde_json::{Value, json};
use support::{
    Corpus, PROBE, data, echo, echoing, embedded, faster, fastmcp, median, milliseconds, rows,
    verdict, within,
};

#[tokio::main]
async fn main() {
    let args: Vec<String> = env::args().skip(1).filter(|arg| arg != "--bench").collect();
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["serve", directory] => {
            let catalog = echoing().directory(directory).build().unwrap();
            return Server::stdio(&catalog).await.unwrap().wait().await.unwrap();
        }
        ["serve-hybrid", directory] => return meaning::serve(directory).await,
        ["serve-gateway", mounts] => return gateway::serve(mounts).await,
        _ => {}
    }

    let wanted = |part: &str| args.is_empty() || args.iter().any(|arg| arg == part);
    println!(
        "| Work | Kumiki | Peer | Ratio | Target | Met |\n| --- | --- | --- | --- | --- | --- |"
    );
    if wanted("recall") {
        recall();
    }
    if wanted("start") {
        start_up();
    }
    if wanted("search") {
        search();
    }
    if wanted("execute") {
        execute().await;
    }
    if wanted("gateway") {
        gateway::mounted_call();
    }
    if wanted("memory") {
        gateway::memory();
    }
    if wanted("hybrid-recall") {
        meaning::recall();
    }
    if wanted("hybrid-search") {
        meaning::search();
    }
}

fn recall() {
    let (catalog, queries) = (embedded(), rows("queries.jsonl"));
    let ours = queries.iter().map(|row| {
        let request = ListRequest::new().query(row["query"].as_str().unwrap()).limit(5);
        catalog.list(&request).unwrap().entries.into_iter().map(|entry| json!(entry.name)).collect()
    });
    let output = fastmcp(&data("tools.jsonl")).arg(data("queries.jsonl")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let theirs =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap);

    let percent = |rankings: Vec<Vec<Value>>| {
        assert_eq!(rankings.len(), queries.len());
        let shares = queries.iter().zip(rankings).map(|(row, found)| {
            let gold = row["gold"].as_array().unwrap();
            gold.iter().filter(|name| found.contains(name)).count() as f64 / gold.len() as f64
        });
        100.0 * shares.sum::<f64>() / queries.len() as f64
    };
    let (ours, theirs) = (percent(ours.collect()), percent(theirs.collect()));
    println!(
        "| Recall@5, FastMCP | {ours:.1}% | {theirs:.1}% | | ≥ 88% | {} |",
        verdict(ours >= 88.0)
    );
}

fn start_up() {
    let (small, large) = (Corpus::write(10_000), Corpus::write(100_000));
    let inputs = json!({"text": "hello", "count": 1});
    let through_catalog = json!({"name": PROBE, "inputs": inputs});
    let mut times = [const { Vec::new() }; 3];
    let mut memory = times.clone();
    for _ in 0..9 {
        let runs = [
            (small.kumiki(), "catalog_execute", &through_catalog),
            (small.typescript(), PROBE, &inputs),
            (large.kumiki(), "catalog_execute", &through_catalog),
        ];
        for (n, (command, tool, arguments)) in runs.into_iter().enumerate() {
            let started = Instant::now();
            let mut client = Client::start(command);
            assert!(client.call(tool, arguments.clone()).contains("hello"));
            times[n].push(milliseconds(started));
            memory[n].push(client.resident_megabytes());
        }
    }
    let (time, memory) = (times.map(median), memory.map(median));
    faster("10,000 specs, start to first call, TypeScript SDK", "ms", time[0], time[1], 5.0);
    faster("Resident memory after it, TypeScript SDK", "MB", memory[0], memory[1], 4.0);
    within("100,000 specs, start-up, against 10,000", "ms", time[2], time[0], 12.0);
    within("100,000 specs, memory, against 10,000", "MB", memory[2], memory[0], 12.0);
}

fn search() {
    let corpus = Corpus::write(10_000);
    let mut ours = Client::start(corpus.kumiki());
    let mut theirs = Client::start(fastmcp(&corpus.path("tools.jsonl")));
    let timed = |client: &mut Client, tool, arguments| {
        let started = Instant::now();
        let found = client.call(tool, arguments);
        (milliseconds(started), found.contains("inputSchema"))
    };
    let mut times = [const { Vec::new() }; 2];
    let mut answered = 0;
    for row in rows("queries.jsonl").iter().step_by(25) {
        let a = timed(&mut ours, "catalog_list", json!({"query": row["query"], "limit": 5}));
        let b = timed(&mut theirs, "search_tools", json!({"query": row["query"]}));
        times[0].push(a.0);
        times[1].push(b.0);
        answered += usize::from(a.1 && b.1);
    }
    assert!(answered * 10 > times[0].len() * 9, "too many searches found nothing");
    let [ours, theirs] = times.each_mut().map(|times| times.remove(0));
    println!(
        "| First search, which builds the index, FastMCP | {ours:.0} ms | {theirs:.0} ms | {:.1}× | | |",
        theirs / ours
    );
    let [ours, theirs] = times.map(median);
    faster("One search over 10,000, FastMCP", "ms", ours, theirs, 100.0);
}

/// Every valid call of the test data, against validators compiled and looked up beforehand.
async fn execute() {
    let (catalog, tools, calls) = (embedded(), rows("tools.jsonl"), rows("calls.jsonl"));
    let compile = |call: &Value| {
        let tool = tools.iter().find(|tool| tool["name"] == call["name"]).unwrap();
        jsonschema::validator_for(&tool["inputSchema"]).unwrap()
    };
    let valid = calls.iter().filter(|call| call["valid"] == true);
    let mut calls: Vec<_> = valid
        .map(|call| (call["name"].as_str().unwrap(), compile(call), &call["inputs"]))
        .collect();

    race("Execute in process, every call in turn, by hand", &catalog, calls.iter().collect()).await;

    // With everything in the processor's cache, the catalog's fixed cost shows most.
    calls.sort_by_key(|call| call.2.to_string().len());
    let typical = vec![&calls[calls.len() / 2]; 200];
    race("Execute in process, the median call repeated, by hand", &catalog, typical).await;
}

async fn race(work: &str, catalog: &Catalog, calls: Vec<&(&str, Validator, &Value)>) {
    let mut times = [const { Vec::new() }; 2];
    for _ in 0..301 {
        for (side, times) in times.iter_mut().enumerate() {
            let inputs: Vec<Value> = calls.iter().map(|call| call.2.clone()).collect();
            let started = Instant::now();
            for ((name, validator, _), inputs) in calls.iter().zip(inputs) {
                if side == 0 {
                    black_box(catalog.execute(name, inputs).await.unwrap());
                } else {
                    assert!(validator.is_valid(&inputs));
                    black_box(echo(inputs).await.unwrap());
                }
            }
            times.push(milliseconds(started) * 1e6 / calls.len() as f64);
        }
    }
    let [ours, theirs] = times.map(median);
    within(work, "ns", ours, theirs, 2.0);
}
