//! Checks equations and builds the report.
//!
//! A *text* is one string from the caller, and may hold several equations. A *system* is the texts
//! of one check, which share their unknowns. For each text, [`reading`] chooses how to read its
//! ambiguous notation, [`evaluate`] finds the dimensions, [`values`] compares the numbers, and
//! [`explain`] words the findings.

mod estimate;
mod evaluate;
mod explain;
mod form;
mod outline;
mod power;
mod reading;
mod solver;
mod statement;
mod text;
mod values;

pub(crate) use self::estimate::Estimate;
use self::evaluate::{Standing, State};
use self::form::{Form, Term};
use self::reading::Reading;
pub(crate) use self::statement::{Statement, statement};
use self::text::{Task, Text};
pub(crate) use self::values::Tally;
use crate::ambiguity::Notation;
use crate::message::quote;
use crate::report::{Assumption, Code, Diagnostic, Report, Side, Verdict};
use crate::scope::{Binding, Scope};
use crate::span::Span;
use crate::syntax::{Mode, Names};
use crate::{Error, Result, limits};

pub(crate) fn check(scope: &Scope, texts: &[&str], mode: Mode) -> Result<Report> {
    match texts.len() {
        0 => return Err(Error::invalid("there is no equation to check")),
        1..=limits::EQUATIONS => {}
        _ => {
            return Err(Error::too_many("equations", limits::EQUATIONS));
        }
    }
    let mut system = System::new(scope, texts, mode);
    for (index, source) in texts.iter().enumerate() {
        let task = Task { index, source, mode, given: &[] };
        let reading = Reading::best(task, &system.names, &system.state);
        system.take(task, reading.map_err(|error| error.in_equation(source, index, texts.len()))?);
    }
    system.report().map_err(|error| error.during("cannot solve for the unknowns".into()))
}

/// Reports on the declarations alone, for a request that has no equation.
pub(crate) fn declarations(scope: &Scope, mode: Mode) -> Result<Report> {
    System::new(scope, &[], mode).report()
}

struct System<'a> {
    texts: &'a [&'a str],
    mode: Mode,
    tally: Tally,
    names: Names<'a>,
    state: State,
    sides: Vec<(Span, Option<Form>)>,
    diagnostics: Vec<Diagnostic>,
    /// The variables whose unit had two readings, and where each was first used.
    doubtful: Vec<(u32, Option<Span>)>,
}

impl<'a> System<'a> {
    #[inline]
    fn new(scope: &'a Scope, texts: &'a [&'a str], mode: Mode) -> Self {
        let doubtful = (0..).zip(scope.symbols()).filter(|(_, symbol)| !symbol.warnings.is_empty());
        let doubtful = doubtful.map(|(id, _)| (id, None)).collect();
        let (tally, state, sides, diagnostics) = Default::default();
        Self { texts, mode, tally, names: Names::new(scope), state, sides, diagnostics, doubtful }
    }

    /// Adds what was found in one text.
    #[inline]
    fn take(&mut self, task: Task<'_>, reading: Reading<'a>) {
        /// The most findings of each kind that are listed for one text. Further mismatches still
        /// count in the verdict.
        const MOST_EXPLAINED: usize = 100;
        let Reading { mut tree, names, flipped, mut pass, outline, comparisons } = reading;
        let remarks = std::mem::take(&mut tree.remarks);
        let text = Text::new(task, &tree, &names, flipped, outline.as_ref());
        pass.findings.sort_by_key(|finding| finding.extent.start);
        let findings = pass.findings.iter().take(MOST_EXPLAINED);
        self.diagnostics
            .extend(findings.map(|finding| text.explain(finding, &pass.state.equations)));
        if task.mode != Mode::Formula {
            let (errors, warnings): (Vec<_>, Vec<_>) = comparisons
                .diagnostics
                .into_iter()
                .partition(|finding| finding.difference().is_some());
            let warnings = warnings.into_iter().chain(text.dropped_units(&pass.dropped));
            self.diagnostics.extend(
                errors.into_iter().take(MOST_EXPLAINED).chain(warnings.take(MOST_EXPLAINED)),
            );
            self.tally.add(comparisons.tally);
        }
        for remark in remarks.into_iter().take(MOST_EXPLAINED) {
            self.diagnostics.push(Diagnostic::new(
                remark.code,
                remark.message,
                Some(text.span(remark.extent)),
            ));
        }
        if flipped.has(Notation::PoundAsForce) {
            for (_, extent) in
                tree.uses().filter(|(id, _)| names.as_force(*id).is_some()).take(MOST_EXPLAINED)
            {
                let message = Notation::PoundAsForce
                    .warning(extent.of(task.source), false)
                    .unwrap_or_default();
                self.diagnostics.push(Diagnostic::new(
                    Code::AmbiguousUnit,
                    message,
                    Some(text.span(extent)),
                ));
            }
        }
        for (id, first) in self.doubtful.iter_mut().filter(|(_, first)| first.is_none()) {
            *first = tree.uses().find(|(used, _)| used == id).map(|(_, extent)| text.span(extent));
        }
        self.sides.extend(pass.sides.into_iter().map(|(extent, form)| (text.span(extent), form)));
        (self.state, self.names) = (pass.state, names);
    }

    fn report(self) -> Result<Report> {
        let Self { texts, mode, tally, names, state, sides, mut diagnostics, doubtful } = self;
        let symbols = names.scope().symbols();
        // In a document, warn about a variable only where it is used. Otherwise every chain would
        // repeat the warning.
        for (id, span) in
            doubtful.into_iter().filter(|(_, span)| span.is_some() || mode != Mode::Document)
        {
            let symbol = &symbols[id as usize];
            let message = |warning| format!("in the unit of {}, {warning}", quote(&symbol.name));
            diagnostics.extend(
                symbol
                    .warnings
                    .iter()
                    .map(|w| Diagnostic::new(Code::AmbiguousUnit, message(w), span)),
            );
        }
        let mut verdict =
            if texts.is_empty() { Verdict::Undetermined } else { Verdict::Consistent };
        for standing in &state.equations {
            match judge(standing) {
                Verdict::Consistent => {}
                Verdict::Inconsistent => verdict = Verdict::Inconsistent,
                Verdict::Undetermined => {
                    if mode != Mode::Document {
                        diagnostics.push(explain::unchecked(standing, texts[standing.text]));
                    }
                    verdict = if verdict == Verdict::Consistent {
                        Verdict::Undetermined
                    } else {
                        verdict
                    };
                }
            }
        }
        let mut report = Report::new(verdict, texts, diagnostics);
        report.values = (mode != Mode::Formula).then(|| tally.outcome());
        for (span, form) in sides {
            let dimension = form.map_or(Ok(None), |form| state.solver.concrete(&form))?;
            let text = texts[span.equation()][span.bytes()].to_owned();
            report.sides.push(Side { text, dimension, span });
        }
        for (id, symbol) in
            (0..).zip(symbols).filter(|(_, symbol)| symbol.binding == Binding::Unknown)
        {
            match state.solver.concrete(&Term::Unknown(id).into())? {
                Some(dimension) => _ = report.inferred.insert(symbol.name.clone(), dimension),
                None => report.undetermined.push(symbol.name.clone()),
            }
        }
        report.assumed.extend(names.assumed().iter().map(|(name, convention)| Assumption {
            name: name.clone(),
            meaning: convention.meaning,
            dimension: convention.dimension,
        }));
        Ok(report)
    }
}

fn judge(standing: &Standing) -> Verdict {
    if standing.mismatched {
        Verdict::Inconsistent
    } else if standing.undecided.is_some()
        || ((standing.has_unknowns || standing.drops_units) && !standing.checked)
    {
        Verdict::Undetermined
    } else {
        Verdict::Consistent
    }
}
