//! From the text of an equation to its tree, in three stages.
//!
//! [`scan`] cuts text in any notation into lexemes, without looking at the declarations.
//! [`resolve`] uses the declarations to turn the lexemes into tokens, such as names and units.
//! [`parse`] builds the tree from the tokens.

mod function;
mod label;
mod lexeme;
mod literal;
mod marks;
mod names;
mod notes;
mod parse;
mod resolve;
mod scan;
mod token;
mod tree;

pub(crate) use self::function::{Curve, Function, LogBase};
pub(crate) use self::label::flatten;
pub(crate) use self::literal::Literal;
pub(crate) use self::names::Names;
pub(crate) use self::notes::Mode;
use self::notes::Notes;
pub(crate) use self::token::Relation;
use self::token::{Kind, Token};
pub(crate) use self::tree::{Group, Link, Links, NodeId, Op, Slot, Tree};
use crate::ambiguity::Notations;
use crate::{Error, Result, limits, text};

/// Reads `source`, and gives the notations in `flipped` their less usual reading.
pub(crate) fn read(
    source: &str,
    names: &mut Names<'_>,
    mode: Mode,
    flipped: Notations,
) -> Result<Tree> {
    if source.len() > limits::EQUATION_BYTES {
        return Err(Error::too_long("it", limits::EQUATION_BYTES));
    }
    let source = text::with_line_feeds(source);
    let mut notes = Notes::new(&source, mode, flipped);
    let lexemes = scan::scan(&mut notes)?;
    let tokens = resolve::resolve(lexemes, names, &mut notes)?;
    if mode != Mode::Document
        && let Some(error) = refusal(&tokens, &notes.faults)
    {
        return Err(error);
    }
    parse::parse(&tokens, names, notes)
}

/// The error for a text that has faults. It is the first thing that was not understood. If the only
/// faults are undeclared names, it lists all of them.
fn refusal(tokens: &[Token], faults: &[Error]) -> Option<Error> {
    if faults.is_empty() {
        return None;
    }
    let reached = tokens.iter().filter_map(|token| match token.kind {
        Kind::Fault(fault) => faults.get(fault as usize),
        _ => None,
    });
    let invalid = reached.clone().find(|fault| !fault.is_undeclared());
    invalid.cloned().or_else(|| reached.cloned().reduce(Error::and_undeclared))
}

/// Whether `word` names a function. If no bracket follows it, only functions that need none count,
/// such as `sin`.
pub(crate) fn is_function(word: &str, has_bracket: bool) -> bool {
    if has_bracket { Function::called(word) } else { Function::elementary(word) }.is_some()
}

/// The ASCII spelling that all ways of writing a name share, such as `epsilon_0` for `\varepsilon_{0}`.
pub(crate) fn name_key(name: &str) -> Result<String> {
    let name = name.trim().trim_matches('$');
    // A declaration of `x(t)` declares `x`.
    let name = match name.strip_suffix(')').and_then(|name| name.split_once('(')) {
        Some((head, _))
            if !head.is_empty() && !head.ends_with(['_', '^', '{']) && !head.contains('[') =>
        {
            head.trim_end_matches("\\left")
        }
        _ => name,
    };
    if name.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b' ' | b'_'))
        && name.starts_with(|c: char| c.is_ascii_alphabetic())
    {
        return Ok(name.split_whitespace().collect::<Vec<_>>().join("_"));
    }
    // This text is known to be one name, so the signs in `t_1/2`, `x_n+1` and `H+` are not
    // arithmetic.
    let (stem, label) = name.split_once('_').unwrap_or((name.trim_end_matches(['+', '-']), ""));
    if stem.starts_with(|c: char| c.is_ascii_alphabetic())
        && stem.bytes().all(|byte| byte.is_ascii_alphanumeric())
        && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_/,.+-".contains(&byte))
    {
        return Ok(name.replace(',', "_"));
    }
    let mut notes = Notes::new(name, Mode::Formula, Notations::default());
    let lexemes = scan::scan(&mut notes)?;
    resolve::key(&lexemes, &mut notes)
}
