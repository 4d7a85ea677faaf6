//! Tables from plain text, Markdown, CSV or TSV.

use alloc::format;
use alloc::vec::Vec;
use core::str::FromStr;

use crate::error::quoted;
use crate::tables::NAMED;
use crate::value::is_blank;
use crate::{BinaryTable, Connective, Error, Result, Tables, UnaryTable, Value};

/// Reads one row of 8 values, in the forms that [`BinaryTable`] reads. An optional header line
/// gives the order of the columns.
impl FromStr for UnaryTable {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let table = grid_lines(text).and_then(|lines| read_unary(&lines));
        table.map_err(|error| error.context("cannot read the table"))
    }
}

/// Reads 8 rows of 8 values from plain text, Markdown, CSV or TSV.
///
/// The header line and the label at the start of each row are optional. If they are present, rows
/// and columns may come in any order. A caption above the table, blank lines, horizontal rules,
/// code fences and lines that start with `#` are skipped. The text may be up to 1 MiB long.
impl FromStr for BinaryTable {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let table = grid_lines(text).and_then(|lines| read_binary(&lines));
        table.map_err(|error| error.context("cannot read the table"))
    }
}

/// Reads `standard` or `lean`, in any letter case, or three tables with `not`, `and` and `or` in
/// their corners, in the forms that [`BinaryTable`] reads.
impl FromStr for Tables {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let word = text.trim_matches(is_blank);
        if word.contains(['\n', '\r']) {
            return read_tables(text).map_err(|error| error.context("cannot read the tables"));
        }
        let found = NAMED.into_iter().find(|(name, _)| name.eq_ignore_ascii_case(word));
        found.map(|(_, tables)| tables).ok_or_else(|| {
            Error::invalid(format!("unknown tables {}: expected standard or lean", quoted(word)))
        })
    }
}

/// A line that holds cells.
pub(crate) struct Line<'a> {
    number: usize,
    pub(crate) text: &'a str,
    pub(crate) cells: Vec<&'a str>,
}

impl Line<'_> {
    /// Whether the line is a caption, which means that it has fewer than four values. A damaged
    /// header or row still has more, so it is reported and not skipped.
    fn is_caption(&self) -> bool {
        self.cells.iter().filter(|cell| cell.parse::<Value>().is_ok()).count() < 4
    }

    pub(crate) fn error(&self, cause: Error) -> Error {
        cause.context(format_args!("line {}", self.number))
    }

    pub(crate) fn values(&self, cells: &[&str]) -> Result<Vec<Value>> {
        cells.iter().map(|cell| cell.parse().map_err(|cause| self.error(cause))).collect()
    }
}

/// Reads the tables of NOT, AND and OR, in any order. Each starts at a header that names it.
fn read_tables(text: &str) -> Result<Tables> {
    let lines = grid_lines(text)?;
    let title = |line: &Line<'_>| line.cells[0].parse::<Connective>();
    let (mut not, mut and, mut or) = (None, None, None);
    for mut section in lines.chunk_by(|_, next| next.is_caption() || title(next).is_err()) {
        let header = &section[0];
        // Drop any captions at the end of the section, since they belong to the next table.
        while let [rest @ .., last] = section
            && last.is_caption()
        {
            section = rest;
        }
        let connective = title(header).map_err(|cause| header.error(cause))?;
        // A header with a misspelled title does not start a section, so it shows up here, just after
        // the last row of the table before it.
        let height = if connective == Connective::Not { 2 } else { 9 };
        if let Some(next) = section.get(height)
            && !next.is_caption()
            && next.cells[0].parse::<Value>().is_err()
        {
            title(next).map_err(|cause| next.error(cause))?;
        }
        let within = |cause: Error| cause.context(format_args!("the \"{connective}\" table"));
        let is_repeat = match connective {
            Connective::Not => not.replace(read_unary(section).map_err(within)?).is_some(),
            Connective::And => and.replace(read_binary(section).map_err(within)?).is_some(),
            Connective::Or => or.replace(read_binary(section).map_err(within)?).is_some(),
            Connective::Implies => {
                return Err(header.error(Error::invalid(
                    "\"implies\" cannot have a table, because it is always (not a) or b",
                )));
            }
        };
        if is_repeat {
            return Err(header.error(Error::invalid(format!("a second \"{connective}\" table"))));
        }
    }
    let missing =
        |name: &str| Error::invalid(format!("no table has \"{name}\" in its top-left corner"));
    Ok(Tables::new(
        not.ok_or_else(|| missing("not"))?,
        and.ok_or_else(|| missing("and"))?,
        or.ok_or_else(|| missing("or"))?,
    ))
}

fn read_unary(lines: &[Line<'_>]) -> Result<UnaryTable> {
    let (columns, line) = match lines {
        [header, line] => (read_header(header)?, line),
        [line] => (Value::ALL.to_vec(), line),
        other => {
            let count = other.len();
            let cause = format!("expected 1 line of values, or 2 with a header, but found {count}");
            return Err(Error::invalid(cause));
        }
    };
    let values = line.values(&line.cells)?;
    if values.len() != 8 {
        let cause = format!("expected 8 values, found {} cells", values.len());
        return Err(line.error(Error::invalid(cause)));
    }
    Ok(UnaryTable::new(in_table_order(&columns, &values)))
}

fn read_binary(lines: &[Line<'_>]) -> Result<BinaryTable> {
    let (columns, body) = match lines {
        [header, body @ ..] if body.len() == 8 => (read_header(header)?, body),
        [header, body @ ..] if body.len() == 7 && is_titled_header(header) => {
            return Err(header.error(Error::invalid("expected 8 rows below this header, found 7")));
        }
        body if body.len() == 8 => (Value::ALL.to_vec(), body),
        other => {
            let count = other.len();
            let cause =
                format!("expected 8 lines of values, or 9 with a header, but found {count}");
            return Err(Error::invalid(cause));
        }
    };
    // The first row settles whether rows have labels, so that a lost cell is never taken for a
    // missing label.
    let labelled = body[0].cells.len() > 8;
    let mut rows = [None; 8];
    for (line, position) in body.iter().zip(Value::ALL) {
        let values = line.values(&line.cells)?;
        if values.len() != 8 + usize::from(labelled) {
            let expected = if labelled { "a label and 8 values" } else { "8 values" };
            let cause = format!("expected {expected}, found {} cells", values.len());
            return Err(line.error(Error::invalid(cause)));
        }
        let label = if labelled { values[0] } else { position };
        let row = in_table_order(&columns, &values[usize::from(labelled)..]);
        if rows[label.index()].replace(row).is_some() {
            return Err(line.error(Error::invalid(format!("a second row for {label}"))));
        }
    }
    // Eight rows with different labels have filled every slot.
    Ok(BinaryTable::new(rows.map(|row| row.unwrap_or(Value::ALL))))
}

/// Whether the line can only be a header, because it has a title before its column labels.
fn is_titled_header(line: &Line<'_>) -> bool {
    line.cells[0].parse::<Value>().is_err() && read_header(line).is_ok()
}

/// Reads the column labels, which are the last eight cells. Any cells before them are the title.
fn read_header(line: &Line<'_>) -> Result<Vec<Value>> {
    let cells = &line.cells[line.cells.len().saturating_sub(8)..];
    let labels: Result<Vec<Value>> = cells.iter().map(|cell| cell.parse()).collect();
    let labels = labels
        .map_err(|cause| line.error(cause.context("a header must end with its 8 column labels")))?;
    match Value::ALL.into_iter().find(|value| !labels.contains(value)) {
        Some(value) => Err(line.error(Error::invalid(format!("the header lacks {value}")))),
        None => Ok(labels),
    }
}

fn in_table_order(columns: &[Value], values: &[Value]) -> [Value; 8] {
    let mut row = Value::ALL;
    for (column, &value) in columns.iter().zip(values) {
        row[column.index()] = value;
    }
    row
}

/// The lines from the first header or row on. There is at least one.
fn grid_lines(text: &str) -> Result<Vec<Line<'_>>> {
    if text.len() > 1 << 20 {
        return Err(Error::limit("the text is longer than 1 MiB"));
    }
    let lines: Vec<_> = lines_with_cells(text).skip_while(Line::is_caption).collect();
    if lines.is_empty() {
        return Err(Error::invalid("no line holds a row of names, symbols or letters of values"));
    }
    Ok(lines)
}

pub(crate) fn is_separator(c: char) -> bool {
    is_blank(c) || "|│,;\"'“”‘’`*\x1a".contains(c)
}

/// The lines of `text` with their cells, without blank lines, horizontal rules, code fences and
/// comments.
pub(crate) fn lines_with_cells(text: &str) -> impl Iterator<Item = Line<'_>> {
    let is_rule = |cell: &&str| cell.chars().all(|c| "-+=:─┼".contains(c));
    let ending = if text.contains('\n') { '\n' } else { '\r' };
    (1..)
        .zip(text.split(ending))
        .map(|(number, line)| (number, line.trim_matches(is_blank)))
        .filter(|(_, text)| !text.starts_with('#') && !text.starts_with("```"))
        .map(move |(number, text)| Line {
            number,
            text,
            cells: text.split(is_separator).filter(|c| !is_rule(c)).collect(),
        })
        .filter(|line| !line.cells.is_empty())
}
