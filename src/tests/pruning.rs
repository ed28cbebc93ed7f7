//! Pruning spares most of the work, and never changes a ranking, nor one bit of a score.

use std::sync::LazyLock;

use proptest::prelude::*;

use super::built::{Built, hits, properties};
use super::corpus::{Corpus, word};
use crate::config::Properties;
use crate::index::{DocId, Index};
use crate::model::{BoundRow, Interval, Model, Statistics};
use crate::pipeline::Stage;
use crate::query::Syntax;
use crate::rank::Hit;
use crate::simd::Simd;
use crate::writer::{Change, IndexWriter};
use crate::{seeded, terrier};

/// Tiny vocabularies give ties and negative weights; many documents give many windows; long ones give high frequencies.
pub(crate) static CORPORA: LazyLock<Vec<(Corpus, Built)>> = LazyLock::new(|| {
    let shapes = [(0, 50_000, 300, 60), (3, 40_000, 6, 8), (6, 1_500, 300, 6_000), (9, 200, 40, 30)];
    let build = |(seed, documents, vocabulary, longest)| {
        let corpus = Corpus::new(seed, documents, vocabulary, longest);
        let built = corpus.index(&[("FieldTags.process", "TITLE,ELSE"), ("block.indexing", "true")], 1, 2);
        (corpus, built)
    };
    shapes.map(build).into()
});

/// How many documents the pruned matcher takes at a time.
const WINDOW: usize = 16_384;

/// An index of four windows with deletes in each, and the documents that survive. They are a stripe, the edges of
/// windows, a long run of them, and in every window the documents that would set the highest thresholds.
static WITH_DELETES: LazyLock<(Corpus, Built)> = LazyLock::new(|| {
    let corpus = Corpus::new(0, 3 * WINDOW + 5000, 300, 60);
    let mut built = corpus.index(&[("FieldTags.process", "TITLE,ELSE"), ("block.indexing", "true")], 1, 2);
    let mut survivors = Vec::new();
    let mut deleted = Vec::new();
    for (number, doc) in corpus.0.into_iter().enumerate() {
        let has_burst = doc.words.chunk_by(|a, b| a == b).any(|burst| burst.len() >= 12);
        let is_at_edge = !(2..WINDOW - 2).contains(&(number % WINDOW));
        if has_burst || is_at_edge || number % 11 == 0 || (30_000..35_000).contains(&number) {
            deleted.push(doc.docno);
        } else {
            survivors.push(doc);
        }
    }
    let segment = built.files()[1].clone();
    let writer = IndexWriter::open_at(built.index.location()).unwrap();
    writer.submit(deleted.into_iter().map(Change::Delete).collect()).unwrap();
    writer.commit().unwrap();
    drop(writer);
    built.index = Index::open_at(built.index.location()).unwrap();
    assert!(built.index.segment_files().eq([segment]), "a merge must not have taken the deletes away");
    assert_eq!(built.index.documents(), survivors.len() as u64);
    (Corpus(survivors), built)
});

/// One of the corpora, or for the number after theirs, the one with deletes.
pub(super) fn corpus_numbered(number: usize) -> &'static (Corpus, Built) {
    CORPORA.get(number).unwrap_or_else(|| &WITH_DELETES)
}

/// A model's name, and a value for its main parameter.
fn models() -> impl Strategy<Value = (String, &'static str)> {
    let named = prop::sample::select(terrier::plain_model_names().map(String::from).collect::<Vec<_>>());
    let composed =
        "DFRWeightingModel\\((In|IF|In_exp|P|Br|PL|B|BM|DFR_BM),(L|B|LL|L5),(0|1|2|2exp|3|B|F|P|Static|J|JN)\\)";
    (
        prop_oneof![4 => named, 2 => "BM25|DPH|PL2|DirichletLM", 2 => composed],
        prop::sample::select(&["", "", "0.001", "0.3", "0.999"][..]),
    )
}

pub(crate) fn bits(hits: &[Hit]) -> Vec<(DocId, u64)> {
    hits.iter().map(|hit| (hit.doc, hit.score.to_bits())).collect()
}

/// Scores every document from its text, for a query of distinct words.
fn rank_by_hand(corpus: &Corpus, model: &Model, query: &[usize], k: usize) -> Vec<Hit> {
    let documents = corpus.0.len() as f64;
    let tokens = corpus.0.iter().map(|doc| doc.words.len() as f64).sum();
    let mut scores = vec![None; corpus.0.len()];
    for term in query {
        let tfs: Vec<u32> =
            corpus.0.iter().map(|doc| doc.words.iter().filter(|word| *word == term).count() as u32).collect();
        let df = tfs.iter().filter(|&&tf| tf > 0).count() as f64;
        let cf = tfs.iter().sum::<u32>().into();
        let scorer = model.scorer(&Statistics::new(documents, tokens, df, cf));
        for ((score, tf), doc) in scores.iter_mut().zip(tfs).zip(&corpus.0).filter(|((_, tf), _)| *tf > 0) {
            *score.get_or_insert(0.0) += scorer.score(tf, doc.words.len() as u32);
        }
    }
    let mut hits: Vec<Hit> =
        (0..).zip(scores).filter_map(|(doc, score)| Some(Hit { doc: DocId(doc), score: score? })).collect();
    hits.sort_by(|a, b| b.score.total_cmp(&a.score));
    hits.into_iter().take(k).collect()
}

fn search(built: &Built, (model, c): &(String, &str), query: &[usize], k: usize, matcher: &str) -> Vec<Hit> {
    let home = built.home(&[
        ("trec.model", model),
        ("c", c),
        ("matching.retrieved_set_size", &k.to_string()),
        ("trec.matching", matcher),
    ]);
    let text = query.iter().map(|&number| word(number)).collect::<Vec<_>>().join(" ");
    hits(&terrier::searcher(&built.index, &home).unwrap(), &text, Syntax::Plain).unwrap()
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn pruning_never_changes_a_ranking(
        corpus in 0..5usize, model in models(), query in prop::collection::vec(prop_oneof![0..8usize, 0..310usize], 1..14), k in prop_oneof![1..20usize, 20..1200usize],
    ) {
        let built = &corpus_numbered(corpus).1;
        prop_assert_eq!(bits(&search(built, &model, &query, k, "daat.Full")), bits(&search(built, &model, &query, k, "Exhaustive")));
    }

    #[test]
    fn bounds_hold_every_score_in_their_cell(
        (name, c) in models(), tf in prop_oneof![1..8u32, 1..3000u32], length in prop_oneof![1..12u32, 1..50_000u32],
        margins in [0..3u32, 0..4u32, 0..3u32, 0..200u32], df in 1..9000u32, repeats in 0..20_000u32, weight in 0.0..1.0f64,
    ) {
        let term = Statistics { weight, raw_weight: weight, emphasis: weight, ..Statistics::new(10_000.0, 900_000.0, df.into(), (df + repeats).into()) };
        let scorer = terrier::model(&name, &properties(&[("c", c)]), &[]).unwrap().scorer(&term);
        let [tfs, lengths] = [(tf, &margins[..2]), (length, &margins[2..])].map(|(value, by)| (f64::from(value.saturating_sub(by[0]).max(1)), f64::from(value + by[1])));
        let score = scorer.score(tf, length);
        for simd in Simd::available() {
            let mut bounds = BoundRow::EMPTY;
            scorer.widen(simd, Interval::new(tfs.0, tfs.1), &BoundRow { low: [lengths.0; _], high: [lengths.1; _] }, 0, &mut bounds);
            prop_assert!(bounds.low[9] <= score && score <= bounds.high[9], "{} <= {score} <= {}", bounds.low[9], bounds.high[9]);
        }
    }
}

/// One item of the classic language.
fn items() -> impl Strategy<Value = String> {
    let word = || prop_oneof![0..6usize, 0..60usize].prop_map(word);
    prop_oneof![
        8 => word(),
        2 => (word(), 0..40u8).prop_map(|(word, weight)| format!("{word}^{}", f64::from(weight) / 8.0)),
        2 => word().prop_map(|word| format!("title:{word}")),
        2 => (word(), word()).prop_map(|(a, b)| format!("{{{a} {b}}}")),
        1 => word().prop_map(|word| format!("-{word}")),
        2 => word().prop_map(|word| format!("+{word}")),
        1 => (word(), word()).prop_map(|(a, b)| format!("\"{a} {b}\"")),
        1 => (word(), word()).prop_map(|(a, b)| format!("-\"{a} {b}\"")),
    ]
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn pruning_never_changes_a_ranking_by_fields_operators_priors_or_feedback(
        corpus in 0..5usize, items in prop::collection::vec(items(), 1..7), k in prop_oneof![1..20usize, 20..400usize],
        model in prop::sample::select(&["BM25F", "BM25F", "PL2F", "ML2", "SingleFieldModel(DPH,0)", "QL", "BM25", "DPH"][..]),
        weight in prop::sample::select(&["1", "0", "4.5"][..]), c in prop::sample::select(&["1", "0", "0.4", "0.9"][..]),
        extra in prop::sample::select(&[("sd", "on"), ("qe", "on"), ("prior.weight", "0.01"), ("prior.weight", "-3"), ("qe", "off"), ("qe", "off")][..]),
    ) {
        let (corpus, built) = corpus_numbered(corpus);
        let k = k.to_string();
        let priors = built.folder.path().join("priors");
        if !priors.exists() {
            std::fs::write(&priors, corpus.0.iter().enumerate().map(|(n, doc)| format!("{} {}\n", doc.docno, n * 7 % 13)).collect::<String>()).unwrap();
        }
        let prior_file = ("prior.file", if extra.0 == "prior.weight" { priors.to_str().unwrap() } else { "" });
        let search = |matcher| {
            let home = built.home(&[("trec.model", model), ("w.0", weight), ("c.1", c), extra, prior_file, ("matching.retrieved_set_size", &k), ("trec.matching", matcher)]);
            bits(&hits(&terrier::searcher(&built.index, &home).unwrap(), &items.join(" "), Syntax::Classic).unwrap())
        };
        prop_assert_eq!(search("daat.Full"), search("Exhaustive"));
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn the_exhaustive_matcher_ranks_as_the_text_says(
        corpus in 0..5usize, model in models(), query in prop::collection::btree_set(0..40usize, 1..5), k in 1..300usize,
    ) {
        // QL also scores the terms that a document lacks, and has a test of its own.
        prop_assume!(model.0 != "QL");
        let (corpus, built) = corpus_numbered(corpus);
        let query = Vec::from_iter(query);
        let by_hand = rank_by_hand(corpus, &terrier::model(&model.0, &properties(&[("c", model.1)]), &[]).unwrap(), &query, k);
        prop_assert_eq!(bits(&search(built, &model, &query, k, "Exhaustive")), bits(&by_hand));
    }
}

#[test]
fn the_usual_models_have_finite_and_tight_bounds() {
    let term = Statistics::new(1e6, 5e7, 1e4, 2e4);
    for name in ["BM25", "DPH", "PL2", "InL2", "DirichletLM"] {
        let scorer = terrier::model(name, &Properties::default(), &[]).unwrap().scorer(&term);
        let mut bounds = BoundRow::EMPTY;
        scorer.widen(
            Simd::best(),
            Interval::new(3.0, 3.0),
            &BoundRow { low: [50.0; _], high: [51.0; _] },
            0,
            &mut bounds,
        );
        assert!(bounds.high[0] - bounds.low[0] < 0.05 * scorer.score(3, 50), "{name}");
    }
}

#[test]
fn pruning_spares_most_postings_with_and_without_deletes() {
    for built in [&CORPORA[0].1, &WITH_DELETES.1] {
        for model in ["BM25", "LuceneBM25", "DPH", "PL2", "InL2", "DirichletLM", "QL", "DotProduct", "BM25F"] {
            let scored = |matcher| {
                let depth = ("matching.retrieved_set_size", "10");
                let home = built.home(&[("trec.model", model), ("trec.matching", matcher), depth]);
                terrier::searcher(&built.index, &home).unwrap().search("w0 w2 w9 w40").unwrap().postings_scored()
            };
            let pruned = scored("daat.Full");
            let all = scored("Exhaustive");
            assert!(pruned >= 10 && 10 * pruned < all, "{model} scored {pruned} postings of {all}");
        }
    }
}

#[test]
fn required_and_forbidden_words_and_filters_are_pruned() {
    let built = &CORPORA[0].1;
    for (text, syntax) in [
        ("+w1 w2 w9 w40", Syntax::Classic),
        ("-w1 w2 w9 w40", Syntax::Classic),
        ("+w1 w2 w9 w40", Syntax::Solr),
        ("+id:D* w2 w9 w40", Syntax::Solr),
    ] {
        let ranking = |matcher| {
            let home = built.home(&[("trec.model", "DPH"), ("trec.matching", matcher), ("depth", "10")]);
            terrier::searcher(&built.index, &home).unwrap().rank(&crate::Topic::unnamed(text, syntax)).unwrap()
        };
        let pruned = ranking("daat.Full");
        let all = ranking("Exhaustive");
        assert_eq!(pruned.hits.len(), 10);
        assert_eq!(bits(&pruned.hits), bits(&all.hits));
        assert!(10 * pruned.postings_scored() < all.postings_scored(), "{text}: {}", pruned.postings_scored());
    }
}

#[test]
fn a_weight_counts_under_every_model_that_looks_at_the_query() {
    let whole = Statistics::new(10_000.0, 900_000.0, 40.0, 70.0);
    let half = Statistics { weight: 0.5, raw_weight: 0.5, emphasis: 0.5, ..whole };
    for name in terrier::plain_model_names() {
        let model = terrier::model(name, &Properties::default(), &[]).unwrap();
        let counts = model.scorer(&half).score(3, 80) != model.scorer(&whole).score(3, 80);
        assert_eq!(counts, !["Dl", "Null", "UnweightedMRF"].contains(&name), "{name}");
    }
}
