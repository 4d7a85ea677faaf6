//! The value of every node of a tree.

use std::f64::consts::{E, PI};

use crate::check::estimate::Estimate;
use crate::check::text::Text;
use crate::syntax::{Curve, Function, Group, Literal, LogBase, NodeId, Op, Slot, Tree};

/// Conventions that writers use without stating them. In the usual set, every field is `false`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Conventions {
    /// Units are ignored, so that only the numbers as written count.
    pub(super) face_value: bool,
    /// `°C` and `°F` are temperatures on their scales, and not differences.
    pub(super) absolute: bool,
    /// Trigonometric functions take and give degrees.
    pub(super) degrees: bool,
    /// `log` is the natural logarithm.
    pub(super) natural_log: bool,
}

impl Conventions {
    /// Every combination of conventions that has this `face_value`, with the usual combination
    /// first.
    pub(super) fn all(face_value: bool) -> impl Iterator<Item = Self> {
        let choice = move |bits: u8| Self {
            face_value,
            absolute: bits & 1 > 0,
            degrees: bits & 2 > 0,
            natural_log: bits & 4 > 0,
        };
        (0..8).map(choice).filter(|choice| !(choice.face_value && choice.absolute))
    }
}

/// A side such as `-2.5 m`, which is nothing but a number and its unit.
pub(super) struct Lone {
    number: Literal,
    is_negative: bool,
    unit: Option<u32>,
}

impl Lone {
    pub(super) fn of(tree: &Tree, mut node: NodeId) -> Option<Self> {
        let (mut is_negative, mut unit) = (false, None);
        loop {
            match tree.node(node).op {
                Op::Number(number) => return Some(Self { number, is_negative, unit }),
                Op::Measure { number, unit: own } if unit.is_none() => {
                    (node, unit) = (number, Some(own))
                }
                Op::Alike(links, Group::Terms | Group::Side) if let [only] = tree.links(links) => {
                    (node, is_negative) = (only.node, is_negative != only.inverted);
                }
                _ => return None,
            }
        }
    }
}

pub(super) struct Valuation<'a> {
    text: &'a Text<'a>,
    pub(super) conventions: Conventions,
    values: Vec<Option<Estimate>>,
}

impl<'a> Valuation<'a> {
    /// Computes the value of every node. `dropped` is a sorted list of the terms that left out
    /// their unit. Each of them takes the unit of the quantities that it is added to.
    pub(super) fn new(text: &'a Text<'a>, conventions: Conventions, dropped: &[NodeId]) -> Self {
        let mut valuation =
            Self { text, conventions, values: Vec::with_capacity(text.tree.nodes.len()) };
        for node in &text.tree.nodes {
            let value = valuation.value(node.op, dropped);
            valuation.values.push(value.filter(|value| value.value.is_finite()));
        }
        valuation
    }

    /// The value of a side that is stated as a result. A side that is a single number may have been
    /// rounded.
    pub(super) fn result(&self, side: NodeId) -> Option<Estimate> {
        let Some(Lone { number, is_negative, unit }) = Lone::of(self.text.tree, side) else {
            return self.of(side);
        };
        let value = Estimate::result(number).scaled(if is_negative { -1.0 } else { 1.0 })?;
        self.of(side).and(unit.map_or(Some(value), |unit| self.measure(value, unit)))
    }

    pub(super) fn of(&self, node: NodeId) -> Option<Estimate> {
        self.values[node as usize]
    }

    fn scale(&self, unit: u32) -> Option<f64> {
        if self.conventions.face_value {
            Some(1.0)
        } else {
            self.text.tree.units[unit as usize].scale.value()
        }
    }

    fn value(&self, op: Op, dropped: &[NodeId]) -> Option<Estimate> {
        let tree = self.text.tree;
        match op {
            Op::Number(number) => Some(Estimate::operand(number))
                .filter(|value| value.value.is_normal() || number.is_zero()),
            Op::Pi => Some(Estimate::exact(PI)),
            Op::Euler => Some(Estimate::exact(E)),
            Op::Name(id) => self.text.given(id).filter(|_| !self.conventions.face_value),
            Op::Unit(unit) => self.scale(unit).map(Estimate::exact),
            Op::Measure { number, unit } => self.measure(self.of(number)?, unit),
            Op::Magnitude(operand) => self.of(operand)?.map(f64::abs),
            Op::Product(links) => {
                tree.links(links).iter().try_fold(Estimate::exact(1.0), |all, link| {
                    let factor = self.of(link.node)?;
                    all.times(if link.inverted { factor.inverse()? } else { factor })
                })
            }
            Op::Alike(links, Group::Terms | Group::Side) => {
                let terms = tree.links(links);
                let unit = terms.iter().find_map(|term| match tree.node(term.node).op {
                    Op::Measure { unit, .. } => Some(unit),
                    _ => None,
                });
                terms.iter().try_fold(Estimate::exact(0.0), |all, term| {
                    let mut value = self.signed(term.node, term.inverted)?;
                    if let Some(unit) = unit.filter(|_| dropped.binary_search(&term.node).is_ok()) {
                        value = value.scaled(self.scale(unit)?)?;
                    }
                    // A leading minus belongs to the number, because `-40 °C` in kelvins is not the
                    // negative of `40 °C` in kelvins.
                    if let Op::Measure { number, unit } = tree.node(term.node).op
                        && term.inverted
                        && term.node == terms[0].node
                    {
                        value = self.measure(self.signed(number, true)?, unit)?;
                    }
                    all.plus(value)
                })
            }
            Op::Power { base, exponent } => {
                // An exponent that is a single number, like the `1.5` of `T^1.5`, is exact.
                let power = self.of(exponent)?;
                let is_exact = matches!(tree.node(exponent).op, Op::Number(_))
                    && !matches!(tree.node(base).op, Op::Euler);
                self.of(base)?.pow(if is_exact { Estimate::exact(power.value) } else { power })
            }
            Op::Pure(argument, Slot::Argument(_, function)) => self.call(function, argument),
            _ => None,
        }
    }

    fn signed(&self, node: NodeId, is_negative: bool) -> Option<Estimate> {
        self.of(node)?.scaled(if is_negative { -1.0 } else { 1.0 })
    }

    fn measure(&self, number: Estimate, unit: u32) -> Option<Estimate> {
        let zero =
            if self.conventions.absolute { self.text.tree.units[unit as usize].zero } else { 0 };
        number.plus(Estimate::exact(f64::from(zero) / 100.0))?.scaled(self.scale(unit)?)
    }

    fn call(&self, function: Function, argument: NodeId) -> Option<Estimate> {
        let angle = if self.conventions.degrees { PI / 180.0 } else { 1.0 };
        let x = self.of(argument)?;
        let periodic = |curve: fn(f64) -> f64| x.map(|x| curve(x * angle));
        match function {
            Function::OfNumbers(Curve::Sin) => periodic(f64::sin),
            Function::OfNumbers(Curve::Cos) => periodic(f64::cos),
            Function::OfNumbers(Curve::Tan) => periodic(f64::tan),
            Function::OfNumbers(Curve::Asin) => x.map(|x| x.asin() / angle),
            Function::OfNumbers(Curve::Acos) => x.map(|x| x.acos() / angle),
            Function::OfNumbers(Curve::Atan) => x.map(|x| x.atan() / angle),
            Function::OfNumbers(Curve::Sinh) => x.map(f64::sinh),
            Function::OfNumbers(Curve::Cosh) => x.map(f64::cosh),
            Function::OfNumbers(Curve::Tanh) => x.map(f64::tanh),
            Function::OfNumbers(Curve::Exp) => {
                x.map(f64::exp).filter(|power| power.value.is_normal())
            }
            Function::Logarithm(LogBase::Natural) => x.map(f64::ln),
            Function::Logarithm(LogBase::Unstated) if self.conventions.natural_log => {
                x.map(f64::ln)
            }
            Function::Logarithm(LogBase::Unstated) => x.map(f64::log10),
            Function::Logarithm(LogBase::Whole(base)) => x.map(|x| x.log(base.into())),
            _ => None,
        }
    }
}
