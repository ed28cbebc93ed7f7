//! Sequential dependence (Metzler and Croft, SIGIR 2005), with Terrier's windows and weights.

use std::sync::Arc;

use super::{Ranking, Stage};
use crate::error::Result;
use crate::index::Index;
use crate::model::{Model, proximity};
use crate::query::{Entry, Operator};

const WEIGHT: f64 = 0.1;
const PAIR_WIDTH: u32 = 8;
const WHOLE_WIDTH: u32 = 12;

/// Adds to the query a phrase and a window for each pair of neighbouring words, and one window over all of them.
#[derive(Clone)]
pub struct SequentialDependence {
    pub(crate) index: Index,
    /// The model that scores the windows, and its name.
    pub(crate) model: Model,
    pub(crate) name: Arc<str>,
}

impl SequentialDependence {
    /// The windows are scored by pBiL. The index must have positions.
    pub fn new(index: &Index) -> Self {
        Self { index: index.clone(), model: proximity::pbil(), name: "pBiL".into() }
    }
}

pub(super) fn without_fields(operator: &Operator) -> Option<Operator> {
    match operator {
        Operator::Word { text, .. } => Some(Operator::word(text.clone())),
        Operator::Synonyms(members) => {
            members.iter().map(without_fields).collect::<Option<_>>().map(Operator::Synonyms)
        }
        _ => None,
    }
}

impl Stage for SequentialDependence {
    fn apply(&self, mut ranking: Ranking) -> Result<Ranking> {
        self.index.require_positions("sequential dependence")?;
        let query = ranking.query(&self.index)?;
        let retrieves = query.retrieves();
        let retrieving = query.entries.iter().filter(|entry| retrieves(entry));
        let mut words: Vec<Operator> = retrieving.filter_map(|entry| without_fields(&entry.operator)).collect();
        if words.len() < 2 {
            return Ok(ranking);
        }
        let mut windows = Vec::new();
        windows.extend(words.windows(2).map(|pair| Operator::Ordered(1, pair.to_vec())));
        windows.extend(words.windows(2).map(|pair| Operator::Unordered(PAIR_WIDTH, pair.to_vec())));
        // Of words that could not all fit, Terrier keeps one fewer than could.
        if words.len() > WHOLE_WIDTH as usize {
            words.truncate(WHOLE_WIDTH as usize - 1);
        }
        windows.push(Operator::Unordered(WHOLE_WIDTH, words));

        let template = Entry { model: Some(Arc::clone(&self.name)), ..query.addition(windows[0].clone(), WEIGHT) };
        query.entries.extend(windows.into_iter().map(|operator| Entry { operator, ..template.clone() }));
        query.models.insert(Arc::clone(&self.name), self.model.clone());
        Ok(ranking)
    }

    fn needs(&self, count: usize) -> usize {
        count
    }
}
