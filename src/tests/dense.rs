//! Dense search against dot products worked out here, after any history.

use std::collections::BTreeMap;

use proptest::prelude::*;
use serde_json::json;

use super::built::{add, append, given, writer};
use crate::config::Home;
use crate::index::Index;
use crate::pipeline::rank_group;
use crate::{Change, Searcher, Syntax, Topic, terrier};

/// Numbers from -1 to 1 that depend only on the seed.
fn numbers(seed: u64) -> impl Iterator<Item = f32> {
    let mixed = move |place: u64| (seed << 16 | place).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (1..).map(move |place| {
        ((mixed(place) ^ mixed(place) >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 40) as f32 / 8_388_608.0 - 1.0
    })
}

fn vector(shape: u8, dimensions: usize, seed: u64) -> Vec<f32> {
    let shaped = |(place, value): (usize, f32)| match shape {
        0 => value,
        1 => 1.0 + value / 100.0,
        2 => value.round(),
        3 => value * [1e-42, 1e-20, 1.0, 1e14][seed as usize % 4],
        _ if place == 0 => value * 100.0,
        _ => value.powi(9),
    };
    numbers(seed).take(dimensions).enumerate().map(shaped).collect()
}

fn check(index: &Index, alive: &BTreeMap<String, Vec<f32>>, topics: &[Topic], depth: usize) {
    let rows = |matching: &str, together: bool| {
        let searcher =
            Searcher::new(index, &[("wmodel", "Dense"), ("matching", matching), ("depth", &depth.to_string())])
                .unwrap();
        let groups = topics.chunks(if together { topics.len() } else { 1 });
        let rankings = groups.flat_map(|group| rank_group(&searcher, group, usize::MAX).unwrap());
        Vec::from_iter(rankings.map(|ranking| ranking.rows().unwrap()))
    };
    let expected = rows("Exhaustive", false);
    assert_eq!(rows("daat.Full", false), expected);
    assert_eq!(rows("daat.Full", true), expected);
    for (topic, rows) in topics.iter().zip(expected) {
        let products = |own: &Vec<f32>| {
            Vec::from_iter(own.iter().zip(topic.vector.as_ref().unwrap()).map(|(&a, &b)| f64::from(a) * f64::from(b)))
        };
        let is_allowed = |docno: &String| topic.syntax == Syntax::Plain || docno.ends_with(['0', '5']);
        let mut best =
            Vec::from_iter(alive.iter().filter(|(docno, _)| is_allowed(docno)).map(|(_, own)| products(own)));
        best.sort_by(|a, b| b.iter().sum::<f64>().total_cmp(&a.iter().sum()));
        assert_eq!(rows.len(), best.len().min(depth));
        for ((docno, score), at_that_rank) in rows.iter().zip(best) {
            assert!(is_allowed(docno));
            for parts in [products(&alive[docno]), at_that_rank] {
                assert!(
                    (score - parts.iter().sum::<f64>()).abs()
                        <= 1e-12 * parts.iter().map(|part| part.abs()).sum::<f64>()
                );
            }
        }
    }
}

proptest! {
    #![proptest_config(crate::seeded(25))]

    #[test]
    fn the_scan_finds_what_scoring_everything_does(
        shape in 0..5u8,
        dimensions in prop::sample::select(vec![1, 3, 32, 45, 130]),
        batches in prop::collection::vec((0..400u64, 1..400u64, any::<bool>()), 1..4),
        shards in 0..3usize,
        depth in 1..40usize,
    ) {
        let folder = tempfile::tempdir().unwrap();
        let [size, shards] = [dimensions, shards].map(|count| count.to_string());
        let home = Home::new(folder.path(), given(&[("dense.dimensions", &size), ("indexing.shards", &shards)]));
        let writer = writer(&home);
        let mut alive = BTreeMap::new();
        let topic = |seed: u64| {
            let (text, syntax) = if seed.is_multiple_of(3) { ("+fifth", Syntax::Classic) } else { ("", Syntax::Plain) };
            Topic { syntax, vector: Some(vector(shape, dimensions, 1 << 30 | seed)), ..Topic::new(&seed.to_string(), text) }
        };
        let topics = Vec::from_iter((0..6).map(topic));
        for (turn, (first, count, is_built)) in (0..).zip(batches) {
            let objects = Vec::from_iter((first..first + count).map(|number| {
                let own = vector(shape, dimensions, 1000 * turn + number % 300);
                alive.insert(format!("d{number}"), own.clone());
                json!({"id": format!("d{number}"), "text": if number % 5 == 0 { "fifth" } else { "other" }, "vector": own})
            }));
            if is_built {
                append(&home, &objects, turn == 1);
            } else {
                writer.submit(objects.iter().map(add).collect()).unwrap();
            }
            let gone = Vec::from_iter((first..first + count).skip(1).step_by(7).map(|number| format!("d{number}")));
            alive.retain(|docno, _| !gone.contains(docno));
            writer.submit(gone.into_iter().map(Change::Delete).collect()).unwrap();
            check(&writer.commit().unwrap(), &alive, &topics, depth);
        }
        let location = terrier::location(&home).unwrap();
        crate::writer::merge_segments(&location, &Default::default()).unwrap();
        let merged = Index::open_at(&location).unwrap();
        merged.check().unwrap();
        check(&merged, &alive, &topics, depth);
    }
}
