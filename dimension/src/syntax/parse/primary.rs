//! Operands: names, numbers, brackets, fractions, roots and operators.

use super::{OpenIntegral, PURE, Parser};
use crate::ambiguity::Notation;
use crate::message::quote;
use crate::syntax::function::Function;
use crate::syntax::literal::Literal;
use crate::syntax::token::{Bracket, Break, Gap, Kind, Relation, Role};
use crate::syntax::tree::{Group, Link, NodeId, Op, Slot};
use crate::{Dimension, Error, Exponent, RationalDimension, Result};

pub(super) fn per(base: Dimension, times: u8) -> Result<Op> {
    RationalDimension::from(base).pow(Exponent::whole(-i32::from(times))).map(Op::Known)
}

impl Parser<'_> {
    #[inline]
    pub(super) fn primary(&mut self) -> Result<NodeId> {
        let (start, kind) = (self.position, self.kind());
        self.position += 1;
        match kind {
            Kind::Name { .. } => self.name(start, true),
            Kind::Number(value) => Ok(self.add(Op::Number(value), start)),
            Kind::Open(bracket) => self.bracket(bracket, start),
            Kind::Function(function) => self.call(function, start),
            Kind::Fraction => self.fraction(start),
            _ => self.rarer_primary(kind, start),
        }
    }

    #[inline(never)]
    fn rarer_primary(&mut self, kind: Kind, start: usize) -> Result<NodeId> {
        let op = match kind {
            Kind::Pi => Op::Pi,
            Kind::Euler => Op::Euler,
            Kind::Pure => PURE,
            Kind::Any => Op::Any,
            Kind::Arbitrary => Op::Arbitrary,
            Kind::Unit(index) => Op::Unit(index),
            Kind::Nabla(order) => per(Dimension::LENGTH, order)?,
            Kind::Rate(order) => per(Dimension::TIME, order)?,
            Kind::Prefix if self.kind().starts_operand() || self.kind() == Kind::Caret => PURE,
            Kind::Prefix => return Err(self.unexpected("an operand")),
            Kind::Bar => return self.absolute(start),
            Kind::Root { indexed } => return self.root(indexed, start),
            Kind::Radical(degree) => return self.radical(degree, start),
            Kind::Per => {
                return self.group().map(|variable| self.product_of(&[(variable, true)], start));
            }
            Kind::Differential(role) => return self.differential(role, start),
            Kind::Integral { limits } => return self.integral(limits, start),
            Kind::Series { product, limit } => return self.series(product, limit, start),
            _ => {
                self.position = start;
                return Err(self.unexpected("a name, a number or a bracket"));
            }
        };
        Ok(self.add(op, start))
    }

    /// Reads one of the groups that the scanner puts after `\frac` and similar commands.
    fn group(&mut self) -> Result<NodeId> {
        let start = self.position;
        if !self.eat(Kind::Open(Bracket::Group)) {
            return Err(self.unexpected("an argument"));
        }
        self.bracket(Bracket::Group, start)
    }

    fn fraction(&mut self, start: usize) -> Result<NodeId> {
        let (above, below) = (self.group()?, self.group()?);
        Ok(self.product_of(&[(above, false), (below, true)], start))
    }

    /// Reads and holds the comma-separated expressions in a bracket that is already open, and then
    /// reads the closing bracket.
    pub(super) fn items(&mut self, bracket: Bracket, start: usize) -> Result<()> {
        self.comma_separated(Self::expression, bracket, start)
    }

    /// Like [`items`](Self::items), but each may be a condition, as in `x(t = 0)`.
    pub(super) fn arguments(&mut self, bracket: Bracket, start: usize) -> Result<()> {
        self.comma_separated(Self::condition, bracket, start)
    }

    fn comma_separated(
        &mut self,
        read_item: impl Fn(&mut Self) -> Result<NodeId>,
        bracket: Bracket,
        start: usize,
    ) -> Result<()> {
        let outside = std::mem::replace(&mut self.in_bars, false);
        loop {
            let from = self.position;
            let item = read_item(self)?;
            self.hold(item, false, from);
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        self.in_bars = outside;
        self.close(bracket, start)
    }

    pub(super) fn condition(&mut self) -> Result<NodeId> {
        let (start, mark) = (self.position, self.pending.len());
        self.sides(Self::expression)?;
        Ok(self.gather(mark, start, |links| Op::Alike(links, Group::Condition)))
    }

    pub(super) fn close(&mut self, bracket: Bracket, start: usize) -> Result<()> {
        match self.kind() {
            Kind::Close(other)
                if other == bracket || other == Bracket::Blank || bracket == Bracket::Blank =>
            {
                self.position += 1;
                Ok(())
            }
            Kind::End | Kind::Close(_) => Err(self.never_closed(start)),
            _ => Err(self.unexpected("an operator or a closing bracket")),
        }
    }

    fn never_closed(&self, start: usize) -> Error {
        let open = self.tokens[start].extent;
        Error::invalid(format!("this {} is never closed", quote(open.of(self.notes.source))))
            .at(open)
    }

    fn bracket(&mut self, bracket: Bracket, start: usize) -> Result<NodeId> {
        if bracket == Bracket::Rows {
            return self.rows(start);
        }
        let mark = self.pending.len();
        self.items(bracket, start)?;
        Ok(self.join_items(bracket, mark, start))
    }

    /// Makes one node of the items of a bracket, which are held from `mark`.
    fn join_items(&mut self, bracket: Bracket, mark: usize, start: usize) -> NodeId {
        let is_product = self.pending.len() == mark + 2 && self.is_product_pair(bracket, start);
        let inner = self.gather(mark, start, |links| {
            if is_product { Op::Product(links) } else { Op::Alike(links, Group::Components) }
        });
        match bracket {
            Bracket::Bars => self.add(Op::Magnitude(inner), start),
            Bracket::Angle => self.add(Op::Same(inner), start),
            Bracket::Floor => self.add(
                Op::Pure(inner, Slot::Argument(self.tokens[start].extent, Function::OF_NUMBERS)),
                start,
            ),
            _ => inner,
        }
    }

    /// Whether the two expressions that were just read in a bracket are multiplied. They are in the
    /// commutator `[x, p]` and in the inner product `⟨a, b⟩`. `(x, y)` is a vector, unless both of
    /// its parts are vectors themselves.
    #[cold]
    fn is_product_pair(&mut self, bracket: Bracket, start: usize) -> bool {
        let is_vector = |part: &Link| {
            let written = part.extent.of(self.notes.source);
            ["\\vec", "\\mathbf", "\\boldsymbol", "\\bm", "\u{20d7}"]
                .iter()
                .any(|mark| written.contains(mark))
        };
        // A pair with a number in it is no dot product. In SymPy, `(x, 2)` is a variable and an
        // order.
        let has_number = self
            .pending
            .iter()
            .rev()
            .take(2)
            .any(|part| matches!(self.tree.node(part.node).op, Op::Number(_)));
        match bracket {
            Bracket::Square | Bracket::Angle => self.choose(Notation::Commutator, start),
            Bracket::Round | Bracket::Arguments
                if self.pending.iter().rev().take(2).all(is_vector) =>
            {
                self.choose(Notation::VectorPair, start)
            }
            Bracket::Round | Bracket::Arguments if !has_number => {
                !self.choose(Notation::Pair, start)
            }
            _ => false,
        }
    }

    fn absolute(&mut self, start: usize) -> Result<NodeId> {
        let outside = std::mem::replace(&mut self.in_bars, true);
        let inner = self.sum()?;
        self.in_bars = outside;
        if !self.eat(Kind::Bar) {
            return Err(self.never_closed(start));
        }
        Ok(self.add(Op::Magnitude(inner), start))
    }

    /// Reads the rows of a column vector or of `cases`. A row is a value, which conditions may
    /// follow.
    fn rows(&mut self, start: usize) -> Result<NodeId> {
        let mark = self.pending.len();
        loop {
            let from = self.position;
            let value = self.expression()?;
            self.hold(value, false, from);
            while self.eat(Kind::Comma) {
                if self.kind().starts_operand() || self.kind() == Kind::Minus {
                    self.condition()?;
                }
            }
            if !self.eat(Kind::Break(Break::Row)) || matches!(self.kind(), Kind::Close(_)) {
                break;
            }
        }
        self.close(Bracket::Rows, start)?;
        Ok(self.gather(mark, start, |links| Op::Alike(links, Group::Components)))
    }

    pub(super) fn fixed_power(&mut self, base: NodeId, power: Literal, start: usize) -> NodeId {
        let exponent = self.add(Op::Number(power), start);
        self.raise(base, exponent, start)
    }

    fn root(&mut self, indexed: bool, start: usize) -> Result<NodeId> {
        let degree = indexed.then(|| self.group()).transpose()?;
        let base = self.group()?;
        let Some(degree) = degree else {
            return Ok(self.fixed_power(base, Literal::ratio(1, 2), start));
        };
        let exponent = self.product_of(&[(degree, true)], start);
        Ok(self.raise(base, exponent, start))
    }

    /// Reads the operand of `√`. That is a bracket, or else all the factors that touch the sign, as
    /// in `√2gh`.
    fn radical(&mut self, degree: u8, start: usize) -> Result<NodeId> {
        let (from, mark) = (self.position, self.pending.len());
        let is_bracketed = matches!(self.kind(), Kind::Open(_));
        self.hold_plain_factor(false)?;
        while !is_bracketed
            && self.token().gap == Gap::None
            && matches!(self.kind(), Kind::Name { .. } | Kind::Pi)
        {
            self.hold_plain_factor(false)?;
        }
        if self.pending.len() > mark + 1 {
            self.choose(Notation::Radical, from);
        }
        let base = self.gather(mark, from, Op::Product);
        Ok(self.fixed_power(base, Literal::ratio(1, degree), start))
    }

    fn differential(&mut self, role: Role, start: usize) -> Result<NodeId> {
        let order = self.eat(Kind::Caret).then(|| self.exponent(false)).transpose()?;
        if role == Role::Numerator {
            return Ok(self.add(PURE, start));
        }
        let from = self.position;
        let variable = match self.kind() {
            // In `d/dt(x)` the bracket is not an argument of `t`.
            Kind::Name { .. } => {
                self.position += 1;
                self.name(from, false)?
            }
            _ => self.power()?,
        };
        if matches!(self.tree.node(variable).op, Op::Alike(_, Group::Components)) {
            return Err(Error::invalid("a Jacobian cannot be checked").at(self.since(start)));
        }
        if role == Role::Free {
            self.integrate_over(variable, from);
        }
        // The order raises the variable's dimension, so `d³r` is a volume.
        let variable = self.add(Op::Same(variable), from);
        Ok(order.map_or(variable, |order| self.raise(variable, order, start)))
    }

    fn integral(&mut self, has_limits: bool, start: usize) -> Result<NodeId> {
        let mut limit = || {
            let node = self.group()?;
            Ok(Link {
                node,
                inverted: false,
                relation: Relation::Alike,
                extent: self.tree.node(node).extent,
            })
        };
        let limits = if has_limits { Some([limit()?, limit()?]) } else { None };
        self.signs();
        let sign = self.tokens[start].extent;
        self.integrals.push(OpenIntegral {
            sign,
            limits,
            differentials_before: self.differentials,
        });
        Ok(self.add(PURE, start))
    }

    fn series(&mut self, is_product: bool, has_limit: bool, start: usize) -> Result<NodeId> {
        if has_limit {
            let limit = self.group()?;
            self.add(Op::Pure(limit, Slot::Count), start);
        }
        self.signs();
        if !self.kind().starts_operand() {
            return Err(self.unexpected("something to sum or multiply"));
        }
        // This node stands for the number of terms or factors, whose value is not known.
        let count = self.add(PURE, start);
        if !is_product {
            return Ok(count);
        }
        let base = self.term()?;
        Ok(self.add(Op::Power { base, exponent: count }, start))
    }
}
