//! Any text is refused with a usable span, or is a formula that prints, reads back and evaluates
//! alike on the scalar and vector paths. The same text is offered to the table readers.

#![no_main]

use kumiki_d8_logic::{BinaryTable, Formula, Tables, TruthTable, UnaryTable, Value};
use libfuzzer_sys::fuzz_target;

fuzz_target!(|text: &str| {
    if let Ok(table) = text.parse::<BinaryTable>() {
        assert_eq!(table.to_text("f").parse(), Ok(table));
    }
    if let Ok(table) = text.parse::<UnaryTable>() {
        assert_eq!(table.to_markdown("f").parse(), Ok(table));
    }
    if let Ok(tables) = text.parse::<Tables>() {
        assert_eq!(tables.to_text().parse(), Ok(tables));
    }
    if let Ok(table) = text.parse::<TruthTable>() {
        assert_eq!(table.to_string().parse(), Ok(table));
    }
    // Any text will do as a title.
    let not = *Tables::LEAN.not();
    assert_eq!([not.to_text(text).parse(), not.to_markdown(text).parse()], [Ok(not), Ok(not)]);
    match Formula::parse(text) {
        Ok(formula) => check(&formula),
        Err(error) => assert!(error.span().is_some_and(|span| text.get(span).is_some()), "{error}"),
    }
});

fn check(formula: &Formula) {
    for printed in [format!("{formula}"), format!("{formula:#}")] {
        assert_eq!(Formula::parse(&printed).as_ref(), Ok(formula));
    }
    if formula.variables().len() > 2 {
        return;
    }
    let tables = Tables::LEAN;
    let table = formula.truth_table(&tables).unwrap();
    for printed in [table.to_string(), table.to_markdown()] {
        assert_eq!(printed.parse().as_ref(), Ok(&table));
    }
    for (values, result) in table.rows() {
        assert_eq!(formula.evaluate(&tables, formula.variables().iter().zip(values)), Ok(result));
    }
    let always_designated = table.results().iter().copied().all(Value::is_designated);
    assert_eq!(formula.valid(&tables).unwrap().holds(), always_designated);
}
