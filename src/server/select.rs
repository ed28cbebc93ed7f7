//! Solr's `select`.

use std::fmt::Write;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use glob::Pattern;
use serde_json::json;

use super::request::{Outcome, Parameters, Request, flag};
use super::{Server, term_vectors};
use crate::error::{Error, Result, excerpt};
use crate::index::Index;
use crate::query::solr::Defaults;
use crate::search::{Hit, Order, Searcher, Selection, document_fields};

const MAX_ROWS: usize = 100_000;
const MAX_START: usize = 1_000_000;
const MAX_REPLY_BYTES: usize = 256 << 20;

/// Solr's names, where a property has the same one.
pub(super) const PARAMETERS: [&str; 11] =
    ["q", "fq", "fl", "df", "wt", "q.op", "sort", "rows", "start", "page", "docno"];

/// What Solr would act on. So would it on `NAME.anything`, unless `NAME` is a switch, and is off.
#[rustfmt::skip]
const LACKING: [&str; 19] = [
    "qf", "pf", "pf2", "pf3", "ps", "qs", "mm", "tie", "bq", "bf", "boost", "rq", "q.alt", "json", "shards", "collection",
    "stream", "qt", "_route_",
];
const LACKING_SWITCHES: [&str; 12] = [
    "facet",
    "group",
    "hl",
    "mlt",
    "stats",
    "spellcheck",
    "expand",
    "terms",
    "suggest",
    "debug",
    "debugQuery",
    "omitHeader",
];

fn refuse_lacking(parameters: &Parameters) -> Result<()> {
    for (name, value) in parameters.iter().filter(|pair| !pair.1.is_empty()) {
        let is_under =
            |lacking: &&str| name.strip_prefix(lacking).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        let is_lacking = match name {
            "defType" => value != "lucene",
            "json.nl" => !["map", "flat"].contains(&value),
            _ if LACKING_SWITCHES.contains(&name) => flag(name, value).unwrap_or(true),
            _ => LACKING.iter().any(is_under),
        };
        if is_lacking {
            return Err(Error::invalid(format!("{}={} is not supported; leave it out", excerpt(name), excerpt(value))));
        }
    }
    Ok(())
}

/// `fl`.
struct FieldList {
    patterns: Vec<Pattern>,
    has_score: bool,
    needs_stored: bool,
}

impl FieldList {
    fn parse(parameters: &Parameters) -> Result<Self> {
        let mut names: Vec<&str> = parameters.names("fl").collect();
        let has_score = names.contains(&"score");
        names.extend(names.is_empty().then_some("*"));
        let pattern = |name: &&str| {
            let pattern = Pattern::new(name).ok().filter(|_| {
                !name.contains([':', '(', '[', '{']) && name.len() <= 256 && name.matches('*').count() <= 2
            });
            pattern.ok_or_else(|| {
                Error::invalid(format!("fl takes names, patterns such as *_s, and score, not '{}'", excerpt(name)))
            })
        };
        let needs_stored = names.iter().any(|name| !["id", "score", "_version_"].contains(name));
        Ok(Self { patterns: names.iter().map(pattern).collect::<Result<_>>()?, has_score, needs_stored })
    }

    fn document(&self, index: &Index, hit: &Hit) -> Result<String> {
        let is_wanted = |name: &str| self.patterns.iter().any(|pattern| pattern.matches(name));
        let mut fields = vec![("id".into(), json!(index.docno(hit.doc)?).to_string())];
        if self.needs_stored {
            fields.extend(
                document_fields(index, hit.doc)?
                    .into_iter()
                    .filter(|field| field.0 != "id" && !(self.has_score && field.0 == "score")),
            );
        }
        if is_wanted("_version_") {
            fields.push(("_version_".into(), (index.arrival(hit.doc)? + 1).to_string()));
        }
        fields.retain(|field| is_wanted(&field.0));
        fields.extend(self.has_score.then(|| ("score".into(), json!(hit.score).to_string())));
        let members: Vec<String> = fields.into_iter().map(|(name, value)| format!("{}:{value}", json!(name))).collect();
        Ok(format!("{{{}}}", members.join(",")))
    }
}

fn selection(index: &Index, parameters: &Parameters) -> Result<Selection> {
    let requires_all = match parameters.one("q.op")? {
        None | Some("OR") => false,
        Some("AND") => true,
        Some(other) => return Err(Error::invalid(format!("q.op must be AND or OR, not '{}'", excerpt(other)))),
    };
    let cursor = |mark| match mark {
        "*" => Ok(Vec::new()),
        _ => BASE64_URL_SAFE_NO_PAD
            .decode(mark)
            .map_err(|_| Error::invalid("this is no cursorMark of ours; start again from *")),
    };
    Ok(Selection {
        query: parameters
            .one("q")?
            .ok_or_else(|| Error::invalid("q is missing; for all documents, give q=*:*"))?
            .into(),
        filters: parameters.all("fq").map(String::from).collect(),
        defaults: Defaults { field: parameters.one("df")?.map(String::from), requires_all },
        shard: None,
        order: parameters.one("sort")?.map_or(Ok(Order::default()), |text| Order::parse(index, text))?,
        start: parameters.number("start", 0, MAX_START)?,
        rows: parameters.number("rows", 10, MAX_ROWS)?,
        cursor: parameters.one("cursorMark")?.map(cursor).transpose()?,
    })
}

pub(super) fn check_size(reply: usize) -> Result<()> {
    match reply {
        ..=MAX_REPLY_BYTES => Ok(()),
        _ => Err(Error::invalid(format!(
            "the reply is larger than {} MiB; ask for fewer rows or fields",
            MAX_REPLY_BYTES >> 20
        ))),
    }
}

pub(super) fn answer(server: &Server, index: &Index, request: &Request, has_vectors: bool) -> Outcome<String> {
    let Request { parameters, body, .. } = request;
    if !body.is_empty() {
        return Err(
            Error::invalid("the JSON request API is not supported; give parameters in the URL, or as a form").into()
        );
    }
    refuse_lacking(parameters)?;
    let (home, fields, selection) =
        (server.home_for(parameters)?, FieldList::parse(parameters)?, selection(index, parameters)?);
    let page = Searcher::new(index, &home)?.select(&selection)?;
    home.properties.check_applied()?;
    let mut out =
        format!(r#","response":{{"numFound":{},"start":{},"numFoundExact":true,"docs":["#, page.count, selection.start);
    for (number, hit) in page.hits.iter().enumerate() {
        out.extend([if number > 0 { "," } else { "" }, &fields.document(index, hit)?]);
        check_size(out.len())?;
    }
    out += "]}";
    if let Some(cursor) = page.cursor {
        let mark = if cursor.is_empty() { "*".into() } else { BASE64_URL_SAFE_NO_PAD.encode(cursor) };
        let _ = write!(out, r#","nextCursorMark":"{mark}""#);
    }
    if parameters.flag("tv")?.unwrap_or(has_vectors) {
        let _ = write!(out, r#","termVectors":{}"#, term_vectors::of(index, &page.hits, parameters)?);
    }
    Ok(out)
}
