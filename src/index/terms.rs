//! Terms and their statistics: sums over the segments, less what deleted documents held.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Index;
use super::deleted::Counts;
use crate::document::field_terms::is_field_term;
use crate::error::Result;
use crate::segment::TermInfo;
use crate::segment::lexicon::Lexicon;

/// A term that some surviving document holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Term {
    /// Its entry in each segment.
    pub(crate) entries: Vec<Option<TermInfo>>,
    deleted: Counts,
}

impl Term {
    fn sum(&self, of: impl Fn(&TermInfo) -> u64) -> u64 {
        self.entries.iter().flatten().map(of).sum()
    }

    /// The documents that hold it.
    pub fn df(&self) -> u64 {
        self.sum(|info| info.df.into()).saturating_sub(self.deleted.df)
    }

    /// Its occurrences.
    pub fn cf(&self) -> u64 {
        self.sum(|info| info.cf).saturating_sub(self.deleted.cf)
    }

    /// Its occurrences in one field.
    pub(crate) fn field_cf(&self, field: usize) -> u64 {
        self.sum(|info| info.field_cfs[field]).saturating_sub(self.deleted.field_cfs.get(field).copied().unwrap_or(0))
    }
}

/// What is known only once every term has been read.
#[derive(Clone, Copy, Default)]
pub(super) struct Census {
    terms: u64,
    /// It is counted only if the segments' own totals are not those of the index.
    postings: u64,
}

impl Index {
    fn surviving(&self, entries: Vec<Option<TermInfo>>) -> Result<Option<Term>> {
        let mut deleted = Counts::default();
        for (member, info) in self.members.iter().zip(&entries) {
            if let Some(info) = info {
                deleted.add(&member.deleted.counts(&member.segment, info)?);
            }
        }
        let term = Term { entries, deleted };
        Ok((term.df() > 0).then_some(term))
    }

    /// What stands in for a term that no document holds.
    pub(crate) fn absent_term(&self) -> Term {
        Term { entries: vec![None; self.members.len()], deleted: Counts::default() }
    }

    fn has_deletes(&self) -> bool {
        self.members.iter().any(|member| !member.deleted.docs.is_empty())
    }

    /// Whether the segments' totals of terms and postings count only what documents as a whole hold.
    fn has_plain_totals(&self) -> Result<bool> {
        for member in self.members.iter() {
            if !member.segment.field_length_terms()?.is_empty() {
                return Ok(false);
            }
        }
        Ok(!self.has_deletes())
    }

    /// Looks up a term as it is stored, with no analysis.
    pub fn term(&self, term: &str) -> Result<Option<Term>> {
        self.surviving(self.members.iter().map(|member| member.segment.lexicon.get(term)).collect::<Result<_>>()?)
    }

    /// A term's highest frequency in one document.
    pub(crate) fn max_tf(&self, term: &Term) -> Result<u32> {
        if term.deleted.df == 0 {
            return Ok(term.entries.iter().flatten().map(|info| info.max_tf).max().unwrap_or(0));
        }
        let mut most = 0;
        self.for_each_posting(term, |posting| {
            most = most.max(posting.tf);
            Ok(())
        })?;
        Ok(most)
    }

    /// All terms, in byte order, apart from those that belong to one field.
    pub(crate) fn terms(&self) -> impl Iterator<Item = Result<(String, Term)>> {
        self.terms_with_prefix("")
    }

    /// The terms that start with `prefix`, in byte order.
    pub(crate) fn terms_with_prefix<'a>(
        &'a self,
        prefix: &'a str,
    ) -> impl Iterator<Item = Result<(String, Term)>> + 'a {
        let mut sources: Vec<_> =
            self.members.iter().map(|member| member.segment.lexicon.terms_with_prefix(prefix)).collect();
        // Each source's next entry is in `heads`, and its text in the heap. Those in `spent` must move on.
        let mut heap = BinaryHeap::new();
        let mut heads = vec![None; sources.len()];
        let mut spent = Vec::from_iter(0..sources.len());
        let mut next = move || loop {
            for source in spent.drain(..) {
                if let Some((text, info)) = sources[source].next().transpose()? {
                    heap.push(Reverse((text, source)));
                    heads[source] = Some(info);
                }
            }
            let Some(Reverse((text, first))) = heap.pop() else { return Ok(None) };
            if is_field_term(text.as_bytes()) && !is_field_term(prefix.as_bytes()) {
                return Ok(None);
            }
            spent.push(first);
            while let Some(Reverse((next_text, source))) = heap.peek()
                && *next_text == text
            {
                spent.push(*source);
                heap.pop();
            }
            let mut entries = vec![None; heads.len()];
            for &source in &spent {
                entries[source] = heads[source].take();
            }
            if let Some(term) = self.surviving(entries)? {
                return Ok(Some((text, term)));
            }
        };
        std::iter::from_fn(move || next().transpose())
    }

    /// The texts of the terms that start with `prefix`, in byte order.
    pub(crate) fn find_terms(&self, prefix: &str) -> Result<Vec<String>> {
        self.find_accepted_terms(prefix, &fst::automaton::AlwaysMatch)
    }

    /// Those of them that an automaton accepts.
    pub(crate) fn find_accepted_terms(&self, prefix: &str, automaton: &impl fst::Automaton) -> Result<Vec<String>> {
        let mut found = Vec::new();
        for member in self.members.iter() {
            member.segment.lexicon.find_terms(prefix, automaton, &mut found)?;
        }
        found.retain(|term| is_field_term(term.as_bytes()) == is_field_term(prefix.as_bytes()));
        found.sort_unstable();
        found.dedup();
        if !self.has_deletes() {
            return Ok(found);
        }
        let mut surviving = Vec::new();
        for text in found {
            if self.term(&text)?.is_some() {
                surviving.push(text);
            }
        }
        Ok(surviving)
    }

    fn census(&self) -> Result<Census> {
        if let Some(&known) = self.census.get() {
            return Ok(known);
        }
        let mut census = Census::default();
        if !self.has_plain_totals()? {
            for found in self.terms() {
                census.terms += 1;
                census.postings += found?.1.df();
            }
        } else {
            census.terms = Lexicon::count_distinct(self.members.iter().map(|member| &member.segment.lexicon))?;
        }
        Ok(*self.census.get_or_init(|| census))
    }

    /// How many distinct terms there are. With several segments, or deletes, they have to be counted.
    pub(crate) fn vocabulary(&self) -> Result<u64> {
        match &self.members[..] {
            [only] if self.has_plain_totals()? => Ok(only.segment.lexicon.len() as u64),
            _ => Ok(self.census()?.terms),
        }
    }

    /// How many pairs of term and document there are. With deletes, they have to be counted.
    pub(crate) fn postings(&self) -> Result<u64> {
        if !self.has_plain_totals()? {
            return Ok(self.census()?.postings);
        }
        Ok(self.members.iter().map(|member| member.segment.posting_count()).sum())
    }
}
