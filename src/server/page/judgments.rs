//! The topics and judgments that the server was started with.

use super::super::request::{Failure, Outcome};
use crate::error::{Error, Result, excerpt};
use crate::eval::{Measure, Qrels, without_leading_zeros};
use crate::pipeline::Ranking;
use crate::topics::Topic;

/// It is empty if the server was given no topics.
#[derive(Default)]
pub(crate) struct TestCollection {
    pub(super) topics: Vec<Topic>,
    pub(super) qrels: Option<Qrels>,
    pub(super) measures: Vec<Measure>,
    drops_self_matches: bool,
}

impl TestCollection {
    pub(crate) fn of_topics(topics: Vec<Topic>) -> Self {
        Self { topics, ..Self::default() }
    }

    /// Adds judgments, and the measures to show for a topic.
    pub(crate) fn judged_by(self, qrels: Qrels, measures: Vec<Measure>, drops_self_matches: bool) -> Result<Self> {
        for measure in &measures {
            measure.require_mean()?;
            measure.check(&qrels)?;
        }
        if self.topics.iter().all(|topic| qrels.judged_id(&topic.id).is_none()) {
            return Err(Error::in_file(qrels.path(), "it judges none of the topics; are those the right judgments?"));
        }
        Ok(Self { qrels: Some(qrels), measures, drops_self_matches, ..self })
    }

    pub(super) fn at(&self, place: usize) -> Option<PickedTopic<'_>> {
        (place < self.topics.len()).then_some(PickedTopic { collection: self, place })
    }

    pub(super) fn pick(&self, id: &str) -> Outcome<PickedTopic<'_>> {
        if self.topics.is_empty() {
            return Err(Failure::new(404, "this server has no topics; start it with -t TOPICS -q QRELS"));
        }
        let exact = self.topics.iter().position(|topic| topic.id == id);
        let by_number =
            || self.topics.iter().position(|own| without_leading_zeros(&own.id) == without_leading_zeros(id));
        let picked = exact.or_else(by_number).and_then(|place| self.at(place));
        picked.ok_or_else(|| Failure::new(404, format!("there is no topic '{}'", excerpt(id))))
    }
}

/// One topic of a collection.
#[derive(Clone, Copy)]
pub(super) struct PickedTopic<'a> {
    collection: &'a TestCollection,
    place: usize,
}

impl<'a> PickedTopic<'a> {
    pub(super) fn topic(self) -> &'a Topic {
        &self.collection.topics[self.place]
    }

    pub(super) fn previous(self) -> Option<Self> {
        self.collection.at(self.place.checked_sub(1)?)
    }

    pub(super) fn next(self) -> Option<Self> {
        self.collection.at(self.place + 1)
    }

    /// Its text on one line, as the form's box can hold it.
    pub(super) fn query(self) -> String {
        self.topic().text.split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub(super) fn has_query(self, text: &str) -> bool {
        self.topic().text.split_whitespace().eq(text.split_whitespace())
    }

    /// The judgments, and its id there.
    fn judgments(self) -> Option<(&'a Qrels, &'a str)> {
        let qrels = self.collection.qrels.as_ref()?;
        Some((qrels, qrels.judged_id(&self.topic().id)?))
    }

    pub(super) fn is_judged(self) -> bool {
        self.judgments().is_some()
    }

    pub(super) fn grade(self, docno: &str) -> Option<i32> {
        let (qrels, id) = self.judgments()?;
        qrels.grade(id, docno)
    }

    /// The docnos that have a grade above 0, in no order.
    pub(super) fn relevant(self) -> impl Iterator<Item = (&'a str, i32)> {
        self.judgments().into_iter().flat_map(|(qrels, id)| qrels.grades(id)).filter(|&(_, grade)| grade > 0)
    }

    /// A ranking's value under each measure, as evaluating its run would give it.
    pub(super) fn scores(self, ranking: &Ranking) -> Result<Vec<f64>> {
        let Some((qrels, id)) = self.judgments() else { return Ok(Vec::new()) };
        let docnos = ranking.docnos()?;
        let mut rows: Vec<(&str, f64)> =
            docnos.iter().zip(&ranking.hits).map(|(docno, hit)| (docno, hit.score)).collect();
        if self.collection.drops_self_matches {
            rows.retain(|(docno, _)| *docno != self.topic().id);
        }
        let value = |measure: &Measure| measure.of(&qrels.judge_scores(id, rows.clone(), measure.order()));
        Ok(self.collection.measures.iter().map(value).collect())
    }
}
