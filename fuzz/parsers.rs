//! Feeds libFuzzer's inputs to the parser that `PARSER` names. `fuzz/run` starts it.
#![no_main]



use std::sync::LazyLock;

static PARSER: LazyLock<fn(&[u8])> = LazyLock::new(|| {
    let name = std::env::var("PARSER").unwrap_or_default();
    patterdale::fuzzing::PARSERS.iter().find(|parser| parser.0 == name).expect("PARSER names a parser").1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| PARSER(bytes));
