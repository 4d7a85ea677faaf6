//! One parsed text, together with everything that the checker looks up while checking it.

use super::estimate::Estimate;
use super::outline::Outline;
use crate::ambiguity::{Notation, Notations};
use crate::scope::{Binding, SymbolId};
use crate::span::{Extent, Span};
use crate::syntax::{Link, Mode, Names, NodeId, Op, Tree};

/// The inputs that are the same for every reading of a text.
#[derive(Clone, Copy)]
pub(super) struct Task<'a> {
    /// The position of the text in its system.
    pub(super) index: usize,
    pub(super) source: &'a str,
    pub(super) mode: Mode,
    /// The values of names, by their keys.
    pub(super) given: &'a [(String, Estimate)],
}

pub(super) struct Text<'a> {
    pub(super) index: usize,
    pub(super) source: &'a str,
    pub(super) tree: &'a Tree,
    pub(super) names: &'a Names<'a>,
    given: &'a [(String, Estimate)],
    pounds_are_forces: bool,
    /// Present only when values are checked. Only then may arithmetic drop its units.
    outline: Option<&'a Outline>,
}

impl<'a> Text<'a> {
    pub(super) fn new(
        task: Task<'a>,
        tree: &'a Tree,
        names: &'a Names<'a>,
        flipped: Notations,
        outline: Option<&'a Outline>,
    ) -> Self {
        let Task { index, source, given, .. } = task;
        Self {
            index,
            source,
            tree,
            names,
            given,
            pounds_are_forces: flipped.has(Notation::PoundAsForce),
            outline,
        }
    }

    pub(super) fn span(&self, extent: Extent) -> Span {
        Span::new(self.source, self.index, extent)
    }

    #[inline]
    pub(super) fn binding(&self, id: SymbolId) -> Binding {
        match self.pounds_are_forces.then(|| self.names.as_force(id)).flatten() {
            Some(dimension) => Binding::Known(dimension),
            None => self.names.binding(id),
        }
    }

    pub(super) fn given(&self, id: SymbolId) -> Option<Estimate> {
        self.given.iter().find(|(key, _)| key == self.names.key(id)).map(|(_, value)| *value)
    }

    fn is_bare(&self, outline: &Outline, link: &Link) -> bool {
        let is_zero =
            matches!(self.tree.node(link.node).op, Op::Number(number) if number.is_zero());
        outline.contents(link.node).is_bare() && !is_zero
    }

    /// Finds the terms of a sum that have dropped their unit, like the `273` of `25 °C + 273`. The
    /// other terms must all be plain quantities.
    #[inline]
    pub(super) fn bare_terms(&self, terms: &[Link]) -> Vec<NodeId> {
        let Some(outline) = self.outline else { return Vec::new() };
        let (bare, others): (Vec<&Link>, Vec<_>) =
            terms.iter().partition(|term| self.is_bare(outline, term));
        let is_quantity = |term: &&Link| {
            let contents = outline.contents(term.node);
            let is_plain = matches!(self.tree.node(term.node).op, Op::Measure { .. })
                && contents.has_dimension;
            // A conversion between temperature scales, such as `9/5 × 20 °C + 32`, counts too.
            is_plain
                || (contents.has_zero
                    && !contents.has_name
                    && terms.iter().any(|term| {
                        outline.contents(term.node).has_bare_measurement
                            && self.is_bare(outline, term)
                    }))
        };
        let is_excused = !others.is_empty() && others.iter().all(is_quantity);
        bare.iter().filter(|_| is_excused).map(|term| term.node).collect()
    }

    /// Finds the sides that are arithmetic without units, in a chain where another side has a
    /// dimension.
    #[inline]
    pub(super) fn bare_sides(
        &self,
        sides: &[Link],
        has_dimension: impl Fn(&Link) -> bool,
    ) -> Vec<NodeId> {
        let Some(outline) = self.outline.filter(|_| sides.iter().any(&has_dimension)) else {
            return Vec::new();
        };
        // Do not excuse a final number that follows a ratio of quantities. Such a chain claims that
        // the units cancel, and that claim has to be checked.
        let is_ratio = |side: &Link| {
            let Op::Product(factors) = self.tree.node(side.node).op else { return false };
            let has_unit = |inverted| {
                self.tree.links(factors).iter().any(|factor| {
                    factor.inverted == inverted && outline.contents(factor.node).has_dimension
                })
            };
            has_unit(false) && has_unit(true)
        };
        let claims_pure_number = match sides {
            [first @ .., ratio, last] => {
                is_ratio(ratio)
                    && matches!(self.tree.node(last.node).op, Op::Number(_))
                    && !first.iter().any(&has_dimension)
            }
            _ => false,
        };
        let excused = &sides[..sides.len() - usize::from(claims_pure_number)];
        excused.iter().filter(|side| self.is_bare(outline, side)).map(|side| side.node).collect()
    }
}
