//! Runs a set of topics in parallel, and streams their rankings out in order.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::{Instant, SystemTime};

use indicatif::ProgressBar;

use super::letor::Letor;
use super::naming::run_path;
use super::record::{RunSettings, commit_run};
use super::rows::RowFormat;
use super::{Naming, Tuning};
use crate::analysis::Splitting;
use crate::config::{Home, Origin, Properties, keys, main_name, short_name};
use crate::error::{Error, IoContext, Result, choose};
use crate::index::Index;
use crate::input::compression::compress_for;
use crate::output::Output;
use crate::parallel::Workers;
use crate::query::{Entry, Query, Syntax};
use crate::rank::Searcher;
use crate::terrier::{Rankings, default_model_for};
use crate::topics::Topic;
use crate::{terrier, topics};

/// How to make a run. The home's properties say the rest.
pub struct BatchRetrieval {
    /// How many topics to run at a time.
    pub threads: usize,
    /// How to name the run.
    pub naming: Naming,
    /// Whether to draw a progress bar, if standard error is a terminal.
    pub show_progress: bool,
}

/// What a batch did.
#[derive(Debug)]
pub struct BatchSummary {
    /// The run's file, unless it went to standard output.
    pub path: Option<PathBuf>,
    /// How many topics were asked.
    pub topics: usize,
    /// The ids of those that retrieved nothing.
    pub empty_topics: Vec<String>,
    /// How long each topic took to rank.
    pub milliseconds: Vec<f64>,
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
pub fn show_query(id: &str, entries: &[Entry]) {
    log::info!("NEWQUERY {id} {}", entries.iter().map(Entry::to_string).collect::<Vec<_>>().join(" "));
}

/// The topics as queries, all of which `searcher` can run.
pub(super) fn checked_queries(topics: &[Topic], searcher: &Searcher) -> Result<Vec<Query>> {
    let checked = |topic: &Topic| {
        let query = Query { topic: Some(topic.id.clone()), ..Query::new(&topic.text, topic.syntax) };
        searcher
            .check(&query)
            .map_err(|error| Error::at(&topic.file, topic.line, format!("topic {}: {error}", topic.id)))
            .map(|()| query)
    };
    topics.iter().map(checked).collect()
}

/// The topics that `properties` name.
pub fn configured_topics(properties: &Properties) -> Result<Vec<Topic>> {
    let files: Vec<PathBuf> = properties.get(&keys::TOPICS).into_iter().map(PathBuf::from).collect();
    if files.is_empty() {
        return Err(Error::invalid("no topics were given; add -t FILE, or set trec.topics"));
    }
    topics::read(&files, &terrier::topic_format(properties)?)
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
    if index.schema().analysis.tokeniser.splitting != Splitting::Whitespace {
        return Ok(());
    }
    let plain = topics.iter().filter(|topic| topic.syntax == Syntax::Plain).take(1000);
    let terms: Vec<String> = plain.flat_map(|topic| index.analyzer().terms(&topic.text)).collect();
    let absent =
        terms.iter().map(|term| index.term(term).map(|found| usize::from(found.is_none()))).sum::<Result<usize>>()?;
    if 4 * absent > terms.len() {
        log::warn!(
            "{absent} of {} query words are not in the index, which takes queries as terms; stem and lower-case them as its documents were",
            terms.len()
        );
    }
    Ok(())
}

impl BatchRetrieval {
    /// Runs the topics that the home's properties name.
    pub fn run(&self, index: &Index, home: &Home) -> Result<BatchSummary> {
        let (home, length) = settled(index, home)?;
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
        for (tuning, choice) in
            tuning.into_iter().flat_map(|tuning| tuning.choices.iter().map(move |choice| (tuning, choice)))
        {
            home_of.extend(choice.topics.iter().map(|id| (id.as_str(), homes.len())));
            homes.push(tuning.grid.home_at(choice.point, home)?);
        }
        topics.retain(|topic| tuning.is_none() || home_of.contains_key(&*topic.id));
        homes.extend(tuning.is_none().then(|| home.clone()));
        let rankings = Rankings::default();
        let searchers = homes.iter().map(|home| rankings.searcher(index, home)).collect::<Result<Vec<_>>>()?;
        let home = &homes[0];
        let properties = &homes[0].properties;

        let format = choose("output format", short_name(&properties.get(&keys::OUTPUT_FORMAT)), FORMATS)
            .map_err(Error::invalid)?;
        let tag = match tuning {
            Some(tuning) => self.naming.tuned_tag(properties, &tuning.grid)?,
            None => self.naming.tag(properties, &searchers[0].feedback_label())?,
        };
        let rows =
            RowFormat { iteration: properties.get(&keys::ITERATION), tag, docids: format == OutputFormat::Docids };
        if rows.iteration.contains(char::is_whitespace) {
            return Err(Error::invalid("trec.iteration has white space in it, which would add a column to the run"));
        }
        let ids: Vec<&str> = topics.iter().map(|topic| topic.id.as_str()).collect();
        let letor = match format {
            OutputFormat::Letor { normalised } => Some(Letor::configured(index, home, normalised, &ids)?),
            _ => None,
        };
        let queries = checked_queries(&topics, &searchers[0])?;
        let show_queries = properties.get(&keys::SHOW_QUERIES);
        searchers[0].check_topics(&ids)?;
        properties.check_applied()?;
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
        let answer = |(): &mut (), number: usize| {
            let searcher = &searchers[home_of.get(ids[number]).copied().unwrap_or(0)];
            let asked = Instant::now();
            let mut answer = searcher.answer(&queries[number])?;
            let time = asked.elapsed();
            let mut bytes = Vec::new();
            answer.hits.truncate(length);
            match &letor {
                Some(letor) => {
                    bytes.extend(if number == 0 { letor.header() } else { String::new() }.bytes());
                    letor.append(index, searcher, &queries[number], &answer, &mut bytes)?;
                }
                None if format == OutputFormat::Nothing => {}
                None => rows.append(index, ids[number], &answer.hits, &mut bytes)?,
            }
            if let Some(path) = &path {
                bytes = compress_for(path, bytes).failed_to("write", path)?;
            }
            Ok((ids[number], answer, time, bytes))
        };
        let workers = Workers::new(self.threads.min(topics.len()))?;
        let outcome = workers.ordered(topics.len(), 32, answer, |(id, answer, time, bytes)| {
            bar.inc(1);
            if show_queries {
                bar.suspend(|| show_query(id, &answer.entries));
            }
            empty_topics.extend(answer.hits.is_empty().then(|| id.to_owned()));
            milliseconds.push(1000.0 * time.as_secs_f64());
            output.write_compressed(&bytes)
        });
        bar.finish_and_clear();
        outcome?;

        let keeps_record = properties.get(&keys::DUMP_SETTINGS);
        let mut record = RunSettings::of_batch(properties, index, &topics, started)?;
        if let Some(tuning) = tuning {
            for (name, _) in &tuning.grid.axes {
                record.forget(main_name(name));
            }
            record.notes.extend(tuning.notes());
        }
        let file = output.file().map(PathBuf::from);
        commit_run(output, keeps_record.then_some(record))?;
        tuning.zip(file).map(|(tuning, run)| tuning.write_beside(&run)).transpose()?;
        Ok(BatchSummary { path, topics: topics.len(), empty_topics, milliseconds })
    }
}
