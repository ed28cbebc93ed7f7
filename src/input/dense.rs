//! What any dense vector must be, wherever it comes from.

use super::Object;
use super::json::Framing;

/// The keys that hold a record's dense vector, where they have an array of numbers.
pub(crate) const KEYS: [&str; 4] = ["vector", "embedding", "doc_vec", "query_vec"];
pub(crate) const MAX_DIMENSIONS: usize = 8192;
/// Bounds on scores are in single precision, and must not overflow.
const LARGEST: f32 = 1e15;

pub(crate) fn check_dimensions(count: usize) -> Result<(), String> {
    if (1..=MAX_DIMENSIONS).contains(&count) {
        return Ok(());
    }
    Err(format!("a vector has {count} dimensions; it must have from 1 to {MAX_DIMENSIONS}"))
}

pub(crate) fn check_values(vector: &[f32]) -> Result<(), String> {
    let is_fit = |value: &f32| value.abs() <= LARGEST;
    // Without an early exit, this is done many at a time.
    if vector.iter().fold(true, |all, value| all & is_fit(value)) {
        return Ok(());
    }
    let place = vector.iter().take_while(|value| is_fit(value)).count();
    Err(format!("the vector has {:e} at dimension {place}; give numbers within {LARGEST:e}", vector[place]))
}

/// Fails unless a vector could be set against an index's.
pub(crate) fn check(vector: &[f32], dimensions: usize) -> Result<(), String> {
    if vector.len() != dimensions {
        return Err(format!(
            "the vector has {} dimensions, and the index's have {dimensions}; make them all with one model",
            vector.len()
        ));
    }
    check_values(vector)
}

/// Scales a vector to a length of 1, unless it is all zeros.
pub(crate) fn normalise(vector: &mut [f32]) {
    let length = vector.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt();
    if length > 0.0 {
        for value in vector {
            *value = (f64::from(*value) / length) as f32;
        }
    }
}

/// The numbers of a JSON array, with NaN for a null.
pub(crate) fn parse(json: &str) -> Option<Vec<f32>> {
    let items: Vec<Option<f64>> = serde_json::from_str(json).ok()?;
    Some(items.into_iter().map(|item| item.map_or(f32::NAN, |number| number as f32)).collect())
}

/// The key and the size of the vector in the first record of some JSON, if it has one under any of `keys`.
pub(crate) fn first_in(head: &str, keys: &[&str]) -> Option<(String, usize)> {
    let first = Framing::of(head).for_each_object(head, false, |_, object| Err(object));
    let Object(members) = first.err()?.ok()?;
    let mut named = members.into_iter().filter(|(name, _)| keys.contains(&&**name));
    named.find_map(|(name, json)| Some((name.into_owned(), parse(json).filter(|own| !own.is_empty())?.len())))
}
