//! The third stage: from tokens to a tree. This file reads equations, sums and powers.
//!
//! To *hold* an operand is to push it on a stack, where it waits until its whole sum or product has
//! been read. A *mark* is the height of that stack when the sum or product began. `gather` makes
//! one node of the operands above a mark.

mod call;
mod measure;
mod name;
mod primary;
mod product;

use super::function::Function;
use super::names::Names;
use super::notes::{Mode, Notes};
use super::token::{Bracket, Gap, Kind, Relation, Token};
use super::tree::{Group, Link, Links, Node, NodeId, Op, Slot, Tree};
use crate::ambiguity::Notation;
use crate::message::quote;
use crate::span::Extent;
use crate::{Error, RationalDimension, Result, limits};

const PURE: Op = Op::Known(RationalDimension::DIMENSIONLESS);

struct Parser<'a> {
    /// Ends with [`Kind::End`].
    tokens: &'a [Token],
    position: usize,
    notes: Notes<'a>,
    names: &'a Names<'a>,
    tree: Tree,
    /// Operands of the sums and products that are still being read.
    pending: Vec<Link>,
    depth: usize,
    /// Whether a `|` here would close an absolute value.
    in_bars: bool,
    /// Integrals that still need their differential.
    integrals: Vec<OpenIntegral>,
    /// How many differentials outside derivatives have been read.
    differentials: usize,
}

struct OpenIntegral {
    sign: Extent,
    limits: Option<[Link; 2]>,
    differentials_before: usize,
}

pub(super) fn parse<'a>(
    tokens: &'a [Token],
    names: &'a Names<'a>,
    notes: Notes<'a>,
) -> Result<Tree> {
    let size = tokens.len() * 3 / 4 + 2;
    let mut parser = Parser {
        tokens,
        position: 0,
        notes,
        names,
        tree: Tree {
            nodes: Vec::with_capacity(size),
            links: Vec::with_capacity(size),
            ..Tree::default()
        },
        pending: Vec::with_capacity(16),
        depth: 0,
        in_bars: false,
        integrals: Vec::new(),
        differentials: 0,
    };
    while parser.position < tokens.len() {
        parser.equation()?;
    }
    let (tree, Notes { units, mut remarks, met, .. }) = (parser.tree, parser.notes);
    remarks.retain(|remark| !tree.unread.iter().any(|(side, _)| side.contains(remark.extent)));
    Ok(Tree { units, remarks, met, ..tree })
}

impl Parser<'_> {
    fn token(&self) -> Token {
        self.tokens[self.position.min(self.tokens.len() - 1)]
    }

    fn kind(&self) -> Kind {
        self.ahead(0)
    }

    fn ahead(&self, count: usize) -> Kind {
        self.tokens.get(self.position + count).map_or(Kind::End, |token| token.kind)
    }

    fn eat(&mut self, kind: Kind) -> bool {
        let found = self.kind() == kind;
        self.position += usize::from(found);
        found
    }

    /// The text from the token at `start` to the last one read.
    fn since(&self, start: usize) -> Extent {
        self.tokens[start].extent.to(self.tokens[self.position.max(start + 1) - 1].extent)
    }

    #[inline(always)]
    fn add(&mut self, op: Op, start: usize) -> NodeId {
        self.tree.nodes.push(Node { op, extent: self.since(start) });
        self.tree.nodes.len() as NodeId - 1
    }

    fn link(&self, node: NodeId, inverted: bool, start: usize) -> Link {
        Link { node, inverted, relation: Relation::Alike, extent: self.since(start) }
    }

    #[inline(always)]
    fn hold(&mut self, node: NodeId, inverted: bool, start: usize) {
        self.pending.push(self.link(node, inverted, start));
    }

    /// Moves the operands held since `mark` into the tree.
    fn links(&mut self, mark: usize) -> Links {
        let start = self.tree.links.len() as u32;
        self.tree.links.extend_from_slice(&self.pending[mark..]);
        self.pending.truncate(mark);
        Links { start, end: self.tree.links.len() as u32 }
    }

    /// Makes one node of the operands held since `mark`. A single operand that is not inverted
    /// needs no new node, and is returned as it is.
    #[inline(always)]
    fn gather(&mut self, mark: usize, start: usize, op: impl FnOnce(Links) -> Op) -> NodeId {
        if let [Link { node, inverted: false, .. }] = self.pending[mark..] {
            self.pending.truncate(mark);
            return node;
        }
        let links = self.links(mark);
        self.add(op(links), start)
    }

    fn product_of(&mut self, factors: &[(NodeId, bool)], start: usize) -> NodeId {
        let mark = self.pending.len();
        for (node, inverted) in factors {
            self.hold(*node, *inverted, start);
        }
        self.gather(mark, start, Op::Product)
    }

    #[cold]
    fn unexpected(&self, wanted: &str) -> Error {
        let Token { kind, extent, .. } = self.token();
        let cause = match kind {
            Kind::Fault(fault) => return self.notes.faults[fault as usize].clone(),
            Kind::End | Kind::Close(Bracket::Group) => format!("{wanted} is missing"),
            _ => format!("expected {wanted}, but found {}", quote(extent.of(self.notes.source))),
        };
        Error::invalid(cause).at(extent)
    }

    /// Notes `notation` in the text since `start`, and says whether it gets its usual reading.
    fn choose(&mut self, notation: Notation, start: usize) -> bool {
        self.notes.choose(notation, self.since(start))
    }

    fn equation(&mut self) -> Result<()> {
        let (start, mark) = (self.position, self.pending.len());
        let is_document = self.notes.mode == Mode::Document;
        if is_document {
            self.sides(Self::side_or_unread)?;
        } else if !self.sympy_equation()? {
            self.sides(Self::expression)?;
        }
        if self.kind() != Kind::End {
            return Err(self.unexpected("an operator"));
        }
        if self.pending.len() < mark + 2 && !is_document {
            let cause = format!(
                "{} has no `=` or other relation",
                quote(self.since(start).of(self.notes.source))
            );
            return Err(Error::invalid(cause).at(self.since(start)));
        }
        for side in &self.pending[mark..] {
            if let Op::Alike(_, group @ Group::Terms) = &mut self.tree.nodes[side.node as usize].op
            {
                *group = Group::Side;
            }
        }
        let links = self.links(mark);
        self.add(Op::Equation(links), start);
        self.position += 1;
        Ok(())
    }

    /// Holds each side of a chain such as `a = b < c`.
    #[inline]
    fn sides(&mut self, side: fn(&mut Self) -> Result<NodeId>) -> Result<()> {
        let mut relation = Relation::Alike;
        loop {
            let start = self.position;
            let node = side(self)?;
            self.pending.push(Link { relation, ..self.link(node, false, start) });
            let Kind::Relation(next) = self.kind() else { return Ok(()) };
            relation = next;
            self.position += 1;
        }
    }

    /// Reads a side. If that fails, skips the whole side and records the reason.
    fn side_or_unread(&mut self) -> Result<NodeId> {
        let (start, nodes, pending) = (self.position, self.tree.nodes.len(), self.pending.len());
        let error = match self.expression() {
            Ok(side) if matches!(self.kind(), Kind::Relation(_) | Kind::End) => return Ok(side),
            Ok(_) => self.unexpected("an operator"),
            Err(error) => error,
        };
        self.tree.nodes.truncate(nodes);
        self.pending.truncate(pending);
        self.integrals.clear();
        (self.position, self.depth, self.in_bars) = (start, 0, false);
        let mut brackets = 0_usize;
        loop {
            match self.kind() {
                Kind::End => break,
                Kind::Relation(_) if brackets == 0 => break,
                Kind::Open(_) => brackets += 1,
                Kind::Close(_) => brackets = brackets.saturating_sub(1),
                _ => {}
            }
            self.position += 1;
        }
        if self.position > start {
            self.tree.unread.push((self.since(start), error));
        }
        Ok(self.add(Op::Unread, start))
    }

    fn expression(&mut self) -> Result<NodeId> {
        let start = self.position;
        let above = self.sum()?;
        if !self.eat(Kind::Over) {
            return Ok(above);
        }
        let below = self.sum()?;
        Ok(self.product_of(&[(above, false), (below, true)], start))
    }

    /// Reads any signs, and returns whether together they make a minus.
    #[inline(always)]
    fn signs(&mut self) -> bool {
        let mut negative = false;
        while let sign @ (Kind::Plus | Kind::Minus | Kind::Beside) = self.kind() {
            negative ^= sign == Kind::Minus;
            self.position += 1;
        }
        negative
    }

    fn signed(&mut self, node: NodeId, negative: bool, start: usize) -> NodeId {
        let mark = self.pending.len();
        self.hold(node, negative, start);
        self.gather(mark, start, |links| Op::Alike(links, Group::Terms))
    }

    fn sum(&mut self) -> Result<NodeId> {
        let (start, mark) = (self.position, self.pending.len());
        loop {
            let has_no_value = self.kind() == Kind::Beside;
            let negative = self.signs();
            let from = self.position;
            let mut term = self.term()?;
            if has_no_value {
                term = self.add(Op::Same(term), from);
            }
            self.hold(term, negative, from);
            if !matches!(self.kind(), Kind::Plus | Kind::Minus | Kind::Beside) {
                return Ok(self.gather(mark, start, |links| Op::Alike(links, Group::Terms)));
            }
        }
    }

    fn power(&mut self) -> Result<NodeId> {
        if self.depth == limits::DEPTH {
            return Err(Error::too_deep().at(self.token().extent));
        }
        self.depth += 1;
        let start = self.position;
        let mut node = self.primary()?;
        while matches!(self.kind(), Kind::Caret | Kind::Factorial | Kind::Label) {
            node = self.postfix(node, start)?;
        }
        self.depth -= 1;
        Ok(node)
    }

    fn postfix(&mut self, base: NodeId, start: usize) -> Result<NodeId> {
        let Token { kind, extent, .. } = self.token();
        self.position += 1;
        Ok(match kind {
            Kind::Factorial => {
                self.add(Op::Pure(base, Slot::Argument(extent, Function::OF_NUMBERS)), start)
            }
            Kind::Caret => {
                let is_exponential = self.tokens[self.position - 2].kind == Kind::Euler
                    && self.position == start + 2;
                let exponent = self.exponent(is_exponential)?;
                let base = self.argument_after_power(base, start)?;
                self.raise(base, exponent, start)
            }
            _ => base,
        })
    }

    fn raise(&mut self, base: NodeId, exponent: NodeId, start: usize) -> NodeId {
        if !matches!(self.tree.node(exponent).op, Op::Number(_)) {
            self.add(Op::Pure(exponent, Slot::Exponent), start);
        }
        self.add(Op::Power { base, exponent }, start)
    }

    /// Reads the exponent after `^`. Without brackets, the exponent is one factor. An exponential
    /// takes all the factors that touch, like the `kt` of `e^-kt`.
    fn exponent(&mut self, is_exponential: bool) -> Result<NodeId> {
        let start = self.position;
        let negative = self.signs();
        let mark = self.pending.len();
        let is_bracketed = matches!(self.kind(), Kind::Open(_));
        let node = match self.kind() {
            // Take the name alone, because the `(a)` of `x^n(a)` is not an argument of `n`, and the
            // `!` of `x^n!` is not part of the exponent.
            Kind::Name { id, dots: 0, primes: 0 } if self.ahead(1) != Kind::Caret => {
                self.position += 1;
                self.add(Op::Name(id), self.position - 1)
            }
            _ => self.power()?,
        };
        self.hold(node, false, start);
        while is_exponential
            && !is_bracketed
            && self.token().gap == Gap::None
            && matches!(self.kind(), Kind::Name { .. } | Kind::Pi | Kind::Pure)
        {
            self.hold_plain_factor(false)?;
        }
        let node = self.gather(mark, start, Op::Product);
        Ok(self.signed(node, negative, start))
    }

    /// Pairs the variable of a differential with the innermost integral that has none yet.
    fn integrate_over(&mut self, variable: NodeId, start: usize) {
        self.differentials += 1;
        let Some(OpenIntegral { limits: Some(limits), .. }) = self.integrals.pop() else { return };
        let mark = self.pending.len();
        self.hold(variable, false, start);
        // A limit that is a bare number is not checked. It either labels a state, as in `∫₁² p dV`,
        // or is in the variable's own unit.
        let is_number = |link: &Link| {
            !self.tree.uses().any(|(_, extent)| link.extent.contains(extent))
                && !self.tokens.iter().any(|token| {
                    matches!(token.kind, Kind::Unit(_)) && link.extent.contains(token.extent)
                })
        };
        let limits: Vec<_> = limits.into_iter().filter(|limit| !is_number(limit)).collect();
        self.pending.extend(limits);
        self.gather(mark, start, |links| Op::Alike(links, Group::Limits));
    }

    /// Closes the integrals of a term, and refuses one that has no differential at all. Several
    /// signs may share one differential, as in `∬ f dA`.
    #[cold]
    fn close_integrals(&mut self, keep: usize) -> Result<()> {
        match self
            .integrals
            .drain(keep..)
            .find(|open| open.differentials_before == self.differentials)
        {
            Some(open) => Err(Error::invalid("this integral has no differential such as `dx`")
                .help("a sum under an integral needs brackets")
                .at(open.sign)),
            None => Ok(()),
        }
    }
}
