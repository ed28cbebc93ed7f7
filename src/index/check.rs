//! Reads a whole index, to show that it is as it was written and agrees with itself.

use super::Index;
use crate::error::{Error, Result};
use crate::input::dense;
use crate::segment::{Segment, stored};

impl Index {
    /// Checks every page against its checksum, and every structure against the others.
    pub fn check(&self) -> Result<()> {
        // An imported index keeps the lengths that it came with.
        let has_own_lengths = !self.schema().is_imported;
        for member in self.members() {
            let segment = &*member.segment;
            segment.verify()?;
            let distinct_terms = check_postings(segment, has_own_lengths)?;
            let mut reader = segment.stored.reader();
            for (doc, distinct) in (0..).zip(distinct_terms).filter(|(doc, _)| !member.deleted.set.contains(*doc)) {
                let id = member.id(doc);
                expect(segment, self.find(&self.docno(id)?)? == Some(id), "a docno does not lead to its document")?;
                if let Some(direct) = &segment.direct {
                    let agrees = direct.terms(doc)?.len() == distinct as usize;
                    expect(segment, agrees, "the direct index differs from the inverted one")?;
                }
                if self.schema().dense.is_some() {
                    expect(
                        segment,
                        dense::check_values(self.vector(id)?).is_ok(),
                        "a dense vector is not all numbers",
                    )?;
                }
                let values = stored::items(reader.record(doc)?).count();
                expect(segment, values >= self.schema().stored.len(), "stored values are missing")?;
            }
            check_arrivals(segment)?;
        }
        Ok(())
    }
}

fn expect(segment: &Segment, holds: bool, problem: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::corrupt(segment.path(), problem)) }
}

fn check_arrivals(segment: &Segment) -> Result<()> {
    let mut arrivals = (0..segment.documents()).map(|doc| segment.arrivals.get(doc)).collect::<Result<Vec<_>>>()?;
    if segment.arrivals.is_reordered {
        arrivals.sort_unstable();
    }
    expect(segment, arrivals.is_sorted_by(|a, b| a < b), "arrivals are out of order")
}

/// Returns how many lists each document is in.
fn check_postings(segment: &Segment, has_own_lengths: bool) -> Result<Vec<u32>> {
    let documents = segment.documents() as usize;
    let mut lengths = vec![0u64; documents];
    let mut distinct = vec![0u32; documents];
    let mut postings = 0;
    for found in segment.lexicon.terms() {
        let (term, info) = found?;
        let is_of_document = u32::from(!crate::document::field_terms::is_field_term(term.as_bytes()));
        let mut df = 0;
        let mut cf = 0;
        let mut last = None;
        segment.for_each_block(&info, 0..u32::MAX, |block| {
            for (&doc, &tf) in block.docs.iter().zip(&block.tfs) {
                let is_in_order = last < Some(doc) && (doc as usize) < documents;
                last = Some(doc);
                expect(segment, is_in_order, "a posting list is out of order")?;
                lengths[doc as usize] += u64::from(is_of_document * tf);
                distinct[doc as usize] += is_of_document;
                df += 1;
                cf += u64::from(tf);
            }
            Ok(())
        })?;
        expect(segment, df == info.df && cf == info.cf, "a term's statistics differ from its postings")?;
        postings += u64::from(df);
    }
    let mut tokens = 0;
    for (doc, &counted) in (0..).zip(&lengths) {
        let length = u64::from(segment.lengths[0].get(doc)?);
        expect(segment, length == counted || !has_own_lengths, "a length differs from the postings")?;
        tokens += length;
    }
    for stated in &segment.stated {
        let agrees = segment.lengths[0].sum(stated.docs.clone())? == stated.lengths;
        expect(segment, agrees, "the imported totals are not those of these documents")?;
    }
    let agrees = postings == segment.posting_count() && tokens == segment.lengths[0].tokens;
    expect(segment, agrees, "the totals differ from the postings")?;
    Ok(distinct)
}
