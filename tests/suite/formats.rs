//! Every format, in the many forms that it is saved in.

use std::io::Write;
use std::process::Stdio;

use crate::corpus::{Corpus, word};
use crate::home::{FISH, Home, ROOT};

const FORMATS: [&str; 7] = ["trec", "jsonl", "json", "tsv", "csv", "xml", "warc"];
const DOCUMENTS: &str =
    "d1\tTITLE\tred fish\nd1\tELSE\tcafé boat quot\nd2\tELSE\t東 東京 京 river\nd3\tTITLE\thill\nd3\tELSE\ttwo line\n";

fn sample(format: &str) -> Vec<u8> {
    std::fs::read(format!("{ROOT}/tests/forms/docs.{format}")).unwrap()
}

/// The docno, the fields and the terms of each row that `--dry-run` printed.
pub fn terms_in(printed: &str) -> String {
    let rows = printed.lines().map(|row| row.rsplit_once('\t').unwrap().0);
    rows.filter(|row| !row.contains("\t=")).map(|row| format!("{row}\n")).collect()
}

/// What `--dry-run` prints for a file whose name says nothing, or the error.
pub fn read(contents: impl AsRef<[u8]>, options: &str) -> String {
    let home = Home::new();
    let (succeeded, printed, log) = home.write("docs", contents).attempt(&format!("bi --dry-run docs {options}"));
    assert_eq!(home.list(""), ["docs"]);
    if succeeded { terms_in(&printed) } else { log }
}

fn compressed(name: &str, bytes: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    let mut encoder: Box<dyn std::io::Write> = match name {
        "a.gz" => Box::new(flate2::write::GzEncoder::new(&mut out, flate2::Compression::default())),
        "a.bz2" => Box::new(bzip2::write::BzEncoder::new(&mut out, bzip2::Compression::default())),
        "a.xz" => {
            Box::new(lzma_rust2::XzWriter::new(&mut out, lzma_rust2::XzOptions::with_preset(1)).unwrap().auto_finish())
        }
        _ => {
            let mut encoder = zstd::Encoder::new(&mut out, 0).unwrap();
            encoder.include_checksum(true).unwrap();
            Box::new(encoder.auto_finish())
        }
    };
    encoder.write_all(bytes).unwrap();
    drop(encoder);
    out
}

#[test]
fn each_format_gives_the_same_documents_however_it_is_saved() {
    for format in FORMATS {
        let mut forms = vec![sample(format)];
        forms.extend(["a.gz", "a.bz2", "a.xz", "a.zst"].map(|name| {
            let halves = forms[0].split_at(50);
            [halves.0, halves.1].map(|half| compressed(name, half)).concat()
        }));
        forms.push(compressed("a.gz", &forms[1]));
        if let Ok(text) = String::from_utf8(sample(format)) {
            let changed = [
                text.replace('\n', "\r\n"),
                text.replace('\n', "\r"),
                format!("\u{feff}{text}"),
                format!("\n\n{text}\n\n"),
                text.trim().into(),
            ];
            forms.extend(changed.map(String::into_bytes));
            forms.extend(
                [u16::to_le_bytes, u16::to_be_bytes]
                    .map(|order| format!("\u{feff}{text}").encode_utf16().flat_map(order).collect()),
            );
            assert_eq!(
                read(encoding_rs::GB18030.encode(&text).0, "-F TITLE,ELSE -Dtrec.encoding=GB18030"),
                DOCUMENTS,
                "{format}"
            );
        }
        for (number, form) in forms.iter().enumerate() {
            assert_eq!(read(form, "-F TITLE,ELSE"), DOCUMENTS, "{format}, form {number}");
        }
    }
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    for format in ["trec", "jsonl", "json", "csv", "xml", "warc"] {
        let bytes = sample(format);
        let message = read(&bytes[..bytes.len() - if format == "csv" { 3 } else { 14 }], "");
        assert!(message.contains("error: docs:"), "{format}: {message}");
    }
    for ending in ["a.gz", "a.bz2", "a.xz", "a.zst"] {
        let bytes = compressed(ending, &sample("tsv"));
        for kept in [bytes.len() - 1, bytes.len() / 2, 12] {
            assert!(read(&bytes[..kept], "").contains("truncated"), "{ending}, {kept}: {}", read(&bytes[..kept], ""));
        }
    }
    assert!(read("[{\"id\": 1, \"text\": \"a\"},\n", "").contains("before its array does"));
    assert!(read(format!("{FISH}<DO"), "").contains("docs:6: the file ends inside a tag"));
}

#[test]
fn large_files_give_one_index_whatever_their_format_and_wherever_batches_end() {
    let corpus = Corpus::new(0, 9000, 3000, 300);
    let rows = |row: &dyn Fn(&str, &str) -> String| -> String {
        corpus
            .0
            .iter()
            .map(|doc| row(&doc.docno, &doc.words.iter().map(|&number| word(number) + " ").collect::<String>()))
            .collect()
    };
    let index = |text: String| {
        assert!(text.len() > 600_000);
        Home::indexing(text, "-p 2 -Dindexing.memory=16Mi").segment("var/index")
    };
    let warc = |version: &str, error: usize| {
        rows(&|id, text| {
            format!(
                "WARC/{version}\nWARC-Type: response\nWARC-TREC-ID: {id}\nContent-Length: {}\n\n{text}\n\n",
                text.len().saturating_sub(error)
            )
        })
    };
    let expected = index(Corpus::trec(&corpus.0));
    for (number, text) in [
        rows(&|id, text| format!("{id}\t{text}\n")),
        rows(&|id, text| format!("{{\"id\": \"{id}\", \"contents\": \"{text}\"}}\n")),
        format!(
            "[{}]",
            rows(&|id, text| format!("{{\"id\": \"{id}\",\n\"text\": \"}}{text}\"}},")).trim_end_matches(',')
        ),
        format!("id;text\n{}", rows(&|id, text| format!("{id};\"\n{text};\"\n"))),
        format!("<all>{}</all>", rows(&|id, text| format!("<row id='{id}'><p>{text}</p></row>"))),
        warc("1.0", 0),
        warc("0.18", 3),
    ]
    .into_iter()
    .enumerate()
    {
        assert!(index(text) == expected, "format {number}");
    }
}

#[test]
fn keys_and_columns_are_chosen_as_their_publishers_meant() {
    for (contents, options, expected) in [
        (r#"{"id": "a", "contents": "fish", "title": "boat"}"#, "", "a\t-\tfish\n"),
        (r#"{"pid": "p", "docid": "d", "passage": "fish", "spans": "boat"}"#, "", "p\t-\tfish\n"),
        (r#"{"doc_id": "a", "title": "red", "body": "fish", "marked_up_doc": "boat"}"#, "", "a\t-\tred fish\n"),
        (r#"{"id": "a", "contents": [{"content": "<em>fish</em>", "mime": "boat"}, null]}"#, "", "a\t-\tfish\n"),
        (
            r#"{"key": 7, "a": {"b": "fish", "c": "no"}, "d": "no"}"#,
            "-Drecords.id=key -Drecords.text=a.b",
            "7\t-\tfish\n",
        ),
        (
            "{\"delete\": {\"status\": 1}}\n{\"id\": 1e3, \"id_str\": \"9\", \"text\": \"fi\\ud83d\", \"filter_level\": \"low\", \"extended_tweet\": {\"full_text\": \"fish\"}}",
            "-F TEXT",
            "9\tTEXT\tfish\n",
        ),
        ("{\"id\": 1, \"t\": \"fish\"}{\"id\": 2, \"t\": \"boat\"}\n", "", "1\t-\tfish\n2\t-\tboat\n"),
        ("a\thttp://x\tred\tfish\n", "-Drecords.columns=docno,url,title,text -F TITLE", "a\tTITLE\tred\na\t-\tfish\n"),
        ("sep=;\n;ID;Text\n0;a;fish\n;;\n;ID;Text\n1;b;boat;\n", "", "a\t-\tfish\nb\t-\tboat\n"),
        (
            "<add><doc><field name='id'>a</field><field name='title'>fish</field></doc></add>",
            "-F TITLE",
            "a\tTITLE\tfish\n",
        ),
        (
            "<posts><row Id='1' Body='fish'/><row Id='2' Body='&lt;em&gt;boat&lt;/em&gt;'/></posts>",
            "",
            "1\t-\tfish\n2\t-\tboat\n",
        ),
        ("id\ttext\na\t\"red\nfish\"\n", "-C CsvCollection", "a\t-\tred fish\n"),
        ("id,text\ra,\"red\nfish\"\rb,boat\r", "", "a\t-\tred fish\nb\t-\tboat\n"),
        (
            "<PubmedArticleSet><a><MedlineCitation><PMID>1</PMID>fish</MedlineCitation></a><DeleteCitation><PMID>7</PMID><PMID>8</PMID></DeleteCitation></PubmedArticleSet>",
            "",
            "1\t-\tfish\n",
        ),
        (
            "<mediawiki><page><title>red</title><id>1</id><revision><id>9</id><comment>typo</comment><text>fish</text></revision></page></mediawiki>",
            "",
            "1\t-\tred fish\n",
        ),
        (
            "<?xml?><article><title>red</title><sec id='a'>fish</sec><sec id='b'>boat</sec></article>",
            "",
            "docs\t-\tred fish boat\n",
        ),
        ("1.\tred\n2.\tfish\n", "", "docs\t-\t1 red 2 fish\n"),
        ("<r><p n='1'><a>fish</a><b>boat</b></p></r>", "-Dxml.doctag=p -Dxml.idtag=p.n -Dxml.terms=b", "1\t-\tboat\n"),
    ] {
        assert_eq!(read(contents, options), expected, "{contents}");
    }
    for (contents, options, mention) in [
        (
            r#"{"name": "a", "text": "fish"}"#,
            "",
            "docs:1: this record has no docno, id, _id or doc_id (it has name, text)",
        ),
        (r#"{"id": "a", "text": "fish"}"#, "-Drecords.text=txet", "did you mean 'text'"),
        ("a\tfish\nb\tred\nboat\nc\thill\nd\twall\n", "", "docs:3: the line 'boat' has no tab"),
        ("id,text\na,red, fish\n", "", "docs:2: this row has 3 cell(s)"),
        ("id,text\na,\"red\nb,boat\nc,\"hill\"\n", "", "docs:2: up to line 4, a quotation mark"),
        ("name\ttext\na\tfish\n", "", "set records.id"),
        ("a\tfish\nb\tred\rc\tboat\n", "", "docs:2: a line ends in CR alone"),
        ("<all><a id='1'>fish</a>\n<b><id>2</id><t>boat</t></b></all>", "", "docs:2: this <b> has an id and text"),
        (r#"{"data": {"id": "a"}}"#, "", "(it has data.id)"),
        ("PK\x03\x04", "", "zip archive"),
    ] {
        assert!(read(contents, options).contains(mention), "{}", read(contents, options));
    }
}

#[test]
fn each_file_is_a_document_unless_records_are_most_of_the_files_or_bytes() {
    let home = Home::new();
    home.write("c/a b.txt", "red <b>fish").write("c/sub/page.html", "<title>Boat</title><style>hill</style>");
    home.write("c/logo.png", b"\x89PNG\0\0")
        .write("c/.DS_Store", "hidden")
        .write("c/README", "<DOC><DOCNO>x</DOCNO></DOC>");
    let (printed, log) = home.run_noisily("bi --dry-run c");
    assert_eq!(
        terms_in(&printed),
        "c/README\t-\tdoc docno x docno doc\nc/a%20b.txt\t-\tred b fish\nc/sub/page.html\t-\tboat\n"
    );
    assert!(log.contains("c/logo.png: no documents"), "{log}");

    let (printed, log) = home.write("c/z", "prose\n".repeat(30_000) + FISH).run_noisily("bi --dry-run c");
    assert!(
        printed.starts_with("d1\t") && printed.lines().count() == 5 && log.contains("a b.txt: no documents"),
        "{printed}{log}"
    );
    let printed = home.run("bi --dry-run c/sub c/z -C SimpleFileCollection -Dfiles.docno=stem");
    assert_eq!(printed.lines().map(|line| line.split('\t').next().unwrap()).collect::<Vec<_>>(), ["page", "z"]);
    Home::new().write("a.docx", "PK\x03\x04").refuses("bi a.docx", &["a.docx:1", "Office"]);
}

#[test]
fn a_list_takes_folders_patterns_and_standard_input_in_a_fixed_order() {
    let home = Home::new();
    for name in
        ["b/corpus.jsonl", "b/queries.jsonl", "b/qrels/test.tsv", "b/dl-2019-queries.tsv", "g/2.x", "g/10.x", "g/3.y"]
    {
        home.write(name, format!("{{\"id\": \"{name}\"}}"));
    }
    let mut command = home.write("etc/collection.spec", "g/*.x\n-\n\"b\"\n").command("bi");
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(&crate::documents::gzip(b"piped\tfish\n")).unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(home.run("indexutil --printmeta"), "g/10.x\ng/2.x\npiped\nb/corpus.jsonl\n");
    home.write("etc/collection.spec", "g\ng/*.z\n")
        .refuses("bi --overwrite", &["collection.spec:2", "matches no file"]);
}

#[test]
fn what_is_skipped_is_counted_and_listed() {
    let home = Home::new();
    let packed = crate::documents::gzip(b"x\tfish\ny\tboat\n");
    home.write("a.tsv", "a\tfish\nb c\tboat\nd\thill\n").write("=b.gz", &packed[..packed.len() - 4]).write("empty", "");
    let (_, log) = home.run_noisily("bi --skip-bad a.tsv =b.gz empty gone");
    for counter in ["bad records: 1", "unreadable files: 2", "files without documents: 1", "data.skipped.tsv"] {
        assert!(log.contains(counter), "{log}");
    }
    let listed = home.read("var/index/data.skipped.tsv");
    let places: Vec<_> = listed.lines().map(|row| row.rsplit_once('\t').unwrap().0).collect();
    assert!(
        places.len() == 5 && places[1] == "a.tsv\t2" && places[2].starts_with("'=b.gz\t") && places[3] == "gone\t1",
        "{listed}"
    );
    home.write("a.tsv", "a\tfish\n").run("bi --overwrite a.tsv");
    assert!(!home.path("var/index/data.skipped.tsv").exists());
}

#[test]
fn dropping_duplicates_gives_the_index_of_the_documents_that_stay() {
    let old = Corpus::new(0, 900, 80, 30).0;
    let new = Corpus::new(3, 1200, 90, 30).0;
    let options = "-b -F TITLE,ELSE --store-text -Dindexing.singlepass.max.documents.flush=100";
    let index = |parts: &[&[_]], more: &str| {
        let home = Home::indexing(
            parts.iter().map(|docs| Corpus::trec(docs)).collect::<String>(),
            &format!("{options} {more}"),
        );
        let listed = std::fs::read_to_string(home.path("var/index/data.skipped.tsv")).unwrap_or_default();
        (home.segment("var/index"), listed.lines().skip(1).count())
    };
    assert!(index(&[&old, &new[650..]], "--duplicates first") == (index(&[&old, &new[900..]], "").0, 250));
    assert!(
        index(&[&old, &new[650..], &new[1190..]], "--duplicates last")
            == (index(&[&old[..650], &new[650..]], "").0, 260)
    );
}
