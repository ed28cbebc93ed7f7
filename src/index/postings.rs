//! Postings for inspection. Matching has its own way to read them.

use super::member::SegmentReader;
use super::terms::Term;
use super::{DocId, Index};
use crate::error::Result;
use crate::segment::Postings;
use crate::segment::list::Decoded;
use crate::simd::Simd;

/// All that is stored about one term in one document.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Posting {
    /// The document.
    pub doc: DocId,
    /// The term's frequency in it.
    pub tf: u32,
    /// Its frequency in each field.
    pub field_tfs: Vec<u32>,
    /// Its positions, if they are stored.
    pub positions: Vec<u32>,
}

fn each_posting(member: &SegmentReader, block: &Postings) -> impl Iterator<Item = Posting> {
    let mut gaps = block.position_gaps.iter();
    block.docs.iter().zip(&block.tfs).enumerate().filter_map(move |(slot, (&doc, &tf))| {
        let positions = gaps.by_ref().take(tf as usize).scan(0u32, |position, &gap| {
            *position = position.wrapping_add(gap);
            Some(*position)
        });
        let field_tfs = block.field_tfs.iter().map(|column| column[slot]).collect();
        let positions = positions.collect();
        (!member.deleted.set.contains(doc)).then(|| Posting { doc: member.id(doc), tf, field_tfs, positions })
    })
}

impl Index {
    /// Calls `visit` with each of a term's postings, in order.
    pub(crate) fn for_each_posting(&self, term: &Term, mut visit: impl FnMut(Posting) -> Result<()>) -> Result<()> {
        for (member, info) in self.members.iter().zip(&term.entries) {
            let Some(info) = info else { continue };
            member
                .segment
                .for_each_block(info, 0..u32::MAX, |block| each_posting(member, block).try_for_each(&mut visit))?;
        }
        Ok(())
    }

    /// The first surviving document to have come with a term, and its arrival number.
    pub(crate) fn first_holder(&self, term: &Term) -> Result<Option<(u64, DocId)>> {
        let mut holders = Vec::new();
        let mut block = Decoded::default();
        for (member, info) in self.members.iter().zip(&term.entries) {
            let Some(info) = info else { continue };
            let list = member.segment.list(info)?;
            let before = holders.len();
            for number in 0..list.blocks() {
                list.decode_docs(Simd::best(), number, &mut block)?;
                for &doc in block.docs().iter().filter(|&&doc| !member.deleted.set.contains(doc)) {
                    holders.push((member.arrival(doc)?, member.id(doc)));
                }
                if holders.len() > before && !member.segment.arrivals.is_reordered {
                    break;
                }
            }
        }
        Ok(holders.into_iter().min())
    }

    /// Appends a term's postings. `positions` takes those of each in turn. The index must have under 2^31 documents.
    pub(crate) fn append_postings(
        &self,
        term: &Term,
        docs: &mut Vec<i32>,
        tfs: &mut Vec<u32>,
        positions: Option<&mut Vec<u32>>,
    ) -> Result<()> {
        if let Some(positions) = positions {
            return self.for_each_posting(term, |posting| {
                docs.push(posting.doc.0 as i32);
                tfs.push(posting.tf);
                positions.extend(posting.positions);
                Ok(())
            });
        }
        for (member, info) in self.members.iter().zip(&term.entries) {
            let Some(info) = info else { continue };
            member.segment.for_each_decoded(info, |block| {
                if member.deleted.docs.is_empty() {
                    docs.extend(block.docs().iter().map(|&doc| (member.start as u32).wrapping_add(doc) as i32));
                    tfs.extend_from_slice(block.tfs());
                    return;
                }
                for (&doc, &tf) in
                    block.docs().iter().zip(block.tfs()).filter(|(doc, _)| !member.deleted.set.contains(**doc))
                {
                    docs.push(member.id(doc).0 as i32);
                    tfs.push(tf);
                }
            })?;
        }
        Ok(())
    }

    /// The postings of a term, as [`analyse`](Self::analyse) gives it.
    pub fn postings_of(&self, term: &str) -> Result<Vec<Posting>> {
        let mut postings = Vec::new();
        if let Some(term) = self.term(term)? {
            self.for_each_posting(&term, |posting| {
                postings.push(posting);
                Ok(())
            })?;
        }
        Ok(postings)
    }

    /// A term's posting for one document.
    pub(crate) fn posting(&self, term: &Term, doc: DocId) -> Result<Option<Posting>> {
        let mut found = None;
        for (member, info) in self.members.iter().zip(&term.entries) {
            let Some(info) = info else { continue };
            if !(member.start..member.end().0).contains(&doc.0) {
                continue;
            }
            let local = member.local(doc);
            member.segment.for_each_block(info, local..local + 1, |block| {
                found = each_posting(member, block).find(|posting| posting.doc == doc);
                Ok(())
            })?;
        }
        Ok(found)
    }

    /// How many distinct terms a document has, if the direct index is there to say.
    pub(crate) fn distinct_terms(&self, doc: DocId) -> Result<Option<usize>> {
        let (segment, doc) = self.locate(doc)?;
        let Some(direct) = &segment.direct else { return Ok(None) };
        Ok(Some(direct.terms(doc)?.len()))
    }

    /// A document's terms in byte order, with their frequencies.
    pub fn document_terms(&self, doc: DocId) -> Result<Vec<(String, u32)>> {
        self.require_direct("listing a document's terms")?;
        let (segment, doc) = self.locate(doc)?;
        let Some(direct) = &segment.direct else { return Ok(Vec::new()) };
        let mut terms = Vec::new();
        for (number, tf) in direct.terms(doc)? {
            terms.push((segment.lexicon.term(number)?, tf));
        }
        Ok(terms)
    }

    /// A document's terms in byte order, with their fields and positions, which the inverted index holds.
    pub(crate) fn document_postings(&self, doc: DocId) -> Result<Vec<(String, Posting)>> {
        let has_detail = self.schema().detail() != Default::default();
        let mut postings = Vec::new();
        for (text, tf) in self.document_terms(doc)? {
            let mut posting = Posting { doc, tf, field_tfs: Vec::new(), positions: Vec::new() };
            if has_detail
                && let Some(term) = self.term(&text)?
                && let Some(detailed) = self.posting(&term, doc)?
            {
                posting = detailed;
            }
            postings.push((text, posting));
        }
        Ok(postings)
    }
}
