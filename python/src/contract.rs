//! Contracts, whose checks may be Python functions.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use kumiki::agent_connector::gate::{
    self, Canary, Check, CheckSpec, ConfinementPolicy, Finding, Isolation, NetworkRule, Pick,
    async_trait,
};
use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::json;

use crate::error::Result;
use crate::json::{self, Maybe, Seconds};
use crate::port::Link;

/// A contract and its amendments. The amendments are applied anew for each run, because a check
/// that is a Python function must send its question through that run's own link.
#[pyclass(frozen, module = "kumiki._native")]
pub(crate) struct Contract {
    base: gate::Contract,
    amendments: Vec<Amendment>,
}

#[pymethods]
impl Contract {
    #[new]
    fn new(task: String) -> Self {
        Self::from(gate::Contract::new(task))
    }

    #[staticmethod]
    fn detect(py: Python<'_>, workspace: PathBuf, task: String) -> Result<Self> {
        Ok(py.detach(|| gate::Contract::detect(workspace, task))?.into())
    }

    #[staticmethod]
    fn load(py: Python<'_>, path: PathBuf) -> Result<Self> {
        Ok(py.detach(|| gate::Contract::load(path))?.into())
    }

    #[staticmethod]
    fn from_json(json: &str) -> Result<Self> {
        Ok(gate::Contract::from_json(json)?.into())
    }

    fn amend(&self, settings: &str) -> Result<Self> {
        let mut amendments = self.amendments.clone();
        amendments.push(json::read(settings)?);
        let amended = Self { base: self.base.clone(), amendments };
        amended.for_run(None).validate()?;
        Ok(amended)
    }

    fn to_json(&self) -> Result<String> {
        json::write(&self.for_run(None))
    }

    fn digest(&self) -> String {
        self.for_run(None).digest().to_string()
    }
}

impl From<gate::Contract> for Contract {
    fn from(base: gate::Contract) -> Self {
        Self { base, amendments: Vec::new() }
    }
}

impl Contract {
    /// The contract with its amendments applied. Its function checks are called through `link`.
    pub(crate) fn for_run(&self, link: Option<&Link>) -> gate::Contract {
        let amendments = self.amendments.iter().cloned();
        amendments.fold(self.base.clone(), |contract, amendment| amendment.apply(contract, link))
    }
}

/// Declares optional settings that are named after a builder's setters, and the method that calls
/// the setter of each one that was given.
macro_rules! settings {
    ($name:ident for $builder:ty { $($setter:ident: $type:ty,)* } and { $($own:ident: $own_type:ty,)* }) => {
        #[derive(Clone, Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        struct $name {
            $($setter: Option<$type>,)*
            $($own: $own_type,)*
        }

        impl $name {
            fn call_setters(&mut self, builder: $builder) -> $builder {
                builder$(.maybe(self.$setter.take(), <$builder>::$setter))*
            }
        }
    };
}

settings!(Amendment for gate::Contract {
    writable: Vec<String>,
    new_tests: Vec<String>,
    test_files: Vec<String>,
    inline_tests: Vec<String>,
    runner_files: Vec<String>,
    require_new_test: bool,
    must_turn: Vec<String>,
    update_dependencies: bool,
    repeat: u32,
    hidden_files: Vec<String>,
    hidden_paths: Vec<String>,
    lend: bool,
    carry: Vec<String>,
    caches: Vec<String>,
    outputs: Vec<String>,
    setup: Vec<String>,
    pass_env: Vec<String>,
    share_env: bool,
    allow_passing_baseline: bool,
    max_attempts: u32,
    reset_tree: bool,
    feedback: bool,
    resume: bool,
    provider_retries: u32,
    token_budget: u64,
    confinement: ConfinementPolicy,
    isolation: Isolation,
    expose: Vec<String>,
    agent_network: NetworkRule,
    check_network: NetworkRule,
    pick: Pick,
} and {
    checks: Vec<CheckSettings>,
    env: BTreeMap<String, String>,
    attempt_timeout: Option<Seconds>,
    time_budget: Option<Seconds>,
});

impl Amendment {
    fn apply(mut self, contract: gate::Contract, link: Option<&Link>) -> gate::Contract {
        let mut contract = self
            .call_setters(contract)
            .maybe(self.attempt_timeout, |contract, limit| contract.attempt_timeout(limit.0))
            .maybe(self.time_budget, |contract, limit| contract.time_budget(limit.0));
        for (name, value) in self.env {
            contract = contract.env(name, value);
        }
        self.checks.into_iter().fold(contract, |contract, check| contract.check(check.spec(link)))
    }
}

settings!(CheckSettings for CheckSpec {
    dir: String,
    hidden: bool,
    advisory: bool,
    pass_codes: Vec<i32>,
    fail_codes: Vec<i32>,
    undecided_codes: Vec<i32>,
    track_tests: bool,
    test_ids: Vec<String>,
    min_tests: u64,
    tests_may_vanish: Vec<String>,
    tolerate_failures: bool,
    canary: Canary,
    test_report: String,
} and {
    name: String,
    command: Option<Vec<String>>,
    timeout: Option<Seconds>,
});

impl CheckSettings {
    fn spec(mut self, link: Option<&Link>) -> CheckSpec {
        let name = self.name.clone();
        let spec = match self.command.take() {
            Some(command) => CheckSpec::command(name, command),
            None => CheckSpec::custom(name.clone(), FunctionCheck { name, link: link.cloned() }),
        };
        self.call_setters(spec).maybe(self.timeout, |spec, limit| spec.timeout(limit.0))
    }
}

struct FunctionCheck {
    name: String,
    link: Option<Link>,
}

#[derive(Deserialize)]
#[serde(tag = "status", rename_all = "kebab-case")]
enum Answer {
    Passed,
    Failed { message: String },
    Undecided { message: String },
}

#[async_trait]
impl Check for FunctionCheck {
    async fn judge(&self, root: &Path) -> Finding {
        let Some(link) = &self.link else {
            return Finding::undecided("a Python function can be called only during a run");
        };
        match link.ask(json!({"check": self.name, "tree": root.to_string_lossy()})).await {
            Ok(Answer::Passed) => Finding::pass(),
            Ok(Answer::Failed { message }) => Finding::fail(message),
            Ok(Answer::Undecided { message }) => Finding::undecided(message),
            Err(error) => Finding::undecided(error.to_string()),
        }
    }
}
