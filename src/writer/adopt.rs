//! Committing one index's segments to another: go-live, and joining indices.

use std::hash::BuildHasher;
use std::path::{Path, PathBuf};

use super::session::Mode;
use super::transaction::{Transaction, commit_new, open_with_updates};
use crate::error::{Cure, Error, IoContext, Result, Setting, excerpt, problem};
use crate::index::{DocId, Draft, Index, Location, SegmentReader, ShardLayout, StagedIndex, WriteLock};
use crate::indexer::Resources;
use crate::store::{AtomicFile, Container, files};

/// A copy in `work` of each segment, checked page by page as it lies there.
fn stage(index: &Index, work: &Path) -> Result<Vec<PathBuf>> {
    let copy = |(number, member): (usize, &SegmentReader)| {
        let original = member.segment.path();
        let path = work.join(number.to_string());
        let mut file = AtomicFile::create(&path)?;
        file.write_from(files::open(original).failed_to("open", original)?, original)?;
        Container::verify_copy(&file, original)?;
        file.sync()?;
        file.commit()?;
        Ok(path)
    };
    index.members().iter().enumerate().map(copy).collect()
}

fn check_fits(new: &Index, index: &Index) -> Result<()> {
    new.schema().check_fits(index)?;
    if let Some(name) = index.schema().field_typed_apart_from(new)? {
        let problem =
            format!("it gives {} a type, which the new documents lack; add them to it directly", excerpt(name));
        return Err(Error::in_file(&index.location().manifest(), problem));
    }
    let theirs = new.shards().max(1);
    let ours = index.shards().max(1);
    if theirs != ours {
        let fact = format!("it has {ours} shard(s), and the new documents are in {theirs}; ");
        let problem = problem![fact, Cure::UseShards(ours)];
        return Err(Error::in_file(&index.location().manifest(), problem));
    }
    Ok(())
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct HashedDocno {
    hash: u64,
    part: usize,
    doc: DocId,
}

/// A document whose docno a later part has too.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct RepeatedDocno {
    part: usize,
    doc: DocId,
    later_part: usize,
}

/// For each part, its documents whose docnos a later part has too. Unless `allowed`, there must be none.
fn repeats(parts: &[Index], allowed: bool) -> Result<Vec<Vec<DocId>>> {
    let hasher = foldhash::quality::RandomState::default();
    let mut hashes = Vec::new();
    for (number, part) in parts.iter().enumerate().filter(|_| parts.len() > 1) {
        for doc in (0..part.documents()).map(DocId) {
            hashes.push(HashedDocno { hash: hasher.hash_one(part.docno(doc)?), part: number, doc });
        }
    }
    hashes.sort_unstable();
    let mut repeats = vec![Vec::new(); parts.len()];
    let mut first = None;
    for alike in hashes.chunk_by(|a, b| a.hash == b.hash).filter(|alike| alike.len() > 1) {
        let docnos = alike.iter().map(|entry| parts[entry.part].docno(entry.doc)).collect::<Result<Vec<_>>>()?;
        for (place, &HashedDocno { part, doc, .. }) in alike.iter().enumerate() {
            if let Some(later) = (place + 1..alike.len()).find(|&later| docnos[later] == docnos[place]) {
                repeats[part].push(doc);
                let repeat = RepeatedDocno { part, doc, later_part: alike[later].part };
                if first.is_none_or(|first| repeat < first) {
                    first = Some(repeat);
                }
            }
        }
    }
    if !allowed && let Some(RepeatedDocno { part, doc, later_part }) = first {
        let docno = excerpt(&parts[part].docno(doc)?);
        let other = parts[part].location().manifest();
        let problem = format!("the docno {docno} is in {} too; give each document its own", other.display());
        return Err(Error::in_file(&parts[later_part].location().manifest(), problem));
    }
    Ok(repeats)
}

/// How the documents of some indices are committed to another, in one step.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Adoption {
    /// With [`Mode::Append`], they replace documents with the same docno, and a missing index is made.
    pub(crate) mode: Mode,
    /// Whether the last of the parts that share a docno has its way. Otherwise that is an error.
    pub(crate) keeps_last: bool,
}

impl Adoption {
    /// Commits `parts` to the index at `location`. Returns how many documents they replace.
    pub(crate) fn commit(self, parts: &[Index], location: &Location) -> Result<u64> {
        let [first, others @ ..] = parts else { return Err(Error::invalid("there are no indices to merge")) };
        for part in others {
            check_fits(part, first)?;
        }
        let repeats = repeats(parts, self.keeps_last)?;
        let stage_all = |lock: &WriteLock| {
            let staged = parts.iter().zip(repeats).enumerate().map(|(number, (part, left_out))| {
                let copies = stage(part, &lock.work().join(number.to_string()))?;
                Ok(StagedIndex { index: part, copies, left_out })
            });
            staged.collect::<Result<Vec<_>>>()
        };
        if self.mode != Mode::Append || !location.has_index()? {
            let lock = WriteLock::to_create(location, self.mode == Mode::Overwrite)?;
            let layout = if first.layout().is_default() { ShardLayout::Parts } else { ShardLayout::Cores };
            let mut draft = Draft::empty(first.schema(), first.shards()).laid_out(layout);
            others.iter().try_for_each(|part| draft.absorb(part.schema()))?;
            let replaced = draft.add_indices(&stage_all(&lock)?)?;
            commit_new(lock, location, draft)?;
            return Ok(replaced);
        }
        let transaction = Transaction::begin(location, None, Some(first.schema()), &Resources::default())?;
        let index = &transaction.index;
        check_fits(first, index)?;
        if let Some(part) = parts.iter().find(|part| index.has_direct() && !part.has_direct() && index.documents() > 0)
        {
            let problem = problem!["it lacks the direct index that the live one has; ", Cure::AddDirect];
            return Err(Error::in_file(&part.location().manifest(), problem));
        }
        let staged = stage_all(&transaction.lock)?;
        let transaction = transaction.hold_journal()?;
        let mut draft = Draft::of(&transaction.index);
        parts.iter().try_for_each(|part| draft.absorb(part.schema()))?;
        let replaced = draft.add_indices(&staged)?;
        transaction.commit(draft)?;
        Ok(replaced)
    }
}

/// Adds all of `built` to the index at `live` in one commit, making that if there is none. Documents replace those
/// with the same docno, or with [`Mode::Overwrite`] the whole index. Returns how many they replace by docno.
pub(crate) fn go_live(built: &Location, live: &Location, mode: Mode) -> Result<u64> {
    let built = open_with_updates(built)?;
    if built.location().is_same_as(live) {
        let cure = problem!["build it elsewhere with ", Setting::Location, ", or use ", Setting::Append];
        return Err(Error::invalid(problem!["an index cannot go live into itself; ", cure]));
    }
    if !live.has_index()? {
        log::info!("there is no index in {} yet, so one is made", live.folder.display());
    }
    Adoption { mode, keeps_last: false }.commit(&[built], live)
}

/// Makes an index at `location` whose documents are those of each of `parts` in turn.
pub(crate) fn join(parts: &[Index], location: &Location, overwrite: bool) -> Result<()> {
    let mode = if overwrite { Mode::Overwrite } else { Mode::Create };
    Adoption { mode, keeps_last: false }.commit(parts, location)?;
    Ok(())
}
