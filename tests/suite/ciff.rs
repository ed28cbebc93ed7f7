//! What an imported index keeps of a CIFF file's header.

use crate::home::{Home, assert_close};

/// The bytes that a header has for its tokens, which are below 128, and its mean length.
fn totals(tokens: u8, mean_length: f64) -> Vec<u8> {
    [&[6 << 3, tokens, 7 << 3 | 1], &mean_length.to_le_bytes()[..]].concat()
}

/// A home with the file `in.ciff`, whose documents have lengths of 3, 1, 2 and 2, whatever its header says.
fn with_header(tokens: u8, mean_length: f64) -> Home {
    let home = Home::new();
    home.write("docs", "a\tpear pear plum\nb\tplum\nc\tfig fig\nd\tfig pear\n").run("batchindexing docs -I built");
    home.run("export-ciff -I built in.ciff");
    let mut bytes = std::fs::read(home.path("in.ciff")).unwrap();
    let exact = totals(8, 2.0);
    let at = bytes.windows(exact.len()).position(|window| window == exact).unwrap();
    bytes.splice(at..at + exact.len(), totals(tokens, mean_length));
    home.write("in.ciff", bytes);
    home
}

/// Checks the statistics that are printed, and that models use, by the score of `pear` in document a.
#[track_caller]
fn assert_totals(home: &Home, options: &str, tokens: u64, mean_length: f64) {
    let printed = home.run(&format!("indexstats {options}"));
    assert!(printed.contains(&format!("number of tokens: {tokens}\n")), "{printed}");
    let score = |model: &str| {
        let rows = home.search("pear", &format!("-w {model} {options}"));
        rows.into_iter().find(|row| row.0 == "a").unwrap().1
    };
    let saturation = 2.0 / (2.0 + 0.9 * (0.6 + 0.4 * 3.0 / mean_length));
    assert_close(score("LuceneBM25") / score("LuceneBM25 -c bm25.k_1:0"), saturation);
    assert_close(score("QL"), ((2.0 + 2500.0 * 3.0 / tokens as f64) / 2503.0).ln());
    home.run(&format!("indexcheck {options}"));
}

#[test]
fn an_import_has_the_tokens_and_mean_length_of_the_header() {
    for (given, tokens, mean_length) in [
        ((12, 3.0), 12, 3.0),
        ((7, 1.75), 7, 1.75),
        ((12, 0.0), 12, 3.0),
        ((0, 2.7), 11, 2.7),
        ((12, 2.5), 12, 2.5),
        ((0, 0.0), 8, 2.0),
    ] {
        let home = with_header(given.0, given.1);
        home.run("import-ciff in.ciff");
        assert_totals(&home, "", tokens, mean_length);
        home.run("inverted2direct");
        assert_totals(&home, "", tokens, mean_length);
        home.run("export-ciff out.ciff");
        home.run("import-ciff out.ciff -I again");
        assert_totals(&home, "-I again", tokens, mean_length);
    }
    for mean_length in [-1.0, f64::NAN, f64::INFINITY] {
        with_header(12, mean_length).refuses("import-ciff in.ciff", &["in.ciff", "header", "mean length"]);
    }
}

#[test]
fn imported_totals_follow_deletes_and_additions_and_outlive_merges() {
    let home = with_header(16, 5.0);
    home.run("import-ciff in.ciff");
    home.run("delete b");
    assert_totals(&home, "", 14, 17.5 / 3.0);

    let segments = || home.list("var/index").iter().filter(|name| name.ends_with(".segment")).count();
    let more: String = (0..7).map(|number| format!("n{number}\tkiwi\n")).collect();
    home.write("more", more).run("batchindexing more -I more.index");
    home.run("export-ciff -I more.index more.ciff");
    home.run("import-ciff more.ciff -I later");
    home.run("go-live -I later var/index");
    assert_eq!(segments(), 1);
    assert_totals(&home, "", 14 + 7, (17.5 + 7.0) / 10.0);
    home.run("delete c n0");
    assert_totals(&home, "", 10 + 6, (12.5 + 6.0) / 8.0);
    home.run("delete n1 n2 n3 n4");
    assert!(!home.list("var/index").iter().any(|name| name.ends_with(".deleted")), "the segment was written again");
    assert_totals(&home, "", 10 + 2, (12.5 + 2.0) / 4.0);
}
