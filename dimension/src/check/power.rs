//! The value of an exponent, which may be symbolic.

use crate::syntax::{Group, NodeId, Op, Tree};
use crate::{Error, Exponent, Result, limits};

/// A number plus multiples of symbols: `γ - 1` is `-1 + 1·γ`.
#[derive(Default)]
pub(super) struct Power {
    pub(super) constant: Option<Exponent>,
    /// The nodes that have no numeric value, each with its coefficient.
    pub(super) symbols: Vec<(NodeId, Exponent)>,
}

impl Power {
    fn number(value: Exponent) -> Self {
        Self { constant: Some(value), symbols: Vec::new() }
    }

    fn symbol(node: NodeId) -> Self {
        Self { constant: None, symbols: vec![(node, Exponent::ONE)] }
    }

    fn as_number(&self) -> Option<Exponent> {
        self.constant.filter(|_| self.symbols.is_empty())
    }

    /// Adds `other` times `factor`.
    fn add(&mut self, other: Self, factor: Exponent) -> Result<()> {
        if let Some(constant) = other.constant {
            self.constant =
                Some(self.constant.unwrap_or(Exponent::ZERO).plus(constant.times(factor)?)?);
        }
        for (node, count) in other.symbols {
            self.symbols.push((node, count.times(factor)?));
        }
        Ok(())
    }

    pub(super) fn of(tree: &Tree, node: NodeId) -> Result<Self> {
        Self::nested(tree, node, 0)
    }

    fn nested(tree: &Tree, node: NodeId, depth: usize) -> Result<Self> {
        if depth > limits::DEPTH {
            return Ok(Self::symbol(node));
        }
        let mut all = Self::default();
        match tree.node(node).op {
            Op::Number(number) if let Some(value) = number.exponent() => {
                return Ok(Self::number(value));
            }
            Op::Number(_) => {
                let cause =
                    "this exponent of a dimensioned quantity has too many digits to be exact";
                return Err(Error::limit(cause)
                    .help("write it as a fraction")
                    .at(tree.node(node).extent));
            }
            Op::Alike(links, Group::Terms) => {
                for link in tree.links(links) {
                    let sign = if link.inverted { Exponent::MINUS_ONE } else { Exponent::ONE };
                    all.add(Self::nested(tree, link.node, depth + 1)?, sign)?;
                }
            }
            Op::Product(links) => {
                let (mut scale, mut symbolic) = (Exponent::ONE, None);
                for link in tree.links(links) {
                    let factor = Self::nested(tree, link.node, depth + 1)?;
                    match factor.as_number() {
                        Some(value) => {
                            scale =
                                if link.inverted { scale.over(value) } else { scale.times(value) }?
                        }
                        None if link.inverted || symbolic.is_some() => {
                            return Ok(Self::symbol(node));
                        }
                        None => symbolic = Some(factor),
                    }
                }
                all.add(symbolic.unwrap_or(Self::number(Exponent::ONE)), scale)?;
            }
            Op::Power { base, exponent } => {
                let base = Self::nested(tree, base, depth + 1)?.as_number();
                let whole = Self::nested(tree, exponent, depth + 1)?
                    .as_number()
                    .filter(|n| n.denominator() == 1);
                let Some((base, whole)) = base.zip(whole) else { return Ok(Self::symbol(node)) };
                return whole_power(base, whole.numerator()).map(Self::number);
            }
            _ => return Ok(Self::symbol(node)),
        }
        Ok(all)
    }
}

fn whole_power(base: Exponent, power: i32) -> Result<Exponent> {
    let raise = |term: i32| term.checked_pow(power.unsigned_abs()).ok_or_else(Error::overflow);
    let (above, below) = (raise(base.numerator())?, raise(base.denominator())?);
    if power < 0 { Exponent::new(below, above) } else { Exponent::new(above, below) }
}
