//! The properties that decide a ranking, parsed once and held against the index.

use std::sync::Arc;

use super::dependence::Modifier;
use super::feedback::Feedback;
use crate::analysis::{Analysis, Analyzer};
use crate::config::{Origin, Properties, keys, short_name};
use crate::error::{Error, Result, choose};
use crate::index::{DocId, Index};
use crate::model::Model;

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

#[derive(Clone)]
pub(super) struct Settings {
    pub(super) model: Model,
    pub(super) exhaustive: bool,
    /// How many documents to rank, and how many of the best to leave out.
    pub(super) depth: usize,
    pub(super) start: usize,
    /// How many documents to take from a run that is given for re-scoring.
    pub(super) given_depth: usize,
    pub(super) ignore_low_idf: bool,
    pub(super) allowed_controls: Vec<String>,
    /// Stages in place of the index's own.
    pub(super) analyzer: Option<Arc<Analyzer>>,
    /// The model for the windows of sequential dependence, if those are to be added.
    pub(super) dependence_model: Option<Arc<str>>,
    pub(super) modifiers: Vec<Modifier>,
    pub(super) feedback: Option<Feedback>,
    pub(super) filter: Option<Filter>,
}

impl Settings {
    pub(super) fn configured(index: &Index, properties: &Properties) -> Result<Self> {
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
        let mut exhaustive = false;
        for class in properties.get(&keys::MATCHING) {
            exhaustive |= choose("matcher", class.trim_start_matches("org.terrier.matching."), MATCHERS)
                .map_err(Error::invalid)?;
        }
        let (start, end) = (properties.get(&keys::START), properties.get(&keys::END));
        if end.is_some_and(|end| end < start) {
            return Err(Error::invalid("the control end is before start; both are ranks, counted from 0"));
        }
        // A given run is scored whole unless a depth is set.
        let takes_all = !properties.get(&keys::RERANK).is_empty() && properties.origin(&keys::DEPTH).is_none();
        let set_size =
            || Some(properties.get(&keys::DEPTH)).filter(|&depth| depth > 0 && !takes_all).unwrap_or(usize::MAX);

        let dependence_model =
            properties.get(&keys::SEQUENTIAL_DEPENDENCE).then(|| properties.get(&keys::DEPENDENCE_MODEL));
        if let Some(name) = &dependence_model {
            index.require_positions("sequential dependence")?;
            Model::named(name, properties)?;
        }
        let own_stages =
            (properties.origin(&keys::PIPELINE) == Some(Origin::Control)).then(|| properties.get(&keys::PIPELINE));
        let analysis = own_stages.map(|stages| Analysis {
            stages: stages.iter().map(|stage| short_name(stage).into()).collect(),
            ..index.schema().analysis.clone()
        });
        Ok(Self {
            model: Model::with_fields(&properties.get(&keys::MODEL), properties, index.schema().fields.len())?,
            exhaustive,
            depth: end.map_or_else(set_size, |end| end.saturating_add(1)),
            start,
            given_depth: if properties.get(&keys::RERANK).is_empty() { 0 } else { set_size() },
            ignore_low_idf: properties.get(&keys::IGNORE_LOW_IDF),
            allowed_controls: properties.get(&keys::ALLOWED_CONTROLS),
            analyzer: analysis.map(Analyzer::new).transpose()?.map(Arc::new),
            dependence_model: dependence_model.map(Arc::from),
            modifiers: Modifier::all_configured(index, properties)?,
            feedback: properties.get(&keys::EXPAND).then(|| Feedback::configured(index, properties)).transpose()?,
            filter: Filter::configured(index, properties)?,
        })
    }
}

/// Terrier's `scope` and `site`, which thin out the ranked documents.
#[derive(Clone)]
pub(super) struct Filter {
    scope: String,
    /// The host, and which stored value is the URL.
    site: Option<(String, usize)>,
}

impl Filter {
    fn configured(index: &Index, properties: &Properties) -> Result<Option<Self>> {
        let (scope, site) = (properties.get(&keys::SCOPE), properties.get(&keys::SITE).to_lowercase());
        let missing = || {
            Error::invalid(
                "site needs stored URLs; add them with `patterdale batchindexing --overwrite -Dindexer.meta.forward.keys=url`",
            )
        };
        let url = || index.schema().stored_place("url").ok_or_else(missing);
        let site = (!site.is_empty()).then(|| url().map(|url| (site, url))).transpose()?;
        Ok((site.is_some() || !scope.is_empty()).then_some(Self { scope, site }))
    }

    pub(super) fn keeps(&self, index: &Index, doc: DocId) -> Result<bool> {
        if !self.scope.is_empty()
            && !index.docno(doc)?.split('-').next().is_some_and(|scope| scope.eq_ignore_ascii_case(&self.scope))
        {
            return Ok(false);
        }
        let Some((site, key)) = &self.site else { return Ok(true) };
        let url = index.stored(doc)?.swap_remove(*key).to_lowercase();
        let host = url
            .split_once("://")
            .map_or(&*url, |(_, rest)| rest)
            .split(['/', ':', '?', '#'])
            .next()
            .unwrap_or_default();
        Ok(host.strip_suffix(site).is_some_and(|rest| rest.is_empty() || rest.ends_with('.') || site.starts_with('.')))
    }
}
