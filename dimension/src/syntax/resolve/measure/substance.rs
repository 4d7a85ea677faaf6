//! Recognises the name of a substance after a unit, as in `10 g NaCl` and `2\text{ kg of water}`.
//! The name says what was measured, and is not a factor.

use super::spell::{End, Joiner, Word};
use crate::scope::Scope;
use crate::syntax::lexeme::{Lex, Lexeme, closing};
use crate::syntax::token::{Bracket, Gap, Kind};

fn is_amount(word: &Word) -> bool {
    matches!(&*word.text, "g" | "mg" | "gram" | "grams" | "mol" | "mmol" | "mole" | "moles")
}

/// Whether the second word is a chemical formula, even if it could also be read as a unit, like
/// `Mg` or `CH4`.
pub(super) fn is_second(words: &[Word]) -> bool {
    let [amount, second, ..] = words else { return false };
    let is_formula =
        second.text.starts_with(|c: char| c.is_ascii_uppercase()) && second.text != "K";
    is_amount(amount)
        && !amount.is_bound
        && is_formula
        && second.joiner == Joiner::Space
        && !second.is_bound
}

/// Where the name of a substance ends, if one follows the unit that `words` make. `is_whole_side` says that
/// nothing but one number stands before that unit.
pub(super) fn end(
    side: &[Lexeme<'_>],
    unit: &End,
    words: &[Word],
    is_whole_side: bool,
    scope: &Scope,
) -> Option<usize> {
    let first = side.get(unit.next)?;
    let name = side.get(unit.next + usize::from(first.text == "of"))?;
    let is_formula = matches!(words, [amount] if is_amount(amount))
        && name.text.starts_with(|c: char| c.is_ascii_uppercase())
        && scope.find(name.text).is_none();
    if first.kind != Lex::Letters
        || first.gap == Gap::None
        || !(is_formula || unit.open_styles == 1)
    {
        return None;
    }
    let (mut at, mut styles) = (unit.next + 1 + usize::from(first.text == "of"), unit.open_styles);
    while let Some(part) = side.get(at).filter(|part| styles > 0 || part.gap == Gap::None) {
        match part.kind {
            Lex::Letters if part.text == "per" => return None,
            Lex::Letters | Lex::Token(Kind::Number(_)) => {}
            Lex::Style(_) => styles += 1,
            Lex::StyleEnd(_) if styles > 0 => styles -= 1,
            Lex::Underscore => at = closing(side, at + 1).unwrap_or(at + 1),
            _ => break,
        }
        at += 1;
    }
    // Do not skip the substance in `2 mol H₂ = 1 mol O₂`. That states a proportion in a reaction,
    // and is not an equation.
    let is_equated =
        is_whole_side && side.get(at).is_some_and(|next| matches!(next.token(), Kind::Relation(_)));
    let is_applied = side.get(at).is_some_and(|next| {
        next.is(Kind::Caret) || (next.is(Kind::Open(Bracket::Round)) && next.gap == Gap::None)
    });
    let is_one_letter = unit.open_styles == 0 && at == unit.next + 1 && first.text.len() == 1;
    (styles == 0 && first.text != "per" && !is_equated && !is_applied && !is_one_letter)
        .then_some(at.min(side.len()))
}
