//! Readers that a program registers. This test program has them, and the `patterdale` command does not.

use std::io::{self, BufRead, Write};
use std::sync::Once;

use patterdale::indexing::{Counters, DocumentSink, Mode, Resources, index_files};
use patterdale::{Document, Error, Indexing, Result, register};

use crate::home::Home;

fn read_notes(input: &mut dyn BufRead, sink: &mut DocumentSink) -> io::Result<()> {
    // Careless on purpose: it takes a failed read for the end.
    for (number, line) in (1..).zip(input.lines().map_while(io::Result::ok)) {
        assert_ne!(line, "panic");
        if line == "give up" {
            return Err(io::Error::other("it gave up"));
        }
        match line.split_once(" = ") {
            Some((id, text)) => sink.add(number, Document::default().with("id", id).with("text", text))?,
            None => sink.reject(number, "this is no note")?,
        }
    }
    Ok(())
}

fn by_notes() -> Indexing {
    static REGISTER: Once = Once::new();
    REGISTER.call_once(|| register::reader("Notes", read_notes).unwrap());
    let mut indexing = Indexing::default();
    indexing.schema.files.reader = Some("Notes".into());
    indexing
}

fn build(home: &Home, files: &[&str], indexing: Indexing) -> Result<Counters> {
    let mut resources = Resources::default();
    resources.memory = 16 << 20;
    let paths = Vec::from_iter(files.iter().map(|name| home.path(name)));
    index_files(home.path("own"), indexing, &paths, Mode::Overwrite, &resources)
}

struct Silence;

impl log::Log for Silence {
    fn enabled(&self, _: &log::Metadata) -> bool {
        false
    }

    fn log(&self, _: &log::Record) {}

    fn flush(&self) {}
}

/// Runs the command line in this process, which has the reader.
fn command(home: &Home, line: &str) {
    by_notes();
    // The command's own logger would print every later test's messages.
    let _ = log::set_logger(&Silence);
    let in_home = format!("-Dterrier.home={}", home.path("").display());
    let word = |word: &str| word.strip_prefix('@').map_or(word.into(), |name| home.path(name).into_os_string());
    let arguments = ["patterdale".into(), in_home.into()].into_iter().chain(line.split(' ').map(word));
    assert_eq!(patterdale::cli::main(arguments), 0, "{line}");
}

fn notes(numbers: std::ops::Range<usize>, separator: &str) -> String {
    numbers.map(|number| format!("n{number}{separator}boat w{} w{}\n", number % 97, number % 13)).collect()
}

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_reader_gives_the_index_that_a_built_in_format_does() {
    let home = Home::new();
    home.write("a.gz", gzip(&notes(0..20_000, " = ")));
    home.write("empty", "");
    home.write("README", "These are notes.");
    home.write("b", format!("\u{feff}{}", notes(20_000..20_100, " = ")));
    home.write("all.tsv", notes(0..20_100, "\t")).run("batchindexing all.tsv -I usual");
    let files = ["a.gz", "empty", "README", "b"];
    let counters = build(&home, &files, by_notes()).unwrap();
    assert_eq!((counters.documents, counters.empty_files), (20_100, 2));
    assert!(home.segment("own") == home.segment("usual"));

    command(&home, "batchindexing -C Notes -I @named @a.gz @empty @README @b");
    assert!(home.segment("named") == home.segment("usual"));
}

#[test]
fn a_reader_gets_text_in_utf_8() {
    let home = Home::new();
    let mut indexing = by_notes();
    indexing.schema.files.encoding = "ISO-8859-1".into();
    build(home.write("latin", b"n1 = caf\xe9\n"), &["latin"], indexing).unwrap();
    assert_eq!(home.matches("café", "-I own"), "n1");
}

#[test]
fn no_fault_of_a_file_or_its_reader_passes_in_silence() {
    let home = Home::new();
    let whole = gzip(&notes(0..5000, " = "));
    let cases: [(&[u8], &str); 5] = [
        (b"n1 = boat\nhill\n", "notes:2: this is no note"),
        (b"n1 = boat\nn 2 = hill\n", "notes:2: the docno 'n 2' has white space"),
        (b"n1 = boat\ngive up\n", "cannot be read past here (it gave up)"),
        (b"n1 = boat\npanic\n", "its reader panicked"),
        (&whole[..whole.len() - 4], "cannot be read past byte"),
    ];
    for (contents, mention) in cases {
        let error = build(home.write("notes", contents), &["notes"], by_notes()).unwrap_err().to_string();
        assert!(error.contains(mention), "{error}");

        let counters = build(&home, &["notes"], Indexing { skip_bad: true, ..by_notes() }).unwrap();
        assert_eq!(counters.bad_records + counters.unreadable_files, 1, "{mention}");
        assert!(home.read("own/data.skipped.tsv").contains(mention.trim_start_matches("notes:2: ")));
    }

    let error = build(home.write("notes", "n1 = boat\nn2 = hill\nn1 = lake\n"), &["notes"], by_notes()).unwrap_err();
    let Error::DuplicateDocno { at, earlier: Some(earlier), .. } = error else { panic!("{error}") };
    assert_eq!((earlier.line, at.line), (1, 3));
}

#[test]
fn an_index_records_its_reader_and_needs_it_only_to_read_files() {
    let home = Home::new();
    home.write("first", "n1 = red boat\nn2 = hill\n").write("second", "n3 = blue boat\n");
    build(&home, &["first"], by_notes()).unwrap();

    home.refuses("batchindexing -I own --append second", &["Notes, a reader that this program lacks", "registers it"]);
    home.refuses("batchindexing -I other -C Notes second", &["unknown collection class 'Notes'"]);
    home.write("phrase", "1\t\"red boat\"\n").refuses("batchretrieval -I own -t phrase -s", &["-b -C Notes"]);

    command(&home, "batchindexing -I @own --append @second");

    home.write("third", "n4\tgrey boat\n").run("batchindexing -I own --append -C TsvCollection third");
    home.run("delete -I own n1");
    assert_eq!(home.matches("boat", "-I own"), "n3 n4");
}

#[test]
fn a_name_has_one_meaning() {
    let home = Home::new();
    let mut indexing = by_notes();
    indexing.schema.files.reader = Some("Notez".into());
    let error = build(home.write("notes", ""), &["notes"], indexing).unwrap_err();
    assert!(error.to_string().contains("Notez"), "{error}");
    for taken in ["Notes", "CsvCollection"] {
        assert!(register::reader(taken, read_notes).unwrap_err().to_string().contains("already a reader"));
    }
}
