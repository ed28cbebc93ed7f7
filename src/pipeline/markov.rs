//! The Markov random field's dependence models (Metzler and Croft, SIGIR 2005), with the windows' true statistics.

use super::sequential::without_fields;
use super::{Ranking, Stage};
use crate::error::{Error, Result};
use crate::index::Index;
use crate::query::{Entry, Operator, Query, Syntax, merge_repeats};

/// Each window is counted over the whole index, so more would take hours.
const MOST_CLIQUES: usize = 100_000;

/// Adds to the query an ordered and an unordered window for each clique of its words.
#[derive(Clone)]
pub(crate) struct MarkovField {
    pub(crate) index: Index,
    /// Whether any words make a clique, and not only neighbours.
    pub(crate) is_full: bool,
    /// The most words in a clique.
    pub(crate) largest_clique: usize,
    /// The width of an unordered window, for each of its words.
    pub(crate) width_per_word: u32,
    pub(crate) term_weight: f64,
    pub(crate) ordered_weight: f64,
    pub(crate) unordered_weight: f64,
}

impl MarkovField {
    /// The places of each clique's words among so many.
    fn cliques(&self, words: usize) -> Result<Vec<Vec<usize>>> {
        let mut cliques: Vec<Vec<usize>> = (0..words).map(|place| vec![place]).collect();
        let mut grown = 0;
        while let Some(clique) = cliques.get(grown).filter(|clique| clique.len() < self.largest_clique).cloned() {
            let next = clique[clique.len() - 1] + 1;
            let reach = if self.is_full { words } else { words.min(next + 1) };
            cliques.extend((next..reach).map(|place| [&clique[..], &[place]].concat()));
            grown += 1;
            if cliques.len() - words > MOST_CLIQUES {
                return Err(Error::invalid(format!(
                    "the query's {words} words make more than {MOST_CLIQUES} cliques; shorten it, or allow fewer words in a clique"
                )));
            }
        }
        Ok(cliques.split_off(words))
    }

    fn windows(&self, query: &Query, words: &[Operator]) -> Result<Vec<Entry>> {
        let template = Entry { is_counted: true, ..query.addition(Operator::word(String::new()), 1.0) };
        let mut windows = Vec::new();
        let mut add = |operator: Operator, weight: f64| {
            if weight > 0.0 {
                windows.push(Entry { operator, weight, emphasis: weight, ..template.clone() });
            }
        };
        for clique in self.cliques(words.len())? {
            let members: Vec<Operator> = clique.iter().map(|&place| words[place].clone()).collect();
            if clique[clique.len() - 1] - clique[0] < clique.len() {
                add(Operator::Ordered(1, members.clone()), self.ordered_weight);
            }
            add(
                Operator::Unordered(self.width_per_word.saturating_mul(clique.len() as u32), members),
                self.unordered_weight,
            );
        }
        Ok(windows)
    }
}

/// The query's words in order. Its entries have each word once, so only the text shows a repeated word's neighbours.
fn words_in_order(index: &Index, query: &Query, plain_text: Option<&str>) -> Vec<Operator> {
    let retrieves = query.retrieves();
    let retrieving = query.entries.iter().filter(|entry| retrieves(entry));
    let of_entries: Vec<Operator> = retrieving.filter_map(|entry| without_fields(&entry.operator)).collect();
    let typed: Vec<Operator> =
        index.analyzer().terms(plain_text.unwrap_or_default()).into_iter().map(Operator::word).collect();
    let distinct = |words: &[Operator]| {
        let merged = merge_repeats(words.iter().cloned().map(Entry::new).collect());
        Vec::from_iter(merged.into_iter().map(|entry| entry.operator))
    };
    if distinct(&typed) == distinct(&of_entries) { typed } else { of_entries }
}

impl Stage for MarkovField {
    fn apply(&self, mut ranking: Ranking) -> Result<Ranking> {
        let plain_text = (ranking.topic.syntax == Syntax::Plain).then(|| ranking.topic.text.clone());
        let query = ranking.query(&self.index)?;
        let windows = self.windows(query, &words_in_order(&self.index, query, plain_text.as_deref()))?;
        for entry in &mut query.entries {
            entry.scale(self.term_weight);
        }
        query.entries.extend(windows);
        Ok(ranking)
    }

    fn needs(&self, count: usize) -> usize {
        count
    }
}
