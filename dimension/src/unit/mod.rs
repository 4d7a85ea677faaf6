//! Unit strings.

mod coherent;
mod definitions;
mod gloss;
mod parse;
mod scale;
mod size;
mod spelling;
mod table;
mod ucum;
mod word;

use std::collections::BTreeMap;
use std::str::FromStr;

use self::parse::Vocabulary;
use self::scale::Scale;
pub(crate) use self::size::{Rotation, Size};
use crate::ambiguity::Form;
use crate::dimension::notation::describe;
use crate::message::quote;
use crate::{Dimension, Error, Exponent, RationalDimension, Result, limits};

/// The built-in units, and any of your own.
///
/// ```
/// use kumiki_dimension::{Dimension, Units};
///
/// let units = Units::new().define("smoot", "1.7018 m")?;
/// assert_eq!(units.parse("smoots per fortnight")?.dimension(), Dimension::VELOCITY);
///
/// let loose = units.parse("J/kg K")?;
/// assert_eq!(loose.dimension().name(), Some("specific heat capacity"));
/// assert_eq!(loose.warnings().len(), 1);
/// # Ok::<(), kumiki_dimension::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Units {
    own: BTreeMap<String, Size>,
}

/// What a unit string was read as.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unit {
    pub(crate) size: Size,
    /// Whether the unit has a pound that could be a mass or a force.
    pub(crate) has_pound: bool,
    pub(crate) warnings: Vec<String>,
}

/// How to read a pound that could be a mass or a force.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pound {
    /// The table of ambiguities decides.
    Usual,
    Mass,
    Force,
}

/// Whether `L`, `M` and `T` are units or dimension symbols.
enum Letters {
    Units,
    Dimensions,
}

impl Unit {
    fn coherent(dimension: RationalDimension) -> Self {
        Self { size: Size::coherent(dimension), has_pound: false, warnings: Vec::new() }
    }

    /// The unit's dimension.
    pub fn dimension(&self) -> RationalDimension {
        self.size.dimension
    }

    /// The size of the unit in SI base units. The radian and the bit count as 1, and a degree of
    /// temperature counts as a difference. It is `None` for a logarithmic unit, such as the
    /// decibel.
    pub fn si_factor(&self) -> Option<f64> {
        self.size.scale.value()
    }

    /// Whether the size is known exactly. The inch is exact, but the dalton is measured.
    pub fn is_exact(&self) -> bool {
        matches!(self.size.scale, Scale::Exact(_))
    }

    /// Converts `value` from this unit to `target`. Exact sizes are multiplied exactly, and the
    /// result is rounded once.
    ///
    /// `°C` and `°F` alone are temperatures on their scales. For a difference, write `Δ°C` or `Δ°F`.
    ///
    /// ```
    /// use kumiki_dimension::Units;
    ///
    /// let unit = |text| Units::new().parse(text);
    /// assert_eq!(unit("mph")?.convert(60.0, &unit("ft/s")?)?, 88.0);
    /// assert_eq!(unit("°C")?.convert(100.0, &unit("°F")?)?, 212.0);
    /// assert!(unit("kg")?.convert(1.0, &unit("N")?).is_err());
    /// # Ok::<(), kumiki_dimension::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the dimensions differ, either unit is logarithmic, or the value or the result is not finite.
    pub fn convert(&self, value: f64, target: &Self) -> Result<f64> {
        let fail = |cause: String| Error::invalid(cause).during(format!("cannot convert {value}"));
        let (from, to) = (self.size, target.size);
        if from.dimension != to.dimension {
            let (from, to) = (describe(from.dimension), describe(to.dimension));
            return Err(fail(format!("its unit is {from}, but the target is {to}")));
        }
        let ratio = from.scale.times(to.scale.pow(Exponent::MINUS_ONE));
        if ratio == Scale::Nonlinear {
            return Err(fail(
                "a unit is logarithmic, or too large or small to have a factor".into(),
            ));
        }
        let in_target = |value: f64| match Scale::decimal(&format!("{:e}", value.abs())) {
            Some(digits) => {
                digits.times(ratio).value().map_or(f64::NAN, |size| size.copysign(value))
            }
            None => value,
        };
        let shift = (in_target(from.zero.into()) - f64::from(to.zero)) / 100.0;
        Some(in_target(value) + shift)
            .filter(|converted| converted.is_finite())
            .ok_or_else(|| fail("the value or the result is out of range".into()))
    }

    /// A warning for each part of the spelling that had two plausible readings. It says which
    /// reading was chosen.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }
}

impl Units {
    /// The built-in units alone.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a unit of your own, which can then also be used in the plural and with a prefix. It
    /// replaces any built-in unit with the same spelling.
    ///
    /// # Errors
    ///
    /// If `name` is not a word of letters and underscores, or `definition` cannot be read.
    pub fn define(mut self, name: &str, definition: &str) -> Result<Self> {
        let action = || format!("cannot define the unit {} as {}", quote(name), quote(definition));
        let size = self.read(definition).map_err(|error| error.during(action()))?.size;
        let name = spelling::plain(name.trim()).map_err(|error| error.during(action()))?;
        if name.is_empty() || !name.chars().all(|c| c.is_alphabetic() || c == '_') {
            return Err(Error::invalid("its name must be letters and underscores").during(action()));
        }
        self.own.insert(name.into_owned(), size);
        Ok(self)
    }

    /// Reads a unit (`m/s^2`, `kg·m²`, `\mathrm{m\,s^{-1}}`), dimension symbols (`[M L T^-2]`) or
    /// the name of a quantity (`force`). `1` and the empty string are dimensionless.
    ///
    /// # Errors
    ///
    /// If the text is malformed, holds an unknown word, or has two readings and no usual one.
    pub fn parse(&self, text: &str) -> Result<Unit> {
        self.read(text)
            .map_err(|error| error.during(format!("cannot read the unit {}", quote(text))))
    }

    #[inline]
    pub(crate) fn read(&self, text: &str) -> Result<Unit> {
        match coherent::parse(text).filter(|_| self.own.is_empty()) {
            Some(dimension) => Ok(Unit::coherent(dimension.into())),
            None => self.read_declared(text, Pound::Usual),
        }
    }

    /// Reads the unit of a declaration. That may be the name of a quantity, such as `force`, or a
    /// unit with a description, such as `force (N)`.
    pub(crate) fn read_declared(&self, text: &str, pound: Pound) -> Result<Unit> {
        let plain = plain(text)?;
        let plain = ucum::unbracket(plain.trim_ascii());
        if matches!(&*plain, "" | "1" | "-" | "[]" | "[-]" | "(-)") {
            return Ok(Unit::coherent(RationalDimension::DIMENSIONLESS));
        }
        gloss::read(self, &plain, pound).unwrap_or_else(|| self.read_once(&plain, pound))
    }

    /// Reads the unit after a number. This differs from a declaration in two ways: `L` is always a
    /// litre, and the name of a quantity, such as `time`, is not a unit.
    pub(crate) fn read_measured(&self, text: &str, pound: Pound) -> Result<Unit> {
        parse::parse(self, plain(text)?.trim_ascii(), Vocabulary::Units(pound))
    }

    /// Whether `word` can be a word of the unit after a number.
    pub(crate) fn has_word(&self, word: &str) -> bool {
        word::whole(self, word).is_some()
            || parse::is_keyword(word)
            || table::is_phrase_word(word)
            || word::recased(word).is_some()
            || word::joined(word).is_some()
    }

    /// Whether `word` is one unit exactly as it is written.
    pub(crate) fn is_unit(&self, word: &str) -> bool {
        word::whole(self, word).is_some()
    }

    /// Reads a unit in plain notation that has no description beside it.
    fn read_once(&self, plain: &str, pound: Pound) -> Result<Unit> {
        let (letters, doubt) = self.letters(plain);
        let doubt = doubt.or(match plain {
            "N/A" => Some(Form::NotApplicable),
            _ if plain.contains("[g]") => Some(Form::BracketedG),
            _ => None,
        });
        let vocabulary = match letters {
            Letters::Units => Vocabulary::Quantities(pound),
            Letters::Dimensions => Vocabulary::Dimensions,
        };
        let mut unit = parse::parse(self, plain, vocabulary)
            .or_else(|error| self.snake_case(plain, pound).ok_or(error))?;
        unit.warnings.extend(doubt.map(|form| form.warning(plain)));
        Ok(unit)
    }

    /// Reads names such as `square_foot` and `meter_per_second`, but not labels such as `m_u`.
    fn snake_case(&self, text: &str, pound: Pound) -> Option<Unit> {
        let is_word =
            |part: &str| part.len() > 1 && part.bytes().all(|byte| byte.is_ascii_lowercase());
        let mut names = text
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|name| name.contains('_'))
            .peekable();
        let is_snake_case =
            names.peek().is_some() && names.all(|name| name.split('_').all(is_word));
        is_snake_case.then(|| {
            parse::parse(self, &text.replace('_', " "), Vocabulary::Quantities(pound)).ok()
        })?
    }

    /// Decides whether the letters are units or dimension symbols. If the choice is doubtful, also
    /// returns the form to warn about.
    fn letters(&self, text: &str) -> (Letters, Option<Form>) {
        let words = || text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
        let bracketed = text.contains('[');
        let has = |letters: &[char]| text.contains(letters);
        if !bracketed
            && !text.bytes().any(|byte| matches!(byte, b'L' | b'M' | b'T' | b'I' | 0x80..))
        {
            return (Letters::Units, None);
        }
        let is_symbols = |word| word::dimension_symbols(word).is_some() && self.own(word).is_none();
        let is_quantity = |word| bracketed && table::quantity(word).is_some();
        if !words().all(|word| is_symbols(word) || is_quantity(word)) {
            return (Letters::Units, None);
        }
        let mechanical =
            ['L', 'M', 'T'].into_iter().filter(|letter| text.contains(*letter)).count();
        let only_dimensions = has(&['I', 'Θ', 'θ']) || text.contains("heta");
        let like_units = has(&['A', 'K']) || text.contains("mol") || text.contains("cd");
        let lone = words().count() == 1;
        match mechanical {
            _ if only_dimensions => (Letters::Dimensions, None),
            // `ML` is a megalitre and `MN` a meganewton.
            _ if lone && !bracketed && text.chars().all(char::is_alphabetic) => {
                (Letters::Units, None)
            }
            2.. => (Letters::Dimensions, (!bracketed).then_some(Form::DimensionSymbols)),
            _ if bracketed && like_units => (Letters::Units, None),
            1 if bracketed && !has(&['N', 'J']) => (Letters::Dimensions, None),
            _ if bracketed && has(&['N', 'J']) => {
                (Letters::Dimensions, Some(Form::BracketedSymbol))
            }
            _ if bracketed => (Letters::Dimensions, None),
            _ if lone && has(&['L']) && has(&['2', '3', '4']) => {
                (Letters::Dimensions, Some(Form::PowerOfL))
            }
            _ if lone && has(&['T']) => (Letters::Units, Some(Form::PowerOfT)),
            _ => (Letters::Units, None),
        }
    }

    fn own(&self, word: &str) -> Option<Size> {
        self.own.get(word).copied()
    }

    fn own_inflected(&self, word: &str) -> Option<Size> {
        if self.own.is_empty() {
            return None;
        }
        let prefixed = |word: &str| {
            let mut splits = word.char_indices().skip(1).map(|(at, _)| word.split_at(at));
            splits.find_map(|(prefix, rest)| Some(self.own(rest)?.scaled(table::prefix(prefix)?.1)))
        };
        table::singular(word, |word| self.own(word).or_else(|| prefixed(word)))
    }
}

/// The dimension of the quantity that has this name, with `_` between its words.
pub(crate) fn quantity_named(name: &str) -> Option<Dimension> {
    table::quantity(name)
}

fn plain(text: &str) -> Result<std::borrow::Cow<'_, str>> {
    if text.len() > limits::UNIT_BYTES {
        return Err(Error::too_long("it", limits::UNIT_BYTES));
    }
    spelling::plain(text)
}

impl FromStr for RationalDimension {
    type Err = Error;

    /// Reads dimension symbols (`L M T⁻²`, `ML/T^2`) and quantity names (`force`). Here `L` is a
    /// length and `T` a time; [`Units::parse`] reads units.
    fn from_str(text: &str) -> Result<Self> {
        plain(text)
            .and_then(|plain| parse::parse(&Units::new(), plain.trim(), Vocabulary::Dimensions))
            .map(|unit| unit.dimension())
            .map_err(|error| error.during(format!("cannot read the dimension {}", quote(text))))
    }
}

impl FromStr for Dimension {
    type Err = Error;

    /// Reads what [`RationalDimension`] reads, and refuses fractional exponents.
    fn from_str(text: &str) -> Result<Self> {
        text.parse::<RationalDimension>()?.try_into()
    }
}
