//! What the agent is asked to do, and how its work is judged.

mod detect;
mod environment;
mod isolation;
mod judging;
#[cfg(feature = "proptest")]
pub(crate) mod strategies;
mod validate;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub(crate) use environment::variable_key;
pub use isolation::Pick;
pub(crate) use validate::PathRules;

use crate::gate::check::CheckSpec;
use crate::gate::sandbox::{ConfinementPolicy, Isolation, Network};
use crate::gate::tree::Digest;
use crate::gate::tree::platform::Canonical;
use crate::gate::verdict::millis;
use crate::{Error, Result, lenient, text};

/// A task, the files that may change for it, and the checks that decide.
///
/// [`detect`](Self::detect) works one out from a project. One can also be built, or read:
///
/// ```
/// use kumiki_agent_connector::gate::{CheckSpec, Contract};
///
/// let built = Contract::new("Make the tests pass.")
///     .writable(["src/**"])
///     .check(CheckSpec::command("tests", ["cargo", "test"]));
/// let read = Contract::from_json(
///     r#"{"task": "Make the tests pass.", "writable": ["src/**"],
///         "checks": [{"name": "tests", "command": ["cargo", "test"]}]}"#,
/// )?;
/// assert_eq!(built.digest(), read.digest());
/// # Ok::<(), kumiki_agent_connector::Error>(())
/// ```
///
/// Patterns are globs from the workspace's root: `*` stays within a directory, `**`
/// crosses them, a plain name covers all below it, and a leading `!` excludes.
/// Setters that take a list add to it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(
    default,
    deny_unknown_fields,
    rename_all = "camelCase",
    expecting = "a contract, which is a JSON object"
)]
pub struct Contract {
    pub(crate) task: String,
    pub(crate) writable: Vec<String>,
    pub(crate) checks: Vec<CheckSpec>,
    pub(crate) new_tests: Vec<String>,
    pub(crate) hidden_files: Vec<String>,
    pub(crate) hidden_paths: Vec<String>,
    pub(crate) carry: Vec<String>,
    pub(crate) caches: Vec<String>,
    pub(crate) outputs: Vec<String>,
    pub(crate) setup: Vec<String>,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) pass_env: Vec<String>,
    pub(crate) allow_passing_baseline: bool,
    #[serde(deserialize_with = "lenient::whole")]
    pub(crate) max_attempts: u32,
    #[serde(deserialize_with = "lenient::whole")]
    pub(crate) attempt_timeout_ms: u64,
    pub(crate) reset_tree: bool,
    pub(crate) feedback: bool,
    pub(crate) resume: bool,
    #[serde(deserialize_with = "lenient::whole")]
    pub(crate) provider_retries: u32,
    #[serde(deserialize_with = "lenient::optional_whole")]
    pub(crate) time_budget_ms: Option<u64>,
    #[serde(deserialize_with = "lenient::optional_whole")]
    pub(crate) token_budget: Option<u64>,
    pub(crate) confinement: ConfinementPolicy,
    #[serde(skip_serializing_if = "is_default")]
    lend: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    share_env: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) isolation: Isolation,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) expose: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) network: Network,
    #[serde(skip_serializing_if = "is_default")]
    pub(crate) pick: Pick,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    test_files: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    inline_tests: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    runner_files: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) update_dependencies: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) require_new_test: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) must_turn: Vec<String>,
    #[serde(deserialize_with = "lenient::whole", skip_serializing_if = "is_zero")]
    pub(crate) repeat: u32,
    /// The file that the contract was read from. The agent must not change that file, and must not
    /// read it if the contract has hidden checks.
    #[serde(skip)]
    pub(crate) source: Option<PathBuf>,
}

impl Default for Contract {
    fn default() -> Self {
        Self::new("")
    }
}

impl Contract {
    /// A contract for `task`. It still needs [`writable`](Self::writable) and a
    /// [`check`](Self::check).
    pub fn new(task: impl Into<String>) -> Self {
        Self {
            task: task.into(),
            writable: Vec::new(),
            checks: Vec::new(),
            new_tests: Vec::new(),
            hidden_files: Vec::new(),
            hidden_paths: Vec::new(),
            carry: Vec::new(),
            caches: Vec::new(),
            outputs: Vec::new(),
            setup: Vec::new(),
            env: BTreeMap::new(),
            pass_env: Vec::new(),
            allow_passing_baseline: false,
            max_attempts: 3,
            attempt_timeout_ms: 600_000,
            reset_tree: false,
            feedback: true,
            resume: true,
            provider_retries: 1,
            time_budget_ms: None,
            token_budget: None,
            confinement: ConfinementPolicy::Auto,
            lend: None,
            share_env: false,
            isolation: Isolation::default(),
            expose: Vec::new(),
            network: Network::default(),
            pick: Pick::default(),
            test_files: Vec::new(),
            inline_tests: Vec::new(),
            runner_files: Vec::new(),
            update_dependencies: false,
            require_new_test: false,
            must_turn: Vec::new(),
            repeat: 0,
            source: None,
        }
    }

    /// Reads and validates a contract file of up to 4 MiB, in UTF-8 or UTF-16.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let contract = Self::from_json(&text::format_1::read(path)?);
        let contract = contract
            .map_err(|error| Error::invalid_input(format_args!("{}: {error}", path.display())))?;
        Ok(Self { source: path.canonical().ok().filter(|path| path.is_file()), ..contract })
    }

    /// Parses and validates a contract, which may have comments and trailing commas. Errors
    /// name the field.
    pub fn from_json(json: &str) -> Result<Self> {
        let contract = Self::draft_from_json(json)?;
        contract.validate()?;
        Ok(contract)
    }

    /// Parses as [`from_json`](Self::from_json) does, but leaves validation to the start of a run.
    /// Use it for a contract that the program completes, for example with checks that are functions.
    pub fn draft_from_json(json: &str) -> Result<Self> {
        let invalid = |cause| Error::invalid_input(format_args!("invalid contract: {cause}"));
        let json = lenient::without_comments(json).map_err(|error| invalid(error.to_string()))?;
        // Serde would also take an array of the fields in order.
        if !json.trim_ascii_start().starts_with(b"{") {
            return Err(invalid("it must be a JSON object, beginning with `{`".into()));
        }
        let mut parser = serde_json::Deserializer::from_slice(&json);
        let contract: Self = serde_path_to_error::deserialize(&mut parser)
            .map_err(|error| invalid(error.to_string()))?;
        parser.end().map_err(|error| invalid(error.to_string()))?;
        Ok(contract)
    }

    /// Checks everything that does not depend on the workspace. The gate does so too.
    pub fn validate(&self) -> Result<()> {
        validate::validate(self).map(drop)
    }

    pub(crate) fn path_rules(&self) -> Result<PathRules> {
        validate::validate(self)
    }

    /// The hash that a verdict gives for this contract. It covers a custom check's name
    /// and settings, but not its code.
    pub fn digest(&self) -> Digest {
        Digest::of(self.to_json())
    }

    /// Every field, defaults included. A field added in a later release must be left out
    /// while it has its default, so that digests stay the same.
    pub(crate) fn to_json(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("a contract holds only strings, numbers and lists")
    }

    /// The paths that the agent may change. Everything else is taken from the snapshot.
    pub fn writable(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.writable.extend(strings(patterns));
        self
    }

    /// Adds a check. At least one must not be advisory.
    pub fn check(mut self, check: CheckSpec) -> Self {
        self.checks.push(check);
        self
    }

    /// Where the agent may add tests, without changing those that exist. The checks must
    /// pass without the new files, and then again with them. Default: nowhere.
    pub fn new_tests(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.new_tests.extend(strings(patterns));
        self
    }

    /// Files in the workspace that only hidden checks see. Default: none.
    pub fn hidden_files(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.hidden_files.extend(strings(patterns));
        self
    }

    /// Absolute paths outside the workspace that, under confinement, only hidden checks
    /// can read. Default: none.
    pub fn hidden_paths(mut self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.hidden_paths.extend(strings(paths));
        self
    }

    /// Lends the agent and the checks what the project's own `.gitignore` files cover, such as its
    /// environment and its build cache. Nothing that they write there is kept. Files that look like
    /// secrets are never lent.
    ///
    /// Default: true, unless the contract describes its environment with [`carry`](Self::carry),
    /// [`caches`](Self::caches) or [`setup`](Self::setup).
    pub fn lend(self, lend: bool) -> Self {
        Self { lend: Some(lend), ..self }
    }

    pub(crate) fn lends(&self) -> bool {
        self.lend
            .unwrap_or(self.carry.is_empty() && self.caches.is_empty() && self.setup.is_empty())
    }

    /// Ignored paths, or patterns such as `**/node_modules`, that every tree gets a copy of as they
    /// were at the start. Default: none.
    pub fn carry(mut self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.carry.extend(strings(paths));
        self
    }

    /// Build caches, such as `target`. The baseline fills them, and each later check gets
    /// a copy to throw away. Default: none.
    pub fn caches(mut self, dirs: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.caches.extend(strings(dirs));
        self
    }

    /// Files that the checks themselves write, such as a lock file or a program. They are not
    /// rehashed, and one that is not in the snapshot is never released. Default: none.
    pub fn outputs(mut self, patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.outputs.extend(strings(patterns));
        self
    }

    /// A command that runs first in each check's tree and in the agent's, such as `npm ci`.
    /// Default: none.
    pub fn setup(mut self, command: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.setup = strings(command).collect();
        self
    }

    /// Sets a variable for the checks.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Gives the agent the variables of [`env`](Self::env) too, so that it can run the checks as the
    /// gate does. Default: false, because those variables may hold secrets.
    pub fn share_env(self, share_env: bool) -> Self {
        Self { share_env, ..self }
    }

    /// Host variables that checks get, beyond `PATH` and the usual toolchain homes.
    pub fn pass_env(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.pass_env.extend(strings(names));
        self
    }

    /// Lets the agent start although the checks already pass, as for a refactoring.
    /// Default: false.
    pub fn allow_passing_baseline(self, allow_passing_baseline: bool) -> Self {
        Self { allow_passing_baseline, ..self }
    }

    /// From 1 to 100. Default: 3.
    pub fn max_attempts(self, max_attempts: u32) -> Self {
        Self { max_attempts, ..self }
    }

    /// How long the agent may work on each attempt. Default: 10 minutes.
    pub fn attempt_timeout(self, timeout: Duration) -> Self {
        Self { attempt_timeout_ms: millis(timeout), ..self }
    }

    /// Starts each attempt from the snapshot instead of the last attempt's work.
    /// Default: false.
    pub fn reset_tree(self, reset_tree: bool) -> Self {
        Self { reset_tree, ..self }
    }

    /// Puts an attempt's failures into the next prompt. Default: true.
    pub fn feedback(self, feedback: bool) -> Self {
        Self { feedback, ..self }
    }

    /// Continues the agent's conversation, if it can and the tree is kept. Default: true.
    pub fn resume(self, resume: bool) -> Self {
        Self { resume, ..self }
    }

    /// How often in one run to try again after a rate limit or a provider's error, up to
    /// 10. These tries use no attempt. Default: 1.
    pub fn provider_retries(self, provider_retries: u32) -> Self {
        Self { provider_retries, ..self }
    }

    /// No agent works past this time from the start of the run. Default: no limit.
    pub fn time_budget(self, budget: Duration) -> Self {
        Self { time_budget_ms: Some(millis(budget)), ..self }
    }

    /// No attempt starts once the agent has reported this many tokens. Default: no limit.
    pub fn token_budget(self, tokens: u64) -> Self {
        Self { token_budget: Some(tokens), ..self }
    }

    /// Default: [`ConfinementPolicy::Auto`].
    pub fn confinement(self, confinement: ConfinementPolicy) -> Self {
        Self { confinement, ..self }
    }
}

/// Members that were added after the first release are not serialized while they have their default
/// value, so that the digests of older contracts stay the same.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

fn strings(items: impl IntoIterator<Item = impl Into<String>>) -> impl Iterator<Item = String> {
    items.into_iter().map(Into::into)
}
