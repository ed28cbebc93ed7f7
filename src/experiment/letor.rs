//! LETOR rows: `label qid:TOPIC 1:score 2:feature ... #docid = N docno = NAME`.

use std::io::Write;
use std::path::Path;

use super::rows::push_java_double;
use crate::config::{Home, keys};
use crate::error::{Error, Result, excerpt};
use crate::eval::Qrels;
use crate::index::Index;
use crate::query::Query;
use crate::rank::{Answer, Features, Searcher};
use crate::terrier;

pub(super) struct Letor {
    features: Features,
    /// Whether each column is mapped to the range from 0 to 1 within each topic.
    normalised: bool,
    labels: Option<Qrels>,
}

impl Letor {
    pub(super) fn configured(index: &Index, home: &Home, normalised: bool, topics: &[&str]) -> Result<Self> {
        let labels = match home.properties.get(&keys::LABELS).then(|| home.properties.get(&keys::LABEL_FILE)).as_deref()
        {
            None => None,
            Some("") => {
                return Err(Error::invalid(
                    "labels:on needs the judgments; add --labels FILE, or set learning.labels.file",
                ));
            }
            Some(path) => Some(Qrels::read(Path::new(path))?),
        };
        if let Some(qrels) = labels.as_ref().filter(|qrels| topics.iter().all(|id| qrels.judged_id(id).is_none())) {
            return Err(Error::in_file(qrels.path(), "it judges none of these topics; are those the right judgments?"));
        }
        if let Some(id) = topics.iter().find(|id| id.contains('#')) {
            return Err(Error::invalid(format!(
                "the topic id '{}' has a #, which would start a comment in a LETOR row; rename it",
                excerpt(id)
            )));
        }
        Ok(Self { features: terrier::features(index, home)?, normalised, labels })
    }

    pub(super) fn header(&self) -> String {
        let names = ["score"].into_iter().chain(self.features.names());
        (1..).zip(names).map(|(number, name)| format!("# {number}:{}\n", name.replace(char::is_control, " "))).collect()
    }

    /// Appends one topic's rows.
    pub(super) fn append(
        &self,
        index: &Index,
        searcher: &Searcher,
        query: &Query,
        answer: &Answer,
        out: &mut Vec<u8>,
    ) -> Result<()> {
        let topic = query.topic.as_deref().unwrap_or_default();
        let mut columns = self.features.columns(searcher, query, answer)?;
        columns.insert(0, answer.hits.iter().map(|hit| hit.score).collect());
        for column in columns.iter_mut().filter(|_| self.normalised) {
            // Halving keeps the range finite, and changes no quotient.
            let (low, high) = column.iter().fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &value| {
                (low.min(value / 2.0), high.max(value / 2.0))
            });
            column
                .iter_mut()
                .for_each(|value| *value = if high > low { (*value / 2.0 - low) / (high - low) } else { 0.0 });
        }
        for (row, hit) in answer.hits.iter().enumerate() {
            let docno = index.docno(hit.doc)?;
            let label = self.labels.as_ref().map_or(-1, |qrels| qrels.grade(topic, &docno).unwrap_or(0));
            write!(out, "{label} qid:{topic}").map_err(Error::invalid)?;
            for (number, column) in (1..).zip(&columns) {
                write!(out, " {number}:").map_err(Error::invalid)?;
                push_java_double(out, column[row]);
            }
            writeln!(out, " #docid = {} docno = {docno}", hit.doc).map_err(Error::invalid)?;
        }
        Ok(())
    }
}
