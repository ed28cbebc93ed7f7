//! Learned sparse vectors: JSON records whose `vector` gives each term a weight.
//!
//! A weight is multiplied by the index's scale, rounded, and stored as the term's frequency.

use std::borrow::Cow;

use super::FieldValue;
use super::parsed::ParsedDocument;
use crate::analysis::MAX_TOKEN_BYTES;
use crate::error::{Cure, Problem, Setting, excerpt, problem};
use crate::input::Object;
use crate::input::json::Framing;

pub(crate) const KEY: &str = "vector";
const FRACTIONAL_SCALE: u32 = 1000;

const NOT_A_VECTOR: &str = "a vector must be an object of terms and their weights";

fn weight_of(term: &str, value: &FieldValue) -> Result<f64, String> {
    let weight = match value {
        FieldValue::Number(digits) => digits.parse::<f64>().ok(),
        _ => None,
    };
    weight.filter(|weight| *weight >= 0.0 && weight.is_finite()).ok_or_else(|| {
        let shown = excerpt(&value.to_json());
        format!("the weight of '{}' is {shown}; it must be a number of 0 or more", excerpt(term))
    })
}

/// The terms and weights of a JSON object.
pub(crate) fn term_weights(object: &str) -> Result<Vec<(Cow<'_, str>, f64)>, String> {
    let Object(members) = Object::parse(object).map_err(|_| NOT_A_VECTOR)?;
    let mut weights = Vec::with_capacity(members.len());
    for (term, json) in members {
        let weight = weight_of(&term, &FieldValue::parse(json, false, 0)?)?;
        weights.push((term, weight));
    }
    Ok(weights)
}

/// The scale that suits the vectors at the start of a file, if it has any.
pub(crate) fn scale_for(head: &str) -> Option<u32> {
    let mut scale = None;
    // The first record that is no vector ends the search.
    let _ = Framing::of(head).for_each_object(head, false, |_, object| {
        let Object(members) = object?;
        let (_, vector) = members.into_iter().find(|(name, _)| name == KEY).ok_or("it has no vector")?;
        let is_whole = term_weights(vector)?.iter().all(|(_, weight)| weight.fract() == 0.0);
        scale = scale.max(Some(if is_whole { 1 } else { FRACTIONAL_SCALE }));
        Ok::<(), String>(())
    });
    scale
}

/// Adds a record's vector to `document`.
pub(crate) fn add(vector: Option<&FieldValue>, scale: u32, document: &mut ParsedDocument) -> Result<(), Problem> {
    let FieldValue::Object(members) = vector.ok_or("this record has no vector, as the others have; add one")? else {
        return Err(NOT_A_VECTOR.into());
    };
    let mut length = 0.0;
    for (term, value) in members {
        let weight = weight_of(term, value)?;
        let scaled = (weight * f64::from(scale)).round();
        length += scaled;
        if scale == 1 && scaled != weight {
            let cure = Cure::Set(Setting::VectorScale, FRACTIONAL_SCALE.to_string());
            return Err(problem![format!("the weight {weight} is not a whole number; "), cure]);
        }
        if length > f64::from(i32::MAX) {
            let fact = format!("this vector's weights, times {scale}, add up to more than 2^31");
            return Err(problem![fact, "; lower ", Setting::VectorScale]);
        }
        if !(1..=MAX_TOKEN_BYTES).contains(&term.len()) {
            return Err(format!("the term '{}' must have from 1 to {MAX_TOKEN_BYTES} bytes", excerpt(term)).into());
        }
        document.push_weight(term, scaled as u32);
    }
    Ok(())
}
