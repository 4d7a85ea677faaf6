//! The members of `tests`, against a check that prints TAP for each line of a file.

use kumiki_agent_connector::gate::{CheckSpec, Contract, Outcome, Reason};

use crate::project::*;
use crate::suite::*;

fn cases() -> CheckSpec {
    cases_named("tests")
}

fn cases_named(name: &str) -> CheckSpec {
    let print = r#"awk '{ print ($2 == "bad" ? "not " : "") "ok " NR " " $1 ($2 == "skip" ? " # SKIP" : "") }'"#;
    sh(name, &format!("echo 1..$(wc -l < cases); {print} cases; ! grep -q bad cases"))
}

async fn change(check: CheckSpec, before: &str, after: &str) -> Outcome {
    let lines = |cases: &str| cases.replace(", ", "\n") + "\n";
    let project = project_of(&[("cases", &lines(before))]);
    project.attempt(open_contract(check), &format!("printf '{}' > cases", lines(after))).await
}

#[tokio::test]
async fn named_tests_may_vanish_but_not_be_skipped() {
    for (after, reason) in [
        ("a, case[3]", Reason::ChecksPassed),
        ("a, case[1] skip", Reason::TestsMissing),
        ("case[1], case[2]", Reason::TestsMissing),
    ] {
        let check = cases().tests_may_vanish(["case[*]"]);
        expect(&change(check, "a, case[1], case[2] bad", after).await, reason, 1);
    }
}

#[tokio::test]
async fn old_failures_are_tolerated_while_the_named_tests_turn() {
    let check = || cases().tolerate_failures(true).test_ids(["b"]);
    for (after, reason, words) in [
        ("a, b, c bad", Reason::ChecksPassed, "still fail in `tests`, as at baseline: 1"),
        ("a, b, c", Reason::ChecksPassed, "every required check passed"),
        ("a, b bad, c", Reason::CheckFailed, "required tests failed: b"),
        ("a bad, b, c bad", Reason::CheckFailed, "these tests failed: a"),
        ("a, b, c bad, d bad", Reason::CheckFailed, "these tests failed: d"),
        ("a, b", Reason::TestsMissing, "missing or skipped: c"),
        ("a, b skip, c bad", Reason::TestsMissing, "missing or skipped: b"),
    ] {
        let outcome = change(check(), "a, b bad, c bad", after).await;
        expect(&outcome, reason, 1);
        assert!(outcome.verdict().message.contains(words), "{}", outcome.verdict().message);
    }
    expect(&change(check(), "a, b, c bad", "a, b, c").await, Reason::AlreadyPassing, 0);
    expect(&change(check(), "a, c bad", "a, b, c bad").await, Reason::TooFewTests, 0);
    assert!(open_contract(check().track_tests(false)).validate().is_err());
}

#[tokio::test]
async fn a_check_whose_tests_were_not_counted_says_so() {
    let outcome = Project::new().attempt(contract(), FIX).await;
    assert!(outcome.verdict().message.contains("tests were not counted in `tests`"));
    assert_eq!(serde_json::json!(outcome.verdict())["checks"][0]["uncounted"], true);

    let not_a_suite = checked_by(sh("tests", "sh tests/run.sh").track_tests(false));
    let outcome = Project::new().attempt(not_a_suite, FIX).await;
    assert_eq!(outcome.verdict().message, "every required check passed");
}

#[tokio::test]
async fn a_pattern_reads_only_the_reports_that_the_command_wrote() {
    let write = "for name in $(cat cases); do mkdir -p $name/out; \
                 echo \"<testsuite><testcase name='$name'/></testsuite>\" > $name/out/r.xml; done; test -f done";
    let project = project_of(&[("cases", "a b"), ("pom.xml", "<project/>")]);
    let contract =
        open_contract(sh("tests", &format!("test -f pom.xml && {write}")).test_report("**/*.xml"));
    let forge =
        "touch done; echo a > cases; echo '<testsuite><testcase name=\"b\"/></testsuite>' > b.xml";
    assert_counts(&judge(&project, contract, &[forge], "touch done").await, [2, 0, 0], [2, 0, 0]);
}

#[test]
fn new_members_leave_the_digest_alone_until_they_are_set() {
    let json = serde_json::json!(contract());
    assert_eq!(json["checks"][0]["tests"].as_object().unwrap().len(), 4);
    let set = open_contract(cases().tolerate_failures(true).tests_may_vanish(["x*"]));
    assert_eq!(
        Contract::from_json(&serde_json::json!(set).to_string()).unwrap().digest(),
        set.digest()
    );
}

#[tokio::test]
async fn tests_that_must_turn_are_found_in_whichever_check_has_them() {
    let project = project_of(&[("cases", "a bad\nb bad\n")]);
    let contract = |id| {
        open_contract(sh("other", "echo 1..1; echo ok 1 z"))
            .check(cases_named("cases"))
            .must_turn([id])
    };
    expect(
        &project.attempt(contract("a"), "sed -i 's/b bad/b/' cases").await,
        Reason::CheckFailed,
        1,
    );
    expect(
        &project.attempt(contract("b"), "sed -i 's/b bad/b/' cases").await,
        Reason::ChecksPassed,
        1,
    );
    expect(&project.attempt(contract("z"), "true").await, Reason::AlreadyPassing, 0);
    expect(&project.attempt(contract("typo"), "true").await, Reason::TooFewTests, 0);
}

#[tokio::test]
async fn repeating_names_the_tests_that_flake() {
    let project = project_of(&[("flakes", "yes")]);
    let check = format!(
        "echo >> {runs}; echo 1..1; if grep -q yes flakes && [ $(($(wc -l < {runs}) % 2)) = 1 ]; \
         then echo not ok 1 coin; exit 1; fi; echo ok 1 coin",
        runs = project.elsewhere("runs")
    );
    let contract = open_contract(sh("tests", &check)).repeat(1);
    let outcome = project.attempt(contract.clone(), "touch other").await;
    expect(&outcome, Reason::AlreadyPassing, 0);
    assert_eq!(outcome.verdict().baseline[0].flaky, ["coin"]);

    let contract = contract.allow_passing_baseline(true).repeat(2);
    let outcome = project.attempt(contract.clone(), "touch other").await;
    expect(&outcome, Reason::CheckFailed, 1);
    assert!(outcome.verdict().message.contains("these flake in `tests`: coin"));
    expect(&project.attempt(contract, "echo no > flakes").await, Reason::ChecksPassed, 1);
}

#[tokio::test]
async fn the_user_and_the_agent_are_told_what_they_need() {
    let project = Project::new();
    let contract = contract()
        .writable(["lib/**"])
        .check(sh("secret", "echo hush; sh tests/run.sh").hidden(true));
    let outcome = project.gate().preflight(&contract).await.unwrap();
    expect(&outcome, Reason::DryRun, 0);
    let (report, verdict) = (outcome.report(), outcome.verdict());
    assert!(verdict.warnings.iter().any(|warning| warning.ends_with("matches these yet: lib/**")));
    let output = report.run_dir.join(verdict.baseline[0].output_file.as_ref().unwrap());
    assert_eq!(std::fs::read_to_string(output).unwrap(), "got 0\n");

    let prompt = project.prepare(&contract).await.prompt();
    assert!(prompt.contains("sh -c 'sh tests/run.sh'") && prompt.contains("clarification.md"));
    assert!(!prompt.contains("hush"));
}
