mod certificates;
mod expressions;
mod families;
mod forgeries;

use kumiki_d8_logic::{Function, Term};

fn look_up(table: &Function<usize>, operands: &[usize]) -> usize {
    match (table, operands) {
        (Function::Constant(value), []) => *value,
        (Function::Unary(cells), &[x]) => cells[x],
        (Function::Binary(rows), &[x, y]) => rows[x][y],
        _ => panic!("{table:?} does not take {operands:?}"),
    }
}

/// Evaluates a term without the crate's help, and checks that it has the table and uses only these
/// operations.
#[track_caller]
fn assert_computes(
    size: usize,
    operations: &[Function<usize>],
    term: &Term<usize>,
    table: &Function<usize>,
) {
    assert!(term.operators.iter().all(|operator| operations.contains(&operator.table)));
    for cell in 0..size * size {
        let arguments = &[cell / size, cell % size][..term.arity];
        let mut items = arguments.to_vec();
        for step in &term.steps {
            let operands: Vec<usize> = step.operands.iter().map(|&item| items[item]).collect();
            items.push(look_up(&term.operators[step.operator].table, &operands));
        }
        assert_eq!(
            items[term.result],
            look_up(table, arguments),
            "{operations:?} at {arguments:?}"
        );
    }
}
