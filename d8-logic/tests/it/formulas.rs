use kumiki_d8_logic::Value::{self, *};
use kumiki_d8_logic::{Formula, Tables, Verdict};

const STANDARD: &Tables = &Tables::STANDARD;

#[track_caller]
fn parse(text: &str) -> Formula {
    Formula::parse(text).unwrap()
}

/// `x0 & x1 & ...`
fn chain(variables: usize) -> String {
    (0..variables).map(|i| format!("x{i}")).collect::<Vec<_>>().join(" & ")
}

fn outcome(verdict: Verdict) -> String {
    verdict.counter_model().map_or("holds".into(), ToString::to_string)
}

#[test]
fn every_spelling_reads_the_same() {
    let expected = parse("(((!p) & q) | TRUE) -> r <-> SELF");
    for text in [
        "!p&q|true->r<->self",
        "~p && q || True => r <=> Self",
        "NOT p And q OR true implies r iff SELF",
        r"[~p /\ q] \/ ⊤ --> r <--> ⟲",
        "¬p∧q∨⊤→r↔⟲",
        "\u{feff}¬p\u{a0}∧\tq\r\n∨ ⊤ ⇒ r ⇔ ⟲\r\n",
        "（！p　＆　q）｜ＴＲＵＥ －＞ r ⇔ ⟲",
        "iff(implies(or(and(not(p), q), TRUE), r), SELF)",
    ] {
        assert_eq!(parse(text), expected, "{text}");
    }
    assert_eq!(format!("{expected:#}"), "¬p ∧ q ∨ ⊤ → r ↔ ⟲");
}

#[test]
fn grouping_is_kept_because_the_operators_are_not_associative() {
    for (text, printed) in [
        ("(a & b) & c", "a & b & c"),
        ("a & (b & c)", "a & (b & c)"),
        ("a -> (b -> c)", "a -> b -> c"),
        ("(a -> b) -> c", "(a -> b) -> c"),
        ("a | (b & c)", "a | b & c"),
        ("!(!(a | b)) & ((c))", "!!(a | b) & c"),
    ] {
        assert_eq!(parse(text).to_string(), printed);
    }
    let value = |text| parse(text).evaluate::<&str>(STANDARD, []).unwrap();
    assert_eq!(value("both & neither & ∞"), False);
    assert_eq!(value("both & (neither & ∞)"), Infinity);
    assert_eq!(value("〇 | ～"), Zero);
}

#[test]
fn words_that_are_not_reserved_are_variables() {
    let formula = parse("A & B | N | android | true_1 | p' | 雨 | cafe\u{301} | a | A");
    assert_eq!(
        formula.variables(),
        ["A", "B", "N", "android", "true_1", "p'", "雨", "cafe\u{301}", "a"]
    );
}

#[test]
fn evaluation_needs_exactly_one_value_for_each_variable() {
    let message = |text, assignment: &[(&str, Value)]| {
        parse(text).evaluate(STANDARD, assignment.iter().copied()).unwrap_err().to_string()
    };
    assert!(message("p & q", &[("p", Zero)]).ends_with("variable \"q\" has no value"));
    assert!(message("B ∧ N", &[]).ends_with("(for the constant, write BOTH)"));
    assert!(message("p", &[("p", True), ("p", False)]).ends_with("\"p\" is given twice"));
}

#[test]
fn errors_point_at_the_fault() {
    for (text, span, expected) in [
        ("", 0..0, "column 1: expected a variable"),
        ("p &", 3..3, "found the end of the text"),
        ("p & | q", 4..5, "found \"|\""),
        ("¬p ∧ q r", 10..11, "column 8: expected an operator, found \"r\""),
        ("p &\n (q | r", 5..6, "line 2, column 2: \"(\" is never closed"),
        ("p)", 1..2, "\")\" closes nothing"),
        ("[p)", 2..3, "expected an operator or \"]\""),
        ("p ⊕ q", 2..5, "unexpected character \"⊕\""),
        ("p & 1", 4..5, "write constants by name"),
        ("～p", 0..3, "for negation"),
        ("and(p)", 5..6, "a second operand"),
        ("and(p, q, r)", 8..9, "found \",\""),
    ] {
        let error = Formula::parse(text).unwrap_err();
        assert!(error.to_string().contains(expected), "{text}: {error}");
        assert_eq!((error.span(), error.is_limit()), (Some(span), false), "{text}");
    }
}

#[test]
fn limits_on_text_are_exact() {
    let nested = |depth| "(".repeat(depth) + "p" + &")".repeat(depth);
    let negated = |depth| "!".repeat(depth) + "p";
    let implied = |depth| "p -> ".repeat(depth) + "p";
    let called = |depth| "or(p, ".repeat(depth) + "p" + &")".repeat(depth);
    let sized = |size: usize| "!".repeat(1 - size % 2) + "p" + &"&p".repeat((size - 1) / 2);
    let padded = |length: usize| " ".repeat(length - 3) + "⊤";
    let shapes: [(&dyn Fn(usize) -> String, usize); 6] = [
        (&nested, Formula::MAX_DEPTH),
        (&negated, Formula::MAX_DEPTH),
        (&implied, Formula::MAX_DEPTH),
        (&called, Formula::MAX_DEPTH),
        (&sized, Formula::MAX_SIZE),
        (&padded, Formula::MAX_BYTES),
    ];
    for (shape, limit) in shapes {
        let largest = parse(&shape(limit));
        assert!(largest.equivalent_to(&largest, STANDARD).unwrap().holds());
        assert!(!largest.to_string().is_empty());
        for excess in [1, 100_000] {
            let text = shape(limit + excess);
            let error = Formula::parse(&text).unwrap_err();
            assert!(error.is_limit() && text.get(error.span().unwrap()).is_some(), "{error}");
        }
    }
}

#[test]
fn questions_that_are_too_large_are_refused() {
    assert!(!parse(&chain(10)).valid(STANDARD).unwrap().holds());
    let error = parse(&chain(11)).valid(STANDARD).unwrap_err();
    assert!(error.is_limit() && error.to_string().contains("11 variables; the limit is 10"));
    assert!(parse(&chain(10)).equivalent_to(&parse("y"), STANDARD).unwrap_err().is_limit());
    assert!(parse(&chain(2000)).valid(STANDARD).unwrap_err().is_limit());

    let error = parse("x0").follows_from(&vec![parse(&chain(10)); 7], STANDARD).unwrap_err();
    assert!(error.is_limit() && error.to_string().contains("formulas is 134"), "{error}");

    assert_eq!(parse(&chain(6)).truth_table(STANDARD).unwrap().results().len(), 262_144);
    assert!(parse(&chain(7)).truth_table(STANDARD).unwrap_err().is_limit());
}

#[test]
fn validity_and_entailment_use_the_designated_values() {
    let follows = |premises: &[&str], conclusion, tables| {
        let premises: Vec<_> = premises.iter().map(|text| parse(text)).collect();
        outcome(parse(conclusion).follows_from(&premises, tables).unwrap())
    };
    assert_eq!(outcome(parse("p | !p").valid(STANDARD).unwrap()), "p = NEITHER");
    assert_eq!(outcome(parse("BOTH").valid(STANDARD).unwrap()), "holds");
    assert_eq!(outcome(parse("FLOWING").valid(STANDARD).unwrap()), "no variables");
    assert_eq!(follows(&[], "p | TRUE", STANDARD), "p = ZERO");
    assert_eq!(follows(&[], "p | TRUE", &Tables::LEAN), "holds");
    assert_eq!(follows(&["p & q"], "p", STANDARD), "holds");
    assert_eq!(follows(&["p", "p -> q"], "q", STANDARD), "p = BOTH, q = FALSE");
    assert_eq!(follows(&["FALSE"], "q", STANDARD), "holds");
}

#[test]
fn a_difference_in_only_the_last_assignment_is_found() {
    // Under this AND, a chain is SELF only when all of its variables are.
    let and =
        kumiki_d8_logic::BinaryTable::from_fn(|a, b| if a == b && a == SelfRef { a } else { True });
    let tables = Tables::new(*STANDARD.not(), and, and);
    let verdict = parse(&chain(6)).equivalent_to(&parse("TRUE"), &tables).unwrap();
    let model = verdict.counter_model().unwrap();
    assert_eq!(model.iter().map(|(_, value)| value).collect::<Vec<_>>(), [SelfRef; 6]);
    assert_eq!((model.value("x5"), model.value("x6")), (Some(SelfRef), None));
}

#[test]
fn truth_tables_print_as_text_and_markdown() {
    let table = parse("p | !q").truth_table(STANDARD).unwrap();
    let text = "\
        p        q        | p | !q\n\
        ------------------+---------\n\
        TRUE     TRUE     | TRUE\n\
        TRUE     FALSE    | TRUE\n";
    assert!(table.to_string().starts_with(text), "{table}");
    assert_eq!(table.to_string().lines().count(), 66);
    let markdown = "| p | q | p \\| !q |\n| --- | --- | --- |\n| TRUE | TRUE | TRUE |\n";
    assert!(table.to_markdown().starts_with(markdown));
    assert!(table.rows().all(|(values, result)| result == values[0] | !values[1]));
    assert_eq!(parse("!⊥").truth_table(STANDARD).unwrap().results(), [True]);
}

#[test]
fn iff_is_implication_both_ways() {
    for tables in [Tables::STANDARD, Tables::LEAN] {
        let spelled_out = parse("(p -> q) & (q -> p)");
        assert!(parse("p <-> q").equivalent_to(&spelled_out, &tables).unwrap().holds());
    }
}
