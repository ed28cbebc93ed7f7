//! Criterion benchmarks of the tokeniser, the codec and the matcher, on seeded data.
#![allow(missing_docs, reason = "criterion's macros make public functions")]

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/suite/corpus.rs"]
mod corpus;

use std::hint::black_box;

use corpus::{Corpus, Random, word};
use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use patterdale::analysis::{Analysis, Analyzer, TermCache};
use patterdale::codec::{self, BLOCK, Effort, Restore};
use patterdale::query::Query;
use patterdale::simd::Simd;
use patterdale::terrier;

fn tokeniser(criterion: &mut Criterion) {
    let text = include_str!("../share/sample/collection/part-2.trec");
    let analyzer = Analyzer::new(Analysis::default()).unwrap();
    let mut group = criterion.benchmark_group("tokeniser");
    group.throughput(Throughput::Bytes(text.len() as u64));
    group.bench_function("plain", |bencher| {
        bencher.iter(|| analyzer.for_each_term(black_box(text), |term| _ = black_box(term)))
    });
    for simd in Simd::available() {
        let mut cache = TermCache::new(&analyzer, simd);
        let mut ids = Vec::new();
        group.bench_function(format!("cached/{}", simd.name()), |bencher| {
            bencher.iter(|| {
                ids.clear();
                cache.add_terms(black_box(text), &mut ids)
            });
        });
    }
}

fn blocks(criterion: &mut Criterion) {
    const BLOCKS: usize = 1000;
    let mut random = Random(1);
    let mut doc = 0;
    let docs: Vec<u32> = std::iter::repeat_with(|| {
        doc += 1 + random.skewed(2000) as u32;
        doc
    })
    .take(BLOCKS * BLOCK)
    .collect();
    let mut group = criterion.benchmark_group("codec");
    group.throughput(Throughput::Elements(docs.len() as u64));
    for simd in Simd::available() {
        let encode = |bytes: &mut Vec<u8>| {
            bytes.clear();
            docs.chunks(BLOCK)
                .for_each(|block| codec::encode(simd, block, Restore::Rising(block[0]), Effort::Smallest, bytes));
        };
        let mut bytes = Vec::new();
        let mut block = [0; BLOCK];
        group.bench_function(format!("encode/{}", simd.name()), |bencher| bencher.iter(|| encode(&mut bytes)));
        encode(&mut bytes);
        group.bench_function(format!("decode/{}", simd.name()), |bencher| {
            bencher.iter(|| {
                (0..BLOCKS).fold(0, |at, _| {
                    at + codec::decode(simd, &bytes[at..], BLOCK, Restore::Rising(0), black_box(&mut block)).unwrap()
                })
            });
        });
    }
}

fn matcher(criterion: &mut Criterion) {
    let built = Corpus::new(0, 300_000, 100_000, 300).index(&[], 1, 2);
    let mut random = Random(2);
    let query = |_| Query::plain(&(0..6).map(|_| word(8 + random.skewed(3000))).collect::<Vec<_>>().join(" "));
    let queries: Vec<Query> = (0..50).map(query).collect();
    let mut group = criterion.benchmark_group("matcher");
    group.throughput(Throughput::Elements(queries.len() as u64)).sample_size(20);
    for model in ["BM25", "DPH"] {
        for (matcher, depth) in [("daat.Full", "10"), ("daat.Full", "1000"), ("Exhaustive", "1000")] {
            let home = built.home(&[
                ("trec.model", model),
                ("trec.matching", matcher),
                ("matching.retrieved_set_size", depth),
            ]);
            let searcher = terrier::searcher(&built.index, &home).unwrap();
            group.bench_function(format!("{model}/{matcher}/{depth}"), |bencher| {
                bencher.iter(|| queries.iter().map(|query| searcher.search(query).unwrap().len()).sum::<usize>());
            });
        }
    }
}

criterion_group!(kernels, tokeniser, blocks, matcher);
criterion_main!(kernels);
