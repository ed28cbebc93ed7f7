//! Indexes some documents, searches them, changes them, and searches again.
//!
//!     cargo run --example index_and_search

use patterdale::{Bm25, Change, Document, Index, IndexWriter, Indexing, Location, Query, Ranking, Result, Searcher};

fn document(id: &str, text: &str) -> Document<'static> {
    Document::default().with("id", id).with("text", text).into_owned()
}

/// The docnos that `text` retrieves, best first.
fn search(index: &Index, text: &str) -> Result<Vec<String>> {
    let model = Bm25 { b: 0.4, ..Bm25::default() };
    let searcher = Searcher::new(index, Ranking::new(model));
    let hits = searcher.search(&Query::plain(text))?;
    hits.iter().map(|hit| index.docno(hit.doc)).collect()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let location = Location::new(folder.path().into(), "data")?;
    IndexWriter::create(&location, Indexing::default())?;
    let writer = IndexWriter::open(&location)?;

    writer.submit(vec![
        Change::Add(document("d1", "Herons fish in the lake")),
        Change::Add(document("d2", "Boats cross the lake")),
        Change::Add(document("d3", "Sheep graze on the fell")),
    ])?;
    let before = writer.commit()?;
    println!("boat: {:?}", search(&before, "boat")?);

    writer.submit(vec![Change::Delete("d2".into()), Change::Add(document("d4", "A boat for hire"))])?;
    let after = writer.commit()?;
    println!("boat, after the changes: {:?}", search(&after, "boat")?);

    // An `Index` is one commit, which later changes do not reach.
    assert_eq!(search(&before, "boat")?, ["d2"]);
    assert_eq!(search(&after, "boat")?, ["d4"]);
    Ok(())
}
