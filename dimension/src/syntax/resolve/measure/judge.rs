//! Decides whether letters that could be a unit are really a unit or are variables.
//!
//! Upright letters are a unit. In a formula, other letters are variables if they can be. In worked
//! arithmetic they are a unit unless their side has other names.

use super::After;
use super::candidate::Candidate;
use super::spell::{Joiner, Word};
use crate::ambiguity::Notation;
use crate::common::{self, Symbols};
use crate::scope::Scope;
use crate::span::Extent;
use crate::syntax::label::flatten;
use crate::syntax::notes::{Mode, Notes};
use crate::syntax::token::{Bracket, Kind};
use crate::text::lists;

/// The symbols of one or two letters that are more likely a unit than variables that the user
/// forgot to declare. `is_everyday` adds the common units with a common prefix, such as `kW`.
const EVERYDAY: &str = "m s g A K N J W V C F T H L Ω Å ° cm pm fm ps pF ft in mi yd lb oz hr yr Hz Pa Nm \
    Ns Js eV Wh hp Ah mT μT Wb Gy Sv Bq lm lx cd sr dB AU ly ha cc dL °C °F °K °R";

/// Words that are read as English, although they could be units.
const ENGLISH: &str = "a am are as at us the";

/// Letters that are everyday units in worked answers, though not in formulas.
const WORKED: &str = "M h u l";

#[derive(Clone, Copy)]
pub(super) struct Judge<'j> {
    pub(super) scope: &'j Scope,
    /// The name that stands alone before the first relation, if one does.
    pub(super) subject: &'j str,
    /// This is `None` during the first pass, which accepts everything that could be a unit.
    pub(super) setting: Option<Setting>,
}

/// What the first pass found.
#[derive(Clone, Copy)]
pub(super) struct Setting {
    /// Whether the side has letters that cannot be units.
    pub(super) has_names: bool,
    pub(super) units_in_side: usize,
    pub(super) units_in_text: usize,
}

/// Decides whether letters that can be read either way are a unit. `is_usually_unit` is the usual
/// reading, which a retry may reverse.
fn weigh(is_usually_unit: bool, extent: Extent, notes: &mut Notes<'_>) -> bool {
    let notation =
        if is_usually_unit { Notation::UnitOverSymbols } else { Notation::SymbolsOverUnit };
    notes.choose(notation, extent) == is_usually_unit
}

impl Judge<'_> {
    fn is_declared(&self, word: &str) -> bool {
        // In `m = 0.5 m` the first `m` is the variable, and the second cannot be.
        let is_subject =
            word == self.subject && self.setting.is_some_and(|setting| !setting.has_names);
        !is_subject && self.scope.find_loosely(&flatten(word)).is_some()
    }

    fn is_assumed(&self, word: &str) -> bool {
        self.scope.conventions == Symbols::Common && common::find(&flatten(word)).is_some()
    }

    /// Whether `word` is a known name or a product of known one-letter names.
    fn is_made_of(word: &Word, is_known: impl Fn(&str) -> bool) -> bool {
        is_known(&word.text)
            || word.text.chars().all(|letter| is_known(letter.encode_utf8(&mut [0; 4])))
    }

    fn is_variable(&self, word: &Word) -> bool {
        Self::is_made_of(word, |name| self.is_declared(name) || self.is_assumed(name))
    }

    fn has_declared_letter(&self, word: &Word) -> bool {
        word.text.chars().any(|letter| self.is_declared(letter.encode_utf8(&mut [0; 4])))
    }

    fn is_everyday(&self, word: &Word) -> bool {
        let mut chars = word.text.chars();
        match (chars.next(), chars.next(), chars.next()) {
            _ if word.is_typeset || lists(EVERYDAY, &word.text) => true,
            (Some(prefix), Some(unit), None) => {
                "kmμnMG".contains(prefix) && "msgAKNJWVCFHLlΩ".contains(unit)
            }
            (_, _, Some(_)) => {
                word.letters() > 3
                    || self.scope.units.is_unit(&word.text)
                    || word.text.contains("kg")
            }
            _ => false,
        }
    }

    /// How many of the words can belong to one unit.
    pub(super) fn words_in_unit(&self, words: &[Word], mode: Mode) -> usize {
        let stops =
            |at: &usize| self.ends_before(&words[at - 1], &words[*at], words.get(at + 1), mode);
        (1..words.len()).find(stops).unwrap_or(words.len())
    }

    /// Whether a unit ends between `last` and `word`. In `2 kg * g` the unit ends before the
    /// variable `g`, but in `2 kg m/s` it continues.
    fn ends_before(&self, last: &Word, word: &Word, next: Option<&Word>, mode: Mode) -> bool {
        if word.joiner == Joiner::Space {
            // In `53° A` and `30° N` the letter is no part of the angle's unit.
            let follows_angle = last.text == "°" && word.letters() == 1 && !word.is_bound;
            if follows_angle || lists(ENGLISH, &word.text) {
                return true;
            }
        }
        // An italic letter after an upright unit is normally not part of that unit.
        let is_italic = !word.is_typeset && word.letters() == 1 && word.text != "Ω";
        if is_italic && last.is_typeset && !last.text.starts_with('°') {
            return word.joiner != Joiner::Slash || self.is_variable(word);
        }
        let Some(setting) = self.setting else { return false };
        let prefers_names = mode == Mode::Formula || setting.has_names;
        if word.is_typeset {
            return prefers_names && word.letters() > 1 && self.is_declared(&word.text);
        }
        // A word that is tied to the unit stays in it. The exceptions are `g` and `T`, because few
        // units end in grams or teslas, while many products end in those variables.
        let is_held = word.text != "T"
            && (word.is_bound
                || word.joiner == Joiner::Slash
                || next.is_some_and(|next| next.joiner == Joiner::Slash)
                || (word.joiner == Joiner::Tie && word.text != "g"));
        (prefers_names || word.joiner == Joiner::Operator) && !is_held && self.is_variable(word)
    }

    /// Whether `candidate` is to be read as a unit.
    pub(super) fn is_unit(&self, candidate: &Candidate<'_>, notes: &mut Notes<'_>) -> bool {
        let first = candidate.first();
        // `2(m)` and `3(g)` are products.
        if candidate.opening == Kind::Open(Bracket::Round)
            && candidate.is_lone(2)
            && !first.is_typeset
        {
            return false;
        }
        let Some(setting) = self.setting else { return true };
        if first.is_typeset || (first.text == "Ω" && !candidate.is_tight) {
            self.is_typeset_unit(candidate, setting, notes)
        } else if candidate.words.iter().all(|word| self.is_variable(word)) {
            self.outweighs_variables(candidate, setting, notes)
        } else {
            self.is_plain_unit(candidate, setting, notes)
        }
    }

    fn is_typeset_unit(
        &self,
        candidate: &Candidate<'_>,
        setting: Setting,
        notes: &mut Notes<'_>,
    ) -> bool {
        let first = candidate.first();
        let follows_number = matches!(candidate.after, After::Value | After::Slash);
        let is_long_name = first.letters() > 1 && notes.mode == Mode::Formula;
        if self.is_declared(&first.text) && (is_long_name || !follows_number) {
            return false;
        }
        // Upright letters with no space before them may still be a factor, as in `2\mathrm{m}a`.
        let could_be_factor = candidate.is_set_as_factor && self.is_variable(first);
        !could_be_factor || weigh(!setting.has_names, candidate.extent, notes)
    }

    /// Decides whether ordinary letters are a unit, when all of them could also be variables.
    fn outweighs_variables(
        &self,
        candidate: &Candidate<'_>,
        setting: Setting,
        notes: &mut Notes<'_>,
    ) -> bool {
        let Candidate { words, extent, is_tight, .. } = *candidate;
        let is_declared = |word| Self::is_made_of(word, |name| self.is_declared(name));
        if notes.mode == Mode::Formula && words.iter().all(is_declared) {
            if !is_tight && !candidate.is_letters() {
                return weigh(false, extent, notes);
            }
            if !is_tight && candidate.is_compound() && words.iter().any(|word| word.text == "s") {
                notes.choose(Notation::LettersAsVariables, extent);
            }
            return false;
        }
        let is_like_product =
            !candidate.is_compound() && (is_tight || (candidate.is_letters() && words.len() > 1));
        let is_usually_unit =
            candidate.after == After::Value && !setting.has_names && !is_like_product;
        let is_unit = weigh(is_usually_unit, extent, notes);
        if is_unit && is_usually_unit && notes.mode == Mode::Formula {
            notes.choose(Notation::LettersAsUnit, extent);
        }
        is_unit
    }

    /// Decides whether ordinary letters are a unit, when some of them cannot be variables.
    fn is_plain_unit(
        &self,
        candidate: &Candidate<'_>,
        setting: Setting,
        notes: &mut Notes<'_>,
    ) -> bool {
        let (first, is_formula) = (candidate.first(), notes.mode == Mode::Formula);
        // These letters are more likely undeclared variables than a unit, as in `1/2 M v^2`,
        // `2 m g`, `1/T` and `3/2 kT`.
        if candidate.is_letters() && !candidate.is_compound() {
            let begins_with_variable = self.is_variable(first) && (is_formula || setting.has_names);
            let is_reciprocal = candidate.after == After::Slash && setting.units_in_text == 1;
            if begins_with_variable || is_reciprocal || candidate.precedes_name {
                return false;
            }
        }
        if candidate.words.len() == 1 && !self.is_everyday(first) && self.has_declared_letter(first)
        {
            return false;
        }
        if self.is_doubtful(candidate, setting, notes.mode) && !notes.is_usual(Notation::Guess) {
            return false;
        }
        let could_be_variable = candidate.is_lone(1)
            || self.is_like_product(candidate)
            || candidate.words.iter().any(|word| self.is_variable(word));
        if could_be_variable && is_formula && candidate.opening != Kind::Open(Bracket::Square) {
            notes.choose(Notation::LettersAsUnit, candidate.extent);
        }
        true
    }

    /// Whether the candidate looks like a product with a declared letter, like the `mg` of `2mg`
    /// when `m` is declared.
    fn is_like_product(&self, candidate: &Candidate<'_>) -> bool {
        candidate.is_tight
            && candidate.first().letters() == 2
            && self.has_declared_letter(candidate.first())
    }

    /// Whether ordinary letters could as well be variables that nobody declared.
    fn is_doubtful(&self, candidate: &Candidate<'_>, setting: Setting, mode: Mode) -> bool {
        let Candidate { words, is_tight, after, .. } = *candidate;
        let first = candidate.first();
        let is_suspect = !self.is_everyday(first)
            || self.is_like_product(candidate)
            || (first.letters() == 1 && (setting.has_names || after == After::Slash));
        if mode != Mode::Document {
            // A second unit in the text removes the doubt, because it shows that the text is about
            // measurements.
            return is_suspect && candidate.is_lone(3) && setting.units_in_text == 1;
        }
        // A document declares few of its names, so any single letter may be a variable, as in `2L`
        // and `5 kg * g`.
        let is_measured =
            lists(WORKED, &first.text) && !is_tight && after == After::Value && !setting.has_names;
        let is_term =
            is_tight && setting.units_in_side == 1 && (candidate.is_lone(1) || first.text == "mg");
        let is_loose = |word: &Word| match word.joiner {
            _ if word.is_typeset || word.letters() > 1 => false,
            Joiner::Operator => true,
            Joiner::Slash => false,
            _ => !self.is_everyday(word),
        };
        (is_suspect && !is_measured && first.letters() <= 3)
            || is_term
            || words[1..].iter().any(is_loose)
    }
}
