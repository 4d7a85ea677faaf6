//! What a ratio between two sides suggests.

use std::f64::consts::{PI, TAU};

use crate::report::Cause;

/// Factors that go missing, and what they convert.
const FACTORS: [(f64, Cause); 13] = [
    (2.0, Cause::FactorOfTwo),
    (4.0, Cause::FactorOfTwo),
    (PI, Cause::FactorOfPi),
    (TAU, Cause::FactorOfPi),
    (2.0 * TAU, Cause::FactorOfPi),
    (180.0 / PI, Cause::Conversion),
    (60.0, Cause::Conversion),
    (3600.0, Cause::Conversion),
    (3.6, Cause::Conversion),
    (12.0, Cause::Conversion),
    (144.0, Cause::Conversion),
    (2.54, Cause::Conversion),
    (4.184, Cause::Conversion),
];

/// Whether `ratio` is `factor` or its inverse, as nearly as rounded numbers can show.
pub(super) fn is_about(ratio: f64, factor: f64) -> bool {
    [ratio / factor, ratio * factor].iter().any(|rest| (rest - 1.0).abs() < 0.015)
}

/// The power of ten that `ratio` is, if it is one.
pub(super) fn tens(ratio: f64) -> Option<i32> {
    let tens = ratio.log10().round();
    (tens != 0.0 && is_about(ratio, 10_f64.powf(tens))).then_some(tens as i32)
}

/// `is_unconverted` says that the numbers would agree if the units were left out, and `has_prefix` that
/// some unit is a power of ten times a coherent one.
pub(super) fn likely(ratio: f64, is_unconverted: bool, has_prefix: bool) -> Option<Cause> {
    match tens(ratio) {
        Some(tens) if is_unconverted || (has_prefix && tens % 3 == 0) => Some(Cause::Prefix),
        Some(_) => Some(Cause::PowerOfTen),
        None if is_unconverted => Some(Cause::Conversion),
        None if is_about(-ratio, 1.0) => Some(Cause::Sign),
        None => {
            FACTORS.iter().find(|(factor, _)| is_about(ratio, *factor)).map(|(_, cause)| *cause)
        }
    }
}
