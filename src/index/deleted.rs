//! The deleted documents of one segment, and what they take from its statistics.

use std::path::Path;
use std::sync::Mutex;

use foldhash::HashMap;

use super::survivors::SurvivorRanks;
use crate::codec::BLOCK;
use crate::error::{Error, Result};
use crate::parallel::lock;
use crate::segment::{DocSet, Segment, TermInfo};
use crate::simd::Simd;
use crate::store::{Container, ContainerWriter};

const SECTION: &str = "deleted";

/// A term's share of some documents.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Counts {
    pub(super) df: u64,
    pub(super) cf: u64,
    /// Empty if there are no such documents.
    pub(super) field_cfs: Vec<u64>,
}

impl Counts {
    pub(super) fn add(&mut self, other: &Self) {
        self.df += other.df;
        self.cf += other.cf;
        self.field_cfs.resize(self.field_cfs.len().max(other.field_cfs.len()), 0);
        for (sum, count) in self.field_cfs.iter_mut().zip(&other.field_cfs) {
            *sum += count;
        }
    }
}

#[derive(Default)]
pub(crate) struct Deleted {
    pub(crate) set: DocSet,
    /// The same documents, rising.
    pub(crate) docs: Vec<u32>,
    pub(super) ranks: SurvivorRanks,
    /// Their total length, and then that of each field. Empty if there are none.
    tokens: Vec<u64>,
    /// Their total length within each of the segment's stated ranges. Empty if there are none.
    stated_lengths: Vec<u64>,
    /// The counts of long lists, by where the list starts.
    counted: Mutex<HashMap<usize, Counts>>,
}

impl Deleted {
    fn new(set: DocSet, tokens: Vec<u64>, segment: &Segment) -> Result<Self> {
        let docs = set.to_vec();
        let mut stated_lengths = Vec::new();
        for stated in &segment.stated {
            let within = docs.iter().copied().filter(|doc| stated.docs.contains(doc));
            stated_lengths.push(segment.lengths[0].sum(within)?);
        }
        let ranks = SurvivorRanks::new(&set);
        Ok(Self { docs, set, ranks, tokens, stated_lengths, counted: Mutex::default() })
    }

    /// These documents and `more`, which may repeat them.
    pub(super) fn with(&self, segment: &Segment, more: &[u32]) -> Result<Self> {
        let mut set = DocSet::none(segment.documents());
        let mut tokens = self.tokens.clone();
        set.add_all(&self.set);
        tokens.resize(segment.lengths.len(), 0);
        for &doc in more {
            let is_new = set.insert(doc);
            if !is_new {
                continue;
            }
            for (sum, column) in tokens.iter_mut().zip(&segment.lengths) {
                *sum += u64::from(column.get(doc)?);
            }
        }
        Self::new(set, tokens, segment)
    }

    /// Writes the file, synced. Returns its checksum.
    pub(super) fn write(&self, path: &Path) -> Result<u32> {
        let mut out = ContainerWriter::create(path)?;
        out.section(SECTION, bytemuck::cast_slice(self.set.words()))?;
        let (file, checksum) = out.finish(&self.tokens)?;
        file.sync()?;
        file.commit()?;
        Ok(checksum)
    }

    pub(super) fn read(path: &Path, checksum: u32, segment: &Segment) -> Result<Self> {
        let (container, tokens): (_, Vec<u64>) = Container::open(path)?;
        let section = container.section(SECTION)?;
        let words = (segment.documents() as usize).div_ceil(u64::BITS as usize);
        let deleted = Self::new(DocSet::from_words(section.items(0..words)?.to_vec()), tokens, segment)?;
        let fits = deleted.docs.last() < Some(&segment.documents())
            && deleted.tokens.len() == segment.lengths.len()
            && deleted.tokens.iter().zip(&segment.lengths).all(|(&tokens, column)| tokens <= column.tokens);
        if fits && container.checksum() == checksum {
            Ok(deleted)
        } else {
            Err(Error::corrupt(path, "it belongs to another index"))
        }
    }

    pub(super) fn tokens(&self, column: usize) -> u64 {
        self.tokens.get(column).copied().unwrap_or(0)
    }

    /// Their total length within one of the segment's stated ranges.
    pub(super) fn stated_length(&self, range: usize) -> u64 {
        self.stated_lengths.get(range).copied().unwrap_or(0)
    }

    /// What these documents hold of one of their segment's terms.
    pub(super) fn counts(&self, segment: &Segment, term: &TermInfo) -> Result<Counts> {
        if self.docs.is_empty() {
            return Ok(Counts::default());
        }
        let key = (term.df as usize > BLOCK).then_some(term.extents[0].start);
        if let Some(known) = key.and_then(|key| lock(&self.counted).get(&key).cloned()) {
            return Ok(known);
        }
        let simd = Simd::best();
        let fields = segment.detail.fields;
        let stream = if fields > 0 { Some(segment.field_stream(term)?) } else { None };
        let mut counts = Counts { df: 0, cf: 0, field_cfs: vec![0; fields] };
        let mut columns = vec![Vec::new(); fields];
        segment.list(term)?.intersect_set(simd, &self.docs, &self.set, |number, block, slots| {
            let sum = |tfs: &[u32]| slots.iter().map(|&slot| u64::from(tfs[usize::from(slot)])).sum::<u64>();
            counts.df += slots.len() as u64;
            counts.cf += sum(block.tfs());
            if let Some(stream) = &stream {
                stream.decode_fields(simd, number, block.count, &mut columns)?;
            }
            for (total, column) in counts.field_cfs.iter_mut().zip(&columns) {
                *total += sum(column);
            }
            Ok(())
        })?;
        if let Some(key) = key {
            lock(&self.counted).insert(key, counts.clone());
        }
        Ok(counts)
    }
}
