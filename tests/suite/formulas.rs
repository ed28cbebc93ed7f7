//! Models and feedback that Terrier lacks, against values worked out from their papers' formulas.

use std::f64::consts::TAU;

use crate::home::{Home, assert_close};

/// N = 5 and T = 15. `fish` has df 2 and cf 4, `red` df 2 and cf 2.
const SEA: &str = "<DOC><DOCNO>a</DOCNO><TITLE>fish</TITLE>fish fish red</DOC>\
    <DOC><DOCNO>b</DOCNO><TITLE>boat net</TITLE>fish net net net</DOC>\
    <DOC><DOCNO>c</DOCNO><TITLE>red</TITLE>hill</DOC><DOC><DOCNO>d</DOCNO>wall gate</DOC><DOC><DOCNO>e</DOCNO>gate</DOC>";

#[track_caller]
fn assert_scores(found: Vec<(String, f64)>, expected: &[(&str, f64)]) {
    assert_eq!(found.len(), expected.len(), "{found:?}");
    for (docno, score) in expected {
        assert_close(found.iter().find(|row| row.0 == *docno).unwrap().1, *score);
    }
}

/// The terms and weights of the expanded query, in order.
fn expanded(home: &Home, query: &str, options: &str) -> Vec<(String, f64)> {
    let line = format!("br -t q -o - --show-queries {options}");
    let (_, log) = home.write("q", format!("1\t{query}\n")).run_noisily(&line);
    let entries = log.lines().find_map(|line| line.strip_prefix("NEWQUERY 1 ")).unwrap().split(' ');
    entries
        .map(|entry| entry.split_once('^').unwrap())
        .map(|(term, weight)| (term.into(), weight.parse().unwrap()))
        .collect()
}

#[test]
fn lucenes_bm25_has_its_own_idf_and_counts_repeats() {
    let term = |tf: f64, length: f64| (1.0 + 3.5 / 2.5f64).ln() * tf / (tf + 0.9 * (0.6 + 0.4 * length / 3.0));
    assert_scores(
        Home::indexing(SEA, "").search("fish red fish", "-w LuceneBM25"),
        &[("a", 2.0 * term(3.0, 4.0) + term(1.0, 4.0)), ("b", 2.0 * term(1.0, 6.0)), ("c", term(1.0, 2.0))],
    );
}

#[test]
fn bm25_plus_gives_every_match_a_floor() {
    let term = |tf: f64, length: f64| (2.2 * tf / (1.2 * (0.25 + 0.75 * length / 3.0) + tf) + 0.7) * 3f64.ln();
    assert_scores(
        Home::indexing(SEA, "").search("fish red", "-w BM25+ -c bm25.delta:0.7"),
        &[("a", term(3.0, 4.0) + term(1.0, 4.0)), ("b", term(1.0, 6.0)), ("c", term(1.0, 2.0))],
    );
}

fn likelihood(fish: f64, red: f64, length: f64) -> [f64; 2] {
    [(fish + 10.0 * 4.0 / 15.0) / (length + 10.0), (red + 10.0 * 2.0 / 15.0) / (length + 10.0)]
}

#[test]
fn query_likelihood_scores_the_terms_that_a_document_lacks() {
    let score = |fish, red, length| {
        let [fish, red] = likelihood(fish, red, length);
        (fish * red * fish).ln()
    };
    assert_scores(
        Home::indexing(SEA, "").search("fish red fish unicorn", "-w QL -c dirichletlm.mu:10"),
        &[("a", score(3.0, 1.0, 4.0)), ("b", score(1.0, 0.0, 6.0)), ("c", score(0.0, 1.0, 2.0))],
    );
}

#[test]
fn mdl2_follows_its_paper() {
    // Fields have 4 and 11 tokens. In `b`, fish is once in the second, whose length there is 4.
    let cf = 4.0;
    let here = (1.0 + 2.2 / 4f64).log2();
    let prior = 1.0 / 10.0;
    let outcome = |count: f64, prior: f64| count * (count / (cf * prior)).log2() + 0.5 * (count / cf).log2();
    let information = outcome(here, prior) + outcome(cf - here, 1.0 - prior) + 0.5 * (TAU * cf).log2();
    let rows = Home::indexing(SEA, "-F TITLE,ELSE").search("fish", "-w MDL2");
    assert_eq!([&rows[0].0, &rows[1].0], ["a", "b"]);
    assert_close(rows[1].1, information / (here + 1.0));
}

#[test]
fn rm3_mixes_the_query_with_a_relevance_model() {
    let [a, b] = [likelihood(3.0, 0.0, 4.0)[0], likelihood(1.0, 0.0, 6.0)[0]];
    let [fish, net, red] = [a * 3.0 / 4.0 + b / 6.0, b * 4.0 / 6.0, a / 4.0];
    let share = |weight: f64| 0.7 * weight / (fish + net + red);
    let options = "-w QL -q -c dirichletlm.mu:10;qemodel:RM3;qe_fb_terms:3;rm3.lambda:0.3";
    let home = Home::indexing(SEA, "");
    let weights = [0.3 + share(fish), share(net), share(red)];
    assert_scores(expanded(&home, "fish", options), &[("fish", weights[0]), ("net", weights[1]), ("red", weights[2])]);

    let ([fish, red], net) = (likelihood(0.0, 1.0, 2.0), (10.0 * 4.0 / 15.0) / 12f64);
    let rows = home.search("fish", options);
    assert_close(
        rows.iter().find(|row| row.0 == "c").unwrap().1,
        weights[0] * fish.ln() + weights[1] * net.ln() + weights[2] * red.ln(),
    );
}

#[test]
fn rocchio_moves_the_query_towards_relevant_documents_and_away_from_others() {
    let home = Home::indexing(SEA, "");
    home.write("qrels", "1 0 a 1\n1 0 c 2\n1 0 b 0\n");
    let [a, b, c] = [10f64.sqrt(), 18f64.sqrt(), 2f64.sqrt()];
    assert_scores(
        expanded(&home, "fish", "-w BM25 --feedback qrels -c qemodel:Rocchio"),
        &[
            ("fish", 1.0 + 0.75 * (3.0 / a) / 2.0 - 0.15 / b),
            ("red", 0.75 * (1.0 / a + 1.0 / c) / 2.0),
            ("hill", 0.75 / c / 2.0),
        ],
    );
}

#[test]
fn bo1_learns_from_judgments_in_place_of_the_first_ranking() {
    let home = Home::indexing(SEA, "");
    home.write("qrels", "1 0 d 1\n1 0 e 1\n");
    // Only `gate` is in two of the documents. All its occurrences are there, so it reaches the normaliser.
    assert_scores(expanded(&home, "fish", "--feedback qrels"), &[("fish", 1.0), ("gate", 1.0)]);
    home.run("br -t q --feedback qrels");
    assert_eq!(home.list("var/results")[0], "DPH_qrels_t_10_0.res");
    home.write("qrels", "2 0 d 1\n").refuses("br -t q --feedback qrels", &["qrels", "right file"]);
}

#[test]
fn priors_are_added_with_their_weight() {
    let home = Home::indexing(SEA, "");
    home.write("priors", "a 1\nb 4.5\nc -1\nd 100\ne 0\n");
    assert_scores(home.search("fish", "-w Tf -Dprior.file=priors -Dprior.weight=2"), &[("a", 5.0), ("b", 10.0)]);
    home.write("priors", "a 1\nb many\n").refuses("br -t query -Dprior.file=priors", &["priors:2"]);
}
