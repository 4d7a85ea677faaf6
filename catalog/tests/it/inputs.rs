//! Inputs as clients really send them.

use kumiki_catalog::{Catalog, Code, ListRequest, parse_exact};
use serde_json::{Value, json};

use crate::support::{assert_fails, with_entries, with_specs};

#[tokio::test]
async fn a_string_is_decoded_wherever_the_schema_wants_what_it_holds() {
    let schema = json!({"$defs": {"page": {"type": "object", "properties": {"ids": {"type": "array"}}}},
        "properties": {
            "parent": {"anyOf": [{"$ref": "#/$defs/page"}, {"type": "null"}]},
            "rows": {"type": "array", "items": {"type": "object"}},
            "either": {"type": ["string", "object"]},
            "note": {"type": "string"},
        },
        "additionalProperties": {"type": "object"}});
    let catalog = with_specs([json!({"name": "it", "inputSchema": schema})]).build().unwrap();
    let sent = json!({"parent": r#"{"ids": "[1]"}"#, "rows": ["{}", {}], "either": "{}", "note": "{}", "more": "{}"});
    let meant =
        json!({"parent": {"ids": [1]}, "rows": [{}, {}], "either": "{}", "note": "{}", "more": {}});
    assert_eq!(catalog.execute("it", sent.clone()).await.unwrap().result(), &meant);
    assert_eq!(catalog.execute_json("it", &sent.to_string()).await.unwrap().result(), &meant);
    for wrong in ["[1]", "{broken", "7"] {
        let outcome = catalog.execute("it", json!({"more": wrong})).await;
        assert_fails(outcome, Code::InvalidInputs, "inputs/more");
    }
}

#[tokio::test]
async fn an_integer_is_never_rounded_in_silence() {
    let catalog = with_entries(&[]).build().unwrap();
    for exact in
        ["18446744073709551615", "-9223372036854775808", "100000000000000000000", "1.5e300"]
    {
        let reply = catalog.execute_json("echo", &format!("[{exact}]")).await.unwrap();
        assert_eq!(reply.result()[0], exact.parse::<Value>().unwrap());
    }
    for inputs in ["[100000000000000000001]", r#""{\"a\": -9223372036854775809}""#] {
        assert_fails(catalog.execute_json("echo", inputs).await, Code::InvalidInputs, "rounded");
    }
    assert_fails(parse_exact("[100000000000000000001]"), Code::InvalidInputs, "rounded");
    assert_eq!(parse_exact(r#"["100000000000000000001"]"#).unwrap()[0], "100000000000000000001");
}

#[tokio::test]
async fn text_is_measured_before_it_is_built() {
    let catalog = with_entries(&[]).max_input_bytes(100_000).build().unwrap();
    let list = |item: &str, count| format!("[{}]", vec![item; count].join(" ,  "));
    assert!(catalog.execute_json("echo", &list("\"abcdefg\\\"\"", 7000)).await.is_ok());
    let cases = [
        (list("1", 50_000), "100001 bytes of JSON"),
        (list(r#"{"":0}"#, 10_000), "bytes of memory"),
        (format!("{}{}", "[".repeat(5000), "]".repeat(5000)), "100 levels"),
        (r#"{"\u0024serde_json::private::RawValue": "[]"}"#.to_owned(), "RawValue"),
        (r#"{"\u0024serde_json::private::Number": "1"}"#.to_owned(), "cannot be read"),
        ("{".to_owned(), "not JSON"),
    ];
    for (inputs, cause) in cases {
        assert_fails(catalog.execute_json("echo", &inputs).await, Code::InvalidInputs, cause);
    }
}

#[tokio::test]
async fn one_call_adds_a_tool() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Terms {
        a: i32,
        b: i32,
    }

    let catalog = Catalog::builder()
        .tool("add", "Sums two numbers.", |Terms { a, b }, _| async move { Ok(a + b) })
        .blocking_tool("multiply", "Multiplies.", |Terms { a, b }, _| Ok(a * b))
        .build()
        .unwrap();
    let found = catalog.list(&ListRequest::new().query("sum")).unwrap().entries.remove(0);
    assert_eq!(found.members["inputSchema"]["required"], json!(["a", "b"]));
    assert_eq!(catalog.execute("add", json!({"a": 2, "b": 3})).await.unwrap().result(), 5);
    assert_eq!(catalog.execute("multiply", json!({"a": 2, "b": 3})).await.unwrap().result(), 6);

    let nameless = Catalog::builder().blocking_tool(" ", "", |(): (), _| Ok(())).build();
    assert!(nameless.unwrap_err().to_string().contains("must not be empty"));
}
