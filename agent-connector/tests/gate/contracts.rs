use kumiki_agent_connector::gate::Contract;
use serde_json::{Value, json};

use crate::project::*;

fn with(changes: Value) -> String {
    let mut contract = json!({"task": "t", "writable": ["src/**"], "checks": [{"name": "tests", "command": ["true"]}]});
    contract.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    contract.to_string()
}

#[test]
fn errors_name_the_field() {
    let check = |members: Value| json!({"checks": [members]});
    let cases = [
        (json!({"maxAttemps": 2}), "maxAttemps: unknown field"),
        (json!({"task": " "}), "task: it is missing or empty"),
        (json!({"writable": []}), "writable: it needs at least one"),
        (json!({"writable": "src/**"}), "writable: invalid type"),
        (json!({"writable": ["a", "../b"]}), "writable[1]: `../b` leaves the workspace"),
        (json!({"writable": ["/etc/**"]}), "writable[0]: `/etc/**` leaves the workspace"),
        (json!({"writable": ["src\\**"]}), "writable[0]: `src\\**` has a backslash"),
        (json!({"writable": ["src/[a"]}), "writable[0]: `src/[a` is not a glob"),
        (json!({"checks": []}), "checks: it needs at least one"),
        (
            check(json!({"name": "a", "command": ["x"], "advisory": true})),
            "checks: it needs at least one",
        ),
        (check(json!({"name": "a"})), "checks[0]: missing field `command`"),
        (check(json!({"name": "a", "command": []})), "checks[0].command: it names no program"),
        (check(json!({"name": "a", "command": "cargo test"})), "checks[0].command: invalid type"),
        (
            check(json!({"name": "a", "command": ["x"], "hiden": true})),
            "checks[0].hiden: unknown field",
        ),
        (check(json!({"name": "a", "command": ["x"], "timeoutMs": 0})), "checks[0].timeoutMs"),
        (
            check(json!({"name": "a", "command": ["x"], "exitCodes": {"fail": [0]}})),
            "checks[0].exitCodes: 0 is listed twice",
        ),
        (
            json!({"checks": [{"name": "a", "command": ["x"]}, {"name": "a", "command": ["y"]}]}),
            "checks[1].name",
        ),
        (json!({"maxAttempts": 0}), "maxAttempts: 0 is not from 1 to 100"),
        (json!({"maxAttempts": -1}), "maxAttempts: invalid value"),
        (json!({"tokenBudget": 1.5}), "tokenBudget: invalid value: 1.5"),
        (json!({"caches": ["../target"]}), "caches[0]"),
        (json!({"carry": ["a"], "caches": ["a/b"]}), "caches: `a/b` overlaps `a`"),
        (json!({"hiddenFiles": ["a"]}), "hiddenFiles: no check is hidden"),
        (json!({"env": {"A=B": "c"}}), "env: `A=B`"),
        (json!({"confinement": "maybe"}), "confinement: unknown variant"),
    ];
    for (changes, expected) in cases {
        let error = Contract::from_json(&with(changes)).unwrap_err();
        assert!(
            error.is_invalid_input() && error.to_string().contains(expected),
            "{expected}: {error}"
        );
    }
    for malformed in [
        String::new(),
        "[]".into(),
        with(json!({})) + "x",
        format!("{{\"task\":{}", "[".repeat(100_000)),
    ] {
        assert!(Contract::from_json(&malformed).unwrap_err().is_invalid_input());
    }
}

#[test]
fn a_contract_means_the_same_however_it_was_saved() {
    let project = Project::new();
    let clean = with(json!({"task": "直す"}));
    let windows = format!("\u{feff}{:#}\n", clean.parse::<Value>().unwrap()).replace('\n', "\r\n");
    for saved in
        [windows.clone().into_bytes(), windows.encode_utf16().flat_map(u16::to_le_bytes).collect()]
    {
        let loaded =
            Contract::load(project.write("contract.json", saved).root.join("contract.json"))
                .unwrap();
        assert_eq!(loaded.digest(), Contract::from_json(&clean).unwrap().digest());
    }
    assert!(Contract::load("/dev/zero").unwrap_err().to_string().contains("larger than 4 MiB"));
}

#[test]
fn a_contract_means_the_same_however_it_was_typed() {
    let typed = r#"// Nightly.
        {"task": "a \" // b, ]", /* "task": "c", */ "writable": ["src/**", "**/*.md",], // so far
         "maxAttempts": 3.0, "timeBudgetMs": 6e5, "tokenBudget": null,
         "checks": [{"name": "tests", "command": ["true"], "timeoutMs": 3e5},], /**/ }"#;
    let clean =
        json!({"task": "a \" // b, ]", "writable": ["src/**", "**/*.md"], "timeBudgetMs": 600_000});
    assert_eq!(
        Contract::from_json(typed).unwrap().digest(),
        Contract::from_json(&with(clean)).unwrap().digest()
    );
    let error = Contract::from_json("/* one\ntwo */ {\n\"task\": 3}").unwrap_err().to_string();
    assert!(error.contains("line 3"), "{error}");
}

#[test]
fn a_contract_keeps_every_form_that_the_first_release_read() {
    let clean = with(json!({"task": "#1 /* 🌦", "carry": []}));
    for typed in [
        clean.replace("[]", "[,]"),
        clean.replace("[]", "[/***/ // 確認 \"\r\n]"),
        clean.replace('🌦', r"\ud83c\udf26").replace('/', r"\/"),
        format!("\u{feff}\u{feff}{clean} // The last line has no end."),
    ] {
        assert_eq!(
            Contract::from_json(&typed).unwrap().digest(),
            Contract::from_json(&clean).unwrap().digest()
        );
    }
}

#[test]
fn a_malformed_comment_is_refused() {
    let clean = with(json!({}));
    for (start, cause) in
        [("{\n/* Never closed.\n", "EOF"), ("{\n/ A note.\n", "starts no comment")]
    {
        let error = Contract::from_json(&clean.replacen('{', start, 1)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn a_contract_that_does_not_fit_its_workspace_begins_no_run() {
    let project = Project::new();
    let hidden = || contract().check(sh("hidden", "true").hidden(true));
    for (contract, field) in [
        (contract().carry(["node_modules"]), "carry"),
        (hidden().hidden_files(["tests/hiden/**"]), "hiddenFiles"),
        (hidden().hidden_paths(["/no/such/path"]), "hiddenPaths"),
    ] {
        let error = project.gate().prepare(&contract).await.unwrap_err();
        assert!(error.is_invalid_input() && error.to_string().contains(field), "{error}");
    }
    assert!(project.journal.records().is_empty());
}
