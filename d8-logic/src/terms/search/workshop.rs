//! The growing term of a construction, and the small searches that extend it.
//!
//! A *gadget* is a short program that is found by a search on a few points, and is then run on
//! whole columns.

use alloc::vec;
use alloc::vec::Vec;

use super::budget::Budget;
use super::pool::Pool;
use super::problem::{Column, FEW, Problem, Program, WHOLE, column, range};
use crate::completeness::operation::{Set, members};

pub(super) struct Workshop<'a> {
    problem: &'a Problem<'a>,
    pub(super) pool: Pool<'a, WHOLE>,
    /// The positions of the constants that have been made. Every gadget may use them.
    constants: Vec<usize>,
}

impl<'a> Workshop<'a> {
    /// Starts from the arguments, and makes every constant.
    pub(super) fn new(problem: &'a Problem<'a>, budget: &mut Budget) -> Option<Self> {
        let pool = Pool::new(problem, problem.arguments.clone());
        let mut workshop = Self { problem, pool, constants: Vec::new() };
        let first = match problem.fixed_values() {
            0 => workshop.any_constant(budget)?,
            fixed => workshop.constant_outside(fixed, budget)?,
        };
        workshop.constants.push(first);
        while workshop.constants.len() < problem.algebra.size {
            let known: Vec<u8> = workshop.constant_values().collect();
            let gadget = workshop.gadget(&[], |result| !known.contains(&result[0]), budget)?;
            let constant = workshop.run(&gadget, &[], budget)?;
            workshop.constants.push(constant);
        }
        Some(workshop)
    }

    /// The smallest program that gives a wanted result from these operands and the constants.
    pub(super) fn gadget(
        &self,
        operands: &[Column<FEW>],
        wanted: impl Fn(&Column<FEW>) -> bool,
        budget: &mut Budget,
    ) -> Option<Program> {
        let constants = self.constant_values().map(|value| [value; FEW]);
        let inputs = operands.iter().copied().chain(constants).collect();
        Pool::smallest(self.problem, inputs, wanted, budget)
    }

    /// Runs a gadget on members of the pool.
    pub(super) fn run(
        &mut self,
        gadget: &Program,
        operands: &[usize],
        budget: &mut Budget,
    ) -> Option<usize> {
        self.pool.run(gadget, &[operands, &self.constants].concat(), budget)
    }

    /// Builds a function of `member` that has only two values, and that differs at the two
    /// `points`.
    pub(super) fn separate(
        &mut self,
        mut member: usize,
        points: [usize; 2],
        budget: &mut Budget,
    ) -> Option<usize> {
        while self.values(member).len() > 2 {
            let apart = points.map(|point| self.pool.members[member][point]);
            let mut values = vec![apart[0], apart[1]];
            values.extend(self.values(member).into_iter().filter(|value| !apart.contains(value)));
            member = self.merge(member, &values, |result| result[0] != result[1], budget)?;
        }
        Some(member)
    }

    /// Builds a function of `member` that replaces its two values `from` with the values `to`.
    pub(super) fn rename(
        &mut self,
        member: usize,
        from: [u8; 2],
        to: [u8; 2],
        budget: &mut Budget,
    ) -> Option<usize> {
        let gadget =
            self.gadget(&[column(2, |at| from[at])], |result| result[..2] == to, budget)?;
        self.run(&gadget, &[member], budget)
    }

    /// The values that a member takes, in ascending order.
    pub(super) fn values(&self, member: usize) -> Vec<u8> {
        members(range(&self.pool.members[member])).map(|value| value as u8).collect()
    }

    fn any_constant(&mut self, budget: &mut Budget) -> Option<usize> {
        let mut member = 0;
        while self.values(member).len() > 1 {
            member = self.merge(member, &self.values(member), |_| true, budget)?;
        }
        Some(member)
    }

    /// Builds a constant that is not one of the `fixed` values. No gadget can lead away from a
    /// fixed value, so no step may give one at any point. That needs searches over all points,
    /// which usually end soon but are not sure to.
    fn constant_outside(&mut self, fixed: Set, budget: &mut Budget) -> Option<usize> {
        let mut operands: Vec<usize> = (0..self.problem.arguments.len()).collect();
        let mut count = u32::MAX;
        while count > 1 {
            let inputs = operands.iter().map(|&operand| self.pool.members[operand]).collect();
            let narrows = |result: &Column<WHOLE>| {
                let values = range(result);
                values & fixed == 0 && values.count_ones() < count
            };
            let program = Pool::smallest(self.problem, inputs, narrows, budget)?;
            operands = vec![self.pool.run(&program, &operands, budget)?];
            count = range(&self.pool.members[operands[0]]).count_ones();
        }
        Some(operands[0])
    }

    /// Builds a function of `member` that has fewer values. It merges two of the first four in
    /// `values`.
    fn merge(
        &mut self,
        member: usize,
        values: &[u8],
        allowed: impl Fn(&Column<FEW>) -> bool,
        budget: &mut Budget,
    ) -> Option<usize> {
        let operand: Column<FEW> = column(values.len(), |at| values[at]);
        let count = range(&operand).count_ones();
        let merges = |result: &Column<FEW>| range(result).count_ones() < count && allowed(result);
        let gadget = self.gadget(&[operand], merges, budget)?;
        self.run(&gadget, &[member], budget)
    }

    fn constant_values(&self) -> impl Iterator<Item = u8> {
        self.constants.iter().map(|&constant| self.pool.members[constant][0])
    }
}
