//! Units written after numbers: `9.81\,\mathrm{m/s^2}`, `25 °C`, `3e8 m/s`.
//!
//! This module decides only where a unit begins and ends, and whether its letters are variables
//! instead. The unit reader in `crate::unit` works out what the unit means.

mod candidate;
mod judge;
mod spell;
mod substance;

use std::ops::Range;

use self::candidate::Candidate;
use self::judge::{Judge, Setting};
use crate::ambiguity::Notation;
use crate::scope::Scope;
use crate::span::Extent;
use crate::syntax::function::Function;
use crate::syntax::label::flatten;
use crate::syntax::lexeme::{Face, Lex, Lexeme};
use crate::syntax::notes::{Mode, Notes};
use crate::syntax::token::{Bracket, Gap, Kind, Relation};
use crate::unit::Pound;
use crate::{Code, Unit};

/// A run of lexemes that is a unit.
struct Found {
    lexemes: Range<usize>,
    /// The unit in plain notation.
    plain: String,
    unit: Unit,
}

/// What stands before a lexeme.
#[derive(Clone, Copy, PartialEq, Eq)]
enum After {
    /// A number, or arithmetic on numbers such as `10^8` or `(3 ± 1)`.
    Value,
    /// A slash after such a value, as in `250/sec`.
    Slash,
    /// Any other bracket.
    Bracket,
    Other,
}

/// Replaces the lexemes of each unit with one token.
pub(super) fn mark_units<'a>(lexemes: &mut Vec<Lexeme<'a>>, scope: &Scope, notes: &mut Notes<'a>) {
    if !may_have_units(lexemes, scope) {
        return;
    }
    let is_edge =
        |lexeme: &Lexeme<'_>| matches!(lexeme.kind, Lex::Token(Kind::Relation(_) | Kind::Break(_)));
    let subject = match &lexemes[..] {
        [name, relation, ..] if name.kind == Lex::Letters && is_edge(relation) => name.text,
        _ => "",
    };
    // The first pass accepts everything that could be a unit. Any letters that are left over show
    // which sides also have names.
    let first_look = Judge { scope, subject, setting: None };
    let mut sides = Vec::new();
    let mut count = 0;
    for side in lexemes.split_inclusive_mut(is_edge) {
        let found = find(side, &first_look, notes);
        count += found.len();
        sides.push((has_names(side, &found), found.len()));
    }
    let mut out = Vec::with_capacity(lexemes.len());
    for (side, (has_names, units)) in lexemes.split_inclusive_mut(is_edge).zip(sides) {
        let setting = Setting { has_names, units_in_side: units, units_in_text: count };
        let mut at = 0;
        for found in find(side, &Judge { setting: Some(setting), ..first_look }, notes) {
            out.extend_from_slice(&side[at..found.lexemes.start]);
            at = found.lexemes.end;
            let written = &side[found.lexemes.clone()];
            let extent = written[0].extent.to(written[written.len() - 1].extent);
            // A unit in brackets at the end of a formula becomes one more side, so that it is
            // checked against the others.
            if written[0].kind == Lex::Aside
                && !matches!(out.last().map(Lexeme::token), Some(Kind::Number(_)))
            {
                out.push(Lexeme {
                    kind: Lex::Token(Kind::Relation(Relation::Alike)),
                    ..written[0]
                });
            }
            out.push(Lexeme {
                kind: Lex::Token(unit_token(found, extent, scope, notes)),
                extent,
                ..written[0]
            });
        }
        out.extend_from_slice(&side[at..]);
    }
    *lexemes = out;
}

/// A quick test that rules out most formulas, so that they skip the two passes.
#[inline]
fn may_have_units(lexemes: &[Lexeme<'_>], scope: &Scope) -> bool {
    let mut before = [Kind::End; 2];
    lexemes.iter().enumerate().any(|(at, lexeme)| {
        let [second_last, last] = before;
        before = [last, lexeme.token()];
        let is_value = |kind| matches!(kind, Kind::Number(_) | Kind::Close(_));
        match lexeme.kind {
            Lex::Token(kind) => is_value(last) && matches!(kind, Kind::Open(Bracket::Square)),
            Lex::Letters if last == Kind::Slash && is_value(second_last) => {
                let is_whole = lexemes.get(at + 1).is_none_or(|next| next.kind != Lex::Underscore);
                is_whole && scope.find(lexeme.text).is_none() && scope.units.is_unit(lexeme.text)
            }
            Lex::Letters => {
                is_value(last)
                    || (last == Kind::Pure && lexeme.gap != Gap::None)
                    || (matches!(last, Kind::Open(_)) && is_value(second_last))
            }
            Lex::Underscore => false,
            _ => true,
        }
    })
}

fn unit_token(found: Found, extent: Extent, scope: &Scope, notes: &mut Notes<'_>) -> Kind {
    let mut unit = found.unit;
    for (notation, pound) in
        [(Notation::PoundAsMass, Pound::Mass), (Notation::PoundAsForce, Pound::Force)]
    {
        if unit.has_pound && !notes.choose(notation, extent) {
            unit = scope.units.read_measured(&found.plain, pound).unwrap_or(unit);
        }
    }
    // `C` and `F` may be degrees, because people who cannot type `°` write `25 C`.
    let words = || found.plain.split_inclusive(|c: char| !c.is_alphabetic() && c != '°');
    let is_scale =
        |word: &str| matches!(word.trim_end_matches(|c: char| !c.is_alphabetic()), "C" | "F");
    if notes.mode == Mode::Document
        && words().any(is_scale)
        && !notes.choose(Notation::DegreesWithoutSign, extent)
    {
        let signed: String =
            words().flat_map(|word| [if is_scale(word) { "°" } else { "" }, word]).collect();
        unit = scope.units.read_measured(&signed, Pound::Usual).unwrap_or(unit);
    }
    for warning in unit.warnings {
        notes.remark(Code::AmbiguousUnit, warning, extent);
    }
    notes.units.push(unit.size);
    Kind::Unit(notes.units.len() as u32 - 1)
}

/// Whether the letters at `at` are a name, and not π, `e`, a function or the `x` of a product.
fn is_name(side: &[Lexeme<'_>], at: usize) -> bool {
    let text = side[at].text;
    let is_exponential = text == "e" && side.get(at + 1).is_some_and(|next| next.is(Kind::Caret));
    side[at].is_letter()
        && text != "pi"
        && !is_exponential
        && Function::elementary(text).is_none()
        && !is_cross(side, at)
}

fn has_names(side: &[Lexeme<'_>], found: &[Found]) -> bool {
    let starts = [0].into_iter().chain(found.iter().map(|unit| unit.lexemes.end));
    let ends = found.iter().map(|unit| unit.lexemes.start).chain([side.len()]);
    starts.zip(ends).any(|(start, end)| (start..end).any(|at| is_name(side, at)))
}

/// Whether the letter at `at` could be a multiplication sign, like the `x` of `2 x 3`.
fn is_cross(side: &[Lexeme<'_>], at: usize) -> bool {
    let operand = side[at + 1..].iter().find(|next| !matches!(next.token(), Kind::Open(_)));
    side[at].text == "x"
        && at > 0
        && side[at].gap == Gap::Space
        && !side[at - 1].token().is_infix()
        && side.get(at + 1).is_some_and(|next| next.gap == Gap::Space)
        && operand.is_some_and(|next| matches!(next.token(), Kind::Number(_)))
}

/// The units in one side of an equation.
fn find<'a>(side: &mut [Lexeme<'a>], judge: &Judge<'_>, notes: &mut Notes<'a>) -> Vec<Found> {
    let mut found = Vec::new();
    // For each open bracket: whether a unit could follow it, and whether it has held a name.
    let mut brackets: Vec<(bool, bool)> = Vec::new();
    // `script` is set after `^` or `_`, and says whether a unit could follow the script.
    let (mut at, mut after, mut script) = (0, After::Other, None);
    while at < side.len() {
        if let Some(unit) = script
            .is_none()
            .then(|| unit_at(side, at, after, !found.is_empty(), judge, notes))
            .flatten()
        {
            (at, after) = (unit.lexemes.end, After::Other);
            found.push(unit);
            continue;
        }
        if judge.setting.is_some_and(|setting| !setting.has_names)
            && is_cross(side, at)
            && (notes.mode != Mode::Formula || judge.scope.find("x").is_none())
        {
            side[at].kind = Lex::Token(Kind::Times);
        }
        let lexeme = side[at];
        let touches_name = lexeme.gap == Gap::None && at > 0 && is_name(side, at - 1);
        let value_if = |holds: bool| if holds { After::Value } else { After::Other };
        after = match lexeme.kind {
            Lex::Token(Kind::Caret) => {
                script = Some(after == After::Value);
                After::Other
            }
            Lex::Underscore => {
                script = Some(false);
                After::Other
            }
            Lex::Token(Kind::Plus | Kind::Minus) => After::Other,
            Lex::Token(Kind::Open(_)) => {
                brackets.push((script.take().unwrap_or(true), false));
                After::Other
            }
            Lex::Token(Kind::Close(_)) => {
                let (takes_unit, has_name) = brackets.pop().unwrap_or_default();
                brackets.last_mut().into_iter().for_each(|outer| outer.1 |= has_name);
                if takes_unit && !has_name { After::Value } else { After::Bracket }
            }
            Lex::Token(Kind::Number(_)) => value_if(script.take().unwrap_or(!touches_name)),
            Lex::Token(Kind::Slash) if after == After::Value => After::Slash,
            Lex::Style(_) | Lex::StyleEnd(_) if after == After::Value => after,
            _ => {
                brackets.last_mut().into_iter().for_each(|inner| inner.1 |= is_name(side, at));
                value_if(script.take().is_none() && (lexeme.text == "pi" || lexeme.is(Kind::Pi)))
            }
        };
        at += 1;
    }
    found
}

/// The unit that begins at `at`, if there is one. `follows_unit` says that the side has had one already.
fn unit_at<'a>(
    side: &mut [Lexeme<'a>],
    at: usize,
    after: After,
    follows_unit: bool,
    judge: &Judge<'_>,
    notes: &mut Notes<'a>,
) -> Option<Found> {
    let (first, units) = (side[at], &judge.scope.units);
    let whole = |unit| Found { lexemes: at..at + 1, plain: first.text.to_owned(), unit };
    match first.kind {
        Lex::Unit => {
            match units.read_measured(first.text, Pound::Usual).or_else(|_| units.read(first.text))
            {
                Ok(unit) => return Some(whole(unit)),
                Err(error) => {
                    side[at].kind = Lex::Token(notes.fault(error.at(first.extent)));
                    return None;
                }
            }
        }
        // Brackets at the end of a line may hold a unit such as `(N)`, but `(rest energy)` and
        // `(2.1)` are remarks.
        Lex::Aside => {
            let label = flatten(first.text);
            let word = label.split(|c: char| !c.is_alphabetic()).next()?;
            return units
                .read(first.text)
                .ok()
                .filter(|_| word.len() < 4 && units.is_unit(word))
                .map(whole);
        }
        _ => {}
    }
    let is_text = matches!(first.kind, Lex::Style(style) if style.face == Face::Text);
    let is_expected = match after {
        After::Value | After::Slash => true,
        // Where no number comes before, only upright letters can be a unit, and only if the spacing
        // or other units nearby suggest one.
        _ if !is_text => false,
        After::Bracket if first.gap == Gap::Deliberate => true,
        _ if notes.mode == Mode::Document => follows_unit,
        _ => judge.setting.is_none_or(|setting| setting.units_in_text > 1),
    };
    // A LaTeX group never starts a unit. Otherwise the denominator of `\frac{2}{m}` would be the
    // unit of its numerator.
    if !is_expected || first.is(Kind::Open(Bracket::Group)) {
        return None;
    }
    let spelled = spell::spell(side, at, judge.scope, notes);
    let takes_substance = notes.mode != Mode::Formula && after == After::Value;
    let most_words = if takes_substance && substance::is_second(&spelled.words) {
        1
    } else {
        judge.words_in_unit(&spelled.words, notes.mode)
    };
    for end in spelled.ends.iter().rev().filter(|end| end.words <= most_words) {
        let is_whole_side = at == 1 && !follows_unit;
        let next = takes_substance
            .then(|| {
                substance::end(side, end, &spelled.words[..end.words], is_whole_side, judge.scope)
            })
            .flatten();
        let Some(next) = next.or((end.open_styles == 0).then_some(end.next)) else { continue };
        let plain = &spelled.plain[..end.length];
        let Ok(unit) = units.read_measured(plain, Pound::Usual) else { continue };
        let candidate = Candidate::new(&spelled.words[..end.words], side, at..next, after)?;
        return judge.is_unit(&candidate, notes).then(|| Found {
            lexemes: at..next,
            plain: plain.to_owned(),
            unit,
        });
    }
    None
}
