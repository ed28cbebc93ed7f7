//! Shards, which share a threshold, and reordered documents, against scoring every posting of one plain segment.

use std::sync::LazyLock;

use proptest::prelude::*;

use super::built::{Built, hits};
use super::corpus::{Corpus, word};
use crate::query::Syntax;
use crate::{seeded, terrier};

static INDICES: LazyLock<[Built; 5]> = LazyLock::new(|| {
    let corpus = Corpus::new(9, 12_000, 300, 30);
    let layouts = [("0", "false"), ("3", "false"), ("13", "false"), ("0", "true"), ("2", "true")];
    layouts.map(|(shards, reorder)| {
        let detail = [("FieldTags.process", "TITLE,ELSE"), ("block.indexing", "true")];
        corpus.index(&[&detail[..], &[("indexing.shards", shards), ("indexing.reorder", reorder)]].concat(), 2, 2)
    })
});

fn ranking(built: &Built, settings: &[(&str, &str)], query: &str) -> Vec<(String, u64)> {
    let found = hits(&terrier::searcher(&built.index, &built.home(settings)).unwrap(), query, Syntax::Plain).unwrap();
    found.iter().map(|hit| (built.index.docno(hit.doc).unwrap(), hit.score.to_bits())).collect()
}

#[test]
fn a_reordered_index_is_whole_and_the_same_on_any_threads() {
    let corpus = Corpus::new(3, 9000, 300, 30);
    let reorder = ("indexing.reorder", "true");
    let built = corpus.index(&[reorder], 1, 1);
    built.index.check().unwrap();
    assert!(!built.index.is_in_arrival_order());
    assert!(built.bytes()[1] == corpus.index(&[reorder, ("indexing.memory", "8Mi")], 5, 3).bytes()[1]);
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn every_layout_ranks_as_one_index_does(
        words in prop::collection::vec(prop_oneof![0..6usize, 0..300usize], 1..6),
        model in prop::sample::select(&["BM25", "DPH", "PL2", "QL", "DirichletLM", "BM25F", "CoordinateMatch"][..]),
        depth in prop::sample::select(&["1", "10", "100", "1000"][..]),
        extra in prop::sample::select(&[("qe", "off"), ("qe", "off"), ("qe", "on"), ("sd", "on")][..]),
    ) {
        let query = Vec::from_iter(words.into_iter().map(word)).join(" ");
        let settings = [("wmodel", model), ("matching.retrieved_set_size", depth), extra, ("matching", "Exhaustive")];
        let [whole, sharded @ ..] = &*INDICES;
        let expected = ranking(whole, &settings, &query);
        for built in sharded {
            prop_assert_eq!(&ranking(built, &settings[..3], &query), &expected);
 prop_assert_eq!(&ranking(built, &settings, &query), &expected);
        }
    }
}
