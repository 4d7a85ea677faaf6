//! [`proptest`](mod@proptest) strategies for values, tables and formulas.
//!
//! ```
//! use kumiki_d8_logic::{Formula, Tables, strategies};
//! use proptest::prelude::*;
//!
//! proptest!(|(formula in strategies::formula(3))| {
//!     let negated_twice = Formula::parse(&format!("!!({formula})"))?;
//!     prop_assert!(formula.equivalent_to(&negated_twice, &Tables::STANDARD)?.holds());
//! });
//! ```

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;

use proptest::array::uniform8;
use proptest::prelude::*;
use proptest::sample::select;

use crate::{BinaryTable, Formula, Tables, UnaryTable, Value};

/// Any of the eight values. It shrinks towards TRUE.
pub fn value() -> impl Strategy<Value = Value> + Clone {
    select(&Value::ALL[..])
}

/// Any operator with one operand.
pub fn unary_table() -> impl Strategy<Value = UnaryTable> + Clone {
    uniform8(value()).prop_map(UnaryTable::new)
}

/// Any operator with two operands.
pub fn binary_table() -> impl Strategy<Value = BinaryTable> + Clone {
    uniform8(uniform8(value())).prop_map(BinaryTable::new)
}

/// The standard tables, the lean tables, or half of the time arbitrary ones.
pub fn tables() -> impl Strategy<Value = Tables> + Clone {
    let arbitrary = (unary_table(), binary_table(), binary_table())
        .prop_map(|(not, and, or)| Tables::new(not, and, or));
    // The strategy is boxed because a table's shrinking state could overflow the stack of an
    // unoptimised test.
    prop_oneof![1 => Just(Tables::STANDARD), 1 => Just(Tables::LEAN), 2 => arbitrary.boxed()]
}

/// A formula of up to 127 nodes, with every operator and constant, whose variables are among the
/// `variables` names `x0`, `x1` and so on.
pub fn formula(variables: usize) -> impl Strategy<Value = Formula> + Clone {
    let constant = value().prop_map(|value| value.to_string());
    let leaf = match variables {
        0 => constant.boxed(),
        _ => prop_oneof![4 => (0..variables).prop_map(name), 1 => constant].boxed(),
    };
    let text = leaf.prop_recursive(6, 32, 2, |inner| {
        let infix = select(&["&", "|", "->", "<->"][..]);
        prop_oneof![
            1 => inner.clone().prop_map(|a| format!("!{a}")),
            3 => (inner.clone(), infix, inner).prop_map(|(a, infix, b)| format!("({a} {infix} {b})")),
        ]
    });
    text.prop_map(|text| Formula::parse(&text).expect("the text is well formed and small"))
}

/// A value for each variable that [`formula`] may use, as [`Formula::evaluate`] takes them.
pub fn assignment(variables: usize) -> impl Strategy<Value = Vec<(String, Value)>> + Clone {
    proptest::collection::vec(value(), variables)
        .prop_map(|values| (0..).map(name).zip(values).collect())
}

fn name(variable: usize) -> String {
    format!("x{variable}")
}
