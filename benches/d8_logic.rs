//! Bulk evaluation and equivalence beside their plain counterparts, a search for the sets of
//! operators that take the completeness checker longest, and certificates for seeded sets.

#[path = "../d8-logic/tests/it/terms/families.rs"]
mod families;

use std::hint::black_box;
use std::time::{Duration, Instant};

use kumiki_d8_logic::{
    Algebra, BinaryTable, Expression, Formula, Function, OperatorSet, Tables, Value,
};

fn main() {
    println!("| Case | Kumiki | Baseline | Ratio | Target |\n| --- | --- | --- | --- | --- |");
    // This comes first, so that the peak memory of the process is that of the certificates.
    certificates();
    terms();
    let mut random = Random(8);
    bulk_and(&mut random);
    equivalence();
    completeness(&mut random);
}

/// The median time of each task. They take turns, so that they meet the same noise.
fn race<const N: usize>(rounds: usize, mut tasks: [&mut dyn FnMut(); N]) -> [Duration; N] {
    let mut times = [(); N].map(|()| Vec::new());
    for _ in 0..rounds {
        for (task, times) in tasks.iter_mut().zip(&mut times) {
            let start = Instant::now();
            task();
            times.push(start.elapsed());
        }
    }
    times.map(|mut times| *times.select_nth_unstable(rounds / 2).1)
}

fn report(case: &str, ours: Duration, baseline: Duration, target: Option<f64>) {
    let ratio = baseline.div_duration_f64(ours);
    let target =
        target.map_or("none".into(), |target| format!("≥ {target}×: {}", met(ratio >= target)));
    println!("| {case} | {ours:.2?} | {baseline:.2?} | {ratio:.2}× | {target} |");
}

fn met(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}

/// The time for each set covers deciding, constructing and verifying.
fn certificates() {
    const SETS: usize = 1000;
    let (mut times, mut lengths) = (Vec::new(), Vec::new());
    for sample in families::complete_sets().take(SETS) {
        let algebra = families::algebra_of(8, &sample.operations);
        let start = Instant::now();
        let certificate = algebra.certificate();
        times.push(start.elapsed());
        match certificate {
            Ok(Some(certificate)) => lengths.push(certificate.term.steps.len()),
            other => eprintln!("{}: {other:?}", sample.family),
        }
    }
    times.sort();
    lengths.sort();
    let (certified, median) = (lengths.len(), times[SETS / 2]);
    let (enough, quick) = (met(100 * certified >= 99 * SETS), met(median < Duration::from_secs(1)));
    println!("| certificates, of {SETS} complete sets | {certified} | | | ≥ 99%: {enough} |");
    println!("| certificate, median | {median:.2?} | | | < 1 s: {quick} |");
    println!("| certificate, slowest | {:.2?} | | | none |", times[SETS - 1]);
    let (median, longest) = (lengths[certified / 2], lengths[certified - 1]);
    println!("| certificate, median and most steps | {median}, {longest} | | | none |");
    let small = peak_megabytes().map_or("not measured", |peak| met(peak < 200));
    println!("| certificates, peak memory | {} | | | < 200 MB: {small} |", peak_memory());
}

fn terms() {
    let lean = OperatorSet::from_tables(&Tables::LEAN).constants(Value::ALL);
    let start = Instant::now();
    let steps = lean.certificate().unwrap().unwrap().term.steps.len();
    println!(
        "| certificate, lean with constants | {:.2?}, {steps} steps | | | none |",
        start.elapsed()
    );

    let (mut random, start) = (Random(24), Instant::now());
    let expression = lean.express(&BinaryTable::from_fn(|_, _| random.value())).unwrap();
    let steps = expression.term().unwrap().steps.len();
    println!(
        "| term for a random table, likewise | {:.2?}, {steps} steps | | | none |",
        start.elapsed()
    );

    // Both keep even and odd values apart, and are otherwise random.
    let mut with_parity = |x: usize, y: usize| 2 * random.below(4) + 1 - (x & y) % 2;
    let algebra = Algebra::new(8).unwrap().binary(&mut with_parity).unwrap();
    let (table, start) = (Function::binary(8, with_parity), Instant::now());
    assert_eq!(algebra.express(&table), Ok(Expression::Undecided));
    println!(
        "| a search that uses its whole budget | {:.2?}, {} | | | none |",
        start.elapsed(),
        peak_memory()
    );
}

/// The most memory that the process has held so far, where Linux reports it.
fn peak_megabytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?;
    let kibibytes: u64 = line.trim_end_matches("kB").trim().parse().ok()?;
    Some((kibibytes * 1024).div_ceil(1_000_000))
}

fn peak_memory() -> String {
    peak_megabytes().map_or("unknown".into(), |peak| format!("{peak} MB"))
}

fn bulk_and(random: &mut Random) {
    const LENGTH: usize = 64 * 1024;
    const REPEATS: u32 = 16;
    let table = *Tables::STANDARD.and();
    let [a, b] = [(); 2].map(|()| (0..LENGTH).map(|_| random.value()).collect::<Vec<_>>());
    let [a_bytes, b_bytes] =
        [&a, &b].map(|values| values.iter().map(|&v| v as u8).collect::<Vec<_>>());
    let (mut bulk, mut scalar, mut bytes) = (a.clone(), a.clone(), a_bytes.clone());

    let mut ours = || {
        for _ in 0..REPEATS {
            black_box(&table).apply_slices(&a, &b, black_box(&mut bulk)).unwrap();
        }
    };
    let mut look_up = || {
        for _ in 0..REPEATS {
            let rows = black_box(table.rows());
            for ((out, a), b) in black_box(&mut scalar).iter_mut().zip(&a).zip(&b) {
                *out = rows[a.index()][b.index()];
            }
        }
    };
    let mut bytewise = || {
        for _ in 0..REPEATS {
            for ((out, a), b) in black_box(&mut bytes).iter_mut().zip(&a_bytes).zip(&b_bytes) {
                *out = a & b;
            }
        }
    };
    let [ours, look_up, bytewise] =
        race(1001, [&mut ours, &mut look_up, &mut bytewise]).map(|time| time / REPEATS);
    assert_eq!(bulk, scalar);
    report("bulk and, 64 Ki values, against a table look-up loop", ours, look_up, Some(10.0));
    report("bulk and, 64 Ki values, against a bytewise AND", ours, bytewise, None);
}

/// The usual way to hold a formula, with its variables already resolved to positions.
enum Tree {
    Variable(usize),
    Not(Box<Tree>),
    And(Box<Tree>, Box<Tree>),
    Or(Box<Tree>, Box<Tree>),
}

impl Tree {
    /// Alternating ANDs and ORs over these variables or, if `negated`, its De Morgan opposite.
    fn over(variables: &[usize], conjunction: bool, negated: bool) -> Self {
        if let &[variable] = variables {
            let leaf = Self::Variable(variable);
            return if negated { Self::Not(leaf.into()) } else { leaf };
        }
        let halves = variables.split_at(variables.len() / 2);
        let [a, b] =
            [halves.0, halves.1].map(|half| Self::over(half, !conjunction, negated).into());
        if conjunction != negated { Self::And(a, b) } else { Self::Or(a, b) }
    }

    fn text(&self) -> String {
        match self {
            Self::Variable(variable) => format!("x{variable}"),
            Self::Not(a) => format!("!{}", a.text()),
            Self::And(a, b) => format!("({} & {})", a.text(), b.text()),
            Self::Or(a, b) => format!("({} | {})", a.text(), b.text()),
        }
    }

    fn evaluate(&self, tables: &Tables, values: &[Value; 8]) -> Value {
        let of = |tree: &Self| tree.evaluate(tables, values);
        match self {
            Self::Variable(variable) => values[*variable],
            Self::Not(a) => tables.not().apply(of(a)),
            Self::And(a, b) => tables.and().apply(of(a), of(b)),
            Self::Or(a, b) => tables.or().apply(of(a), of(b)),
        }
    }
}

/// The formulas are equivalent, so that neither side can stop before the last assignment.
fn equivalence() {
    let tables = Tables::STANDARD;
    let variables = [0, 1, 2, 3, 4, 5, 6, 7];
    let trees =
        [Tree::Not(Tree::over(&variables, true, false).into()), Tree::over(&variables, true, true)];
    let [left, right] = trees.each_ref().map(|tree| Formula::parse(&tree.text()).unwrap());

    let mut ours = || assert!(black_box(&left).equivalent_to(&right, &tables).unwrap().holds());
    let mut per_assignment = || {
        let [left, right] = black_box(&trees);
        assert!((0..1_usize << 24).all(|row| {
            let values = variables.map(|place| Value::ALL[(row >> (3 * place)) % 8]);
            left.evaluate(&tables, &values) == right.evaluate(&tables, &values)
        }));
    };
    let [ours, per_assignment] = race(7, [&mut ours, &mut per_assignment]);
    report("equivalence, 8 variables, against a tree walk", ours, per_assignment, Some(30.0));
}

type Operators = [BinaryTable; 8];

/// The least of several timings, so that the search climbs on work and not on noise.
fn time_to_decide(operators: &Operators, repeats: usize) -> Duration {
    let once = |_| {
        let start = Instant::now();
        let set = black_box(operators).iter().fold(OperatorSet::new(), OperatorSet::binary);
        black_box(set.completeness().is_complete());
        start.elapsed()
    };
    (0..repeats).map(once).min().unwrap()
}

/// An operator of a kind that preserves many relations, and so delays their refutation.
fn stubborn_operator(random: &mut Random) -> BinaryTable {
    let (kind, c, d) = (random.below(8), random.value(), random.value());
    let table = BinaryTable::from_fn(|_, _| random.value());
    BinaryTable::from_fn(|a, b| match kind {
        0 => a,
        1 => c,
        2 => Value::ALL[(a.index() + 1) % 8],
        3 => Value::ALL[a.index() ^ b.index() ^ c.index()],
        4 => a.max(b),
        5 => table.apply(a, b).min(c),
        6 if (a, b) == (c, d) => table.apply(a, b),
        6 => b,
        _ => table.apply(a, c),
    })
}

/// Hill-climbs on the time taken, from many starts, by changing cells, operators and their order.
fn completeness(random: &mut Random) {
    let mut typical: Vec<_> = (0..201)
        .map(|_| time_to_decide(&[(); 8].map(|()| BinaryTable::from_fn(|_, _| random.value())), 3))
        .collect();
    typical.sort();
    println!("| completeness, 8 random operators, median | {:.2?} | | | none |", typical[100]);

    let (deadline, mut tried) = (Instant::now() + Duration::from_secs(40), 0);
    let mut worst = Duration::ZERO;
    while Instant::now() < deadline {
        // Projections preserve everything, so the last operator alone has to refute each relation.
        let mut operators = [BinaryTable::from_fn(|a, _| a); 8];
        operators[random.below(8)..].fill_with(|| stubborn_operator(random));
        operators[7] = BinaryTable::from_fn(|_, _| random.value());
        let mut slowest = time_to_decide(&operators, 2);
        for _ in 0..500 {
            let (mut changed, which) = (operators, random.below(8));
            match random.below(4) {
                0 => changed.swap(which, random.below(8)),
                1 => changed[which] = stubborn_operator(random),
                _ => {
                    let mut rows = *changed[which].rows();
                    rows[random.below(8)][random.below(8)] = random.value();
                    changed[which] = BinaryTable::new(rows);
                }
            }
            tried += 1;
            if time_to_decide(&changed, 1) > slowest {
                let (before, after) = (time_to_decide(&operators, 2), time_to_decide(&changed, 2));
                (operators, slowest) =
                    if after > before { (changed, after) } else { (operators, before) };
            }
        }
        worst = worst.max(time_to_decide(&operators, 9));
    }
    let target = met(worst < Duration::from_millis(100));
    println!(
        "| completeness, 8 operators, slowest of {tried} searched | {worst:.2?} | | | < 100 ms: {target} |"
    );
}

/// A linear congruential generator, seeded so that every run sees the same inputs.
struct Random(u64);

impl Random {
    fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % end
    }

    fn value(&mut self) -> Value {
        Value::ALL[self.below(8)]
    }
}
