//! Times queries inside the process, as the peers' drivers in `compare/drivers` do.
//!
//! `latency INDEX QUERIES DEPTH PASSES [NAME=VALUE]...` prints the seconds that each pass took. A query's
//! time runs from its text to its docnos, and nothing but scratch memory is kept between queries.

use std::hint::black_box;
use std::time::Instant;

use patterdale::{Index, Searcher, Stage, Topic};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [index, queries, depth, passes, settings @ ..] = &arguments[..] else {
        eprintln!("benches/compare/run uses this program; there is nothing to time without an index");
        return Ok(());
    };
    let mut properties = vec![("matching.retrieved_set_size", depth.as_str())];
    properties.extend(settings.iter().filter_map(|setting| setting.split_once('=')));
    let index = Index::open(index)?;
    let topics = Topic::read(queries)?;
    let searcher = Searcher::new(&index, &properties)?;
    for _ in 0..passes.parse()? {
        let started = Instant::now();
        for topic in &topics {
            black_box(searcher.rank(topic)?.docnos()?);
        }
        println!("pass\t{}", started.elapsed().as_secs_f64());
    }
    Ok(())
}
