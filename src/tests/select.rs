//! Queries in Solr's syntax, against a model that knows nothing of indices. Stored queries must agree with both.

use std::collections::BTreeMap;

use proptest::prelude::*;
use serde_json::json;

use super::built::{self, add, hits, properties};
use super::corpus::{Random, word};
use crate::config::Home;
use crate::document::Document;
use crate::monitor::{Monitor, StoredQueries};
use crate::query::Syntax;
use crate::select::{Order, Selection};
use crate::{seeded, terrier};

struct Row {
    id: String,
    title: Vec<usize>,
    note: Vec<usize>,
    year: Option<i64>,
    tags: Vec<usize>,
}

type Test = Box<dyn Fn(&Row) -> bool>;

fn joined(words: &[usize]) -> String {
    Vec::from_iter(words.iter().map(|&number| word(number))).join(" ")
}

impl Row {
    fn new(random: &mut Random) -> Self {
        let [title, note, tags] =
            [4, 12, 3].map(|most| Vec::from_iter((0..random.below(most)).map(|_| random.skewed(14))));
        Self {
            id: format!("d{}", random.below(400)),
            title,
            note,
            year: (random.below(5) > 0).then(|| random.below(20) as i64 - 5),
            tags,
        }
    }

    fn json(&self) -> String {
        let tags = Vec::from_iter(self.tags.iter().map(|tag| format!("t {tag}")));
        json!({"id": self.id, "title": joined(&self.title), "note_t": joined(&self.note), "year_i": self.year, "tag_ss": tags}).to_string()
    }

    fn words(&self) -> impl Iterator<Item = usize> {
        self.title.iter().chain(&self.note).copied()
    }
}

fn clause(random: &mut Random, depth: usize) -> (String, Test) {
    let a = random.skewed(14);
    let b = random.skewed(14);
    let low = random.below(20) as i64 - 5;
    match random.below(if depth == 0 { 10 } else { 18 }) {
        0 | 1 => (word(a), Box::new(move |row| row.words().any(|own| own == a))),
        2 => (format!("title:w{a}^2"), Box::new(move |row| row.title.contains(&a))),
        3 => (format!("note_t:(w{a} w{b})"), Box::new(move |row| row.note.contains(&a) || row.note.contains(&b))),
        4 => (format!("note_t:\"w{a} w{b}\""), Box::new(move |row| row.note.windows(2).any(|pair| pair == [a, b]))),
        5 => (
            format!("year_i:{{{low} TO {}]", low + 6),
            Box::new(move |row| row.year.is_some_and(|year| year > low && year <= low + 6)),
        ),
        6 => (format!("tag_ss:t\\ {a}"), Box::new(move |row| row.tags.contains(&a))),
        7 => ("year_i:*".into(), Box::new(|row| row.year.is_some())),
        8 => ("w1*".into(), Box::new(|row| row.words().any(|own| word(own).starts_with("w1")))),
        9 => (format!("id:d{a}*"), Box::new(move |row| row.id.starts_with(&format!("d{a}")))),
        kind => {
            let (x, first) = clause(random, depth - 1);
            let (y, second) = clause(random, depth - 1);
            match kind {
                10 | 11 => (format!("({x} AND {y})"), Box::new(move |row| first(row) && second(row))),
                12 => (format!("({x} OR {y})"), Box::new(move |row| first(row) || second(row))),
                13 | 14 => (format!("({x} {y})"), Box::new(move |row| first(row) || second(row))),
                15 => (format!("({x} NOT {y})"), Box::new(move |row| first(row) && !second(row))),
                16 => (format!("(+{x} {y})"), first),
                _ => (format!("(-{x})"), Box::new(move |row| !first(row))),
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(6))]

    #[test]
    fn selections_and_stored_queries_match_the_model(seed: u64) {
        let folder = tempfile::tempdir().unwrap();
        let mut random = Random(seed);
        let layout = [("FieldTags.process", "title,ELSE"), ("block.indexing", "true"), ("wmodel", "BM25"), ("indexing.shards", "2")];
        let home = Home::new(folder.path(), properties(&layout[..3 + random.below(2)]));
        let exhaustive = Home::new(folder.path(), properties(&[("wmodel", "BM25"), ("matching", "Exhaustive")]));
        let writer = built::writer(&home);
        let mut rows = Vec::<Row>::new();
        for _ in 0..3 {
            for row in (0..150).map(|_| Row::new(&mut random)) {
                rows.retain(|old| old.id != row.id);
                writer.submit(vec![add(rows.push_mut(row).json())]).unwrap();
            }
            writer.commit().unwrap();
        }
        let index = &*writer.commit().unwrap();
        let ranker = terrier::plain_ranker(index, &home.properties).unwrap();
        let exhaustive = terrier::plain_ranker(index, &exhaustive.properties).unwrap();
        let searcher = terrier::searcher(index, &home).unwrap();
        let clauses = Vec::from_iter((0..120).map(|_| clause(&mut random, 3)));
        for pair in clauses.windows(2) {
            let [(query, test), (filter, passes)] = pair else { unreachable!() };
            let filters = Vec::from_iter((random.below(2) == 0).then(|| filter.clone()));
            let mut expected = Vec::from_iter(rows.iter().filter(|row| test(row) && (filters.is_empty() || passes(row))));
            let mut selection = Selection { query: query.clone(), filters, start: 2, rows: 5, ..Selection::default() };
            let page = selection.page(&ranker).unwrap();
            prop_assert_eq!(page.count, expected.len() as u64, "{:?}", selection);
            prop_assert_eq!(page.hits, selection.page(&exhaustive).unwrap().hits, "{:?}", selection);

            let retrieved = hits(&searcher, query, Syntax::Solr).unwrap();
            prop_assert_eq!(retrieved.len(), rows.iter().filter(|row| test(row)).count(), "{}", query);

            expected.sort_by_key(|row| (row.year.is_none(), std::cmp::Reverse(row.year), &row.id));
            selection.order = Order::parse(index, "year_i desc, id asc").unwrap();
            selection.start = 0;
            selection.rows = 70;
            let mut found = Vec::new();
            let mut cursor = Some(Vec::new());
            while selection.cursor != cursor {
                selection.cursor = cursor;
                let page = selection.page(&ranker).unwrap();
                found.extend(page.hits.iter().map(|hit| index.docno(hit.doc).unwrap()));
                cursor = page.cursor;
            }
            prop_assert_eq!(found, Vec::from_iter(expected.iter().map(|row| row.id.clone())), "{}", query);
        }
        let words = Selection { query: "w3 w7 w3".into(), rows: 1000, ..Selection::default() };
        prop_assert_eq!(words.page(&ranker).unwrap().hits, hits(&searcher, "w3 w7 w3", Syntax::Plain).unwrap());

        let stored = BTreeMap::from_iter(clauses.iter().enumerate().map(|(number, clause)| (format!("{number:03}"), clause.0.clone())));
        let monitor = Monitor::new(index, StoredQueries(stored)).unwrap();
        for row in &rows {
            let document = writer.reading(index).unwrap().parse(&Document::from_json(&row.json()).unwrap()).unwrap();
            let expected = Vec::from_iter((0..).zip(&clauses).filter(|(_, clause)| clause.1(row)).map(|(number, _)| format!("{number:03}")));
            prop_assert_eq!(&monitor.matches(&document).unwrap(), &expected, "{}", row.json());
            prop_assert_eq!(monitor.matches_by_running_all(&document).unwrap(), expected);
        }
    }
}
