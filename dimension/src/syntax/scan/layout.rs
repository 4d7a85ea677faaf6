//! What surrounds and arranges an equation: delimiters, environments, spacing, remarks.

use super::Scanner;
use crate::span::Extent;
use crate::syntax::lexeme::Lex;
use crate::syntax::marks::Marks;
use crate::syntax::notes::Mode;
use crate::syntax::token::{Bracket, Break, Gap, Kind, Relation};
use crate::{Error, Result, text};

/// The extent of the text, without the `**…**` that may enclose all of it.
pub(super) fn without_emphasis(source: &str) -> Extent {
    let trimmed = source.trim_ascii();
    if trimmed.len() > 4 && trimmed.starts_with("**") && trimmed.ends_with("**") {
        let start = source.len() - source.trim_ascii_start().len() + 2;
        return Extent::new(start, start + trimmed.len() - 4);
    }
    Extent::new(0, source.len())
}

impl<'a> Scanner<'a, '_> {
    /// Reads a line break, which inside a LaTeX display is normally only a space.
    ///
    /// In a document, a line with its own `=` may start a new equation, because models leave out
    /// the `\\` between the rows of a display. The exception is a line that starts with a fraction,
    /// which is probably a wrapped line.
    pub(super) fn new_line(&mut self, start: usize) {
        let may_end = match self.notes.mode {
            Mode::Document => {
                self.at.rest_of_line().contains('=') && !self.at.rest().starts_with("\\frac")
            }
            _ => self.within.displays == 0,
        };
        if may_end {
            self.push(Kind::Break(Break::Soft), start);
        } else {
            self.widen_gap(Gap::Space);
        }
    }

    /// Reads a character that arranges text, such as `&` or `$`. Where it does not clearly do that,
    /// it is an error.
    pub(super) fn layout_character(&mut self, c: char, start: usize) -> Result<()> {
        let is_paired = || self.at.source.matches(c).count().is_multiple_of(2);
        match c {
            '~' if self.latex => self.widen_gap(Gap::Deliberate),
            '~' => self.push(Kind::Relation(Relation::Alike), start),
            '&' if self.latex || self.at.rest().trim_start().starts_with('=') => {
                self.push(Kind::Break(Break::Column), start);
            }
            '%' | '#' if self.is_comment(c) => {
                self.at.eat_while(|c| text::fold(c) != '\n');
                self.notes.skipped("a comment", self.at.since(start));
            }
            '$' if is_paired() => {
                if self.at.eat('$') {
                    self.display(self.within.displays == 0);
                }
                self.push(Kind::Break(Break::Soft), start);
            }
            '`' if is_paired() => {
                if self.at.eat_str("``") {
                    ["latex", "tex", "math", "python", "text"]
                        .into_iter()
                        .any(|tag| self.at.eat_str(tag));
                }
                self.push(Kind::Break(Break::Soft), start);
            }
            _ => return Err(self.not_understood(start)),
        }
        Ok(())
    }

    /// Whether `sign` starts a comment. A comment must be set apart and contain words, because in
    /// Python `%` is the remainder.
    pub(super) fn is_comment(&self, sign: char) -> bool {
        let is_prose = |word: &str| word.len() > 2;
        let stands_apart = match self.last() {
            None | Some(Kind::Break(_)) => true,
            Some(Kind::Number(_)) if sign == '%' => false,
            Some(_) => self.gap != Gap::None,
        };
        (sign == '#' || self.latex)
            && stands_apart
            && self.at.rest_of_line().split(|c: char| !c.is_alphabetic()).any(is_prose)
    }

    pub(super) fn full_stop(&mut self, start: usize) -> Result<()> {
        if self.at.eat_str("..") {
            self.push(Kind::Arbitrary, start);
            return Ok(());
        }
        match self.at.peek() {
            Some('0'..='9') => {
                self.at.position = start;
                self.number();
            }
            // Ignore the point of MATLAB's element-wise operators `.*`, `./` and `.^`.
            Some('*' | '/' | '^') => {}
            Some(' ')
                if self.gap == Gap::Space
                    && self.at.rest().trim_start().starts_with(char::is_alphabetic) =>
            {
                self.push(Kind::Times, start);
            }
            None | Some(' ' | '\n' | '\r' | '\t' | '\\' | '$' | '`') => {
                self.push(Kind::Break(Break::Hard), start)
            }
            Some(_) => {
                return Err(self.not_understood(start).help("write `*` or `·` for a product"));
            }
        }
        Ok(())
    }

    pub(super) fn layout_command(&mut self, name: &str, start: usize) -> Result<()> {
        match name {
            "!" => {}
            _ if text::is_space_command(name) => self.widen_gap(Gap::Deliberate),
            "(" | ")" | "[" | "]" => {
                self.display(matches!(name, "(" | "["));
                self.push(Kind::Break(Break::Soft), start);
            }
            "quad" | "qquad" | "hspace" | "hfill" => {
                if name == "hspace" {
                    self.at.argument()?;
                }
                self.widen_gap(Gap::Deliberate);
                if !self.annotation() {
                    self.push(Kind::Break(Break::Soft), start);
                }
            }
            "\\" | "newline" | "cr" => self.row_end(start)?,
            "begin" | "end" => self.environment(name == "begin", start)?,
            "rm" => self.within.font.upright = true,
            "bf" => self.within.font.marks = self.within.font.marks.and(Marks::VECTOR),
            "cal" => self.within.font.marks = self.within.font.marks.and(Marks::SCRIPT),
            "label" | "tag" | "color" | "textcolor" | "phantom" | "vphantom" | "hphantom" => {
                self.at.eat('*');
                self.at.argument()?;
            }
            "underbrace" | "overbrace" => {
                self.bracket_argument(Bracket::Group, start)?;
                if self.at.eat(if name == "underbrace" { '_' } else { '^' }) {
                    self.at.argument()?;
                }
            }
            "_" => self.underscore(start)?,
            "it" | "displaystyle" | "textstyle" | "nonumber" | "notag" | "limits" | "nolimits"
            | "middle" | "large" | "Large" | "small" => {}
            _ if matches!(
                name.trim_end_matches(['l', 'r', 'm']),
                "big" | "Big" | "bigg" | "Bigg"
            ) =>
            {
                let from = self.out.len();
                self.at.skip_space();
                if !self.at.rest().starts_with("\\b") && !self.at.rest().starts_with("\\B") {
                    self.step()?;
                }
                self.cover(from, start);
            }
            _ => return Err(self.not_understood(start)),
        }
        if matches!(name, "rm" | "bf" | "cal" | "it") {
            self.at.skip_space();
        }
        Ok(())
    }

    fn row_end(&mut self, start: usize) -> Result<()> {
        let command = text::command_name(self.at.rest());
        if command.len() > 2
            && (matches!(command, "frac" | "sqrt" | "cdot" | "left")
                || text::named_letter(command).is_some())
        {
            self.at.position += command.len();
            return Err(self
                .not_understood(start)
                .help("its backslash may have been escaped twice"));
        }
        // Skip the extra space that `\\[2mm]` asks for.
        if self
            .at
            .rest()
            .strip_prefix('[')
            .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
        {
            self.at.optional_argument();
        }
        self.push(Kind::Break(Break::Row), start);
        Ok(())
    }

    fn environment(&mut self, begins: bool, start: usize) -> Result<()> {
        let name = self.at.argument()?.of(self.at.source).trim_end_matches('*');
        let kind = match name {
            "equation" | "align" | "aligned" | "alignat" | "gather" | "gathered" | "split"
            | "multline" | "eqnarray" | "flalign" | "displaymath" | "math" | "subequations"
            | "array" => {
                if begins && matches!(name, "array" | "alignat") {
                    self.at.argument()?;
                }
                Kind::Break(Break::Soft)
            }
            "cases" | "dcases" | "pmatrix" | "bmatrix" => {
                let body = self.at.rest().split("\\end").next().unwrap_or_default();
                if begins && name.ends_with("matrix") && body.contains('&') {
                    return Err(Error::invalid(
                        "a matrix with more than one column cannot be checked",
                    )
                    .at(self.at.since(start)));
                }
                if begins { Kind::Open(Bracket::Rows) } else { Kind::Close(Bracket::Rows) }
            }
            _ => return Err(self.not_understood(start)),
        };
        self.display(begins);
        self.push(kind, start);
        Ok(())
    }

    fn display(&mut self, begins: bool) {
        self.within.displays =
            if begins { self.within.displays + 1 } else { self.within.displays.saturating_sub(1) };
    }

    /// Reads `\text{(Ohm's law)}` or `\text{Energy:}`, and says whether `written` was such a remark.
    pub(super) fn remark_in_text(&mut self, written: &'a str, start: usize) -> bool {
        let written = written.trim();
        if written.ends_with(':') && self.last().is_none_or(|last| matches!(last, Kind::Break(_))) {
            self.notes.skipped("a heading", self.at.since(start));
            return true;
        }
        written.starts_with(['(', '['])
            && self.at.rest_of_line().trim_matches([' ', '.', ',']).is_empty()
            && self.last().is_some_and(|last| !last.is_infix())
            && self.aside(written, self.at.since(start))
    }

    /// Reads a remark, a unit or an equation number in brackets that ends the line after `\quad`.
    fn annotation(&mut self) -> bool {
        let line = self.at.rest_of_line().trim_end_matches([' ', '.', ',']);
        let extent = Extent::new(
            self.at.position + line.len() - line.trim_start().len(),
            self.at.position + line.len(),
        );
        let written = extent.of(self.at.source);
        let is_number = written.chars().all(|c| matches!(c, '(' | ')' | '.' | '0'..='9'));
        let is_text = ["\\text", "\\mathrm"]
            .iter()
            .any(|font| written.get(1..).is_some_and(|rest| rest.trim_start().starts_with(font)));
        let is_remark = (is_number || is_text) && !written.contains(['=', '<', '>']);
        is_remark && self.last().is_some_and(|last| !last.is_infix()) && self.aside(written, extent)
    }

    /// If `written` is in brackets, emits it as an aside that covers `extent`. Returns whether it
    /// did.
    fn aside(&mut self, written: &'a str, extent: Extent) -> bool {
        let inner =
            written.strip_prefix(['(', '[']).and_then(|inner| inner.strip_suffix([')', ']']));
        if let Some(inner) = inner {
            self.at.position = extent.end as usize;
            self.emit(Lex::Aside, inner, extent.start as usize);
        }
        inner.is_some()
    }
}
