//! Reads the lists of many runs together, in the order of their terms.

use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};

use crate::error::Result;
use crate::indexer::map::invert::sort_key;
use crate::indexer::run::{ListReader, PostingRun};
use crate::segment::Postings;
use crate::simd::Simd;

/// The most bytes of a term in a key. The key's last byte is their number.
const KEY_BYTES: usize = 15;

/// A run's next term. Most comparisons are of equal terms, which `key` settles without reading them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct RunHead<'a> {
    /// The first bytes, and then how many those are.
    key: [u64; 2],
    rest: Option<&'a [u8]>,
    run: usize,
    term: &'a [u8],
}

impl<'a> RunHead<'a> {
    #[inline]
    fn new(term: &'a [u8], run: usize) -> Self {
        let (start, rest) = term.split_at(term.len().min(KEY_BYTES));
        let key = [sort_key(start), sort_key(start.get(size_of::<u64>()..).unwrap_or_default()) | start.len() as u64];
        Self { key, rest: (!rest.is_empty()).then_some(rest), run, term }
    }
}

/// The lists for one range of terms.
pub(crate) struct MergedLists<'a> {
    runs: &'a [PostingRun],
    readers: Vec<ListReader<'a>>,
    heap: BinaryHeap<Reverse<RunHead<'a>>>,
    /// How many lists each run has in the range.
    pub(super) counts: Vec<usize>,
}

impl<'a> MergedLists<'a> {
    /// `starts` has the term at which each range after the first starts.
    pub(crate) fn of_range(runs: &'a [PostingRun], starts: &[Vec<u8>], range: usize) -> Result<Self> {
        let mut lists = Self { runs, readers: Vec::new(), heap: BinaryHeap::new(), counts: Vec::new() };
        for (number, run) in runs.iter().enumerate() {
            let first_from = |bound: &Vec<u8>| run.partition_point(|index| Ok(run.term(index)? < bound.as_slice()));
            let first = if range == 0 { 0 } else { first_from(&starts[range - 1])? };
            let last = starts.get(range).map_or(Ok(run.term_count()), first_from)?;
            let reader = lists.readers.push_mut(run.lists(first, last)?);
            if let Some(term) = reader.next_term() {
                lists.heap.push(Reverse(RunHead::new(term, number)));
            }
            lists.counts.push(last - first);
        }
        Ok(lists)
    }

    /// Returns the next term. Each of its lists is appended to `postings(sink)`, and `added` is then told whose it was.
    #[inline]
    pub(super) fn next_in_pieces<Sink>(
        &mut self,
        sink: &mut Sink,
        postings: impl Fn(&mut Sink) -> &mut Postings,
        mut added: impl FnMut(&mut Sink, usize) -> Result<()>,
    ) -> Result<Option<&'a [u8]>> {
        let Some(&Reverse(RunHead { key, rest, term, .. })) = self.heap.peek() else { return Ok(None) };
        let simd = Simd::best();
        while let Some(mut top) = self.heap.peek_mut().filter(|top| top.0.key == key && top.0.rest == rest) {
            let run = top.0.run;
            let reader = &mut self.readers[run];
            reader.read_postings(simd, self.runs[run].first_doc, postings(sink))?;
            added(sink, run)?;
            match reader.next_term() {
                Some(next) => *top = Reverse(RunHead::new(next, run)),
                None => {
                    PeekMut::pop(top);
                }
            }
        }
        Ok(Some(term))
    }

    /// Returns the next term, having replaced `postings` with all of its own.
    pub(crate) fn next_whole(&mut self, postings: &mut Postings) -> Result<Option<&'a [u8]>> {
        postings.clear();
        self.next_in_pieces(postings, |postings| postings, |_, _| Ok(()))
    }
}
