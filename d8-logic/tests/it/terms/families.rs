//! Seeded complete sets on eight values, from random to barely complete. The benchmark uses the
//! same sets, so this file needs nothing but the crate.

use kumiki_d8_logic::{Algebra, Function, Tables};

/// A set of operations, with the name of the family that it was drawn from.
pub(crate) struct Sample {
    pub(crate) family: &'static str,
    pub(crate) operations: Vec<Function<usize>>,
}

type Family = fn(&mut Dice) -> Vec<Function<usize>>;

const FAMILIES: [(&str, Family); 10] = [
    ("one random operation", |dice| vec![Function::binary(8, |_, _| dice.below(8))]),
    ("a Latin square", latin_square),
    ("Webb's function, relabelled", |dice| {
        let shift = dice.pick(&[1, 3, 5, 7]);
        vec![dice.relabel(|x, y| (x.max(y) + shift) % 8)]
    }),
    ("a nearly constant operation, with permutations", |dice| {
        let (usual, changes) = (dice.below(8), 7 + dice.below(6));
        vec![dice.change(changes, |_, _| usual), dice.permutation(), dice.permutation()]
    }),
    ("a projection but for one cell, with permutations", |dice| {
        vec![dice.change(1, |x, _| x), dice.permutation(), dice.permutation()]
    }),
    ("a rotation but for a few cells", |dice| {
        let changes = 1 + dice.below(3);
        vec![dice.change(changes, |x, _| (x + 1) % 8)]
    }),
    ("a group but for one cell", |dice| {
        let is_cyclic = dice.below(2) == 0;
        let sum = dice.change(1, |x, y| if is_cyclic { (x + y) % 8 } else { x ^ y });
        vec![
            sum,
            Function::Constant(dice.below(8)),
            Function::Constant(dice.below(8)),
            Function::Constant(dice.below(8)),
        ]
    }),
    ("a lattice with one unary operation", |dice| {
        let is_chain = dice.below(2) == 0;
        vec![
            Function::binary(8, |x, y| if is_chain { x.min(y) } else { x & y }),
            Function::binary(8, |x, y| if is_chain { x.max(y) } else { x | y }),
            dice.permutation(),
        ]
    }),
    ("an operation of few values, with a projection but for one cell", |dice| {
        let (a, b) = (dice.below(8), dice.below(8));
        let rotation = Function::unary(8, |x| (x + 1) % 8);
        vec![
            Function::binary(8, |_, _| dice.pick(&[a, a, a, b])),
            dice.change(1, |_, y| y),
            rotation,
        ]
    }),
    ("the lean tables but for a cell, with some constants", |dice| {
        let (not, and, or) = (Tables::LEAN.not(), Tables::LEAN.and(), Tables::LEAN.or());
        let mut operations = vec![
            Function::unary(8, |x| not.cells()[x].index()),
            dice.change(1, |x, y| and.rows()[x][y].index()),
            dice.change(1, |x, y| or.rows()[x][y].index()),
        ];
        operations.extend((0..8).filter(|_| dice.below(4) > 0).map(Function::Constant));
        operations
    }),
];

/// Complete sets from each family in turn. Only the test of completeness picks among those drawn.
pub(crate) fn complete_sets() -> impl Iterator<Item = Sample> {
    let mut dice = Dice(24);
    FAMILIES.into_iter().cycle().map(move |(family, draw)| {
        loop {
            let operations = draw(&mut dice);
            if algebra_of(8, &operations).completeness().is_complete() {
                return Sample { family, operations };
            }
        }
    })
}

pub(crate) fn algebra_of(size: usize, operations: &[Function<usize>]) -> Algebra {
    let add = |algebra: Algebra, operation: &Function<usize>| match operation {
        Function::Constant(value) => algebra.constant(*value),
        Function::Unary(cells) => algebra.unary(|x| cells[x]),
        Function::Binary(rows) => algebra.binary(|x, y| rows[x][y]),
        _ => unreachable!("a function has at most two arguments"),
    };
    operations.iter().try_fold(Algebra::new(size).unwrap(), add).unwrap()
}

fn latin_square(dice: &mut Dice) -> Vec<Function<usize>> {
    let [rows, columns, results] = [(); 3].map(|()| dice.shuffled());
    let is_cyclic = dice.below(2) == 0;
    let add = |x: usize, y: usize| if is_cyclic { (x + y) % 8 } else { x ^ y };
    vec![Function::binary(8, |x, y| results[add(rows[x], columns[y])])]
}

/// A linear congruential generator.
struct Dice(u64);

impl Dice {
    fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % end
    }

    fn pick(&mut self, items: &[usize]) -> usize {
        items[self.below(items.len())]
    }

    fn shuffled(&mut self) -> Vec<usize> {
        let mut values: Vec<usize> = (0..8).collect();
        (1..8).for_each(|end| values.swap(end, self.below(end + 1)));
        values
    }

    fn permutation(&mut self) -> Function<usize> {
        Function::Unary(self.shuffled())
    }

    fn relabel(&mut self, operation: impl Fn(usize, usize) -> usize) -> Function<usize> {
        let label = self.shuffled();
        let old = |x| label.iter().position(|&other| other == x).unwrap();
        Function::binary(8, |x, y| label[operation(old(x), old(y))])
    }

    fn change(
        &mut self,
        cells: usize,
        operation: impl Fn(usize, usize) -> usize,
    ) -> Function<usize> {
        let mut rows: Vec<Vec<usize>> =
            (0..8).map(|x| (0..8).map(|y| operation(x, y)).collect()).collect();
        for _ in 0..cells {
            let [x, y, result] = [(); 3].map(|()| self.below(8));
            rows[x][y] = result;
        }
        Function::Binary(rows)
    }
}
