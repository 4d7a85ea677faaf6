//! Runs an agent through the acceptance gate.

#[path = "common/exit.rs"]
mod exit;
#[path = "common/gate.rs"]
mod gate;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{ArgGroup, Parser};
use kumiki::agent_connector::gate::{CheckStatus, Contract, Reason, Report};
use kumiki::agent_connector::{Cli, CommandLine, Invocation, Permissions};

use crate::exit::say;

/// Lets an agent work on a private copy of a project, judges the work by a contract's
/// checks, and prints the outcome as JSON.
///
/// Exit codes: 0 accepted, 1 rejected, 2 usage error, 3 needs clarification, 4 no verdict,
/// 5 accepted but the release that was asked for was refused. --preflight exits with 0 if an
/// agent could start.
#[derive(Parser)]
#[command(name = "supervise", group(ArgGroup::new("work").args(["agent", "command", "reopen"])))]
#[command(mut_arg("state", |state| {
    let optional = state.required(false).required_unless_present("print_contract");
    optional.default_value_if("print_contract", "true", "unused")
}))]
struct Args {
    #[command(flatten)]
    places: gate::Places,
    /// What the agent is to do. The tests and their environment are detected.
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    #[arg(required_unless_present_any = ["contract", "reopen"], conflicts_with_all = ["contract", "reopen"])]
    task: Option<String>,
    /// In place of --task: the task, the paths that may change, and the checks, as JSON.
    #[arg(long, value_name = "FILE")]
    contract: Option<PathBuf>,
    /// A failing test that the work must make pass. Other tests that already fail are then
    /// tolerated. May be repeated.
    #[arg(long = "test", value_name = "ID", conflicts_with = "reopen")]
    tests: Vec<String>,
    /// Accept work that only keeps the tests passing, without a new test.
    #[arg(long, conflicts_with = "reopen")]
    refactor: bool,
    /// Print the contract as a file that can be edited, and stop.
    #[arg(long, conflicts_with_all = ["reopen", "preflight", "dry_run"])]
    print_contract: bool,
    /// Run only the baseline: show its counts, what is lent and left out, and the confinement.
    #[arg(long, conflicts_with_all = ["reopen", "dry_run"])]
    preflight: bool,
    /// claude, codex, opencode, pi or gemini. It gets the least permission that lets it edit files
    /// and, with --task, run the tests.
    #[arg(long, value_name = "NAME")]
    #[arg(required_unless_present_any = ["command", "reopen", "print_contract", "preflight"])]
    agent: Option<Cli>,
    /// How many agents work at once, each in a tree of its own. The first to be accepted wins.
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=64))]
    #[arg(conflicts_with = "reopen")]
    parallel: Option<u8>,
    /// A further argument for the agent.
    #[arg(long = "arg", value_name = "ARG", allow_hyphen_values = true)]
    args: Vec<OsString>,
    /// Only validate the contract, and show how the agent would be started.
    #[arg(long, conflicts_with_all = ["release", "reopen"])]
    dry_run: bool,
    /// Verify an earlier run again instead of starting a new one, for example to --release it after
    /// review.
    #[arg(long, value_name = "RUN_ID")]
    reopen: Option<String>,
    /// Any command as the agent. It starts in the private copy, with the prompt on stdin.
    #[arg(last = true)]
    command: Vec<OsString>,
}

/// The ways in which a CLI may allow more than it was asked to. The gate confines the agent and
/// judges its work, so none of them matters here.
const HARMLESS_UNDER_THE_GATE: [&str; 6] = [
    "any-command",
    "configured-directories",
    "configured-servers",
    "read-only-commands",
    "redirection",
    "whole-repository",
];

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    supervise(Args::parse()).await.unwrap_or_else(|error| gate::fail(&error))
}

async fn supervise(args: Args) -> kumiki::Result<ExitCode> {
    let contract = args.contract()?;
    if args.print_contract {
        let file = serde_json::to_string_pretty(&contract).expect("a contract is plain data");
        return Ok(
            writeln!(io::stdout(), "{file}").map_or(exit::USAGE.into(), |()| ExitCode::SUCCESS)
        );
    }
    let supervisor = args.places.open(&args.places.workspace)?;
    let agent = contract.as_ref().and_then(|contract| args.invocation(contract));
    let supervised = match (contract, agent) {
        (Some(contract), _) if args.preflight => supervisor.preflight(&contract).await?,
        (Some(contract), Some(agent)) if args.dry_run => {
            supervisor.sign(supervisor.gate().dry_run(&contract, &agent).await?).await?
        }
        (Some(contract), Some(agent)) => match args.parallel {
            Some(count @ 2..) => {
                supervisor.run_parallel(&contract, &vec![agent; count.into()]).await?
            }
            _ => supervisor.run(&contract, &agent).await?,
        },
        _ => supervisor.reopen(args.reopen.as_deref().unwrap_or_default()).await?,
    };
    let report = supervised.outcome.report().clone();
    let code = args.places.finish(&supervisor, supervised).await;
    say_where_to_look(&report);
    let is_ready = args.preflight && report.verdict.reason == Reason::DryRun;
    Ok(if is_ready { ExitCode::SUCCESS } else { code })
}

/// Prints where the output of each failed check is, and which changes were set aside.
fn say_where_to_look(Report { verdict, run_dir, set_aside, .. }: &Report) {
    const SHOWN: usize = 20;
    let checks = if verdict.checks.is_empty() { &verdict.baseline } else { &verdict.checks };
    for check in checks.iter().filter(|check| check.status != CheckStatus::Passed) {
        if let Some(file) = &check.output_file {
            let file = run_dir.join(file);
            say(format_args!("the output of {:?} is in {}", check.name, file.display()));
        }
    }
    for path in set_aside.iter().take(SHOWN) {
        say(format_args!("set aside, and neither judged nor released: {path:?}"));
    }
    if set_aside.len() > SHOWN {
        say(format_args!("and {} more were set aside", set_aside.len() - SHOWN));
    }
}

impl Args {
    fn contract(&self) -> kumiki::Result<Option<Contract>> {
        let mut contract = match (&self.task, &self.contract) {
            (Some(task), _) => Contract::detect(&self.places.workspace, task)?,
            (None, Some(file)) => Contract::load(file)?,
            (None, None) => return Ok(None),
        };
        if self.refactor {
            contract = contract.allow_passing_baseline(true);
        }
        Ok(Some(contract.must_turn(&self.tests)))
    }

    fn invocation(&self, contract: &Contract) -> Option<Invocation> {
        if let Some(invocation) = self.allowed_to_test(contract) {
            return Some(invocation);
        }
        let invocation = match (self.agent, &self.command[..]) {
            (Some(cli), _) => Invocation::new(cli).args(cli.edit_args()),
            (None, [program, args @ ..]) => {
                Invocation::new(CommandLine::new(self.locate(program)).args(args))
            }
            (None, []) => return None,
        };
        Some(invocation.args(&self.args))
    }

    /// With a detected contract the agent may run the checks, unless an --arg sets its permissions.
    fn allowed_to_test(&self, contract: &Contract) -> Option<Invocation> {
        let cli = self.agent.filter(|_| self.task.is_some())?;
        let permissions =
            contract.visible_commands().fold(Permissions::edit(), Permissions::command);
        let invocation = Invocation::new(cli).permissions(permissions).args(&self.args);
        let invocation =
            HARMLESS_UNDER_THE_GATE.into_iter().fold(invocation, Invocation::accept_loss);
        invocation.translation().is_ok().then_some(invocation)
    }

    /// Resolves a path such as `./agent.sh`. It means the project's file if the project has one,
    /// and otherwise the file in the current directory.
    fn locate(&self, program: &OsString) -> PathBuf {
        let path = Path::new(program);
        let is_here = path.components().count() > 1
            && path.exists()
            && !self.places.workspace.join(path).exists();
        std::path::absolute(path).ok().filter(|_| is_here).unwrap_or_else(|| path.to_owned())
    }
}
