//! Solr's term vector component.

use std::collections::hash_map::Entry;

use foldhash::HashMap;
use serde::ser::{Serialize, SerializeSeq, Serializer};
use serde_json::value::to_raw_value;

use super::request::Parameters;
use super::select::check_size;
use crate::error::{Error, Result, Setting, excerpt, problem};
use crate::index::Index;
use crate::rank::Hit;

/// Solr's list of named values. It is written as an object, or as an array in which names and values take turns.
struct NamedList<Name, Value> {
    as_map: bool,
    members: Vec<(Name, Value)>,
}

impl<Name, Value> NamedList<Name, Value> {
    fn new(as_map: bool) -> Self {
        Self { as_map, members: Vec::new() }
    }

    fn push(&mut self, name: Name, value: Value) {
        self.members.push((name, value));
    }
}

impl<Name: Serialize, Value: Serialize> Serialize for NamedList<Name, Value> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.as_map {
            return serializer.collect_map(self.members.iter().map(|(name, value)| (name, value)));
        }
        let mut array = serializer.serialize_seq(Some(2 * self.members.len()))?;
        for (name, value) in &self.members {
            array.serialize_element(name)?;
            array.serialize_element(value)?;
        }
        array.end()
    }
}

#[derive(serde::Serialize)]
#[serde(untagged)]
enum TermStatistic {
    Count(u64),
    Ratio(f64),
    Positions(NamedList<&'static str, u32>),
}

/// A field that a request names.
struct VectorField<'a> {
    name: &'a str,
    /// `None` for the whole document.
    number: Option<usize>,
}

/// What a request asks to be told.
struct VectorOptions<'a> {
    fields: Vec<VectorField<'a>>,
    as_map: bool,
    has_tf: bool,
    has_df: bool,
    has_tf_idf: bool,
    has_positions: bool,
}

/// How many documents have a term, in one field or in any.
fn document_frequency(index: &Index, term: &str, field: Option<usize>) -> Result<u64> {
    let Some(term) = index.term(term)? else { return Ok(0) };
    let Some(field) = field else { return Ok(term.df()) };
    let mut count = 0;
    index.for_each_posting(&term, |posting| {
        count += u64::from(posting.field_tfs[field] > 0);
        Ok(())
    })?;
    Ok(count)
}

fn field_named<'a>(index: &Index, name: &'a str) -> Result<VectorField<'a>> {
    match index.field(name) {
        Ok(field) => Ok(VectorField { name, number: Some(field) }),
        Err(_) if name == "text" || name == "_text_" => Ok(VectorField { name, number: None }),
        Err(_) => Err(Error::invalid(problem![
            excerpt(name),
            " has no term vectors; use tv.fl=text, or name it in ",
            Setting::Fields,
            " and index again"
        ])),
    }
}

impl<'a> VectorOptions<'a> {
    fn read(index: &Index, parameters: &'a Parameters) -> Result<Self> {
        let all = parameters.flag("tv.all")?.unwrap_or(false);
        let as_map = parameters.one("json.nl")? == Some("map");
        let has_tf = parameters.flag("tv.tf")?.unwrap_or(all);
        let has_df = parameters.flag("tv.df")?.unwrap_or(all);
        let has_tf_idf = parameters.flag("tv.tf_idf")?.unwrap_or(all);
        let mut fields = parameters.names("tv.fl").map(|name| field_named(index, name)).collect::<Result<Vec<_>>>()?;
        if fields.is_empty() {
            fields.push(VectorField { name: "text", number: None });
        }
        let is_whole = fields.iter().all(|field| field.number.is_none());
        let can_have_positions = is_whole && index.require_positions("").is_ok();
        let has_positions = parameters.flag("tv.positions")?.unwrap_or(all && can_have_positions);
        if parameters.flag("tv.offsets")? == Some(true)
            || parameters.flag("tv.payloads")? == Some(true)
            || parameters.one("tv.docIds")?.is_some()
        {
            return Err(Error::invalid("tv.offsets, tv.payloads and tv.docIds are not supported; leave them out"));
        }
        if has_positions && !is_whole {
            return Err(Error::invalid("positions are kept for whole documents, and not by field; leave out tv.fl"));
        }
        if has_positions {
            index.require_positions("tv.positions")?;
        }
        index.require_direct("a term vector")?;
        Ok(Self { fields, as_map, has_tf, has_df, has_tf_idf, has_positions })
    }

    fn statistics(&self, tf: u32, df: u64, positions: &[u32]) -> NamedList<&'static str, TermStatistic> {
        let mut statistics = NamedList::new(self.as_map);
        if self.has_tf {
            statistics.push("tf", TermStatistic::Count(tf.into()));
        }
        if self.has_positions {
            // Its names repeat, so it is never an object.
            let members = positions.iter().map(|&position| ("position", position)).collect();
            statistics.push("positions", TermStatistic::Positions(NamedList { as_map: false, members }));
        }
        if self.has_df {
            statistics.push("df", TermStatistic::Count(df));
        }
        if self.has_tf_idf {
            statistics.push("tf-idf", TermStatistic::Ratio(f64::from(tf) / df as f64));
        }
        statistics
    }
}

/// The term vectors of some documents, as JSON.
pub(super) fn of(index: &Index, hits: &[Hit], parameters: &Parameters) -> Result<Box<serde_json::value::RawValue>> {
    let options = VectorOptions::read(index, parameters)?;
    let needs_df = options.has_df || options.has_tf_idf;
    let mut documents = NamedList::new(options.as_map);
    let mut known_dfs = HashMap::default();
    let mut size = 0;
    for hit in hits {
        let docno = index.docno(hit.doc)?;
        let postings = index.document_postings(hit.doc)?;
        let mut members = NamedList::new(options.as_map);
        members.push("uniqueKey", to_raw_value(&docno).map_err(|cause| Error::invalid(cause.to_string()))?);
        for field in &options.fields {
            let mut terms = NamedList::new(options.as_map);
            for (term, posting) in &postings {
                let tf = field.number.map_or(posting.tf, |number| posting.field_tfs[number]);
                if tf == 0 {
                    continue;
                }
                let mut df = 0;
                if needs_df {
                    df = match known_dfs.entry((term.clone(), field.number)) {
                        Entry::Occupied(known) => *known.get(),
                        Entry::Vacant(new) => *new.insert(document_frequency(index, term, field.number)?),
                    };
                }
                terms.push(term, options.statistics(tf, df, &posting.positions));
            }
            // It is written now, so that the reply's size is known as it grows.
            let terms = to_raw_value(&terms).map_err(|cause| Error::invalid(cause.to_string()))?;
            size += terms.get().len();
            check_size(size)?;
            members.push(field.name, terms);
        }
        documents.push(docno, members);
    }
    to_raw_value(&documents).map_err(|cause| Error::invalid(cause.to_string()))
}
