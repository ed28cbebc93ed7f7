//! A file format of your own. Once its reader is registered, its name works wherever a built-in format's does.
//!
//!     cargo run --example own_format
//!
//! With arguments, this program is the whole command line:
//!
//!     cargo run --example own_format -- batchindexing -C Notes notes.txt.gz

use std::io::{self, BufRead};
use std::process::ExitCode;

use patterdale::indexing::DocumentSink;
use patterdale::{Bm25, Document, Index, Indexing, Retrieve, Stage, register};

/// Reads lines such as `n1 = Boats in the harbour`. The input is already decompressed.
fn read_notes(input: &mut dyn BufRead, sink: &mut DocumentSink) -> io::Result<()> {
    for (number, line) in (1..).zip(input.lines()) {
        match line?.split_once(" = ") {
            // Keys are read as those of JSON are: `id` or `docno` names the document, and other text is indexed.
            Some((id, text)) => sink.add(number, Document::default().with("id", id).with("text", text))?,
            // This fails the build, with the file and the line, unless it is told to skip bad records.
            None => sink.reject(number, "a note is an id, ' = ' and its text")?,
        }
    }
    Ok(())
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    register::reader("Notes", read_notes)?;
    if std::env::args_os().len() > 1 {
        return Ok(patterdale::cli::main(std::env::args_os()).into());
    }

    let folder = tempfile::tempdir()?;
    let file = folder.path().join("notes.txt");
    std::fs::write(&file, "n1 = Boats in the harbour\nn2 = Sheep on the fell\nn3 = Herons by the lake\n")?;

    let mut indexing = Indexing::default();
    indexing.schema.files.reader = Some("Notes".into());
    let index = Index::from_files(folder.path().join("index"), indexing, &[file])?;

    let rows = Retrieve::new(&index, Bm25::default()).search("heron")?.rows()?;
    let (docno, _score) = &rows[0];
    println!("heron: {docno}");
    assert_eq!(docno, "n3");
    Ok(ExitCode::SUCCESS)
}
