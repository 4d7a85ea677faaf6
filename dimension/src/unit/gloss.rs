//! Reads a unit that comes with a description, as in `force (N)` and `mass in kg`. The two halves
//! must agree. Multiplying them, as the plain grammar would, would silently square the dimension.

use super::parse::{self, Vocabulary};
use super::{Pound, Unit, Units, table};
use crate::ambiguity::Form;
use crate::dimension::notation::describe;
use crate::message::quote;
use crate::{Error, Result};

/// What stands between a unit and its description, other than a bracket or a space.
const LINKS: [&str; 5] = [" in ", " or ", ",", ":", "="];

/// Returns `None` if `text` is not two halves that describe the same unit.
pub(super) fn read(units: &Units, text: &str, pound: Pound) -> Option<Result<Unit>> {
    let linked = LINKS.iter().find_map(|link| text.split_once(link));
    let mut marked = bracketed(text).into_iter().chain(linked);
    marked.find_map(|halves| compare(units, text, halves, pound)).or_else(|| {
        // If only a space separates the halves, a disagreement is no error, because `pounds force`
        // is one unit.
        compare(units, text, beside_quantity(text)?, pound).filter(Result::is_ok)
    })
}

/// Splits `text` into the part before its final bracket and the part inside. Text that also starts
/// with a bracket, such as `[L] [L]`, is a product and is not split.
fn bracketed(text: &str) -> Option<(&str, &str)> {
    let (open, close) = [('(', ')'), ('[', ']')].into_iter().find(|pair| text.ends_with(pair.1))?;
    let mut depth = 0;
    let (at, _) = text.char_indices().rfind(|(_, c)| {
        depth += i32::from(*c == close) - i32::from(*c == open);
        depth == 0
    })?;
    (!text.starts_with(open)).then(|| (&text[..at], &text[at + 1..text.len() - 1]))
}

/// Cuts `mass kg` or `kg mass` at the edge of the quantity's name.
fn beside_quantity(text: &str) -> Option<(&str, &str)> {
    let mut cuts = text.rmatch_indices(' ').map(|(at, _)| text.split_at(at));
    cuts.find(|(left, right)| {
        (is_quantity(left) && !names_quantity(right))
            || (is_quantity(&right[1..]) && !names_quantity(left))
    })
}

fn compare(
    units: &Units,
    text: &str,
    (left, right): (&str, &str),
    pound: Pound,
) -> Option<Result<Unit>> {
    let (left, right) = (left.trim(), right.trim());
    let (first, second) = (units.read_once(left, pound).ok()?, units.read_once(right, pound).ok()?);
    // In `length (L)` and `time (T)`, the letter is a dimension symbol and not the litre or the
    // tesla.
    let is_symbol_for = |half, unit: &Unit| {
        parse::parse(units, half, Vocabulary::Dimensions)
            .is_ok_and(|symbols| symbols.size == unit.size)
    };
    if names_quantity(left) && is_symbol_for(right, &first) {
        return Some(Ok(first));
    }
    if first.dimension() == second.dimension() {
        let mut warnings = [first.warnings(), second.warnings()].concat();
        if !is_words(left) && !is_words(right) {
            warnings.push(Form::GivenTwice.warning(text));
        }
        // Take the size from the half that is a unit, because the name of a quantity has no size.
        let unit = if names_quantity(left) { second } else { first };
        return Some(Ok(Unit { warnings, ..unit }));
    }
    (names_quantity(left) != names_quantity(right)).then(|| {
        let [left, right] = [(left, first), (right, second)]
            .map(|(half, unit)| format!("{} is {}", quote(half), describe(unit.dimension())));
        Err(Error::invalid(format!("{left}, but {right}"))
            .help("give only one of them, or put `*` between them for a product"))
    })
}

fn is_quantity(words: &str) -> bool {
    table::quantity(&words.replace(' ', "_")).is_some()
}

/// Whether `text`, or any word in it, is the name of a quantity.
fn names_quantity(text: &str) -> bool {
    is_quantity(text.trim()) || text.split(|c: char| !c.is_alphabetic()).any(is_quantity)
}

/// Whether `text` is spelled out, as `newton metres` is and `N m` is not.
fn is_words(text: &str) -> bool {
    text.len() > 3
        && text
            .split([' ', '-'])
            .all(|word| word.len() > 2 && word.chars().all(char::is_alphabetic))
}
