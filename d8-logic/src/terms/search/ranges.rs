//! How to build a function with many values from functions with two.
//!
//! If every function with values in `A` has a term, and every one with values in `B`, then so has
//! every function with values in `f(A, B)`: pick operands for each value, and apply `f`. From the
//! pairs, this rule reaches every set when the operations are complete. If it did not, the tuples
//! that lie within a reached set would be a relation that they preserve.

use alloc::vec::Vec;

use super::budget::Budget;
use super::problem::{Problem, range};
use crate::completeness::operation::{Set, everything, members};

/// A function with two values needs a circuit, which is far longer than one step.
const COST_OF_A_PAIR: u64 = 64;

/// An operation whose results, for operands in these sets, cover some set.
#[derive(Clone, Copy)]
pub(super) struct Split {
    pub(super) operation: usize,
    pub(super) left: Set,
    pub(super) right: Set,
}

/// The cheapest split of each set that the target's values need.
pub(super) struct Plan {
    costs: [Option<u64>; 256],
    splits: [Option<Split>; 256],
}

impl Plan {
    /// Settles the sets from the cheapest up, as Dijkstra's algorithm does.
    pub(super) fn new(problem: &Problem<'_>, budget: &mut Budget) -> Option<Self> {
        let [_, unary, binary] = &problem.by_arity;
        let mut plan = Self { costs: [None; 256], splits: [None; 256] };
        let mut pending: Vec<Set> = (1..=everything(problem.algebra.size)).collect();
        for &set in &pending {
            plan.costs[usize::from(set)] = match set.count_ones() {
                1 => Some(0),
                2 => Some(COST_OF_A_PAIR),
                _ => None,
            };
        }
        let mut settled = Vec::new();
        loop {
            let cost_at = |place: usize| Some((plan.costs[usize::from(pending[place])]?, place));
            let (cost, place) = (0..pending.len()).filter_map(cost_at).min()?;
            let set = pending.swap_remove(place);
            if set == range(&problem.target) {
                return Some(plan);
            }
            settled.push((set, cost));
            budget.spend(4 * (unary.len() + 2 * binary.len() * settled.len()))?;

            if let Some(split) = plan.split(set) {
                members(set).for_each(|value| plan.offer(set & !(1 << value), split, cost));
            }
            let mut offer = |operation: usize, left: Set, right: Set, cost: u64| {
                let image = problem.operation(operation).image(left, right);
                plan.offer(image, Split { operation, left, right }, cost.saturating_add(1));
            };
            for &operation in unary {
                offer(operation, set, set, cost);
            }
            for &operation in binary {
                for &(other, other_cost) in &settled {
                    offer(operation, set, other, cost.saturating_add(other_cost));
                    offer(operation, other, set, cost.saturating_add(other_cost));
                }
            }
        }
    }

    /// Sets of one or two values have none.
    pub(super) fn split(&self, set: Set) -> Option<Split> {
        self.splits[usize::from(set)]
    }

    fn offer(&mut self, set: Set, split: Split, cost: u64) {
        let set = usize::from(set);
        if self.costs[set].is_none_or(|known| cost < known) {
            (self.costs[set], self.splits[set]) = (Some(cost), Some(split));
        }
    }
}
