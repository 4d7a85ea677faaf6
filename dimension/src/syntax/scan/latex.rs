//! LaTeX commands that carry meaning. Those that style or arrange text are in `style` and `layout`.

use super::Scanner;
use super::style::font;
use crate::syntax::function::Function;
use crate::syntax::lexeme::{Lex, Operator};
use crate::syntax::marks::Marks;
use crate::syntax::token::{Bracket, Break, DStyle, Gap, Kind, Relation};
use crate::{Result, text};

/// The token for a command that takes no arguments.
pub(super) fn symbol(command: &str) -> Option<Kind> {
    Some(match command {
        "cdot" | "cdotp" | "times" | "ast" | "bullet" | "wedge" | "otimes" | "cross" | "vdot" => {
            Kind::Times
        }
        "over" => Kind::Over,
        "pm" | "mp" | "parallel" => Kind::Beside,
        "angle" => Kind::Function(Function::OF_NUMBERS),
        "equiv" | "coloneqq" | "triangleq" => Kind::Relation(Relation::Equal),
        "approx" | "simeq" | "cong" | "doteq" | "approxeq" => Kind::Relation(Relation::Near),
        "le" | "leq" | "leqslant" | "ll" | "lt" => Kind::Relation(Relation::Less),
        "ge" | "geq" | "geqslant" | "gg" | "gt" => Kind::Relation(Relation::Greater),
        "sim" | "ne" | "neq" | "lesssim" | "gtrsim" => Kind::Relation(Relation::Alike),
        "propto" => Kind::Relation(Relation::Proportional),
        "{" | "lbrace" => Kind::Open(Bracket::Curly),
        "}" | "rbrace" => Kind::Close(Bracket::Curly),
        "lbrack" => Kind::Open(Bracket::Square),
        "rbrack" => Kind::Close(Bracket::Square),
        "langle" => Kind::Open(Bracket::Angle),
        "rangle" => Kind::Close(Bracket::Angle),
        "lvert" | "lVert" => Kind::Open(Bracket::Bars),
        "rvert" | "rVert" => Kind::Close(Bracket::Bars),
        "lfloor" | "lceil" => Kind::Open(Bracket::Floor),
        "rfloor" | "rceil" => Kind::Close(Bracket::Floor),
        "|" | "vert" | "Vert" | "mid" => Kind::Bar,
        "infty" => Kind::Any,
        "dots" | "ldots" | "cdots" => Kind::Arbitrary,
        "dd" | "diff" | "dif" | "dbar" | "dj" => {
            Kind::LetterD { variable: None, style: DStyle::Certain }
        }
        "grad" | "curl" | "divergence" => Kind::Nabla(1),
        "laplacian" | "Box" | "square" => Kind::Nabla(2),
        "Rightarrow" | "Longrightarrow" | "implies" | "iff" | "Leftrightarrow"
        | "Longleftrightarrow" | "therefore" => Kind::Break(Break::Hard),
        "to" | "rightarrow" | "longrightarrow" => Kind::Break(Break::Arrow),
        "Im" => Kind::Function(Function::Same),
        _ => return None,
    })
}

/// How many arguments belong to a command that is itself an argument, as in `x^\frac12`.
pub(super) fn takes_arguments(command: &str) -> usize {
    match command {
        "frac" | "tfrac" | "dfrac" => 2,
        _ => usize::from(command == "sqrt" || font(command).is_some()),
    }
}

impl<'a> Scanner<'a, '_> {
    pub(super) fn command(&mut self, start: usize) -> Result<()> {
        let name = text::command_name(self.at.rest());
        self.at.position += name.len();
        if let Some(font) = font(name) {
            return self.font_group(name, font, start);
        }
        match name {
            "frac" | "dfrac" | "tfrac" | "cfrac" | "nicefrac" | "sfrac" => {
                self.push(Kind::Fraction, start);
                self.group_argument()?;
                self.group_argument()
            }
            "sqrt" => self.root(start),
            "boxed" | "fbox" => self.bracket_argument(Bracket::Group, start),
            "abs" | "norm" | "expval" => self.bracket_argument(Bracket::Bars, start),
            "in" => self.membership(start),
            "overset" | "stackrel" => self.overset(start),
            "left" | "right" => self.delimiter(name == "left", start),
            "dv" | "odv" | "pdv" => self.derivative_macro(start),
            "SI" | "qty" | "si" | "unit" | "num" => self.siunitx(name, start),
            "binom" => (0..2).try_for_each(|_| {
                self.push(Kind::Function(Function::OF_NUMBERS), start);
                self.group_argument()
            }),
            _ => self.lone_command(name, start),
        }
    }

    /// Reads a command that takes no arguments.
    fn lone_command(&mut self, name: &'a str, start: usize) -> Result<()> {
        let (kind, spelling) = match name {
            "sum" => (Lex::Operator(Operator::Sum), name),
            "prod" => (Lex::Operator(Operator::Product), name),
            "int" | "iint" | "iiint" | "oint" | "oiint" | "oiiint" => {
                (Lex::Operator(Operator::Integral), name)
            }
            "lim" => (Lex::Operator(Operator::Limit), name),
            "partial" => (Lex::Operator(Operator::Partial), name),
            "nabla" => (Lex::Operator(Operator::Nabla), name),
            "div" if self.is_divergence() => (Lex::Token(Kind::Nabla(1)), name),
            "div" => (Lex::Token(Kind::Slash), name),
            "imath" | "jmath" => (Lex::Letters, &name[..1]),
            "prime" => (Lex::Mark(Marks::PRIME), name),
            "degree" | "textdegree" => (Lex::Degree, name),
            "%" => (Lex::UnitSign, name),
            "AA" => (Lex::UnitSign, "Å"),
            "Re" | "Pr" => (Lex::Symbol, name),
            // `\varphi` keeps its name, because the declarations may tell it from `\phi`.
            _ if let Some((_, plain)) = text::named_letter(name) => {
                (Lex::Symbol, if name.starts_with("var") { name } else { plain })
            }
            _ => match symbol(name).or_else(|| Function::called(name).map(Kind::Function)) {
                Some(kind) => (Lex::Token(kind), name),
                None => return self.layout_command(name, start),
            },
        };
        self.emit(kind, spelling, start);
        Ok(())
    }

    /// Whether `\div` means the divergence, as it does in LaTeX's physics package. It cannot mean
    /// division if no operand comes before it, or if a vector comes after it.
    fn is_divergence(&self) -> bool {
        let has_dividend = self.last().is_some_and(|last| {
            !last.is_infix() && !matches!(last, Kind::Open(_) | Kind::Break(_))
        });
        let next = self.at.rest().trim_start().strip_prefix('\\').map(text::command_name);
        !has_dividend || next.and_then(font).is_some_and(|font| font.marks.has(Marks::VECTOR))
    }

    fn group_argument(&mut self) -> Result<()> {
        let content = self.at.argument()?;
        self.grouped(content)
    }

    /// Reads the argument of the command at `start` as if it stood in brackets.
    pub(super) fn bracket_argument(&mut self, bracket: Bracket, start: usize) -> Result<()> {
        let content = self.at.argument()?;
        self.bracketed(content, bracket, start)
    }

    /// Reads the siunitx commands `\SI{9.81}{m/s^2}`, `\si{m}` and `\num{3e8}`.
    fn siunitx(&mut self, command: &str, start: usize) -> Result<()> {
        self.at.optional_argument();
        let from = self.out.len();
        if matches!(command, "SI" | "qty" | "num") {
            let value = self.at.argument()?;
            let is_plain =
                !value.of(self.at.source).get(1..).unwrap_or_default().contains([' ', '\\', '+']);
            if is_plain { self.group(value) } else { self.grouped(value) }?;
        }
        if command != "num" {
            let unit = self.at.argument()?;
            self.emit(Lex::Unit, unit.of(self.at.source), unit.start as usize);
        }
        self.cover(from, start);
        Ok(())
    }

    /// Extends the lexemes from index `from` on, so that together they cover the text from `start`
    /// to the current position.
    pub(super) fn cover(&mut self, from: usize, start: usize) {
        if let Some(first) = self.out.get_mut(from) {
            first.extent.start = start as u32;
        }
        if let Some(last) = self.out[from..].last_mut() {
            last.extent.end = self.at.position as u32;
        }
    }

    fn root(&mut self, start: usize) -> Result<()> {
        if self.at.rest().trim_start().starts_with('(') {
            self.push(Kind::Radical(2), start);
            return Ok(());
        }
        let degree = self.at.optional_argument();
        self.push(Kind::Root { indexed: degree.is_some() }, start);
        if let Some(degree) = degree {
            self.grouped(degree)?;
        }
        self.group_argument()
    }

    /// Reads the bracket after `\left` or `\right`.
    fn delimiter(&mut self, opens: bool, start: usize) -> Result<()> {
        let sign = self.at.argument()?.of(self.at.source);
        let bracket = match sign.strip_prefix('\\').map_or_else(|| Self::bracket_sign(sign), symbol)
        {
            Some(Kind::Open(bracket) | Kind::Close(bracket)) => bracket,
            Some(Kind::Bar) => Bracket::Bars,
            _ => return Err(self.not_understood(start)),
        };
        if opens && bracket == Bracket::Round {
            // Ignore a space before `\left(`, because `x \left( t \right)` is typeset without one.
            self.gap = Gap::None;
        }
        self.push(if opens { Kind::Open(bracket) } else { Kind::Close(bracket) }, start);
        Ok(())
    }

    fn bracket_sign(sign: &str) -> Option<Kind> {
        Some(Kind::Open(match sign {
            "(" | ")" => Bracket::Round,
            "[" | "]" => Bracket::Square,
            "<" | ">" | "⟨" | "⟩" => Bracket::Angle,
            "|" => Bracket::Bars,
            "." => Bracket::Blank,
            _ => return None,
        }))
    }

    /// The physics package's `\dv[2]{x}{t}`, `\dv{t}` and `\pdv{f}{x}{y}`.
    fn derivative_macro(&mut self, start: usize) -> Result<()> {
        let order = self.at.optional_argument();
        let mut parts = vec![self.at.argument()?];
        while parts.len() < 3 && self.at.rest().starts_with('{') {
            parts.push(self.at.argument()?);
        }
        self.push(Kind::Open(Bracket::Group), start);
        if parts.len() > 1 {
            self.grouped(parts.remove(0))?;
        }
        for variable in parts {
            self.push(Kind::Per, start);
            self.grouped(variable)?;
            if let Some(order) = order {
                self.push(Kind::Caret, start);
                self.grouped(order)?;
            }
        }
        self.push(Kind::Close(Bracket::Group), start);
        Ok(())
    }
}
