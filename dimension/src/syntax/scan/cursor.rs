//! A position in the text.

use super::latex::takes_arguments;
use crate::span::Extent;
use crate::{Error, Result, text};

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub(super) source: &'a str,
    pub(super) position: usize,
    /// Where the group being read ends.
    pub(super) limit: usize,
}

impl<'a> Cursor<'a> {
    pub(super) fn over(source: &'a str, part: Extent) -> Self {
        Self { source, position: part.start as usize, limit: part.end as usize }
    }

    pub(super) fn rest(&self) -> &'a str {
        &self.source[self.position..self.limit]
    }

    /// The next character, in its plain form.
    pub(super) fn peek(&self) -> Option<char> {
        self.rest().chars().next().map(text::fold)
    }

    pub(super) fn bump(&mut self) {
        self.position += self.rest().chars().next().map_or(0, char::len_utf8);
    }

    pub(super) fn eat(&mut self, c: char) -> bool {
        let found = self.peek() == Some(c);
        if found {
            self.bump();
        }
        found
    }

    pub(super) fn eat_str(&mut self, prefix: &str) -> bool {
        let found = self.rest().starts_with(prefix);
        if found {
            self.position += prefix.len();
        }
        found
    }

    /// Consumes and returns the characters that `is_part` accepts.
    pub(super) fn eat_while(&mut self, is_part: impl Fn(char) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.find(|c| !is_part(c)).unwrap_or(rest.len());
        self.position += length;
        &rest[..length]
    }

    pub(super) fn skip_space(&mut self) {
        self.eat_while(char::is_whitespace);
    }

    pub(super) fn since(&self, start: usize) -> Extent {
        Extent::new(start, self.position)
    }

    /// Consumes one LaTeX argument, which is a brace group, a command or a character. Returns its
    /// content.
    pub(super) fn argument(&mut self) -> Result<Extent> {
        self.skip_space();
        let start = self.position;
        if let Some((content, length)) = text::braced(self.rest()) {
            self.position += length;
            // Strip a second pair of braces too, because equation editors double them.
            let is_doubled = text::braced(content).is_some_and(|(_, inner)| inner == content.len());
            let skip = 1 + usize::from(is_doubled);
            return Ok(Extent::new(start + skip, self.position - skip));
        }
        let c = self.peek();
        self.bump();
        match c {
            Some('{') => {
                let error = Error::invalid("this `{` is never closed").at(self.since(start));
                self.position = self.limit;
                Err(error)
            }
            None | Some('}') => Err(Error::invalid("an argument is missing").at(self.since(start))),
            Some('\\') => {
                let name = text::command_name(self.rest());
                self.position += name.len();
                for _ in 0..takes_arguments(name) {
                    self.skip_space();
                    let rest = self.rest();
                    let command =
                        rest.strip_prefix('\\').map(|name| 1 + text::command_name(name).len());
                    match text::braced(rest).map(|(_, length)| length).or(command) {
                        Some(length) => self.position += length,
                        None => self.bump(),
                    }
                }
                Ok(self.since(start))
            }
            Some(_) => Ok(self.since(start)),
        }
    }

    pub(super) fn optional_argument(&mut self) -> Option<Extent> {
        let length = self.rest().strip_prefix('[')?.find(']')?;
        self.position += length + 2;
        Some(Extent::new(self.position - length - 1, self.position - 1))
    }

    /// The rest of this line or row, cut off at the greatest length that a remark can have.
    pub(super) fn rest_of_line(&self) -> &'a str {
        const LONGEST: usize = 200;
        let rest = self.rest();
        let rest = &rest[..rest.floor_char_boundary(LONGEST)];
        let ends = ["\n", "$", "\\\\", "\\]", "\\)", "\\end", "\\label", "\\tag"];
        &rest[..ends.iter().filter_map(|end| rest.find(end)).min().unwrap_or(rest.len())]
    }
}
