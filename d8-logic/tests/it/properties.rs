//! The vectorised paths against plain evaluation, on the crate's own strategies.

use kumiki_d8_logic::strategies::{assignment, binary_table, formula, tables, unary_table};
use kumiki_d8_logic::{Formula, Tables, TruthTable, Value, Verdict};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn config() -> ProptestConfig {
    let cases = crate::random::cases(48) as u32;
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(8),
        failure_persistence: None,
        ..Default::default()
    }
}

/// Checks a verdict by evaluating the formulas under one assignment after another.
fn check(verdict: &Verdict, formulas: &[&Formula], tables: &Tables, claim: fn(&[Value]) -> bool) {
    let holds_at = |assignment: Vec<(&str, Value)>| {
        let evaluate = |formula: &&Formula| formula.evaluate(tables, assignment.clone()).unwrap();
        claim(&formulas.iter().map(evaluate).collect::<Vec<_>>())
    };
    match verdict {
        Verdict::Fails(model) => assert!(!holds_at(model.iter().collect())),
        Verdict::Holds => assert!((0..512).all(|row: usize| {
            let values = [row / 64, row / 8 % 8, row % 8].map(|digit| Value::ALL[digit]);
            holds_at(["x0", "x1", "x2"].into_iter().zip(values).collect())
        })),
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn printed_formulas_read_back(formula in formula(5)) {
        prop_assert_eq!(&Formula::parse(&formula.to_string())?, &formula);
        prop_assert_eq!(&Formula::parse(&format!("{formula:#}"))?, &formula);
    }

    #[test]
    fn printed_tables_read_back(binary in binary_table(), unary in unary_table(), tables in tables()) {
        for title in ["f", "", "T", "a | b", "# 1", "```", "T F B N\nI Z W S", "x\ry"] {
            prop_assert_eq!(binary.to_text(title).parse(), Ok(binary));
            prop_assert_eq!(binary.to_markdown(title).parse(), Ok(binary));
            prop_assert_eq!(unary.to_text(title).parse(), Ok(unary));
            prop_assert_eq!(unary.to_markdown(title).parse(), Ok(unary));
        }
        prop_assert_eq!(&tables.to_text().parse::<Tables>()?, &tables);
        prop_assert_eq!(&tables.to_markdown().parse::<Tables>()?, &tables);
    }

    #[test]
    fn printed_truth_tables_read_back(formula in formula(3), tables in tables()) {
        let table = formula.truth_table(&tables)?;
        prop_assert_eq!(&table.to_string().parse::<TruthTable>()?, &table);
        prop_assert_eq!(&table.to_markdown().parse::<TruthTable>()?, &table);
    }

    #[test]
    fn truth_tables_match_evaluation(f in formula(5), tables in tables(), values in assignment(5)) {
        let digit = |name| values.iter().find(|(other, _)| other == name).unwrap().1.index();
        let row = f.variables().iter().fold(0, |row, name| row * 8 + digit(name));
        prop_assert_eq!(f.truth_table(&tables)?.results()[row], f.evaluate(&tables, values)?);
    }

    #[test]
    fn verdicts_match_evaluation(p in formula(3), q in formula(3), r in formula(3), t in tables()) {
        check(&p.valid(&t)?, &[&p], &t, |v| v[0].is_designated());
        check(&p.equivalent_to(&q, &t)?, &[&p, &q], &t, |v| v[0] == v[1]);
        let doubled = Formula::parse(&format!("({p}) & ({p})"))?;
        check(&p.equivalent_to(&doubled, &t)?, &[&p, &doubled], &t, |v| v[0] == v[1]);
        check(&r.follows_from(&[p.clone(), q.clone()], &t)?, &[&p, &q, &r], &t, |v| {
            !(v[0].is_designated() && v[1].is_designated()) || v[2].is_designated()
        });
    }
}
