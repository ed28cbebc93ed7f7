//! Solr's term vector component.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::request::Parameters;
use super::select::check_size;
use super::wire::{Datum, Members, members};
use crate::document::{Document, field_terms};
use crate::error::{Error, Result, Setting, excerpt, problem};
use crate::index::{DocId, Index};
use crate::rank::Hit;

/// A field that a request names.
pub(crate) struct VectorField<'a> {
    name: &'a str,
    scope: VectorScope,
}

#[derive(Clone, Copy, PartialEq)]
enum VectorScope {
    Whole,
    /// One of the index's own fields.
    Numbered(usize),
    /// A field that has terms of its own.
    Apart,
}

/// A term's frequency and its positions.
type Occurring = (u32, Vec<u32>);

/// The terms of a field that has its own. No direct index lists those, so its kept values are analysed again.
fn terms_apart(index: &Index, doc: DocId, name: &str) -> Result<BTreeMap<String, Occurring>> {
    let json = index.kept_fields(doc)?.unwrap_or_else(|| "{}".into());
    let document = Document { docno: Some(index.docno(doc)?), ..Document::from_json(&json).map_err(Error::invalid)? };
    let parsed = crate::writer::reading_of_updates(index, index.schema())?
        .for_matching()
        .parse(&document)
        .map_err(Error::invalid)?;
    let mut terms = BTreeMap::<String, Occurring>::new();
    index.schema().catalog().for_each_field_term(&parsed, |field, word, position| {
        if field == name {
            let (tf, positions) = terms.entry(word.into()).or_default();
            *tf += 1;
            positions.push(position);
        }
    });
    Ok(terms)
}

impl VectorField<'_> {
    pub(crate) fn terms(&self, index: &Index, doc: DocId) -> Result<Vec<(String, Occurring)>> {
        if self.scope == VectorScope::Apart {
            return Ok(terms_apart(index, doc, self.name)?.into_iter().collect());
        }
        let own = |(term, posting): (String, crate::index::Posting)| {
            let tf = if let VectorScope::Numbered(field) = self.scope { posting.field_tfs[field] } else { posting.tf };
            (tf > 0).then_some((term, (tf, posting.positions)))
        };
        Ok(index.document_postings(doc)?.into_iter().filter_map(own).collect())
    }

    pub(crate) fn document_frequency(&self, index: &Index, term: &str) -> Result<u64> {
        match self.scope {
            VectorScope::Whole => document_frequency(index, term, None),
            VectorScope::Numbered(field) => document_frequency(index, term, Some(field)),
            VectorScope::Apart => document_frequency(index, &field_terms::term(self.name, term), None),
        }
    }
}

/// What a request asks to be told.
struct VectorOptions<'a> {
    fields: Vec<VectorField<'a>>,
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

pub(crate) fn field_named<'a>(index: &Index, name: &'a str) -> Result<VectorField<'a>> {
    let catalog = index.schema().catalog();
    let is_apart = catalog.text_of(name).is_some() && (catalog.is_collection() || name != "text") && name != "_text_";
    match index.field(name) {
        Ok(field) => Ok(VectorField { name, scope: VectorScope::Numbered(field) }),
        Err(_) if is_apart => Ok(VectorField { name, scope: VectorScope::Apart }),
        Err(_) if name == "text" || name == "_text_" => Ok(VectorField { name, scope: VectorScope::Whole }),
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
        let has_tf = parameters.flag("tv.tf")?.unwrap_or(all);
        let has_df = parameters.flag("tv.df")?.unwrap_or(all);
        let has_tf_idf = parameters.flag("tv.tf_idf")?.unwrap_or(all);
        let mut fields = parameters.names("tv.fl").map(|name| field_named(index, name)).collect::<Result<Vec<_>>>()?;
        if fields.is_empty() {
            fields.push(VectorField { name: "text", scope: VectorScope::Whole });
        }
        let is_whole = fields.iter().all(|field| !matches!(field.scope, VectorScope::Numbered(_)));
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
        Ok(Self { fields, has_tf, has_df, has_tf_idf, has_positions })
    }

    fn statistics(&self, (tf, positions): Occurring, df: u64) -> Datum {
        let mut statistics = Members::new();
        if self.has_tf {
            statistics.push(("tf".into(), Datum::count(tf.into())));
        }
        if self.has_positions {
            let each = positions.into_iter().map(|position| ("position".into(), Datum::count(position.into())));
            statistics.push(("positions".into(), Datum::Repeats(each.collect())));
        }
        if self.has_df {
            statistics.push(("df".into(), Datum::count(df)));
        }
        if self.has_tf_idf {
            statistics.push(("tf-idf".into(), Datum::Double(f64::from(tf) / df as f64)));
        }
        Datum::Pairs(statistics)
    }
}

/// The term vectors of some documents.
pub(super) fn of(index: &Index, hits: &[Hit], parameters: &Parameters) -> Result<Datum> {
    let options = VectorOptions::read(index, parameters)?;
    let needs_df = options.has_df || options.has_tf_idf;
    let mut documents = Members::new();
    let mut known_dfs = HashMap::default();
    let mut size = 0;
    for hit in hits {
        let id = index.schema().catalog().id_of(&index.docno(hit.doc)?).into_owned();
        let mut vectors = members([("uniqueKey", id.as_str().into())]);
        for field in &options.fields {
            let mut terms = Members::new();
            for (term, occurring) in field.terms(index, hit.doc)? {
                let mut df = 0;
                if needs_df {
                    df = match known_dfs.entry((term.clone(), field.name)) {
                        Entry::Occupied(known) => *known.get(),
                        Entry::Vacant(new) => *new.insert(field.document_frequency(index, &term)?),
                    };
                }
                terms.push((term, options.statistics(occurring, df)));
            }
            size += vectors.push_mut((field.name.into(), Datum::Pairs(terms))).1.size();
            check_size(size)?;
        }
        documents.push((id, Datum::Pairs(vectors)));
    }
    Ok(Datum::Pairs(documents))
}
