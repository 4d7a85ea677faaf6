//! Each way in which a proof can be wrong must be noticed.

use kumiki_d8_logic::{Algebra, Certificate, Function, Refutation, Relation, Term};

fn nand() -> Algebra {
    Algebra::new(2).unwrap().binary(|x, y| 1 - (x & y)).unwrap()
}

type Forgery<T> = (fn(&mut T), &'static str);

#[test]
fn a_forged_certificate_is_rejected() {
    let forgeries: [Forgery<Certificate<usize>>; 10] = [
        (|c| c.table = Function::binary(2, |x, _| x), "not that of Webb's function"),
        (|c| c.term.arity = 1, "its arity"),
        (|c| c.term.result = 0, "differs from the table at index [0, 0]"),
        (|c| c.term.result = usize::MAX, "never computed"),
        (|c| c.term.operators[0].table = c.table.clone(), "\"f1\" is not in the set"),
        (|c| c.term.operators[0].table = Function::Binary(vec![vec![1]]), "not in the set"),
        (|c| c.term.steps[0].operator = 1, "step 1 has an operator that the term does not list"),
        (|c| c.term.steps[0].operands.push(0), "step 1 has the wrong number of operands"),
        (|c| c.term.steps[1].operands[0] = 3, "step 2 has an operand that is not yet computed"),
        (|c| c.term.steps.resize(Term::MAX_STEPS + 1, c.term.steps[0].clone()), "cannot check"),
    ];
    let genuine = nand().certificate().unwrap().unwrap();
    for (forge, expected) in forgeries {
        let mut certificate = genuine.clone();
        forge(&mut certificate);
        let message = nand().verify_certificate(&certificate).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
        assert!(certificate.term.to_string().contains("return"));
    }
}

#[track_caller]
fn assert_rejected(
    algebra: &Algebra,
    table: &Function<usize>,
    forgeries: &[Forgery<Refutation<usize>>],
) {
    let genuine = algebra.express(table).unwrap().refutation().unwrap().clone();
    for (forge, expected) in forgeries {
        let mut refutation = genuine.clone();
        forge(&mut refutation);
        let message = algebra.verify_refutation(&refutation, table).unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
    }
    // With the table as an operator, the same relation is no longer preserved.
    let Function::Binary(rows) = table else { panic!("the table is binary") };
    let larger = algebra.clone().binary(|x, y| rows[x][y]).unwrap();
    let message = larger.verify_refutation(&genuine, table).unwrap_err().to_string();
    assert!(message.contains("does not preserve"), "{message}");
}

#[test]
fn a_forged_list_of_tuples_is_rejected() {
    let and = Algebra::new(2).unwrap().binary(|x, y| x & y).unwrap();
    assert_rejected(
        &and,
        &Function::binary(2, |x, y| x | y),
        &[
            (|r| r.result[0] ^= 1, "not what the table gives"),
            (|r| r.result[0] = usize::MAX, "not what the table gives"),
            (|r| r.result.push(0), "differ in length"),
            (|r| r.result = vec![0; 65], "cannot check"),
            (|r| r.arguments[0][0] = 2, "a value that the algebra lacks"),
            (|r| r.arguments.clear(), "one tuple for each argument"),
            (|r| r.relation = Relation::Tuples(vec![]), "an argument is not in the relation"),
            (
                |r| r.relation = Relation::Tuples(r.arguments.clone()),
                "operator 1 does not preserve",
            ),
            (|r| r.relation = Relation::AllBut(vec![]), "the result is in the relation"),
            (|r| r.relation = Relation::AllBut(vec![r.result.clone()]), "repeats a value"),
            (
                |r| r.relation = Relation::Tuples(vec![r.arguments.clone(); 10_000].concat()),
                "cannot check",
            ),
        ],
    );
}

#[test]
fn a_forged_list_of_excluded_sets_is_rejected() {
    // These give every unary function and every function that misses a value, but no more.
    let slupecki =
        Algebra::new(3).unwrap().unary(|x| (x + 1) % 3).unwrap().unary(|x| [1, 0, 2][x]).unwrap();
    let slupecki = slupecki.binary(|x, y| usize::from(x * y != 1)).unwrap();
    assert_rejected(
        &slupecki,
        &Function::binary(3, |x, y| (x + y) % 3),
        &[(|r| r.relation = Relation::AllBut(vec![]), "the result is in the relation")],
    );
}
