//! Checks terms, certificates and refutations against the definitions. It shares no code with the
//! searches and makes no use of Rosenberg's theorem.

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::vec;
use alloc::vec::Vec;

use super::{Certificate, Function, Refutation, Relation, Term};
use crate::completeness::pairs;
use crate::completeness::verify::{mask, require, verify_all_but};
use crate::error::quoted;
use crate::{Algebra, Error, Result};

/// The most entries in a tuple: one for each cell of a table.
const MAX_TUPLE_LENGTH: usize = 64;
/// The most cells to look up for a listed relation: pairs of tuples, times operators, times entries.
const MAX_LOOK_UPS: usize = 1 << 28;

pub(super) fn certificate(algebra: &Algebra, certificate: &Certificate<usize>) -> Result<()> {
    let webb = Function::webb(algebra.size);
    require(certificate.table == webb, "its table is not that of Webb's function")?;
    term(algebra, &certificate.term, &webb)
}

pub(super) fn term(algebra: &Algebra, term: &Term<usize>, table: &Function<usize>) -> Result<()> {
    if term.steps.len().max(term.operators.len()) > Term::MAX_STEPS {
        return Err(Error::limit(format!(
            "it has more than {} steps or operators",
            Term::MAX_STEPS
        )));
    }
    require(term.arity == table.arity().max(1), "its arity is not that of the table")?;
    require_operators_of(algebra, term)?;
    require_well_formed(term)?;

    let size = algebra.size;
    for (x, y) in pairs(size) {
        let mut items = [x, y][..term.arity].to_vec();
        for step in &term.steps {
            let operand = |place: usize| step.operands.get(place).map_or(0, |&item| items[item]);
            items.push(term.operators[step.operator].table.at(operand(0), operand(1)));
        }
        if items[term.result] != table.at(x, y) {
            let indices = &[x, y][..term.arity];
            return Err(Error::invalid(format!("it differs from the table at index {indices:?}")));
        }
    }
    Ok(())
}

fn require_operators_of(algebra: &Algebra, term: &Term<usize>) -> Result<()> {
    let size = algebra.size;
    let cells = |f: &dyn Fn(usize, usize) -> usize| pairs(size).map(|(x, y)| f(x, y)).collect();
    let known: BTreeSet<Vec<usize>> =
        algebra.operations.iter().map(|f| cells(&|x, y| f.apply(x, y))).collect();
    for operator in &term.operators {
        if !operator.table.fits(size) || !known.contains(&cells(&|x, y| operator.table.at(x, y))) {
            let name = quoted(&operator.name);
            return Err(Error::invalid(format!(
                "the table of its operator {name} is not in the set"
            )));
        }
    }
    Ok(())
}

fn require_well_formed(term: &Term<usize>) -> Result<()> {
    for (earlier, step) in term.steps.iter().enumerate() {
        let fault = match term.operators.get(step.operator) {
            None => "has an operator that the term does not list",
            Some(operator) if operator.table.arity() != step.operands.len() => {
                "has the wrong number of operands"
            }
            Some(_) if step.operands.iter().any(|&item| item >= term.arity + earlier) => {
                "has an operand that is not yet computed"
            }
            Some(_) => continue,
        };
        return Err(Error::invalid(format!("step {} {fault}", earlier + 1)));
    }
    require(term.result < term.arity + term.steps.len(), "its result is never computed")
}

pub(super) fn refutation(
    algebra: &Algebra,
    refutation: &Refutation<usize>,
    table: &Function<usize>,
) -> Result<()> {
    let Refutation { relation, arguments, result } = refutation;
    let (Relation::Tuples(lists) | Relation::AllBut(lists)) = relation;
    let length = result.len();
    if length > MAX_TUPLE_LENGTH {
        return Err(Error::limit(format!("its tuples have more than {MAX_TUPLE_LENGTH} entries")));
    }
    for tuple in lists.iter().chain(arguments) {
        require(tuple.len() == length, "its tuples differ in length")?;
        require(
            tuple.iter().all(|&x| x < algebra.size),
            "it names a value that the algebra lacks",
        )?;
    }
    require(arguments.len() == table.arity().max(1), "it needs one tuple for each argument")?;
    let (left, right) = (&arguments[0], &arguments[arguments.len() - 1]);
    let results = left.iter().zip(right).map(|(&x, &y)| table.at(x, y));
    require(results.eq(result.iter().copied()), "its result is not what the table gives")?;

    let is_related = |tuple: &Vec<usize>| match relation {
        Relation::Tuples(tuples) => tuples.contains(tuple),
        Relation::AllBut(sets) => sets.iter().all(|set| mask(set) != mask(tuple)),
    };
    require(arguments.iter().all(is_related), "an argument is not in the relation")?;
    require(!is_related(result), "the result is in the relation")?;
    match relation {
        Relation::Tuples(tuples) => require_closed(algebra, tuples),
        Relation::AllBut(sets) => {
            let has_no_repeat = |set: &Vec<usize>| mask(set).count_ones() as usize == length;
            require(sets.iter().all(has_no_repeat), "an excluded set repeats a value")?;
            verify_all_but(algebra, sets)
        }
    }
}

fn require_closed(algebra: &Algebra, tuples: &[Vec<usize>]) -> Result<()> {
    let partners = |arity: usize| if arity == 2 { tuples } else { &tuples[..1] };
    let per_tuple: usize = algebra.operations.iter().map(|f| partners(f.arity).len()).sum();
    if per_tuple.saturating_mul(tuples.len() * tuples[0].len()) > MAX_LOOK_UPS {
        let cause = format!("its relation needs more than {MAX_LOOK_UPS} look-ups");
        return Err(Error::limit(cause));
    }
    let related: BTreeSet<&Vec<usize>> = tuples.iter().collect();
    let mut result = vec![0; tuples[0].len()];
    for (number, f) in (1..).zip(&algebra.operations) {
        for left in tuples {
            for right in partners(f.arity) {
                for (place, cell) in result.iter_mut().enumerate() {
                    *cell = f.apply(left[place], right[place]);
                }
                if !related.contains(&result) {
                    let cause = format!("operator {number} does not preserve the relation");
                    return Err(Error::invalid(cause));
                }
            }
        }
    }
    Ok(())
}
