//! Imports an index that Terrier 5 wrote. Its direct file holds nothing that the inverted one lacks, so ours is made anew.

mod bits;
mod documents;
mod files;
mod layout;
mod lists;

pub(crate) use layout::TerrierLayout;

use crate::analysis::Analysis;
use crate::error::{Error, Result};
use crate::index::Location;
use crate::indexer::{Counters, Resources};
use crate::schema::Schema;
use crate::segment::Postings;
use crate::writer::ImportTarget;

/// Builds the index at `location`. Its queries will get `analysis`.
pub(crate) fn import_terrier(
    layout: &TerrierLayout,
    analysis: Analysis,
    resources: &Resources,
    location: &Location,
    overwrite: bool,
) -> Result<Counters> {
    if layout.documents == 0 {
        return Err(Error::in_file(&layout.path, "this index has no documents; is it the right one?"));
    }
    documents::open_rows(layout)?;
    let schema = Schema {
        analysis,
        fields: layout.fields.clone(),
        positions: layout.positions,
        stored: layout.stored(),
        content: Some(Default::default()),
        ..Schema::default()
    };
    let target = ImportTarget { schema: &schema, direct: layout.has_direct, source: &layout.path, location, overwrite };
    target.build(resources, |runs| {
        let sums = lists::read_lists(layout, &mut Postings::new(schema.detail()), runs)?;
        documents::read_documents(layout, &sums, runs)?;
        Ok(Counters {
            documents: layout.documents.into(),
            tokens: layout.tokens,
            postings: layout.postings,
            ..Counters::default()
        })
    })
}
