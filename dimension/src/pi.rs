//! Buckingham's π theorem.

use crate::exponent::{gcd, narrow};
use crate::message::quote;
use crate::scope::{Binding, Scope, Symbol};
use crate::{Base, Error, Exponent, PiGroup, RationalDimension, Result, syntax};

#[derive(Clone, Copy)]
struct Variable<'a> {
    name: &'a str,
    dimension: RationalDimension,
}

/// Independent variables, and their span in echelon form.
#[derive(Clone, Default)]
struct Basis<'a> {
    variables: Vec<Variable<'a>>,
    rows: Vec<Row>,
}

/// A dimension, and the powers of the basis variables that were multiplied in to reach it.
#[derive(Clone)]
struct Row {
    dimension: RationalDimension,
    powers: [Exponent; 7],
}

impl Row {
    fn pivot(&self) -> Option<Base> {
        Base::ALL.into_iter().find(|base| !self.dimension.exponent(*base).is_zero())
    }
}

impl<'a> Basis<'a> {
    /// Cancels as much of `dimension` as the basis can.
    fn reduce(&self, dimension: RationalDimension) -> Result<Row> {
        let mut left = Row { dimension, powers: [Exponent::ZERO; 7] };
        for (row, pivot) in self.rows.iter().filter_map(|row| Some((row, row.pivot()?))) {
            let factor =
                left.dimension.exponent(pivot).over(row.dimension.exponent(pivot))?.negated();
            left.dimension = left.dimension.multiply(row.dimension.pow(factor)?)?;
            for (power, other) in left.powers.iter_mut().zip(row.powers) {
                *power = power.plus(other.times(factor)?)?;
            }
        }
        Ok(left)
    }

    /// Adds the variable if it is independent of those already here, and says whether it was.
    fn extend(&mut self, variable: Variable<'a>) -> Result<bool> {
        let mut row = self.reduce(variable.dimension)?;
        if row.dimension.is_dimensionless() {
            return Ok(false);
        }
        row.powers[self.rows.len()] = Exponent::ONE;
        self.rows.push(row);
        self.variables.push(variable);
        Ok(true)
    }

    fn group(&self, variable: Variable<'_>) -> Result<PiGroup> {
        let powers = self.reduce(variable.dimension)?.powers;
        let scale = powers.iter().try_fold(1, |scale: i32, power| {
            let (scale, denominator) = (i64::from(scale), i64::from(power.denominator()));
            narrow(scale / gcd(scale, denominator) * denominator)
        })?;
        let mut factors = vec![(variable.name.to_owned(), scale)];
        for (repeating, power) in
            self.variables.iter().zip(powers).filter(|(_, power)| !power.is_zero())
        {
            factors.push((
                repeating.name.to_owned(),
                power.times(Exponent::whole(scale))?.numerator(),
            ));
        }
        Ok(PiGroup { factors })
    }

    /// Completes the basis from `candidates`, in order, and returns a group for each candidate that
    /// is left over.
    fn groups(mut self, candidates: &[Variable<'a>]) -> Result<Vec<PiGroup>> {
        let mut others = Vec::new();
        for variable in candidates {
            if !self.extend(*variable)? {
                others.push(*variable);
            }
        }
        others.sort_by_key(|variable| variable.name);
        others.into_iter().map(|variable| self.group(variable)).collect()
    }
}

fn variable(symbol: &Symbol) -> Result<Variable<'_>> {
    match symbol.binding {
        Binding::Known(dimension) => Ok(Variable { name: &symbol.name, dimension }),
        Binding::Unknown => {
            Err(Error::invalid(format!("the dimension of {} is unknown", quote(&symbol.name))))
        }
    }
}

pub(crate) fn groups(scope: &Scope, repeating: &[&str]) -> Result<Vec<PiGroup>> {
    let mut candidates = scope.symbols().iter().map(variable).collect::<Result<Vec<_>>>()?;
    let mut basis = Basis::default();
    for name in repeating {
        let id = syntax::name_key(name)
            .ok()
            .and_then(|key| scope.find(&key).or_else(|| scope.find_loosely(&key)));
        let id = id.ok_or_else(|| {
            Error::undeclared(
                name,
                format!("the repeating variable {} is not declared", quote(name)),
            )
        })?;
        let chosen = variable(&scope.symbols()[id as usize])?;
        if !basis.extend(chosen)? {
            let cause = format!(
                "the repeating variable {} is dimensionless or depends on those before it",
                quote(name)
            );
            return Err(Error::invalid(cause));
        }
        candidates.retain(|other| other.name != chosen.name);
    }
    smallest(&basis, candidates)
}

/// Searches for the groups with the smallest exponents. It starts with the simplest variables
/// first, and moves a variable to the front whenever that makes the exponents smaller.
fn smallest<'a>(basis: &Basis<'a>, mut candidates: Vec<Variable<'a>>) -> Result<Vec<PiGroup>> {
    const MOST_TRIED: usize = 32;
    let size = |groups: &[PiGroup]| -> u64 {
        groups
            .iter()
            .flat_map(PiGroup::factors)
            .map(|(_, exponent)| u64::from(exponent.unsigned_abs()))
            .sum()
    };
    candidates.sort_by_key(|variable| {
        Base::ALL.iter().filter(|base| !variable.dimension.exponent(**base).is_zero()).count()
    });
    let mut best = basis.clone().groups(&candidates)?;
    for index in (1..candidates.len().min(MOST_TRIED)).cycle().take(3 * MOST_TRIED) {
        let mut order = candidates.clone();
        order[..=index].rotate_right(1);
        if let Some(groups) =
            basis.clone().groups(&order).ok().filter(|groups| size(groups) < size(&best))
        {
            (best, candidates) = (groups, order);
        }
    }
    Ok(best)
}
