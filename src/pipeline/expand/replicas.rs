//! RM3 as Terrier 5.11 and Anserini 1.5 have it. Both leave out common terms, and weigh in single precision.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Candidate, Example};
use crate::error::Result;
use crate::index::Index;

/// Neither takes a term that is in more than this share of the documents.
const COMMON: f32 = 0.1;

fn df(index: &Index, term: &str) -> Result<u64> {
    Ok(index.term(term)?.map_or(0, |term| term.df()))
}

fn candidates(weights: Vec<(&str, f32)>) -> Vec<Candidate<'_>> {
    weights.into_iter().map(|(term, weight)| Candidate { term, weight: weight.into() }).collect()
}

/// Keeps the heaviest. Ties stay in the order that they had.
fn keep_heaviest(weights: &mut Vec<(&str, f32)>, count: usize) {
    weights.sort_by(|a, b| b.1.total_cmp(&a.1));
    weights.truncate(count);
}

/// What Terrier's term ids rise with. Its usual indexer numbers a document's new terms from the end of a hash table.
/// A term that lost its slot to another came elsewhere, which the index cannot tell.
fn term_id_order(index: &Index, text: &str) -> Result<Option<(u64, Reverse<usize>)>> {
    const TABLE_SIZES: [usize; 6] = [277, 557, 1117, 2237, 4481, 8963];
    let Some(term) = index.term(text)? else { return Ok(None) };
    let Some((arrival, doc)) = index.first_holder(&term)? else { return Ok(None) };
    let terms = index.distinct_terms(doc)?.unwrap_or(0);
    let slots = TABLE_SIZES.into_iter().find(|slots| terms <= slots / 2).unwrap_or(usize::MAX);
    let java_hash = text.encode_utf16().fold(0u32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
    Ok(Some((arrival, Reverse((java_hash & i32::MAX as u32) as usize % slots))))
}

/// Any model's scores are taken as natural logarithms.
pub(super) fn terrier<'a>(index: &Index, examples: &'a [Example], count: usize) -> Result<Vec<Candidate<'a>>> {
    let usable = 2..(f64::from(COMMON) * index.documents() as f64) as u64;
    let best = examples.iter().map(|example| example.score).fold(f64::NEG_INFINITY, f64::max);
    let mut sums = BTreeMap::<&str, f32>::new();
    for example in examples {
        let length: f64 = example.terms.iter().map(|(_, tf)| f64::from(*tf)).sum();
        for (term, tf) in &example.terms {
            let sum = sums.entry(term).or_default();
            *sum = (f64::from(*sum) + f64::from(*tf) / length * (example.score - best).exp()) as f32;
        }
    }
    let mut weights = Vec::new();
    for (term, weight) in sums {
        if usable.contains(&df(index, term)?) {
            weights.push((term, weight));
        }
    }
    keep_heaviest(&mut weights, usize::MAX);
    // Only the order of the terms that tie at the cut matters.
    if let Some(&(_, cut)) = weights.get(count) {
        let ties = weights.partition_point(|own| own.1 > cut)..weights.partition_point(|own| own.1 >= cut);
        let keyed = weights[ties.clone()].iter().map(|&own| Ok((term_id_order(index, own.0)?, own)));
        let mut keyed = keyed.collect::<Result<Vec<_>>>()?;
        keyed.sort_by_key(|&(order, _)| order);
        weights.splice(ties, keyed.into_iter().map(|(_, own)| own));
    }
    weights.truncate(count);
    Ok(candidates(weights))
}

/// Each document is first cut to its most frequent terms, and weighs as much as it scores.
pub(super) fn anserini<'a>(index: &Index, examples: &'a [Example], count: usize) -> Result<Vec<Candidate<'a>>> {
    let is_plain = |term: &str| {
        (2..=20).contains(&term.len()) && term.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
    };
    let mut sums = BTreeMap::<&str, f32>::new();
    for example in examples {
        let mut own = Vec::new();
        for (term, tf) in example.terms.iter().filter(|(term, _)| is_plain(term)) {
            if df(index, term)? as f32 / index.documents() as f32 <= COMMON {
                own.push((term.as_str(), *tf as f32));
            }
        }
        keep_heaviest(&mut own, count);
        let length: f32 = own.iter().map(|(_, tf)| tf).sum();
        for (term, tf) in own {
            *sums.entry(term).or_default() += tf / length * example.score as f32;
        }
    }
    let mut weights = Vec::from_iter(sums);
    keep_heaviest(&mut weights, count);
    Ok(candidates(weights))
}
