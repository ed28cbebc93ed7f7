//! A document as programs hand it to the indexer: named values.

pub(crate) mod catalog;
pub(crate) mod date_math;
mod declared;
mod docno;
pub(crate) mod field_terms;
pub(crate) mod fields;
mod guess;
mod parsed;
pub(crate) mod vectors;

use std::borrow::Cow;

pub(crate) use declared::MAX_DOCUMENT_FIELDS;
pub(crate) use docno::{docno_fault, escaped_docno};
pub(crate) use guess::NewFields;
pub(crate) use parsed::ParsedDocument;
use serde_json::json;
use serde_json::value::RawValue;

use crate::input::{Object, scalar};

/// How deep values may nest. Real records nest a few levels.
const MAX_DEPTH: usize = 64;

/// Named values, in order. The index's [`Schema`](crate::schema::Schema) says which of them are indexed and stored.
///
/// ```
/// use patterdale::Document;
///
/// let built = Document::default().with("id", "d1").with("text", "red fish").with("year_i", 1960);
/// assert_eq!(built, Document::from_json(r#"{"id": "d1", "text": "red fish", "year_i": 1960}"#).unwrap());
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Document<'a> {
    /// The name that runs give it. Without one, the schema says which field has it.
    pub docno: Option<String>,
    /// The fields.
    pub fields: Vec<(Cow<'a, str>, FieldValue<'a>)>,
}

/// Names, each with its value.
pub(crate) type Fields<'a> = Vec<(Cow<'a, str>, FieldValue<'a>)>;

/// The value of a field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FieldValue<'a> {
    /// No value.
    Null,
    /// True or false.
    Flag(bool),
    /// A number as JSON writes it, so that a long one keeps every digit.
    Number(Cow<'a, str>),
    /// A string.
    Text(Cow<'a, str>),
    /// Several values.
    List(Vec<FieldValue<'a>>),
    /// Fields within the field, or the terms and weights of a sparse vector.
    Object(Vec<(Cow<'a, str>, FieldValue<'a>)>),
}

impl<'a> Document<'a> {
    /// This document with one more field.
    pub fn with(mut self, name: impl Into<Cow<'a, str>>, value: impl Into<FieldValue<'a>>) -> Self {
        self.fields.push((name.into(), value.into()));
        self
    }

    /// The document that a JSON object stands for, or what is wrong with the object.
    pub fn from_json(object: &'a str) -> Result<Self, String> {
        Self::from_object(Object::parse(object)?, |_| true)
    }

    /// Objects inside a field are left empty unless `looks_inside` accepts its name, which spares parsing them.
    #[inline]
    pub(crate) fn from_object(object: Object<'a>, mut looks_inside: impl FnMut(&str) -> bool) -> Result<Self, String> {
        let mut fields = Vec::with_capacity(object.0.len());
        for (name, json) in object.0 {
            let reads_objects = json.starts_with(['{', '[']) && looks_inside(&name);
            fields.push((name, FieldValue::parse(json, reads_objects, 0)?));
        }
        Ok(Self { docno: None, fields })
    }

    /// The value of the first field with this name.
    pub(crate) fn get(&self, name: &str) -> Option<&FieldValue<'a>> {
        self.fields.iter().find(|(own, _)| own == name).map(|(_, value)| value)
    }

    /// A copy that borrows nothing.
    pub fn into_owned(self) -> Document<'static> {
        Document { docno: self.docno, fields: owned_fields(self.fields) }
    }

    /// The fields as one line of JSON.
    pub(crate) fn to_json(&self) -> String {
        json_text(self.size() + 4 * self.fields.len(), |json| put_object(json, &self.fields))
    }

    /// About how many bytes it holds.
    pub(crate) fn size(&self) -> usize {
        fields_size(&self.fields)
    }
}

fn owned_fields(fields: Fields) -> Fields<'static> {
    fields.into_iter().map(|(name, value)| (name.into_owned().into(), value.into_owned())).collect()
}

fn put_object(json: &mut Vec<u8>, members: &Fields) {
    json.push(b'{');
    for (place, (name, value)) in members.iter().enumerate() {
        if place > 0 {
            json.push(b',');
        }
        fields::put_json(json, name);
        json.push(b':');
        value.put_json(json);
    }
    json.push(b'}');
}

fn json_text(capacity: usize, put: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut json = Vec::with_capacity(capacity);
    put(&mut json);
    String::from_utf8(json).expect("it is made of strings")
}

fn fields_size(fields: &Fields) -> usize {
    fields.iter().map(|(name, value)| name.len() + value.size()).sum()
}

impl<'a> FieldValue<'a> {
    /// `json` must be one well-formed value.
    #[inline]
    pub(crate) fn parse(json: &'a str, reads_objects: bool, depth: usize) -> Result<Self, String> {
        Ok(match json.as_bytes()[0] {
            b'"' => Self::Text(scalar(json).unwrap_or_default()),
            b'{' if !reads_objects => Self::Object(Vec::new()),
            b'[' | b'{' if depth == MAX_DEPTH => return Err(format!("this record nests more than {MAX_DEPTH} deep")),
            b'[' => {
                let items: Vec<&RawValue> = serde_json::from_str(json).map_err(|cause| cause.to_string())?;
                let items = items.into_iter().map(|item| Self::parse(item.get(), reads_objects, depth + 1));
                Self::List(items.collect::<Result<_, _>>()?)
            }
            b'{' => {
                let mut fields = Vec::new();
                for (name, member) in Object::parse(json)?.0 {
                    fields.push((name, Self::parse(member, true, depth + 1)?));
                }
                Self::Object(fields)
            }
            b'n' => Self::Null,
            b't' => Self::Flag(true),
            b'f' => Self::Flag(false),
            _ => Self::Number(json.into()),
        })
    }

    /// The text of a string, a number or a flag.
    pub(crate) fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            // Data frames write a column of whole numbers that has gaps in it as 1.0.
            Self::Number(digits) => Some(digits.strip_suffix(".0").unwrap_or(digits)),
            Self::Flag(flag) => Some(if *flag { "true" } else { "false" }),
            Self::Null | Self::List(_) | Self::Object(_) => None,
        }
    }

    /// The items of a list, or else the value itself.
    pub(crate) fn items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            one => std::slice::from_ref(one),
        }
    }

    pub(crate) fn into_owned(self) -> FieldValue<'static> {
        match self {
            Self::Null => FieldValue::Null,
            Self::Flag(flag) => FieldValue::Flag(flag),
            Self::Number(digits) => FieldValue::Number(digits.into_owned().into()),
            Self::Text(text) => FieldValue::Text(text.into_owned().into()),
            Self::List(items) => FieldValue::List(items.into_iter().map(Self::into_owned).collect()),
            Self::Object(fields) => FieldValue::Object(owned_fields(fields)),
        }
    }

    /// The value as JSON.
    pub(crate) fn to_json(&self) -> String {
        json_text(self.size(), |json| self.put_json(json))
    }

    fn put_json(&self, json: &mut Vec<u8>) {
        match self {
            Self::Null => json.extend_from_slice(b"null"),
            Self::Flag(flag) => fields::put_json(json, flag),
            Self::Number(digits) => json.extend_from_slice(digits.as_bytes()),
            Self::Text(text) => fields::put_json(json, text),
            Self::Object(members) => put_object(json, members),
            Self::List(items) => {
                json.push(b'[');
                for (place, item) in items.iter().enumerate() {
                    if place > 0 {
                        json.push(b',');
                    }
                    item.put_json(json);
                }
                json.push(b']');
            }
        }
    }

    fn size(&self) -> usize {
        const PUNCTUATION: usize = 4;
        PUNCTUATION
            + match self {
                Self::List(items) => items.iter().map(Self::size).sum(),
                Self::Object(fields) => fields_size(fields),
                plain => plain.text().map_or(0, str::len),
            }
    }
}

impl<'a> From<&'a str> for FieldValue<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for FieldValue<'_> {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl From<bool> for FieldValue<'_> {
    fn from(flag: bool) -> Self {
        Self::Flag(flag)
    }
}

impl From<i64> for FieldValue<'_> {
    fn from(number: i64) -> Self {
        Self::Number(number.to_string().into())
    }
}

/// NaN, which is how data frames mark a missing value, is no value.
impl From<f64> for FieldValue<'_> {
    fn from(number: f64) -> Self {
        json!(number).into()
    }
}

impl From<serde_json::Value> for FieldValue<'_> {
    fn from(json: serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => Self::Flag(flag),
            Json::Number(number) => Self::Number(number.to_string().into()),
            Json::String(text) => Self::Text(text.into()),
            Json::Array(items) => Self::List(items.into_iter().map(Self::from).collect()),
            Json::Object(members) => {
                Self::Object(members.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
            }
        }
    }
}
