//! Decides whether each `d` is a differential or a variable.
//!
//! In a derivative and under an integral, `d` is a differential even if it is declared. Elsewhere,
//! a declared `d` is the variable. An undeclared `d` is a differential only in an equation with
//! several, such as `dU = T dS`. That way, a distance `d` that the user forgot to declare is
//! reported instead of being treated as 1.

use super::split::not_declared;
use crate::Error;
use crate::syntax::function::Function;
use crate::syntax::names::Names;
use crate::syntax::notes::Notes;
use crate::syntax::token::{Bracket, DStyle, Gap, Kind, Role, Token, closing};

pub(super) fn classify(tokens: &mut [Token], names: &Names<'_>, notes: &mut Notes<'_>) {
    for statement in tokens.split_inclusive_mut(|token| token.kind == Kind::End) {
        if statement.iter().any(is_d) {
            Statement { tokens: statement, names }.classify(notes);
        }
    }
}

fn is_d(token: &Token) -> bool {
    matches!(token.kind, Kind::LetterD { .. })
}

struct Statement<'a> {
    tokens: &'a mut [Token],
    names: &'a Names<'a>,
}

impl Statement<'_> {
    fn kind(&self, at: usize) -> Kind {
        self.tokens.get(at).map_or(Kind::End, |token| token.kind)
    }

    /// The position after the token or the bracket at `at`.
    fn after_one(&self, at: usize) -> usize {
        closing(self.tokens, at).unwrap_or(at) + 1
    }

    /// Returns the exponent that is written at `at`, and where it ends. The exponent is 1 if none
    /// is written, and `None` if it is not a number.
    fn power(&self, at: usize) -> (Option<i32>, usize) {
        if self.kind(at) != Kind::Caret {
            return (Some(1), at);
        }
        let end = self.after_one(at + 1);
        let value = match self.kind(if end == at + 4 { at + 2 } else { at + 1 }) {
            Kind::Number(value) => value.exponent().map(|value| value.numerator()),
            _ => None,
        };
        (value, end.min(self.tokens.len()))
    }

    /// Where the operand of the `d` at `at` begins, if it has one.
    fn operand(&self, at: usize) -> Option<usize> {
        let (_, start) = self.power(at + 1);
        let is_operand = matches!(
            self.kind(start),
            Kind::Name { .. }
                | Kind::Fault(_)
                | Kind::Open(_)
                | Kind::Function(_)
                | Kind::Prefix
                | Kind::LetterD { variable: Some(_), .. }
        );
        is_operand.then_some(start)
    }

    fn is_declared_differential(&self, at: usize) -> bool {
        matches!(self.kind(at), Kind::Name { id, .. } if self.names.is_differential(id))
    }

    fn classify(mut self, notes: &mut Notes<'_>) {
        let source = notes.source;
        for at in 0..self.tokens.len() {
            match self.kind(at) {
                Kind::Fraction => self.fraction(at),
                Kind::LetterD { .. } => self.slashed(at),
                _ => {}
            }
        }
        let is_change = |at: &usize| match self.kind(*at) {
            Kind::LetterD { style, .. } => style != DStyle::Capital && self.operand(*at).is_some(),
            Kind::Differential(_) | Kind::Function(Function::Dirac) => true,
            Kind::Prefix => ["delta", "δ"]
                .iter()
                .any(|small| self.tokens[*at].extent.of(source).ends_with(small)),
            _ => self.is_declared_differential(*at),
        };
        let is_form = (0..self.tokens.len()).filter(is_change).count() > 1;
        // The depth in brackets of the outermost integral, and whether it has met a differential.
        let (mut depth, mut integral) = (0_i32, None);
        for at in 0..self.tokens.len() {
            match self.kind(at) {
                Kind::Open(_) => depth += 1,
                Kind::Close(_) => {
                    depth -= 1;
                    integral = integral.filter(|(level, _)| *level <= depth);
                }
                Kind::Integral { .. } => _ = integral.get_or_insert((depth, false)),
                Kind::Plus | Kind::Minus | Kind::Relation(_) if integral == Some((depth, true)) => {
                    integral = None
                }
                Kind::Name { id, .. } if self.names.is_differential(id) => {
                    integral = integral.map(|(level, _)| (level, true))
                }
                Kind::LetterD { variable, style } => {
                    let under_integral = integral.is_some();
                    let (kind, extent) = (
                        self.free(at, variable, style, under_integral, is_form),
                        self.tokens[at].extent,
                    );
                    self.tokens[at].kind = kind.unwrap_or_else(|| {
                        notes.fault(match style {
                            DStyle::Certain => {
                                Error::invalid("this differential has no variable").at(extent)
                            }
                            DStyle::Italic => not_declared(notes, self.names.scope(), "d", extent),
                            DStyle::Capital => not_declared(notes, self.names.scope(), "D", extent),
                        })
                    });
                    if self.kind(at) == Kind::Differential(Role::Free) {
                        integral = integral.map(|(level, _)| (level, true));
                    }
                }
                _ => {}
            }
        }
    }

    /// Decides what a `d` outside any derivative is. `None` means that it is an error.
    fn free(
        &self,
        at: usize,
        variable: Option<u32>,
        style: DStyle,
        under_integral: bool,
        is_form: bool,
    ) -> Option<Kind> {
        let operand = self.operand(at);
        let gap = operand.map(|operand| self.tokens[operand].gap);
        // If `d` is declared, `∫ d x dx` has only one differential. A `d` counts as one if it is
        // the last in its term, or if it touches its operand.
        let is_last = || {
            !self.tokens[at + 1..]
                .iter()
                .take_while(|token| {
                    !matches!(token.kind, Kind::Relation(_) | Kind::Plus | Kind::Minus)
                })
                .any(is_d)
        };
        let is_differential = operand.is_some()
            && match (style, variable) {
                (DStyle::Certain, _) => true,
                (DStyle::Capital, _) => false,
                (DStyle::Italic, None) => {
                    under_integral || (is_form && gap != Some(Gap::Deliberate))
                }
                (DStyle::Italic, Some(_)) => {
                    under_integral
                        && (is_last()
                            || (gap == Some(Gap::None) && self.kind(at + 1) != Kind::Caret))
                }
            };
        if is_differential {
            Some(Kind::Differential(Role::Free))
        } else {
            variable.map(Kind::name)
        }
    }

    /// Marks a derivative that is written as `\frac{d…}{d…}`.
    fn fraction(&mut self, at: usize) {
        let Some(middle) = closing(self.tokens, at + 1) else { return };
        let mut above = at + 2;
        while above < middle && !is_d(&self.tokens[above]) {
            above = self.after_one(above);
        }
        if above < middle {
            self.derivative(above, middle + 2);
        }
    }

    /// Marks a derivative that is written with a slash: `dx/dt`, `d²x/dt²`, `d/dt` or `d(mv)/dt`.
    fn slashed(&mut self, at: usize) {
        let (_, mut slash) = self.power(at + 1);
        // At most six parts stand before the slash: a function or `Δ`, a name, its arguments and a
        // power.
        for _ in 0..6 {
            match self.kind(slash) {
                Kind::Slash => {
                    let bracketed =
                        matches!(self.kind(slash + 1), Kind::Open(Bracket::Round | Bracket::Group));
                    return self.derivative(at, slash + 1 + usize::from(bracketed));
                }
                Kind::Name { .. }
                | Kind::Fault(_)
                | Kind::Function(_)
                | Kind::Prefix
                | Kind::Open(_)
                | Kind::Caret
                | Kind::Number(_) => {
                    slash = self.after_one(slash);
                }
                _ => return,
            }
        }
    }

    /// Marks the `d` at `above`, and the `d`s from `below` on, if together they make a derivative.
    fn derivative(&mut self, above: usize, below: usize) {
        let Kind::LetterD { variable, style } = self.kind(above) else { return };
        let (order, _) = self.power(above + 1);
        let mut found = Vec::new();
        let (mut at, mut total) = (below, 0_i32);
        while total < order.unwrap_or(1) {
            let operand = match self.kind(at) {
                Kind::LetterD { style: other, .. }
                    if (other == DStyle::Capital) == (style == DStyle::Capital) =>
                {
                    let Some(operand) = self.operand(at) else { break };
                    found.push(at);
                    operand
                }
                _ if self.is_declared_differential(at) => at,
                _ => break,
            };
            let (outer, _) = self.power(at + 1);
            let (inner, end) = self.power(self.after_one(operand));
            total = total.saturating_add(inner.unwrap_or(1).max(outer.unwrap_or(1)).max(1));
            at = end;
        }
        // If `d` is declared and the orders do not match, as in `d²/(d L)`, this is ordinary
        // arithmetic.
        let is_arithmetic = variable.is_some()
            && style != DStyle::Certain
            && order.is_some_and(|order| order != total);
        if total == 0 || is_arithmetic {
            return;
        }
        self.tokens[above].kind = Kind::Differential(Role::Numerator);
        for at in found {
            self.tokens[at].kind = Kind::Differential(Role::Denominator);
        }
    }
}
