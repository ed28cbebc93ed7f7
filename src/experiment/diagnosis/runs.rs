//! The diagnosis of run files, by way of the records beside them.

use std::path::{Path, PathBuf};

use super::{Inquiry, Subject};
use crate::config::{Home, keys};
use crate::error::{Error, Result, excerpt};
use crate::eval::judge;
use crate::experiment::record::recorded_retrieval;
use crate::experiment::{configured_topics, read_run};
use crate::index::{Index, Location};
use crate::report::Diagnosis;

/// `location` is the index of a run that does not name one that is there, or of every run if it `is_chosen`.
fn subject(path: &Path, home: &Home, location: &Location, is_chosen: bool, inquiry: &Inquiry) -> Result<Subject> {
    let run = read_run(path, &home.properties)?;
    let evaluation = judge(&run, inquiry.qrels, run.asked.as_deref())?;
    let recorded = recorded_retrieval(path, home)?;
    let own = recorded.as_ref().filter(|(_, index)| !is_chosen && index.exists());
    let location = own.map_or(Ok(location.clone()), |(_, index)| Location::from_reference(index))?;
    let index = (is_chosen || location.has_index()?).then(|| Index::open_at(&location)).transpose()?;
    let home = recorded.as_ref().map_or(home, |(own, _)| own);
    let has_topics = !home.properties.get(&keys::TOPICS).is_empty();
    let topics = if has_topics { configured_topics(&home.properties)? } else { Vec::new() };
    if index.is_none() || !has_topics {
        log::warn!("{}: for snippets and the terms that documents lack, add -I INDEX and -t TOPICS", path.display());
    }
    let mut subject = Subject::of_run(&run, &evaluation, inquiry).with_data(topics, index.as_ref(), inquiry.qrels);
    if recorded.is_some()
        && let Err(error) = subject.retrieved_by(home, None)
    {
        log::warn!("{}: its queries cannot be run again: {}", path.display(), error.reported());
    }
    Ok(subject)
}

impl Inquiry<'_> {
    /// Like [`diagnose`](Self::diagnose), for an id that a user typed. `names` are those of the subjects.
    pub(crate) fn diagnose_typed(&self, id: &str, subjects: &[&Subject], names: &[String]) -> Result<Diagnosis> {
        let Some(judged) = self.qrels.judged_id(id) else {
            let examples = excerpt(&Vec::from_iter(self.qrels.topics().take(5)).join(", "));
            let problem = format!("it does not judge topic {}; its topics start {examples}", excerpt(id));
            return Err(Error::in_file(self.qrels.path(), problem));
        };
        match subjects.iter().position(|subject| !subject.rankings.contains_key(judged)) {
            Some(place) => Err(Error::invalid(format!("{} was not asked topic {}", names[place], excerpt(id)))),
            None => self.diagnose(judged, subjects),
        }
    }
}

pub(crate) fn diagnose_runs(
    id: &str,
    runs: &[PathBuf],
    home: &Home,
    location: &Location,
    is_chosen: bool,
    inquiry: &Inquiry,
) -> Result<Diagnosis> {
    let subjects =
        runs.iter().map(|run| subject(run, home, location, is_chosen, inquiry)).collect::<Result<Vec<_>>>()?;
    let names = Vec::from_iter(runs.iter().map(|run| run.display().to_string()));
    inquiry.diagnose_typed(id, &Vec::from_iter(&subjects), &names)
}
