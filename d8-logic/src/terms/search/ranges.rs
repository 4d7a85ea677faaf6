//! Plans how to build a function with many values from functions that have only two.
//!
//! Suppose that every function with values in the set `A` has a term, and so does every function
//! with values in `B`. Then every function with values in `f(A, B)` has a term too: choose operands
//! for each of its values, and apply `f`.
//!
//! Starting from the sets of two values, this rule reaches every set if the operations are
//! complete. Otherwise, the tuples that lie within a reached set would be a relation that the
//! operations preserve.

use alloc::vec::Vec;

use super::budget::Budget;
use super::problem::{Problem, range};
use crate::completeness::operation::{Set, everything, members};

/// The cost of a function with two values, in steps. It needs a circuit, which is far longer than
/// one step.
const COST_OF_A_PAIR: u64 = 64;

/// A way to get a set of values: apply `operation` to operands from the sets `left` and `right`.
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

    /// The split for `set`. A set of one or two values has none.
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
