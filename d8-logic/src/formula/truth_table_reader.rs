//! Reads back the truth tables that the crate prints.

use alloc::format;
use alloc::string::String;
use alloc::vec;
use alloc::vec::Vec;
use core::iter::Peekable;
use core::str::FromStr;

use super::machine::assignment;
use super::{Formula, TruthTable};
use crate::error::{join, quoted};
use crate::grid::{Line, is_separator, lines_with_cells};
use crate::{Error, Result, Value};

/// The longest text that is read. It is about twice the size of the largest table that the crate
/// prints.
const MAX_BYTES: usize = 256 << 20;

/// The formula and, for each variable's column, the position of that variable in the formula.
type Header = (Formula, Vec<usize>);

/// Reads a header of the variables and the formula, and then a row for each assignment, from plain
/// text, Markdown, CSV or TSV.
///
/// Rows and the variables' columns may come in any order. Captions above the header are skipped.
/// The results are not recomputed, because the text does not say which [`Tables`](crate::Tables)
/// produced them. The text may be up to 256 MiB long.
impl FromStr for TruthTable {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        read(text).map_err(|error| error.context("cannot read the truth table"))
    }
}

impl TruthTable {
    /// A table with a result for each assignment, in the order of [`rows`](Self::rows).
    #[cfg(feature = "serde")]
    pub(crate) fn from_results(formula: Formula, results: Vec<Value>) -> Result<Self> {
        let (expected, found) = (row_count(formula.variables.len())?, results.len());
        if found != expected {
            return Err(Error::invalid(format!("expected {expected} results, found {found}")));
        }
        Ok(Self { formula, results })
    }
}

fn read(text: &str) -> Result<TruthTable> {
    if text.len() > MAX_BYTES {
        return Err(Error::limit("the text is longer than 256 MiB"));
    }
    let mut lines = lines_with_cells(text).peekable();
    let (formula, slots) = find_header(&mut lines)?;
    let count = slots.len();
    let mut results = vec![None; row_count(count)?];
    for line in lines {
        let values = line.values(&line.cells)?;
        if values.len() != count + 1 {
            let cause = format!("expected {} values, found {}", count + 1, values.len());
            return Err(line.error(Error::invalid(cause)));
        }
        let digit = |(slot, value): (&usize, &Value)| value.index() << (3 * (count - 1 - slot));
        let row: usize = slots.iter().zip(&values).map(digit).sum();
        if results[row].replace(values[count]).is_some() {
            return Err(
                line.error(Error::invalid(format!("a second row for {}", describe(&formula, row))))
            );
        }
    }
    match results.iter().position(Option::is_none) {
        Some(row) => {
            Err(Error::invalid(format!("there is no row for {}", describe(&formula, row))))
        }
        None => Ok(TruthTable { formula, results: results.into_iter().flatten().collect() }),
    }
}

/// Skips any captions and reads the header.
///
/// Some lines could be either a header or a row, such as `B | B` and `TRUE | FALSE`. Such a line
/// counts as the header only if it has as many columns as the row below it.
fn find_header<'a>(lines: &mut Peekable<impl Iterator<Item = Line<'a>>>) -> Result<Header> {
    let is_row = |line: &Line<'_>| line.cells.iter().all(|cell| cell.parse::<Value>().is_ok());
    let mut fault = Error::invalid(
        "expected a header of the variables and the formula, above rows that hold only values",
    );
    while let (Some(line), Some(next)) = (lines.next(), lines.peek()) {
        match read_header(&line) {
            Ok((formula, slots)) if !is_row(&line) || slots.len() + 1 == next.cells.len() => {
                return Ok((formula, slots));
            }
            _ if is_row(&line) => break,
            Err(cause) if is_row(next) => fault = line.error(cause),
            _ => {}
        }
    }
    Err(fault)
}

fn read_header(line: &Line<'_>) -> Result<Header> {
    // The header cannot simply be split into cells, because a bar may be OR, and an apostrophe may
    // be the end of a name.
    let is_edge = |c: char| c != '\'' && is_separator(c);
    let text = line.text.replace("\\|", "|").replace("\\_", "_");
    let mut rest = text.trim_matches(is_edge);
    let mut columns: Vec<&str> = Vec::new();
    loop {
        // Every variable has a column. So the formula starts at the first point where the rest of
        // the line has no more variables than the columns read so far.
        let parsed = Formula::parse(rest);
        if let Ok(formula) = &parsed
            && formula.variables.len() <= columns.len()
        {
            return Ok((formula.clone(), slots(formula, &columns)?));
        }
        let Some((name, after)) = rest.split_once(is_edge).filter(|(name, _)| is_variable(name))
        else {
            let cause = parsed.err().unwrap_or_else(|| Error::invalid("a variable has no column"));
            return Err(cause.context("expected the variables and then the formula"));
        };
        columns.push(name);
        row_count(columns.len())?;
        rest = after.trim_start_matches(is_edge);
    }
}

fn is_variable(name: &str) -> bool {
    Formula::parse(name).is_ok_and(|formula| formula.variables == [name])
}

fn slots(formula: &Formula, columns: &[&str]) -> Result<Vec<usize>> {
    let mut slots = Vec::new();
    for &name in columns {
        match formula.variables.iter().position(|variable| variable == name) {
            Some(slot) if !slots.contains(&slot) => slots.push(slot),
            Some(_) => return Err(Error::invalid(format!("a second column for {}", quoted(name)))),
            None => return Err(Error::invalid(format!("the formula lacks {}", quoted(name)))),
        }
    }
    Ok(slots)
}

fn row_count(variables: usize) -> Result<usize> {
    let limit = TruthTable::MAX_VARIABLES;
    if variables > limit {
        return Err(Error::limit(format!("there are more than {limit} variables")));
    }
    Ok(1 << (3 * variables))
}

fn describe(formula: &Formula, row: usize) -> String {
    let values = formula.variables.iter().zip(assignment(row, formula.variables.len()));
    if formula.variables.is_empty() {
        return "the formula".into();
    }
    join(values.map(|(name, value)| format!("{name} = {value}")), ", ")
}
