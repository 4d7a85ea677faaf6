//! The two logic entries, called through a catalog.

#![cfg(all(feature = "catalog", feature = "d8-logic"))]

use kumiki::catalog::{Catalog, Code, Failure};
use kumiki::d8_logic::{BinaryTable, OperatorSet, Tables, Value};
use kumiki::entries::{builtins, d8_apply, d8_completeness};
use serde_json::{Value as Json, json};

async fn execute(name: &str, inputs: Json) -> Result<Json, Failure> {
    let catalog = builtins(Catalog::builder()).build().unwrap();
    Ok(catalog.execute(name, inputs).await?.into_result())
}

#[tokio::test]
async fn both_and_neither_is_false() {
    let reply = execute("d8-apply", json!({"op": "and", "a": "BOTH", "b": "NEITHER"})).await;
    let expected = json!({
        "op": "and",
        "arity": 2,
        "inputs": {
            "a": {"name": "BOTH", "symbol": "B", "numeric": 2},
            "b": {"name": "NEITHER", "symbol": "N", "numeric": -1},
        },
        "result": {"name": "FALSE", "symbol": "⊥", "numeric": 0},
        "source": "static-truth-table",
    });
    assert_eq!(reply, Ok(expected));
}

#[tokio::test]
async fn not_has_one_input() {
    let reply = execute("d8-apply", json!({"op": "NOT", "a": "⊥", "b": null})).await.unwrap();
    assert_eq!((&reply["op"], &reply["arity"]), (&json!("not"), &json!(1)));
    assert_eq!(reply["inputs"], json!({"a": {"name": "FALSE", "symbol": "⊥", "numeric": 0}}));
    assert_eq!(reply["result"]["name"], "TRUE");
}

#[tokio::test]
async fn tables_are_chosen_and_our_own_cells_are_marked() {
    let swapped = json!({"and": Tables::LEAN.or(), "or": Tables::LEAN.and()});
    for (inputs, result, extension) in [
        (json!({"op": "and", "a": "both", "b": "neither", "tables": "lean"}), "NEITHER", false),
        (json!({"op": "and", "a": "TRUE", "b": "FALSE", "tables": swapped}), "TRUE", false),
        (json!({"op": "and", "a": "SELF", "b": "FLOWING"}), "SELF", true),
        (json!({"op": "implies", "a": "FALSE", "b": "⟲", "tables": "standard"}), "TRUE", true),
        (json!({"op": "or", "a": "SELF", "b": "FLOWING", "tables": "lean"}), "BOTH", false),
        (json!({"op": "not", "a": "SELF"}), "SELF", false),
    ] {
        let reply = execute("d8-apply", inputs).await.unwrap();
        assert_eq!(reply["result"]["name"], result);
        assert_eq!(reply.get("extension"), extension.then_some(&json!(true)), "{reply}");
    }
}

#[tokio::test]
async fn an_incomplete_set_comes_with_a_witness_that_verifies() {
    for inputs in [
        json!({}),
        json!({"constants": Value::ALL}),
        json!({"operators": []}),
        json!({"operators": ["implies", {"table": Value::ALL}], "tables": "lean"}),
    ] {
        let reply = execute("d8-completeness", inputs.clone()).await.unwrap();
        assert_eq!(reply["complete"], false);
        assert!(reply["witness"]["explanation"].as_str().unwrap().starts_with("Every operator"));
        let set: OperatorSet = serde_json::from_value(inputs).unwrap();
        set.verify(&serde_json::from_value(reply["witness"].clone()).unwrap()).unwrap();
    }
}

#[tokio::test]
async fn a_complete_set_has_no_witness() {
    let webb = BinaryTable::from_fn(|a, b| Value::ALL[(a.max(b).index() + 1) % 8]);
    for inputs in [
        json!({"operators": [{"name": "webb", "table": webb}]}),
        json!({"tables": "lean", "constants": Value::ALL}),
    ] {
        let reply = execute("d8-completeness", inputs).await;
        assert_eq!(reply, Ok(json!({"complete": true, "witness": null})));
    }
}

/// Evaluates a term from its JSON alone, as a caller in another language would.
fn evaluate(term: &Json, x: usize, y: usize) -> usize {
    let position = |number: &Json| number.as_u64().unwrap() as usize;
    let mut items = [x, y][..position(&term["arity"])].to_vec();
    for step in term["steps"].as_array().unwrap() {
        let mut cell = &term["operators"][position(&step["operator"])]["table"];
        for operand in step["operands"].as_array().unwrap() {
            cell = &cell[items[position(operand)]];
        }
        items.push(Value::ALL.iter().position(|value| cell == value.name()).unwrap());
    }
    items[position(&term["result"])]
}

async fn verification(mut set: Json, proof: Json) -> Json {
    set["verify"] = proof;
    execute("d8-completeness", set).await.unwrap()["verification"].take()
}

#[tokio::test]
async fn a_complete_set_gets_a_certificate_on_request() {
    let inputs = json!({"tables": "lean", "constants": Value::ALL, "certificate": true});
    let mut certificate = execute("d8-completeness", inputs).await.unwrap()["certificate"].take();
    for (x, y) in (0..64).map(|cell| (cell / 8, cell % 8)) {
        assert_eq!(evaluate(&certificate["term"], x, y), (x.max(y) + 1) % 8);
    }

    let set = json!({"tables": "lean", "constants": Value::ALL});
    let checked = verification(set.clone(), json!({"certificate": certificate})).await;
    assert_eq!(checked, json!({"valid": true, "reason": null}));
    certificate["term"]["result"] = 0.into();
    let checked = verification(set, json!({"certificate": certificate})).await;
    assert_eq!(checked["valid"], false);
    assert!(checked["reason"].as_str().unwrap().contains("differs from the table"), "{checked}");
}

#[tokio::test]
async fn a_missing_certificate_comes_with_the_reason() {
    let lean = json!({"tables": "lean", "constants": Value::ALL, "certificate": true, "budget": 9});
    for (inputs, complete, reason) in
        [(json!({"certificate": true}), false, "incomplete"), (lean, true, "undecided")]
    {
        let reply = execute("d8-completeness", inputs).await.unwrap();
        assert_eq!(
            (&reply["complete"], reply.get("certificate")),
            (&json!(complete), Some(&Json::Null))
        );
        assert!(reply["noCertificate"].as_str().unwrap().contains(reason), "{reply}");
    }
}

#[tokio::test]
async fn a_table_gets_a_term_and_a_formula() {
    for (table, formula) in [
        (json!(Tables::STANDARD.implies()), "!x | y"),
        (json!("y -> x"), "x | !y"),
        (json!(Tables::STANDARD.not()), "!x"),
        (json!("!!y"), "y"),
    ] {
        let reply = execute("d8-completeness", json!({"express": table})).await.unwrap();
        let found = &reply["expression"];
        assert_eq!((&found["outcome"], &found["shortest"]), (&json!("found"), &json!(true)));
        assert_eq!(found["formula"], formula);
        let proof = json!({"term": found["term"], "table": table});
        assert_eq!(verification(json!({}), proof).await["valid"], true);
    }
}

#[tokio::test]
async fn an_operator_of_your_own_keeps_its_name_and_is_not_taken_for_a_connective() {
    let nand = BinaryTable::from_fn(|a, b| !(a & b));
    let inputs = json!({"operators": [{"name": "and", "table": nand}], "express": "!x"});
    let found = execute("d8-completeness", inputs).await.unwrap()["expression"].take();
    assert_eq!(found["term"]["operators"], json!([{"name": "and", "table": nand}]));
    assert_eq!(found["term"]["steps"], json!([{"operator": 0, "operands": [0, 0]}]));
    assert_eq!(found["formula"], Json::Null);
}

#[tokio::test]
async fn a_table_without_a_term_is_refuted_or_left_undecided() {
    let set = json!({"operators": ["and", "or"]});
    let inputs = json!({"operators": ["and", "or"], "express": "!x"});
    let reply = execute("d8-completeness", inputs).await.unwrap();
    let refutation = json!({
        "relation": {"tuples": [["TRUE"]]},
        "arguments": [["TRUE"]],
        "result": ["FALSE"],
        "explanation": "Every operator preserves the set {TRUE}, and so does every term. The table \
                        does not: it takes TRUE from inside to FALSE outside.",
    });
    assert_eq!(reply["expression"], json!({"outcome": "impossible", "refutation": refutation}));
    let proof = json!({"refutation": refutation, "table": "!x"});
    assert_eq!(verification(set.clone(), proof.clone()).await["valid"], true);
    assert_eq!(verification(json!({}), proof).await["valid"], false);
    assert_eq!(verification(set, json!({"witness": reply["witness"]})).await["valid"], true);

    let reply = execute("d8-completeness", json!({"express": "x -> y", "budget": 0})).await;
    assert_eq!(reply.unwrap()["expression"], json!({"outcome": "undecided", "budget": 0}));
}

#[tokio::test]
async fn bad_inputs_are_named_with_or_without_a_catalog() {
    for (entry, inputs, cause) in [
        ("d8-apply", json!({"op": "and", "a": "TRUE"}), "2 operands"),
        ("d8-apply", json!({"op": "not", "a": "TRUE", "b": "TRUE"}), "1 operand"),
        ("d8-apply", json!({"op": "xor", "a": "TRUE", "b": "TRUE"}), "xor"),
        ("d8-apply", json!({"op": "not", "a": "MAYBE"}), "MAYBE"),
        ("d8-apply", json!({"op": "not", "a": true}), "string"),
        ("d8-apply", json!({"op": "not", "a": "TRUE", "table": "lean"}), "table"),
        ("d8-apply", json!(["not", "TRUE", null, null]), "object"),
        ("d8-completeness", json!({"operator": ["and"]}), "operator"),
        ("d8-completeness", json!({"tables": "classic"}), "standard or lean"),
        ("d8-completeness", json!({"operators": [{"table": ["TRUE"]}]}), "8 rows of 8"),
        ("d8-completeness", json!({"express": ["TRUE"]}), "express: a table needs 8 values"),
        ("d8-completeness", json!({"express": "p & q"}), "must be x and y"),
        ("d8-completeness", json!({"express": "x &"}), "column 4"),
        ("d8-completeness", json!({"budget": 10_000_000_001_u64}), "10000000000"),
        ("d8-completeness", json!({"verify": {}}), "expected one of {certificate}"),
    ] {
        let direct = if entry == "d8-apply" { d8_apply(&inputs) } else { d8_completeness(&inputs) };
        for failure in [direct.unwrap_err(), execute(entry, inputs).await.unwrap_err()] {
            assert_eq!(failure.code(), Code::InvalidInputs);
            assert!(failure.message().contains(cause), "{failure}");
        }
    }
}
