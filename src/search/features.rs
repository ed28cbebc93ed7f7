//! Features of ranked documents, for learning to rank.

use std::collections::HashMap;

use super::dependence::Modifier;
use super::prepare::retrieves;
use super::{Answer, Hit, Request, Searcher};
use crate::config::{Home, Properties, keys};
use crate::error::{Error, Result, excerpt};
use crate::index::{DocId, Index};
use crate::model::{Model, Statistics};
use crate::query::{Entry, Operator, Query, Requirement};
use crate::simd::Simd;
use crate::store::input;

/// Which entries a model is summed over.
enum Entries {
    Retrieving,
    Tagged(String),
    Words,
    Ordered,
    Unordered,
}

enum Feature {
    FirstScore,
    Model(Entries, Model),
    OfDocument(Model),
    Modifier(Modifier),
    Prior,
    GivenScore,
}

impl Feature {
    fn parse(text: &str, index: &Index, properties: &Properties) -> Result<(u8, Self)> {
        // Models have their default parameters, so that tuning the first pass does not move the features.
        let model = |name| Model::with_fields(name, &Properties::default(), index.schema().fields.len());
        let needs = |key, cure| {
            if properties.get::<String>(key).is_empty() {
                Err(Error::invalid(format!("{text} needs {cure}")))
            } else {
                Ok(())
            }
        };
        let (kind, name) = text.split_once(':').unwrap_or((text, ""));
        Ok(match (kind, name.is_empty()) {
            ("SAMPLE", true) => (0, Self::FirstScore),
            ("WMODEL", false) => (1, Self::Model(Entries::Retrieving, model(name)?)),
            ("WMODELt", false) => (1, Self::Model(Entries::Words, model(name)?)),
            ("WMODELp1", false) => (1, Self::Model(Entries::Ordered, model(name)?)),
            ("WMODELpuw", false) => (1, Self::Model(Entries::Unordered, model(name)?)),
            (_, false) if kind.starts_with("WMODEL$") => {
                (1, Self::Model(Entries::Tagged(kind["WMODEL$".len()..].into()), model(name)?))
            }
            ("QI", false) => (2, Self::OfDocument(model(name)?)),
            ("DSM", false) => (3, Self::Modifier(Modifier::named(name, index, properties)?)),
            ("PRIOR", true) => (4, needs(&keys::PRIOR_FILE, "prior.file").map(|()| Self::Prior)?),
            ("RUN", true) => (4, needs(&keys::RERANK, "--rerank").map(|()| Self::GivenScore)?),
            _ => {
                return Err(Error::invalid(
                    "the features are SAMPLE, WMODEL:model, WMODEL$tag:model, WMODELt:, WMODELp1:, WMODELpuw:, QI:model, DSM:modifier, PRIOR and RUN",
                ));
            }
        })
    }

    fn values(&self, request: &Request, hits: &[Hit], docs: &[DocId]) -> Result<Vec<f64>> {
        let entries = &request.entries;
        match self {
            Self::FirstScore => Ok(hits.iter().map(|hit| hit.score).collect()),
            Self::Model(which, model) => {
                let retrieves = retrieves(entries);
                let wanted = |entry: &Entry| {
                    entry.requirement != Requirement::Forbidden
                        && match which {
                            Entries::Retrieving => retrieves(entry),
                            Entries::Tagged(tag) => entry.tags.iter().any(|own| **own == **tag),
                            Entries::Words => matches!(entry.operator, Operator::Word { .. }),
                            Entries::Ordered => matches!(entry.operator, Operator::Ordered(..)),
                            Entries::Unordered => matches!(entry.operator, Operator::Unordered(..)),
                        }
                };
                request.bind(entries, Some((model, &wanted)))?.score(docs, None)
            }
            Self::OfDocument(model) => docs.iter().map(|&doc| once(request.index, model, doc)).collect(),
            Self::Modifier(modifier) => {
                let mut blank: Vec<Hit> = docs.iter().map(|&doc| Hit { doc, score: 0.0 }).collect();
                modifier.apply(&request.bind(entries, None)?, &mut blank)?;
                Ok(blank.iter().map(|hit| hit.score).collect())
            }
            Self::Prior => {
                Ok(docs.iter().map(|doc| request.settings.prior.as_ref().map_or(0.0, |prior| prior.of(*doc))).collect())
            }
            Self::GivenScore => {
                let given: HashMap<DocId, f64> =
                    request.given_run()?.unwrap_or_default().iter().map(|hit| (hit.doc, hit.score)).collect();
                Ok(docs.iter().map(|doc| given[doc].clamp(f64::MIN, f64::MAX)).collect())
            }
        }
    }
}

/// A model's score for a term that the collection has once, in this document and in each of its fields.
fn once(index: &Index, model: &Model, doc: DocId) -> Result<f64> {
    let (lengths, term) =
        (index.lengths(doc)?, |tokens: u64| Statistics::new(index.documents() as f64, tokens as f64, 1.0, 1.0));
    let Some(scorer) = model.field_scorer(&term(index.tokens()), || {
        (1..lengths.len()).map(|column| term(index.field_tokens(column - 1))).collect()
    }) else {
        let whole = Statistics { mean_length: index.mean_length(), ..term(index.tokens()) };
        return Ok(model.scorer(&whole).score(1, lengths[0]));
    };
    let (columns, mut score): (Vec<_>, _) = (lengths[1..].iter().map(|&length| vec![length]).collect(), [0.0]);
    scorer.score_each(Simd::best(), &vec![vec![1]; columns.len()], &columns, &mut score);
    Ok(score[0])
}

/// A list of features, in Terrier's order of kinds.
pub struct Features(Vec<(String, Feature)>);

impl Features {
    /// The features that a home's properties list.
    pub fn configured(index: &Index, home: &Home) -> Result<Self> {
        let properties = &home.properties;
        let names: Vec<String> = match properties.get(&keys::FEATURES).as_str() {
            "FILE" => {
                let text = input::read_text(&home.in_etc(&properties.get(&keys::FEATURE_FILE)), encoding_rs::UTF_8)?;
                input::lines(&text).map(|(_, line)| line.split('#').next().unwrap_or_default().trim().into()).collect()
            }
            list => list.split(';').map(|name| name.trim().into()).collect(),
        };
        let mut features = Vec::new();
        for name in names.into_iter().filter(|name| !name.is_empty()) {
            let (order, feature) = Feature::parse(&name, index, properties)
                .map_err(|error| Error::invalid(format!("feature '{}': {error}", excerpt(&name))))?;
            features.push((order, name, feature));
        }
        features.sort_by_key(|feature| feature.0);
        Ok(Self(features.into_iter().map(|(_, name, feature)| (name, feature)).collect()))
    }

    /// The names, in the order of their columns.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    /// For each feature, its value for each hit of the `answer` that `searcher` gave to `query`.
    pub fn columns(&self, searcher: &Searcher, query: &Query, answer: &Answer) -> Result<Vec<Vec<f64>>> {
        let request = Request { entries: answer.entries.clone(), ..searcher.request(query)? };
        let docs: Vec<DocId> = answer.hits.iter().map(|hit| hit.doc).collect();
        self.0.iter().map(|(_, feature)| feature.values(&request, &answer.hits, &docs)).collect()
    }
}
