//! What joins an experiment's data sets: the same systems, and parameters that are chosen on one for the others.

use std::collections::HashMap;
use std::path::Path;

use serde::Serialize;

use super::Study;
use super::datasets::DatasetLines;
use super::file::Design;
use super::system::{System, SystemSource};
use crate::error::{Error, Result, excerpt};
use crate::experiment::Grid;

/// A system's parameters, as they were chosen on another data set.
#[derive(Clone, Serialize)]
pub(super) struct Transfer {
    /// That one's label.
    pub(super) dataset: String,
    pub(super) parameters: Vec<String>,
    /// Those with their values, as `name=value name=value`.
    pub(super) settings: String,
    pub(super) measure: String,
    /// Its mean there, which is not a result.
    pub(super) training: f64,
}

fn has_same_documents(a: &Design, b: &Design) -> bool {
    a.collection == b.collection && a.index == b.index
}

/// Fails unless the data sets can share a table.
pub(super) fn check_alike(path: &Path, datasets: &[DatasetLines], designs: &[Design]) -> Result<()> {
    for (dataset, design) in datasets.iter().zip(designs).filter(|(_, design)| design.is_reported) {
        if design.listed != designs[0].listed {
            let problem =
                format!("{} and {} have different systems; list them all in `systems`", designs[0].name, design.name);
            return Err(Error::in_file(path, problem));
        }
        let is_shared_run = |system: &&System| {
            matches!(system.source, SystemSource::File(_))
                && !dataset.own.contains(&format!("system.{}.run", system.name))
        };
        if let Some(system) = design.systems.iter().find(is_shared_run)
            && !designs.iter().all(|other| !other.is_reported || has_same_documents(other, design))
        {
            let cure = format!("set dataset.{}.system.{}.run", design.name, system.name);
            return Err(Error::in_file(path, format!("one run cannot be of several collections; {cure}")));
        }
    }
    Ok(())
}

/// The places of the studies, with each after those that its systems are tuned on.
pub(super) fn running_order(path: &Path, studies: &[Study]) -> Result<Vec<usize>> {
    let mut order: Vec<usize> = Vec::new();
    while order.len() < studies.len() {
        let is_done = |name: &String| order.iter().any(|&place| studies[place].design.name == *name);
        let is_ready = |place: &usize| {
            !order.contains(place)
                && studies[*place].design.systems.iter().flat_map(|system| &system.tunes_on).all(is_done)
        };
        let circular =
            "two data sets in the table are each tuned on the other; tune on one, or copy them under other names";
        order.push((0..studies.len()).find(is_ready).ok_or_else(|| Error::in_file(path, circular))?);
    }
    Ok(order)
}

/// A sentence for each system whose parameters differ between data sets, as a preset or a language can make them.
pub(super) fn differences(studies: &[&Study]) -> Vec<String> {
    let mut sentences = Vec::new();
    for name in &studies[0].design.listed {
        let found = studies.iter().filter_map(|study| {
            let system = study.design.find(name)?;
            Some((&study.design.systems[system].label, &study.design.label, study.ranking_parameters(system)))
        });
        let found = Vec::from_iter(found);
        let Some(((label, first_set, first), others)) = found.split_first() else { continue };
        for (_, other_set, other) in others {
            let differs = |(name, value): (&&str, &&str)| {
                other.get(name).filter(|own| *own != value).map(|own| format!("{name} is {own}, not {value}"))
            };
            let differing = Vec::from_iter(first.iter().filter_map(differs));
            if !differing.is_empty() {
                sentences.push(format!(
                    "{label} is not the same on {other_set} as on {first_set}: {}",
                    differing.join("; ")
                ));
            }
        }
    }
    sentences
}

impl Study {
    /// Fails if it would be tested on topics that it is tuned on.
    fn check_leak(&mut self, training: &Self) -> Result<()> {
        let mut seen: HashMap<&str, Vec<&str>> = HashMap::new();
        for topic in training.topics.iter().filter(|topic| training.qrels.judged_id(&topic.id).is_some()) {
            seen.entry(topic.text.trim()).or_default().push(&topic.id);
        }
        let judged = self.topics.iter().filter(|topic| self.qrels.judged_id(&topic.id).is_some());
        let shared = Vec::from_iter(judged.filter(|topic| seen.contains_key(topic.text.trim())));
        let same = shared.iter().find(|topic| seen[topic.text.trim()].contains(&topic.id.as_str()));
        let (own, other) = (&self.design, &training.design);
        if let Some(topic) = same.filter(|_| has_same_documents(own, other)) {
            return Err(Error::invalid(format!(
                "topic {} is judged in both {} and {}, so it would be tested on what it was tuned on; take it out of one",
                excerpt(&topic.id),
                own.name,
                other.name
            )));
        }
        if let Some(topic) = shared.first() {
            let note = format!(
                "{} topic(s), such as {}, have the same text in {}, which systems are tuned on",
                shared.len(),
                excerpt(&topic.id),
                other.label
            );
            self.note(note);
        }
        Ok(())
    }

    /// Gives the systems that are tuned on `training` the parameters that were best on all of its topics.
    pub(super) fn take_parameters(&mut self, training: &Self) -> Result<()> {
        let is_tuned_there = |tunes_on: &Option<String>| tunes_on.as_ref() == Some(&training.design.name);
        if self.design.systems.iter().any(|system| is_tuned_there(&system.tunes_on)) {
            self.check_leak(training)?;
        }
        let mut notes = Vec::new();
        for system in self.design.systems.iter_mut().filter(|system| is_tuned_there(&system.tunes_on)) {
            let there = training.design.find(&system.name).and_then(|number| training.outcomes.get(number));
            let tuning = there.and_then(|outcome| outcome.made.tuning.as_ref()).ok_or_else(|| {
                Error::invalid(format!("system {} has no grid on {}; give it one", system.name, training.design.name))
            })?;
            let point = tuning.best_point()?;
            system.home = tuning.grid.home_at(point, &system.home)?;
            if let SystemSource::Retrieval(grid) = &mut system.source {
                *grid = Grid::default();
            }
            let transfer = Transfer {
                dataset: training.design.label.clone(),
                parameters: tuning.grid.axes.iter().map(|(name, _)| name.clone()).collect(),
                settings: tuning.grid.describe(point),
                measure: tuning.measure.clone(),
                training: tuning.training[point],
            };
            notes.extend(tuning.edge_notes(&[point]).iter().map(|note| format!("{}: {note}", system.label)));
            self.transfers.insert(system.name.clone(), transfer);
        }
        for note in notes {
            self.note(note);
        }
        Ok(())
    }
}
