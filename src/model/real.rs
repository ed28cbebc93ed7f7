//! The arithmetic that formulas are written in.
//!
//! A formula over `f64` gives a score. The same formula over [`Interval`] gives limits that hold for a
//! whole range of frequencies and lengths, whether or not it is monotone. So no model states its own
//! bounds, and none can state them wrongly.

use std::f64::consts::{LN_2, LOG2_E};
use std::ops::{Add, Div, Mul, Neg, Sub};

/// Terrier's stand-in for `tf / length` when a term fills its document.
const ALMOST_ALL: f64 = 0.99999;

/// A number, or a range of numbers.
pub trait Real:
    Copy
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
    + Div<f64, Output = Self>
{
    /// A constant.
    fn of(value: f64) -> Self;
    /// The natural logarithm.
    fn ln(self) -> Self;
    /// The square root.
    fn sqrt(self) -> Self;
    /// A positive number to any power.
    fn powf(self, exponent: f64) -> Self;
    /// The larger of this and `floor`.
    fn at_least(self, floor: f64) -> Self;
    /// This where it is above zero, and otherwise `substitute`.
    fn positive_or(self, substitute: f64) -> Self;
    /// A whole number over another, or 0.99999 if that would reach 1.
    fn share_of(self, whole: Self) -> Self;

    /// The logarithm to base 2, rounded as Terrier's is.
    #[inline(always)]
    fn lg(self) -> Self {
        self.ln() * LOG2_E
    }

    /// This times itself.
    #[inline(always)]
    fn squared(self) -> Self {
        self * self
    }

    /// `value` minus this.
    #[inline(always)]
    fn taken_from(self, value: f64) -> Self {
        -self + value
    }

    /// `value` over this.
    #[inline(always)]
    fn under(self, value: f64) -> Self {
        Self::of(value) / self
    }
}

impl Real for f64 {
    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }
    #[inline(always)]
    fn ln(self) -> Self {
        f64::ln(self)
    }
    #[inline(always)]
    fn sqrt(self) -> Self {
        f64::sqrt(self)
    }
    #[inline(always)]
    fn powf(self, exponent: f64) -> Self {
        f64::powf(self, exponent)
    }
    #[inline(always)]
    fn at_least(self, floor: f64) -> Self {
        larger(self, floor)
    }
    #[inline(always)]
    fn positive_or(self, substitute: f64) -> Self {
        if self > 0.0 { self } else { substitute }
    }
    #[inline(always)]
    fn share_of(self, whole: Self) -> Self {
        if self < whole { self / whole } else { ALMOST_ALL }
    }
}

/// Limits on what the same operations give in `f64`, for operands anywhere within their own limits.
///
/// Rounding never reverses an order, so applying an operation to the ends bounds its rounded result
/// too. Every operation is free of branches, so that a row of intervals is worked out in vectors.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Interval {
    pub(super) low: f64,
    pub(super) high: f64,
    /// False once an operation may have left its domain.
    pub(super) known: bool,
}

#[inline(always)]
pub(super) fn smaller(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

#[inline(always)]
pub(super) fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

/// The most by which [`rough_ln`] differs from the logarithm.
const LN_ERROR: f64 = 1e-9;

/// The most by which `f64::powf` differs from the true power, as a share of it.
pub(super) const POWER_ERROR: f64 = 1e-12;

/// The logarithm of a positive, normal number, from the series of artanh. Unlike `f64::ln`, it vectorises.
#[inline(always)]
fn rough_ln(x: f64) -> f64 {
    const FRACTION: u64 = (1 << 52) - 1;
    const ROOT_HALF: u64 = std::f64::consts::FRAC_1_SQRT_2.to_bits();
    const EXPONENT_BIAS: f64 = 1023.0;
    const TWO_TO_52: f64 = (1u64 << 52) as f64;
    // Splits x into a power of two and a factor between the roots of a half and of two.
    let shifted = x.to_bits().wrapping_add(1f64.to_bits() - ROOT_HALF);
    let exponent = f64::from_bits(TWO_TO_52.to_bits() | shifted >> 52) - (TWO_TO_52 + EXPONENT_BIAS);
    let factor = f64::from_bits((shifted & FRACTION) + ROOT_HALF);
    let s = (factor - 1.0) / (factor + 1.0);
    let z = s * s;
    exponent * LN_2 + s * (2.0 + z * (2.0 / 3.0 + z * (2.0 / 5.0 + z * (2.0 / 7.0 + z * (2.0 / 9.0)))))
}

impl Interval {
    /// All numbers from `low` to `high`.
    #[inline(always)]
    pub(crate) fn new(low: f64, high: f64) -> Self {
        Self { low, high, known: true }
    }

    /// The limits, which are infinite if nothing is known.
    #[inline(always)]
    pub(crate) fn limits(self) -> (f64, f64) {
        if self.known { (self.low, self.high) } else { (f64::NEG_INFINITY, f64::INFINITY) }
    }

    /// Overflow counts as leaving the domain, since it could lead to a NaN that comparisons would hide.
    #[inline(always)]
    pub(super) fn between(a: f64, b: f64, known: bool) -> Self {
        let low = smaller(a, b);
        let high = larger(a, b);
        Self { low, high, known: known & (high - low < f64::INFINITY) }
    }

    #[inline(always)]
    pub(super) fn corners(self, other: Self, known: bool, operation: impl Fn(f64, f64) -> f64) -> Self {
        let a = operation(self.low, other.low);
        let b = operation(self.low, other.high);
        let c = operation(self.high, other.low);
        let d = operation(self.high, other.high);
        Self::between(smaller(smaller(a, b), smaller(c, d)), larger(larger(a, b), larger(c, d)), known)
    }
}

macro_rules! operators {
    ($($trait:ident<$other:ty>::$method:ident($a:ident, $b:ident) => $result:expr;)*) => { $(
        impl $trait<$other> for Interval {
            type Output = Self;
            #[inline(always)]
            #[allow(clippy::suspicious_arithmetic_impl, reason = "`&` joins flags without a branch")]
            fn $method(self, $b: $other) -> Self {
                let $a = self;
                $result
            }
        }
    )* };
}

operators! {
    Add<Self>::add(a, b) => Self { low: a.low + b.low, high: a.high + b.high, known: a.known & b.known };
    Sub<Self>::sub(a, b) => a + -b;
    Mul<Self>::mul(a, b) => a.corners(b, a.known & b.known, |x, y| x * y);
    Div<Self>::div(a, b) => a.corners(b, a.known & b.known & ((b.low > 0.0) | (b.high < 0.0)), |x, y| x / y);
    Add<f64>::add(a, b) => a + Self::of(b);
    Sub<f64>::sub(a, b) => a + Self::of(-b);
    Mul<f64>::mul(a, b) => Self::between(a.low * b, a.high * b, a.known & b.is_finite());
    Div<f64>::div(a, b) => Self::between(a.low / b, a.high / b, a.known & (b.abs() > 0.0));
}

impl Neg for Interval {
    type Output = Self;
    #[inline(always)]
    fn neg(self) -> Self {
        Self { low: -self.high, high: -self.low, ..self }
    }
}

impl Real for Interval {
    #[inline(always)]
    fn of(value: f64) -> Self {
        Self { low: value, high: value, known: value.is_finite() }
    }
    #[inline(always)]
    fn ln(self) -> Self {
        let known = self.known & (self.low >= f64::MIN_POSITIVE) & (self.high < f64::INFINITY);
        Self { low: rough_ln(self.low) - LN_ERROR, high: rough_ln(self.high) + LN_ERROR, known }
    }
    #[inline(always)]
    fn sqrt(self) -> Self {
        Self { low: self.low.sqrt(), high: self.high.sqrt(), known: self.known & (self.low >= 0.0) }
    }
    #[inline(always)]
    fn powf(self, exponent: f64) -> Self {
        // The library's result is close to the true one but need not be monotone.
        Self::between(self.low.powf(exponent), self.high.powf(exponent), self.known & (self.low > 0.0))
            * Self::new(1.0 - POWER_ERROR, 1.0 + POWER_ERROR)
    }
    #[inline(always)]
    fn at_least(self, floor: f64) -> Self {
        Self { low: larger(self.low, floor), high: larger(self.high, floor), ..self }
    }
    #[inline(always)]
    fn positive_or(self, substitute: f64) -> Self {
        let known = self.known & ((self.low > 0.0) | (self.high <= 0.0));
        Self { low: self.low.positive_or(substitute), high: self.high.positive_or(substitute), known }
    }
    #[inline(always)]
    fn share_of(self, whole: Self) -> Self {
        let low = self.low / whole.high;
        let may_fill = self.high >= whole.low;
        let high = if may_fill { larger(ALMOST_ALL, (whole.high - 1.0) / whole.high) } else { self.high / whole.low };
        Self { low: if may_fill { smaller(low, ALMOST_ALL) } else { low }, high, known: self.known & whole.known }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(20_000))]

        #[test]
        fn the_rough_logarithm_keeps_within_its_stated_error(factor in 1.0..2.0f64, power in -1000..1000) {
            let x = factor * 2f64.powi(power);
            prop_assert!((rough_ln(x) - x.ln()).abs() < 0.9 * LN_ERROR);
        }
    }
}
