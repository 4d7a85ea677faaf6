//! Operations, and their effect on sets of values.

use alloc::borrow::Cow;
use alloc::boxed::Box;
use core::{fmt, iter};

/// A set of values, one bit each.
pub(crate) type Set = u8;

/// The set of all `size` values.
pub(crate) fn everything(size: usize) -> Set {
    Set::MAX >> (8 - size)
}

pub(crate) fn members(mut set: Set) -> impl Iterator<Item = usize> + Clone {
    iter::from_fn(move || {
        let lowest = (set != 0).then(|| set.trailing_zeros() as usize)?;
        set &= set - 1;
        Some(lowest)
    })
}

/// An operation of up to two operands. A constant or unary operation is stored as a binary one that
/// ignores operands, because that form preserves the same relations.
#[derive(Clone)]
pub(crate) struct Operation {
    /// The name that terms show for the operation.
    pub(crate) name: Option<Cow<'static, str>>,
    /// The number of operands that the operation has in a term.
    pub(crate) arity: usize,
    pub(crate) cells: [[u8; 8]; 8],
    /// Indexed by a set of right operands. Byte `x` of each entry is the set of results for the
    /// left operand `x`.
    row_images: Box<[u64; 256]>,
}

impl Operation {
    pub(crate) fn new(
        size: usize,
        arity: usize,
        operation: impl Fn(usize, usize) -> usize,
    ) -> Self {
        let mut cells = [[0; 8]; 8];
        let mut row_images = Box::new([0; 256]);
        for y in 0..size {
            let mut column = 0;
            for (x, row) in cells.iter_mut().enumerate().take(size) {
                row[y] = operation(x, y) as u8;
                column |= 1 << row[y] << (8 * x);
            }
            for smaller in 0..1 << y {
                row_images[smaller | 1 << y] = row_images[smaller] | column;
            }
        }
        Self { name: None, arity, cells, row_images }
    }

    pub(crate) fn apply(&self, x: usize, y: usize) -> usize {
        self.cells[x][y].into()
    }

    /// The results for every `x` in `left` and `y` in `right`.
    pub(crate) fn image(&self, left: Set, right: Set) -> Set {
        let mut rows = self.row_images[usize::from(right)] & BYTE_MASKS[usize::from(left)];
        rows |= rows >> 32;
        rows |= rows >> 16;
        (rows | rows >> 8) as Set
    }
}

/// For each set, the word whose byte `x` is all ones if `x` is a member.
static BYTE_MASKS: [u64; 256] = {
    let mut masks = [0; 256];
    let mut set = 1_usize;
    while set < 256 {
        masks[set] = masks[set & (set - 1)] | 0xff << (8 * set.trailing_zeros());
        set += 1;
    }
    masks
};

/// Operations with the same results are equal, however they were named or written.
impl PartialEq for Operation {
    fn eq(&self, other: &Self) -> bool {
        self.cells == other.cells
    }
}

impl Eq for Operation {}

impl fmt::Debug for Operation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.cells)
    }
}
