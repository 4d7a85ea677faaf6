use kumiki_d8_logic::{
    Algebra, Certificate, Formula, Law, OperatorSet, Tables, TruthTable, Value, Witness,
};
use serde_json::{from_value, json, to_value};

use crate::random::Random;

#[test]
fn values_tables_and_formulas_round_trip() {
    assert_eq!(json!([Value::SelfRef, Tables::LEAN]), json!(["SELF", "lean"]));
    assert_eq!(from_value::<Value>(json!("both")).unwrap(), Value::Both);
    assert!(from_value::<Value>(json!(1)).is_err());

    let mut random = Random::new(5);
    let own = Tables::new(*Tables::STANDARD.not(), random.table(), random.table());
    assert_eq!(from_value::<Tables>(json!(own)).unwrap(), own);
    assert_eq!(from_value::<Tables>(json!({"and": own.and(), "or": own.or()})).unwrap(), own);

    let formula: Formula = from_value(json!("p ∧ q")).unwrap();
    assert_eq!(json!(formula), json!("p & q"));

    let table = formula.truth_table(&own).unwrap();
    assert_eq!(from_value::<TruthTable>(json!(table)).unwrap(), table);
    for (member, wrong) in [("variables", json!(["q", "p"])), ("results", json!(["TRUE"]))] {
        let mut form = json!(table);
        form[member] = wrong;
        assert!(from_value::<TruthTable>(form).unwrap_err().to_string().contains(member));
    }
}

#[test]
fn results_have_json_forms() {
    let formula = Formula::parse("p | !p").unwrap();
    assert_eq!(
        json!(formula.valid(&Tables::STANDARD).unwrap()),
        json!({"holds": false, "counterModel": {"p": "NEITHER"}})
    );
    assert_eq!(
        json!(Formula::parse("BOTH").unwrap().truth_table(&Tables::STANDARD).unwrap()),
        json!({"formula": "BOTH", "variables": [], "results": ["BOTH"]})
    );
    assert_eq!(
        json!(Tables::STANDARD.law(Law::AndAbsorption)),
        json!({"law": "and-absorption", "cases": 64, "failures": 16,
               "counterexample": {"operands": ["TRUE", "ZERO"], "left": "ZERO", "right": "TRUE"}})
    );
}

#[test]
fn a_witness_can_be_sent_and_checked_elsewhere() {
    let set: OperatorSet = from_value(json!({"constants": Value::ALL})).unwrap();
    let mut answer = to_value(set.completeness()).unwrap();
    assert_eq!(answer["complete"], false);
    let explanation = answer["witness"]["explanation"].clone();
    let witness: Witness = from_value(answer["witness"].take()).unwrap();
    assert_eq!(explanation, witness.to_string());
    assert_eq!(set.verify(&witness), Ok(()));
}

#[test]
fn operator_sets_are_read_with_their_defaults() {
    let read = |form| from_value::<OperatorSet>(form).unwrap();
    let lean = Tables::LEAN;
    assert_eq!(read(json!({})), OperatorSet::from_tables(&Tables::STANDARD));
    assert_eq!(read(json!({"tables": "Lean", "operators": null})), OperatorSet::from_tables(&lean));
    assert_eq!(read(json!({"operators": []})), OperatorSet::new());
    assert_eq!(
        read(json!({
            "tables": "lean",
            "operators": ["IMPLIES", {"table": lean.not()}, {"name": "meet", "table": lean.and()}],
            "constants": ["〇", "zero"],
        })),
        OperatorSet::new()
            .binary(lean.implies())
            .unary(lean.not())
            .binary(lean.and())
            .constants([Value::Zero])
    );
}

#[test]
fn bad_operator_sets_name_the_cause() {
    let own = |table| json!({"operators": ["not", {"name": "f", "table": table}]});
    let mut ragged = vec![vec!["TRUE"; 8]; 8];
    ragged[2].pop();
    for (form, expected) in [
        (json!({"operator": []}), "unknown field `operator`"),
        (json!({"operators": ["xor"]}), "unknown operator \"xor\""),
        (json!({"operators": [7]}), "or {name?, table}"),
        (json!({"operators": [Value::ALL]}), "or {name?, table}"),
        (json!({"operators": vec!["or"; 1025]}), "1025 operators; the limit is 1024"),
        (json!({"tables": "rei"}), "expected standard or lean"),
        (json!({"constants": ["MAYBE"]}), "unknown logic value \"MAYBE\""),
        (own(json!(["TRUE"])), "operator 2 (\"f\"): a table needs 8 values or 8 rows of 8, not 1"),
        (own(json!(ragged)), "operator 2 (\"f\"): the row for BOTH needs 8 values, not 7"),
        (own(json!([Value::ALL])), "needs 8 rows, not 1"),
        (own(json!(["TRUE", Value::ALL])), "not a mix"),
        (own(json!(vec!["X"; 8])), "operator 2 (\"f\"): unknown logic value \"X\""),
        (own(json!(vec![0; 8])), "expected the name of a value"),
    ] {
        let message = from_value::<OperatorSet>(form).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_certificate_on_numbered_values_can_be_sent_and_checked_elsewhere() {
    let field = Algebra::new(5).unwrap().binary(|x, y| (x + y) % 5).unwrap();
    let field = field.binary(|x, y| x * y % 5).unwrap().constant(1).unwrap();
    let certificate = field.certificate().unwrap().unwrap();
    let received: Certificate<usize> = from_value(json!(certificate)).unwrap();
    assert_eq!(received, certificate);
    assert_eq!(field.verify_certificate(&received), Ok(()));
}
