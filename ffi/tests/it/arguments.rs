use std::mem::{MaybeUninit, transmute};
use std::ptr;

use kumiki_ffi::kumiki_result::{InvalidInput, InvalidUtf8, NotFound, NullArgument};
use kumiki_ffi::*;
use serde_json::json;

use crate::support::*;

#[test]
fn null_is_an_error_that_names_the_argument() {
    assert_fails(json(|out| kumiki_dimension_of(none(), out)), NullArgument, "`unit`");
    assert_fails(json(|out| kumiki_log_append(None, "{}".into(), out)), NullArgument, "`log`");
    assert_fails(answer(kumiki_pinout(None)), NullArgument, "`out`");
    assert_fails(answer(kumiki_call_reply(None, "1".into())), NullArgument, "`call`");
    assert!(kumiki_call_is_cancelled(None) && kumiki_call_catalog(None).is_none());
    // SAFETY: null is allowed.
    let text = unsafe { kumiki_text_of(ptr::null()) };
    assert_fails(value(|out| kumiki_value_parse(text, out)), NullArgument, "`text`");
}

#[test]
fn one_null_out_parameter_does_not_spare_the_other() {
    let request = "{}".into();
    assert_fails(value(|it| kumiki_logic_completeness(request, it, None)), NullArgument, "`out`");
    assert_fails(json(|it| kumiki_logic_completeness(request, None, it)), NullArgument, "complete");
}

#[test]
fn nothing_is_done_for_a_caller_who_cannot_be_told() {
    let dir = tempfile::tempdir().unwrap();
    let log = open_log(dir.path());
    let event = r#"{"actor": "a", "action": "b", "result": "success"}"#.into();
    assert_fails(answer(kumiki_log_append(Some(&log), event, None)), NullArgument, "`out`");
    assert_eq!(json(|out| kumiki_log_append(Some(&log), event, out)).unwrap()["seq"], 0);
}

#[test]
fn freeing_null_does_nothing_and_keeps_the_message() {
    let failed = kumiki_dimension_of(none(), Some(&mut MaybeUninit::uninit()));
    kumiki_string_free(kumiki_string::default());
    kumiki_log_free(None);
    kumiki_signer_free(None);
    kumiki_catalog_builder_free(None);
    kumiki_catalog_free(None);
    kumiki_server_free(None);
    kumiki_kill_switch_free(None);
    kumiki_agent_free(None);
    kumiki_contract_free(None);
    kumiki_gate_free(None);
    kumiki_run_free(None);
    kumiki_pev_job_free(None);
    kumiki_executor_free(None);
    kumiki_reader_free(None);
    kumiki_policy_free(None);
    kumiki_witnesses_free(None);
    kumiki_witness_free(None);
    std::thread::spawn(|| json(|out| kumiki_pinout(out)).unwrap()).join().unwrap();
    assert_fails(answer(failed), NullArgument, "`unit`");
}

#[test]
fn text_is_read_by_its_length_and_must_be_utf8() {
    assert_eq!(
        value(|out| kumiki_value_parse("bothered"[..4].into(), out)),
        Ok(kumiki_value::Both)
    );
    assert_fails(json(|out| kumiki_dimension_of(b"\xB5m".into(), out)), InvalidUtf8, "`unit`");

    let minus_one = RawText { data: c"m".as_ptr(), len: usize::MAX };
    // SAFETY: the layouts are the same, and text over the limit is never read.
    let text = unsafe { transmute::<RawText, kumiki_text<'_>>(minus_one) };
    assert_fails(json(|out| kumiki_dimension_of(text, out)), InvalidInput, "the limit is");
}

#[test]
fn unusable_paths_are_refused() {
    for (dir, cause) in [("", "empty path"), ("log\0", "holds a NUL")] {
        assert_fails(handle(|out| kumiki_log_open(dir.into(), none(), out)), InvalidInput, cause);
    }
}

#[test]
fn json_may_be_untidy_but_not_wrong() {
    let new = |options: &str| handle(|out| kumiki_catalog_builder_new(options.into(), out));
    for options in ["", " null\n", "\u{FEFF}{\r\n\t\"timeoutMs\": 5\r\n}\r\n"] {
        new(options).unwrap();
    }
    for (options, cause) in [
        (r#"{"timeout": 5}"#, "unknown field `timeout`"),
        (r#"{"allow": ["a", 5]}"#, "allow[1]"),
        ("[true]", "must be a JSON object"),
        ("{} {}", "trailing characters"),
    ] {
        assert_fails(new(options), InvalidInput, cause);
    }
    let deep = "[".repeat(100_000);
    let picked = string(|out| kumiki_json_get((&deep).into(), "/0".into(), out));
    assert_fails(picked, InvalidInput, "recursion limit");
}

#[test]
fn json_helpers_carry_any_text_there_and_back() {
    let text = "a \"b\"\\\n日本語";
    let quoted = string(|out| kumiki_json_quote(text.into(), out)).unwrap();
    let document = format!(r#"{{"a": [{quoted}, {{"n": 1}}], "nul": "\u0000"}}"#);
    let get = |at: &str| string(|out| kumiki_json_get((&document).into(), at.into(), out));
    assert_eq!(get("/a/0").unwrap(), text);
    assert_eq!(get("/a/1").unwrap(), json!({"n": 1}).to_string());
    assert_fails(get("/a/2"), NotFound, "/a/2");
    assert_fails(get("a"), InvalidInput, "begin with a /");
    assert_fails(get("/nul"), InvalidInput, "NUL");
}
