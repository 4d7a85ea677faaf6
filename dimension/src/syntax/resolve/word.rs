//! Runs of letters, spelled out in ASCII: `m\omega_{0}` is held as `momega_0`.

use std::ops::Range;

use crate::span::Extent;
use crate::syntax::marks::Marks;

/// All the words of one text, end to end.
#[derive(Default)]
pub(super) struct Words {
    pub(super) text: String,
    /// One for each byte of `text`.
    pub(super) glyphs: Vec<Glyph>,
}

#[derive(Clone, Copy)]
pub(super) struct Glyph {
    pub(super) extent: Extent,
    pub(super) joint: Joint,
    pub(super) marks: Marks,
    pub(super) upright: bool,
    /// Whether the glyph is part of one named letter, such as `\mu`, and not of letters that were
    /// typed one by one.
    pub(super) symbol: bool,
}

/// Whether a name may begin at a glyph.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Joint {
    Never,
    May,
    /// A new name must begin here, because a closed subscript, a prime or a change of font comes
    /// before.
    Must,
}

impl Words {
    pub(super) fn marks(&self, range: Range<usize>) -> Marks {
        self.glyphs[range].iter().fold(Marks::NONE, |all, glyph| all.and(glyph.marks))
    }

    pub(super) fn extent(&self, range: Range<usize>) -> Extent {
        self.glyphs[range.start].extent.to(self.glyphs[range.end - 1].extent)
    }
}
