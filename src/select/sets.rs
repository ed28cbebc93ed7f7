//! The documents of an index that meet a condition.

use std::ops::{Bound, Range, RangeBounds};

use super::condition::{Check, Condition};
use super::kept::StoredRecord;
use super::pattern::{Pattern, Spacing};
use crate::document::fields;
use crate::error::Result;
use crate::index::{DocId, Index, SegmentReader};
use crate::matching::{Evaluator, Node, Wanted};
use crate::query::{Operator, Requirement};
use crate::rank::resolve;
use crate::segment::DocSet;

/// A set for each segment.
pub(crate) type Sets = Vec<DocSet>;

fn none(index: &Index) -> Sets {
    index.members().iter().map(|member| DocSet::none(member.segment.documents())).collect()
}

fn combine(sets: &mut Sets, others: &Sets, operation: fn(&mut DocSet, &DocSet)) {
    sets.iter_mut().zip(others).for_each(|(set, other)| operation(set, other));
}

/// The surviving documents that meet every one of some conditions.
pub(crate) fn meeting<'a>(index: &Index, conditions: impl IntoIterator<Item = &'a Condition>) -> Result<Option<Sets>> {
    meeting_within(index, conditions, None)
}

/// Like [`meeting`], for the documents in `within` alone.
fn meeting_within<'a>(
    index: &Index,
    conditions: impl IntoIterator<Item = &'a Condition>,
    within: Option<&Sets>,
) -> Result<Option<Sets>> {
    // Reading stored text is slow, so the postings thin out the documents first.
    let mut conditions = Vec::from_iter(conditions);
    conditions.sort_by_key(|condition| reads_text(condition));
    let mut found: Option<Sets> = None;
    for condition in conditions {
        let earlier = found.as_ref().or(within);
        let mut own = none(index);
        add(index, condition, earlier, &mut own)?;
        if let Some(earlier) = earlier {
            combine(&mut own, earlier, DocSet::keep_only);
        }
        if found.is_none() {
            for (set, member) in own.iter_mut().zip(index.members()) {
                set.remove_all(&member.deleted.set);
            }
        }
        found = Some(own);
    }
    Ok(found)
}

fn reads_text(condition: &Condition) -> bool {
    match condition {
        Condition::Checked(..) => true,
        Condition::Group(members) => members.iter().any(|(_, member)| reads_text(member)),
        _ => false,
    }
}

pub(crate) fn matching_documents(index: &Index, condition: &Condition) -> Result<Vec<DocId>> {
    let sets = meeting(index, [condition])?.unwrap_or_default();
    Ok(sets.iter().zip(index.members()).flat_map(|(set, member)| set.iter().map(|doc| member.id(doc))).collect())
}

/// Whether any surviving document meets a condition.
pub(crate) fn is_met(index: &Index, condition: &Condition) -> Result<bool> {
    Ok(meeting(index, [condition])?.unwrap_or_default().iter().any(|set| set.len() > 0))
}

/// Whether any surviving document has a key in this range.
pub(crate) fn has_keys(index: &Index, keys: &Range<Vec<u8>>) -> Result<bool> {
    for member in index.members() {
        let mut is_found = false;
        member.segment.attributes.scan(keys, |_, doc| {
            is_found = !member.deleted.set.contains(doc);
            !is_found
        })?;
        if is_found {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Adds the documents that meet a condition, and perhaps deleted ones. Outside `within`, it may add any or none.
fn add(index: &Index, condition: &Condition, within: Option<&Sets>, sets: &mut Sets) -> Result<()> {
    let word = |text: &String, field: &Option<usize>| Operator::Word {
        text: text.clone(),
        field: field.map(|field| index.schema().fields[field].as_str().into()),
    };
    match condition {
        Condition::Group(members) => add_group(index, members, within, sets),
        Condition::Term { text, field } => add_matches(index, &word(text, field), sets),
        Condition::Prefix { start, field } => {
            let words = index.find_terms(start, |_| true)?.iter().map(|term| word(term, field)).collect();
            add_matches(index, &Operator::Synonyms(words), sets)
        }
        Condition::Phrase { terms, spacing } => add_phrase(index, terms, spacing, sets),
        Condition::Checked(candidates, check) => add_checked(index, candidates, check, within, sets),
        Condition::Found(found) => {
            combine(sets, found, DocSet::add_all);
            Ok(())
        }
        _ => sets.iter_mut().zip(index.members()).try_for_each(|(set, member)| add_in(index, member, condition, set)),
    }
}

fn add_group(
    index: &Index,
    members: &[(Requirement, Condition)],
    within: Option<&Sets>,
    sets: &mut Sets,
) -> Result<()> {
    let those = |wanted| members.iter().filter(move |member| member.0 == wanted).map(|member| &member.1);
    if members.iter().all(|member| member.0 == Requirement::Optional) {
        return those(Requirement::Optional).try_for_each(|member| add(index, member, within, sets));
    }
    let any_of = |wanted, within: Option<&Sets>| {
        let mut any = none(index);
        those(wanted).try_for_each(|member| add(index, member, within, &mut any)).map(|()| any)
    };
    let mut own = match meeting_within(index, those(Requirement::Required), within)? {
        Some(required) => required,
        None => any_of(Requirement::Optional, within)?,
    };
    if let Some(within) = within {
        combine(&mut own, within, DocSet::keep_only);
    }
    let forbidden = any_of(Requirement::Forbidden, Some(&own))?;
    combine(&mut own, &forbidden, DocSet::remove_all);
    combine(sets, &own, DocSet::add_all);
    Ok(())
}

/// For the conditions that need no postings.
fn add_in(index: &Index, member: &SegmentReader, condition: &Condition, set: &mut DocSet) -> Result<()> {
    let segment = &member.segment;
    match condition {
        Condition::Docno(docno) => set.extend(member.find(docno)?),
        Condition::Docnos(low, high) => {
            let range: (Bound<&[u8]>, Bound<&[u8]>) =
                (low.as_ref().map(String::as_bytes), high.as_ref().map(String::as_bytes));
            let mut docno = Vec::new();
            for doc in 0..segment.documents() {
                docno.clear();
                segment.docnos.append(doc, &mut docno)?;
                if RangeBounds::<[u8]>::contains(&range, &docno[..]) {
                    set.insert(doc);
                }
            }
        }
        Condition::Keys(keys) => segment.attributes.scan(keys, |_, doc| {
            set.insert(doc);
            true
        })?,
        Condition::Filled(field) => {
            for doc in 0..segment.documents() {
                if segment.lengths[1 + field].get(doc)? > 0 {
                    set.insert(doc);
                }
            }
        }
        Condition::Strings { name, pattern } => add_strings(index, member, name, pattern, set)?,
        _ => *set = DocSet::default().complement(segment.documents()),
    }
    Ok(())
}

/// Documents with the same string come together, so each string is analysed once.
fn add_strings(index: &Index, member: &SegmentReader, name: &str, pattern: &Pattern, set: &mut DocSet) -> Result<()> {
    let mut last_key = Vec::new();
    let mut is_match = false;
    member.segment.attributes.scan(&fields::string_keys(name), |key, doc| {
        if key != last_key {
            key.clone_into(&mut last_key);
            is_match = pattern.is_in(index.analyzer(), &fields::string_of(name, key));
        }
        if is_match {
            set.insert(doc);
        }
        true
    })
}

fn add_checked(
    index: &Index,
    candidates: &Condition,
    check: &Check,
    within: Option<&Sets>,
    sets: &mut Sets,
) -> Result<()> {
    let candidates = meeting_within(index, [candidates], within)?.unwrap_or_default();
    for ((set, mut candidates), member) in sets.iter_mut().zip(candidates).zip(index.members()) {
        // What an earlier member of a union has matched need not be read.
        candidates.remove_all(set);
        let mut stored = member.segment.stored.reader();
        for doc in candidates.iter() {
            if check
                .is_passed_by(index.analyzer(), &StoredRecord::new(index.schema(), stored.record(doc)?), |_| None)?
            {
                set.insert(doc);
            }
        }
    }
    Ok(())
}

fn add_matches(index: &Index, operator: &Operator, sets: &mut Sets) -> Result<()> {
    let Some(node) = resolve(index, operator)? else { return Ok(()) };
    for (number, (set, member)) in sets.iter_mut().zip(index.members()).enumerate() {
        Evaluator::new(&member.segment, number).add_matches(&node, set)?;
    }
    Ok(())
}

fn add_phrase(index: &Index, terms: &[String], spacing: &Spacing, sets: &mut Sets) -> Result<()> {
    let words = Operator::All(terms.iter().cloned().map(Operator::word).collect());
    let Some(node) = resolve(index, &words)? else { return Ok(()) };
    for (number, (set, member)) in sets.iter_mut().zip(index.members()).enumerate() {
        let mut evaluator = Evaluator::new(&member.segment, number);
        let docs = evaluator.matches(&node, None)?;
        let positions = |word: &Node| evaluator.occurrences(word, &docs, Wanted::Positions);
        let each = node.members().iter().map(positions).collect::<Result<Vec<_>>>()?;
        for (place, &doc) in docs.iter().enumerate() {
            if spacing.is_met_by(&Vec::from_iter(each.iter().map(|own| own.positions(place)))) {
                set.insert(doc);
            }
        }
    }
    Ok(())
}
