use std::time::Duration;

use proptest::collection::{btree_set, vec};
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;

use super::Contract;
use crate::gate::check::CheckSpec;
use crate::strategies::prompt;

/// Valid contracts that are safe to run in any workspace.
///
/// Each lets the agent write `src/**`, and perhaps more. Its required checks pass once the file
/// `src/done` exists; advisory ones may never pass.
pub fn contract() -> impl Strategy<Value = Contract> {
    let patterns =
        select(&["docs/", "*.md", "lib/**/*.rs", "app/[id]/page.tsx", "!src/generated"][..]);
    let switches = any::<[bool; 4]>();
    let limits = (1..=4_u32, 60..=600_u64, option::of(1_000_000..u64::MAX));
    (prompt(), vec(patterns, 0..3), checks(), switches, limits).prop_map(
        |(
            task,
            patterns,
            checks,
            [reset, feedback, resume, allow_passing],
            (attempts, seconds, tokens),
        )| {
            let contract = Contract::new(task)
                .writable(["src/**"])
                .writable(patterns)
                .reset_tree(reset)
                .feedback(feedback)
                .resume(resume)
                .allow_passing_baseline(allow_passing)
                .max_attempts(attempts)
                .attempt_timeout(Duration::from_secs(seconds));
            let contract = tokens.into_iter().fold(contract, Contract::token_budget);
            checks.into_iter().fold(contract, Contract::check)
        },
    )
}

fn checks() -> impl Strategy<Value = Vec<CheckSpec>> {
    (btree_set("[a-z][a-z -]{0,11}", 1..4), any::<[(bool, bool); 3]>()).prop_map(
        |(names, kinds)| {
            let check = |(index, (name, (hidden, advisory))): (usize, (String, (bool, bool)))| {
                let advisory = advisory && index > 0;
                let file = if advisory { "polished" } else { "done" };
                let check = match cfg!(windows) {
                    true => {
                        CheckSpec::command(name, ["cmd", "/d", "/c", &format!(r"type src\{file}")])
                    }
                    false => CheckSpec::command(name, ["test", "-f", &format!("src/{file}")]),
                };
                check.hidden(hidden).advisory(advisory)
            };
            names.into_iter().zip(kinds).enumerate().map(check).collect()
        },
    )
}

#[cfg(test)]
mod tests {
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() })]

        #[test]
        fn a_contract_is_valid_and_survives_json(contract in contract()) {
            let read = Contract::from_json(&serde_json::to_string_pretty(&contract)?)?;
            prop_assert_eq!(read.digest(), contract.digest());
        }
    }
}
