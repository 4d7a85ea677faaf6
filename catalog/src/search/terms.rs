//! From text to the terms that are matched.

use std::borrow::Cow;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// Longer runs are hashes or data rather than words, and are cut.
const MAX_WORD_CHARS: usize = 64;

/// Calls `emit` with each word of `text`, in lower case.
///
/// Identifiers are split at punctuation, changes of case and digits. An identifier that was split
/// by case or digits is also emitted whole, so that `github` finds `GitHub`. For scripts without
/// spaces, each pair of neighbouring characters and each Han character is emitted, which needs no
/// dictionary.
pub(super) fn words(text: &str, mut emit: impl FnMut(&str)) {
    let text = fold(text);
    let mut lower = String::new();
    let mut emit_lower = |word: &str| {
        lower.clear();
        if word.is_ascii() {
            lower.push_str(&word[..word.len().min(MAX_WORD_CHARS)]);
            lower.make_ascii_lowercase();
        } else {
            lower.extend(word.chars().take(MAX_WORD_CHARS).flat_map(char::to_lowercase));
        }
        emit(&lower);
    };
    let is_gap = |c: char| !c.is_alphanumeric() && (c.is_ascii() || !is_combining_mark(c));
    for mut rest in text.split(is_gap) {
        while let Some(first) = rest.chars().next() {
            let unspaced = is_unspaced(first);
            let end = rest.find(|c| is_unspaced(c) != unspaced).unwrap_or(rest.len());
            if unspaced {
                characters_and_pairs(&rest[..end], &mut emit_lower);
            } else {
                identifier_parts(&rest[..end], &mut emit_lower);
            }
            rest = &rest[end..];
        }
    }
}

/// A name as the words that it is made of: `files.readTextFile` is `files read Text File`.
pub(super) fn spelt_out(name: &str) -> String {
    let mut text = String::new();
    let mut after_lowercase = false;
    for c in name.chars() {
        if c.is_uppercase() && after_lowercase {
            text.push(' ');
        }
        text.push(if c.is_alphanumeric() { c } else { ' ' });
        after_lowercase = c.is_lowercase();
    }
    text
}

/// Normalises width, ligatures and accents: `ｶﾀｶﾅ` is `カタカナ`, and `café` is `cafe`.
fn fold(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    text.nfkd().filter(|c| !('\u{300}'..='\u{36F}').contains(c)).nfc().collect()
}

fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{0E00}'..='\u{0EFF}' // Thai, Lao
        | '\u{3005}'..='\u{30FF}' // kana
        | '\u{3400}'..='\u{9FFF}' | '\u{20000}'..='\u{323AF}' // Han
        | '\u{AC00}'..='\u{D7AF}' // Hangul, whose particles are joined to their words
    )
}

fn characters_and_pairs(run: &str, emit: &mut impl FnMut(&str)) {
    let mut previous = None;
    for (start, c) in run.char_indices() {
        let end = start + c.len_utf8();
        // A Han character has a meaning of its own; one letter of the other scripts does not.
        let is_han = matches!(c, '\u{3400}'..='\u{9FFF}' | '\u{20000}'..);
        if is_han || c.len_utf8() == run.len() {
            emit(&run[start..end]);
        }
        if let Some(previous) = previous.replace(start) {
            emit(&run[previous..end]);
        }
    }
}

fn identifier_parts(identifier: &str, emit: &mut impl FnMut(&str)) {
    let mut start = 0;
    for (before, (at, c)) in identifier.chars().zip(identifier.char_indices().skip(1)) {
        // `HTTPServer` splits before the S, but `URLs` is one word.
        let starts_word = || {
            let after = &identifier[at + c.len_utf8()..];
            after.chars().take(2).filter(|c| c.is_lowercase()).count() == 2
        };
        if before.is_numeric() != c.is_numeric()
            || c.is_uppercase() && (before.is_lowercase() || starts_word())
        {
            emit(&identifier[start..at]);
            start = at;
        }
    }
    if start > 0 {
        emit(&identifier[start..]);
    }
    emit(identifier);
}

pub(super) fn stem(word: &str) -> Cow<'_, str> {
    Stemmer::create(Algorithm::English).stem(word)
}

/// English articles, pronouns, auxiliaries, prepositions and conjunctions, with the pieces that
/// an apostrophe leaves.
pub(super) fn is_stop_word(word: &str) -> bool {
    #[rustfmt::skip]
    const SORTED: &[&str] = &[
        "a", "about", "also", "am", "an", "and", "any", "are", "as", "at", "be", "been", "being",
        "both", "but", "by", "can", "could", "d", "did", "do", "does", "for", "from", "had", "has",
        "have", "he", "her", "here", "him", "his", "how", "i", "if", "in", "into", "is", "it",
        "its", "just", "ll", "m", "me", "might", "must", "my", "of", "on", "or", "our", "please",
        "re", "s", "shall", "she", "should", "so", "some", "such", "t", "than", "that", "the",
        "their", "them", "then", "there", "these", "they", "this", "those", "to", "us", "ve",
        "very", "was", "we", "were", "what", "when", "where", "which", "while", "who", "whom",
        "whose", "why", "will", "with", "would", "you", "your",
    ];
    SORTED.binary_search(&word).is_ok()
}
