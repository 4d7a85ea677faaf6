//! What the three stages of the reader record besides their output: warnings, faults and units.

use super::token::Kind;
use crate::ambiguity::{Notation, Notations};
use crate::message::quote;
use crate::span::Extent;
use crate::unit::Size;
use crate::{Code, Error};

/// The kind of text that is being read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mode {
    /// A formula. Letters are read as declared names in preference to units.
    Formula,
    /// Worked arithmetic, in which letters after a number are likelier to be a unit.
    Worked,
    /// Worked arithmetic in a document. A side that cannot be read is skipped, and the other sides
    /// are still read.
    Document,
}

/// A warning about how the text was read.
pub(crate) struct Remark {
    pub(crate) code: Code,
    pub(crate) message: String,
    pub(crate) extent: Extent,
}

pub(super) struct Notes<'a> {
    pub(super) source: &'a str,
    pub(super) mode: Mode,
    /// The notations that are to get their less usual reading.
    flipped: Notations,
    /// The ambiguous notations that were found in the text.
    pub(super) met: Notations,
    pub(super) remarks: Vec<Remark>,
    /// Why each [`Kind::Fault`] could not be read.
    pub(super) faults: Vec<Error>,
    /// What each [`Kind::Unit`] measures.
    pub(super) units: Vec<Size>,
}

impl<'a> Notes<'a> {
    pub(super) fn new(source: &'a str, mode: Mode, flipped: Notations) -> Self {
        let (met, remarks, faults, units) = Default::default();
        Self { source, mode, flipped, met, remarks, faults, units }
    }

    /// Notes that the text has `notation`, and says whether it is to get its usual reading.
    pub(super) fn is_usual(&mut self, notation: Notation) -> bool {
        self.met = self.met.with(notation);
        !self.flipped.has(notation)
    }

    /// Like [`is_usual`](Self::is_usual), and also adds the warning that the table of ambiguities
    /// has for the chosen reading.
    #[cold]
    pub(super) fn choose(&mut self, notation: Notation, extent: Extent) -> bool {
        let is_usual = self.is_usual(notation);
        if let Some(message) = notation.warning(extent.of(self.source), is_usual) {
            self.remark(Code::AmbiguousNotation, message, extent);
        }
        is_usual
    }

    pub(super) fn remark(&mut self, code: Code, message: String, extent: Extent) {
        self.remarks.push(Remark { code, message, extent });
    }

    pub(super) fn skipped(&mut self, what: &str, extent: Extent) {
        let written = quote(extent.of(self.source));
        self.remark(
            Code::SkippedText,
            format!("{written} is read as {what}, and is not checked"),
            extent,
        );
    }

    #[cold]
    pub(super) fn fault(&mut self, error: Error) -> Kind {
        self.faults.push(error);
        Kind::Fault(self.faults.len() as u32 - 1)
    }

    #[cold]
    pub(super) fn not_understood(&self, extent: Extent) -> Error {
        Error::invalid(format!("{} is not understood", quote(extent.of(self.source)))).at(extent)
    }
}
