//! Evaluation. Columns are written as the lines of a run or of judgments, so that one parser judges them all.

use std::path::PathBuf;

use patterdale::eval::{Measure, Qrels, Run};
use patterdale::experiment::judge;
use patterdale::{Error, Result};
use pyo3::prelude::*;

use crate::calls::call;

#[derive(FromPyObject)]
pub enum Table {
    File(PathBuf),
    /// Topics, docnos, and scores or grades.
    Columns(Vec<String>, Vec<String>, Vec<f64>),
}

impl Table {
    fn load<T>(
        self,
        read: fn(&std::path::Path) -> Result<T>,
        line: fn(&str, &str, f64) -> String,
        parse: fn(String) -> Result<T>,
    ) -> Result<T> {
        match self {
            Self::File(path) => read(&path),
            Self::Columns(topics, docnos, values) => {
                let is_bad = |id: &&String| id.is_empty() || id.contains(char::is_whitespace);
                if let Some(id) =
                    topics.iter().find(|id| is_bad(id) || id.starts_with('#')).or(docnos.iter().find(is_bad))
                {
                    return Err(Error::invalid(format!(
                        "the id '{id:.100}' could not be in a run's file; make it one word, with no # before a topic"
                    )));
                }
                parse(
                    topics
                        .iter()
                        .zip(&docnos)
                        .zip(values)
                        .map(|((topic, docno), value)| line(topic, docno, value))
                        .collect(),
                )
            }
        }
    }
}

/// Each measure's name, its value over all topics, and its value for each.
type Values = Vec<(String, f64, Vec<f64>)>;

/// The topics that count, and the values.
#[pyfunction]
pub fn evaluate(
    py: Python,
    run: Table,
    qrels: Table,
    measures: Vec<String>,
    asked: Option<Vec<String>>,
) -> PyResult<(Vec<String>, Values)> {
    call(py, || {
        let measures = Measure::list(&measures)?;
        let run = run.load(
            Run::read,
            |topic, docno, score| format!("{topic} Q0 {docno} 0 {score:e} run\n"),
            |text| Run::parse(text, "the results".as_ref()),
        )?;
        let qrels = qrels.load(
            Qrels::read,
            |topic, docno, grade| format!("{topic} 0 {docno} {grade}\n"),
            |text| Qrels::parse(text, "the qrels".as_ref()),
        )?;
        let evaluation = judge(&run, &qrels, asked.as_deref())?;
        for measure in &measures {
            measure.check(&qrels)?;
        }
        let values = |measure: &Measure| {
            (measure.name().into(), evaluation.overall(measure), evaluation.per_topic(measure).collect())
        };
        Ok((evaluation.topics.keys().cloned().collect(), measures.iter().map(values).collect()))
    })
}
