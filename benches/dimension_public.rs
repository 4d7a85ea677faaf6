//! The part of the dimension benchmark that runs on the public corpora.

use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use kumiki_dimension::Checker;
use serde_json::Value;

use crate::{Result, Row, median, pint, rate, read};

const ROUNDS: usize = 3;

/// All the public formulas, mostly in LaTeX and with units such as `m^-1*kg*s^-2`.
pub(crate) fn formulas(data: &Path) -> Result<()> {
    let corpora = ["fluids", "pdg", "symplyphysics-printed", "symplyphysics-typed"];
    let files = corpora.map(|corpus| data.join(format!("equations-{corpus}.jsonl")));
    let mut rows = Vec::new();
    for file in &files {
        rows.extend(read(file)?);
    }
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        ours.push(rate(&rows, 9, |index| {
            let Row { equation, variables, .. } = black_box(&rows[index]);
            let start = Instant::now();
            // The few formulas that are refused count too.
            let _ = black_box(Checker::new(variables).and_then(|checker| checker.check(equation)));
            Ok(start.elapsed())
        })?);
        theirs.push(pint("units", &files)?);
    }
    let (count, ours, theirs) = (rows.len(), median(ours), median(theirs));
    println!(
        "| Pint, reading only the units of {count} public formulas | {ours:.0} | {theirs:.0} | {:.0}× | none |",
        ours / theirs
    );
    Ok(())
}

/// The public answers end to end: their first 200 KB, and that ten times over.
pub(crate) fn documents(data: &Path) -> Result<()> {
    let mut answers = String::new();
    for line in std::fs::read_to_string(data.join("documents.jsonl"))?.lines() {
        answers +=
            serde_json::from_str::<Value>(line)?["text"].as_str().ok_or("a row has no text")?;
        answers += "\n\n";
    }
    let tenth = &answers[..answers.floor_char_boundary(200_000)];
    let (texts, checker) = ([tenth.to_owned(), tenth.repeat(10)], Checker::builder().build()?);
    let mut seconds = [f64::INFINITY; 2];
    for _ in 0..3 * ROUNDS {
        for (text, least) in texts.iter().zip(&mut seconds) {
            let start = Instant::now();
            let _ = black_box(checker.check_document(text)?);
            *least = least.min(start.elapsed().as_secs_f64());
        }
    }
    let (per_kb, growth) = (seconds[1] * 1e6 / texts[1].len() as f64, seconds[1] / seconds[0]);
    let outcome = |is_met| if is_met { "met" } else { "MISSED" };
    println!("\n| Documents | Measured | Target |\n| --- | --- | --- |");
    println!("| Time for each KB of 2 MB | {per_kb:.3} ms | < 2 ms: {} |", outcome(per_kb < 2.0));
    println!(
        "| Time for 2 MB over that for 200 KB | {growth:.1}× | ≤ 12×: {} |",
        outcome(growth <= 12.0)
    );
    Ok(())
}
