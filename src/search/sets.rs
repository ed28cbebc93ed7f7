//! The documents of an index that meet a condition.

use std::ops::{Bound, RangeBounds};

use super::bind::resolve;
use super::condition::{Condition, Words};
use crate::error::Result;
use crate::index::{DocId, Index, Member};
use crate::matching::{Evaluator, Node, Wanted};
use crate::query::{Operator, Requirement};
use crate::segment::DocSet;

/// A set for each segment.
pub(super) type Sets = Vec<DocSet>;

fn none(index: &Index) -> Sets {
    index.members().iter().map(|member| DocSet::none(member.segment.documents())).collect()
}

fn combine(sets: &mut Sets, others: &Sets, operation: fn(&mut DocSet, &DocSet)) {
    sets.iter_mut().zip(others).for_each(|(set, other)| operation(set, other));
}

/// The surviving documents that meet every one of some conditions.
pub(super) fn meeting<'a>(index: &Index, conditions: impl IntoIterator<Item = &'a Condition>) -> Result<Option<Sets>> {
    let mut found: Option<Sets> = None;
    for condition in conditions {
        let mut own = none(index);
        add(index, condition, &mut own)?;
        match &found {
            Some(earlier) => combine(&mut own, earlier, DocSet::keep_only),
            None => own.iter_mut().zip(index.members()).for_each(|(set, member)| set.remove_all(&member.deleted.set)),
        }
        found = Some(own);
    }
    Ok(found)
}

pub(crate) fn matching_documents(index: &Index, condition: &Condition) -> Result<Vec<DocId>> {
    let sets = meeting(index, [condition])?.unwrap_or_default();
    Ok(sets.iter().zip(index.members()).flat_map(|(set, member)| set.iter().map(|doc| member.id(doc))).collect())
}

/// Adds the documents that meet a condition, and perhaps deleted ones.
fn add(index: &Index, condition: &Condition, sets: &mut Sets) -> Result<()> {
    if let Condition::Words(words) = condition {
        return add_words(index, words, sets);
    } else if let Condition::Group(members) = condition {
        let those = |wanted| members.iter().filter(move |member| member.0 == wanted).map(|member| &member.1);
        if members.iter().all(|member| member.0 == Requirement::Optional) {
            return those(Requirement::Optional).try_for_each(|member| add(index, member, sets));
        }
        let any_of = |wanted| {
            let mut any = none(index);
            those(wanted).try_for_each(|member| add(index, member, &mut any)).map(|()| any)
        };
        let mut own =
            meeting(index, those(Requirement::Required))?.map_or_else(|| any_of(Requirement::Optional), Ok)?;
        combine(&mut own, &any_of(Requirement::Forbidden)?, DocSet::remove_all);
        combine(sets, &own, DocSet::add_all);
        return Ok(());
    }
    for (set, member) in sets.iter_mut().zip(index.members()) {
        let (segment, mut docno) = (&member.segment, Vec::new());
        match condition {
            Condition::Docno(docno) => set.extend(member.find(docno)?),
            Condition::Docnos(low, high) => {
                let range: (Bound<&[u8]>, Bound<&[u8]>) =
                    (low.as_ref().map(String::as_bytes), high.as_ref().map(String::as_bytes));
                for doc in 0..segment.documents() {
                    docno.clear();
                    segment.docnos.append(doc, &mut docno)?;
                    set.extend(RangeBounds::<[u8]>::contains(&range, &docno[..]).then_some(doc));
                }
            }
            Condition::Keys(keys) => segment.attributes.scan(keys, |_, doc| {
                set.insert(doc);
                true
            })?,
            Condition::Filled(field) => {
                for doc in 0..segment.documents() {
                    set.extend((segment.lengths[1 + field].get(doc)? > 0).then_some(doc));
                }
            }
            Condition::Stored(words) => add_stored(index, member, words, 0..segment.documents(), set)?,
            _ => *set = DocSet::default().complement(segment.documents()),
        }
    }
    Ok(())
}

fn add_stored(
    index: &Index,
    member: &Member,
    words: &Words,
    docs: impl Iterator<Item = u32>,
    set: &mut DocSet,
) -> Result<()> {
    let mut stored = member.segment.stored.reader();
    for doc in docs.filter(|&doc| !member.deleted.set.contains(doc)) {
        set.extend(words.are_stored_in(index.analyzer(), index.schema(), stored.record(doc)?)?.then_some(doc));
    }
    Ok(())
}

fn add_words(index: &Index, words: &Words, sets: &mut Sets) -> Result<()> {
    let field = words.field.map(|field| index.schema().fields[field].as_str().into());
    let word = |text: &String| Operator::Word { text: text.clone(), field: field.clone() };
    let operator = match &words.terms[..] {
        [start] if words.is_prefix => Operator::Synonyms(index.find_terms(start, |_| true)?.iter().map(word).collect()),
        [only] => word(only),
        all => Operator::All(all.iter().map(word).collect()),
    };
    let Some(node) = resolve(index, &operator)? else { return Ok(()) };
    for (number, (set, member)) in sets.iter_mut().zip(index.members()).enumerate() {
        let mut evaluator = Evaluator::new(&member.segment, number);
        if words.stored_in.is_none() && words.terms.len() == 1 {
            evaluator.add_matches(&node, set)?;
            continue;
        }
        let docs = evaluator.matches(&node, None)?;
        if words.stored_in.is_some() {
            add_stored(index, member, words, docs.into_iter(), set)?;
            continue;
        }
        let positions = |word: &Node| evaluator.occurrences(word, &docs, Wanted::Positions);
        let each = node.members().iter().map(positions).collect::<Result<Vec<_>>>()?;
        let has_phrase =
            |&(place, _): &(usize, u32)| words.is_phrase(&Vec::from_iter(each.iter().map(|own| own.positions(place))));
        set.extend(docs.iter().copied().enumerate().filter(has_phrase).map(|(_, doc)| doc));
    }
    Ok(())
}
