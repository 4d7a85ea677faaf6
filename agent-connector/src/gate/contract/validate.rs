//! Everything that can be wrong with a contract, by field.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::path::Path;

use super::Contract;
use crate::gate::check::CheckSpec;
use crate::gate::tree::{Patterns, RelPath};
use crate::{Error, Result};

const MAX_CHECKS: usize = 100;
const MAX_NAME_BYTES: usize = 200;

/// A contract's paths and patterns, ready for use.
#[derive(Clone, Debug)]
pub(crate) struct PathRules {
    pub writable: Patterns,
    pub new_tests: Patterns,
    pub hidden: Patterns,
    pub outputs: Patterns,
    pub carry: Vec<RelPath>,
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

    within("maxAttempts", contract.max_attempts.into(), 1..=100)?;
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

    let rules = PathRules {
        writable: patterns("writable", &contract.writable)?,
        new_tests: patterns("newTests", &contract.new_tests)?,
        hidden: patterns("hiddenFiles", &contract.hidden_files)?,
        outputs: patterns("outputs", &contract.outputs)?,
        carry: paths("carry", &contract.carry)?,
        caches: paths("caches", &contract.caches)?,
    };
    let apart: Vec<_> = rules.carry.iter().chain(&rules.caches).collect();
    for (index, path) in apart.iter().enumerate() {
        if let Some(other) =
            apart[..index].iter().find(|other| path.is_within(other) || other.is_within(path))
        {
            let field = if index < rules.carry.len() { "carry" } else { "caches" };
            return Err(Contract::invalid(field, format_args!("`{path}` overlaps `{other}`")));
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
    let all = [&codes.pass[..], &codes.fail, &codes.undecided].concat();
    for (index, code) in all.iter().enumerate() {
        require(
            !all[..index].contains(code),
            field("exitCodes"),
            format_args!("{code} is listed twice"),
        )?;
    }
    match check.problem_with_tests() {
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

fn patterns(field: &str, list: &[String]) -> Result<Patterns> {
    Patterns::new(list)
        .map_err(|(index, problem)| Contract::invalid(format_args!("{field}[{index}]"), problem))
}

fn paths(field: &str, list: &[String]) -> Result<Vec<RelPath>> {
    list.iter().enumerate().map(|(index, text)| path(format!("{field}[{index}]"), text)).collect()
}

fn path(field: String, text: &str) -> Result<RelPath> {
    let plain = text.trim().trim_end_matches("/**");
    require(!plain.contains('*'), &field, format_args!("`{text}` must be a path, not a pattern"))?;
    let inside = RelPath::parse(plain).filter(|path| !path.as_path().starts_with(".git"));
    inside.ok_or_else(|| {
        Contract::invalid(field, format_args!("`{text}` is not a path inside the workspace"))
    })
}
