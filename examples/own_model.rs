//! A weighting model of your own. You write its formula once, and it is pruned exactly, as the built-in ones are.
//!
//!     cargo run --example own_model
//!
//! With arguments, this program is the whole command line:
//!
//!     cargo run --example own_model -- tune -t topics --qrels qrels -w RootTf -g root.slope=0:1:0.1

use std::process::ExitCode;

use patterdale::{Formula, Index, Indexing, Model, Real, Retrieve, Stage, register};

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/share/sample");

/// The square root of a term's frequency, times its idf, under pivoted length normalisation.
struct RootTf {
    slope: f64,
    mean_length: f64,
    /// All that is the same for every posting of the term.
    weight: f64,
}

impl Formula for RootTf {
    /// `R` is a number when a posting is scored, and an interval when bounds are worked out.
    fn score<R: Real>(&self, tf: R, length: R) -> R {
        let normaliser = length / self.mean_length * self.slope + (1.0 - self.slope);
        tf.sqrt() / normaliser * self.weight
    }
}

fn root_tf(slope: f64) -> Model {
    Model::new(move |term| {
        let idf = ((term.documents + 1.0) / term.df).ln();
        RootTf { slope, mean_length: term.mean_length, weight: term.weight * idf }
    })
}

fn main() -> Result<ExitCode, Box<dyn std::error::Error>> {
    register::model("RootTf", [("root.slope", 0.2)], |[slope]| root_tf(slope))?;
    if std::env::args_os().len() > 1 {
        return Ok(patterdale::cli::main(std::env::args_os()).into());
    }

    let folder = tempfile::tempdir()?;
    let index = Index::from_files(folder.path(), Indexing::default(), &[format!("{SAMPLE}/collection")])?;
    let retrieve = Retrieve::new(&index, root_tf(0.2)).depth(3);
    let rows = retrieve.search("river water power")?.rows()?;
    for (docno, score) in &rows {
        println!("{docno} {score:.4}");
    }

    assert_eq!(rows.len(), 3);
    assert_eq!(rows, retrieve.exhaustive().search("river water power")?.rows()?);
    Ok(ExitCode::SUCCESS)
}
