//! A run of letters that could be a unit, with the facts about its surroundings that the judge
//! needs.

use std::ops::Range;

use super::spell::{Joiner, Word};
use super::{After, is_name};
use crate::span::Extent;
use crate::syntax::lexeme::Lexeme;
use crate::syntax::token::{Gap, Kind};

pub(super) struct Candidate<'c> {
    /// The words of the unit. There is at least one.
    pub(super) words: &'c [Word],
    pub(super) extent: Extent,
    /// Its first token, which may be a bracket.
    pub(super) opening: Kind,
    pub(super) after: After,
    /// Whether its first letter touches what stands before it.
    pub(super) is_tight: bool,
    /// Whether the space before it is no wider than the space before an ordinary factor would be.
    pub(super) is_set_as_factor: bool,
    /// Whether a name follows it with no operator between.
    pub(super) precedes_name: bool,
}

impl<'c> Candidate<'c> {
    pub(super) fn new(
        words: &'c [Word],
        side: &[Lexeme<'_>],
        range: Range<usize>,
        after: After,
    ) -> Option<Self> {
        let written = &side[range.clone()];
        let lead = written.iter().position(Lexeme::is_letter).unwrap_or(0);
        let (opening, inside) = written[..=lead].split_first().filter(|_| !words.is_empty())?;
        let has_inner_space = inside.iter().any(|part| part.gap != Gap::None);
        // Allow one space unless a digit comes before. LaTeX source has a space after `\frac12` or
        // `\pi` that the typeset page does not show.
        let follows_digit =
            side[..range.start].last().is_some_and(|last| matches!(last.token(), Kind::Number(_)));
        let widest = if follows_digit { Gap::None } else { Gap::Space };
        Some(Self {
            words,
            extent: opening.extent.to(written.last()?.extent),
            opening: opening.token(),
            after,
            is_tight: opening.gap == Gap::None && !has_inner_space,
            is_set_as_factor: opening.gap <= widest && !has_inner_space,
            precedes_name: range.end < side.len() && is_name(side, range.end),
        })
    }

    pub(super) fn first(&self) -> &'c Word {
        &self.words[0]
    }

    /// Whether it is a single word of at most `most_letters` letters.
    pub(super) fn is_lone(&self, most_letters: usize) -> bool {
        matches!(self.words, [word] if word.letters() <= most_letters)
    }

    /// Whether each of its words is one letter.
    pub(super) fn is_letters(&self) -> bool {
        self.words.iter().all(|word| word.letters() == 1)
    }

    /// Whether it has a slash, a bracket or a negative power. Those are common in a unit, but rare
    /// in a product of variables after a number.
    pub(super) fn is_compound(&self) -> bool {
        self.words.iter().any(|word| word.is_bound || word.joiner == Joiner::Slash)
    }
}
