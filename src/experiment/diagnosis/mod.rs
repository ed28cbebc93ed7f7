//! Why a topic failed: what each system made of its query, and of each relevant document that it missed.
//!
//! Ranks and scores come from the runs. A query is run again only to learn what a run cannot say.

mod reasons;
mod runs;

use std::cmp::Reverse;
use std::collections::HashMap;

use reasons::Evidence;
pub(crate) use runs::diagnose_runs;

use super::{Tuning, batch::settled};
use crate::config::Home;
use crate::error::Result;
use crate::eval::{Evaluation, Measure, Qrels, Run};
use crate::index::{Index, document_texts};
use crate::query::Query;
use crate::rank::best_snippet;
use crate::report::{Diagnosis, ShownText, SystemView};
use crate::terrier::{self, SearchFiles, SearchJob, Searcher};
use crate::topics::Topic;

/// How much of each ranking is shown, unless the measure looks at a little more or less.
pub(crate) fn usual_top(measure: &Measure) -> usize {
    measure.depth().filter(|depth| (5..=20).contains(depth)).unwrap_or(10)
}

/// What a diagnosis needs of one topic's part of a run.
#[derive(Default)]
struct RankedTopic {
    top: Vec<(String, f64)>,
    /// The rank, from 1, and the score of each relevant document.
    relevant: HashMap<String, (usize, f64)>,
    length: usize,
    /// Each measure, with its value.
    scores: String,
}

/// The searchers that made a run.
struct RunSearch {
    searchers: Vec<Searcher>,
    /// If it was tuned on folds, the searcher of each topic.
    searcher_of: HashMap<String, usize>,
    /// Whether they stop short of its re-ranker.
    is_partial: bool,
}

/// One system, as far as it is known.
pub(crate) struct Subject {
    /// These are by the topics' ids in the judgments.
    rankings: HashMap<String, RankedTopic>,
    topics: HashMap<String, Topic>,
    index: Option<Index>,
    search: Option<RunSearch>,
}

/// What counts as relevant and as missed, and how much is said of it.
pub(crate) struct Inquiry<'a> {
    pub(crate) qrels: &'a Qrels,
    /// The first decides the least relevant grade, and the order of ties.
    pub(crate) measures: &'a [Measure],
    /// How many of the best documents are shown. A relevant one that is not among them is missed.
    pub(crate) top: usize,
    pub(crate) most_missed: usize,
    /// How far down a document's rank is sought.
    pub(crate) depth: usize,
}

impl Subject {
    pub(crate) fn of_run(run: &Run, evaluation: &Evaluation, inquiry: &Inquiry) -> Self {
        let mut rankings: HashMap<String, RankedTopic> = HashMap::new();
        for measure in inquiry.measures {
            for (id, value) in evaluation.topics.keys().zip(evaluation.per_topic(measure)) {
                let scores = &mut rankings.entry(id.clone()).or_default().scores;
                let separator = if scores.is_empty() { "" } else { ", " };
                *scores += &format!("{separator}{} {}", measure.name(), measure.format(value));
            }
        }
        for (id, rows) in run.topics() {
            let Some(id) = inquiry.qrels.judged_id(id) else { continue };
            let Some(ranked) = rankings.get_mut(id) else { continue };
            let mut rows = run.as_listed(rows);
            inquiry.measures[0].order().sort(&mut rows);
            let relevant: foldhash::HashSet<&str> = inquiry.relevant(id).into_iter().collect();
            let ranks = rows.iter().zip(1..).filter(|((docno, _), _)| relevant.contains(docno));
            ranked.relevant = ranks.map(|(&(docno, score), rank)| (docno.into(), (rank, score))).collect();
            ranked.top = rows.iter().take(inquiry.top).map(|&(docno, score)| (docno.into(), score)).collect();
            ranked.length = rows.len();
        }
        Self { rankings, topics: HashMap::new(), index: None, search: None }
    }

    /// Gives it its topics, and an index in which to look for their terms.
    pub(crate) fn with_data(self, topics: Vec<Topic>, index: Option<&Index>, qrels: &Qrels) -> Self {
        let judged = topics.into_iter().filter_map(|topic| Some((qrels.judged_id(&topic.id)?.to_owned(), topic)));
        Self { topics: judged.collect(), index: index.cloned(), ..self }
    }

    /// Says how its run was retrieved from its index.
    pub(crate) fn retrieved_by(&mut self, home: &Home, tuning: Option<&Tuning>) -> Result<()> {
        let Some(index) = &self.index else { return Ok(()) };
        let (home, _) = settled(index, home)?;
        let mut homes = Vec::new();
        let mut searcher_of = HashMap::new();
        if let Some(tuning) = tuning {
            for choice in &tuning.choices {
                searcher_of.extend(choice.topics.iter().map(|id| (id.clone(), homes.len())));
                homes.push(tuning.grid.home_at(choice.point, &home)?);
            }
        } else {
            homes.push(home);
        }
        let files = SearchFiles::default();
        let mut search = RunSearch { searchers: Vec::new(), searcher_of, is_partial: false };
        for home in &homes {
            let Some(first_stages) = terrier::without_reranker(home) else { return Ok(()) };
            search.is_partial |= first_stages.properties.given() != home.properties.given();
            search.searchers.push(files.unchecked_searcher(index, &first_stages, SearchJob::Retrieve)?);
        }
        self.search = Some(search);
        Ok(())
    }

    fn searcher(&self, topic: &Topic) -> Option<&Searcher> {
        let search = self.search.as_ref()?;
        Some(&search.searchers[search.searcher_of.get(&topic.id).copied().unwrap_or(0)])
    }
}

fn snippet_of(index: &Index, query: &Query, docno: &str) -> Result<Vec<String>> {
    let Some(doc) = index.find(docno)? else { return Ok(Vec::new()) };
    let mut fields = document_texts(index, doc)?;
    fields.retain(|(name, _)| name != "id" && !name.starts_with('_'));
    let mut pieces = vec![String::new()];
    for piece in best_snippet(index.analyzer(), query, fields.iter().map(|(_, text)| text.as_str())) {
        if piece.is_match {
            pieces.extend([piece.text.into(), String::new()]);
        } else if let Some(last) = pieces.last_mut() {
            *last += piece.text;
        }
    }
    Ok(pieces)
}

impl Inquiry<'_> {
    fn level(&self) -> i32 {
        self.measures[0].level()
    }

    /// A topic's relevant documents, those of the highest grade first.
    fn relevant(&self, id: &str) -> Vec<&str> {
        let mut relevant = Vec::from_iter(self.qrels.grades(id).filter(|&(_, grade)| grade >= self.level()));
        relevant.sort_unstable_by_key(|&(docno, grade)| (Reverse(grade), docno));
        relevant.into_iter().map(|(docno, _)| docno).collect()
    }

    /// `id` is the topic's in the judgments.
    pub(crate) fn diagnose(&self, id: &str, subjects: &[&Subject]) -> Result<Diagnosis> {
        let nothing = RankedTopic::default();
        let rankings = Vec::from_iter(subjects.iter().map(|subject| subject.rankings.get(id).unwrap_or(&nothing)));
        let mut missed = self.relevant(id);
        let relevant = missed.len();
        let is_shown =
            |ranked: &&RankedTopic, docno: &str| ranked.relevant.get(docno).is_some_and(|&(rank, _)| rank <= self.top);
        missed.retain(|docno| !rankings.iter().all(|ranked| is_shown(ranked, docno)));
        let unlisted = missed.len().saturating_sub(self.most_missed);
        missed.truncate(self.most_missed);

        let mut docnos = missed.clone();
        let mut places: HashMap<&str, usize> = missed.iter().copied().zip(0..).collect();
        let mut systems = Vec::new();
        let mut highlighting = None;
        for (subject, ranked) in subjects.iter().zip(rankings) {
            let evidence = Evidence::gather(subject, id, ranked, &missed, self.depth)?;
            let mut top = Vec::new();
            for (docno, score) in &ranked.top {
                let place = *places.entry(docno).or_insert(docnos.len());
                if place == docnos.len() {
                    docnos.push(docno);
                }
                top.push((place, *score));
            }
            let reasons = missed.iter().map(|docno| evidence.reason(docno)).collect();
            systems.push(SystemView { scores: ranked.scores.clone(), facts: evidence.facts(), top, reasons });
            highlighting =
                highlighting.or(subject.index.as_ref().map(|index| (index, evidence.query.unwrap_or_default())));
        }
        let shown = |docno: &&str| {
            let snippet = highlighting.as_ref().map(|(index, query)| snippet_of(index, query, docno)).transpose()?;
            Ok(ShownText {
                docno: (*docno).into(),
                grade: self.qrels.grade(id, docno),
                snippet: snippet.unwrap_or_default(),
            })
        };
        let query = subjects.iter().find_map(|subject| subject.topics.get(id));
        Ok(Diagnosis {
            topic: id.into(),
            query: query.map(|topic| topic.text.trim().into()).unwrap_or_default(),
            level: self.level(),
            relevant,
            top: self.top,
            documents: docnos.iter().map(shown).collect::<Result<_>>()?,
            missed: missed.len(),
            unlisted,
            systems,
        })
    }
}
