//! Checks a whole answer in Markdown, LaTeX or plain text.
//!
//! A *chain* is an equation with any number of sides, such as `F = ma = 6 N`. [`markup`], [`words`]
//! and [`regions`] find the chains. Each chain is first checked alone. The assignments among them,
//! and the [`descriptions`] in the prose, fill the glossary in [`symbols`]. Then [`chain`] checks
//! each chain again with the glossary's meanings, and [`summary`] builds the report.

mod chain;
mod descriptions;
mod markup;
mod regions;
mod summary;
mod symbols;
mod words;

use std::ops::Range;

use self::chain::{Chain, Footing};
use self::summary::Summary;
use self::symbols::Glossary;
use crate::ambiguity::Notations;
use crate::scope::{Binding, Scope};
use crate::syntax::{self, Mode, Names};
use crate::text::{with_line_feeds, without_terminal_codes};
use crate::{Error, Report, Result, Verdict, limits};

pub(crate) fn check(declared: &Scope, source: &str) -> Result<Report> {
    let refuse = |error: Error| Err(error.during("cannot check the text".into()));
    if source.len() > limits::DOCUMENT_BYTES {
        return refuse(Error::too_long("it", limits::DOCUMENT_BYTES));
    }
    if declared.symbols().iter().any(|symbol| symbol.binding == Binding::Unknown) {
        return refuse(
            Error::invalid("unknowns are solved for only in equations")
                .help("leave them out, since a text needs no declarations"),
        );
    }
    let unmarked = markup::unmark(&without_terminal_codes(&with_line_feeds(source)));
    let (text, words) = (&*unmarked.text, words::words(&unmarked));
    let regions = regions::regions(text, &words, &declared.units);
    let chains: Vec<_> = regions
        .into_iter()
        .flat_map(|region| chains_in(declared, text, region))
        .map(|range| Chain::new(declared, text, range))
        .collect();

    let mut glossary = Glossary::default();
    let assignments = chains
        .iter()
        .filter(|chain| chain.is_assignment())
        .filter_map(|chain| chain.meaning(chain.alone.as_ref().ok()?));
    for meaning in
        descriptions::descriptions(text, &words, &declared.units).into_iter().chain(assignments)
    {
        glossary.add(meaning);
    }

    let mut summary = Summary::new(source, unmarked.code.clone());
    for (chain, horizon) in chains.iter().zip(horizons(text, &chains)) {
        let in_context = chain.in_context(declared, &glossary, horizon);
        let is_firmly_wrong =
            chain.alone.as_ref().is_ok_and(|alone| alone.report.verdict() == Verdict::Inconsistent);
        let (statement, footing) = match (&in_context, &chain.alone) {
            (Some((statement, Footing::Firm)), _) => (statement, Footing::Firm),
            // The result in context is doubtful, so use it only if the chain alone showed no
            // mismatch and compared no values.
            (Some((statement, footing)), Ok(alone))
                if !is_firmly_wrong && alone.tally.agreed + alone.tally.differed == 0 =>
            {
                (statement, *footing)
            }
            (_, Ok(alone)) => (alone, Footing::Firm),
            (_, Err(error)) => {
                summary.skip(chain.range.clone(), &error.to_string());
                continue;
            }
        };
        let meaning = chain.meaning(statement);
        summary.add(chain, statement, footing, meaning.is_some());
        if let Some(meaning) =
            meaning.filter(|_| !chain.is_assignment() && !statement.has_checked_dimensions)
        {
            glossary.add(meaning);
        }
    }
    Ok(summary.report())
}

/// The chains in a region, which may hold several, as an `align` does.
fn chains_in(declared: &Scope, text: &str, region: Range<usize>) -> Vec<Range<usize>> {
    let Ok(tree) = syntax::read(
        &text[region.clone()],
        &mut Names::new(declared),
        Mode::Document,
        Notations::default(),
    ) else {
        return vec![region];
    };
    let chains = tree.equations().filter(|(sides, _)| sides.len() > 1).map(|(_, extent)| extent);
    let chains: Vec<_> = chains
        .map(|extent| region.start + extent.start as usize..region.start + extent.end as usize)
        .collect();
    // If no chain was found because part of the region is unreadable, keep the whole region, so
    // that it is reported as skipped.
    if chains.is_empty() && !tree.unread.is_empty() { vec![region] } else { chains }
}

/// Finds each chain's *horizon*: the position up to which the following text still describes that
/// chain. The horizon is normally the start of the next chain. It reaches past an assignment that
/// is in the same paragraph, continues a list, or follows "where" or "given".
fn horizons(text: &str, chains: &[Chain<'_>]) -> Vec<usize> {
    let mut horizons = vec![text.len(); chains.len()];
    for at in (1..chains.len()).rev() {
        let (chain, next) = (&chains[at - 1], &chains[at]);
        let between = text.get(chain.range.end..next.range.start).unwrap_or_default();
        let is_new_paragraph = between.split('\n').skip(1).any(|line| line.trim().is_empty())
            && between.matches('\n').count() > 1;
        let is_sequel = !is_new_paragraph
            || !between.contains(char::is_alphabetic)
            || ["where", "Where", "iven"].iter().any(|word| between.contains(word));
        horizons[at - 1] =
            if next.is_assignment() && is_sequel { horizons[at] } else { next.range.start };
    }
    horizons
}
