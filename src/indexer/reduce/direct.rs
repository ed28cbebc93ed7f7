//! Makes the direct index of a whole segment from its inverted one.

use std::path::Path;

use super::finish::Written;
use super::transpose::Transposer;
use crate::codec::varint::{put, take_u32};
use crate::codec::{Effort, Restore, sequence};
use crate::document::field_terms::is_field_term;
use crate::error::Result;
use crate::indexer::{RESULTS_AHEAD, Resources};
use crate::parallel::Workers;
use crate::segment::direct::DirectWriter;
use crate::segment::list::Decoded;
use crate::segment::{Segment, SegmentMeta};
use crate::simd::Simd;
use crate::store::{Container, ContainerWriter, Section};

/// However little memory there is, postings are written out in pieces of at least this size.
const LEAST_HELD_BYTES: usize = 64 << 10;

/// Consecutive documents whose terms fit in memory together.
#[derive(Default)]
struct DocumentRange {
    docs: std::ops::Range<u32>,
    lists: Vec<u8>,
}

/// Writes the segment again with a direct index. One pass deals the postings out to buckets in `work`,
/// and each bucket is then transposed.
pub(crate) fn with_direct(
    segment: &Segment,
    resources: &Resources,
    workers: &Workers,
    work: &Path,
    path: &Path,
) -> Result<Written> {
    let simd = Simd::best();
    let mut buckets = vec![DocumentRange::default()];
    let mut tokens = 0;
    let terms_per_token = segment.posting_count() as f64 / segment.lengths[0].tokens.max(1) as f64;
    for doc in 0..segment.documents() {
        if tokens >= resources.run_tokens() {
            buckets.push(DocumentRange { docs: doc..doc, lists: Vec::new() });
            tokens = 0;
        }
        tokens += (f64::from(segment.lengths[0].get(doc)?) * terms_per_token) as usize + 2;
        if let Some(bucket) = buckets.last_mut() {
            bucket.docs.end += 1;
        }
    }

    let dealt = work.join("buckets");
    let mut spill = ContainerWriter::create(&dealt)?;
    let most_held = (resources.memory / 4).max(LEAST_HELD_BYTES);
    let mut held = 0;
    let mut block = Decoded::default();
    let mut write_out = |buckets: &mut [DocumentRange]| -> Result<()> {
        for (number, bucket) in buckets.iter_mut().enumerate() {
            let lists = std::mem::take(&mut bucket.lists);
            spill.section(&number.to_string(), &lists)?;
        }
        Ok(())
    };
    for (number, found) in segment.lexicon.terms().enumerate() {
        let (term, info) = found?;
        if is_field_term(term.as_bytes()) {
            break;
        }
        let list = segment.list(&info)?;
        for block_number in 0..list.blocks() {
            list.decode(simd, block_number, &mut block)?;
            let mut docs = block.docs();
            let mut tfs = block.tfs();
            while let Some(&doc) = docs.first() {
                let place = buckets.partition_point(|bucket| bucket.docs.end <= doc);
                let DocumentRange { docs: range, lists } =
                    buckets.get_mut(place).ok_or_else(|| list.lengths.malformed())?;
                let count = docs.partition_point(|&doc| doc < range.end).max(1);
                let before = lists.len();
                put(lists, number as u64);
                put(lists, count as u64);
                sequence::encode(simd, &docs[..count], Restore::Rising(range.start), Effort::Quick, lists);
                sequence::encode(simd, &tfs[..count], Restore::Plus(1), Effort::Quick, lists);
                docs = &docs[count..];
                tfs = &tfs[count..];
                held = held + lists.len() - before;
            }
            if held > most_held {
                write_out(&mut buckets)?;
                held = 0;
            }
        }
    }
    write_out(&mut buckets)?;
    spill.commit(&())?;

    let (dealt, ()) = Container::open(&dealt)?;
    let (source, meta) = Container::open::<SegmentMeta>(segment.path())?;
    let mut out = ContainerWriter::create(path)?;
    for (name, section) in source.all_sections() {
        out.begin(name);
        out.append_section(&section)?;
    }
    let transpose = |scratch: &mut _, number: usize| {
        let pieces = Vec::from_iter(dealt.sections(&number.to_string()));
        let mut sizes = vec![0; buckets[number].docs.len()];
        for_each_dealt_list(&pieces, |_, docs, _| {
            for &doc in docs {
                sizes[doc as usize] += 1;
            }
        })?;
        let mut transposer = Transposer::new(&sizes, scratch);
        for_each_dealt_list(&pieces, |term, docs, tfs| transposer.add(term, docs, tfs))?;
        for piece in &pieces {
            piece.release();
        }
        Ok(transposer.finish())
    };
    let mut direct = DirectWriter::begin(&mut out);
    workers.ordered(buckets.len(), RESULTS_AHEAD, transpose, |records| direct.append(&records, &mut out))?;
    direct.finish(&mut out)?;
    let (file, checksum) = out.finish(&meta)?;
    Ok(Written { file, checksum, terms: meta.terms.into() })
}

/// Calls `visit` with each term's number, documents and frequencies in one bucket.
fn for_each_dealt_list(pieces: &[Section], mut visit: impl FnMut(u32, &[u32], &[u32])) -> Result<()> {
    let simd = Simd::best();
    let mut docs = Vec::new();
    let mut tfs = Vec::new();
    for piece in pieces {
        let mut bytes = piece.all()?;
        while let (Some(term), Some(count)) = (take_u32(&mut bytes), take_u32(&mut bytes)) {
            for (column, restore) in [(&mut docs, Restore::Rising(0)), (&mut tfs, Restore::Plus(1))] {
                column.clear();
                sequence::decode(simd, &mut bytes, count as usize, restore, column).ok_or_else(|| piece.malformed())?;
            }
            visit(term, &docs, &tfs);
        }
    }
    Ok(())
}
