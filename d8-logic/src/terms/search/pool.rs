//! Functions that are known to have terms, and their closure under the operations.

use alloc::collections::{BTreeMap, BTreeSet, BinaryHeap};
use alloc::vec;
use alloc::vec::Vec;
use core::cmp::Reverse;
use core::ops::{ControlFlow, Range};

use super::budget::Budget;
use super::problem::{Column, FEW, Instruction, Problem, Program};

/// The most members of a pool. It bounds a pool's memory to about 60 MB, whatever the budget.
const MAX_MEMBERS: usize = 1 << 18;

/// A list of distinct columns, each with the instruction that computes it from earlier ones.
pub(super) struct Pool<'a, const N: usize> {
    problem: &'a Problem<'a>,
    inputs: usize,
    /// The inputs, and then the result of each step.
    pub(super) members: Vec<Column<N>>,
    steps: Vec<Instruction>,
    positions: Positions<N>,
}

/// How a closure ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum End {
    /// The member at this position is what was wanted.
    Found(usize),
    /// The pool holds everything that its inputs generate, and no member is what was wanted.
    Exhausted,
    /// The budget ran out, or the pool is full.
    Stopped,
}

/// The members whose terms have the same size, when written out without shared steps.
struct Level {
    size: u64,
    members: Range<usize>,
}

/// A set of instructions whose terms all have the same size. The numbers are the levels that the
/// operands come from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Batch {
    Constants,
    OneOperand(usize),
    TwoOperands(usize, usize),
}

impl<'a, const N: usize> Pool<'a, N> {
    pub(super) fn new(problem: &'a Problem<'a>, inputs: Vec<Column<N>>) -> Self {
        let mut positions = Positions::new();
        for (position, input) in inputs.iter().enumerate().rev() {
            positions.set(input, position);
        }
        Self { problem, inputs: inputs.len(), members: inputs, steps: Vec::new(), positions }
    }

    pub(super) fn position(&self, column: &Column<N>) -> Option<usize> {
        self.positions.get(column)
    }

    /// Runs an instruction, and gives the position of its result, which may be an earlier member.
    pub(super) fn add(&mut self, step: Instruction, budget: &mut Budget) -> Option<usize> {
        budget.spend(Positions::<N>::COST)?;
        let column = self.problem.apply(step, &self.members);
        if let Some(known) = self.positions.get(&column) {
            return Some(known);
        }
        let position = self.members.len();
        if position == MAX_MEMBERS {
            return None;
        }
        self.positions.set(&column, position);
        self.members.push(column);
        self.steps.push(step);
        Some(position)
    }

    /// Runs a program on these members, and gives the position of its result.
    pub(super) fn run(
        &mut self,
        program: &Program,
        inputs: &[usize],
        budget: &mut Budget,
    ) -> Option<usize> {
        let mut positions = inputs.to_vec();
        for step in &program.steps {
            let (left, right) = match self.problem.operation(step.operation).arity {
                0 => (0, 0),
                _ => (positions[step.left], positions[step.right]),
            };
            positions.push(self.add(Instruction { left, right, ..*step }, budget)?);
        }
        Some(positions[program.result])
    }

    /// The program for one member, with only the steps that it needs.
    pub(super) fn program(&self, member: usize) -> Program {
        let (mut needed, mut pending) = (BTreeSet::from_iter(0..self.inputs), vec![member]);
        while let Some(position) = pending.pop() {
            if needed.insert(position) {
                let step = self.steps[position - self.inputs];
                pending.extend([step.left, step.right]);
            }
        }
        let needed = Vec::from_iter(needed);
        let renumber = |old: usize| needed.partition_point(|&position| position < old);
        let steps = needed[self.inputs..].iter().map(|position| {
            let step = self.steps[position - self.inputs];
            Instruction { left: renumber(step.left), right: renumber(step.right), ..step }
        });
        Program { steps: steps.collect(), result: renumber(member) }
    }

    /// Adds members to a new pool, smallest terms first, until `wanted` accepts one.
    pub(super) fn close(
        &mut self,
        mut wanted: impl FnMut(&Column<N>) -> bool,
        budget: &mut Budget,
    ) -> End {
        if budget.spend(Positions::<N>::COST_TO_START).is_none() {
            return End::Stopped;
        }
        if let Some(input) = self.members.iter().position(&mut wanted) {
            return End::Found(input);
        }
        let mut levels: Vec<Level> = Vec::new();
        let mut batches = BinaryHeap::from([Reverse((1, Batch::Constants))]);
        let mut newest = Level { size: 0, members: 0..self.inputs };
        loop {
            if !newest.members.is_empty() {
                let (number, size) = (levels.len(), newest.size.saturating_add(1));
                levels.push(newest);
                batches.push(Reverse((size, Batch::OneOperand(number))));
                batches.extend(levels.iter().enumerate().map(|(other, level)| {
                    Reverse((size.saturating_add(level.size), Batch::TwoOperands(number, other)))
                }));
            }
            let Some(&Reverse((size, _))) = batches.peek() else { return End::Exhausted };
            let start = self.members.len();
            while let Some(&Reverse((own_size, batch))) = batches.peek()
                && own_size == size
            {
                batches.pop();
                if let ControlFlow::Break(end) = self.run_batch(batch, &levels, &mut wanted, budget)
                {
                    return end;
                }
            }
            newest = Level { size, members: start..self.members.len() };
        }
    }

    /// The smallest program that makes a wanted column from these inputs, if the closure finds one.
    pub(super) fn smallest(
        problem: &'a Problem<'a>,
        inputs: Vec<Column<N>>,
        wanted: impl FnMut(&Column<N>) -> bool,
        budget: &mut Budget,
    ) -> Option<Program> {
        let mut pool = Self::new(problem, inputs);
        match pool.close(wanted, budget) {
            End::Found(member) => Some(pool.program(member)),
            End::Exhausted | End::Stopped => None,
        }
    }

    fn run_batch(
        &mut self,
        batch: Batch,
        levels: &[Level],
        wanted: &mut impl FnMut(&Column<N>) -> bool,
        budget: &mut Budget,
    ) -> ControlFlow<End> {
        let [constants, unary, binary] = &self.problem.by_arity;
        let mut apply = |operation: usize, left: usize, right: usize| {
            let next = self.members.len();
            match self.add(Instruction { operation, left, right }, budget) {
                None => ControlFlow::Break(End::Stopped),
                Some(new) if new == next && wanted(&self.members[new]) => {
                    ControlFlow::Break(End::Found(new))
                }
                Some(_) => ControlFlow::Continue(()),
            }
        };
        match batch {
            Batch::Constants => constants.iter().try_for_each(|&constant| apply(constant, 0, 0))?,
            Batch::OneOperand(level) => {
                for &operation in unary.iter().chain(binary) {
                    levels[level].members.clone().try_for_each(|a| apply(operation, a, a))?;
                }
            }
            Batch::TwoOperands(later, earlier) => {
                let earlier = &levels[earlier].members;
                for &operation in binary {
                    for a in levels[later].members.clone() {
                        for b in earlier.start..earlier.end.min(a) {
                            apply(operation, b, a)?;
                            apply(operation, a, b)?;
                        }
                    }
                }
            }
        }
        ControlFlow::Continue(())
    }
}

/// Where each column stands in a pool.
enum Positions<const N: usize> {
    /// For few points, a slot for every possible column, which holds its position plus one.
    Slots(Vec<u16>),
    Tree(BTreeMap<Column<N>, usize>),
}

impl<const N: usize> Positions<N> {
    /// The work of computing a column and finding its position, in look-ups.
    const COST: usize = if N == FEW { N } else { 4 * N };
    /// The work of setting up a pool and its closure, in look-ups.
    const COST_TO_START: usize = 512;

    fn new() -> Self {
        if N == FEW { Self::Slots(vec![0; 1 << (3 * FEW)]) } else { Self::Tree(BTreeMap::new()) }
    }

    fn get(&self, column: &Column<N>) -> Option<usize> {
        match self {
            Self::Slots(slots) => (slots[slot(column)] as usize).checked_sub(1),
            Self::Tree(tree) => tree.get(column).copied(),
        }
    }

    fn set(&mut self, column: &Column<N>, position: usize) {
        match self {
            Self::Slots(slots) => slots[slot(column)] = position as u16 + 1,
            Self::Tree(tree) => _ = tree.insert(*column, position),
        }
    }
}

fn slot(few: &[u8]) -> usize {
    few[0] as usize | (few[1] as usize) << 3 | (few[2] as usize) << 6 | (few[3] as usize) << 9
}
