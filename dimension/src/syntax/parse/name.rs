//! A variable with its dots, primes and arguments.

use super::Parser;
use super::primary::per;
use crate::ambiguity::Notation;
use crate::message::quote;
use crate::scope::SymbolId;
use crate::syntax::literal::Literal;
use crate::syntax::token::{Bracket, Gap, Kind, Role, closing};
use crate::syntax::tree::{NodeId, Op};
use crate::{Dimension, Error, RationalDimension, Result};

impl Parser<'_> {
    /// Reads the rest of the name at `start`: its dots, its primes and perhaps its arguments.
    #[inline]
    pub(super) fn name(&mut self, start: usize, may_take_arguments: bool) -> Result<NodeId> {
        let Kind::Name { id, dots, primes } = self.tokens[start].kind else {
            return Err(self.unexpected("a name"));
        };
        let node = self.add(Op::Name(id), start);
        if !self.integrals.is_empty() && self.names.is_differential(id) {
            self.integrate_over(node, start);
        }
        let takes_arguments = match self.kind() {
            Kind::Open(Bracket::Arguments) => true,
            Kind::Open(_) => may_take_arguments && self.is_application(id),
            _ => false,
        };
        if dots == 0 && primes == 0 && !takes_arguments {
            return Ok(node);
        }
        self.decorated(node, takes_arguments, start)
    }

    #[inline(never)]
    fn decorated(
        &mut self,
        mut node: NodeId,
        takes_arguments: bool,
        start: usize,
    ) -> Result<NodeId> {
        let Kind::Name { id, dots, primes } = self.tokens[start].kind else { return Ok(node) };
        let mut argument = None;
        if let (true, Kind::Open(bracket)) = (takes_arguments, self.kind()) {
            let (open, mark) = (self.position, self.pending.len());
            self.position += 1;
            self.arguments(bracket, open)?;
            if let [only] = self.pending[mark..] {
                argument = Some(only.node);
                if bracket != Bracket::Arguments {
                    self.doubt_application(only.node, start);
                }
            }
            self.pending.truncate(mark);
        }
        if primes > 0 && !self.is_dummy(id) {
            // A prime is a derivative only if an argument names the variable, as in `f'(x)`. A lone
            // `x'` may also be a second `x`, so it must be declared.
            let variable =
                argument.filter(|argument| matches!(self.tree.node(*argument).op, Op::Name(_)));
            let variable = variable.ok_or_else(|| self.undeclared_prime(id, start))?;
            let per = self.fixed_power(variable, Literal::whole(primes.into()), start);
            node = self.product_of(&[(node, false), (per, true)], start);
        }
        let rate = self.add(per(Dimension::TIME, dots)?, start);
        Ok(self.product_of(&[(node, false), (rate, false)], start))
    }

    fn undeclared_prime(&self, id: SymbolId, start: usize) -> Error {
        let extent = self.tokens[start].extent;
        let written = extent.of(self.notes.source);
        let cause = format!(
            "{} is not declared, and could be a derivative of {} or another quantity like it",
            quote(written),
            quote(self.names.name(id))
        );
        Error::undeclared(written, cause)
            .help("declare it, or write the derivative with its variable")
            .at(extent)
    }

    /// Whether the primed name is a variable of integration, as in `∫ f(t') dt'`.
    fn is_dummy(&self, id: SymbolId) -> bool {
        let is_primed =
            |kind| matches!(kind, Kind::Name { id: other, primes: 1.., .. } if other == id);
        self.tokens.iter().enumerate().any(|(at, token)| {
            token.kind == Kind::Differential(Role::Free) && {
                let raised = self.tokens[at + 1].kind == Kind::Caret;
                let operand = if raised {
                    closing(self.tokens, at + 2).unwrap_or(at + 2) + 1
                } else {
                    at + 1
                };
                self.tokens.get(operand).is_some_and(|operand| is_primed(operand.kind))
            }
        })
    }

    /// Whether the bracket here holds the arguments of the name before it. It does in `x(t)`,
    /// `ψ(x, t)`, `v(0)` and `x[0]`, but not in `a(x - x_0)`.
    fn is_application(&self, id: SymbolId) -> bool {
        let open = self.position;
        let Some(close) = closing(self.tokens, open).filter(|_| self.token().gap == Gap::None)
        else {
            return false;
        };
        let inner = &self.tokens[open + 1..close];
        match (self.kind(), inner) {
            (Kind::Open(Bracket::Square), [only]) => {
                matches!(only.kind, Kind::Number(_) | Kind::Pure)
            }
            (Kind::Open(Bracket::Round), [only]) => {
                matches!(only.kind, Kind::Name { dots: 0, .. } | Kind::Any)
                    || matches!(only.kind, Kind::Number(number) if number.is_zero())
            }
            // A frequency response, `H(jω)`.
            (Kind::Open(Bracket::Round), [unit, last]) if unit.kind == Kind::Pure => {
                matches!(last.kind, Kind::Name { id, .. } if self.names.dimension(id).is_some_and(|own| own == Dimension::FREQUENCY))
            }
            (Kind::Open(Bracket::Round), [first, ..]) => {
                let mut at = open + 1;
                while at < close && !matches!(self.tokens[at].kind, Kind::Comma | Kind::Relation(_))
                {
                    at = closing(self.tokens, at).unwrap_or(at) + 1;
                }
                // Read `x(t + Δt)` as a call only if the text also has a plain `x(t)`.
                let is_called_plainly = |argument| {
                    (0..self.tokens.len().saturating_sub(3)).any(|at| {
                        self.is_named(at, id)
                            && self.tokens[at + 1].kind == Kind::Open(Bracket::Round)
                            && self.is_named(at + 2, argument)
                            && self.tokens[at + 3].kind == Kind::Close(Bracket::Round)
                    })
                };
                let is_shifted = matches!(inner[1].kind, Kind::Plus | Kind::Minus);
                at < close
                    || (is_shifted
                        && matches!(first.kind, Kind::Name { id: argument, .. } if is_called_plainly(argument)))
            }
            _ => false,
        }
    }

    fn is_usual_argument(&self, id: SymbolId) -> bool {
        let stem = self.names.key(id).split('_').next().unwrap_or_default();
        matches!(stem, "t" | "x" | "y" | "z" | "r" | "T" | "omega" | "nu" | "lambda")
    }

    /// Reads any arguments that follow the power of the name at `start`, and returns `base` applied
    /// to them. `r^2(z)` is read as a product, unless another part of the equation shows that `z`
    /// is an independent variable.
    #[inline]
    pub(super) fn argument_after_power(&mut self, base: NodeId, start: usize) -> Result<NodeId> {
        let (open, mark) = (self.position, self.pending.len());
        let Kind::Open(bracket) = self.kind() else { return Ok(base) };
        let is_call = match (self.tokens[start].kind, bracket, self.ahead(1), self.ahead(2)) {
            (Kind::Name { .. }, Bracket::Arguments, ..) => true,
            (
                Kind::Name { .. },
                Bracket::Round,
                Kind::Name { id, dots: 0, primes: 0 },
                Kind::Close(_),
            ) if self.token().gap == Gap::None => {
                let extent = self.since(start).to(self.tokens[open + 2].extent);
                self.is_independent(id) || !self.notes.choose(Notation::BracketAfterPower, extent)
            }
            _ => false,
        };
        if !is_call {
            return Ok(base);
        }
        self.position += 1;
        self.arguments(bracket, open)?;
        self.pending.truncate(mark);
        Ok(self.add(Op::Same(base), start))
    }

    /// Whether the equation has the differential of `id`, or a function of it as in `x(t)`.
    fn is_independent(&self, id: SymbolId) -> bool {
        let kind = |at: usize| self.tokens.get(at).map_or(Kind::End, |token| token.kind);
        (1..self.tokens.len()).filter(|at| self.is_named(*at, id)).any(|at| {
            let is_argument = at > 1
                && matches!(
                    (kind(at - 2), kind(at - 1), kind(at + 1)),
                    (Kind::Name { .. }, Kind::Open(Bracket::Round), Kind::Close(_))
                )
                && (at < 3 || kind(at - 3) != Kind::Caret);
            is_argument
                || matches!(kind(at - 1), Kind::Differential(Role::Free | Role::Denominator))
        })
    }

    /// Warns about a call that might have been meant as a product, such as `m(a)`. A usual
    /// argument, as in `x(t)`, gets no warning.
    fn doubt_application(&mut self, argument: NodeId, start: usize) {
        let Op::Name(id) = self.tree.node(argument).op else { return };
        if !self.is_usual_argument(id)
            && self.names.dimension(id) != Some(RationalDimension::DIMENSIONLESS)
        {
            self.choose(Notation::Application, start);
        }
    }

    fn is_named(&self, at: usize, id: SymbolId) -> bool {
        matches!(self.tokens.get(at).map(|token| token.kind), Some(Kind::Name { id: other, .. }) if other == id)
    }
}
