//! Compares the values of the sides of a chain.

mod cause;
mod valuation;

use std::cell::OnceCell;
use std::f64::consts::TAU;

use self::valuation::{Conventions, Lone, Valuation};
use super::estimate::Estimate;
use super::evaluate::Pass;
use super::outline::{Contents, Outline};
use super::text::Text;
use crate::message::{number, quote};
use crate::report::{Code, Diagnostic, Difference, Values};
use crate::syntax::{Link, NodeId, Op, Relation};
use crate::unit::Rotation;

/// How far two equal sides may differ beyond their written digits, as a fraction. A smaller
/// difference gets only a warning, because writers round constants and steps that they do not show.
const EQUAL_WITHIN: f64 = 0.01;
const NEAR_WITHIN: f64 = 0.05;

/// How many comparisons came out each way.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    pub(crate) agreed: usize,
    pub(crate) differed: usize,
    /// The number of sides that have only numbers and units, but could not be compared.
    pub(crate) unchecked: usize,
}

impl Tally {
    pub(super) fn add(&mut self, other: Self) {
        self.agreed += other.agreed;
        self.differed += other.differed;
        self.unchecked += other.unchecked;
    }

    pub(crate) fn outcome(self) -> Values {
        match self {
            Self { differed: 1.., .. } => Values::Differ,
            Self { agreed: 1.., unchecked: 0, .. } => Values::Agree,
            _ => Values::Unchecked,
        }
    }
}

#[derive(Default)]
pub(super) struct Comparisons {
    pub(super) tally: Tally,
    pub(super) diagnostics: Vec<Diagnostic>,
    /// The value of the last side that has one, in SI units.
    pub(super) last_value: Option<Estimate>,
}

#[derive(Clone, Copy)]
struct Side {
    link: Link,
    contents: Contents,
}

enum Outcome {
    /// The sides agree. The number is the fraction by which they differ beyond their written
    /// digits.
    Agree(f64),
    Differ(Estimate, Estimate),
    Unknown,
}

struct Comparer<'a> {
    text: &'a Text<'a>,
    outline: &'a Outline,
    dropped: &'a [NodeId],
    /// The values under the usual conventions: first with their units, then at face value.
    usual: [OnceCell<Valuation<'a>>; 2],
    /// The same two under all the other conventions. They are computed only when two sides seem to
    /// differ.
    unusual: [OnceCell<Vec<Valuation<'a>>>; 2],
}

pub(super) fn compare(text: &Text<'_>, outline: &Outline, pass: &Pass) -> Comparisons {
    let (usual, unusual) = Default::default();
    let comparer = Comparer { text, outline, dropped: &pass.dropped, usual, unusual };
    let mut out = Comparisons::default();
    let standings = pass.state.equations.iter().filter(|standing| standing.text == text.index);
    for ((sides, _), standing) in text.tree.equations().zip(standings) {
        // Values of different dimensions cannot be compared.
        if standing.mismatched {
            out.tally.unchecked += 1;
        } else {
            comparer.chain(sides, &mut out);
        }
    }
    out
}

/// Given the chain `a first b second c`, returns the relation that holds between `a` and `c`.
fn compose(first: Relation, second: Relation) -> Relation {
    match (first, second) {
        (Relation::Equal, other) | (other, Relation::Equal) => other,
        _ if first == second => first,
        _ => Relation::Alike,
    }
}

/// How far `earlier relation later` is from holding, as a fraction. It is zero if the relation
/// holds.
fn failure(earlier: Estimate, relation: Relation, later: Estimate) -> f64 {
    match relation {
        Relation::Less => earlier.excess_over(later),
        Relation::Greater => later.excess_over(earlier),
        _ => earlier.excess_over(later).max(later.excess_over(earlier)),
    }
}

fn allowance(relation: Relation) -> f64 {
    match relation {
        Relation::Equal => EQUAL_WITHIN,
        Relation::Near => NEAR_WITHIN,
        _ => 0.0,
    }
}

impl<'a> Comparer<'a> {
    fn valuation(&self, conventions: Conventions) -> Valuation<'a> {
        Valuation::new(self.text, conventions, self.dropped)
    }

    fn usual(&self, face_value: bool) -> &Valuation<'a> {
        self.usual[usize::from(face_value)]
            .get_or_init(|| self.valuation(Conventions { face_value, ..Conventions::default() }))
    }

    fn valuations(&self, face_value: bool) -> impl Iterator<Item = &Valuation<'a>> {
        let all = move || {
            Conventions::all(face_value)
                .skip(1)
                .map(|conventions| self.valuation(conventions))
                .collect()
        };
        let unusual =
            std::iter::once_with(move || self.unusual[usize::from(face_value)].get_or_init(all));
        [self.usual(face_value)].into_iter().chain(unusual.flatten())
    }

    /// Compares each side that has a value with the previous such side. If the previous side
    /// dropped its units, a side with units is also compared with the last side that had them.
    fn chain(&self, sides: &[Link], out: &mut Comparisons) {
        let mut previous: Option<(Side, Relation)> = None;
        let mut previous_with_unit: Option<(Side, Relation)> = None;
        for (index, link) in sides.iter().enumerate() {
            for (_, relation) in previous.iter_mut().chain(&mut previous_with_unit) {
                *relation = compose(*relation, link.relation);
            }
            let side = Side { link: *link, contents: self.outline.contents(link.node) };
            let value = self.usual(false).of(link.node);
            // Substitute known values for symbols only if the writer shows no arithmetic, that is,
            // if the next side is already a single number with its unit.
            let is_substituted = value.is_some()
                && !matches!(self.text.tree.node(link.node).op, Op::Name(_))
                && sides.get(index + 1).is_some_and(|next| {
                    Lone::of(self.text.tree, next.node).is_some()
                        && self.outline.contents(next.node).has_unit
                });
            if side.contents.has_name && !is_substituted {
                continue;
            }
            let across = previous_with_unit.filter(|_| {
                side.contents.has_unit && previous.is_some_and(|(side, _)| !side.contents.has_unit)
            });
            for (earlier, relation) in previous.into_iter().chain(across) {
                if !matches!(relation, Relation::Alike | Relation::Proportional)
                    && !self.record(earlier, relation, side, out)
                {
                    break;
                }
            }
            previous = Some((side, Relation::Equal));
            if side.contents.has_unit {
                previous_with_unit = previous;
                out.last_value = value.filter(|_| !side.contents.has_zero);
            }
        }
    }

    /// Compares two sides and records the outcome. Returns `false` if they differ.
    fn record(
        &self,
        earlier: Side,
        relation: Relation,
        later: Side,
        out: &mut Comparisons,
    ) -> bool {
        let [before, after] =
            [earlier, later].map(|side| quote(side.link.extent.of(self.text.source)));
        let span = self.text.span(later.link.extent);
        match self.judge(earlier, relation, later) {
            Outcome::Agree(beyond) => {
                out.tally.agreed += 1;
                if beyond > 0.0 && relation == Relation::Equal {
                    let message = format!(
                        "{after} is within 1% of {before}, but does not match it in every digit"
                    );
                    out.diagnostics.push(Diagnostic::new(Code::Imprecise, message, Some(span)));
                }
            }
            Outcome::Unknown => {
                out.tally.unchecked += 1;
                let message =
                    format!("the value of {after} could not be compared with that of {before}");
                out.diagnostics.push(Diagnostic::new(Code::Unchecked, message, Some(span)));
            }
            Outcome::Differ(expected, found) => {
                out.tally.differed += 1;
                out.diagnostics.push(self.explain(
                    [earlier, later],
                    relation,
                    expected.value,
                    found.value,
                ));
                return false;
            }
        }
        true
    }

    fn judge(&self, earlier: Side, relation: Relation, later: Side) -> Outcome {
        let values = |valuation: &Valuation<'_>| {
            valuation.of(earlier.link.node).zip(valuation.result(later.link.node))
        };
        let fit = |valuation: &Valuation<'_>| {
            let (a, b) = values(valuation)?;
            Some(failure(a, relation, b)).filter(|failure| *failure <= allowance(relation))
        };
        // In an inequality, `°C` and `°F` must be temperatures and not differences. Only then does
        // `-5 °C < 300 K` hold and `400 °C < 500 K` fail.
        let is_ordered = matches!(relation, Relation::Less | Relation::Greater);
        let fits_in = |face_value| {
            self.valuations(face_value)
                .filter(|valuation| !is_ordered || valuation.conventions.absolute != face_value)
                .find_map(fit)
        };
        let both = earlier.contents.and(later.contents);
        // Sides are also compared at face value, which means without their units, when a bare
        // number stands beside a percentage or an angle.
        let drops_units = self.drops_units(earlier)
            || self.drops_units(later)
            || (earlier.contents.has_unit != later.contents.has_unit && !both.has_dimension);
        let in_si = fits_in(false);
        let at_face =
            || fits_in(true).filter(|_| drops_units || self.has_converting_factor(earlier, later));
        if let Some(beyond) = in_si.filter(|beyond| *beyond == 0.0).or_else(at_face).or(in_si) {
            return Outcome::Agree(beyond);
        }
        if self.is_turn_apart(earlier, later) {
            return Outcome::Agree(0.0);
        }
        let is_bare = drops_units && !both.has_name;
        let shown =
            match (is_bare, both.has_zero && Lone::of(self.text.tree, earlier.link.node).is_some())
            {
                (true, _) if both.has_dimension => values(self.usual(true)),
                (false, true) => self
                    .valuations(false)
                    .find(|valuation| valuation.conventions.absolute)
                    .and_then(values),
                _ => values(self.usual(false)),
            };
        let Some((expected, found)) = shown else { return Outcome::Unknown };
        // A side that dropped its units may be in any multiple of them, so a difference that a
        // change of unit could explain is left unchecked.
        let is_rescaled = is_bare
            && both.has_dimension
            && both.is_scaled
            && (!later.contents.has_unit
                || cause::tens(found.value / expected.value).is_some_and(|tens| tens % 3 == 0));
        if is_rescaled { Outcome::Unknown } else { Outcome::Differ(expected, found) }
    }

    /// Whether the side, or some term of it, has left out its unit.
    fn drops_units(&self, side: Side) -> bool {
        let inside = self.dropped.partition_point(|node| *node < side.contents.first);
        self.dropped.get(inside).is_some_and(|node| *node <= side.link.node)
    }

    fn ratio(&self, earlier: Side, later: Side) -> Option<f64> {
        let valuation = self.usual(false);
        Some(valuation.of(later.link.node)?.value / valuation.of(earlier.link.node)?.value)
    }

    /// Whether one side counts turns and the other radians, as in `1200 rpm = 20 Hz`.
    fn is_turn_apart(&self, earlier: Side, later: Side) -> bool {
        let (a, b) = (earlier.contents.rotation, later.contents.rotation);
        let Some(ratio) = self.ratio(earlier, later) else { return false };
        let counts_turns =
            |turning: Rotation, other: Rotation| turning.turns && !other.turns && !other.radians;
        let is_angular =
            |angular: Rotation, other: Rotation| angular.radians && other.hertz && !other.radians;
        (counts_turns(a, b) || counts_turns(b, a))
            && (cause::is_about(ratio, TAU) || cause::is_about(ratio, TAU * TAU))
            || (cause::is_about(ratio, TAU)
                && if ratio > 1.0 { is_angular(b, a) } else { is_angular(a, b) })
    }

    /// Whether the sides differ only by some of their bare factors. Such factors are there to
    /// convert units, as in `600 W/1000 = 0.6 kW` and `0.32 × 100 = 32%`.
    fn has_converting_factor(&self, earlier: Side, later: Side) -> bool {
        const MOST_FACTORS: usize = 8;
        let Some(ratio) = self.ratio(earlier, later) else { return false };
        let mut factors = Vec::new();
        let mut open = vec![(earlier.link.node, false), (later.link.node, true)];
        while let Some((node, is_inverted)) = open.pop() {
            let contents = self.outline.contents(node);
            match self.text.tree.node(node).op {
                Op::Product(links) => {
                    open.extend(
                        self.text
                            .tree
                            .links(links)
                            .iter()
                            .map(|link| (link.node, is_inverted != link.inverted)),
                    );
                }
                Op::Alike(links, _) if let [signed] = self.text.tree.links(links) => {
                    open.push((signed.node, is_inverted))
                }
                _ if contents.has_unit || contents.has_name => {}
                _ => {
                    factors.extend(self.usual(false).of(node).map(|factor| {
                        if is_inverted { factor.value.recip() } else { factor.value }
                    }))
                }
            }
        }
        factors.truncate(MOST_FACTORS);
        (1..1_u32 << factors.len()).any(|chosen| {
            let product: f64 = (0..factors.len())
                .filter(|bit| chosen >> bit & 1 == 1)
                .map(|bit| factors[bit])
                .product();
            (ratio * product - 1.0).abs() < NEAR_WITHIN
        })
    }

    fn explain(
        &self,
        [earlier, later]: [Side; 2],
        relation: Relation,
        expected: f64,
        found: f64,
    ) -> Diagnostic {
        let [before, after] =
            [earlier, later].map(|side| quote(side.link.extent.of(self.text.source)));
        let ratio = Some(found / expected).filter(|ratio| ratio.is_normal());
        let faces = [earlier, later].map(|side| self.usual(true).of(side.link.node));
        let both = earlier.contents.and(later.contents);
        let is_unconverted = faces[0]
            .zip(faces[1])
            .is_some_and(|(a, b)| failure(a, Relation::Equal, b) <= EQUAL_WITHIN);
        let is_equation = matches!(relation, Relation::Equal | Relation::Near);
        let cause = ratio
            .filter(|_| is_equation)
            .and_then(|ratio| cause::likely(ratio, is_unconverted, both.is_scaled));
        let mut message = match ratio {
            _ if !is_equation => format!(
                "{after} is {} than {before}",
                if found < expected { "less" } else { "greater" }
            ),
            Some(ratio) => format!("{after} is {} times {before}", number(ratio)),
            None => format!("{after} differs from {before}"),
        };
        let lone = faces[1].filter(|_| {
            is_equation && !both.has_zero && Lone::of(self.text.tree, later.link.node).is_some()
        });
        if let Some((face, ratio)) = lone.zip(ratio) {
            message += &format!("; its number should be {}", number(face.value / ratio));
        }
        if let Some(cause) = cause {
            message += &format!("; the likely cause is {cause}");
        }
        let difference = Difference::new(ratio, cause, self.text.span(earlier.link.extent));
        Diagnostic::difference_at(message, self.text.span(later.link.extent), difference)
    }
}
