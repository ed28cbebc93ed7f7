//! Operators, against a naive scan of the text.

use std::sync::LazyLock;

use proptest::prelude::*;

use super::built::{Built, hits};
use super::corpus::{Corpus, word};
use crate::matching::{Node, resolve_with};
use crate::query::{Fuzziness, Operator, Syntax};
use crate::{seeded, terrier};

static SMALL: LazyLock<(Corpus, Built)> = LazyLock::new(|| {
    let corpus = Corpus::new(3, 700, 6, 40);
    let built = corpus.index(&[("FieldTags.process", "TITLE,ELSE"), ("block.indexing", "true")], 1, 1);
    (corpus, built)
});

/// An operator's frequency in every document.
fn frequencies(query: &str) -> Vec<usize> {
    frequencies_in(&SMALL.1, query)
}

fn frequencies_in(built: &Built, query: &str) -> Vec<usize> {
    let mut found = vec![0; built.index.documents() as usize];
    let home = built.home(&[("trec.model", "Tf"), ("matching.retrieved_set_size", "0")]);
    for hit in hits(&terrier::searcher(&built.index, &home).unwrap(), query, Syntax::Matchop).unwrap() {
        found[hit.doc.0 as usize] = hit.score as usize;
    }
    found
}

/// Each member is a set of synonyms.
fn members() -> impl Strategy<Value = Vec<Vec<usize>>> {
    let member =
        prop_oneof![3 => 1..2usize, 1 => 2..3usize].prop_flat_map(|size| prop::collection::btree_set(0..6usize, size));
    prop::collection::vec(member.prop_map(Vec::from_iter), 2..5)
}

fn written(members: &[Vec<usize>]) -> String {
    let one = |member: &Vec<usize>| match member[..] {
        [only] => word(only),
        _ => format!("#syn({})", member.iter().map(|&number| word(number)).collect::<Vec<_>>().join(" ")),
    };
    members.iter().map(one).collect::<Vec<_>>().join(" ")
}

fn follows(text: &[usize], at: usize, members: &[Vec<usize>], width: usize) -> bool {
    let (first, rest) = members.split_first().unwrap();
    text.get(at).is_some_and(|found| first.contains(found))
        && (rest.is_empty() || (1..=width).any(|step| follows(text, at + step, rest, width)))
}

/// Whether every member can have one of `free` for itself.
fn can_place(text: &[usize], free: &[usize], members: &[Vec<usize>]) -> bool {
    let Some((first, rest)) = members.split_first() else { return true };
    let without = |taken: usize| free.iter().copied().filter(|&at| at != taken).collect::<Vec<_>>();
    free.iter().any(|&at| first.contains(&text[at]) && can_place(text, &without(at), rest))
}

proptest! {
    #![proptest_config(seeded(120))]

    #[test]
    fn ordered_windows_count_as_a_scan_does(members in members(), width in 1..5usize) {
        let count = |text: &[usize]| (0..text.len()).filter(|&at| follows(text, at, &members, width)).count();
        let expected: Vec<_> = SMALL.0.0.iter().map(|doc| count(&doc.words)).collect();
        prop_assert_eq!(frequencies(&format!("#ow{width}({})", written(&members))), expected);
    }

    #[test]
    fn unordered_windows_count_as_a_scan_does(members in members(), width in 1..9usize) {
        let docs = &SMALL.0.0;
        let span = width.max(members.len());
        let df = |member: &Vec<usize>| -> usize { member.iter().map(|word| docs.iter().filter(|doc| doc.words.contains(word)).count()).sum() };
        let mut ordered = members.clone();
        ordered[1..].sort_by_key(|member| std::cmp::Reverse(df(member)));
        let count = |text: &[usize]| {
            let places = |member: &Vec<usize>| (0..text.len()).filter(|&at| member.contains(&text[at])).collect::<Vec<_>>();
            let mut others = ordered.clone();
            let seed = others.remove((0..ordered.len()).min_by_key(|&member| places(&ordered[member]).len()).unwrap());
            let fits = |at: usize, start: usize| {
                can_place(text, &(start..text.len().min(start + span)).filter(|&other| other != at).collect::<Vec<_>>(), &others)
            };
            places(&seed).into_iter().filter(|&at| ((at + 1).saturating_sub(span)..=at).any(|start| fits(at, start))).count()
        };
        let expected: Vec<_> = docs.iter().map(|doc| count(&doc.words)).collect();
        prop_assert_eq!(frequencies(&format!("#uw{width}({})", written(&members))), expected);
    }

    #[test]
    fn sets_and_fields_count_as_a_scan_does(a in 0..3usize, b in 3..6usize) {
        let count = |text: &[usize], word| text.iter().filter(|&&found| found == word).count();
        let scan = |of: &dyn Fn(&[usize], &[usize]) -> usize| SMALL.0.0.iter().map(|doc| of(&doc.words, &doc.words[..doc.title])).collect::<Vec<_>>();
        prop_assert_eq!(frequencies(&format!("#syn(w{a} w{b}.title)")), scan(&|text, title| count(text, a) + count(title, b)));
        prop_assert_eq!(frequencies(&format!("#band(w{a} w{b})")), scan(&|text, _| usize::from(text.contains(&a) && text.contains(&b))));
    }
}

proptest! {
    #![proptest_config(seeded(200))]

        #[test]
    fn a_prefix_counts_as_a_scan_does(prefix in "w[0-9]{0,3}") {
        static MANY: LazyLock<(Corpus, Built)> = LazyLock::new(|| {
            let corpus = Corpus::new(2, 1500, 3000, 30);
            let built = corpus.index(&[], 1, 1);
            (corpus, built)
        });
        let count = |words: &[usize]| words.iter().filter(|&&own| word(own).starts_with(&prefix)).count();
        let expected = Vec::from_iter(MANY.0.0.iter().map(|doc| count(&doc.words)));
        prop_assert_eq!(frequencies_in(&MANY.1, &format!("#prefix({prefix})")), expected);
    }

    #[test]
    fn the_automaton_finds_the_terms_that_are_near_a_word(word in "w?[0-9]{0,4}", edits in 0..4usize, prefix_length in 0..3usize) {
        static MANY: LazyLock<Built> = LazyLock::new(|| Corpus::new(1, 2000, 3000, 40).index(&[], 1, 1));
        let index = &MANY.index;
        let prefix: String = word.chars().take(prefix_length).collect();
        let all = index.terms().map(|entry| entry.unwrap().0);
        let expected = Vec::from_iter(all.filter(|term| term.starts_with(&prefix) && strsim::levenshtein(&word, term) <= edits));
        let operator = Operator::Fuzzy(word, Fuzziness { edits: Some(edits), prefix_length, max_terms: None });
        let node = resolve_with(index, &operator, &|term| index.term(term)).unwrap();
        let text = |member: &Node| if let Node::Term { text, .. } = member { text.clone() } else { String::new() };
        prop_assert_eq!(node.map_or(Vec::new(), |node| node.members().iter().map(text).collect()), expected);
    }
}
