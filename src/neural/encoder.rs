//! Texts to vectors.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use super::network::Network;
use super::settings::Pooling;
use super::{EncoderSettings, Fetching, LoadedModels, ModelFolder, Tensor, Tokens};
use crate::error::{Error, Result};
use crate::input::dense;
use crate::parallel::lock;

/// Tuning asks for the same queries again and again.
const QUERIES_KEPT: usize = 10_000;

pub(crate) struct Encoder {
    pub(super) settings: EncoderSettings,
    network: Network,
    queries: Mutex<HashMap<String, Vec<f32>>>,
}

impl Encoder {
    /// Fails unless the model is on this machine, and is the one that the settings were made of.
    pub(crate) fn load(settings: &EncoderSettings) -> Result<Arc<Self>> {
        static LOADED: LoadedModels<Encoder> = LoadedModels::new();
        LOADED.get(format!("{settings:?}"), || {
            let folder = ModelFolder::find(&settings.model, Fetching::Never)?;
            if folder.digest()? != settings.digest {
                return Err(Error::invalid(format!(
                    "{} has other weights or another tokeniser than the index was built with; name that model, or build the index again",
                    settings.model
                )));
            }
            Ok(Self { settings: settings.clone(), network: Network::load(&folder)?, queries: Mutex::default() })
        })
    }

    pub(super) fn tokens(&self, text: &str) -> Result<Tokens> {
        self.network.tokens(text, None, self.settings.length)
    }

    /// The vectors of some texts that have one length.
    pub(super) fn run(&self, batch: &[&Tokens]) -> Result<Vec<Vec<f32>>> {
        let fault = |problem: String| Error::invalid(problem).within(&self.settings.model);
        let Tensor { shape, values } = self.network.run(batch)?;
        let dimensions = match shape[..] {
            [texts, tokens, dimensions] if texts == batch.len() && tokens == batch[0].ids.len() => dimensions,
            _ => {
                return Err(fault(format!(
                    "it gives the shape {shape:?}, and not a vector for each token; is it an encoder?"
                )));
            }
        };
        dense::check_dimensions(dimensions).map_err(fault)?;
        let mut vectors = Vec::new();
        for of_tokens in values.chunks(values.len() / batch.len()) {
            let vector = vectors.push_mut(pool(self.settings.pooling, of_tokens, dimensions));
            dense::check_values(vector).map_err(fault)?;
            if self.settings.normalises {
                dense::normalise(vector);
            }
        }
        Ok(vectors)
    }

    pub(crate) fn query(&self, text: &str) -> Result<Vec<f32>> {
        let text = self.settings.query_text(text);
        if let Some(known) = lock(&self.queries).get(&text) {
            return Ok(known.clone());
        }
        let vector = self.run(&[&self.tokens(&text)?])?.swap_remove(0);
        let mut queries = lock(&self.queries);
        if queries.len() >= QUERIES_KEPT {
            queries.clear();
        }
        queries.insert(text, vector.clone());
        Ok(vector)
    }
}

fn pool(pooling: Pooling, of_tokens: &[f32], dimensions: usize) -> Vec<f32> {
    match pooling {
        Pooling::First => of_tokens[..dimensions].into(),
        Pooling::Last => of_tokens[of_tokens.len() - dimensions..].into(),
        Pooling::Mean => {
            let mut sums = vec![0.0; dimensions];
            for token in of_tokens.chunks(dimensions) {
                sums.iter_mut().zip(token).for_each(|(sum, value)| *sum += value);
            }
            let tokens = (of_tokens.len() / dimensions) as f32;
            sums.into_iter().map(|sum| sum / tokens).collect()
        }
    }
}
