use crate::Value;

/// The truth table of any operator with one operand.
///
/// Its serde form is a list of 8 values, in the order of [`Value::ALL`]. It also
/// [parses](#impl-FromStr-for-UnaryTable) from text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct UnaryTable([Value; 8]);

impl UnaryTable {
    /// The table with these results, in the order of [`Value::ALL`].
    pub const fn new(cells: [Value; 8]) -> Self {
        Self(cells)
    }

    /// Tabulates a function.
    pub fn from_fn(operator: impl FnMut(Value) -> Value) -> Self {
        Self(Value::ALL.map(operator))
    }

    /// Looks up the result for `a`.
    pub const fn apply(&self, a: Value) -> Value {
        self.0[a.index()]
    }

    /// The results, in the order of [`Value::ALL`].
    pub const fn cells(&self) -> &[Value; 8] {
        &self.0
    }

    /// The same operator with a second operand that it ignores.
    pub(crate) const fn widen(&self) -> BinaryTable {
        BinaryTable(tabulate!(|a, _b| self.apply(a)))
    }
}

/// The truth table of any operator with two operands.
///
/// Its serde form is 8 rows of 8 values, in the order of [`Value::ALL`]. The left operand picks
/// the row. It also [parses](#impl-FromStr-for-BinaryTable) from text.
///
/// ```
/// use kumiki_d8_logic::{BinaryTable, Value};
///
/// let nand = BinaryTable::from_fn(|a, b| !(a & b));
/// assert_eq!(nand.apply(Value::Both, Value::Neither), Value::True);
/// assert_eq!(nand.to_markdown("nand").parse::<BinaryTable>()?, nand);
/// # Ok::<(), kumiki_d8_logic::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BinaryTable([[Value; 8]; 8]);

impl BinaryTable {
    /// The table with these rows, in the order of [`Value::ALL`].
    pub const fn new(rows: [[Value; 8]; 8]) -> Self {
        Self(rows)
    }

    /// Tabulates a function.
    pub fn from_fn(mut operator: impl FnMut(Value, Value) -> Value) -> Self {
        Self(Value::ALL.map(|a| Value::ALL.map(|b| operator(a, b))))
    }

    /// Looks up the result for `a` and `b`.
    pub const fn apply(&self, a: Value, b: Value) -> Value {
        self.0[a.index()][b.index()]
    }

    /// The rows, in the order of [`Value::ALL`].
    pub const fn rows(&self) -> &[[Value; 8]; 8] {
        &self.0
    }
}

/// The rows of a binary table, computed in a `const` context, where closures cannot be called.
macro_rules! tabulate {
    (|$a:ident, $b:ident| $cell:expr) => {{
        let mut rows = [Value::ALL; 8];
        let mut i = 0;
        while i < 64 {
            let ($a, $b) = (Value::ALL[i / 8], Value::ALL[i % 8]);
            rows[i / 8][i % 8] = $cell;
            i += 1;
        }
        rows
    }};
}
pub(crate) use tabulate;
