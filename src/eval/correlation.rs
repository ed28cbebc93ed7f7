//! Correlations between pairs of values. There is none if either side is constant, as it is with fewer than two pairs.

use super::binary::{ratio, total};

/// Pearson's r.
pub(crate) fn pearson(pairs: &[(f64, f64)]) -> Option<f64> {
    let &(first_x, first_y) = pairs.first()?;
    if pairs.iter().all(|&(x, _)| x == first_x) || pairs.iter().all(|&(_, y)| y == first_y) {
        return None;
    }
    let mean_x = ratio(total(pairs.iter().map(|&(x, _)| x)), pairs.len());
    let mean_y = ratio(total(pairs.iter().map(|&(_, y)| y)), pairs.len());
    let products = total(pairs.iter().map(|(x, y)| (x - mean_x) * (y - mean_y)));
    let squares_x = total(pairs.iter().map(|(x, _)| (x - mean_x).powi(2)));
    let squares_y = total(pairs.iter().map(|(_, y)| (y - mean_y).powi(2)));
    Some((products / squares_x.sqrt() / squares_y.sqrt()).clamp(-1.0, 1.0))
}

/// Spearman's rho. Equal values share the mean of their ranks.
pub(crate) fn spearman(pairs: &[(f64, f64)]) -> Option<f64> {
    let (xs, ys): (Vec<f64>, Vec<f64>) = pairs.iter().copied().unzip();
    pearson(&Vec::from_iter(mean_ranks(&xs).into_iter().zip(mean_ranks(&ys))))
}

fn mean_ranks(values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..values.len()).collect();
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    let mut ranks = vec![0.0; values.len()];
    let mut passed = 0;
    for tied in order.chunk_by(|&a, &b| values[a] == values[b]) {
        for &place in tied {
            ranks[place] = passed as f64 + (tied.len() + 1) as f64 / 2.0;
        }
        passed += tied.len();
    }
    ranks
}

/// Kendall's tau-b, which allows for ties. It takes n log n steps, by Knight's method (JASA 1966).
pub(crate) fn kendall(pairs: &[(f64, f64)]) -> Option<f64> {
    // Adding zero makes -0 sort with 0.
    let mut pairs: Vec<(f64, f64)> = pairs.iter().map(|(x, y)| (x + 0.0, y + 0.0)).collect();
    pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let tied_in_x = ties(&pairs, |a, b| a.0 == b.0);
    let tied_in_both = ties(&pairs, |a, b| a == b);
    let mut ys: Vec<f64> = pairs.iter().map(|&(_, y)| y).collect();
    let discordant = sort_counting_inversions(&mut ys);
    let tied_in_y = ties(&ys, |a, b| a == b);

    let all = ways_to_pick_two(pairs.len());
    if tied_in_x == all || tied_in_y == all {
        return None;
    }
    let concordant = all + tied_in_both - tied_in_x - tied_in_y - discordant;
    let scale = ((all - tied_in_x) as f64 * (all - tied_in_y) as f64).sqrt();
    Some((concordant as f64 - discordant as f64) / scale)
}

fn ways_to_pick_two(count: usize) -> u64 {
    count as u64 * (count as u64).saturating_sub(1) / 2
}

/// In how many ways two of some sorted values tie.
fn ties<T>(sorted: &[T], is_tied: impl Fn(&T, &T) -> bool) -> u64 {
    sorted.chunk_by(is_tied).map(|tied| ways_to_pick_two(tied.len())).sum()
}

/// A merge sort. It returns how many times a higher value came before a lower one.
fn sort_counting_inversions(values: &mut [f64]) -> u64 {
    if values.len() < 2 {
        return 0;
    }
    let (left, right) = values.split_at_mut(values.len() / 2);
    let mut inversions = sort_counting_inversions(left) + sort_counting_inversions(right);
    let mut merged = Vec::with_capacity(left.len() + right.len());
    let mut taken = 0;
    for &value in &*right {
        while taken < left.len() && left[taken] <= value {
            merged.push(left[taken]);
            taken += 1;
        }
        inversions += (left.len() - taken) as u64;
        merged.push(value);
    }
    merged.extend(&left[taken..]);
    values.copy_from_slice(&merged);
    inversions
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    fn kendall_pair_by_pair(pairs: &[(f64, f64)]) -> Option<f64> {
        let sign = |difference: f64| if difference == 0.0 { 0.0 } else { difference.signum() };
        let mut agreement = 0.0;
        let mut untied_x = 0.0;
        let mut untied_y = 0.0;
        for (place, a) in pairs.iter().enumerate() {
            for b in &pairs[..place] {
                agreement += sign(a.0 - b.0) * sign(a.1 - b.1);
                untied_x += f64::from(a.0 != b.0);
                untied_y += f64::from(a.1 != b.1);
            }
        }
        (untied_x * untied_y > 0.0).then(|| agreement / (untied_x * untied_y).sqrt())
    }

    proptest! {
        #![proptest_config(crate::seeded(300))]

        #[test]
        fn sorting_gives_the_tau_that_counting_every_pair_does(drawn in prop::collection::vec((-3..4i32, -3..4i32), 0..40)) {
            let pairs = Vec::from_iter(drawn.into_iter().map(|(x, y)| (f64::from(x), f64::from(y))));
            prop_assert_eq!(super::kendall(&pairs), kendall_pair_by_pair(&pairs));
        }
    }
}
