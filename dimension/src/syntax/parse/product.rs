//! Products and quotients, including how much of what follows a slash is the divisor.

use super::{PURE, Parser};
use crate::Result;
use crate::ambiguity::Notation;
use crate::syntax::literal::Literal;
use crate::syntax::token::{Gap, Kind, Role};
use crate::syntax::tree::{NodeId, Op};

impl Parser<'_> {
    /// Whether a factor follows with no operator before it.
    #[inline]
    fn is_juxtaposed(&self) -> bool {
        match self.kind() {
            Kind::Bar => !self.in_bars && self.ahead(1) != Kind::Label,
            kind => kind.starts_operand(),
        }
    }

    pub(super) fn term(&mut self) -> Result<NodeId> {
        let (start, mark, integrals) = (self.position, self.pending.len(), self.integrals.len());
        self.hold_factor(false)?;
        loop {
            match self.kind() {
                Kind::Times => {
                    self.position += 1;
                    self.hold_factor(false)?;
                }
                Kind::Slash => self.divisor(start, mark)?,
                // Skip an evaluation bar and its label, as in `dx/dt|_{t=0}`.
                Kind::Bar if !self.in_bars && self.ahead(1) == Kind::Label => self.position += 2,
                _ if self.is_juxtaposed() => self.hold_juxtaposed(start)?,
                _ => break,
            }
        }
        if self.integrals.len() > integrals {
            self.close_integrals(integrals)?;
        }
        Ok(self.gather(mark, start, Op::Product))
    }

    fn hold_juxtaposed(&mut self, term: usize) -> Result<()> {
        if self.is_mixed_number() {
            let unsure = self.add(PURE, term);
            self.hold(unsure, false, term);
        }
        self.hold_factor(false)
    }

    /// Whether a number or a proper fraction follows a whole number here. The value of such a pair
    /// is not computed, because `2½` is more likely a sum than a product.
    fn is_mixed_number(&self) -> bool {
        let follows_whole = matches!(self.tokens[self.position - 1].kind, Kind::Number(number) if number.is_integer());
        follows_whole
            && match (self.kind(), self.ahead(2), self.ahead(3), self.ahead(5), self.ahead(6)) {
                (Kind::Number(_), ..) => true,
                (
                    Kind::Fraction,
                    Kind::Number(above),
                    Kind::Close(_),
                    Kind::Number(below),
                    Kind::Close(_),
                ) => above.is_integer() && below.is_integer() && above.digits < below.digits,
                _ => false,
            }
    }

    /// Reads a slash and its divisor. The term begins at `term`, and its factors are held from
    /// `mark`.
    ///
    /// Juxtaposition binds tighter than the slash, so `h/mv` is `h/(mv)`. The exception is a
    /// numeric fraction, which is a coefficient, as in `1/2 mv²`.
    fn divisor(&mut self, term: usize, mark: usize) -> Result<()> {
        let slash = self.position;
        let numerator = self.numeric_run(mark);
        self.position += 1;
        let first = self.kind();
        self.hold_divisor(term, numerator.is_some())?;
        self.rest_of_divisor(slash, first, numerator)
    }

    /// Reads the rest of the divisor of the slash at `slash`. Its first factor, which began with
    /// `first`, has already been read.
    fn rest_of_divisor(
        &mut self,
        slash: usize,
        first: Kind,
        numerator: Option<usize>,
    ) -> Result<()> {
        if first == Kind::Differential(Role::Denominator) {
            while self.kind() == first {
                self.hold_factor(true)?;
            }
            return Ok(());
        }
        if !self.extends_divisor() || self.is_declared_derivative(slash) {
            return Ok(());
        }
        let is_spaced = self.token().gap != Gap::None;
        // A fraction with π on top is a coefficient only if a space follows it. So `4π/3 r³` has a
        // coefficient, but `π/2L` divides by `2L`.
        let has_pi =
            |from: &usize| self.tokens[*from..slash].iter().any(|token| token.kind == Kind::Pi);
        if let Some(from) = numerator.filter(|from| is_spaced || !has_pi(from))
            && matches!(first, Kind::Number(_))
        {
            return if self.kind() == Kind::Pi { self.pi_after_fraction(from) } else { Ok(()) };
        }
        if matches!(first, Kind::Open(_))
            && (is_spaced || !matches!(self.kind(), Kind::Open(_) | Kind::Name { .. }))
        {
            self.choose(Notation::BracketedDivisor, slash + 1);
            return Ok(());
        }
        let mut is_doubtful = matches!(first, Kind::Open(_));
        while self.extends_divisor() {
            is_doubtful |= self.token().gap != Gap::None;
            self.hold_factor(true)?;
        }
        if is_doubtful {
            self.choose(Notation::JuxtaposedDivisor, slash + 1);
        }
        Ok(())
    }

    /// Whether the slash at `slash` belongs to a derivative such as `dx/dt`, where `dt` is declared
    /// as one name.
    fn is_declared_derivative(&self, slash: usize) -> bool {
        let is_differential = |at: usize| matches!(self.tokens[at].kind, Kind::Name { id, .. } if self.names.is_differential(id));
        let has_numerator = self.tokens[..slash]
            .iter()
            .rev()
            .take_while(|token| !token.kind.is_infix() || token.kind == Kind::Caret)
            .any(|token| matches!(token.kind, Kind::Differential(_)));
        is_differential(slash + 1) && (has_numerator || is_differential(slash - 1))
    }

    /// Reads the π that follows the numeric fraction at `from`. In `4/3πr³` the fraction is a
    /// coefficient, but in `1/2πRC` all of `2πRC` is the divisor.
    #[cold]
    fn pi_after_fraction(&mut self, from: usize) -> Result<()> {
        let is_spaced = self.token().gap != Gap::None;
        let is_reciprocal = !is_spaced && self.tokens[from].kind == Kind::Number(Literal::whole(1));
        let notation =
            if is_reciprocal { Notation::PiAfterReciprocal } else { Notation::PiAfterFraction };
        let is_usual = self.notes.is_usual(notation);
        while is_usual == is_reciprocal
            && self.extends_divisor()
            && (is_spaced || self.token().gap == Gap::None || self.is_after_command())
        {
            self.hold_factor(true)?;
        }
        if !is_spaced || !is_usual {
            self.choose(notation, from);
        }
        Ok(())
    }

    /// Whether the only space here is the one that ends a LaTeX command, as in `\pi r`.
    fn is_after_command(&self) -> bool {
        let last = self.tokens[self.position - 1].extent.of(self.notes.source);
        let is_command = last
            .strip_prefix('\\')
            .is_some_and(|name| name.bytes().all(|byte| byte.is_ascii_alphabetic()));
        is_command && self.token().gap == Gap::Space && matches!(self.kind(), Kind::Name { .. })
    }

    /// If the numerator that was just read is a number or a multiple of π, returns where it begins.
    fn numeric_run(&self, mark: usize) -> Option<usize> {
        let kind = |back: usize| self.position.checked_sub(back).map(|at| self.tokens[at].kind);
        let length = match (kind(2), kind(1)?) {
            (Some(Kind::Number(_)), Kind::Pi) => 2,
            (_, Kind::Number(_) | Kind::Pi) => 1,
            _ => return None,
        };
        let from = self.position - length;
        let stands_alone = match kind(length + 1) {
            Some(Kind::Caret | Kind::Slash | Kind::Function(_)) => false,
            Some(Kind::Times | Kind::Series { .. } | Kind::Integral { .. }) => true,
            // The `1` of `x^-1/2 y` is not a factor of its own.
            Some(Kind::Plus | Kind::Minus) => kind(length + 2) != Some(Kind::Caret),
            _ => {
                self.pending.len() == mark + length
                    || (length == 1
                        && kind(1) != Some(Kind::Pi)
                        && self.tokens[from].gap != Gap::None)
            }
        };
        stands_alone.then_some(from)
    }

    fn extends_divisor(&self) -> bool {
        let is_operator = match self.kind() {
            Kind::Differential(_)
            | Kind::Integral { .. }
            | Kind::Series { .. }
            | Kind::Nabla(_)
            | Kind::Per
            | Kind::Unit(_)
            | Kind::Fraction => true,
            Kind::Name { id, .. } => !self.integrals.is_empty() && self.names.is_differential(id),
            _ => false,
        };
        self.is_juxtaposed() && !is_operator
    }
}
