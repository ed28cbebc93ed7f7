//! All the postings of an operator, worked out before matching because its statistics or its model need them.

use crate::error::Result;
use crate::index::Index;
use crate::matching::{Evaluator, Node, Scoring, ScoringList, Wanted};
use crate::model::Scorer;
use crate::segment::list::List;
use crate::segment::{Postings, Segment};

/// For each segment, those of the surviving documents.
#[derive(Default)]
pub(crate) struct ListedPostings(Vec<Postings>);

pub(super) fn list_postings(index: &Index, nodes: &[&Node]) -> Result<Vec<ListedPostings>> {
    let mut lists: Vec<ListedPostings> = nodes.iter().map(|_| ListedPostings::default()).collect();
    for (number, member) in index.members().iter().enumerate() {
        let mut evaluator = Evaluator::new(&member.segment, number);
        for (node, list) in nodes.iter().zip(&mut lists) {
            let (docs, found) = evaluator.postings(node, None, Wanted::Frequencies)?;
            let (docs, tfs) =
                docs.into_iter().zip(found.tfs).filter(|&(doc, _)| !member.deleted.set.contains(doc)).unzip();
            list.0.push(Postings { docs, tfs, ..Postings::default() });
        }
    }
    Ok(lists)
}

impl ListedPostings {
    pub(super) fn df(&self) -> usize {
        self.0.iter().map(|own| own.docs.len()).sum()
    }

    pub(super) fn cf(&self) -> u64 {
        self.0.iter().flat_map(|own| &own.tfs).map(|&tf| u64::from(tf)).sum()
    }

    pub(super) fn tfs_and_lengths(&self, index: &Index, node: &Node) -> Result<(Vec<u32>, Vec<u32>)> {
        let mut tfs = Vec::with_capacity(self.df());
        let mut lengths = vec![0; self.df()];
        for (own, member) in self.0.iter().zip(index.members()) {
            node.lengths_in(&member.segment)?.gather(&own.docs, &mut lengths[tfs.len()..][..own.docs.len()])?;
            tfs.extend(&own.tfs);
        }
        Ok((tfs, lengths))
    }

    /// The clause for the segment with this number, unless it has no postings.
    pub(super) fn clause<'a>(
        &self,
        segment: &'a Segment,
        number: usize,
        node: &Node,
        scorer: &'a dyn Scorer,
    ) -> Result<Option<ScoringList<'a>>> {
        let Postings { docs, tfs, .. } = self.0[number].clone();
        if docs.is_empty() {
            return Ok(None);
        }
        let list = List::from_postings(docs, tfs, node.lengths_in(segment)?)?;
        Ok(Some(ScoringList { list, scoring: Scoring::Plain(scorer) }))
    }
}
