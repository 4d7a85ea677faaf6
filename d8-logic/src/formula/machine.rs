//! A stack machine whose operands are blocks of values, so that each operator is one bulk look-up.

use alloc::boxed::Box;
use alloc::vec::Vec;
use core::cell::OnceCell;
use core::ops::ControlFlow;

use super::{Formula, Infix, Node, pop};
use crate::bulk::look_up;
use crate::{BinaryTable, Tables, Value};

/// A block holds every assignment to this many variables. That is large enough to hide the cost of
/// interpreting, and small enough that a formula's blocks nearly fit in the first-level cache.
const VARIABLES_PER_BLOCK: usize = 4;
const BLOCK: usize = 8_usize.pow(VARIABLES_PER_BLOCK as u32);

/// A block of values. It is aligned so that no vector straddles two cache lines.
#[repr(align(64))]
struct Block([Value; BLOCK]);

impl Block {
    fn new() -> Box<Self> {
        Box::new(Self([Value::True; BLOCK]))
    }
}

/// Every operator of a formula, as a binary table.
pub(super) struct Operations<'a> {
    tables: &'a Tables,
    not: OnceCell<BinaryTable>,
    iff: OnceCell<BinaryTable>,
}

impl<'a> Operations<'a> {
    pub(super) fn new(tables: &'a Tables) -> Self {
        Self { tables, not: OnceCell::new(), iff: OnceCell::new() }
    }

    pub(super) fn not(&self) -> &BinaryTable {
        self.not.get_or_init(|| self.tables.not().widen())
    }

    pub(super) fn binary(&self, infix: Infix) -> &BinaryTable {
        let (and, implies) = (self.tables.and(), self.tables.implies());
        match infix {
            Infix::And => and,
            Infix::Or => self.tables.or(),
            Infix::Implies => implies,
            Infix::Iff => self.iff.get_or_init(|| {
                BinaryTable::from_fn(|a, b| and.apply(implies.apply(a, b), implies.apply(b, a)))
            }),
        }
    }
}

enum Step<'a> {
    Constant(Value),
    Input(usize),
    /// Applies the table with the top of the stack as both of its operands.
    Unary(&'a BinaryTable),
    Binary(&'a BinaryTable),
}

enum Operand {
    Input(usize),
    Computed(Box<Block>),
}

impl Operand {
    fn values<'a>(&'a self, inputs: &[&'a [Value]], length: usize) -> &'a [Value] {
        match self {
            Self::Input(input) => inputs[*input],
            Self::Computed(block) => &block.0[..length],
        }
    }
}

/// Blocks that have been used and can be used again.
#[derive(Default)]
struct Spare(Vec<Box<Block>>);

impl Spare {
    fn compute(&mut self, fill: impl FnOnce(&mut [Value])) -> Operand {
        let mut block = self.0.pop().unwrap_or_else(Block::new);
        fill(&mut block.0);
        Operand::Computed(block)
    }

    fn recycle(&mut self, operand: Operand) {
        if let Operand::Computed(block) = operand {
            self.0.push(block);
        }
    }
}

#[derive(Default)]
pub(super) struct Machine<'a> {
    steps: Vec<Step<'a>>,
    stack: Vec<Operand>,
    spare: Spare,
}

impl<'a> Machine<'a> {
    /// Adds steps that push the formula's value. `input` says which input holds each variable.
    pub(super) fn push_formula(
        &mut self,
        formula: &Formula,
        operations: &'a Operations<'_>,
        input: impl Fn(usize) -> usize,
    ) {
        self.steps.extend(formula.nodes.iter().map(|&node| match node {
            Node::Constant(value) => Step::Constant(value),
            Node::Variable(slot) => Step::Input(input(slot)),
            Node::Not => Step::Unary(operations.not()),
            Node::Binary(infix) => Step::Binary(operations.binary(infix)),
        }));
    }

    pub(super) fn push_constant(&mut self, value: Value) {
        self.steps.push(Step::Constant(value));
    }

    /// Adds a step that combines the top two values.
    pub(super) fn combine(&mut self, table: &'a BinaryTable) {
        self.steps.push(Step::Binary(table));
    }

    /// The result for each of the `rows` of the columns.
    pub(super) fn run_columns(&mut self, columns: &[&[Value]], rows: usize) -> Vec<Value> {
        let mut results = Vec::with_capacity(rows);
        for start in (0..rows).step_by(BLOCK) {
            let length = BLOCK.min(rows - start);
            let inputs: Vec<_> = columns.iter().map(|column| &column[start..][..length]).collect();
            self.run(&inputs, length, |block| results.extend_from_slice(block));
        }
        results
    }

    /// Runs the program on every assignment to `variables` inputs, in the order of [`assignment`].
    /// It calls `visit` with each block of results and the number of that block's first row.
    pub(super) fn run_assignments<T>(
        &mut self,
        variables: usize,
        mut visit: impl FnMut(usize, &[Value]) -> ControlFlow<T>,
    ) -> Option<T> {
        let rows = 1_usize << (3 * variables);
        let length = rows.min(BLOCK);
        let slow_variables = variables.saturating_sub(VARIABLES_PER_BLOCK);
        let mut blocks: Vec<_> = (0..variables).map(|_| Block::new()).collect();
        for row in 0..length {
            for (block, value) in blocks.iter_mut().zip(assignment(row, variables)) {
                block.0[row] = value;
            }
        }
        (0..rows).step_by(length).find_map(|start| {
            let slow_blocks = blocks.iter_mut().take(slow_variables);
            for (block, value) in slow_blocks.zip(assignment(start, variables)) {
                if block.0[0] != value {
                    block.0.fill(value);
                }
            }
            let inputs: Vec<_> = blocks.iter().map(|block| &block.0[..length]).collect();
            self.run(&inputs, length, |results| visit(start, results)).break_value()
        })
    }

    fn run<T>(
        &mut self,
        inputs: &[&[Value]],
        length: usize,
        read: impl FnOnce(&[Value]) -> T,
    ) -> T {
        let Self { steps, stack, spare } = self;
        for step in steps.iter() {
            let result = match *step {
                Step::Input(input) => Operand::Input(input),
                Step::Constant(value) => spare.compute(|out| out[..length].fill(value)),
                Step::Unary(table) | Step::Binary(table) => {
                    let right = pop(stack);
                    let left = matches!(step, Step::Binary(_)).then(|| pop(stack));
                    let b = right.values(inputs, length);
                    let a = left.as_ref().map_or(b, |left| left.values(inputs, length));
                    let result = spare.compute(|out| look_up(table, a, b, &mut out[..length]));
                    left.into_iter().chain([right]).for_each(|used| spare.recycle(used));
                    result
                }
            };
            stack.push(result);
        }
        let result = pop(stack);
        let answer = read(result.values(inputs, length));
        spare.recycle(result);
        answer
    }
}

/// The assignment in a row of a truth table. The values are the digits of the row's number in base
/// 8, and the first variable has the most significant digit.
pub(super) fn assignment(row: usize, variables: usize) -> impl Iterator<Item = Value> {
    (0..variables).rev().map(move |place| Value::ALL[(row >> (3 * place)) % 8])
}
