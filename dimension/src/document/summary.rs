//! Gathers what was found in each chain into one report on the document.

use std::iter::Peekable;
use std::ops::Range;
use std::vec::IntoIter;

use super::chain::{Chain, Footing};
use crate::check::{Statement, Tally};
use crate::message::quote;
use crate::report::{Code, Coverage, Diagnostic, Report, Severity, Side, Verdict};
use crate::span::{Extent, Span};
use crate::{Assumption, limits};

pub(super) struct Summary<'a> {
    source: &'a str,
    /// The last position that was counted, in bytes and in characters. Chains come in order, so
    /// each character is counted only once.
    counted: (usize, usize),
    /// Blocks of program code that are yet to be listed.
    code: Peekable<IntoIter<Range<usize>>>,
    coverage: Coverage,
    tally: Tally,
    is_inconsistent: bool,
    sides: Vec<Side>,
    assumed: Vec<Assumption>,
    diagnostics: Vec<Diagnostic>,
    /// How many errors and how many warnings there are, listed or not.
    counts: [usize; 2],
}

impl<'a> Summary<'a> {
    pub(super) fn new(source: &'a str, code: Vec<Range<usize>>) -> Self {
        let (counted, coverage, tally, is_inconsistent, sides, assumed, diagnostics, counts) =
            Default::default();
        Self {
            source,
            counted,
            code: code.into_iter().peekable(),
            coverage,
            tally,
            is_inconsistent,
            sides,
            assumed,
            diagnostics,
            counts,
        }
    }

    /// The span of `range`, which must not begin before the range of the previous call.
    fn span(&mut self, range: Range<usize>) -> Span {
        let (bytes, chars) = self.counted;
        self.counted = (range.start, chars + self.source[bytes..range.start].chars().count());
        let text = &self.source[range];
        Span::new(text, 0, Extent::new(0, text.len())).moved(self.counted)
    }

    fn push(&mut self, diagnostic: Diagnostic) {
        let count = &mut self.counts[usize::from(diagnostic.severity() == Severity::Warning)];
        *count += 1;
        if *count <= limits::FINDINGS {
            self.diagnostics.push(diagnostic);
        }
    }

    fn list_code_before(&mut self, position: usize) {
        while let Some(code) = self.code.next_if(|code| code.start < position) {
            let span = self.span(code);
            self.push(Diagnostic::new(
                Code::SkippedText,
                "a block of program code is not checked".into(),
                Some(span),
            ));
        }
    }

    /// Records a chain in which nothing was checked.
    pub(super) fn skip(&mut self, range: Range<usize>, reason: &str) {
        self.list_code_before(range.start);
        let message = format!("{} is not checked: {reason}", quote(&self.source[range.clone()]));
        let span = self.span(range);
        self.coverage.chains += 1;
        self.coverage.skipped += 1;
        self.push(Diagnostic::new(Code::SkippedText, message, Some(span)));
    }

    pub(super) fn add(
        &mut self,
        chain: &Chain<'_>,
        statement: &Statement,
        footing: Footing,
        defines: bool,
    ) {
        let Statement { report, tally, .. } = statement;
        let mismatch = report.diagnostics().iter().find(|finding| finding.mismatch().is_some());
        let doubt = match footing {
            Footing::HalfSubstituted => Some("its numbers may have dropped their units"),
            Footing::Hinted => Some("the text does not make the units of its symbols certain"),
            Footing::Firm => statement.habit,
        };
        if let Some((mismatch, doubt)) = mismatch.zip(doubt) {
            return self.skip(
                chain.range.clone(),
                &format!("{doubt}; taken literally, {}", mismatch.message()),
            );
        }
        // The chain's subject is being defined, so it is no fault if that name is unknown.
        let mut unread = statement
            .unread
            .iter()
            .filter(|(side, _)| chain.subject.is_none() || Some(*side) != statement.subject);
        let has_checked_values = tally.agreed + tally.differed > 0;
        let is_checked = statement.has_checked_dimensions || has_checked_values;
        if !is_checked && !defines {
            let reason =
                unread.next().or(statement.unread.first()).map(|(_, error)| error.to_string());
            return self.skip(
                chain.range.clone(),
                reason.as_deref().unwrap_or("fewer than two of its sides can be compared"),
            );
        }
        self.list_code_before(chain.range.start);
        self.span(chain.range.start..chain.range.start);
        let origin = self.counted;
        self.coverage.chains += 1;
        self.coverage.definitions += usize::from(!is_checked);
        self.coverage.checked += usize::from(is_checked);
        self.coverage.dimensions += usize::from(statement.has_checked_dimensions);
        self.coverage.values += usize::from(has_checked_values);
        self.tally.agreed += tally.agreed;
        self.tally.differed += tally.differed;
        self.is_inconsistent |= mismatch.is_some();
        // The chain's spans fit the original text too, because markup was replaced by spaces of the
        // same length.
        let original = &self.source[chain.range.clone()];
        let moved = |span: Span| {
            Span::new(original, 0, Extent::new(span.bytes().start, span.bytes().end)).moved(origin)
        };
        for diagnostic in report.diagnostics() {
            self.push(diagnostic.clone().with_spans(moved));
        }
        for (side, error) in unread {
            let message = format!("{} is not checked: {error}", quote(side.of(original)));
            self.push(Diagnostic::new(
                Code::SkippedText,
                message,
                Some(Span::new(original, 0, *side).moved(origin)),
            ));
        }
        for side in report.sides().iter().filter(|_| is_checked) {
            self.sides.push(Side {
                span: moved(side.span),
                text: original[side.span.bytes()].to_owned(),
                ..*side
            });
        }
        for assumption in report.assumed() {
            if self.assumed.len() < limits::FINDINGS && !self.assumed.contains(assumption) {
                self.assumed.push(assumption.clone());
            }
        }
    }

    pub(super) fn report(mut self) -> Report {
        self.list_code_before(self.source.len());
        let unlisted: usize =
            self.counts.iter().map(|count| count.saturating_sub(limits::FINDINGS)).sum();
        if unlisted > 0 {
            self.diagnostics.push(Diagnostic::new(
                Code::SkippedText,
                format!("{unlisted} more findings are not listed"),
                None,
            ));
        }
        let verdict = match self.coverage.dimensions {
            _ if self.is_inconsistent => Verdict::Inconsistent,
            0 => Verdict::Undetermined,
            _ => Verdict::Consistent,
        };
        let mut report = Report::new(verdict, &[self.source], self.diagnostics);
        (report.sides, report.assumed) = (self.sides, self.assumed);
        report.values = Some(self.tally.outcome());
        report.coverage = Some(self.coverage);
        report
    }
}
