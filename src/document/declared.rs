//! A document of a collection, whose schema says what each of its fields is.

use std::borrow::Cow;

use super::catalog::{Catalog, Declared, FieldDefinition, Undeclared, VERSION, ValueKind};
use super::fields::{self, FieldType};
use super::{Document, FieldValue, Fields, ParsedDocument, date_math, escaped_docno};
use crate::codec::varint::put_bytes;
use crate::error::excerpt;

/// The most fields in one document.
pub(crate) const MAX_DOCUMENT_FIELDS: usize = 4096;

/// The value that asks for a random UUID.
const NEW_UUID: &str = "NEW";

fn one_or_list(mut values: Vec<FieldValue>) -> FieldValue {
    if values.len() == 1 { values.swap_remove(0) } else { FieldValue::List(values) }
}

impl Catalog {
    /// The field that a document means by a name. Solr's schemaless mode changes what a query could not name.
    pub(crate) fn field_name<'a>(&self, name: &'a str) -> Cow<'a, str> {
        let is_foreign = |c: char| !(c.is_alphanumeric() || "_-.".contains(c));
        if self.undeclared == Undeclared::Guessed && name.contains(is_foreign) {
            name.replace(is_foreign, "_").into()
        } else {
            name.into()
        }
    }

    fn is_uuid(&self, field: &FieldDefinition) -> bool {
        self.types.get(&field.type_name).is_some_and(|own| own.class.ends_with("UUIDField"))
    }

    /// The docno of the document with this id. Solr's ids may have white space, and docnos may not.
    pub(crate) fn docno_of<'a>(&self, id: &'a str) -> Cow<'a, str> {
        if !self.is_collection() {
            return id.trim().into();
        }
        match self.kind_of(self.unique_key()) {
            Some((FieldType::Int | FieldType::Long, _)) if let Some(number) = fields::whole_number(id) => {
                number.to_string().into()
            }
            _ if id.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'%') => id.into(),
            _ => escaped_docno(id.as_bytes(), &['%', '\u{feff}']).into(),
        }
    }

    /// The id of the document with this docno.
    pub(crate) fn id_of<'a>(&self, docno: &'a str) -> Cow<'a, str> {
        if self.is_collection() {
            percent_encoding::percent_decode_str(docno).decode_utf8_lossy()
        } else {
            docno.into()
        }
    }

    /// One value as it is to be kept: a time or a new UUID is worked out now, so that reading it again later gives the same.
    fn settled<'a>(&self, name: &str, value: &'a FieldValue) -> FieldValue<'a> {
        let FieldValue::Text(text) = value else { return value.clone() };
        if text == NEW_UUID && self.usable(name).is_ok_and(|declared| self.is_uuid(declared.field)) {
            return uuid::Uuid::new_v4().to_string().into();
        }
        let could_be_time = text.starts_with(|c: char| c == 'N' || c.is_ascii_digit());
        let time = match could_be_time.then(|| self.kind_of(name)).flatten() {
            Some((FieldType::Date, _)) if date_math::is_expression(text) => date_math::evaluate(text, date_math::now()),
            Some((FieldType::Date, _)) if self.undeclared == Undeclared::Guessed && !text.ends_with('Z') => {
                date_math::loosely(text)
            }
            _ => None,
        };
        time.map_or_else(|| text.as_ref().into(), |time| time.to_string().into())
    }

    /// A document's fields, with each name once, no nulls, and the schema's defaults. Doing it again changes nothing.
    pub(crate) fn completed<'a>(&'a self, document: &'a Document) -> Result<Fields<'a>, String> {
        if document.fields.len() > MAX_DOCUMENT_FIELDS {
            return Err(format!("it has more than {MAX_DOCUMENT_FIELDS} fields; use fewer, with several values"));
        }
        let guesses = self.undeclared == Undeclared::Guessed;
        let mut fields = Fields::with_capacity(document.fields.len() + 1);
        for (name, value) in &document.fields {
            let name = self.field_name(name);
            let is_given = |item: &&FieldValue| **item != FieldValue::Null && !(guesses && item.text() == Some(""));
            let mut values = value.items().iter().filter(is_given).map(|item| self.settled(&name, item)).peekable();
            let Some(first) = values.next() else { continue };
            let value =
                if values.peek().is_none() { first } else { one_or_list([first].into_iter().chain(values).collect()) };
            if value.items().iter().any(|item| item.text().is_none()) {
                return Err(format!("the field {} nests, as child documents do; give plain values", excerpt(&name)));
            }
            match fields.iter_mut().find(|(own, _)| *own == name) {
                Some((_, earlier)) => *earlier = FieldValue::List([earlier.items(), value.items()].concat()),
                None => fields.push((name, value)),
            }
        }
        for (name, field) in self.fields.iter().filter(|(_, field)| field.default.is_some() || field.is_required) {
            if fields.iter().any(|(own, _)| own == name) {
                continue;
            }
            let given = if name == self.unique_key() { document.docno.as_deref() } else { None };
            let Some(default) = given.or(field.default.as_deref()) else {
                return Err(format!("it lacks the required field {}; give every document one", excerpt(name)));
            };
            fields.push((name.into(), self.settled(name, &default.into()).into_owned()));
        }
        Ok(fields)
    }

    /// Gives a document its [completed](Self::completed) fields, if reading it at another time could give others.
    pub(crate) fn settle(&self, document: &mut Document<'static>) -> Result<(), String> {
        let varies = |value: &FieldValue| {
            value.items().iter().any(|item| item.text().is_some_and(|text| text.starts_with("NOW") || text == NEW_UUID))
        };
        if document.fields.iter().any(|(_, value)| varies(value))
            || self.fields.values().any(|field| field.default.is_some())
        {
            *document = Document { docno: document.docno.clone(), fields: self.completed(document)? }.into_owned();
        }
        Ok(())
    }

    /// Fills in the text, the field terms and the kept fields of a document. Returns its docno.
    pub(crate) fn parse(&self, document: &Document, parsed: &mut ParsedDocument) -> Result<String, String> {
        let fields = self.completed(document)?;
        let mut parser = DeclaredParser { catalog: self, parsed, keys: Vec::new(), filled: Vec::new() };
        let mut json = Vec::with_capacity(document.size() + 2 * fields.len());
        let mut docno = String::new();
        json.push(b'{');
        for (name, value) in &fields {
            if name.is_empty() || name.contains(char::is_control) {
                return Err(format!("the field name '{}' is empty or unprintable; rename it", excerpt(name)));
            }
            let declared = self.usable(name)?;
            let is_copied = parser.add_copies(name, value)?;
            if !(declared.field.is_stored || declared.field.is_indexed || is_copied || name == VERSION) {
                continue;
            }
            fields::begin_member(&mut json, name, declared.field.is_multivalued);
            for (place, text) in value.items().iter().filter_map(as_written).enumerate() {
                if place > 0 {
                    json.push(b',');
                }
                parser.add(name, declared, text, Some(&mut json))?;
            }
            if declared.field.is_multivalued {
                json.push(b']');
            }
            if name == self.unique_key() {
                docno = self.docno_of(value.text().unwrap_or_default()).into();
            }
            if self.feeds_text(name) {
                for text in value.items().iter().filter_map(as_written) {
                    parser.parsed.push_apart_from_fields(text);
                }
            }
        }
        json.push(b'}');
        let keys = parser.keys;
        put_bytes(&mut parsed.kept, &json);
        parsed.kept.extend_from_slice(&keys);
        Ok(docno)
    }
}

fn as_written<'a>(value: &'a FieldValue) -> Option<&'a str> {
    match value {
        FieldValue::Number(digits) => Some(digits),
        other => other.text(),
    }
}

struct DeclaredParser<'a> {
    catalog: &'a Catalog,
    parsed: &'a mut ParsedDocument,
    keys: Vec<u8>,
    /// The fields that take one value, and have it.
    filled: Vec<u64>,
}

impl DeclaredParser<'_> {
    /// Indexes one value, and if there is `json`, appends it there as it is kept.
    fn add(&mut self, name: &str, declared: Declared, text: &str, json: Option<&mut Vec<u8>>) -> Result<(), String> {
        if !declared.field.is_multivalued {
            let mark = std::hash::BuildHasher::hash_one(&foldhash::quality::FixedState::default(), name);
            if self.filled.contains(&mark) {
                return Err(format!(
                    "the field {} takes one value, and has several; make it multiValued",
                    excerpt(name)
                ));
            }
            self.filled.push(mark);
        }
        let ValueKind::Plain(kind) = declared.kind else {
            if declared.field.is_indexed {
                self.parsed.push_field(name, text);
            }
            if let Some(json) = json {
                fields::put_json(json, &text);
            }
            return Ok(());
        };
        let value = self.catalog.typed_value(*kind, name, text)?;
        if *kind == FieldType::Exact
            && self.catalog.is_uuid(declared.field)
            && text.parse::<uuid::fmt::Hyphenated>().is_err()
        {
            return Err(format!("the field {} takes a UUID or NEW, not '{}'", excerpt(name), excerpt(text)));
        }
        // Docnos have an index of their own, which holds them as strings.
        let is_docno = name == self.catalog.unique_key() && *kind == FieldType::Exact;
        if declared.field.is_indexed && !is_docno && name != VERSION {
            put_bytes(&mut self.keys, &value.key);
        }
        if let Some(json) = json {
            fields::put_json(json, &value.stored);
        }
        Ok(())
    }

    /// Returns whether there are any.
    fn add_copies(&mut self, name: &str, value: &FieldValue) -> Result<bool, String> {
        let mut is_copied = false;
        for copy in &self.catalog.copies {
            let Some(destination) = copy.destination_of(name) else { continue };
            let declared = self.catalog.usable(&destination)?;
            for text in value.items().iter().filter_map(as_written) {
                self.add(&destination, declared, copy.copied(text), None)?;
            }
            is_copied = true;
        }
        Ok(is_copied)
    }
}
