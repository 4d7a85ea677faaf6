use std::collections::{BTreeMap, BTreeSet};

use kumiki_d8_logic::{
    BinaryTable, Expression, Formula, Function, OperatorSet, Relation, Tables, Value,
};

use super::families::{algebra_of, complete_sets};
use super::{assert_computes, look_up};
use crate::completeness::planted::{CLASSES, plant};
use crate::completeness::{all_tables, tabulate};
use crate::random::{Random, cases};

/// Enough for these tests, and quick without optimisation.
const BUDGET: u64 = 20_000_000;

/// The crate's answer, with any term evaluated independently.
#[track_caller]
fn express(
    size: usize,
    operations: &[Function<usize>],
    table: &Function<usize>,
    budget: u64,
) -> Expression<usize> {
    let expression = algebra_of(size, operations).express_within(table, budget).unwrap();
    if let Some(term) = expression.term() {
        assert_computes(size, operations, term, table);
    }
    expression
}

/// The fewest steps for each binary function that needs at most `most`, by trying every program.
fn fewest_steps(
    size: usize,
    operations: &[Function<usize>],
    most: usize,
) -> BTreeMap<Vec<Vec<usize>>, usize> {
    let arguments = BTreeSet::from([tabulate(size, |x, _| x), tabulate(size, |_, y| y)]);
    let mut fewest: BTreeMap<_, _> = arguments.iter().map(|table| (table.clone(), 0)).collect();
    let mut programs = BTreeSet::from([arguments]);
    for length in 1..=most {
        for program in std::mem::take(&mut programs) {
            for (f, a, b) in operations
                .iter()
                .flat_map(|f| program.iter().map(move |a| (f, a)))
                .flat_map(|(f, a)| program.iter().map(move |b| (f, a, b)))
            {
                let result = tabulate(size, |x, y| look_up(f, &[a[x][y], b[x][y]][..f.arity()]));
                fewest.entry(result.clone()).or_insert(length);
                if length < most && !program.contains(&result) {
                    programs.insert(program.iter().cloned().chain([result]).collect());
                }
            }
        }
    }
    fewest
}

#[test]
fn on_two_values_every_table_gets_a_shortest_term_or_a_refutation() {
    let tables: Vec<_> = all_tables(2).collect();
    for (first, second) in (0..16).flat_map(|first| [(first, first), (first, 0)]) {
        let operations = [first, second].map(|which| Function::Binary(tables[which].clone()));
        // None of these tables needs more steps than this, if it has a term at all.
        let fewest = fewest_steps(2, &operations, 7);
        for table in &tables {
            match express(2, &operations, &Function::Binary(table.clone()), BUDGET) {
                Expression::Found { term, shortest, .. } => {
                    assert_eq!((Some(&term.steps.len()), shortest), (fewest.get(table), true));
                }
                Expression::Impossible(_) => assert_eq!(fewest.get(table), None),
                Expression::Undecided => panic!("{table:?} from {operations:?}"),
            }
        }
    }
}

#[test]
fn short_terms_are_as_short_as_trying_every_program_gives() {
    let mut random = Random::new(25);
    for size in (0..cases(6)).map(|round| 3 + round % 6) {
        let operations = [
            Function::binary(size, |_, _| random.below(size)),
            Function::unary(size, |_| random.below(size)),
            Function::Constant(random.below(size)),
        ];
        let fewest = fewest_steps(size, &operations, 4);
        for (table, &steps) in fewest.iter().step_by(1 + fewest.len() / 12) {
            let expression =
                express(size, &operations, &Function::Binary(table.clone()), 5 * BUDGET);
            let Expression::Found { term, shortest, .. } = expression else { panic!("{table:?}") };
            assert_eq!((term.steps.len(), shortest), (steps, true));
        }
    }
}

#[test]
fn a_complete_set_expresses_any_table_without_calling_the_term_shortest() {
    let mut random = Random::new(26);
    for (round, sample) in complete_sets().take(cases(10)).enumerate() {
        let table = match round % 2 {
            0 => Function::binary(8, |_, _| random.below(8)),
            _ => Function::Unary(random.shuffled(8)),
        };
        let expression = express(8, &sample.operations, &table, 5 * BUDGET);
        assert!(matches!(expression, Expression::Found { shortest: false, .. }), "{expression:?}");
    }
}

/// The tables are those that break the witness, so a relation that refutes them is known to exist.
#[test]
fn a_table_that_breaks_a_relation_of_any_class_is_refuted() {
    let mut random = Random::new(27);
    let mut kinds = BTreeSet::new();
    for (class, round) in
        CLASSES.iter().flat_map(|class| (0..cases(7)).map(move |round| (class, round)))
    {
        let size = 2 + round % 7;
        // Verifying the 512 tuples of this relation is slow without optimisation.
        if *class == "affine" && size == 8 && cases(1) == 1 {
            continue;
        }
        let Some(tables) = plant(class, size, 3, &mut random) else { continue };
        let mut operations: Vec<_> = tables.iter().cloned().map(Function::Binary).collect();
        if !["subset", "permutation"].contains(class) {
            operations.extend((0..size).map(Function::Constant));
        }
        let algebra = algebra_of(size, &operations);
        let completeness = algebra.completeness();
        let witness = completeness.witness().unwrap();
        for attempt in 0..4 {
            // Most tables are one cell from an operator, so that they break little.
            let mut near = tables[attempt % 3].clone();
            near[random.below(size)][random.below(size)] = random.below(size);
            let table = match attempt {
                0 => Function::unary(size, |_| random.below(size)),
                _ => Function::Binary(near),
            };
            if algebra_of(size, std::slice::from_ref(&table)).verify(witness).is_ok() {
                continue;
            }
            let expression = algebra.express(&table).unwrap();
            let refutation =
                expression.refutation().unwrap_or_else(|| panic!("{table:?} from {tables:?}"));
            assert_eq!(algebra.verify_refutation(refutation, &table), Ok(()));
            kinds.insert(match refutation.relation {
                Relation::Tuples(_) => Some(refutation.result.len()),
                _ => None,
            });
        }
    }
    // Subsets, binary relations, affine relations and excluded sets were all needed.
    assert!(kinds.is_superset(&[Some(1), Some(2), Some(4), None].into()), "{kinds:?}");
}

#[test]
fn unary_operators_cannot_give_a_table_that_needs_both_arguments() {
    let all_unary = [
        Function::unary(8, |x| (x + 1) % 8),
        Function::unary(8, |x| if x < 2 { 1 - x } else { x }),
        Function::unary(8, |x| x.max(1)),
    ];
    for table in [
        Function::binary(8, |x, y| (x + y) % 8),
        Function::binary(8, |x, y| usize::from(x + y == 0)),
    ] {
        assert!(express(8, &all_unary, &table, 20 * BUDGET).refutation().is_some());
    }
}

#[test]
fn a_long_formula_is_recovered_over_an_incomplete_set() {
    let tables = Tables::STANDARD;
    let set = OperatorSet::from_tables(&tables).constants(Value::ALL);
    let formula: Formula =
        "((x & BOTH | y & NEITHER) & (!x | INFINITY)) | (!y & (x | NEITHER) & FLOWING)"
            .parse()
            .unwrap();
    let table =
        BinaryTable::from_fn(|x, y| formula.evaluate(&tables, [("x", x), ("y", y)]).unwrap());
    let expression = set.express_within(&table, 10 * BUDGET).unwrap();
    let found = expression.term().unwrap().to_formula(&tables).unwrap();
    assert!(found.equivalent_to(&formula, &tables).unwrap().holds(), "{found}");
}

/// Łukasiewicz's logic on eight values expresses just the tables that keep to true and false.
#[test]
fn a_set_with_a_lattice_has_every_table_decided() {
    let mut random = Random::new(29);
    let operations =
        [Function::unary(8, |x| 7 - x), Function::binary(8, |x, y| (7 - x + y).min(7))];
    let is_classical = |x: usize| x == 0 || x == 7;
    let mut cell = |classical: bool| if classical { random.pick(&[0, 7]) } else { random.below(8) };
    for table in [
        Function::unary(8, |x| cell(is_classical(x))),
        Function::binary(8, |x, y| cell(is_classical(x) && is_classical(y))),
    ] {
        assert!(express(8, &operations, &table, 5 * BUDGET).term().is_some(), "{table:?}");
    }
    assert!(express(8, &operations, &Function::Constant(3), BUDGET).refutation().is_some());
}

/// The polynomials without a constant term give every table that takes zeros to zero.
#[test]
fn a_set_that_only_fixes_a_value_expresses_the_tables_that_fix_it() {
    let mut random = Random::new(30);
    for prime in [5, 7] {
        let field = [
            Function::binary(prime, |x, y| (x + y) % prime),
            Function::binary(prime, |x, y| x * y % prime),
        ];
        let table =
            Function::binary(prime, |x, y| if x + y == 0 { 0 } else { random.below(prime) });
        assert!(express(prime, &field, &table, 10 * BUDGET).term().is_some(), "{table:?}");
    }
}

#[test]
fn a_small_budget_leaves_the_question_undecided_and_never_gives_a_wrong_answer() {
    let set = OperatorSet::from_tables(&Tables::LEAN).constants(Value::ALL);
    let table = Random::new(28).table();
    let answers = [0, 1, 100, 10_000, 300_000, BUDGET]
        .map(|budget| set.express_within(&table, budget).unwrap());
    assert_eq!(answers[0], Expression::Undecided);
    assert!(answers.iter().all(|answer| answer.refutation().is_none()));
    assert_eq!(set.verify_term(answers[5].term().unwrap(), &table), Ok(()));
}

#[test]
fn terms_name_their_operators() {
    let first = BinaryTable::from_fn(|a, b| if a == b { Value::Zero } else { a });
    let set = OperatorSet::new().binary(&first).constants([Value::Both]);
    let text = |set: &OperatorSet, value| set.express(value).unwrap().term().unwrap().to_string();
    assert_eq!(text(&set, Value::Zero), "s1 = f1(x, x)\nreturn s1");
    assert_eq!(text(&set, Value::Both), "s1 = BOTH\nreturn s1");
    let named = OperatorSet::new().binary(&first).named("unless");
    assert_eq!(text(&named, Value::Zero), "s1 = unless(x, x)\nreturn s1");
}

#[test]
fn a_table_of_the_wrong_shape_is_refused() {
    let algebra = algebra_of(3, &[]);
    for table in
        [Function::Constant(3), Function::Unary(vec![0, 1]), Function::binary(3, |x, y| x + y)]
    {
        assert!(algebra.express(&table).unwrap_err().to_string().contains("3 rows of 3"));
    }
}
