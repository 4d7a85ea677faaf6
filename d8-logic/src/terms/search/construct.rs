//! Constructs a term for any table, given a complete set of operations.
//!
//! A search over all 64 cells is far too large. A search over at most four points always ends, and
//! with a complete set it always succeeds. So the construction uses only such small searches:
//!
//! 1. Merge values of `x` until one is left. That is a constant, and it gives the others.
//! 2. Merge values of each argument while keeping two of them apart, until only two are left. Enough
//!    such tests tell all points apart.
//! 3. Let two values stand for false and true, and find AND and OR for them. A circuit over the
//!    tests then gives any function with two values.
//! 4. Split the table into such functions, by the plan that `ranges` makes.
//!
//! The construction is tried for incomplete sets too, because they may still have all these parts.
//! Most often, such a set is incomplete only because every operation maps some value to itself.
//! Then no term is constant. But a term can be constant at all the other points, and that is
//! enough.

use alloc::vec::Vec;

use super::budget::Budget;
use super::circuit::Circuit;
use super::problem::{Column, Instruction, Problem, Program, WHOLE, points_with, range};
use super::ranges::Plan;
use super::workshop::Workshop;
use crate::completeness::operation::{Set, members};
use crate::completeness::pairs;

/// The choice of values for false and true has a large effect on the term's length. After one
/// choice has worked, the budget is divided by this number, and the other choices are tried with
/// that much.
const PARTS_FOR_OTHER_CHOICES: u64 = 512;

/// Constructs a program for the target, which must not be one of the arguments.
pub(super) fn construct(problem: &Problem<'_>, budget: &mut Budget) -> Option<Program> {
    let problem = &problem.without_settled_points();
    let plan = Plan::new(problem, budget)?;
    let mut workshop = Workshop::new(problem, budget)?;
    let mut tests = Vec::new();
    for argument in 0..problem.arguments.len() {
        tests.extend(tests_of(argument, &mut workshop, budget)?);
    }

    let mut attempt = |(no, yes): (usize, usize), budget: &mut Budget| {
        let mut circuit = Circuit::new([no as u8, yes as u8], &tests, &mut workshop, budget)?;
        let mut assembly = Assembly { problem, plan: &plan, circuit: &mut circuit, budget };
        let result = assembly.make(&problem.target, range(&problem.target))?;
        Some(workshop.pool.program(result))
    };
    let mut choices = pairs(problem.algebra.size).filter(|(no, yes)| no < yes);
    // Give each choice at most half of the remaining budget, because one choice can be far harder
    // than the next.
    let first = choices.find_map(|choice| budget.share(2, |budget| attempt(choice, budget)))?;
    budget.share(PARTS_FOR_OTHER_CHOICES, |budget| {
        let others = choices.filter_map(|choice| attempt(choice, budget));
        others.chain([first]).min_by_key(|program| program.steps.len())
    })
}

/// Builds two-valued functions of an argument that together tell all its values apart.
fn tests_of(
    argument: usize,
    workshop: &mut Workshop<'_>,
    budget: &mut Budget,
) -> Option<Vec<usize>> {
    let values = workshop.pool.members[argument];
    let points: Vec<usize> = members(range(&values))
        .map(|value| points_with(&values, value as u8).trailing_zeros() as usize)
        .collect();
    let mut tests: Vec<usize> = Vec::new();
    for (a, b) in pairs(points.len()).filter(|(a, b)| a < b).map(|(a, b)| (points[a], points[b])) {
        let columns = &workshop.pool.members;
        if tests.iter().all(|&test| columns[test][a] == columns[test][b]) {
            tests.push(workshop.separate(argument, [a, b], budget)?);
        }
    }
    Some(tests)
}

struct Assembly<'a, 'circuit, 'problem> {
    problem: &'a Problem<'problem>,
    plan: &'a Plan,
    circuit: &'a mut Circuit<'circuit, 'problem>,
    budget: &'a mut Budget,
}

impl Assembly<'_, '_, '_> {
    /// Builds the column `wanted`, and returns its position in the pool. Its values must lie in
    /// `within`, which is a set that the plan covers.
    fn make(&mut self, wanted: &Column<WHOLE>, within: Set) -> Option<usize> {
        self.budget.spend(4 * WHOLE)?;
        if let Some(known) = self.circuit.workshop.pool.position(wanted) {
            return Some(known);
        }
        if range(wanted).count_ones() == 2 {
            return self.circuit.two_valued(wanted, self.budget);
        }
        let split = self.plan.split(within)?;
        let f = self.problem.operation(split.operation);
        let mut operands = [(0, 0); 8];
        for value in members(range(wanted)) {
            let mut cells =
                members(split.left).flat_map(|x| members(split.right).map(move |y| (x, y)));
            operands[value] = cells.find(|&(x, y)| f.apply(x, y) == value)?;
        }
        let left =
            self.make(&wanted.map(|value| operands[usize::from(value)].0 as u8), split.left)?;
        let right = match f.arity {
            2 => {
                self.make(&wanted.map(|value| operands[usize::from(value)].1 as u8), split.right)?
            }
            _ => left,
        };
        let step = Instruction { operation: split.operation, left, right };
        self.circuit.workshop.pool.add(step, self.budget)
    }
}
