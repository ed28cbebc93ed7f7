//! Solr's schemaless mode: a new field's type is fixed by the values that it first has.

use std::collections::BTreeMap;

use super::catalog::{Catalog, CopyField, FieldDefinition, Undeclared};
use super::{Document, FieldValue, date_math};

/// How much of a text is copied to `NAME_str`, for sorting and counting.
const COPIED_CHARS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Guess {
    Flag,
    Whole,
    /// A whole number whose last digits a real one would lose.
    Long,
    Real,
    Time,
    Text,
}

impl Guess {
    fn of(value: &FieldValue) -> Option<Self> {
        let text = match value {
            FieldValue::Flag(_) => return Some(Self::Flag),
            FieldValue::Number(text) | FieldValue::Text(text) => text,
            _ => return None,
        };
        let digits = text.trim_start_matches('-');
        // Solr would make 2139 of the code 02139.
        let is_code = digits.starts_with('0') && digits[1..].starts_with(|c: char| c.is_ascii_digit());
        let is_whole = digits.bytes().all(|byte| byte.is_ascii_digit());
        let is_number = !is_code && digits.starts_with(|c: char| c.is_ascii_digit());
        Some(if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") {
            Self::Flag
        } else if is_number && let Ok(number) = text.parse::<i64>() {
            if number.unsigned_abs() >> f64::MANTISSA_DIGITS == 0 { Self::Whole } else { Self::Long }
        } else if is_number && !is_whole && text.parse::<f64>().is_ok_and(f64::is_finite) {
            Self::Real
        } else if date_math::loosely(text).is_some() {
            Self::Time
        } else {
            Self::Text
        })
    }

    /// The type that holds the values of both.
    fn widened(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Whole, Self::Real) | (Self::Real, Self::Whole) => Self::Real,
            (Self::Whole, Self::Long) | (Self::Long, Self::Whole) => Self::Long,
            _ => Self::Text,
        }
    }

    fn type_name(self) -> &'static str {
        match self {
            Self::Flag => "booleans",
            Self::Whole | Self::Long => "plongs",
            Self::Real => "pdoubles",
            Self::Time => "pdates",
            Self::Text => "text_general",
        }
    }
}

/// The fields that some documents have and a schema lacks, each with a type that holds all of its values.
#[derive(Default)]
pub(crate) struct NewFields(BTreeMap<String, Guess>);

impl NewFields {
    /// There are none unless the schema guesses. A document that is bad has none.
    pub(crate) fn of(catalog: &Catalog, document: &Document) -> Self {
        let mut found = Self::default();
        if catalog.undeclared != Undeclared::Guessed
            || document.fields.iter().all(|(name, _)| catalog.field(name).is_some())
        {
            return found;
        }
        for (name, value) in catalog.completed(document).unwrap_or_default() {
            if catalog.field(&name).is_none() {
                for guess in value.items().iter().filter_map(Guess::of) {
                    found.note(&name, guess);
                }
            }
        }
        found
    }

    fn note(&mut self, name: &str, guess: Guess) {
        self.0.entry(name.into()).and_modify(|known| *known = known.widened(guess)).or_insert(guess);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn extend(&mut self, more: Self) {
        for (name, guess) in more.0 {
            self.note(&name, guess);
        }
    }

    /// Declares those that a schema still lacks.
    pub(crate) fn add_to(&self, catalog: &mut Catalog) -> Result<(), String> {
        for (name, guess) in &self.0 {
            if catalog.field(name).is_some() {
                continue;
            }
            catalog.declare(name, FieldDefinition::of_type(guess.type_name(), true))?;
            if *guess == Guess::Text {
                catalog.copy_to_string(name);
            }
        }
        Ok(())
    }
}

impl Catalog {
    /// Has the start of a new field of text copied to `NAME_str`, if the schema has such fields.
    pub(crate) fn copy_to_string(&mut self, name: &str) {
        let destination = format!("{name}_str");
        if self.field(&destination).is_some() {
            self.copies.push(CopyField { source: name.into(), destination, max_chars: COPIED_CHARS });
        }
    }
}
