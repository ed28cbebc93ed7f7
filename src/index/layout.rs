//! Where an index's shards lie, and shards that were put there by hand.

use serde::{Deserialize, Serialize};

use super::Location;
use super::manifest::{Manifest, SegmentEntry, lineage_of};
use crate::error::{Error, Result, problem};
use crate::store::{digest, files};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum ShardLayout {
    #[default]
    Parts,
    /// As MapReduceIndexerTool leaves them, ready to be moved into a collection.
    Results,
    /// As Solr has a collection's.
    Cores,
}

/// Which of a job's results a shard is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ResultPart {
    pub(crate) shard: usize,
    pub(crate) shards: usize,
}

impl ShardLayout {
    pub(crate) fn is_default(&self) -> bool {
        *self == Self::Parts
    }

    /// Where one shard is. It opens as an index by itself.
    pub(crate) fn shard(self, index: &Location, number: usize) -> Location {
        let name = match self {
            Self::Parts => format!("part-{number:05}"),
            Self::Results => format!("part-{number:05}/data/index"),
            Self::Cores => format!("core_node{}/data/index", number + 1),
        };
        Location { folder: index.folder.join(name), prefix: index.prefix.clone() }
    }
}

impl Manifest {
    /// The manifest of a shard that has been put in the place of a collection's own since the last commit, if one has.
    fn placed_shard(&self, location: &Location, shard: usize) -> Result<Option<Self>> {
        let home = self.header.folder_of(location, shard);
        let own = match Self::read(&home) {
            Err(Error::NoIndex { .. }) => return Ok(None),
            read => read?,
        };
        let Some(part) = own.header.result_part else { return Ok(None) };
        if part != (ResultPart { shard, shards: self.header.shards }) {
            let ResultPart { shard: theirs, shards } = part;
            let fact =
                format!("this is part {theirs} of {shards}, in the place of part {shard} of {}", self.header.shards);
            let cure = "move part-00000 to core_node1 and so on, in a collection with as many shards as the job had";
            return Err(Error::in_file(&home.folder, format!("{fact}; {cure}")));
        }
        // A commit that took it in may have been cut off before it rewrote the shard's manifest.
        if self.header.placed.get(&shard) == Some(&own.header.lineage) {
            let paths = self.of_shard(shard).files(&home);
            if paths.iter().try_fold(true, |all, path| Ok::<_, Error>(all && files::exists(path)?))? {
                return Ok(None);
            }
        }
        Ok(Some(own))
    }

    /// A collection as it now is: each shard that was put in place by hand stands for the one that was there.
    pub(super) fn with_placed_shards(mut self, location: &Location) -> Result<Self> {
        let mut placed = Vec::new();
        for shard in 0..self.header.shards {
            placed.extend(self.placed_shard(location, shard)?.map(|own| (shard, own)));
        }
        let Some((_, first)) = placed.first() else { return Ok(self) };
        self.segments.retain(|entry| placed.iter().all(|(shard, _)| *shard != entry.shard));
        if self.segments.is_empty() {
            self.header.schema = first.header.schema.clone();
        }
        if placed.len() == self.header.shards {
            // It is another index now, to which the updates in the journal do not belong.
            let parts = String::from_iter(placed.iter().map(|(_, own)| &*own.header.lineage));
            self.header.lineage = lineage_of(&digest(format!("{}{parts}", self.header.lineage).as_bytes()));
        }
        let first_arrival = self.header.arrivals;
        for (shard, Self { segments, header }) in placed {
            if let Err(respect) = self.header.schema.absorb(&header.schema) {
                let problem =
                    problem!["these documents differ from the other shards' in ", respect, "; replace them all"];
                return Err(Error::in_file(&self.header.folder_of(location, shard).folder, problem));
            }
            let moved = |entry: SegmentEntry| SegmentEntry {
                shard,
                first_arrival: first_arrival + entry.first_arrival,
                ..entry
            };
            self.segments.extend(segments.into_iter().map(moved));
            self.header.arrivals = self.header.arrivals.max(first_arrival + header.arrivals);
            self.header.next_file = self.header.next_file.max(header.next_file);
            self.header.placed.insert(shard, header.lineage);
        }
        self.segments.sort_by_key(|entry| entry.shard);
        Ok(self)
    }
}
