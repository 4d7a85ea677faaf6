//! The table of ambiguities. It lists every notation that has two plausible readings, the reading
//! that the checker takes, and the warning that tells the user about the choice.

use crate::message::quote;

/// A way of writing an equation that has two plausible readings.
///
/// Each variant gives an example. A second example, where there is one, needs the other reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Notation {
    /// `h/m v`.
    JuxtaposedDivisor,
    /// `a/(b + c) d`.
    BracketedDivisor,
    /// `ln V₂/V₁`.
    DividedArgument,
    /// `√2gh`.
    Radical,
    /// `m(a)`.
    Application,
    /// `[x, p]`.
    Commutator,
    /// `(\vec a, \vec b)`.
    VectorPair,
    /// `R + jX`.
    ImaginaryJ,
    /// `5 m`, where no `m` is declared.
    LettersAsUnit,
    /// `5 m/s`, where `m` and `s` are declared.
    LettersAsVariables,
    /// `4/3πr³`, where the fraction is a coefficient. In the density `3/4πr³`, `πr³` divides too.
    PiAfterFraction,
    /// `1/2πRC`, where all of `2πRC` divides. In `1/3πr²h`, the fraction is a coefficient.
    PiAfterReciprocal,
    /// `70/3 cm`, where the whole fraction has the unit. In the curvature `1/20 cm`, the unit
    /// divides.
    UnitAfterFraction,
    /// `1/1.6 × 10^-19`, where the power of ten divides. In `3/4 × 10^6`, it multiplies.
    PowerOfTenAfterDivisor,
    /// `(x, y)`, which is a vector. `(F, s)` is a dot product.
    Pair,
    /// `r^2(z)`, which is a product. `v^2(t)` is a function of `t`.
    BracketAfterPower,
    /// `δ(x)`, which is Dirac's delta. `delta(Q)` is a small change.
    Delta,
    /// `h = 2 m` in worked arithmetic, where `m` is also a symbol.
    UnitOverSymbols,
    /// `F = 2mg`, where `mg` is two variables. In `m = 2mg`, it is the milligram.
    SymbolsOverUnit,
    /// An undeclared `I` in code, which is SymPy's name for the imaginary unit.
    ImaginaryI,
    /// `62.4 lb/ft^3 × 2 ft = 125 lb/ft^2`.
    PoundAsMass,
    /// `3200 lb / 32 ft/s^2 = 100 slugs`.
    PoundAsForce,
    /// `30 C - 20 C = 10 K`.
    DegreesWithoutSign,
    /// An undeclared name that has a standard meaning, such as Bessel's `J_0`, or a short unit that
    /// may be a forgotten variable. The checker keeps such a guess only if the equation then
    /// balances.
    Guess,
}

impl Notation {
    /// The notations whose other reading is tried when the usual reading does not balance. They are
    /// tried in this order.
    pub(crate) const RETRIED: [Self; 12] = [
        Self::PoundAsMass,
        Self::PoundAsForce,
        Self::UnitAfterFraction,
        Self::PiAfterFraction,
        Self::PiAfterReciprocal,
        Self::PowerOfTenAfterDivisor,
        Self::BracketAfterPower,
        Self::Pair,
        Self::Delta,
        Self::UnitOverSymbols,
        Self::SymbolsOverUnit,
        Self::DegreesWithoutSign,
    ];

    /// The words that a warning uses for the usual reading and for the other reading. An empty
    /// string means that there is no warning, because that reading is obvious or is never taken.
    #[rustfmt::skip]
    fn readings(self) -> (&'static str, &'static str) {
        match self {
            Self::JuxtaposedDivisor => ("one divisor, because juxtaposition binds tighter than `/`", ""),
            Self::BracketedDivisor => ("the whole divisor, without what follows it", ""),
            Self::DividedArgument => ("the whole argument of the function before it", ""),
            Self::Radical => ("standing entirely under the root", ""),
            Self::Application => ("a function of its argument, not as a product", ""),
            Self::Commutator => ("a product of its two parts, not as a vector", ""),
            Self::VectorPair => ("a dot product, not as a list of two vectors", ""),
            Self::ImaginaryJ => ("the imaginary unit", ""),
            Self::LettersAsUnit => ("a unit, not as a variable", ""),
            Self::LettersAsVariables => ("variables, not as a unit", ""),
            Self::PiAfterFraction => (
                "a coefficient, so what follows it is not part of the divisor",
                "dividing by π and what follows it too",
            ),
            Self::PiAfterReciprocal => (
                "dividing by π and by the factors that are joined to it",
                "a coefficient, so what follows it is not part of the divisor",
            ),
            Self::UnitAfterFraction => ("", "having its unit on the other side of the slash"),
            Self::PowerOfTenAfterDivisor => ("", "having its power of ten on the other side of the slash"),
            Self::Pair => ("", "a dot product, not as a vector"),
            Self::BracketAfterPower => (
                "a product, not as a function of its argument",
                "a function of its argument, not as a product",
            ),
            Self::Delta => ("", "a small change, not as Dirac's delta"),
            Self::UnitOverSymbols => ("", "variables, not as a unit"),
            Self::SymbolsOverUnit => ("", "a unit, not as variables"),
            Self::ImaginaryI => ("the imaginary unit, since it is not declared", ""),
            Self::PoundAsMass => ("", "having pounds of mass, which is `lbm`"),
            Self::PoundAsForce => ("", "having pounds of force, which is `lbf`"),
            Self::DegreesWithoutSign => ("", "having degrees, not coulombs or farads"),
            Self::Guess => ("the special function of that name, since it is not declared", ""),
        }
    }

    pub(crate) fn warning(self, written: &str, is_usual: bool) -> Option<String> {
        let (usual, other) = self.readings();
        let (reading, reason) =
            if is_usual { (usual, "") } else { (other, "; the usual reading does not balance") };
        (!reading.is_empty()).then(|| format!("{} is read as {reading}{reason}", quote(written)))
    }
}

/// A set of [`Notation`]s.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Notations(u32);

impl Notations {
    pub(crate) fn with(self, notation: Notation) -> Self {
        Self(self.0 | 1 << notation as u32)
    }

    pub(crate) fn has(self, notation: Notation) -> bool {
        self.with(notation) == self
    }
}

/// A way of writing a name that has two plausible readings. Each variant holds the declared name
/// that the warning mentions.
pub(crate) enum Name<'a> {
    /// `mg`, where `m_g` is declared and `g` is not.
    RunTogether(&'a str),
    /// `r̂`, where `r` is declared.
    Hat(&'a str),
}

impl Name<'_> {
    pub(crate) fn warning(&self, written: &str) -> String {
        let reading = match self {
            Self::RunTogether(name) => format!("{}, not as a product", quote(name)),
            Self::Hat(key) => format!(
                "a unit vector, without the dimension of `{key}`; declare `{key}_hat` to say otherwise"
            ),
        };
        format!("{} is read as {reading}", quote(written))
    }
}

/// A way of putting a unit together that has two plausible readings.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Form {
    /// The `kg K` of `J/kg K`.
    LongDivisor,
    /// The `K` of `J/(kg) K`.
    AfterBracketedDivisor,
    /// `m^1/2`.
    FractionalPower,
    /// `deg C`.
    SpacedDegree,
    /// Letters such as `gK`, when their product is not a familiar quantity.
    RunTogether,
    /// The `C` of `kg{C}`.
    Note,
    /// `{cells}/L`.
    Counted,
    /// `Pa (N/m^2)`.
    GivenTwice,
    /// `M L T^-2`.
    DimensionSymbols,
    /// `[N]`.
    BracketedSymbol,
    /// `L^2`.
    PowerOfL,
    /// `T^-1`.
    PowerOfT,
    /// `N/A`.
    NotApplicable,
    /// `[g]`.
    BracketedG,
}

impl Form {
    pub(crate) fn warning(self, written: &str) -> String {
        let (meant, other) = match self {
            Self::LongDivisor => {
                let reading =
                    "the divisor, not only its first factor; brackets would make that certain";
                return format!("all of {} is read as {reading}", quote(written));
            }
            Self::AfterBracketedDivisor => ("a factor", "part of the divisor"),
            Self::FractionalPower => ("a fractional power", "a power and a division"),
            Self::SpacedDegree => ("a temperature", "an angle times another unit"),
            Self::RunTogether => ("units that are run together", "one unit"),
            Self::Note => ("a note on what is measured", "a unit"),
            Self::Counted => ("what is counted", "a unit"),
            Self::GivenTwice => ("one unit that is given twice", "a product"),
            Self::DimensionSymbols => ("dimension symbols", "units"),
            Self::BracketedSymbol => ("dimension symbols", "newtons or joules"),
            Self::PowerOfL => ("a power of length", "litres"),
            Self::PowerOfT => ("teslas", "a time, which is `[T]`"),
            Self::NotApplicable => ("newtons per ampere", "“not applicable”"),
            Self::BracketedG => ("having grams", "having UCUM's standard gravity"),
        };
        read_as(written, meant, other)
    }
}

/// A word in a unit that has two plausible readings.
#[derive(Debug)]
pub(crate) struct Spelling {
    /// The words that this row applies to, separated by spaces.
    pub(crate) written: &'static str,
    pub(crate) when: When,
    /// The units that the word is read as, separated by spaces. `None` means that the word is
    /// refused.
    pub(crate) reading: Option<&'static str>,
    meant: &'static str,
    other: &'static str,
}

/// When a [`Spelling`] applies. If it does not apply, later rows are tried, and after them the word
/// is read as an ordinary unit.
#[derive(Clone, Copy, Debug)]
pub(crate) enum When {
    Always,
    /// The word has this exponent.
    Raised(i32),
    /// The word is in the denominator.
    Divides,
    /// The word is a factor that comes straight after a unit of mass or of amount.
    AfterAmount,
    /// With this row's reading, the whole unit is one of these quantities.
    Makes(&'static [&'static str]),
    /// Like `Makes`, but the word must also come straight after a unit of length.
    MakesAfterLength(&'static [&'static str]),
    /// The whole unit, as it is written, is this quantity.
    Is(&'static str),
}

impl Spelling {
    pub(crate) fn warning(&self, word: &str) -> String {
        match self.reading {
            Some(_) => read_as(word, self.meant, self.other),
            None => format!("{} could be {} or {}", quote(word), self.meant, self.other),
        }
    }
}

fn read_as(written: &str, meant: &str, other: &str) -> String {
    format!("{} is read as {meant}, not as {other}", quote(written))
}

const fn read(
    written: &'static str,
    when: When,
    reading: &'static str,
    meant: &'static str,
    other: &'static str,
) -> Spelling {
    Spelling { written, when, reading: Some(reading), meant, other }
}

const fn refuse(written: &'static str, meant: &'static str, other: &'static str) -> Spelling {
    Spelling { written, when: When::Always, reading: None, meant, other }
}

/// The words that do not say whether the pound is a mass or a force.
pub(crate) const POUNDS: &str = "lb lbs pound pounds";

/// The quantities in whose units `C`, `F` and `R` mean degrees. Entropy is left out, because `J/C`
/// is a volt.
const THERMAL: When = When::Makes(&[
    "specific heat capacity",
    "molar entropy",
    "thermal conductivity",
    "1/thermal conductivity",
    "thermal resistance",
    "thermal conductance",
    "heat transfer coefficient",
    "1/heat transfer coefficient",
]);

const MECHANICAL: When = When::Makes(&[
    "velocity",
    "acceleration",
    "jerk",
    "momentum",
    "force",
    "pressure",
    "dynamic viscosity",
]);

/// The ambiguous words. The first row that applies to a word decides its reading.
#[rustfmt::skip]
pub(crate) const SPELLINGS: &[Spelling] = &[
    read("mK", When::Makes(&["thermal conductivity", "1/thermal conductivity"]), "m K", "`m K`", "the millikelvin"),
    read("ms", MECHANICAL, "m s", "`m s`", "the millisecond"),
    read("Tm", When::Makes(&["permeability"]), "T m", "`T m`", "the terametre"),
    read("C", THERMAL, "°C", "degrees Celsius", "the coulomb"),
    read("F", THERMAL, "°F", "degrees Fahrenheit", "the farad"),
    read("R", THERMAL, "°R", "degrees Rankine", "the roentgen"),
    read("C N P S H", When::AfterAmount, "", "the element that is measured", "a unit"),
    read(POUNDS, When::Makes(&["energy", "pressure", "dynamic viscosity", "mass"]), "lbf", "the pound-force", "a mass, which is `lbm`"),
    read(POUNDS, When::MakesAfterLength(&["power"]), "lbf", "the pound-force", "a mass, which is `lbm`"),
    read(POUNDS, When::Is("linear density"), "lbm", "a mass", "a force, which is `lbf`"),
    read("Nm", When::Raised(3), "m", "normal cubic metres", "`N m^3`"),
    read("sm Sm", When::Raised(3), "m", "standard cubic metres", "a product"),
    read("a", When::Divides, "year", "the year", "the are"),
    read("ka", When::Always, "kyr", "a thousand years", "`kA`"),
    read("AT", When::Always, "A", "ampere-turns", "`A T`"),
    read("Cm", When::Always, "C m", "`C m`", "`cm`"),
    read("G", When::Always, "G", "the gauss", "the gravitational constant or standard gravity"),
    read("M", When::Always, "M", "molar (mol/L)", "the dimension mass, which is `[M]`"),
    read("P", When::Always, "P", "the poise", "the prefix peta"),
    read("U", When::Always, "enzyme_unit", "the enzyme unit (μmol/min)", "the atomic mass unit"),
    read("PS", When::Always, "PS", "metric horsepower", "petasiemens"),
    read("pH", When::Always, "pH", "the picohenry", "acidity, which is `1`"),
    read("kB", When::Always, "kB", "the kilobyte", "Boltzmann's constant"),
    read("mb", When::Always, "mb", "the millibarn", "the millibar, which is `mbar`"),
    read("kb", When::Always, "kbit", "the kilobit", "the kilobar or the kilobase"),
    read("Mb", When::Always, "Mbit", "the megabit", "the megabarn"),
    read("Gb", When::Always, "Gbit", "the gigabit", "the gilbert"),
    read("Tb", When::Always, "Tbit", "the terabit", "the terabarn"),
    read("mil mils", When::Always, "mil", "a thousandth of an inch", "an angle"),
    read("fps", When::Always, "fps", "feet per second", "frames per second, which is `1/s`"),
    read("ton tons", When::Always, "ton", "a mass of 2,000 lb", "`tonne`, `long_ton` or `ton_force`"),
    refuse("a", "`year`", "the are (`100 m^2`)"),
    refuse("b", "`barn`", "`bit`"),
    refuse("k", "`kelvin`", "the prefix kilo"),
    refuse("D", "`debye`, `darcy`", "`dioptre`"),
    refuse("R", "`rankine`", "`roentgen`"),
    refuse("Gs", "`gauss`", "`gigasecond`"),
    refuse("kt", "`knot`", "`kilotonne`"),
    refuse("nt", "`nit`", "`newton`"),
    refuse("pt", "`pint`", "the point (`inch/72`)"),
    refuse("gr", "`gram`", "`grain`"),
    refuse("statC esu Fr", "an SI charge (`C`)", "a Gaussian one (`g^(1/2) cm^(3/2)/s`)"),
];
