//! Records what each subtree contains: names, units, bare numbers and so on.

use crate::syntax::{NodeId, Op, Slot, Tree};
use crate::unit::Rotation;

#[derive(Clone, Copy, Default)]
pub(super) struct Contents {
    /// The first node of the subtree. The subtree is all the nodes from this one to its root.
    pub(super) first: NodeId,
    /// Whether it contains a name, an operator, or text that was not read.
    pub(super) has_name: bool,
    pub(super) has_unit: bool,
    /// Whether it contains a unit that is not a pure number.
    pub(super) has_dimension: bool,
    /// Whether it contains a unit whose SI factor is not 1, such as `km`.
    pub(super) is_scaled: bool,
    /// Whether it contains a temperature scale that does not start at absolute zero, such as `°C`.
    pub(super) has_zero: bool,
    /// Whether it contains a number that has no unit but looks like a measurement, such as `9.8`.
    pub(super) has_bare_measurement: bool,
    pub(super) rotation: Rotation,
}

impl Contents {
    pub(super) fn and(self, other: Self) -> Self {
        Self {
            first: self.first.min(other.first),
            has_name: self.has_name || other.has_name,
            has_unit: self.has_unit || other.has_unit,
            has_dimension: self.has_dimension || other.has_dimension,
            is_scaled: self.is_scaled || other.is_scaled,
            has_zero: self.has_zero || other.has_zero,
            has_bare_measurement: self.has_bare_measurement || other.has_bare_measurement,
            rotation: self.rotation.and(other.rotation),
        }
    }

    /// Whether it is arithmetic on numbers alone.
    pub(super) fn is_bare(self) -> bool {
        !self.has_name && !self.has_unit
    }
}

pub(super) struct Outline(Vec<Contents>);

impl Outline {
    pub(super) fn of(tree: &Tree) -> Self {
        let mut outline = Self(Vec::with_capacity(tree.nodes.len()));
        for (first, node) in (0..).zip(&tree.nodes) {
            let nothing = Contents { first, ..Contents::default() };
            let unit = |unit: u32| {
                let size = tree.units[unit as usize];
                Contents {
                    has_unit: true,
                    has_dimension: !size.dimension.is_dimensionless(),
                    is_scaled: size.scale.value() != Some(1.0),
                    has_zero: size.zero > 0,
                    rotation: size.rotation,
                    ..nothing
                }
            };
            let settled = |node| Contents { has_bare_measurement: false, ..outline.contents(node) };
            let contents = match node.op {
                // Whole numbers up to 4, and 0.5, are usual coefficients in formulas. Any other
                // number is probably a measurement.
                Op::Number(number) => Contents {
                    has_bare_measurement: (number.has_point
                        || number.scale != 0
                        || number.digits > 4)
                        && number.value() != 0.5,
                    ..nothing
                },
                Op::Pi | Op::Euler => nothing,
                Op::Known(dimension) if dimension.is_dimensionless() => nothing,
                Op::Name(_) | Op::Known(_) | Op::Unread | Op::Any | Op::Arbitrary => {
                    Contents { has_name: true, ..nothing }
                }
                Op::Unit(index) => unit(index),
                Op::Measure { number, unit: index } => settled(number).and(unit(index)),
                Op::Power { base, exponent } => outline.contents(base).and(settled(exponent)),
                // A function consumes the unit of its argument, so `sin 30°` has no unit.
                Op::Pure(inner, Slot::Argument(..)) => {
                    let Contents { first, has_name, has_bare_measurement, .. } =
                        outline.contents(inner);
                    Contents { first, has_name, has_bare_measurement, ..nothing }
                }
                Op::Same(inner) | Op::Magnitude(inner) | Op::Pure(inner, _) => {
                    outline.contents(inner)
                }
                Op::Product(links) | Op::Alike(links, _) | Op::Equation(links) => tree
                    .links(links)
                    .iter()
                    .fold(nothing, |all, link| all.and(outline.contents(link.node))),
            };
            outline.0.push(contents);
        }
        outline
    }

    pub(super) fn contents(&self, node: NodeId) -> Contents {
        self.0[node as usize]
    }
}
