use kumiki_catalog::{Catalog, Code, ListRequest};
use serde_json::{Value, json};

use crate::support::{assert_fails, names, with_specs};

fn sample() -> Catalog {
    let specs = [
        json!({"name": "d8-apply", "domain": "logic", "step": 1, "description": "Applies.",
               "inputSchema": {"required": ["op"]}, "leanProof": "rfl", "path": "mine"}),
        json!({"name": "d8-draft", "domain": "logic", "step": 2, "handler": "unwritten"}),
        json!({"name": "Units", "domain": "physics", "step": 2, "handler": "check"}),
    ];
    with_specs(specs).blocking_fn("check", |inputs, _| Ok(inputs)).build().unwrap()
}

fn list(catalog: &Catalog, arguments: Value) -> Value {
    json!(catalog.list(&serde_json::from_value(arguments).unwrap()).unwrap())
}

#[test]
fn a_page_has_its_wire_form() {
    assert_eq!(
        list(&sample(), json!({"domain": "logic"})),
        json!({"count": 2, "total": 2, "source": "catalog-executor", "registeredHandlers": ["echo"], "entries": [
            {"name": "d8-apply", "description": "Applies.", "domain": "logic", "step": 1,
             "path": "d8-apply.json", "hasHandler": true},
            {"name": "d8-draft", "description": "", "domain": "logic", "step": 2,
             "path": "d8-draft.json", "hasHandler": false},
        ]})
    );
    assert_eq!(list(&sample(), Value::Null)["registeredHandlers"], json!(["check", "echo"]));
}

#[test]
fn a_query_adds_the_schema_and_detail_the_whole_spec() {
    let found = &list(&sample(), json!({"query": "apply"}))["entries"][0];
    assert_eq!(
        [&found["inputSchema"], &found["leanProof"]],
        [&json!({"required": ["op"]}), &Value::Null]
    );
    assert_eq!(
        list(&sample(), json!({"detail": true, "step": 1}))["entries"][0],
        json!({"name": "d8-apply", "description": "Applies.", "domain": "logic", "step": 1,
               "path": "d8-apply.json", "hasHandler": true, "handler": "echo",
               "inputSchema": {"required": ["op"]}, "leanProof": "rfl", "specPath": "mine"})
    );
}

#[test]
fn filters_combine_and_are_read_as_models_write_them() {
    let cases: [(Value, &[&str]); 7] = [
        (json!({}), &["Units", "d8-apply", "d8-draft"]),
        (json!({"domain": "Logic", "step": 2}), &["d8-draft"]),
        (json!({"step": "2", "onlyRegistered": "True"}), &["Units"]),
        (json!({"nameSubstring": "unit"}), &["Units"]),
        (json!({"query": "d8", "onlyRegistered": true}), &["d8-apply"]),
        (json!({"domain": "", "query": " ", "cursor": null, "limit": 1.0}), &["Units"]),
        (json!({"domain": "log"}), &[]),
    ];
    for (arguments, expected) in cases {
        assert_eq!(
            names(&sample(), arguments.clone().try_into().unwrap()),
            expected,
            "{arguments}"
        );
    }
}

#[test]
fn a_search_without_a_match_names_the_domains() {
    let page = list(&sample(), json!({"query": "zebra"}));
    let domains = json!([{"name": "logic", "entries": 2}, {"name": "physics", "entries": 1}]);
    assert_eq!(page["domains"], domains);
}

#[test]
fn a_page_ends_at_its_size_budget() {
    let page = sample().list(&ListRequest::new().query("d8").max_bytes(10)).unwrap();
    assert_eq!((page.entries.len(), page.total, page.next_cursor.is_some()), (1, 2, true));
}

#[test]
fn bad_arguments_are_named() {
    let cursor = list(&sample(), json!({"limit": 1}))["nextCursor"].clone();
    let cases = [
        (json!({"limit": 0}), "\"limit\" must be at least 1"),
        (json!({"limit": -1}), "\"limit\" must be at least 1"),
        (json!({"step": 1.5}), "\"step\" must be an integer"),
        (json!({"detail": 3}), "\"detail\" must be true or false"),
        (json!({"search": "x"}), "\"search\" is not an argument"),
        (json!({"query": "x".repeat(70_000)}), "at most 65536 bytes"),
        (json!({"cursor": "made up"}), "\"cursor\""),
        (json!({"cursor": cursor, "domain": "logic"}), "\"cursor\""),
        (json!([]), "object"),
    ];
    for (arguments, part) in cases {
        let outcome = ListRequest::try_from(arguments).and_then(|request| sample().list(&request));
        assert_fails(outcome, Code::InvalidInputs, part);
    }
}

#[test]
fn pages_cover_every_match_once() {
    let spec =
        |n: usize| json!({"name": format!("tool-{n}"), "description": "tool ".repeat(n % 7)});
    let many =
        |max_bytes| with_specs((0..1205).map(spec)).max_result_bytes(max_bytes).build().unwrap();
    let (roomy, cramped) = (many(1 << 20), many(20_000));
    assert_eq!(names(&roomy, ListRequest::new()).len(), 20);

    for request in [ListRequest::new(), ListRequest::new().query("tool")] {
        let walk = |catalog: &Catalog, limit| {
            let (mut pages, mut cursor) = (Vec::new(), Some(String::new()));
            while let Some(next) = cursor {
                let page = catalog.list(&request.clone().limit(limit).cursor(next)).unwrap();
                assert_eq!(page.total, 1205);
                cursor = page.next_cursor;
                pages.push(page.entries.into_iter().map(|entry| entry.name).collect::<Vec<_>>());
            }
            pages
        };
        let (large, small, cut) = (walk(&roomy, 5000), walk(&roomy, 241), walk(&cramped, 1000));
        assert_eq!([large.len(), large[0].len(), small.len()], [2, 1000, 5]);
        assert!(cut.len() > 5);
        assert_eq!([small.concat(), cut.concat()], [large.concat(), large.concat()]);
        assert_eq!(
            large.concat().into_iter().collect::<std::collections::HashSet<_>>().len(),
            1205
        );
    }
}
