//! The properties that decide a ranking, parsed once.

use crate::config::{Properties, keys, short_name};
use crate::error::{Error, Result, choose};
use crate::model::Model;

#[rustfmt::skip]
const STANDARD_STAGES: &[&str] = &[
    "TerrierQLParser", "TerrierQLToControls", "TerrierQLToMatchingQueryTerms", "MatchingOpQLParser", "ApplyTermPipeline",
    "LocalManager$ApplyLocalMatching", "QueryExpansion", "LabelDecorator", "LocalManager$PostFilterProcess",
    "SimpleDecorateProcess", "SimpleDecorate", "Decorate", "SiteFilter", "Scope",
];

pub(super) struct Settings {
    pub(super) model: Model,
    pub(super) exhaustive: bool,
    /// How many documents to rank, and how many of the best to leave out.
    pub(super) depth: usize,
    pub(super) start: usize,
    pub(super) ignore_low_idf: bool,
}

impl Settings {
    pub(super) fn configured(properties: &Properties) -> Result<Self> {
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
            let matchers = [("daat.Full", false), ("taat.Full", false), ("Exhaustive", true)];
            exhaustive |= choose("matcher", class.trim_start_matches("org.terrier.matching."), &matchers)
                .map_err(Error::invalid)?;
        }
        let all_if_zero = |count| if count == 0 { usize::MAX } else { count };
        let (start, end) = (properties.get(&keys::START), properties.get(&keys::END));
        if end.is_some_and(|end| end < start) {
            return Err(Error::invalid("the control end is before start; both are ranks, counted from 0"));
        }
        Ok(Self {
            model: Model::named(&properties.get(&keys::MODEL), properties)?,
            exhaustive,
            depth: end.map_or_else(|| all_if_zero(properties.get(&keys::DEPTH)), |end| end.saturating_add(1)),
            start,
            ignore_low_idf: properties.get(&keys::IGNORE_LOW_IDF),
        })
    }
}
