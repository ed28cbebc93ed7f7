//! Runs: small indices, sorted by term, with their own docids.
//!
//! Each has the same sections: its posting lists in term order, and its documents' lengths, docnos,
//! places, stored records, dense vectors and, in a shard, arrival numbers.

use std::path::Path;
use std::sync::Arc;

use super::vectors::GivenVectors;
use crate::codec::varint::{put, put_bytes, take, take_bytes};
use crate::codec::{Effort, Restore, sequence};
use crate::document::ParsedDocument;
use crate::error::{Error, Result};
use crate::formats::Place;
use crate::segment::{Detail, Postings, docnos};
use crate::simd::{Simd, prefetch};
use crate::store::{Container, ContainerWriter, Section};

const SECTIONS: [&str; 11] = [
    "lists",
    "list.offsets",
    "lengths",
    "docnos",
    "docno.offsets",
    "docno.order",
    "places",
    "stored",
    "stored.offsets",
    "arrivals",
    "vectors",
];

/// A run in memory, ready to be written.
pub(crate) struct RunData {
    lists: Vec<u8>,
    list_offsets: Vec<u32>,
    pub(crate) postings: u64,
    /// For whole documents, then for each field.
    pub(crate) lengths: Vec<Vec<u32>>,
    docnos: Vec<u8>,
    docno_offsets: Vec<u32>,
    /// For each document, how far its file and then its line are past those of the one before.
    places: Vec<u8>,
    last_place: Place,
    /// Both are empty until a document stores something.
    stored: Vec<u8>,
    stored_offsets: Vec<u64>,
    /// Empty if documents came one after the other.
    pub(crate) arrivals: Vec<u64>,
    /// Each document's dense vector in turn, if they have any.
    pub(crate) vectors: Vec<f32>,
}

impl RunData {
    pub(crate) fn new(detail: Detail) -> Self {
        Self {
            lists: Vec::new(),
            list_offsets: Vec::new(),
            postings: 0,
            lengths: vec![Vec::new(); 1 + detail.fields],
            docnos: Vec::new(),
            docno_offsets: vec![0],
            places: Vec::new(),
            last_place: Place::default(),
            stored: Vec::new(),
            stored_offsets: Vec::new(),
            arrivals: Vec::new(),
            vectors: Vec::new(),
        }
    }

    pub(crate) fn clear(&mut self) {
        self.lists.clear();
        self.list_offsets.clear();
        self.postings = 0;
        for column in &mut self.lengths {
            column.clear();
        }
        self.docnos.clear();
        self.docno_offsets.truncate(1);
        self.places.clear();
        self.last_place = Place::default();
        self.stored.clear();
        self.stored_offsets.clear();
        self.arrivals.clear();
        self.vectors.clear();
    }

    pub(crate) fn documents(&self) -> usize {
        self.docno_offsets.len() - 1
    }

    pub(crate) fn list_bytes(&self) -> usize {
        self.lists.len()
    }

    /// The bytes of memory that the documents take.
    pub(crate) fn document_bytes(&self) -> usize {
        /// A document's offsets, its place, and its rank in the order of docnos.
        const FIXED_BYTES: usize = 20;
        let each_document = FIXED_BYTES + size_of::<u32>() * self.lengths.len();
        let arrivals = size_of::<u64>() * self.arrivals.len();
        let vectors = size_of::<f32>() * self.vectors.len();
        self.docnos.len() + self.stored.len() + self.documents() * each_document + arrivals + vectors
    }

    /// Adds a document. The caller adds its lengths.
    pub(crate) fn add_document(&mut self, document: &ParsedDocument, place: Place) {
        for value in &document.stored {
            put_bytes(&mut self.stored, value.as_bytes());
        }
        self.vectors.extend_from_slice(&document.vector);
        self.add_record(document.docno.as_bytes(), &document.kept, place);
    }

    /// Adds a document whose stored record is, or ends in, `record`. The caller adds its lengths.
    pub(crate) fn add_record(&mut self, docno: &[u8], record: &[u8], place: Place) {
        self.stored.extend_from_slice(record);
        if !self.stored.is_empty() {
            self.stored_offsets.resize(self.documents() + 1, 0);
            self.stored_offsets.push(self.stored.len() as u64);
        }
        self.docnos.extend_from_slice(docno);
        self.docno_offsets.push(self.docnos.len() as u32);
        let last = std::mem::replace(&mut self.last_place, place);
        put(&mut self.places, (place.file - last.file) as u64);
        put(&mut self.places, place.line - if place.file == last.file { last.line } else { 0 });
    }

    /// Adds a list. Terms must come in byte order. In a run with no documents, one may come again with later postings.
    #[inline]
    pub(crate) fn add_list(&mut self, simd: Simd, term: &[u8], postings: &Postings) {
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

    pub(crate) fn tokens(&self) -> u64 {
        self.lengths[0].iter().map(|&length| u64::from(length)).sum()
    }

    pub(crate) fn write(&self, out: &mut ContainerWriter) -> Result<()> {
        use bytemuck::cast_slice;
        let lengths = self.lengths.concat();
        let order = self.docno_order();
        let contents = [
            &self.lists,
            cast_slice(&self.list_offsets),
            cast_slice(&lengths),
            &self.docnos,
            cast_slice(&self.docno_offsets),
            cast_slice(&order),
            &self.places,
            &self.stored,
            cast_slice(&self.stored_offsets),
            cast_slice(&self.arrivals),
            cast_slice(&self.vectors),
        ];
        for (name, bytes) in SECTIONS.into_iter().zip(contents) {
            out.section(name, bytes)?;
        }
        Ok(())
    }
}

/// A run on disk.
pub(crate) struct PostingRun {
    /// The docid that its first document has in the segment.
    pub(crate) first_doc: u32,
    /// What its arrival numbers are counted from.
    pub(crate) first_arrival: u64,
    pub(crate) documents: usize,
    lists: Section,
    list_offsets: Section,
    lengths: Section,
    docnos: Section,
    docno_offsets: Section,
    docno_order: Section,
    places: Section,
    stored: Section,
    stored_offsets: Section,
    arrivals: Section,
    vectors: Section,
    /// The file that has its vectors instead, with a row for each arrival.
    pub(crate) given_vectors: Option<Arc<GivenVectors>>,
}

/// Gives each run the docids that follow those of the run before.
pub(crate) fn number_documents(runs: &mut [PostingRun]) {
    let mut first_doc = 0;
    for run in runs {
        run.first_doc = first_doc;
        first_doc += run.documents as u32;
    }
}

/// The number of the run that has a document of the segment, and the document's own number there.
pub(crate) fn locate(runs: &[PostingRun], doc: u32) -> (usize, usize) {
    let number = runs.partition_point(|run| run.first_doc <= doc) - 1;
    (number, (doc - runs[number].first_doc) as usize)
}

impl PostingRun {
    /// The runs in the file at `path`, in the order written.
    pub(crate) fn open_file(path: &Path) -> Result<Vec<Self>> {
        let (container, ()) = Container::open(path)?;
        Self::open_all(&container)
    }

    /// The runs in a container, in the order written.
    pub(crate) fn open_all(container: &Container) -> Result<Vec<Self>> {
        let mut sections = SECTIONS.map(|name| container.sections(name));
        let open = |_| {
            let mut own = sections.iter_mut().map(Iterator::next);
            let mut next = || own.next().flatten().ok_or_else(|| Error::corrupt(container.path(), "a run is missing"));
            let lists = next()?;
            let list_offsets = next()?;
            let lengths = next()?;
            let docnos = next()?;
            let docno_offsets = next()?;
            Ok(Self {
                first_doc: 0,
                first_arrival: 0,
                documents: (docno_offsets.len() / size_of::<u32>()).saturating_sub(1),
                lists,
                list_offsets,
                lengths,
                docnos,
                docno_offsets,
                docno_order: next()?,
                places: next()?,
                stored: next()?,
                stored_offsets: next()?,
                arrivals: next()?,
                vectors: next()?,
                given_vectors: None,
            })
        };
        container.sections(SECTIONS[0]).map(open).collect()
    }

    /// A copy with only the documents that `keeps` accepts, and how many postings the whole run has.
    pub(crate) fn filtered(&self, detail: Detail, keeps: impl Fn(usize) -> bool) -> Result<(RunData, u64)> {
        let mut copy = RunData::new(detail);
        let docnos = self.docnos()?;
        let mut new_numbers = Vec::new();
        for (doc, place) in self.places()?.enumerate() {
            new_numbers.push(keeps(doc).then_some(copy.documents() as u32));
            if !keeps(doc) {
                continue;
            }
            copy.add_record(docnos.get(doc), self.record(doc)?, place);
            self.append_vector(doc, &mut copy.vectors)?;
            if let Some(offset) = self.arrivals()?.get(doc) {
                copy.arrivals.push(self.first_arrival + offset);
            }
            for (column, lengths) in copy.lengths.iter_mut().enumerate() {
                lengths.push(self.lengths(column)?[doc]);
            }
        }
        let simd = Simd::best();
        let mut reader = self.lists(0, self.term_count())?;
        let mut total = 0;
        let mut postings = Postings::new(detail);
        let mut kept = Postings::new(detail);
        while let Some(term) = reader.next_term() {
            postings.clear();
            kept.clear();
            reader.read_postings(simd, 0, &mut postings)?;
            total += postings.docs.len() as u64;
            kept.extend_renumbered(&postings, |doc| new_numbers[doc as usize]);
            if !kept.docs.is_empty() {
                copy.add_list(simd, term, &kept);
            }
        }
        Ok((copy, total))
    }

    pub(crate) fn term_count(&self) -> usize {
        self.list_offsets.len() / size_of::<u32>()
    }

    pub(crate) fn list_bytes(&self) -> usize {
        self.lists.len()
    }

    /// Where the list numbered `index` starts, or where the last ends.
    pub(crate) fn list_offset(&self, index: usize) -> Result<usize> {
        if index == self.term_count() {
            Ok(self.lists.len())
        } else {
            Ok(self.list_offsets.items::<u32>(index..index + 1)?[0] as usize)
        }
    }

    pub(crate) fn term(&self, index: usize) -> Result<&[u8]> {
        let mut list = self.lists.get(self.list_offset(index)?..self.list_offset(index + 1)?)?;
        take_bytes(&mut list).ok_or_else(|| self.lists.malformed())
    }

    /// The number of the first list for which `is_before` is false.
    pub(crate) fn partition_point(&self, is_before: impl Fn(usize) -> Result<bool>) -> Result<usize> {
        let mut range = 0..self.term_count();
        while !range.is_empty() {
            let middle = range.start.midpoint(range.end);
            range = if is_before(middle)? { middle + 1..range.end } else { range.start..middle };
        }
        Ok(range.start)
    }

    /// Reads the lists numbered `start..end`.
    pub(crate) fn lists(&self, start: usize, end: usize) -> Result<ListReader<'_>> {
        Ok(ListReader { run: self, bytes: self.lists.get(self.list_offset(start)?..self.list_offset(end)?)? })
    }

    pub(crate) fn release_lists(&self) {
        self.lists.release();
    }

    /// Column 0 has the documents' lengths, and the others their fields'.
    pub(crate) fn lengths(&self, column: usize) -> Result<&[u32]> {
        self.lengths.items(column * self.documents..(column + 1) * self.documents)
    }

    pub(crate) fn docnos(&self) -> Result<RunDocnos<'_>> {
        let order = self.docno_order.items(0..self.docno_order.len() / size_of::<u32>())?;
        Ok(RunDocnos { bytes: self.docnos.all()?, offsets: self.docno_offsets.items(0..self.documents + 1)?, order })
    }

    pub(crate) fn stores_anything(&self) -> bool {
        self.stored.len() > 0
    }

    /// Where a document's stored record is.
    fn record_extent(&self, doc: usize) -> Result<std::ops::Range<usize>> {
        if !self.stores_anything() {
            return Ok(0..0);
        }
        let offsets: &[u64] = self.stored_offsets.items(0..self.documents + 1)?;
        Ok(offsets[doc] as usize..offsets[doc + 1] as usize)
    }

    pub(crate) fn record(&self, doc: usize) -> Result<&[u8]> {
        self.stored.get(self.record_extent(doc)?)
    }

    /// Makes sure of all records at once, which for a remote run takes few requests.
    pub(crate) fn fetch_records(&self) -> Result<()> {
        self.stored.all().map(drop)
    }

    pub(crate) fn arrivals(&self) -> Result<&[u64]> {
        self.arrivals.items(0..self.arrivals.len() / size_of::<u64>())
    }

    /// Appends a document's dense vector, if it has one.
    pub(crate) fn append_vector(&self, doc: usize, out: &mut Vec<f32>) -> Result<()> {
        if let Some(given) = &self.given_vectors {
            let arrival = self.first_arrival + self.arrivals()?.get(doc).map_or(doc as u64, |&offset| offset);
            return given.append(arrival as usize, out);
        }
        let dimensions = self.vectors.len() / size_of::<f32>() / self.documents;
        out.extend_from_slice(self.vectors.items(doc * dimensions..(doc + 1) * dimensions)?);
        Ok(())
    }

    /// Makes sure of all vectors at once, which for a remote run takes few requests.
    pub(crate) fn fetch_vectors(&self) -> Result<()> {
        self.vectors.all().map(drop)
    }

    pub(crate) fn release_stored(&self) {
        self.stored.release();
    }

    /// Where each document was.
    pub(crate) fn places(&self) -> Result<impl Iterator<Item = Place>> {
        let mut bytes = self.places.all()?;
        let mut place = Place::default();
        Ok(std::iter::from_fn(move || {
            let files = take(&mut bytes)? as usize;
            let lines = take(&mut bytes)?;
            place = Place { file: place.file + files, line: lines + if files == 0 { place.line } else { 0 } };
            Some(place)
        }))
    }
}

/// Reads consecutive lists of one run: a term, then its postings, and so on.
pub(crate) struct ListReader<'a> {
    run: &'a PostingRun,
    bytes: &'a [u8],
}

impl<'a> ListReader<'a> {
    #[inline]
    pub(crate) fn next_term(&mut self) -> Option<&'a [u8]> {
        // Many other runs will be read before this one's turn comes again.
        const CACHE_LINE: usize = 64;
        for ahead in [CACHE_LINE, 2 * CACHE_LINE] {
            if let Some(byte) = self.bytes.get(ahead) {
                prefetch(byte);
            }
        }
        take_bytes(&mut self.bytes)
    }

    /// Appends the current term's postings, numbering the run's documents from `first_doc`.
    #[inline]
    pub(crate) fn read_postings(&mut self, simd: Simd, first_doc: u32, out: &mut Postings) -> Result<()> {
        let bytes = &mut self.bytes;
        let mut read = || {
            let count = take(bytes)? as usize;
            let positions = take(bytes)? as usize;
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
pub(crate) struct RunDocnos<'a> {
    bytes: &'a [u8],
    offsets: &'a [u32],
    order: &'a [u32],
}

impl<'a> RunDocnos<'a> {
    pub(crate) fn len(&self) -> usize {
        self.offsets.len() - 1
    }

    pub(crate) fn get(&self, doc: usize) -> &'a [u8] {
        &self.bytes[self.offsets[doc] as usize..self.offsets[doc + 1] as usize]
    }

    /// Whether the docnos rise, with no repeats.
    pub(crate) fn is_sorted(&self) -> bool {
        self.order.is_empty()
    }

    /// The document whose docno comes at `rank` in sorted order.
    pub(crate) fn doc_at(&self, rank: usize) -> Option<usize> {
        (rank < self.len()).then(|| self.order.get(rank).map_or(rank, |&doc| doc as usize))
    }
}
