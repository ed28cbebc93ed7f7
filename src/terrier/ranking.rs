//! The settings of a search, with the files that they name.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::files::FileCache;
use super::models::{UNWEIGHTED_MRF, model, model_for};
use super::{check_against, stages};
use crate::config::{Home, Origin, Properties, keys, short_name};
use crate::error::{Error, Result, choose};
use crate::index::Index;
use crate::model::Model;
use crate::rank::{Controls, Filter, GivenRun, Judgments, Prior, Ranking, Searcher};

#[rustfmt::skip]
const STANDARD_STAGES: &[&str] = &[
    "TerrierQLParser", "TerrierQLToControls", "TerrierQLToMatchingQueryTerms", "MatchingOpQLParser", "ApplyTermPipeline",
    "LocalManager$ApplyLocalMatching", "QueryExpansion", "LabelDecorator", "LocalManager$PostFilterProcess",
    "SimpleDecorateProcess", "SimpleDecorate", "Decorate", "SiteFilter", "Scope", "DependenceModelPreProcess",
];

/// Terrier's matchers all rank alike, and features need no special one.
const MATCHERS: &[(&str, bool)] = &[
    ("daat.Full", false),
    ("taat.Full", false),
    ("daat.FatFull", false),
    ("FatFeaturedScoringMatching", false),
    ("Exhaustive", true),
];

/// Makes rankings for one version of one index, and reads each file that they name only once.
#[derive(Clone, Default)]
pub struct Rankings(Arc<Files>);

#[derive(Default)]
struct Files {
    priors: FileCache<Prior>,
    judgments: FileCache<Judgments>,
    runs: FileCache<GivenRun>,
    is_checked: AtomicBool,
}

fn check_stages(properties: &Properties) -> Result<()> {
    for key in [&keys::PROCESSES, &keys::POST_FILTERS] {
        for stage in properties.get(key) {
            let class = short_name(stage.split_once(':').map_or(&stage, |(_, class)| class));
            if !STANDARD_STAGES.contains(&class) {
                return Err(Error::invalid(format!(
                    "{} names {class}, which Patterdale does not have; remove it",
                    key.name
                )));
            }
        }
    }
    Ok(())
}

fn is_exhaustive(properties: &Properties) -> Result<bool> {
    let mut exhaustive = false;
    for class in properties.get(&keys::MATCHING) {
        exhaustive |=
            choose("matcher", class.trim_start_matches("org.terrier.matching."), MATCHERS).map_err(Error::invalid)?;
    }
    Ok(exhaustive)
}

/// Makes `DotProduct` the model for an index of vectors, unless a model has been chosen.
pub fn default_model_for(index: &Index, properties: &mut Properties) -> Result<()> {
    if index.schema().vector_scale.is_none() {
        return Ok(());
    }
    properties.set(keys::MODEL.name, "DotProduct", Origin::DefaultControl)
}

/// Whether a control says that the query's words are terms already. Any other stages must be the index's own.
fn takes_terms(index: &Index, properties: &Properties) -> Result<bool> {
    if properties.origin(&keys::PIPELINE) != Some(Origin::Control) {
        return Ok(false);
    }
    let stages = properties.get(&keys::PIPELINE);
    let own = &index.schema().analysis.stages;
    if !stages.is_empty() && !stages.iter().map(|stage| short_name(stage)).eq(own) {
        return Err(Error::invalid(format!(
            "the control termpipelines would change only the queries, and the index was built with termpipelines={}; remove it",
            own.join(",")
        )));
    }
    Ok(stages.is_empty())
}

impl Rankings {
    /// The ranking that `properties` ask for. Fails if that is unknown, or needs something that the index lacks.
    pub fn ranking(&self, index: &Index, properties: &Properties) -> Result<Ranking> {
        check_stages(properties)?;
        let mut properties = properties.sharing_reads();
        if properties.origin(&keys::MODEL).is_none() {
            default_model_for(index, &mut properties)?;
        }
        let start = properties.get(&keys::START);
        let end = properties.get(&keys::END);
        if end.is_some_and(|end| end < start) {
            return Err(Error::invalid("the control end is before start; both are ranks, counted from 0"));
        }
        let given = self.0.runs.get(index, properties.get(&keys::RERANK), GivenRun::read)?;
        // A given run is scored whole unless a depth is set.
        let takes_all = given.is_some() && properties.origin(&keys::DEPTH).is_none();
        let set_size =
            || Some(properties.get(&keys::DEPTH)).filter(|&depth| depth > 0 && !takes_all).unwrap_or(usize::MAX);

        let dependence_model = properties.get(&keys::SEQUENTIAL_DEPENDENCE).then(|| {
            let name = properties.get(&keys::DEPENDENCE_MODEL);
            // Terrier's scores leave out the weight that it gives these windows.
            if short_name(&name) == "MRF" { UNWEIGHTED_MRF.into() } else { name }
        });
        if let Some(name) = &dependence_model {
            index.require_positions("sequential dependence")?;
            model(name, &properties, 0)?;
        }
        let feedback = properties.get(&keys::EXPAND).then(|| stages::feedback(index, &properties)).transpose()?;
        let judged = match feedback {
            Some(_) => self.0.judgments.get(index, properties.get(&keys::FEEDBACK_QRELS), Judgments::read)?,
            None => None,
        };
        let prior = self.0.priors.get(index, properties.get(&keys::PRIOR_FILE), Prior::read)?;
        Ok(Ranking {
            model: model_for(&properties.get(&keys::MODEL), &properties, index)?,
            exhaustive: is_exhaustive(&properties)?,
            depth: end.map_or_else(set_size, |end| end.saturating_add(1)),
            start,
            given_depth: if given.is_some() { set_size() } else { 0 },
            ignore_low_idf: properties.get(&keys::IGNORE_LOW_IDF),
            takes_terms: takes_terms(index, &properties)?,
            dependence_model: dependence_model.map(Arc::from),
            modifiers: stages::modifiers(index, &properties)?,
            feedback,
            judged,
            given,
            prior: prior.map(|prior| prior.weighted(properties.get(&keys::PRIOR_WEIGHT))),
            filter: Filter::new(index, properties.get(&keys::SCOPE), &properties.get(&keys::SITE))?,
            controls: Some(Arc::new(QueryControls {
                allowed: properties.get(&keys::ALLOWED_CONTROLS),
                rankings: self.clone(),
                properties,
            })),
        })
    }

    /// A searcher with the ranking that a home asks for. The first home must not ask for another analysis than the index's.
    pub fn searcher(&self, index: &Index, home: &Home) -> Result<Searcher> {
        if !self.0.is_checked.swap(true, Ordering::Relaxed) {
            check_against(home, index)?;
        }
        Ok(Searcher::new(index, self.ranking(index, &home.properties)?))
    }
}

/// A searcher with the ranking that a home asks for.
pub fn searcher(index: &Index, home: &Home) -> Result<Searcher> {
    Rankings::default().searcher(index, home)
}

/// A query's controls are set over the properties, and the whole ranking is made again of those.
struct QueryControls {
    allowed: Vec<String>,
    rankings: Rankings,
    properties: Properties,
}

impl Controls for QueryControls {
    fn allowed(&self) -> &[String] {
        &self.allowed
    }

    fn ranking_with(&self, index: &Index, controls: &[(String, String)]) -> Result<Ranking> {
        let mut own = self.properties.unread();
        for (name, value) in controls {
            own.set(name, value, Origin::Control)?;
        }
        let ranking = self.rankings.ranking(index, &own)?;
        own.check_read(controls.iter().map(|(name, _)| name.as_str()))?;
        Ok(ranking)
    }

    fn model(&self, index: &Index, name: &str) -> Result<Model> {
        model_for(name, &self.properties, index)
    }
}
