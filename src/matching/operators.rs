//! Works out the postings of synonyms, conjunctions, windows and fields, for one segment.
//!
//! The result is an ordinary list in memory, so matchers need know nothing of operators. Documents are
//! narrowed down first, and positions are decoded only for those that are left.

use std::collections::HashSet;

use super::clause::{FieldTfs, Scoring, ScoringList};
use super::spans;
use crate::codec::BLOCK;
use crate::document::field_terms;
use crate::error::Result;
use crate::index::Term;
use crate::model::{FieldScorer, Scorer};
use crate::segment::lengths::Lengths;
use crate::segment::list::List;
use crate::segment::{DocSet, Segment, TermInfo};
use crate::simd::Simd;

/// An operator whose words have been looked up.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Node {
    Term { text: String, term: Term, field: Option<usize> },
    Any(Vec<Node>),
    All(Vec<Node>),
    Window { ordered: bool, width: u32, members: Vec<Node> },
}

impl Node {
    pub(crate) fn members(&self) -> &[Self] {
        match self {
            Self::Term { .. } => &[],
            Self::Any(members) | Self::All(members) | Self::Window { members, .. } => members,
        }
    }

    /// The field that all of its terms are limited to, whose length it is then scored by.
    pub(crate) fn field(&self) -> Option<usize> {
        match self {
            Self::Term { field, .. } => *field,
            _ => self.members().iter().map(Self::field).reduce(|a, b| a.filter(|_| a == b)).flatten(),
        }
    }

    /// Whether any of its terms is limited to a field.
    pub(crate) fn names_a_field(&self) -> bool {
        self.field().is_some() || self.members().iter().any(Self::names_a_field)
    }

    /// The field that its terms belong to, if they are those of one field alone.
    #[inline]
    pub(crate) fn own_field(&self) -> Option<&str> {
        match self {
            Self::Term { text, .. } => field_terms::split(text).map(|(field, _)| field),
            _ => self.members().first()?.own_field(),
        }
    }

    /// The lengths that it is scored by.
    pub(crate) fn lengths_in<'a>(&self, segment: &'a Segment) -> Result<&'a Lengths> {
        match self.own_field() {
            Some(name) => segment.field_lengths(name),
            None => Ok(&segment.lengths[self.field().map_or(0, |field| 1 + field)]),
        }
    }

    /// Whether it has a frequency in each field.
    pub(crate) fn has_fields(&self) -> bool {
        matches!(self, Self::Term { .. } | Self::Any(_)) && self.members().iter().all(Self::has_fields)
    }

    /// The sum of something over its terms.
    pub(crate) fn sum(&self, of: &impl Fn(&Term) -> u64) -> u64 {
        match self {
            Self::Term { term, .. } => of(term),
            _ => self.members().iter().map(|member| member.sum(of)).sum(),
        }
    }

    /// Adds its terms to `seen`. Returns whether one was there already.
    fn repeats_any<'a>(&'a self, seen: &mut HashSet<&'a str>) -> bool {
        match self {
            Self::Term { text, .. } => !seen.insert(text),
            _ => self.members().iter().any(|member| member.repeats_any(seen)),
        }
    }
}

/// What to find out besides frequencies.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Wanted {
    Frequencies,
    Fields,
    Positions,
}

/// An operator's occurrences in each of some documents.
#[derive(Default)]
pub(crate) struct Occurrences {
    /// 0 where it does not occur.
    pub(crate) tfs: Vec<u32>,
    pub(crate) field_tfs: Vec<Vec<u32>>,
    positions: Vec<u32>,
    /// Where each document's positions start and end.
    extents: Vec<(usize, usize)>,
}

impl Occurrences {
    /// The rising positions in the document at `index`.
    #[inline]
    pub(crate) fn positions(&self, index: usize) -> &[u32] {
        &self.positions[self.extents[index].0..self.extents[index].1]
    }
}

/// The members of the last window, the documents that have them all, and their occurrences there.
struct Gathered<'a> {
    members: &'a [Node],
    docs: Vec<u32>,
    each: Vec<Occurrences>,
}

/// Evaluates nodes in one segment.
pub(crate) struct Evaluator<'a> {
    segment: &'a Segment,
    number: usize,
    simd: Simd,
    /// Sequential dependence asks for two windows over each pair.
    gathered: Option<Gathered<'a>>,
}

impl<'a> Evaluator<'a> {
    pub(crate) fn new(segment: &'a Segment, number: usize) -> Self {
        Self { segment, number, simd: Simd::best(), gathered: None }
    }

    fn info<'b>(&self, term: &'b Term) -> Option<&'b TermInfo> {
        term.entries[self.number].as_ref()
    }

    /// The clause that scores `node`, or `None` if nothing here matches it. If `within` is given, other
    /// documents may be left out.
    pub(crate) fn clause(
        &mut self,
        node: &'a Node,
        scorer: &'a dyn Scorer,
        by_field: Option<&'a dyn FieldScorer>,
        within: Option<&[u32]>,
    ) -> Result<Option<ScoringList<'a>>> {
        let segment = self.segment;
        let lengths = &self.segment.lengths[1..];
        if let Node::Term { term, field: None, .. } = node {
            let Some(info) = self.info(term) else { return Ok(None) };
            let scoring = match by_field {
                Some(scorer) => {
                    Scoring::ByField { scorer, tfs: FieldTfs::Stored(segment.field_stream(info)?), lengths }
                }
                None => Scoring::Plain(scorer),
            };
            return Ok(Some(ScoringList { list: segment.list(info)?.scored_by(node.lengths_in(segment)?), scoring }));
        }
        self.listed_clause(node, scorer, by_field, within)
    }

    /// Like [`clause`](Self::clause), but that it has no document outside `within`.
    pub(crate) fn listed_clause(
        &mut self,
        node: &'a Node,
        scorer: &'a dyn Scorer,
        by_field: Option<&'a dyn FieldScorer>,
        within: Option<&[u32]>,
    ) -> Result<Option<ScoringList<'a>>> {
        let segment = self.segment;
        let lengths = &segment.lengths[1..];
        let (docs, found) =
            self.postings(node, within, if by_field.is_some() { Wanted::Fields } else { Wanted::Frequencies })?;
        if docs.is_empty() {
            return Ok(None);
        }
        let scoring = by_field.map_or(Scoring::Plain(scorer), |scorer| Scoring::ByField {
            scorer,
            tfs: FieldTfs::Listed(found.field_tfs),
            lengths,
        });
        Ok(Some(ScoringList { list: List::from_postings(docs, found.tfs, node.lengths_in(segment)?)?, scoring }))
    }

    /// The documents that `node` matches, among `within` if that is given.
    pub(crate) fn matches(&mut self, node: &'a Node, within: Option<&[u32]>) -> Result<Vec<u32>> {
        match node {
            Node::Term { field: None, .. } => self.candidates(node, within),
            _ => Ok(self.postings(node, within, Wanted::Frequencies)?.0),
        }
    }

    /// Adds the documents that `node` matches to a set.
    pub(crate) fn add_matches(&mut self, node: &'a Node, set: &mut DocSet) -> Result<()> {
        match node {
            Node::Term { term, field: None, .. } => match self.info(term) {
                Some(info) => self.segment.add_holders(info, set),
                None => Ok(()),
            },
            Node::Any(members) => members.iter().try_for_each(|member| self.add_matches(member, set)),
            _ => self.matches(node, None).map(|docs| set.extend(docs)),
        }
    }

    /// The documents that `node` matches, and its occurrences in them.
    pub(crate) fn postings(
        &mut self,
        node: &'a Node,
        within: Option<&[u32]>,
        wanted: Wanted,
    ) -> Result<(Vec<u32>, Occurrences)> {
        let (mut docs, mut found) = match (node, within) {
            (Node::Any(members), _) if wanted == Wanted::Frequencies && self.is_dense_union(members, within) => {
                self.dense_union(members, within)?
            }
            (Node::Window { members, .. }, None) => {
                let gathered = match self.gathered.take().filter(|held| held.members == &members[..]) {
                    Some(held) => held,
                    None => {
                        let docs = self.candidates(node, None)?;
                        let each = self.positions_of_each(members, &docs)?;
                        Gathered { members, docs, each }
                    }
                };
                let found = (gathered.docs.clone(), count_windows(node, &gathered.each, gathered.docs.len()));
                self.gathered = Some(gathered);
                found
            }
            _ => {
                let docs = self.candidates(node, within)?;
                let found = self.occurrences(node, &docs, wanted)?;
                (docs, found)
            }
        };
        for column in found.field_tfs.iter_mut().chain([&mut docs]) {
            keep_where_present(column, &found.tfs);
        }
        found.tfs.retain(|&tf| tf > 0);
        Ok((docs, found))
    }

    /// Whether some synonyms are plain terms, with so many postings that a count for every document is the quicker way.
    fn is_dense_union(&self, members: &[Node], within: Option<&[u32]>) -> bool {
        const DOCUMENTS_PER_POSTING: u64 = 32;
        let mut postings = 0;
        for member in members {
            let Node::Term { term, field: None, .. } = member else { return false };
            postings += self.info(term).map_or(0, |info| u64::from(info.df));
        }
        let look_ups = within.map_or(postings, |within| (within.len() * members.len()) as u64);
        postings.min(look_ups) >= u64::from(self.segment.documents()) / DOCUMENTS_PER_POSTING
            && look_ups >= postings / 4
    }

    /// The fast twin of [`candidates`](Self::candidates) and [`occurrences`](Self::occurrences) for such synonyms.
    fn dense_union(&self, members: &[Node], within: Option<&[u32]>) -> Result<(Vec<u32>, Occurrences)> {
        let mut tfs = vec![0u32; self.segment.documents() as usize];
        for member in members {
            let Node::Term { term, .. } = member else { continue };
            let Some(info) = self.info(term) else { continue };
            self.segment.for_each_decoded(info, |block| {
                for (&doc, &tf) in block.docs().iter().zip(block.tfs()) {
                    if let Some(sum) = tfs.get_mut(doc as usize) {
                        *sum = sum.saturating_add(tf);
                    }
                }
            })?;
        }
        let docs = match within {
            Some(within) => {
                tfs = within.iter().map(|&doc| tfs[doc as usize]).collect();
                within.to_vec()
            }
            None => (0..self.segment.documents()).collect(),
        };
        Ok((docs, Occurrences { tfs, ..Occurrences::default() }))
    }

    /// The documents that have the terms which `node` needs, whatever their fields and positions.
    fn candidates(&self, node: &Node, within: Option<&[u32]>) -> Result<Vec<u32>> {
        let mut docs = Vec::new();
        match node {
            Node::Term { term, .. } => {
                let Some(list) = self.info(term).map(|info| self.segment.list(info)).transpose()? else {
                    return Ok(docs);
                };
                if let Some(within) = within {
                    list.intersect(self.simd, within, |_, _, indices, _| {
                        docs.extend(indices.iter().map(|&index| within[index as usize]));
                        Ok(())
                    })?;
                } else {
                    docs.reserve(list.df as usize);
                    list.for_each_docs(|block| docs.extend(block))?;
                }
            }
            Node::Any(members) => {
                for member in members {
                    docs.append(&mut self.candidates(member, within)?);
                }
                // The stable sort merges the members' runs.
                docs.sort();
                docs.dedup();
            }
            Node::All(members) | Node::Window { members, .. } => {
                let mut rarest_first: Vec<&Node> = members.iter().collect();
                rarest_first.sort_by_cached_key(|member| member.sum(&Term::df));
                for (index, member) in rarest_first.into_iter().enumerate() {
                    docs = self.candidates(member, if index == 0 { within } else { Some(&docs) })?;
                }
            }
        }
        Ok(docs)
    }

    fn positions_of_each(&self, members: &[Node], docs: &[u32]) -> Result<Vec<Occurrences>> {
        members.iter().map(|member| self.occurrences(member, docs, Wanted::Positions)).collect()
    }

    /// The occurrences of `node` in each of `docs`, which must rise.
    pub(crate) fn occurrences(&self, node: &Node, docs: &[u32], wanted: Wanted) -> Result<Occurrences> {
        let mut found = Occurrences { tfs: vec![0; docs.len()], ..Occurrences::default() };
        match wanted {
            Wanted::Frequencies => {}
            Wanted::Fields => found.field_tfs = vec![vec![0; docs.len()]; self.segment.detail.fields],
            Wanted::Positions => found.extents = vec![(0, 0); docs.len()],
        }
        let mut pooled = Vec::new();
        match node {
            Node::Term { term, field, .. } => self.add_term(term, *field, docs, wanted, &mut found, |_, _| {})?,
            Node::Window { members, .. } => {
                return Ok(count_windows(node, &self.positions_of_each(members, docs)?, docs.len()));
            }
            Node::Any(members) => {
                members.iter().try_for_each(|member| self.add_member(member, docs, wanted, &mut found, &mut pooled))?
            }
            Node::All(members) => {
                let mut held = vec![true; docs.len()];
                for member in members {
                    self.add_member(member, docs, wanted, &mut found, &mut pooled)?;
                    for (held, tf) in held.iter_mut().zip(&mut found.tfs) {
                        *held &= std::mem::take(tf) > 0;
                    }
                }
                pooled.retain(|&(index, _)| held[index as usize]);
                found.tfs = held.into_iter().map(u32::from).collect();
            }
        }
        if wanted == Wanted::Positions && !node.members().is_empty() {
            pooled.sort_unstable();
            pooled.dedup();
            found.positions.clear();
            found.extents.fill((0, 0));
            for own in pooled.chunk_by(|a, b| a.0 == b.0) {
                found.extents[own[0].0 as usize] = (found.positions.len(), found.positions.len() + own.len());
                found.positions.extend(own.iter().map(|pair| pair.1));
            }
        }
        Ok(found)
    }

    /// Adds a member's frequencies to `found`, and its positions to `pooled`, each with its document's index.
    fn add_member(
        &self,
        member: &Node,
        docs: &[u32],
        wanted: Wanted,
        found: &mut Occurrences,
        pooled: &mut Vec<(u32, u32)>,
    ) -> Result<()> {
        let mut pool =
            |index: usize, positions: &[u32]| pooled.extend(positions.iter().map(|&position| (index as u32, position)));
        // A term costs time for its own postings only, which matters when a prefix stands for thousands.
        if let Node::Term { term, field, .. } = member {
            found.positions.clear();
            return self.add_term(term, *field, docs, wanted, found, pool);
        }
        let own = self.occurrences(member, docs, wanted)?;
        add_counts(&mut found.tfs, &own.tfs);
        for (sums, column) in found.field_tfs.iter_mut().zip(&own.field_tfs) {
            add_counts(sums, column);
        }
        if wanted == Wanted::Positions {
            for index in 0..docs.len() {
                pool(index, own.positions(index));
            }
        }
        Ok(())
    }

    /// Adds a term's frequencies to `found`, and sets its positions there, passing them to `seen` too.
    fn add_term(
        &self,
        term: &Term,
        only_field: Option<usize>,
        docs: &[u32],
        wanted: Wanted,
        found: &mut Occurrences,
        mut seen: impl FnMut(usize, &[u32]),
    ) -> Result<()> {
        let Some(info) = self.info(term) else { return Ok(()) };
        let segment = self.segment;
        let simd = self.simd;
        let needs_fields = only_field.is_some() || wanted == Wanted::Fields;
        let fields = if needs_fields { Some(segment.field_stream(info)?) } else { None };
        let positions = if wanted == Wanted::Positions { Some(segment.position_stream(info)?) } else { None };
        let mut columns = vec![Vec::new(); segment.detail.fields];
        let mut gaps = Vec::new();
        let mut starts = [0; BLOCK];
        segment.list(info)?.intersect(simd, docs, |number, block, indices, slots| {
            let pairs = || indices.iter().zip(slots).map(|(&index, &slot)| (index as usize, usize::from(slot) % BLOCK));
            if let Some(stream) = &fields {
                stream.decode_fields(simd, number, block.count, &mut columns)?;
            }
            let tfs = only_field.map_or(block.tfs(), |field| &columns[field]);
            for (index, slot) in pairs() {
                found.tfs[index] = found.tfs[index].saturating_add(tfs[slot]);
            }
            for (field, sums) in
                found.field_tfs.iter_mut().enumerate().filter(|&(field, _)| only_field.is_none_or(|only| only == field))
            {
                for (index, slot) in pairs() {
                    sums[index] = sums[index].saturating_add(columns[field][slot]);
                }
            }
            let Some(stream) = &positions else { return Ok(()) };
            stream.decode_positions(simd, number, block.tfs(), &mut gaps)?;
            let needed = usize::from(slots[slots.len() - 1]) + 1;
            let mut next_start = 0;
            for (start, &tf) in starts.iter_mut().zip(block.tfs()).take(needed) {
                *start = next_start;
                next_start += tf as usize;
            }
            for (index, slot) in pairs().filter(|&(_, slot)| tfs[slot] > 0) {
                let first = found.positions.len();
                let mut position = 0u32;
                for &gap in &gaps[starts[slot]..][..block.tfs[slot] as usize] {
                    position = position.saturating_add(gap);
                    found.positions.push(position);
                }
                found.extents[index] = (first, found.positions.len());
                seen(index, &found.positions[first..]);
            }
            Ok(())
        })
    }
}

fn add_counts(sums: &mut [u32], counts: &[u32]) {
    for (sum, &count) in sums.iter_mut().zip(counts) {
        *sum = sum.saturating_add(count);
    }
}

fn keep_where_present(column: &mut Vec<u32>, tfs: &[u32]) {
    let mut kept = 0;
    for (index, &tf) in tfs.iter().enumerate() {
        column[kept] = column[index];
        kept += usize::from(tf > 0);
    }
    column.truncate(kept);
}

/// A window's occurrences, from those of its members. Each is at the position of its first or rarest member.
fn count_windows(window: &Node, each: &[Occurrences], documents: usize) -> Occurrences {
    let Node::Window { ordered, width, members } = window else { return Occurrences::default() };
    let mut order: Vec<usize> = (0..members.len()).collect();
    if !ordered {
        // Terrier's order, which decides between members with equally few positions.
        order[1..].sort_by_cached_key(|&member| std::cmp::Reverse(members[member].sum(&Term::df)));
    }
    let may_share = window.repeats_any(&mut HashSet::new());
    let mut found = Occurrences::default();
    let mut positions = Vec::new();
    let mut scratch = Vec::new();
    let mut reaches = Vec::new();
    for index in 0..documents {
        positions.clear();
        positions.extend(order.iter().map(|&member| each[member].positions(index)));
        let first = found.positions.len();
        match positions[..] {
            // Most documents that hold a pair hold each word once.
            [&[a], &[b]] if !may_share => {
                found.positions.push(a);
                let is_near = if *ordered {
                    b.wrapping_sub(a).wrapping_sub(1) < *width && b > a
                } else {
                    a.abs_diff(b) < (*width).max(2)
                };
                found.positions.truncate(first + usize::from(is_near));
            }
            _ if *ordered => spans::ordered(&positions, *width, &mut scratch, &mut found.positions),
            _ => spans::unordered(&positions, *width, may_share, &mut reaches, &mut found.positions),
        }
        found.tfs.push((found.positions.len() - first) as u32);
        found.extents.push((first, found.positions.len()));
    }
    found
}
