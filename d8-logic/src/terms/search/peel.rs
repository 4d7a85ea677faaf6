//! Builds a term from the outside in, out of known functions that have small terms.
//!
//! Each round writes the target as `f(known, rest)`. The rest need not be one exact function: at
//! each point, it may have any value for which `f` gives the target's value. The round picks the
//! operation and the known function that leave the rest the most freedom. Rounds continue until
//! some known function fits as the rest.
//!
//! This suits operations like AND and OR, where one operand often settles the result. It does not
//! need a complete set.

use alloc::vec::Vec;

use super::budget::Budget;
use super::pool::Pool;
use super::problem::{Column, Instruction, Problem, Program, WHOLE, shorter};
use crate::completeness::operation::Set;

/// The values that the rest may take at each point.
type Allowed = [Set; WHOLE];

/// For each number of allowed values, 100 times its binary logarithm.
const FREEDOM: [u32; 9] = [0, 0, 100, 158, 200, 232, 258, 281, 300];

/// An operation with one operand filled in.
#[derive(Clone, Copy)]
struct Layer {
    operation: usize,
    known: usize,
    known_is_left: bool,
}

/// Tries with a few known functions and then with more, and keeps the shortest program. Either can
/// win, because a few functions give smaller parts, while more give fewer layers.
pub(super) fn peel(
    problem: &Problem<'_>,
    pool: &Pool<'_, WHOLE>,
    budget: &mut Budget,
) -> Option<Program> {
    let mut possible = [0; WHOLE];
    for member in &pool.members {
        possible.iter_mut().zip(member).for_each(|(set, value)| *set |= 1 << value);
    }
    let mut best = None;
    let mut count = 0;
    while count < pool.members.len() {
        count = pool.members.len().min(64.max(4 * count));
        for keeps_target in [true, false] {
            let peeler = Peeler { problem, known: &pool.members[..count], possible, keeps_target };
            let layers = peeler.layers(budget);
            let program =
                layers.and_then(|(layers, core)| assemble(problem, pool, &layers, core, budget));
            best = shorter(best, program);
        }
    }
    best
}

struct Peeler<'a> {
    problem: &'a Problem<'a>,
    known: &'a [Column<WHOLE>],
    /// The values that some known function takes at each point. The rest can never take any other
    /// value there.
    possible: Allowed,
    /// Whether the target itself must always remain a valid choice for the rest. If so, the search
    /// never reaches a dead end when a term exists, but it has fewer layers to choose from.
    keeps_target: bool,
}

impl Peeler<'_> {
    /// The layers from the outside in, and the known function at their core.
    fn layers(&self, budget: &mut Budget) -> Option<(Vec<Layer>, usize)> {
        let mut allowed: Allowed = self.problem.target.map(|value| 1 << value);
        let mut layers = Vec::new();
        loop {
            budget.spend(4 * self.known.len())?;
            let fits = |known: &Column<WHOLE>| {
                known.iter().zip(&allowed).all(|(value, set)| set >> value & 1 == 1)
            };
            if let Some(core) = self.known.iter().position(fits) {
                return Some((layers, core));
            }
            let layer = self.best_layer(&allowed, budget)?;
            let known = &self.known[layer.known];
            allowed = core::array::from_fn(|point| self.rest(layer, known[point], point, &allowed));
            layers.push(layer);
        }
    }

    /// The layer that adds the most freedom, or `None` if no layer adds any.
    fn best_layer(&self, allowed: &Allowed, budget: &mut Budget) -> Option<Layer> {
        let points = self.problem.points;
        let freedom = |set: Set| FREEDOM[set.count_ones() as usize];
        let mut most: u32 = allowed[..points].iter().map(|&set| freedom(set)).sum();
        let mut best = None;
        for &operation in &self.problem.by_arity[2] {
            for known_is_left in [true, false] {
                let layer = Layer { operation, known: 0, known_is_left };
                budget.spend(64 * points)?;
                // For each point and each value of the known function, the freedom that the rest
                // would have. It is `None` if no value of the rest would work.
                let scores: Vec<[Option<u32>; 8]> = (0..points)
                    .map(|point| {
                        let needed = if self.keeps_target {
                            1 << self.problem.target[point]
                        } else {
                            Set::MAX
                        };
                        core::array::from_fn(|value| {
                            let rest = self.rest(layer, value as u8, point, allowed);
                            (rest & needed != 0).then(|| freedom(rest))
                        })
                    })
                    .collect();
                for (known, column) in self.known.iter().enumerate() {
                    let (mut total, mut point) = (0, 0);
                    while point < points
                        && let Some(score) = scores[point][column[point] as usize]
                    {
                        (total, point) = (total + score, point + 1);
                    }
                    budget.spend(point + 4)?;
                    if point == points && total > most {
                        (most, best) = (total, Some(Layer { known, ..layer }));
                    }
                }
            }
        }
        best
    }

    /// The values of the other operand that give an allowed result at this point.
    fn rest(&self, layer: Layer, known: u8, point: usize, allowed: &Allowed) -> Set {
        let (f, known) = (self.problem.operation(layer.operation), usize::from(known));
        let mut rest = 0;
        for other in 0..self.problem.algebra.size {
            let result =
                if layer.known_is_left { f.apply(known, other) } else { f.apply(other, known) };
            rest |= (allowed[point] >> result & 1) << other;
        }
        rest & self.possible[point]
    }
}

fn assemble(
    problem: &Problem<'_>,
    pool: &Pool<'_, WHOLE>,
    layers: &[Layer],
    core: usize,
    budget: &mut Budget,
) -> Option<Program> {
    let arguments = &[0, 1][..problem.arguments.len()];
    let mut term = Pool::new(problem, problem.arguments.clone());
    let mut rest = term.run(&pool.program(core), arguments, budget)?;
    for layer in layers.iter().rev() {
        let known = term.run(&pool.program(layer.known), arguments, budget)?;
        let (left, right) = if layer.known_is_left { (known, rest) } else { (rest, known) };
        rest = term.add(Instruction { operation: layer.operation, left, right }, budget)?;
    }
    Some(term.program(rest))
}
