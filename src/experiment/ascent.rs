//! Coordinate ascent (Metzler and Croft, Information Retrieval 10(3), 2007): the weights of a linear model, each in turn
//! moved to where the measure itself is best.

use crate::error::Result;
use crate::parallel::Workers;

/// How far a weight is tried in each direction. The weights' sizes add up to 1.
const STEPS: [f64; 8] = [0.01, 0.03, 0.06, 0.12, 0.25, 0.5, 1.0, 3.0];
const MOST_ROUNDS: usize = 25;
/// A smaller gain is not taken.
const LEAST_GAIN: f64 = 1e-4;

/// Weights are kept as they will be written, so that a run with them has the score that training saw.
fn tidied(weights: Vec<f64>) -> Vec<f64> {
    let total: f64 = weights.iter().map(|weight| weight.abs()).sum();
    weights.into_iter().map(|weight| (weight / total * 1e4).round() / 1e4 + 0.0).collect()
}

fn moves(weights: &[f64], feature: usize) -> Vec<Vec<f64>> {
    let changes = STEPS.into_iter().flat_map(|step| [step, -step]).chain([-weights[feature]]);
    let moved = changes.map(|change| {
        let mut own = weights.to_vec();
        own[feature] += change;
        tidied(own)
    });
    moved.filter(|own| own.iter().all(|weight| weight.is_finite())).collect()
}

/// The weights with the highest `merit` that it finds, starting from the first feature alone and from all alike.
pub(super) fn learn(
    features: usize,
    workers: &Workers,
    merit: impl Fn(&[f64]) -> Result<f64> + Sync,
) -> Result<Vec<f64>> {
    let first_alone = (0..features).map(|feature| f64::from(feature == 0)).collect();
    let mut best = (f64::NEG_INFINITY, Vec::new());
    for mut weights in [first_alone, tidied(vec![1.0; features])] {
        let mut reached = merit(&weights)?;
        for _ in 0..MOST_ROUNDS {
            let before = reached;
            for feature in 0..features {
                let tried = moves(&weights, feature);
                for (own, moved) in workers.map(tried.len(), |number| merit(&tried[number]))?.into_iter().zip(tried) {
                    if own > reached + LEAST_GAIN {
                        reached = own;
                        weights = moved;
                    }
                }
            }
            if reached == before {
                break;
            }
        }
        if reached > best.0 {
            best = (reached, weights);
        }
    }
    Ok(best.1)
}
