//! Joins stages into systems, runs topics through them, and evaluates the runs.
//!
//!     cargo run --example compare_systems

use patterdale::pipeline::{Fuse, Fusion, Rescore};
use patterdale::{Bm25, Expand, Expansion, Index, Indexing, Model, Qrels, Retrieve, Stage, Topic, evaluate};

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/share/sample");

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let index = Index::from_files(folder.path(), Indexing::default(), &[format!("{SAMPLE}/collection")])?;
    let topics = Topic::read(format!("{SAMPLE}/topics.trec"))?;
    let qrels = Qrels::read(format!("{SAMPLE}/qrels"))?;

    let bm25 = Retrieve::new(&index, Bm25::default());
    let rm3 = Expand::new(&index, Expansion::Rm3 { lambda: 0.5 }).documents(5);
    let expanded = bm25.clone().then(rm3).then(bm25.clone());
    let pl2 = Model::named(&index, "PL2", &[("c", "2")])?;
    let rescored = bm25.clone().depth(20).then(Rescore::new(&index, pl2));
    let fused = Fuse::new(Fusion::ReciprocalRank { k: 60.0 }).with(expanded.clone(), 1.0).with(rescored.clone(), 1.0);

    let systems: [(&str, &dyn Stage); 4] =
        [("bm25", &bm25), ("expanded", &expanded), ("rescored", &rescored), ("fused", &fused)];
    for (name, system) in systems {
        let run = system.run(&topics)?;
        run.write(folder.path().join(format!("{name}.res")), name)?;
        let measured = evaluate(&run, &qrels, &["AP", "nDCG@10"])?;
        println!("{name:10} AP {:.4}  nDCG@10 {:.4}", measured[0].overall, measured[1].overall);
        assert_eq!(measured[0].by_topic.len(), topics.len());
    }
    Ok(())
}
