//! Everything that can be wrong with a contract, by field.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;

use super::Contract;
use crate::gate::check::CheckSpec;
use crate::gate::tree::{Patterns, RelPath};
use crate::{Error, Result};

const MAX_CHECKS: usize = 100;
const MAX_NAME_BYTES: usize = 200;
const MAX_PATH_BYTES: usize = 4096;

/// A contract's paths and patterns, ready for use.
#[derive(Clone, Debug)]
pub(crate) struct PathRules {
    pub writable: Patterns,
    pub new_tests: Patterns,
    pub test_files: Patterns,
    pub inline_tests: Patterns,
    pub runner_files: Patterns,
    pub hidden: Patterns,
    pub outputs: Patterns,
    /// The members of `carry` that are plain paths.
    pub carry: Vec<RelPath>,
    pub carry_patterns: Patterns,
    pub caches: Vec<RelPath>,
}

impl Contract {
    pub(crate) fn invalid(field: impl Display, problem: impl Display) -> Error {
        Error::invalid_input(format_args!("invalid contract: {field}: {problem}"))
    }
}

fn require(holds: bool, field: impl Display, problem: impl Display) -> Result<()> {
    if holds { Ok(()) } else { Err(Contract::invalid(field, problem)) }
}

pub(super) fn validate(contract: &Contract) -> Result<PathRules> {
    require(!contract.task.trim().is_empty(), "task", "it is missing or empty")?;
    let allows = |pattern: &String| !pattern.trim_start().starts_with('!');
    require(contract.writable.iter().any(allows), "writable", "it needs at least one pattern")?;
    validate_checks(contract)?;
    contract.validate_isolation()?;

    within("maxAttempts", contract.max_attempts.into(), 1..=100)?;
    within("repeat", contract.repeat.into(), 0..=20)?;
    require(
        !contract.must_turn.iter().any(|id| id.trim().is_empty()),
        "mustTurn",
        "an id is empty",
    )?;
    let has_tests = contract.lets_tests_be_edited() || !contract.new_tests.is_empty();
    let problem =
        "it needs `testFiles`, `inlineTests` or `newTests`, to tell which files are tests";
    require(has_tests || !contract.require_new_test, "requireNewTest", problem)?;
    within("providerRetries", contract.provider_retries.into(), 0..=10)?;
    positive("attemptTimeoutMs", Some(contract.attempt_timeout_ms))?;
    positive("timeBudgetMs", contract.time_budget_ms)?;
    positive("tokenBudget", contract.token_budget)?;
    if !contract.setup.is_empty() {
        command("setup", &contract.setup)?;
    }
    let names = contract.env.keys().map(|name| ("env", name));
    for (field, name) in names.chain(contract.pass_env.iter().map(|name| ("passEnv", name))) {
        require(
            !name.is_empty() && !name.contains(['=', '\0']),
            field,
            format_args!("`{name}` is not a variable's name"),
        )?;
    }
    require(
        !contract.env.values().any(|value| value.contains('\0')),
        "env",
        "a value has a NUL character",
    )?;
    for (index, path) in contract.hidden_paths.iter().enumerate() {
        let problem =
            format_args!("`{path}` is not absolute; files in the workspace go in `hiddenFiles`");
        require(Path::new(path).is_absolute(), format_args!("hiddenPaths[{index}]"), problem)?;
    }

    let is_pattern = |text: &&String| {
        text.trim().trim_end_matches("/**").contains(['*', '{', '?']) || text.starts_with('!')
    };
    let carried = contract.carry.iter().enumerate();
    let carry_patterns = contract
        .carry
        .iter()
        .filter(is_pattern)
        .map(|text| text.trim().trim_end_matches("/**").trim_end_matches('/').to_owned());
    let rules = PathRules {
        writable: patterns("writable", Patterns::new(&contract.writable))?,
        new_tests: patterns("newTests", Patterns::new(&contract.new_tests))?,
        test_files: patterns("testFiles", Patterns::new(&contract.test_files))?,
        inline_tests: patterns("inlineTests", Patterns::new(&contract.inline_tests))?,
        runner_files: patterns("runnerFiles", Patterns::new(&contract.runner_files))?,
        hidden: patterns("hiddenFiles", Patterns::covering(&contract.hidden_files))?,
        outputs: patterns("outputs", Patterns::new(&contract.outputs))?,
        carry: paths("carry", carried.filter(|(_, text)| !is_pattern(text)))?,
        carry_patterns: Patterns::new(&Vec::from_iter(carry_patterns))
            .map_err(|(_, problem)| Contract::invalid("carry", problem))?,
        caches: paths("caches", contract.caches.iter().enumerate())?,
    };
    let mut apart = BTreeSet::new();
    for (field, list) in [("carry", &rules.carry), ("caches", &rules.caches)] {
        for path in list {
            let above = path.parents().chain([path.clone()]).find(|other| apart.contains(other));
            if let Some(other) = above.or_else(|| apart.range(path.below()).next().cloned()) {
                return Err(Contract::invalid(field, format_args!("`{path}` overlaps `{other}`")));
            }
            apart.insert(path.clone());
        }
    }
    Ok(rules)
}

fn validate_checks(contract: &Contract) -> Result<()> {
    let checks = &contract.checks;
    require(
        checks.iter().any(|check| !check.advisory),
        "checks",
        "it needs at least one check that is not advisory",
    )?;
    require(
        checks.len() <= MAX_CHECKS,
        "checks",
        format_args!("there are more than {MAX_CHECKS}"),
    )?;
    for (index, check) in checks.iter().enumerate() {
        let is_first = checks[..index].iter().all(|earlier| earlier.name != check.name);
        require(
            is_first,
            format_args!("checks[{index}].name"),
            format_args!("`{}` is used twice", check.name),
        )?;
        validate_check(check, |field| format!("checks[{index}].{field}"))?;
    }
    for (field, list) in
        [("hiddenFiles", &contract.hidden_files), ("hiddenPaths", &contract.hidden_paths)]
    {
        require(
            list.is_empty() || checks.iter().any(|check| check.hidden),
            field,
            "no check is hidden",
        )?;
    }
    Ok(())
}

fn validate_check(check: &CheckSpec, field: impl Fn(&str) -> String) -> Result<()> {
    require(!check.name.trim().is_empty(), field("name"), "it is empty")?;
    require(
        check.name.len() <= MAX_NAME_BYTES,
        field("name"),
        format_args!("it is over {MAX_NAME_BYTES} bytes"),
    )?;
    if check.custom.is_none() {
        command(field("command"), &check.command)?;
    }
    positive(field("timeoutMs"), Some(check.timeout_ms))?;
    let codes = &check.exit_codes;
    require(
        !codes.pass.is_empty(),
        field("exitCodes.pass"),
        "it is empty, so the check could never pass",
    )?;
    let mut seen = BTreeSet::new();
    for code in codes.pass.iter().chain(&codes.fail).chain(&codes.undecided) {
        require(seen.insert(code), field("exitCodes"), format_args!("{code} is listed twice"))?;
    }
    match check.problem() {
        Some((member, problem)) => Err(Contract::invalid(field(member), problem)),
        None => Ok(()),
    }
}

fn command(field: impl Display, words: &[String]) -> Result<()> {
    require(
        words.first().is_some_and(|program| !program.trim().is_empty()),
        &field,
        "it names no program",
    )?;
    require(!words.iter().any(|word| word.contains('\0')), &field, "it has a NUL character")
}

fn within(field: &str, value: u64, range: RangeInclusive<u64>) -> Result<()> {
    require(
        range.contains(&value),
        field,
        format_args!("{value} is not from {} to {}", range.start(), range.end()),
    )
}

fn positive(field: impl Display, value: Option<u64>) -> Result<()> {
    require(value != Some(0), field, "it must be more than 0")
}

fn patterns(field: &str, read: Result<Patterns, (usize, String)>) -> Result<Patterns> {
    read.map_err(|(index, problem)| Contract::invalid(format_args!("{field}[{index}]"), problem))
}

fn paths<'a>(field: &str, list: impl Iterator<Item = (usize, &'a String)>) -> Result<Vec<RelPath>> {
    list.map(|(index, text)| path(format!("{field}[{index}]"), text)).collect()
}

fn path(field: String, text: &str) -> Result<RelPath> {
    let plain = text.trim().trim_end_matches("/**");
    require(
        plain.len() <= MAX_PATH_BYTES,
        &field,
        format_args!("it is over {MAX_PATH_BYTES} bytes"),
    )?;
    require(!plain.contains('*'), &field, format_args!("`{text}` must be a path, not a pattern"))?;
    let inside = RelPath::parse(plain).filter(|path| !path.is_in_git_dir());
    inside.ok_or_else(|| {
        Contract::invalid(field, format_args!("`{text}` is not a path inside the workspace"))
    })
}
