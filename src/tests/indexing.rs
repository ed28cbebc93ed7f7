//! An index holds exactly what its documents do, however it was built.

use std::collections::BTreeMap;

use proptest::prelude::*;

use super::corpus::{Corpus, word};
use crate::index::{DocId, Posting};
use crate::seeded;

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn an_index_holds_what_a_scan_of_the_text_finds(
        seed in 0..1000u64, documents in 1..900usize, vocabulary in 1..400usize, longest in 1..700usize, fields: bool, positions: bool,
    ) {
        let corpus = Corpus::new(seed, documents, vocabulary, longest);
        let settings = [("FieldTags.process", if fields { "TITLE,ELSE" } else { "" }), ("block.indexing", &positions.to_string()), ("indexing.memory", "300Ki")];
        let built = corpus.index(&settings, 3, 2);
        let index = &built.index;
        let mut expected = BTreeMap::<String, Vec<Posting>>::new();
        for (doc, document) in (0..).map(DocId).zip(&corpus.0) {
            let mut own = BTreeMap::new();
            for (position, &number) in document.words.iter().enumerate() {
                let posting = own.entry(word(number)).or_insert(Posting { doc, tf: 0, field_tfs: vec![0; 2 * usize::from(fields)], positions: Vec::new() });
                posting.tf += 1;
                posting.positions.extend(positions.then_some(position as u32));
                posting.field_tfs.get_mut(usize::from(position >= document.title)).into_iter().for_each(|tf| *tf += 1);
            }
            let lengths = [document.words.len(), document.title, document.words.len() - document.title].map(|length| length as u32);
            prop_assert_eq!(index.lengths(doc).unwrap(), &lengths[..if fields { 3 } else { 1 }]);
            prop_assert_eq!(&index.docno(doc).unwrap(), &document.docno);
            prop_assert_eq!(index.find(&document.docno).unwrap(), Some(doc));
            prop_assert_eq!(index.document_postings(doc).unwrap(), own.clone().into_iter().collect::<Vec<_>>());
            own.into_iter().for_each(|(text, posting)| expected.entry(text).or_default().push(posting));
        }
        prop_assert_eq!(index.find("absent").unwrap(), None);
        prop_assert_eq!(index.vocabulary().unwrap(), expected.len() as u64);
        for (found, (text, postings)) in index.terms().zip(&expected) {
            let (stored, term) = found.unwrap();
            let mut read = Vec::new();
            index.for_each_posting(&term, |posting| { read.push(posting); Ok(()) }).unwrap();
            prop_assert_eq!((&stored, &read), (text, postings));
            let tfs = || postings.iter().map(|posting| posting.tf);
            prop_assert_eq!((term.df(), term.cf(), index.max_tf(&term).unwrap()), (postings.len() as u64, tfs().sum::<u32>().into(), tfs().max().unwrap()));
        }
    }
}

#[test]
fn the_bytes_do_not_depend_on_threads_memory_or_files() {
    let corpus = Corpus::new(4, 30_000, 4_000_000, 120);
    let build = |memory, files, threads| {
        corpus.index(
            &[("indexing.memory", memory), ("FieldTags.process", "TITLE,ELSE"), ("block.indexing", "true")],
            files,
            threads,
        )
    };
    let plain = build("1Gi", 1, 1);
    assert_eq!(plain.counters.runs, 1);
    assert!(plain.index.vocabulary().unwrap() > 70_000, "the lexicon should have several parts");
    for (memory, files, threads) in [("2Mi", 1, 3), ("8Mi", 7, 2), ("1Gi", 40, 4)] {
        let other = build(memory, files, threads);
        assert!(memory == "1Gi" || other.counters.runs > 10);
        assert!(other.bytes() == plain.bytes(), "{memory}, {files} files, {threads} threads");
    }
    for (doc, document) in (0..).map(DocId).zip(&corpus.0).step_by(97) {
        let terms = plain.index.document_terms(doc).unwrap();
        assert_eq!(terms.iter().map(|term| term.1 as usize).sum::<usize>(), document.words.len());
        assert!(document.words.iter().all(|&number| terms.iter().any(|term| term.0 == word(number))));
    }
}
