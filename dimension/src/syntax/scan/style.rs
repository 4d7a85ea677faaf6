//! Braces, fonts and accents, which change how a name looks and seldom what it means.

use super::Scanner;
use super::latex::symbol;
use crate::span::Extent;
use crate::syntax::lexeme::{Face, Font, Lex, Style, closing};
use crate::syntax::marks::Marks;
use crate::syntax::token::{Bracket, Gap, Kind};
use crate::{Error, Result, text};

/// What a font or accent command does to its argument.
pub(super) fn font(command: &str) -> Option<Font> {
    let marks = match command {
        _ if text::is_upright_font(command) => {
            return Some(Font { upright: true, marks: Marks::NONE });
        }
        "mathit" | "textit" | "mathsf" | "textsf" | "mathtt" | "texttt" | "mathnormal"
        | "mathbb" | "underline" | "cancel" | "mathop" | "ensuremath" => Marks::NONE,
        "vec" | "overrightarrow" | "mathbf" | "textbf" | "boldsymbol" | "bm" | "pmb" | "vb"
        | "va" => Marks::VECTOR,
        "hat" | "widehat" | "vu" => Marks::HAT,
        "bar" | "overline" => Marks::BAR,
        "tilde" | "widetilde" => Marks::TILDE,
        "mathcal" | "mathscr" | "mathfrak" => Marks::SCRIPT,
        "dot" => Marks::DOT,
        "ddot" => Marks::dotted(2),
        "dddot" => Marks::dotted(3),
        _ => return None,
    };
    Some(Font { upright: false, marks })
}

/// The accent that an equation editor means when it puts `sign` over a name.
fn stacked_accent(sign: &str) -> Option<Marks> {
    let dots = sign.replace(r"\cdot", ".").replace(r"\bullet", ".").replace(['·', '˙'], ".");
    Some(match dots.as_str() {
        "." => Marks::DOT,
        ".." | "¨" => Marks::dotted(2),
        "..." => Marks::dotted(3),
        r"\to" | r"\rightarrow" | r"\rightharpoonup" | "→" => Marks::VECTOR,
        r"\wedge" | "^" => Marks::HAT,
        r"\sim" | "~" => Marks::TILDE,
        "-" | "¯" => Marks::BAR,
        _ => return None,
    })
}

/// Whether a group holds arithmetic, and so must keep its brackets.
fn has_operators(content: &str) -> bool {
    let outside_subscript =
        content.split_once("_{").filter(|(_, label)| label.find('}') == Some(label.len() - 1));
    let content = outside_subscript.map_or(content, |(name, _)| name);
    content.contains(['+', '-', '−', '/', '=', '^', '*', '(', '<', '>'])
        || content.contains("\\frac")
        || content.contains("\\pm")
}

impl Scanner<'_, '_> {
    /// Reads braces that are not an argument. Around one name, as in `{\rm d}x`, they mean nothing.
    pub(super) fn brace_group(&mut self, start: usize) -> Result<()> {
        self.at.position = start;
        let content = self.at.argument()?;
        let inner = content.of(self.at.source).trim();
        let command = inner.strip_prefix('\\').map(text::command_name);
        if inner.starts_with("\\left(") && inner.ends_with("\\right)") {
            return self.braced_brackets(content, start);
        }
        if command == Some("rm") {
            return self.styled(content, Face::Text, start);
        }
        let switches_font = command.is_some_and(|name| {
            matches!(name, "bf" | "it" | "cal")
                || font(name).is_some()
                || name.len() + 1 == inner.len()
        });
        // Equation editors write `d^2x` as `{d^2}x`.
        let power = inner
            .strip_prefix("\\partial")
            .or_else(|| inner.strip_prefix(|c: char| c.is_ascii_alphabetic()));
        let is_raised_letter = power
            .is_some_and(|power| matches!(power.trim().as_bytes(), [b'^', b'0'..=b'9']))
            && !self.at.rest().starts_with(['^', '_']);
        if is_raised_letter
            || inner.chars().count() <= 1
            || (switches_font && !has_operators(inner))
        {
            let style = Style { face: Face::Other, has_operators: false };
            return self.between([Lex::Style(style), Lex::StyleEnd(style)], content, start);
        }
        self.bracketed(content, Bracket::Group, start)
    }

    /// Reads `{\left(t \right)}`. If its only space is the one before `\right`, the brackets hold a
    /// function's arguments, because that is how SymPy prints them.
    fn braced_brackets(&mut self, content: Extent, start: usize) -> Result<()> {
        let (open, written) = (self.out.len(), content.of(self.at.source));
        self.bracketed(content, Bracket::Group, start)?;
        let close = self.out.len() - 1;
        if closing(&self.out, open + 1) == Some(close - 1) {
            let is_call = written.ends_with(" \\right)") && !written.starts_with("\\left( ");
            let bracket = if is_call { Bracket::Arguments } else { Bracket::Round };
            (self.out[open].kind, self.out[open].gap) =
                (Lex::Token(Kind::Open(bracket)), Gap::None);
            self.out[close].kind = Lex::Token(Kind::Close(bracket));
            self.out.remove(close - 1);
            self.out.remove(open + 1);
        }
        Ok(())
    }

    fn styled(&mut self, content: Extent, face: Face, start: usize) -> Result<()> {
        let style = Style { face, has_operators: has_operators(content.of(self.at.source)) };
        self.between([Lex::Style(style), Lex::StyleEnd(style)], content, start)
    }

    pub(super) fn font_group(&mut self, command: &str, font: Font, start: usize) -> Result<()> {
        self.at.eat('*');
        let content = self.at.argument()?;
        if font.marks.dots > 0 {
            return self.dotted(content, font.marks.dots, start);
        }
        let face = match command {
            "operatorname" => Face::Operator,
            _ if font.upright || command.starts_with("text") => Face::Text,
            _ => Face::Other,
        };
        if face == Face::Text && self.remark_in_text(content.of(self.at.source), start) {
            return Ok(());
        }
        let outside = self.within.font;
        self.within.font =
            Font { upright: outside.upright || font.upright, marks: outside.marks.and(font.marks) };
        self.styled(content, face, start)?;
        self.within.font = outside;
        Ok(())
    }

    /// Puts dots on the first letter of a name. Dots over an expression divide the whole expression
    /// by time.
    fn dotted(&mut self, content: Extent, dots: u8, start: usize) -> Result<()> {
        if has_operators(content.of(self.at.source)) {
            self.push(Kind::Open(Bracket::Group), start);
            self.grouped(content)?;
            self.push(Kind::Rate(dots), start);
            self.push(Kind::Close(Bracket::Group), start);
            return Ok(());
        }
        let from = self.out.len();
        self.styled(content, Face::Other, start)?;
        let Some(letter) = self.out[from..].iter_mut().find(|lexeme| lexeme.is_letter()) else {
            return Err(Error::invalid("this dot stands over no name").at(self.at.since(start)));
        };
        letter.font.marks = letter.font.marks.and(Marks::dotted(dots));
        Ok(())
    }

    /// Reads `\overset`. Anything over a relation is a remark, as in `\overset{!}{=}`. Over
    /// anything else, only a known accent is accepted, because skipping a dot would hide a
    /// derivative.
    pub(super) fn overset(&mut self, start: usize) -> Result<()> {
        let above = self.at.argument()?.of(self.at.source).replace(' ', "");
        let (resume, below) = (self.at.position, self.at.argument()?.of(self.at.source).trim());
        let is_relation = match below.strip_prefix('\\') {
            Some(command) => matches!(symbol(command), Some(Kind::Relation(_) | Kind::Break(_))),
            None => !below.contains(char::is_alphanumeric),
        };
        if is_relation {
            self.at.position = resume;
            return Ok(());
        }
        let marks = stacked_accent(&above).ok_or_else(|| self.not_understood(start))?;
        self.at.position = resume;
        self.font_group("overset", Font { upright: false, marks }, start)
    }
}
