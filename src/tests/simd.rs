//! The choice of vector instructions.

use std::process::{Command, Stdio};

use crate::simd::Simd;

/// Run by the test below, in a process of its own, since a process chooses once.
#[test]
fn the_chosen_set_is_the_one_that_the_environment_names() {
    let widest = Simd::available().pop().unwrap().name();
    assert_eq!(Simd::best().name().to_lowercase(), std::env::var("PATTERDALE_SIMD").unwrap_or(widest).to_lowercase());
}

#[test]
fn the_environment_chooses_each_set() {
    for simd in Simd::available() {
        let mut ourselves = Command::new(std::env::current_exe().unwrap());
        ourselves.args(["--exact", "tests::simd::the_chosen_set_is_the_one_that_the_environment_names"]);
        let report =
            ourselves.stderr(Stdio::null()).env("PATTERDALE_SIMD", simd.name().to_lowercase()).output().unwrap().stdout;
        assert!(String::from_utf8_lossy(&report).contains("ok. 1 passed"), "PATTERDALE_SIMD does not choose {simd:?}");
    }
}
