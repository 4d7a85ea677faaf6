//! Units, dimensions and the checker. A check uses no JSON, because it takes only microseconds and
//! JSON would be a large part of that time.

use kumiki::dimension::{self, Base, Exponent, RationalDimension, Style, Symbols, Values, Verdict};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;
use pyo3::types::PyDict;

use crate::error::Result;
use crate::json;

/// The fast path for the usual check, which has one equation and a `dict` of names and units that
/// are all strings. For any other arguments it returns `None`, and the caller makes a `Checker`.
#[pyfunction]
pub(crate) fn check_equation(
    equation: &Bound<'_, PyAny>,
    variables: &Bound<'_, PyAny>,
) -> Result<Option<Report>> {
    let (Some(text), Some(pairs)) = (text_of(equation), pairs_of(variables)) else {
        return Ok(None);
    };
    let check = || {
        dimension::Checker::new(pairs.iter().map(|(name, unit)| (&**name, &**unit)))?.check(&text)
    };
    Ok(Some(Report(equation.py().detach(check)?)))
}

fn text_of(value: &Bound<'_, PyAny>) -> Option<PyBackedStr> {
    value.extract().ok()
}

fn pairs_of(variables: &Bound<'_, PyAny>) -> Option<Vec<(PyBackedStr, PyBackedStr)>> {
    let variables = variables.cast_exact::<PyDict>().ok()?;
    let mut pairs = Vec::with_capacity(variables.len());
    for (name, unit) in variables {
        pairs.push((text_of(&name)?, text_of(&unit)?));
    }
    Some(pairs)
}

#[pyclass(frozen, module = "kumiki._native")]
pub(crate) struct Checker(dimension::Checker);

#[pymethods]
impl Checker {
    #[new]
    fn new(
        py: Python<'_>,
        variables: Vec<(String, String)>,
        unknowns: Vec<String>,
        common_symbols: bool,
        units: Option<&Units>,
        values: bool,
    ) -> Result<Self> {
        let symbols = if common_symbols { Symbols::Common } else { Symbols::Declared };
        let mut builder = dimension::Checker::builder().symbols(symbols).values(values);
        if let Some(units) = units {
            builder = builder.units(units.0.clone());
        }
        for (name, unit) in variables {
            builder = builder.variable(name, unit);
        }
        builder = unknowns.into_iter().fold(builder, dimension::CheckerBuilder::unknown);
        Ok(Self(py.detach(|| builder.build())?))
    }

    fn check(&self, py: Python<'_>, equation: &str) -> Result<Report> {
        Ok(Report(py.detach(|| self.0.check(equation))?))
    }

    fn check_system(&self, py: Python<'_>, equations: Vec<String>) -> Result<Report> {
        Ok(Report(py.detach(|| self.0.check_system(&equations))?))
    }

    fn check_document(&self, py: Python<'_>, text: &str) -> Result<Report> {
        Ok(Report(py.detach(|| self.0.check_document(text))?))
    }

    /// Each group's text, and its variables with their exponents.
    fn pi_groups(&self, py: Python<'_>, repeating: Vec<String>) -> Result<Vec<PiGroup>> {
        let repeating: Vec<&str> = repeating.iter().map(String::as_str).collect();
        let groups = py.detach(|| self.0.pi_groups(&repeating))?;
        Ok(groups.iter().map(|group| (group.to_string(), group.factors().to_vec())).collect())
    }
}

type PiGroup = (String, Vec<(String, i32)>);

#[pyclass(frozen, module = "kumiki._native")]
pub(crate) struct Report(dimension::Report);

#[pymethods]
impl Report {
    /// Whether the dimensions agree, or `None` if that is undetermined.
    fn dimensions_agree(&self) -> Option<bool> {
        match self.0.verdict() {
            Verdict::Consistent => Some(true),
            Verdict::Inconsistent => Some(false),
            _ => None,
        }
    }

    fn values_differ(&self) -> bool {
        self.0.values() == Some(Values::Differ)
    }

    fn to_json(&self, py: Python<'_>) -> Result<String> {
        py.detach(|| json::write(&self.0))
    }

    fn render(&self, py: Python<'_>, color: bool) -> String {
        py.detach(|| self.0.render(if color { Style::Color } else { Style::Plain }))
    }
}

#[pyclass(frozen, module = "kumiki._native")]
pub(crate) struct Units(dimension::Units);

#[pymethods]
impl Units {
    #[new]
    fn new(definitions: Vec<(String, String)>) -> Result<Self> {
        let mut units = dimension::Units::new();
        for (name, definition) in &definitions {
            units = units.define(name, definition)?;
        }
        Ok(Self(units))
    }

    /// The unit's dimension, its size in SI units, whether that is exact, and any warnings.
    fn parse(&self, text: &str) -> Result<(Dimension, Option<f64>, bool, Vec<String>)> {
        let unit = self.0.parse(text)?;
        Ok((
            Dimension(unit.dimension()),
            unit.si_factor(),
            unit.is_exact(),
            unit.warnings().to_vec(),
        ))
    }

    fn convert(&self, value: f64, source: &str, target: &str) -> Result<f64> {
        Ok(self.0.parse(source)?.convert(value, &self.0.parse(target)?)?)
    }
}

#[pyclass(frozen, module = "kumiki._native")]
pub(crate) struct Dimension(RationalDimension);

#[pymethods]
impl Dimension {
    #[staticmethod]
    fn from_json(json: &str) -> Result<Self> {
        json::read(json).map(Self)
    }

    /// The numerator and denominator of each base dimension's exponent.
    fn exponents(&self) -> Vec<(i32, i32)> {
        let exponents = Base::ALL.into_iter().map(|base| self.0.exponent(base));
        exponents.map(|exponent| (exponent.numerator(), exponent.denominator())).collect()
    }

    fn multiply(&self, other: &Self) -> Result<Self> {
        Ok(Self(self.0.multiply(other.0)?))
    }

    fn divide(&self, other: &Self) -> Result<Self> {
        Ok(Self(self.0.divide(other.0)?))
    }

    fn pow(&self, power: &str) -> Result<Self> {
        Ok(Self(self.0.pow(power.parse::<Exponent>()?)?))
    }

    fn text(&self) -> String {
        self.0.to_string()
    }

    fn si_units(&self) -> String {
        self.0.si_units()
    }

    fn name(&self) -> Option<&'static str> {
        self.0.name()
    }
}
