//! Reading and detecting contracts.

use std::mem::{self, MaybeUninit};
use std::sync::{Mutex, PoisonError};

use kumiki::agent_connector::gate::{CheckSpec, Contract};
use serde::Deserialize;

use crate::boundary::{entry, free, output, required};
use crate::json::{write_json, write_text};
use crate::result::kumiki_result;
use crate::text::{kumiki_string, kumiki_text};

/// A task, the files that may change for it, and the checks that decide.
#[derive(Debug)]
pub struct kumiki_contract(Mutex<Contract>);

impl kumiki_contract {
    fn new(contract: Contract) -> Self {
        Self(Mutex::new(contract))
    }

    /// A copy, so that a run is not affected by checks that are added later.
    pub(crate) fn get(&self) -> Contract {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    pub(super) fn add_check(&self, check: CheckSpec) {
        let mut contract = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *contract = mem::take(&mut *contract).check(check);
    }
}

/// Reads and validates `{task, writable, checks, ...}`. The text may have comments and trailing
/// commas.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_contract_parse(
    json: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<Option<Box<kumiki_contract>>>>,
) -> kumiki_result {
    entry(|| {
        let out = output(out, "out")?;
        *out = Some(Box::new(kumiki_contract::new(Contract::from_json(json.str("json")?)?)));
        Ok(())
    })
}

/// Reads and validates a contract file. The gate then keeps the agent from changing that file.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_contract_load(
    path: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<Option<Box<kumiki_contract>>>>,
) -> kumiki_result {
    entry(|| {
        let out = output(out, "out")?;
        *out = Some(Box::new(kumiki_contract::new(Contract::load(path.path("path")?)?)));
        Ok(())
    })
}

/// Reads a contract that is not complete yet, such as one whose checks will all come from
/// `kumiki_contract_add_check`, or the settings for a Plan-Execute-Verify job that has a plan. The
/// text may have comments and trailing commas. The contract is validated when a run begins.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_contract_draft(
    json: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<Option<Box<kumiki_contract>>>>,
) -> kumiki_result {
    entry(|| {
        let out = output(out, "out")?;
        *out = Some(Box::new(kumiki_contract::new(Contract::draft_from_json(json.str("json")?)?)));
        Ok(())
    })
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct DetectOptions {
    must_turn: Vec<String>,
    allow_passing_baseline: Option<bool>,
}

/// Works out a contract for `task` from the project in `workspace`: its test commands, and which
/// files are tests. The optional `options` are `{mustTurn?, allowPassingBaseline?}`. For any other
/// change, edit what `kumiki_contract_to_json` gives, and parse that.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_contract_detect(
    workspace: kumiki_text<'_>,
    task: kumiki_text<'_>,
    options: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<Option<Box<kumiki_contract>>>>,
) -> kumiki_result {
    entry(|| {
        let out = output(out, "out")?;
        let DetectOptions { must_turn, allow_passing_baseline } = options.options("options")?;
        let contract = Contract::detect(workspace.path("workspace")?, task.str("task")?)?;
        let contract = allow_passing_baseline
            .into_iter()
            .fold(contract.must_turn(must_turn), Contract::allow_passing_baseline);
        contract.validate()?;
        *out = Some(Box::new(kumiki_contract::new(contract)));
        Ok(())
    })
}

/// The contract as JSON, defaults included. A check that is a callback has an empty `command`, so
/// a contract with one cannot be parsed back.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_contract_to_json(
    contract: Option<&kumiki_contract>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| write_json(output(out, "out")?, || Ok(required(contract, "contract")?.get())))
}

/// The `contractHash` that verdicts give for this contract, which ties a receipt to it.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_contract_hash(
    contract: Option<&kumiki_contract>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| write_text(output(out, "out")?, || Ok(required(contract, "contract")?.get().digest())))
}

/// Frees a contract.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_contract_free(contract: Option<Box<kumiki_contract>>) {
    free(contract);
}
