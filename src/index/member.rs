//! A segment as part of an index.
//!
//! Docids count surviving documents only, so an index numbers them as a fresh build of the survivors would.

use std::sync::Arc;

use super::deleted::Deleted;
use super::manifest::SegmentEntry;
use super::{DocId, Index};
use crate::error::Result;
use crate::segment::Segment;
use crate::segment::stated::Stated;

#[derive(Clone)]
pub(crate) struct SegmentReader {
    pub(crate) segment: Arc<Segment>,
    pub(crate) deleted: Arc<Deleted>,
    pub(crate) entry: SegmentEntry,
    /// The docid of its first surviving document.
    pub(crate) start: u64,
}

impl SegmentReader {
    pub(crate) fn shard(&self) -> usize {
        self.entry.shard
    }

    pub(crate) fn survivors(&self) -> u32 {
        self.segment.documents() - self.deleted.docs.len() as u32
    }

    /// The docid that follows its own.
    pub(crate) fn end(&self) -> DocId {
        DocId(self.start + u64::from(self.survivors()))
    }

    /// How many of the documents before `doc` survive.
    #[inline]
    pub(crate) fn survivors_before(&self, doc: u32) -> u32 {
        self.deleted.ranks.rank(&self.deleted.set, doc)
    }

    /// The docid of a surviving document.
    #[inline]
    pub(crate) fn id(&self, doc: u32) -> DocId {
        DocId(self.start + u64::from(self.survivors_before(doc)))
    }

    /// The number in the segment of a document that is here.
    #[inline]
    pub(crate) fn local(&self, doc: DocId) -> u32 {
        self.deleted.ranks.select(&self.deleted.set, (doc.0 - self.start) as u32)
    }

    /// How many documents the index had been given before this one.
    pub(crate) fn arrival(&self, doc: u32) -> Result<u64> {
        Ok(self.entry.first_arrival.saturating_add(self.segment.arrivals.get(doc)?))
    }

    /// The surviving document that has this docno.
    pub(crate) fn find(&self, docno: &str) -> Result<Option<u32>> {
        Ok(self.segment.docnos.find(docno)?.filter(|&doc| !self.deleted.set.contains(doc)))
    }

    /// The segment's stated ranges, as they would be if the survivors were numbered from `first_doc`.
    pub(crate) fn stated(&self, first_doc: u32) -> impl Iterator<Item = Stated> {
        self.segment.stated.iter().enumerate().map(move |(range, stated)| Stated {
            docs: first_doc + self.survivors_before(stated.docs.start)
                ..first_doc + self.survivors_before(stated.docs.end),
            lengths: stated.lengths.saturating_sub(self.deleted.stated_length(range)),
            totals: stated.totals,
        })
    }

    /// The tokens of the survivors, or in column 1 and on, of one of their fields.
    pub(crate) fn tokens(&self, column: usize) -> u64 {
        let mut tokens = self.segment.lengths[column].tokens - self.deleted.tokens(column);
        // An imported index has no fields.
        for stated in self.stated(0) {
            tokens = tokens.saturating_sub(stated.lengths) + stated.tokens(stated.lengths);
        }
        tokens
    }
}

impl Index {
    /// The mean length of a document: the tokens over the documents, unless an imported file said otherwise.
    pub fn mean_length(&self) -> f64 {
        let stated = self.members.iter().flat_map(|member| member.stated(0));
        let excess: f64 = stated.map(|stated| stated.excess_of_mean(stated.lengths)).sum();
        (self.tokens() as f64 + excess) / self.documents() as f64
    }
}
