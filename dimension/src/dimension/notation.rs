//! How dimensions and products of names are printed.

use crate::text::SUPERSCRIPT_DIGITS;
use crate::{Exponent, RationalDimension};

/// `name`, `name⁻²` or `name^(1/2)`.
pub(crate) fn power(name: &str, exponent: Exponent) -> String {
    if exponent == Exponent::ONE {
        return name.to_owned();
    }
    if exponent.denominator() != 1 {
        return format!("{name}^({exponent})");
    }
    let raise = |c: char| c.to_digit(10).map_or('⁻', |digit| SUPERSCRIPT_DIGITS[digit as usize]);
    name.chars().chain(exponent.to_string().chars().map(raise)).collect()
}

/// Lists the factors whose exponent is not zero, separated by spaces. Gives `1` if there are none.
pub(crate) fn product<'a>(factors: impl IntoIterator<Item = (&'a str, Exponent)>) -> String {
    let factors: Vec<_> = factors
        .into_iter()
        .filter(|(_, exponent)| !exponent.is_zero())
        .map(|(name, exponent)| power(name, exponent))
        .collect();
    if factors.is_empty() { "1".into() } else { factors.join(" ") }
}

/// A dimension for use in a sentence: `force (L M T⁻²)`, `1/time (T⁻¹)` or `L³ T`.
pub(crate) fn describe(dimension: RationalDimension) -> String {
    if dimension.is_dimensionless() {
        return "a pure number (1)".into();
    }
    match name(dimension) {
        Some(name) => format!("{name} ({dimension})"),
        None => dimension.to_string(),
    }
}

/// The name of the dimension. If it has none, a name is made from that of its inverse, its root or
/// its square, such as `1/time`.
pub(crate) fn name(dimension: RationalDimension) -> Option<String> {
    let root = || dimension.pow(Exponent::HALF).ok()?.name();
    let square = || dimension.multiply(dimension).ok()?.name();
    (dimension.name().map(str::to_owned))
        .or_else(|| root().map(|name| format!("{name} squared")))
        .or_else(|| dimension.inverse().name().map(|name| format!("1/{name}")))
        .or_else(|| square().map(|name| format!("√{name}")))
}
