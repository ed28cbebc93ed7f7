//! Runs the request's query on one system.

use std::sync::Arc;
use std::time::Instant;

use super::PageView;
use super::choice::{NO_FEEDBACK, SystemChoice};
use super::notices::{self, QueryNotices};
use crate::config::{Properties, declared, keys};
use crate::error::Result;
use crate::index::DocId;
use crate::pipeline::{Ranking, Stage};
use crate::query::{Query, Syntax};
use crate::rank::Hit;
use crate::terrier::{self, Searcher};
use crate::topics::Topic;

pub(super) struct PageSystem {
    /// Such as `BM25 + RM3`.
    pub(super) label: String,
    properties: Properties,
    searcher: Searcher,
}

/// What one system made of the query.
pub(super) struct SearchOutcome<'a> {
    pub(super) label: &'a str,
    pub(super) ranking: Ranking,
    /// As it was finally run.
    pub(super) query: Arc<Query>,
    /// The depth at which the ranking stops, if it got that far.
    pub(super) cut: Option<usize>,
    pub(super) milliseconds: f64,
    pub(super) notices: QueryNotices,
}

impl SearchOutcome<'_> {
    pub(super) fn hits(&self) -> &[Hit] {
        &self.ranking.hits
    }

    /// A document's rank, from 1.
    pub(super) fn rank_of(&self, doc: DocId) -> Option<usize> {
        self.hits().iter().position(|hit| hit.doc == doc).map(|place| place + 1)
    }
}

impl PageSystem {
    pub(super) fn new(view: &PageView, choice: &SystemChoice) -> Result<Self> {
        let home = choice.home(view.server, view.index)?;
        let searcher = view.server.searcher(view.index, &home)?;
        let unread = home.properties.unread();
        let mut label = unread.system();
        let feedback = choice.feedback(&unread);
        if feedback != NO_FEEDBACK && unread.get(&keys::PIPELINE).is_empty() {
            label += &format!(" + {feedback}");
        }
        if !choice.parameters.is_empty() {
            label += &format!(" ({})", choice.parameters);
        }
        Ok(Self { label, properties: home.properties, searcher })
    }

    /// How many documents it ranks.
    pub(super) fn depth(&self) -> usize {
        let unread = self.properties.unread();
        unread.get(&keys::END).map_or_else(|| terrier::depth(&unread), |last| last + 1)
    }

    /// The numbers that its models read, as they could be typed in the box.
    pub(super) fn parameters_in_force(&self) -> String {
        let is_parameter =
            |name: &str| declared(name).is_none_or(|row| [keys::MODEL_PARAMETERS, "Feedback"].contains(&row.group));
        let used = self.properties.used();
        let numbers = used.iter().filter(|(name, value)| is_parameter(name) && value.parse::<f64>().is_ok());
        numbers.map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
    }

    /// A topic that has not been edited is run as a batch would run it.
    fn topic(&self, view: &PageView) -> Topic {
        let syntax = if self.properties.get(&keys::MATCHOP) { Syntax::Matchop } else { Syntax::Classic };
        let typed = Topic::unnamed(&view.query, syntax.unless_rewritten(&view.query));
        match view.topic {
            Some(picked) if picked.has_query(&view.query) => picked.topic().clone(),
            Some(picked) => Topic { id: picked.topic().id.clone(), excluded: picked.topic().excluded.clone(), ..typed },
            None => typed,
        }
    }

    /// The form keeps parameters when the model changes, so one that is now idle is no error. An unknown one is.
    fn idle_parameters(&self) -> Result<Vec<String>> {
        let mut notices = Vec::new();
        for (name, _) in self.properties.controls() {
            match self.properties.check_read([name].into_iter()) {
                Ok(()) => {}
                Err(error) if declared(name).is_none() && !self.properties.is_in_a_formula(name) => return Err(error),
                Err(_) => notices.push(format!("{name} has no effect with {}.", self.properties.unread().system())),
            }
        }
        Ok(notices)
    }

    pub(super) fn search(&self, view: &PageView) -> Result<SearchOutcome<'_>> {
        let topic = self.topic(view);
        let started = Instant::now();
        let mut ranking = self.searcher.rank(&topic)?;
        let count = ranking.hits(view.index)?.len();
        let milliseconds = started.elapsed().as_secs_f64() * 1e3;
        let mut notices = QueryNotices::default();
        // An encoder reads the whole text, with its stop words.
        if !self.searcher.uses_vectors {
            let controls = self.properties.get(&keys::ALLOWED_CONTROLS);
            notices = notices::about_query(view.index, &topic, &controls, count == 0)?;
        }
        notices.warnings.extend(self.idle_parameters()?);
        Ok(SearchOutcome {
            label: &self.label,
            query: ranking.shared_query(view.index)?,
            cut: ranking.cut.or((count == self.depth()).then_some(count)),
            ranking,
            milliseconds,
            notices,
        })
    }
}
