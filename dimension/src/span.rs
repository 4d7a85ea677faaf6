use std::ops::Range;

use serde::Serialize;

/// A stretch of the original text of one equation, or of a document.
///
/// In JSON: `{"equation": 0, "start": 4, "end": 8, "charStart": 4, "charEnd": 7}`, where `start`
/// and `end` count UTF-8 bytes, and both ranges are half-open and start from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Span {
    equation: u32,
    start: u32,
    end: u32,
    char_start: u32,
    char_end: u32,
}

impl Span {
    pub(crate) fn new(text: &str, equation: usize, extent: Extent) -> Self {
        let Extent { start, end } = extent;
        let count = |part: Extent| part.of(text).chars().count() as u32;
        let (char_start, char_end) = if text.is_ascii() {
            (start, end)
        } else {
            let before = count(Extent { start: 0, end: start });
            (before, before + count(extent))
        };
        Self { equation: equation as u32, start, end, char_start, char_end }
    }

    /// Converts a span in a part of a text to a span in the whole text. The part begins this many
    /// bytes and characters into the whole.
    pub(crate) fn moved(self, (bytes, chars): (usize, usize)) -> Self {
        let (bytes, chars) = (bytes as u32, chars as u32);
        Self {
            start: self.start + bytes,
            end: self.end + bytes,
            char_start: self.char_start + chars,
            char_end: self.char_end + chars,
            ..self
        }
    }

    /// The index, from 0, of the span's text among the texts that were checked together.
    pub fn equation(&self) -> usize {
        self.equation as usize
    }

    /// The range in UTF-8 bytes, for slicing the text.
    pub fn bytes(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The range in Unicode scalar values.
    pub fn chars(&self) -> Range<usize> {
        self.char_start as usize..self.char_end as usize
    }
}

/// A byte range in the text being read. The limits on length keep every position far below
/// `u32::MAX`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Extent {
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Extent {
    pub(crate) fn new(start: usize, end: usize) -> Self {
        Self { start: start as u32, end: end as u32 }
    }

    /// The smallest extent that covers both.
    pub(crate) fn to(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    pub(crate) fn contains(self, other: Self) -> bool {
        self.start <= other.start && other.end <= self.end
    }

    pub(crate) fn of(self, text: &str) -> &str {
        text.get(self.start as usize..self.end as usize).unwrap_or_default()
    }
}
