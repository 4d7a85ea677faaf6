//! Implicit multiplication: cutting `nRT` into the names that were declared.

use std::ops::Range;

use super::gather::Gathered;
use super::meaning::{Context, Meaning, is_never_a_product};
use super::word::{Joint, Words};
use crate::ambiguity::{Name, Notation};
use crate::message::quote;
use crate::scope::Scope;
use crate::span::Extent;
use crate::syntax::function::Function;
use crate::syntax::marks::Marks;
use crate::syntax::names::Names;
use crate::syntax::notes::{Mode, Notes};
use crate::syntax::token::{Bracket, Gap, Kind, Token};
use crate::{Code, Error, Result, Symbols, common, limits};

/// The cheapest reading of a word from some point to its end.
#[derive(Clone, Copy)]
struct Step {
    meaning: Meaning,
    end: usize,
    cost: u32,
    /// If another reading costs the same, this is where that reading's first piece ends.
    rival: Option<usize>,
}

pub(super) fn split_words(
    gathered: Gathered,
    names: &mut Names<'_>,
    notes: &mut Notes<'_>,
) -> Result<Vec<Token>> {
    let Gathered { tokens, words, indices } = gathered;
    if words.text.is_empty() {
        return Ok(tokens);
    }
    let (words, indices) = (&words, &indices);
    let marked = |marks: Marks, letters: &[u8]| {
        let is_alone = |at: usize| !words.glyphs[at].symbol;
        (words.text.bytes().enumerate()).any(|(at, letter)| {
            words.glyphs[at].marks.has(marks) && is_alone(at) && letters.contains(&letter)
        })
    };
    let (has_operators, has_bold_basis) =
        (marked(Marks::HAT, b"HpLaASJTVN"), marked(Marks::VECTOR, b"i"));
    let mut out = Vec::with_capacity(tokens.len() + 8);
    for (index, token) in tokens.iter().enumerate() {
        let Kind::Word { start, end } = token.kind else {
            out.push(*token);
            continue;
        };
        let context = Context {
            scope: names.scope(),
            words,
            indices,
            word: start as usize..end as usize,
            before: tokens[..index]
                .iter()
                .map(|token| token.kind)
                .rfind(|kind| !matches!(kind, Kind::Break(_))),
            after: &tokens[index + 1..],
            has_operators,
            has_bold_basis,
        };
        if context.word.len() > limits::NAME_BYTES {
            return Err(Error::too_long("a run of letters", limits::NAME_BYTES).at(token.extent));
        }
        let pieces = cut(notes, &context).unwrap_or_else(|faults| {
            out.extend(
                faults.into_iter().map(|fault| Token { kind: notes.fault(fault), ..*token }),
            );
            Vec::new()
        });
        let mut gap = token.gap;
        for (piece, meaning) in pieces {
            let extent = words.extent(piece.clone());
            let kind = settle(meaning, &words.text[piece], extent, names, notes);
            out.push(Token { kind, extent, gap: std::mem::replace(&mut gap, Gap::None) });
            if let Meaning::FunctionOfNumber(_, number) = meaning {
                out.push(Token { kind: Kind::Number(number), extent, gap });
            }
        }
    }
    Ok(out)
}

/// The token for a meaning that has been chosen, with the assumption or the warning that goes with it.
fn settle(
    meaning: Meaning,
    key: &str,
    extent: Extent,
    names: &mut Names<'_>,
    notes: &mut Notes<'_>,
) -> Kind {
    let mut warn = |name: Name<'_>| {
        let message = name.warning(extent.of(notes.source));
        notes.remark(Code::AmbiguousNotation, message, extent);
    };
    match meaning {
        Meaning::Token(dirac @ Kind::Function(Function::Dirac)) => {
            if notes.choose(Notation::Delta, extent) { dirac } else { Kind::Prefix }
        }
        Meaning::Token(kind) => kind,
        Meaning::FunctionOfNumber(function, _) => Kind::Function(function),
        Meaning::Loose(kind) => {
            if let Kind::Name { id, .. } = kind {
                warn(Name::RunTogether(names.name(id)));
            }
            kind
        }
        Meaning::UnitVector => {
            warn(Name::Hat(key));
            Kind::Pure
        }
        Meaning::ImaginaryJ => {
            notes.choose(Notation::ImaginaryJ, extent);
            Kind::Pure
        }
        // Never guess in a document. Most of its names are undeclared, so that is no evidence for a
        // standard meaning.
        Meaning::Guess(kind, notation)
            if notes.mode != Mode::Document && notes.choose(notation, extent) =>
        {
            kind
        }
        Meaning::Guess(..) => notes.fault(not_declared(notes, names.scope(), key, extent)),
        Meaning::Assumed(convention, Marks { dots, primes, .. }) => {
            Kind::Name { id: names.assume(key, convention), dots, primes }
        }
    }
}

/// Cuts a word into names. If that fails, returns every error that prevents it.
fn cut(
    notes: &Notes<'_>,
    context: &Context<'_>,
) -> Result<Vec<(Range<usize>, Meaning)>, Vec<Error>> {
    let (source, words, word) = (notes.source, context.words, context.word.clone());
    let whole = words.extent(word.clone());
    let steps = steps(context);
    let step = |at: usize| steps[at - word.start];
    let mut pieces = Vec::new();
    let mut at = word.start;
    while at < word.end {
        let Some(Step { meaning, end, rival, .. }) = step(at) else {
            return Err(undeclared(notes, context));
        };
        if let Some(rival) = rival {
            let [one, other] = [end, rival].map(|end| quote(words.extent(at..end).of(source)));
            let cause =
                format!("{} can be split after {one} or after {other}", quote(whole.of(source)));
            return Err(vec![
                Error::invalid(cause).help("put a space or `*` between the names").at(whole),
            ]);
        }
        pieces.push((at..end, meaning));
        at = end;
    }
    let is_typed = || {
        words.glyphs[word.clone()].iter().all(|glyph| !glyph.symbol && glyph.marks == Marks::NONE)
    };
    // In a program `dxdt` is one name, though under an integral it is two differentials.
    let is_rate = || {
        let text = &words.text[word.clone()];
        pieces.len() == 4
            && text.starts_with('d')
            && text.ends_with("dt")
            && context.before.is_none_or(Kind::is_infix)
    };
    if pieces.len() > 1
        && is_typed()
        && (is_never_a_product(&words.text[word.clone()]) || is_rate())
    {
        return Err(vec![not_declared(notes, context.scope, &words.text[word], whole)]);
    }
    Ok(pieces)
}

/// The positions at which a name that begins at `start` may end.
fn ends(words: &Words, start: usize, word_end: usize) -> impl Iterator<Item = usize> {
    // `ΔT`, `dx` and `pK` may be declared whole, whatever font their second letter is in.
    let is_prefix = move |end: usize| {
        let name = &words.text[start..end];
        matches!(name, "d" | "p" | "Delta" | "delta")
            || (name.starts_with("Delta_")
                && words.glyphs[start + 1..end].iter().all(|g| g.joint != Joint::Must))
    };
    let mut blocked = false;
    (start + 1..=word_end)
        .filter(move |end| *end == word_end || words.glyphs[*end].joint != Joint::Never)
        .take_while(move |end| {
            let open = !blocked;
            blocked =
                *end < word_end && words.glyphs[*end].joint == Joint::Must && !is_prefix(*end);
            open
        })
}

fn steps(context: &Context<'_>) -> Vec<Option<Step>> {
    let (words, word) = (context.words, context.word.clone());
    // A name may be written a little longer than it was declared: `epsilon_0` for `eps0`.
    let longest = context.scope.longest_key().min(48) + 10;
    let mut steps: Vec<Option<Step>> = vec![None; word.len()];
    for start in word.clone().rev().filter(|start| words.glyphs[*start].joint != Joint::Never) {
        let mut best: Option<Step> = None;
        let is_short =
            |end: &usize| end - start <= longest || (start, *end) == (word.start, word.end);
        for end in ends(words, start, word.end).filter(is_short) {
            let rest = if end == word.end {
                Some(0)
            } else {
                steps[end - word.start].map(|step| step.cost)
            };
            let Some((rest, (meaning, own))) =
                rest.and_then(|rest| Some((rest, context.meaning(start..end)?)))
            else {
                continue;
            };
            let cost = rest + own;
            match &mut best {
                Some(best) if best.cost == cost => best.rival = Some(end),
                Some(best) if best.cost < cost => {}
                _ => best = Some(Step { meaning, end, cost, rival: None }),
            }
        }
        steps[start - word.start] = best;
    }
    steps
}

/// Reports each undeclared name in the word. If the word looks like a single name, it is reported
/// whole.
fn undeclared(notes: &Notes<'_>, context: &Context<'_>) -> Vec<Error> {
    let (words, word) = (context.words, context.word.clone());
    let text = &words.text[word.clone()];
    let is_typed = words.glyphs[word.clone()].iter().all(|glyph| {
        !glyph.symbol && glyph.joint != Joint::Must
            || glyph.extent == words.glyphs[word.start].extent
    });
    let lower_run = text.split(|c: char| !c.is_lowercase()).map(str::len).max().unwrap_or(0);
    let is_one_name = is_typed
        && (lower_run > 3
            || is_never_a_product(text)
            || (text.len() > 2 && crate::text::closest(text, context.scope.keys()).is_some()));
    let blame = |piece: Range<usize>| {
        not_declared(notes, context.scope, &words.text[piece.clone()], words.extent(piece))
    };
    let is_call = context.after.first().is_some_and(|next| next.kind == Kind::Open(Bracket::Round));
    if is_typed
        && is_call
        && text.len() > 2
        && !text.contains('_')
        && lower_run > 2
        && context.scope.nearest(text).is_none()
    {
        return vec![blame(word).help("it is not a known function either")];
    }
    let (mut faults, mut start) = (Vec::new(), word.start);
    while start < word.end && !is_one_name {
        if let Some(end) =
            ends(words, start, word.end).filter(|end| context.meaning(start..*end).is_some()).last()
        {
            start = end;
            continue;
        }
        let mut stops = ends(words, start, word.end);
        let first = stops.next().unwrap_or(word.end);
        // An unbraced subscript runs to the end of its word.
        let end = if words.text[start..first].contains('_') {
            stops.last().unwrap_or(first)
        } else {
            first
        };
        faults.push(blame(start..end));
        start = end;
    }
    if faults.is_empty() { vec![blame(word)] } else { faults }
}

pub(super) fn not_declared(notes: &Notes<'_>, scope: &Scope, key: &str, extent: Extent) -> Error {
    let written = extent.of(notes.source);
    if notes.mode == Mode::Document {
        return Error::undeclared(
            written,
            format!("the text gives no unit for {}", quote(written)),
        )
        .at(extent);
    }
    let error = Error::undeclared(
        written,
        format!("{} is neither declared nor listed as unknown", quote(written)),
    )
    .at(extent);
    let several = common::several_meanings(key).filter(|_| scope.conventions == Symbols::Common);
    match (several, scope.nearest(key)) {
        (Some(meanings), _) => {
            error.help(format!("it is never assumed, because it may mean {meanings}"))
        }
        (None, Some(near)) => error.help(format!("did you mean {}?", quote(near))),
        (None, None) => match common::find(key) {
            Some(usual) => error.help(format!(
                "declare it with its unit, or use the common symbols to read it as {} ({})",
                usual.meaning,
                usual.dimension.si_units()
            )),
            None => {
                error.help(format!("declare {} with its unit, or list it as unknown", quote(key)))
            }
        },
    }
}
