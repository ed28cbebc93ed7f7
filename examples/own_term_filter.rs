//! A term filter of your own. Once it is registered, its name works wherever a built-in filter's does.
//!
//!     cargo run --example own_term_filter
//!
//! With arguments, this program is the whole command line:
//!
//!     cargo run --example own_term_filter -- batchindexing docs -Dtermpipelines=Stopwords,American

use std::process::ExitCode;

use patterdale::{Analysis, Bm25, Document, Index, Indexing, Retrieve, Stage, register};

/// Writes "harbour" as "harbor", and drops single letters. Returns whether to keep the term.
fn american(term: &mut String) -> bool {
    if let Some(stem) = term.strip_suffix("our")
        && stem.len() >= 3
    {
        *term = format!("{stem}or");
    }
    term.chars().count() > 1
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    register::term_filter("American", american)?;
    if std::env::args_os().len() > 1 {
        return Ok(patterdale::cli::main(std::env::args_os()).into());
    }

    let mut indexing = Indexing::default();
    let term_filters = vec!["Stopwords".into(), "American".into()];
    indexing.schema.analysis = Analysis { term_filters, ..Analysis::default() };

    let folder = tempfile::tempdir()?;
    let texts = [("d1", "Boats in the harbour"), ("d2", "Sheep on the fell"), ("d3", "Herons by the lake")];
    let documents = texts.map(|(id, text)| Document::default().with("id", id).with("text", text));
    let index = Index::create(folder.path(), indexing, documents)?;

    // The index records the filter's name, so queries pass through it too.
    let retrieve = Retrieve::new(&index, Bm25::default());
    for word in ["harbor", "harbour"] {
        let rows = retrieve.search(word)?.rows()?;
        println!("{word}: {rows:.2?}");
        assert_eq!(rows.len(), 1);
    }
    Ok(ExitCode::SUCCESS)
}
