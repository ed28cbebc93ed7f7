//! Runs a set of topics in parallel, and streams their rankings out in order.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use indicatif::ProgressBar;

use super::evaluate::eval_path;
use super::letor::Letor;
use super::naming::run_path;
use super::output::{Output, compress_for};
use super::rows::RowFormat;
use super::{Naming, record};
use crate::config::{Home, Origin, Properties, keys, short_name};
use crate::error::{Error, IoContext, Result, choose};
use crate::index::Index;
use crate::parallel::Workers;
use crate::query::topics::{self, Topic};
use crate::query::{Entry, Query, Syntax};
use crate::search::Searcher;
use crate::store::write_atomically;

/// How to make a run. The home's properties say the rest.
pub struct Batch {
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
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Docnos,
    Docids,
    Letor { normalised: bool },
    Nothing,
}

const FORMATS: &[(&str, Format)] = &[
    ("TRECDocnoOutputFormat", Format::Docnos),
    ("TRECDocidOutputFormat", Format::Docids),
    ("LETOROutputFormat", Format::Letor { normalised: false }),
    ("Normalised2LETOROutputFormat", Format::Letor { normalised: true }),
    ("NullOutputFormat", Format::Nothing),
];

/// Logs a query as it was finally run, as Terrier does for an expanded one.
pub fn show_query(id: &str, entries: &[Entry]) {
    log::info!("NEWQUERY {id} {}", entries.iter().map(Entry::to_string).collect::<Vec<_>>().join(" "));
}

/// The topics as queries, all of which `searcher` can run.
fn checked_queries(topics: &[Topic], searcher: &Searcher, properties: &Properties) -> Result<Vec<Query>> {
    let syntax = match (properties.get(&keys::MATCHOP), topics::is_single_line(properties)?) {
        (true, _) => Syntax::Matchop,
        (false, true) if !properties.get(&keys::LINE_TOKENISE) => Syntax::Classic,
        (false, _) => Syntax::Plain,
    };
    let checked = |topic: &Topic| {
        let query = Query { topic: Some(topic.id.clone()), ..Query::new(&topic.text, syntax) };
        searcher
            .check(&query)
            .map_err(|error| Error::at(&topic.file, topic.line, format!("topic {}: {error}", topic.id)))
            .map(|()| query)
    };
    topics.iter().map(checked).collect()
}

impl Batch {
    /// Runs the topics that the home's properties name.
    pub fn run(&self, index: &Index, home: &Home) -> Result<BatchSummary> {
        let (started, mut home) = (SystemTime::now(), home.clone());
        // Asking for more rows than the default depth also asks for them to be ranked.
        let length = home.properties.get(&keys::RUN_LENGTH);
        if let Some(length) = length.filter(|&length| length == 0 || length > home.properties.get(&keys::DEPTH)) {
            home.properties.set(keys::DEPTH.name, &length.to_string(), Origin::DefaultControl)?;
        }
        let (properties, length) = (&home.properties, length.filter(|&length| length > 0).unwrap_or(usize::MAX));
        let files: Vec<PathBuf> = properties.get(&keys::TOPICS).into_iter().map(PathBuf::from).collect();
        if files.is_empty() {
            return Err(Error::invalid("no topics were given; add -t FILE, or set trec.topics"));
        }
        let searcher = Searcher::new(index, &home)?;
        let topics = topics::read(&files, properties)?;
        let format = choose("output format", short_name(&properties.get(&keys::OUTPUT_FORMAT)), FORMATS)
            .map_err(Error::invalid)?;
        let rows = RowFormat {
            iteration: properties.get(&keys::ITERATION),
            tag: self.naming.tag(properties, &searcher.feedback_label())?,
            docids: format == Format::Docids,
        };
        if rows.iteration.contains(char::is_whitespace) {
            return Err(Error::invalid("trec.iteration has white space in it, which would add a column to the run"));
        }
        let ids: Vec<&str> = topics.iter().map(|topic| topic.id.as_str()).collect();
        let letor = if let Format::Letor { normalised } = format {
            Some(Letor::configured(index, &home, normalised, &ids)?)
        } else {
            None
        };
        let (queries, show_queries) =
            (checked_queries(&topics, &searcher, properties)?, properties.get(&keys::SHOW_QUERIES));
        searcher.check_topics(&ids)?;
        properties.check_applied()?;

        let path = run_path(&home, &rows.tag)?;
        let (mut output, mut empty_topics) = (Output::create(path.as_deref())?, Vec::new());
        let bar = if self.show_progress && path.is_some() {
            ProgressBar::new(topics.len() as u64)
        } else {
            ProgressBar::hidden()
        };
        let answer = |(): &mut (), number: usize| {
            let (mut answer, mut bytes) = (searcher.answer(&queries[number])?, Vec::new());
            answer.hits.truncate(length);
            match &letor {
                Some(letor) => {
                    bytes.extend(if number == 0 { letor.header() } else { String::new() }.bytes());
                    letor.append(index, &searcher, &queries[number], &answer, &mut bytes)?;
                }
                None if format == Format::Nothing => {}
                None => rows.append(index, ids[number], &answer.hits, &mut bytes)?,
            }
            Ok((ids[number], answer, compress_for(path.as_deref(), bytes)?))
        };
        let outcome =
            Workers::new(self.threads.min(topics.len()))?.ordered(topics.len(), 32, answer, |(id, answer, bytes)| {
                bar.inc(1);
                if show_queries {
                    bar.suspend(|| show_query(id, &answer.entries));
                }
                empty_topics.extend(answer.hits.is_empty().then(|| id.to_owned()));
                output.write(&bytes)
            });
        bar.finish_and_clear();
        outcome?;

        if let (Output::File(file), Some(path)) = (output, &path) {
            // What described an earlier run of this name must not outlive it.
            [record::path_for(path), eval_path(path)].iter().try_for_each(|stale| remove_if_present(stale))?;
            file.commit()?;
            if properties.get(&keys::DUMP_SETTINGS) {
                write_atomically(
                    &record::path_for(path),
                    &record::describe(path, properties, index, &topics, started)?,
                )?;
            }
        }
        Ok(BatchSummary { path, topics: topics.len(), empty_topics })
    }
}

fn remove_if_present(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome.failed_to("remove", path),
    }
}
