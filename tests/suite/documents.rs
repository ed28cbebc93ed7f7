//! What is read from TREC files.

use std::io::Write;

use crate::corpus::Corpus;
use crate::home::Home;

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn tag_rules_choose_the_text() {
    let text = "ignored <doc id=7><DOCNO> a </DOCNO><DOCHDR>head</DOCHDR>out <TEXT>in <B>bo</B>ld <NOTE>note</NOTE></TEXT> tail</DOC>";
    for (options, terms) in [
        ("", "bo in ld note out tail"),
        ("-DTrecDocTags.process=TEXT", "bo in ld note"),
        ("-DTrecDocTags.process=TEXT -DTrecDocTags.skip=NOTE", "bo in ld"),
        ("-DTrecDocTags.process=DOCHDR", "head"),
        ("-Dindexing.max.tokens=2", "in out"),
    ] {
        assert_eq!(Home::indexing(text, &format!("-Dtermpipelines= {options}")).terms(), terms, "{options}");
    }
}

#[test]
fn no_text_is_lost_to_a_bare_sign_or_a_late_docno() {
    let home = Home::indexing(
        "<DOC><TEXT>R&D\nbudget p < q, caf&eacute;</TEXT><DOCNO>é-1</DOCNO></DOC><DOC id=\"x2\">two</DOC>",
        "-Dtermpipelines=",
    );
    assert_eq!(home.terms(), "budget café d p q r two");
    assert_eq!(home.matches("budget two", ""), "x2 é-1");
}

#[test]
fn broken_structure_is_an_error_at_its_line() {
    let good = "<DOC>\n<DOCNO>a</DOCNO>\nfish\n</DOC>\n";
    for (bad, mentions) in [
        ("<DOC>\nfish\n</DOC>", &["docs:5", "DOCNO"][..]),
        ("<DOC><DOCNO>b</DOCNO>\n<DOC><DOCNO>c</DOCNO></DOC>", &["docs:5", "document b", "</DOC>"]),
        ("<DOC><DOCNO>b</DOCNO>cut sh", &["docs:5", "document b", "</DOC>"]),
        ("<DOCNO>b</DOCNO></DOC>", &["docs:5", "outside"]),
        ("<DOC><DOCNO>b</DOCNO>\n<DOCNO>c</DOCNO></DOC>", &["docs:5", "second"]),
        ("<DOC><DOCNO>b c</DOCNO></DOC>", &["docs:5", "b c"]),
        ("<DOC><DOCNO> </DOCNO></DOC>", &["docs:5", "empty"]),
        (good, &["docs:5", "docs:1", "docno a"]),
    ] {
        let home = Home::new();
        home.write("docs", [good, bad].concat()).refuses("batchindexing docs", mentions);
        assert_eq!(home.list("var/index"), ["data.lock"]);
    }
}

#[test]
fn lines_are_counted_across_batches() {
    let text = Corpus::trec(&Corpus::new(0, 3000, 50, 40).0) + "<DOC>\n</DOC>\n";
    Home::new().write("docs", text).refuses("batchindexing docs -Dindexing.memory=100Ki", &["docs:15001:"]);
}

#[test]
fn gzip_is_told_by_its_content_and_must_be_whole() {
    let text = Corpus::trec(&Corpus::new(0, 3000, 50, 40).0).into_bytes();
    let packed = [gzip(&text[..1001]), gzip(&text[1001..])].concat();
    let index = |bytes: &[u8]| Home::indexing(bytes, "-Dindexing.memory=200Ki").segment("var/index");
    assert!(index(&packed) == index(&text));
    Home::new().write("docs", &packed[..packed.len() - 3]).refuses("batchindexing docs", &["docs", "truncated"]);
}

#[test]
fn the_counters_say_what_was_left_out() {
    let home = Home::new();
    home.write("etc/black", "c\n").write(
        "docs",
        b"<DOC><DOCNO>a</DOCNO>fish 123456 \xff boat</DOC><DOC><DOCNO>b</DOCNO>the</DOC><DOC><DOCNO>c</DOCNO>x</DOC>",
    );
    let (printed, log) =
        home.run_noisily("batchindexing docs -Dtrec.blacklist.docids=black -Dignore.empty.documents=true");
    assert_eq!(printed, "");
    for counter in [
        "files: 1",
        "documents: 1",
        "empty documents: 1",
        "blacklisted documents: 1",
        "tokens: 2",
        "dropped tokens: 1",
        "stray bytes: 1",
        "postings: 2",
        "runs: 1",
    ] {
        assert!(log.contains(&format!("  {counter}\n")), "{counter}: {log}");
    }
}

#[test]
fn a_collection_of_empty_documents_can_be_searched() {
    assert_eq!(Home::indexing("<DOC><DOCNO>a</DOCNO></DOC>", "-b").matches("fish", ""), "");
    Home::new().write("docs", "").refuses("batchindexing docs", &["no documents"]);
}
