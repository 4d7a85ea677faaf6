//! Checks the 120 Feynman equations beside Pint and the numbat crate. Every tool reads the equation
//! and all its units each time, and must give the labelled answers. Then times the public formulas,
//! whose units miss the fast path, and whole documents.
//!
//! Needs the outside data, and a Python with Pint, named by `KUMIKI_PYTHON` (default `python3`).
//! Run it under `taskset -c 0`: Pint is another process, and a virtual machine's cores differ in speed.

mod dimension_public;

use std::collections::BTreeMap;
use std::error::Error;
use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use kumiki_dimension::{Base, Checker, Units, Verdict};
use numbat::module_importer::BuiltinModuleImporter;
use numbat::resolver::CodeSource;
use numbat::{Context, NumbatError};
use serde_json::Value;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const HERE: &str = env!("CARGO_MANIFEST_DIR");
const ROUNDS: usize = 9;

struct Row {
    equation: String,
    variables: BTreeMap<String, String>,
    consistent: bool,
}

fn main() -> Result<()> {
    let data = std::env::var_os("KUMIKI_TEST_DATA")
        .map_or_else(|| Path::new(HERE).join("../../shared/data"), PathBuf::from);
    let path = data.join("dimension/feynman.jsonl");
    let rows = read(&path)?;
    let numbat = Numbat::new(&rows, "units::si", Numbat::with_units)?;
    let bare = Numbat::new(&rows, "core::dimensions", Numbat::with_dimensions)?;

    // The tools take turns, so that they meet the same noise.
    let mut rates = [(); 4].map(|()| Vec::new());
    for _ in 0..ROUNDS {
        rates[0].push(kumiki(&rows)?);
        rates[1].push(pint("equations", std::slice::from_ref(&path))?);
        rates[2].push(numbat.rate(&rows)?);
        rates[3].push(bare.rate(&rows)?);
    }
    let [ours, pint, numbat, bare] = rates.map(median);

    println!(
        "| Peer | Kumiki, equations/s | Peer, equations/s | Ratio | Target |\n| --- | --- | --- | --- | --- |"
    );
    for (peer, rate, target) in [("Pint", pint, 100.0), ("numbat", numbat, 50.0)] {
        let ratio = ours / rate;
        let outcome = if ratio >= target { "met" } else { "MISSED" };
        println!("| {peer} | {ours:.0} | {rate:.0} | {ratio:.0}× | ≥ {target}×: {outcome} |");
    }
    println!(
        "| numbat, given dimensions and no units | {ours:.0} | {bare:.0} | {:.0}× | none |",
        ours / bare
    );
    dimension_public::formulas(&data.join("dimension/public"))?;
    dimension_public::documents(&data.join("dimension/public"))
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn read(path: &Path) -> Result<Vec<Row>> {
    let text =
        std::fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?;
    let row = |line| {
        let mut row: Value = serde_json::from_str(line)?;
        Ok(Row {
            equation: serde_json::from_value(row["equation"].take())?,
            variables: serde_json::from_value(row["variables"].take())?,
            consistent: serde_json::from_value(row["consistent"].take())?,
        })
    };
    text.lines().map(row).collect()
}

/// Equations a second, from the median time of each over `passes` passes. Whole passes of the slower
/// tools would be interrupted more often on a busy machine, which would flatter the faster one.
fn rate(
    rows: &[Row],
    passes: usize,
    mut time: impl FnMut(usize) -> Result<Duration>,
) -> Result<f64> {
    let mut seconds = vec![Vec::with_capacity(passes); rows.len()];
    for index in (0..passes).flat_map(|_| 0..rows.len()) {
        seconds[index].push(time(index)?.as_secs_f64());
    }
    Ok(rows.len() as f64 / seconds.into_iter().map(median).sum::<f64>())
}

fn kumiki(rows: &[Row]) -> Result<f64> {
    rate(rows, 201, |index| {
        let Row { equation, variables, consistent } = black_box(&rows[index]);
        let start = Instant::now();
        let verdict = Checker::new(variables)?.check(equation)?.verdict();
        let elapsed = start.elapsed();
        assert_eq!(verdict == Verdict::Consistent, *consistent, "{equation}");
        Ok(elapsed)
    })
}

/// Pint's rate at `job`, which is `equations` or `units`.
fn pint(job: &str, files: &[PathBuf]) -> Result<f64> {
    let python = std::env::var_os("KUMIKI_PYTHON").unwrap_or_else(|| "python3".into());
    let script = Path::new(HERE).join("dimension_pint.py");
    let output =
        Command::new(python).arg(script).arg(job).args(files).stderr(Stdio::inherit()).output()?;
    if !output.status.success() {
        return Err("the Pint peer failed; set KUMIKI_PYTHON to a Python that has Pint".into());
    }
    Ok(String::from_utf8(output.stdout)?.trim().parse()?)
}

/// Each equation as one function for numbat to type-check. To spare it, it is not run, only
/// the modules that are needed are loaded, and neither the translation nor the reset is timed.
struct Numbat {
    context: Context,
    programs: Vec<String>,
}

impl Numbat {
    fn new(rows: &[Row], module: &str, program: fn(&Row) -> Result<String>) -> Result<Self> {
        let mut context = Context::new(BuiltinModuleImporter::default());
        let modules = [module, "core::functions", "math::transcendental", "math::trigonometry"];
        let preamble = format!("use {}\nlet q_pi = 3.14159", modules.join("\nuse "));
        let _ = context.interpret(&preamble, CodeSource::Internal)?;
        Ok(Self { context, programs: rows.iter().map(program).collect::<Result<_>>()? })
    }

    /// The same job as the other tools have: each variable comes with its unit string.
    fn with_units(row: &Row) -> Result<String> {
        let variables: Vec<_> =
            row.variables.iter().map(|(name, unit)| format!("let q_{name} = {unit}")).collect();
        Ok(format!("{}\nfn equation() = {}", variables.join("\n"), Self::body(row)))
    }

    /// The least that numbat can be asked to do: the units have been turned into types for it.
    fn with_dimensions(row: &Row) -> Result<String> {
        let mut parameters = Vec::new();
        for (name, unit) in &row.variables {
            let dimension = Units::new().parse(unit)?.dimension();
            let names = ["Length", "Mass", "Time", "Current", "Temperature"];
            let powers =
                names.iter().zip(Base::ALL.map(|base| dimension.exponent(base).numerator()));
            let factors: Vec<_> = powers
                .filter(|(_, power)| *power != 0)
                .map(|(name, power)| format!("{name}^({power})"))
                .collect();
            let written = if factors.is_empty() { "Scalar".into() } else { factors.join("*") };
            parameters.push(format!("q_{name}: {written}"));
        }
        Ok(format!("fn equation({}) = {}", parameters.join(", "), Self::body(row)))
    }

    /// The equation, with its names kept apart from those of units.
    fn body(row: &Row) -> String {
        let is_name_part = |c: char| c.is_alphanumeric() || c == '_';
        let mut body = String::new();
        for piece in row.equation.split_inclusive(|c| !is_name_part(c)) {
            let name = piece.trim_end_matches(|c| !is_name_part(c));
            if name == "pi" || row.variables.contains_key(name) {
                body.push_str("q_");
            }
            body.push_str(piece);
        }
        body.replace('=', "==").replace("arc", "a")
    }

    fn rate(&self, rows: &[Row]) -> Result<f64> {
        rate(rows, 5, |index| {
            let (program, consistent) = (&self.programs[index], rows[index].consistent);
            let mut context = self.context.clone();
            let start = Instant::now();
            let outcome = context.interpret(program, CodeSource::Internal).map(drop);
            let elapsed = start.elapsed();
            match outcome {
                Ok(()) if consistent => Ok(elapsed),
                Err(error) if !consistent && matches!(*error, NumbatError::TypeCheckError(_)) => {
                    Ok(elapsed)
                }
                other => Err(format!("numbat gave {other:?} for {program}").into()),
            }
        })
    }
}
