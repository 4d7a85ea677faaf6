//! A table to express, and the programs that the searches give for it.

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::string::ToString;
use alloc::vec;
use alloc::vec::Vec;

use crate::completeness::operation::{Operation, Set};
use crate::completeness::pairs;
use crate::{Algebra, Function, Operator, Step, Term};

/// A function, stored as its results at `N` points. A point is one choice of arguments. If there
/// are fewer than `N` points, the first point is repeated to fill the array.
pub(super) type Column<const N: usize> = [u8; N];

/// Enough points for every cell of a table.
pub(super) const WHOLE: usize = 64;

/// A number of points so small that every column on them can be listed. There are at most 4,096
/// such columns.
pub(super) const FEW: usize = 4;

pub(super) fn column<const N: usize>(points: usize, at: impl Fn(usize) -> u8) -> Column<N> {
    core::array::from_fn(|point| at(if point < points { point } else { 0 }))
}

/// The values that a column takes.
pub(super) fn range(column: &[u8]) -> Set {
    column.iter().fold(0, |set, value| set | 1 << value)
}

/// The points at which a column has this value, one bit each.
pub(super) fn points_with(column: &Column<WHOLE>, value: u8) -> u64 {
    column.iter().rev().fold(0, |points, &own| points << 1 | u64::from(own == value))
}

pub(super) struct Problem<'a> {
    pub(super) algebra: &'a Algebra,
    /// The positions of the algebra's operations, grouped by arity. Duplicates and projections are
    /// left out, because they add nothing.
    pub(super) by_arity: [Vec<usize>; 3],
    /// The number of cells in the table.
    pub(super) points: usize,
    pub(super) arguments: Vec<Column<WHOLE>>,
    pub(super) target: Column<WHOLE>,
}

impl<'a> Problem<'a> {
    pub(super) fn new(algebra: &'a Algebra, table: &Function<usize>) -> Self {
        let (size, arity) = (algebra.size, table.arity().max(1));
        let cells: Vec<_> = pairs(size).filter(|(x, y)| arity == 2 || x == y).collect();
        let tabulate = |f: &dyn Fn(usize, usize) -> usize| {
            column(cells.len(), |point| f(cells[point].0, cells[point].1) as u8)
        };
        let arguments = [tabulate(&|x, _| x), tabulate(&|_, y| y)][..arity].to_vec();

        let projections = [Operation::new(size, 2, |x, _| x), Operation::new(size, 2, |_, y| y)];
        let mut seen = BTreeSet::from(projections.map(|projection| projection.cells));
        let mut by_arity = [vec![], vec![], vec![]];
        for (position, operation) in algebra.operations.iter().enumerate() {
            if seen.insert(operation.cells) {
                by_arity[operation.arity].push(position);
            }
        }
        let target = tabulate(&|x, y| table.at(x, y));
        Self { algebra, by_arity, points: cells.len(), arguments, target }
    }

    /// The values that every operation gives back when all its operands are that value.
    pub(super) fn fixed_values(&self) -> Set {
        let is_fixed = |&x: &usize| self.algebra.operations.iter().all(|f| f.apply(x, x) == x);
        (0..self.algebra.size).filter(is_fixed).fold(0, |set, x| set | 1 << x)
    }

    /// The same problem without the points at which every term is already right. At such a point,
    /// the arguments and the target all equal the same [fixed value](Self::fixed_values).
    pub(super) fn without_settled_points(&self) -> Self {
        let fixed = self.fixed_values();
        let is_settled = |point: usize| {
            let value = self.target[point];
            fixed & 1 << value != 0 && self.arguments.iter().all(|x| x[point] == value)
        };
        let open: Vec<usize> = (0..self.points).filter(|&point| !is_settled(point)).collect();
        let project = |whole: &Column<WHOLE>| column(open.len(), |at| whole[open[at]]);
        Self {
            algebra: self.algebra,
            by_arity: self.by_arity.clone(),
            points: open.len(),
            arguments: self.arguments.iter().map(project).collect(),
            target: project(&self.target),
        }
    }

    pub(super) fn operation(&self, position: usize) -> &'a Operation {
        &self.algebra.operations[position]
    }

    /// Runs one instruction at every point.
    pub(super) fn apply<const N: usize>(
        &self,
        step: Instruction,
        columns: &[Column<N>],
    ) -> Column<N> {
        let cells = &self.operation(step.operation).cells;
        let (left, right) = (&columns[step.left], &columns[step.right]);
        let mut result = [0; N];
        // This is the innermost loop. An iterator would make unoptimised builds several times slower.
        let mut point = 0;
        while point < N {
            result[point] = cells[left[point] as usize % 8][right[point] as usize % 8];
            point += 1;
        }
        result
    }

    /// The public form of a program whose inputs are the arguments.
    pub(super) fn term(&self, program: &Program) -> Term<usize> {
        let used: BTreeSet<usize> = program.steps.iter().map(|step| step.operation).collect();
        let used = Vec::from_iter(used);
        // For each item, the earliest argument that it depends on. The operands of a commutative
        // operation are sorted by this, because `!x | y` reads better than `y | !x`.
        let mut earliest: Vec<usize> = (0..self.arguments.len()).collect();
        let mut steps = Vec::new();
        for step in &program.steps {
            let f = self.operation(step.operation);
            let mut operands = [step.left, step.right][..f.arity].to_vec();
            if pairs(self.algebra.size).all(|(x, y)| f.apply(x, y) == f.apply(y, x)) {
                operands.sort_by_key(|&operand| earliest[operand]);
            }
            earliest.push(
                operands.iter().map(|&operand| earliest[operand]).min().unwrap_or(usize::MAX),
            );
            let operator = used.partition_point(|&position| position < step.operation);
            steps.push(Step { operator, operands });
        }
        Term {
            arity: self.arguments.len(),
            operators: used.iter().map(|&position| self.operator(position)).collect(),
            steps,
            result: program.result,
        }
    }

    fn operator(&self, position: usize) -> Operator<usize> {
        let (f, size) = (self.operation(position), self.algebra.size);
        let table = match f.arity {
            0 => Function::Constant(f.apply(0, 0)),
            1 => Function::unary(size, |x| f.apply(x, x)),
            _ => Function::binary(size, |x, y| f.apply(x, y)),
        };
        let name = match (&f.name, &table) {
            (Some(name), _) => name.to_string(),
            (None, Function::Constant(value)) => value.to_string(),
            (None, _) => format!("f{}", position + 1),
        };
        Operator { name, table }
    }
}

/// An operation and the positions of its operands. A unary operation has its operand in both
/// positions, and a constant has the first input in both. That way, no instruction seems to depend
/// on a step that it ignores.
#[derive(Clone, Copy)]
pub(super) struct Instruction {
    pub(super) operation: usize,
    pub(super) left: usize,
    pub(super) right: usize,
}

/// A list of steps and the position of the result. Positions count the inputs first, and then the
/// steps.
pub(super) struct Program {
    pub(super) steps: Vec<Instruction>,
    pub(super) result: usize,
}

/// The shorter of two programs, or the first if they are equally long.
pub(super) fn shorter(first: Option<Program>, second: Option<Program>) -> Option<Program> {
    first.into_iter().chain(second).min_by_key(|program| program.steps.len())
}
