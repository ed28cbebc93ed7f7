//! Picks, by a sort's first key alone, the few matches that could be on a page. Only those are then put in order.

use super::order::{LeadingKey, push_value};
use crate::error::Result;
use crate::matching::{DocumentSet, rank_key};
use crate::rank::BoundQuery;
use crate::segment::column::{ColumnSource, MISSING, first_failing};
use crate::segment::{DocSet, Segment};

/// Which of the matches a page has.
#[derive(Clone, Copy)]
pub(super) struct Reach<'a> {
    /// The place that they all come after.
    pub(super) cursor: Option<&'a [u8]>,
    /// How many there are from there.
    pub(super) depth: usize,
}

/// The matches in one segment that could be within reach, rising, if the first key is a column.
pub(super) fn by_column(
    segment: &Segment,
    source: &ColumnSource,
    key: &LeadingKey,
    matches: &DocSet,
    reach: Reach,
) -> Result<Vec<u32>> {
    let column = segment.column(source)?;
    // A value's turn is its place in the sort. The last turn is that of the documents that have none.
    let last_turn = column.len();
    let ordinals = column.ordinals(key.is_falling);
    let turn_of = |doc: u32| match ordinals[doc as usize] {
        MISSING => last_turn,
        ordinal if key.is_falling => last_turn - 1 - ordinal,
        ordinal => ordinal,
    };
    let start_of_places = |turn: u32| {
        let ordinal = (turn < last_turn).then(|| if key.is_falling { last_turn - 1 - turn } else { turn });
        let mut place = key.before.clone();
        push_value(&mut place, ordinal.map(|ordinal| column.value(ordinal)), key.is_falling);
        place
    };
    // The two turns around the cursor may have documents on both sides of it. They are kept, and not counted.
    let next = reach.cursor.map(|mark| first_failing(0..last_turn + 1, |turn| start_of_places(turn)[..] < *mark));
    let first_kept = next.map_or(0, |turn| turn.saturating_sub(1));
    let first_counted = u64::from(next.map_or(0, |turn| turn + 1)) << u32::BITS;

    let tie_mask = if key.ties_by_arrival && !segment.arrivals.is_reordered { u32::MAX } else { 0 };
    let rank_of = |doc: u32| u64::from(turn_of(doc)) << u32::BITS | u64::from(doc & tie_mask);
    let mut kept = Vec::new();
    let mut worst = u64::MAX;
    let prune = |kept: &mut Vec<u32>, worst: &mut u64| {
        let mut ranks: Vec<u64> = kept.iter().map(|&doc| rank_of(doc)).filter(|&rank| rank >= first_counted).collect();
        if ranks.len() >= reach.depth {
            *worst = *ranks.select_nth_unstable(reach.depth - 1).1;
            kept.retain(|&doc| rank_of(doc) <= *worst);
        }
    };
    const LEAST_BETWEEN_PRUNINGS: usize = 256;
    let mut room = LEAST_BETWEEN_PRUNINGS;
    matches.for_each(|doc| {
        if rank_of(doc) <= worst && turn_of(doc) >= first_kept {
            kept.push(doc);
            if kept.len() == room {
                prune(&mut kept, &mut worst);
                room = 2 * kept.len() + LEAST_BETWEEN_PRUNINGS;
            }
        }
    });
    prune(&mut kept, &mut worst);
    Ok(kept)
}

/// The matches that could be within reach, if the first key is the score, falling, and they are not most of them.
pub(super) fn by_score(
    bound: &BoundQuery,
    key: &LeadingKey,
    matches: &DocumentSet,
    reach: Reach,
) -> Result<Option<DocumentSet>> {
    const GROWTH: usize = 4;
    let passed = reach.cursor.and_then(|mark| key.rank_key_in(mark));
    let most_asked = matches.len() as usize / 2;
    let mut asked = reach.depth.saturating_mul(GROWTH);
    while asked <= most_asked {
        let hits = bound.retrieve_among(Some(matches), asked)?;
        let keys: Vec<u64> = hits.iter().map(|hit| rank_key(hit.score)).collect();
        let first_counted = keys.partition_point(|&own| Some(own) <= passed);
        // Any match that ties with the last one needed must be among the hits.
        if let Some(&worst) = keys.get(first_counted + reach.depth - 1).filter(|&worst| Some(worst) < keys.last()) {
            let kept = hits.iter().zip(keys).filter(|&(_, own)| passed <= Some(own) && own <= worst);
            return Ok(Some(DocumentSet::of(bound.index, kept.map(|(hit, _)| hit.doc))));
        }
        asked *= GROWTH;
    }
    Ok(None)
}
