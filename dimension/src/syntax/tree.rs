//! An equation as a list of nodes in which operands come before their operator, so that checking it
//! is one loop and needs no recursion.

use super::function::Function;
use super::literal::Literal;
use super::notes::Remark;
use super::token::Relation;
use crate::ambiguity::Notations;
use crate::scope::SymbolId;
use crate::span::Extent;
use crate::unit::Size;
use crate::{Error, RationalDimension};

pub(crate) type NodeId = u32;

#[derive(Default)]
pub(crate) struct Tree {
    pub(crate) nodes: Vec<Node>,
    pub(super) links: Vec<Link>,
    pub(crate) units: Vec<Size>,
    pub(crate) remarks: Vec<Remark>,
    /// The sides that could not be read, and why.
    pub(crate) unread: Vec<(Extent, Error)>,
    /// The ambiguous notations that the text has.
    pub(crate) met: Notations,
}

pub(crate) struct Node {
    pub(crate) op: Op,
    pub(crate) extent: Extent,
}

#[derive(Clone, Copy)]
pub(crate) enum Op {
    Number(Literal),
    Pi,
    /// The base of the exponential.
    Euler,
    Name(SymbolId),
    /// A position in [`Tree::units`].
    Unit(u32),
    /// A number and the unit that is written after it.
    Measure {
        number: NodeId,
        unit: u32,
    },
    /// Something with a fixed dimension and no value: an operator such as `∇`, or a pure number
    /// whose value is not kept.
    Known(RationalDimension),
    /// A side that could not be read.
    Unread,
    /// Fits any dimension.
    Any,
    /// A constant whose dimension is whatever the equation needs.
    Arbitrary,
    Product(Links),
    /// Operands that must share a dimension, which is then that of the whole.
    Alike(Links, Group),
    Power {
        base: NodeId,
        exponent: NodeId,
    },
    /// The dimension of the operand, without its value.
    Same(NodeId),
    /// The operand without its sign.
    Magnitude(NodeId),
    /// An operand that must be a pure number. The result is a pure number too.
    Pure(NodeId, Slot),
    /// The sides of one equation.
    Equation(Links),
}

/// Why operands must share a dimension.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Group {
    Terms,
    /// The terms of a whole side, which are judged together with the other sides.
    Side,
    Arguments,
    Components,
    Condition,
    /// A variable of integration, then its limits.
    Limits,
}

/// Why an operand must be a pure number.
#[derive(Clone, Copy)]
pub(crate) enum Slot {
    /// It is the argument of a function, whose name is written at this extent.
    Argument(Extent, Function),
    Exponent,
    Count,
}

#[derive(Clone, Copy)]
pub(crate) struct Link {
    pub(crate) node: NodeId,
    /// Subtracted in a sum, or divided by in a product.
    pub(crate) inverted: bool,
    /// For a side of an equation, the relation that comes before it.
    pub(crate) relation: Relation,
    /// The operand with any brackets around it.
    pub(crate) extent: Extent,
}

#[derive(Clone, Copy)]
pub(crate) struct Links {
    pub(super) start: u32,
    pub(super) end: u32,
}

impl Tree {
    pub(crate) fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    pub(crate) fn links(&self, links: Links) -> &[Link] {
        &self.links[links.start as usize..links.end as usize]
    }

    /// The sides of each equation, and its extent.
    pub(crate) fn equations(&self) -> impl Iterator<Item = (&[Link], Extent)> {
        self.nodes.iter().filter_map(|node| match node.op {
            Op::Equation(links) => Some((self.links(links), node.extent)),
            _ => None,
        })
    }

    /// Each use of a variable, in order.
    pub(crate) fn uses(&self) -> impl Iterator<Item = (SymbolId, Extent)> {
        self.nodes.iter().filter_map(|node| match node.op {
            Op::Name(id) => Some((id, node.extent)),
            _ => None,
        })
    }
}
