//! What an index is about to become. Builds, appends, deletes, go-live and merges all edit one, and commit it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;

use super::manifest::{FileId, Header, SegmentEntry, lineage_of};
use super::member::SegmentReader;
use super::{DocId, Index, ShardLayout, shard_of};
use crate::error::{Error, Result, problem};
use crate::schema::Schema;
use crate::segment::Segment;
use crate::store::digest;

pub(crate) struct Slot {
    pub(crate) member: SegmentReader,
    /// Where its segment waits, if that is not in the index yet.
    pub(crate) staged: Option<PathBuf>,
    /// Documents that are to be deleted.
    pub(crate) to_delete: Vec<u32>,
}

pub(crate) struct Draft {
    pub(crate) header: Header,
    pub(crate) slots: Vec<Slot>,
}

/// A segment that is synced, and waits on the index's file system to be committed.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) struct Staged {
    pub(crate) path: PathBuf,
    pub(crate) shard: usize,
    /// Its arrival numbers are counted from this one, among the segments that are added with it.
    pub(crate) first_arrival: u64,
}

/// An index whose documents are to be added to a draft.
pub(crate) struct StagedIndex<'a> {
    pub(crate) index: &'a Index,
    /// A staged copy of each of its segments.
    pub(crate) copies: Vec<PathBuf>,
    /// The documents to leave out, so that no two share a docno.
    pub(crate) left_out: Vec<DocId>,
}

fn staged_slot(path: &Path, shard: usize, first_arrival: u64) -> Result<Slot> {
    let segment = Arc::new(Segment::open(path)?);
    let file = FileId { number: 0, checksum: segment.checksum() };
    let entry = SegmentEntry { file, shard, first_arrival, deleted: None };
    let member = SegmentReader { segment, deleted: Arc::default(), entry, start: 0 };
    Ok(Slot { member, staged: Some(path.into()), to_delete: Vec::new() })
}

impl Draft {
    /// An index with no documents. With 0 shards it has no folders of shards.
    pub(crate) fn empty(schema: &Schema, shards: usize) -> Self {
        Self { header: Header { schema: schema.clone(), shards, ..Header::default() }, slots: Vec::new() }
    }

    pub(crate) fn laid_out(mut self, layout: ShardLayout) -> Self {
        self.header.layout = layout;
        self
    }

    /// Declares the fields that a schema has gained since it was this one's.
    pub(crate) fn absorb(&mut self, schema: &Schema) -> Result<()> {
        let changed = |respect| {
            Error::invalid(problem![
                "the index has come to differ from the new documents in ",
                respect,
                "; index them again"
            ])
        };
        self.header.schema.absorb(schema).map_err(changed)
    }

    pub(crate) fn of(index: &Index) -> Self {
        let slots =
            index.members.iter().map(|member| Slot { member: member.clone(), staged: None, to_delete: Vec::new() });
        Self { header: Header::clone(&index.header), slots: slots.collect() }
    }

    pub(crate) fn segments(&self) -> impl Iterator<Item = &Segment> {
        self.slots.iter().map(|slot| &*slot.member.segment)
    }

    /// Makes it a new index, unlike any that was there before it. The same build in an empty place gives the same bytes.
    pub(crate) fn begin_lineage(&mut self, next_file: u64) {
        let checksums: Vec<u32> = self.segments().map(Segment::checksum).collect();
        let beginning = serde_json::to_vec(&(next_file, checksums, &self.header.schema)).unwrap_or_default();
        // A server must tell a collection that was deleted and made again, and a shard that was moved in again.
        let name = if self.header.layout.is_default() {
            digest(&beginning)
        } else {
            uuid::Uuid::new_v4().simple().to_string()
        };
        self.header.lineage = lineage_of(&name);
    }

    /// Whether a document with this docno was there before this draft, or has been added.
    pub(crate) fn holds(&self, docno: &str) -> Result<bool> {
        let shard = shard_of(docno, self.header.shards);
        for slot in self.slots.iter().filter(|slot| slot.member.shard() == shard) {
            if slot.member.find(docno)?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(crate) fn schema(&self) -> &Schema {
        &self.header.schema
    }

    /// How far each feed has been read.
    pub(crate) fn positions(&mut self) -> &mut BTreeMap<String, String> {
        &mut self.header.positions
    }

    /// Deletes a document of the index that the draft was made of, before any is added.
    pub(crate) fn delete_doc(&mut self, doc: DocId) {
        if let Some(slot) = self.slots.iter_mut().find(|slot| doc < slot.member.end()) {
            slot.to_delete.push(slot.member.local(doc));
        }
    }

    /// Deletes the document that has this docno. Returns whether there was one before this draft.
    pub(crate) fn delete(&mut self, docno: &str) -> Result<bool> {
        let shard = shard_of(docno, self.header.shards);
        for slot in self.slots.iter_mut().rev().filter(|slot| slot.member.shard() == shard) {
            if let Some(doc) = slot.member.find(docno)? {
                slot.to_delete.push(doc);
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Adds segments that share no docno, and that hold `arrivals` numbers between them. Their documents
    /// come after all others, and replace those with the same docnos. Returns how many they replace.
    pub(crate) fn add(&mut self, segments: &[Staged], arrivals: u64) -> Result<u64> {
        let open = |new: &Staged| staged_slot(&new.path, new.shard, self.header.arrivals + new.first_arrival);
        let slots = segments.iter().map(open).collect::<Result<Vec<_>>>()?;
        self.adopt(slots, arrivals)
    }

    /// Like [`add`](Self::add), with all of some other indices.
    pub(crate) fn add_indices(&mut self, others: &[StagedIndex]) -> Result<u64> {
        let mut slots = Vec::new();
        let mut arrivals = 0;
        for StagedIndex { index: other, copies, left_out } in others {
            for (member, copy) in other.members.iter().zip(copies) {
                let first_arrival = self.header.arrivals + arrivals + member.entry.first_arrival;
                let own = left_out.iter().filter(|&&doc| member.start <= doc.0 && doc < member.end());
                let mut to_delete: Vec<u32> = own.map(|&doc| member.local(doc)).collect();
                to_delete.extend(&member.deleted.docs);
                to_delete.sort_unstable();
                slots.push(Slot { to_delete, ..staged_slot(copy, member.shard(), first_arrival)? });
            }
            arrivals += other.header.arrivals;
        }
        self.adopt(slots, arrivals)
    }

    /// Like [`delete`](Self::delete), with many docnos of one shard. Returns how many there were.
    fn delete_all(&mut self, shard: usize, mut docnos: HashSet<Vec<u8>>) -> Result<u64> {
        /// Looking one docno up costs as much as reading so many in their order.
        const READS_PER_SEARCH: usize = 16;
        let count = docnos.len();
        let mut docno = Vec::new();
        for Slot { member, to_delete, .. } in self.slots.iter_mut().rev().filter(|slot| slot.member.shard() == shard) {
            let known = to_delete.len();
            if READS_PER_SEARCH * docnos.len() > member.segment.documents() as usize {
                for doc in (0..member.segment.documents()).filter(|&doc| !member.deleted.set.contains(doc)) {
                    docno.clear();
                    member.segment.docnos.append(doc, &mut docno)?;
                    to_delete.extend(docnos.contains(&docno).then_some(doc));
                }
            } else {
                for docno in &docnos {
                    to_delete.extend(member.find(&String::from_utf8_lossy(docno))?);
                }
            }
            for &doc in &to_delete[known..] {
                docno.clear();
                member.segment.docnos.append(doc, &mut docno)?;
                docnos.remove(&docno);
            }
        }
        Ok((count - docnos.len()) as u64)
    }

    fn adopt(&mut self, slots: Vec<Slot>, arrivals: u64) -> Result<u64> {
        const DOCNOS_AT_ONCE: usize = 1 << 17;
        let mut replaced = 0;
        for Slot { member, to_delete, .. } in &slots {
            if self.slots.iter().all(|slot| slot.member.shard() != member.shard()) {
                continue;
            }
            let docno_of = |doc| {
                let mut docno = Vec::new();
                member.segment.docnos.append(doc, &mut docno).map(|()| docno)
            };
            let mut docs =
                (0..member.segment.documents()).filter(|doc| to_delete.binary_search(doc).is_err()).peekable();
            while docs.peek().is_some() {
                let docnos = docs.by_ref().take(DOCNOS_AT_ONCE).map(docno_of).collect::<Result<_>>()?;
                replaced += self.delete_all(member.shard(), docnos)?;
            }
        }
        self.slots.extend(slots);
        self.slots.sort_by_key(|slot| slot.member.shard());
        self.header.arrivals += arrivals;
        Ok(replaced)
    }

    fn place_of(&self, member: &SegmentReader) -> Option<usize> {
        let identity = |member: &SegmentReader| (member.entry.file, member.entry.shard, member.entry.first_arrival);
        self.slots.iter().position(|slot| identity(&slot.member) == identity(member))
    }

    /// Puts a segment with the same documents in the place of one that is here.
    pub(crate) fn rewrite(&mut self, member: &SegmentReader, path: &Path) -> Result<()> {
        if let Some(place) = self.place_of(member) {
            let slot = staged_slot(path, member.shard(), member.entry.first_arrival)?;
            self.slots[place] = Slot { to_delete: member.deleted.docs.clone(), ..slot };
        }
        Ok(())
    }

    /// Puts a segment in the place of the consecutive ones whose survivors it holds, and carries over the deletes
    /// made since `sources` were read. Returns false, changing nothing, if any of them has gone.
    pub(crate) fn swap(&mut self, sources: &[SegmentReader], merged: &Path) -> Result<bool> {
        let Some(places) = sources.iter().map(|source| self.place_of(source)).collect::<Option<Vec<_>>>() else {
            return Ok(false);
        };
        let mut slot = staged_slot(merged, sources[0].shard(), sources[0].entry.first_arrival)?;
        let mut first_doc = 0;
        for (source, &place) in sources.iter().zip(&places) {
            let since = self.slots[place].member.deleted.docs.iter().filter(|&&doc| !source.deleted.set.contains(doc));
            slot.to_delete.extend(since.map(|&doc| first_doc + source.survivors_before(doc)));
            first_doc += source.survivors();
        }
        self.slots.splice(places[0]..=places[places.len() - 1], [slot]);
        Ok(true)
    }
}
