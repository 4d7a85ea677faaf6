use kumiki_ffi::kumiki_result::InvalidInput;
use kumiki_ffi::*;
use serde_json::{Value, json};

use crate::support::*;

fn execute(executor: &kumiki_executor, mode: u32, line: &str) -> Answer<(kumiki_execution, Value)> {
    judged(|status, out| kumiki_executor_execute(Some(executor), mode, line.into(), status, out))
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix utilities")]
fn each_line_has_its_status_and_its_record() {
    let dir = tempfile::tempdir().unwrap();
    let (log, switch) = (open_log(dir.path()), handle(|out| kumiki_kill_switch_new(out)).unwrap());
    let options =
        json!({"policy": {"allowOnly": ["printenv"]}, "env": {"WORD": "木組"}}).to_string();
    let executor =
        handle(|out| kumiki_executor_new((&options).into(), Some(&log), Some(&switch), out));
    let (executor, real) = (executor.unwrap(), kumiki_mode::Execute as u32);

    let (status, execution) = execute(&executor, real, "printenv WORD").unwrap();
    assert_eq!(
        (status, &execution["stdout"]["text"]),
        (kumiki_execution::Succeeded, &json!("木組\n"))
    );
    for (mode, line, expected) in [
        (real, "printenv NO_SUCH_VARIABLE", kumiki_execution::Failed),
        (real, "echo hello", kumiki_execution::Blocked),
        (real, "printenv 'WORD", kumiki_execution::Unparsable),
        (real, " ", kumiki_execution::Blank),
        (kumiki_mode::DryRun as u32, "printenv WORD", kumiki_execution::DryRun),
    ] {
        assert_eq!(execute(&executor, mode, line).unwrap().0, expected, "{line}");
    }
    assert_fails(execute(&executor, 0, "printenv WORD"), InvalidInput, "`mode`");
    answer(kumiki_kill_switch_abort(Some(&switch), "enough".into())).unwrap();
    assert_eq!(execute(&executor, real, "printenv WORD").unwrap().0, kumiki_execution::Aborted);
    let results = ["success", "error", "error", "error", "dry-run", "aborted"];
    assert_eq!(logged_results(dir.path()), results);
}

#[test]
#[cfg_attr(windows, ignore = "needs Unix utilities")]
fn options_set_a_time_limit_and_are_checked() {
    let new = |options: &str| handle(|out| kumiki_executor_new(options.into(), None, None, out));
    let executor = new(r#"{"timeoutMs": 1}"#).unwrap();
    let (status, _) = execute(&executor, kumiki_mode::Execute as u32, "sleep 600").unwrap();
    assert_eq!(status, kumiki_execution::TimedOut);
    assert_fails(new(r#"{"policy": {"allow": []}}"#), InvalidInput, "allow");
    assert_fails(new(r#"{"journalStarted": true}"#), InvalidInput, "needs a `log`");
    assert_fails(new(r#"{"dir": ""}"#), InvalidInput, "dir: the path is empty");
}
