//! Stored queries, and which of them a document matches.
//!
//! Each query is filed under some terms or keys, of which any match must have one. So a document runs only the
//! queries that are filed under its own, and those that could not be filed. A sketch of each settles most of them.

mod cache;
mod document;
mod sketch;
mod stored;

use std::collections::BTreeSet;

#[cfg(feature = "python")]
pub(crate) use cache::CurrentQueries;
pub(crate) use cache::MonitorCache;
pub(crate) use document::MemoryDocument;
use document::dropped_key;
use foldhash::HashMap;
use sketch::Sketch;
pub(crate) use stored::StoredQueries;

use crate::document::{ParsedDocument, fields};
use crate::error::{Result, excerpt};
use crate::index::Index;
use crate::query::{Condition, Pattern};
use crate::segment::DocSet;
use crate::solr::{self, Defaults, Purpose};

fn parse(index: &Index, id: &str, query: &str) -> Result<Condition> {
    solr::condition(index, query, &Defaults::default(), Purpose::Watching)
        .map_err(|error| error.within(format!("the query {}", excerpt(id))))
}

/// Queries that are ready to be matched. Threads can share it.
pub(crate) struct Monitor {
    index: Index,
    queries: Vec<(String, Condition)>,
    /// The number of each term that a sketch names.
    terms: HashMap<String, u32>,
    /// Sketches. Terms, docnos and keys share one table, where a clash only costs time.
    filed: HashMap<Vec<u8>, Vec<u32>>,
    unfiled: Vec<u32>,
    /// Whether any query has a word that the index drops.
    needs_dropped_words: bool,
}

/// A way to file a condition: any document that meets it has one of these keys.
struct Anchors {
    keys: Vec<Vec<u8>>,
    /// It grows with how many documents of the index would run the query.
    cost: u64,
}

/// Many documents may share a field's value, so any term is to be preferred.
const VALUE_COST: u64 = 1 << 40;
/// Most dropped words are stop words, which are commoner still.
const DROPPED_COST: u64 = 1 << 45;
/// Every document that has the field shares the key of its kind.
const KIND_COST: u64 = 1 << 50;

impl Anchors {
    fn one(key: Vec<u8>, cost: u64) -> Self {
        Self { keys: vec![key], cost }
    }

    /// Of terms that the index cannot tell apart, the longer is likely the rarer.
    fn of_term<'a>(term: &'a str, df: &mut impl FnMut(&'a str) -> u64) -> Self {
        const LONG: u64 = 32;
        let shortness = LONG - (term.len() as u64).min(LONG - 1);
        Self::one(term.into(), LONG * df(term) + shortness)
    }

    /// The cheapest way found, if there is any.
    fn of<'a>(condition: &'a Condition, df: &mut impl FnMut(&'a str) -> u64) -> Option<Self> {
        match condition {
            Condition::Docno(docno) => Some(Self::one(docno.as_bytes().into(), 0)),
            Condition::Keys(keys) if keys.end.strip_suffix(&[1]) == Some(&keys.start) => {
                Some(Self::one(keys.start.clone(), VALUE_COST))
            }
            Condition::Keys(keys) if fields::is_one_kind(keys) => Some(Self::one(keys.start.clone(), KIND_COST)),
            Condition::Strings { name, .. } => Some(Self::one(fields::string_keys(name).start, KIND_COST)),
            Condition::Term { text, .. } => Some(Self::of_term(text, df)),
            Condition::Phrase { terms, .. } => {
                terms.iter().map(|term| Self::of_term(term, df)).min_by_key(|own| own.cost)
            }
            Condition::Checked(wanted, check) => Self::of(wanted, df).or_else(|| {
                let longest = check.pattern_anywhere()?.dropped_words().max_by_key(|word| word.len())?;
                Some(Self::one(dropped_key(longest).into(), DROPPED_COST - longest.len() as u64))
            }),
            Condition::Without(wanted, _) => Self::of(wanted, df),
            Condition::And(members) => {
                members.iter().filter_map(|member| Self::of(member, df)).min_by_key(|own| own.cost)
            }
            Condition::Or(members) => {
                let mut all = Self { keys: Vec::new(), cost: 0 };
                for member in members {
                    let own = Self::of(member, df)?;
                    all.keys.extend(own.keys);
                    all.cost = all.cost.saturating_add(own.cost);
                }
                Some(all)
            }
            _ => None,
        }
    }
}

impl Monitor {
    /// The index gives the analysis, the fields, and which terms are rare.
    pub(crate) fn new(index: &Index, StoredQueries(queries): StoredQueries) -> Result<Self> {
        let queries = queries.into_iter().map(|(id, query)| parse(index, &id, &query).map(|condition| (id, condition)));
        let queries = queries.collect::<Result<Vec<_>>>()?;
        let mut filed = HashMap::<_, Vec<u32>>::default();
        let mut unfiled = Vec::new();
        let mut dfs = HashMap::default();
        let mut df =
            |term| *dfs.entry(term).or_insert_with(|| index.term(term).ok().flatten().map_or(0, |term| term.df()));
        let mut terms = HashMap::default();
        for (number, (_, condition)) in (0..).zip(&queries) {
            let sketch = Sketch::of(condition, &mut terms);
            match Anchors::of(condition, &mut df) {
                Some(anchors) => {
                    for key in anchors.keys {
                        sketch.write(number, filed.entry(key).or_default());
                    }
                }
                None => sketch.write(number, &mut unfiled),
            }
        }
        drop(dfs);
        let drops_words = |pattern: &Pattern| pattern.dropped_words().next().is_some();
        let has_dropped_word = |own: &Condition| matches!(own, Condition::Checked(_, check) if check.pattern_anywhere().is_some_and(drops_words));
        let needs_dropped_words = queries.iter().any(|(_, condition)| condition.holds(&has_dropped_word));
        Ok(Self { index: index.clone(), queries, terms, filed, unfiled, needs_dropped_words })
    }

    /// The index that it was made for.
    pub(crate) fn index(&self) -> &Index {
        &self.index
    }

    /// Whether any query looks at the fields that documents keep.
    pub(crate) fn needs_fields(&self) -> bool {
        let is_on_fields = |own: &Condition| matches!(own, Condition::Keys(_) | Condition::Strings { .. });
        self.queries.iter().any(|(_, condition)| condition.holds(&is_on_fields))
    }

    /// Each candidate comes with whether it is known to match.
    fn run(&self, document: &MemoryDocument, candidates: impl Iterator<Item = (u32, bool)>) -> Result<Vec<&str>> {
        let matches = candidates.map(|(number, is_certain)| {
            let (id, condition) = &self.queries[number as usize];
            Ok((is_certain || document.meets(condition)?).then_some(&**id))
        });
        matches.filter_map(Result::transpose).collect()
    }

    /// The ids of the queries that a document matches, in order.
    pub(crate) fn matches(&self, document: &ParsedDocument) -> Result<Vec<&str>> {
        let document = MemoryDocument::new(&self.index, document);
        let kinds = BTreeSet::from_iter(document.keys.iter().map(|key| fields::kind_key(key)));
        let dropped = if self.needs_dropped_words { document.dropped_keys() } else { Vec::new() };
        let words = || document.terms.keys().chain(&dropped);
        let anchors = words()
            .map(String::as_bytes)
            .chain(document.keys.iter().copied())
            .chain(kinds)
            .chain([document.docno.as_bytes()]);
        let mut present = DocSet::none(self.terms.len() as u32);
        let mut candidates = Vec::new();
        present.extend(words().filter_map(|term| self.terms.get(term)).copied());
        for sketches in anchors.filter_map(|anchor| self.filed.get(anchor)).chain([&self.unfiled]) {
            Sketch::sift(sketches, &present, &mut candidates);
        }
        candidates.sort_unstable();
        candidates.dedup();
        self.run(&document, candidates.into_iter())
    }

    /// The plain twin of [`matches`](Self::matches): it runs every query.
    #[cfg(test)]
    pub(crate) fn matches_by_running_all(&self, document: &ParsedDocument) -> Result<Vec<&str>> {
        self.run(
            &MemoryDocument::new(&self.index, document),
            (0..self.queries.len() as u32).map(|number| (number, false)),
        )
    }
}
