//! The factors of a unit that are words.

use super::{Factor, Parser, Shape, Vocabulary, is_word_char, word_length};
use crate::ambiguity::{Form, POUNDS, SPELLINGS, Spelling, When};
use crate::message::quote;
use crate::text::{self, lists};
use crate::unit::scale::Scale;
use crate::unit::size::Size;
use crate::unit::word::{self, Word};
use crate::unit::{Pound, table};
use crate::{Dimension, Error, Exponent, Result};

/// The exponent that a word such as `square` puts on the unit after it. It is 1 for an adjective
/// that only confirms the usual size of a unit, such as `international`.
fn leading_power(word: &str) -> Option<Exponent> {
    Some(match word {
        "sqrt" | "root" => Exponent::HALF,
        "square" | "Square" | "sq" => Exponent::whole(2),
        "cubic" | "Cubic" | "cu" => Exponent::whole(3),
        "quartic" => Exponent::whole(4),
        "quintic" => Exponent::whole(5),
        "sextic" => Exponent::whole(6),
        "inverse" => Exponent::MINUS_ONE,
        "international" | "standard" | "US" | "liquid" | "avoirdupois" => Exponent::ONE,
        _ => return None,
    })
}

/// Whether `word` is part of the grammar of units, and not a unit.
pub(in crate::unit) fn is_keyword(word: &str) -> bool {
    matches!(word, "per" | "squared" | "cubed" | "reciprocal")
        || (leading_power(word).is_some() && !matches!(word, "sqrt" | "root"))
}

impl<'a> Parser<'a> {
    pub(super) fn named(&mut self) -> Result<Factor> {
        let Some(power) = self.power_word() else { return self.plain_factor() };
        self.factor().and_then(|factor| factor.raised(power))
    }

    /// Reads a word or a sign such as `square` or `√`, and gives the power that it puts on the next factor.
    fn power_word(&mut self) -> Option<Exponent> {
        for (sign, power) in [("√", Exponent::HALF), ("÷", Exponent::MINUS_ONE)] {
            if self.eat(sign) {
                return Some(power);
            }
        }
        let before = self.rest;
        let (first, rest) = before.split_at(word_length(before));
        // `us` means the country only before a measure of volume. Elsewhere it is the microsecond.
        let measures = [" liquid", " gal", " fl", " pint", " quart", " cup"];
        let is_country = first == "us" && measures.iter().any(|next| rest.starts_with(next));
        let power = leading_power(if is_country { "US" } else { first })
            .filter(|_| self.units.own(first).is_none())?;
        self.rest = rest;
        // Leave the word alone if it starts the name of a unit, as in `standard gravity`.
        if self.phrase(first).is_some() {
            self.rest = before;
            return None;
        }
        self.eat(".");
        Some(power)
    }

    /// Reads a word with its exponent. This function is never inlined, so that nested units need
    /// little stack.
    #[inline(never)]
    fn plain_factor(&mut self) -> Result<Factor> {
        let (first, rest) = self.rest.split_at(word_length(self.rest));
        if first.is_empty() {
            return Err(self.unexpected());
        }
        self.rest = rest;
        let symbols =
            (self.vocabulary == Vocabulary::Dimensions).then(|| word::dimension_symbols(first));
        let whole = symbols.flatten().or_else(|| self.phrase(first).map(Word::from));
        if whole.is_none()
            && let Some((scale, "")) = table::after_prefix_name(first)
            && self.units.own(first).is_none()
        {
            return self.prefixed(first, scale);
        }
        let noted = self.noted(first);
        let power = self.exponent()?.unwrap_or(Exponent::ONE);
        let meaning = match noted.map(Word::from).or(whole) {
            Some(meaning) => meaning,
            None => self.word(first, power)?,
        };
        self.previous = Some(meaning.last).filter(|_| power == Exponent::ONE);
        self.skip_confirmation(meaning.last);
        if let Some(note) = self.note() {
            self.warnings.push(Form::Note.warning(note));
        }
        let shape = match power.numerator() {
            ..0 => Shape::NegativePower,
            _ if meaning.leading == Size::ONE
                || self.trial.is_some_and(|row| lists(row.written, first)) =>
            {
                Shape::Other
            }
            _ => Shape::Joined,
        };
        Ok(Factor { size: meaning.leading.times(meaning.last.pow(power)?)?, shape })
    }

    /// The unit after a prefix that stands apart, as in `kilo watt`.
    fn prefixed(&mut self, first: &str, scale: Scale) -> Result<Factor> {
        self.eat("-");
        self.skip_space();
        let (next, rest) = self.rest.split_at(word_length(self.rest));
        self.rest = rest;
        let size = self.phrase(next).or_else(|| word::whole(self.units, next));
        let size =
            size.ok_or_else(|| Error::invalid(format!("the prefix {} has no unit", quote(first))))?;
        let power = self.exponent()?.unwrap_or(Exponent::ONE);
        Ok(Factor { size: size.scaled(scale).pow(power)?, shape: Shape::Other })
    }

    /// Reads a note in braces after `word`. If the note selects a size, as in `gal{UK}`, returns
    /// the unit of that size.
    fn noted(&mut self, word: &str) -> Option<Size> {
        let note = self.note()?;
        let system = match note {
            "US" => "us",
            "UK" | "Imp" => "br",
            _ => note,
        };
        let size = table::symbol(&format!("{word}_{system}"))
            .or_else(|| table::name(&format!("{note}_{word}")));
        if size.is_none() {
            self.warnings.push(Form::Note.warning(note));
        }
        size
    }

    /// Skips a word that only confirms the kind of unit, like the `mass` of `ounce mass`.
    fn skip_confirmation(&mut self, unit: Size) {
        let Some(next) = self.rest.strip_prefix([' ', '-']) else { return };
        let (next, rest) = next.split_at(word_length(next));
        let is_unit = self.previous.is_some() && unit.scale != Size::ONE.scale;
        if (is_unit || unit.dimension == Dimension::MASS)
            && next.len() > 3
            && table::quantity(next).is_some_and(|named| unit.dimension == named)
        {
            self.rest = rest;
        }
    }

    /// The meaning of one word that has this exponent.
    fn word(&mut self, word: &'a str, power: Exponent) -> Result<Word> {
        if let Some(own) = self.units.own(word) {
            return Ok(own.into());
        }
        if let Some(meaning) = self.ambiguous(word, power)? {
            return Ok(meaning);
        }
        if let Some(size) = word::whole(self.units, word).or_else(|| self.quantity(word)) {
            return Ok(size.into());
        }
        if let Some(symbol) = word::recased(word) {
            self.warnings.push(format!("{} is read as `{symbol}`", quote(word)));
            return self.word(symbol, power);
        }
        let parts = word::joined(word).filter(|parts| parts.len() > 1);
        let Some([leading @ .., last]) = parts.as_deref() else { return Err(self.unknown(word)) };
        self.joined = Some(word);
        let leading: Vec<_> = leading.iter().map(|part| table::symbol(part)).collect();
        self.previous = leading.last().copied().flatten();
        let last = self.word(last, power)?.last;
        Word::of(leading.into_iter().chain([Some(last)])).ok_or_else(|| self.unknown(word))
    }

    fn quantity(&self, word: &str) -> Option<Size> {
        let dimension =
            table::quantity(word).filter(|_| !matches!(self.vocabulary, Vocabulary::Units(_)))?;
        Some(Size::coherent(dimension.into()))
    }

    /// The meaning that the table of ambiguities gives to `word` here, if any row applies.
    fn ambiguous(&mut self, word: &str, power: Exponent) -> Result<Option<Word>> {
        if lists(POUNDS, word) {
            self.has_pound = true;
            match self.vocabulary {
                Vocabulary::Units(Pound::Mass) | Vocabulary::Quantities(Pound::Mass) => {
                    return Ok(None);
                }
                Vocabulary::Units(Pound::Force) | Vocabulary::Quantities(Pound::Force) => {
                    return Ok(table::symbol("lbf").map(Word::from));
                }
                _ if self.below != (power.numerator() < 0) => return Ok(None),
                _ => {}
            }
        }
        let is_listed = |row: &&Spelling| row.written.contains(word) && lists(row.written, word);
        for row in SPELLINGS.iter().filter(is_listed) {
            let applies = match row.when {
                When::Always => true,
                When::Raised(exponent) => power == Exponent::whole(exponent),
                When::Divides => self.below != (power.numerator() < 0),
                When::AfterAmount => {
                    let is_amount = |before: Size| {
                        before.dimension == Dimension::MASS || before.dimension == Dimension::AMOUNT
                    };
                    !self.below && power == Exponent::ONE && self.previous.is_some_and(is_amount)
                }
                When::Makes(_) | When::MakesAfterLength(_) | When::Is(_) => {
                    self.suspects.push((row, self.previous));
                    self.trial.is_some_and(|trial| std::ptr::eq(trial, row))
                }
            };
            if applies {
                let reading = row.reading.ok_or_else(|| Error::invalid(row.warning(word)))?;
                self.warnings.push(row.warning(word));
                let parts = reading.split_whitespace();
                return Ok(Word::of(
                    parts.map(|part| table::symbol(part).or_else(|| table::name(part))),
                ));
            }
        }
        Ok(None)
    }

    fn unknown(&self, word: &str) -> Error {
        let error = Error::invalid(format!("{} is not a known unit", quote(word)));
        // Suggest no spelling for letters after a number. They may still turn out to be variables,
        // and the search is slow.
        if matches!(self.vocabulary, Vocabulary::Units(_)) {
            return error;
        }
        match text::closest(word, table::spellings()) {
            Some(near) => error.help(format!("did you mean `{near}`?")),
            None => error,
        }
    }

    /// Reads a unit whose name continues past its first word, such as `cmH2O`, `light year`,
    /// `fl. oz.` or `degrees Celsius`.
    fn phrase(&mut self, first: &str) -> Option<Size> {
        const MOST_WORDS: usize = 5;
        if let Some(scale) = self.temperature_scale(first) {
            return Some(scale);
        }
        if !matches!(
            self.rest.as_bytes(),
            [b' ' | b'-' | b'0'..=b'9', ..] | [b'.', b' ' | b'o', ..]
        ) {
            return None;
        }
        let (mut phrase, mut rest, mut found) = (first.to_owned(), self.rest, None);
        for index in 0..MOST_WORDS {
            if index > 0 {
                let joined =
                    [". ", " ", "-", "."].iter().find_map(|joiner| rest.strip_prefix(joiner));
                let Some(next) = joined.filter(|next| next.starts_with(char::is_alphabetic)) else {
                    break;
                };
                rest = next;
                phrase.push('_');
            }
            let end = rest.find(|c: char| !is_word_char(c) && !c.is_ascii_digit());
            let (more, after) = rest.split_at(end.unwrap_or(rest.len()));
            phrase.push_str(more);
            rest = after;
            // `lb m` and `m e` are products, though `lb_m` and `m_e` are units.
            if more.len() > usize::from(index > 0) || phrase == "lb_f" {
                let size = word::whole(self.units, &phrase).or_else(|| self.quantity(&phrase));
                found = size.map(|size| (size, rest)).or(found);
            }
        }
        let (size, rest) = found?;
        self.rest = rest;
        Some(size)
    }

    fn temperature_scale(&mut self, first: &str) -> Option<Size> {
        if first.len() == 1 || !first.starts_with(['d', 'D', '°']) {
            return None;
        }
        let (degree, joined) = first.split_once('_').unwrap_or((first, ""));
        if !matches!(degree.to_lowercase().as_str(), "°" | "deg" | "degs" | "degree" | "degrees") {
            return None;
        }
        let next = self.rest.trim_start_matches([' ', '.']);
        let (scale, rest) =
            if joined.is_empty() { next.split_at(word_length(next)) } else { (joined, self.rest) };
        let is_letter = matches!(scale, "C" | "F" | "K" | "R");
        let size =
            if is_letter { table::symbol(&format!("°{scale}")) } else { table::name(scale) };
        let size = size.filter(|size| size.dimension == Dimension::TEMPERATURE)?;
        if is_letter && joined.is_empty() {
            self.warnings.push(Form::SpacedDegree.warning(&format!("{first} {scale}")));
        }
        self.rest = rest;
        Some(size)
    }
}
