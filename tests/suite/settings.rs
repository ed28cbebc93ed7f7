//! A setting takes effect or is refused. An index records how documents become postings, and later writers obey that.

use patterdale::{Index, Searcher, Stage};

use crate::home::{FISH, Home, ROOT};
use crate::server::Server;

const FIRST_RECORD: &str = r#"{"id": "1", "sku": "s1", "name": "pear tree", "memo": "private"}"#;
const SECOND_RECORD: &str = r#"{"id": "2", "sku": "s2", "name": "plum jam", "memo": "secret"}"#;
const FIRST_TREC: &str = "<DOC><DOCNO>1</DOCNO><A>pear tree</A><B>private</B></DOC>\n";
const SECOND_TREC: &str = "<DOC><DOCNO>2</DOCNO><A>plum jam</A><B>secret</B></DOC>\n<DOC><DOCNO>3</DOCNO></DOC>\n";

/// All that an index holds, apart from where its postings lie.
fn description(home: &Home, index: &str) -> Vec<String> {
    let commands = ["indexstats", "indexutil --printlex", "showdocument --docid 1"];
    let output = commands.map(|line| home.run(&format!("{line} -I {index}"))).concat();
    output.lines().map(|line| line.split(" @{").next().unwrap().into()).collect()
}

#[test]
fn an_append_is_read_as_the_index_was() {
    #[rustfmt::skip]
    let cases = [
        (FIRST_RECORD.as_bytes(), SECOND_RECORD.as_bytes(), "-Drecords.id=sku", Some("-Drecords.id=id")),
        (FIRST_RECORD.as_bytes(), SECOND_RECORD.as_bytes(), "-Drecords.text=name", Some("-Drecords.text=memo")),
        (FIRST_RECORD.as_bytes(), SECOND_RECORD.as_bytes(), "-b -F name,ELSE --store-text", Some("-DFieldTags.process=name")),
        (FIRST_TREC.as_bytes(), SECOND_TREC.as_bytes(), "-DTrecDocTags.process=A", Some("-DTrecDocTags.process=B")),
        (FIRST_TREC.as_bytes(), SECOND_TREC.as_bytes(), "-DTrecDocTags.skip=B", Some("-DTrecDocTags.skip=A")),
        (FIRST_TREC.as_bytes(), SECOND_TREC.as_bytes(), "-Dindexing.max.tokens=1", Some("-Dindexing.max.tokens=2")),
        (FIRST_TREC.as_bytes(), SECOND_TREC.as_bytes(), "-Dignore.empty.documents=true", Some("-Dignore.empty.documents=false")),
        (FIRST_TREC.as_bytes(), SECOND_TREC.as_bytes(), "-Dtermpipelines=NoOp", Some("-Dtermpipelines=PorterStemmer")),
        (
            FIRST_TREC.as_bytes(), SECOND_TREC.as_bytes(),
            "-DTaggedDocument.abstracts=t -DTaggedDocument.abstracts.tags=A -DTaggedDocument.abstracts.lengths=4",
            Some("-DTaggedDocument.abstracts.lengths=5"),
        ),
        (b"1\thttp://a\tpear\n", b"2\thttp://b\tplum\n", "-C TsvCollection -Drecords.columns=docno,url,text", None),
        (b"<R><N>1</N>caf\xe9</R>", b"<R><N>2</N>th\xe9</R>", "-Dtrec.encoding=latin1 -DTrecDocTags.doctag=R -DTrecDocTags.idtag=N", None),
    ];
    for (first, second, settings, other) in cases {
        let home = Home::new();
        home.write("1", first).write("2", second).run(&format!("batchindexing 1 2 -I whole {settings}"));
        home.run(&format!("batchindexing 1 -I live {settings}"));
        home.run("batchindexing 2 -I staging --go-live live");
        home.run(&format!("batchindexing 1 -I appended {settings}"));
        if let Some(other) = other {
            let name = &other[2..other.find('=').unwrap()];
            home.refuses(&format!("batchindexing --append 2 -I appended {other}"), &[name, "was built with"]);
            home.run("batchindexing 2 -I unlike");
            home.refuses("go-live appended -I unlike", &["differ from this index"]);
        }
        home.run("batchindexing --append 2 -I appended");
        assert_eq!(description(&home, "appended"), description(&home, "whole"), "{settings}");
        assert_eq!(description(&home, "live"), description(&home, "whole"), "{settings}");
    }
}

#[test]
fn the_server_obeys_the_index_and_refuses_other_settings() {
    let home = Home::indexing(FIRST_RECORD, "-Drecords.id=sku -Drecords.text=name -Dindexing.max.tokens=1");
    home.refuses("serve --port 0 --writable -Drecords.text=memo", &["records.text=name"]);
    let server = Server::start(&home, "--writable");
    server.ok("update?commit=true", &format!(r#"[{SECOND_RECORD}, {{"id": "s3", "name": "quince"}}]"#));
    assert_eq!(server.ids("*:*"), "s1 s2 s3");
    assert_eq!(home.terms(), "pear plum quinc");
}

#[test]
fn an_append_keeps_the_fields_and_the_morphline_of_the_index() {
    let home = Home::new();
    let commands = "{readCSV{columns:[id,text,summary,memo]}},{removeFields{blacklist:[\"literal:memo\"]}},{sanitizeUnknownSolrFields{}}";
    home.write("m.conf", format!("morphlines:[{{id:m,commands:[{commands}]}}]"));
    home.write("1.csv", "p,pear,orchard,private\n").run("batchindexing 1.csv --morphline-file m.conf");
    home.write("2.csv", "q,plum,garden,secret\n").run("batchindexing --append 2.csv");
    assert_eq!(home.terms(), "garden orchard pear plum");
    home.write("3.csv", "id,text,year_i\nr,quince,1990\n").run("batchindexing --append 3.csv -C CsvCollection");
    let server = Server::start(&home, "");
    assert_eq!(["summary:orchard", "summary:garden", "year_i:1990"].map(|query| server.ids(query)), ["p", "q", "r"]);
}

#[test]
fn following_an_errors_advice_loses_nothing() {
    let home = Home::new();
    home.write("etc/collection.spec", format!("{ROOT}/share/sample/collection/part-1.trec\n"));
    home.run("batchindexing --store-text -Dindexing.max.tokens=50");
    home.run(&format!("batchindexing --append {ROOT}/share/sample/collection/part-2.trec"));
    let before = description(&home, "var/index");
    for failing in [
        "interactive -w BM25F river",
        "interactive title:river",
        "interactive -c sd:on river",
        "interactive -c site:x.org river",
    ] {
        let (_, _, error) = home.attempt(failing);
        assert!(error.contains("120 document(s)") && error.contains("-Dindexing.max.tokens=50"), "{error}");
        home.run(error.split('`').nth(1).unwrap().strip_prefix("patterdale ").unwrap());
        home.run(&format!("{failing} -I var/index-new"));
        home.run("interactive --snippets river -I var/index-new");
        assert_eq!(description(&home, "var/index"), before);
        std::fs::remove_dir_all(home.path("var/index-new")).unwrap();
    }
    let (_, log) = home.run_noisily("batchindexing --overwrite -b");
    assert!(log.contains("doc061 (it had 120, and the new one has 60); the stored text"), "{log}");
    assert!(home.run_noisily("batchindexing --overwrite").1.contains("lost: positions"));
    assert!(!home.run_noisily("batchindexing --overwrite -b").1.contains("lost"));
}

#[test]
fn a_control_in_a_query_does_what_it_does_outside() {
    let home = Home::new();
    home.run(&format!("batchindexing -b {ROOT}/share/sample/collection"));
    home.write("priors", "doc001 3\ndoc020 9\n");
    let allowed = "querying.allowed.controls=mrf.mu,qe,prior.weight,prior.file,bm25.b,wmodel,trec.runtag,dfr.c";
    home.write("etc/terrier.properties", format!("{allowed}\nqe.feedback.filename={ROOT}/share/sample/qrels\n"));
    let run = |controls: &str, options: &str| {
        home.write("topics", format!("2 river banks {controls}\n"));
        let run = home.run(&format!("batchretrieval -s -t topics -o - -w BM25 -Dtrec.runtag=x {options}"));
        run.lines().map(|row| row.rsplit_once(' ').unwrap().0.to_owned()).collect::<Vec<_>>()
    };
    for (control, options) in [
        ("mrf.mu:20", "-Dsd=on -Ddependencemodel=MRF"),
        ("qe:on", ""),
        ("prior.weight:5", "-Dprior.file=priors"),
        ("prior.file:priors", ""),
        ("wmodel:PL2", ""),
    ] {
        assert_eq!(run(control, options), run("", &format!("{options} -c {control}")), "{control}");
        assert_ne!(run(control, options), run("", options), "{control}");
    }
    for idle in ["trec.runtag:y", "dfr.c:3", "prior.weight:2"] {
        home.write("topics", format!("2 river banks {idle}\n"));
        home.refuses("batchretrieval -s -t topics -o - -w BM25", &["has no effect"]);
    }
}

#[test]
fn a_search_refuses_another_analysis_than_the_indexs() {
    let home = Home::indexing(FISH, "");
    home.write("topics", "1\tred fish\n2\tboats\n").write("qrels", "1 0 d1 1\n2 0 d2 1\n").write("other.txt", "red\n");
    for (setting, own) in [
        ("-Dtermpipelines=NoOp", "termpipelines=Stopwords,PorterStemmer"),
        ("-c termpipelines:WeakPorterStemmer", "termpipelines=Stopwords,PorterStemmer"),
        ("-Dtokeniser=IdentityTokeniser", "tokeniser=UnicodeTokeniser"),
        ("-Dlowercase=false", "lowercase=true"),
        ("-Dmax.term.digits=9", "max.term.digits=4"),
        ("-Dtokens.keep.all=true", "termpipelines=Stopwords,PorterStemmer"),
        ("-Dstopwords.filename=absent.txt", "stop words"),
        ("-Dstopwords.filename=./other.txt", "stop words"),
        ("-Dindexing.max.tokens=1", "indexing.max.tokens=0"),
    ] {
        for command in ["batchretrieval -t topics -o -", "interactive red", "explain d1 red"] {
            home.refuses(&format!("{command} {setting}"), &[own]);
        }
    }
    home.refuses("serve --port 0 -Dtermpipelines=NoOp", &["termpipelines=Stopwords,PorterStemmer"]);
    home.refuses(
        "tune -t topics --qrels qrels --folds 2 -g termpipelines=NoOp,WeakPorterStemmer",
        &["cannot be tuned"],
    );
    assert_eq!(home.matches("boats", "-Dtermpipelines=Stopwords,org.terrier.terms.PorterStemmer"), "d2");

    // The file says how to build, and may serve several indices.
    home.write("etc/terrier.properties", "termpipelines=NoOp\n");
    assert_eq!(home.matches("boats", ""), "d2");
    assert!(home.run_noisily("interactive boats").1.contains("termpipelines=Stopwords,PorterStemmer"));
    home.refuses("batchindexing --append docs", &["termpipelines=Stopwords,PorterStemmer"]);
}

#[test]
fn an_index_of_vectors_is_ranked_by_the_dot_product_through_the_library() {
    let home = Home::indexing(
        r#"{"id": "a", "title": "t", "vector": {"fish": 3, "boat": 1}}"#,
        "-C JsonVectorCollection -Dindexer.meta.forward.keys=title",
    );
    let index = Index::open(home.path("var/index")).unwrap();
    let ranking = Searcher::new(&index, &[]).unwrap().search("fish boat").unwrap();
    assert_eq!(ranking.rows().unwrap(), [("a".to_owned(), 4.0)]);
}
