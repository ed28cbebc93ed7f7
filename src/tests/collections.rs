//! A collection after any history, against plain twins: a fresh build, exhaustive scoring, and each document by itself.

use std::collections::BTreeMap;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::built::{add, properties};
use super::corpus::{Random, word};
use crate::config::Home;
use crate::document::Document;
use crate::index::Index;
use crate::monitor::MemoryDocument;
use crate::select::{FieldFacet, Selection};
use crate::solr::{self, Defaults, Purpose};
use crate::writer::{Change, IndexWriter, reading_of_updates};
use crate::{seeded, terrier};

fn prose(random: &mut Random, most: usize) -> String {
    let own = |random: &mut Random| if random.below(6) == 0 { "the".into() } else { word(random.skewed(12)) };
    Vec::from_iter((0..random.below(most)).map(|_| own(random))).join(" ")
}

fn document(random: &mut Random) -> Value {
    json!({
        "id": format!("d{}", random.below(1500)),
        "title_t": prose(random, 6),
        "story_txt_en": prose(random, 90),
        "notes": [prose(random, 5), "x".to_owned() + &prose(random, 5)],
        "tag_ss": Vec::from_iter((0..random.below(4)).map(|_| word(random.skewed(30)))),
        "year_i": random.below(40),
    })
}

fn query(random: &mut Random) -> String {
    let clause = |random: &mut Random| {
        let [first, second] = [(); 2].map(|()| word(random.skewed(12)));
        let field = ["title_t", "story_txt_en", "notes"][random.below(3)];
        match random.below(9) {
            0 => format!(r#"{field}:"{first} {second}""#),
            1 => format!(r#"{field}:"{first} the {second}"~{}"#, random.below(2)),
            2 => format!("({field}:{first} AND title_t:{second})"),
            3 => format!("tag_ss:{first}"),
            4 => format!("year_i:[{} TO 30]", random.below(30)),
            5 => first,
            _ => format!("{}{field}:{first}", ["", "", "+", "-"][random.below(4)]),
        }
    };
    Vec::from_iter((0..=random.below(4)).map(|_| clause(random))).join(" ")
}

fn collection(home: &Home, name: &str, shards: usize) -> IndexWriter {
    let mut settings = terrier::for_collection(home).unwrap();
    settings.shards = shards;
    let collections = terrier::collections(home, &terrier::location(home).unwrap());
    IndexWriter::open_at(&collections.create(name, settings).unwrap()).unwrap()
}

fn ranking(index: &Index, selection: &Selection, settings: &[(&str, &str)]) -> Vec<(String, f64)> {
    let page = selection.page(&terrier::plain_ranker(index, &properties(settings)).unwrap()).unwrap();
    page.hits.iter().map(|hit| (index.docno(hit.doc).unwrap(), hit.score)).collect()
}

proptest! {
    #![proptest_config(seeded(3))]

    #[test]
    fn fields_match_score_and_count_as_their_plain_twins_do(seed: u64) {
        let folder = tempfile::tempdir().unwrap();
        let home = Home::new(folder.path(), properties(&[]));
        let mut random = Random(seed);
        let writer = collection(&home, "changed", 1 + random.below(2));
        let mut survivors = Vec::<Value>::new();
        for count in [1200, 300, 40] {
            let added = Vec::from_iter((0..count).map(|_| document(&mut random)));
            for document in &added {
                survivors.retain(|own| own["id"] != document["id"]);
                survivors.push(document.clone());
            }
            let year = random.below(40);
            survivors.retain(|own| own["year_i"] != year);
            writer.submit(added.into_iter().map(add).chain([Change::DeleteMatching(format!("year_i:{year}"))]).collect()).unwrap();
            writer.commit().unwrap();
        }
        let index = &*writer.commit().unwrap();
        index.check().unwrap();
        let fresh = collection(&home, "fresh", 1);
        fresh.submit(survivors.iter().cloned().map(add).collect()).unwrap();
        let fresh = &*fresh.commit().unwrap();
        prop_assert_eq!((index.vocabulary().unwrap(), fresh.terms().count()), (fresh.vocabulary().unwrap(), index.vocabulary().unwrap() as usize));

        let reading = reading_of_updates(index, index.schema()).unwrap();
        let parsed = Vec::from_iter(survivors.iter().map(|own| reading.parse(&Document::from_json(&own.to_string()).unwrap()).unwrap()));
        let alone = Vec::from_iter(parsed.iter().map(|own| MemoryDocument::new(index, own)));
        for _ in 0..50 {
            let selection = Selection { query: query(&mut random), rows: 1 + random.skewed(60), ..Selection::default() };
            let model = ("wmodel", ["SolrBM25", "SolrBM25", "BM25", "DPH", "QL"][random.below(5)]);
            let pruned = ranking(index, &selection, &[model]);
            prop_assert_eq!(&pruned, &ranking(fresh, &selection, &[model, ("matching", "Exhaustive")]), "{:?} {:?}", selection, model);

            let condition = solr::condition(index, &selection.query, &Defaults::default(), Purpose::Searching).unwrap();
            let matching = Vec::from_iter(survivors.iter().zip(&alone).filter(|(_, own)| own.meets(&condition).unwrap()));
            let page = selection.page(&terrier::plain_ranker(index, &properties(&[model])).unwrap()).unwrap();
            prop_assert_eq!(page.count as usize, matching.len(), "{}", selection.query);
            let mut counts = BTreeMap::<String, u64>::new();
            for (document, _) in matching {
                for tag in std::collections::BTreeSet::from_iter(document["tag_ss"].as_array().unwrap().iter().filter_map(Value::as_str)) {
                    *counts.entry(tag.into()).or_default() += 1;
                }
            }
            let facet = FieldFacet { name: "tag_ss", prefix: "", least_count: 1, is_by_count: false, offset: 0, limit: 100 };
            prop_assert_eq!(facet.count(index, &page.matches).unwrap().values, Vec::from_iter(counts));
        }
    }
}
