//! The answer to a check.

mod pi_group;
mod values;

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

pub use self::pi_group::PiGroup;
pub use self::values::{Cause, Coverage, Difference, Values};
use crate::text::with_line_feeds;
use crate::{Dimension, RationalDimension, Span};

/// The answer to a check. In JSON, it has one member for each getter.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[must_use = "an inconsistent equation is an `Ok` report"]
pub struct Report {
    verdict: Verdict,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) values: Option<Values>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) coverage: Option<Coverage>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) pi_groups: Option<Vec<PiGroup>>,
    pub(crate) sides: Vec<Side>,
    pub(crate) inferred: BTreeMap<String, RationalDimension>,
    pub(crate) undetermined: Vec<String>,
    pub(crate) assumed: Vec<Assumption>,
    diagnostics: Vec<Diagnostic>,
    /// The texts that the diagnostics point into. They are kept only if there are diagnostics.
    #[serde(skip)]
    pub(crate) texts: Vec<String>,
}

/// Whether dimensions agree. A consistent equation may still be wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// Every equation was checked, and none has a mismatch. For a document, it means only that at
    /// least one chain was checked and none has a mismatch. [`Report::coverage`] says how many were
    /// checked.
    Consistent,
    /// There is at least one mismatch.
    Inconsistent,
    /// There is no mismatch, but some equation could not be checked. Either it was needed to solve
    /// for an unknown, which left nothing to compare, or it is a proportion, or it depends on the
    /// value of an exponent.
    Undetermined,
}

/// One side of an equation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Side {
    pub(crate) text: String,
    pub(crate) dimension: Option<RationalDimension>,
    pub(crate) span: Span,
}

/// A conventional meaning that was given to an undeclared name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Assumption {
    pub(crate) name: String,
    pub(crate) meaning: &'static str,
    pub(crate) dimension: Dimension,
}

/// One finding.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    severity: Severity,
    code: Code,
    message: String,
    span: Option<Span>,
    #[serde(flatten)]
    mismatch: Option<Box<Mismatch>>,
    #[serde(flatten)]
    difference: Option<Box<Difference>>,
}

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Severity {
    /// The finding makes the verdict inconsistent, or makes the values differ.
    Error,
    /// The verdict depends on a reading that the writer may not have meant, or something was not
    /// checked.
    Warning,
}

/// The kind of a finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Code {
    /// Two things that must have the same dimension have different ones.
    Mismatch,
    /// An exponent or the argument of a function has a dimension.
    NotDimensionless,
    /// A unit has two plausible readings.
    AmbiguousUnit,
    /// Part of an equation has two plausible readings.
    AmbiguousNotation,
    /// A comment, a remark or a part of a document was skipped.
    SkippedText,
    /// An equation could not be checked.
    Unchecked,
    /// Two sides have different values.
    ValueMismatch,
    /// Arithmetic leaves out its units, so only its number was checked.
    DroppedUnits,
    /// Two sides are within 1% of each other, but do not agree to all their written digits.
    Imprecise,
}

/// The details of an error about dimensions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Mismatch {
    pub(crate) found: Option<RationalDimension>,
    pub(crate) expected: Option<RationalDimension>,
    pub(crate) missing_factor: RationalDimension,
    pub(crate) missing_factor_name: Option<String>,
    pub(crate) reference: Option<Span>,
    pub(crate) suggestions: Vec<String>,
    /// The parts of the message, for drawing it.
    #[serde(skip)]
    pub(crate) title: String,
    #[serde(skip)]
    pub(crate) notes: Vec<String>,
}

impl Report {
    pub(crate) fn new(verdict: Verdict, texts: &[&str], diagnostics: Vec<Diagnostic>) -> Self {
        let texts = texts
            .iter()
            .filter(|_| !diagnostics.is_empty())
            .map(|text| with_line_feeds(text).into_owned())
            .collect();
        let (values, coverage, pi_groups, sides, inferred, undetermined, assumed) =
            Default::default();
        Self {
            verdict,
            values,
            coverage,
            pi_groups,
            sides,
            inferred,
            undetermined,
            assumed,
            diagnostics,
            texts,
        }
    }

    /// The verdict on all the equations together.
    pub fn verdict(&self) -> Verdict {
        self.verdict
    }

    /// Whether the values agree, if they were asked for.
    pub fn values(&self) -> Option<Values> {
        self.values
    }

    /// How much was checked, if this is the report on a document.
    pub fn coverage(&self) -> Option<Coverage> {
        self.coverage
    }

    /// The π groups, if a [`Request`](crate::Request) asked for them.
    pub fn pi_groups(&self) -> Option<&[PiGroup]> {
        self.pi_groups.as_deref()
    }

    /// Every side of every equation, in order. For a document, only the sides of the chains that
    /// were checked are listed.
    pub fn sides(&self) -> &[Side] {
        &self.sides
    }

    /// The unknowns that were solved for, by the names they were listed under.
    pub fn inferred(&self) -> &BTreeMap<String, RationalDimension> {
        &self.inferred
    }

    /// The unknowns whose dimensions the equations do not determine.
    pub fn undetermined(&self) -> &[String] {
        &self.undetermined
    }

    /// The meanings that [`Symbols::Common`](crate::Symbols::Common) gave to undeclared names, in
    /// order of first use.
    pub fn assumed(&self) -> &[Assumption] {
        &self.assumed
    }

    /// The errors and warnings. At most 100 of each kind are listed for one equation. For a
    /// document, the limit is [`limits::FINDINGS`](crate::limits::FINDINGS).
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Consistent => "consistent",
            Self::Inconsistent => "inconsistent",
            Self::Undetermined => "undetermined",
        })
    }
}

impl Side {
    /// The side as it was written.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The side's dimension. It is `None` if the side's terms disagree, or if it depends on
    /// something undetermined.
    pub fn dimension(&self) -> Option<RationalDimension> {
        self.dimension
    }

    /// Where the side stands in the text.
    pub fn span(&self) -> Span {
        self.span
    }
}

impl Assumption {
    /// The name in ASCII, such as `hbar` or `m_1`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The meaning that was assumed, such as "speed of light".
    pub fn meaning(&self) -> &str {
        self.meaning
    }

    /// The dimension that it was given.
    pub fn dimension(&self) -> Dimension {
        self.dimension
    }
}

impl Diagnostic {
    pub(crate) fn new(code: Code, message: String, span: Option<Span>) -> Self {
        Self { severity: Severity::Warning, code, message, span, mismatch: None, difference: None }
    }

    pub(crate) fn mismatch_at(code: Code, message: String, span: Span, mismatch: Mismatch) -> Self {
        Self {
            severity: Severity::Error,
            code,
            message,
            span: Some(span),
            mismatch: Some(Box::new(mismatch)),
            difference: None,
        }
    }

    pub(crate) fn difference_at(message: String, span: Span, difference: Difference) -> Self {
        let difference = Some(Box::new(difference));
        Self {
            severity: Severity::Error,
            difference,
            ..Self::new(Code::ValueMismatch, message, Some(span))
        }
    }

    /// The same finding, with each of its spans moved.
    pub(crate) fn with_spans(mut self, moved: impl Fn(Span) -> Span) -> Self {
        self.span = self.span.map(&moved);
        if let Some(mismatch) = &mut self.mismatch {
            mismatch.reference = mismatch.reference.map(&moved);
        }
        if let Some(difference) = &mut self.difference {
            difference.reference = moved(difference.reference);
        }
        self
    }

    /// How much it matters.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// Its kind.
    pub fn code(&self) -> Code {
        self.code
    }

    /// The whole finding on one line, with any advice.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The part of the text that the finding is about. A warning about the unit of an unused
    /// variable has no span.
    pub fn span(&self) -> Option<Span> {
        self.span
    }

    /// The details, if this is an error about dimensions. In JSON, their members are merged into
    /// the diagnostic.
    pub fn mismatch(&self) -> Option<&Mismatch> {
        self.mismatch.as_deref()
    }

    /// The details, if this is an error about values. In JSON, their members are merged into the
    /// diagnostic.
    pub fn difference(&self) -> Option<&Difference> {
        self.difference.as_deref()
    }
}

impl Mismatch {
    /// The dimension of the offending term, or `None` if it depends on an undetermined unknown.
    pub fn found(&self) -> Option<RationalDimension> {
        self.found
    }

    /// The dimension that the term should have, or `None` if it depends on an undetermined unknown.
    pub fn expected(&self) -> Option<RationalDimension> {
        self.expected
    }

    /// The dimension that the term must be multiplied by to become right.
    pub fn missing_factor(&self) -> RationalDimension {
        self.missing_factor
    }

    /// The term that the offending term was compared with. It is `None` if the offending term
    /// simply had to be a pure number.
    pub fn reference(&self) -> Option<Span> {
        self.reference
    }

    /// The variables that, raised to some power, would supply the missing factor. The likeliest
    /// comes first.
    pub fn suggestions(&self) -> &[String] {
        &self.suggestions
    }
}
