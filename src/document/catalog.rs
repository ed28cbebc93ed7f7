//! The fields that an index declares, as Solr's schema does: their types, and what is made of a name that it lacks.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ParsedDocument;
use super::fields::{self, FieldType};
use crate::analysis::{Analysis, Analyzer};
use crate::error::{Error, excerpt};

/// The field in which a server numbers the versions of a document.
pub(crate) const VERSION: &str = "_version_";
/// Solr's name for all the text of a document.
pub(crate) const ALL_TEXT: &str = "_text_";
/// The field that says which row of a database a document came from, as `scope/key`.
pub(crate) const ROW_FIELD: &str = "_row_s";
/// The field that says which load of the table was the latest when a document was made.
pub(crate) const LOAD_FIELD: &str = "_load_s";

/// The most fields that a schema declares. Each is in the manifest, which every commit writes.
const MAX_FIELDS: usize = 10_000;

/// What becomes of a field that is not declared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Undeclared {
    /// Its suffix types it, or else each of its values does. The index is no collection.
    #[default]
    Untyped,
    /// Its first values fix its type, as in Solr's schemaless mode.
    Guessed,
    Refused,
}

/// How a field's text becomes its own terms.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "SavedAnalysis", into = "SavedAnalysis")]
pub(crate) struct TextAnalysis {
    /// It gives an empty term for a word that it drops, so that phrases see the gap.
    pub(crate) analyzer: Arc<Analyzer>,
    /// What a token of a query stands for, before the term filters. An empty list is for a rule of several words.
    pub(crate) synonyms: BTreeMap<String, Vec<String>>,
    /// The positions between one value and the next.
    pub(crate) gap: u32,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedAnalysis {
    pub(crate) analysis: Analysis,
    pub(crate) synonyms: BTreeMap<String, Vec<String>>,
    pub(crate) gap: u32,
}

impl TryFrom<SavedAnalysis> for TextAnalysis {
    type Error = Error;

    fn try_from(SavedAnalysis { analysis, synonyms, gap }: SavedAnalysis) -> Result<Self, Error> {
        Ok(Self { analyzer: Arc::new(Analyzer::new(analysis)?.marking_gaps()), synonyms, gap })
    }
}

impl From<TextAnalysis> for SavedAnalysis {
    fn from(TextAnalysis { analyzer, synonyms, gap }: TextAnalysis) -> Self {
        Self { analysis: analyzer.analysis().clone(), synonyms, gap }
    }
}

impl PartialEq for TextAnalysis {
    fn eq(&self, other: &Self) -> bool {
        self.analyzer.analysis() == other.analyzer.analysis()
            && self.synonyms == other.synonyms
            && self.gap == other.gap
    }
}

impl Eq for TextAnalysis {}

impl std::fmt::Debug for TextAnalysis {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.analyzer.analysis().fmt(out)
    }
}

/// What the values of a type are.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum ValueKind {
    Plain(FieldType),
    Text(TextAnalysis),
    /// Each value types itself, as in a field that is not declared.
    Untyped,
    /// The schema has the type, and this is why no document can use it.
    Refused(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct TypeDefinition {
    /// Solr's class, such as `solr.StrField`.
    pub(crate) class: String,
    pub(crate) kind: ValueKind,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct FieldDefinition {
    pub(crate) type_name: String,
    pub(crate) is_multivalued: bool,
    /// Whether it is returned. Its values are kept all the same, so that an atomic update loses none.
    pub(crate) is_stored: bool,
    pub(crate) is_indexed: bool,
    pub(crate) is_required: bool,
    pub(crate) default: Option<String>,
}

impl FieldDefinition {
    /// One that is stored and indexed.
    pub(crate) fn of_type(type_name: &str, is_multivalued: bool) -> Self {
        Self { type_name: type_name.into(), is_multivalued, is_stored: true, is_indexed: true, ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct CopyField {
    pub(crate) source: String,
    pub(crate) destination: String,
    /// The most characters to copy, or 0 for all.
    pub(crate) max_chars: usize,
}

/// A field, with its type.
#[derive(Clone, Copy)]
pub(crate) struct Declared<'a> {
    pub(crate) field: &'a FieldDefinition,
    pub(crate) kind: &'a ValueKind,
}

/// The default declares nothing, and leaves all to suffixes and values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Catalog {
    pub(crate) undeclared: Undeclared,
    /// Outside a collection: how each field of text gets terms of its own, if it does.
    pub(crate) untyped_text: Option<TextAnalysis>,
    /// Without one, it is `id`.
    pub(crate) unique_key: Option<String>,
    /// The field of words that name none. Without one, they are looked for in all the text.
    pub(crate) default_field: Option<String>,
    /// Whether a query's clauses are required, unless it says otherwise.
    pub(crate) requires_all: bool,
    pub(crate) types: BTreeMap<String, TypeDefinition>,
    pub(crate) fields: BTreeMap<String, FieldDefinition>,
    /// Patterns such as `*_i`, the longest first.
    pub(crate) dynamic_fields: Vec<(String, FieldDefinition)>,
    pub(crate) copies: Vec<CopyField>,
    /// For each field that a table's column has filled, the types that the column has had, as Spark names them.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) column_types: BTreeMap<String, BTreeSet<String>>,
}

/// What the `*` of a pattern stands for in a name. A pattern without one matches only itself.
pub(crate) fn starred<'a>(pattern: &str, name: &'a str) -> Option<&'a str> {
    match (pattern.strip_prefix('*'), pattern.strip_suffix('*')) {
        (Some(ending), _) => name.strip_suffix(ending),
        (_, Some(start)) => name.strip_prefix(start),
        _ => (pattern == name).then_some(name),
    }
}

impl CopyField {
    /// Where it copies a field to, if it does.
    pub(crate) fn destination_of(&self, name: &str) -> Option<String> {
        let part = starred(&self.source, name).filter(|_| ![VERSION, ROW_FIELD, LOAD_FIELD].contains(&name))?;
        Some(self.destination.replacen('*', part, 1))
    }

    pub(crate) fn copied<'a>(&self, text: &'a str) -> &'a str {
        let end = text.char_indices().nth(self.max_chars).filter(|_| self.max_chars > 0);
        end.map_or(text, |(end, _)| &text[..end])
    }
}

impl Catalog {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether fields are typed and searched by Solr's rules.
    pub(crate) fn is_collection(&self) -> bool {
        self.undeclared != Undeclared::Untyped
    }

    pub(crate) fn has_field_terms(&self) -> bool {
        self.is_collection() || self.untyped_text.is_some()
    }

    pub(crate) fn unique_key(&self) -> &str {
        self.unique_key.as_deref().unwrap_or("id")
    }

    pub(crate) fn field(&self, name: &str) -> Option<Declared<'_>> {
        // The last bytes rule out most patterns.
        let could_match = |pattern: &str| [Some(b'*'), name.bytes().last()].contains(&pattern.bytes().last());
        let dynamic =
            || self.dynamic_fields.iter().find(|(pattern, _)| could_match(pattern) && starred(pattern, name).is_some());
        let field = self.fields.get(name).or_else(|| dynamic().map(|(_, field)| field))?;
        Some(Declared { field, kind: &self.types.get(&field.type_name)?.kind })
    }

    /// A field that documents and queries can use, or why this is none.
    pub(crate) fn usable(&self, name: &str) -> Result<Declared<'_>, String> {
        match self.field(name) {
            Some(Declared { kind: ValueKind::Refused(reason), .. }) => {
                Err(format!("the field {} cannot be used: {reason}", excerpt(name)))
            }
            Some(declared) => Ok(declared),
            None if self.undeclared == Undeclared::Guessed => {
                Err(format!("undefined field {}: no document has had it; mend the name", excerpt(name)))
            }
            None => Err(format!("undefined field {}: the schema lacks it; mend the name, or add it", excerpt(name))),
        }
    }

    /// The type of a field that is not text, and whether it may have several values.
    pub(crate) fn kind_of(&self, name: &str) -> Option<(FieldType, bool)> {
        match self.field(name) {
            Some(Declared { field, kind: ValueKind::Plain(kind) }) => Some((*kind, field.is_multivalued)),
            _ if self.is_collection() => None,
            _ => fields::suffix_kind(name),
        }
    }

    /// Whether even one value of a field is returned as a list.
    pub(crate) fn is_multivalued(&self, name: &str) -> bool {
        match self.field(name) {
            Some(declared) => declared.field.is_multivalued,
            None => name.ends_with("_txt") || self.kind_of(name).is_some_and(|(_, is_multiple)| is_multiple),
        }
    }

    /// How the text of a field becomes its own terms, if it does.
    pub(crate) fn text_of(&self, name: &str) -> Option<&TextAnalysis> {
        match self.field(name) {
            Some(Declared { kind: ValueKind::Text(text), .. }) => Some(text),
            _ => self.untyped_text.as_ref(),
        }
    }

    /// Calls `emit` with the field, the word and the position of each term that belongs to one field of a document.
    /// It is the plain twin of the indexer's `FieldInverter`.
    pub(crate) fn for_each_field_term(&self, document: &ParsedDocument, mut emit: impl FnMut(&str, &str, u32)) {
        let mut next_positions = BTreeMap::<&str, u32>::new();
        for (name, text) in document.field_values() {
            let Some(analysis) = self.text_of(name) else { continue };
            let position = next_positions.entry(name).or_default();
            analysis.analyzer.for_each_term(text, |word| {
                if !word.is_empty() {
                    emit(name, word, *position);
                }
                *position = position.saturating_add(1);
            });
            *position = position.saturating_add(analysis.gap);
        }
    }

    /// Whether a collection's field is among all the text: it is text, or is copied to a field that is.
    pub(crate) fn feeds_text(&self, name: &str) -> bool {
        let is_text = |name: &str| {
            self.field(name).is_some_and(|own| own.field.is_indexed && matches!(own.kind, ValueKind::Text(_)))
        };
        is_text(name) || self.copies.iter().filter_map(|copy| copy.destination_of(name)).any(|name| is_text(&name))
    }

    /// Adds a field.
    pub(crate) fn declare(&mut self, name: &str, field: FieldDefinition) -> Result<(), String> {
        if self.fields.len() >= MAX_FIELDS {
            return Err(format!("a schema has at most {MAX_FIELDS} fields; use dynamic ones, such as *_s"));
        }
        self.fields.insert(name.into(), field);
        Ok(())
    }

    /// Takes in the fields that another has declared since the two were the same. Otherwise says how they differ.
    pub(crate) fn absorb(&mut self, other: &Self) -> Result<(), String> {
        let rules = |own: &Self| (own.undeclared, own.unique_key.clone(), own.dynamic_fields.clone());
        if rules(self) != rules(other) {
            return Err("their schema".into());
        }
        if self.untyped_text.is_some() && self.untyped_text != other.untyped_text {
            return Err("having no terms of their own for each field".into());
        }
        for (name, definition) in &other.types {
            if self.types.entry(name.clone()).or_insert_with(|| definition.clone()) != definition {
                return Err(format!("their type {}", excerpt(name)));
            }
        }
        let copies_of =
            |own: &Self, name: &str| Vec::from_iter(own.copies.iter().filter(|copy| copy.source == name).cloned());
        for (name, definition) in &other.fields {
            match self.fields.get(name) {
                Some(own) if own == definition => {}
                None if self.field(name).is_none() && self.undeclared != Undeclared::Refused => {
                    self.declare(name, definition.clone())?;
                    self.copies.extend(copies_of(other, name));
                }
                _ => return Err(format!("their field {}", excerpt(name))),
            }
        }
        let applies = |copy: &&CopyField| copy.source.contains('*') || other.field(&copy.source).is_some();
        let is_lacking = |copy: &CopyField| !other.copies.contains(copy);
        if self.copies.iter().filter(applies).any(is_lacking)
            || other.copies.iter().any(|copy| !self.copies.contains(copy))
        {
            return Err("their copyField rules".into());
        }
        for (name, types) in &other.column_types {
            self.column_types.entry(name.clone()).or_default().extend(types.iter().cloned());
        }
        Ok(())
    }
}
