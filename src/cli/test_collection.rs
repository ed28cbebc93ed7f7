//! The topics and judgments that `serve` gives its search page.

use clap::Args;

use super::retrieval::Topics;
use super::set_flag;
use crate::config::{Home, Origin, Properties, keys};
use crate::error::{Error, Result};
use crate::eval::{Measure, Qrels};
use crate::experiment::configured_topics;
use crate::server::TestCollection;

#[derive(Args)]
pub(super) struct PageTopics {
    #[command(flatten)]
    topics: Topics,
    /// Relevance judgments for the topics. The page then shows grades and each topic's scores (trec.qrels)
    #[arg(short, long, value_name = "FILE")]
    qrels: Option<String>,
    /// The measures of those scores (see `patterdale list measures`) [default: AP,nDCG@10,P@10]
    #[arg(short, long = "measure", alias = "measures", value_name = "LIST")]
    measures: Vec<String>,
}

impl PageTopics {
    pub(super) fn read(&self, home: &Home) -> Result<TestCollection> {
        let mut home = home.clone();
        self.topics.apply(&mut home)?;
        set_flag(&mut home, &keys::QRELS, self.qrels.as_deref())?;
        set_flag(&mut home, &keys::MEASURES, Some(&*self.measures.join(",")).filter(|list| !list.is_empty()))?;
        let properties = &home.properties;
        let is_asked_for = [keys::TOPICS.name, keys::QRELS.name, keys::MEASURES.name]
            .iter()
            .any(|name| properties.origin_of(name) > Some(Origin::File));
        if is_asked_for {
            return read_files(properties);
        }
        if properties.get(&keys::TOPICS).is_empty() {
            return Ok(TestCollection::default());
        }
        // The properties file serves other commands too, and what it names for them must not stop a server.
        read_files(properties).or_else(|error| {
            log::warn!("the search page has no topics, since {}", error.reported());
            Ok(TestCollection::default())
        })
    }
}

fn read_files(properties: &Properties) -> Result<TestCollection> {
    let collection = TestCollection::of_topics(configured_topics(properties)?);
    let qrels = match properties.get(&keys::QRELS).as_str() {
        "" if properties.origin(&keys::MEASURES) > Some(Origin::File) => {
            return Err(Error::invalid("measures need judgments; add -q FILE, or set trec.qrels"));
        }
        "" => return Ok(collection),
        path => Qrels::read(path)?,
    };
    let measures = Measure::list(&[properties.get(&keys::MEASURES)])?;
    collection.judged_by(qrels, measures, properties.get(&keys::DROP_SELF_MATCHES))
}
