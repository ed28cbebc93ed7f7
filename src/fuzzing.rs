//! Each parser that we wrote, as a function of any bytes that must not panic. The fuzzer calls these too.

use std::io::{Cursor, Read};
use std::path::PathBuf;
use std::sync::LazyLock;

use crate::config::{Home, Origin, Properties};
use crate::index::{DocId, Index, Location};
use crate::indexer::preview;
use crate::input::compression::decompress;
use crate::morphline::Morphline;
use crate::pipeline::Stage;
use crate::query::Syntax;
use crate::select::Selection;
use crate::topics::Topic;
use crate::writer::{Mode, build};
use crate::{terrier, topics};

type Parser = fn(&[u8]);

/// Each parser's name and function.
pub const PARSERS: [(&str, Parser); 8] = [
    ("documents", documents),
    ("topics", topics),
    ("queries", queries),
    ("formulas", formulas),
    ("morphlines", morphlines),
    ("javabin", javabin),
    ("lzw", lzw),
    ("segments", segments),
];

fn javabin(bytes: &[u8]) {
    // Few inputs would get past the version by chance.
    #[cfg(feature = "server")]
    let _ = crate::server::read_javabin(&[&[2], bytes].concat());
}

thread_local! {
    static FOLDER: tempfile::TempDir = tempfile::tempdir().unwrap();
}

fn saved(name: &str, bytes: &[u8]) -> PathBuf {
    let path = FOLDER.with(|folder| folder.path().join(name));
    std::fs::write(&path, bytes).unwrap();
    path
}

fn home(settings: &[(&str, &str)]) -> Home {
    let mut properties = Properties::default();
    for (name, value) in settings {
        properties.set(name, value, Origin::Argument).unwrap();
    }
    Home::new(&FOLDER.with(|folder| folder.path().to_owned()), properties)
}

fn documents(bytes: &[u8]) {
    let classes =
        ["", "", "", "TRECCollection", "WARC10Collection", "JsonlCollection", "CsvCollection", "SimpleXMLCollection"];
    let home = home(&[
        ("trec.collection.class", classes[bytes.len() % classes.len()]),
        ("termpipelines", ""),
        ("indexing.skip.bad", "true"),
        ("indexing.duplicates", "first"),
        ("FieldTags.process", "TITLE,ELSE"),
        ("indexer.meta.forward.keys", "text,url,title"),
    ]);
    // A gzip file that is cut short makes the reader look for its last whole record.
    let stored = [
        &[0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0, 0][..],
        &(bytes.len() as u16).to_le_bytes(),
        &(!(bytes.len() as u16)).to_le_bytes(),
        bytes,
    ];
    for file in [bytes.into(), stored.concat()] {
        let _ = terrier::plan(&home, vec![saved("documents", &file)]).and_then(|plan| preview(&plan, |_, _| Ok(())));
    }
}

fn topics(bytes: &[u8]) {
    let file = [saved("topics", bytes)];
    for setting in [
        ("TrecQueryTags.process", "title"),
        ("TrecQueryTags.process", "desc"),
        ("trec.topics.parser", "SingleLineTRECQuery"),
    ] {
        let _ = topics::read(&file, &terrier::topic_format(&home(&[setting]).properties).unwrap());
    }
    let _ = crate::eval::Qrels::read(&file[0]);
    let _ = crate::eval::Run::read(&file[0]);
}

/// The manifest and the segment of a small index that has every structure.
static FILES: LazyLock<[Vec<u8>; 2]> = LazyLock::new(|| {
    let document = |n: usize| {
        format!(
            "<DOC><DOCNO>{}{n}</DOCNO><TITLE>a w{}</TITLE>{} c{n}</DOC>\n",
            n / 200 * 7 % 3,
            n % 5,
            "b c ".repeat(n % 7)
        )
    };
    let home = home(&[
        ("block.indexing", "true"),
        ("FieldTags.process", "TITLE,ELSE"),
        ("indexer.meta.forward.keys", "title"),
        ("termpipelines", ""),
    ]);
    let plan =
        terrier::plan(&home, vec![saved("sample", (0..300).map(document).collect::<String>().as_bytes())]).unwrap();
    let location = terrier::location(&home).unwrap();
    build(&plan, &terrier::resources(&home.properties, 1), &location, Mode::Overwrite).unwrap();
    [location.manifest(), Index::open_at(&location).unwrap().segment_files().next().unwrap()]
        .map(|path| std::fs::read(path).unwrap())
});

fn open(manifest: &[u8], segment: &[u8]) -> crate::Result<Index> {
    let listed: serde_json::Value =
        serde_json::from_slice(manifest.splitn(2, |&byte| byte == b'\n').last().unwrap()).unwrap();
    let file = &listed["segments"][0]["file"];
    let name = format!("data.{}-{:08x}.segment", file["number"], file["checksum"].as_u64().unwrap());
    // A file that is still mapped must not be written over.
    let _ = std::fs::remove_file(FOLDER.with(|folder| folder.path().join(&name)));
    saved(&name, segment);
    Index::open_at(&Location::from_reference(&saved("data.manifest", manifest))?)
}

static INDEX: LazyLock<Index> = LazyLock::new(|| open(&FILES[0], &FILES[1]).unwrap());

/// One that parses must also be pruned exactly.
pub(crate) fn formulas(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let outcome = |matcher| {
        let home = home(&[("formula", &text), ("k", "2"), ("depth", "5"), ("trec.matching", matcher)]);
        let ranking = terrier::searcher(&INDEX, &home).and_then(|searcher| searcher.search("a b b w1 c7"));
        ranking.map(|ranking| ranking.hits).map_err(|error| error.to_string())
    };
    let pruned = outcome("daat.Full");
    assert_eq!(pruned, outcome("Exhaustive"));
    assert!(pruned.iter().flatten().all(|hit| hit.score.is_finite()));
}

fn queries(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let home = home(&[("matching.retrieved_set_size", "5")]);
    let searcher = terrier::searcher(&INDEX, &home).unwrap();
    for syntax in [Syntax::Plain, Syntax::Classic, Syntax::Matchop, Syntax::Weighted, Syntax::Solr] {
        let hits = searcher.rank(&Topic::unnamed(&text, syntax)).map(|ranking| ranking.hits).unwrap_or_default();
        assert!(hits.iter().all(|hit| hit.score.is_finite()));
    }
    if let Ok(searcher) = crate::Searcher::new(&INDEX, &[("pipeline", &text)]) {
        let _ = searcher.search("a b w1");
    }
    let ranker = terrier::plain_ranker(&INDEX, &home.properties).unwrap();
    let page = Selection { query: text.into(), rows: 5, ..Selection::default() }.page(&ranker);
    assert!(page.iter().flat_map(|page| &page.hits).all(|hit| hit.score.is_finite()));
}

/// One that loads must also load from what an index saves of it.
fn morphlines(bytes: &[u8]) {
    let as_commands = [b"morphlines : [{ commands : [", bytes, b"] }]"].concat();
    for file in [bytes, &as_commands] {
        if let Ok(morphline) = Morphline::load(&saved("morphline.conf", file), "") {
            let json = serde_json::to_string(&morphline).unwrap();
            serde_json::from_str::<Morphline>(&json).unwrap();
        }
    }
}

fn lzw(bytes: &[u8]) {
    let stream = [&[0x1f, 0x9d], bytes.strip_prefix(&[0x1f, 0x9d]).unwrap_or(bytes)].concat();
    let _ =
        decompress(Box::new(Cursor::new(stream))).and_then(|reader| reader.take(1 << 20).read_to_end(&mut Vec::new()));
}

/// Each four bytes name a section, a place in it, and a new value. Checksums are then made to fit, so
/// that the damage reaches the decoders. The `fst` crate's own sections are left alone.
fn segments(edits: &[u8]) {
    let [manifest, mut segment] = FILES.clone();
    let size_at =
        |from_end: usize| u64::from_le_bytes(*segment[segment.len() - from_end..].first_chunk().unwrap()) as usize;
    let data = size_at(28);
    let directory_at = segment.len() - 28 - size_at(20);
    let directory: serde_json::Value = serde_json::from_slice(&segment[directory_at..segment.len() - 28]).unwrap();
    let extent = |section: &serde_json::Value| [1, 2].map(|part| section[part].as_u64().unwrap() as usize);
    let sections = directory["sections"].as_array().unwrap().iter().filter(|section| section[0] != "lexicon.terms");
    let extents: Vec<[usize; 2]> = sections.map(extent).filter(|[start, end]| start < end).collect();
    for &[section, low, high, value] in edits.as_chunks().0.iter().take(16) {
        let [start, end] = extents[usize::from(section) % extents.len()];
        segment[start + usize::from(u16::from_le_bytes([low, high])) % (end - start)] = value;
    }
    let checksums: Vec<u8> =
        segment[..data].chunks(4096).flat_map(|page| crc32fast::hash(page).to_le_bytes()).collect();
    segment[data..directory_at].copy_from_slice(&checksums);

    let Ok(index) = open(&manifest, &segment) else { return };
    let _ = index.check();
    for (model, query) in
        [("BM25", "a b w1 c7"), ("BM25F", "b w2"), ("DPH", "\"b c\" +w3 title:a"), ("PL2", "w4 b qe:on")]
    {
        let home = home(&[("trec.model", model), ("matching.retrieved_set_size", "3")]);
        let ranking = terrier::searcher(&index, &home)
            .and_then(|searcher| searcher.rank(&Topic::unnamed(query, Syntax::Classic)));
        for hit in ranking.map(|ranking| ranking.hits).unwrap_or_default() {
            let _ = index.docno(hit.doc);
            let _ = index.stored(hit.doc);
        }
    }
    let _ = index.document_postings(DocId(299));
    let _ = index.find("1250");
}
