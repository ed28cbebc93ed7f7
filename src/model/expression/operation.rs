//! The operations of typed formulas, on numbers and on intervals.

use std::f64::consts::LOG2_E;

use crate::model::real::{POWER_ERROR, larger, smaller};
use crate::model::{Interval, Real};

/// Factors within this range can be multiplied in any order, with no overflow or underflow.
const MODERATE: std::ops::RangeInclusive<f64> = 1e-20..=1e20;

/// One that takes a single operand is given it twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Min,
    Max,
    Less,
    AtMost,
    Equal,
    Negate,
    Square,
    Ln,
    Log2,
    Exp,
    Sqrt,
    Abs,
    /// Its operand, if that is of moderate size, and otherwise NaN. It cannot be typed.
    Moderate,
}

/// Runs `$body` with `$known` as a constant, so that a loop in it has no branch.
macro_rules! specialised {
    ($operation:expr, $known:ident => $body:expr) => {
        specialised!($operation, $known => $body;
            Add Subtract Multiply Divide Power Min Max Less AtMost Equal Negate Square Ln Log2 Exp Sqrt Abs Moderate)
    };
    ($operation:expr, $known:ident => $body:expr; $($variant:ident)+) => {
        match $operation {
            $(Operation::$variant => {
                const $known: Operation = Operation::$variant;
                $body
            })+
        }
    };
}
pub(super) use specialised;

impl Operation {
    /// As it would be typed.
    pub(super) fn written(self, a: &str, b: &str) -> String {
        match self {
            Self::Add => format!("{a} + {b}"),
            Self::Subtract => format!("{a} - {b}"),
            Self::Multiply => format!("{a} * {b}"),
            Self::Divide => format!("{a} / {b}"),
            Self::Power => format!("({a}) ^ {b}"),
            Self::Square => format!("({a}) ^ 2"),
            _ => format!("{}({a})", format!("{self:?}").to_lowercase()),
        }
    }
}

/// What a formula is worked out in.
pub(super) trait Operand: Real {
    fn apply(operation: Operation, a: Self, b: Self) -> Self;

    /// `yes` where the condition is not 0, and otherwise `no`.
    fn choose(condition: Self, yes: Self, no: Self) -> Self;
}

impl Operand for f64 {
    #[inline(always)]
    fn apply(operation: Operation, a: f64, b: f64) -> f64 {
        // These would otherwise hide a mistake in an operand.
        let unless_nan = |value: f64| if a.is_nan() | b.is_nan() { f64::NAN } else { value };
        match operation {
            Operation::Add => a + b,
            Operation::Subtract => a - b,
            Operation::Multiply => a * b,
            Operation::Divide => a / b,
            Operation::Power => unless_nan(a.powf(b)),
            Operation::Min => unless_nan(smaller(a, b)),
            Operation::Max => unless_nan(larger(a, b)),
            Operation::Less => unless_nan(truth(a < b)),
            Operation::AtMost => unless_nan(truth(a <= b)),
            Operation::Equal => unless_nan(truth(a == b)),
            Operation::Negate => -a,
            Operation::Square => a * a,
            Operation::Ln => a.ln(),
            Operation::Log2 => a.log2(),
            Operation::Exp => a.exp(),
            Operation::Sqrt => a.sqrt(),
            Operation::Abs => a.abs(),
            Operation::Moderate if MODERATE.contains(&a.abs()) => a,
            Operation::Moderate => f64::NAN,
        }
    }

    #[inline(always)]
    fn choose(condition: f64, yes: f64, no: f64) -> f64 {
        if condition.is_nan() {
            condition
        } else if condition != 0.0 {
            yes
        } else {
            no
        }
    }
}

#[inline(always)]
fn truth(holds: bool) -> f64 {
    if holds { 1.0 } else { 0.0 }
}

#[inline(always)]
fn magnitude(a: Interval) -> Interval {
    Interval { low: larger(larger(a.low, -a.high), 0.0), high: larger(-a.low, a.high), ..a }
}

/// The library's powers are close to the true ones, but need not be monotone.
#[inline(always)]
fn with_power_error(a: Interval) -> Interval {
    let low = larger(a.low * (1.0 - POWER_ERROR) - f64::MIN_POSITIVE, 0.0);
    Interval { low, high: a.high * (1.0 + POWER_ERROR) + f64::MIN_POSITIVE, ..a }
}

#[inline(always)]
fn power(base: Interval, exponent: Interval) -> Interval {
    let is_defined = (base.low > 0.0) | (base.low == 0.0) & (exponent.low > 0.0);
    let known = base.known & exponent.known & is_defined;
    with_power_error(if exponent.low == exponent.high {
        Interval::between(base.low.powf(exponent.low), base.high.powf(exponent.low), known)
    } else {
        base.corners(exponent, known, f64::powf)
    })
}

impl Operand for Interval {
    #[inline(always)]
    fn apply(operation: Operation, a: Self, b: Self) -> Self {
        let known = a.known & b.known;
        let verdict = |surely: bool, perhaps: bool| Self { low: truth(surely), high: truth(perhaps), known };
        match operation {
            Operation::Add => a + b,
            Operation::Subtract => a - b,
            Operation::Multiply => a * b,
            Operation::Divide => a / b,
            Operation::Power => power(a, b),
            Operation::Min => Self { low: smaller(a.low, b.low), high: smaller(a.high, b.high), known },
            Operation::Max => Self { low: larger(a.low, b.low), high: larger(a.high, b.high), known },
            Operation::Less => verdict(a.high < b.low, a.low < b.high),
            Operation::AtMost => verdict(a.high <= b.low, a.low <= b.high),
            Operation::Equal => verdict((a.high <= b.low) & (b.high <= a.low), (a.low <= b.high) & (b.low <= a.high)),
            Operation::Negate => -a,
            Operation::Square => {
                let size = magnitude(a);
                Self { low: size.low * size.low, high: size.high * size.high, known }
            }
            Operation::Ln => a.ln(),
            Operation::Log2 => a.ln() * LOG2_E,
            Operation::Exp => with_power_error(Self { low: a.low.exp(), high: a.high.exp(), known }),
            Operation::Sqrt => a.sqrt(),
            Operation::Abs => magnitude(a),
            Operation::Moderate => {
                let size = magnitude(a);
                Self { known: known & (size.low >= *MODERATE.start()) & (size.high <= *MODERATE.end()), ..a }
            }
        }
    }

    #[inline(always)]
    fn choose(condition: Self, yes: Self, no: Self) -> Self {
        let is_met = (condition.low > 0.0) | (condition.high < 0.0);
        let is_not_met = (condition.low == 0.0) & (condition.high == 0.0);
        let first = if is_not_met { no } else { yes };
        let second = if is_met { yes } else { no };
        let known = condition.known & first.known & second.known;
        Self { low: smaller(first.low, second.low), high: larger(first.high, second.high), known }
    }
}
