//! Encodes a collection: in batches, on all the threads that are free, and without doing again what an interrupted build did.

use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use rayon::prelude::*;

use super::memo::{Memo, MemoKey};
use super::{Encoder, EncoderSettings, Tokens};
use crate::error::Result;
use crate::parallel::{Interrupt, lock, pool_threads};

/// Larger batches fall out of a processor's cache, and smaller ones read the weights too often.
const TOKENS_IN_A_BATCH: usize = 512;
const BETWEEN_REPORTS: Duration = Duration::from_secs(10);

struct EncodedCounts {
    encoded: usize,
    resumed: usize,
    started: Instant,
    reported: Instant,
}

pub(crate) struct BulkEncoder {
    encoder: Arc<Encoder>,
    memo: Option<Memo>,
    interrupt: Interrupt,
    tally: Mutex<EncodedCounts>,
}

/// A text that is still to be encoded, and its place among the others.
struct Waiting {
    place: usize,
    key: MemoKey,
    tokens: Tokens,
}

impl BulkEncoder {
    /// Vectors are also written to `kept`, if it is given, and those that are there are used.
    pub(crate) fn new(settings: &EncoderSettings, kept: Option<&Path>, interrupt: &Interrupt) -> Result<Self> {
        let now = Instant::now();
        Ok(Self {
            encoder: Encoder::load(settings)?,
            memo: kept.map(|folder| Memo::open(folder, &format!("{settings:?}"))).transpose()?,
            interrupt: interrupt.clone(),
            tally: Mutex::new(EncodedCounts { encoded: 0, resumed: 0, started: now, reported: now }),
        })
    }

    fn encode_batch(&self, batch: &[Waiting]) -> Result<Vec<Vec<f32>>> {
        self.interrupt.check()?;
        let vectors = self.encoder.run(&Vec::from_iter(batch.iter().map(|own| &own.tokens)))?;
        if let Some(memo) = &self.memo {
            batch.iter().zip(&vectors).try_for_each(|(own, vector)| memo.write(own.key, vector))?;
        }
        let mut tally = lock(&self.tally);
        tally.encoded += batch.len();
        if tally.reported.elapsed() > BETWEEN_REPORTS {
            tally.reported = Instant::now();
            let rate = tally.encoded as f64 / tally.started.elapsed().as_secs_f64();
            log::info!("encoded {} documents, at {rate:.0} a second", tally.encoded + tally.resumed);
        }
        Ok(vectors)
    }

    pub(crate) fn encode(&self, texts: &[String]) -> Result<Vec<Vec<f32>>> {
        let mut vectors = vec![Vec::new(); texts.len()];
        let mut waiting = Vec::new();
        for (place, text) in texts.iter().enumerate() {
            let key = MemoKey::of(&[text]);
            match self.memo.as_ref().and_then(|memo| memo.read(key)) {
                Some(known) => vectors[place] = known,
                None => waiting.push(Waiting { place, key, tokens: self.encoder.tokens(text)? }),
            }
        }
        lock(&self.tally).resumed += texts.len() - waiting.len();
        let length = |own: &Waiting| own.tokens.ids.len();
        waiting.sort_by_key(length);
        let of_one_length = waiting.chunk_by(|a, b| length(a) == length(b));
        let batches = Vec::from_iter(
            of_one_length.flat_map(|alike| alike.chunks((TOKENS_IN_A_BATCH / length(&alike[0])).max(1))),
        );
        let encode = |batch: &&[Waiting]| self.encode_batch(batch);
        let encoded: Result<Vec<_>> = if pool_threads() > 1 {
            batches.par_iter().with_max_len(1).map(encode).collect()
        } else {
            batches.iter().map(encode).collect()
        };
        for (own, vector) in waiting.iter().zip(encoded?.into_iter().flatten()) {
            vectors[own.place] = vector;
        }
        Ok(vectors)
    }
}

impl Drop for BulkEncoder {
    fn drop(&mut self) {
        let resumed = lock(&self.tally).resumed;
        if resumed > 0 {
            log::info!("{resumed} documents had been encoded by an earlier build");
        }
    }
}
