//! Finds a term by interpolation. This works for every table that has a term, if the operations can
//! express the meet and the join of a lattice. Most many-valued logics can do that, whether or not
//! they are complete.
//!
//! Suppose that for any two points, some term agrees with the target at both. Fix one point, and
//! take the meet of those terms over all the other points. That meet equals the target at the fixed
//! point, and is nowhere above the target. The join of these meets, over all points, is the target.

use alloc::vec::Vec;

use super::budget::Budget;
use super::pool::{End, Pool};
use super::problem::{Column, FEW, Problem, Program, WHOLE, column};
use crate::Function;
use crate::completeness::pairs;

/// How many of the smallest known functions are tried as parts of a meet.
const CANDIDATES: usize = 1024;

pub(super) fn interpolate(
    problem: &Problem<'_>,
    known: &Pool<'_, WHOLE>,
    budget: &mut Budget,
) -> Option<Program> {
    let lattice = budget.share(16, |budget| Lattice::find(problem, budget))?;
    let (target, mut term) = (&problem.target, Pool::new(problem, problem.arguments.clone()));
    let arguments = &[0, 1][..problem.arguments.len()];
    let is_above =
        |function: &Column<WHOLE>, at: usize| !lattice.is_at_most(function[at], target[at]);

    let mut join: Option<usize> = None;
    for point in 0..problem.points {
        if join.is_some_and(|join| term.members[join][point] == target[point]) {
            continue;
        }
        let mut meet: Option<usize> = None;
        let mut too_high: Vec<usize> = (0..problem.points).collect();
        while let Some(&other) = too_high.first() {
            // Prefer the known function that lowers the most points at once, because that makes the
            // term much shorter.
            let candidates = known.members.iter().take(CANDIDATES).enumerate().rev();
            budget.spend(candidates.len() * too_high.len())?;
            let best = candidates
                .filter(|(_, f)| lattice.is_at_most(target[point], f[point]) && !is_above(f, other))
                .max_by_key(|(_, f)| too_high.iter().filter(|&&at| !is_above(f, at)).count());
            let part = match best {
                Some((member, _)) => known.program(member),
                None => agreeing_at(problem, [point, other], budget)?,
            };
            let part = term.run(&part, arguments, budget)?;
            let lower = term.run(&lattice.meet, &[meet.unwrap_or(part), part], budget)?;
            too_high.retain(|&at| is_above(&term.members[lower], at));
            meet = Some(lower);
        }
        join = Some(term.run(&lattice.join, &[join.or(meet)?, meet?], budget)?);
    }
    Some(term.program(join?))
}

fn agreeing_at(problem: &Problem<'_>, points: [usize; 2], budget: &mut Budget) -> Option<Program> {
    let project = |whole: &Column<WHOLE>| column::<FEW>(2, |at| whole[points[at]]);
    let target = project(&problem.target);
    let arguments = problem.arguments.iter().map(project).collect();
    Pool::smallest(problem, arguments, |member| *member == target, budget)
}

struct Lattice {
    size: usize,
    meet_table: Column<WHOLE>,
    meet: Program,
    join: Program,
}

impl Lattice {
    /// Looks among the small terms of two arguments for two semilattices with opposite orders.
    fn find(problem: &Problem<'_>, budget: &mut Budget) -> Option<Self> {
        let size = problem.algebra.size;
        let binary = Problem::new(problem.algebra, &Function::binary(size, |x, _| x));
        let at = |f: &Column<WHOLE>, x: usize, y: usize| usize::from(f[x * size + y]);
        let is_semilattice = |f: &Column<WHOLE>| {
            pairs(size).all(|(x, y)| at(f, x, x) == x && at(f, x, y) == at(f, y, x))
                && pairs(size)
                    .all(|(x, y)| (0..size).all(|z| at(f, at(f, x, y), z) == at(f, x, at(f, y, z))))
        };
        let are_opposite = |f: &Column<WHOLE>, g: &Column<WHOLE>| {
            pairs(size).all(|(x, y)| (at(f, x, y) == x) == (at(g, x, y) == y))
        };

        let mut semilattices: Vec<Column<WHOLE>> = Vec::new();
        let mut partner = None;
        let mut pool = Pool::new(&binary, binary.arguments.clone());
        let completes_a_pair = |f: &Column<WHOLE>| {
            if is_semilattice(f) {
                partner = semilattices.iter().copied().find(|g| are_opposite(f, g));
                semilattices.push(*f);
            }
            partner.is_some()
        };
        let End::Found(join) = pool.close(completes_a_pair, budget) else { return None };
        let meet_table = partner?;
        let meet = pool.program(pool.position(&meet_table)?);
        Some(Self { size, meet_table, meet, join: pool.program(join) })
    }

    fn is_at_most(&self, a: u8, b: u8) -> bool {
        self.meet_table[usize::from(a) * self.size + usize::from(b)] == a
    }
}
