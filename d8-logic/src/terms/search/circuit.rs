//! Builds any function that has only two values, as a Boolean circuit.
//!
//! The circuit's inputs are *tests*. A test is a function of one argument that has only two values.

use alloc::vec::Vec;

use super::budget::Budget;
use super::problem::{Column, Program, WHOLE, points_with, range};
use super::workshop::Workshop;
use crate::completeness::operation::members;

/// A set of points, one bit each.
type Points = u64;

/// A member of the pool whose only values are the two that stand for false and true.
#[derive(Clone, Copy)]
struct Signal {
    member: usize,
    true_at: Points,
}

#[derive(Clone, Copy)]
enum Gate {
    And,
    Or,
}

pub(super) struct Circuit<'a, 'problem> {
    pub(super) workshop: &'a mut Workshop<'problem>,
    /// The values that stand for false and true.
    truth: [u8; 2],
    and: Program,
    or: Program,
    /// Each test with its negation.
    tests: Vec<[Signal; 2]>,
    /// Every signal so far. Later parts of the circuit reuse them.
    signals: Vec<Signal>,
}

impl<'a, 'problem> Circuit<'a, 'problem> {
    pub(super) fn new(
        truth: [u8; 2],
        tests: &[usize],
        workshop: &'a mut Workshop<'problem>,
        budget: &mut Budget,
    ) -> Option<Self> {
        let [no, yes] = truth;
        let operands = [[no, no, yes, yes], [no, yes, no, yes]];
        let and = workshop.gadget(&operands, |result| *result == [no, no, no, yes], budget)?;
        let or = workshop.gadget(&operands, |result| *result == [no, yes, yes, yes], budget)?;
        let mut circuit = Self { workshop, truth, and, or, tests: Vec::new(), signals: Vec::new() };
        for &test in tests {
            let values = circuit.workshop.values(test).try_into().ok()?;
            let plain = circuit.workshop.rename(test, values, [no, yes], budget)?;
            let negated = circuit.workshop.rename(test, values, [yes, no], budget)?;
            let signals = [circuit.signal(plain), circuit.signal(negated)];
            circuit.tests.push(signals);
        }
        Some(circuit)
    }

    /// Builds a column that has exactly two values, and returns its position in the pool.
    pub(super) fn two_valued(
        &mut self,
        wanted: &Column<WHOLE>,
        budget: &mut Budget,
    ) -> Option<usize> {
        let mut values = members(range(wanted)).map(|value| value as u8);
        let (mut low, mut high) = (values.next()?, values.next()?);
        // If an earlier signal is the negation of the wanted one, reuse it and swap the two values.
        if self.signals.iter().any(|signal| signal.true_at == points_with(wanted, low)) {
            (low, high) = (high, low);
        }
        let signal = self.cover(points_with(wanted, high), points_with(wanted, low), budget)?;
        self.workshop.rename(signal.member, self.truth, [low, high], budget)
    }

    /// Builds a signal that is true at the points `on` and false at the points `off`. Neither set
    /// may be empty.
    fn cover(&mut self, on: Points, off: Points, budget: &mut Budget) -> Option<Signal> {
        budget.spend(4 * self.signals.len())?;
        let fits = |signal: &&Signal| signal.true_at & (on | off) == on;
        if let Some(&signal) = self.signals.iter().find(fits) {
            return Some(signal);
        }

        // Look for a signal that does part of the job. One that is false on all of `off` can be
        // ORed with a signal for the rest of `on`. Likewise, one that is true on all of `on` can be
        // ANDed with a signal for the rest of `off`.
        let percent =
            |part: Points, whole: Points| 100 * (part & whole).count_ones() / whole.count_ones();
        let helpers = self.signals.iter().filter_map(|&signal| match signal.true_at {
            true_at if true_at & off == 0 => Some((percent(true_at, on), Gate::Or, signal)),
            true_at if true_at & on == on => Some((percent(!true_at, off), Gate::And, signal)),
            _ => None,
        });
        if let Some((1.., gate, signal)) = helpers.max_by_key(|(settled, ..)| *settled) {
            let rest = match gate {
                Gate::Or => self.cover(on & !signal.true_at, off, budget)?,
                Gate::And => self.cover(on, off & signal.true_at, budget)?,
            };
            return self.gate(gate, signal, rest, budget);
        }

        // No signal helps, so split the points with a test that leaves some of `on` on each side.
        // Choose the test whose sides mix `on` and `off` the least, and cover the sides one after
        // the other.
        let mixture = |side: &Signal| {
            let [on, off] = [on, off].map(|points| (points & side.true_at).count_ones());
            1000 * on * off / (on + off)
        };
        let dividing =
            self.tests.iter().filter(|sides| sides.iter().all(|side| side.true_at & on != 0));
        let &[side, _] = dividing.min_by_key(|sides| sides.iter().map(mixture).sum::<u32>())?;
        let first = self.cover(on & side.true_at, off, budget)?;
        if on & !first.true_at == 0 {
            return Some(first);
        }
        let second = self.cover(on & !first.true_at, off, budget)?;
        self.gate(Gate::Or, first, second, budget)
    }

    fn gate(&mut self, gate: Gate, a: Signal, b: Signal, budget: &mut Budget) -> Option<Signal> {
        let gadget = match gate {
            Gate::And => &self.and,
            Gate::Or => &self.or,
        };
        let member = self.workshop.run(gadget, &[a.member, b.member], budget)?;
        Some(self.signal(member))
    }

    fn signal(&mut self, member: usize) -> Signal {
        let true_at = points_with(&self.workshop.pool.members[member], self.truth[1]);
        let signal = Signal { member, true_at };
        self.signals.push(signal);
        signal
    }
}
