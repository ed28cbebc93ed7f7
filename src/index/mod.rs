//! An index: segments under a manifest, seen as one collection.

mod cache;
mod check;
mod commit;
mod deleted;
mod draft;
mod fingerprint;
mod fit;
mod latest;
mod layout;
mod location;
mod manifest;
mod member;
mod open;
mod postings;
mod stored_fields;
mod survivors;
mod terms;

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

pub(crate) use commit::WriteLock;
pub(crate) use draft::{Draft, Staged, StagedIndex};
pub(crate) use latest::{Latest, Stamp, stamp};
pub(crate) use layout::ShardLayout;
pub(crate) use location::Location;
use manifest::Header;
pub(crate) use manifest::{JOURNAL_POSITION, MAX_SHARDS};
pub(crate) use member::SegmentReader;
pub use postings::Posting;
pub(crate) use stored_fields::{document_fields, document_texts, field_names, has_keys, returned_fields};
pub use terms::Term;

use crate::analysis::Analyzer;
use crate::document::catalog::Catalog;
use crate::error::{Error, Result};
use crate::formats::VALUE_BREAK;
use crate::schema::Schema;
use crate::segment::docnos::PendingDocno;
use crate::segment::{Segment, stored};

/// A document's number: its place among the surviving documents, from 0.
///
/// They come shard by shard, and in the order of indexing unless the index was reordered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct DocId(pub u64);

impl fmt::Display for DocId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// The shard that a docno belongs to, as Solr routes it: shards own equal ranges of its MurmurHash3, taken as signed.
/// Docnos that agree before a `!` share the upper half of the hash, and so a shard.
pub(crate) fn shard_of(docno: &str, shards: usize) -> usize {
    const UPPER_HALF: u32 = 0xffff_0000;
    const SIGN_BIT: u32 = 1 << 31;
    if shards <= 1 {
        return 0;
    }
    let hash = |text: &str| murmur3::murmur3_32_of_slice(text.as_bytes(), 0);
    let hash = match docno.split_once('!') {
        Some((group, own)) => (hash(group) & UPPER_HALF) | (hash(own) & !UPPER_HALF),
        None => hash(docno),
    };
    let above_lowest = u64::from(hash ^ SIGN_BIT);
    ((above_lowest * shards as u64) >> u32::BITS) as usize
}

/// An index as it was when opened. Later commits do not affect it, and a clone costs next to nothing.
#[derive(Clone)]
pub struct Index {
    location: Location,
    header: Arc<Header>,
    analyzer: Arc<Analyzer>,
    members: Arc<[SegmentReader]>,
    census: Arc<OnceLock<terms::Census>>,
    /// It keeps the cached files of a remote index from being removed.
    _pin: Option<Arc<cache::Pin>>,
}

impl Index {
    /// Where the index is.
    pub(crate) fn location(&self) -> &Location {
        &self.location
    }

    /// The settings that it was built with.
    pub fn schema(&self) -> &Schema {
        &self.header.schema
    }

    /// The terms that a text becomes.
    pub fn analyse(&self, text: &str) -> Vec<String> {
        self.analyzer.terms(text)
    }

    /// The analysis that its documents had, and that queries get.
    pub(crate) fn analyzer(&self) -> &Analyzer {
        &self.analyzer
    }

    /// Its segments, in the order of their docids.
    pub(crate) fn members(&self) -> &[SegmentReader] {
        &self.members
    }

    /// The file of each segment.
    pub(crate) fn segment_files(&self) -> impl Iterator<Item = PathBuf> {
        self.members.iter().map(|member| member.segment.path().into())
    }

    pub(crate) fn check_changeable(&self) -> Result<()> {
        self.header.refuse_if_shard(&self.location)
    }

    /// Whether the two are clones of one opening, so that their docids agree.
    pub(crate) fn is_same_version(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.header, &other.header)
    }

    /// How many shards it was asked to have, or 0.
    pub(crate) fn shards(&self) -> usize {
        self.header.shards
    }

    /// The `_version_` of a document that was given none. To a collection's clients, 1 stands for any version.
    pub(crate) fn implied_version(&self, doc: DocId) -> Result<u64> {
        let first = if self.schema().catalog().is_collection() { 2 } else { 1 };
        Ok(first + self.arrival(doc)?)
    }

    pub(crate) fn layout(&self) -> ShardLayout {
        self.header.layout
    }

    /// This index as it would be with more fields declared.
    pub(crate) fn with_catalog(&self, catalog: Catalog) -> Self {
        let mut header = Header::clone(&self.header);
        header.schema.records.catalog = Arc::new(catalog);
        Self { header: Arc::new(header), ..self.clone() }
    }

    /// How far a feed had been read at the last commit.
    pub(crate) fn position(&self, feed: &str) -> Option<&str> {
        self.header.positions.get(feed).map(String::as_str)
    }

    /// What tells it from other indices that have been in its place. Changes leave it as it is.
    pub(crate) fn lineage(&self) -> &str {
        &self.header.lineage
    }

    /// How many documents there are.
    pub fn documents(&self) -> u64 {
        self.members.last().map_or(0, |member| member.end().0)
    }

    /// The total length of the documents.
    pub fn tokens(&self) -> u64 {
        self.members.iter().map(|member| member.tokens(0)).sum()
    }

    /// The total length of one field.
    pub(crate) fn field_tokens(&self, field: usize) -> u64 {
        self.members.iter().map(|member| member.tokens(1 + field)).sum()
    }

    /// Whether a later document always has a higher docid. Shards and reordering undo that.
    pub(crate) fn is_in_arrival_order(&self) -> bool {
        self.shards() <= 1 && !self.members.iter().any(|member| member.segment.arrivals.is_reordered)
    }

    /// Whether documents' terms can be listed.
    pub(crate) fn has_direct(&self) -> bool {
        self.members.iter().all(|member| member.segment.direct.is_some())
    }

    /// Whether any of its documents may have kept their fields. Those of updates always do.
    pub(crate) fn keeps_fields(&self) -> bool {
        self.schema().records.keeps_fields || self.members.iter().any(|member| !member.segment.attributes.is_empty())
    }

    /// A document's stored values, in the order of [`Schema::stored`].
    pub fn stored(&self, doc: DocId) -> Result<Vec<String>> {
        self.stored_with_fields(doc).map(|(values, _)| values)
    }

    /// A document's fields as a JSON object, if it has kept them, as those given to an `IndexWriter` do.
    pub fn kept_fields(&self, doc: DocId) -> Result<Option<String>> {
        Ok(self.stored_with_fields(doc)?.1)
    }

    /// A document's stored values, and its fields as a JSON object if it has kept them.
    pub(crate) fn stored_with_fields(&self, doc: DocId) -> Result<(Vec<String>, Option<String>)> {
        let (segment, doc) = self.locate(doc)?;
        let count = self.schema().stored.len();
        let mut reader = segment.stored.reader();
        let mut items = stored::items(reader.record(doc)?).map(|value| String::from_utf8_lossy(value).into_owned());
        let values: Vec<String> = items.by_ref().take(count).map(|value| value.replace(VALUE_BREAK, " ")).collect();
        if values.len() == count { Ok((values, items.next())) } else { Err(segment.stored.malformed()) }
    }

    #[inline]
    fn member_of(&self, doc: DocId) -> Result<&SegmentReader> {
        let before = self.members.partition_point(|member| member.start <= doc.0);
        self.members[..before].last().filter(|member| doc < member.end()).ok_or_else(|| {
            let count = self.documents();
            Error::invalid(format!("there is no docid {doc}; the index has {count} documents, numbered from 0"))
        })
    }

    /// A document's segment, and its number there.
    #[inline]
    pub(crate) fn locate(&self, doc: DocId) -> Result<(&Segment, u32)> {
        self.member_of(doc).map(|member| (&*member.segment, member.local(doc)))
    }

    /// A number that is higher for a document that was indexed later, in whichever shard. It never changes.
    pub(crate) fn arrival(&self, doc: DocId) -> Result<u64> {
        self.member_of(doc).and_then(|member| member.arrival(member.local(doc)))
    }

    /// The quick way to read the docnos of many documents.
    pub(crate) fn pending_docnos(&self, docs: impl Iterator<Item = DocId>) -> Result<Vec<PendingDocno<'_>>> {
        PendingDocno::locate_all(docs.map(|doc| self.locate(doc).map(|(segment, doc)| (&segment.docnos, doc))))
    }

    /// A document's docno.
    pub fn docno(&self, doc: DocId) -> Result<String> {
        let mut docno = Vec::new();
        let (segment, doc) = self.locate(doc)?;
        segment.docnos.append(doc, &mut docno)?;
        Ok(String::from_utf8_lossy(&docno).into_owned())
    }

    /// The document that has this docno.
    pub fn find(&self, docno: &str) -> Result<Option<DocId>> {
        let shard = shard_of(docno, self.shards());
        for member in self.members.iter().filter(|member| member.shard() == shard) {
            if let Some(doc) = member.find(docno)? {
                return Ok(Some(member.id(doc)));
            }
        }
        Ok(None)
    }

    /// How many tokens of a document are indexed.
    pub fn length(&self, doc: DocId) -> Result<u32> {
        let (segment, doc) = self.locate(doc)?;
        segment.lengths[0].get(doc)
    }

    /// A document's dense vector. Under cosines it has been scaled to a length of 1.
    pub(crate) fn vector(&self, doc: DocId) -> Result<&[f32]> {
        let (segment, doc) = self.locate(doc)?;
        segment.dense_vectors(self.require_dense()?.dimensions)?.get(doc)
    }

    /// A document's length, and then the length of each of its fields.
    pub fn lengths(&self, doc: DocId) -> Result<Vec<u32>> {
        let (segment, doc) = self.locate(doc)?;
        segment.lengths.iter().map(|column| column.get(doc)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::shard_of;

    #[test]
    fn docnos_are_routed_as_solr_routes_them() {
        for (docno, hash) in [("contact", -541354036i64), ("row1", -1126219893)] {
            for shards in [2, 3, 16, 4096] {
                assert_eq!(shard_of(docno, shards) as i64, ((hash - i64::from(i32::MIN)) * shards as i64) >> 32);
            }
        }
        assert_eq!(shard_of("contact!7", 4096), shard_of("contact", 4096));
    }
}
