//! Scores documents by their passages (Callan, SIGIR 1994; the names are Dai and Callan's, SIGIR 2019).

use std::ops::Range;
use std::sync::Arc;

use super::{Ranking, Stage};
use crate::error::{Error, Result, excerpt};
use crate::matching::{Evaluator, Wanted};
use crate::model::expression::{DocumentCounts, NO_SCORE};
use crate::rank::{BoundQuery, Ranker, by_segment, sort_hits};
use crate::segment::Segment;

/// How the scores of a document's passages make its own.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum PassageChoice {
    Best,
    First,
    Sum,
}

/// Scores each passage as if it were a document of the collection. Passages are counted in terms, by their positions.
#[derive(Clone)]
pub(crate) struct PassageScores {
    pub(crate) ranker: Arc<Ranker>,
    pub(crate) choice: PassageChoice,
    pub(crate) length: u32,
    /// The terms between the starts of passages.
    pub(crate) stride: u32,
}

impl PassageScores {
    /// The last is the first that reaches the document's end.
    fn passages(&self, length: u32) -> Vec<Range<u32>> {
        let later = if self.choice == PassageChoice::First {
            0
        } else {
            length.saturating_sub(self.length).div_ceil(self.stride)
        };
        (0..=later)
            .map(|number| number * self.stride)
            .map(|start| start..length.min(start.saturating_add(self.length)))
            .collect()
    }

    /// `positions` are those of each scoring entry.
    fn score(&self, query: &BoundQuery, segment: &Segment, length: u32, positions: &[&[u32]]) -> Result<f64> {
        let passages = self.passages(length);
        let lengths: Vec<u32> = passages.iter().map(|passage| passage.len() as u32).collect();
        let tf = |positions: &[u32], passage: &Range<u32>| {
            (positions.partition_point(|&at| at < passage.end) - positions.partition_point(|&at| at < passage.start))
                as u32
        };
        let mut scores = vec![0.0; passages.len()];
        for (part, positions) in query.scoring_parts().zip(positions) {
            for ((score, passage), &length) in scores.iter_mut().zip(&passages).zip(&lengths) {
                if let tf @ 1.. = tf(positions, passage) {
                    *score += part.scorer.score(tf, length);
                }
            }
        }
        query.add_for_lengths(segment, &lengths, &mut scores)?;
        if let Some(faulty) = scores.iter().position(|&score| score == NO_SCORE) {
            let with = |tf| DocumentCounts { tf, length: lengths[faulty], ..DocumentCounts::default() };
            let counts: Vec<DocumentCounts> = positions.iter().map(|own| with(tf(own, &passages[faulty]))).collect();
            return Err(query.fault(&counts, &with(0)));
        }
        Ok(match self.choice {
            PassageChoice::Best => scores.into_iter().fold(f64::NEG_INFINITY, f64::max),
            PassageChoice::First | PassageChoice::Sum => scores.into_iter().sum(),
        })
    }
}

fn check(query: &BoundQuery, ranker: &Ranker) -> Result<()> {
    let uses_fields = query.scoring_parts().any(|part| part.field_scorer.is_some() || part.node.names_a_field())
        || ranker.model.expression.as_ref().is_some_and(|own| own.needs_fields());
    if uses_fields || query.scoring_parts().any(|part| part.entry.among.is_some()) {
        return Err(Error::invalid(
            "passages cannot be scored by fields, since positions do not record them; leave the fields out",
        ));
    }
    if query.scoring_parts().any(|part| part.function.is_some()) {
        return Err(Error::invalid(
            "a function is called only for whole documents; write it as a formula to score passages",
        ));
    }
    Ok(())
}

impl Stage for PassageScores {
    fn apply(&self, mut ranking: Ranking) -> Result<Ranking> {
        let index = &self.ranker.index;
        let query = ranking.shared_query(index)?;
        ranking.hits(index)?;
        let query = self.ranker.bind(&query)?;
        check(&query, &self.ranker)?;
        for group in by_segment(index, &ranking.docs()) {
            let evaluator = Evaluator::new(group.segment, group.number);
            let found =
                query.scoring_parts().map(|part| evaluator.occurrences(&part.node, &group.docs, Wanted::Positions));
            let found = found.collect::<Result<Vec<_>>>()?;
            for (number, (&doc, &place)) in group.docs.iter().zip(&group.places).enumerate() {
                let positions: Vec<&[u32]> = found.iter().map(|own| own.positions(number)).collect();
                let hit = &mut ranking.hits[place];
                hit.score = match self.score(&query, group.segment, group.segment.lengths[0].get(doc)?, &positions) {
                    Ok(score) => score + query.prior.map_or(0.0, |prior| prior.of(hit.doc)),
                    Err(error) => return Err(error.within(format!("a passage of {}", excerpt(&index.docno(hit.doc)?)))),
                };
            }
        }
        sort_hits(index, &mut ranking.hits)?;
        ranking.credit(&self.ranker)?;
        Ok(ranking)
    }
}
