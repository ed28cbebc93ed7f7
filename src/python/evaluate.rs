//! Evaluation.

use std::path::PathBuf;

use pyo3::prelude::*;

use super::calls::call;
use crate::error::{Error, Result, excerpt};
use crate::eval::{self, Qrels, Run};

#[derive(FromPyObject)]
pub(super) enum FileOrColumns {
    File(PathBuf),
    /// Topics, docnos, and scores or grades.
    Columns(Vec<String>, Vec<String>, Vec<f64>),
}

/// An id with a stray space would quietly match nothing.
fn rows<'a>(
    topics: &'a [String],
    docnos: &'a [String],
    values: Vec<f64>,
) -> Result<impl Iterator<Item = (&'a str, &'a str, f64)>> {
    if let Some(id) = topics.iter().chain(docnos).find(|id| id.is_empty() || id.contains(char::is_whitespace)) {
        return Err(Error::invalid(format!("the id '{}' could not be in a run's file; make it one word", excerpt(id))));
    }
    Ok(topics.iter().zip(docnos).zip(values).map(|((topic, docno), value)| (topic.as_str(), docno.as_str(), value)))
}

impl FileOrColumns {
    fn run(self) -> Result<Run> {
        match self {
            Self::File(path) => Run::read(path),
            Self::Columns(topics, docnos, scores) => {
                let mut run = Run::named("the results");
                for (topic, docno, score) in rows(&topics, &docnos, scores)? {
                    run.push(topic, docno, score)?;
                }
                run.sorted()
            }
        }
    }

    fn qrels(self) -> Result<Qrels> {
        match self {
            Self::File(path) => Qrels::read(path),
            Self::Columns(topics, docnos, grades) => Qrels::new(rows(&topics, &docnos, grades)?),
        }
    }
}

/// Each measure's name, its value over all topics, and its value for each.
type MeasureValues = Vec<(String, f64, Vec<f64>)>;

/// The topics that count, and the values.
#[pyfunction]
pub(super) fn evaluate(
    py: Python,
    run: FileOrColumns,
    qrels: FileOrColumns,
    measures: Vec<String>,
    asked: Option<Vec<String>>,
) -> PyResult<(Vec<String>, MeasureValues)> {
    call(py, || {
        let mut run = run.run()?;
        run.asked = asked;
        let measurements = eval::evaluate(&run, &qrels.qrels()?, &measures)?;
        let topics = measurements.first().map(|first| first.by_topic.keys().cloned().collect());
        let values = measurements.into_iter().map(|own| (own.name, own.overall, own.by_topic.into_values().collect()));
        Ok((topics.unwrap_or_default(), values.collect()))
    })
}
