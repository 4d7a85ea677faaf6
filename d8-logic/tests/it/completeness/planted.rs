//! Operators built to preserve a random relation of each class.
//!
//! They are made as irregular as the relation allows. Otherwise they would also preserve something
//! simpler, and the search for their own class would never be reached.

use kumiki_d8_logic::Witness;

use super::{Table, tabulate, witness};
use crate::random::{Random, cases};

pub(crate) const CLASSES: [&str; 7] =
    ["subset", "equivalence", "order", "permutation", "affine", "central", "regular"];

/// `count` operations that preserve one relation of the class, if it has any on `size` values.
pub(crate) fn plant(
    class: &str,
    size: usize,
    count: usize,
    random: &mut Random,
) -> Option<Vec<Table>> {
    let tables = match class {
        "subset" => subset(size, count, random),
        "order" => order(size, count, random),
        "permutation" => permutation(size, count, random),
        "affine" if size != 6 => affine(size, count, random),
        "equivalence" if size > 2 => equivalence(size, count, random),
        "central" if size > 2 => central(size, 2 + random.below(size - 2), count, random),
        "regular" if size > 2 => regular(size, count, random),
        _ => return None,
    };
    Some(relabel(&tables, random))
}

fn relabel(tables: &[Table], random: &mut Random) -> Vec<Table> {
    let label = random.shuffled(tables[0].len());
    let old = |x| label.iter().position(|&other| other == x).unwrap();
    tables.iter().map(|table| tabulate(label.len(), |x, y| label[table[old(x)][old(y)]])).collect()
}

fn several(count: usize, make: impl FnMut() -> Table) -> Vec<Table> {
    std::iter::repeat_with(make).take(count).collect()
}

fn subset(size: usize, count: usize, random: &mut Random) -> Vec<Table> {
    let end = 1 + random.below(size - 1);
    several(count, || tabulate(size, |x, y| random.below(if x.max(y) < end { end } else { size })))
}

/// The block of each value, in a partition with this many blocks.
fn partition(size: usize, blocks: usize, random: &mut Random) -> Vec<usize> {
    (0..size).map(|x| if x < blocks { x } else { random.below(blocks) }).collect()
}

/// An operation whose result lies anywhere in the block that `target` names.
fn within_blocks(block: &[usize], target: &Table, random: &mut Random) -> Table {
    tabulate(block.len(), |x, y| {
        random.pick(&(0..block.len()).filter(|&z| block[z] == target[x][y]).collect::<Vec<_>>())
    })
}

fn equivalence(size: usize, count: usize, random: &mut Random) -> Vec<Table> {
    let blocks = 2 + random.below(size - 2);
    let block = partition(size, blocks, random);
    several(count, || {
        let quotient = tabulate(blocks, |_, _| random.below(blocks));
        within_blocks(&block, &tabulate(size, |x, y| quotient[block[x]][block[y]]), random)
    })
}

fn regular(size: usize, count: usize, random: &mut Random) -> Vec<Table> {
    let blocks = 3 + random.below(size - 2);
    let block = partition(size, blocks, random);
    several(count, || {
        // Either one operand alone decides the block, or some block is never reached.
        let order = random.shuffled(blocks);
        let target = match random.below(4) {
            0 => tabulate(size, |x, _| order[block[x]]),
            1 => tabulate(size, |_, y| order[block[y]]),
            _ => tabulate(size, |_, _| random.pick(&order[1..])),
        };
        within_blocks(&block, &target, random)
    })
}

fn permutation(size: usize, count: usize, random: &mut Random) -> Vec<Table> {
    let primes: Vec<_> = [2, 3, 5, 7].into_iter().filter(|&p| size.is_multiple_of(p)).collect();
    let prime = random.pick(&primes);
    let turn = |x: usize, steps: usize| x / prime * prime + (x + steps) % prime;
    several(count, || {
        let free = tabulate(size, |_, _| random.below(size));
        tabulate(size, |x, y| turn(free[x - x % prime][turn(y, prime - x % prime)], x % prime))
    })
}

fn affine(size: usize, count: usize, random: &mut Random) -> Vec<Table> {
    let is_binary = size.is_power_of_two();
    let add = |u: usize, v: usize| if is_binary { u ^ v } else { (u + v) % size };
    let linear = |basis: [usize; 3], x: usize| match is_binary {
        true => (0..3).fold(0, |sum, bit| sum ^ (basis[bit] * (x >> bit & 1))),
        false => basis[0] * x % size,
    };
    several(count, || {
        let [left, right, offset] = [(); 3].map(|()| [(); 3].map(|()| random.below(size)));
        tabulate(size, |x, y| add(add(linear(left, x), linear(right, y)), offset[0]))
    })
}

/// Changes one cell after another, and takes back each change that is not `allowed`.
fn wander(
    mut table: Table,
    steps: usize,
    random: &mut Random,
    allowed: impl Fn(&Table, usize, usize) -> bool,
) -> Table {
    for _ in 0..steps {
        let [x, y, result] = [(); 3].map(|()| random.below(table.len()));
        let before = std::mem::replace(&mut table[x][y], result);
        if !allowed(&table, x, y) {
            table[x][y] = before;
        }
    }
    table
}

fn order(size: usize, count: usize, random: &mut Random) -> Vec<Table> {
    let sparsity = 1 + random.below(5);
    let mut below = tabulate(size, |x, y| {
        usize::from(x == y || x == 0 || y == size - 1 || x < y && random.below(sparsity) == 0)
    });
    for (z, x, y) in (0..size.pow(3)).map(|n| (n / size / size, n / size % size, n % size)) {
        below[x][y] |= below[x][z] & below[z][y];
    }
    let agree = |a: usize, b: usize, fa: usize, fb: usize| {
        below[a][b] <= below[fa][fb] && below[b][a] <= below[fb][fa]
    };
    several(count, || {
        let start = random.below(size);
        wander(tabulate(size, |_, _| start), 20 * size * size, random, |f, x, y| {
            (0..size).all(|z| agree(x, z, f[x][y], f[z][y]) && agree(y, z, f[x][y], f[x][z]))
        })
    })
}

/// The value 0 is central.
fn central(size: usize, arity: usize, count: usize, random: &mut Random) -> Vec<Table> {
    let sets: Vec<usize> =
        (0..1 << size).filter(|set: &usize| set.count_ones() as usize == arity).collect();
    let (always, sparsity) = ((1 << (arity + 1)) - 2, 1 + random.below(3));
    let (excluded, related): (Vec<usize>, Vec<usize>) =
        sets.iter().partition(|&&set| set == always || set & 1 == 0 && random.below(sparsity) == 0);
    let members = |set: usize| (0..size).filter(move |x| set >> x & 1 == 1);
    let allowed = |f: &Table, x: usize, y: usize| {
        related.iter().filter(|&left| left >> x & 1 == 1).all(|&left| {
            let columns: Vec<usize> =
                (0..size).map(|b| members(left).fold(0, |set, a| set | 1 << f[a][b])).collect();
            related.iter().filter(|&right| right >> y & 1 == 1).all(|&right| {
                let image = members(right).fold(0, |set, b| set | columns[b]);
                excluded.iter().all(|set| set & !image != 0)
            })
        })
    };
    several(count, || {
        let few = random.shuffled(size);
        let start = match random.below(3) {
            // Too few results to make up an excluded set.
            0 => return tabulate(size, |_, _| random.pick(&few[..arity - 1])),
            1 => tabulate(size, |_, _| 0),
            _ => tabulate(size, |x, _| x),
        };
        wander(start, size * size, random, allowed)
    })
}

fn class_of(witness: &Witness<usize>) -> &'static str {
    match witness {
        Witness::Central { arity: 1, .. } => "subset",
        Witness::Central { .. } => "central",
        Witness::Equivalence { .. } => "equivalence",
        Witness::BoundedOrder { .. } => "order",
        Witness::Permutation { .. } => "permutation",
        Witness::Affine { .. } => "affine",
        Witness::Regular { .. } => "regular",
    }
}

/// These preserve every reflexive relation, and no proper subset.
fn constants(size: usize) -> Vec<Table> {
    (0..size).map(|constant| tabulate(size, |_, _| constant)).collect()
}

#[track_caller]
fn check_class(class: &str, seed: u64) {
    let mut random = Random::new(seed);
    for size in 2..=8 {
        let mut classes = Vec::new();
        for round in 0..cases(8) {
            let Some(mut tables) = plant(class, size, 8 - round % 8, &mut random) else { break };
            if round % 2 == 0 && !["subset", "permutation"].contains(&class) {
                tables.extend(constants(size));
            }
            let found = witness(size, &tables).unwrap_or_else(|| panic!("missed in {tables:?}"));
            classes.push(class_of(&found));
        }
        assert!(classes.is_empty() || classes.contains(&class), "size {size}: only {classes:?}");
    }
}

#[test]
fn preserving_a_bounded_order_is_incomplete() {
    check_class("order", 10);
}

#[test]
fn commuting_with_a_permutation_is_incomplete() {
    check_class("permutation", 11);
}

#[test]
fn being_affine_is_incomplete() {
    check_class("affine", 12);
}

#[test]
fn preserving_an_equivalence_is_incomplete() {
    check_class("equivalence", 13);
}

#[test]
fn preserving_a_central_relation_is_incomplete() {
    check_class("subset", 14);
    check_class("central", 15);
}

#[test]
fn preserving_a_regular_relation_is_incomplete() {
    check_class("regular", 16);
}

#[test]
fn central_relations_of_every_arity_are_found_on_eight_values() {
    let mut random = Random::new(17);
    for arity in (2..8).flat_map(|arity| vec![arity; cases(2)]) {
        let mut tables = central(8, arity, 6, &mut random);
        // Operations onto every smaller set preserve the relation, and none of a lower arity.
        for set in (0..256_usize).filter(|set| set.count_ones() as usize == arity - 1) {
            let results: Vec<usize> = (0..8).filter(|x| set >> x & 1 == 1).collect();
            tables.push(tabulate(8, |_, _| random.pick(&results)));
        }
        let found = witness(8, &relabel(&tables, &mut random)).unwrap();
        let is_own = matches!(found, Witness::Central { arity: own, .. } if own == arity);
        // Up to arity 3, a class that is tried earlier may be preserved as well.
        assert!(is_own || arity <= 3, "arity {arity}: {found:?}");
    }
}
