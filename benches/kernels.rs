//! Criterion benchmarks of the tokeniser, the codec and the matcher, on seeded data.
#![allow(missing_docs, reason = "criterion's macros make public functions")]

#[allow(dead_code, reason = "the tests use the rest")]
#[path = "../tests/suite/corpus.rs"]
mod corpus;

use corpus::{Corpus, Random, word};
use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use patterdale::{Analysis, Document, Index, Indexing, Searcher, Stage, kernels};

fn tokeniser(criterion: &mut Criterion) {
    let text = include_str!("../share/sample/collection/part-2.trec");
    let mut group = criterion.benchmark_group("tokeniser");
    group.throughput(Throughput::Bytes(text.len() as u64));
    kernels::tokenisers(text, &mut |name, kernel| {
        group.bench_function(name, |bencher| bencher.iter(&mut *kernel));
    });
}

fn blocks(criterion: &mut Criterion) {
    let mut random = Random(1);
    let mut docs = vec![0; 128_000];
    let mut last = 0;
    for doc in &mut docs {
        last += 1 + random.skewed(2000) as u32;
        *doc = last;
    }
    let mut group = criterion.benchmark_group("codec");
    group.throughput(Throughput::Elements(docs.len() as u64));
    kernels::codecs(&docs, &mut |name, kernel| {
        group.bench_function(name, |bencher| bencher.iter(&mut *kernel));
    });
}

fn matcher(criterion: &mut Criterion) {
    let documents = Corpus::new(0, 300_000, 100_000, 300).0.into_iter().map(|doc| {
        let text = Vec::from_iter(doc.words.into_iter().map(word)).join(" ");
        Document::default().with("id", doc.docno).with("text", text)
    });
    let mut indexing = Indexing::default();
    indexing.schema.analysis = Analysis::ready_made();
    let folder = tempfile::tempdir().unwrap();
    let index = Index::create(folder.path(), indexing, documents).unwrap();
    let mut random = Random(2);
    let query = |_| (0..6).map(|_| word(8 + random.skewed(3000))).collect::<Vec<_>>().join(" ");
    let queries: Vec<String> = (0..50).map(query).collect();
    let mut group = criterion.benchmark_group("matcher");
    group.throughput(Throughput::Elements(queries.len() as u64)).sample_size(20);
    for model in ["BM25", "DPH"] {
        for (matcher, depth) in [("daat.Full", "10"), ("daat.Full", "1000"), ("Exhaustive", "1000")] {
            let searcher =
                Searcher::new(&index, &[("wmodel", model), ("matching", matcher), ("depth", depth)]).unwrap();
            group.bench_function(format!("{model}/{matcher}/{depth}"), |bencher| {
                bencher.iter(|| {
                    queries.iter().map(|query| searcher.search(query).unwrap().postings_scored()).sum::<u64>()
                });
            });
        }
    }
}

criterion_group!(all, tokeniser, blocks, matcher);
criterion_main!(all);
