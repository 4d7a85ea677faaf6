//! One of Buckingham's dimensionless groups.

use std::fmt;

use serde::Serialize;

/// A dimensionless product of variables. It prints as `dp/(rho*v^2)`, and its JSON form is a list of
/// `[name, exponent]`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct PiGroup {
    pub(crate) factors: Vec<(String, i32)>,
}

impl PiGroup {
    /// The variables and their exponents. No exponent is zero, and the exponents have no common
    /// divisor. The first variable appears in no other group, and its exponent is positive.
    pub fn factors(&self) -> &[(String, i32)] {
        &self.factors
    }
}

impl fmt::Display for PiGroup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = |sign: i32| -> Vec<_> {
            let factors = self.factors.iter().filter(|(_, exponent)| exponent.signum() == sign);
            factors
                .map(|(name, exponent)| {
                    if *exponent == sign {
                        name.clone()
                    } else {
                        format!("{name}^{}", exponent.abs())
                    }
                })
                .collect()
        };
        f.write_str(&part(1).join("*"))?;
        match &part(-1)[..] {
            [] => Ok(()),
            [only] => write!(f, "/{only}"),
            several => write!(f, "/({})", several.join("*")),
        }
    }
}
