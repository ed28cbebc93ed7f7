//! Evaluation: measures as trec_eval and ir_measures have them, tests of significance, and comparisons of rankings.

mod binary;
mod bootstrap;
mod captions;
mod comparison;
pub(crate) mod correlation;
mod diversity;
mod evaluate;
mod graded;
mod listing;
mod measures;
mod mismatch;
mod names;
mod order;
mod pooling;
mod qrels;
mod qrels_file;
mod run;
mod run_file;
pub(crate) mod significance;
mod similarity;
pub(crate) mod studentized_range;
mod subtopics;
mod trec_names;
mod tukey;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::Write;

pub(crate) use binary::Judged;
pub(crate) use bootstrap::BOOTSTRAP_SAMPLES;
pub(crate) use comparison::{Comparison, Contrast, Family, Protocol};
pub(crate) use evaluate::judge;
pub use evaluate::{Measurement, evaluate};
pub(crate) use listing::listed_measures;
pub(crate) use measures::Measure;
use measures::MeasureFormula;
pub(crate) use mismatch::cure_for_docnos;
pub(crate) use order::TieOrder;
pub(crate) use pooling::{JudgingPool, PoolCounts, PoolSummary};
pub use qrels::Qrels;
pub use run::Run;
pub(crate) use run::RunRow;
pub(crate) use significance::{Correction, IntervalMethod, Test};
pub(crate) use similarity::{RunSimilarity, Similarity};
pub(crate) use trec_names::{TrecColumn, columns, terrier_columns, trec_measure_names};

use crate::error::{Error, Result, excerpt, problem};
pub(crate) use crate::input::table::without_leading_zeros;

/// A run's rankings, checked against judgments.
pub(crate) struct Evaluation {
    tag: String,
    /// The topics that count, in the byte order of their ids.
    pub(crate) topics: BTreeMap<String, Judged>,
    /// Those are in trec_eval's order. For a topic whose ties matter, these are the other orders.
    reordered: HashMap<String, HashMap<TieOrder, Judged>>,
    /// How many of those have no rows in the run, and so score zero.
    pub(crate) missing: usize,
    /// How many judged topics were left out because they were never asked.
    pub(crate) unasked: usize,
}

impl Evaluation {
    /// Judges a run. Every judged topic counts, unless `asked` is given and lacks it.
    pub(crate) fn new(run: &Run, qrels: &Qrels, asked: Option<&[String]>) -> Result<Self> {
        mismatch::check_points(run, qrels)?;
        mismatch::check_prefixes(run, qrels)?;
        let mut topics = BTreeMap::new();
        let mut reordered = HashMap::new();
        for (id, rows) in run.topics() {
            let Some(judged_id) = qrels.judged_id(id) else { continue };
            let judged = qrels.judge(judged_id, rows.iter().map(|row| run.docno(row)));
            reordered.insert(judged_id.to_owned(), other_orders(run, rows, &judged, qrels, judged_id));
            if topics.insert(judged_id.to_owned(), judged).is_some() {
                return Err(Error::in_file(
                    run.path(),
                    format!("topic {} is written both with and without leading zeros; keep one", excerpt(judged_id)),
                ));
            }
        }
        let asked: Option<HashSet<&str>> = asked.map(|ids| ids.iter().filter_map(|id| qrels.judged_id(id)).collect());
        if asked.as_ref().map_or(topics.is_empty(), HashSet::is_empty) {
            let example = |id: Option<&str>| id.map_or("none".into(), |id| format!("ids such as {}", excerpt(id)));
            let ours = example(run.topics().next().map(|topic| topic.0));
            let theirs = example(qrels.topics().next());
            let problem = format!(
                "none of its topics ({ours}) is judged in {} ({theirs}); are those the right judgments?",
                qrels.path().display()
            );
            return Err(Error::in_file(run.path(), problem));
        }
        let mut missing = 0;
        let mut unasked = 0;
        for id in qrels.topics() {
            if topics.contains_key(id) {
                continue;
            }
            if asked.as_ref().is_none_or(|asked| asked.contains(id)) {
                topics.insert(id.into(), qrels.judge(id, std::iter::empty()));
                missing += 1;
            } else {
                unasked += 1;
            }
        }
        Ok(Self { tag: run.tag().into(), topics, reordered, missing, unasked })
    }

    /// Fails if the topics' ids agree with the judgments only by chance: a sizeable run has no judged document at all.
    pub(crate) fn check_docnos(&self, run: &Run, qrels: &Qrels) -> Result<()> {
        const SIZEABLE_TOPICS: usize = 10;
        const SIZEABLE_ROWS: usize = 1000;
        let rankings = || self.topics.values().map(|topic| &topic.ranking).filter(|ranking| !ranking.is_empty());
        if rankings().count() < SIZEABLE_TOPICS
            || rankings().map(Vec::len).sum::<usize>() < SIZEABLE_ROWS
            || rankings().flatten().any(Option::is_some)
        {
            return Ok(());
        }
        let ours = run.topics().find_map(|(_, rows)| rows.first()).map_or("", |row| run.docno(row));
        let theirs = qrels.topics().flat_map(|id| qrels.grades(id)).map(|(docno, _)| docno).min().unwrap_or_default();
        let cure = cure_for_docnos(ours, theirs);
        let [ours, theirs] = [ours, theirs].map(excerpt);
        let file = qrels.path().display();
        let fact = format!("none of its documents (such as {ours}) is judged in {file} (such as {theirs}); ");
        Err(Error::in_file(run.path(), problem![fact, cure.unwrap_or("are those the right judgments?".into())]))
    }

    /// A measure for each topic.
    pub(crate) fn per_topic(&self, measure: &Measure) -> impl ExactSizeIterator<Item = f64> {
        self.topics.iter().map(|(id, topic)| self.value(measure, id, topic))
    }

    fn value(&self, measure: &Measure, id: &str, topic: &Judged) -> f64 {
        let reordered = self.reordered.get(id).and_then(|orders| orders.get(&measure.order()));
        measure.of(reordered.unwrap_or(topic))
    }

    /// A measure over all the topics: the sum of a count, and the mean of anything else.
    pub(crate) fn overall(&self, measure: &Measure) -> f64 {
        measure.combine(self.per_topic(measure))
    }

    /// Lines of `measure<TAB>topic<TAB>value`.
    pub(crate) fn report(&self, columns: &[TrecColumn], style: Style) -> String {
        let mut text = String::new();
        let mut row = |name: &str, topic: &str, value: &str| {
            writeln!(text, "{name:0$}\t{topic}\t{value}", style.name_width).expect("a String takes anything")
        };
        for (id, topic) in self.topics.iter().filter(|_| style.per_topic) {
            for column in columns {
                match column {
                    TrecColumn::Measure(measure) if measure.is_per_topic() => {
                        row(measure.name(), id, &measure.format(self.value(measure, id, topic)))
                    }
                    TrecColumn::Grades(name, count) => {
                        row(
                            name,
                            id,
                            &format!("'{}'", topic.ranking.iter().take(*count).map(grade_sign).collect::<String>()),
                        );
                    }
                    _ => {}
                }
            }
        }
        for column in columns.iter().filter(|_| style.summary) {
            match column {
                TrecColumn::Tag => row("runid", "all", &self.tag),
                TrecColumn::Measure(measure) => row(measure.name(), "all", &measure.format(self.overall(measure))),
                TrecColumn::Grades(..) => {}
            }
        }
        text
    }
}

/// A topic in the other orders, which are left out unless documents with different judgments tie, or nearly do.
fn other_orders(run: &Run, rows: &[RunRow], judged: &Judged, qrels: &Qrels, topic: &str) -> HashMap<TieOrder, Judged> {
    let key = |row: &RunRow| TieOrder::SinglePrecision.key(row.score);
    let mut orders = HashMap::new();
    let mut start = 0;
    for tied in rows.chunk_by(|a, b| key(a) == key(b)) {
        let ranks = start..start + tied.len();
        start = ranks.end;
        let has_same_subtopics = judged.by_subtopic.as_ref().is_none_or(|own| are_alike(&own.ranking[ranks.clone()]));
        if are_alike(&judged.ranking[ranks.clone()]) && has_same_subtopics {
            continue;
        }
        let mut listed = run.as_listed(tied);
        // The first leaves exact ties as they are listed, and the others settle every tie.
        for order in [TieOrder::AsListed, TieOrder::RisingDocno, TieOrder::SinglePrecision] {
            order.sort(&mut listed);
            let own = orders.entry(order).or_insert_with(|| judged.clone());
            for (rank, (docno, _)) in ranks.clone().zip(&listed) {
                own.ranking[rank] = qrels.grade(topic, docno);
                if let Some(by_subtopic) = &mut own.by_subtopic {
                    by_subtopic.ranking[rank] = by_subtopic.judgments.number(docno);
                }
            }
        }
    }
    orders
}

fn are_alike<T: PartialEq>(values: &[T]) -> bool {
    values.iter().all(|value| *value == values[0])
}

fn grade_sign(grade: &Option<i32>) -> char {
    grade.map_or('-', |grade| u32::try_from(grade).map_or('.', |grade| char::from_digit(grade, 10).unwrap_or('>')))
}

/// What a report has, and how it is laid out.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Style {
    /// Whether it has rows for each topic.
    pub(crate) per_topic: bool,
    /// Whether it has rows for all topics together.
    pub(crate) summary: bool,
    /// The width that names are padded to.
    pub(crate) name_width: usize,
}

impl TrecColumn {
    /// Applies trec_eval's `-l` and `-N`.
    pub(crate) fn configure(&mut self, level: i32, collection_size: u64) {
        if let Self::Measure(measure) = self {
            measure.level = level;
            if let MeasureFormula::Utility(_, size) = &mut measure.formula {
                *size = collection_size as f64;
            }
        }
    }
}
