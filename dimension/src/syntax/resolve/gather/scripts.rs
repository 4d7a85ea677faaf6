//! Subscripts, and superscripts that are part of a name.

use super::Gatherer;
use crate::scope::Binding;
use crate::span::Extent;
use crate::syntax::function::{Function, LogBase};
use crate::syntax::label::flatten;
use crate::syntax::lexeme::{Lex, Lexeme, closing};
use crate::syntax::resolve::word::Joint;
use crate::syntax::token::{Bracket, Gap, Kind};
use crate::{Error, Exponent, Result, text};

/// What stands after `_` or `^`.
#[derive(Clone, Copy)]
pub(super) struct Script<'a, 'g> {
    pub(super) content: &'g [Lexeme<'a>],
    /// The content as it was written.
    pub(super) text: &'a str,
    /// The content with any brackets around it.
    pub(super) extent: Extent,
    /// How many lexemes it takes.
    length: usize,
}

impl<'a, 'g> Gatherer<'a, 'g> {
    /// The script that stands here: a group, a bracket, or a run such as `-inf` or `t0`.
    fn script_ahead(&self) -> Option<Script<'a, 'g>> {
        let (rest, source) = (self.rest, self.notes.source);
        let first = rest.first()?;
        if let Kind::Open(bracket @ (Bracket::Group | Bracket::Round)) = first.token() {
            let close = closing(rest, 0)?;
            let inner = Extent { start: first.extent.end, end: rest[close].extent.start };
            let text = if bracket == Bracket::Group { first.text } else { inner.of(source) };
            let extent = first.extent.to(rest[close].extent);
            return Some(Script { content: &rest[1..close], text, extent, length: close + 1 });
        }
        let is_part = |lexeme: &Lexeme<'_>| {
            lexeme.is_letter() || matches!(lexeme.kind, Lex::Token(Kind::Number(_) | Kind::Any))
        };
        let sign = usize::from(matches!(first.token(), Kind::Plus | Kind::Minus));
        let touching = rest
            .iter()
            .enumerate()
            .skip(sign)
            .take_while(|(at, part)| is_part(part) && (*at == 0 || part.gap == Gap::None));
        // LaTeX raises or lowers one thing at a time.
        let most = if source.contains('\\') { 1 } else { usize::MAX };
        let length = (sign + touching.take(most).count()).max(1);
        let extent = first.extent.to(rest[length - 1].extent);
        Some(Script { content: &rest[..length], text: extent.of(source), extent, length })
    }

    /// Consumes and returns the script after the `_` or `^` at `sign`.
    pub(super) fn script(&mut self, sign: Extent) -> Result<Script<'a, 'g>> {
        let script =
            self.script_ahead().ok_or_else(|| Error::invalid("an argument is missing").at(sign))?;
        self.skip(script.length);
        // Refuse unknown characters here, because a script that is only a label is never parsed.
        let is_known = |c: char| {
            c.is_alphanumeric()
                || c.is_whitespace()
                || text::lowered_or_raised(c).is_some()
                || "\\{}()[]_^+-*/=<>,.;:!|'~∞→∂≠≤≥∈⊥∥·×±√☉⊙⊕°".contains(c)
        };
        if script.text.chars().all(|c| is_known(text::fold(c))) {
            Ok(script)
        } else {
            Err(self.notes.not_understood(script.extent))
        }
    }

    fn close_name_with(&mut self, joiner: char, label: &str, extent: Extent) {
        self.extend_word(&format!("{joiner}{label}"), Joint::Never, extent);
        self.next.joint = Joint::Must;
    }

    pub(super) fn underscore(&mut self, sign: Extent) -> Result<()> {
        let Some(word) = self.last_word() else {
            let label = self.script(sign)?;
            return self.operand_label(label, sign);
        };
        // Read `t_1/2` as a half-life if that name is declared and `t_1` is not.
        if self.notes.source[sign.end as usize..].starts_with("1/2")
            && self.rest.len() >= 3
            && self.is_declared(&format!("{word}_1/2"))
            && !self.is_declared(&format!("{word}_1"))
        {
            self.close_name_with('_', "1/2", self.rest[2].extent);
            self.skip(3);
            return Ok(());
        }
        let is_latex = self.scope.is_none() || self.notes.source.contains('\\');
        let is_closed = self.rest.first().is_some_and(|next| match next.kind {
            Lex::Letters | Lex::Token(Kind::Number(_)) => next.gap != Gap::None && is_latex,
            Lex::Token(Kind::Open(Bracket::Group | Bracket::Round)) => next.gap == Gap::None,
            Lex::Token(Kind::Plus | Kind::Minus | Kind::Times) => is_latex,
            _ => !next.extent.of(self.notes.source).is_ascii() && next.gap == Gap::None,
        });
        if is_closed {
            let label = self.script(sign)?;
            self.close_name_with('_', &flatten(label.text), label.extent);
        } else {
            // Leave the end of this subscript open until the word is split into names. Only the
            // declarations can tell `k_BT`, which is a product, from `k_spring`.
            self.extend_word("_", Joint::Never, sign);
            self.next.joint = Joint::Never;
        }
        Ok(())
    }

    /// Reads a subscript on something that is not a name.
    fn operand_label(&mut self, label: Script<'a, 'g>, sign: Extent) -> Result<()> {
        let extent = sign.to(label.extent);
        match self.last() {
            Some(Kind::Function(Function::Logarithm(_))) => {
                let base = self.base(&flatten(label.text)).ok_or_else(|| {
                    Error::invalid(
                        "the base of a logarithm must be a number, or a name declared as one",
                    )
                    .at(extent)
                })?;
                self.out
                    .tokens
                    .last_mut()
                    .into_iter()
                    .for_each(|last| last.kind = Kind::Function(Function::Logarithm(base)));
                self.stretch_last(extent);
            }
            // The subscript says what a maximum is taken over, and is not checked.
            Some(Kind::Function(Function::Alike)) => self.stretch_last(extent),
            // The `V` of `(∂U/∂T)_V`, or the limits of `[x²]_a^b`.
            Some(last @ (Kind::Bar | Kind::Close(_))) if last != Kind::Close(Bracket::Group) => {
                let before = &self.notes.source[..sign.start as usize];
                let is_norm = before.ends_with("\\|") || before.ends_with('‖');
                let takes_limits =
                    matches!(last, Kind::Bar | Kind::Close(Bracket::Square | Bracket::Bars));
                let upper = if takes_limits && !is_norm {
                    self.marked_script(Lex::Token(Kind::Caret))?
                } else {
                    None
                };
                self.push(Kind::Label, upper.map_or(extent, |upper| extent.to(upper.extent)));
            }
            _ => return Err(Error::invalid("this subscript belongs to no name").at(extent)),
        }
        Ok(())
    }

    /// If `sign` stands here, consumes it and returns its script.
    pub(super) fn marked_script(&mut self, sign: Lex) -> Result<Option<Script<'a, 'g>>> {
        let Some(first) = self.rest.first().filter(|first| first.kind == sign) else {
            return Ok(None);
        };
        self.skip(1);
        self.script(first.extent).map(Some)
    }

    fn base(&self, label: &str) -> Option<LogBase> {
        let binding =
            self.scope.and_then(|scope| Some(scope.symbols()[scope.find(label)? as usize].binding));
        let is_pure =
            matches!(binding, Some(Binding::Known(dimension)) if dimension.is_dimensionless());
        match label.parse() {
            Ok(base) => Some(LogBase::Whole(base)),
            Err(_) if label == "e" => Some(LogBase::Natural),
            Err(_) => (is_pure || label.parse::<Exponent>().is_ok()).then_some(LogBase::Other),
        }
    }

    #[inline]
    pub(super) fn caret(&mut self, sign: Extent) -> Result<()> {
        let raised = self.last_word().and_then(|_| self.script_ahead());
        let Some(raised) = raised.filter(|_| sign.of(self.notes.source) != "**") else {
            self.push(Kind::Caret, sign);
            return Ok(());
        };
        if self.is_part_of_name(raised) {
            self.skip(raised.length);
            self.close_name_with('^', &flatten(raised.text), raised.extent);
        } else if self.rest.get(raised.length).is_some_and(|next| next.kind == Lex::Underscore) {
            // In `v^2_0` the subscript still belongs to the name.
            self.skip(raised.length + 1);
            let label = self.script(sign)?;
            self.close_name_with('_', &flatten(label.text), label.extent);
            self.push(Kind::Caret, sign);
            self.grouped(raised.content, raised.extent)?;
        } else {
            self.push(Kind::Caret, sign);
        }
        Ok(())
    }

    /// Whether a superscript on a word is a label, as in `P^{sat}` and `E^0`, and not a power.
    fn is_part_of_name(&self, raised: Script<'a, 'g>) -> bool {
        const LONGEST: usize = 40;
        let Some(word) = self.last_word().filter(|_| raised.text.len() <= LONGEST) else {
            return false;
        };
        let label = flatten(raised.text);
        let whole = format!("{word}^{label}");
        let is_braced = self.rest[0].is(Kind::Open(Bracket::Group));
        let is_upright =
            raised.content.iter().any(|part| part.font.upright) || raised.text.contains("sf");
        let is_word =
            is_braced && label.len() > 2 && label.bytes().all(|byte| byte.is_ascii_alphabetic());
        self.scope.is_none()
            // `E^{(2)}` is an order of approximation or a derivative, and never a square.
            || matches!(label.as_bytes(), [b'(', _, b')'])
            || self.declares(|key| key.contains('^') && whole.ends_with(key))
            || (is_word && (is_upright || matches!(&*label, "sat" | "max" | "min" | "tot" | "eff" | "ref" | "ext")))
            || (label == "0" && self.is_declared(&whole))
    }
}
