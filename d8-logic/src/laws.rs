use alloc::vec::Vec;
use core::fmt;

use crate::{Tables, Value};

/// An equation of Boolean algebra, which a set of [`Tables`] may or may not obey.
///
/// It displays as its name, such as `associativity of and`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "kebab-case"))]
#[non_exhaustive]
pub enum Law {
    /// `a & b = b & a`
    AndCommutativity,
    /// `a | b = b | a`
    OrCommutativity,
    /// `(a & b) & c = a & (b & c)`
    AndAssociativity,
    /// `(a | b) | c = a | (b | c)`
    OrAssociativity,
    /// `a & a = a`
    AndIdempotence,
    /// `a | a = a`
    OrIdempotence,
    /// `!(a & b) = !a | !b`
    AndDeMorgan,
    /// `!(a | b) = !a & !b`
    OrDeMorgan,
    /// `a & (a | b) = a`
    AndAbsorption,
    /// `a | (a & b) = a`
    OrAbsorption,
    /// `a & (b | c) = (a & b) | (a & c)`
    AndDistribution,
    /// `a | (b & c) = (a | b) & (a | c)`
    OrDistribution,
    /// `!!a = a`
    Involution,
}

impl Law {
    /// Every law, in the order of [`Tables::laws`].
    pub const ALL: &[Self] = &[
        Self::AndCommutativity,
        Self::OrCommutativity,
        Self::AndAssociativity,
        Self::OrAssociativity,
        Self::AndIdempotence,
        Self::OrIdempotence,
        Self::AndDeMorgan,
        Self::OrDeMorgan,
        Self::AndAbsorption,
        Self::OrAbsorption,
        Self::AndDistribution,
        Self::OrDistribution,
        Self::Involution,
    ];

    /// The two sides, as [formulas](crate::Formula) in `a`, `b` and `c`.
    pub const fn sides(self) -> [&'static str; 2] {
        self.describe().2
    }

    /// The name, the number of variables and the sides.
    const fn describe(self) -> (&'static str, u32, [&'static str; 2]) {
        match self {
            Self::AndCommutativity => ("commutativity of and", 2, ["a & b", "b & a"]),
            Self::OrCommutativity => ("commutativity of or", 2, ["a | b", "b | a"]),
            Self::AndAssociativity => ("associativity of and", 3, ["(a & b) & c", "a & (b & c)"]),
            Self::OrAssociativity => ("associativity of or", 3, ["(a | b) | c", "a | (b | c)"]),
            Self::AndIdempotence => ("idempotence of and", 1, ["a & a", "a"]),
            Self::OrIdempotence => ("idempotence of or", 1, ["a | a", "a"]),
            Self::AndDeMorgan => ("De Morgan's law for and", 2, ["!(a & b)", "!a | !b"]),
            Self::OrDeMorgan => ("De Morgan's law for or", 2, ["!(a | b)", "!a & !b"]),
            Self::AndAbsorption => ("absorption by and", 2, ["a & (a | b)", "a"]),
            Self::OrAbsorption => ("absorption by or", 2, ["a | (a & b)", "a"]),
            Self::AndDistribution => {
                ("distribution of and over or", 3, ["a & (b | c)", "(a & b) | (a & c)"])
            }
            Self::OrDistribution => {
                ("distribution of or over and", 3, ["a | (b & c)", "(a | b) & (a | c)"])
            }
            Self::Involution => ("involution of not", 1, ["!!a", "a"]),
        }
    }

    fn evaluate(self, tables: &Tables, [a, b, c]: [Value; 3]) -> (Value, Value) {
        let not = |a| tables.not().apply(a);
        let and = |a, b| tables.and().apply(a, b);
        let or = |a, b| tables.or().apply(a, b);
        match self {
            Self::AndCommutativity => (and(a, b), and(b, a)),
            Self::OrCommutativity => (or(a, b), or(b, a)),
            Self::AndAssociativity => (and(and(a, b), c), and(a, and(b, c))),
            Self::OrAssociativity => (or(or(a, b), c), or(a, or(b, c))),
            Self::AndIdempotence => (and(a, a), a),
            Self::OrIdempotence => (or(a, a), a),
            Self::AndDeMorgan => (not(and(a, b)), or(not(a), not(b))),
            Self::OrDeMorgan => (not(or(a, b)), and(not(a), not(b))),
            Self::AndAbsorption => (and(a, or(a, b)), a),
            Self::OrAbsorption => (or(a, and(a, b)), a),
            Self::AndDistribution => (and(a, or(b, c)), or(and(a, b), and(a, c))),
            Self::OrDistribution => (or(a, and(b, c)), and(or(a, b), or(a, c))),
            Self::Involution => (not(not(a)), a),
        }
    }
}

impl fmt::Display for Law {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.describe().0)
    }
}

/// The result of trying a [`Law`] on every choice of operands. It displays as one sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct LawReport {
    /// The law.
    pub law: Law,
    /// The number of choices tried: 8, 64 or 512.
    pub cases: usize,
    /// The number of choices for which the sides differ.
    pub failures: usize,
    /// The first choice, in table order, for which the sides differ.
    pub counterexample: Option<Counterexample>,
}

/// Operands for which the two sides of a [`Law`] differ.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Counterexample {
    /// The values of `a`, `b` and `c`, or of as many of them as the law uses.
    pub operands: Vec<Value>,
    /// The value of the left side.
    pub left: Value,
    /// The value of the right side.
    pub right: Value,
}

impl LawReport {
    /// Whether the sides agree in every case.
    pub fn holds(&self) -> bool {
        self.failures == 0
    }
}

impl fmt::Display for LawReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { law, cases, failures, counterexample } = self;
        let Some(Counterexample { operands, left, right }) = counterexample else {
            return write!(f, "{law} holds in all {cases} cases");
        };
        write!(f, "{law} fails in {failures} of {cases} cases: with ")?;
        for (name, value) in ('a'..).zip(operands) {
            write!(f, "{name} = {value}, ")?;
        }
        let [left_side, right_side] = law.sides();
        write!(f, "{left_side} is {left} but {right_side} is {right}")
    }
}

impl Tables {
    /// Tries every law on every choice of operands.
    pub fn laws(&self) -> Vec<LawReport> {
        Law::ALL.iter().map(|&law| self.law(law)).collect()
    }

    /// Tries one law on every choice of operands.
    ///
    /// ```
    /// use kumiki_d8_logic::{Law, Tables};
    ///
    /// assert_eq!(Tables::STANDARD.law(Law::AndAssociativity).failures, 12);
    /// assert!(Tables::LEAN.law(Law::AndAssociativity).holds());
    /// ```
    pub fn law(&self, law: Law) -> LawReport {
        let variables = law.describe().1;
        let cases = 8_usize.pow(variables);
        let mut report = LawReport { law, cases, failures: 0, counterexample: None };
        for case in (0..512).step_by(512 / cases) {
            let operands = [case / 64, case / 8 % 8, case % 8].map(|digit| Value::ALL[digit]);
            let (left, right) = law.evaluate(self, operands);
            if left != right {
                report.failures += 1;
                report.counterexample.get_or_insert_with(|| Counterexample {
                    operands: operands[..variables as usize].to_vec(),
                    left,
                    right,
                });
            }
        }
        report
    }
}
