//! BERT's tokenizer. It splits text into the longest pieces that its vocabulary has, and returns
//! their ids.

use std::collections::HashMap;

use serde::Deserialize;
use unicode_categories::UnicodeCategories;
use unicode_normalization::UnicodeNormalization;

/// A longer word becomes a single `[UNK]` token.
const MAX_WORD_CHARS: usize = 100;

/// What is needed of a `tokenizer.json`.
#[derive(Deserialize)]
pub(super) struct TokenizerFile {
    normalizer: Normalizer,
    model: Vocabulary,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Normalizer {
    BertNormalizer { lowercase: bool, strip_accents: Option<bool> },
}

#[derive(Deserialize)]
struct Vocabulary {
    vocab: HashMap<String, usize>,
}

pub(super) struct WordPiece {
    pieces: HashMap<String, usize>,
    lowercase: bool,
    strip_accents: bool,
    start: usize,
    end: usize,
    unknown: usize,
}

impl WordPiece {
    /// `size` is how many tokens the model has vectors for.
    pub(super) fn new(file: TokenizerFile, size: usize) -> Result<Self, String> {
        let Normalizer::BertNormalizer { lowercase, strip_accents } = file.normalizer;
        let pieces = file.model.vocab;
        if pieces.values().any(|&token| token >= size) {
            return Err("the tokenizer has more tokens than the model".to_owned());
        }
        let special =
            |name| pieces.get(name).copied().ok_or(format!("the tokenizer has no {name}"));
        let (start, end, unknown) = (special("[CLS]")?, special("[SEP]")?, special("[UNK]")?);
        Ok(Self {
            pieces,
            lowercase,
            strip_accents: strip_accents.unwrap_or(lowercase),
            start,
            end,
            unknown,
        })
    }

    /// The first tokens of `text` between `[CLS]` and `[SEP]`. There are at most `most`, counting
    /// those two.
    pub(super) fn tokens(&self, text: &str, most: usize) -> Vec<usize> {
        let text = self.normalize(text);
        let pieces =
            text.split_whitespace().flat_map(|word| self.split(word).unwrap_or(vec![self.unknown]));
        [self.start]
            .into_iter()
            .chain(pieces.take(most.saturating_sub(2)))
            .chain([self.end])
            .collect()
    }

    /// Applies the model's rules for case and accents, and puts spaces around punctuation and Han
    /// characters, which each count as a word.
    fn normalize(&self, text: &str) -> String {
        let mut text = text.to_owned();
        if self.strip_accents {
            text = text.nfd().filter(|c| !c.is_mark_nonspacing()).collect();
        }
        if self.lowercase {
            text = text.chars().flat_map(char::to_lowercase).collect();
        }
        let mut spaced = String::new();
        for c in text.chars() {
            let is_han = matches!(c, '\u{3400}'..='\u{4DBF}' | '\u{4E00}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{20000}'..='\u{2FA1F}');
            if is_han || c.is_ascii_punctuation() || c.is_punctuation() {
                spaced.extend([' ', c, ' ']);
            } else if c.is_whitespace() || !(c.is_other() || c == char::REPLACEMENT_CHARACTER) {
                spaced.push(c);
            }
        }
        spaced
    }

    /// Splits `word` by repeatedly taking the longest known piece. In the vocabulary, a piece that
    /// continues a word starts with `##`.
    fn split(&self, word: &str) -> Option<Vec<usize>> {
        if word.chars().count() > MAX_WORD_CHARS {
            return None;
        }
        let mut tokens = Vec::new();
        let mut rest = word;
        while !rest.is_empty() {
            let mark = if tokens.is_empty() { "" } else { "##" };
            let mut ends = rest.char_indices().rev().map(|(start, c)| start + c.len_utf8());
            let known = |end| Some((*self.pieces.get(&format!("{mark}{}", &rest[..end]))?, end));
            let (token, end) = ends.find_map(known)?;
            tokens.push(token);
            rest = &rest[end..];
        }
        Some(tokens)
    }
}
