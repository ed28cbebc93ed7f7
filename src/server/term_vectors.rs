//! Solr's term vector component.

use foldhash::HashMap;
use serde_json::json;

use super::request::Parameters;
use super::select::check_size;
use crate::error::{Error, Result, excerpt};
use crate::index::Index;
use crate::rank::Hit;

/// Solr's list of named values, which are JSON already.
fn named_list<'a>(as_map: bool, members: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let (open, between, close) = if as_map { ('{', ':', '}') } else { ('[', ',', ']') };
    let members: Vec<String> =
        members.into_iter().map(|(name, value)| format!("{}{between}{value}", json!(name))).collect();
    format!("{open}{}{close}", members.join(","))
}

/// How many documents have a term, in one field or in any.
fn document_frequency(index: &Index, term: &str, field: Option<usize>) -> Result<u64> {
    let Some(term) = index.term(term)? else { return Ok(0) };
    let (Some(field), mut count) = (field, 0) else { return Ok(term.df()) };
    index.for_each_posting(&term, |posting| {
        count += u64::from(posting.field_tfs[field] > 0);
        Ok(())
    })?;
    Ok(count)
}

fn field_named<'a>(index: &Index, name: &'a str) -> Result<(&'a str, Option<usize>)> {
    match index.field(name) {
        Ok(field) => Ok((name, Some(field))),
        Err(_) if name == "text" || name == "_text_" => Ok((name, None)),
        Err(_) => Err(Error::invalid(format!(
            "{} has no term vectors; use tv.fl=text, or name it in FieldTags.process and index again",
            excerpt(name)
        ))),
    }
}

pub(super) fn of(index: &Index, hits: &[Hit], parameters: &Parameters) -> Result<String> {
    let all = parameters.flag("tv.all")?.unwrap_or(false);
    let as_map = parameters.one("json.nl")? == Some("map");
    let [tf, df, tf_idf, positions] = ["tv.tf", "tv.df", "tv.tf_idf", "tv.positions"].map(|name| parameters.flag(name));
    let has_tf = tf?.unwrap_or(all);
    let has_df = df?.unwrap_or(all);
    let has_tf_idf = tf_idf?.unwrap_or(all);
    let mut fields = parameters.names("tv.fl").map(|name| field_named(index, name)).collect::<Result<Vec<_>>>()?;
    fields.extend(fields.is_empty().then_some(("text", None)));
    let is_whole = fields.iter().all(|field| field.1.is_none());
    let has_positions = positions?.unwrap_or(all && is_whole && index.require_positions("").is_ok());
    if parameters.flag("tv.offsets")? == Some(true)
        || parameters.flag("tv.payloads")? == Some(true)
        || parameters.one("tv.docIds")?.is_some()
    {
        return Err(Error::invalid("tv.offsets, tv.payloads and tv.docIds are not supported; leave them out"));
    } else if has_positions && !is_whole {
        return Err(Error::invalid("positions are kept for whole documents, and not by field; leave out tv.fl"));
    } else if has_positions {
        index.require_positions("tv.positions")?;
    }
    index.require_direct("a term vector")?;

    let mut documents = Vec::new();
    let mut dfs = HashMap::default();
    let mut size = 0;
    for hit in hits {
        let docno = index.docno(hit.doc)?;
        let postings = index.document_postings(hit.doc)?;
        let mut members = vec![("uniqueKey", json!(docno).to_string())];
        for &(name, field) in &fields {
            let mut terms = Vec::new();
            for (term, posting) in &postings {
                let tf @ 1.. = field.map_or(posting.tf, |field| posting.field_tfs[field]) else { continue };
                let df = match dfs.get(&(term.clone(), field)) {
                    Some(&df) => df,
                    None if has_df || has_tf_idf => {
                        *dfs.entry((term.clone(), field)).or_insert(document_frequency(index, term, field)?)
                    }
                    None => 0,
                };
                let positions = || named_list(false, posting.positions.iter().map(|at| ("position", at.to_string())));
                let statistics = [
                    has_tf.then(|| ("tf", tf.to_string())),
                    has_positions.then(|| ("positions", positions())),
                    has_df.then(|| ("df", df.to_string())),
                    has_tf_idf.then(|| ("tf-idf", json!(f64::from(tf) / df as f64).to_string())),
                ];
                terms.push((&**term, named_list(as_map, statistics.into_iter().flatten())));
            }
            size += members.push_mut((name, named_list(as_map, terms))).1.len();
            check_size(size)?;
        }
        documents.push((docno, named_list(as_map, members)));
    }
    Ok(named_list(as_map, documents.iter_mut().map(|(docno, vector)| (&**docno, std::mem::take(vector)))))
}
