//! LETOR rows: `label qid:TOPIC 1:score 2:feature ... #docid = N docno = NAME`.

use std::io::Write;
use std::path::Path;

use super::rows::push_java_double;
use crate::config::{Home, keys};
use crate::error::{Error, Result, excerpt};
use crate::eval::Qrels;
use crate::index::Index;
use crate::pipeline::{Features, Ranking, Stage, feature_table};
use crate::terrier::Searcher;

pub(super) struct Letor {
    features: Features,
    /// Whether each column is mapped to the range from 0 to 1 within each topic.
    normalised: bool,
    labels: Option<Qrels>,
}

impl Letor {
    pub(super) fn configured(searcher: &Searcher, home: &Home, normalised: bool, topics: &[&str]) -> Result<Self> {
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
        Ok(Self { features: searcher.features()?, normalised, labels })
    }

    /// Appends one topic's rows, after a header if it is the first. A pipeline's own features take the place of the listed ones.
    pub(super) fn append(&self, index: &Index, mut ranking: Ranking, is_first: bool, out: &mut Vec<u8>) -> Result<()> {
        if ranking.features.names.is_empty() {
            ranking = self.features.apply(ranking)?;
        }
        if is_first {
            let names = ["score"].into_iter().chain(ranking.features.names.iter().map(String::as_str));
            for (number, name) in (1..).zip(names) {
                writeln!(out, "# {number}:{}", name.replace(char::is_control, " ")).map_err(Error::invalid)?;
            }
        }
        let columns = feature_table(&ranking, self.normalised)?;
        let topic = &ranking.topic.id;
        for (row, hit) in ranking.hits.iter().enumerate() {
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
