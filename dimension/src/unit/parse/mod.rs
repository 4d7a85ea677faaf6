//! The grammar of unit strings in plain notation.

mod named;

pub(super) use self::named::is_keyword;
use super::scale::Scale;
use super::size::Size;
use super::{Pound, Unit, Units};
use crate::ambiguity::{Form, SPELLINGS, Spelling, When};
use crate::dimension::notation;
use crate::message::quote;
use crate::{Dimension, Error, Exponent, Result, limits};

/// The words that a unit string may hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Vocabulary {
    /// Units alone, as after a number.
    Units(Pound),
    /// Units and the names of quantities, as in a declaration.
    Quantities(Pound),
    /// Like `Quantities`, but `L`, `M` and `T` are dimension symbols.
    Dimensions,
}

/// Reads `text` word by word. If the meaning of a word depends on the whole unit, like the `mK` of
/// `W/mK`, the text is read again with each other meaning of that word.
pub(super) fn parse(units: &Units, text: &str, vocabulary: Vocabulary) -> Result<Unit> {
    let mut parser = Parser::new(units, text, vocabulary, None);
    let literal = parser.unit();
    for row in SPELLINGS {
        let Some((_, before)) = parser.suspects.iter().find(|(other, _)| std::ptr::eq(*other, row))
        else {
            continue;
        };
        let Ok(unit) = Parser::new(units, text, vocabulary, Some(row)).unit() else { continue };
        let name = notation::name(unit.dimension()).unwrap_or_default();
        let applies = match row.when {
            When::Makes(names) => names.contains(&&*name),
            When::MakesAfterLength(names) => {
                names.contains(&&*name)
                    && before.is_some_and(|size| size.dimension == Dimension::LENGTH)
            }
            When::Is(quantity) => name == quantity,
            _ => false,
        };
        if applies {
            return Ok(unit);
        }
    }
    literal
}

struct Parser<'a> {
    units: &'a Units,
    rest: &'a str,
    vocabulary: Vocabulary,
    /// The row of the table of ambiguities that is being tried.
    trial: Option<&'static Spelling>,
    depth: usize,
    /// Whether the factor being read is in the denominator of the whole unit.
    below: bool,
    /// The unit that stands just before, with at most a space or a hyphen between.
    previous: Option<Size>,
    /// The rows of the table of ambiguities that may apply, depending on the whole unit. Each comes
    /// with the unit that stood before its word.
    suspects: Vec<(&'static Spelling, Option<Size>)>,
    /// A word that was cut into several units.
    joined: Option<&'a str>,
    has_pound: bool,
    warnings: Vec<String>,
}

struct Factor {
    size: Size,
    shape: Shape,
}

impl Factor {
    fn raised(self, power: Exponent) -> Result<Self> {
        Ok(Self { size: self.size.pow(power)?, shape: Shape::Other })
    }

    /// Multiplies or divides `all` by this factor.
    fn apply(&self, all: &mut Size, divides: bool) -> Result<()> {
        *all =
            all.times(self.size.pow(if divides { Exponent::MINUS_ONE } else { Exponent::ONE })?)?;
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Shape {
    Number,
    Bracket,
    NegativePower,
    /// Units run together, as in `kgK`.
    Joined,
    Other,
}

fn is_word_char(c: char) -> bool {
    c.is_alphabetic() || matches!(c, '_' | '°' | '%' | '‰' | '℧' | '\'' | '"' | '′' | '″')
}

fn word_length(text: &str) -> usize {
    text.find(|c| !is_word_char(c)).unwrap_or(text.len())
}

impl<'a> Parser<'a> {
    fn new(
        units: &'a Units,
        rest: &'a str,
        vocabulary: Vocabulary,
        trial: Option<&'static Spelling>,
    ) -> Self {
        Self {
            units,
            rest,
            vocabulary,
            trial,
            depth: 0,
            below: false,
            previous: None,
            suspects: Vec::new(),
            joined: None,
            has_pound: false,
            warnings: Vec::new(),
        }
    }

    fn unit(&mut self) -> Result<Unit> {
        let size = self.quotient()?;
        if !self.rest.is_empty() {
            return Err(self.unexpected());
        }
        size.dimension.within_limit()?;
        // Warn if run-together letters make no familiar quantity. They are then more likely a
        // single unit that this crate does not know.
        if let Some(word) = self.joined.filter(|_| notation::name(size.dimension).is_none()) {
            self.warnings.push(Form::RunTogether.warning(word));
        }
        self.warnings.dedup();
        Ok(Unit { size, has_pound: self.has_pound, warnings: std::mem::take(&mut self.warnings) })
    }

    fn skip_space(&mut self) {
        self.rest = self.rest.trim_ascii_start();
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// Reads the whole word `keyword`, in any case and after any space.
    fn eat_keyword(&mut self, keyword: &str) -> bool {
        let text = self.rest.trim_ascii_start();
        let found =
            text.get(..keyword.len()).is_some_and(|word| word.eq_ignore_ascii_case(keyword))
                && !text[keyword.len()..].starts_with(is_word_char);
        if found {
            self.rest = &text[keyword.len()..];
        }
        found
    }

    fn unexpected(&self) -> Error {
        Error::invalid(match self.rest.chars().next() {
            Some(c) => format!("{} is not expected here", quote(c.encode_utf8(&mut [0; 4]))),
            None => "it ends too early".into(),
        })
    }

    /// Reads factors, with or without operators between them. A slash divides by everything up to
    /// the next slash, because that is what people mean by `J/kg K`.
    fn quotient(&mut self) -> Result<Size> {
        let outside = self.below;
        let mut all = Size::ONE;
        let mut divisor: Option<(&str, Shape)> = None;
        self.skip_space();
        loop {
            let slash = self.eat("/") || self.eat_per();
            self.skip_space();
            let start = self.rest;
            if slash {
                (divisor, self.previous) = (None, None);
            } else if let Some((_, Shape::Bracket)) = divisor {
                self.warnings.push(Form::AfterBracketedDivisor.warning(start));
                divisor = None;
            }
            let mut divides = slash || divisor.is_some();
            self.below = outside != divides;
            let factor = self.factor()?;
            match divisor {
                None if slash => {
                    divisor = Some((start, factor.shape));
                    if factor.shape == Shape::Joined {
                        self.warn_of_divisor(start);
                    }
                }
                // A factor with a negative power is not divided by again, as in `km/s Mpc^-1`.
                Some(_) if factor.shape == Shape::NegativePower => divides = false,
                Some((from, Shape::Number)) => divisor = Some((from, Shape::Other)),
                Some((from, _)) => self.warn_of_divisor(from),
                None => {}
            }
            factor.apply(&mut all, divides)?;
            if !self.separator(factor.shape)? {
                self.below = outside;
                return Ok(all);
            }
        }
    }

    /// Reads "per" or "reciprocal", unless it begins "per cent".
    fn eat_per(&mut self) -> bool {
        let before = self.rest;
        if self.eat_keyword("per") && (self.eat_keyword("cent") || self.eat_keyword("mille")) {
            self.rest = before;
        }
        self.rest.len() < before.len() || self.eat_keyword("reciprocal")
    }

    /// Warns that everything from `from` to the current position was read as the divisor.
    fn warn_of_divisor(&mut self, from: &str) {
        self.warnings.push(Form::LongDivisor.warning(&from[..from.len() - self.rest.len()]));
    }

    /// Reads what stands between two factors, and says whether another one follows.
    fn separator(&mut self, after: Shape) -> Result<bool> {
        self.skip_space();
        match self.rest.as_bytes() {
            [] | [b')' | b']' | b'}', ..] => return Ok(false),
            // Skip the full stop of an abbreviation, as in `in.` and `ft./s`.
            [b'.'] | [b'.', b'/' | b')' | b'-', ..] => {
                self.rest = &self.rest[1..];
                return self.separator(after);
            }
            [b'*' | b'.' | b'-', next, ..]
                if !next.is_ascii_digit() || self.rest.starts_with('*') =>
            {
                self.previous =
                    self.previous.filter(|before| before.dimension == Dimension::LENGTH);
                self.rest = self.rest[1..].trim_ascii_start();
                if self.rest.starts_with('/') {
                    return Err(self.unexpected());
                }
            }
            [b'x', b' ' | b'0'..=b'9', ..] if after == Shape::Number => self.rest = &self.rest[1..],
            [b'0'..=b'9' | b'.' | b'-', ..] => return Err(self.unexpected()),
            _ => {}
        }
        Ok(true)
    }

    fn factor(&mut self) -> Result<Factor> {
        self.depth += 1;
        if self.depth > limits::DEPTH {
            return Err(Error::too_deep());
        }
        self.skip_space();
        let factor = match self.rest.as_bytes().first() {
            Some(b'(') => self.bracket(")"),
            Some(b'[') => self.bracket("]"),
            Some(b'{') => self.braces(),
            Some(b'0'..=b'9') => self.number(),
            _ => self.named(),
        };
        self.depth -= 1;
        factor
    }

    fn bracket(&mut self, close: &str) -> Result<Factor> {
        self.rest = &self.rest[1..];
        self.quotient().and_then(|inner| self.close(&inner, close))
    }

    /// Reads the end of a bracket that holds `inner`, and any exponent.
    fn close(&mut self, inner: &Size, close: &str) -> Result<Factor> {
        if !self.eat(close) {
            return Err(Error::invalid(format!("a `{close}` is missing")));
        }
        self.previous = None;
        let power = self.exponent()?.unwrap_or(Exponent::ONE);
        let shape = if power.numerator() < 0 { Shape::NegativePower } else { Shape::Bracket };
        Ok(Factor { size: inner.pow(power)?, shape })
    }

    /// Reads braces that stand alone. They hold either a unit, as in `{m}/{s}`, or the thing that
    /// is counted, as in `{cells}/L`.
    fn braces(&mut self) -> Result<Factor> {
        let (before, below) = (self.rest, self.below);
        match self.bracket("}") {
            Err(error) if !error.is_limit() => {
                (self.rest, self.below) = (before, below);
                let note = self.note().filter(|note| !note.contains('{')).ok_or(error)?;
                self.warnings.push(Form::Counted.warning(note));
                self.exponent()?;
                Ok(Factor { size: Size::ONE, shape: Shape::Other })
            }
            unit => unit,
        }
    }

    /// Consumes and returns a note in braces.
    fn note(&mut self) -> Option<&'a str> {
        let (note, rest) = self.rest.strip_prefix('{')?.split_once('}')?;
        self.rest = rest;
        Some(note)
    }

    /// A factor such as the `100` of `L/100 km`.
    fn number(&mut self) -> Result<Factor> {
        let start = self.rest;
        let digits = self.digits();
        if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] =
            self.rest.as_bytes()
        {
            self.rest = self.rest[2..].trim_start_matches(|c: char| c.is_ascii_digit());
        }
        let scale = Scale::decimal(&start[..start.len() - self.rest.len()])
            .ok_or_else(|| Error::invalid("zero is not a unit").help("a pure number is `1`"))?;
        // UCUM writes a power of ten as `10*3`.
        let power = match (digits, self.rest.as_bytes()) {
            ("10", [b'*', b'0'..=b'9', ..] | [b'*', b'+' | b'-', b'0'..=b'9', ..]) => {
                self.rest = &self.rest[1..];
                self.signed()?
            }
            _ => self.exponent()?.unwrap_or(Exponent::ONE),
        };
        Ok(Factor { size: Size::ONE.scaled(scale.pow(power)), shape: Shape::Number })
    }

    /// `^2`, `**-1`, `^(1/2)`, a bare `2` or `-1` as in `m2 s-1`, or `squared`.
    fn exponent(&mut self) -> Result<Option<Exponent>> {
        let spaced = self.rest.trim_ascii_start();
        if let Some(rest) = spaced.strip_prefix('^').or_else(|| spaced.strip_prefix("**")) {
            self.rest = rest.trim_ascii_start();
            return self.explicit_exponent().map(Some);
        }
        match (self.rest.as_bytes(), spaced.as_bytes()) {
            ([b'1'..=b'9', ..] | [b'0', b'.', ..], _) | (_, [b'-' | b'+', b'0'..=b'9', ..]) => {
                self.rest = spaced;
                self.signed().map(Some)
            }
            ([b' ', ..], _) if self.eat_keyword("squared") => Ok(Some(Exponent::whole(2))),
            ([b' ', ..], _) if self.eat_keyword("cubed") => Ok(Some(Exponent::whole(3))),
            _ => Ok(None),
        }
    }

    fn explicit_exponent(&mut self) -> Result<Exponent> {
        if self.eat("(") {
            let (inner, rest) =
                self.rest.split_once(')').ok_or_else(|| Error::invalid("a `)` is missing"))?;
            self.rest = rest;
            return inner.replace(' ', "").parse();
        }
        let numerator = self.signed()?;
        // A single digit after the slash makes a fractional exponent. More digits make a division,
        // as in `m^3/100 km`.
        if let [b'/', digit @ b'2'..=b'9', after @ ..] = self.rest.as_bytes()
            && !after.first().is_some_and(u8::is_ascii_digit)
        {
            self.rest = &self.rest[2..];
            let fraction = numerator.over(Exponent::whole(i32::from(digit - b'0')))?;
            self.warnings.push(Form::FractionalPower.warning(&format!("^{fraction}")));
            return Ok(fraction);
        }
        Ok(numerator)
    }

    fn signed(&mut self) -> Result<Exponent> {
        let negative = self.eat("-");
        if !negative {
            self.eat("+");
        }
        let value = match self.digits().as_bytes() {
            [] => return Err(Error::invalid("an exponent must be a number")),
            [digit] => Exponent::whole(i32::from(digit - b'0')),
            digits => String::from_utf8_lossy(digits).parse().map_err(|_| Error::overflow())?,
        };
        Ok(if negative { value.negated() } else { value })
    }

    /// Digits, with a decimal point only if more digits follow it.
    fn digits(&mut self) -> &'a str {
        let count = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
        let mut length = count(self.rest);
        if let Some(fraction) = self.rest[length..].strip_prefix('.').map(count).filter(|n| *n > 0)
        {
            length += 1 + fraction;
        }
        let (digits, rest) = self.rest.split_at(length);
        self.rest = rest;
        digits
    }
}
