//! Runs, and the files in which map tasks hand them on.
//!
//! One split gives one file, which takes its name only when it is complete. Each run in it has the
//! same sections: its posting lists in term order, and its documents' lengths, docnos, places and stored values.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Counters, Plan};
use crate::codec::varint::{put, put_bytes, take, take_bytes};
use crate::codec::{Effort, Restore, sequence};
use crate::collection::{Document, Place};
use crate::error::{Error, Result};
use crate::segment::{Detail, MAX_DOCUMENTS, Postings, docnos};
use crate::simd::{Simd, prefetch};
use crate::store::{Container, ContainerWriter, Section};

const SECTIONS: [&str; 9] = [
    "lists",
    "list.offsets",
    "lengths",
    "docnos",
    "docno.offsets",
    "docno.order",
    "places",
    "stored",
    "stored.offsets",
];

pub(super) fn map_file(work: &Path, split: usize) -> PathBuf {
    work.join(format!("map-{split:05}"))
}

/// A run in memory, ready to be written.
pub(super) struct RunData {
    lists: Vec<u8>,
    list_offsets: Vec<u32>,
    pub(super) postings: u64,
    /// For whole documents, then for each field.
    pub(super) lengths: Vec<Vec<u32>>,
    docnos: Vec<u8>,
    docno_offsets: Vec<u32>,
    /// For each document, how far its file and then its line are past those of the one before.
    places: Vec<u8>,
    last_place: Place,
    stored: Vec<u8>,
    stored_offsets: Vec<u64>,
}

impl RunData {
    pub(super) fn new(detail: Detail) -> Self {
        let (lists, list_offsets, docnos, places, last_place) = Default::default();
        Self {
            lists,
            list_offsets,
            postings: 0,
            lengths: vec![Vec::new(); 1 + detail.fields],
            docnos,
            docno_offsets: vec![0],
            places,
            last_place,
            stored: Vec::new(),
            stored_offsets: vec![0],
        }
    }

    pub(super) fn clear(&mut self) {
        self.lists.clear();
        self.list_offsets.clear();
        self.postings = 0;
        self.lengths.iter_mut().for_each(Vec::clear);
        self.docnos.clear();
        self.docno_offsets.truncate(1);
        self.places.clear();
        self.last_place = Place::default();
        self.stored.clear();
        self.stored_offsets.truncate(1);
    }

    pub(super) fn documents(&self) -> usize {
        self.docno_offsets.len() - 1
    }

    /// The bytes of memory that the documents take.
    pub(super) fn document_bytes(&self) -> usize {
        self.docnos.len() + self.stored.len() + self.documents() * (20 + 4 * self.lengths.len())
    }

    /// Adds a document. The caller adds its lengths.
    pub(super) fn add_document(&mut self, document: &Document, place: Place) {
        document.stored.iter().for_each(|value| put_bytes(&mut self.stored, value.as_bytes()));
        if !document.stored.is_empty() {
            self.stored_offsets.push(self.stored.len() as u64);
        }
        self.docnos.extend_from_slice(document.docno.as_bytes());
        self.docno_offsets.push(self.docnos.len() as u32);
        let last = std::mem::replace(&mut self.last_place, place);
        put(&mut self.places, (place.file - last.file) as u64);
        put(&mut self.places, place.line - if place.file == last.file { last.line } else { 0 });
    }

    /// Adds a list. Terms must come in byte order.
    #[inline]
    pub(super) fn add_list(&mut self, simd: Simd, term: &[u8], postings: &Postings) {
        let out = &mut self.lists;
        self.list_offsets.push(u32::try_from(out.len()).expect("a run is limited to one record beyond its budget"));
        self.postings += postings.docs.len() as u64;
        put_bytes(out, term);
        put(out, postings.docs.len() as u64);
        put(out, postings.position_gaps.len() as u64);
        sequence::encode(simd, &postings.docs, Restore::Rising(0), Effort::Quick, out);
        sequence::encode(simd, &postings.tfs, Restore::Plus(1), Effort::Quick, out);
        for column in postings.field_tfs.iter().chain([&postings.position_gaps]) {
            sequence::encode(simd, column, Restore::Plus(0), Effort::Quick, out);
        }
    }

    /// The documents in the order of their docnos, or nothing if that is their own order with no repeats.
    fn docno_order(&self) -> Vec<u32> {
        let docno = |doc: u32| {
            &self.docnos[self.docno_offsets[doc as usize] as usize..self.docno_offsets[doc as usize + 1] as usize]
        };
        let docs = 0..self.documents() as u32;
        if docs.clone().is_sorted_by(|&a, &b| docnos::compare(docno(a), docno(b)).is_lt()) {
            return Vec::new();
        }
        let mut order: Vec<u32> = docs.collect();
        order.sort_by(|&a, &b| docnos::compare(docno(a), docno(b)));
        order
    }
}

#[derive(Serialize, Deserialize)]
struct RunMeta {
    /// Threads finish a split's batches in any order, so each run says which it came from.
    batch: usize,
    documents: usize,
}

/// The footer of a map task's file.
#[derive(Default, Serialize, Deserialize)]
struct Receipt {
    runs: Vec<RunMeta>,
    counters: Counters,
}

/// Writes one map task's file.
pub(super) struct RunWriter {
    out: ContainerWriter,
    receipt: Receipt,
}

impl RunWriter {
    pub(super) fn create(path: &Path) -> Result<Self> {
        Ok(Self { out: ContainerWriter::create(path)?, receipt: Receipt::default() })
    }

    pub(super) fn counters(&mut self) -> &mut Counters {
        &mut self.receipt.counters
    }

    pub(super) fn add(&mut self, batch: usize, run: &RunData) -> Result<()> {
        use bytemuck::cast_slice;
        let (lengths, order) = (run.lengths.concat(), run.docno_order());
        let contents = [
            &run.lists,
            cast_slice(&run.list_offsets),
            cast_slice(&lengths),
            &run.docnos,
            cast_slice(&run.docno_offsets),
            cast_slice(&order),
            &run.places,
            &run.stored,
            cast_slice(&run.stored_offsets),
        ];
        for (name, bytes) in SECTIONS.into_iter().zip(contents) {
            self.out.section(name, bytes)?;
        }
        self.receipt.runs.push(RunMeta { batch, documents: run.documents() });
        let counters = self.counters();
        counters.runs += 1;
        counters.documents += run.documents() as u64;
        counters.postings += run.postings;
        counters.tokens += run.lengths[0].iter().map(|&length| u64::from(length)).sum::<u64>();
        Ok(())
    }

    pub(super) fn finish(self) -> Result<()> {
        self.out.finish(&self.receipt)?.0.commit()
    }
}

/// A run on disk.
pub(super) struct Run {
    /// The docid that its first document has in the segment.
    pub(super) first_doc: u32,
    pub(super) documents: usize,
    lists: Section,
    list_offsets: Section,
    lengths: Section,
    docnos: Section,
    docno_offsets: Section,
    docno_order: Section,
    places: Section,
    stored: Section,
    stored_offsets: Section,
}

/// Every split's runs in the order of their documents, and the sum of the map tasks' counters.
pub(super) fn open_all(plan: &Plan, work: &Path) -> Result<(Vec<Run>, Counters)> {
    let (mut runs, mut counters) = (Vec::new(), Counters::default());
    for path in (0..plan.splits.len()).map(|split| map_file(work, split)) {
        let (container, receipt): (_, Receipt) = Container::open(&path)?;
        let mut sections = SECTIONS.map(|name| container.sections(name));
        let mut found = Vec::new();
        for RunMeta { batch, documents } in receipt.runs {
            let [
                Some(lists),
                Some(list_offsets),
                Some(lengths),
                Some(docnos),
                Some(docno_offsets),
                Some(docno_order),
                Some(places),
                Some(stored),
                Some(stored_offsets),
            ] = sections.each_mut().map(Iterator::next)
            else {
                return Err(Error::corrupt(&path, "a run is missing"));
            };
            found.push((
                batch,
                Run {
                    first_doc: 0,
                    documents,
                    lists,
                    list_offsets,
                    lengths,
                    docnos,
                    docno_offsets,
                    docno_order,
                    places,
                    stored,
                    stored_offsets,
                },
            ));
        }
        found.sort_by_key(|&(batch, _)| batch);
        runs.extend(found.into_iter().map(|(_, run)| run));
        counters += &receipt.counters;
    }
    if counters.documents > MAX_DOCUMENTS {
        return Err(Error::invalid(format!(
            "one build holds at most {MAX_DOCUMENTS} documents; index the collection in parts"
        )));
    }
    runs.iter_mut().fold(0, |first_doc, run| {
        run.first_doc = first_doc;
        first_doc + run.documents as u32
    });
    Ok((runs, counters))
}

impl Run {
    pub(super) fn term_count(&self) -> usize {
        self.list_offsets.len() / size_of::<u32>()
    }

    pub(super) fn list_bytes(&self) -> usize {
        self.lists.len()
    }

    /// Where the list numbered `index` starts, or where the last ends.
    pub(super) fn list_offset(&self, index: usize) -> Result<usize> {
        if index == self.term_count() {
            Ok(self.lists.len())
        } else {
            Ok(self.list_offsets.items::<u32>(index..index + 1)?[0] as usize)
        }
    }

    pub(super) fn term(&self, index: usize) -> Result<&[u8]> {
        let mut list = self.lists.get(self.list_offset(index)?..self.list_offset(index + 1)?)?;
        take_bytes(&mut list).ok_or_else(|| self.lists.malformed())
    }

    /// The number of the first list for which `is_before` is false.
    pub(super) fn partition_point(&self, is_before: impl Fn(usize) -> Result<bool>) -> Result<usize> {
        let mut range = 0..self.term_count();
        while !range.is_empty() {
            let middle = range.start.midpoint(range.end);
            range = if is_before(middle)? { middle + 1..range.end } else { range.start..middle };
        }
        Ok(range.start)
    }

    /// Reads the lists numbered `start..end`.
    pub(super) fn lists(&self, start: usize, end: usize) -> Result<ListReader<'_>> {
        Ok(ListReader { run: self, bytes: self.lists.get(self.list_offset(start)?..self.list_offset(end)?)? })
    }

    pub(super) fn release_lists(&self) {
        self.lists.release();
    }

    /// Column 0 has the documents' lengths, and the others their fields'.
    pub(super) fn lengths(&self, column: usize) -> Result<&[u32]> {
        self.lengths.items(column * self.documents..(column + 1) * self.documents)
    }

    pub(super) fn docnos(&self) -> Result<RunDocnos<'_>> {
        let order = self.docno_order.items(0..self.docno_order.len() / size_of::<u32>())?;
        Ok(RunDocnos { bytes: self.docnos.all()?, offsets: self.docno_offsets.items(0..self.documents + 1)?, order })
    }

    /// Where each document's stored values start, and where the last one's end.
    pub(super) fn stored_offsets(&self) -> Result<&[u64]> {
        self.stored_offsets.items(0..self.documents + 1)
    }

    pub(super) fn stored(&self, bytes: std::ops::Range<usize>) -> Result<&[u8]> {
        self.stored.get(bytes)
    }

    pub(super) fn release_stored(&self) {
        self.stored.release();
    }

    /// Where each document was.
    pub(super) fn places(&self) -> Result<impl Iterator<Item = Place>> {
        let (mut bytes, mut place) = (self.places.all()?, Place::default());
        Ok(std::iter::from_fn(move || {
            let (files, lines) = (take(&mut bytes)? as usize, take(&mut bytes)?);
            place = Place { file: place.file + files, line: lines + if files == 0 { place.line } else { 0 } };
            Some(place)
        }))
    }
}

/// Reads consecutive lists of one run: a term, then its postings, and so on.
pub(super) struct ListReader<'a> {
    run: &'a Run,
    bytes: &'a [u8],
}

impl<'a> ListReader<'a> {
    #[inline]
    pub(super) fn next_term(&mut self) -> Option<&'a [u8]> {
        // Many other runs will be read before this one's turn comes again.
        [64, 128].into_iter().filter_map(|ahead| self.bytes.get(ahead)).for_each(prefetch);
        take_bytes(&mut self.bytes)
    }

    /// Appends the current term's postings, numbering the run's documents from `first_doc`.
    #[inline]
    pub(super) fn read_postings(&mut self, simd: Simd, first_doc: u32, out: &mut Postings) -> Result<()> {
        let bytes = &mut self.bytes;
        let mut read = || {
            let (count, positions) = (take(bytes)? as usize, take(bytes)? as usize);
            sequence::decode(simd, bytes, count, Restore::Rising(first_doc), &mut out.docs)?;
            sequence::decode(simd, bytes, count, Restore::Plus(1), &mut out.tfs)?;
            for column in &mut out.field_tfs {
                sequence::decode(simd, bytes, count, Restore::Plus(0), column)?;
            }
            sequence::decode(simd, bytes, positions, Restore::Plus(0), &mut out.position_gaps)
        };
        read().ok_or_else(|| self.run.lists.malformed())
    }
}

/// The docnos of one run.
pub(super) struct RunDocnos<'a> {
    bytes: &'a [u8],
    offsets: &'a [u32],
    order: &'a [u32],
}

impl<'a> RunDocnos<'a> {
    pub(super) fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    pub(super) fn get(&self, doc: usize) -> &'a [u8] {
        &self.bytes[self.offsets[doc] as usize..self.offsets[doc + 1] as usize]
    }

    /// Whether the docnos rise, with no repeats.
    pub(super) fn is_sorted(&self) -> bool {
        self.order.is_empty()
    }

    /// The document whose docno comes at `rank` in sorted order.
    pub(super) fn doc_at(&self, rank: usize) -> Option<usize> {
        (rank < self.len()).then(|| self.order.get(rank).map_or(rank, |&doc| doc as usize))
    }
}
