//! The query languages.

use crate::home::{FISH, Home};

const FILTERS: &str = "<DOC><DOCNO>a</DOCNO><TITLE>low pass filter</TITLE>state of the art</DOC>\
    <DOC><DOCNO>b</DOCNO><TITLE>band-pass</TITLE>filter pass low</DOC><DOC><DOCNO>c</DOCNO>art state filters</DOC>\
    <DOC><DOCNO>d</DOCNO>plasma</DOC>";

#[test]
fn the_classic_language_selects_as_it_reads() {
    let home = Home::indexing(FILTERS, "-b -F TITLE,ELSE");
    for (query, docnos) in [
        ("\"low pass filter\"", "a"),
        ("\"state of the art\"", "a"),
        ("\"low filter\"~3", "a b"),
        ("filter -\"low pass\"", "b c"),
        ("zzz +art low", "a c"),
        ("+zzz filter", ""),
        ("title:filter", "a"),
        ("+title:(pass band) -art", "b"),
        ("+{plasma band} filter", "b d"),
        ("(art band) plasma", "a b c d"),
        ("\"low pass\"^2 plasma", "a"),
        ("filter end:0", "c"),
        ("band-pass", "a b"),
        ("what's this? plasma.", "d"),
        ("1) plasma (12\" and/or", "d"),
    ] {
        let options = if query.contains("end:") { "-s -w TF_IDF" } else { "-s" };
        assert_eq!(home.matches(query, options), docnos, "{query}");
    }
    assert_eq!(home.matches("filter -art", ""), "a b c", "a topic file is plain text");
}

#[test]
fn matchop_selects_as_it_reads() {
    let home = Home::indexing(FILTERS, "-b -F TITLE,ELSE");
    for (query, docnos) in [
        ("#prefix(pla)", "d"),
        ("#fuzzy(plesma)", "d"),
        ("#base64(YmFuZA==)", "b"),
        ("#combine:req=true(art) low", "a c"),
        ("#tag(firstmatchscore band) #tag(other art)", "b"),
        ("#1(low #syn(pass art))", "a"),
    ] {
        assert_eq!(home.matches(query, "-s -m"), docnos, "{query}");
    }
    assert_eq!(home.search("#combine:0=4:1=1(plasma band)", "-s -m -w Tf"), [("d".into(), 1.0), ("b".into(), 0.25)]);
}

#[test]
fn a_syntax_error_names_the_topic_and_column_and_leaves_no_run() {
    let home = Home::indexing(FISH, "-b");
    home.write("q", "1 fish\n22 red {fish boat\n").refuses("br -s -t q", &["q:2", "topic 22", "column 5"]);
    home.write("q", "1 fish\n22 red #uw(a b)\n").refuses("br -s -m -t q", &["q:2", "topic 22", "column 5"]);
    assert!(home.list("var/results").is_empty());
}

#[test]
fn what_the_index_lacks_is_an_error_that_names_the_cure() {
    let home = Home::indexing(FISH, "-j");
    home.write("q", "1 fish\n2 \"red fish\"\n")
        .refuses("br -s -t q", &["topic 2", "batchindexing -I var/index-new -b"]);
    home.write("q", "1 fish\n2 title:red\n").refuses("br -s -t q", &["topic 2", "-F TITLE"]);
    home.write("q", "1\tfish\n").refuses("br -t q -q", &["inverted2direct"]);
    home.refuses("br -t q -w BM25F", &["-F"]);
    home.refuses("br -t q -c sd:on", &["-b"]);
    home.refuses("br -t q -Dmatching.dsms=DFRDependenceScoreModifier -Dproximity.dependency.type=SD", &["-b"]);
    assert!(home.list("var/results").is_empty());
}

#[test]
fn queries_may_be_very_long_and_deep_but_not_endless() {
    let home = Home::indexing(FISH, "-b");
    let words =
        |count: usize| (0..count).map(|n| format!("w{}x{} ", n / 1000 % 10, n % 1000)).collect::<String>() + "boat";
    let nested = |open: &str, depth| format!("{}boat{}", open.repeat(depth), ")".repeat(depth));
    for options in ["", "-s", "-s -m", "-q", "-c sd:on"] {
        assert!(home.matches(&words(10_000), options).contains("d2"), "{options}");
    }
    assert_eq!(home.matches(&nested("(", 150), "-s"), "d2");
    assert_eq!(home.matches(&nested("#syn(", 150), "-s -m"), "d2");
    assert!(home.matches(&words(100_001), "").contains("d2"));
    home.write("q", format!("1\t{}", words(100_001))).refuses("br -s -t q", &["100000 words"]);
    let distinct: String = (0..100_001).map(|n| format!("{n} ")).collect();
    let home = Home::indexing("a\t1\n", "-Dtokens.keep.all=true");
    home.write("q", format!("1\t{distinct}")).refuses("br -t q", &["100000 words"]);
    home.write("q", format!("1 {}", nested("#combine(", 50_000))).refuses("br -s -m -t q", &["200 deep"]);
}
