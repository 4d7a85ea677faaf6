//! Factors, with the power of ten and the unit that belong to a number.

use std::ops::Range;

use super::Parser;
use crate::Result;
use crate::ambiguity::Notation;
use crate::syntax::literal::Literal;
use crate::syntax::token::{Kind, Token};
use crate::syntax::tree::{Group, NodeId, Op};

impl Parser<'_> {
    /// Reads any signs, reads a factor with `read`, and holds the signed factor.
    #[inline(always)]
    fn hold_signed(
        &mut self,
        inverted: bool,
        read: impl FnOnce(&mut Self, usize) -> Result<NodeId>,
    ) -> Result<()> {
        let start = self.position;
        let negative = self.signs();
        let mut factor = read(self, self.position)?;
        if negative {
            factor = self.signed(factor, true, start);
        }
        self.hold(factor, inverted, start);
        Ok(())
    }

    /// Reads and holds a factor. A number with its power of ten and its unit, such as
    /// `1.6 × 10⁻¹⁹ C`, is one factor.
    #[inline]
    pub(super) fn hold_factor(&mut self, inverted: bool) -> Result<()> {
        self.hold_signed(inverted, |this, start| {
            let number = match this.scientific() {
                Some((number, end)) => this.literal(number, end),
                None => this.power()?,
            };
            Ok(this.with_unit(number, start))
        })
    }

    /// Reads and holds a factor, without any power of ten or unit that follows it. `√` takes such
    /// factors.
    pub(super) fn hold_plain_factor(&mut self, inverted: bool) -> Result<()> {
        self.hold_signed(inverted, |this, _| this.power())
    }

    /// Reads and holds a factor with its unit, as in `sin 30°`.
    pub(super) fn hold_angle(&mut self, inverted: bool) -> Result<()> {
        self.hold_signed(inverted, |this, start| {
            this.power().map(|number| this.with_unit(number, start))
        })
    }

    /// Reads and holds the factor after a slash, in the term that begins at `term`.
    #[inline]
    pub(super) fn hold_divisor(&mut self, term: usize, follows_number: bool) -> Result<()> {
        let slash = self.position - 1;
        self.hold_signed(true, |this, start| {
            let number = match this.scientific() {
                Some((number, end)) if this.is_one_divisor(follows_number, end) => {
                    this.literal(number, end)
                }
                _ => this.power()?,
            };
            let is_divisor = matches!(this.kind(), Kind::Unit(_))
                && this.unit_divides(term..slash, start, follows_number);
            Ok(if is_divisor { this.with_unit(number, start) } else { number })
        })
    }

    /// Whether the unit that follows the divisor at `start` is part of that divisor. It is not if
    /// it belongs to a whole fraction of numbers, as in `70/3 cm`.
    fn unit_divides(
        &mut self,
        numerator: Range<usize>,
        start: usize,
        follows_number: bool,
    ) -> bool {
        let is_bracket = matches!(self.tokens[start].kind, Kind::Open(_));
        let is_quantity = |token: &Token| matches!(token.kind, Kind::Unit(_) | Kind::Name { .. });
        let (extent, numerator) =
            (self.since(numerator.start).to(self.token().extent), &self.tokens[numerator]);
        if numerator.last().is_some_and(is_quantity) && !is_bracket {
            return true;
        }
        let is_fraction = is_bracket || follows_number || !numerator.iter().any(is_quantity);
        is_fraction != self.notes.choose(Notation::UnitAfterFraction, extent)
    }

    /// Whether the power of ten that ends at `end` is part of the divisor. It is in
    /// `a / 1.6 × 10⁻¹⁹`, but not in `3/4 × 10⁶`.
    #[cold]
    fn is_one_divisor(&mut self, follows_number: bool, end: usize) -> bool {
        let is_fraction =
            follows_number && matches!(self.kind(), Kind::Number(number) if number.is_integer());
        let extent = self.token().extent.to(self.tokens[end - 1].extent);
        is_fraction != self.notes.choose(Notation::PowerOfTenAfterDivisor, extent)
    }

    /// If a number such as `1.6 × 10⁻¹⁹` stands here, returns it and the position where it ends.
    #[inline]
    fn scientific(&self) -> Option<(Literal, usize)> {
        let Kind::Number(mantissa) = self.kind() else { return None };
        if (self.ahead(1), self.ahead(2), self.ahead(3))
            != (Kind::Times, Kind::Number(Literal::whole(10)), Kind::Caret)
        {
            return None;
        }
        let is_bracketed = matches!(self.ahead(4), Kind::Open(_));
        let sign = 4 + usize::from(is_bracketed);
        let digits = sign + usize::from(matches!(self.ahead(sign), Kind::Plus | Kind::Minus));
        let Kind::Number(power) = self.ahead(digits) else { return None };
        let end = digits + 1 + usize::from(is_bracketed);
        let is_closed = !is_bracketed || matches!(self.ahead(digits + 1), Kind::Close(_));
        if !power.is_integer()
            || !is_closed
            || self.ahead(end) == Kind::Caret
            || mantissa.denominator != 1
        {
            return None;
        }
        let power = i16::try_from(power.digits).ok()?;
        let scale = mantissa.scale.checked_add(if self.ahead(sign) == Kind::Minus {
            -power
        } else {
            power
        })?;
        Some((Literal { scale, ..mantissa }, self.position + end))
    }

    fn literal(&mut self, number: Literal, end: usize) -> NodeId {
        let start = std::mem::replace(&mut self.position, end);
        self.add(Op::Number(number), start)
    }

    #[inline]
    fn with_unit(&mut self, number: NodeId, start: usize) -> NodeId {
        let Kind::Unit(unit) = self.kind() else { return number };
        self.position += 1;
        let measure = self.add(Op::Measure { number, unit }, start);
        if matches!(self.kind(), Kind::Number(_)) {
            self.with_smaller_units(measure, unit, start)
        } else {
            measure
        }
    }

    /// Reads the rest of a quantity such as `5 ft 6 in` or `1 h 30 min`, which is a sum.
    #[cold]
    fn with_smaller_units(&mut self, measure: NodeId, mut last: u32, start: usize) -> NodeId {
        let mark = self.pending.len();
        self.hold(measure, false, start);
        while let (Kind::Number(number), Kind::Unit(unit)) = (self.kind(), self.ahead(1))
            && let [larger, smaller] = [last, unit].map(|unit| self.notes.units[unit as usize])
            && larger.dimension == smaller.dimension
            && larger.scale.value() > smaller.scale.value()
        {
            let from = self.position;
            let number = self.literal(number, from + 1);
            self.position += 1;
            let part = self.add(Op::Measure { number, unit }, from);
            self.hold(part, false, from);
            last = unit;
        }
        self.gather(mark, start, |links| Op::Alike(links, Group::Terms))
    }
}
