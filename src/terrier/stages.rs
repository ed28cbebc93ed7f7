//! Each built-in stage, with its parameters from properties.

use std::sync::Arc;

use super::dense_stages::{DENSE, dense_model};
use super::files::SearchFiles;
use super::models::{UNWEIGHTED_MRF, model, model_for};
use crate::config::{Home, Preset, Properties, keys, short_name};
use crate::error::{Error, Result, choose, excerpt, unknown};
use crate::index::Index;
use crate::input;
use crate::pipeline::{
    Dependence, EntryKind, Expand, Expansion, Feature, Features, Fusion, GivenRun, Judgments, MarkovField, PairWeight,
    PassageChoice, PassageScores, Proximity, Scaling, SequentialDependence,
};
use crate::rank::{Prior, Ranker};

/// Terrier's matchers all rank alike, and features need no special one. Each has whether it is exhaustive.
const MATCHERS: &[(&str, bool)] = &[
    ("daat.Full", false),
    ("taat.Full", false),
    ("daat.FatFull", false),
    ("FatFeaturedScoringMatching", false),
    ("Exhaustive", true),
];

const DIVERGENCES: [(&str, Expansion); 7] = [
    ("Bo1", Expansion::Bo1),
    ("Bo2", Expansion::Bo2),
    ("KL", Expansion::Kl),
    ("Information", Expansion::Information),
    ("KLCorrect", Expansion::KlCorrect),
    ("KLComplete", Expansion::KlComplete),
    ("BA", Expansion::Ba),
];

pub(super) const DFR_MODIFIER: &str = "DFRDependenceScoreModifier";
pub(super) const MODIFIERS: [&str; 2] = [DFR_MODIFIER, "MRFDependenceScoreModifier"];

pub(super) const PASSAGE_STAGES: [(&str, PassageChoice); 3] =
    [("MaxP", PassageChoice::Best), ("FirstP", PassageChoice::First), ("SumP", PassageChoice::Sum)];

pub(super) const TERRIER_RM3: &str = "TerrierRM3";

/// The expansion model that is meant where none is named in place.
pub(crate) fn expansion_model(properties: &Properties) -> String {
    let is_anserini = properties.get(&keys::PRESET) == Preset::Anserini;
    properties.get(&if is_anserini { keys::EXPANSION_MODEL.defaulting_to("RM3") } else { keys::EXPANSION_MODEL })
}

pub(crate) fn expansion_names() -> impl Iterator<Item = &'static str> {
    DIVERGENCES.iter().map(|(name, _)| *name).chain(["RM3", TERRIER_RM3, "AnseriniRM3", "Rocchio"])
}

/// Makes stages for one index, and notes which files they draw on.
pub(super) struct StageMaker<'a> {
    pub(super) index: &'a Index,
    pub(super) files: &'a SearchFiles,
    /// Whether any stage reads the queries' dense vectors.
    pub(super) uses_vectors: bool,
    pub(super) runs: Vec<Arc<GivenRun>>,
    pub(super) judgments: Vec<Arc<Judgments>>,
}

impl<'a> StageMaker<'a> {
    pub(super) fn new(index: &'a Index, files: &'a SearchFiles) -> Self {
        Self { index, files, uses_vectors: false, runs: Vec::new(), judgments: Vec::new() }
    }

    fn prior(&self, properties: &Properties) -> Result<Option<Prior>> {
        let prior = self.files.0.priors.get(self.index, properties.get(&keys::PRIOR_FILE), Prior::read)?;
        Ok(prior.map(|prior| prior.weighted(properties.get(&keys::PRIOR_WEIGHT))))
    }

    /// The run to re-score, if one is named.
    pub(super) fn given_run(&mut self, properties: &Properties) -> Result<Option<Arc<GivenRun>>> {
        let run = self.files.0.runs.get(self.index, properties.get(&keys::RERANK), GivenRun::read)?;
        if let Some(run) = &run {
            self.runs.push(Arc::clone(run));
        }
        Ok(run)
    }

    pub(super) fn ranker(&self, model: &str, properties: &Properties) -> Result<Arc<Ranker>> {
        Ok(Arc::new(Ranker { prior: self.prior(properties)?, ..plain_ranker(self.index, model, properties)? }))
    }

    pub(super) fn passages(
        &self,
        choice: PassageChoice,
        ranker: Arc<Ranker>,
        properties: &Properties,
    ) -> Result<PassageScores> {
        self.index.require_positions("scoring passages")?;
        if self.index.schema().positions.is_some_and(|positions| positions.size > 1) {
            return Err(Error::invalid("scoring passages needs exact positions; build an index with blocks.size=1"));
        }
        let length = properties.get(&keys::PASSAGE_LENGTH);
        let given_stride = if choice == PassageChoice::First { None } else { properties.get(&keys::PASSAGE_STRIDE) };
        let stride = given_stride.unwrap_or(length.div_ceil(2));
        if !(1..=length).contains(&stride) {
            return Err(Error::invalid("passage.stride must be from 1 to passage.length, or words would be left out"));
        }
        Ok(PassageScores { ranker, choice, length: length as u32, stride: stride as u32 })
    }

    pub(super) fn expand(&mut self, name: &str, properties: &Properties) -> Result<Expand> {
        let name = match short_name(name) {
            "RM3" if properties.get(&keys::PRESET) == Preset::Anserini => "AnseriniRM3",
            other => other,
        };
        let judged_file = properties.get(&keys::FEEDBACK_QRELS);
        let expansion = match DIVERGENCES.iter().find(|(known, _)| *known == name) {
            Some(&(_, divergence)) => divergence,
            None if name == "RM3" => Expansion::Rm3 { lambda: properties.get(&keys::RM3_LAMBDA) },
            None if name == TERRIER_RM3 => {
                Expansion::TerrierRm3 { lambda: properties.get(&keys::RM3_LAMBDA.defaulting_to("0.6")) }
            }
            None if name == "AnseriniRM3" => Expansion::AnseriniRm3 { lambda: properties.get(&keys::RM3_LAMBDA) },
            None if name == "Rocchio" => Expansion::Rocchio {
                alpha: properties.get(&keys::ROCCHIO_ALPHA),
                beta: properties.get(&keys::ROCCHIO_BETA.defaulting_to("0.75")),
                gamma: if judged_file.is_empty() { 0.0 } else { properties.get(&keys::ROCCHIO_GAMMA) },
            },
            None => return Err(Error::invalid(unknown("expansion model", name, expansion_names()))),
        };
        self.index.require_direct("query expansion")?;
        let mut expand = Expand::new(self.index, expansion).terms(properties.get(&keys::FEEDBACK_TERMS));
        if expansion.is_divergence() {
            expand.min_documents = properties.get(&keys::FEEDBACK_MIN_DOCUMENTS);
            if !properties.get(&keys::PARAMETER_FREE) {
                expand.beta = Some(properties.get(&keys::ROCCHIO_BETA));
            }
        } else if matches!(expansion, Expansion::Rm3 { .. } | Expansion::Rocchio { .. }) {
            expand.min_documents = properties.get(&keys::FEEDBACK_MIN_DOCUMENTS.defaulting_to("1"));
        }
        expand.judgments = self.files.0.judgments.get(self.index, judged_file, Judgments::read)?;
        match &expand.judgments {
            Some(judgments) => self.judgments.push(Arc::clone(judgments)),
            None if name == "AnseriniRM3" => {
                expand.documents = properties.get(&keys::FEEDBACK_DOCUMENTS.defaulting_to("10"))
            }
            None => expand.documents = properties.get(&keys::FEEDBACK_DOCUMENTS),
        }
        Ok(expand)
    }
}

/// A model with no prior.
pub(super) fn plain_ranker(index: &Index, model: &str, properties: &Properties) -> Result<Ranker> {
    let mut ranker = Ranker::new(index, model_for(model, properties, index)?);
    ranker.orders_as_lucene = properties.get(&keys::PRESET) == Preset::Anserini;
    ranker.is_exhaustive = is_exhaustive(properties)?;
    Ok(ranker)
}

pub(super) fn is_exhaustive(properties: &Properties) -> Result<bool> {
    let mut is_exhaustive = false;
    for class in properties.get(&keys::MATCHING) {
        let class = class.trim_start_matches("org.terrier.matching.");
        is_exhaustive |= choose("matcher", class, MATCHERS).map_err(Error::invalid)?;
    }
    Ok(is_exhaustive)
}

/// How many documents to rank.
pub(crate) fn depth(properties: &Properties) -> usize {
    match properties.get(&keys::DEPTH) {
        0 => usize::MAX,
        depth => depth,
    }
}

pub(super) fn sequential_dependence(index: &Index, properties: &Properties) -> Result<SequentialDependence> {
    index.require_positions("sequential dependence")?;
    let mut name = properties.get(&keys::DEPENDENCE_MODEL);
    // Terrier's scores leave out the weight that it gives these windows.
    if short_name(&name) == "MRF" {
        name = UNWEIGHTED_MRF.into();
    }
    Ok(SequentialDependence { index: index.clone(), model: model(&name, properties, &[])?, name: name.into() })
}

pub(super) fn markov_field(index: &Index, is_full: bool, properties: &Properties) -> Result<MarkovField> {
    index.require_positions("a dependence model")?;
    let weight =
        |key: crate::config::Key<f64>, if_full| properties.get(&if is_full { key.defaulting_to(if_full) } else { key });
    Ok(MarkovField {
        index: index.clone(),
        is_full,
        largest_clique: if is_full { properties.get(&keys::LARGEST_CLIQUE) } else { 2 },
        width_per_word: properties.get(&keys::CLIQUE_WIDTH) as u32,
        term_weight: weight(keys::CLIQUE_TERM_WEIGHT, "0.8"),
        ordered_weight: properties.get(&keys::CLIQUE_ORDERED_WEIGHT),
        unordered_weight: weight(keys::CLIQUE_UNORDERED_WEIGHT, "0.1"),
    })
}

/// `method` is the value of the property that names it, in lower case.
pub(crate) fn fusion(method: &str, properties: &Properties) -> Result<Fusion> {
    let scaling = || {
        let scalings =
            [("minmax", Scaling::MinMax), ("zscore", Scaling::ZScore), ("sum", Scaling::Sum), ("none", Scaling::None)];
        choose("normalisation", &properties.get(&keys::FUSION_NORMALISATION), &scalings).map_err(Error::invalid)
    };
    match method {
        "rrf" => Ok(Fusion::ReciprocalRank { k: properties.get(&keys::RRF_K) }),
        "combsum" | "wsum" => Ok(Fusion::CombSum(scaling()?)),
        "combmnz" => Ok(Fusion::CombMnz(scaling()?)),
        _ => Err(Error::invalid(unknown("fusion method", method, ["rrf", "combsum", "combmnz", "wsum"]))),
    }
}

pub(super) fn modifier(name: &str, index: &Index, properties: &Properties) -> Result<Proximity> {
    let name = short_name(name);
    if !MODIFIERS.contains(&name) {
        return Err(Error::invalid(unknown("score modifier", name, MODIFIERS)));
    }
    let mut factor = 1.0;
    let dependence = if name == DFR_MODIFIER {
        Dependence::Dfr { c: properties.get(&keys::PROXIMITY_NORMALISED).then(|| properties.get(&keys::PROXIMITY_C)) }
    } else {
        factor = properties.get(&keys::ORDERED_WEIGHT);
        Dependence::Mrf { mu: properties.get(&keys::MRF_MU) }
    };
    index.require_positions(name)?;
    let sequential = match properties.get(&keys::DEPENDENCY).as_str() {
        "SD" => true,
        "FD" => false,
        _ => return Err(Error::invalid(format!("{name} needs proximity.dependency.type set to SD or FD"))),
    };
    let pair_weight = match properties.get(&keys::PAIR_WEIGHT) {
        1 => PairWeight::Mean,
        2 => PairWeight::Product,
        3 => PairWeight::Minimum,
        4 => PairWeight::Maximum,
        _ => return Err(Error::invalid("proximity.qtw.fnid must be 1, 2, 3 or 4")),
    };
    Ok(Proximity {
        index: index.clone(),
        factor,
        dependence,
        sequential,
        window: properties.get(&keys::PROXIMITY_WINDOW) as u32,
        first_weight: properties.get(&keys::TERM_WEIGHT),
        weight: properties.get(if sequential { &keys::ORDERED_WEIGHT } else { &keys::UNORDERED_WEIGHT }),
        pair_weight,
    })
}

pub(super) fn modifiers(index: &Index, properties: &Properties) -> Result<Vec<Proximity>> {
    let mut modifiers = Vec::new();
    for name in properties.get(&keys::MODIFIERS) {
        // Priors are added while matching, whether or not Terrier's class for them is named.
        if short_name(&name) != "SimpleStaticScoreModifier" {
            modifiers.push(modifier(&name, index, properties)?);
        } else if properties.get(&keys::PRIOR_FILE).is_empty() {
            return Err(Error::invalid("SimpleStaticScoreModifier needs a file of priors; set prior.file"));
        }
    }
    Ok(modifiers)
}

fn feature(text: &str, maker: &mut StageMaker, properties: &Properties) -> Result<Feature> {
    let index = maker.index;
    let (kind, name) = text.split_once(':').unwrap_or((text, ""));
    let model = || {
        // So that tuning the first pass does not move the features.
        let defaults = properties.without_parameters();
        let model = model_for(name, &defaults, index)?;
        properties.add_formula_reads(&defaults);
        Ok::<_, Error>(model)
    };
    Ok(match (kind, name.is_empty()) {
        ("SAMPLE", true) => Feature::FirstScore,
        ("WMODEL", false) if name == DENSE => {
            maker.uses_vectors = true;
            Feature::Dense(dense_model(index, properties)?)
        }
        ("WMODEL", false) => Feature::Model(EntryKind::Retrieving, model()?),
        ("WMODELt", false) => Feature::Model(EntryKind::Words, model()?),
        ("WMODELp1", false) => Feature::Model(EntryKind::Ordered, model()?),
        ("WMODELpuw", false) => Feature::Model(EntryKind::Unordered, model()?),
        (_, false) if let Some(tag) = kind.strip_prefix("WMODEL$") => {
            Feature::Model(EntryKind::Tagged(tag.into()), model()?)
        }
        ("QI", false) => Feature::OfDocument(model()?),
        ("DSM", false) => Feature::Modifier(modifier(name, index, properties)?),
        ("PRIOR", true) => {
            Feature::Prior(maker.prior(properties)?.ok_or_else(|| Error::invalid("PRIOR needs prior.file"))?)
        }
        ("RUN", true) => {
            Feature::GivenScore(maker.given_run(properties)?.ok_or_else(|| Error::invalid("RUN needs --rerank"))?)
        }
        _ => {
            return Err(Error::invalid(
                "the features are SAMPLE, WMODEL:model, WMODEL$tag:model, WMODELt:, WMODELp1:, WMODELpuw:, QI:model, DSM:modifier, PRIOR and RUN",
            ));
        }
    })
}

/// Terrier puts features in this order of kinds, whatever order they are listed in.
fn place_of_kind(feature: &Feature) -> u8 {
    match feature {
        Feature::FirstScore => 0,
        Feature::Model(..) | Feature::Dense(_) => 1,
        Feature::OfDocument(_) => 2,
        Feature::Modifier(_) => 3,
        Feature::Prior(_) | Feature::GivenScore(_) => 4,
    }
}

/// The features that a home's properties list.
pub(super) fn features(maker: &mut StageMaker, home: &Home) -> Result<Features> {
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
        let named = |error: Error| error.within(format!("feature '{}'", excerpt(&name)));
        let feature = feature(&name, maker, properties).map_err(named)?;
        features.push((name, feature));
    }
    features.sort_by_key(|(_, feature)| place_of_kind(feature));
    Ok(Features { index: maker.index.clone(), named: features })
}
