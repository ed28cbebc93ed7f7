//! Segments that share a threshold, against scoring every posting of one.

use std::sync::LazyLock;

use proptest::prelude::*;

use super::built::{Built, hits};
use super::corpus::{Corpus, word};
use crate::query::Syntax;
use crate::{seeded, terrier};

static INDICES: LazyLock<[Built; 3]> = LazyLock::new(|| {
    let corpus = Corpus::new(9, 12_000, 300, 30);
    let fields = ("FieldTags.process", "TITLE,ELSE");
    ["0", "3", "13"].map(|shards| corpus.index(&[fields, ("indexing.shards", shards)], 2, 2))
});

fn ranking(built: &Built, settings: &[(&str, &str)], query: &str) -> Vec<(String, u64)> {
    let found = hits(&terrier::searcher(&built.index, &built.home(settings)).unwrap(), query, Syntax::Plain).unwrap();
    found.iter().map(|hit| (built.index.docno(hit.doc).unwrap(), hit.score.to_bits())).collect()
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn shards_rank_as_one_index_does(
        words in prop::collection::vec(prop_oneof![0..6usize, 0..300usize], 1..6),
        model in prop::sample::select(&["BM25", "DPH", "PL2", "QL", "DirichletLM", "BM25F", "CoordinateMatch"][..]),
        depth in prop::sample::select(&["1", "10", "100", "1000"][..]),
    ) {
        let query = Vec::from_iter(words.into_iter().map(word)).join(" ");
        let settings = [("wmodel", model), ("matching.retrieved_set_size", depth), ("matching", "Exhaustive")];
        let [whole, sharded @ ..] = &*INDICES;
        let expected = ranking(whole, &settings, &query);
        for built in sharded {
            prop_assert_eq!(&ranking(built, &settings[..2], &query), &expected);
        }
    }
}
