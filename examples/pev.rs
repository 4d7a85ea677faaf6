//! The execute phase of Plan-Execute-Verify, through the gate.

#[path = "common/exit.rs"]
mod exit;
#[path = "common/gate.rs"]
mod gate;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use kumiki::agent_connector::gate::Contract;
use kumiki::agent_connector::pev::{Engine, Engines, Job};
use kumiki::agent_connector::{CommandLine, Invocation};

/// Carries out the task in a project's .pev-artifacts/, with or without a plan, and prints
/// the outcome as `supervise` does, with the same exit codes.
#[derive(Parser)]
#[command(name = "pev")]
struct Args {
    #[command(flatten)]
    places: gate::Places,
    /// A contract. Without a plan it is required; with one, it adds checks and settings.
    #[arg(long, value_name = "FILE")]
    contract: Option<PathBuf>,
    /// Approve one of the plan's verification commands as a check, by its name or its exact text.
    #[arg(long, value_name = "STEP")]
    approve: Vec<String>,
    /// Start although the checks already pass, as they may before a new feature.
    #[arg(long)]
    allow_passing: bool,
    /// claude or codex [default: PEV_EXECUTOR_MODE, or else codex]
    #[arg(long, value_name = "ENGINE")]
    executor_mode: Option<Engine>,
    /// Answer a pending question, with a choice's letter or any text.
    #[arg(long, value_name = "NUMBER=TEXT", value_parser = answer)]
    answer: Vec<(usize, String)>,
    /// Take the proposed default for each question that has no --answer.
    #[arg(long)]
    use_defaults: bool,
    /// Any command in place of both engines. It gets the prompt on stdin.
    #[arg(last = true)]
    command: Vec<OsString>,
}

fn answer(text: &str) -> Result<(usize, String), &'static str> {
    let parsed = text.split_once('=').and_then(|(number, answer)| {
        Some((number.trim_start_matches(['Q', 'q']).parse().ok()?, answer.into()))
    });
    parsed.ok_or("expected a question's number, `=` and the answer")
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    execute(Args::parse()).await.unwrap_or_else(|error| gate::fail(&error))
}

async fn execute(args: Args) -> kumiki::Result<ExitCode> {
    let job = Job::load(&args.places.workspace)?.use_defaults(args.use_defaults).approve(|step| {
        let approved = args.approve.contains(&step.name) || args.approve.contains(&step.command);
        exit::say(format_args!(
            "{} {}: {}",
            if approved { "approved" } else { "not approved:" },
            step.name,
            step.command
        ));
        approved
    });
    let job = args.answer.iter().fold(job, |job, (number, answer)| job.answer(*number, answer));
    let mut contract = args.contract.as_ref().map(Contract::load).transpose()?.unwrap_or_default();
    if args.allow_passing {
        contract = contract.allow_passing_baseline(true);
    }
    let mut engines = Engines::from_env(args.executor_mode)?;
    if let [program, rest @ ..] = &args.command[..] {
        let stand_in = Invocation::new(CommandLine::new(program).args(rest));
        engines = engines.claude(stand_in.clone()).codex(stand_in);
    }

    let supervisor = args.places.open(job.workspace())?;
    let supervised = supervisor.run_pev(&job, contract, &engines).await?;
    if supervised.outcome.verdict().clarification.is_some() {
        exit::say("[PEV] Mode B clarification needed: .pev-artifacts/clarification.md");
    }
    Ok(args.places.finish(&supervisor, supervised).await)
}
