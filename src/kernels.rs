//! The inner loops that `benches/kernels.rs` times, each beside its plain twin.

use std::hint::black_box;

use crate::analysis::{Analysis, Analyzer, TermCache};
use crate::codec::{self, BLOCK, Effort, Restore};
use crate::simd::Simd;

/// It is given a kernel's name, and a function that runs it once.
type Timer<'a> = &'a mut dyn FnMut(&str, &mut dyn FnMut());

/// Each way to turn `text` into terms.
pub fn tokenisers(text: &str, time: Timer) {
    let analyzer = Analyzer::new(Analysis::default()).expect("the default analysis is valid");
    time("plain", &mut || {
        analyzer.for_each_term(black_box(text), |term| _ = black_box(term));
    });
    for simd in Simd::available() {
        let mut cache = TermCache::new(&analyzer, simd);
        let mut ids = Vec::new();
        time(&format!("cached/{}", simd.name()), &mut || {
            ids.clear();
            black_box(cache.add_terms(black_box(text), &mut ids));
        });
    }
}

/// Each way to encode and decode rising documents.
pub fn codecs(docs: &[u32], time: Timer) {
    for simd in Simd::available() {
        let encode = |bytes: &mut Vec<u8>| {
            bytes.clear();
            for block in docs.chunks(BLOCK) {
                codec::encode(simd, block, Restore::Rising(block[0]), Effort::Smallest, bytes);
            }
        };
        let mut bytes = Vec::new();
        time(&format!("encode/{}", simd.name()), &mut || encode(&mut bytes));
        encode(&mut bytes);
        let mut out = [0; BLOCK];
        time(&format!("decode/{}", simd.name()), &mut || {
            let mut at = 0;
            for block in docs.chunks(BLOCK) {
                let size = codec::decode(simd, &bytes[at..], block.len(), Restore::Rising(0), black_box(&mut out));
                at += size.expect("it has just been encoded");
            }
        });
    }
}
