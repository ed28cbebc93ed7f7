//! Times queries inside the process, as the peers' drivers in `compare/drivers` do.
//!
//! `latency INDEX QUERIES DEPTH PASSES [NAME=VALUE]...` prints the seconds that each pass took. A query's
//! time runs from its text to its docnos, and nothing but scratch memory is kept between queries.

use std::hint::black_box;
use std::path::Path;
use std::time::Instant;

use patterdale::config::{Home, Properties};
use patterdale::index::{Index, Location};
use patterdale::query::Query;
use patterdale::{terrier, topics};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [index, queries, depth, passes, settings @ ..] = &arguments[..] else {
        eprintln!("benches/compare/run uses this program; there is nothing to time without an index");
        return Ok(());
    };
    let mut properties = Properties::default().with("matching.retrieved_set_size", depth)?;
    for (name, value) in settings.iter().filter_map(|setting| setting.split_once('=')) {
        properties = properties.with(name, value)?;
    }
    let index = Index::open(&Location::from_reference(Path::new(index))?)?;
    let topics = topics::read(&[queries.into()], &terrier::topic_format(&properties)?)?;
    let home = Home::new(Path::new(""), properties);
    let searcher = terrier::searcher(&index, &home)?;
    let mut docnos = Vec::new();
    for _ in 0..passes.parse()? {
        let started = Instant::now();
        for topic in &topics {
            docnos.clear();
            let hits = searcher.search(&Query::plain(&topic.text))?;
            index.prefetch_docnos(hits.iter().map(|hit| hit.doc));
            for hit in hits {
                index.append_docno(hit.doc, &mut docnos)?;
            }
            black_box(&docnos);
        }
        println!("pass\t{}", started.elapsed().as_secs_f64());
    }
    Ok(())
}
