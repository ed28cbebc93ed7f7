//! Neural models: encoders, which make a vector of a text, and cross-encoders, which score a query and a text.
//!
//! A text is never padded, and shares a batch only with others of its own length. So what a model makes of it does
//! not depend on what else is in the collection, or on the threads.

mod bulk;
mod cross_encoder;
mod encoder;
mod folder;
mod memo;
mod settings;

#[cfg(feature = "neural")]
mod hub;
#[cfg(feature = "neural")]
mod network;
#[cfg(not(feature = "neural"))]
#[path = "absent.rs"]
mod network;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

pub(crate) use bulk::BulkEncoder;
pub(crate) use cross_encoder::CrossEncoder;
pub(crate) use encoder::Encoder;
pub(crate) use folder::{Fetching, ModelFolder};
pub(crate) use settings::{EncoderChoices, EncoderSettings, POOLINGS};

use crate::error::Result;
use crate::parallel::lock;

/// A text, or a pair of them, as a model reads it.
struct Tokens {
    ids: Vec<u32>,
    /// Which of a pair each is from.
    sides: Vec<u8>,
}

/// What a model gives for a batch.
struct Tensor {
    shape: Vec<usize>,
    values: Vec<f32>,
}

/// The models that this process has loaded, so that each search need not.
struct LoadedModels<T>(Mutex<BTreeMap<String, Arc<T>>>);

impl<T> LoadedModels<T> {
    /// Those that nobody is using go when there are so many.
    const MOST: usize = 4;

    const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    fn get(&self, key: String, load: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let mut models = lock(&self.0);
        if let Some(known) = models.get(&key) {
            return Ok(Arc::clone(known));
        }
        if models.len() >= Self::MOST {
            models.retain(|_, model| Arc::strong_count(model) > 1);
        }
        Ok(Arc::clone(models.entry(key).or_insert(Arc::new(load()?))))
    }
}

/// The start of some texts, with single spaces, which has more than `tokens` tokens unless it is all of them.
fn first_words<'a>(texts: impl Iterator<Item = &'a str>, tokens: usize) -> String {
    Vec::from_iter(texts.flat_map(str::split_whitespace).take(2 * tokens)).join(" ")
}
