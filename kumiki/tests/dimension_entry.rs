//! The `dimension-check` entry, called through a catalog.

#![cfg(all(feature = "catalog", feature = "dimension"))]

use kumiki::catalog::{Catalog, Code, Failure};
use kumiki::entries::builtins;
use serde_json::{Value as Json, json};

async fn check(inputs: Json) -> Result<Json, Failure> {
    let catalog = builtins(Catalog::builder()).build().unwrap();
    Ok(catalog.execute("dimension-check", inputs).await?.into_result())
}

#[tokio::test]
async fn a_mismatch_is_a_result_with_a_span() {
    let inputs =
        json!({"equation": "ω = √(g·L)", "variables": {"omega": "rad/s", "g": "m/s²", "L": "ft"}});
    let reply = check(inputs).await.unwrap();
    assert_eq!(reply["verdict"], "inconsistent");
    assert_eq!(reply["sides"][1]["text"], "√(g·L)");
    let finding = &reply["diagnostics"][0];
    assert_eq!((&finding["severity"], &finding["suggestions"]), (&json!("error"), &json!(["L"])));
    assert_eq!(
        finding["span"],
        json!({"equation": 0, "start": 5, "end": 14, "charStart": 4, "charEnd": 10})
    );
}

#[tokio::test]
async fn a_list_is_solved_as_a_system() {
    let inputs = |equation| json!({"equation": equation, "unknowns": ["k"], "symbols": "common"});
    let alone = check(inputs(json!("F = -kx"))).await.unwrap();
    assert_eq!(alone["verdict"], "undetermined");
    assert_eq!(
        alone["inferred"],
        json!({"k": {"L": 0, "M": 1, "T": -2, "I": 0, "Theta": 0, "N": 0, "J": 0}})
    );
    assert_eq!(alone["assumed"][0]["meaning"], "force");
    let both = check(inputs(json!(["F = -kx", r"E = \frac12 kx^2"]))).await.unwrap();
    assert_eq!(both["verdict"], "consistent");
}

#[tokio::test]
async fn what_cannot_be_read_is_invalid_inputs() {
    for (inputs, cause) in [
        (json!({}), "equation"),
        (json!({"equation": "x = x", "text": "x = x"}), "not both"),
        (json!({"equation": "1 = 1", "repeating": ["x"]}), "piGroups"),
        (json!({"text": "x = 1 m", "unknowns": ["x"]}), "only in equations"),
        (json!({"equation": "F = ma"}), "`F` is neither declared"),
        (json!({"equation": "F = m ? a", "symbols": "common"}), "`?` is not understood"),
        (json!({"equation": "x = x", "variables": {"x": "blorp"}}), "`blorp` is not a known unit"),
        (json!({"equation": "x = x", "variable": {"x": "m"}}), "variable"),
        (json!({"equation": "x = x", "symbols": "all"}), "symbols"),
        (json!({"equation": "(".repeat(100_000)}), "limit"),
    ] {
        let failure = check(inputs).await.unwrap_err();
        assert_eq!(failure.code(), Code::InvalidInputs);
        assert!(failure.message().contains(cause), "{}", failure.message());
    }
}

#[tokio::test]
async fn values_are_compared_only_on_request() {
    assert_eq!(check(json!({"equation": "5 km = 5 m"})).await.unwrap().get("values"), None);
    let reply = check(json!({"equation": "5 km = 5 m", "values": true})).await.unwrap();
    assert_eq!((&reply["verdict"], &reply["values"]), (&json!("consistent"), &json!("differ")));
    let finding = &reply["diagnostics"][0];
    assert_eq!(
        [&finding["severity"], &finding["code"], &finding["ratio"], &finding["cause"]],
        [&json!("error"), &json!("value-mismatch"), &json!(0.001), &json!("prefix")]
    );
}

#[tokio::test]
async fn a_text_is_checked_whole() {
    let reply = check(json!({"text": "Let Δt = 2 h.\nThen $Δt = 2 h = 100 min$."})).await.unwrap();
    assert_eq!(reply["values"], "differ");
    assert_eq!(reply["diagnostics"][0]["span"]["charStart"], 31);
    assert_eq!(
        reply["coverage"],
        json!({"chains": 2, "checked": 1, "dimensions": 1, "values": 1, "definitions": 1, "skipped": 0})
    );
}

#[tokio::test]
async fn pi_groups_need_no_equation() {
    let variables = json!({"rho": "kg/m^3", "v": "m/s", "D": "m", "mu": "Pa s"});
    let inputs = json!({"variables": variables, "piGroups": true, "repeating": ["rho", "v", "D"]});
    let reply = check(inputs).await.unwrap();
    assert_eq!(reply["piGroups"], json!([[["mu", 1], ["rho", -1], ["v", -1], ["D", -1]]]));
    assert_eq!(reply["verdict"], "undetermined");
}
