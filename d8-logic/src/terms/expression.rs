use alloc::format;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;

use super::Term;
use super::function::map_lists;
use crate::Value;
use crate::error::join;

/// Whether a set of operators can express a table.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub enum Expression<V = Value> {
    /// The operators can express the table.
    #[non_exhaustive]
    Found {
        /// A term that computes the table.
        term: Term<V>,
        /// Whether every term with fewer steps was ruled out. If not, this one may still be the
        /// shortest.
        shortest: bool,
    },
    /// The operators cannot express the table. The refutation proves it.
    Impossible(Refutation<V>),
    /// The searches found neither a term nor a refutation within their budget.
    Undecided,
}

impl<V> Expression<V> {
    /// The term, if one was found.
    pub fn term(&self) -> Option<&Term<V>> {
        match self {
            Self::Found { term, .. } => Some(term),
            _ => None,
        }
    }

    /// The proof that there is no term, if one was found.
    pub fn refutation(&self) -> Option<&Refutation<V>> {
        match self {
            Self::Impossible(refutation) => Some(refutation),
            _ => None,
        }
    }

    pub(super) fn map<W>(&self, rename: fn(&V) -> W) -> Expression<W> {
        match self {
            Self::Found { term, shortest } => {
                Expression::Found { term: term.map(rename), shortest: *shortest }
            }
            Self::Impossible(refutation) => Expression::Impossible(refutation.map(rename)),
            Self::Undecided => Expression::Undecided,
        }
    }
}

/// The proof that no term computes a table. It is a relation that every operator preserves,
/// together with related tuples that the table maps to an unrelated one.
///
/// It displays as a sentence that explains it. Its serde form has the same members as the struct.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Refutation<V = Value> {
    /// A relation that every operator preserves. Every term therefore preserves it too.
    pub relation: Relation<V>,
    /// A related tuple for each argument of the table.
    pub arguments: Vec<Vec<V>>,
    /// The tuple that the table gives for `arguments`, position by position. It is not in the
    /// relation.
    pub result: Vec<V>,
}

/// A relation between tuples of one length. Its serde form is `{tuples}` or `{allBut}`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "camelCase"))]
#[non_exhaustive]
pub enum Relation<V = Value> {
    /// The relation holds of exactly these tuples.
    Tuples(Vec<Vec<V>>),
    /// The relation holds of every tuple except the orderings of these sets. No set repeats a
    /// value.
    AllBut(Vec<Vec<V>>),
}

impl<V> Refutation<V> {
    pub(super) fn map<W>(&self, rename: fn(&V) -> W) -> Refutation<W> {
        Refutation {
            relation: match &self.relation {
                Relation::Tuples(tuples) => Relation::Tuples(map_lists(tuples, rename)),
                Relation::AllBut(sets) => Relation::AllBut(map_lists(sets, rename)),
            },
            arguments: map_lists(&self.arguments, rename),
            result: self.result.iter().map(rename).collect(),
        }
    }
}

impl<V: fmt::Display> fmt::Display for Refutation<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        /// The most tuples or sets that are listed. For a longer relation only their number is
        /// given, so that the sentence stays readable.
        const MOST_LISTED: usize = 8;

        let tuple = |values: &Vec<V>| -> String {
            match &values[..] {
                [value] => format!("{value}"),
                _ => format!("({})", join(values, ", ")),
            }
        };
        let relation = match &self.relation {
            Relation::Tuples(tuples) if tuples.len() > MOST_LISTED => {
                format!("a relation of {} tuples", tuples.len())
            }
            Relation::Tuples(tuples) => {
                format!("the set {{{}}}", join(tuples.iter().map(tuple), ", "))
            }
            Relation::AllBut(sets) if sets.len() > MOST_LISTED => {
                format!(
                    "a relation that excludes {} sets of {} values",
                    sets.len(),
                    self.result.len()
                )
            }
            Relation::AllBut(sets) => {
                let sets = join(sets.iter().map(tuple), ", ");
                format!("the relation that excludes only the orderings of {sets}")
            }
        };
        write!(
            f,
            "Every operator preserves {relation}, and so does every term. The table does not: it \
             takes {} from inside to {} outside.",
            join(self.arguments.iter().map(tuple), " and "),
            tuple(&self.result)
        )
    }
}
