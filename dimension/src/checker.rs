use crate::message::quote;
use crate::scope::{Binding, Scope, Symbol};
use crate::syntax::{self, Mode};
use crate::unit::Pound;
use crate::{
    Error, PiGroup, RationalDimension, Report, Result, Symbols, Units, check, document, limits, pi,
};

/// Declared variables, against which any number of equations can be checked.
///
/// ```
/// use kumiki_dimension::{Checker, Verdict};
///
/// let checker = Checker::new([("T", "s"), ("L", "m"), ("g", "m/s^2")])?;
/// assert_eq!(checker.check(r"T = 2\pi\sqrt{L/g}")?.verdict(), Verdict::Consistent);
/// assert_eq!(checker.check("T = 2π√(g/L)")?.verdict(), Verdict::Inconsistent);
/// assert!(checker.check("T = 2*pi*sqrt(l/g)").unwrap_err().is_undeclared());
/// # Ok::<(), kumiki_dimension::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Checker {
    scope: Scope,
    mode: Mode,
}

/// Collects declarations for a [`Checker`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct CheckerBuilder {
    declarations: Vec<(String, Declaration)>,
    units: Units,
    symbols: Symbols,
    values: bool,
}

#[derive(Clone, Debug)]
enum Declaration {
    Unit(String),
    Bound(Binding),
}

#[inline]
fn symbol(name: String, binding: Binding) -> Result<Symbol> {
    let refuse = |error: Error| error.during(format!("cannot declare {}", quote(&name)));
    if name.len() > limits::NAME_BYTES {
        return Err(refuse(Error::too_long("its name", limits::NAME_BYTES)));
    }
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let key = (!is_plain).then(|| syntax::name_key(&name)).transpose().map_err(refuse)?;
    Ok(Symbol::new(name, key, binding))
}

#[inline]
fn with_unit(units: &Units, name: String, written: &str) -> Result<Symbol> {
    let action = || format!("cannot read the unit {} of {}", quote(written), quote(&name));
    let unit = units.read(written).map_err(|error| error.during(action()))?;
    let mut symbol = symbol(name, Binding::Known(unit.dimension()))?;
    if unit.has_pound
        && let Ok(force) = units.read_declared(written, Pound::Force)
    {
        symbol.as_force =
            (force.dimension() != unit.dimension()).then(|| Box::new(force.dimension()));
    }
    symbol.warnings = unit.warnings;
    Ok(symbol)
}

impl Checker {
    /// A checker for these pairs of a name and a unit.
    ///
    /// # Errors
    ///
    /// As for [`CheckerBuilder::build`].
    pub fn new<N: AsRef<str>, U: AsRef<str>>(
        variables: impl IntoIterator<Item = (N, U)>,
    ) -> Result<Self> {
        let units = Units::new();
        let variables = variables.into_iter();
        let mut symbols = Vec::with_capacity(variables.size_hint().0.min(limits::VARIABLES));
        for (name, unit) in variables.take(limits::VARIABLES + 1) {
            symbols.push(with_unit(&units, name.as_ref().to_owned(), unit.as_ref())?);
        }
        Self::over(symbols, units, Symbols::Declared, Mode::Formula)
    }

    /// Starts a builder. Use it for unknowns, common symbols or units of your own, or to check
    /// values.
    pub fn builder() -> CheckerBuilder {
        CheckerBuilder::default()
    }

    fn over(symbols: Vec<Symbol>, units: Units, conventions: Symbols, mode: Mode) -> Result<Self> {
        let unknowns = symbols.iter().filter(|symbol| symbol.binding == Binding::Unknown).count();
        for (count, most, what) in [
            (symbols.len(), limits::VARIABLES, "variables"),
            (unknowns, limits::UNKNOWNS, "unknowns"),
        ] {
            if count > most {
                return Err(Error::too_many(what, most));
            }
        }
        Scope::new(symbols, units, conventions).map(|scope| Self { scope, mode })
    }

    /// Checks one text, which may hold a chain (`a = b < c`) or several equations.
    ///
    /// # Errors
    ///
    /// If part of the text is not understood, a name in it is neither declared nor listed as
    /// unknown, or the text exceeds one of the [`limits`]. A mismatch is not an error.
    pub fn check(&self, equation: &str) -> Result<Report> {
        check::check(&self.scope, &[equation], self.mode)
    }

    /// Checks several texts as one system, so that a dimension inferred from one equation is tested
    /// by the others.
    ///
    /// # Errors
    ///
    /// For the same reasons as [`check`](Self::check), or if `equations` is empty.
    pub fn check_system<S: AsRef<str>>(&self, equations: &[S]) -> Result<Report> {
        check::check(
            &self.scope,
            &equations.iter().map(AsRef::as_ref).collect::<Vec<_>>(),
            self.mode,
        )
    }

    /// Checks the dimensions and the values in a whole text in Markdown, LaTeX or plain prose.
    ///
    /// The checker learns what each symbol means from the text, and a symbol may change its meaning
    /// along the way. Declared variables keep their meaning throughout. A part that cannot be read
    /// is listed as skipped, and the rest is still checked.
    ///
    /// ```
    /// use kumiki_dimension::{Checker, Values};
    ///
    /// let text = "The trip is d = 5 km = 5 m long, and takes $t = 100$ s.";
    /// let report = Checker::builder().build()?.check_document(text)?;
    /// assert_eq!(report.values(), Some(Values::Differ));
    /// assert_eq!(report.diagnostics()[0].span().map(|span| &text[span.bytes()]), Some("5 m"));
    /// # Ok::<(), kumiki_dimension::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the text is longer than [`limits::DOCUMENT_BYTES`], or the checker has unknowns.
    pub fn check_document(&self, text: &str) -> Result<Report> {
        document::check(&self.scope, text)
    }

    /// Reports on the declarations alone. The report holds only warnings about ambiguous units.
    pub(crate) fn check_declarations(&self) -> Result<Report> {
        check::declarations(&self.scope, self.mode)
    }

    /// Finds Buckingham's dimensionless groups of the declared variables, with the smallest whole
    /// exponents.
    ///
    /// There is one group for each variable that is not a repeating one. The group is that variable
    /// times powers of the repeating variables. If `repeating` names too few variables for that, or
    /// none, more are chosen in a way that keeps the exponents small. The order of declaration does
    /// not affect the result.
    ///
    /// ```
    /// use kumiki_dimension::Checker;
    ///
    /// let pipe = Checker::new([("rho", "kg/m^3"), ("v", "m/s"), ("D", "m"), ("mu", "Pa s")])?;
    /// let groups = pipe.pi_groups(&["rho", "v", "D"])?;
    /// assert_eq!(groups[0].to_string(), "mu/(rho*v*D)");
    /// # Ok::<(), kumiki_dimension::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a repeating variable is not declared or is not independent of those before it, or the
    /// checker has unknowns.
    pub fn pi_groups(&self, repeating: &[&str]) -> Result<Vec<PiGroup>> {
        pi::groups(&self.scope, repeating)
            .map_err(|error| error.during("cannot find the π groups".into()))
    }
}

impl CheckerBuilder {
    /// Declares a variable and its unit, which may be anything that [`Units::parse`] reads. The
    /// name may be in ASCII, Unicode or LaTeX, and matches every other spelling of the same name.
    pub fn variable(mut self, name: impl Into<String>, unit: impl Into<String>) -> Self {
        self.declarations.push((name.into(), Declaration::Unit(unit.into())));
        self
    }

    /// Declares a variable with its dimension.
    pub fn dimension(
        mut self,
        name: impl Into<String>,
        dimension: impl Into<RationalDimension>,
    ) -> Self {
        self.declarations.push((name.into(), Declaration::Bound(Binding::Known(dimension.into()))));
        self
    }

    /// Lists a name whose dimension is to be solved for.
    pub fn unknown(mut self, name: impl Into<String>) -> Self {
        self.declarations.push((name.into(), Declaration::Bound(Binding::Unknown)));
        self
    }

    /// Sets what undeclared names mean. The default is [`Symbols::Declared`].
    pub fn symbols(mut self, symbols: Symbols) -> Self {
        self.symbols = symbols;
        self
    }

    /// Sets the units for declarations and for numbers in equations. The default is [`Units::new`].
    pub fn units(mut self, units: Units) -> Self {
        self.units = units;
        self
    }

    /// Sets whether the sides of each equation are also computed and compared. [`Report::values`]
    /// gives the outcome. When this is on, arithmetic that drops its units gets a warning instead
    /// of a mismatch. The default is `false`.
    pub fn values(mut self, values: bool) -> Self {
        self.values = values;
        self
    }

    /// Reads the declarations and builds the checker.
    ///
    /// # Errors
    ///
    /// If a name or a unit cannot be read, a name is given two different dimensions, a name is both
    /// declared and listed as unknown, or there are more names than the [`limits`] allow.
    pub fn build(self) -> Result<Checker> {
        let symbols =
            self.declarations.into_iter().take(limits::VARIABLES + 1).map(|(name, declaration)| {
                match declaration {
                    Declaration::Unit(unit) => with_unit(&self.units, name, &unit),
                    Declaration::Bound(binding) => symbol(name, binding),
                }
            });
        let mode = if self.values { Mode::Worked } else { Mode::Formula };
        Checker::over(symbols.collect::<Result<_>>()?, self.units, self.symbols, mode)
    }
}
