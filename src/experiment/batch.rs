//! Runs a set of topics in parallel, and streams their rankings out in order.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use indicatif::ProgressBar;

use super::letor::Letor;
use super::naming::run_path;
use super::record::{RunSettings, commit_run};
use super::rows::RowFormat;
use super::{Naming, Tuning, recall};
use crate::analysis::Splitting;
use crate::config::{Home, Origin, Properties, keys, main_name, short_name};
use crate::error::{Error, IoContext, Result, choose};
use crate::index::Index;
use crate::input::compression::compress_for;
use crate::output::Output;
use crate::parallel::Workers;
use crate::pipeline::{RANKINGS_AHEAD, Ranking, group_size, rank_group};
use crate::query::{Query, Syntax};
use crate::terrier::{SearchFiles, SearchJob, Searcher, default_model_for};
use crate::topics::Topic;
use crate::{terrier, topics};

/// How to make a run. The home's properties say the rest.
pub(crate) struct BatchRetrieval {
    /// How many topics to run at a time.
    pub(crate) threads: usize,
    /// How to name the run.
    pub(crate) naming: Naming,
    /// Whether to draw a progress bar, if standard error is a terminal.
    pub(crate) show_progress: bool,
}

/// What a batch did.
#[derive(Debug)]
pub(crate) struct BatchSummary {
    /// The run's file, unless it went to standard output.
    pub(crate) path: Option<PathBuf>,
    /// How many topics were asked.
    pub(crate) topics: usize,
    /// The ids of those that retrieved nothing.
    pub(crate) empty_topics: Vec<String>,
    /// How long each topic took to rank.
    pub(crate) milliseconds: Vec<f64>,
}

#[derive(Clone, Copy, PartialEq)]
enum OutputFormat {
    Docnos,
    Docids,
    Letor { normalised: bool },
    Nothing,
}

const FORMATS: &[(&str, OutputFormat)] = &[
    ("TRECDocnoOutputFormat", OutputFormat::Docnos),
    ("TRECDocidOutputFormat", OutputFormat::Docids),
    ("LETOROutputFormat", OutputFormat::Letor { normalised: false }),
    ("Normalised2LETOROutputFormat", OutputFormat::Letor { normalised: true }),
    ("NullOutputFormat", OutputFormat::Nothing),
];

/// Logs a query as it was finally run, as Terrier does for an expanded one.
pub(crate) fn show_query(id: &str, query: &Query) {
    log::info!("NEWQUERY {id} {query}");
}

/// Fails unless `searcher` can run every topic.
pub(super) fn check_queries(topics: &[Topic], searcher: &Searcher) -> Result<()> {
    topics.iter().try_for_each(|topic| searcher.check(topic).map_err(|error| topic.fault(error)))
}

/// One topic's part of a run.
struct TopicOutput {
    /// The query as it was finally run, if it is to be shown.
    query: Option<Arc<Query>>,
    is_empty: bool,
    time: Duration,
    /// Its rows, compressed if the run is.
    bytes: Vec<u8>,
}

/// The topics that `properties` name.
pub(crate) fn configured_topics(properties: &Properties) -> Result<Vec<Topic>> {
    let files: Vec<PathBuf> = properties.get(&keys::TOPICS).into_iter().map(PathBuf::from).collect();
    if files.is_empty() {
        return Err(Error::invalid("no topics were given; add -t FILE, or set trec.topics"));
    }
    let mut topics = topics::read(&files, &terrier::topic_format(properties)?)?;
    match properties.get(&keys::QUERY_VECTORS).as_str() {
        "" => Ok(topics),
        file => topics::add_vectors(&mut topics, file.as_ref()).map(|()| topics),
    }
}

/// The home as a batch has it, and the most rows to write for a topic.
pub(super) fn settled(index: &Index, home: &Home) -> Result<(Home, usize)> {
    let mut home = home.clone();
    default_model_for(index, &mut home.properties)?;
    // Asking for more rows than the default depth also asks for them to be ranked.
    let length = home.properties.get(&keys::RUN_LENGTH);
    if let Some(length) = length.filter(|&length| length == 0 || length > home.properties.clone().get(&keys::DEPTH)) {
        home.properties.set(keys::DEPTH.name, &length.to_string(), Origin::DefaultControl)?;
    }
    Ok((home, length.filter(|&length| length > 0).unwrap_or(usize::MAX)))
}

/// Raw topics would quietly match little in an index of ready-made terms.
fn warn_if_unanalysed(index: &Index, topics: &[Topic]) -> Result<()> {
    const SAMPLED_TOPICS: usize = 1000;
    const SUSPICIOUS_SHARE: f64 = 0.25;
    if index.schema().analysis.tokeniser.splitting != Splitting::Whitespace {
        return Ok(());
    }
    let plain = topics.iter().filter(|topic| topic.syntax == Syntax::Plain).take(SAMPLED_TOPICS);
    let terms: Vec<String> = plain.flat_map(|topic| index.analyzer().terms(&topic.text)).collect();
    let absent =
        terms.iter().map(|term| index.term(term).map(|found| usize::from(found.is_none()))).sum::<Result<usize>>()?;
    if absent as f64 > SUSPICIOUS_SHARE * terms.len() as f64 {
        log::warn!(
            "{absent} of {} query words are not in the index, which takes queries as terms; stem and lower-case them as its documents were",
            terms.len()
        );
    }
    Ok(())
}

impl BatchRetrieval {
    /// Runs the topics that the home's properties name.
    pub(crate) fn run(&self, index: &Index, home: &Home) -> Result<BatchSummary> {
        let (home, length) = settled(index, home)?;
        if home.properties.text(keys::LEARNED_WEIGHTS.name) == Some(terrier::TO_LEARN) {
            return Err(Error::invalid(
                "weights are learned on folds; use `tune -g ltr.weights=tune`, or an experiment",
            ));
        }
        self.run_topics(index, &home, length, configured_topics(&home.properties)?, None)
    }

    /// With `tuning`, each topic is run with the settings that were chosen without it.
    pub(super) fn run_topics(
        &self,
        index: &Index,
        home: &Home,
        length: usize,
        mut topics: Vec<Topic>,
        tuning: Option<&Tuning>,
    ) -> Result<BatchSummary> {
        let started = SystemTime::now();
        let mut homes = Vec::new();
        let mut home_of = HashMap::new();
        if let Some(tuning) = tuning {
            for choice in &tuning.choices {
                home_of.extend(choice.topics.iter().map(|id| (id.as_str(), homes.len())));
                homes.push(tuning.grid.home_at(choice.point, home)?);
            }
            topics.retain(|topic| home_of.contains_key(&*topic.id));
        } else {
            homes.push(home.clone());
        }
        let files = SearchFiles::default();
        let searcher = |home| files.searcher(index, home, SearchJob::Retrieve);
        let searchers = homes.iter().map(searcher).collect::<Result<Vec<_>>>()?;
        let home = &homes[0];
        let properties = &homes[0].properties;

        let format = choose("output format", short_name(&properties.get(&keys::OUTPUT_FORMAT)), FORMATS)
            .map_err(Error::invalid)?;
        let tag = match tuning {
            Some(tuning) => self.naming.tuned_tag(properties, &tuning.grid)?,
            None => self.naming.tag(properties, searchers[0].feedback())?,
        };
        let rows =
            RowFormat { iteration: properties.get(&keys::ITERATION), tag, docids: format == OutputFormat::Docids };
        if rows.iteration.contains(char::is_whitespace) {
            return Err(Error::invalid("trec.iteration has white space in it, which would add a column to the run"));
        }
        let ids: Vec<&str> = topics.iter().map(|topic| topic.id.as_str()).collect();
        let letor = match format {
            OutputFormat::Letor { normalised } => Some(Letor::configured(&searchers[0], home, normalised, &ids)?),
            _ => None,
        };
        check_queries(&topics, &searchers[0])?;
        let show_queries = properties.get(&keys::SHOW_QUERIES);
        searchers[0].check_topics(&ids)?;
        properties.check_applied()?;
        if properties.origin(&keys::QUERY_VECTORS) > Some(Origin::File) && !searchers[0].uses_vectors && letor.is_none()
        {
            return Err(Error::invalid(
                "the queries' vectors have no effect; add -w Dense or -w Hybrid, or leave them out",
            ));
        }
        warn_if_unanalysed(index, &topics)?;

        let path = run_path(home, &rows.tag)?;
        let mut output = Output::create(path.as_deref())?;
        let mut empty_topics = Vec::new();
        let mut milliseconds = Vec::new();
        let bar = if self.show_progress && path.is_some() {
            ProgressBar::new(topics.len() as u64)
        } else {
            ProgressBar::hidden()
        };
        let write_topic = |number: usize, mut ranking: Ranking, time: Duration| {
            let topic = &topics[number];
            ranking.hits.truncate(length);
            let is_empty = ranking.hits(index)?.is_empty();
            let query = if show_queries { Some(ranking.shared_query(index)?) } else { None };
            let mut bytes = Vec::new();
            match &letor {
                Some(letor) => letor.append(index, ranking, number == 0, &mut bytes)?,
                None if format == OutputFormat::Nothing => {}
                None => rows.append(index, &topic.id, &ranking.hits, &mut bytes)?,
            }
            if let Some(path) = &path {
                bytes = compress_for(path, bytes).failed_to("write", path)?;
            }
            Ok(TopicOutput { query, is_empty, time, bytes })
        };
        let workers = Workers::new(self.threads.min(topics.len()))?;
        let searcher_of = |number: usize| home_of.get(ids[number]).copied().unwrap_or(0);
        let mut groups = Vec::<Range<usize>>::new();
        let size = group_size(&searchers[0], topics.len(), workers.count());
        for number in 0..topics.len() {
            match groups.last_mut() {
                Some(last) if last.len() < size && searcher_of(last.start) == searcher_of(number) => last.end += 1,
                _ => groups.push(number..number + 1),
            }
        }
        let run_group = |(): &mut (), group: usize| {
            let numbers = groups[group].clone();
            let asked = Instant::now();
            let rankings = rank_group(&searchers[searcher_of(numbers.start)], &topics[numbers.clone()], length)?;
            let time = asked.elapsed() / numbers.len() as u32;
            numbers
                .zip(rankings)
                .map(|(number, ranking)| write_topic(number, ranking, time))
                .collect::<Result<Vec<_>>>()
        };
        let mut take = |own: TopicOutput| {
            let id = ids[milliseconds.len()];
            bar.inc(1);
            if let Some(query) = &own.query {
                bar.suspend(|| show_query(id, query));
            }
            if own.is_empty {
                empty_topics.push(id.to_owned());
            }
            milliseconds.push(1000.0 * own.time.as_secs_f64());
            output.write_compressed(&own.bytes)
        };
        let outcome =
            workers.ordered(groups.len(), RANKINGS_AHEAD, run_group, |own| own.into_iter().try_for_each(&mut take));
        bar.finish_and_clear();
        outcome?;

        let keeps_record = properties.get(&keys::DUMP_SETTINGS);
        let mut record = RunSettings::of_batch(properties, index, &topics, started)?;
        if let Some(note) = recall::measured(index, home, &searchers[0], &topics, length, &workers)? {
            log::info!("{note}");
            record.notes.push(note);
        }
        if let Some(tuning) = tuning {
            for (name, _) in &tuning.grid.axes {
                record.forget(&main_name(name));
            }
            record.notes.extend(tuning.notes());
        }
        let file = output.file().map(PathBuf::from);
        commit_run(output, keeps_record.then_some(record))?;
        if let (Some(tuning), Some(run)) = (tuning, file) {
            tuning.write_beside(&run)?;
        }
        Ok(BatchSummary { path, topics: topics.len(), empty_topics, milliseconds })
    }
}
