//! Scores texts that are not in the index, such as passages, by the index's statistics.
//!
//! The texts have a small index of their own, which gives their frequencies, positions and lengths, and nothing else.

use super::Proximity;
use crate::error::{Error, Result};
use crate::index::{DocId, Index};
use crate::matching::Node;
use crate::query::Query;
use crate::rank::{BoundQuery, Hit, ModelChoice, Ranker};

/// Makes a node read the postings of another index.
fn move_to(node: &mut Node, texts: &Index) -> Result<()> {
    match node {
        Node::Term { text, term, .. } => *term = texts.term(text)?.unwrap_or_else(|| texts.absent_term()),
        Node::Any(members) | Node::All(members) | Node::Window { members, .. } => {
            for member in members {
                move_to(member, texts)?;
            }
        }
    }
    Ok(())
}

/// The score of each of some distinct documents of `texts`, which must have the settings of the ranker's index.
///
/// A text that is also in the index gets the score that it has there. A word that the index lacks counts as
/// occurring once in it, except in query likelihood, which leaves such words out.
pub(crate) fn score_texts(
    ranker: &Ranker,
    modifiers: &[Proximity],
    query: &Query,
    texts: &Index,
    docs: &[DocId],
) -> Result<Vec<f64>> {
    let index = &ranker.index;
    crate::schema::Schema { dense: None, ..index.schema().clone() }.check_fits(texts)?;
    let refuse = |what: &str| Err(Error::invalid(format!("{what} cannot apply to a text that is not in the index")));
    if ranker.prior.is_some() {
        return refuse("a prior");
    }
    if ranker.model.expression.as_ref().is_some_and(|own| own.needs_fields()) {
        return refuse("a formula that uses fields");
    }
    // Query likelihood charges every text for each word, so one text's new word would move the others' scores.
    let takes_new_words = !ranker.model.scores_every_document();
    let look_up = |word: &str| match index.term(word)? {
        None if takes_new_words => Ok(texts.term(word)?.map(|_| index.absent_term())),
        found => Ok(found),
    };
    let mut bound = BoundQuery::with_terms(index, query, ModelChoice::Default(&ranker.model), &look_up)?;
    bound.index = texts;
    for part in &mut bound.parts {
        if part.field_scorer.is_some() || part.node.names_a_field() {
            return refuse("a model or a query that uses fields");
        }
        move_to(&mut part.node, texts)?;
        part.listed = None;
    }
    bound.call_functions()?;
    let scores = bound.score(docs)?;
    let mut hits = Vec::from_iter(docs.iter().zip(scores).map(|(&doc, score)| Hit { doc, score }));
    for modifier in modifiers {
        modifier.modify(&bound, &mut hits)?;
    }
    Ok(hits.iter().map(|hit| hit.score).collect())
}
