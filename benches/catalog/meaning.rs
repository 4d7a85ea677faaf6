//! Search by meaning: its recall, its speed, and the time to restart with cached vectors.

use std::env;
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, Instant};

use kumiki_catalog::mcp::Server;
use kumiki_catalog::{Catalog, CatalogBuilder, Embedder, ListRequest, SentenceModel};
use serde_json::{Value, json};

use crate::client::Client;
use crate::support::{Corpus, echoing, median, milliseconds, peer, rows, verdict};

fn model() -> SentenceModel {
    SentenceModel::from_hub(SentenceModel::ALL_MINILM_L6_V2, peer("models")).unwrap()
}

fn hybrid(builder: CatalogBuilder, model: impl Embedder) -> CatalogBuilder {
    builder.embedder(model).vector_cache(peer("vectors"))
}

pub(crate) async fn serve(directory: &str) {
    let catalog = hybrid(echoing().directory(directory), model()).build().unwrap();
    Server::stdio(&catalog).await.unwrap().wait().await.unwrap();
}

/// The ranking was tuned on the queries in the first, third, fifth row and so on. These are the rest.
pub(crate) fn recall() {
    let model = Arc::new(model());
    for (name, prefix, target) in [("BFCL", "", 90.0), ("ToolE", "toole-", 78.0)] {
        let tools = rows(&format!("{prefix}tools.jsonl"));
        let add = |builder: CatalogBuilder, tool: &Value| {
            builder.spec(tool["name"].as_str().unwrap(), tool.to_string())
        };
        let builder = || tools.iter().fold(Catalog::builder(), add);
        let catalogs =
            [hybrid(builder(), model.clone()), builder()].map(|builder| builder.build().unwrap());
        catalogs[0].wait_for_vectors().unwrap();

        let queries = rows(&format!("{prefix}queries.jsonl"));
        let held_out: Vec<_> = queries.iter().skip(1).step_by(2).collect();
        let [ours, keywords] = catalogs.map(|catalog| {
            100.0 * held_out.iter().map(|row| share_found(&catalog, row)).sum::<f64>()
                / held_out.len() as f64
        });
        let met = verdict(ours >= target);
        println!(
            "| Hybrid recall@5, held-out half of {name}, keywords | {ours:.1}% | {keywords:.1}% | | ≥ {target}% | {met} |"
        );
    }
}

fn share_found(catalog: &Catalog, row: &Value) -> f64 {
    let request = ListRequest::new().query(row["query"].as_str().unwrap()).limit(5);
    let found = catalog.list(&request).unwrap().entries;
    let gold = row["gold"].as_array().unwrap();
    gold.iter().filter(|&name| found.iter().any(|entry| *name == entry.name)).count() as f64
        / gold.len() as f64
}

pub(crate) fn search() {
    let corpus = Corpus::write(10_000);
    let until_hybrid = |pause| {
        let started = Instant::now();
        let mut command = Command::new(env::current_exe().unwrap());
        command.arg("serve-hybrid").arg(corpus.path("specs"));
        let mut client = Client::start(command);
        while !client
            .call("catalog_list", json!({"query": "weather"}))
            .contains(r#""ranking":"hybrid""#)
        {
            std::thread::sleep(pause);
        }
        (milliseconds(started), client)
    };
    // Fills the cache, unless an earlier run has.
    until_hybrid(Duration::from_secs(1));
    let restart = median((0..5).map(|_| until_hybrid(Duration::from_millis(5)).0).collect());
    println!(
        "| 10,000 cached vectors, start to first hybrid search | {restart:.0} ms | | | < 1 s | {} |",
        verdict(restart < 1000.0)
    );

    let (_, mut client) = until_hybrid(Duration::from_millis(5));
    let timed = |row: &Value| {
        let started = Instant::now();
        let found = client.call("catalog_list", json!({"query": row["query"], "limit": 5}));
        assert!(found.contains(r#""ranking":"hybrid""#));
        milliseconds(started)
    };
    let time = median(rows("queries.jsonl").iter().step_by(25).map(timed).collect());
    println!(
        "| One hybrid search over 10,000 | {time:.1} ms | | | ≤ 25 ms | {} |",
        verdict(time <= 25.0)
    );
}
