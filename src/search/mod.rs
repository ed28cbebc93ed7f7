//! From a query to a ranking.

mod settings;

use std::collections::HashMap;

use settings::Settings;

use crate::config::Home;
use crate::error::Result;
use crate::index::{DocId, Index};
use crate::matching::{self, Clause, rank_key};
use crate::model::Statistics;
use crate::query::Query;

/// A retrieved document.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Hit {
    /// The document.
    pub doc: DocId,
    /// Its score, which is always finite.
    pub score: f64,
}

/// An index with the settings to search it by. Threads can share one.
pub struct Searcher<'a> {
    index: &'a Index,
    settings: Settings,
}

impl<'a> Searcher<'a> {
    /// Fails if the home's properties ask for something unknown.
    pub fn new(index: &'a Index, home: &Home) -> Result<Self> {
        Ok(Self { index, settings: Settings::configured(&home.properties)? })
    }

    /// The query's terms with their weights, the largest being 1.
    ///
    /// A repeated word adds to its first use. Different words with one stem merge only as neighbours,
    /// as in Terrier; it matters to models that are not linear in the weight.
    fn weighted_terms(&self, query: &Query) -> Vec<(String, f64)> {
        let analyzer = self.index.analyzer();
        let (mut words, mut places) = (Vec::<(String, f64)>::new(), HashMap::new());
        for word in analyzer.analysis().tokeniser.tokens(&query.text) {
            let place = *places.entry(word.clone()).or_insert(words.len());
            words.resize(words.len().max(place + 1), (word, 0.0));
            words[place].1 += 1.0;
        }
        words.retain_mut(|(word, _)| analyzer.apply_stages(word));
        words.dedup_by(|later, earlier| {
            let same = later.0 == earlier.0;
            earlier.1 += if same { later.1 } else { 0.0 };
            same
        });
        let largest = words.iter().map(|word| word.1).fold(0.0, f64::max);
        words.into_iter().map(|(term, weight)| (term, weight / largest)).collect()
    }

    /// The best documents, best first. Of equal scores, the one indexed first comes first.
    pub fn search(&self, query: &Query) -> Result<Vec<Hit>> {
        let Self { index, settings } = self;
        let (documents, tokens, mut terms) = (index.documents() as f64, index.tokens() as f64, Vec::new());
        for (text, weight) in self.weighted_terms(query) {
            let Some(term) = index.term(&text)? else { continue };
            let statistics = Statistics { documents, tokens, df: term.df() as f64, cf: term.cf() as f64, weight };
            if !(settings.ignore_low_idf && statistics.cf > documents) {
                terms.push((term, settings.model.scorer(&statistics)));
            }
        }
        let mut hits = Vec::new();
        for (number, (start, segment)) in index.segments().enumerate() {
            let present = terms.iter().filter_map(|(term, scorer)| Some((term.0[number].as_ref()?, &**scorer)));
            let clauses = present
                .map(|(info, scorer)| Ok(Clause { list: segment.list(info)?, scorer }))
                .collect::<Result<Vec<_>>>()?;
            let best = if settings.exhaustive {
                matching::exhaustive(&clauses, settings.depth)?
            } else {
                matching::pruned(&clauses, segment.documents(), settings.depth)?
            };
            hits.extend(
                best.into_iter().map(|found| Hit { doc: DocId(start.0 + u64::from(found.doc)), score: found.score }),
            );
            if number > 0 {
                hits.sort_by_key(|hit| rank_key(hit.score));
                hits.truncate(settings.depth);
            }
        }
        hits.drain(..settings.start.min(hits.len()));
        Ok(hits)
    }
}
