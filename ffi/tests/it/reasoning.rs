//! Logic and dimensions.

use std::ffi::CStr;

use kumiki::d8_logic::{Connective, Tables, Value};
use kumiki_ffi::kumiki_result::InvalidInput;
use kumiki_ffi::*;

use crate::support::*;

fn number(of: Value) -> u32 {
    value(|out| kumiki_value_parse(of.name().into(), out)).unwrap() as u32
}

#[test]
fn every_value_and_table_cell_agrees_with_the_library() {
    let operators = [
        (kumiki_operator::Not, Connective::Not),
        (kumiki_operator::And, Connective::And),
        (kumiki_operator::Or, Connective::Or),
        (kumiki_operator::Implies, Connective::Implies),
    ];
    let sets = [(kumiki_tables::Standard, Tables::STANDARD), (kumiki_tables::Lean, Tables::LEAN)];
    for (a, b) in Value::ALL.into_iter().flat_map(|a| Value::ALL.map(|b| (a, b))) {
        // SAFETY: the name of a value is a static C string.
        assert_eq!(unsafe { CStr::from_ptr(kumiki_value_name(number(a))) }.to_str(), Ok(a.name()));
        for ((op, connective), (set, tables)) in
            operators.iter().flat_map(|op| sets.iter().map(move |set| (op, set)))
        {
            let operands = &[a, b][..connective.arity()];
            let second = operands.get(1).copied().map_or(0, number);
            let found =
                value(|out| kumiki_logic_apply(*set as u32, *op as u32, number(a), second, out));
            assert_eq!(found.unwrap() as u32, number(tables.apply(*connective, operands).unwrap()));
        }
    }
}

#[test]
fn numbers_that_are_no_constant_are_refused() {
    for (tables, op, a, b, cause) in [
        (0, 2, 1, 1, "`tables` is 0"),
        (1, 5, 1, 1, "`op` is 5"),
        (1, 2, 0, 1, "`a` is 0"),
        (1, 2, 1, 9, "`b` is 9"),
        (1, 2, 1, 0, "operand"),
        (1, 1, 1, 1, "operand"),
    ] {
        assert_fails(value(|out| kumiki_logic_apply(tables, op, a, b, out)), InvalidInput, cause);
    }
    assert!(kumiki_value_name(0).is_null() && kumiki_value_name(9).is_null());
}

#[test]
fn formulas_are_evaluated_and_decided() {
    let request = r#"{"formula": "p & !q", "values": {"p": "TRUE", "q": "both"}}"#;
    assert_eq!(value(|out| kumiki_logic_evaluate(request.into(), out)), Ok(kumiki_value::Both));

    let decide = |claim: &str| judged(|holds, out| kumiki_logic_decide(claim.into(), holds, out));
    for (claim, expected) in [
        (r#"{"formula": "p | !p"}"#, false),
        (r#"{"formula": "p", "premises": ["p"]}"#, true),
        (r#"{"formula": "q", "premises": ["p", "!p"]}"#, false),
        (r#"{"formula": "!(p & q)", "equivalentTo": "!p | !q"}"#, true),
        (r#"{"formula": "!(p & q)", "equivalentTo": "!p | !q", "tables": "lean"}"#, false),
    ] {
        let (holds, report) = decide(claim).unwrap();
        assert_eq!((holds, report["counterModel"].is_null()), (expected, expected), "{claim}");
    }
    let both = r#"{"formula": "p", "premises": [], "equivalentTo": "p"}"#;
    assert_fails(decide(both), InvalidInput, "both");
}

#[test]
fn completeness_has_both_answers() {
    let ask =
        |set: &str| judged(|yes, out| kumiki_logic_completeness(set.into(), yes, out)).unwrap();
    let (complete, report) = ask("{}");
    assert!(!complete && report["witness"].is_object());

    // Webb's function, max(a, b) + 1, is complete by itself.
    let row = |a: usize| (0..8).map(|b| Value::ALL[(a.max(b) + 1) % 8]).collect::<Vec<_>>();
    let webb = serde_json::json!({"operators": [{"table": (0..8).map(row).collect::<Vec<_>>()}]});
    assert!(ask(&webb.to_string()).0);
}

#[test]
fn a_certificate_is_made_and_verified() {
    let mut request =
        serde_json::json!({"tables": "lean", "constants": Value::ALL, "certificate": true});
    let text = request.to_string();
    let (complete, report) =
        judged(|yes, out| kumiki_logic_completeness((&text).into(), yes, out)).unwrap();
    assert!(complete);

    let verify =
        |request: &str| judged(|valid, out| kumiki_logic_verify(request.into(), valid, out));
    request["certificate"] = false.into();
    request["verify"] = serde_json::json!({"certificate": report["certificate"]});
    assert!(verify(&request.to_string()).unwrap().0);
    request["tables"] = "standard".into();
    let (valid, report) = verify(&request.to_string()).unwrap();
    assert!(
        !valid && report["verification"]["reason"].as_str().unwrap().contains("not in the set")
    );
    assert_fails(verify("{}"), InvalidInput, "no `verify`");
}

#[test]
fn the_search_for_a_term_has_three_outcomes() {
    let express =
        |request: &str| judged(|outcome, out| kumiki_logic_express(request.into(), outcome, out));
    for (request, expected, name) in [
        (r#"{"express": "x -> y"}"#, kumiki_expression::Found, "found"),
        (r#"{"express": "x & BOTH"}"#, kumiki_expression::Impossible, "impossible"),
        (r#"{"express": "x -> y", "budget": 1}"#, kumiki_expression::Undecided, "undecided"),
    ] {
        let (outcome, report) = express(request).unwrap();
        assert_eq!((outcome, report["expression"]["outcome"].as_str()), (expected, Some(name)));
    }
    assert_fails(express("{}"), InvalidInput, "no `express`");
}

#[test]
fn dimensions_have_three_verdicts() {
    let check = |rest: &str| {
        let request = format!(r#"{{"variables": {{"F": "N", "m": "kg", "a": "m/s^2"}}, {rest}}}"#);
        judged(|verdict, out| kumiki_dimension_check((&request).into(), verdict, out))
    };
    for (rest, expected) in [
        (r#""equation": "F = m*a""#, kumiki_consistency::Consistent),
        (r#""equation": "F = m/a""#, kumiki_consistency::Inconsistent),
        (r#""equation": "F = k*a", "unknowns": ["k"]"#, kumiki_consistency::Undetermined),
    ] {
        assert_eq!(check(rest).unwrap().0, expected);
    }
    assert_fails(check(r#""equation": "F = zeta""#), InvalidInput, "zeta");
    let speed = json(|out| kumiki_dimension_of("km/h".into(), out)).unwrap();
    assert_eq!([&speed["L"], &speed["M"], &speed["T"]], [1, 0, -1]);
}

#[test]
fn values_documents_and_pi_groups_are_checked() {
    let check = |request: &str| {
        judged(|verdict, out| kumiki_dimension_check(request.into(), verdict, out)).unwrap()
    };
    let (verdict, report) = check(r#"{"equation": "1 km = 100 m", "values": true}"#);
    assert_eq!(
        (verdict, report["values"].as_str()),
        (kumiki_consistency::Consistent, Some("differ"))
    );
    let (verdict, _) = check(r#"{"text": "It is known that $1 km = 3 s$."}"#);
    assert_eq!(verdict, kumiki_consistency::Inconsistent);

    let pendulum = r#"{"variables": {"t": "s", "l": "m", "g": "m/s^2"}, "piGroups": true}"#;
    let groups: Vec<Vec<(String, i32)>> =
        serde_json::from_value(check(pendulum).1["piGroups"].clone()).unwrap();
    let [group] = &groups[..] else { panic!("{groups:?}") };
    let exponent = |name| group.iter().find(|(it, _)| it == name).unwrap().1;
    assert_eq!([exponent("t"), exponent("l")], [2 * exponent("g"), -exponent("g")]);
}

#[test]
fn quantities_are_converted_within_one_dimension() {
    let convert = |value, from: &str, to: &str| {
        judged(|it, out| kumiki_dimension_convert(value, from.into(), to.into(), it, out))
    };
    let expected = serde_json::json!({"value": 88.0, "warnings": []});
    assert_eq!(convert(60.0, "mph", "ft/s").unwrap(), (88.0, expected));
    assert_fails(convert(1.0, "kg", "N"), InvalidInput, "cannot convert");
    assert_fails(convert(f64::NAN, "m", "km"), InvalidInput, "out of range");
}
