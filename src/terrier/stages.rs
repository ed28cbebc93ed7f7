//! What follows a first ranking: feedback, proximity and features.

use super::models::model_for;
use crate::config::{Home, Properties, keys, short_name};
use crate::error::{Error, Result, choose, excerpt, unknown};
use crate::index::Index;
use crate::input;
use crate::rank::{
    Dependence, EntryKind, Expansion, Feature, Features, Feedback, Modifier, PairWeight, Rocchio, WEIGHTINGS,
};

pub(super) fn feedback(index: &Index, properties: &Properties) -> Result<Feedback> {
    let name = properties.get(&keys::EXPANSION_MODEL);
    let name = short_name(&name);
    let is_judged = !properties.get(&keys::FEEDBACK_QRELS).is_empty();
    let mut min_documents = keys::FEEDBACK_MIN_DOCUMENTS.defaulting_to("1");
    let expansion = match (name, WEIGHTINGS.iter().find(|row| row.0 == name)) {
        (_, Some(&(_, weighting))) => {
            min_documents = keys::FEEDBACK_MIN_DOCUMENTS;
            let beta = (!properties.get(&keys::PARAMETER_FREE)).then(|| properties.get(&keys::ROCCHIO_BETA));
            Expansion::Divergence { weighting, beta }
        }
        ("RM3", _) => Expansion::Rm3 { lambda: properties.get(&keys::RM3_LAMBDA) },
        ("Rocchio", _) => Expansion::Rocchio(Rocchio {
            alpha: properties.get(&keys::ROCCHIO_ALPHA),
            beta: properties.get(&keys::ROCCHIO_BETA.defaulting_to("0.75")),
            gamma: if is_judged { properties.get(&keys::ROCCHIO_GAMMA) } else { 0.0 },
        }),
        _ => {
            let known = WEIGHTINGS.iter().map(|row| row.0).chain(["RM3", "Rocchio"]);
            return Err(Error::invalid(unknown("expansion model", name, known)));
        }
    };
    index.require_direct("query expansion")?;
    Ok(Feedback {
        expansion,
        documents: (!is_judged).then(|| properties.get(&keys::FEEDBACK_DOCUMENTS)),
        terms: properties.get(&keys::FEEDBACK_TERMS),
        min_documents: properties.get(&min_documents),
    })
}

fn modifier(name: &str, index: &Index, properties: &Properties) -> Result<Modifier> {
    let name = short_name(name);
    let names = [("DFRDependenceScoreModifier", true), ("MRFDependenceScoreModifier", false)];
    let dependence = if choose("score modifier", name, &names).map_err(Error::invalid)? {
        Dependence::Dfr { c: properties.get(&keys::PROXIMITY_NORMALISED).then(|| properties.get(&keys::PROXIMITY_C)) }
    } else {
        Dependence::Mrf { mu: properties.get(&keys::MRF_MU), factor: properties.get(&keys::ORDERED_WEIGHT) }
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
    Ok(Modifier {
        dependence,
        sequential,
        window: properties.get(&keys::PROXIMITY_WINDOW) as u32,
        first_weight: properties.get(&keys::TERM_WEIGHT),
        weight: properties.get(if sequential { &keys::ORDERED_WEIGHT } else { &keys::UNORDERED_WEIGHT }),
        pair_weight,
    })
}

pub(super) fn modifiers(index: &Index, properties: &Properties) -> Result<Vec<Modifier>> {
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

fn feature(text: &str, index: &Index, properties: &Properties) -> Result<Feature> {
    let (kind, name) = text.split_once(':').unwrap_or((text, ""));
    // Models have their default parameters, so that tuning the first pass does not move the features.
    let model = || model_for(name, &Properties::default(), index);
    let lacks = |key| properties.get::<String>(key).is_empty();
    Ok(match (kind, name.is_empty()) {
        ("SAMPLE", true) => Feature::FirstScore,
        ("WMODEL", false) => Feature::Model(EntryKind::Retrieving, model()?),
        ("WMODELt", false) => Feature::Model(EntryKind::Words, model()?),
        ("WMODELp1", false) => Feature::Model(EntryKind::Ordered, model()?),
        ("WMODELpuw", false) => Feature::Model(EntryKind::Unordered, model()?),
        (_, false) if let Some(tag) = kind.strip_prefix("WMODEL$") => {
            Feature::Model(EntryKind::Tagged(tag.into()), model()?)
        }
        ("QI", false) => Feature::OfDocument(model()?),
        ("DSM", false) => Feature::Modifier(modifier(name, index, properties)?),
        ("PRIOR", true) if lacks(&keys::PRIOR_FILE) => return Err(Error::invalid("PRIOR needs prior.file")),
        ("PRIOR", true) => Feature::Prior,
        ("RUN", true) if lacks(&keys::RERANK) => return Err(Error::invalid("RUN needs --rerank")),
        ("RUN", true) => Feature::GivenScore,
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
        Feature::Model(..) => 1,
        Feature::OfDocument(_) => 2,
        Feature::Modifier(_) => 3,
        Feature::Prior | Feature::GivenScore => 4,
    }
}

/// The features that a home's properties list.
pub fn features(index: &Index, home: &Home) -> Result<Features> {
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
        let named = |error| Error::invalid(format!("feature '{}': {error}", excerpt(&name)));
        let feature = feature(&name, index, properties).map_err(named)?;
        features.push((name, feature));
    }
    features.sort_by_key(|(_, feature)| place_of_kind(feature));
    Ok(Features::new(features))
}
