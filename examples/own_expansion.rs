//! A stage of your own that changes the query, for the stages after it.
//!
//!     cargo run --example own_expansion
//!
//! With arguments, this program is the whole command line:
//!
//!     cargo run --example own_expansion -- batchretrieval -t topics --pipeline 'Synonyms >> retrieve(BM25)'

use std::process::ExitCode;

use patterdale::{Bm25, Index, Indexing, Ranking, Result, Retrieve, Stage, register};

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/share/sample");
const THESAURUS: [(&str, &str); 2] = [("briny", "ocean"), ("sleeplessness", "insomnia")];

/// Adds the synonyms of the query's words.
struct Synonyms {
    index: Index,
    weight: f64,
}

impl Stage for Synonyms {
    fn apply(&self, mut ranking: Ranking) -> Result<Ranking> {
        // The query is changed in place.
        let query = ranking.query(&self.index)?;
        let held: Vec<String> = query.terms().into_iter().map(|(term, _weight)| term.to_owned()).collect();
        for (word, synonym) in THESAURUS {
            // A query holds terms as the index does, so words are analysed first.
            if self.index.analyse(word).iter().any(|term| held.contains(term)) {
                for term in self.index.analyse(synonym) {
                    query.add_term(&term, self.weight)?;
                }
            }
        }
        Ok(ranking)
    }
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    register::stage("Synonyms", [("synonyms.weight", 0.5)], |index, [weight]| {
        Ok(Synonyms { index: index.clone(), weight })
    })?;
    if std::env::args_os().len() > 1 {
        return Ok(patterdale::cli::main(std::env::args_os()).into());
    }

    let folder = tempfile::tempdir()?;
    let index = Index::from_files(folder.path(), Indexing::default(), &[format!("{SAMPLE}/collection")])?;
    let bm25 = Retrieve::new(&index, Bm25::default()).depth(3);
    let system = Synonyms { index: index.clone(), weight: 1.0 }.then(bm25.clone());
    let rows = system.search("briny")?.rows()?;
    println!("briny: {rows:.2?}");

    assert_eq!(rows.len(), 3);
    assert_eq!(rows, bm25.search("briny ocean")?.rows()?);
    Ok(ExitCode::SUCCESS)
}
