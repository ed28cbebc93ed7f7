//! A whole experiment from one file: checks, indices, runs, tables, a record and a report.
//!
//! Each index and run has a key: a digest of the program, the settings, and the contents of every input.
//! It is used again only under the same key, and only if its own files still have their digests.

mod datasets;
mod file;
mod indices;
mod names;
mod outputs;
mod sections;
mod system;
mod transfer;
mod whole;

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use file::Design;
use indices::Indices;
use serde::{Deserialize, Serialize};
use system::{System, SystemSource};
use transfer::Transfer;
pub(crate) use whole::WholeExperiment;

use super::batch::{check_queries, settled};
use super::diagnosis::{Inquiry, Subject, usual_top};
use super::{BatchRetrieval, Tuning, configured_topics, fuse, read_run, record, tune};
use crate::config::{Home, Origin, ask_of_any_parameter, declared, keys, main_name};
use crate::error::{Error, IoContext, Result, excerpt};
use crate::eval::{Comparison, Evaluation, Measure, Protocol, Qrels, judge};
use crate::index::Index;
use crate::neural::{Fetching, ModelFolder};
use crate::store::{digest, digest_file, write_atomically};
use crate::terrier;
use crate::topics::Topic;

/// The digest of each file that was read.
#[derive(Default)]
struct Digests {
    own: BTreeMap<String, String>,
    /// Those of other data sets, which need not be worked out again.
    known: BTreeMap<String, String>,
}

impl Digests {
    fn of(&mut self, path: &Path) -> Result<String> {
        let path = &crate::input::archive::outermost(path);
        let name = path.to_string_lossy().into_owned();
        if !self.known.contains_key(&name) {
            if !path.metadata().failed_to("open", path)?.is_file() {
                return Err(Error::in_file(
                    path,
                    "an experiment reads its inputs more than once, so they must be files",
                ));
            }
            self.known.insert(name.clone(), digest_file(path)?);
        }
        let digest = self.known[&name].clone();
        self.own.insert(name, digest.clone());
        Ok(digest)
    }
}

fn key_of(parts: &impl Serialize) -> Result<String> {
    Ok(digest(&serde_json::to_vec(parts).map_err(Error::invalid)?))
}

/// What is kept beside a run.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Made {
    key: String,
    /// The digests of the run and of its `.settings`.
    files: Vec<String>,
    milliseconds: Vec<f64>,
    tuning: Option<Tuning>,
}

struct SystemOutcome {
    run: PathBuf,
    made: Made,
    is_reused: bool,
}

/// An experiment's work on one data set.
struct Study {
    design: Design,
    topics: Vec<Topic>,
    qrels: Qrels,
    measures: Vec<Measure>,
    protocol: Protocol,
    /// The digest of this program, since two builds of one version may differ.
    program: String,
    digests: Digests,
    /// What the checks found that did not stop the experiment.
    notes: Vec<String>,
    /// By the systems' names.
    transfers: BTreeMap<String, Transfer>,
    /// These have an item for each system, once it has run.
    outcomes: Vec<SystemOutcome>,
    /// The settings that it reads, including those that have their defaults.
    used: Vec<BTreeMap<String, String>>,
    evaluations: Vec<(String, Evaluation)>,
    subjects: Vec<Subject>,
}

impl Study {
    /// Reads and checks the topics and the judgments. `path` is the experiment's file.
    fn new(path: &Path, design: Design, program: &str) -> Result<Self> {
        let properties = design.home.properties.clone();
        let mut study = Self {
            measures: Measure::list(&[properties.get(&keys::MEASURES)])?,
            protocol: terrier::protocol(&properties)?,
            topics: configured_topics(&properties)?,
            qrels: Qrels::read(Path::new(&properties.get(&keys::QRELS)))?,
            design,
            program: program.into(),
            digests: Digests::default(),
            notes: Vec::new(),
            transfers: BTreeMap::new(),
            outcomes: Vec::new(),
            used: Vec::new(),
            evaluations: Vec::new(),
            subjects: Vec::new(),
        };
        if study.measures.is_empty() {
            return Err(Error::in_file(path, "it has no measures; add a line such as `measures = AP, nDCG@10`"));
        }
        for measure in &study.measures {
            measure.require_mean()?;
            measure.check(&study.qrels)?;
        }
        study.check_topics()?;
        // A fault in these should not wait for other data sets to run.
        for system in study.design.systems.iter().filter(|_| study.design.index.is_none()) {
            terrier::analysis(&system.home).map_err(|error| in_system(system, error))?;
        }
        for input in [path, study.qrels.path()].into_iter().chain(study.topics.iter().map(|topic| topic.file.as_path()))
        {
            study.digests.of(input)?;
        }
        Ok(study)
    }

    /// Of the settings that a system reads, those that decide its ranking. Tuned ones are left out.
    fn ranking_parameters(&self, system: usize) -> BTreeMap<&str, &str> {
        let chosen = self.outcomes[system].made.tuning.iter().flat_map(|tuning| &tuning.grid.axes);
        let mut tuned = Vec::from_iter(chosen.map(|(name, _)| main_name(name)));
        let transfer = self.transfers.get(&self.design.systems[system].name);
        tuned.extend(transfer.iter().flat_map(|transfer| &transfer.parameters).map(|name| main_name(name)));
        let ranks = |name: &str| {
            let is_parameter = declared(name).is_some_and(|row| keys::RANKING_GROUPS.contains(&row.group));
            (is_parameter || name == keys::MODEL.name) && !tuned.iter().any(|own| own == name)
        };
        let used = self.used[system].iter().map(|(name, value)| (name.as_str(), value.as_str()));
        used.filter(|&(name, value)| ranks(name) && !["", "false"].contains(&value)).collect()
    }

    /// One that leaves out no document and no rank.
    fn inquiry(&self, top: Option<usize>) -> Inquiry<'_> {
        let top = top.unwrap_or_else(|| usual_top(&self.measures[0]));
        Inquiry { qrels: &self.qrels, measures: &self.measures, top, most_missed: usize::MAX, depth: usize::MAX }
    }

    /// Makes or reuses each system's run, and judges it. `top` is how much of each ranking a diagnosis may show.
    fn run(&mut self, batch: &BatchRetrieval, top: Option<usize>) -> Result<()> {
        let indices = Indices::prepare(self, batch)?;
        self.used = check_systems(&self.design, &indices)?;
        let asked: Vec<String> = self.topics.iter().map(|topic| topic.id.clone()).collect();
        for number in 0..self.design.systems.len() {
            let outcome = self.make(number, &indices, batch);
            let system = &self.design.systems[number];
            let outcome = outcome.map_err(|error| in_system(system, error))?;
            let shared = self.design.home.properties.clone();
            let is_cut = matches!(system.source, SystemSource::File(_)) && shared.origin(&keys::DEPTH).is_some();
            let run =
                read_run(&outcome.run, &shared)?.cut_to(if is_cut { terrier::depth(&shared) } else { usize::MAX });
            let mut evaluation = judge(&run, &self.qrels, Some(run.asked.as_ref().unwrap_or(&asked)))?;
            let wanted: HashSet<&str> = asked.iter().filter_map(|id| self.qrels.judged_id(id)).collect();
            evaluation.topics.retain(|id, _| wanted.contains(id.as_str()));

            let own_index = indices.of(number).map(|(index, _)| index);
            let topics = configured_topics(&system.home.properties.clone())?;
            let subject = Subject::of_run(&run, &evaluation, &self.inquiry(top));
            let mut subject = subject.with_data(topics, own_index.or(indices.first()), &self.qrels);
            if own_index.is_some() {
                subject.retrieved_by(&system.home, outcome.made.tuning.as_ref())?;
            }
            self.subjects.push(subject);
            let edges = outcome.made.tuning.iter().flat_map(|tuning| tuning.edge_notes(&tuning.chosen_points()));
            let notes = Vec::from_iter(edges.map(|note| format!("{}: {note}", system.label)));
            self.evaluations.push((system.label.clone(), evaluation));
            self.outcomes.push(outcome);
            for note in notes {
                self.note(note);
            }
        }
        // Topics that were only for training are in no system's results.
        for tuning in self.outcomes.iter().filter_map(|outcome| outcome.made.tuning.as_ref()) {
            let tested = tuning.choices.iter().flat_map(|choice| &choice.topics);
            let tested: HashSet<&str> = tested.filter_map(|id| self.qrels.judged_id(id)).collect();
            for (_, evaluation) in &mut self.evaluations {
                evaluation.topics.retain(|id, _| tested.contains(id.as_str()));
            }
        }
        Ok(())
    }

    fn comparison(&self) -> Result<Comparison> {
        Comparison::new(&self.evaluations, self.measures.clone(), self.protocol.clone())
    }
}

fn in_system(system: &System, error: Error) -> Error {
    if error.is_bad_request() { error.within(format!("system {}", system.name)) } else { error }
}

/// Fails if a system could not be run, or if a table would show a setting that was never applied.
/// Returns the settings that each reads.
fn check_systems(design: &Design, indices: &Indices) -> Result<Vec<BTreeMap<String, String>>> {
    let shared = design.home.properties.given();
    let mut used = Vec::new();
    for (number, system) in design.systems.iter().enumerate() {
        used.push(check_system(system, &shared, indices.of(number)).map_err(|error| in_system(system, error))?);
    }
    let is_for_ranking = |name: &str| declared(name).is_none_or(|row| keys::RANKING_GROUPS.contains(&row.group));
    match shared.into_keys().find(|name| is_for_ranking(name) && !used.iter().any(|own| own.contains_key(*name))) {
        // A data set for tuning lacks the systems that are not tuned on it.
        Some(name) if design.is_reported && design.listed.len() == design.systems.len() => {
            let cure = ask_of_any_parameter(name).unwrap_or("remove it, or set what it depends on".into());
            Err(Error::invalid(format!("{name} has no effect on any system; {cure}")))
        }
        _ => Ok(used),
    }
}

/// Returns the settings that the system reads.
fn check_system(
    system: &System,
    shared: &BTreeMap<&str, &str>,
    index: Option<(&Index, &str)>,
) -> Result<BTreeMap<String, String>> {
    let (SystemSource::Retrieval(grid), Some((index, _))) = (&system.source, index) else {
        let is_for_fusion =
            |name: &str| name.starts_with("fusion.") || name.starts_with("eval.") || name == keys::DEPTH.name;
        let is_idle = |(name, value): &(&str, &str)| {
            shared.get(name) != Some(value)
                && !(matches!(system.source, SystemSource::Fusion(_)) && is_for_fusion(name))
        };
        return match system.home.properties.given().into_iter().find(is_idle) {
            Some((name, _)) => Err(Error::invalid(format!("{name} has no effect, since it does no retrieval"))),
            None => Ok(BTreeMap::new()),
        };
    };
    let mut used = BTreeMap::new();
    for point in [0, grid.points() - 1] {
        let (home, _) = settled(index, &grid.home_at(point, &system.home)?)?;
        check_queries(&configured_topics(&home.properties)?, &terrier::searcher(index, &home)?)?;
        if grid.axes.is_empty() {
            home.properties.check_applied()?;
        }
        used.extend(home.properties.used());
    }
    Ok(used)
}

impl Study {
    fn note(&mut self, note: String) {
        match self.design.name.as_str() {
            "" => log::warn!("{note}"),
            name => log::warn!("{name}: {note}"),
        }
        self.notes.push(note);
    }

    fn check_topics(&mut self) -> Result<()> {
        let unjudged: Vec<&str> =
            self.topics.iter().map(|topic| &*topic.id).filter(|id| self.qrels.judged_id(id).is_none()).collect();
        let count = unjudged.len();
        let examples = excerpt(&unjudged.join(" "));
        if count == self.topics.len() {
            let theirs = excerpt(&self.qrels.topics().take(5).collect::<Vec<_>>().join(" "));
            let problem = format!(
                "its topics ({theirs} ...) are none of those asked ({examples}); are those the right judgments?"
            );
            return Err(Error::in_file(self.qrels.path(), problem));
        }
        let unasked = self.qrels.topics().count().saturating_sub(self.topics.len() - count);
        if count > 0 {
            self.note(format!("{count} topic(s) have no judgments, and are left out of the means: {examples}"));
        }
        if unasked > 0 {
            self.note(format!("{unasked} judged topic(s) are not in the topic files, and are left out"));
        }
        Ok(())
    }

    /// The digests of the files that a system's settings name.
    fn input_digests(&mut self, number: usize) -> Result<Vec<String>> {
        let system = &self.design.systems[number];
        let mut settings = Vec::from_iter(ranking_settings(system));
        if let SystemSource::Retrieval(grid) = &system.source {
            settings.extend(
                grid.axes.iter().flat_map(|(name, values)| values.iter().map(move |value| (&**name, &**value))),
            );
        }
        let names_files = |name: &str| {
            [keys::TOPICS.name, keys::FOLDS.name].contains(&name)
                || declared(name).is_some_and(|row| row.kind == "path")
        };
        let formulas = Vec::from_iter(settings.iter().flat_map(|(_, value)| terrier::formula_files(value)));
        let of = |key: &'static str| {
            settings
                .iter()
                .filter(move |(name, value)| name.ends_with(key) && !value.is_empty())
                .map(|(_, value)| *value)
        };
        let scripts = Vec::from_iter(of(keys::RERANK_PROGRAM.name).flat_map(|command| command.split([' ', '\'', '"'])));
        let models = of(keys::RERANKER.name).map(|name| ModelFolder::find(name, Fetching::IfMissing)?.digest());
        let models = models.collect::<Result<Vec<_>>>()?;
        let values = settings
            .into_iter()
            .filter(|(name, _)| names_files(name))
            .flat_map(|(_, value)| value.split(',').chain([value]));
        let files = values
            .chain(formulas)
            .chain(scripts)
            .map(|value| Path::new(value.trim()))
            .filter(|path| path.exists() && !path.is_dir());
        files.map(|path| self.digests.of(path)).chain(models.into_iter().map(Ok)).collect()
    }

    fn make(&mut self, number: usize, indices: &Indices, batch: &BatchRetrieval) -> Result<SystemOutcome> {
        let inputs = self.input_digests(number)?;
        let earlier = &self.outcomes;
        let System { name, source, home, .. } = &self.design.systems[number];
        let upstream = match source {
            SystemSource::File(run) => {
                let made = Made { files: vec![self.digests.of(run)?], ..Made::default() };
                return Ok(SystemOutcome { run: run.clone(), made, is_reused: false });
            }
            SystemSource::Retrieval(grid) => key_of(&(indices.of(number).map(|(_, key)| key), grid))?,
            SystemSource::Fusion(parts) => {
                key_of(&Vec::from_iter(parts.iter().map(|&part| &earlier[part].made.files)))?
            }
        };
        let run = std::path::absolute(self.design.folder().join(format!("runs/{name}.res"))).failed_to("find", name)?;
        let note = run.with_extension("json");
        let files = || [run.clone(), record::path_for(&run)].map(|file| digest_file(&file).unwrap_or_default());
        let key = key_of(&(&self.program, name, upstream, ranking_settings(&self.design.systems[number]), inputs))?;
        let kept = fs::read(&note).ok().and_then(|bytes| serde_json::from_slice::<Made>(&bytes).ok());
        if let Some(made) = kept.filter(|made| made.key == key && made.files == files()) {
            log::info!("{name}: reusing its run, whose inputs and settings are unchanged");
            return Ok(SystemOutcome { run, made, is_reused: true });
        }

        log::info!("{name}: running");
        let mut home: Home = home.clone();
        home.properties.set(keys::RUN_FILE.name, &run.to_string_lossy(), Origin::Argument)?;
        home.properties.set(keys::RUN_TAG.name, name, Origin::Argument)?;
        let (tuning, milliseconds) = match (source, indices.of(number)) {
            (SystemSource::Fusion(parts), _) => {
                let parts: Vec<PathBuf> = parts.iter().map(|&part| earlier[part].run.clone()).collect();
                (fuse(&parts, &home.properties, Some(&run))?, Vec::new())
            }
            (SystemSource::Retrieval(grid), Some((index, _))) if grid.axes.is_empty() => {
                (None, batch.run(index, &home)?.milliseconds)
            }
            (SystemSource::Retrieval(grid), Some((index, _))) => {
                tune(index, &home, grid.clone(), batch).map(|(tuning, summary)| (Some(tuning), summary.milliseconds))?
            }
            _ => unreachable!("every system that retrieves has an index"),
        };
        let made = Made { key, files: files().into(), milliseconds, tuning };
        write_atomically(&note, &serde_json::to_vec(&made).map_err(Error::invalid)?)?;
        Ok(SystemOutcome { run, made, is_reused: false })
    }
}

/// The settings that can change a run. Those of evaluation only can if it is tuned.
fn ranking_settings(system: &System) -> BTreeMap<&str, &str> {
    let is_tuned = !matches!(&system.source, SystemSource::Retrieval(grid) if grid.axes.is_empty());
    let of_tests = [
        keys::TEST.name,
        keys::MARGIN.name,
        keys::INTERVAL.name,
        keys::CORRECTION.name,
        keys::FAMILY.name,
        keys::ALPHA.name,
        keys::TRIALS.name,
    ];
    let mut settings = system.home.properties.given();
    settings.retain(|name, _| {
        let is_for_show = name.starts_with("table.") || *name == keys::REPORT_TOPICS.name;
        !is_for_show
            && !of_tests.contains(name)
            && (is_tuned || !(name.starts_with("eval.") || *name == keys::QRELS.name))
    });
    settings
}
