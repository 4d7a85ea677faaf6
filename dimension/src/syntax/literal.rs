//! Numbers as they were written.

use crate::Exponent;

/// `digits × 10^scale / denominator`. The digits are kept as written, so `2.0` and `2` differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Literal {
    pub(crate) digits: i64,
    pub(crate) scale: i16,
    /// This is 1, except in a fraction such as `½` and in the exponent that a root stands for.
    pub(crate) denominator: u8,
    /// Whether it has a decimal point, and so may have been rounded.
    pub(crate) has_point: bool,
}

impl Literal {
    pub(super) const fn ratio(digits: i64, denominator: u8) -> Self {
        Self { digits, scale: 0, denominator, has_point: false }
    }

    pub(super) const fn whole(digits: i64) -> Self {
        Self::ratio(digits, 1)
    }

    /// Appends a digit. Digits past the eighteenth change only the magnitude.
    pub(super) fn push(&mut self, digit: u32) {
        let fits = self.digits < i64::MAX / 10;
        if fits {
            self.digits = self.digits * 10 + i64::from(digit);
        }
        self.scale = self.scale.saturating_add(i16::from(!fits) - i16::from(self.has_point));
    }

    pub(crate) fn is_zero(self) -> bool {
        self.digits == 0
    }

    pub(super) fn is_integer(self) -> bool {
        self == Self::whole(self.digits)
    }

    /// The value as an exact fraction, if it fits.
    #[inline]
    pub(crate) fn exponent(self) -> Option<Exponent> {
        match (self.digits, self.scale) {
            (0, _) | (_, 0) => Exponent::reduced(self.digits, self.denominator.into()).ok(),
            _ => Exponent::scaled(self.digits, self.scale.into()),
        }
    }

    pub(crate) fn value(self) -> f64 {
        self.digits as f64 * self.last_place() / f64::from(self.denominator)
    }

    /// The value of a 1 in the place of the last digit.
    pub(crate) fn last_place(self) -> f64 {
        10_f64.powi(self.scale.into())
    }
}
