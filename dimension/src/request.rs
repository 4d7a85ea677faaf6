use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};

use crate::{Checker, Error, Report, Result, Symbols, Units, limits};

/// A whole check as one serde value, for tools and other languages.
///
/// | Member | Content |
/// | --- | --- |
/// | `equation` | One string, or a list that is checked as a system. |
/// | `text` | In place of `equation`, a whole document. Its values are always checked. |
/// | `values` | Whether to compare the values of the sides too. |
/// | `variables` | Names and their units. |
/// | `unknowns` | Names to solve for. |
/// | `symbols` | `"declared"`, the default, or `"common"`. |
/// | `units` | Names of your own units and their definitions, which may use each other. |
/// | `piGroups` | Whether to give the π groups of `variables`. |
/// | `repeating` | The variables that those groups are built on. |
///
/// One of `equation`, `text` and `piGroups` is required. An optional member may be `null`.
///
/// ```
/// use kumiki_dimension::{Request, Verdict};
///
/// let request: Request = serde_json::from_str(r#"{"equation": "F = ma", "symbols": "common"}"#)?;
/// assert_eq!(request.check()?.verdict(), Verdict::Consistent);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Members")]
pub struct Request(Members);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase", expecting = "a request")]
struct Members {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    equation: Option<Equations>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    text: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    values: Option<bool>,
    #[serde(default, deserialize_with = "null_as_default")]
    variables: BTreeMap<String, String>,
    #[serde(default, deserialize_with = "null_as_default")]
    unknowns: Vec<String>,
    #[serde(default, deserialize_with = "null_as_default")]
    symbols: Symbols,
    #[serde(default, deserialize_with = "null_as_default")]
    units: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pi_groups: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    repeating: Option<Vec<String>>,
}

impl TryFrom<Members> for Request {
    type Error = &'static str;

    fn try_from(members: Members) -> Result<Self, Self::Error> {
        let wants_groups = members.pi_groups == Some(true);
        match (&members.equation, &members.text) {
            (Some(_), Some(_)) => Err("give `equation` or `text`, but not both"),
            (None, None) if !wants_groups => {
                Err("missing field `equation`, or `text` or `piGroups` in its place")
            }
            _ if !wants_groups
                && members.repeating.as_ref().is_some_and(|names| !names.is_empty()) =>
            {
                Err("`repeating` needs `\"piGroups\": true`")
            }
            _ => Ok(Self(members)),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "`equation` must be a string or a list of strings")]
enum Equations {
    One(String),
    System(Vec<String>),
}

fn null_as_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    input: D,
) -> Result<T, D::Error> {
    Option::deserialize(input).map(Option::unwrap_or_default)
}

impl Request {
    /// Runs the check.
    ///
    /// # Errors
    ///
    /// As for [`Units::define`], [`CheckerBuilder::build`](crate::CheckerBuilder::build),
    /// [`Checker::check_system`], [`Checker::check_document`] and [`Checker::pi_groups`].
    pub fn check(&self) -> Result<Report> {
        let Members {
            equation,
            text,
            values,
            variables,
            unknowns,
            symbols,
            pi_groups,
            repeating,
            ..
        } = &self.0;
        let mut builder = Checker::builder()
            .symbols(*symbols)
            .units(self.own_units()?)
            .values(*values == Some(true));
        for (name, unit) in variables {
            builder = builder.variable(name, unit);
        }
        let checker =
            unknowns.iter().fold(builder, |builder, name| builder.unknown(name)).build()?;
        let mut report = match (equation, text) {
            (Some(Equations::One(equation)), _) => checker.check(equation)?,
            (Some(Equations::System(equations)), _) => checker.check_system(equations)?,
            (None, Some(text)) => checker.check_document(text)?,
            (None, None) => checker.check_declarations()?,
        };
        if *pi_groups == Some(true) {
            let repeating: Vec<_> = repeating.iter().flatten().map(String::as_str).collect();
            report.pi_groups = Some(checker.pi_groups(&repeating)?);
        }
        Ok(report)
    }

    /// Defines the request's own units. Each is defined after the units that it mentions, because a
    /// JSON object has no order.
    fn own_units(&self) -> Result<Units> {
        if self.0.units.len() > limits::UNITS {
            return Err(Error::too_many("units", limits::UNITS));
        }
        let mut units = Units::new();
        let mut waiting: Vec<_> = self.0.units.iter().collect();
        while !waiting.is_empty() {
            let is_ready = |(own, definition): &(&String, &String)| {
                let mut words = definition.split(|c: char| !c.is_alphabetic() && c != '_');
                units.read(definition).is_ok()
                    && !words
                        .any(|word| word != *own && waiting.iter().any(|(name, _)| *name == word))
            };
            let (name, definition) = waiting.remove(waiting.iter().position(is_ready).unwrap_or(0));
            units = units.define(name, definition)?;
        }
        Ok(units)
    }
}
