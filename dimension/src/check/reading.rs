//! Chooses between the readings of one text.

use super::evaluate::{Pass, State, evaluate};
use super::outline::Outline;
use super::text::{Task, Text};
use super::values::{self, Comparisons};
use crate::Result;
use crate::ambiguity::{Notation, Notations};
use crate::syntax::{self, Mode, Names, Tree};

/// One way to read a text, with the result of checking the text that way.
pub(super) struct Reading<'n> {
    pub(super) tree: Tree,
    pub(super) names: Names<'n>,
    pub(super) flipped: Notations,
    pub(super) pass: Pass,
    /// This field and `comparisons` are filled in only when values are checked.
    pub(super) outline: Option<Outline>,
    pub(super) comparisons: Comparisons,
}

impl<'n> Reading<'n> {
    /// Returns the usual reading of the text. If that reading does not balance and another one
    /// does, returns the other one.
    #[inline]
    pub(super) fn best(task: Task<'_>, names: &Names<'n>, state: &State) -> Result<Self> {
        let usual = Self::new(task, names, state, Notations::default())?;
        if usual.faults() == Faults::None { Ok(usual) } else { usual.or_better(task, names, state) }
    }

    #[cold]
    fn or_better(mut self, task: Task<'_>, names: &Names<'n>, state: &State) -> Result<Self> {
        let mut met = self.tree.met;
        if self.tree.uses().any(|(id, _)| self.names.as_force(id).is_some()) {
            met = met.with(Notation::PoundAsForce);
        }
        let retried: Vec<_> =
            Notation::RETRIED.into_iter().filter(|notation| met.has(*notation)).collect();
        let one = |notation: &Notation| Notations::default().with(*notation);
        let pairs = retried.iter().enumerate().flat_map(|(at, first)| {
            retried[at + 1..].iter().map(move |second| one(first).with(*second))
        });
        for flipped in retried.iter().map(one).chain(pairs) {
            if let Some(other) =
                Self::new(task, names, state, flipped).ok().filter(|other| other.mends(&self))
            {
                self = other;
            }
            if self.faults() == Faults::None {
                return Ok(self);
            }
        }
        let guess = match self.tree.met {
            // If the dimensions agree and only the values differ, any guess about letters was
            // right, so keep it.
            _ if self.faults() == Faults::Values && self.pass.dropped.is_empty() => {
                return Ok(self);
            }
            met if met.has(Notation::Guess) => Notation::Guess,
            met if met.has(Notation::ImaginaryI) && self.lacks_what_i_usually_is() => {
                Notation::ImaginaryI
            }
            _ => return Ok(self),
        };
        match Self::new(task, names, state, one(&guess)) {
            Err(error) if !error.is_undeclared() => Ok(self),
            unguessed => unguessed,
        }
    }

    /// Whether this reading has fewer faults than `usual`. A reading that merely checks less does
    /// not count as better.
    fn mends(&self, usual: &Self) -> bool {
        let compared =
            |reading: &Self| reading.comparisons.tally.agreed + reading.comparisons.tally.differed;
        let makes_unit_of_symbols = self.flipped.has(Notation::SymbolsOverUnit);
        self.faults() < usual.faults()
            && self.tree.unread.len() <= usual.tree.unread.len()
            && compared(self) >= compared(usual)
            && !(makes_unit_of_symbols && self.faults() == Faults::Values)
    }

    /// Whether some mismatch lacks a quantity that `I` commonly stands for: a current, an
    /// intensity, an impulse or a moment of inertia. If so, `I` is probably an undeclared variable
    /// and not the imaginary unit.
    fn lacks_what_i_usually_is(&self) -> bool {
        let is_usual = |name| {
            matches!(
                name,
                "current"
                    | "irradiance"
                    | "momentum"
                    | "moment of inertia"
                    | "second moment of area"
            )
        };
        self.pass
            .findings
            .iter()
            .flat_map(|finding| [finding.missing, finding.missing.inverse()])
            .any(|missing| missing.name().is_some_and(is_usual))
    }

    #[inline]
    fn new(task: Task<'_>, names: &Names<'n>, state: &State, flipped: Notations) -> Result<Self> {
        let mut names = names.clone();
        let tree = syntax::read(task.source, &mut names, task.mode, flipped)?;
        let outline = (task.mode != Mode::Formula).then(|| Outline::of(&tree));
        let text = Text::new(task, &tree, &names, flipped, outline.as_ref());
        let pass = fewest_mismatches(&text, state)?;
        let comparisons = outline
            .as_ref()
            .map(|outline| values::compare(&text, outline, &pass))
            .unwrap_or_default();
        Ok(Self { tree, names, flipped, pass, outline, comparisons })
    }

    fn faults(&self) -> Faults {
        if !self.pass.findings.is_empty() {
            Faults::Dimensions
        } else if self.comparisons.tally.differed > 0 {
            Faults::Values
        } else {
            Faults::None
        }
    }
}

/// The most serious kind of fault that a reading has.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Faults {
    None,
    Values,
    Dimensions,
}

/// Evaluates the text so that as few mismatches as possible are reported. When the terms of an
/// inner sum disagree, each of them is tried as the right one. For example, `F = m(v + a)` gets one
/// error, at `v`. Assuming that `v` is right would give two: one at `a`, and one at the whole right
/// side.
#[inline]
fn fewest_mismatches(text: &Text<'_>, state: &State) -> Result<Pass> {
    const MOST_RETRIES: usize = 16;
    let mut best = evaluate(text, state.clone(), &[])?;
    let mut choices = Vec::new();
    for alternative in std::mem::take(&mut best.alternatives).into_iter().take(MOST_RETRIES) {
        choices.push(alternative);
        match evaluate(text, state.clone(), &choices) {
            Ok(other) if (1..best.findings.len()).contains(&other.findings.len()) => best = other,
            _ => _ = choices.pop(),
        }
    }
    Ok(best)
}
