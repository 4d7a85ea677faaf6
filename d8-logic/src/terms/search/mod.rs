//! The searches for a term or a refutation, and the order in which they share one budget.
//!
//! The searches use these words. The *target* is the table to express. A *point* is one choice of
//! arguments, which is one cell of that table. A *column* is a function, stored as its value at
//! each point. A *pool* is a list of columns that are known to have terms, and each of them is a
//! *member*.

mod budget;
mod circuit;
mod construct;
mod lattice;
mod peel;
mod pool;
mod problem;
mod ranges;
mod refute;
mod shortest;
mod workshop;

use budget::Budget;
use pool::{End, Pool};
use problem::{FEW, Problem, shorter};
use shortest::Bound;

use crate::completeness::operation::Operation;
use crate::{Algebra, Expression, Function, Refutation, Term};

/// The search by length stops at this length, which bounds its recursion. No budget is large enough
/// to get this far.
const LONGEST_ENUMERATED: usize = 64;

pub(super) fn express(
    algebra: &Algebra,
    table: &Function<usize>,
    budget: u64,
) -> Expression<usize> {
    let (problem, budget) = (&Problem::new(algebra, table), &mut Budget::new(budget));
    let found = |program, shortest| Expression::Found { term: problem.term(&program), shortest };
    if let Bound::Shortest(program) = budget.share(2, |budget| shortest::search(problem, 3, budget))
    {
        return found(program, true);
    }
    let is_complete = algebra.completeness().is_complete();
    if !is_complete
        && let Some(refutation) = budget.share(4, |budget| break_a_class(problem, table, budget))
    {
        return Expression::Impossible(refutation);
    }

    let mut pool = Pool::new(problem, problem.arguments.clone());
    let mut best =
        match budget.share(8, |budget| pool.close(|member| *member == problem.target, budget)) {
            End::Found(member) => Some(pool.program(member)),
            End::Exhausted => {
                return Expression::Impossible(refute::from_all_terms(problem, &pool.members));
            }
            End::Stopped => None,
        };
    let limit =
        best.as_ref().map_or(usize::MAX, |program| program.steps.len()).min(LONGEST_ENUMERATED);
    let fewest = match budget.share(8, |budget| shortest::search(problem, limit, budget)) {
        Bound::Shortest(program) => return found(program, true),
        Bound::AtLeast(fewest) => fewest,
    };
    if best.is_none() {
        best = budget.share(4, |budget| peel::peel(problem, &pool, budget));
        best =
            shorter(best, budget.share(4, |budget| lattice::interpolate(problem, &pool, budget)));
        drop(pool);
        let parts = if is_complete { 1 } else { 3 };
        best = shorter(best, budget.share(parts, |budget| construct::construct(problem, budget)));
    }
    if let Some(program) = best {
        let shortest = program.steps.len() == fewest;
        return found(program, shortest);
    }
    if is_complete {
        return Expression::Undecided;
    }
    let refutation = (3..=FEW).find_map(|count| refute::on_few_points(problem, count, budget));
    refutation.map_or(Expression::Undecided, Expression::Impossible)
}

/// Finds a term over a complete set, without spending much effort on making it short.
pub(super) fn any_term(
    algebra: &Algebra,
    table: &Function<usize>,
    budget: u64,
) -> Option<Term<usize>> {
    let (problem, budget) = (&Problem::new(algebra, table), &mut Budget::new(budget));
    let program = match budget.share(64, |budget| shortest::search(problem, 4, budget)) {
        Bound::Shortest(program) => program,
        Bound::AtLeast(_) => construct::construct(problem, budget)?,
    };
    Some(problem.term(&program))
}

/// Finds a refutation whenever the table breaks a preserved relation of one of Rosenberg's classes.
fn break_a_class(
    problem: &Problem<'_>,
    table: &Function<usize>,
    budget: &mut Budget,
) -> Option<Refutation<usize>> {
    let size = problem.algebra.size;
    let target = Operation::new(size, table.arity(), |x, y| table.at(x, y));
    (1..=2)
        .find_map(|count| refute::on_few_points(problem, count, budget))
        .or_else(|| refute::affine(problem, &target, budget))
        .or_else(|| {
            (3..=size).rev().find_map(|arity| refute::symmetric(problem, &target, arity, budget))
        })
}
