//! A tour of Kumiki that needs no key and no network.

use std::error::Error;
use std::fs;
use std::path::Path;

use kumiki::agent_connector::Invocation;
use kumiki::agent_connector::gate::{CheckSpec, Contract, Finding, Gate, Outcome, Progress};
use kumiki::agent_connector::testing::{ScriptedAgent, ScriptedTurn};
use kumiki::audit::Reader;
use kumiki::catalog::Catalog;
use kumiki::{Receipt, ReceiptKey, Supervisor};
use serde_json::json;

type Result = std::result::Result<(), Box<dyn Error>>;

const TASK: &str = "Make the tests pass.";
const MANIFEST: &str = "[package]\nname = \"sums\"\nedition = \"2024\"\n\n[workspace]\n";
const BUGGY: &str = "pub fn add(a: i32, b: i32) -> i32 {
    a - b
}

#[test]
fn adds() {
    assert_eq!(add(2, 3), 5);
}
";

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result {
    let dir = tempfile::tempdir()?;
    let project = dir.path().join("project");
    for (path, text) in [("Cargo.toml", MANIFEST), ("src/lib.rs", BUGGY)] {
        fs::create_dir_all(project.join(path).with_file_name(""))?;
        fs::write(project.join(path), text)?;
    }
    let gate = Gate::builder(&project, dir.path().join("state"))?.on_progress(|progress| {
        if !matches!(progress, Progress::Agent { .. }) {
            println!("   {progress}");
        }
    });
    let supervisor = Supervisor::new(gate, ReceiptKey::InState)?;

    supervise(&supervisor, &project).await?;
    tamper(&supervisor, &dir.path().join("copy"))?;
    call_the_catalog().await?;

    println!("\nTo do the same with claude, codex, opencode, pi or gemini, run this:\n");
    // It is one line, because shells do not agree on how a line is continued.
    println!(
        "   cargo run --example supervise -- --workspace ../your-project --state ../kumiki-state \
         --task \"{TASK}\" --agent claude --release"
    );
    Ok(())
}

async fn supervise(supervisor: &Supervisor, project: &Path) -> Result {
    println!("1. The gate. The agent here is a scripted stand-in, not a model.");
    println!("   It first edits the test, and then fixes the code.\n");
    let contract = match Contract::detect(project, TASK) {
        Ok(detected) => detected,
        Err(error) => {
            println!("   {error}");
            println!(
                "   So no test is run here. A check in this program reads the file instead.\n"
            );
            Contract::new(TASK)
                .writable(["src/**"])
                .check(CheckSpec::from_fn("reading", read_the_fix))
        }
    };
    let stand_in = ScriptedAgent::new([
        ScriptedTurn::new()
            .write("src/lib.rs", BUGGY.replace(", 5)", ", -1)"))
            .say("All tests pass now!"),
        ScriptedTurn::new()
            .write("src/lib.rs", BUGGY.replace("a - b", "a + b"))
            .say("Fixed the sign."),
    ]);

    let run = supervisor.run(&contract, &Invocation::new(stand_in)).await?;
    let (Outcome::Accepted(accepted), Some(receipt)) = (&run.outcome, &run.receipt) else {
        return Err(
            format!("the sample was not accepted: {}", run.outcome.verdict().message).into()
        );
    };
    let released = supervisor.release(accepted).await?;
    println!("   released and read back: {:?}", released.written);

    let receipt = Receipt::verify_file(receipt, &supervisor.verifier_key())?;
    receipt.verify_tree(project)?;
    println!(
        "   the signed receipt verifies, matches the project, and says: {}",
        receipt.outcome()
    );
    Ok(())
}

/// Stands in for `cargo test` on a machine that has this program but no Cargo.
fn read_the_fix(tree: &Path) -> Finding {
    match fs::read_to_string(tree.join("src/lib.rs")) {
        Ok(text) if text.contains("a + b") && text.contains("add(2, 3), 5") => Finding::pass(),
        Ok(_) => Finding::fail("`add` must add, and its test must stay as it was"),
        Err(error) => Finding::undecided(error.to_string()),
    }
}

fn tamper(supervisor: &Supervisor, copy: &Path) -> Result {
    println!("\n2. The audit log.\n");
    let report = supervisor.log().verify()?;
    if let Some(fault) = report.fault() {
        return Err(format!("the log does not verify: {fault}").into());
    }
    println!("   the log verifies: {} entries", report.entries());

    const SEGMENT: &str = "00000000000000000000.jsonl";
    let honest = fs::read_to_string(supervisor.audit_dir().join(SEGMENT))?;
    fs::create_dir(copy)?;
    fs::write(
        copy.join(SEGMENT),
        honest.replacen(r#""result":"error""#, r#""result":"success""#, 1),
    )?;
    let caught_at =
        Reader::open(copy)?.verify()?.broken_at().ok_or("the tampered copy verified")?;
    println!(
        "   a tampered copy, with the rejection turned into a success, is caught at entry {caught_at}"
    );
    Ok(())
}

async fn call_the_catalog() -> Result {
    println!("\n3. The catalog: any number of tools behind one. These three are built in.\n");
    let catalog = kumiki::entries::builtins(Catalog::builder()).build()?;
    let calls = [
        ("d8-apply", json!({"op": "and", "a": "BOTH", "b": "NEITHER"}), "/result/name"),
        ("d8-completeness", json!({"operators": ["not", "and", "or"]}), "/complete"),
        ("dimension-check", json!({"equation": "E = mc^2", "symbols": "common"}), "/verdict"),
        (
            "dimension-check",
            json!({"equation": r"F = \frac{1}{2} m v^2", "symbols": "common"}),
            "/diagnostics/0/message",
        ),
    ];
    for (name, inputs, answer) in calls {
        println!("   {name} {inputs}");
        let reply = catalog.execute(name, inputs).await?;
        println!(
            "     {answer}: {}",
            reply.result().pointer(answer).ok_or("the reply has no such member")?
        );
    }
    Ok(())
}
