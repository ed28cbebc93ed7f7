//! The stages `learned` and `rerank`, with their parameters from properties.

use std::sync::Arc;

use super::stages::{self, StageMaker};
use crate::config::{Home, Properties, keys};
use crate::error::{Error, Result, excerpt};
use crate::index::Index;
use crate::neural::CrossEncoder;
use crate::pipeline::{Forest, Learned, LearnedModel, PairScorer, PairTexts, Pipeline, Rerank};

pub(super) const LEARNED: &str = "learned";
pub(super) const RERANK: &str = "rerank";
/// The value of `ltr.weights` which asks for them to be learned.
pub(crate) const TO_LEARN: &str = "tune";

/// The stages that their settings add at the end of any pipeline which does not name them.
pub(crate) fn added_stages(properties: &Properties) -> Vec<&'static str> {
    let text = properties.text(keys::PIPELINE.name).unwrap_or_default();
    let is_set = |name| properties.text(name).is_some_and(|value| !value.is_empty());
    let settings = [
        (LEARNED, [keys::LEARNED_WEIGHTS.name, keys::LEARNED_MODEL.name]),
        (RERANK, [keys::RERANKER.name, keys::RERANK_PROGRAM.name]),
    ];
    let asked = settings
        .into_iter()
        .filter(|(stage, names)| names.iter().any(|name| is_set(name)) && !crate::config::mentions(text, stage));
    asked.map(|(stage, _)| stage).collect()
}

/// The settings of the stages before a re-ranker, which is too slow to run again. `None` if a pipeline names it among others.
pub(crate) fn without_reranker(home: &Home) -> Option<Home> {
    if crate::config::mentions(home.properties.text(keys::PIPELINE.name).unwrap_or_default(), RERANK) {
        return None;
    }
    let mut home = home.clone();
    home.properties.unset(keys::RERANKER.name);
    home.properties.unset(keys::RERANK_PROGRAM.name);
    Some(home)
}

/// Adds one of these stages, by its name.
pub(super) fn add(name: &str, maker: &mut StageMaker, home: &Home, pipeline: &mut Pipeline) -> Result<()> {
    if name == LEARNED {
        pipeline.push(learned(maker, home)?);
    } else {
        pipeline.push(rerank(maker.index, &home.properties)?);
    }
    Ok(())
}

fn weights(text: &str) -> Result<Vec<f64>> {
    let weight = |word: &str| {
        let number = word.parse().ok().filter(|weight: &f64| weight.is_finite());
        number.ok_or_else(|| {
            Error::invalid(format!("ltr.weights: expected numbers or {TO_LEARN}, not '{}'", excerpt(word)))
        })
    };
    text.split([' ', ',', '\t']).filter(|word| !word.is_empty()).map(weight).collect()
}

fn learned(maker: &mut StageMaker, home: &Home) -> Result<Learned> {
    let properties = &home.properties;
    let trees =
        maker.files.0.forests.get(maker.index, properties.get(&keys::LEARNED_MODEL), |_, path| Forest::read(path))?;
    let normalises =
        if trees.is_some() { keys::LEARNED_NORMALISES } else { keys::LEARNED_NORMALISES.defaulting_to("true") };
    let model = match (trees, properties.get(&keys::LEARNED_WEIGHTS).as_str()) {
        (Some(forest), "") => LearnedModel::Trees(Arc::clone(&forest)),
        (Some(_), _) | (None, "") => {
            return Err(Error::invalid("learning to rank needs either ltr.weights or ltr.model; set one"));
        }
        (None, TO_LEARN) => LearnedModel::Untrained,
        (None, text) => LearnedModel::Linear(weights(text)?),
    };
    let features = stages::features(maker, home)?;
    let follows_features =
        crate::config::mentions(properties.text(keys::PIPELINE.name).unwrap_or_default(), "features");
    if features.named.is_empty() && !follows_features {
        return Err(Error::invalid("learning to rank needs features; list them, as in --features 'WMODEL:PL2;QI:Dl'"));
    }
    Ok(Learned { features, model, normalises: properties.get(&normalises) })
}

fn rerank(index: &Index, properties: &Properties) -> Result<Rerank> {
    let words = properties.get(&keys::RERANK_WORDS);
    let stride = words.and_then(|_| properties.get(&keys::RERANK_STRIDE));
    let texts = PairTexts::new(index, &properties.get(&keys::RERANK_KEYS), words, stride)?;
    let scorer = match (properties.get(&keys::RERANKER), properties.get(&keys::RERANK_PROGRAM)) {
        (model, program) if model.is_empty() == program.is_empty() => {
            return Err(Error::invalid("re-ranking needs either rerank.model or rerank.program; set one"));
        }
        (model, program) if model.is_empty() => PairScorer::Program(program),
        (model, _) => PairScorer::Model(CrossEncoder::load(
            &model,
            properties.get(&keys::RERANK_LENGTH),
            properties.get(&keys::RERANK_CACHE),
        )?),
    };
    let depth = properties.get(&keys::RERANK_DEPTH);
    let retrieved = properties.clone().get(&keys::DEPTH);
    if (1..depth).contains(&retrieved) && properties.origin(&keys::RERANK_DEPTH).is_some() {
        return Err(Error::invalid(format!(
            "{depth} documents are to be re-ranked, but only {retrieved} are retrieved; raise depth, and cut the run with the control end"
        )));
    }
    Ok(Rerank { texts, depth, scorer })
}
