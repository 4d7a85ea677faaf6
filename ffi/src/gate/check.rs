//! Checks that the host writes.

use std::ffi::c_void;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use kumiki::agent_connector::gate::{Check, CheckSpec, Finding, async_trait};
use serde::Deserialize;

use super::contract::kumiki_contract;
use crate::boundary::{entry, required};
use crate::callbacks::{AnswerSlot, UserData, kumiki_free_callback, on_own_thread};
use crate::result::{Result, kumiki_result};
use crate::text::{Lent, kumiki_text};

/// One run of a check. The callback borrows it until the callback returns, and must not free it.
#[derive(Debug)]
pub struct kumiki_check {
    finding: AnswerSlot<Finding>,
    is_cancelled: Arc<AtomicBool>,
}

/// Judges the tree in the directory `root`, which is a fresh copy that is deleted afterwards. The
/// callback answers with `kumiki_check_pass`, `kumiki_check_fail` or `kumiki_check_undecided`.
/// Returning without an answer leaves the check undecided.
///
/// The callback runs for the baseline and for each attempt. It runs in the host, unconfined, on a
/// thread of its own. It may block, and may call the library.
pub type kumiki_check_callback =
    Option<extern "C" fn(user_data: *mut c_void, check: &kumiki_check, root: kumiki_text<'_>)>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct CheckSettings {
    name: String,
    timeout_ms: Option<u64>,
    #[serde(default)]
    hidden: bool,
    #[serde(default)]
    advisory: bool,
}

/// Adds `callback` as the check `{name, timeoutMs?, hidden?, advisory?}`, for runs that begin from
/// now on. The contract's hash covers these settings, but not the code.
///
/// The library owns `user_data` from here on, even if this fails. It calls the optional
/// `free_user_data` exactly once, when the contract and its runs have been freed and the callback
/// is not running.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_contract_add_check(
    contract: Option<&kumiki_contract>,
    spec: kumiki_text<'_>,
    callback: kumiki_check_callback,
    user_data: *mut c_void,
    free_user_data: kumiki_free_callback,
) -> kumiki_result {
    entry(|| {
        let user_data = Arc::new(UserData { pointer: user_data, free: free_user_data });
        let contract = required(contract, "contract")?;
        let CheckSettings { name, timeout_ms, hidden, advisory } = spec.object("spec")?;
        let host = HostCheck { callback: required(callback, "callback")?, user_data };
        let check = CheckSpec::custom(name, host).hidden(hidden).advisory(advisory);
        let timeout = timeout_ms.map(Duration::from_millis);
        contract.add_check(timeout.into_iter().fold(check, CheckSpec::timeout));
        Ok(())
    })
}

/// Answers that the tree is good. Only the first answer counts.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_check_pass(check: Option<&kumiki_check>) -> kumiki_result {
    answer(check, || Ok(Finding::pass()))
}

/// Answers that the tree is not good. Unless the check is hidden, the agent is shown `output`.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_check_fail(
    check: Option<&kumiki_check>,
    output: kumiki_text<'_>,
) -> kumiki_result {
    answer(check, || output.str("output").map(Finding::fail))
}

/// Answers that the check could not decide. The agent's work is never rejected for that.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_check_undecided(
    check: Option<&kumiki_check>,
    why: kumiki_text<'_>,
) -> kumiki_result {
    answer(check, || why.str("why").map(Finding::undecided))
}

/// Whether the check has timed out or its run was aborted, so that nobody waits for its answer and
/// its tree may be gone. A slow check should poll this. Null gives true.
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_check_is_cancelled(check: Option<&kumiki_check>) -> bool {
    check.is_none_or(|check| check.is_cancelled.load(Ordering::Relaxed))
}

fn answer(check: Option<&kumiki_check>, read: impl FnOnce() -> Result<Finding>) -> kumiki_result {
    entry(|| required(check, "check")?.finding.fill("check", read))
}

#[derive(Clone)]
struct HostCheck {
    callback: extern "C" fn(*mut c_void, &kumiki_check, kumiki_text<'_>),
    user_data: Arc<UserData>,
}

#[async_trait]
impl Check for HostCheck {
    async fn judge(&self, root: &Path) -> Finding {
        let Some(root) = root.to_str().map(Lent::new) else {
            return Finding::undecided("the path of the check's tree is not UTF-8");
        };
        let cancel = CancelOnDrop(Arc::default());
        let check = kumiki_check { finding: AnswerSlot::new(), is_cancelled: cancel.0.clone() };
        let host = self.clone();
        let finding = on_own_thread(move || {
            (host.callback)(host.user_data.pointer, &check, root.text());
            check.finding.take("callback").unwrap_or_else(Finding::undecided)
        });
        finding.await.unwrap_or_else(|cause| {
            Finding::undecided(format!("the callback could not run: {cause}"))
        })
    }
}

/// Marks a check as cancelled when the gate stops waiting for it and drops its future.
struct CancelOnDrop(Arc<AtomicBool>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
