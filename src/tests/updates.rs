//! After any history of changes, every score is that of a fresh build of the survivors.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::built::{self, add, hits, properties};
use super::corpus::{Random, word};
use crate::config::Home;
use crate::index::{Index, Location};
use crate::query::Syntax;
use crate::writer::{Change, Mode, build};
use crate::{seeded, terrier};

const LAYOUT: [(&str, &str); 2] = [("FieldTags.process", "title,body"), ("block.indexing", "true")];

#[rustfmt::skip]
const RANKINGS: &[&[(&str, &str)]] = &[
    &[("wmodel", "BM25")], &[("wmodel", "DPH")], &[("wmodel", "PL2")], &[("wmodel", "BB2")], &[("wmodel", "DirichletLM")],
    &[("wmodel", "QL")], &[("wmodel", "BM25F")], &[("wmodel", "PL2F")], &[("wmodel", "CoordinateMatch"), ("matching.retrieved_set_size", "7")],
    &[("wmodel", "BM25"), ("matching.retrieved_set_size", "3")], &[("wmodel", "BM25"), ("qe", "on")], &[("qe", "on"), ("qemodel", "RM3")], &[("sd", "on")],
];
const QUERIES: [&str; 5] = ["w0 w3 w17", "w1 w1 w9 w25", "\"w0 w1\" w2", "title:w2 {w4 w20}^2", "+w5 -w1 w0"];

fn text(random: &mut Random, longest: usize) -> String {
    Vec::from_iter((0..random.skewed(longest)).map(|_| word(random.skewed(30)))).join(" ")
}

fn runs(index: &Index) -> Vec<Vec<(String, f64)>> {
    let mut runs = vec![vec![(
        format!("{:?}", (index.documents(), index.tokens(), index.vocabulary().unwrap(), index.postings().unwrap())),
        0.0,
    )]];
    for settings in RANKINGS {
        let home = Home::new("".as_ref(), properties(settings));
        let searcher = terrier::searcher(index, &home).unwrap();
        for query in QUERIES {
            let hits = hits(&searcher, query, Syntax::Classic).unwrap();
            runs.push(hits.iter().map(|hit| (index.docno(hit.doc).unwrap(), hit.score)).collect());
        }
    }
    runs
}

fn fresh(survivors: &[Value], home: &Home, name: &str) -> Index {
    let file = home.in_var(&format!("{name}.jsonl"));
    let location = Location::new(home.in_var(name), "data").unwrap();
    std::fs::write(&file, String::from_iter(survivors.iter().map(|object| format!("{object}\n")))).unwrap();
    build(
        &terrier::plan(home, vec![file]).unwrap(),
        &terrier::resources(&home.properties, 1),
        &location,
        Mode::Overwrite,
    )
    .unwrap();
    Index::open_at(&location).unwrap()
}

proptest! {
    #![proptest_config(seeded(12))]

    #[test]
    fn any_history_ranks_as_a_fresh_build(seed: u64) {
        let folder = tempfile::tempdir().unwrap();
        let mut random = Random(seed);
        let shards = [("indexing.shards", "3")];
        let home = Home::new(folder.path(), properties(&[&LAYOUT, &shards[..random.below(2)]].concat()));
        let plain = Home::new(folder.path(), properties(&LAYOUT));
        let mut writer = built::writer(&home);
        let object = |id: &str, random: &mut Random| json!({"id": id, "title": text(random, 6), "body": text(random, 40) + " w0"});
        let mut survivors = Vec::from_iter((0..120).map(|number| object(&format!("d{number}"), &mut random)));
        built::append(&home, &survivors, random.below(2) == 0);
        for step in 0..24 {
            let mut changes = Vec::new();
            for _ in 0..=random.skewed(200) {
                let id = format!("d{}", random.below(300));
                let term = word(2 + random.below(28));
                match random.below(60) {
                    0 => {
                        survivors.retain(|object| !object["title"].as_str().unwrap().split(' ').any(|own| own == term));
                        changes.push(Change::DeleteMatching(format!("title:{term}")));
                    }
                    1..=15 => {
                        survivors.retain(|object| object["id"] != id);
                        changes.push(Change::Delete(id));
                    }
                    _ => {
                        survivors.retain(|object| object["id"] != id);
                        changes.push(add(survivors.push_mut(object(&id, &mut random)).to_string()));
                    }
                }
            }
            writer.submit(changes).unwrap();
            if random.below(4) > 0 || step % 12 == 11 {
                let index = writer.commit().unwrap();
                if step % 12 == 11 {
                    prop_assert!(runs(&index) == runs(&fresh(&survivors, &plain, "fresh")), "step {step}");
                    drop(writer);
                    writer = built::writer(&home);
                }
            }
        }
        let merged = writer.latest().refresh().unwrap();
        merged.check().unwrap();
        prop_assert!(runs(&merged) == runs(&fresh(&survivors, &plain, "fresh")));
    }
}

#[test]
fn merges_keep_the_segments_few_and_an_emptied_index_works() {
    let folder = tempfile::tempdir().unwrap();
    let home = Home::new(folder.path(), properties(&[]));
    let location = terrier::location(&home).unwrap();
    let writer = built::writer(&home);
    for number in 0..150 {
        writer.submit(vec![add(json!({"id": number, "text": "w0"}).to_string())]).unwrap();
        writer.commit().unwrap();
    }
    drop(writer);
    let index = Index::open_at(&location).unwrap();
    assert!(index.documents() == 150 && index.segment_files().count() <= 16, "{}", index.segment_files().count());
    let writer = built::writer(&home);
    writer.submit(vec![Change::DeleteMatching("*:*".into())]).unwrap();
    let emptied = writer.commit().unwrap();
    assert_eq!(hits(&terrier::searcher(&emptied, &home).unwrap(), "w0", Syntax::Plain).unwrap(), []);
    assert_eq!(hits(&terrier::searcher(&index, &home).unwrap(), "w0", Syntax::Plain).unwrap().len(), 150);
}

#[test]
fn a_journal_outlives_its_writer_and_a_torn_end() {
    let folder = tempfile::tempdir().unwrap();
    let home = Home::new(folder.path(), properties(&[]));
    let location = terrier::location(&home).unwrap();
    let open = || built::writer(&home).with_journal().unwrap();
    let named = |id: &str| add(json!({"id": id, "text": "w0"}).to_string());
    open().submit(vec![named("a"), named("b")]).unwrap();
    let writer = open();
    assert!(writer.submit(vec![named("c"), add(r#"{"id": "d", "n_i": "x"}"#)]).is_err());
    writer.submit(vec![Change::Delete("a".into())]).unwrap();
    writer.submit(vec![named("torn")]).unwrap();
    drop(writer);
    let journal = std::fs::File::options().write(true).open(location.folder.join("data.journal")).unwrap();
    journal.set_len(journal.metadata().unwrap().len() - 3).unwrap();
    let index = open().commit().unwrap();
    assert!(index.documents() == 1 && index.find("b").unwrap().is_some());
}
