//! The documents of an index that meet a condition.

use std::ops::{Bound, RangeBounds};

use super::lookup::resolve;
use super::{Evaluator, Node, Wanted};
use crate::document::fields;
use crate::error::Result;
use crate::index::{DocId, Index, SegmentReader, Term};
use crate::query::kept::StoredRecord;
use crate::query::{Check, Condition, Operator, Pattern, SharedCondition, Spacing};
use crate::segment::DocSet;

/// Looking a document up in a list costs about as much as reading this many of its postings.
const LOOK_UP_COST: u64 = 16;

/// Some of an index's documents, as a set for each segment.
#[derive(Clone)]
pub(crate) struct DocumentSet(pub(crate) Vec<DocSet>);

impl DocumentSet {
    pub(crate) fn none(index: &Index) -> Self {
        Self(index.members().iter().map(|member| DocSet::none(member.segment.documents())).collect())
    }

    pub(crate) fn of(index: &Index, docs: impl Iterator<Item = DocId>) -> Self {
        let mut sets = Self::none(index);
        for doc in docs {
            let number = index.members().partition_point(|member| member.end() <= doc);
            sets.0[number].insert(index.members()[number].local(doc));
        }
        sets
    }

    pub(crate) fn len(&self) -> u64 {
        self.0.iter().map(DocSet::len).sum()
    }

    fn combine(&mut self, others: &Self, operation: fn(&mut DocSet, &DocSet)) {
        for (set, other) in self.0.iter_mut().zip(&others.0) {
            operation(set, other);
        }
    }
}

/// What is known of a shared condition.
struct Evaluated {
    condition: SharedCondition,
    /// The documents that have been looked at.
    seen: DocumentSet,
    found: DocumentSet,
}

/// Finds the documents that meet conditions.
pub(crate) struct FilterMatcher<'a> {
    index: &'a Index,
    evaluated: Vec<Evaluated>,
}

pub(crate) fn matching_documents(index: &Index, condition: &Condition) -> Result<Vec<DocId>> {
    let found = FilterMatcher::new(index).meeting(condition, None)?;
    let mut docs = Vec::new();
    for (set, member) in found.0.iter().zip(index.members()) {
        docs.extend(set.iter().map(|doc| member.id(doc)));
    }
    Ok(docs)
}

/// Whether any surviving document meets a condition.
pub(crate) fn is_met(index: &Index, condition: &Condition) -> Result<bool> {
    Ok(FilterMatcher::new(index).meeting(condition, None)?.len() > 0)
}

impl<'a> FilterMatcher<'a> {
    pub(crate) fn new(index: &'a Index) -> Self {
        Self { index, evaluated: Vec::new() }
    }

    /// The surviving documents that meet a condition, of those `within` a set of survivors if one is given.
    pub(crate) fn meeting(&mut self, condition: &Condition, within: Option<&DocumentSet>) -> Result<DocumentSet> {
        let mut found = match condition {
            Condition::And(members) => return self.meeting_all(members, within),
            Condition::Without(wanted, unwanted) => {
                let mut found = self.meeting(wanted, within)?;
                let unwanted = self.meeting(unwanted, Some(&found))?;
                found.combine(&unwanted, DocSet::remove_all);
                return Ok(found);
            }
            _ => DocumentSet::none(self.index),
        };
        self.add(condition, within, &mut found)?;
        match within {
            Some(within) => found.combine(within, DocSet::keep_only),
            None => {
                for (set, member) in found.0.iter_mut().zip(self.index.members()) {
                    set.remove_all(&member.deleted.set);
                }
            }
        }
        Ok(found)
    }

    /// Each member looks only at the documents that the cheaper ones leave.
    fn meeting_all(&mut self, members: &[Condition], within: Option<&DocumentSet>) -> Result<DocumentSet> {
        let mut costed = members.iter().map(|member| Ok((self.cost(member)?, member))).collect::<Result<Vec<_>>>()?;
        costed.sort_by_key(|&(cost, _)| cost);
        let mut found = None;
        for (_, member) in costed {
            found = Some(self.meeting(member, found.as_ref().or(within))?);
        }
        found.map_or_else(|| self.meeting(&Condition::All, within), Ok)
    }

    /// Single terms are cheapest, and of those the rarest. Stored text is dearest, and then positions.
    fn cost(&self, condition: &Condition) -> Result<u64> {
        let reads_text = |own: &Condition| matches!(own, Condition::Checked(..));
        let reads_positions = |own: &Condition| match own {
            Condition::Matches(operator) => operator.is_window(),
            other => matches!(other, Condition::Phrase { .. }),
        };
        Ok(match condition {
            Condition::Term { text, .. } | Condition::Matches(Operator::Word { text, .. }) => {
                self.index.term(text)?.map_or(0, |term| term.df())
            }
            Condition::And(members) | Condition::Or(members) if members.len() == 1 => self.cost(&members[0])?,
            _ if condition.holds(&reads_text) => u64::MAX,
            _ if condition.holds(&reads_positions) => u64::MAX - 1,
            _ => u64::MAX - 2,
        })
    }

    /// Adds the documents that meet a condition, and perhaps deleted ones. Outside `within`, it may add any or none.
    fn add(&mut self, condition: &Condition, within: Option<&DocumentSet>, found: &mut DocumentSet) -> Result<()> {
        let index = self.index;
        let word = |text: &String, field: &Option<usize>| Operator::Word {
            text: text.clone(),
            field: field.map(|field| index.schema().fields[field].as_str().into()),
        };
        match condition {
            Condition::Or(members) => {
                for member in members {
                    self.add(member, within, found)?;
                }
            }
            Condition::And(_) | Condition::Without(..) => {
                found.combine(&self.meeting(condition, within)?, DocSet::add_all)
            }
            Condition::Shared(shared) => self.add_shared(shared, within, found)?,
            Condition::Listed(listed) => {
                for (set, listed) in found.0.iter_mut().zip(listed.iter()) {
                    set.add_all(listed);
                }
            }
            Condition::Checked(candidates, check) => {
                add_passing(index, self.meeting(candidates, within)?, check, found)?
            }
            Condition::Matches(operator) => add_matches(index, operator, within, found)?,
            Condition::Term { text, field } => add_matches(index, &word(text, field), within, found)?,
            Condition::Prefix { start, field: field @ Some(_) } => {
                let words = index.find_terms(start)?.iter().map(|term| word(term, field)).collect();
                add_matches(index, &Operator::Synonyms(words), None, found)?;
            }
            Condition::Phrase { terms, spacing } => add_phrase(index, terms, spacing, within, found)?,
            _ => {
                for (set, member) in found.0.iter_mut().zip(index.members()) {
                    add_in(index, member, condition, set)?;
                }
            }
        }
        Ok(())
    }

    fn add_shared(
        &mut self,
        shared: &SharedCondition,
        within: Option<&DocumentSet>,
        found: &mut DocumentSet,
    ) -> Result<()> {
        let mut known = match self.evaluated.iter().position(|known| known.condition == *shared) {
            Some(place) => self.evaluated.swap_remove(place),
            None => {
                let none = DocumentSet::none(self.index);
                Evaluated { condition: shared.clone(), seen: none.clone(), found: none }
            }
        };
        let mut unseen = self.meeting(&Condition::All, within)?;
        unseen.combine(&known.seen, DocSet::remove_all);
        if unseen.len() > 0 {
            known.found.combine(&self.meeting(&shared.0, Some(&unseen))?, DocSet::add_all);
            known.seen.combine(&unseen, DocSet::add_all);
        }
        found.combine(&known.found, DocSet::add_all);
        self.evaluated.push(known);
        Ok(())
    }
}

/// For the conditions that each segment settles by itself.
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
        Condition::Prefix { start, .. } => {
            segment.lexicon.for_each_with_prefix(start, |term| segment.add_holders(term, set))?
        }
        Condition::Keys(keys) => segment.add_key_holders(keys, set)?,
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

/// Adds the candidates whose stored records pass a check.
fn add_passing(index: &Index, mut candidates: DocumentSet, check: &Check, found: &mut DocumentSet) -> Result<()> {
    // What an earlier member of a union has matched need not be read.
    candidates.combine(found, DocSet::remove_all);
    for ((set, candidates), member) in found.0.iter_mut().zip(&candidates.0).zip(index.members()) {
        let mut stored = member.segment.stored.reader();
        for doc in candidates.iter() {
            let record = StoredRecord::new(index.schema(), stored.record(doc)?);
            if check.is_passed_by(index.analyzer(), &record)? {
                set.insert(doc);
            }
        }
    }
    Ok(())
}

/// The documents of `within`, if it is quicker to look each up than to read all that `node` matches.
fn if_few<'a>(within: Option<&'a DocumentSet>, node: &Node) -> Option<&'a DocumentSet> {
    let cost = if matches!(node, Node::Term { field: None, .. } | Node::Any(_)) { LOOK_UP_COST } else { 1 };
    let postings = match node {
        Node::All(members) | Node::Window { members, .. } => members.iter().map(|own| own.sum(&Term::df)).min()?,
        _ => node.sum(&Term::df),
    };
    within.filter(|within| within.len() * cost <= postings)
}

fn add_matches(
    index: &Index,
    operator: &Operator,
    within: Option<&DocumentSet>,
    found: &mut DocumentSet,
) -> Result<()> {
    let Some(node) = resolve(index, operator)? else { return Ok(()) };
    let few = if_few(within, &node);
    for (number, (set, member)) in found.0.iter_mut().zip(index.members()).enumerate() {
        let mut evaluator = Evaluator::new(&member.segment, number);
        match few {
            Some(few) => set.extend(evaluator.matches(&node, Some(&few.0[number].to_vec()))?),
            None => evaluator.add_matches(&node, set)?,
        }
    }
    Ok(())
}

fn add_phrase(
    index: &Index,
    terms: &[String],
    spacing: &Spacing,
    within: Option<&DocumentSet>,
    found: &mut DocumentSet,
) -> Result<()> {
    let words = Operator::All(terms.iter().cloned().map(Operator::word).collect());
    let Some(node) = resolve(index, &words)? else { return Ok(()) };
    let few = if_few(within, &node);
    for (number, (set, member)) in found.0.iter_mut().zip(index.members()).enumerate() {
        let mut evaluator = Evaluator::new(&member.segment, number);
        let docs = evaluator.matches(&node, few.map(|few| few.0[number].to_vec()).as_deref())?;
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
