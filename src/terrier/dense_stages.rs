//! The models `Dense` and `Hybrid`, and feedback on vectors, with their parameters from properties.

use std::sync::Arc;

use super::dense::own_encoder;
use super::stages::{self, StageMaker};
use crate::config::{Properties, keys};
use crate::error::{Error, Result, excerpt, unknown};
use crate::index::Index;
use crate::pipeline::{
    DenseModel, DenseRocchio, DenseScores, DenseSearch, Fuse, Fusion, HybridSum, Rescore, Retrieve, Stage,
};
use crate::rank::DenseMatching;

pub(super) const DENSE: &str = "Dense";
const HYBRID: &str = "Hybrid";
pub(crate) const DENSE_MODELS: [&str; 2] = [DENSE, HYBRID];
pub(super) const DENSE_ROCCHIO: &str = "DenseRocchio";

/// A model that uses dense vectors.
#[derive(Clone, Copy)]
pub(super) enum VectorModel<'a> {
    Dense,
    /// It has the lexical model.
    Hybrid(&'a str),
}

impl<'a> VectorModel<'a> {
    pub(super) fn named(text: &'a str) -> Option<Self> {
        match text {
            DENSE => Some(Self::Dense),
            HYBRID => Some(Self::Hybrid("BM25")),
            _ => {
                text.strip_prefix(HYBRID)?.strip_prefix('(')?.strip_suffix(')').map(|inner| Self::Hybrid(inner.trim()))
            }
        }
    }

    /// The stages that it stands for where no pipeline is given.
    pub(super) fn usual_pipeline(self, properties: &Properties, rescores: bool) -> Result<String> {
        let pass = if rescores || !properties.get(&keys::RERANK).is_empty() { "rescore" } else { "retrieve" };
        let start = if pass == "rescore" && !rescores { "given >> " } else { "" };
        if !properties.get(&keys::EXPAND) {
            return Ok(format!("{start}{pass}"));
        }
        let feedback = match self {
            Self::Hybrid(_) => format!("expand >> {DENSE_ROCCHIO}"),
            Self::Dense => match properties.get(&keys::EXPANSION_MODEL.defaulting_to(DENSE_ROCCHIO)).as_str() {
                "Rocchio" | DENSE_ROCCHIO => DENSE_ROCCHIO.into(),
                other => {
                    return Err(Error::invalid(format!(
                        "{} adds terms, which Dense does not read; leave out qemodel",
                        excerpt(other)
                    )));
                }
            },
        };
        Ok(format!("{start}{pass} >> {feedback} >> {pass}"))
    }

    /// The stage that searches to a depth, or with none scores the documents that it is given.
    pub(super) fn stage(
        self,
        maker: &StageMaker,
        depth: Option<usize>,
        properties: &Properties,
    ) -> Result<Arc<dyn Stage>> {
        let dense = dense_model(maker.index, properties)?;
        let dense_side = |depth: Option<usize>| -> Result<Arc<dyn Stage>> {
            let model = dense.clone();
            Ok(match depth {
                Some(depth) => Arc::new(DenseSearch { model, depth, matching: matching(maker.index, properties)? }),
                None => Arc::new(DenseScores(model)),
            })
        };
        let Self::Hybrid(lexical) = self else { return dense_side(depth) };
        let lexical = maker.ranker(lexical, properties)?;
        let candidates = depth.map(|depth| depth.max(properties.get(&keys::HYBRID_DEPTH)));
        let lexical_side: Arc<dyn Stage> = match candidates {
            Some(depth) => Arc::new(Retrieve::with(Arc::clone(&lexical)).depth(depth)),
            None => Arc::new(Rescore(Arc::clone(&lexical))),
        };
        let dense_share = properties.get(&keys::HYBRID_WEIGHT);
        let depth = depth.unwrap_or(usize::MAX);
        let method = properties.get(&keys::FUSION.defaulting_to("wsum")).to_lowercase();
        Ok(match stages::fusion(&method, properties)? {
            Fusion::CombSum(scaling) => {
                let finders =
                    if candidates.is_some() { vec![lexical_side, dense_side(candidates)?] } else { Vec::new() };
                Arc::new(HybridSum { lexical, dense, finders, scaling, dense_share, depth })
            }
            // At equal shares, each has the usual weight of 1.
            ranks @ Fusion::ReciprocalRank { .. } => {
                let lexical = Fuse::new(ranks).with(lexical_side, 2.0 * (1.0 - dense_share));
                Arc::new(lexical.with(dense_side(candidates)?, 2.0 * dense_share).depth(depth))
            }
            _ => return Err(Error::invalid(unknown("fusion method for Hybrid", &method, ["wsum", "rrf"]))),
        })
    }
}

pub(super) fn dense_model(index: &Index, properties: &Properties) -> Result<DenseModel> {
    Ok(DenseModel { index: index.clone(), encoder: own_encoder(properties, index.require_dense()?)? })
}

fn matching(index: &Index, properties: &Properties) -> Result<DenseMatching> {
    if stages::is_exhaustive(properties)? {
        return Ok(DenseMatching::Exhaustive);
    }
    match properties.get(&keys::APPROXIMATE) {
        0 => Ok(DenseMatching::Exact),
        width if index.require_dense()?.has_graph => Ok(DenseMatching::Approximate(width)),
        _ => Err(Error::invalid(
            "dense.approximate needs a graph, which the index lacks; build one with dense.graph=true",
        )),
    }
}

pub(super) fn dense_rocchio(index: &Index, properties: &Properties) -> Result<DenseRocchio> {
    // This stage is what -q asks for.
    properties.get(&keys::EXPAND.defaulting_to("true"));
    Ok(DenseRocchio {
        model: dense_model(index, properties)?,
        documents: properties.get(&keys::FEEDBACK_DOCUMENTS),
        alpha: properties.get(&keys::ROCCHIO_ALPHA),
        beta: properties.get(&keys::ROCCHIO_BETA.defaulting_to("0.75")),
    })
}
