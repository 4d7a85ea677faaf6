use kumiki_ffi::kumiki_result::{Failed, InvalidInput};
use kumiki_ffi::*;
use serde_json::{Value, json};

use crate::catalog::{build, builder, reply};
use crate::support::*;

fn embed(builder: &kumiki_catalog_builder, spec: Value) -> Answer<()> {
    answer(kumiki_catalog_builder_embed_model(Some(builder), (&spec.to_string()).into()))
}

#[test]
fn a_model_that_cannot_be_loaded_leaves_the_builder_usable() {
    let builder = builder("", reply);
    assert_fails(embed(&builder, json!({"name": "a model"})), InvalidInput, "`modelCache`");
    assert_fails(embed(&builder, json!({"folder": "no such folder"})), Failed, "no such folder");
    let nowhere = json!({"folder": "no such folder", "vectorCache": ""});
    assert_fails(embed(&builder, nowhere), InvalidInput, "vectorCache: the path is empty");
    let catalog = build(&builder).unwrap();
    assert_fails(answer(kumiki_catalog_wait_for_vectors(Some(&catalog))), Failed, "embed");
}

#[test]
#[ignore = "downloads all-MiniLM-L6-v2"]
fn a_search_finds_an_entry_that_shares_no_word_with_it() {
    let builder = builder("", reply);
    let spec = r#"{"name": "forecast", "description": "Predicts rain and temperature."}"#;
    answer(kumiki_catalog_builder_spec(Some(&builder), "forecast".into(), spec.into())).unwrap();
    let cache = concat!(env!("CARGO_TARGET_TMPDIR"), "/models");
    embed(&builder, json!({"name": "all-MiniLM-L6-v2", "modelCache": cache})).unwrap();
    let catalog = build(&builder).unwrap();
    answer(kumiki_catalog_wait_for_vectors(Some(&catalog))).unwrap();
    let request = r#"{"query": "weather tomorrow"}"#.into();
    let page = json(|out| kumiki_catalog_list(Some(&catalog), request, out)).unwrap();
    assert_eq!([&page["ranking"], &page["entries"][0]["name"]], ["hybrid", "forecast"]);
}
