//! Other people's baselines, against values worked out by hand. `tests/outside/test_baselines.py` runs their programs.

use crate::home::Home;
use crate::typed_models::{assert_same_scores, sample};

const NEWS: &str = "<DOC><DOCNO>z</DOCNO><BYLINE>fish</BYLINE><TEXT>The U.S. fisher's fish</TEXT></DOC>\
    <DOC><DOCNO>b</DOCNO>u.s fishers fish</DOC><DOC><DOCNO>c</DOCNO><TEXT>which 3.14</TEXT></DOC>\
    <DOC><DOCNO>empty</DOCNO><TEXT>the</TEXT></DOC>";

#[test]
fn the_anserini_preset_has_its_terms_scores_and_ties() {
    let home = Home::new();
    home.write(
        "etc/terrier.properties",
        "termpipelines=Stopwords,PorterStemmer\nquerying.default.controls=wmodel:DPH\n",
    );
    home.write("docs", NEWS).run("batchindexing docs --preset anserini");
    assert_eq!(home.terms(), "3.14 fish fisher u. which");
    // ln(1 + 1.5 / 2.5) / (1 + 0.9 * (0.6 + 0.4 * 3 / (8 / 3))) is 0.24164.
    assert_eq!(home.search("fish", "--preset anserini"), [("b".into(), 0.2416), ("z".into(), 0.241599)]);
    assert_eq!(home.search("fish", "--preset anserini -c depth:1")[0].0, "b");
    // ln(1 + 1 / (2 * 2 / 9)) + ln(2 / 4) is 0.48551.
    assert_eq!(home.search("which", "--preset anserini -w QL -c c:2"), [("c".into(), 0.4855)]);
    let other = Home::indexing(NEWS, "");
    other.write("q", "1\tfish\n").refuses("br -t q --preset anserini", &["not built with it"]);
}

#[test]
fn a_topic_can_be_kept_from_finding_itself() {
    let home = Home::indexing(NEWS, "");
    let run = home.write("q", "b\tfish\n").run("br -t q -o - -Dignore.identical.ids=true");
    assert_eq!(Vec::from_iter(run.lines().map(|row| &row[..8])), ["b Q0 z 0"]);
}

#[test]
fn a_page_with_a_table_of_numbers_is_one_document() {
    let home = Home::new();
    home.write("pages/a.html", format!("<html>\n<pre>\nfish\n{}</pre>\n</html>\n", "12\t5\t1\n".repeat(40)));
    home.write("pages/b.html", "<html>boat</html>").run("batchindexing pages --preset anserini");
    assert_eq!(home.matches("fish boat", ""), "a b");
}

#[test]
fn topics_may_be_written_as_documents() {
    let home = Home::indexing(NEWS, "");
    home.write("q", "<DOC>\n<DOCNO> 4 </DOCNO>\n\n About\nfishers?\n</DOC>\n<DOC>\n<DOCNO> 5 </DOCNO>\n14\n</DOC>\n");
    let run = home.run("br -t q -o -");
    let mut rows = Vec::from_iter(run.lines().map(|row| &row[..6]));
    rows.sort();
    assert_eq!(rows, ["4 Q0 b", "4 Q0 z", "5 Q0 c"]);
}

/// T is 16. `red` occurs 4 times and `fish` 3. They are a phrase twice, and within a window of 8 three times.
const RIVER: &str = "<DOC><DOCNO>a</DOCNO>red fish hill red fish</DOC><DOC><DOCNO>b</DOCNO>fish wall gate red</DOC>\
    <DOC><DOCNO>c</DOCNO>red boat</DOC><DOC><DOCNO>d</DOCNO>hill wall gate boat net</DOC>";

#[test]
fn sequential_dependence_counts_its_windows_in_the_surviving_documents() {
    let expected = |docno: &str, [red, fish, phrases, windows]: [f64; 4], length: f64| {
        let part = |tf: f64, cf: f64| ((tf + 10.0 * cf / 16.0) / (length + 10.0)).ln();
        (docno.into(), 0.7 * (part(red, 4.0) + part(fish, 3.0)) + 0.1 * part(phrases, 2.0) + 0.05 * part(windows, 3.0))
    };
    let expected = [
        expected("a", [2.0; 4], 5.0),
        expected("b", [1.0, 1.0, 0.0, 1.0], 4.0),
        expected("c", [1.0, 0.0, 0.0, 0.0], 2.0),
    ];
    let home = Home::indexing(format!("{RIVER}<DOC><DOCNO>gone</DOCNO>red fish</DOC>"), "-b --shards 2");
    home.run("delete gone");
    for options in ["-w SDM", "-w QL -c sdm:on", "--pipeline 'sdm >> QL'", "-w FDM -c dependence.unordered:0.05"] {
        assert_same_scores(&home.search("red fish", &format!("{options} -c c:10;dependence.terms:0.7")), &expected);
    }
}

#[test]
fn cliques_are_of_the_words_as_they_were_typed() {
    let home = Home::indexing(RIVER, "-b");
    let windows = |query: &str, options: &str| {
        let (_, log) =
            home.write("q", format!("1\t{query}\n")).run_noisily(&format!("br -t q -o - --show-queries {options}"));
        Vec::from_iter(log.split('#').skip(1).map(|window| window.split('^').next().unwrap())).join(" ")
    };
    assert_eq!(windows("red fish the red", "-w SDM"), "1(red fish) uw8(red fish) 1(fish red) uw8(fish red)");
    assert_eq!(
        windows("red fish hill", "-w FDM"),
        "1(red fish) uw8(red fish) uw8(red hill) 1(fish hill) uw8(fish hill) 1(red fish hill) uw12(red fish hill)"
    );
    home.write("q", format!("1\t{}\n", "red fish ".repeat(60))).refuses("br -t q -w FDM", &["cliques"]);
}

#[test]
fn a_document_scores_as_its_best_first_or_every_passage() {
    let home = Home::indexing("<DOC><DOCNO>a</DOCNO>fish hill wall fish gate fish fish</DOC>", "-b");
    // Passages of 4 with a stride of 2 have 2 in 4, 2 in 4 and 2 in 3.
    for (stage, score) in [("MaxP", 4.5), ("FirstP", 4.5), ("SumP", 1.0 + 2.0 / 3.0 + 11.0)] {
        let options = format!("--formula 'document = dl; tf / dl' --pipeline 'Formula >> {stage}' -c passage.length:4");
        assert_same_scores(&home.search("fish", &options), &[("a".into(), score)]);
    }
    let home = sample("-b");
    for model in ["BM25", "QL"] {
        let whole = home.search("ocean climate", &format!("-w {model}"));
        assert_same_scores(
            &home.search("ocean climate", &format!("--pipeline '{model} >> MaxP' -c passage.length:9999")),
            &whole,
        );
    }
    home.refuses("br -t query --pipeline 'BM25 >> MaxP' -c passage.stride:200", &["passage.stride"]);
}

#[test]
fn passages_are_scored_by_the_model_that_ranked_with_its_parameters() {
    let home = Home::indexing(RIVER, "-b");
    let by_passages = home.search("red fish", "--pipeline 'a=PL2 >> fuse(BM25, MaxP) >> MaxP(PL2(c=9))'");
    assert_same_scores(&by_passages, &home.search("red fish", "-w PL2 -c c:9"));
    assert_same_scores(&home.search("red fish", "--pipeline 'a=PL2 >> MaxP' -c stage.a.c:9"), &by_passages);
    home.write("q", "1\tred\n").refuses("br -t q --pipeline 'fuse(BM25, PL2) >> MaxP'", &["MaxP(BM25)"]);
    home.refuses("br -t q --pipeline 'BM25 >> FirstP' -c passage.stride:3", &["no effect"]);
}
