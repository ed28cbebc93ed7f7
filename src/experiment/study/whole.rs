//! An experiment on all of its data sets.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::file::Design;
use super::system::System;
use super::{Study, datasets, outputs, sections, transfer};
use crate::error::{Error, IoContext, Result, unknown};
use crate::eval::Comparison;
use crate::experiment::BatchRetrieval;
use crate::parallel::Workers;
use crate::report::{DatasetColumn, Diagnosis, Overview, ReportPage, TableFormat, TableStyle, check_maths, render};
use crate::store::{LockGuard, digest_file, lock_file, write_atomically};
use crate::terrier;

pub(crate) struct WholeExperiment {
    file: PathBuf,
    /// Those in the tables come first.
    studies: Vec<Study>,
    style: TableStyle,
    _lock: LockGuard,
}

/// Takes the output folder, which must be new or an experiment's.
fn claim(output: &Path) -> Result<LockGuard> {
    let marker = output.join(".experiment");
    if !marker.exists() && fs::read_dir(output).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::in_file(output, "this folder holds other work; set `output` to a new one"));
    }
    fs::create_dir_all(output).failed_to("create", output)?;
    let busy = || Error::in_file(output, "another experiment is writing here; wait for it to end");
    lock_file(&marker, Duration::ZERO)?.ok_or_else(busy)
}

fn in_dataset(name: &str, error: Error) -> Error {
    if error.is_bad_request() && !name.is_empty() { error.within(format!("data set {name}")) } else { error }
}

impl WholeExperiment {
    /// Reads and checks the file at `path`, whose own paths are taken from the working directory. `arguments` override its settings.
    pub(crate) fn open(path: &Path, arguments: &[(String, String)]) -> Result<Self> {
        let datasets = datasets::read(path)?;
        let designs = datasets.iter().map(|lines| Design::read(path, lines, arguments)).collect::<Result<Vec<_>>>()?;
        transfer::check_alike(path, &datasets, &designs)?;
        let style = terrier::table_style(&designs[0].home.properties.clone())?;
        let labels = designs
            .iter()
            .map(|design| &design.label)
            .chain(designs.iter().flat_map(|design| &design.systems).map(|system| &system.label));
        for text in labels.chain([&style.caption]) {
            check_maths(text, &style).map_err(|error| Error::in_file(path, error))?;
        }
        let program = digest_file(&crate::program::file()?)?;
        let study = |design: Design| {
            let name = design.name.clone();
            Study::new(path, design, &program).map_err(|error| in_dataset(&name, error))
        };
        let studies = designs.into_iter().map(study).collect::<Result<Vec<_>>>()?;
        Ok(Self { file: path.into(), style, _lock: claim(&studies[0].design.output)?, studies })
    }

    /// Runs the data set at `wanted` and those that it is tuned on, or all of them.
    fn run(&mut self, wanted: Option<usize>, batch: &BatchRetrieval, top: Option<usize>) -> Result<()> {
        let mut order = transfer::running_order(&self.file, &self.studies)?;
        if let Some(wanted) = wanted {
            let systems = &self.studies[wanted].design.systems;
            let is_needed = |name: &String| systems.iter().any(|system| system.tunes_on.as_ref() == Some(name));
            order.retain(|&place| place == wanted || is_needed(&self.studies[place].design.name));
        }
        for (turn, &place) in order.iter().enumerate() {
            for &earlier in &order[..turn] {
                let [study, earlier] = self.studies.get_disjoint_mut([place, earlier]).expect("each has one turn");
                study.digests.known.extend(earlier.digests.known.clone());
                study.take_parameters(earlier)?;
            }
            let study = &mut self.studies[place];
            if !study.design.name.is_empty() {
                log::info!("data set {}", study.design.name);
            }
            study.run(batch, top).map_err(|error| in_dataset(&study.design.name, error))?;
        }
        Ok(())
    }

    fn reported(&self) -> impl Iterator<Item = &Study> {
        self.studies.iter().filter(|study| study.design.is_reported)
    }

    /// One topic of one or two systems, with their labels. Without `systems`, they are the first two.
    pub(crate) fn diagnose(
        mut self,
        dataset: Option<&str>,
        topic: &str,
        systems: &[String],
        top: Option<usize>,
        batch: &BatchRetrieval,
    ) -> Result<(Diagnosis, Vec<String>)> {
        let names = Vec::from_iter(self.reported().map(|study| study.design.name.as_str()));
        let place = match dataset {
            None if names.len() > 1 => {
                return Err(Error::invalid(format!("add --dataset and one of {}", names.join(", "))));
            }
            None => 0,
            Some(name) => {
                let found = names.iter().position(|own| *own == name);
                found.ok_or_else(|| Error::invalid(unknown("data set", name, names.iter().copied())))?
            }
        };
        let design = &self.studies[place].design;
        let all = &design.systems;
        let find = |name: &String| {
            let found = design.find(name).or_else(|| all.iter().position(|own| own.label == *name));
            found.ok_or_else(|| Error::invalid(unknown("system", name, all.iter().map(|own| own.name.as_str()))))
        };
        let mut chosen = systems.iter().map(find).collect::<Result<Vec<_>>>()?;
        if chosen.is_empty() {
            chosen.extend(0..all.len().min(2));
        }
        self.run(Some(place), batch, top)?;
        let study = &self.studies[place];
        let subjects = Vec::from_iter(chosen.iter().map(|&system| &study.subjects[system]));
        let labels = Vec::from_iter(chosen.iter().map(|&system| study.design.systems[system].label.clone()));
        Ok((study.inquiry(top).diagnose_typed(topic, &subjects, &labels)?, labels))
    }

    /// Each system of the main table, as the first data set that runs it has it.
    fn rows(&self) -> Vec<&System> {
        let find =
            |name: &String| self.reported().flat_map(|study| &study.design.systems).find(|own| own.name == *name);
        self.studies[0].design.listed.iter().filter_map(find).collect()
    }

    fn overview<'a>(&'a self, comparisons: &'a [Comparison]) -> Overview<'a> {
        let rows = self.rows();
        let column = |(study, comparison): (&'a Study, _)| {
            let place = |row: &&System| study.design.find(&row.name);
            DatasetColumn { label: &study.design.label, comparison, places: rows.iter().map(place).collect() }
        };
        Overview {
            sets: self.reported().zip(comparisons).map(column).collect(),
            systems: rows.iter().map(|system| system.label.clone()).collect(),
            remarks: self.tuning_remarks(),
        }
    }

    /// For a caption: where each system's parameters were chosen, if that was on one data set.
    fn tuning_remarks(&self) -> Vec<String> {
        let remark = |system: &System| {
            let transfer = self.reported().find_map(|study| study.transfers.get(&system.name))?;
            let is_in_table = self.reported().any(|study| study.design.label == transfer.dataset);
            let there = if is_in_table { ", where it is cross-validated" } else { "" };
            Some(format!(
                "The parameters of {} ({}) were chosen on {}{there}.",
                system.label, transfer.settings, transfer.dataset
            ))
        };
        self.rows().into_iter().filter_map(remark).collect()
    }

    /// Runs it, and writes its tables and its report. Returns the main table as text, and the report's path.
    ///
    /// `why` is the command that diagnoses one of its topics.
    pub(crate) fn report(mut self, batch: &BatchRetrieval, why: &[String]) -> Result<(String, PathBuf)> {
        self.run(None, batch, None)?;
        let output = &self.studies[0].design.output;
        let style = &self.style;
        let comparisons = self.reported().map(Study::comparison).collect::<Result<Vec<Comparison>>>()?;
        let mut page = ReportPage::new(&self.file.file_stem().unwrap_or_default().to_string_lossy());
        let main_table = if self.studies[0].design.name.is_empty() {
            render(&comparisons[0], TableFormat::Text, style, false)?
        } else {
            let overview = self.overview(&comparisons);
            outputs::write_overview(output, &overview, style, &self.studies)?;
            page.section("Overview");
            page.overview(&overview, style);
            for difference in transfer::differences(&Vec::from_iter(self.reported())) {
                log::warn!("{difference}");
                page.paragraph(&format!("Note: {difference}."));
            }
            overview.render(TableFormat::Text, style)?
        };
        let workers = Workers::new(batch.threads)?;
        for (place, study) in self.studies.iter().enumerate() {
            let mut report = sections::StudyReport::new(&mut page, study);
            if let Some(comparison) = comparisons.get(place) {
                let style = outputs::style_for(&study.design, style);
                outputs::write_tables(study, comparison, &style)?;
                report.results(comparison, &style)?;
                report.topics(comparison, comparisons.len(), why, &workers)?;
            }
            report.tuning()?;
            report.times()?;
            report.record();
            outputs::write_record(study)?;
        }
        let path = output.join("report.html");
        write_atomically(&path, page.finish().as_bytes())?;
        Ok((main_table, path))
    }
}
