//! A query in one of Terrier's languages, before its words are analysed.

use super::{Entry, MAX_WORDS, Operator, Syntax, TextCursor, classic, matchop, rewrite};
use crate::analysis::{Splitting, Tokeniser};
use crate::document::vectors::term_weights;
use crate::error::{Error, Result};
use crate::model::MAX_MAGNITUDE;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct ParsedQuery {
    /// Its entries in order, before stop words and stemming.
    pub(crate) entries: Vec<Entry>,
    /// The names and values of the controls that it sets.
    pub(crate) controls: Vec<(String, String)>,
    /// Whether its words are terms already, and so must not be stopped or stemmed again.
    pub(crate) is_analysed: bool,
}

impl ParsedQuery {
    /// In the classic language, `name:value` is a control if `controls` has its name.
    pub(crate) fn parse(text: &str, syntax: Syntax, tokeniser: &Tokeniser, controls: &[String]) -> Result<Self> {
        let mut cursor = TextCursor::new(text)?;
        let mut is_rewritten = false;
        if let (Syntax::Classic | Syntax::Matchop, Some(rest)) =
            (syntax, text.trim_start().strip_prefix(rewrite::ANALYSED))
        {
            cursor.rest = rest;
            is_rewritten = true;
        }
        let mut parsed = match syntax {
            Syntax::Plain => Self::plain(&mut cursor, tokeniser)?,
            Syntax::Weighted => Self::weighted(&mut cursor)?,
            Syntax::Classic => classic::parse(&mut cursor, tokeniser, controls)?,
            Syntax::Matchop => Self { entries: matchop::parse(&mut cursor)?, ..Self::default() },
            Syntax::Solr => return Err(Error::invalid("a query in Solr's syntax is no list of terms")),
        };
        if parsed.entries.iter().any(|entry| entry.weight.is_nan() || entry.weight > MAX_MAGNITUDE) {
            return Err(Error::invalid(format!(
                "the query's weights multiply to more than {MAX_MAGNITUDE:e}; use smaller ones"
            )));
        }
        parsed.is_analysed |= is_rewritten;
        Ok(parsed)
    }

    fn plain(cursor: &mut TextCursor, tokeniser: &Tokeniser) -> Result<Self> {
        // Learned sparse encoders weigh a term by repeating it, so only the distinct words count towards the limit.
        let mut words = Vec::<(String, f64)>::new();
        let mut places = foldhash::HashMap::default();
        tokeniser.for_each_token(cursor.rest, |token| {
            // Terms that come ready made merge as stems do: only with their neighbours.
            let place = if tokeniser.splitting == Splitting::Whitespace {
                words.last().filter(|(last, _)| last == token).map(|_| words.len() - 1)
            } else {
                places.get(token).copied()
            };
            match place {
                Some(place) => words[place].1 += 1.0,
                None if words.len() <= MAX_WORDS => {
                    places.insert(token.clone(), words.len());
                    words.push((token.clone(), 1.0));
                }
                None => {}
            }
        });
        cursor.count_words(words.len())?;
        let entries =
            words.into_iter().map(|(word, weight)| Entry { weight, ..Entry::new(Operator::word(word)) }).collect();
        Ok(Self { entries, ..Self::default() })
    }

    fn weighted(cursor: &mut TextCursor) -> Result<Self> {
        let weights = term_weights(cursor.rest).map_err(Error::invalid)?;
        cursor.count_words(weights.len())?;
        let mut entries = Vec::new();
        for (term, weight) in weights {
            if weight > 0.0 {
                entries.push(Entry { weight, emphasis: weight, ..Entry::new(Operator::word(term.into())) });
            }
        }
        Ok(Self { entries, is_analysed: true, ..Self::default() })
    }
}
