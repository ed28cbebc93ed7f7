//! Postings one at a time, for inspection. Matching reads blocks instead.

use super::member::SegmentReader;
use super::terms::Term;
use super::{DocId, Index};
use crate::error::Result;
use crate::segment::Postings;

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
    pub fn for_each_posting(&self, term: &Term, mut visit: impl FnMut(Posting) -> Result<()>) -> Result<()> {
        for (member, info) in self.members.iter().zip(&term.entries) {
            let Some(info) = info else { continue };
            member
                .segment
                .for_each_block(info, 0..u32::MAX, |block| each_posting(member, block).try_for_each(&mut visit))?;
        }
        Ok(())
    }

    /// A term's posting for one document.
    pub fn posting(&self, term: &Term, doc: DocId) -> Result<Option<Posting>> {
        let mut found = None;
        for (member, info) in self.members.iter().zip(&term.entries) {
            let local = (member.start..member.end().0).contains(&doc.0).then(|| member.local(doc));
            let (Some(info), Some(local)) = (info, local) else { continue };
            member.segment.for_each_block(info, local..local + 1, |block| {
                found = each_posting(member, block).find(|posting| posting.doc == doc);
                Ok(())
            })?;
        }
        Ok(found)
    }

    /// Fails, naming the cure, unless there is a direct index.
    pub fn require_direct(&self, purpose: &str) -> Result<()> {
        if self.has_direct() {
            return Ok(());
        }
        Err(crate::Error::invalid(format!(
            "{purpose} needs the direct index, which -j and -H leave out; add it with `patterdale inverted2direct`"
        )))
    }

    /// How many distinct terms a document has, if the direct index is there to say.
    pub fn distinct_terms(&self, doc: DocId) -> Result<Option<usize>> {
        let (segment, doc) = self.locate(doc)?;
        segment.direct.as_ref().map(|direct| Ok(direct.terms(doc)?.len())).transpose()
    }

    /// A document's terms in byte order, with their frequencies.
    pub fn document_terms(&self, doc: DocId) -> Result<Vec<(String, u32)>> {
        self.require_direct("listing a document's terms")?;
        let (segment, doc) = self.locate(doc)?;
        let numbered = segment.direct.as_ref().map_or(Ok(Vec::new()), |direct| direct.terms(doc))?;
        numbered.into_iter().map(|(number, tf)| Ok((segment.lexicon.term(number)?, tf))).collect()
    }

    /// A document's terms in byte order, with their fields and positions, which the inverted index holds.
    pub fn document_postings(&self, doc: DocId) -> Result<Vec<(String, Posting)>> {
        let has_detail = self.schema().detail() != Default::default();
        let complete = |(text, tf): (String, u32)| {
            let term = if has_detail { self.term(&text)? } else { None };
            let posting = term.map(|term| self.posting(&term, doc)).transpose()?.flatten();
            Ok((text, posting.unwrap_or(Posting { doc, tf, field_tfs: Vec::new(), positions: Vec::new() })))
        };
        self.document_terms(doc)?.into_iter().map(complete).collect()
    }
}
