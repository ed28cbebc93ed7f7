//! Solr's `facet.field`: how many of the matches have each value of a field.

use std::cmp::Reverse;

use crate::document::field_terms;
use crate::document::fields::{self, FieldType};
use crate::error::{Error, Result, excerpt};
use crate::index::{Index, has_keys};
use crate::matching::{DocumentSet, FilterMatcher};
use crate::query::Condition;
use crate::segment::column::ColumnSource;

/// Which counts of a field are wanted.
pub(crate) struct FieldFacet<'a> {
    pub(crate) name: &'a str,
    pub(crate) prefix: &'a str,
    pub(crate) least_count: u64,
    /// Whether the commonest come first. Otherwise they are in the order of their values.
    pub(crate) is_by_count: bool,
    pub(crate) offset: usize,
    pub(crate) limit: usize,
}

pub(crate) struct FacetCounts {
    pub(crate) values: Vec<(String, u64)>,
    /// How many matches have no value.
    pub(crate) missing: u64,
}

/// Where a field's values are.
#[derive(Clone, Copy, PartialEq)]
enum FacetSource {
    Docnos,
    /// The secondary index, which has them with this type if the field has one.
    Keys(Option<FieldType>),
    Terms,
}

impl FieldFacet<'_> {
    fn source(&self, index: &Index) -> Result<FacetSource> {
        let name = self.name;
        let catalog = index.schema().catalog();
        let kind = catalog.kind_of(name).map(|(kind, _)| kind);
        if catalog.is_collection() && !catalog.usable(name).map_err(Error::invalid)?.field.is_indexed {
            return Err(Error::invalid(format!("the field {} is not indexed, so it cannot be counted", excerpt(name))));
        }
        let has_only_values =
            || Ok::<_, Error>(has_keys(index, &fields::all_keys(name))? && !has_keys(index, &fields::text_keys(name))?);
        Ok(match kind {
            _ if name == catalog.unique_key() && kind.is_none_or(FieldType::is_string) => FacetSource::Docnos,
            None if catalog.is_collection() => FacetSource::Terms,
            Some(_) if index.keeps_fields() => FacetSource::Keys(kind),
            None if has_only_values()? => FacetSource::Keys(None),
            _ => {
                return Err(Error::invalid(format!(
                    "cannot count the values of {}; use a kept field that is not text, such as one that ends in _s",
                    excerpt(name)
                )));
            }
        })
    }

    /// The part of some counts that is asked for. They must be in the order of their values.
    fn page<Value>(&self, mut counts: Vec<(Value, u64)>) -> impl Iterator<Item = (Value, u64)> {
        counts.retain(|&(_, count)| count >= self.least_count);
        let end = self.offset.saturating_add(self.limit);
        if self.is_by_count {
            if end < counts.len() {
                let mut sizes: Vec<u64> = counts.iter().map(|&(_, count)| count).collect();
                let least = *sizes.select_nth_unstable_by_key(end, |&count| Reverse(count)).1;
                counts.retain(|&(_, count)| count >= least);
            }
            counts.sort_by_key(|&(_, count)| Reverse(count));
        }
        counts.into_iter().take(end).skip(self.offset)
    }

    fn of_terms(&self, index: &Index, matches: &DocumentSet) -> Result<FacetCounts> {
        let mut counts = Vec::new();
        for found in index.terms_with_prefix(&field_terms::term(self.name, self.prefix)) {
            let (text, term) = found?;
            let mut count = 0;
            for ((info, member), docs) in term.entries.iter().zip(index.members()).zip(&matches.0) {
                let Some(info) = info else { continue };
                member.segment.for_each_decoded(info, |block| {
                    count += block.docs().iter().filter(|&&doc| docs.contains(doc)).count()
                })?;
            }
            counts.extend(field_terms::split(&text).map(|(_, word)| (word.to_owned(), count as u64)));
        }
        let filled = Condition::Term { text: field_terms::length_term(self.name), field: None };
        let missing = matches.len() - FilterMatcher::new(index).meeting(&filled, Some(matches))?.len();
        Ok(FacetCounts { values: self.page(counts).collect(), missing })
    }

    fn of_column(&self, index: &Index, matches: &DocumentSet, source: FacetSource) -> Result<FacetCounts> {
        let label = |value: &[u8]| match source {
            FacetSource::Keys(Some(kind)) => kind.label(value),
            FacetSource::Keys(None) => fields::untyped_label(value),
            _ => index.schema().catalog().id_of(&String::from_utf8_lossy(value)).into_owned(),
        };
        let is_number = matches!(source, FacetSource::Keys(Some(kind)) if !kind.is_string() && kind != FieldType::Flag);
        if is_number && !self.prefix.is_empty() {
            return Err(Error::invalid(format!(
                "the field {} is not a string, so it takes no prefix",
                excerpt(self.name)
            )));
        }
        // As in Solr, a number that no match has is never listed.
        let lists_unmatched = self.least_count == 0 && !is_number;
        let column_source =
            if source == FacetSource::Docnos { ColumnSource::Docno } else { ColumnSource::Field(self.name.into()) };
        let columns =
            index.members().iter().map(|member| member.segment.column(&column_source)).collect::<Result<Vec<_>>>()?;
        let mut counts = Vec::<(&[u8], u64)>::new();
        let mut missing = 0;
        for ((column, docs), member) in columns.iter().zip(&matches.0).zip(index.members()) {
            let mut own = column.counts(docs);
            missing += u64::from(own.pop().unwrap_or(0));
            let needs_survivors = lists_unmatched && !member.deleted.docs.is_empty() && own.contains(&0);
            let surviving =
                needs_survivors.then(|| column.counts(&member.deleted.set.complement(member.segment.documents())));
            for (ordinal, count) in own.into_iter().enumerate() {
                if count > 0 || lists_unmatched && surviving.as_ref().is_none_or(|surviving| surviving[ordinal] > 0) {
                    counts.push((column.value(ordinal as u32), count.into()));
                }
            }
        }
        if columns.len() > 1 {
            // The stable sort merges the segments' runs.
            counts.sort_by_key(|&(value, _)| value);
            counts = counts
                .chunk_by(|a, b| a.0 == b.0)
                .map(|same| (same[0].0, same.iter().map(|own| own.1).sum()))
                .collect();
        }
        if !self.prefix.is_empty() {
            counts.retain(|(value, _)| label(value).starts_with(self.prefix));
        }
        Ok(FacetCounts { values: self.page(counts).map(|(value, count)| (label(value), count)).collect(), missing })
    }

    pub(crate) fn count(&self, index: &Index, matches: &DocumentSet) -> Result<FacetCounts> {
        match self.source(index)? {
            FacetSource::Terms => self.of_terms(index, matches),
            source => self.of_column(index, matches, source),
        }
    }
}
