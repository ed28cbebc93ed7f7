//! Solr's `select`.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

use super::documents::FieldList;
use super::request::{Outcome, Parameters, Request, flag};
use super::wire::{Datum, DocumentList, Members, members};
use super::{ServedIndex, facets, term_vectors};
use crate::error::{Error, Result, excerpt};
use crate::index::Index;
use crate::select::{Order, Selection};
use crate::solr::Defaults;
use crate::terrier;

const MAX_ROWS: usize = 100_000;
const MAX_START: usize = 1_000_000;
const MAX_REPLY_BYTES: usize = 256 << 20;

/// Solr's names, where a property has the same one.
const PARAMETERS: [&str; 11] = ["q", "fq", "fl", "df", "wt", "q.op", "sort", "rows", "start", "page", "docno"];

/// Whether a parameter is surely Solr's, and so no slip for one of the model's.
pub(super) fn is_solrs(name: &str) -> bool {
    PARAMETERS.contains(&name)
        || ["version", "indent", "cursorMark", "facet"].contains(&name)
        || name.starts_with("facet.")
}

/// What Solr would act on. So would it on `NAME.anything`, unless `NAME` is a switch, and is off.
#[rustfmt::skip]
const LACKING: [&str; 18] = [
    "qf", "pf", "pf2", "pf3", "ps", "qs", "mm", "tie", "bq", "bf", "boost", "rq", "q.alt", "json", "shards", "collection",
    "stream", "_route_",
];
const LACKING_SWITCHES: [&str; 10] =
    ["group", "hl", "mlt", "stats", "spellcheck", "expand", "terms", "suggest", "debug", "debugQuery"];

fn refuse_lacking(parameters: &Parameters) -> Result<()> {
    for (name, value) in parameters.iter().filter(|pair| !pair.1.is_empty()) {
        let is_under =
            |lacking: &&str| name.strip_prefix(lacking).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'));
        let is_lacking = match name {
            "defType" => value != "lucene",
            "json.nl" => false,
            "TZ" => !["UTC", "GMT", "Z"].contains(&value),
            "qt" => !["select", "tvrh"].contains(&value.trim_start_matches('/')),
            _ if LACKING_SWITCHES.contains(&name) => flag(name, value).unwrap_or(true),
            _ => LACKING.iter().any(is_under),
        };
        if is_lacking {
            return Err(Error::invalid(format!("{}={} is not supported; leave it out", excerpt(name), excerpt(value))));
        }
    }
    Ok(())
}

fn selection(index: &Index, parameters: &Parameters) -> Result<Selection> {
    let requires_all = match parameters.one("q.op")? {
        None => None,
        Some("OR") => Some(false),
        Some("AND") => Some(true),
        Some(other) => return Err(Error::invalid(format!("q.op must be AND or OR, not '{}'", excerpt(other)))),
    };
    let given_time = |text: &str| {
        let time = text.parse().ok().and_then(|milliseconds| jiff::Timestamp::from_millisecond(milliseconds).ok());
        time.ok_or_else(|| Error::invalid(format!("NOW must be milliseconds since 1970, not '{}'", excerpt(text))))
    };
    // All of a request's queries and filters go by the same time.
    let now = Some(parameters.one("NOW")?.map_or(Ok(crate::document::date_math::now()), given_time)?);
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
        defaults: Defaults { field: parameters.one("df")?.map(String::from), requires_all, now },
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

pub(super) fn answer(served: &ServedIndex, index: &Index, request: &Request, has_vectors: bool) -> Outcome<Members> {
    let Request { parameters, body, .. } = request;
    if !body.trim_ascii().is_empty() {
        return Err(
            Error::invalid("the JSON request API is not supported; give parameters in the URL, or as a form").into()
        );
    }
    refuse_lacking(parameters)?;
    let home = served.home_for(index, parameters)?;
    let fields = FieldList::parse(index.schema().catalog(), parameters)?;
    let selection = selection(index, parameters)?;
    let ranker = terrier::plain_ranker(index, &home.properties)?;
    let page = selection.page(&ranker)?;
    home.properties.check_applied()?;
    let mut response =
        DocumentList { found: page.count, start: selection.start, max_score: None, documents: Vec::new() };
    if fields.shows_scores() {
        let max_score = match page.max_score {
            None if page.count > 0 => {
                let best = Selection { order: Order::default(), start: 0, rows: 1, cursor: None, ..selection.clone() };
                best.page(&ranker)?.max_score
            }
            known => known,
        };
        response.max_score = Some(max_score.unwrap_or(0.0));
    }
    let mut size = 0;
    for hit in &page.hits {
        size += response.documents.push_mut(fields.document(index, hit.doc, Some(hit.score))?).size();
        check_size(size)?;
    }
    let mut reply = members([("response", Datum::Documents(response.into()))]);
    if let Some(cursor) = &page.cursor {
        let mark = if cursor.is_empty() { "*".into() } else { BASE64_URL_SAFE_NO_PAD.encode(cursor) };
        reply.push(("nextCursorMark".into(), mark.into()));
    }
    if parameters.flag("facet")? == Some(true) {
        reply.push(("facet_counts".into(), facets::of(index, &selection, &page, parameters)?));
    }
    let has_vectors = has_vectors || parameters.one("qt")?.is_some_and(|handler| handler.ends_with("tvrh"));
    if parameters.flag("tv")?.unwrap_or(has_vectors) {
        reply.push(("termVectors".into(), term_vectors::of(index, &page.hits, parameters)?));
    }
    Ok(reply)
}
