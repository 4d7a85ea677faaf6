//! Turns findings into sentences.

use super::evaluate::{Against, Doubt, Finding, Standing};
use super::text::Text;
use crate::dimension::notation::{self, describe};
use crate::message::{list, quote};
use crate::report::{Code, Diagnostic, Mismatch};
use crate::scope::SymbolId;
use crate::span::{Extent, Span};
use crate::syntax::{Group, NodeId, Slot};
use crate::{Base, Dimension, Exponent, RationalDimension};

/// The most variables that one finding suggests.
const MOST_SUGGESTIONS: usize = 3;

impl Text<'_> {
    fn quote(&self, extent: Extent) -> String {
        quote(extent.of(self.source))
    }

    pub(super) fn explain(&self, finding: &Finding, equations: &[Standing]) -> Diagnostic {
        let Finding { extent, against, found, expected, missing, .. } = *finding;
        let term = self.quote(extent);
        let is = |dimension: Option<RationalDimension>| {
            dimension.map_or("of unknown dimension".into(), describe)
        };
        let (code, title, statement, reference) = match against {
            Against::Other(other, group) => {
                let title = match group {
                    Group::Side | Group::Condition => "the dimensions in this equation disagree",
                    Group::Terms => "these terms cannot be added",
                    Group::Arguments => "these arguments must have one dimension",
                    Group::Components => "these entries must have one dimension",
                    Group::Limits => "a limit must have the dimension of its variable",
                };
                let statement = match found.zip(expected) {
                    Some(_) => format!(
                        "{term} is {}, but {} is {}",
                        is(found),
                        self.quote(other),
                        is(expected)
                    ),
                    None => format!(
                        "{term} cannot match {}, whatever the unknowns are",
                        self.quote(other)
                    ),
                };
                (Code::Mismatch, title.to_owned(), statement, Some(other))
            }
            Against::Pure(slot) => {
                let what = match slot {
                    Slot::Argument(function, _) => {
                        format!("the argument of {}", self.quote(function))
                    }
                    Slot::Exponent => "an exponent".into(),
                    Slot::Count => "the limit of a sum".into(),
                };
                let title = format!("{what} must be a pure number");
                let statement = format!("{title} (1), but {term} is {}", is(found));
                (Code::NotDimensionless, title, statement, None)
            }
        };
        let (suggestions, power) = self.suggestions(finding, reference);
        let mut notes = vec![shortfall(missing)];
        notes.extend(advice(&suggestions, power));
        if self.fits_as_laplacian(extent, missing.inverse())
            || reference.is_some_and(|other| self.fits_as_laplacian(other, missing))
        {
            notes.push(
                "`Δ` is read as a difference, so write `∇²` if the Laplacian is meant".into(),
            );
        }
        let mut earlier: Vec<_> =
            finding.given.iter().map(|given| equations[*given].text + 1).collect();
        earlier.dedup();
        if !earlier.is_empty() {
            let earlier: Vec<_> = earlier.iter().map(ToString::to_string).collect();
            notes.push(format!(
                "this rests on dimensions inferred from equation {}",
                list(&earlier, "and")
            ));
        }
        let mismatch = Mismatch {
            found,
            expected,
            missing_factor: missing,
            missing_factor_name: notation::name(missing),
            reference: reference.map(|other| self.span(other)),
            suggestions,
            title,
            notes,
        };
        let message = format!("{statement}; {}", mismatch.notes.join("; "));
        Diagnostic::mismatch_at(code, message, self.span(extent), mismatch)
    }

    /// Warns once for each chain that has arithmetic without its units.
    pub(super) fn dropped_units(&self, dropped: &[NodeId]) -> Vec<Diagnostic> {
        let mut extents = dropped.iter().map(|node| self.tree.node(*node).extent).peekable();
        let warning = |(_, chain): (_, Extent)| {
            let first = extents.next_if(|extent| chain.contains(*extent))?;
            while extents.next_if(|extent| chain.contains(*extent)).is_some() {}
            let message = format!(
                "{} leaves out its units, so its dimension is not checked",
                self.quote(first)
            );
            Some(Diagnostic::new(Code::DroppedUnits, message, Some(self.span(first))))
        };
        self.tree.equations().filter_map(warning).collect()
    }

    /// Whether the term contains a `Δ`, and reading that as the Laplacian would remove the term's
    /// `excess` dimension.
    fn fits_as_laplacian(&self, term: Extent, excess: RationalDimension) -> bool {
        let term = term.of(self.source);
        excess == Dimension::AREA && (term.contains(['Δ', '∆']) || term.contains(r"\Delta"))
    }

    /// Finds the variables that supply the missing factor, and the power that they need. The
    /// smallest power that works is used, and the likeliest variable comes first.
    fn suggestions(&self, finding: &Finding, reference: Option<Extent>) -> (Vec<String>, Exponent) {
        let within = |id: SymbolId, outer: Extent| {
            self.tree.uses().any(|(other, at)| other == id && outer.contains(at))
        };
        // Never suggest the very variable that the term was compared with: `x = 2x` is no fix for
        // `x = 2`.
        let is_reference =
            |id| self.tree.uses().any(|(other, at)| other == id && Some(at) == reference);
        let wholes = [1, -1, 2, -2, 3, -3, 4, -4].map(Exponent::whole);
        for power in wholes.into_iter().chain([Exponent::HALF, Exponent::HALF.negated()]) {
            let supplies = |id| {
                self.names.dimension(id).and_then(|own| own.pow(power).ok())
                    == Some(finding.missing)
            };
            let mut ids: Vec<_> =
                (0..self.names.count()).filter(|id| supplies(*id)).take(64).collect();
            ids.retain(|id| !is_reference(*id) || within(*id, finding.extent));
            // A variable that was declared and never used is the likeliest to have been dropped.
            ids.sort_by_cached_key(|id| {
                (self.tree.uses().any(|(other, _)| other == *id), !within(*id, finding.extent))
            });
            if !ids.is_empty() {
                return (
                    ids.iter()
                        .take(MOST_SUGGESTIONS)
                        .map(|id| self.names.name(*id).to_owned())
                        .collect(),
                    power,
                );
            }
        }
        (Vec::new(), Exponent::ONE)
    }
}

/// Describes the missing factor. Where it can, it names the inverse too, because "an extra length"
/// is easier to act on than "a missing wavenumber".
fn shortfall(missing: RationalDimension) -> String {
    let lacks = format!("it lacks a factor of {}", describe(missing));
    let is_extra = Base::ALL.iter().all(|base| missing.exponent(*base).numerator() <= 0);
    match notation::name(missing.inverse()).filter(|_| is_extra && missing.name().is_some()) {
        Some(extra) => format!("{lacks}, or has an extra {extra}"),
        None => lacks,
    }
}

fn advice(names: &[String], power: Exponent) -> Option<String> {
    let (verb, power) =
        if power.numerator() < 0 { ("dividing", power.negated()) } else { ("multiplying", power) };
    let factors: Vec<_> = names.iter().map(|name| quote(&notation::power(name, power))).collect();
    (!factors.is_empty()).then(|| format!("{verb} it by {} would fix that", list(&factors, "or")))
}

/// Says why an equation is undetermined.
pub(super) fn unchecked(standing: &Standing, source: &str) -> Diagnostic {
    let (extent, reason) = match standing.undecided {
        Some((extent, Doubt::SymbolicPower)) => (
            extent,
            "has a dimension that depends on the value of an exponent, so it was not checked",
        ),
        Some((extent, Doubt::Proportion)) => (
            extent,
            "is a proportion, whose constant may have any dimension, so its sides were not compared",
        ),
        None if !standing.has_unknowns => (
            standing.extent,
            "has fewer than two sides with units, so its dimensions were not compared",
        ),
        None => (
            standing.extent,
            "was not checked: it was needed to solve for an unknown, which left nothing to compare",
        ),
    };
    let message = format!("{} {reason}", quote(extent.of(source)));
    Diagnostic::new(Code::Unchecked, message, Some(Span::new(source, standing.text, extent)))
}
