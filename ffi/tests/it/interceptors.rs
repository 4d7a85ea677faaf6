use std::ffi::c_void;
use std::sync::{Arc, Mutex};

use kumiki_ffi::kumiki_result::{HandlerFailed, Refused};
use kumiki_ffi::*;
use serde_json::{Value, json};

use crate::catalog::{build, builder, execute, reply};
use crate::support::*;

type Body = dyn Fn(Option<&kumiki_interception>, Value) + Send + Sync;

fn intercept(
    builder: &kumiki_catalog_builder,
    body: impl Fn(Option<&kumiki_interception>, Value) + Send + Sync + 'static,
) {
    extern "C" fn run(body: *mut c_void, it: &kumiki_interception, event: kumiki_text<'_>) {
        // SAFETY: this is the box below, which the library has not yet freed.
        let body = unsafe { &*body.cast::<Box<Body>>() };
        body(Some(it), serde_json::from_str(&read(event)).unwrap());
    }
    let (body, free) = into_user_data::<Body>(Box::new(body));
    answer(kumiki_catalog_builder_interceptor(Some(builder), Some(run), body, free)).unwrap();
}

#[test]
fn only_an_answer_lets_a_call_through_and_later_interceptors_hear_of_the_rest() {
    let (builder, heard) = (builder("", reply), Arc::new(Mutex::new(Vec::new())));
    intercept(&builder, |it, event| {
        match (event["inputs"]["do"].as_str(), &event["result"]["do"]) {
            (Some("nothing"), _) => {}
            (Some("deny"), _) => {
                answer(kumiki_interception_refuse(it, "not today".into())).unwrap()
            }
            (_, result) if result == "leak" => {
                answer(kumiki_interception_refuse(it, "it is secret".into())).unwrap();
            }
            _ => answer(kumiki_interception_proceed(it)).unwrap(),
        }
    });
    let events = heard.clone();
    intercept(&builder, move |it, event| {
        events.lock().unwrap().push(event);
        answer(kumiki_interception_proceed(it)).unwrap();
    });
    let catalog = build(&builder).unwrap();
    let ask = |what: &str| execute(&catalog, "work", json!({"do": what}));
    assert_eq!(ask("work").unwrap(), json!({"do": "work"}));
    assert_fails(ask("deny"), Refused, "not today");
    assert_fails(ask("nothing"), HandlerFailed, "without an answer");
    assert_fails(ask("leak"), Refused, "ran and succeeded, but it is secret");

    kumiki_catalog_free(Some(catalog));
    let heard = Arc::into_inner(heard).expect("the user data is freed").into_inner().unwrap();
    let stages = Vec::from_iter(heard.iter().map(|event| &event["stage"]));
    assert_eq!(stages, ["before", "after", "refused", "refused", "before", "after"]);
    let after = json!({"stage": "after", "id": heard[0]["id"], "name": "work", "caller": null,
        "ran": true, "result": {"do": "work"}});
    assert_eq!(heard[1], after);
    assert_eq!(heard[2]["error"], json!({"code": "denied", "message": "not today"}));
}
