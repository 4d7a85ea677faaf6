//! Findings drawn under the text that they are about.

use std::ops::Range;

use annotate_snippets::renderer::DecorStyle;
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::dimension::notation::describe;
use crate::message::quote;
use crate::{Coverage, Diagnostic, Difference, Error, Mismatch, RationalDimension, Report, Span};

/// How to draw for a terminal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Style {
    /// No escape codes.
    #[default]
    Plain,
    /// ANSI colours and box-drawing characters.
    Color,
}

impl Style {
    fn draw(self, group: Group<'_>) -> String {
        let renderer = match self {
            Self::Plain => Renderer::plain(),
            Self::Color => Renderer::styled().decor_style(DecorStyle::Unicode),
        };
        // The renderer replaces the ASCII control characters of the text. Terminals obey these too.
        renderer.render(&[group]).replace(|char| ('\u{80}'..='\u{9f}').contains(&char), "\u{fffd}")
    }
}

impl Report {
    /// Draws the report for a terminal. Each finding is shown under its line of the text. What was
    /// assumed and inferred comes next, and the verdict comes last.
    pub fn render(&self, style: Style) -> String {
        let mut out = String::new();
        let line_ends = |text: &String| text.match_indices('\n').map(|(at, _)| at).collect();
        let line_ends: Vec<_> = self.texts.iter().map(line_ends).collect();
        for diagnostic in self.diagnostics() {
            out += &style.draw(self.group(diagnostic, &line_ends));
            out += "\n\n";
        }
        for assumed in self.assumed() {
            out += &format!(
                "assumed: {} is {} ({})\n",
                quote(assumed.name()),
                assumed.meaning(),
                assumed.dimension()
            );
        }
        for (name, dimension) in self.inferred() {
            out += &format!(
                "inferred: {} is {}, in {}\n",
                quote(name),
                describe(*dimension),
                dimension.si_units()
            );
        }
        for name in self.undetermined() {
            out += &format!("not fixed by the equations: {}\n", quote(name));
        }
        for group in self.pi_groups().unwrap_or_default() {
            out += &format!("π group: {group}\n");
        }
        if let Some(Coverage { chains, checked, definitions, skipped, .. }) = self.coverage() {
            out += &format!(
                "chains: {chains} found, {checked} checked, {definitions} defining a symbol, {skipped} skipped\n"
            );
        }
        if let Some(values) = self.values() {
            out += &format!("values: {values}\n");
        }
        out + &format!("verdict: {}", self.verdict())
    }

    fn group<'a>(&'a self, diagnostic: &'a Diagnostic, line_ends: &[Vec<usize>]) -> Group<'a> {
        let (mismatch, difference) = (diagnostic.mismatch(), diagnostic.difference());
        let group = Group::with_title(match (mismatch, difference) {
            (Some(mismatch), _) => Level::ERROR.primary_title(&mismatch.title),
            (_, Some(_)) => Level::ERROR.primary_title("the values in this equation differ"),
            _ => Level::WARNING.primary_title(diagnostic.message()),
        });
        let Some(span) = diagnostic.span() else { return group };
        let reference =
            mismatch.and_then(Mismatch::reference).or(difference.map(Difference::reference));
        let (text, line_ends) = (&self.texts[span.equation()], &line_ends[span.equation()]);
        let (line, shown) = excerpt(text, line_ends, [span, reference.unwrap_or(span)]);
        let within = |span: Span| span.bytes().start - shown.start..span.bytes().end - shown.start;
        let path = (self.texts.len() > 1).then(|| format!("equation {}", span.equation() + 1));
        let label = |dimension: fn(&Mismatch) -> Option<RationalDimension>| {
            mismatch.and_then(dimension).map(describe)
        };
        let snippet = Snippet::source(&text[shown.clone()])
            .line_start(line)
            .path(path)
            .annotation(AnnotationKind::Primary.span(within(span)).label(label(Mismatch::found)))
            .annotations(reference.map(|other| {
                AnnotationKind::Context.span(within(other)).label(label(Mismatch::expected))
            }));
        let group = group
            .element(snippet)
            .elements(difference.map(|_| Level::NOTE.message(diagnostic.message())));
        let Some(mismatch) = mismatch else { return group };
        let level = |index| {
            if index == 1 && !mismatch.suggestions().is_empty() { Level::HELP } else { Level::NOTE }
        };
        group.elements(
            mismatch.notes.iter().enumerate().map(|(index, note)| level(index).message(note)),
        )
    }
}

/// Returns the number of the line on which `spans` begin, and the part of the text to show around
/// them. That part has a bounded length, so that drawing a finding is no slower in a long document.
fn excerpt(text: &str, line_ends: &[usize], spans: [Span; 2]) -> (usize, Range<usize>) {
    const MOST_CONTEXT: usize = 200;
    let start = spans[0].bytes().start.min(spans[1].bytes().start);
    let end = spans[0].bytes().end.max(spans[1].bytes().end);
    let line = line_ends.partition_point(|line_end| *line_end < start);
    let line_start = line.checked_sub(1).map_or(0, |before| line_ends[before] + 1);
    let line_end = line_ends
        .get(line_ends.partition_point(|line_end| *line_end < end))
        .map_or(text.len(), |end| *end);
    let from = text.ceil_char_boundary(line_start.max(start.saturating_sub(MOST_CONTEXT)));
    (line + 1, from..text.floor_char_boundary(line_end.min(end + MOST_CONTEXT)))
}

impl Error {
    /// Draws the error for a terminal. If it is about an equation, it is shown under that equation.
    pub fn render(&self, style: Style) -> String {
        let Some((cause, help, text, span)) = self.located() else {
            return style.draw(Group::with_title(Level::ERROR.primary_title(self.to_string())));
        };
        let snippet = Snippet::source(text).annotation(AnnotationKind::Primary.span(span.bytes()));
        style.draw(
            Level::ERROR
                .primary_title(cause)
                .element(snippet)
                .elements(help.map(|help| Level::HELP.message(help))),
        )
    }
}
