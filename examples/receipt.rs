//! Verifies a receipt from the gate.

#[path = "common/exit.rs"]
mod exit;
#[path = "common/trust.rs"]
mod trust;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use kumiki::Receipt;
use kumiki::agent_connector::gate::OutcomeKind;
use kumiki::audit::SignerKey;
use serde_json::json;

/// Checks a receipt against a key or a policy that you trust, and prints its verdict as JSON.
///
/// Exit codes: 0 accepted, 1 rejected, 2 it does not verify, 3 needs clarification,
/// 4 no verdict.
#[derive(Parser)]
#[command(name = "receipt")]
struct Args {
    /// The receipt.
    file: PathBuf,
    #[command(flatten)]
    trust: trust::Trust,
    /// Also require that this directory holds exactly the tree that was judged.
    #[arg(long, value_name = "DIR")]
    tree: Option<PathBuf>,
    /// Print an in-toto attestation instead, signed with the key in this file. Only an accepted
    /// run has one.
    #[arg(long, value_name = "SIGNER_FILE")]
    attest: Option<PathBuf>,
}

fn main() -> ExitCode {
    match verify(&Args::parse()) {
        Ok(code) => code.into(),
        Err(error) => {
            exit::say(format_args!("error: {error}"));
            exit::USAGE.into()
        }
    }
}

fn verify(args: &Args) -> Result<u8, Box<dyn std::error::Error>> {
    let policy = args.trust.policy()?.ok_or("give --key VKEY or --policy FILE")?;
    let receipt = Receipt::verify_file_with(&args.file, &policy)?;
    if let Some(tree) = &args.tree {
        receipt.verify_tree(tree)?;
    }
    if let Some(signer) = &args.attest {
        let signer = SignerKey::load(signer)?;
        match receipt.attest(&signer) {
            Ok(envelope) => writeln!(std::io::stdout(), "{envelope}")?,
            // The exit code tells how the run ended.
            Err(error) if receipt.outcome() != OutcomeKind::Accepted => {
                exit::say(format_args!("error: {error}"));
            }
            Err(error) => return Err(error.into()),
        }
        return Ok(exit::exit_code(receipt.outcome()));
    }
    let mut reply = json!(receipt.verdict());
    reply["treeChecked"] = json!(args.tree.is_some());
    reply["truthValue"] = json!(kumiki::truth_value(receipt.verdict()));
    reply["checkpoint"] = json!(receipt.checkpoint());
    exit::print_json(&reply);
    Ok(exit::exit_code(receipt.outcome()))
}
