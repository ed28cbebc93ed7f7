//! Analyses a parsed query, and checks that the index can answer it. Nothing here reads the lexicon.

use std::sync::Arc;

use super::ranking::Ranking;
use crate::error::{Error, Result};
use crate::index::Index;
use crate::query::{Entry, Operator, ParsedQuery, Requirement};

/// When any entry has a tag, only those with this one retrieve and score.
pub(crate) const RETRIEVING_TAG: &str = "firstmatchscore";
const DEPENDENCE_WEIGHT: f64 = 0.1;

/// Says which entries retrieve and score.
pub(crate) fn retrieves(entries: &[Entry]) -> impl Fn(&Entry) -> bool + use<> {
    let has_tags = entries.iter().any(|entry| !entry.tags.is_empty());
    move |entry| {
        entry.requirement != Requirement::Forbidden
            && (!has_tags || entry.tags.iter().any(|tag| &**tag == RETRIEVING_TAG))
    }
}

/// An entry to add to `entries`, tagged to retrieve if it has to be.
pub(crate) fn addition(entries: &[Entry], operator: Operator, weight: f64) -> Entry {
    let tags = entries.iter().any(|entry| !entry.tags.is_empty()).then(|| RETRIEVING_TAG.into());
    Entry { weight, emphasis: weight, tags: tags.into_iter().collect(), ..Entry::new(operator) }
}

/// Turns a word into a term in place. Returns false for a stop word.
type Stages<'a> = &'a dyn Fn(&mut String) -> bool;

/// Prepares entries whose words are as they were typed.
pub(crate) fn prepare(index: &Index, settings: &Ranking, typed: Vec<Entry>) -> Result<Vec<Entry>> {
    prepare_with(index, settings, typed, &|word| settings.takes_terms || index.analyzer().apply_stages(word))
}

/// Prepares a query whose words may be terms already. A stem's stem is often another term, or none.
pub(crate) fn prepare_parsed(index: &Index, settings: &Ranking, parsed: ParsedQuery) -> Result<Vec<Entry>> {
    if parsed.is_analysed {
        prepare_with(index, settings, parsed.entries, &|_| true)
    } else {
        prepare(index, settings, parsed.entries)
    }
}

fn prepare_with(index: &Index, settings: &Ranking, parsed: Vec<Entry>, stages: Stages) -> Result<Vec<Entry>> {
    let mut entries = Vec::<Entry>::with_capacity(parsed.len());
    for mut entry in parsed {
        let Some(operator) = analyse(stages, entry.operator) else { continue };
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
    if let Some(model) = &settings.dependence_model {
        add_dependence(&mut entries, model);
    }
    Ok(entries)
}

/// Runs the stages on every word. Returns `None` for an operator that is only stop words.
fn analyse(stages: Stages, operator: Operator) -> Option<Operator> {
    // A stopped word stays as typed in a set, as in Terrier. In a window it is passed over, as it was in the documents.
    let in_set = |members: Vec<Operator>| {
        members
            .into_iter()
            .filter_map(|member| {
                let typed = matches!(member, Operator::Word { .. }).then(|| member.clone());
                analyse(stages, member).or(typed)
            })
            .collect::<Vec<_>>()
    };
    let in_window = |members: Vec<Operator>| members.into_iter().filter_map(|member| analyse(stages, member));
    let window = |mut members: Vec<Operator>, make: &dyn Fn(Vec<Operator>) -> Operator| {
        if members.len() > 1 { Some(make(members)) } else { members.pop() }
    };
    match operator {
        Operator::Word { mut text, field } => stages(&mut text).then_some(Operator::Word { text, field }),
        Operator::Prefix(typed) => {
            let mut stem = typed.clone();
            Some(Operator::Prefix(if stages(&mut stem) { stem } else { typed }))
        }
        Operator::Fuzzy(..) => Some(operator),
        Operator::Synonyms(members) => {
            Some(in_set(members)).filter(|members| !members.is_empty()).map(Operator::Synonyms)
        }
        Operator::All(members) => Some(in_set(members)).filter(|members| !members.is_empty()).map(Operator::All),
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

fn without_fields(operator: &Operator) -> Option<Operator> {
    match operator {
        Operator::Word { text, .. } => Some(Operator::word(text.clone())),
        Operator::Synonyms(members) => {
            members.iter().map(without_fields).collect::<Option<_>>().map(Operator::Synonyms)
        }
        _ => None,
    }
}

/// Sequential dependence (Metzler and Croft, SIGIR 2005), with Terrier's windows and weights.
fn add_dependence(entries: &mut Vec<Entry>, model: &Arc<str>) {
    let retrieves = retrieves(entries);
    let words: Vec<Operator> =
        entries.iter().filter(|entry| retrieves(entry)).filter_map(|entry| without_fields(&entry.operator)).collect();
    if words.len() < 2 {
        return;
    }
    let all = Operator::Unordered(12, words[..if words.len() > 12 { 11 } else { words.len() }].to_vec());
    let template = Entry { model: Some(Arc::clone(model)), ..addition(entries, all.clone(), DEPENDENCE_WEIGHT) };
    let phrases = words.windows(2).map(|pair| Operator::Ordered(1, pair.to_vec()));
    let windows = phrases.chain(words.windows(2).map(|pair| Operator::Unordered(8, pair.to_vec()))).chain([all]);
    entries.extend(windows.map(|operator| Entry { operator, ..template.clone() }));
}
