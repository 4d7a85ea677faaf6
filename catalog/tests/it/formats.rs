//! Specs in TOML and YAML.

use std::fs;

use kumiki_catalog::{Code, ListRequest};
use serde_json::json;

use crate::support::{assert_fails, names, with_specs};

#[tokio::test]
async fn each_format_gives_the_same_spec_and_reports_its_own_lines() {
    let dir = tempfile::tempdir().unwrap();
    let files = [
        (
            "a.toml",
            "\u{FEFF}name = 'a'\r\ndescription = 'Asks.'\r\nhandler = 'echo'\r\nsince = 2024-01-02\r\n\
                    [inputSchema.properties.say]\r\nenum = ['yes', 'no']\r\n",
        ),
        (
            "b.YML",
            "---\n# Mine.\nname: b\ndescription: Asks.\nhandler: echo\nsince: 2024-01-02\n\
                   inputSchema:\n  properties:\n    say: {enum: [yes, no]}\n",
        ),
        ("c.toml", "name = 'c'\ndescription = \n"),
        ("d.yaml", "name: d\ndescription: One.\ndescription: Two.\n"),
        ("e.yaml", "name: e\n"),
    ];
    for (name, text) in files {
        fs::write(dir.path().join(name), text).unwrap();
    }
    let catalog = with_specs([]).directory(dir.path()).build().unwrap();
    assert_eq!(names(&catalog, ListRequest::new().query("ask")), ["a", "b"]);
    for name in ["a", "b"] {
        let reply = catalog.execute(name, json!({"say": "no"})).await.unwrap();
        assert_eq!(reply.spec().member("since").unwrap(), "2024-01-02");
        assert_fails(
            catalog.execute(name, json!({"say": false})).await,
            Code::InvalidInputs,
            "yes",
        );
    }
    let problems = catalog.report().problems;
    assert_eq!(problems.iter().map(|p| p.line).collect::<Vec<_>>(), [Some(2), Some(3), None]);
    assert_eq!(problems[2].cause, "the spec has no `description`");
}

#[test]
fn utf16_needs_its_mark_in_a_format_that_was_never_read_without_one() {
    let dir = tempfile::tempdir().unwrap();
    for (file, mark) in [("marked.toml", "\u{FEFF}"), ("unmarked.toml", "")] {
        let text = format!("{mark}name = '{file}'\ndescription = 'Asks.'\n");
        let bytes: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        fs::write(dir.path().join(file), bytes).unwrap();
    }
    let catalog = with_specs([]).directory(dir.path()).build().unwrap();
    assert_eq!(names(&catalog, ListRequest::new().query("ask")), ["marked.toml"]);
    assert!(catalog.report().problems[0].cause.contains("save it as UTF-8"));
}
