//! The query languages, and their operators against a naive scan of the text.

use std::sync::LazyLock;

use patterdale::query::{Query, Syntax};
use patterdale::terrier;
use proptest::prelude::*;

use crate::corpus::{Built, Corpus, seeded, word};
use crate::home::{FISH, Home};

static SMALL: LazyLock<(Corpus, Built)> = LazyLock::new(|| {
    let corpus = Corpus::new(3, 700, 6, 40);
    let built = corpus.index(&[("FieldTags.process", "TITLE,ELSE"), ("block.indexing", "true")], 1, 1);
    (corpus, built)
});

/// An operator's frequency in every document.
fn frequencies(query: &str) -> Vec<usize> {
    let built = &SMALL.1;
    let mut found = vec![0; SMALL.0.0.len()];
    let home = built.home(&[("trec.model", "Tf"), ("matching.retrieved_set_size", "0")]);
    for hit in terrier::searcher(&built.index, &home).unwrap().search(&Query::new(query, Syntax::Matchop)).unwrap() {
        found[hit.doc.0 as usize] = hit.score as usize;
    }
    found
}

/// Each member is a set of synonyms.
fn members() -> impl Strategy<Value = Vec<Vec<usize>>> {
    let member =
        prop_oneof![3 => 1..2usize, 1 => 2..3usize].prop_flat_map(|size| prop::collection::btree_set(0..6usize, size));
    prop::collection::vec(member.prop_map(Vec::from_iter), 2..5)
}

fn written(members: &[Vec<usize>]) -> String {
    let one = |member: &Vec<usize>| match member[..] {
        [only] => word(only),
        _ => format!("#syn({})", member.iter().map(|&number| word(number)).collect::<Vec<_>>().join(" ")),
    };
    members.iter().map(one).collect::<Vec<_>>().join(" ")
}

fn follows(text: &[usize], at: usize, members: &[Vec<usize>], width: usize) -> bool {
    let (first, rest) = members.split_first().unwrap();
    text.get(at).is_some_and(|found| first.contains(found))
        && (rest.is_empty() || (1..=width).any(|step| follows(text, at + step, rest, width)))
}

/// Whether every member can have one of `free` for itself.
fn can_place(text: &[usize], free: &[usize], members: &[Vec<usize>]) -> bool {
    let Some((first, rest)) = members.split_first() else { return true };
    let without = |taken: usize| free.iter().copied().filter(|&at| at != taken).collect::<Vec<_>>();
    free.iter().any(|&at| first.contains(&text[at]) && can_place(text, &without(at), rest))
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn ordered_windows_count_as_a_scan_does(members in members(), width in 1..5usize) {
        let count = |text: &[usize]| (0..text.len()).filter(|&at| follows(text, at, &members, width)).count();
        let expected: Vec<_> = SMALL.0.0.iter().map(|doc| count(&doc.words)).collect();
        prop_assert_eq!(frequencies(&format!("#ow{width}({})", written(&members))), expected);
    }

    #[test]
    fn unordered_windows_count_as_a_scan_does(members in members(), width in 1..9usize) {
        let docs = &SMALL.0.0;
        let span = width.max(members.len());
        let df = |member: &Vec<usize>| -> usize { member.iter().map(|word| docs.iter().filter(|doc| doc.words.contains(word)).count()).sum() };
        let mut ordered = members.clone();
        ordered[1..].sort_by_key(|member| std::cmp::Reverse(df(member)));
        let count = |text: &[usize]| {
            let places = |member: &Vec<usize>| (0..text.len()).filter(|&at| member.contains(&text[at])).collect::<Vec<_>>();
            let mut others = ordered.clone();
            let seed = others.remove((0..ordered.len()).min_by_key(|&member| places(&ordered[member]).len()).unwrap());
            let fits = |at: usize, start: usize| {
                can_place(text, &(start..text.len().min(start + span)).filter(|&other| other != at).collect::<Vec<_>>(), &others)
            };
            places(&seed).into_iter().filter(|&at| ((at + 1).saturating_sub(span)..=at).any(|start| fits(at, start))).count()
        };
        let expected: Vec<_> = docs.iter().map(|doc| count(&doc.words)).collect();
        prop_assert_eq!(frequencies(&format!("#uw{width}({})", written(&members))), expected);
    }

    #[test]
    fn sets_and_fields_count_as_a_scan_does(a in 0..3usize, b in 3..6usize) {
        let count = |text: &[usize], word| text.iter().filter(|&&found| found == word).count();
        let scan = |of: &dyn Fn(&[usize], &[usize]) -> usize| SMALL.0.0.iter().map(|doc| of(&doc.words, &doc.words[..doc.title])).collect::<Vec<_>>();
        prop_assert_eq!(frequencies(&format!("#syn(w{a} w{b}.title)")), scan(&|text, title| count(text, a) + count(title, b)));
        prop_assert_eq!(frequencies(&format!("#band(w{a} w{b})")), scan(&|text, _| usize::from(text.contains(&a) && text.contains(&b))));
    }
}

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
    home.write("q", format!("1\t{}", words(100_001))).refuses("br -t q", &["100000 words"]);
    home.write("q", format!("1 {}", nested("#combine(", 50_000))).refuses("br -s -m -t q", &["200 deep"]);
}
