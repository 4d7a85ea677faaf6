use crate::project::*;
use crate::suite::*;

const FIX_BOTH: &str = "sed -i s/41/42/ src/lib.rs src/main.rs";
const FIX_ONE_DELETE_ONE: &str = "sed -i s/41/42/ src/lib.rs; sed -i /hard/d src/main.rs";

fn two_suites() -> Project {
    project_of(&[
        ("Cargo.toml", "[package]\nname = \"p\"\nedition = \"2024\"\n[workspace]\n"),
        (".gitignore", "target\nCargo.lock\n"),
        ("Makefile", "test:\n\t@cargo --offline test -q -- --test-threads=2\n"),
        (
            "src/lib.rs",
            "#[test] fn easy() { assert_eq!(41, 42); }\n#[test] #[ignore] fn slow() {}\n\
             #[test] #[should_panic] fn refuses() { panic!() }\n",
        ),
        ("src/main.rs", "fn main() {}\n#[test] fn hard() { assert_eq!(41, 42); }\n"),
    ])
}

#[tokio::test]
async fn every_suite_is_reached_and_named_although_cargo_is_quiet() {
    let check = sh("tests", "cargo --offline test -q -- --test-threads=2").test_ids(["refuses"]);
    let outcome = judge(&two_suites(), open_contract(check), &[FIX_ONE_DELETE_ONE], FIX_BOTH).await;
    assert_counts(&outcome, [1, 2, 1], [3, 0, 1]);
    assert_baseline_names(&outcome, "these tests failed: easy, hard");
}

#[tokio::test]
#[ignore = "needs cargo-nextest and make"]
async fn nextest_and_cargo_behind_make() {
    for command in ["make test", "cargo nextest run --offline -j1", "cargo nextest r --retries 1"] {
        let outcome =
            judge(&two_suites(), with_runners(command), &[FIX_ONE_DELETE_ONE], FIX_BOTH).await;
        assert_counts(&outcome, [1, 2, 1], [3, 0, 1]);
    }
}
