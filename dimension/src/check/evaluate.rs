//! Computes the dimension of every node of a tree in one pass, and records where dimensions
//! disagree.

use std::collections::BTreeSet;

use super::form::{Form, Term};
use super::power::Power;
use super::solver::{Outcome, Solver};
use super::text::Text;
use crate::scope::Binding;
use crate::span::Extent;
use crate::syntax::{Group, Link, Links, NodeId, Op, Relation, Slot};
use crate::{Base, Error, Exponent, RationalDimension, Result, limits};

/// The state that is carried from one text of a system to the next.
#[derive(Clone, Default)]
pub(super) struct State {
    pub(super) solver: Solver,
    /// The text of each symbolic exponent seen so far, such as the `γ` of `V^γ`.
    powers: Vec<String>,
    pub(super) equations: Vec<Standing>,
}

/// What is known so far about one equation.
#[derive(Clone, Default)]
pub(super) struct Standing {
    pub(super) text: usize,
    pub(super) extent: Extent,
    pub(super) has_unknowns: bool,
    pub(super) drops_units: bool,
    /// Whether a comparison that depends on this equation could have failed, and passed.
    pub(super) checked: bool,
    pub(super) mismatched: bool,
    /// The part of the equation that could not be decided, and the reason.
    pub(super) undecided: Option<(Extent, Doubt)>,
}

#[derive(Clone, Copy)]
pub(super) enum Doubt {
    SymbolicPower,
    Proportion,
}

/// What a part of an equation was compared with: another operand, or a pure number.
#[derive(Clone, Copy)]
pub(super) enum Against {
    Other(Extent, Group),
    Pure(Slot),
}

pub(super) struct Finding {
    pub(super) extent: Extent,
    pub(super) against: Against,
    pub(super) found: Option<RationalDimension>,
    pub(super) expected: Option<RationalDimension>,
    pub(super) missing: RationalDimension,
    /// The earlier equations whose solutions this finding depends on.
    pub(super) given: BTreeSet<usize>,
}

#[derive(Clone, Default)]
struct Value {
    /// The dimension, or `None` for an expression that fits any dimension.
    form: Option<Form>,
    content: Content,
}

/// The most informative kind of thing that an expression contains. It decides whether comparing the
/// expression counts as a check.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Content {
    #[default]
    Numbers,
    /// Dimensionless names or units. Comparing them checks an equation if they are its terms, but
    /// not if they are only an argument, like the `θ` of `sin θ`.
    PureNames,
    Dimensions,
}

/// A group whose operands disagree, and the index of the operand that is assumed to be right.
pub(super) type Choice = (NodeId, usize);

pub(super) struct Pass {
    pub(super) state: State,
    pub(super) findings: Vec<Finding>,
    /// Each side with its dimension, which is `None` if the side's terms disagree.
    pub(super) sides: Vec<(Extent, Option<Form>)>,
    /// The choices that this pass could have made but did not.
    pub(super) alternatives: Vec<Choice>,
    /// The sides and terms that leave out their units, in order.
    pub(super) dropped: Vec<NodeId>,
}

struct Evaluator<'a> {
    text: &'a Text<'a>,
    choices: &'a [Choice],
    values: Vec<Value>,
    current: Standing,
    pass: Pass,
}

pub(super) fn evaluate(text: &Text<'_>, state: State, choices: &[Choice]) -> Result<Pass> {
    let mut evaluator = Evaluator {
        text,
        choices,
        values: Vec::with_capacity(text.tree.nodes.len()),
        current: Standing::default(),
        pass: Pass {
            state,
            findings: Vec::new(),
            sides: Vec::new(),
            alternatives: Vec::new(),
            dropped: Vec::new(),
        },
    };
    for node in &text.tree.nodes {
        let value = evaluator.value(node.op, node.extent).map_err(|error| error.at(node.extent))?;
        evaluator.values.push(value);
    }
    evaluator.pass.dropped.sort_unstable();
    Ok(evaluator.pass)
}

impl Evaluator<'_> {
    fn of(&self, node: NodeId) -> &Value {
        &self.values[node as usize]
    }

    #[inline]
    fn value(&mut self, op: Op, extent: Extent) -> Result<Value> {
        let known = |dimension: RationalDimension, if_pure| Value {
            form: Some(dimension.into()),
            content: if dimension.is_dimensionless() { if_pure } else { Content::Dimensions },
        };
        Ok(match op {
            Op::Any | Op::Unread => Value::default(),
            Op::Number(number) if number.is_zero() => Value::default(),
            Op::Number(_) | Op::Pi | Op::Euler => {
                known(RationalDimension::DIMENSIONLESS, Content::Numbers)
            }
            Op::Known(dimension) => known(dimension, Content::Numbers),
            Op::Unit(unit) => {
                known(self.text.tree.units[unit as usize].dimension, Content::PureNames)
            }
            Op::Measure { number, unit } => {
                // A bare zero fits any dimension, but `0 m` is a length.
                let unit = known(self.text.tree.units[unit as usize].dimension, Content::PureNames);
                let Value { form: Some(mut form), content } = self.of(number).clone() else {
                    return Ok(unit);
                };
                form.known = form.known.multiply(unit.form.unwrap_or_default().known)?;
                Value { form: Some(form), content: content.max(unit.content) }
            }
            Op::Name(id) => match self.text.binding(id) {
                Binding::Known(dimension) => known(dimension, Content::PureNames),
                Binding::Unknown => self.unknown(Term::Unknown(id)),
            },
            Op::Arbitrary => {
                let term = self.pass.state.solver.arbitrary()?;
                self.unknown(term)
            }
            Op::Same(node) | Op::Magnitude(node) => self.of(node).clone(),
            Op::Product(links) => self.product(links)?,
            Op::Power { base, exponent } => self.power(base, exponent, extent)?,
            Op::Pure(node, slot) => {
                let pure = known(RationalDimension::DIMENSIONLESS, Content::Numbers);
                self.require(node, self.text.tree.node(node).extent, &pure, Against::Pure(slot))?;
                pure
            }
            Op::Alike(links, group) => {
                let operands = self.text.tree.links(links);
                if matches!(group, Group::Terms | Group::Side) {
                    self.excuse(self.text.bare_terms(operands));
                }
                if group == Group::Side { Value::default() } else { self.alike(operands, group)? }
            }
            Op::Equation(links) => {
                self.equation(self.text.tree.links(links), extent)?;
                Value::default()
            }
        })
    }

    /// Lets these numbers fit any dimension, because the writer dropped their units.
    #[inline]
    fn excuse(&mut self, bare: Vec<NodeId>) {
        for node in bare {
            self.values[node as usize] = Value::default();
            if let Op::Alike(links, Group::Side) = self.text.tree.node(node).op {
                self.text
                    .tree
                    .links(links)
                    .iter()
                    .for_each(|term| self.values[term.node as usize] = Value::default());
            }
            self.pass.dropped.push(node);
            self.current.drops_units = true;
        }
    }

    fn unknown(&mut self, term: Term) -> Value {
        self.current.has_unknowns = true;
        Value { form: Some(term.into()), content: Content::Numbers }
    }

    #[inline]
    fn product(&self, links: Links) -> Result<Value> {
        let (mut all, mut content) = (Form::default(), Content::Numbers);
        for link in self.text.tree.links(links) {
            let factor = self.of(link.node);
            let Some(form) = &factor.form else {
                let is_zero = matches!(self.text.tree.node(link.node).op, Op::Number(_));
                if is_zero && link.inverted {
                    return Err(Error::invalid("this divides by zero"));
                }
                return Ok(Value::default());
            };
            if form.terms.is_empty() {
                all.known = all.known.multiply(if link.inverted {
                    form.known.inverse()
                } else {
                    form.known
                })?;
            } else {
                all.multiply(
                    form,
                    if link.inverted { Exponent::MINUS_ONE } else { Exponent::ONE },
                )?;
            }
            content = content.max(factor.content);
        }
        Ok(Value { form: Some(all), content })
    }

    fn power(&mut self, base: NodeId, exponent: NodeId, extent: Extent) -> Result<Value> {
        if let Op::Number(power) = self.text.tree.node(exponent).op
            && let Some(power) = power.exponent()
            && let Value { form: Some(form), content } = self.of(base)
            && let Some(known) = form.concrete()
        {
            return Ok(Value {
                form: Some(known.pow(power)?.within_limit()?.into()),
                content: *content,
            });
        }
        let Value { form: Some(form), content } = self.of(base).clone() else {
            return Ok(Value::default());
        };
        let mut raised = Form::default();
        if form == raised {
            return Ok(Value { form: Some(raised), content });
        }
        let power = Power::of(self.text.tree, exponent)?;
        raised.multiply(&form, power.constant.unwrap_or(Exponent::ZERO))?;
        raised.known.within_limit()?;
        for (node, count) in power.symbols {
            let Some(base) = self.pass.state.solver.concrete(&form)? else {
                self.current.undecided.get_or_insert((extent, Doubt::SymbolicPower));
                return Ok(Value::default());
            };
            let power = self.symbolic_power(node)?;
            for axis in Base::ALL {
                raised.multiply_term(
                    Term::Raised { power, base: axis },
                    base.exponent(axis).times(count)?,
                )?;
            }
        }
        Ok(Value { form: Some(raised), content })
    }

    /// Gives a symbolic exponent its id. Exponents that are written the same way get the same id.
    fn symbolic_power(&mut self, node: NodeId) -> Result<u32> {
        let Text { source, tree, names, .. } = self.text;
        let written = match tree.node(node).op {
            Op::Name(id) => names.name(id).to_owned(),
            _ => tree.node(node).extent.of(source).split_whitespace().collect(),
        };
        let powers = &mut self.pass.state.powers;
        let index = powers.iter().position(|other| *other == written).unwrap_or(powers.len());
        if index == limits::UNKNOWNS {
            return Err(Error::too_many("symbolic powers", limits::UNKNOWNS));
        }
        powers.extend((index == powers.len()).then_some(written));
        Ok(index as u32)
    }

    /// Requires `node` to have the dimension of `reference`.
    fn require(
        &mut self,
        node: NodeId,
        extent: Extent,
        reference: &Value,
        against: Against,
    ) -> Result<()> {
        let value = &self.values[node as usize];
        let (Some(found), Some(expected)) = (&value.form, &reference.form) else { return Ok(()) };
        let enough = if matches!(against, Against::Other(_, Group::Side)) {
            Content::PureNames
        } else {
            Content::Dimensions
        };
        if found == expected {
            self.current.checked |= value.content.max(reference.content) >= enough;
            return Ok(());
        }
        let State { solver, equations, .. } = &mut self.pass.state;
        let this = equations.len();
        match solver.equate(found, expected, this)? {
            Outcome::Solved => {}
            Outcome::Undecided => {
                _ = self.current.undecided.get_or_insert((extent, Doubt::SymbolicPower))
            }
            Outcome::Equal(given) => {
                self.current.checked = true;
                given.range(..this).for_each(|earlier| equations[*earlier].checked = true);
            }
            Outcome::Differs(missing, mut given) => {
                given.remove(&this);
                let (found, expected) = (solver.concrete(found)?, solver.concrete(expected)?);
                self.pass.findings.push(Finding {
                    extent,
                    against,
                    found,
                    expected,
                    missing,
                    given,
                });
                self.current.mismatched = true;
            }
        }
        Ok(())
    }

    fn concrete(&self, node: NodeId) -> Result<Option<RationalDimension>> {
        self.of(node).form.as_ref().map_or(Ok(None), |form| self.pass.state.solver.concrete(form))
    }

    /// Whether all operands have the same dimension without any solving, which is the usual case.
    #[inline]
    fn is_uniform(&self, operands: &[Link]) -> bool {
        let first = &self.of(operands[0].node).form;
        operands[1..].iter().all(|operand| self.of(operand.node).form == *first)
    }

    /// Picks one operand for each known dimension among the operands. The commonest dimension comes
    /// first, and ties go to the earliest operand.
    fn candidates(&self, operands: &[Link]) -> Result<Vec<usize>> {
        let mut tally: Vec<(RationalDimension, usize, usize)> = Vec::new();
        for (index, operand) in operands.iter().enumerate() {
            let Some(dimension) = self.concrete(operand.node)? else { continue };
            match tally.iter_mut().find(|(other, ..)| *other == dimension) {
                Some((.., count)) => *count += 1,
                None => tally.push((dimension, index, 1)),
            }
        }
        tally.sort_by_key(|(.., count)| std::cmp::Reverse(*count));
        Ok(tally.into_iter().map(|(_, index, _)| index).collect())
    }

    /// Chooses one operand as the reference, compares the others with it, and returns its value.
    fn alike(&mut self, operands: &[Link], group: Group) -> Result<Value> {
        let node = self.values.len() as NodeId;
        let mut chosen =
            operands.iter().position(|operand| self.of(operand.node).form.is_some()).unwrap_or(0);
        if !self.is_uniform(operands) && group != Group::Limits {
            let candidates = self.candidates(operands)?;
            let forced = self.choices.iter().rfind(|(at, _)| *at == node).map(|(_, index)| *index);
            chosen = forced.or(candidates.first().copied()).unwrap_or(chosen);
            let others =
                candidates.into_iter().filter(|index| *index != chosen && group != Group::Side);
            self.pass.alternatives.extend(others.map(|index| (node, index)));
        }
        let reference = self.of(operands[chosen].node).clone();
        for (_, operand) in operands.iter().enumerate().filter(|(index, _)| *index != chosen) {
            self.require(
                operand.node,
                operand.extent,
                &reference,
                Against::Other(operands[chosen].extent, group),
            )?;
        }
        Ok(reference)
    }

    fn terms<'l>(&'l self, side: &'l Link) -> &'l [Link] {
        match self.text.tree.node(side.node).op {
            Op::Alike(links, Group::Side) => self.text.tree.links(links),
            _ => std::slice::from_ref(side),
        }
    }

    /// Checks one equation. The terms of all its sides are compared together, so that the error
    /// points at the term that differs from the majority.
    fn equation(&mut self, sides: &[Link], extent: Extent) -> Result<()> {
        if self.pass.state.equations.len() == limits::EQUATIONS {
            return Err(Error::too_many("equations", limits::EQUATIONS));
        }
        let has_dimension = |side: &Link| {
            self.terms(side).iter().any(|term| {
                self.of(term.node)
                    .form
                    .as_ref()
                    .and_then(Form::concrete)
                    .is_some_and(|known| !known.is_dimensionless())
            })
        };
        self.excuse(self.text.bare_sides(sides, has_dimension));
        for (index, chain) in
            sides.chunk_by(|_, next| next.relation != Relation::Proportional).enumerate()
        {
            if index > 0 {
                self.current.undecided.get_or_insert((extent, Doubt::Proportion));
            }
            let mut operands = Vec::with_capacity(chain.len());
            for side in chain {
                match self.terms(side) {
                    [first, rest @ ..] if self.is_uniform(self.terms(side)) => {
                        let tested = !rest.is_empty()
                            && self
                                .terms(side)
                                .iter()
                                .any(|term| self.of(term.node).content > Content::Numbers);
                        operands.push(Link { node: first.node, ..*side });
                        self.current.checked |= tested;
                    }
                    terms => operands.extend_from_slice(terms),
                }
            }
            let reference = self.alike(&operands, Group::Side)?;
            for side in chain {
                let form = self.side_form(side, &reference)?;
                self.pass.sides.push((side.extent, form));
            }
        }
        let standing =
            Standing { text: self.text.index, extent, ..std::mem::take(&mut self.current) };
        self.pass.state.equations.push(standing);
        Ok(())
    }

    /// The dimension that the terms of a side share. A side that fits any dimension, such as `0`,
    /// gets the dimension of the other sides.
    fn side_form(&self, side: &Link, reference: &Value) -> Result<Option<Form>> {
        if matches!(self.text.tree.node(side.node).op, Op::Unread)
            || self.pass.dropped.contains(&side.node)
        {
            return Ok(None);
        }
        if let Some(known) = self.of(side.node).form.as_ref().and_then(Form::concrete) {
            return Ok(Some(known.into()));
        }
        let mut shared = None;
        for form in self.terms(side).iter().filter_map(|term| self.of(term.node).form.as_ref()) {
            let form = self.pass.state.solver.resolved(form)?;
            if *shared.get_or_insert_with(|| form.clone()) != form {
                return Ok(None);
            }
        }
        Ok(shared.or_else(|| reference.form.clone()))
    }
}
