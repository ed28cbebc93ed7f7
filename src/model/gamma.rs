//! The logarithm of the factorial, for real numbers.

/// ln Γ(z + 1), which is NaN where Γ is negative.
pub(super) fn ln_factorial(z: f64) -> f64 {
    let (magnitude, sign) = libm::lgamma_r(z + 1.0);
    if sign > 0 { magnitude } else { f64::NAN }
}
