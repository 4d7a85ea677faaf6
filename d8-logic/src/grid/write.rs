//! Tables as plain text and as Markdown.

use alloc::format;
use alloc::string::String;

use crate::{BinaryTable, Tables, UnaryTable, Value};

impl UnaryTable {
    /// The table in the letters `T F B N I Z W S`, with `title` in its corner.
    pub fn to_text(&self, title: &str) -> String {
        text_grid(title, [(' ', self.cells())])
    }

    /// The table as Markdown, with `title` in its corner.
    pub fn to_markdown(&self, title: &str) -> String {
        markdown_grid(title, [("", self.cells())])
    }
}

impl BinaryTable {
    /// The table in the letters `T F B N I Z W S`, with `title` in its corner.
    pub fn to_text(&self, title: &str) -> String {
        text_grid(title, Value::ALL.map(Value::letter).into_iter().zip(self.rows()))
    }

    /// The table as Markdown, with `title` in its corner.
    pub fn to_markdown(&self, title: &str) -> String {
        markdown_grid(title, Value::ALL.map(Value::name).into_iter().zip(self.rows()))
    }
}

impl Tables {
    /// The tables of NOT, AND and OR, in the letters `T F B N I Z W S`.
    pub fn to_text(&self) -> String {
        [self.not().to_text("not"), self.and().to_text("and"), self.or().to_text("or")].join("\n")
    }

    /// The tables of NOT, AND and OR, as Markdown.
    pub fn to_markdown(&self) -> String {
        [self.not().to_markdown("not"), self.and().to_markdown("and"), self.or().to_markdown("or")]
            .join("\n")
    }
}

fn text_grid<'a>(title: &str, rows: impl IntoIterator<Item = (char, &'a [Value; 8])>) -> String {
    let letters = |row: &[Value; 8]| row.iter().flat_map(|v| [' ', v.letter()]).collect::<String>();
    let title = on_one_line(title);
    let width = title.chars().count().max(3);
    let mut text =
        format!("{title:width$} |{}\n{:-<width$}-+{:-<16}\n", letters(&Value::ALL), "", "");
    for (label, row) in rows {
        text += &format!("{label:width$} |{}\n", letters(row));
    }
    text
}

fn markdown_grid<'a>(
    title: &str,
    rows: impl IntoIterator<Item = (&'a str, &'a [Value; 8])>,
) -> String {
    let (mut text, title) = (String::new(), on_one_line(title));
    markdown_header(&mut text, [title.as_str()].into_iter().chain(Value::ALL.map(Value::name)));
    for (label, row) in rows {
        markdown_row(&mut text, [label].into_iter().chain(row.map(Value::name)));
    }
    text
}

/// Replaces the line breaks in a title, because the extra line could not be read back as a header
/// or a row.
fn on_one_line(title: &str) -> String {
    title.replace(['\n', '\r'], " ")
}

pub(crate) fn markdown_header<'a>(text: &mut String, cells: impl Iterator<Item = &'a str> + Clone) {
    markdown_row(text, cells.clone());
    markdown_row(text, cells.map(|_| "---"));
}

pub(crate) fn markdown_row<'a>(text: &mut String, cells: impl Iterator<Item = &'a str>) {
    for cell in cells {
        text.push_str("| ");
        for c in cell.chars() {
            if matches!(c, '|' | '\\' | '_' | '*') {
                text.push('\\');
            }
            text.push(c);
        }
        text.push(' ');
    }
    text.push_str("|\n");
}
