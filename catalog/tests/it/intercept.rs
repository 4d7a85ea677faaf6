use std::sync::{Arc, Mutex};

use kumiki_catalog::{AllowList, Attempt, Code, Failure, Interceptor, ListRequest, async_trait};
use serde_json::{Value, json};

use crate::support::{assert_fails, eventually, names, with_entries, with_specs};

/// Notes what it hears, and misbehaves as the name of the call asks.
#[derive(Clone, Default)]
struct Notes(Arc<Mutex<Vec<String>>>);

impl Notes {
    fn note(&self, note: String) {
        self.0.lock().unwrap().push(note);
    }

    fn all(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}

#[async_trait]
impl Interceptor for Notes {
    async fn before(&self, attempt: &Attempt<'_>, inputs: &Value) -> Result<(), Failure> {
        self.note(format!("before {} {inputs}", attempt.id()));
        match attempt.name() {
            "panic-before" => panic!("boom"),
            "hang-before" => std::future::pending().await,
            _ => Ok(()),
        }
    }

    async fn after(
        &self,
        attempt: &Attempt<'_>,
        outcome: Result<&Value, &Failure>,
    ) -> Result<(), Failure> {
        let outcome = outcome.map_or_else(|failure| failure.code().as_str(), |_| "ok");
        self.note(format!("after {} {outcome} ran={}", attempt.id(), attempt.ran()));
        match attempt.name().starts_with("fail-after") {
            true => Err(Failure::handler_failed("the disk is full")),
            false => Ok(()),
        }
    }

    async fn refused(
        &self,
        attempt: &Attempt<'_>,
        inputs: &Value,
        refusal: &Failure,
    ) -> Result<(), Failure> {
        self.note(format!("refused {} {inputs} {}", attempt.id(), refusal.code()));
        Ok(())
    }
}

#[tokio::test]
async fn a_tag_reaches_the_interceptors_and_a_handler_on_another_thread() {
    struct OddTagsOnly;

    #[async_trait]
    impl Interceptor for OddTagsOnly {
        async fn before(&self, attempt: &Attempt<'_>, _: &Value) -> Result<(), Failure> {
            match attempt.tag() {
                Some(tag) if tag % 2 == 1 => Ok(()),
                _ => Err(Failure::denied("not odd")),
            }
        }
    }

    let catalog = kumiki_catalog::Catalog::builder()
        .blocking_tool("tag", "Gives its call's tag.", |_: Value, call| Ok(call.tag()))
        .interceptor(OddTagsOnly)
        .build()
        .unwrap();
    let never = kumiki_catalog::CancellationToken::new();
    assert_eq!(catalog.execute_tagged("tag", "{}", 7, &never).await.unwrap().result(), 7);
    assert_eq!(catalog.execute_json("tag", "{}").await.unwrap_err().code(), Code::Denied);
}

#[tokio::test]
async fn every_interceptor_hears_of_every_call() {
    let (outer, inner) = (Notes::default(), Notes::default());
    let catalog = with_entries(&[])
        .interceptor(outer.clone())
        .interceptor(AllowList::new(["echo", "gone"]))
        .interceptor(inner.clone())
        .max_input_bytes(20)
        .build()
        .unwrap();
    assert!(catalog.execute("echo", json!("[1]")).await.is_ok());
    assert_fails(catalog.execute("other", json!(2)).await, Code::Denied, "allow-list");
    assert_fails(catalog.execute("gone", json!(3)).await, Code::EntryNotFound, "");
    assert_fails(catalog.execute("echo", json!(vec![4; 20])).await, Code::InvalidInputs, "");

    let first = ["before 0 [1]", "after 0 ok ran=true"];
    let last = ["before 2 3", "after 2 entry-not-found ran=false", "refused 3 null invalid-inputs"];
    assert_eq!(
        outer.all(),
        [&first[..], &["before 1 2", "after 1 denied ran=false"], &last].concat()
    );
    assert_eq!(inner.all(), [&first[..], &["refused 1 2 denied"], &last].concat());
}

#[tokio::test(start_paused = true)]
async fn a_broken_interceptor_never_consents_or_hides_that_the_call_ran() {
    let specs = ["panic-before", "hang-before", "fail-after"].map(|name| json!({"name": name}));
    let catalog = with_specs(specs).interceptor(Notes::default()).build().unwrap();
    let cases = [
        ("panic-before", Code::HandlerFailed, "boom"),
        ("hang-before", Code::Timeout, "an interceptor"),
        ("fail-after", Code::HandlerFailed, "the call ran and succeeded, but the disk is full"),
        ("fail-after-2", Code::EntryNotFound, "the call did not run, and the disk is full"),
    ];
    for (name, code, part) in cases {
        assert_fails(catalog.execute(name, json!({})).await, code, part);
    }
}

#[tokio::test]
async fn interceptors_hear_the_end_of_a_dropped_call() {
    let notes = Notes::default();
    let handlers = notes.clone();
    let catalog = with_entries(&["waits"])
        .handler_fn("waits", move |_, _| {
            (handlers.note("running".into()), std::future::pending()).1
        })
        .interceptor(notes.clone())
        .build()
        .unwrap();
    tokio::select! {
        outcome = catalog.execute("waits", json!({})) => panic!("{outcome:?}"),
        () = eventually(|| notes.all().len() == 2) => {}
    }
    eventually(|| notes.all().len() == 3).await;
    assert_eq!(notes.all()[2], "after 0 cancelled ran=true");
}

#[tokio::test]
async fn an_allow_list_hides_what_it_denies() {
    let all = ["a", "aba", "git.get_issue", "git.push", "git.pushy", "x-read-y-z", "x-y-read-z"];
    let allowed = AllowList::new(["git.get_*", "git.push", "a*a", "x*read*y*z"]);
    let catalog =
        with_specs(all.map(|name| json!({"name": name}))).interceptor(allowed).build().unwrap();
    assert_eq!(
        names(&catalog, ListRequest::new()),
        ["aba", "git.get_issue", "git.push", "x-read-y-z"]
    );
    assert_eq!(names(&catalog, ListRequest::new().query("git.pushy")).len(), 2);
    assert_fails(catalog.execute("git.pushy", json!({})).await, Code::Denied, "");
}
