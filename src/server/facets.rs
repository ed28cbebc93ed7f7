//! Solr's `facet.field` and `facet.query`.

use super::request::Parameters;
use super::select::check_size;
use super::wire::{Datum, Members, NO_NAME};
use crate::error::{Error, Result, excerpt};
use crate::index::Index;
use crate::select::{FieldFacet, Page, Selection};

/// Each can be given for one field too, as `f.NAME.facet.limit`.
const FIELD_OPTIONS: [&str; 6] = ["limit", "offset", "mincount", "sort", "prefix", "missing"];
/// They only tune how Solr counts.
const IDLE_OPTIONS: [&str; 5] = ["method", "threads", "enum.cache.minDf", "overrequest.count", "overrequest.ratio"];

const USUAL_LIMIT: i64 = 100;

fn refuse_lacking(parameters: &Parameters) -> Result<()> {
    for (name, _) in parameters.iter() {
        let own = if name.starts_with("f.") {
            name.rsplit_once(".facet.").map(|(_, option)| option)
        } else {
            name.strip_prefix("facet.")
        };
        let is_known = |option| {
            ["field", "query"].contains(&option) || FIELD_OPTIONS.contains(&option) || IDLE_OPTIONS.contains(&option)
        };
        if own.is_some_and(|option| !is_known(option)) {
            return Err(Error::invalid(format!("{} is not supported; use facet.field or facet.query", excerpt(name))));
        }
    }
    Ok(())
}

fn field_counts(index: &Index, page: &Page, name: &str, parameters: &Parameters) -> Result<Datum> {
    let key = |option: &str| {
        let own = format!("f.{name}.facet.{option}");
        if parameters.all(&own).next().is_some() { own } else { format!("facet.{option}") }
    };
    let limit = parameters.one(&key("limit"))?.map_or(Ok(USUAL_LIMIT), |text| text.trim().parse());
    let limit = limit.map_err(|_| Error::invalid("facet.limit must be a whole number, or -1 for all"))?;
    let is_by_count = match parameters.one(&key("sort"))? {
        None => limit > 0,
        Some("count" | "true") => true,
        Some("index" | "false") => false,
        Some(other) => {
            return Err(Error::invalid(format!("facet.sort must be count or index, not '{}'", excerpt(other))));
        }
    };
    let facet = FieldFacet {
        name,
        prefix: parameters.one(&key("prefix"))?.unwrap_or(""),
        least_count: parameters.number(&key("mincount"), 0, usize::MAX)? as u64,
        is_by_count,
        offset: parameters.number(&key("offset"), 0, usize::MAX)?,
        limit: usize::try_from(limit).unwrap_or(usize::MAX),
    };
    let counts = facet.count(index, &page.matches)?;
    let mut named = Members::from_iter(counts.values.into_iter().map(|(value, count)| (value, Datum::count(count))));
    if parameters.flag(&key("missing"))? == Some(true) {
        named.push((NO_NAME.into(), Datum::count(counts.missing)));
    }
    Ok(Datum::Pairs(named))
}

pub(super) fn of(index: &Index, selection: &Selection, page: &Page, parameters: &Parameters) -> Result<Datum> {
    refuse_lacking(parameters)?;
    let mut queries = Members::new();
    for query in parameters.all("facet.query") {
        queries.push((query.into(), Datum::count(selection.count_within(index, page, query)?)));
    }
    let mut fields = Members::new();
    let mut size = 0;
    for name in parameters.all("facet.field") {
        if name.starts_with("{!") {
            return Err(Error::invalid("local parameters are not supported; give facet.field a field's name"));
        }
        size += fields.push_mut((name.into(), field_counts(index, page, name, parameters)?)).1.size();
        check_size(size)?;
    }
    let none = || Datum::Map(Members::new());
    Ok(Datum::map([
        ("facet_queries", Datum::Map(queries)),
        ("facet_fields", Datum::Map(fields)),
        ("facet_ranges", none()),
        ("facet_intervals", none()),
        ("facet_heatmaps", none()),
    ]))
}
