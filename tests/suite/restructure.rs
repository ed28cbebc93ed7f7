//! An index that was put together in steps equals one that was built at once.

use crate::corpus::Corpus;
use crate::home::{FISH, Home};

pub const RAW: &str = "-b -F TITLE,ELSE --store-text -Dtermpipelines=";
/// One or more from each family of models, with and without feedback and proximity.
pub const RANKINGS: [&str; 10] = [
    "-w BM25",
    "-w DPH -q",
    "-w PL2 -c sd:on",
    "-w QL -q -c qemodel:RM3",
    "-w DirichletLM -Dmatching.dsms=MRFDependenceScoreModifier -Dproximity.dependency.type=SD",
    "-w BM25F",
    "-w ML2",
    "-w TF_IDF -q -c qemodel:Rocchio",
    "-w CoordinateMatch",
    "-w InL2 -s",
];
pub const TOPICS: &str = "1\tw0 w3 w17\n2\tw40 w2 w1 w9 w25\n3\t\"w1 w2\" {w30 w31} -w7\n4\ttitle:w5 +w11\n";

#[test]
fn a_direct_index_added_later_is_the_same_bytes() {
    let corpus = Corpus::new(1, 5000, 3000, 200);
    let home = Home::new();
    home.write("docs", Corpus::trec(&corpus.0)).run(&format!("bi docs -I once {RAW}"));
    home.run(&format!("bi docs -j -I later {RAW}"));
    home.run("inverted2direct -I later -Dindexing.memory=256Ki");
    let files = home.list("later");
    home.attempt("inverted2direct -I later");
    assert_eq!(home.list("later"), files);
    assert!(home.segment("later") == home.segment("once"));
}

#[test]
fn a_merged_index_ranks_as_one_build_does() {
    let corpus = Corpus::new(2, 3000, 60, 80);
    let home = Home::new();
    home.write("a", Corpus::trec(&corpus.0[..1100])).write("b", Corpus::trec(&corpus.0[1100..])).write("q", TOPICS);
    for (files, name) in [("a", "first"), ("b", "second"), ("a b", "whole")] {
        home.run(&format!("bi {files} -I {name} {RAW}"));
    }
    home.run("structuremerger first data second data merged data");
    let lines = RANKINGS.map(|options| format!("br -t q -o - {options}"));
    for line in
        lines.iter().map(String::as_str).chain(["indexstats", "indexutil --printmeta", "indexutil --printpostingfile"])
    {
        let [whole, merged] = ["whole", "merged"].map(|name| home.run(&format!("{line} -I {name}")));
        assert!(!whole.is_empty() && whole == merged, "{line}");
    }
}

#[test]
fn indices_that_do_not_fit_together_are_not_merged() {
    let home = Home::indexing(FISH, "-I a");
    home.refuses("structuremerger a data a data out data", &["docno d1"]);
    home.write("more", "<DOC><DOCNO>x</DOCNO>whale</DOC>").run("bi more -I b -Dtermpipelines=Stopwords");
    home.refuses("structuremerger a data b data out data", &["termpipelines"]);
}
