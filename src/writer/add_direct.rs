//! Adding the direct index to segments that lack it.

use crate::error::Result;
use crate::index::{Draft, Location, WriteLock};
use crate::indexer::{Resources, with_direct};
use crate::parallel::Workers;

/// Adds the direct index to the index at `location`, in one commit. Returns false if it has one already.
pub(crate) fn add_direct(location: &Location, resources: &Resources) -> Result<bool> {
    let (lock, index) = WriteLock::to_change(location, None)?;
    if index.has_direct() {
        return Ok(false);
    }
    let workers = Workers::new(resources.threads)?;
    let mut draft = Draft::of(&index);
    for (number, member) in index.members().iter().enumerate().filter(|(_, member)| member.segment.direct.is_none()) {
        let path = lock.work().join(number.to_string());
        member.segment.verify()?;
        let file = with_direct(&member.segment, resources, &workers, lock.work(), &path)?.file;
        file.sync()?;
        file.commit()?;
        draft.rewrite(member, &path)?;
    }
    lock.commit(draft)?;
    Ok(true)
}
