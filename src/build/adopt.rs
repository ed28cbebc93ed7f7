//! Committing one index's segments to another: go-live, and joining indices.

use std::path::{Path, PathBuf};

use crate::error::{Error, IoContext, Result, excerpt};
use crate::index::{DocId, Draft, Index, Location, Member, WriteLock};
use crate::store::{AtomicFile, Container, files};

/// A copy in `work` of each segment, checked page by page as it lies there.
fn stage(index: &Index, work: &Path) -> Result<Vec<PathBuf>> {
    let copy = |(number, member): (usize, &Member)| {
        let (original, path) = (member.segment.path(), work.join(number.to_string()));
        let mut file = AtomicFile::create(&path)?;
        file.write_from(files::open(original).failed_to("open", original)?, original)?;
        Container::verify_copy(&file, original)?;
        file.sync().and_then(|()| file.commit()).map(|()| path)
    };
    index.members().iter().enumerate().map(copy).collect()
}

fn check_fits(new: &Index, index: &Index) -> Result<()> {
    new.schema().check_fits(index)?;
    let (theirs, ours) = (new.shards().max(1), index.shards().max(1));
    if theirs != ours {
        let problem =
            format!("it has {ours} shard(s), and the new documents are in {theirs}; index them with --shards {ours}");
        return Err(Error::in_file(&index.location().manifest(), problem));
    }
    Ok(())
}

/// Adds all of `built` to the index at `live` in one commit, making that if there is none. Documents replace those
/// with the same docno. Returns how many they replace.
pub fn go_live(built: &Location, live: &Location) -> Result<u64> {
    let built = Index::open_in_place(built, None)?;
    if built.location().is_same_as(live) {
        return Err(Error::invalid("an index cannot go live into itself; build it elsewhere with -I, or use --append"));
    }
    let (lock, mut draft) = if live.has_index()? {
        let (lock, index) = WriteLock::to_change(live, None)?;
        check_fits(&built, &index)?;
        if index.has_direct() && !built.has_direct() && index.documents() > 0 {
            let problem = "it lacks the direct index that the live one has; add it with `patterdale inverted2direct`";
            return Err(Error::in_file(&built.location().manifest(), problem));
        }
        (lock, Draft::of(&index))
    } else {
        log::info!("there is no index in {} yet, so one is made", live.folder.display());
        (WriteLock::to_create(live, false)?, Draft::empty(built.schema(), built.shards()))
    };
    let replaced = draft.add_index(&built, &stage(&built, lock.work())?)?;
    lock.commit(draft).map(|()| replaced)
}

/// Makes an index at `location` whose documents are those of each of `parts` in turn.
pub fn join(parts: &[Index], location: &Location, overwrite: bool) -> Result<()> {
    let [first, ..] = parts else { return Err(Error::invalid("there are no indices to merge")) };
    for (number, part) in parts.iter().enumerate().skip(1) {
        check_fits(part, first)?;
        for doc in (0..part.documents()).map(DocId) {
            let docno = part.docno(doc)?;
            for earlier in &parts[..number] {
                if earlier.find(&docno)?.is_some() {
                    let (docno, other) = (excerpt(&docno), earlier.location().manifest());
                    let problem =
                        format!("the docno {docno} is in {} too; give each document its own", other.display());
                    return Err(Error::in_file(&part.location().manifest(), problem));
                }
            }
        }
    }
    let (lock, mut draft) = (WriteLock::to_create(location, overwrite)?, Draft::empty(first.schema(), first.shards()));
    for (number, part) in parts.iter().enumerate() {
        draft.add_index(part, &stage(part, &lock.work().join(number.to_string()))?)?;
    }
    lock.commit(draft)
}
