//! Learns symbols from prose, such as "where v is the speed in m/s".

use super::symbols::{Meaning, Source};
use super::words::Word;
use crate::unit::{self, Pound};
use crate::{RationalDimension, Units, syntax, text};

/// The most words of one description that are read.
const MOST_WORDS: usize = 16;

pub(super) fn descriptions(text: &str, words: &[Word<'_>], units: &Units) -> Vec<Meaning> {
    (0..words.len())
        .filter_map(|at| describe(text, words, at, units).or_else(|| announce(words, at)))
        .collect()
}

/// Reads the hint in a phrase such as "the period is T = …", which may give `T` a new meaning.
fn announce(words: &[Word<'_>], at: usize) -> Option<Meaning> {
    let word = &words[at];
    let symbol = match word.text.split_once('=') {
        Some((symbol, _)) => symbol.trim(),
        None => words.get(at + 1).filter(|next| next.text == "=").map(|_| word.text)?,
    };
    let before = &words[at.saturating_sub(MOST_WORDS)..at];
    let named = before.iter().rposition(|word| !word.is_any("is given by then now therefore"))?;
    let start = before[..=named]
        .iter()
        .rposition(|word| word.is_any("the its their") || word.stop.is_some())?;
    let is_announced = before[start].stop.is_none()
        && before[named..].iter().all(|word| word.stop.is_none_or(|stop| stop == ':'));
    let dimension = quantity(before.get(start + 1..=named)?)
        .filter(|_| is_announced && is_symbol(&Word { text: symbol, ..*word }))?;
    Some(Meaning {
        key: syntax::name_key(symbol).ok()?,
        dimension,
        value: None,
        source: Source::Hint,
        position: before[named].start,
    })
}

/// Whether `word` looks like a symbol and not like an English word.
fn is_symbol(word: &Word<'_>) -> bool {
    const LONGEST: usize = 32;
    let mut chars = word.text.chars();
    let is_plain_symbol = chars.next().is_some_and(char::is_alphabetic)
        && (chars.clone().next().is_none()
            || chars.any(|c| !c.is_ascii_lowercase() && c != '\'')
            || text::named_letter(word.text).is_some());
    word.text.len() <= LONGEST && !word.text.contains('=') && (word.is_math || is_plain_symbol)
}

fn describe(text: &str, words: &[Word<'_>], at: usize, units: &Units) -> Option<Meaning> {
    let symbol = &words[at];
    if !is_symbol(symbol) {
        return None;
    }
    let before = at
        .checked_sub(1)
        .map(|at| &words[at])
        .filter(|before| before.stop.is_none() && symbol.lines_before == 0);
    // Skip a letter that is not the thing being described, like the `A` of "the mass of A is 2 kg"
    // and the `kg` of "2 kg is the mass".
    if before.is_some_and(|before| {
        before.is_any("of at in on to for by from point object block")
            || before.text.ends_with(|c: char| c.is_ascii_digit() || "=+-*/".contains(c))
    }) {
        return None;
    }
    let clause = clause(&words[at..]);
    let is_introduced = before.is_none_or(|before| before.is_any("where with and let here"));
    let described = match clause {
        [_, verb, rest @ ..] if verb.is_any("is be denotes represents") => rest,
        [_, sign, article, rest @ ..] if sign.is_any("= - – —") && article.is_any("the") => {
            rest
        }
        [_, sign, name, ..]
            if sign.is_any("= - – —")
                && is_introduced
                && name.text.len() > 3
                && name.text.bytes().all(|byte| byte.is_ascii_alphabetic()) =>
        {
            &clause[2..]
        }
        [_, link, ..] if is_introduced && (link.is_any("in") || symbol.stop == Some(':')) => {
            &clause[1..]
        }
        _ => &[],
    };
    let named = quantity(described).or_else(|| Some(unit::quantity_named(before?.text)?.into()));
    let (dimension, source) = match (stated_unit(text, described, units), named) {
        (Some(stated), _) => (stated, Source::Description),
        (None, Some(named)) => (named, Source::Hint),
        (None, None) => return None,
    };
    Some(Meaning {
        key: syntax::name_key(symbol.text).ok()?,
        dimension,
        value: None,
        source,
        position: symbol.start,
    })
}

/// The clause that begins at the first of `words`.
fn clause<'w, 'a>(words: &'w [Word<'a>]) -> &'w [Word<'a>] {
    let is_end = |at: &usize| {
        let (last, word) = (&words[at - 1], &words[*at]);
        let goes_on = (*at == 1 && last.stop == Some(':'))
            || (last.stop == Some(',') && word.is_any("in measured"));
        word.lines_before > 0 || (last.stop.is_some() && !goes_on) || word.is_any("and while which")
    };
    let most = words.len().min(MOST_WORDS);
    &words[..(1..most).find(is_end).unwrap_or(most)]
}

/// The quantity that a description names before any "of", as in "the initial speed of the car".
fn quantity(words: &[Word<'_>]) -> Option<RationalDimension> {
    let length = words
        .iter()
        .position(|word| {
            word.is_any("of in at for between from to due on") || word.text.starts_with('(')
        })
        .unwrap_or(words.len());
    let head = &words[..length];
    if head.iter().any(|word| word.is_any("per")) {
        return None;
    }
    (length.saturating_sub(3)..length).find_map(|from| {
        let name: Vec<_> = head[from..].iter().map(|word| word.text).collect();
        unit::quantity_named(&name.join("_")).map(Into::into)
    })
}

/// The unit that ends a description: "in m/s", "(m/s)", "(9.8 m/s²)", or the whole of "is 3 m/s".
fn stated_unit(text: &str, words: &[Word<'_>], units: &Units) -> Option<RationalDimension> {
    let end = words.last()?.range().end;
    (0..words.len()).find_map(|at| {
        let word = &words[at];
        let is_change = at > 0
            && words[at - 1]
                .is_any("change increase decrease difference uncertainty error drop rise");
        let from = match word.text.trim_start_matches('(') {
            "in" if !is_change => words.get(at + 1)?.start,
            _ if word.text.starts_with(['(', '[']) => word.start + 1,
            number if at == 0 && number.starts_with(|c: char| c.is_ascii_digit()) => word.start,
            _ => return None,
        };
        let written = text[from..end].trim().trim_start_matches("units of ");
        let is_unclosed = written.matches([')', ']']).count() > written.matches(['(', '[']).count();
        let written = if is_unclosed { written.strip_suffix([')', ']'])? } else { written };
        // The number in "9.8 m/s²" need not be removed, because the unit reader takes it as a
        // scale.
        let unit =
            units.read_measured(written, Pound::Usual).ok().filter(|unit| !unit.has_pound)?;
        written.contains(|c: char| c.is_alphabetic() && c != 'x').then(|| unit.dimension())
    })
}
