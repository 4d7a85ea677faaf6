//! Dimension checks.

use std::mem::MaybeUninit;

use kumiki::dimension::{Request, Units, Verdict};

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

/// Checks `{equation or text, values?, variables?, unknowns?, symbols?, units?, piGroups?, repeating?}`.
/// `out` is `{verdict, values?, sides, inferred, diagnostics, ...}`. The verdict is about dimensions
/// only, so read `values` in `out` as well.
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
