//! Scores a query and a text that are read together. No pair is scored twice, even by another process later on.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;

use super::memo::{Memo, MemoKey};
use super::network::Network;
use super::{Fetching, LoadedModels, ModelFolder, Tensor, first_words};
use crate::error::{Error, Result};
use crate::parallel::lock;
use crate::store::files;

/// The most scores that are held in memory besides those that were on disk at the start.
const SCORES_KEPT: usize = 10_000_000;

pub(crate) struct CrossEncoder {
    name: String,
    network: Network,
    length: usize,
    memo: Option<Memo>,
    recent: Mutex<HashMap<MemoKey, f32>>,
}

impl CrossEncoder {
    /// It reads at most `length` tokens of a pair, or else as many as it can.
    pub(crate) fn load(name: &str, length: Option<usize>, keeps_scores: bool) -> Result<Arc<Self>> {
        static LOADED: LoadedModels<CrossEncoder> = LoadedModels::new();
        let folder = ModelFolder::find(name, Fetching::IfMissing)?;
        LOADED.get(format!("{} {length:?} {keeps_scores}", folder.stamp()), || {
            let length = folder.input_length(length)?;
            let open = || Memo::open(&files::cache_folder()?.join("scores"), &format!("{} {length}", folder.digest()?));
            let memo = keeps_scores.then(open).transpose()?;
            Ok(Self { name: name.into(), network: Network::load(&folder)?, length, memo, recent: Mutex::default() })
        })
    }

    /// A model's one logit, or if it has two, the logarithm of the second class's probability.
    fn run(&self, query: &str, text: &str) -> Result<f32> {
        let Tensor { shape, values } = self.network.run(&[&self.network.tokens(query, Some(text), self.length)?])?;
        match (&shape[..], &values[..]) {
            ([1] | [1, 1], &[logit]) => Ok(logit),
            ([1, 2], &[no, yes]) => Ok(-(f64::from(no - yes).exp().ln_1p()) as f32),
            _ => Err(Error::invalid(format!(
                "{} gives the shape {shape:?}, and not one score; is it a cross-encoder?",
                self.name
            ))),
        }
    }

    pub(crate) fn score(&self, query: &str, text: &str) -> Result<f64> {
        let [query, text] = [query, text].map(|own| first_words(std::iter::once(own), self.length));
        let key = MemoKey::of(&[&query, &text]);
        let on_disk = self.memo.as_ref().and_then(|memo| memo.read(key)?.pop());
        if let Some(known) = on_disk.or_else(|| lock(&self.recent).get(&key).copied()) {
            return Ok(known.into());
        }
        let score = self.run(&query, &text)?;
        if let Some(memo) = &self.memo {
            memo.write(key, &[score])?;
        }
        let mut recent = lock(&self.recent);
        if recent.len() >= SCORES_KEPT {
            recent.clear();
        }
        recent.insert(key, score);
        Ok(score.into())
    }
}
