//! The shortest program, by trying all programs of each length in turn.
//!
//! Two programs are equivalent if their steps compute the same set of functions. So the search
//! keeps a list, without repeats, of the functions that one more step could give, and only ever
//! takes them in the order of that list. Each set is then reached once, and not once for each order
//! of its steps.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;

use super::budget::Budget;
use super::problem::{Column, Instruction, Problem, Program, WHOLE};

/// What the search established.
pub(super) enum Bound {
    Shortest(Program),
    /// No program has fewer steps than this.
    AtLeast(usize),
}

/// Tries the programs with fewer than `limit` steps, as far as the budget goes.
pub(super) fn search(problem: &Problem<'_>, limit: usize, budget: &mut Budget) -> Bound {
    if let Some(result) = problem.arguments.iter().position(|x| *x == problem.target) {
        return Bound::Shortest(Program { steps: Vec::new(), result });
    }
    let mut search = Search {
        problem,
        columns: problem.arguments.clone(),
        steps: Vec::new(),
        candidates: Vec::new(),
        seen: problem.arguments.iter().copied().collect(),
    };
    for length in 1..limit {
        match search.extend(length, 0, budget) {
            Some(false) => {}
            Some(true) => {
                return Bound::Shortest(Program {
                    steps: search.steps,
                    result: search.columns.len(),
                });
            }
            None => return Bound::AtLeast(length),
        }
    }
    Bound::AtLeast(limit)
}

struct Search<'a> {
    problem: &'a Problem<'a>,
    /// The arguments, and the result of each step so far.
    columns: Vec<Column<WHOLE>>,
    steps: Vec<Instruction>,
    candidates: Vec<(Instruction, Column<WHOLE>)>,
    /// The columns of the arguments and the candidates.
    seen: BTreeSet<Column<WHOLE>>,
}

impl Search<'_> {
    /// Whether `length` more steps can reach the target, using only the candidates from `first` on.
    /// If they can, those steps are left in `steps`.
    fn extend(&mut self, length: usize, first: usize, budget: &mut Budget) -> Option<bool> {
        budget.spend(WHOLE)?;
        if length == 1 {
            return self.finish(budget);
        }
        let inherited = self.candidates.len();
        for step in self.new_instructions() {
            budget.spend(4 * WHOLE)?;
            let column = self.problem.apply(step, &self.columns);
            if self.seen.insert(column) {
                self.candidates.push((step, column));
            }
        }
        for choice in first..self.candidates.len() {
            let (step, column) = self.candidates[choice];
            self.steps.push(step);
            self.columns.push(column);
            if self.extend(length - 1, choice + 1, budget)? {
                return Some(true);
            }
            self.steps.pop();
            self.columns.pop();
        }
        for (_, column) in self.candidates.drain(inherited..) {
            self.seen.remove(&column);
        }
        Some(false)
    }

    /// Looks for a last step that gives the target. It only tries steps that use the previous
    /// result, because any other would make a shorter program, which would have been found earlier.
    fn finish(&mut self, budget: &mut Budget) -> Option<bool> {
        let Problem { target, points, .. } = self.problem;
        for step in self.new_instructions() {
            let cells = &self.problem.operation(step.operation).cells;
            let (left, right) = (&self.columns[step.left], &self.columns[step.right]);
            let differs = |&at: &usize| cells[left[at] as usize][right[at] as usize] != target[at];
            let Some(difference) = (0..*points).find(differs) else {
                self.steps.push(step);
                return Some(true);
            };
            budget.spend(difference + 4)?;
        }
        Some(false)
    }

    /// The instructions that the latest step made possible. Before the first step, these are all
    /// the instructions.
    fn new_instructions(&self) -> Vec<Instruction> {
        let [constants, unary, binary] = &self.problem.by_arity;
        let mut instructions = Vec::with_capacity(64);
        let mut push = |operations: &[usize], left, right| {
            instructions.extend(operations.iter().map(|&operation| Instruction {
                operation,
                left,
                right,
            }));
        };
        let mut first_new = self.columns.len() - 1;
        if self.steps.is_empty() {
            push(constants, 0, 0);
            first_new = 0;
        }
        for new in first_new..self.columns.len() {
            push(unary, new, new);
            push(binary, new, new);
            for old in 0..new {
                push(binary, old, new);
                push(binary, new, old);
            }
        }
        instructions
    }
}
