//! Run-time choice of vector instructions, so that one ordinary build is fast on every CPU.
#![allow(unsafe_code)]

use std::sync::LazyLock;

/// A set of vector instructions. Holding one proves that this CPU has them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Simd(Level);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "aarch64")]
    Neon,
}

impl Simd {
    /// The widest set that this CPU runs, or the one that `PATTERDALE_SIMD` names, if it runs that.
    #[inline]
    pub(crate) fn best() -> Self {
        static BEST: LazyLock<Simd> = LazyLock::new(|| {
            let available = Simd::available();
            let wanted = std::env::var("PATTERDALE_SIMD").unwrap_or_default();
            let named = available.iter().find(|simd| simd.name().eq_ignore_ascii_case(&wanted));
            *named.unwrap_or(&available[available.len() - 1])
        });
        *BEST
    }

    /// Every set that this CPU runs, narrowest first.
    pub(crate) fn available() -> Vec<Self> {
        #[allow(unused_mut)]
        let mut levels = vec![Self(Level::Portable)];
        #[cfg(target_arch = "x86_64")]
        {
            macro_rules! has {
                ($($feature:tt),*) => { $(is_x86_feature_detected!($feature))&&* };
            }
            if has!("avx2", "bmi1", "bmi2", "lzcnt", "popcnt") {
                levels.push(Self(Level::Avx2));
                if has!("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl", "avx512vbmi", "avx512vbmi2")
                    && has!("avx512vnni")
                {
                    levels.push(Self(Level::Avx512));
                }
            }
        }
        #[cfg(target_arch = "aarch64")]
        if std::arch::is_aarch64_feature_detected!("neon") {
            levels.push(Self(Level::Neon));
        }
        levels
    }

    /// `Portable`, `Avx2`, `Avx512` or `Neon`.
    pub(crate) fn name(self) -> String {
        format!("{:?}", self.0)
    }

    #[inline]
    pub(crate) fn level(self) -> Level {
        self.0
    }

    /// Runs plain code, compiled for these instructions. Only what is inlined into `body` gains.
    #[inline]
    pub(crate) fn run<T>(self, body: impl FnOnce() -> T) -> T {
        match self.0 {
            Level::Portable => body(),
            // SAFETY: a `Simd` is only made for a level that was detected.
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => unsafe { with_avx2(body) },
            // SAFETY: as above.
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => unsafe { with_avx512(body) },
            // All code for 64-bit Arm is compiled with NEON.
            #[cfg(target_arch = "aarch64")]
            Level::Neon => body(),
        }
    }
}

/// Compiles functions for [`Level::Avx2`].
#[cfg(target_arch = "x86_64")]
macro_rules! avx2 {
    ($($item:item)*) => { $(#[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt")] $item)* };
}

/// Compiles functions for [`Level::Avx512`].
#[cfg(target_arch = "x86_64")]
macro_rules! avx512 {
    ($($item:item)*) => { $(
        #[target_feature(enable = "avx2,bmi1,bmi2,lzcnt,popcnt,avx512f,avx512bw,avx512cd")]
        #[target_feature(enable = "avx512dq,avx512vl,avx512vbmi,avx512vbmi2,avx512vnni")]
        $item
    )* };
}

/// Compiles functions for [`Level::Neon`].
#[cfg(target_arch = "aarch64")]
macro_rules! neon {
    ($($item:item)*) => { $(#[target_feature(enable = "neon")] $item)* };
}

#[cfg(target_arch = "aarch64")]
pub(crate) use neon;
#[cfg(target_arch = "x86_64")]
pub(crate) use {avx2, avx512};

#[cfg(target_arch = "x86_64")]
avx2! {
    fn with_avx2<T>(body: impl FnOnce() -> T) -> T {
        body()
    }
}

#[cfg(target_arch = "x86_64")]
avx512! {
    fn with_avx512<T>(body: impl FnOnce() -> T) -> T {
        body()
    }
}

/// Hints that `value` will soon be read.
#[inline(always)]
pub(crate) fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE is part of x86-64, and a prefetch neither reads nor writes.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(std::ptr::from_ref(value).cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = value;
}

#[cfg(all(test, target_arch = "aarch64"))]
mod tests {
    use super::*;

    /// Otherwise the tests that compare kernels would pass with nothing to compare.
    #[test]
    fn neon_is_found() {
        assert_eq!(Simd::available().pop().map(Simd::level), Some(Level::Neon));
    }
}
