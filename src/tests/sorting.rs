//! Pages that are picked from columns or from a pruned ranking, against putting every match in order.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::built::{self, add, properties};
use super::corpus::{Random, word};
use crate::config::Home;
use crate::select::{Order, Selection};
use crate::writer::Change;
use crate::{Hit, seeded, terrier};

const KEYS: [&str; 8] = ["score", "id", "wide_i", "few_i", "name_s", "tags_ss", "big", "_version_"];

fn document(random: &mut Random) -> Value {
    let name = |random: &mut Random| String::from_iter((0..random.below(4)).map(|_| ['a', 'b'][random.below(2)]));
    let mut document = json!({
        "id": format!("d{}", random.below(3000)),
        "text": Vec::from_iter((0..=random.below(12)).map(|_| word(random.skewed(8)))).join(" "),
        "wide_i": random.below(900) as i64 - 300,
        "few_i": random.below(3),
        "name_s": name(random),
        "tags_ss": Vec::from_iter((0..random.below(3)).map(|_| name(random))),
        "big": (1 << 60) + random.below(900) as u64,
    });
    document[KEYS[2 + random.below(5)]] = Value::Null;
    document
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn every_page_is_that_of_the_whole_order(seed: u64) {
        let folder = tempfile::tempdir().unwrap();
        let mut random = Random(seed);
        let shards = [("indexing.shards", "2")];
        let home = Home::new(folder.path(), properties(&shards[..random.below(2)]));
        let writer = built::writer(&home);
        let first = Vec::from_iter((0..1400).map(|_| document(&mut random)));
        built::append(&home, &first, random.below(2) == 0);
        writer.submit((0..100).map(|_| add(document(&mut random))).collect()).unwrap();
        writer.submit(vec![Change::DeleteMatching("wide_i:[0 TO 99]".into())]).unwrap();
        let index = &*writer.commit().unwrap();
        let ranker = terrier::plain_ranker(index, &properties(&[("wmodel", "BM25")])).unwrap();
        let plain = terrier::plain_ranker(index, &properties(&[("wmodel", "BM25"), ("matching", "Exhaustive")])).unwrap();
        for _ in 0..60 {
            let query = ["*:*", "w3", "w2 w5 w7", "w6 few_i:1", "wide_i:[-50 TO 400]"][random.below(5)];
            let mut keys = Vec::from_iter((0..=random.below(2)).map(|_| KEYS[random.skewed(KEYS.len())]));
            let has_cursor = random.below(2) == 0;
            keys.extend(has_cursor.then_some("id"));
            if !has_cursor && random.below(6) == 0 {
                keys.clear();
            }
            let sort = Vec::from_iter(keys.iter().map(|key| format!("{key} {}", ["desc", "asc"][random.below(2)]))).join(",");
            let mut selection = Selection {
                query: query.into(),
                order: Order::parse(index, &sort).unwrap(),
                start: if has_cursor { 0 } else { random.below(20) },
                rows: 1 + random.skewed(400),
                cursor: has_cursor.then(Vec::new),
                ..Selection::default()
            };
            for _ in 0..if has_cursor { 5 } else { 1 } {
                let page = selection.page(&ranker).unwrap();
                let expected = selection.page(&plain).unwrap();
                prop_assert_eq!(&page.hits, &expected.hits, "{:?}", selection);
                if keys.is_empty() {
                    let place = |hit: &Hit| (-hit.score, index.arrival(hit.doc).unwrap());
                    prop_assert!(page.hits.is_sorted_by_key(place), "{:?}", selection);
                }
                prop_assert_eq!(page.max_score.or(expected.max_score), expected.max_score, "{:?}", selection);
                prop_assert_eq!(&page.cursor, &expected.cursor);
                selection.cursor = page.cursor;
            }
        }
    }
}
