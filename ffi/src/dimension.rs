//! Dimension checks, and conversion between units.

use std::mem::MaybeUninit;

use kumiki::dimension::{Request, Units, Verdict};
use serde_json::json;

use crate::boundary::{entry, output, outputs};
use crate::json::{to_json, write_json};
use crate::result::kumiki_result;
use crate::text::{kumiki_string, kumiki_text};

/// The verdict on an equation's dimensions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
pub enum kumiki_consistency {
    /// Some equation could not be checked, or the call failed.
    #[default]
    Undetermined = 0,
    /// Every equation was checked, and none has a mismatch.
    Consistent = 1,
    /// There is a mismatch.
    Inconsistent = 2,
}

/// Checks `{equation or text, values?, variables?, unknowns?, symbols?, units?, piGroups?,
/// repeating?}`. `out` is `{verdict, values?, sides, inferred, diagnostics, piGroups?, ...}`.
/// `verdict` is about dimensions only, so read `values` in `out` as well. With `piGroups`, no
/// equation is needed.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_dimension_check(
    request: kumiki_text<'_>,
    verdict: Option<&mut MaybeUninit<kumiki_consistency>>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        let (verdict, out) = outputs(verdict, "verdict", out)?;
        let report = request.object::<Request>("request")?.check()?;
        *out = to_json(&report)?;
        *verdict = match report.verdict() {
            Verdict::Consistent => kumiki_consistency::Consistent,
            Verdict::Inconsistent => kumiki_consistency::Inconsistent,
            Verdict::Undetermined => kumiki_consistency::Undetermined,
        };
        Ok(())
    })
}

/// The dimension of a unit such as `km/h`, as `{L, M, T, I, Theta, N, J}`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_dimension_of(
    unit: kumiki_text<'_>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        write_json(output(out, "out")?, || Ok(Units::new().parse(unit.str("unit")?)?.dimension()))
    })
}

/// Converts `value` from the unit `from` to the unit `to`, such as from `mph` to `ft/s`. `out` is
/// `{value, warnings}`, with a warning wherever a spelling had another plausible reading. Units of
/// different dimensions are `KUMIKI_RESULT_INVALID_INPUT`.
#[must_use]
#[unsafe(no_mangle)]
pub extern "C" fn kumiki_dimension_convert(
    value: f64,
    from: kumiki_text<'_>,
    to: kumiki_text<'_>,
    converted: Option<&mut MaybeUninit<f64>>,
    out: Option<&mut MaybeUninit<kumiki_string>>,
) -> kumiki_result {
    entry(|| {
        let ((converted, out), units) = (outputs(converted, "converted", out)?, Units::new());
        let (from, to) = (units.parse(from.str("from")?)?, units.parse(to.str("to")?)?);
        let (value, warnings) =
            (from.convert(value, &to)?, [from.warnings(), to.warnings()].concat());
        (*out, *converted) = (to_json(&json!({"value": value, "warnings": warnings}))?, value);
        Ok(())
    })
}
