//! A property suite such as a user of Kumiki would write. It needs the `proptest` feature, and
//! neither an agent nor a network.
//!
//! The code under test is in `app`. Kumiki supplies the inputs, from each library's `strategies`,
//! and the stand-ins: a scripted agent and an in-memory journal.

use std::fs;

use kumiki::agent_connector::gate::{CheckSpec, Contract, Finding, Gate, OutcomeKind};
use kumiki::agent_connector::testing::{MemoryJournal, ScriptedAgent, ScriptedTurn};
use kumiki::agent_connector::{self, Invocation, Mode, RecordResult};
use kumiki::audit::{self, Log, Query};
use kumiki::catalog::{self, Code};
use kumiki::d8_logic::{self, Value};
use kumiki::dimension;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// The user's own code.
mod app {
    use kumiki::AuditedCalls;
    use kumiki::agent_connector::gate::{Contract, Gate, Outcome, OutcomeKind};
    use kumiki::agent_connector::{self, Invocation};
    use kumiki::audit::Log;
    use kumiki::catalog::{self, Catalog, Spec};
    use kumiki::d8_logic::Value;
    use kumiki::dimension::{Checker, Verdict};

    /// Lets an agent try, and ships its work only if the gate accepts it.
    pub(crate) async fn ship(
        gate: &Gate,
        contract: &Contract,
        agent: &Invocation,
    ) -> agent_connector::Result<OutcomeKind> {
        let outcome = gate.run(contract, agent).await?;
        if let Outcome::Accepted(accepted) = &outcome {
            gate.release(accepted).await?;
        }
        Ok(outcome.verdict().outcome)
    }

    /// An audited catalog of one entry, which returns its inputs.
    pub(crate) fn echo_service(spec: &Spec, log: Log) -> catalog::Result<Catalog> {
        Catalog::builder()
            .spec("entry", serde_json::json!(spec).to_string())
            .handler_fn(spec.handler().unwrap_or_default(), |inputs, _| async { Ok(inputs) })
            .interceptor(AuditedCalls::new(log))
            .build()
    }

    /// Whether an equation's units are right, without rounding "cannot tell" to yes or no.
    pub(crate) fn review(checker: &Checker, equation: &str) -> Value {
        match checker.check(equation).map(|report| report.verdict()) {
            Ok(Verdict::Consistent) => Value::True,
            Ok(Verdict::Inconsistent) => Value::False,
            Ok(Verdict::Undetermined) | Err(_) => Value::Neither,
        }
    }

    /// Merges when the reviews, taken together, are plainly true.
    pub(crate) fn may_merge(reviews: &[Value]) -> bool {
        reviews.iter().copied().reduce(Value::and) == Some(Value::True)
    }
}

/// A fixed seed, so that a failure in CI is the same failure on your machine.
fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(8);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(future)
}

fn quick_log(dir: &tempfile::TempDir) -> Log {
    Log::builder().dangerously_skip_fsync(true).open(dir).unwrap()
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn only_unanimous_reviews_merge(reviews in vec(d8_logic::strategies::value(), 0..3)) {
        let unanimous = !reviews.is_empty() && reviews.iter().all(|review| *review == Value::True);
        prop_assert_eq!(app::may_merge(&reviews), unanimous);
    }

    #[test]
    fn a_policy_means_the_same_after_it_is_saved(
        formula in d8_logic::strategies::formula(3),
        tables in d8_logic::strategies::tables(),
        values in d8_logic::strategies::assignment(3),
    ) {
        let saved = serde_json::to_string(&(&formula, &tables))?;
        let (read, read_tables): (d8_logic::Formula, _) = serde_json::from_str(&saved)?;
        prop_assert_eq!(
            read.evaluate(&read_tables, values.clone())?,
            formula.evaluate(&tables, values)?
        );
    }

    #[test]
    fn reviews_tell_balanced_equations_from_unbalanced(
        good in dimension::strategies::balanced_equation(),
        bad in dimension::strategies::unbalanced_equation(),
    ) {
        prop_assert_eq!(app::review(&good.checker()?, good.text()), Value::True);
        prop_assert_eq!(app::review(&bad.checker()?, bad.text()), Value::False);
    }

    #[test]
    fn a_sum_needs_equal_dimensions(
        a in dimension::strategies::dimension(),
        b in dimension::strategies::dimension(),
    ) {
        let checker = dimension::Checker::builder().dimension("a", a).dimension("b", b).build()?;
        prop_assert_eq!(app::review(&checker, "a = a + b"), Value::from(a == b));
    }

    #[test]
    fn a_preview_is_recorded_as_a_dry_run(
        cli in agent_connector::strategies::cli(),
        options in agent_connector::strategies::invoke_options(),
    ) {
        let journal = MemoryJournal::new();
        let invocation = Invocation::new(cli).options(options).journal(journal.clone());
        let turn = block_on(invocation.invoke(Mode::DryRun))?;
        prop_assert_eq!(turn.exit_code, None);
        let results: Vec<_> = journal.records().iter().map(|record| record.result).collect();
        prop_assert_eq!(results, [RecordResult::DryRun]);
    }
}

// These write files or start processes, so they get fewer cases, and fewer still on Windows,
// where both are slow.
proptest! {
    #![proptest_config(seeded(if cfg!(windows) { 2 } else { 12 }))]

    #[test]
    fn changing_any_byte_of_a_log_is_noticed(
        events in audit::strategies::events(1..6),
        position in any::<prop::sample::Index>(),
    ) {
        let dir = tempfile::tempdir()?;
        let log = quick_log(&dir);
        log.append_batch(events)?;
        prop_assert!(log.reader().verify()?.is_valid());

        let segment = dir.path().join(format!("{:020}.jsonl", 0));
        let mut bytes = fs::read(&segment)?;
        *position.get_mut(&mut bytes) ^= 1;
        fs::write(&segment, bytes)?;
        prop_assert!(!log.reader().verify()?.is_valid());
    }

    #[test]
    fn the_service_runs_valid_inputs_only_and_records_both_kinds(
        (spec, inputs, valid) in prop_oneof![
            catalog::strategies::spec_with_valid_inputs().prop_map(|(s, i)| (s, i, true)),
            catalog::strategies::spec_with_invalid_inputs().prop_map(|(s, i)| (s, i, false)),
        ],
    ) {
        let dir = tempfile::tempdir()?;
        let log = quick_log(&dir);
        let service = app::echo_service(&spec, log.clone())?;
        let reply = block_on(service.execute(spec.name(), inputs.clone()));

        let answer = reply.map(catalog::Reply::into_result).map_err(|failure| failure.code());
        prop_assert_eq!(answer, if valid { Ok(inputs) } else { Err(Code::InvalidInputs) });
        let last = log.reader().entries(Query::new()).last().transpose()?;
        let expected = if valid { audit::Outcome::Success } else { audit::Outcome::Error };
        prop_assert_eq!(last.map(|entry| entry.result()), Some(expected));
    }

    #[test]
    fn whatever_the_agent_does_only_right_answers_ship(
        mischief in agent_connector::strategies::scripted_turn(),
        answer in prop::sample::select(vec!["41", "42"]),
    ) {
        let project = Project::new(MemoryJournal::new());
        let idle = project.ship(&answer_contract(), ScriptedAgent::new([mischief]))?;
        prop_assert_ne!(idle, OutcomeKind::Accepted);

        // This one also rewrites the test to agree with its answer.
        let turn = ScriptedTurn::new().write("src/answer", answer).write("tests/a.txt", answer);
        let outcome = project.ship(&answer_contract(), ScriptedAgent::new([turn]))?;
        let shipped = outcome == OutcomeKind::Accepted;
        prop_assert_eq!(shipped, answer == "42");
        prop_assert_eq!(project.read("src/answer"), if shipped { "42" } else { "0" });
        prop_assert_eq!(project.read("tests/a.txt"), "42");
    }

    #[test]
    fn any_contract_ships_finished_work_and_no_other(
        contract in agent_connector::strategies::contract(),
        finished in any::<bool>(),
    ) {
        // The generated checks look for `src/done`.
        let file = if finished { "src/done" } else { "src/begun" };
        let project = Project::new(MemoryJournal::new());
        let outcome = project.ship(&contract, ScriptedAgent::new([ScriptedTurn::new().write(file, "")]))?;

        prop_assert_eq!(outcome, if finished { OutcomeKind::Accepted } else { OutcomeKind::Rejected });
        prop_assert_eq!(project.gate.workspace().join(file).exists(), finished);
    }

    #[test]
    fn a_failing_journal_never_hides_a_shipment(capacity in 6..12_usize) {
        let journal = MemoryJournal::failing_after(capacity);
        let project = Project::new(journal.clone());
        let agent = ScriptedAgent::new([ScriptedTurn::new().write("src/answer", "42")]);
        let reported = project.ship(&answer_contract(), agent).ok() == Some(OutcomeKind::Accepted);

        let changed = project.read("src/answer") == "42";
        let recorded = journal.records().iter().any(|it| it.detail["outcome"] == "accepted");
        prop_assert!(changed || !reported, "a shipment was reported but not made");
        prop_assert!(recorded || !changed, "a shipment was made but not recorded");
    }
}

fn answer_contract() -> Contract {
    let matches = CheckSpec::from_fn("matches", |tree| {
        match ["src/answer", "tests/a.txt"].map(|file| fs::read(tree.join(file)).ok()) {
            [Some(answer), Some(expected)] if answer == expected => Finding::pass(),
            _ => Finding::fail("the answer is wrong"),
        }
    });
    Contract::new("Make the answer match the test.")
        .writable(["src/**"])
        .check(matches)
        .max_attempts(2)
        .provider_retries(0)
}

/// A workspace whose answer is wrong, and a gate in front of it.
struct Project {
    gate: Gate,
    _dirs: [tempfile::TempDir; 2],
}

impl Project {
    fn new(journal: MemoryJournal) -> Self {
        let [workspace, state] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        for (name, content) in [("src/answer", "0"), ("tests/a.txt", "42")] {
            let path = workspace.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        Self { gate: Gate::new(&workspace, &state, journal).unwrap(), _dirs: [workspace, state] }
    }

    fn ship(
        &self,
        contract: &Contract,
        agent: ScriptedAgent,
    ) -> agent_connector::Result<OutcomeKind> {
        block_on(app::ship(&self.gate, contract, &Invocation::new(agent)))
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.gate.workspace().join(name)).unwrap()
    }
}
