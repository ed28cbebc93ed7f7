//! Solr's `select`.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use glob::Pattern;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::request::{JsonMembers, Outcome, Parameters, Request, flag};
use super::{Server, term_vectors};
use crate::document::fields::is_multivalued;
use crate::error::{Error, Result, excerpt};
use crate::index::{Index, document_fields};
use crate::rank::Hit;
use crate::select::{Order, Selection};
use crate::solr::Defaults;
use crate::terrier;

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

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SelectResponse {
    num_found: u64,
    start: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_score: Option<f64>,
    num_found_exact: bool,
    docs: Vec<JsonMembers>,
}

fn json(value: &impl Serialize) -> Result<Box<RawValue>> {
    to_raw_value(value).map_err(Error::invalid)
}

/// `fl`.
struct FieldList {
    patterns: Vec<Pattern>,
    aliases: Vec<Alias>,
    /// Whether `score` is asked for by that name.
    has_score: bool,
    needs_stored: bool,
}

/// `key:id` returns the field `id` under the name `key`.
struct Alias {
    name: String,
    field: String,
}

impl FieldList {
    fn parse(parameters: &Parameters) -> Result<Self> {
        let mut items: Vec<&str> = parameters.names("fl").collect();
        if items.is_empty() {
            items.push("*");
        }
        let mut list = Self { patterns: Vec::new(), aliases: Vec::new(), has_score: false, needs_stored: false };
        for item in items {
            let wrong = || {
                let item = excerpt(item);
                Error::invalid(format!(
                    "fl takes names, patterns such as *_s, aliases such as key:id, and score, not '{item}'"
                ))
            };
            if item.contains(['(', '[', '{', '"', '\'']) || item.len() > 256 || item.matches('*').count() > 2 {
                return Err(wrong());
            }
            let field = match item.split_once(':') {
                Some((name, field))
                    if name.is_empty() || field.is_empty() || item.contains(['*', '?']) || field.contains(':') =>
                {
                    return Err(wrong());
                }
                Some((name, field)) => {
                    list.aliases.push(Alias { name: name.into(), field: field.into() });
                    field
                }
                None => {
                    list.patterns.push(Pattern::new(item).map_err(|_| wrong())?);
                    list.has_score |= item == "score";
                    item
                }
            };
            list.needs_stored |= !["id", "score", "_version_"].contains(&field);
        }
        Ok(list)
    }

    fn shows_scores(&self) -> bool {
        self.has_score || self.aliases.iter().any(|alias| alias.field == "score")
    }

    fn document(&self, index: &Index, hit: &Hit) -> Result<JsonMembers> {
        let is_wanted = |name: &str| self.patterns.iter().any(|pattern| pattern.matches(name));
        let mut fields = vec![("id".to_owned(), json(&index.docno(hit.doc)?)?)];
        if self.needs_stored {
            for (name, value) in document_fields(index, hit.doc)? {
                let value = if is_multivalued(&name) && !value.starts_with('[') { format!("[{value}]") } else { value };
                if name != "id" && !(self.shows_scores() && name == "score") {
                    fields.push((name, RawValue::from_string(value).map_err(Error::invalid)?));
                }
            }
        }
        fields.push(("_version_".into(), json(&(index.arrival(hit.doc)? + 1))?));
        if self.shows_scores() {
            fields.push(("score".into(), json(&hit.score)?));
        }
        let mut members = JsonMembers::default();
        for (name, value) in &fields {
            let is_shown = if name == "score" && self.shows_scores() { self.has_score } else { is_wanted(name) };
            let aliases = self.aliases.iter().filter(|alias| alias.field == *name).map(|alias| &alias.name);
            let is_taken = self.aliases.iter().any(|alias| alias.name == *name);
            if is_shown && !is_taken {
                members.push(name, value.clone());
            }
            for alias in aliases {
                members.push(alias, value.clone());
            }
        }
        Ok(members)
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

pub(super) fn answer(server: &Server, index: &Index, request: &Request, has_vectors: bool) -> Outcome<JsonMembers> {
    let Request { parameters, body, .. } = request;
    if !body.is_empty() {
        return Err(
            Error::invalid("the JSON request API is not supported; give parameters in the URL, or as a form").into()
        );
    }
    refuse_lacking(parameters)?;
    let home = server.home_for(index, parameters)?;
    let fields = FieldList::parse(parameters)?;
    let selection = selection(index, parameters)?;
    let ranker = terrier::plain_ranker(index, &home.properties)?;
    let page = selection.page(&ranker)?;
    home.properties.check_applied()?;
    let mut response = SelectResponse {
        num_found: page.count,
        start: selection.start,
        max_score: None,
        num_found_exact: true,
        docs: Vec::new(),
    };
    if fields.shows_scores() {
        let max_score = match page.max_score {
            None if page.count > 0 => {
                let best = Selection { order: Order::default(), start: 0, rows: 1, cursor: None, ..selection };
                best.page(&ranker)?.max_score
            }
            known => known,
        };
        response.max_score = Some(max_score.unwrap_or(0.0));
    }
    let mut size = 0;
    for hit in &page.hits {
        size += response.docs.push_mut(fields.document(index, hit)?).size();
        check_size(size)?;
    }
    let mut reply = JsonMembers::of("response", &response)?;
    if let Some(cursor) = page.cursor {
        let mark = if cursor.is_empty() { "*".into() } else { BASE64_URL_SAFE_NO_PAD.encode(cursor) };
        reply.push("nextCursorMark", json(&mark)?);
    }
    if parameters.flag("tv")?.unwrap_or(has_vectors) {
        reply.push("termVectors", term_vectors::of(index, &page.hits, parameters)?);
    }
    Ok(reply)
}
