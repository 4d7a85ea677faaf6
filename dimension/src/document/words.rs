//! Splits a text into words. A piece of delimited mathematics, such as `$a + b$`, counts as one
//! word.

use std::ops::Range;

use super::markup::Unmarked;

#[derive(Clone)]
pub(super) struct Word<'a> {
    /// The word without its trailing punctuation.
    pub(super) text: &'a str,
    pub(super) start: usize,
    pub(super) is_math: bool,
    /// How many line ends stand before it.
    pub(super) lines_before: usize,
    /// The punctuation after it, if that ends a clause.
    pub(super) stop: Option<char>,
}

impl Word<'_> {
    pub(super) fn range(&self) -> Range<usize> {
        self.start..self.start + self.text.len()
    }

    pub(super) fn is_any(&self, list: &str) -> bool {
        list.split(' ').any(|word| word.eq_ignore_ascii_case(self.text))
    }
}

const STOPS: [char; 9] = ['.', ',', ';', ':', '?', '。', '，', '；', '：'];

pub(super) fn words(unmarked: &Unmarked) -> Vec<Word<'_>> {
    let text = &unmarked.text;
    let mut words = Vec::new();
    let (mut at, mut lines_before) = (0, 0);
    for math in unmarked.math.iter().cloned().chain(std::iter::once(text.len()..text.len())) {
        for (index, line) in text[at..math.start].split('\n').enumerate() {
            lines_before += usize::from(index > 0);
            let is_table_row = line.trim_start().starts_with('|')
                && line.trim_end().ends_with('|')
                && line.contains(" | ");
            for range in pieces(line) {
                let written = &line[range.clone()];
                let kept = if is_table_row && written == "|" {
                    ""
                } else {
                    written.trim_end_matches(STOPS)
                };
                let stop = written[kept.len()..].chars().next();
                match words.last_mut() {
                    Some(Word { stop: last, .. }) if kept.is_empty() => *last = stop,
                    _ => {
                        let lines_before = std::mem::take(&mut lines_before);
                        words.push(Word {
                            text: kept,
                            start: at + range.start,
                            is_math: false,
                            lines_before,
                            stop,
                        });
                    }
                }
            }
            at += line.len() + 1;
        }
        let inner = &text[math.clone()];
        if !inner.trim().is_empty() {
            let (start, lines_before) =
                (math.end - inner.trim_start().len(), std::mem::take(&mut lines_before));
            words.push(Word { text: inner.trim(), start, is_math: true, lines_before, stop: None });
        }
        at = math.end;
    }
    words
}

/// Cuts a line at its spaces, but not at spaces inside braces, as in `\text{ kg}`.
fn pieces(line: &str) -> Vec<Range<usize>> {
    const LONGEST_GROUP: usize = 200;
    let mut pieces = Vec::new();
    let (mut start, mut at) = (0, 0);
    while let Some(c) = line[at..].chars().next() {
        let near = &line[at..line.floor_char_boundary(at + LONGEST_GROUP)];
        let group = (c == '{')
            .then(|| crate::text::braced(near))
            .flatten()
            .filter(|(inner, _)| !inner.contains('='));
        let next = at + group.map_or(c.len_utf8(), |(_, length)| length);
        if c.is_whitespace() {
            pieces.extend((at > start).then_some(start..at));
            start = next;
        }
        at = next;
    }
    pieces.extend((at > start).then_some(start..at));
    pieces
}
