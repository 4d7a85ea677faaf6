//! Finds the regions of a text that are mathematics and contain a relation.
//!
//! A region must not begin or end in the middle of a side, or that part would be checked as if it
//! were the whole side. So an English word next to an operator stays in the region as a name. The
//! name is undeclared, so its side is skipped instead of misread.

use std::ops::Range;

use super::words::Word;
use crate::{Units, syntax};

const RELATIONS: [char; 9] = ['=', '≈', '≃', '≅', '≡', '≤', '≥', '<', '>'];
const RELATION_COMMANDS: [&str; 10] = [
    "\\approx", "\\simeq", "\\cong", "\\equiv", "\\le", "\\ge", "\\sim", "\\propto", "\\ll", "\\gg",
];
const OPERATORS: [char; 12] = ['+', '-', '−', '–', '*', '/', '×', '·', '⋅', '÷', '^', '±'];

/// Words that apply arithmetic to what stands next to them.
const ARITHMETIC: &str = "times plus minus over divided multiplied twice squared cubed root";

/// Words that compute something from what follows their "of", as in "half of 10 m".
const PARTS: &str = "half third quarter fourth fifth tenth percent root square cube log logarithm sine cosine tangent sin cos tan inverse reciprocal";

/// Words after which a lone quantity is a condition and not a side, as in "the speed at 20 °C = 343 m/s".
const PREPOSITIONS: &str = "of at for in on per to from by after with than into";

/// Words after which a lone number is a side, and not a label as in "mass 2 = 3 kg".
const CONJUNCTIONS: &str =
    "and as because but get have is since so that then thus hence therefore where";

fn relation_at(text: &str) -> Option<usize> {
    let command = RELATION_COMMANDS.iter().filter_map(|command| {
        text.match_indices(command).map(|(at, _)| at).find(|at| !text[*at..].starts_with("\\left"))
    });
    command.chain(text.find(RELATIONS)).min()
}

fn starts_with_relation(text: &str) -> bool {
    let text = text.trim_start_matches(['&', ' ']);
    relation_at(&text[..text.floor_char_boundary(8)]) == Some(0)
}

fn starts_with_operator(text: &str) -> bool {
    // A sign that touches its number, as in `-5`, is not an operator.
    let is_sign = text
        .strip_prefix(['-', '−', '–', '+'])
        .is_some_and(|rest| rest.starts_with(|c: char| c != ' '));
    (text.starts_with(OPERATORS) && !is_sign)
        || starts_with_relation(text)
        || text.starts_with("\\times")
        || text.starts_with("\\cdot")
}

fn ends_with_operator(text: &str) -> bool {
    text.ends_with(OPERATORS)
        || text.ends_with(RELATIONS)
        || ["\\times", "\\cdot", "\\approx"].iter().any(|command| text.ends_with(command))
}

/// The letters of `word`, if it is a plain word. Brackets and quotation marks around it are
/// ignored.
fn spelling<'a>(word: &Word<'a>) -> Option<&'a str> {
    let letters = word.text.trim_matches(['(', ')', '[', ']', '"', '“', '”', '!']);
    let is_letter = |c: char| {
        (c.is_alphabetic()
            && !('Α'..='ω').contains(&c)
            && crate::text::lowered_or_raised(c).is_none())
            || matches!(c, '\'' | '’' | '-')
    };
    (!word.is_math
        && letters.chars().count() > 1
        && letters.starts_with(char::is_alphabetic)
        && letters.chars().all(is_letter))
    .then_some(letters)
}

struct Finder<'a> {
    text: &'a str,
    words: &'a [Word<'a>],
    units: &'a Units,
}

pub(super) fn regions(text: &str, words: &[Word<'_>], units: &Units) -> Vec<Range<usize>> {
    let finder = Finder { text, words, units };
    let mut regions = Vec::new();
    let mut at = 0;
    while at < words.len() {
        let first = at;
        at += 1;
        if spelling(&words[first]).is_some() && !finder.is_operand(first) {
            continue;
        }
        while at < words.len() && finder.goes_on(at) {
            at += 1;
        }
        finder.push_run(first..at, &mut regions);
    }
    regions
}

impl Finder<'_> {
    /// Whether the word at `at` is a function, or has an operator after it.
    fn is_operand(&self, at: usize) -> bool {
        let word = &self.words[at];
        let next = self.words.get(at + 1).filter(|_| word.stop.is_none());
        next.is_some_and(|next| {
            (next.lines_before == 0 && starts_with_operator(next.text))
                || starts_with_relation(next.text)
        }) || syntax::is_function(
            word.text.trim_start_matches('('),
            next.is_some_and(|next| next.text.starts_with('(')) && word.text.len() < 4,
        ) || word.text == "pi"
    }

    /// Whether the word at `at` could be part of the unit of the number before it.
    fn is_unit(&self, at: usize) -> bool {
        let word = &self.words[at];
        let head =
            word.text.split(|c: char| !c.is_alphabetic() && c != '°').next().unwrap_or_default();
        let next =
            self.words.get(at + 1).filter(|next| word.stop.is_none() && next.lines_before == 0);
        let is_english = match head {
            "in" | "a" | "as" | "at" | "are" | "am" | "us" | "second" if word.text == head => next
                .is_some_and(|next| {
                    next.is_math || !starts_with_operator(next.text) && !next.text.starts_with('(')
                }),
            // A word such as `per` or `square` belongs to a unit only if a unit follows it.
            _ if !self.units.is_unit(head)
                && head.len() > 1
                && head.bytes().all(|byte| byte.is_ascii_lowercase())
                && word.text == head =>
            {
                !next.is_some_and(|next| {
                    self.units.is_unit(next.text.trim_end_matches(')'))
                        && (next.text.len() > 2 || head == "per")
                })
            }
            _ => false,
        };
        !word.is_math
            && !is_english
            && (word.text.starts_with(['%', '°']) || self.units.has_word(head))
    }

    /// Whether the word at `at` belongs to the same mathematics as the one before it.
    fn goes_on(&self, at: usize) -> bool {
        let (last, word) = (&self.words[at - 1], &self.words[at]);
        // A relation continues the mathematics even after a full stop, as in `5 in. = 12.7 cm`.
        if starts_with_relation(word.text) && last.stop.is_none_or(|stop| matches!(stop, '.' | ','))
        {
            return true;
        }
        if last.stop.is_some() {
            return false;
        }
        if ends_with_operator(last.text) {
            return word.lines_before < 2;
        }
        if word.lines_before > 0 {
            return false;
        }
        if last.is_math || word.is_math {
            return starts_with_operator(word.text)
                || (last.text.ends_with(|c: char| c.is_ascii_digit() || c == '}')
                    && self.is_unit(at));
        }
        let follows_name = spelling(last).is_some_and(|letters| !self.units.has_word(letters))
            && !self.is_operand(at - 1);
        match spelling(word) {
            Some(_) => {
                !follows_name
                    && (self.is_unit(at)
                        || (self.is_operand(at)
                            && !self.words.get(at + 1).is_some_and(|next| {
                                starts_with_relation(next.text) && word.text.len() > 3
                            })))
            }
            None => {
                let precedes_noun =
                    self.words.get(at + 1).is_some_and(|next| spelling(next).is_some());
                let is_article = word.text == "a" && precedes_noun;
                !follows_name && !is_article
            }
        }
    }

    fn push_run(&self, run: Range<usize>, regions: &mut Vec<Range<usize>>) {
        let (first, last) = (&self.words[run.start], &self.words[run.end - 1]);
        let mut range = first.start..last.range().end;
        let Some(relation) = relation_at(&self.text[range.clone()]) else { return };
        if !first.is_math
            && self.is_lead_unsure(run.start, &self.text[range.start..range.start + relation])
        {
            range.start += relation;
        }
        let next =
            self.words.get(run.end).filter(|next| last.stop.is_none() && next.lines_before == 0);
        let is_share = |next: &Word<'_>| {
            next.is_any("of")
                && (last.text.ends_with('%')
                    || last.text.contains('/') && last.text.ends_with(|c: char| c.is_ascii_digit()))
        };
        if next.is_some_and(|next| next.is_any(ARITHMETIC) || is_share(next)) {
            range.end = range.start + self.text[range.clone()].rfind(RELATIONS).unwrap_or(0);
        }
        if self.words[run].iter().any(|word| word.is_math) {
            regions.push(range);
        } else {
            regions.extend(
                without_asides(self.text, range)
                    .filter(|part| relation_at(&self.text[part.clone()]).is_some()),
            );
        }
    }

    /// Whether `lead`, the text before the first relation, may be only part of its side, as in
    /// "half of 10 m = 5 m". The words before the one at `first` decide that.
    fn is_lead_unsure(&self, first: usize, lead: &str) -> bool {
        let before = |back: usize| {
            let is_joined = first >= back
                && (first - back..first).all(|at| {
                    self.words[at].stop.is_none() && self.words[at + 1].lines_before == 0
                });
            is_joined.then(|| &self.words[first - back])
        };
        let Some(word) = before(1) else { return false };
        let is_part = |word: &Word<'_>| {
            word.is_any(PARTS) || word.text.ends_with(|c: char| c.is_ascii_digit() || c == '%')
        };
        let is_lone = lead.starts_with(|c: char| c.is_ascii_digit())
            && lead
                .split(|c: char| !c.is_ascii_digit() && c != '.' && c != ',')
                .filter(|digits| !digits.is_empty())
                .count()
                == 1;
        word.is_any(ARITHMETIC)
            || (word.is_any("of") && before(2).is_some_and(is_part))
            || (word.is_any("by") && before(2).is_some_and(|verb| verb.is_any(ARITHMETIC)))
            || (word.is_any("of") && lead.trim().chars().all(char::is_alphanumeric))
            || (is_lone && word.is_any(PREPOSITIONS))
            || (lead.trim().bytes().all(|byte| byte.is_ascii_digit()) && !word.is_any(CONJUNCTIONS))
    }
}

/// Cuts plain text at the brackets that belong to the prose and not to the mathematics. Those are
/// brackets without a partner, brackets that contain a relation, and brackets after the final
/// result, as in `T = 298 K (25 °C)`.
fn without_asides(text: &str, range: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let mut cuts = Vec::new();
    // Each open bracket, and whether it holds a relation.
    let mut open: Vec<(usize, bool)> = Vec::new();
    // Whether the text since the last relation is just one number and its unit.
    let (mut is_result, mut numbers) = (false, 0);
    let mut after_result = None;
    let mut last = ' ';
    for (at, c) in text[range.clone()].char_indices().map(|(at, c)| (range.start + at, c)) {
        match c {
            '(' => {
                let is_apart =
                    last == ' ' && !ends_with_operator(text[range.start..at].trim_end_matches(' '));
                if open.is_empty() {
                    after_result = (is_result && numbers > 0 && is_apart).then_some(at);
                }
                open.push((at, false));
                is_result = false;
            }
            ')' => match open.pop() {
                Some((start, holds_relation))
                    if holds_relation || (at + 1 == range.end && after_result == Some(start)) =>
                {
                    cuts.extend([start, at])
                }
                Some(_) => {}
                None => cuts.push(at),
            },
            _ if RELATIONS.contains(&c) => {
                open.last_mut().into_iter().for_each(|inner| inner.1 = true);
                (is_result, numbers) = (open.is_empty(), 0);
            }
            '0'..='9' => numbers += 1,
            _ => {}
        }
        last = c;
    }
    // Do not cut at an unclosed bracket that follows an operator. It is part of a side, and that
    // side must be skipped whole.
    cuts.extend(
        open.iter()
            .map(|(at, _)| *at)
            .filter(|at| !ends_with_operator(text[range.start..*at].trim_end_matches(' '))),
    );
    cuts.sort_unstable();
    let starts: Vec<_> =
        std::iter::once(range.start).chain(cuts.iter().map(|cut| cut + 1)).collect();
    starts.into_iter().zip(cuts.into_iter().chain([range.end])).map(|(start, end)| start..end)
}
