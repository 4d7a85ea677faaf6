//! The second stage: from lexemes to tokens, using the declarations.
//!
//! [`measure`] finds the units after numbers, [`gather`] joins letters and their scripts into words,
//! [`split`] cuts each word into names, [`statement`] finds where equations end, and [`calculus`] tells
//! the `d` of a differential from a variable.

mod calculus;
mod gather;
mod meaning;
mod measure;
mod split;
mod statement;
mod word;

use super::lexeme::{Lex, Lexeme};
use super::names::Names;
use super::notes::{Mode, Notes};
use super::token::{Break, Kind, Token};
use crate::{Error, Result};

pub(super) fn resolve<'a>(
    mut lexemes: Vec<Lexeme<'a>>,
    names: &mut Names<'_>,
    notes: &mut Notes<'a>,
) -> Result<Vec<Token>> {
    // In a document, an arrow ends the equation. There it usually marks a reaction or a next step,
    // and seldom a limit.
    for arrow in lexemes
        .iter_mut()
        .filter(|lexeme| notes.mode == Mode::Document && lexeme.is(Kind::Break(Break::Arrow)))
    {
        arrow.kind = Lex::Token(Kind::Break(Break::Hard));
    }
    measure::mark_units(&mut lexemes, names.scope(), notes);
    let gathered = gather::gather(&lexemes, Some(names.scope()), notes)?;
    let mut tokens = statement::separate(split::split_words(gathered, names, notes)?)?;
    calculus::classify(&mut tokens, names, notes);
    Ok(tokens)
}

/// The ASCII spelling of the one name that `lexemes` make.
pub(super) fn key<'a>(lexemes: &[Lexeme<'a>], notes: &mut Notes<'a>) -> Result<String> {
    let gather::Gathered { tokens, words, .. } = gather::gather(lexemes, None, notes)?;
    if let Some(Kind::Fault(fault)) =
        tokens.iter().map(|token| token.kind).find(|kind| matches!(kind, Kind::Fault(_)))
    {
        return Err(notes.faults.swap_remove(fault as usize));
    }
    if tokens.is_empty() || !tokens.iter().all(|token| matches!(token.kind, Kind::Word { .. })) {
        return Err(Error::invalid("it is not a name"));
    }
    let marks = words.marks(0..words.text.len()).spelled();
    Ok(marks.iter().fold(words.text, |key, (_, spellings)| format!("{key}_{}", spellings[0])))
}
