//! Guesses the likely mistake from the ratio between two sides.

use std::f64::consts::{PI, TAU};

use crate::report::Cause;

/// Factors that writers often leave out, and the cause to report for each.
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

/// The likely cause of `ratio`. `is_unconverted` says that the numbers would agree if their units
/// were ignored. `has_prefix` says that some unit is a multiple of an SI unit, as `km` is.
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
