//! The data, the servers and the table rows that the parts of the benchmark share.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use kumiki_catalog::{Catalog, CatalogBuilder};
use serde_json::{Value, json};
use tempfile::TempDir;

/// The tool that every server is asked to run.
pub(crate) const PROBE: &str = "probe";

pub(crate) async fn echo(inputs: Value) -> Result<Value, kumiki_catalog::Failure> {
    Ok(inputs)
}

pub(crate) fn echoing() -> CatalogBuilder {
    Catalog::builder().handler_fn("echo_v1", |inputs, _| echo(inputs))
}

pub(crate) fn embedded() -> Catalog {
    let embed = |builder: CatalogBuilder, mut tool: Value| {
        tool["handler"] = json!("echo_v1");
        builder.spec(tool["name"].as_str().unwrap(), tool.to_string())
    };
    rows("tools.jsonl").into_iter().fold(echoing().cached_specs(2000), embed).build().unwrap()
}

/// The same tools as spec files, as one file for FastMCP, and without schemas for TypeScript.
pub(crate) struct Corpus(TempDir);

impl Corpus {
    pub(crate) fn write(count: usize) -> Self {
        let corpus = Self(tempfile::tempdir().unwrap());
        fs::create_dir(corpus.path("specs")).unwrap();
        let probe = json!({"name": PROBE, "description": "Returns its inputs.", "inputSchema": {
            "type": "object", "required": ["text", "count"],
            "properties": {"text": {"type": "string"}, "count": {"type": "number"}}}});
        let copies = rows("tools.jsonl").into_iter().cycle().enumerate().map(|(n, mut tool)| {
            tool["name"] = json!(format!("{}_{n}", tool["name"].as_str().unwrap()));
            tool
        });
        let (mut whole, mut brief) = (String::new(), String::new());
        for (n, mut tool) in [probe].into_iter().chain(copies).take(count).enumerate() {
            tool["handler"] = json!("echo_v1");
            fs::write(corpus.path(&format!("specs/{n}.json")), format!("{tool:#}")).unwrap();
            whole += &format!("{tool}\n");
            brief +=
                &format!("{}\n", json!({"name": tool["name"], "description": tool["description"]}));
        }
        fs::write(corpus.path("tools.jsonl"), whole).unwrap();
        fs::write(corpus.path("brief.jsonl"), brief).unwrap();
        corpus
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn kumiki(&self) -> Command {
        let mut command = Command::new(env::current_exe().unwrap());
        command.arg("serve").arg(self.path("specs"));
        command
    }

    pub(crate) fn typescript(&self) -> Command {
        let mut command = Command::new("node");
        command.arg(peer("typescript_peer.mjs")).arg(self.path("brief.jsonl"));
        command
    }
}

pub(crate) fn fastmcp(tools: &Path) -> Command {
    let mut command = Command::new(peer("venv/bin/python"));
    command.arg(peer("fastmcp_peer.py")).arg(tools).env("FASTMCP_CHECK_FOR_UPDATES", "off");
    command
}

pub(crate) fn peer(file: &str) -> PathBuf {
    Path::new(&env::var_os("CATALOG_PEERS").expect("run this through benches/catalog.sh"))
        .join(file)
}

pub(crate) fn data(file: &str) -> PathBuf {
    let beside_checkout = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared/data");
    Path::new(&env::var("KUMIKI_TEST_DATA").unwrap_or(beside_checkout.into()))
        .join("tools")
        .join(file)
}

pub(crate) fn rows(file: &str) -> Vec<Value> {
    let bytes = fs::read(data(file)).expect("KUMIKI_TEST_DATA should hold the tool data");
    serde_json::Deserializer::from_slice(&bytes).into_iter().map(Result::unwrap).collect()
}

pub(crate) fn milliseconds(since: Instant) -> f64 {
    since.elapsed().as_secs_f64() * 1e3
}

pub(crate) fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

pub(crate) fn faster(work: &str, unit: &str, ours: f64, theirs: f64, target: f64) {
    let (ratio, met) = (theirs / ours, verdict(theirs / ours >= target));
    println!(
        "| {work} | {ours:.1} {unit} | {theirs:.1} {unit} | {ratio:.1}× less | ≥ {target}× less | {met} |"
    );
}

pub(crate) fn within(work: &str, unit: &str, ours: f64, theirs: f64, target: f64) {
    let (ratio, met) = (ours / theirs, verdict(ours / theirs <= target));
    println!(
        "| {work} | {ours:.1} {unit} | {theirs:.1} {unit} | {ratio:.2}× | ≤ {target}× | {met} |"
    );
}

pub(crate) fn verdict(met: bool) -> &'static str {
    if met { "yes" } else { "NO" }
}
