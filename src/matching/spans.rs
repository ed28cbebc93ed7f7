//! Counts windows, given the rising positions of each member in one document.

/// Appends the positions of the first member from which each later one follows within `width`.
pub(super) fn ordered(members: &[&[u32]], width: u32, scratch: &mut Vec<u32>, starts: &mut Vec<u32>) {
    let Some((last, earlier)) = members.split_last() else { return };
    let first = starts.len();
    starts.extend_from_slice(last);
    // Going backwards keeps just the positions from which the rest of the window can be completed.
    for member in earlier.iter().rev() {
        scratch.clear();
        scratch.extend(starts.drain(first..));
        let mut next = 0;
        for &position in *member {
            next += scratch[next..].iter().take_while(|&&later| later <= position).count();
            if scratch.get(next).is_some_and(|later| later - position <= width) {
                starts.push(position);
            }
        }
    }
}

/// Appends the positions of the member with the fewest that lie in some span of `width` positions
/// which holds every other member too. Of members with equally few, the earliest is taken.
/// `may_share` says that two members could both claim one occurrence, which they must not.
pub(super) fn unordered(
    members: &[&[u32]],
    width: u32,
    may_share: bool,
    reaches: &mut Vec<(u32, u32)>,
    seeds: &mut Vec<u32>,
) {
    let Some(seed) = (0..members.len()).min_by_key(|&member| members[member].len()) else { return };
    let slack = width.max(members.len() as u32) - 1;
    let others =
        || members.iter().enumerate().filter(move |&(member, _)| member != seed).map(|(_, positions)| *positions);
    for &position in members[seed] {
        // How far each other member is, to the left and to the right.
        reaches.clear();
        reaches.extend(others().map(|positions| {
            let after = positions.partition_point(|&other| other < position);
            let left = after.checked_sub(1).map_or(u32::MAX, |before| position - positions[before]);
            (left, positions.get(after).map_or(u32::MAX, |other| other - position))
        }));
        if fits(reaches, slack) && (!may_share || fits_apart(&others().collect::<Vec<_>>(), position, slack)) {
            seeds.push(position);
        }
    }
}

/// Whether each member can be reached on one side or the other, with the two furthest within `slack` together.
fn fits(reaches: &mut [(u32, u32)], slack: u32) -> bool {
    reaches.sort_unstable();
    let mut right = 0u32;
    for &(left, its_right) in reaches.iter().rev() {
        if u64::from(left) + u64::from(right) <= slack.into() {
            return true;
        }
        right = right.max(its_right);
    }
    right <= slack
}

/// Whether some span around `seed` gives each of `others` a position of its own.
fn fits_apart(others: &[&[u32]], seed: u32, slack: u32) -> bool {
    fn within(positions: &[u32], first: u32, last: u32) -> &[u32] {
        &positions[positions.partition_point(|&at| at < first)..positions.partition_point(|&at| at <= last)]
    }
    let mut starts =
        others.iter().flat_map(|positions| within(positions, seed.saturating_sub(slack), seed)).copied().chain([seed]);
    starts.any(|start| {
        let choices: Vec<_> =
            others.iter().map(|positions| within(positions, start, start.saturating_add(slack))).collect();
        let mut taken = Vec::new();
        (0..choices.len()).all(|member| assign(member, &choices, seed, &mut taken, &mut vec![false; choices.len()]))
    })
}

/// Kuhn's algorithm: gives `member` a position, moving others if need be. `taken` pairs positions with members.
fn assign(member: usize, choices: &[&[u32]], seed: u32, taken: &mut Vec<(u32, usize)>, moved: &mut [bool]) -> bool {
    if std::mem::replace(&mut moved[member], true) {
        return false;
    }
    if let Some(&free) =
        choices[member].iter().find(|&&position| position != seed && taken.iter().all(|held| held.0 != position))
    {
        taken.push((free, member));
        return true;
    }
    (0..taken.len()).any(|index| {
        let (position, holder) = taken[index];
        let gives_way = choices[member].binary_search(&position).is_ok() && assign(holder, choices, seed, taken, moved);
        taken[index].1 = if gives_way { member } else { taken[index].1 };
        gives_way
    })
}

/// The sequential score modifier's count: positions of `first`, with a whole window left in the
/// document, that `second` follows within the window. A single pair counts even at the end.
pub(crate) fn following_pairs(first: &[u32], second: &[u32], width: u32, length: u32) -> u32 {
    let is_followed = |position: u32| {
        second.get(second.partition_point(|&other| other < position)).is_some_and(|other| other - position < width)
    };
    match (first, second) {
        (&[a], &[b]) if a < b && b - a < width => 1,
        _ => first
            .iter()
            .filter(|&&position| u64::from(position) + u64::from(width) <= length.into() && is_followed(position))
            .count() as u32,
    }
}

/// The full score modifier's count: how many of the document's windows hold both.
pub(crate) fn shared_windows(first: &[u32], second: &[u32], width: u32, length: u32) -> u32 {
    let last_start = length.saturating_sub(width);
    let mut start = 0;
    let mut count = 0;
    let next =
        |positions: &[u32], start: u32| positions.get(positions.partition_point(|&position| position < start)).copied();
    // The nearest pair from `start` on stays the same until the window leaves the earlier of the two.
    while let (Some(a), Some(b), true) = (next(first, start), next(second, start), start <= last_start) {
        let from = start.max(a.max(b).saturating_sub(width - 1));
        let to = a.min(b).min(last_start);
        count += (to + 1).saturating_sub(from);
        start = to + 1;
    }
    count
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(2000))]

        #[test]
        fn the_modifiers_counts_agree_with_a_scan(text in prop::collection::vec(0..4u8, 1..20), width in 1..8u32) {
            let positions = |word| (0..).zip(&text).filter(|(_, other)| **other == word).map(|(at, _)| at).collect::<Vec<u32>>();
            let first = positions(0);
            let second = positions(1);
            let length = text.len() as u32;
            let shared = text.windows((width as usize).min(text.len())).filter(|window| window.contains(&0) && window.contains(&1));
            prop_assert_eq!(shared_windows(&first, &second, width, length), shared.count() as u32);
            let following = text.windows(width as usize).filter(|window| window[0] == 0 && window.contains(&1)).count() as u32;
            let is_single_pair = matches!((&first[..], &second[..]), (&[a], &[b]) if a < b && b - a < width);
            prop_assert_eq!(following_pairs(&first, &second, width, length), if is_single_pair { 1 } else { following });
        }
    }
}
