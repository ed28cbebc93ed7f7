//! Evaluation, by trec_eval's definitions.

mod measures;
mod qrels;
mod run;

use std::collections::{BTreeMap, HashSet};
use std::fmt::Write;

pub use measures::{Judged, Measure};
pub use qrels::Qrels;
pub use run::{Row, Run};

use crate::error::{Error, Result, excerpt};

/// A topic id as NIST's judgments write it: `051` is `51`.
pub(crate) fn without_leading_zeros(id: &str) -> &str {
    let zeros = id.bytes().take_while(|&byte| byte == b'0').count();
    if id.bytes().all(|byte| byte.is_ascii_digit()) { &id[zeros.min(id.len().saturating_sub(1))..] } else { id }
}

/// A run's rankings, held against judgments.
pub struct Evaluation {
    tag: String,
    /// The topics that count, in the byte order of their ids.
    pub topics: BTreeMap<String, Judged>,
    /// How many of those have no rows in the run, and so score zero.
    pub missing: usize,
    /// How many judged topics were left out because they were never asked.
    pub unasked: usize,
}

impl Evaluation {
    /// Judges a run. Every judged topic counts, unless `asked` is given and lacks it.
    pub fn new(run: &Run, qrels: &Qrels, asked: Option<&[String]>) -> Result<Self> {
        let mut topics = BTreeMap::new();
        for (id, rows) in run.topics() {
            let Some(judged_id) = qrels.judged_id(id) else { continue };
            if topics
                .insert(judged_id.to_owned(), qrels.judge(judged_id, rows.iter().map(|row| run.docno(row))))
                .is_some()
            {
                return Err(Error::in_file(
                    run.path(),
                    format!("topic {} is written both with and without leading zeros; keep one", excerpt(judged_id)),
                ));
            }
        }
        let asked: Option<HashSet<&str>> = asked.map(|ids| ids.iter().filter_map(|id| qrels.judged_id(id)).collect());
        if asked.as_ref().map_or(topics.is_empty(), HashSet::is_empty) {
            let example = |id: Option<&str>| id.map_or("none".into(), |id| format!("ids such as {}", excerpt(id)));
            let (ours, theirs) = (example(run.topics().next().map(|topic| topic.0)), example(qrels.topics().next()));
            let problem = format!(
                "none of its topics ({ours}) is judged in {} ({theirs}); are those the right judgments?",
                qrels.path().display()
            );
            return Err(Error::in_file(run.path(), problem));
        }
        let (mut missing, mut unasked) = (0, 0);
        for id in qrels.topics() {
            if topics.contains_key(id) {
            } else if asked.as_ref().is_none_or(|asked| asked.contains(id)) {
                topics.insert(id.into(), qrels.judge(id, std::iter::empty()));
                missing += 1;
            } else {
                unasked += 1;
            }
        }
        Ok(Self { tag: run.tag().into(), topics, missing, unasked })
    }

    /// A measure over all the topics: the sum of a count, and the mean of anything else.
    pub fn overall(&self, measure: Measure) -> f64 {
        measure.combine(self.topics.values().map(|topic| measure.of(topic)))
    }

    /// trec_eval's default measures, as `measure<TAB>topic<TAB>value` lines.
    pub fn report(&self, per_topic: bool) -> String {
        let (measures, mut text) = (Measure::defaults(), String::new());
        let mut row = |name: &str, topic: &str, value: &str| {
            writeln!(text, "{name}\t{topic}\t{value}").expect("a String takes anything")
        };
        for (id, topic) in self.topics.iter().filter(|_| per_topic) {
            for measure in measures.iter().filter(|measure| measure.is_per_topic()) {
                row(&measure.name(), id, &measure.format(measure.of(topic)));
            }
        }
        row("runid", "all", &self.tag);
        for measure in measures {
            row(&measure.name(), "all", &measure.format(self.overall(measure)));
        }
        text
    }
}
