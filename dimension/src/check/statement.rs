//! Checks a single chain of a document, such as `F = ma = 6 N`, apart from the other chains.

use super::System;
use super::estimate::Estimate;
use super::evaluate::{Against, Finding, Pass, State};
use super::form::Form;
use super::reading::Reading;
use super::text::Task;
use super::values::Tally;
use crate::ambiguity::Notation;
use crate::report::Report;
use crate::scope::Scope;
use crate::span::Extent;
use crate::syntax::{Function, Link, Mode, Names, Op, Slot, Tree};
use crate::{Dimension, Error, RationalDimension, Result};

/// What a document needs to know about one of its chains.
pub(crate) struct Statement {
    pub(crate) report: Report,
    /// Whether some comparison of dimensions could have failed.
    pub(crate) has_checked_dimensions: bool,
    pub(crate) tally: Tally,
    /// The sides that could not be read, and why.
    pub(crate) unread: Vec<(Extent, Error)>,
    /// The side that the chain may define. It is the first of several sides, if that side is one
    /// name or could not be read.
    pub(crate) subject: Option<Extent>,
    /// The dimension of the last side that states one, not counting the first side. The flag is
    /// true if that side has a written unit and no names.
    pub(crate) dimension: Option<(RationalDimension, bool)>,
    /// The value of the last side that has a unit.
    pub(crate) value: Option<Estimate>,
    /// The keys of the names that the chain uses.
    pub(crate) uses: Vec<String>,
    /// Whether the chain has letters that were read as a unit but may be variables.
    pub(crate) has_guess: bool,
    /// Whether some side mixes names with measurements that lack their units, as `9.8 t` does.
    pub(crate) is_half_substituted: bool,
    /// The convention of writing that explains the chain's mismatches, if there is one.
    pub(crate) habit: Option<&'static str>,
}

pub(crate) fn statement(
    scope: &Scope,
    source: &str,
    given: &[(String, Estimate)],
) -> Result<Statement> {
    let task = Task { index: 0, source, mode: Mode::Document, given };
    let mut reading = Reading::best(task, &Names::new(scope), &State::default())?;
    let Reading { tree, names, pass, outline, comparisons, .. } = &reading;
    let sides: Vec<_> = tree.equations().flat_map(|(sides, _)| sides).collect();
    let contents =
        |node| outline.as_ref().map(|outline| outline.contents(node)).unwrap_or_default();
    let dimension = sides.iter().zip(&pass.sides).skip(1).rev().find_map(|(side, (_, form))| {
        let contents = contents(side.node);
        let is_half_substituted = contents.has_name && contents.has_bare_measurement;
        let is_stated = !contents.is_bare() && !is_half_substituted;
        Some((
            form.as_ref().and_then(Form::concrete).filter(|_| is_stated)?,
            contents.has_unit && !contents.has_name,
        ))
    });
    let subject = match &sides[..] {
        [first, _, ..] if matches!(tree.node(first.node).op, Op::Name(_) | Op::Unread) => {
            Some(first.extent)
        }
        _ => None,
    };
    let is_half_substituted = sides
        .iter()
        .map(|side| contents(side.node))
        .any(|side| side.has_name && side.has_bare_measurement);
    let habit = habit(tree, &sides, pass);
    let has_checked_dimensions =
        pass.state.equations.iter().any(|standing| standing.checked || standing.mismatched);
    let (uses, has_guess) = (
        tree.uses().map(|(id, _)| names.key(id).to_owned()).collect(),
        tree.met.has(Notation::Guess),
    );
    let (tally, value) = (comparisons.tally, comparisons.last_value);
    let unread = std::mem::take(&mut reading.tree.unread);
    let texts = [source];
    let mut system = System::new(scope, &texts, Mode::Document);
    system.take(task, reading);
    Ok(Statement {
        report: system.report()?,
        has_checked_dimensions,
        tally,
        unread,
        subject,
        dimension,
        value,
        uses,
        has_guess,
        is_half_substituted,
        habit,
    })
}

/// Recognises two conventions of chemists that look like mismatches, `1 mol = 22.4 L` and
/// `-log(0.01 M)`. Returns the explanation that the warning gives.
fn habit(tree: &Tree, sides: &[&Link], pass: &Pass) -> Option<&'static str> {
    if let [first, second] = sides
        && let (Op::Measure { number, unit }, Op::Measure { .. }) =
            (tree.node(first.node).op, tree.node(second.node).op)
        && tree.units[unit as usize].dimension == Dimension::AMOUNT
        && matches!(tree.node(number).op, Op::Number(one) if one.value() == 1.0)
    {
        return Some("it may state what corresponds to one mole, and not an equality");
    }
    let is_log_of_quantity = |finding: &Finding| {
        matches!(finding.against, Against::Pure(Slot::Argument(_, Function::Logarithm(_))))
            && tree.nodes.iter().any(|node| {
                node.extent == finding.extent && matches!(node.op, Op::Name(_) | Op::Measure { .. })
            })
    };
    pass.findings
        .iter()
        .all(is_log_of_quantity)
        .then_some("the logarithm may be meant to apply to the number without its unit")
}
