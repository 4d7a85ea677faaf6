//! Numbers that are known only to their last written digit.

use crate::syntax::Literal;

/// A value, with the range that the true value lies in if the numbers that it came from were
/// rounded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Estimate {
    pub(crate) value: f64,
    low: f64,
    high: f64,
}

impl Estimate {
    /// An exact value. Its range still allows for floating-point error, so that `0.1 + 0.2 - 0.3`
    /// can equal zero.
    pub(super) fn exact(value: f64) -> Self {
        Self::around(value, 0.0)
    }

    fn around(value: f64, slack: f64) -> Self {
        let slack = slack + value.abs() * 1e-13;
        Self { value, low: value - slack, high: value + slack }
    }

    /// A number that is an input to arithmetic. Whole numbers, and decimals of one digit such as
    /// `0.5`, are exact. Any other decimal may be off by half of its last place.
    pub(super) fn operand(number: Literal) -> Self {
        let is_rounded = number.has_point && number.digits >= 10;
        Self::around(number.value(), if is_rounded { number.last_place() / 2.0 } else { 0.0 })
    }

    /// A number that is stated as a result. It may have been rounded at its last digit. A whole
    /// number may also have been rounded before its trailing zeros, as long as two digits are left:
    /// `1200` may stand for 1,234.
    pub(super) fn result(number: Literal) -> Self {
        if number.is_zero() || number.denominator != 1 {
            return Self::exact(number.value());
        }
        let (mut digits, mut place) = (number.digits, number.last_place());
        while !number.has_point && digits >= 100 && digits % 10 == 0 {
            (digits, place) = (digits / 10, place * 10.0);
        }
        // A result of 1 must not cover 0.5. Nobody rounds that far, and accepting it would hide a
        // lost factor of two.
        let rounded = Self::around(number.value(), place / 2.0);
        if digits == 1 { Self { low: rounded.value * 0.55, ..rounded } } else { rounded }
    }

    /// The smallest range that holds `value` and `ends`, or `None` if any of them is not finite.
    fn spanning(value: f64, ends: &[f64]) -> Option<Self> {
        let is_finite = value.is_finite() && ends.iter().all(|end| end.is_finite());
        let (low, high) =
            ends.iter().fold((value, value), |(low, high), end| (low.min(*end), high.max(*end)));
        is_finite.then_some(Self { value, low, high })
    }

    pub(super) fn plus(self, other: Self) -> Option<Self> {
        Self::spanning(self.value + other.value, &[self.low + other.low, self.high + other.high])
    }

    pub(super) fn times(self, other: Self) -> Option<Self> {
        let product = self.value * other.value;
        let has_underflowed = !product.is_normal() && self.value != 0.0 && other.value != 0.0;
        let ends = [
            self.low * other.low,
            self.low * other.high,
            self.high * other.low,
            self.high * other.high,
        ];
        Self::spanning(product, &ends).filter(|_| !has_underflowed)
    }

    pub(super) fn scaled(self, factor: f64) -> Option<Self> {
        self.times(Self::exact(factor))
    }

    pub(super) fn inverse(self) -> Option<Self> {
        self.map(f64::recip).filter(|_| self.low > 0.0 || self.high < 0.0)
    }

    /// Applies `function` to the value and to both ends of the range. The range is small, so the
    /// function is assumed to be monotonic on it. An end that lies outside the function's domain is
    /// ignored.
    pub(super) fn map(self, function: impl Fn(f64) -> f64) -> Option<Self> {
        let value = function(self.value);
        let end = |end| Some(function(end)).filter(|end: &f64| end.is_finite()).unwrap_or(value);
        Self::spanning(value, &[end(self.low), end(self.high)])
    }

    pub(super) fn pow(self, power: Self) -> Option<Self> {
        let by_base = self.map(|base| base.powf(power.value))?;
        let by_power = power.map(|power| self.value.powf(power))?;
        let has_underflowed = !by_base.value.is_normal() && self.value != 0.0;
        Self::spanning(by_base.value, &[by_base.low, by_base.high, by_power.low, by_power.high])
            .filter(|_| !has_underflowed)
    }

    /// The gap by which this range lies above the other range, as a fraction of the larger value.
    /// It is zero if the ranges overlap or this one is lower.
    pub(super) fn excess_over(self, other: Self) -> f64 {
        let gap = self.low - other.high;
        if gap > 0.0 { gap / self.value.abs().max(other.value.abs()) } else { 0.0 }
    }
}
