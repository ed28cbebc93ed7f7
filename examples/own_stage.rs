//! A stage of your own. Once it is registered, it can stand anywhere in a pipeline, and its parameter can be tuned.
//!
//!     cargo run --example own_stage
//!
//! With arguments, this program is the whole command line:
//!
//!     cargo run --example own_stage -- tune -t topics --qrels qrels --pipeline 'BM25 >> Coverage' -g coverage.weight=0:4:0.5

use std::process::ExitCode;

use patterdale::{Bm25, Index, Indexing, Ranking, Result, Retrieve, Stage, register};

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/share/sample");

/// Rewards a document for the share of the query's terms that it holds.
struct Coverage {
    index: Index,
    weight: f64,
}

impl Stage for Coverage {
    fn apply(&self, mut ranking: Ranking) -> Result<Ranking> {
        let query = ranking.query(&self.index)?.clone();
        let wanted = query.terms();
        let mut hits = ranking.hits(&self.index)?.to_vec();
        for hit in &mut hits {
            let terms = self.index.document_terms(hit.doc)?;
            let held = wanted.iter().filter(|(wanted, _weight)| terms.iter().any(|(term, _tf)| term == wanted));
            hit.score += self.weight * held.count() as f64 / wanted.len().max(1) as f64;
        }
        // This ranks them again.
        ranking.set_hits(&self.index, hits)?;
        Ok(ranking)
    }
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    register::stage("Coverage", [("coverage.weight", 1.0)], |index, [weight]| {
        Ok(Coverage { index: index.clone(), weight })
    })?;
    if std::env::args_os().len() > 1 {
        return Ok(patterdale::cli::main(std::env::args_os()).into());
    }

    let folder = tempfile::tempdir()?;
    let index = Index::from_files(folder.path(), Indexing::default(), &[format!("{SAMPLE}/collection")])?;
    let first = Retrieve::new(&index, Bm25::default()).depth(5);
    let system = first.clone().then(Coverage { index: index.clone(), weight: 2.0 });
    let before = first.search("spring tides")?.rows()?;
    let after = system.search("spring tides")?.rows()?;
    println!("before: {before:.2?}\nafter:  {after:.2?}");

    assert_eq!(after[0].1, before[0].1 + 2.0);
    Ok(ExitCode::SUCCESS)
}
