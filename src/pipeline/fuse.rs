//! Joins rankings into one: RRF (Cormack and others, SIGIR 2009), and CombSUM and CombMNZ (Fox and Shaw, TREC-2).

use std::sync::Arc;

use foldhash::HashMap;

use super::retrieve::USUAL_DEPTH;
use super::{DocnoList, Ranking, Stage};
use crate::error::{Error, Result};
use crate::eval::TieOrder;
use crate::index::DocId;
use crate::rank::Hit;

/// The largest weight, and the largest `k`.
const LARGEST_PARAMETER: f64 = 1e12;

/// How a document's scores are joined.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Fusion {
    /// The sum of 1 / (k + rank), with ranks from 1.
    ReciprocalRank {
        /// It is usually 60.
        k: f64,
    },
    /// The sum of its scaled scores.
    CombSum(Scaling),
    /// That, times the number of rankings that have it.
    CombMnz(Scaling),
}

/// How each ranking's scores are scaled before they are added.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scaling {
    /// From 0 to 1.
    MinMax,
    /// To a mean of 0 and a standard deviation of 1.
    ZScore,
    /// From 0, and adding up to 1.
    Sum,
    /// Not at all.
    None,
}

impl Scaling {
    /// If the scores all tie, they count as the best.
    pub(super) fn apply(self, scores: &[f64]) -> Vec<f64> {
        let count = scores.len() as f64;
        let high = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let low = scores.iter().copied().fold(f64::INFINITY, f64::min);
        let scaled = |origin: f64, unit: f64| scores.iter().map(|score| (score - origin) / unit).collect();
        match self {
            Self::None => scores.to_vec(),
            Self::MinMax if high == low => vec![1.0; scores.len()],
            Self::Sum if high == low => vec![1.0 / count; scores.len()],
            Self::ZScore if high == low => vec![0.0; scores.len()],
            Self::MinMax => scaled(low, high - low),
            Self::Sum => scaled(low, scores.iter().map(|score| score - low).sum()),
            Self::ZScore => {
                let mean = scores.iter().sum::<f64>() / count;
                let variance = scores.iter().map(|score| (score - mean).powi(2)).sum::<f64>() / count;
                scaled(mean, variance.sqrt())
            }
        }
    }
}

impl Fusion {
    /// What each rank adds to its document.
    fn values(self, scores: &[f64]) -> Vec<f64> {
        match self {
            Self::ReciprocalRank { k } => (1..=scores.len()).map(|rank| 1.0 / (k + rank as f64)).collect(),
            Self::CombSum(scaling) | Self::CombMnz(scaling) => scaling.apply(scores),
        }
    }
}

/// Runs several stages on the same input, and joins their rankings. They may be of different indices, or runs.
///
/// Ties go by falling docno, before and after, so the result is that of fusing their run files.
#[derive(Clone)]
pub struct Fuse {
    fusion: Fusion,
    parts: Vec<Arc<dyn Stage>>,
    weights: Vec<f64>,
    depth: usize,
}

/// One topic's documents from all the rankings.
pub(crate) struct Pool {
    docnos: DocnoList,
    /// Each one's docid in the first ranking that has it.
    docs: Vec<DocId>,
    /// For each document, what each ranking gives it.
    values: Vec<f64>,
    /// What each document's sum is multiplied by.
    factors: Vec<f64>,
}

/// A document of a pool, by its place there.
struct Fused {
    place: usize,
    score: f64,
}

impl Pool {
    fn new(fusion: Fusion, rankings: &[Ranking]) -> Result<Self> {
        let lists = rankings.iter().map(Ranking::docnos).collect::<Result<Vec<_>>>()?;
        let mut sorted = Vec::new();
        let mut scaled = Vec::new();
        for (ranking, docnos) in rankings.iter().zip(&lists) {
            let mut rows: Vec<(&str, Hit)> = docnos.iter().zip(ranking.hits.iter().copied()).collect();
            rows.sort_by(|(a_docno, a), (b_docno, b)| trec_order(a.score, a_docno, b.score, b_docno));
            scaled.push(fusion.values(&Vec::from_iter(rows.iter().map(|(_, hit)| hit.score))));
            sorted.push(rows);
        }
        // A document that a ranking lacks must not outrank those that it has, even if their scores are negative.
        let absent: Vec<f64> = scaled.iter().map(|values| values.last().map_or(0.0, |last| last.min(0.0))).collect();
        let counts_rankings = matches!(fusion, Fusion::CombMnz(_));
        let mut places = HashMap::default();
        let mut docnos = Vec::new();
        let mut docs = Vec::new();
        let mut values = Vec::new();
        let mut factors = Vec::new();
        for (number, (rows, own_values)) in sorted.into_iter().zip(scaled).enumerate() {
            for ((docno, hit), value) in rows.into_iter().zip(own_values) {
                let place = *places.entry(docno).or_insert(docs.len());
                if place == docs.len() {
                    docnos.push(docno);
                    docs.push(hit.doc);
                    values.extend(&absent);
                    factors.push(1.0);
                } else if counts_rankings {
                    factors[place] += 1.0;
                }
                values[place * rankings.len() + number] = value;
            }
        }
        Ok(Self { docnos: docnos.into_iter().collect(), docs, values, factors })
    }

    fn docno(&self, fused: &Fused) -> &str {
        self.docnos.get(fused.place).unwrap_or_default()
    }

    fn best(&self, weights: &[f64], depth: usize) -> Vec<Fused> {
        let mut best = Vec::with_capacity(self.docs.len());
        for (place, values) in self.values.chunks(weights.len()).enumerate() {
            let sum = values.iter().zip(weights).fold(0.0, |sum, (value, weight)| sum + value * weight);
            best.push(Fused { place, score: sum * self.factors[place] });
        }
        best.sort_unstable_by(|a, b| trec_order(a.score, self.docno(a), b.score, self.docno(b)));
        best.truncate(depth);
        best
    }

    /// The best docnos and their scores, with a weight for each ranking.
    pub(crate) fn rows(&self, weights: &[f64], depth: usize) -> Vec<(&str, f64)> {
        self.best(weights, depth).iter().map(|fused| (self.docno(fused), fused.score)).collect()
    }
}

fn trec_order(a: f64, a_docno: &str, b: f64, b_docno: &str) -> std::cmp::Ordering {
    let order = TieOrder::FallingDocno;
    order.key(b).total_cmp(&order.key(a)).then_with(|| order.break_tie(a_docno, b_docno))
}

impl Fuse {
    /// It has no parts yet, and keeps the best 1,000.
    pub fn new(fusion: Fusion) -> Self {
        Self { fusion, parts: Vec::new(), weights: Vec::new(), depth: USUAL_DEPTH }
    }

    /// Adds a part, and what its scores are multiplied by.
    pub fn with(mut self, part: impl Stage + 'static, weight: f64) -> Self {
        self.parts.push(Arc::new(part));
        self.weights.push(weight);
        self
    }

    /// Sets how many documents to keep.
    pub fn depth(self, depth: usize) -> Self {
        Self { depth, ..self }
    }

    /// For each topic, what each part gives.
    fn rankings(&self, topics: &[Ranking]) -> Result<Vec<Vec<Ranking>>> {
        let k = if let Fusion::ReciprocalRank { k } = self.fusion { k } else { 0.0 };
        if self.parts.is_empty()
            || !self.weights.iter().chain([&k]).all(|value| (0.0..=LARGEST_PARAMETER).contains(value))
        {
            return Err(Error::invalid("fusion needs at least one part, and weights and a k of 0 or more"));
        }
        let mut by_topic = vec![Vec::new(); topics.len()];
        for part in &self.parts {
            for (own, ranking) in by_topic.iter_mut().zip(part.apply_together(topics.to_vec(), usize::MAX)?) {
                own.push(ranking);
            }
        }
        Ok(by_topic)
    }

    /// All that its parts give, so that many weights can be tried.
    pub(crate) fn pool(&self, ranking: &Ranking) -> Result<Pool> {
        Pool::new(self.fusion, &self.rankings(std::slice::from_ref(ranking))?[0])
    }

    fn join(&self, mut ranking: Ranking, rankings: Vec<Ranking>) -> Result<Ranking> {
        let pool = Pool::new(self.fusion, &rankings)?;
        let scored_before = ranking.postings_scored;
        ranking.postings_scored += rankings.iter().map(|part| part.postings_scored - scored_before).sum::<u64>();
        let is_shared =
            |index: &_| rankings.iter().all(|own| own.index().is_some_and(|own| own.is_same_version(index)));
        match rankings[0].index().filter(|index| is_shared(*index)) {
            Some(index) => {
                let hit = |fused: Fused| Hit { doc: pool.docs[fused.place], score: fused.score };
                ranking.start_with(index, pool.best(&self.weights, self.depth).into_iter().map(hit).collect());
            }
            None => ranking.start_with_rows(pool.rows(&self.weights, self.depth))?,
        }
        Ok(ranking)
    }
}

impl Stage for Fuse {
    fn apply(&self, ranking: Ranking) -> Result<Ranking> {
        super::apply_alone(self, ranking, usize::MAX)
    }

    fn apply_together(&self, rankings: Vec<Ranking>, _: usize) -> Result<Vec<Ranking>> {
        let of_parts = self.rankings(&rankings)?;
        rankings.into_iter().zip(of_parts).map(|(ranking, own)| self.join(ranking, own)).collect()
    }

    fn topics_at_once(&self) -> usize {
        self.parts.iter().map(Stage::topics_at_once).max().unwrap_or(1)
    }

    fn needs(&self, _: usize) -> usize {
        self.parts.iter().map(|part| part.needs(usize::MAX)).max().unwrap_or(0)
    }
}
