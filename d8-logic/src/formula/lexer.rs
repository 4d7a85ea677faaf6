use alloc::format;
use core::ops::Range;

use super::Infix;
use crate::error::{Error, Result, quoted};
use crate::value::{Value, is_blank, narrow};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    Constant(Value),
    Variable(&'a str),
    Not,
    Infix(Infix),
    /// An opening bracket, with the bracket that closes it.
    Open(char),
    Close(char),
    Comma,
    End,
}

/// The spellings of each sign. If one spelling is a prefix of another, the longer one must come
/// first.
const SIGNS: &[(&[&str], Token<'static>)] = &[
    (&["<->", "<=>", "<-->", "↔", "⇔", "⟷", "⟺"], Token::Infix(Infix::Iff)),
    (&["->", "=>", "-->", "==>", "→", "⇒", "⟶", "⟹", "⊃"], Token::Infix(Infix::Implies)),
    (&["||", "|", "\\/", "∨", "⋁"], Token::Infix(Infix::Or)),
    (&["&&", "&", "/\\", "∧", "⋀"], Token::Infix(Infix::And)),
    (&["!", "~", "¬", "￢", "∼"], Token::Not),
    (&["("], Token::Open(')')),
    (&["["], Token::Open(']')),
    (&[")"], Token::Close(')')),
    (&["]"], Token::Close(']')),
    (&[","], Token::Comma),
];

const KEYWORDS: &[(&str, Token<'static>)] = &[
    ("not", Token::Not),
    ("and", Token::Infix(Infix::And)),
    ("or", Token::Infix(Infix::Or)),
    ("implies", Token::Infix(Infix::Implies)),
    ("iff", Token::Infix(Infix::Iff)),
];

/// The first token at or after byte `from`, and its span.
pub(super) fn token_at(text: &str, from: usize) -> Result<(Token<'_>, Range<usize>)> {
    let rest = text[from..].trim_start_matches(is_blank);
    let start = text.len() - rest.len();
    let span = |length: usize| start..start + length;
    let Some(first) = rest.chars().next() else {
        return Ok((Token::End, span(0)));
    };
    if let Some(value) = Value::from_sign(first) {
        return Ok((Token::Constant(value), span(first.len_utf8())));
    }
    for (spellings, token) in SIGNS {
        if let Some(length) = spellings.iter().find_map(|spelling| prefix_length(rest, spelling)) {
            return Ok((*token, span(length)));
        }
    }
    if !first.is_alphanumeric() && first != '_' {
        let sign = &rest[..first.len_utf8()];
        let cause = format!("unexpected character {}", quoted(sign));
        return Err(Error::invalid(cause).at(span(sign.len())));
    }
    let word = &rest[..rest.find(|c| !continues_word(c)).unwrap_or(rest.len())];
    if first.is_numeric() {
        let cause =
            format!("{} starts with a digit; write constants by name, as TRUE", quoted(word));
        return Err(Error::invalid(cause).at(span(word.len())));
    }
    let token = match KEYWORDS.iter().find(|(keyword, _)| spells(word, keyword)) {
        Some(&(_, token)) => token,
        None => match Value::from_name(word) {
            Some(value) => Token::Constant(value),
            None => Token::Variable(word),
        },
    };
    Ok((token, span(word.len())))
}

fn continues_word(c: char) -> bool {
    let is_accent = matches!(c, '\u{300}'..='\u{36f}' | '\u{3099}' | '\u{309a}');
    (c.is_alphanumeric() || is_accent || matches!(c, '_' | '\'' | '′'))
        && Value::from_sign(c).is_none()
}

fn spells(word: &str, spelling: &str) -> bool {
    prefix_length(word, spelling) == Some(word.len())
}

/// If `text` starts with `spelling`, in any letter case and character width, returns the length of
/// the match in bytes.
fn prefix_length(text: &str, spelling: &str) -> Option<usize> {
    let mut chars = text.chars();
    let mut matches =
        |expected| chars.next().is_some_and(|c| narrow(c).eq_ignore_ascii_case(&expected));
    spelling.chars().all(&mut matches).then(|| text.len() - chars.as_str().len())
}
