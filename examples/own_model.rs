//! A weighting model of your own. You write its formula once, and it is pruned exactly, as the built-in ones are.
//!
//!     cargo run --example own_model

use patterdale::{Formula, Index, Indexing, Location, Mode, Model, Plan, Query, Ranking, Real, Resources, Searcher};

/// The square root of a term's frequency, times its idf, under pivoted length normalisation.
struct RootTf {
    mean_length: f64,
    /// All that is the same for every posting of the term.
    weight: f64,
}

impl Formula for RootTf {
    /// `R` is a number when a posting is scored, and an interval when bounds are worked out.
    fn score<R: Real>(&self, tf: R, length: R) -> R {
        const SLOPE: f64 = 0.2;
        let normaliser = length / self.mean_length * SLOPE + (1.0 - SLOPE);
        tf.sqrt() / normaliser * self.weight
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let location = Location::new(folder.path().into(), "data")?;
    let sample = concat!(env!("CARGO_MANIFEST_DIR"), "/share/sample/collection/part-1.trec");
    let plan = Plan::of_files(Indexing::default(), vec![sample.into()])?;
    patterdale::build(&plan, &Resources::default(), &location, Mode::Create)?;
    let index = Index::open(&location)?;

    let model = Model::new(|term| {
        let idf = ((term.documents + 1.0) / term.df).ln();
        RootTf { mean_length: term.mean_length, weight: term.weight * idf }
    });
    let mut ranking = Ranking::new(model);
    ranking.depth = 3;
    let query = Query::plain("river water power");
    let hits = Searcher::new(&index, ranking.clone()).search(&query)?;
    for hit in &hits {
        println!("{} {:.4}", index.docno(hit.doc)?, hit.score);
    }

    ranking.exhaustive = true;
    assert_eq!(hits.len(), 3);
    assert_eq!(hits, Searcher::new(&index, ranking).search(&query)?);
    Ok(())
}
