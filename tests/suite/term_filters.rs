//! Term filters that a program registers. This test program has them, and the `patterdale` command does not.

use std::sync::Once;

use patterdale::schema::Positions;
use patterdale::{
    Analysis, Bm25, Change, Document, Index, IndexWriter, Indexing, Result, Retrieve, Stage, Syntax, Topic, register,
};

use crate::home::Home;

/// It does all that no built-in filter does.
fn unruly(term: &mut String) -> bool {
    match term.as_str() {
        "auto" => *term = "car".into(),
        "emptied" => term.clear(),
        "swollen" => *term = "x".repeat(5000),
        _ => {}
    }
    term != "secret"
}

const DOCUMENTS: [(&str, &str); 5] = [
    ("d1", "the red auto"),
    ("d2", "red secret car"),
    ("d3", "carpet emptied swollen"),
    ("d4", "secret"),
    ("d5", "hill"),
];

/// An index of `DOCUMENTS` in the folder `own`, with no limit on tokens.
fn indexed(pipeline: &str) -> (Home, IndexWriter) {
    static REGISTER: Once = Once::new();
    REGISTER.call_once(|| register::term_filter("Unruly", unruly).unwrap());

    let home = Home::new();
    let mut indexing = Indexing::default();
    let term_filters = pipeline.split(',').map(String::from).collect();
    indexing.schema.analysis =
        Analysis { term_filters, stopwords: vec!["the".into()], ..Analysis::keeping_every_token() };
    indexing.schema.fields = vec!["TITLE".into()];
    indexing.schema.positions = Some(Positions::default());
    let writer = IndexWriter::open_or_create(home.path("own"), indexing).unwrap();
    for (id, title) in DOCUMENTS {
        let document = Document::default().with("id", id).with("title", title);
        writer.submit(vec![Change::Add(document.into_owned())]).unwrap();
    }
    writer.commit().unwrap();
    (home, writer)
}

/// The docnos that meet a condition, sorted.
fn meeting(index: &Index, condition: &str) -> Result<String> {
    let everything = Topic { syntax: Syntax::Solr, ..Topic::new("1", "*:*") };
    let rows = Retrieve::new(index, Bm25::default()).filter(condition)?.rank(&everything)?.rows()?;
    let mut docnos = Vec::from_iter(rows.into_iter().map(|(docno, _)| docno));
    docnos.sort();
    Ok(docnos.join(" "))
}

#[test]
fn documents_and_queries_pass_through_a_registered_filter() {
    let (home, _writer) = indexed("Stopwords,Unruly");
    let index = Index::open(home.path("own")).unwrap();
    let mut terms = Vec::from_iter(
        (0..index.documents())
            .flat_map(|doc| index.document_terms(patterdale::DocId(doc)).unwrap())
            .map(|(term, _)| term),
    );
    terms.sort();
    terms.dedup();
    assert_eq!(terms, ["car", "carpet", "hill", "red"]);
    assert_eq!(index.analyse("the secret auto"), ["car"]);
    assert_eq!(
        Vec::from_iter(index.postings_of("car").unwrap().into_iter().map(|posting| posting.positions)),
        [[1], [1]]
    );
    for (word, count) in [("auto", 2), ("car", 2), ("secret", 0), ("swollen", 0)] {
        assert_eq!(Retrieve::new(&index, Bm25::default()).search(word).unwrap().rows().unwrap().len(), count, "{word}");
    }
}

#[test]
fn a_program_without_the_filter_refuses_the_index() {
    let (home, writer) = indexed("Stopwords,Unruly");
    drop(writer);
    home.write("more", "d6\tauto\n").write("topics", "1\tauto\n");
    let files = home.list("own");
    for line in ["batchretrieval -t topics -o -", "interactive auto", "batchindexing --append more"] {
        home.refuses(&format!("{line} -I own"), &["own", "term filter Unruly", "registers it"]);
    }
    assert_eq!(home.list("own"), files);
    home.refuses("batchindexing more -Dtermpipelines=Unruly", &["unknown term filter 'Unruly'"]);
}

#[test]
fn conditions_stay_exact_whatever_a_filter_drops_or_rewrites() {
    let (_home, writer) = indexed("Unruly");
    let index = writer.commit().unwrap();
    for (condition, expected) in [
        ("title:\"red auto\"", "d1"),
        ("title:\"red car\"", "d1"),
        ("title:\"secret auto\"", "d2"),
        ("title:secret", "d2 d4"),
        ("title:car*", "d2 d3"),
        ("title:au*", "d1"),
        ("title:sec*", "d2 d4"),
        ("title:*", "d1 d2 d3 d4 d5"),
    ] {
        assert_eq!(meeting(&index, condition).unwrap(), expected, "{condition}");
    }
    writer.submit(vec![Change::DeleteMatching("title:car*".into())]).unwrap();
    assert_eq!(meeting(&writer.commit().unwrap(), "*:*").unwrap(), "d1 d4 d5");
}

#[test]
fn a_name_cannot_be_taken_twice() {
    register::term_filter("Once", |_| true).unwrap();
    for name in ["Once", "Stopwords", "porterstemmer", "DanishSnowballStemmer", "a,b"] {
        assert!(register::term_filter(name, |_| false).is_err(), "{name}");
    }
}
