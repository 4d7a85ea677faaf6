//! Relations that the operations preserve and the target breaks.
//!
//! Take a few points. The tuples that terms can give at those points are exactly the tuples that
//! the arguments generate there, and they form a preserved relation. So if the target gives any
//! other tuple, it has no term.
//!
//! Two points are enough to find every subset, order, permutation and equivalence that the target
//! breaks. The affine, central and regular relations need up to eight points, and have searches of
//! their own.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use super::budget::Budget;
use super::pool::{End, Pool};
use super::problem::{Column, FEW, Problem, WHOLE, column};
use crate::completeness::affine::{Group, find_group};
use crate::completeness::central::close_family;
use crate::completeness::operation::{Operation, Set, everything, members};
use crate::{Refutation, Relation};

/// Tries every choice of `count` points, which is at most [`FEW`].
pub(super) fn on_few_points(
    problem: &Problem<'_>,
    count: usize,
    budget: &mut Budget,
) -> Option<Refutation<usize>> {
    fn choose(
        problem: &Problem<'_>,
        chosen: &mut Vec<usize>,
        count: usize,
        budget: &mut Budget,
    ) -> Option<Refutation<usize>> {
        if chosen.len() == count {
            return on_points(problem, chosen, budget);
        }
        for point in chosen.last().map_or(0, |last| last + 1)..problem.points {
            chosen.push(point);
            let refutation = choose(problem, chosen, count, budget);
            chosen.pop();
            if refutation.is_some() || budget.is_spent() {
                return refutation;
            }
        }
        None
    }

    choose(problem, &mut Vec::new(), count, budget)
}

fn on_points(
    problem: &Problem<'_>,
    points: &[usize],
    budget: &mut Budget,
) -> Option<Refutation<usize>> {
    let project = |whole: &Column<WHOLE>| column::<FEW>(points.len(), |at| whole[points[at]]);
    let target = project(&problem.target);
    let mut pool = Pool::new(problem, problem.arguments.iter().map(project).collect());
    if pool.close(|member| *member == target, budget) != End::Exhausted {
        return None;
    }
    let places: Vec<usize> = (0..points.len()).collect();
    Some(refutation(problem, listed(&pool.members, &places), points))
}

/// Builds a refutation from the list of all functions that have terms. It keeps only the points
/// that are needed to tell the target from each of them.
pub(super) fn from_all_terms(
    problem: &Problem<'_>,
    functions: &[Column<WHOLE>],
) -> Refutation<usize> {
    let mut points: Vec<usize> = (0..problem.points).collect();
    for spare in (0..problem.points).rev() {
        let differs_elsewhere = |function: &Column<WHOLE>| {
            points.iter().any(|&point| point != spare && function[point] != problem.target[point])
        };
        if functions.iter().all(differs_elsewhere) {
            points.retain(|&point| point != spare);
        }
    }
    refutation(problem, listed(functions, &points), &points)
}

/// Tries every group over which the operations are affine.
pub(super) fn affine(
    problem: &Problem<'_>,
    target: &Operation,
    budget: &mut Budget,
) -> Option<Refutation<usize>> {
    let (prime, elements) = find_group(problem.algebra, |group| group.breach(target).is_some())?;
    let cells = Group::new(prime, &elements).breach(target)?;
    on_points(problem, &cells.map(|(x, y)| point_of(problem, x, y)), budget)
}

/// Tries the relations of this arity that are symmetric and hold of every tuple with a repeat, as
/// the central and regular ones do.
///
/// Such a relation is a family of sets. Suppose that the target breaks one, on operands from two of
/// its sets. Then the target also breaks the least preserved family that contains those two sets.
/// So only those least families are tried.
pub(super) fn symmetric(
    problem: &Problem<'_>,
    target: &Operation,
    arity: usize,
    budget: &mut Budget,
) -> Option<Refutation<usize>> {
    let algebra = problem.algebra;
    let sets_of = |count: usize| -> Vec<Set> {
        (1..=everything(algebra.size)).filter(|set| set.count_ones() as usize == count).collect()
    };
    let mut close = |family: &mut Vec<Set>, excluded: Vec<Set>, closed: usize| {
        let excluded = close_family(algebra, family, excluded, closed);
        let pairs = (family.len() - closed) * family.len();
        budget.spend(WHOLE + 2 * pairs * algebra.operations.len()).map(|()| excluded)
    };
    let mut least = sets_of(arity - 1);
    let open = close(&mut least, sets_of(arity), 0)??;

    let operands = [&least[..], &open].concat();
    for (&left, &right) in
        operands.iter().flat_map(|left| operands.iter().map(move |right| (left, right)))
    {
        let image = target.image(left, right);
        let is_reached = |set: &&Set| *set & !image == 0;
        let (added, rest): (Vec<Set>, Vec<Set>) =
            open.iter().partition(|&&set| set == left || set == right);
        if !rest.iter().any(|set| is_reached(&set)) || problem.arguments.len() == 1 && left != right
        {
            continue;
        }
        let Some(excluded) = close(&mut [&least[..], &added].concat(), rest, least.len())? else {
            continue;
        };
        let Some(&reached) = excluded.iter().find(is_reached) else { continue };
        let cells = members(left).flat_map(|x| members(right).map(move |y| (x, y)));
        let point_giving = |value: usize| {
            let (x, y) = cells.clone().find(|&(x, y)| target.apply(x, y) == value)?;
            Some(point_of(problem, x, y))
        };
        let points: Vec<usize> = members(reached).map(point_giving).collect::<Option<_>>()?;
        let sets = excluded.iter().map(|&set| members(set).collect()).collect();
        return Some(refutation(problem, Relation::AllBut(sets), &points));
    }
    None
}

fn point_of(problem: &Problem<'_>, x: usize, y: usize) -> usize {
    if problem.arguments.len() == 1 { x } else { x * problem.algebra.size + y }
}

fn refutation(
    problem: &Problem<'_>,
    relation: Relation<usize>,
    points: &[usize],
) -> Refutation<usize> {
    let arguments = problem.arguments.iter().map(|argument| tuple(argument, points)).collect();
    Refutation { relation, arguments, result: tuple(&problem.target, points) }
}

fn listed<const N: usize>(columns: &[Column<N>], points: &[usize]) -> Relation<usize> {
    let tuples: BTreeSet<_> = columns.iter().map(|column| tuple(column, points)).collect();
    Relation::Tuples(tuples.into_iter().collect())
}

fn tuple(column: &[u8], points: &[usize]) -> Vec<usize> {
    points.iter().map(|&point| column[point].into()).collect()
}
