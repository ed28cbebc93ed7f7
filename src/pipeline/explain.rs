//! One document's score, broken into its parts.

use super::Ranking;
use super::ranking::ScoredBy;
use crate::error::Result;
use crate::index::{DocId, Index};
use crate::matching::Node;
use crate::model::Statistics;
use crate::query::Entry;
use crate::rank::Hit;

/// Where an entry's df and cf came from. As in Terrier, those of operators are not counted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum FrequencySource {
    Counted,
    Summed,
    Assumed,
}

impl FrequencySource {
    fn of(entry: &Entry, node: &Node) -> Self {
        fn holds_window(node: &Node) -> bool {
            matches!(node, Node::Window { .. }) || node.members().iter().any(holds_window)
        }
        match node {
            _ if entry.is_counted || node.own_field().is_some() => Self::Counted,
            _ if holds_window(node) => Self::Assumed,
            _ if node.members().len() > 1 => Self::Summed,
            _ => Self::Counted,
        }
    }

    /// What follows such a number in a table.
    pub(crate) fn mark(self) -> &'static str {
        match self {
            Self::Counted => "",
            Self::Summed => "†",
            Self::Assumed => "*",
        }
    }
}

/// What one entry of the query did.
#[derive(Clone, Debug)]
pub(crate) struct EntryScore {
    /// The entry.
    pub(crate) entry: Entry,
    /// What its model was told, or `None` if it is not in the index.
    pub(crate) statistics: Option<Statistics>,
    /// Whether the df and cf among those are true counts.
    pub(crate) frequencies: FrequencySource,
    /// Its frequency in the document.
    pub(crate) tf: u32,
    /// Its frequency in each field, under a field model.
    pub(crate) field_tfs: Vec<u32>,
    /// The length of the document, or of the field that the entry is limited to.
    pub(crate) length: u32,
    /// What it adds to the score.
    pub(crate) score: f64,
}

/// Why a document has its score. The parts sum to the total, up to rounding.
#[derive(Clone, Debug, Default)]
pub(crate) struct Explanation {
    /// Each entry of the query as it was finally run.
    pub(crate) entries: Vec<EntryScore>,
    /// What a formula's part for each document adds, if it has one.
    pub(crate) document: Option<f64>,
    /// What the prior adds, if there is one.
    pub(crate) prior: Option<f64>,
    /// What score modifiers add, if there are any.
    pub(crate) proximity: Option<f64>,
    /// What other stages add, such as fusion or one of a user's own, if they change the score.
    pub(crate) others: Option<f64>,
    /// The score.
    pub(crate) total: f64,
    /// The document's rank, if it is retrieved.
    pub(crate) rank: Option<usize>,
}

impl Explanation {
    /// The parts that are no entry's, and the total, each with its name.
    pub(crate) fn summary(&self) -> Vec<(&'static str, f64)> {
        let parts = [
            ("document", self.document),
            ("prior", self.prior),
            ("proximity", self.proximity),
            ("other stages", self.others),
            ("total", Some(self.total)),
        ];
        parts.into_iter().filter_map(|(name, score)| Some((name, score?))).collect()
    }

    /// A footnote for each mark that its entries' frequencies have.
    pub(crate) fn frequency_notes(&self) -> Vec<String> {
        let notes = [
            (
                FrequencySource::Assumed,
                "Assumed, not counted: as in Terrier, a phrase or window has a df of N/100, rounded down, and twice that cf.",
            ),
            (
                FrequencySource::Summed,
                "Summed, not counted: as in Terrier, a set has the sums of its members' df and cf.",
            ),
        ];
        let needed = notes.iter().filter(|(source, _)| self.entries.iter().any(|own| own.frequencies == *source));
        needed.map(|(source, note)| format!("{} {note}", source.mark())).collect()
    }
}

/// Explains the score that `ranking` gives `doc`, or that its last model would give it if it were retrieved.
pub(crate) fn explain(index: &Index, ranking: &mut Ranking, doc: DocId) -> Result<Explanation> {
    let rank = ranking.hits(index)?.iter().position(|hit| hit.doc == doc);
    let mut explanation = match &ranking.scored_by {
        Some(scored_by) if scored_by.ranker.index.is_same_version(index) => by_model(scored_by, doc)?,
        _ => Explanation::default(),
    };
    if let Some(rank) = rank {
        let total = ranking.hits[rank].score;
        if total != explanation.total {
            explanation.others = Some(total - explanation.total);
        }
        explanation.total = total;
    }
    Ok(Explanation { rank, ..explanation })
}

fn by_model(scored_by: &ScoredBy, doc: DocId) -> Result<Explanation> {
    let ScoredBy { ranker, query, modifiers } = scored_by;
    let index = &ranker.index;
    let lengths = index.lengths(doc)?;
    let mut bound = ranker.bind(query)?;
    let unmodified = bound.score(&[doc])?[0];
    let mut scored = [Hit { doc, score: unmodified }];
    for modifier in modifiers {
        modifier.modify(&bound, &mut scored)?;
    }
    let total = scored[0].score;
    let prior = bound.prior.take().map(|prior| prior.of(doc));

    let mut parts = std::mem::take(&mut bound.parts).into_iter().peekable();
    let mut document = None;
    if bound.document_part.is_some() {
        document = Some(bound.score(&[doc])?[0]);
        bound.document_part = None;
    }
    let mut entries = Vec::new();
    for entry in &query.entries {
        let row = entries.push_mut(EntryScore {
            entry: entry.clone(),
            statistics: None,
            frequencies: FrequencySource::Counted,
            tf: 0,
            field_tfs: Vec::new(),
            length: lengths[0],
            score: 0.0,
        });
        let Some(part) = parts.next_if(|part| std::ptr::eq(part.entry, entry)) else { continue };
        let counts = bound.counts(&part, doc)?;
        row.tf = counts.tf;
        row.field_tfs = counts.field_tfs;
        row.length = counts.length;
        row.statistics = Some(part.statistics);
        row.frequencies = FrequencySource::of(entry, &part.node);
        bound.parts = vec![part];
        row.score = bound.score(&[doc])?[0];
    }
    let proximity = (!modifiers.is_empty()).then_some(total - unmodified);
    Ok(Explanation { entries, document, prior, proximity, others: None, total, rank: None })
}
