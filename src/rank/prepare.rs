//! Makes a [`Query`] of text in any syntax: analyses its words, and checks that the index can answer it.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::index::Index;
use crate::query::{Condition, Entry, Operator, ParsedQuery, Query, Requirement, Syntax, merge_repeats};
use crate::solr::{self, Defaults, ResolvedQuery};

impl Query {
    /// Parses a text, and analyses its words as the index's documents were analysed.
    pub(crate) fn parse(index: &Index, text: &str, syntax: Syntax) -> Result<Self> {
        if syntax != Syntax::Solr {
            return Self::of_parsed(index, ParsedQuery::parse(text, syntax, &index.schema().analysis.tokeniser, &[])?);
        }
        let mut query = Self::of_solr(index, text, &Defaults::default())?;
        // Plain words mean what they do in any other syntax, so feedback may widen them.
        if query.filter.as_deref().is_some_and(Condition::is_bag_of_words) {
            query.filter = None;
        }
        Ok(query)
    }

    pub(crate) fn of_parsed(index: &Index, parsed: ParsedQuery) -> Result<Self> {
        let entries = prepare(index, parsed.entries, parsed.is_analysed)?;
        let filter = Condition::of_entries(&entries).map(Arc::new);
        Ok(Self { entries, filter, ..Self::default() })
    }

    pub(crate) fn of_solr(index: &Index, text: &str, defaults: &Defaults) -> Result<Self> {
        let ResolvedQuery { condition, scorings, mut bonuses } = solr::resolve(index, text, defaults)?;
        let mut words = Vec::new();
        let mut terms = Vec::new();
        let mut limited = Vec::new();
        for scoring in scorings {
            match scoring.among {
                None if scoring.is_analysed => terms.extend(scoring.entries),
                None => words.extend(scoring.entries),
                among => {
                    let mut entries = merge_repeats(scoring.entries);
                    if !scoring.is_analysed {
                        entries = prepare(index, entries, false)?;
                    }
                    limited.extend(entries.into_iter().map(|entry| Entry { among: among.clone(), ..entry }));
                }
            }
        }
        let mut entries = prepare(index, merge_repeats(words), false)?;
        entries.extend(merge_repeats(terms));
        entries.extend(limited);
        if entries.is_empty() && bonuses.len() == 1 {
            bonuses.clear();
        }
        let retrieves_unscored = !condition.always_scores();
        Ok(Self { entries, bonuses, filter: Some(Arc::new(condition)), retrieves_unscored, ..Self::default() })
    }

    /// Fails if `index` lacks a field or the positions that an entry needs.
    pub(crate) fn check_fits(&self, index: &Index) -> Result<()> {
        self.entries.iter().try_for_each(|entry| check(index, &entry.operator, false))
    }
}

/// Turns a word into a term in place. Returns false for a stop word.
type TermFilters<'a> = &'a dyn Fn(&mut String) -> bool;

/// Words that are terms already stay as they are, since a stem's stem is often another term, or none.
fn prepare(index: &Index, parsed: Vec<Entry>, is_analysed: bool) -> Result<Vec<Entry>> {
    let filters: TermFilters = &|word| is_analysed || index.analyzer().filter_term(word);
    let mut entries = Vec::<Entry>::with_capacity(parsed.len());
    for mut entry in parsed {
        let Some(operator) = analyse(filters, entry.operator) else { continue };
        entry.operator = operator;
        check(index, &entry.operator, false)?;
        if entry.requirement == Requirement::Forbidden {
            entry.scale(0.0);
        }
        // Different words with one stem merge only as neighbours, as in Terrier. That matters to
        // models which are not linear in the weight.
        let is_same = |last: &&mut Entry| {
            (&last.operator, last.requirement, &last.model, &last.tags)
                == (&entry.operator, entry.requirement, &entry.model, &entry.tags)
        };
        match entries.last_mut().filter(is_same) {
            Some(last) => last.absorb(&entry),
            None => entries.push(entry),
        }
    }

    Ok(entries)
}

/// Runs the term filters on every word. Returns `None` for an operator that is only stop words.
fn analyse(filters: TermFilters, operator: Operator) -> Option<Operator> {
    // A stopped word stays as typed in a set, as in Terrier. In a window it is passed over, as it was in the documents.
    let in_set = |members: Vec<Operator>| {
        members
            .into_iter()
            .filter_map(|member| {
                let typed = matches!(member, Operator::Word { .. }).then(|| member.clone());
                analyse(filters, member).or(typed)
            })
            .collect::<Vec<_>>()
    };
    let set = |members: Vec<Operator>, make: fn(Vec<Operator>) -> Operator| {
        if members.is_empty() { None } else { Some(make(members)) }
    };
    let in_window = |members: Vec<Operator>| members.into_iter().filter_map(|member| analyse(filters, member));
    let window = |mut members: Vec<Operator>, make: &dyn Fn(Vec<Operator>) -> Operator| {
        if members.len() > 1 { Some(make(members)) } else { members.pop() }
    };
    match operator {
        Operator::Word { mut text, field } => filters(&mut text).then_some(Operator::Word { text, field }),
        Operator::Prefix(typed) => {
            let mut stem = typed.clone();
            Some(Operator::Prefix(if filters(&mut stem) { stem } else { typed }))
        }
        Operator::Fuzzy(..) => Some(operator),
        Operator::Synonyms(members) => set(in_set(members), Operator::Synonyms),
        Operator::All(members) => set(in_set(members), Operator::All),
        Operator::Unordered(width, members) => {
            window(in_window(members).collect(), &|members| Operator::Unordered(width, members))
        }
        Operator::Ordered(width, members) => {
            let flattened = in_window(members).flat_map(|member| match member {
                Operator::Ordered(inner, members) if inner == width => members,
                other => vec![other],
            });
            window(flattened.collect(), &|members| Operator::Ordered(width, members))
        }
    }
}

fn holds_window(operator: &Operator) -> bool {
    operator.is_window() || operator.members().iter().any(holds_window)
}

fn check(index: &Index, operator: &Operator, in_window: bool) -> Result<()> {
    match operator {
        Operator::Word { field: Some(_), .. } if in_window => {
            return Err(Error::invalid(format!(
                "{operator} cannot stand in a window, since positions do not record fields; put the two in a #band"
            )));
        }
        Operator::Word { field: Some(name), .. } => drop(index.field(name)?),
        Operator::Ordered(_, members) if members[..members.len() - 1].iter().any(holds_window) => {
            return Err(Error::invalid(
                "in an ordered window, only the last member can hold a different window; write a #syn of whole phrases",
            ));
        }
        _ if operator.is_window() => index.require_positions("a phrase or window")?,
        _ => {}
    }
    operator.members().iter().try_for_each(|member| check(index, member, in_window || operator.is_window()))
}

/// The terms of a plain query, in such an order that an index of ready-made terms weighs them as this one does.
pub(crate) fn plain_terms(index: &Index, text: &str) -> Result<Vec<String>> {
    let mut terms = Vec::new();
    for entry in ParsedQuery::parse(text, Syntax::Plain, &index.schema().analysis.tokeniser, &[])?.entries {
        let mut term = entry.operator.to_string();
        if index.analyzer().filter_term(&mut term) {
            terms.extend(std::iter::repeat_n(term, entry.weight as usize));
        }
    }
    Ok(terms)
}
