//! The serde forms that cannot be derived.
//!
//! Forms with alternatives, such as a name or a table, are read by hand: an untagged enum would
//! report only that nothing matched, and not which cell was wrong.

use alloc::format;
use alloc::string::{String, ToString};
use alloc::vec::Vec;
use core::fmt;
use core::marker::PhantomData;
use core::str::FromStr;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, IntoDeserializer, MapAccess, SeqAccess, Visitor};
use serde::ser::SerializeStruct;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::error::quoted;
use crate::tables::NAMED;
use crate::{
    BinaryTable, Completeness, Connective, CounterModel, Formula, Function, OperatorSet, Tables,
    TruthTable, UnaryTable, Value, Verdict,
};

const MAX_OPERATORS: usize = 1024;

macro_rules! as_text {
    ($($type:ty),*) => {$(
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> Deserialize<'de> for $type {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
            }
        }
    )*};
}
as_text!(Value, Connective, Formula);

/// Either a name, or a list or map that spells the thing out.
pub(crate) enum NameOr<N, T> {
    Name(N),
    Spelled(T),
}

/// A list or map that can be given in place of a name.
pub(crate) trait Spelled {
    /// Describes both alternatives, for error messages.
    const EXPECTED: &str;
    /// Whether the spelled-out form is a list. Other forms must refuse lists, because a derived
    /// struct would accept a list of its fields.
    const IS_LIST: bool = false;
}

impl<'de, N, T> Deserialize<'de> for NameOr<N, T>
where
    N: FromStr<Err: fmt::Display>,
    T: Spelled + Deserialize<'de>,
{
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NameOrVisitor(PhantomData))
    }
}

struct NameOrVisitor<N, T>(PhantomData<(N, T)>);

impl<'de, N, T> Visitor<'de> for NameOrVisitor<N, T>
where
    N: FromStr<Err: fmt::Display>,
    T: Spelled + Deserialize<'de>,
{
    type Value = NameOr<N, T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(T::EXPECTED)
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Self::Value, E> {
        name.parse().map(NameOr::Name).map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self::Value, A::Error> {
        if !T::IS_LIST {
            return Err(de::Error::invalid_type(de::Unexpected::Seq, &self));
        }
        T::deserialize(SeqAccessDeserializer::new(list)).map(NameOr::Spelled)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
        T::deserialize(MapAccessDeserializer::new(map)).map(NameOr::Spelled)
    }
}

fn eight<T>(items: Vec<T>, whole: impl fmt::Display, parts: &str) -> Result<[T; 8], String> {
    items
        .try_into()
        .map_err(|items: Vec<T>| format!("{whole} needs 8 {parts}, not {}", items.len()))
}

fn unary_table(cells: Vec<Value>) -> Result<UnaryTable, String> {
    eight(cells, "a unary table", "values").map(UnaryTable::new)
}

fn binary_table(rows: Vec<Vec<Value>>) -> Result<BinaryTable, String> {
    let mut table = [Value::ALL; 8];
    for (row, label) in eight(rows, "a binary table", "rows")?.into_iter().zip(Value::ALL) {
        table[label.index()] = eight(row, format_args!("the row for {label}"), "values")?;
    }
    Ok(BinaryTable::new(table))
}

impl Serialize for UnaryTable {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.cells())
    }
}

impl<'de> Deserialize<'de> for UnaryTable {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        unary_table(Vec::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

impl Serialize for BinaryTable {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.rows().iter().map(|row| row.as_slice()))
    }
}

impl<'de> Deserialize<'de> for BinaryTable {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        binary_table(Vec::deserialize(deserializer)?).map_err(de::Error::custom)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct OwnTables {
    not: Option<UnaryTable>,
    and: BinaryTable,
    or: BinaryTable,
}

impl Spelled for OwnTables {
    const EXPECTED: &str = "\"standard\", \"lean\" or {not?, and, or}";
}

impl Serialize for Tables {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match NAMED.iter().find(|(_, tables)| tables == self) {
            Some((name, _)) if serializer.is_human_readable() => serializer.serialize_str(name),
            _ => OwnTables { not: Some(*self.not()), and: *self.and(), or: *self.or() }
                .serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Tables {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Compact formats cannot tell a name from a map, so they always spell the tables out.
        let form = match deserializer.is_human_readable() {
            true => NameOr::deserialize(deserializer)?,
            false => NameOr::Spelled(OwnTables::deserialize(deserializer)?),
        };
        Ok(match form {
            NameOr::Name(tables) => tables,
            NameOr::Spelled(OwnTables { not, and, or }) => {
                Self::new(not.unwrap_or(*Self::STANDARD.not()), and, or)
            }
        })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "{operators?, constants?, tables?}")]
pub(crate) struct OperatorList {
    pub(crate) operators: Option<Vec<NameOr<Connective, OwnOperator>>>,
    pub(crate) constants: Option<Vec<Value>>,
    pub(crate) tables: Option<Tables>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OwnOperator {
    name: Option<String>,
    /// The cells are parsed later, so that an error about a cell can name its operator.
    table: Vec<NameOr<String, Vec<String>>>,
}

impl Spelled for OwnOperator {
    const EXPECTED: &str = "\"not\", \"and\", \"or\", \"implies\" or {name?, table}";
}

impl Spelled for Vec<String> {
    const EXPECTED: &str = "the name of a value, or a row of 8 names";
    const IS_LIST: bool = true;
}

enum AnyTable {
    Unary(UnaryTable),
    Binary(BinaryTable),
}

fn any_table(items: &[NameOr<String, Vec<String>>]) -> Result<AnyTable, String> {
    let value = |text: &String| text.parse::<Value>().map_err(|error| error.to_string());
    let (mut cells, mut rows) = (Vec::new(), Vec::new());
    for item in items {
        match item {
            NameOr::Name(cell) => cells.push(value(cell)?),
            NameOr::Spelled(row) => rows.push(row.iter().map(value).collect::<Result<_, _>>()?),
        }
    }
    match (cells.len(), rows.len()) {
        (8, 0) => unary_table(cells).map(AnyTable::Unary),
        (0, 1..) => binary_table(rows).map(AnyTable::Binary),
        (count, 0) => Err(format!("a table needs 8 values or 8 rows of 8, not {count} values")),
        _ => Err("a table needs 8 values or 8 rows of 8, not a mix of values and rows".into()),
    }
}

pub(crate) fn function_of(items: &[NameOr<String, Vec<String>>]) -> Result<Function, String> {
    Ok(match any_table(items)? {
        AnyTable::Unary(table) => Function::from(&table),
        AnyTable::Binary(table) => Function::from(&table),
    })
}

impl OwnOperator {
    fn add_to(self, set: OperatorSet, number: usize) -> Result<OperatorSet, String> {
        let set = match any_table(&self.table) {
            Ok(AnyTable::Unary(table)) => set.unary(&table),
            Ok(AnyTable::Binary(table)) => set.binary(&table),
            Err(cause) => {
                let name = self.name.map(|name| format!(" ({})", quoted(&name)));
                return Err(format!("operator {number}{}: {cause}", name.unwrap_or_default()));
            }
        };
        Ok(match self.name {
            Some(name) => set.named(name),
            None => set,
        })
    }
}

impl OperatorList {
    pub(crate) fn read(self) -> Result<OperatorSet, String> {
        let tables = self.tables.unwrap_or_default();
        let mut set = match self.operators {
            Some(_) => OperatorSet::new(),
            None => OperatorSet::from_tables(&tables),
        };
        let operators = self.operators.unwrap_or_default();
        if operators.len() > MAX_OPERATORS {
            let count = operators.len();
            return Err(format!("there are {count} operators; the limit is {MAX_OPERATORS}"));
        }
        for (number, operator) in (1..).zip(operators) {
            set = match operator {
                NameOr::Name(connective) => set.connective(connective, &tables),
                NameOr::Spelled(own) => own.add_to(set, number)?,
            };
        }
        let constants = self.constants.unwrap_or_default();
        Ok(set.constants(Value::ALL.into_iter().filter(|value| constants.contains(value))))
    }
}

impl<'de> Deserialize<'de> for OperatorSet {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        OperatorList::deserialize(deserializer)?.read().map_err(de::Error::custom)
    }
}

impl<'de, V: Deserialize<'de>> Deserialize<'de> for Function<V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(FunctionVisitor(PhantomData))
    }
}

struct FunctionVisitor<V>(PhantomData<V>);

impl<'de, V: Deserialize<'de>> Visitor<'de> for FunctionVisitor<V> {
    type Value = Function<V>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value, a list of values or a list of rows")
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Self::Value, E> {
        V::deserialize(name.into_deserializer()).map(Function::Constant)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Self::Value, E> {
        V::deserialize(number.into_deserializer()).map(Function::Constant)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let (mut cells, mut rows) = (Vec::new(), Vec::new());
        while let Some(item) = list.next_element()? {
            match item {
                Function::Constant(cell) if rows.is_empty() => cells.push(cell),
                Function::Unary(row) if cells.is_empty() => rows.push(row),
                _ => {
                    return Err(de::Error::custom(
                        "a table needs only values, or only rows of them",
                    ));
                }
            }
        }
        Ok(if rows.is_empty() { Function::Unary(cells) } else { Function::Binary(rows) })
    }
}

/// A proof with the sentence that explains it.
#[derive(Serialize)]
pub(crate) struct Explained<'a, T> {
    #[serde(flatten)]
    proof: &'a T,
    explanation: String,
}

impl<'a, T: fmt::Display> Explained<'a, T> {
    pub(crate) fn new(proof: &'a T) -> Self {
        Self { proof, explanation: proof.to_string() }
    }
}

impl<V: Serialize + fmt::Display> Serialize for Completeness<V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut form = serializer.serialize_struct("Completeness", 2)?;
        form.serialize_field("complete", &self.is_complete())?;
        form.serialize_field("witness", &self.witness().map(Explained::new))?;
        form.end()
    }
}

impl Serialize for Verdict {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut form = serializer.serialize_struct("Verdict", 2)?;
        form.serialize_field("holds", &self.holds())?;
        form.serialize_field("counterModel", &self.counter_model())?;
        form.end()
    }
}

impl Serialize for CounterModel {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl Serialize for TruthTable {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut form = serializer.serialize_struct("TruthTable", 3)?;
        form.serialize_field("formula", self.formula())?;
        form.serialize_field("variables", self.formula().variables())?;
        form.serialize_field("results", self.results())?;
        form.end()
    }
}

impl<'de> Deserialize<'de> for TruthTable {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields, rename = "TruthTable")]
        struct Form {
            formula: Formula,
            variables: Vec<String>,
            results: Vec<Value>,
        }

        let Form { formula, variables, results } = Form::deserialize(deserializer)?;
        if variables != formula.variables() {
            return Err(de::Error::custom(
                "the variables must be the formula's, in order of first appearance",
            ));
        }
        Self::from_results(formula, results).map_err(de::Error::custom)
    }
}
