//! Checks a witness against the definitions. This code is deliberately simple and does not use the
//! searches, so that a reader can trust the answer "incomplete" after reading this file alone.

use alloc::collections::BTreeSet;
use alloc::format;
use alloc::vec::Vec;

use super::{Algebra, Witness};
use crate::{Error, Result};

type Operation<'a> = &'a dyn Fn(usize, usize) -> usize;

pub(super) fn verify(algebra: &Algebra, witness: &Witness<usize>) -> Result<()> {
    let size = algebra.size;
    let mut in_range = true;
    witness.map(|&x| in_range &= x < size);
    require(in_range, "it names a value that the algebra lacks")?;
    let relation = match witness {
        Witness::BoundedOrder { bottom, top, covers } => order(size, *bottom, *top, covers),
        Witness::Permutation { cycles } => permutation(size, cycles),
        Witness::Affine { prime, elements } => affine(size, *prime, elements),
        Witness::Equivalence { blocks } => equivalence(size, blocks),
        Witness::Central { arity, center, excluded } => central(size, *arity, center, excluded),
        Witness::Regular { blocks } => regular(size, blocks),
    }?;
    require_preserved(algebra, &relation)
}

/// Checks that every operation preserves the relation that holds of all tuples but these sets.
pub(crate) fn verify_all_but(algebra: &Algebra, excluded: &[Vec<usize>]) -> Result<()> {
    require_preserved(algebra, &Relation::AllBut(excluded.iter().map(|set| mask(set)).collect()))
}

fn require_preserved(algebra: &Algebra, relation: &Relation) -> Result<()> {
    for (number, f) in (1..).zip(&algebra.operations) {
        if !relation.is_preserved_by(algebra.size, &|x, y| f.apply(x, y)) {
            return Err(Error::invalid(format!(
                "operator {number} does not preserve the relation"
            )));
        }
    }
    Ok(())
}

enum Relation {
    /// The tuples that are related, each as the digits of a number in base 8.
    Tuples { arity: usize, tuples: Vec<usize> },
    /// Every tuple is related, unless its entries are one of these sets, given as bit masks.
    AllBut(BTreeSet<u8>),
}

impl Relation {
    fn tuples<const N: usize>(size: usize, related: impl Fn([usize; N]) -> bool) -> Self {
        let entries = |tuple: usize| core::array::from_fn(|place| digit(tuple, place));
        let is_member = |entries: [usize; N]| entries.iter().all(|&x| x < size) && related(entries);
        let tuples = (0..1 << (3 * N)).filter(|&tuple| is_member(entries(tuple))).collect();
        Self::Tuples { arity: N, tuples }
    }

    fn is_preserved_by(&self, size: usize, f: Operation<'_>) -> bool {
        match self {
            Self::Tuples { arity, tuples } => tuples.iter().all(|&a| {
                tuples.iter().all(|&b| {
                    let result = (0..*arity).map(|at| f(digit(a, at), digit(b, at)) << (3 * at));
                    tuples.binary_search(&result.sum()).is_ok()
                })
            }),
            // There are too many related tuples to try every pair. Instead, start from each
            // unrelated result, and check that it needs an unrelated operand.
            Self::AllBut(excluded) => excluded.iter().all(|&target| {
                let sources = operands_giving(target, size, f);
                sources
                    .iter()
                    .all(|(left, right)| excluded.contains(left) || excluded.contains(right))
            }),
        }
    }
}

/// Considers all tuples `a` and `b` for which `f(a, b)` lists the values of `target`. For each such
/// pair, returns the set of entries of `a` and the set of entries of `b`.
fn operands_giving(target: u8, size: usize, f: Operation<'_>) -> BTreeSet<(u8, u8)> {
    let mut operands = BTreeSet::from([(0, 0)]);
    for result in (0..size).filter(|result| target & 1 << result != 0) {
        let cells: Vec<_> = super::pairs(size).filter(|&(x, y)| f(x, y) == result).collect();
        let extend = |&(a, b): &(u8, u8)| cells.iter().map(move |(x, y)| (a | 1 << x, b | 1 << y));
        operands = operands.iter().flat_map(extend).collect();
    }
    operands
}

fn order(size: usize, bottom: usize, top: usize, covers: &[(usize, usize)]) -> Result<Relation> {
    let mut below = [[false; 8]; 8];
    for (x, y) in covers.iter().copied().chain((0..size).map(|x| (x, x))) {
        below[x][y] = true;
    }
    for middle in 0..size {
        for (x, y) in super::pairs(size) {
            below[x][y] |= below[x][middle] && below[middle][y];
        }
    }
    let has_cycle = super::pairs(size).any(|(x, y)| x != y && below[x][y] && below[y][x]);
    require(!has_cycle, "the order has a cycle")?;
    let is_bounded = (0..size).all(|x| below[bottom][x] && below[x][top]);
    require(is_bounded, "a value is not between the bottom and the top")?;
    Ok(Relation::tuples(size, |[x, y]| below[x][y]))
}

fn permutation(size: usize, cycles: &[Vec<usize>]) -> Result<Relation> {
    require_partition(size, cycles)?;
    let length = cycles[0].len();
    let is_uniform = is_prime(length) && cycles.iter().all(|cycle| cycle.len() == length);
    require(is_uniform, "the cycles do not have one prime length")?;
    Ok(Relation::tuples(size, |[x, y]| {
        cycles
            .iter()
            .any(|cycle| (0..length).any(|i| cycle[i] == x && cycle[(i + 1) % length] == y))
    }))
}

fn affine(size: usize, prime: usize, elements: &[usize]) -> Result<Relation> {
    require_partition(size, &[elements.to_vec()])?;
    let is_power = is_prime(prime) && prime.pow(size.ilog(prime)) == size;
    require(is_power, "the number of values is not a power of the prime")?;
    Ok(Relation::tuples(size, |tuple: [usize; 4]| {
        let vectors = tuple.map(|x| elements.iter().take_while(|&&element| element != x).count());
        (0..size.ilog(prime)).all(|place| {
            let [a, b, c, d] = vectors.map(|vector| vector / prime.pow(place));
            (a + b) % prime == (c + d) % prime
        })
    }))
}

fn equivalence(size: usize, blocks: &[Vec<usize>]) -> Result<Relation> {
    require_partition(size, blocks)?;
    require(1 < blocks.len() && blocks.len() < size, "the equivalence is trivial")?;
    Ok(Relation::tuples(size, |[x, y]| blocks.iter().any(|b| b.contains(&x) && b.contains(&y))))
}

fn central(
    size: usize,
    arity: usize,
    center: &[usize],
    excluded: &[Vec<usize>],
) -> Result<Relation> {
    let fits = |set: &Vec<usize>| set.len() == arity && mask(set).count_ones() as usize == arity;
    require(arity > 0 && excluded.iter().all(fits), "an excluded set does not fit the arity")?;
    require(!excluded.is_empty() && !center.is_empty(), "the relation is trivial")?;
    let excluded: BTreeSet<u8> = excluded.iter().map(|set| mask(set)).collect();
    let is_central = |x: usize| excluded.iter().all(|set| set & 1 << x == 0);
    let is_center = (0..size).all(|x| center.contains(&x) == is_central(x));
    require(is_center, "the center is not the values that are in no excluded set")?;
    Ok(Relation::AllBut(excluded))
}

fn regular(size: usize, blocks: &[Vec<usize>]) -> Result<Relation> {
    require_partition(size, blocks)?;
    require(blocks.len() >= 3, "there are fewer than 3 blocks")?;
    let one_from_each = |set: &u8| blocks.iter().all(|block| (mask(block) & set).count_ones() == 1);
    Ok(Relation::AllBut((0..=u8::MAX >> (8 - size)).filter(one_from_each).collect()))
}

fn require_partition(size: usize, blocks: &[Vec<usize>]) -> Result<()> {
    let mut values = blocks.concat();
    values.sort_unstable();
    require(values.into_iter().eq(0..size), "it does not list each value exactly once")?;
    require(blocks.iter().all(|block| !block.is_empty()), "a block is empty")
}

pub(crate) fn require(condition: bool, otherwise: &str) -> Result<()> {
    if condition { Ok(()) } else { Err(Error::invalid(otherwise)) }
}

fn is_prime(number: usize) -> bool {
    matches!(number, 2 | 3 | 5 | 7)
}

fn digit(tuple: usize, place: usize) -> usize {
    (tuple >> (3 * place)) % 8
}

pub(crate) fn mask(values: &[usize]) -> u8 {
    values.iter().fold(0, |mask, x| mask | 1 << x)
}
