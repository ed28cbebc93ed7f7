//! Works a formula out for one term: exactly for many postings, or as limits for many classes of length.
//!
//! Each step is done for a whole row of lanes before the next, so interpreting it costs little, and the loops vectorise.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use super::graph::{Step, StepList, Variable};
use super::operation::{Operand, Operation, specialised};
use crate::model::{BoundRow, Interval, LENGTH_CLASSES, MAX_MAGNITUDE, Real, Statistics};
use crate::simd::Simd;

const LANES: usize = LENGTH_CLASSES;
/// How many lanes the widest vector holds.
const VECTOR: usize = 8;

/// The score of a posting for which a formula has no proper value. It ranks first, and so cannot go unnoticed.
pub(crate) const NO_SCORE: f64 = f64::INFINITY;

#[inline(always)]
pub(crate) fn proper_or_none(score: f64) -> f64 {
    if score.abs() <= MAX_MAGNITUDE { score } else { NO_SCORE }
}

/// One step's value in each lane.
trait Register: Clone {
    type Value: Operand;
    const BLANK: Self;
    fn get(&self, lane: usize) -> Self::Value;
    fn set(&mut self, lane: usize, value: Self::Value);
}

impl Register for [f64; LANES] {
    type Value = f64;
    const BLANK: Self = [0.0; _];

    #[inline(always)]
    fn get(&self, lane: usize) -> f64 {
        self[lane]
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, value: f64) {
        self[lane] = value;
    }
}

impl Register for BoundRow {
    type Value = Interval;
    const BLANK: Self = Self::EMPTY;

    #[inline(always)]
    fn get(&self, lane: usize) -> Interval {
        Interval { low: self.low[lane], high: self.high[lane], known: self.high[lane] - self.low[lane] < f64::INFINITY }
    }

    #[inline(always)]
    fn set(&mut self, lane: usize, value: Interval) {
        self.low[lane] = value.low;
        self.high[lane] = if value.known { value.high } else { f64::INFINITY };
    }
}

thread_local! {
    static NUMBERS: RefCell<Vec<[f64; LANES]>> = const { RefCell::new(Vec::new()) };
    static INTERVALS: RefCell<Vec<BoundRow>> = const { RefCell::new(Vec::new()) };
}

#[inline(always)]
fn fill<R: Register>(out: &mut R, lanes: &Range<usize>, value: impl Fn(usize) -> R::Value) {
    for lane in lanes.start..lanes.end.min(LANES) {
        out.set(lane, value(lane));
    }
}

#[inline(always)]
fn apply<R: Register>(
    operation: Operation,
    out: &mut R,
    lanes: &Range<usize>,
    a: impl Fn(usize) -> R::Value,
    b: impl Fn(usize) -> R::Value,
) {
    specialised!(operation, KNOWN => fill(out, lanes, #[inline(always)] |lane| R::Value::apply(KNOWN, a(lane), b(lane))))
}

/// A formula, with all that is the same for every document worked out.
#[derive(Clone)]
pub(crate) struct TermProgram {
    pub(super) list: Arc<StepList>,
    fixed: Vec<f64>,
}

impl TermProgram {
    pub(super) fn new(list: &Arc<StepList>, term: &Statistics, fields: &[Statistics]) -> Self {
        let mut fixed = Vec::with_capacity(list.fixed);
        for step in &list.steps[..list.fixed] {
            fixed.push(step.value(&fixed, |variable| variable.value(term, fields)));
        }
        Self { list: Arc::clone(list), fixed }
    }

    /// The plain twin of [`values`](Self::values): every step's value for one document.
    pub(super) fn trace(&self, count: impl Fn(Variable) -> Option<u32>) -> Vec<f64> {
        let mut values = self.fixed.clone();
        for step in &self.list.steps[values.len()..] {
            values.push(step.value(&values, |variable| count(variable).map_or(f64::NAN, f64::from)));
        }
        values
    }

    /// The value, if it is the same for every document.
    pub(super) fn constant(&self) -> Option<f64> {
        self.fixed.get(self.list.steps.len() - 1).copied()
    }

    #[inline(always)]
    fn run<'r, R: Register>(
        &self,
        registers: &'r mut Vec<R>,
        lanes: &Range<usize>,
        load: impl Fn(Variable, &mut R),
    ) -> &'r R {
        let steps = &self.list.steps[self.fixed.len()..];
        registers.resize(registers.len().max(steps.len()).max(1), R::BLANK);
        if let Some(value) = self.constant() {
            fill(&mut registers[0], lanes, |_| R::Value::of(value));
        }
        for (place, step) in steps.iter().enumerate() {
            let (earlier, rest) = registers.split_at_mut(place);
            let out = &mut rest[0];
            let fixed = |id: usize| self.fixed.get(id).map(|&value| R::Value::of(value));
            let row = |id: usize| {
                let register = &earlier[id - self.fixed.len()];
                #[inline(always)]
                move |lane| register.get(lane)
            };
            match *step {
                Step::Number(_) => unreachable!("a constant is among the fixed steps"),
                Step::Variable(variable) => load(variable, out),
                Step::Apply(operation, [a, b]) => match (fixed(a), fixed(b)) {
                    (Some(a), _) => apply(operation, out, lanes, |_| a, row(b)),
                    (_, Some(b)) => apply(operation, out, lanes, row(a), |_| b),
                    (None, None) => apply(operation, out, lanes, row(a), row(b)),
                },
                Step::Choose(operands) => {
                    let mut rows = [R::BLANK; 3];
                    for (own, id) in rows.iter_mut().zip(operands) {
                        match fixed(id) {
                            Some(value) => fill(own, lanes, |_| value),
                            None => fill(own, lanes, row(id)),
                        }
                    }
                    let [condition, yes, no] = &rows;
                    fill(
                        out,
                        lanes,
                        #[inline(always)]
                        |lane| R::Value::choose(condition.get(lane), yes.get(lane), no.get(lane)),
                    );
                }
            }
        }
        &registers[steps.len().max(1) - 1]
    }

    /// Writes each document's value, or [`NO_SCORE`]. `column` gives a variable for each of them, if it is to be had.
    pub(super) fn values<'c>(&self, column: &dyn Fn(Variable) -> Option<&'c [u32]>, out: &mut [f64]) {
        NUMBERS.with_borrow_mut(|registers| {
            Simd::best().run(
                #[inline(always)]
                || {
                    for (number, out) in out.chunks_mut(LANES).enumerate() {
                        let lanes = 0..out.len();
                        let load = |variable, register: &mut [f64; LANES]| match column(variable) {
                            Some(counts) => {
                                for (value, &count) in register.iter_mut().zip(&counts[number * LANES..]) {
                                    *value = count.into();
                                }
                            }
                            None => register.fill(f64::NAN),
                        };
                        for (score, &value) in out.iter_mut().zip(self.run(registers, &lanes, load)) {
                            *score = proper_or_none(value);
                        }
                    }
                },
            )
        })
    }

    /// Widens `bounds` to hold every value, for the classes of `lengths` from `first_class` on. `other` gives the range of
    /// any other variable. Limits become infinite where there may be no proper value.
    pub(super) fn widen(
        &self,
        simd: Simd,
        lengths: &BoundRow,
        first_class: usize,
        other: &dyn Fn(Variable) -> Interval,
        bounds: &mut BoundRow,
    ) {
        let lanes = first_class / VECTOR * VECTOR..LANES;
        INTERVALS.with_borrow_mut(|registers| {
            simd.run(
                #[inline(always)]
                || {
                    let found = self.run(
                        registers,
                        &lanes,
                        #[inline(always)]
                        |variable, register: &mut BoundRow| match variable {
                            Variable::Length(None) => {
                                fill(register, &lanes, |lane| Interval::new(lengths.low[lane], lengths.high[lane]))
                            }
                            _ => {
                                let range = other(variable);
                                fill(register, &lanes, |_| range);
                            }
                        },
                    );
                    for lane in lanes.clone() {
                        let mut own = found.get(lane);
                        own.known &= (own.low >= -MAX_MAGNITUDE) & (own.high <= MAX_MAGNITUDE);
                        bounds.widen(lane, own);
                    }
                },
            )
        })
    }
}
