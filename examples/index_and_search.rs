//! Indexes some documents, searches them, changes them, and searches again.
//!
//!     cargo run --example index_and_search

use patterdale::{Bm25, Change, Document, Index, IndexWriter, Indexing, Result, Retrieve, Stage};

fn document(id: &str, text: &str) -> Document<'static> {
    Document::default().with("id", id).with("text", text).into_owned()
}

/// The docnos that `text` retrieves, best first.
fn search(index: &Index, text: &str) -> Result<Vec<String>> {
    let retrieve = Retrieve::new(index, Bm25 { b: 0.4, ..Bm25::default() });
    let rows = retrieve.search(text)?.rows()?;
    Ok(rows.into_iter().map(|(docno, _score)| docno).collect())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let documents = [
        document("d1", "Herons fish in the lake"),
        document("d2", "Boats cross the lake"),
        document("d3", "Sheep graze on the fell"),
    ];
    let before = Index::create(folder.path(), Indexing::default(), documents)?;
    println!("boat: {:?}", search(&before, "boat")?);

    let writer = IndexWriter::open(folder.path())?;
    writer.submit(vec![Change::Delete("d2".into()), Change::Add(document("d4", "A boat for hire"))])?;
    let after = writer.commit()?;
    println!("boat, after the changes: {:?}", search(&after, "boat")?);

    // An `Index` is one commit, which later changes do not reach.
    assert_eq!(search(&before, "boat")?, ["d2"]);
    assert_eq!(search(&after, "boat")?, ["d4"]);
    Ok(())
}
