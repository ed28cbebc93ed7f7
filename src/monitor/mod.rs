//! Stored queries, and which of them a document matches.
//!
//! Each query is filed under some terms or keys, of which any match must have one. So a document runs only the
//! queries that are filed under its own, and those that could not be filed. A sketch of each settles most of them.

mod sketch;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use foldhash::HashMap;
use sketch::Sketch;

use crate::document::{ParsedDocument, docno_fault, fields};
use crate::error::{Error, IoContext, Result, excerpt};
use crate::index::{Index, Location};
use crate::query::Requirement;
use crate::segment::DocSet;
use crate::select::{Condition, MemoryDocument, Purpose};
use crate::store::{Version, files, lock_file};

/// Queries in Solr's syntax by their ids, as they are kept beside an index.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StoredQueries(pub BTreeMap<String, String>);

impl StoredQueries {
    pub(crate) fn file(location: &Location) -> std::path::PathBuf {
        location.file("queries.json")
    }

    /// The queries of an index.
    pub fn read(location: &Location) -> Result<Self> {
        let path = Self::file(location);
        let bytes = files::if_present(files::read(&path)).failed_to("read", &path)?.unwrap_or(b"{}".into());
        let damaged = |cause| {
            Error::in_file(&path, format!("this is not a JSON object of queries ({cause}); mend it, or remove it"))
        };
        serde_json::from_slice(&bytes).map(Self).map_err(damaged)
    }

    /// Adds or replaces some queries and removes others, all or none. Returns how many it removed.
    pub fn change(index: &Index, added: BTreeMap<String, String>, removed: &[String]) -> Result<usize> {
        for (id, query) in &added {
            docno_fault(id)
                .map_or(Ok(()), |_| Err(Error::invalid(format!("the id '{}' must be one word", excerpt(id)))))?;
            parse(index, id, query)?;
        }
        let path = Self::file(index.location());
        let lock = index.location().file("queries.lock");
        let busy = || Error::in_file(&path, "another process is changing these queries; try again");
        let guard = lock_file(&lock, Duration::from_secs(60))?.ok_or_else(busy)?;
        let version = Version::of(&path)?;
        let Self(mut queries) = Self::read(index.location())?;
        let count = removed.iter().filter(|id| queries.remove(*id).is_some()).count();
        queries.extend(added);
        guard.replace(&path, &version, &serde_json::to_vec_pretty(&queries).map_err(Error::invalid)?)?;
        Ok(count)
    }
}

fn parse(index: &Index, id: &str, query: &str) -> Result<Condition> {
    Condition::parse(index, query, Purpose::Watching)
        .map_err(|error| Error::invalid(format!("the query {}: {error}", excerpt(id))))
}

/// Queries that are ready to be matched. Threads can share it.
pub struct Monitor {
    index: Index,
    queries: Vec<(String, Condition)>,
    /// The number of each term that a sketch names.
    terms: HashMap<String, u32>,
    /// Sketches. Terms, docnos and keys share one table, where a clash only costs time.
    filed: HashMap<Vec<u8>, Vec<u32>>,
    unfiled: Vec<u32>,
}

/// Of terms that the index cannot tell apart, the longer is likely the rarer.
fn term_anchor<'a>(term: &'a str, df: &mut impl FnMut(&'a str) -> u64) -> (Vec<Vec<u8>>, u64) {
    (vec![term.into()], 32 * df(term) + 32 - term.len().min(31) as u64)
}

/// The cheapest way found to file a condition, with its cost: how many documents of the index would run it.
fn anchors<'a>(condition: &'a Condition, df: &mut impl FnMut(&'a str) -> u64) -> Option<(Vec<Vec<u8>>, u64)> {
    match condition {
        Condition::Docno(docno) => Some((vec![docno.as_bytes().into()], 0)),
        // One value. Many documents may share it, so any term is to be preferred.
        Condition::Keys(keys) if keys.end.strip_suffix(&[1]) == Some(&keys.start) => {
            Some((vec![keys.start.clone()], 1 << 40))
        }
        // All the keys of one kind in one field, which a document also files itself under.
        Condition::Keys(keys) if fields::is_one_kind(keys) => Some((vec![keys.start.clone()], 1 << 50)),
        Condition::Strings { name, .. } => Some((vec![fields::string_keys(name).start], 1 << 50)),
        Condition::Term { text, .. } => Some(term_anchor(text, df)),
        Condition::Phrase { terms, .. } => terms.iter().map(|term| term_anchor(term, df)).min_by_key(|choice| choice.1),
        Condition::Checked(candidates, _) => anchors(candidates, df),
        Condition::Group(members) => {
            let those = |wanted| members.iter().filter(move |member| member.0 == wanted).map(|member| &member.1);
            if those(Requirement::Required).next().is_some() {
                return those(Requirement::Required)
                    .filter_map(|member| anchors(member, df))
                    .min_by_key(|choice| choice.1);
            }
            those(Requirement::Optional).try_fold((Vec::new(), 0), |(mut all, cost), member| {
                let (more, more_cost) = anchors(member, df)?;
                all.extend(more);
                Some((all, more_cost.saturating_add(cost)))
            })
        }
        _ => None,
    }
}

impl Monitor {
    /// The index gives the analysis, the fields, and which terms are rare.
    pub fn new(index: &Index, StoredQueries(queries): StoredQueries) -> Result<Self> {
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
            match anchors(condition, &mut df) {
                Some((anchors, _)) => {
                    anchors.into_iter().for_each(|anchor| sketch.write(number, filed.entry(anchor).or_default()))
                }
                None => sketch.write(number, &mut unfiled),
            }
        }
        drop(dfs);
        Ok(Self { index: index.clone(), queries, terms, filed, unfiled })
    }

    /// The index that it was made for.
    pub fn index(&self) -> &Index {
        &self.index
    }

    /// Whether any query looks at the fields that documents keep.
    pub fn needs_fields(&self) -> bool {
        fn needs(condition: &Condition) -> bool {
            match condition {
                Condition::Group(members) => members.iter().any(|member| needs(&member.1)),
                Condition::Checked(candidates, _) => needs(candidates),
                other => matches!(other, Condition::Keys(_) | Condition::Strings { .. }),
            }
        }
        self.queries.iter().any(|query| needs(&query.1))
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
    pub fn matches(&self, document: &ParsedDocument) -> Result<Vec<&str>> {
        let document = MemoryDocument::new(&self.index, document);
        let kinds = BTreeSet::from_iter(document.keys.iter().map(|key| fields::kind_key(key)));
        let anchors = document
            .terms
            .keys()
            .map(String::as_bytes)
            .chain(document.keys.iter().copied())
            .chain(kinds)
            .chain([document.docno.as_bytes()]);
        let mut present = DocSet::none(self.terms.len() as u32);
        let mut candidates = Vec::new();
        present.extend(document.terms.keys().filter_map(|term| self.terms.get(term)).copied());
        for sketches in anchors.filter_map(|anchor| self.filed.get(anchor)).chain([&self.unfiled]) {
            Sketch::sift(sketches, &present, &mut candidates);
        }
        candidates.sort_unstable();
        candidates.dedup();
        self.run(&document, candidates.into_iter())
    }

    /// The plain twin of [`matches`](Self::matches): it runs every query.
    pub fn matches_by_running_all(&self, document: &ParsedDocument) -> Result<Vec<&str>> {
        self.run(
            &MemoryDocument::new(&self.index, document),
            (0..self.queries.len() as u32).map(|number| (number, false)),
        )
    }
}
