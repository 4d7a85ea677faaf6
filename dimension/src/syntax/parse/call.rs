//! Functions and their arguments.

use super::{PURE, Parser};
use crate::ambiguity::Notation;
use crate::message::quote;
use crate::syntax::function::Function;
use crate::syntax::literal::Literal;
use crate::syntax::token::{Bracket, Gap, Kind, Relation};
use crate::syntax::tree::{Group, Link, NodeId, Op, Slot};
use crate::{Error, RationalDimension, Result};

impl Parser<'_> {
    /// Reads SymPy's `Eq(left, right)` and holds its two sides. Returns `false` if something else
    /// stands here.
    pub(super) fn sympy_equation(&mut self) -> Result<bool> {
        if self.kind() != Kind::Function(Function::Equation)
            || self.ahead(1) != Kind::Open(Bracket::Round)
        {
            return Ok(false);
        }
        self.position += 2;
        self.items(Bracket::Round, self.position - 1)?;
        self.pending.last_mut().into_iter().for_each(|right| right.relation = Relation::Equal);
        Ok(true)
    }

    pub(super) fn call(&mut self, mut function: Function, start: usize) -> Result<NodeId> {
        let mut power = self.eat(Kind::Caret).then(|| self.exponent(false)).transpose()?;
        if let Some(inverse) =
            function.inverse().filter(|_| power.is_some_and(|power| self.is_minus_one(power)))
        {
            (function, power) = (inverse, None);
        }
        let (open, mark) = (self.position, self.pending.len());
        match self.kind() {
            Kind::Open(Bracket::Round) if function == Function::Piecewise => self.pieces()?,
            Kind::Open(
                bracket @ (Bracket::Round
                | Bracket::Arguments
                | Bracket::Square
                | Bracket::Curly
                | Bracket::Group),
            ) => {
                self.position += 1;
                self.items(bracket, open)?;
            }
            _ => self.bare_argument(function)?,
        }
        let value = self.apply(function, mark, start)?;
        Ok(power.map_or(value, |power| self.raise(value, power, start)))
    }

    fn is_minus_one(&self, node: NodeId) -> bool {
        let Op::Alike(links, Group::Terms) = self.tree.node(node).op else { return false };
        matches!(self.tree.links(links), [only] if matches!(self.tree.node(only.node).op, Op::Number(one) if one == Literal::whole(1)))
    }

    /// Reads the `((value, condition), …)` of `Piecewise`, and holds the values.
    fn pieces(&mut self) -> Result<()> {
        let open = self.position;
        self.position += 1;
        loop {
            let from = self.position;
            if !self.eat(Kind::Open(Bracket::Round)) {
                return Err(self.unexpected("a value and its condition in brackets"));
            }
            let value = self.expression()?;
            self.hold(value, false, from + 1);
            while self.eat(Kind::Comma) {
                self.condition()?;
            }
            self.close(Bracket::Round, from)?;
            if !self.eat(Kind::Comma) {
                return self.close(Bracket::Round, open);
            }
        }
    }

    /// Reads and holds an argument that has no brackets. That is `2θ` in `sin 2θ cos φ`, but only
    /// `θ` in `cos θ t`.
    #[inline(never)]
    fn bare_argument(&mut self, function: Function) -> Result<()> {
        let (start, mark) = (self.position, self.pending.len());
        let is_logarithm = matches!(function, Function::Logarithm(_));
        // The dimension of the names read so far. The argument can end once this is a pure number.
        let mut so_far = RationalDimension::DIMENSIONLESS;
        let mut divides = false;
        loop {
            let (at, factor) = (self.position, self.ahead(usize::from(self.kind() == Kind::Minus)));
            if is_logarithm { self.hold_plain_factor(divides) } else { self.hold_angle(divides) }?;
            if let Kind::Name { id, .. } = factor {
                let own = self.names.dimension(id).unwrap_or_default();
                so_far = so_far.multiply(if divides { own.inverse() } else { own })?;
            }
            let is_complete = match factor {
                Kind::Name { id, .. } if so_far.is_dimensionless() => {
                    let is_known =
                        self.names.dimension(id).is_some() || self.pending.len() > mark + 1;
                    self.token().gap == Gap::Deliberate || (is_known && !self.is_pure_ahead())
                }
                Kind::Name { .. } | Kind::Pi | Kind::Pure | Kind::Prefix => false,
                Kind::Number(_) => {
                    (is_logarithm && self.token().gap != Gap::None)
                        || matches!(self.tokens[self.position - 1].kind, Kind::Unit(_))
                }
                _ => true,
            };
            if self.is_divided_argument(so_far, at) {
                self.position += 1;
                divides = true;
            } else if is_complete || !self.extends_argument(factor, so_far) {
                break;
            }
        }
        if divides {
            self.choose(Notation::DividedArgument, start);
        }
        let argument = self.gather(mark, start, Op::Product);
        self.hold(argument, false, start);
        Ok(())
    }

    /// Whether the next few names multiply to a pure number, as `ωt` does in `sin nωt`.
    fn is_pure_ahead(&self) -> bool {
        const MOST_FACTORS: usize = 8;
        let mut product = RationalDimension::DIMENSIONLESS;
        for token in self.tokens[self.position..]
            .iter()
            .take(MOST_FACTORS)
            .take_while(|token| token.gap != Gap::Deliberate)
        {
            let own = match token.kind {
                Kind::Name { id, .. } => self.names.dimension(id),
                Kind::Pi => return true,
                _ => None,
            };
            match own.and_then(|own| product.multiply(own).ok()) {
                Some(all) if all.is_dimensionless() => return true,
                Some(all) => product = all,
                None => return false,
            }
        }
        false
    }

    fn extends_argument(&self, after: Kind, so_far: RationalDimension) -> bool {
        match self.kind() {
            Kind::Name { id, .. } => self.integrals.is_empty() || !self.names.is_differential(id),
            Kind::Number(_) | Kind::Pi | Kind::Pure | Kind::Prefix => true,
            Kind::Open(_) | Kind::Fraction | Kind::Root { .. } | Kind::Radical(_) => {
                !matches!(after, Kind::Name { .. }) || !so_far.is_dimensionless()
            }
            _ => false,
        }
    }

    /// Whether the slash here is inside the argument, as in `ln V₂/V₁` but not `sin x/x`.
    fn is_divided_argument(&self, so_far: RationalDimension, last: usize) -> bool {
        self.kind() == Kind::Slash
            && !so_far.is_dimensionless()
            && self.token().gap == Gap::None
            && matches!(self.ahead(1), Kind::Name { .. })
            && self.ahead(1) != self.tokens[last].kind
    }

    /// Applies `function` to the arguments held since `mark`.
    #[inline(never)]
    fn apply(&mut self, function: Function, mark: usize, start: usize) -> Result<NodeId> {
        let name = self.tokens[start].extent;
        if matches!(function, Function::Alike | Function::Piecewise | Function::Angle) {
            let shared = self.gather(mark, start, |links| Op::Alike(links, Group::Arguments));
            return Ok(
                self.add(if function == Function::Angle { PURE } else { Op::Same(shared) }, start)
            );
        }
        let first = self.pending[mark].node;
        let rest = self.pending.split_off(mark + 1);
        self.pending.truncate(mark);
        Ok(match (function, &rest[..]) {
            (Function::OfNumbers(_) | Function::Logarithm(_), _) => {
                for other in &rest {
                    self.add(Op::Pure(other.node, Slot::Argument(name, function)), start);
                }
                let function = if rest.is_empty() { function } else { Function::OF_NUMBERS };
                self.add(Op::Pure(first, Slot::Argument(name, function)), start)
            }
            (Function::Same, []) | (Function::Sum, _) => self.add(Op::Same(first), start),
            (Function::Magnitude, []) => self.add(Op::Magnitude(first), start),
            (Function::Sign, _) => self.add(PURE, start),
            (Function::Order, []) => self.add(Op::Arbitrary, start),
            (Function::Power(p, q), []) => {
                self.fixed_power(first, Literal::ratio(p.into(), q), start)
            }
            (Function::Dirac, []) => {
                let inverse = self.product_of(&[(first, true)], start);
                self.add(Op::Same(inverse), start)
            }
            (Function::Pow, [exponent]) => self.raise(first, exponent.node, start),
            (Function::Product | Function::Quotient, [second]) => self.product_of(
                &[(first, false), (second.node, function == Function::Quotient)],
                start,
            ),
            (Function::Derivative | Function::Integrate, [_, ..]) => {
                let result = self.calculus(first, &rest, function == Function::Derivative, start);
                self.add(Op::Same(result), start)
            }
            _ => {
                let count = if rest.is_empty() {
                    "one argument".into()
                } else {
                    format!("{} arguments", rest.len() + 1)
                };
                let cause = format!(
                    "{} cannot be used here with {count}",
                    quote(name.of(self.notes.source))
                );
                return Err(Error::invalid(cause).at(self.since(start)));
            }
        })
    }

    /// `diff(f, x, 2, y)`, `diff(f, (x, 2))` and `integrate(f, (x, a, b))`.
    fn calculus(
        &mut self,
        operand: NodeId,
        arguments: &[Link],
        divides: bool,
        start: usize,
    ) -> NodeId {
        let mut factors = vec![(operand, false)];
        for argument in arguments {
            let parts = match self.tree.node(argument.node).op {
                Op::Alike(links, Group::Components) => {
                    // A tuple here is not a vector: limits that are both bare numbers are in the variable's own unit.
                    let parts = self.tree.links(links).to_vec();
                    self.tree.nodes[argument.node as usize].op = PURE;
                    parts
                }
                _ => vec![*argument],
            };
            let mark = self.pending.len();
            let are_numbers = parts
                .iter()
                .skip(1)
                .all(|part| matches!(self.tree.node(part.node).op, Op::Number(_) | Op::Any));
            for (index, part) in parts.into_iter().enumerate() {
                match (self.tree.node(part.node).op, factors.len()) {
                    (Op::Number(_), count @ 2..) if divides => {
                        factors[count - 1].0 = self.raise(factors[count - 1].0, part.node, start);
                    }
                    (Op::Number(_), _) if index > 0 && are_numbers => {}
                    _ => {
                        self.pending.push(part);
                        factors.extend((index == 0).then_some((part.node, divides)));
                    }
                }
            }
            if self.pending.len() > mark {
                self.gather(mark, start, |links| Op::Alike(links, Group::Limits));
            }
        }
        self.product_of(&factors, start)
    }
}
