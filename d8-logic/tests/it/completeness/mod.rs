mod brute_force;
pub(crate) mod planted;
mod published;
mod witnesses;

use kumiki_d8_logic::{Algebra, Witness};

/// A binary operation as its rows.
pub(crate) type Table = Vec<Vec<usize>>;

pub(crate) fn tabulate(size: usize, mut cell: impl FnMut(usize, usize) -> usize) -> Table {
    (0..size).map(|x| (0..size).map(|y| cell(x, y)).collect()).collect()
}

/// Every binary operation on `size` values.
pub(crate) fn all_tables(size: usize) -> impl Iterator<Item = Table> {
    let power = move |exponent: usize| size.pow(exponent as u32);
    (0..power(size * size)).map(move |n| tabulate(size, |x, y| n / power(x * size + y) % size))
}

fn algebra(size: usize, tables: &[Table]) -> Algebra {
    let add = |algebra: Algebra, table: &Table| algebra.binary(|x, y| table[x][y]).unwrap();
    tables.iter().fold(Algebra::new(size).unwrap(), add)
}

/// The checker's witness, which must pass verification.
#[track_caller]
fn witness(size: usize, tables: &[Table]) -> Option<Witness<usize>> {
    let algebra = algebra(size, tables);
    let witness = algebra.completeness().witness()?.clone();
    assert_eq!(algebra.verify(&witness), Ok(()), "{witness:?} for {tables:?}");
    Some(witness)
}
