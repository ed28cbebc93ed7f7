//! Any formula is pruned exactly: it has the exhaustive matcher's ranking, or its error.

use std::sync::LazyLock;

use proptest::prelude::*;

use super::built::{Built, hits};
use super::corpus::{Corpus, word};
use super::pruning::{bits, corpus_numbered};
use crate::index::DocId;
use crate::model::{BoundRow, Interval, Statistics, expression};
use crate::pipeline::Stage;
use crate::query::Syntax;
use crate::simd::Simd;
use crate::{seeded, terrier};

const OF_A_POSTING: &str = "tf|tf|tf|dl|dl|avgdl|df|cf|N|qtf|qlen|qmax";
const OF_A_FIELD: &str = "tf|dl|df|(tf|dl|avgdl|cf)\\.(title|1)";
const OF_A_DOCUMENT: &str = "dl|dl|avgdl|tokens|qlen";
const OF_A_SHAPE: &str = "tf|tf|dl|avgdl";
const OF_A_TERM: &str = "df|cf|N|qtf";

/// Most operations are guarded, or few formulas would have a value everywhere.
#[rustfmt::skip]
const FORMS: &[&str] = &[
    "(A + B)", "(A - B)", "(A * B)", "(A * B)", "(A / (abs(B) + 0.5))", "(A / B)", "-A", "abs(A)", "A^2", "(A * A)",
    "ln(1 + abs(A))", "log2(0.1 + A^2)", "ln(A)", "sqrt(abs(A))", "sqrt(A)", "exp(-abs(A))", "exp(A)", "(abs(A) ^ 0.3)",
    "((1 + abs(A)) ^ min(B, 2))", "((A) ^ 3)", "min(A, B)", "max(A, B)", "if(A < B, C, A)", "if(A, B, C)", "(A >= B)",
    "(A == B)", "(A != B)",
];

fn formulas(variables: &'static str) -> impl Strategy<Value = String> {
    let leaf = prop_oneof![12 => variables, 4 => "0|1|2|3|0\\.5|0\\.01|40", 1 => "1e-30|1e30|1e200"];
    leaf.prop_recursive(4, 14, 3, |inner| {
        (prop::sample::select(FORMS), [inner.clone(), inner.clone(), inner]).prop_map(|(form, operands)| {
            let part = |c: char| "ABC".find(c).map_or(c.into(), |place| operands[place].clone());
            form.chars().map(part).collect()
        })
    })
}

fn models() -> impl Strategy<Value = String> {
    let any = || formulas(OF_A_POSTING);
    prop_oneof![
        4 => any(),
        3 => (formulas(OF_A_TERM), formulas(OF_A_SHAPE), formulas(OF_A_SHAPE))
            .prop_map(|(factor, above, below)| format!("{factor} * {above} / (1 + abs({below}))")),
        1 => formulas(OF_A_TERM).prop_map(|factor| format!("tf * {factor}")),
        1 => formulas(OF_A_FIELD),
        2 => (any(), any()).prop_map(|(absent, score)| format!("absent = {absent}; {score}")),
        2 => (formulas(OF_A_DOCUMENT), any()).prop_map(|(document, score)| format!("document = {document} - dl.0 / 9; {score}")),
    ]
}

static SHARDED: LazyLock<Built> = LazyLock::new(|| {
    Corpus::new(5, 20_000, 300, 60).index(&[("FieldTags.process", "TITLE,ELSE"), ("indexing.shards", "3")], 1, 2)
});

fn search(built: &Built, formula: &str, text: &str, k: usize, matcher: &str) -> Result<Vec<(DocId, u64)>, String> {
    let home = built.home(&[("formula", formula), ("depth", &k.to_string()), ("trec.matching", matcher)]);
    let found = hits(&terrier::searcher(&built.index, &home).unwrap(), text, Syntax::Classic);
    found.map(|hits| bits(&hits)).map_err(|error| error.to_string())
}

proptest! {
    #![proptest_config(seeded(1200))]

    #[test]
    fn pruning_never_changes_what_a_formula_gives(
        corpus in 0..6usize, formula in models(), k in prop_oneof![1..20usize, 20..400usize],
        query in prop::collection::vec((prop_oneof![0..8usize, 0..310usize], "|||||title:|\\+"), 1..6),
    ) {
        let built = if corpus == 5 { &*SHARDED } else { &corpus_numbered(corpus).1 };
        let text = Vec::from_iter(query.iter().map(|(number, mark)| format!("{mark}{}", word(*number)))).join(" ");
        let pruned = search(built, &formula, &text, k, "daat.Full");
        prop_assert_eq!(&pruned, &search(built, &formula, &text, k, "Exhaustive"));
        match pruned {
            Ok(hits) => prop_assert!(hits.iter().all(|&(_, bits)| f64::from_bits(bits).is_finite())),
            Err(error) => prop_assert!(error.starts_with("document ") && error.contains("the formula gives"), "{error}"),
        }
    }

    #[test]
    fn rows_have_the_values_of_single_steps_and_lie_within_their_bounds(
        formula in formulas(OF_A_POSTING), counts in prop::collection::vec((1..40u32, 1..300u32), 1..150), margin in 0..4u32,
    ) {
        let term = Statistics::new(10_000.0, 900_000.0, 70.0, 120.0);
        let model = expression::model(&format!("absent = 0; {formula}"), &[], &mut |_, _| Ok(None)).unwrap();
        let scorer = model.scorer(&term);
        let plain = model.expression.unwrap().for_term(&term, Vec::new);
        let (tfs, lengths): (Vec<u32>, Vec<u32>) = counts.into_iter().unzip();
        let mut scores = vec![0.0; tfs.len()];
        scorer.score_each(&tfs, &lengths, &mut scores);
        for ((&tf, &length), score) in tfs.iter().zip(&lengths).zip(scores) {
            prop_assert_eq!(score.to_bits(), plain.step_by_step(tf, length).to_bits());
            for simd in Simd::available() {
                let mut bounds = BoundRow::EMPTY;
                let lengths = BoundRow { low: [length.into(); _], high: [(length + 3 * margin).into(); _] };
                scorer.widen(simd, Interval::new(tf.into(), (tf + margin).into()), &lengths, 0, &mut bounds);
                prop_assert!(bounds.low[9] <= score && score <= bounds.high[9], "{} <= {score} <= {}", bounds.low[9], bounds.high[9]);
            }
        }
    }

    #[test]
    fn no_text_crashes_the_parser(text in "(tf|dl|k|x|if|ln|min|absent|document|score|[-+*/^(),;=<.#\n ]|[0-9]|e|μ|−|tf\\.title){0,30}") {
        crate::fuzzing::formulas(text.as_bytes());
    }
}

#[test]
fn the_usual_formulas_spare_most_postings() {
    let built = &corpus_numbered(0).1;
    for formula in [
        "qtf * ln(1 + (N - df + 0.5) / (df + 0.5)) * tf / (tf + 0.9 * (0.6 + 0.4 * dl / avgdl))",
        "f = min(tf / dl, 0.99999); (1 - f)^2 / (tf + 1) * (tf * log2(tf * avgdl / dl * N / cf) + 0.5 * log2(2 * pi * tf * (1 - f)))",
        "p = qtf * ln((tf + 100 * cf / tokens) / (dl + 100)); absent = p; p",
        "qtf * tf",
    ] {
        let scored = |matcher| {
            let home = built.home(&[("formula", formula), ("trec.matching", matcher), ("depth", "10")]);
            terrier::searcher(&built.index, &home).unwrap().search("w0 w2 w9 w40").unwrap().postings_scored()
        };
        assert!(10 * scored("daat.Full") < scored("Exhaustive"), "{formula}");
    }
}
