//! Solr's replies as values, and the three forms in which they are sent.

pub(crate) mod javabin;
mod json;
mod xml;

use crate::document::FieldValue;
use crate::document::fields::FieldType;
use crate::error::{Error, Result, excerpt};

/// Names, each with its value. A name may come again.
pub(crate) type Members = Vec<(String, Datum)>;

/// Stands for the name null, under which Solr counts the documents that have no value.
pub(super) const NO_NAME: &str = "\0null";

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Datum {
    Null,
    Flag(bool),
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    /// JSON has all of its digits. The other forms have a float, since their clients take nothing else.
    Score(f64),
    Text(String),
    /// Milliseconds since 1970.
    Time(i64),
    List(Vec<Datum>),
    /// JSON has it as an object.
    Map(Members),
    /// JSON has it as an array in which names and values take turns, unless the request asks for an object.
    Pairs(Members),
    /// The same, where a name comes again, so that it is never an object.
    Repeats(Members),
    Document(Members),
    Documents(Box<DocumentList>),
    /// A kept value, as JSON, with the type of its field.
    Kept(String, Option<FieldType>),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct DocumentList {
    pub(crate) found: u64,
    pub(crate) start: usize,
    pub(crate) max_score: Option<f64>,
    pub(crate) documents: Vec<Datum>,
}

impl From<&str> for Datum {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Datum {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<bool> for Datum {
    fn from(flag: bool) -> Self {
        Self::Flag(flag)
    }
}

pub(super) fn members<const COUNT: usize>(named: [(&str, Datum); COUNT]) -> Members {
    named.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

impl Datum {
    pub(super) fn map<const COUNT: usize>(named: [(&str, Self); COUNT]) -> Self {
        Self::Map(members(named))
    }

    /// Solr's clients take a count for an `Integer` if it can be one.
    pub(super) fn count(count: u64) -> Self {
        i32::try_from(count).map_or(Self::Long(count as i64), Self::Int)
    }

    pub(super) fn texts(texts: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::List(texts.into_iter().map(|text| Self::Text(text.into())).collect())
    }

    /// What a [`Kept`](Self::Kept) value stands for.
    fn of_kept(json: &str, kind: Option<FieldType>) -> Self {
        Self::of_value(&FieldValue::parse(json, false, 0).unwrap_or(FieldValue::Null), kind)
    }

    fn of_value(value: &FieldValue, kind: Option<FieldType>) -> Self {
        let Some(text) = value.text() else {
            let FieldValue::List(items) = value else { return Self::Null };
            return Self::List(items.iter().map(|item| Self::of_value(item, kind)).collect());
        };
        let typed = match (kind, value) {
            (Some(FieldType::Int), _) => text.parse().ok().map(Self::Int),
            (Some(FieldType::Float), _) => text.parse().ok().map(Self::Float),
            (Some(FieldType::Double), _) => text.parse().ok().map(Self::Double),
            (Some(FieldType::Date), _) => {
                text.parse::<jiff::Timestamp>().ok().map(|time| Self::Time(time.as_millisecond()))
            }
            (_, FieldValue::Flag(flag)) => Some(Self::Flag(*flag)),
            (_, FieldValue::Number(digits)) if digits.contains(['.', 'e', 'E']) => {
                digits.parse().ok().map(Self::Double)
            }
            (_, FieldValue::Number(digits)) => digits.parse().ok().map(Self::Long),
            _ => None,
        };
        typed.unwrap_or_else(|| text.into())
    }

    /// About how many bytes it takes to send.
    pub(super) fn size(&self) -> usize {
        const PLAIN: usize = 8;
        PLAIN
            + match self {
                Self::Text(text) | Self::Kept(text, _) => text.len(),
                Self::List(items) => items.iter().map(Self::size).sum(),
                Self::Documents(list) => list.documents.iter().map(Self::size).sum(),
                Self::Map(named) | Self::Pairs(named) | Self::Repeats(named) | Self::Document(named) => {
                    named.iter().map(|(name, value)| name.len() + value.size()).sum()
                }
                _ => 0,
            }
    }
}

/// Solr's `wt`, with its options.
#[derive(Clone, Copy)]
pub(super) enum WireFormat {
    Json { indents: bool, pairs_as_map: bool },
    Xml { indents: bool },
    Javabin,
}

impl WireFormat {
    pub(super) const PLAIN: Self = Self::Json { indents: false, pairs_as_map: false };

    pub(super) fn named(name: &str, indents: bool, pairs_as_map: bool) -> Result<Self> {
        match name {
            "json" => Ok(Self::Json { indents, pairs_as_map }),
            "xml" | "standard" => Ok(Self::Xml { indents }),
            "javabin" => Ok(Self::Javabin),
            _ => Err(Error::invalid(format!("wt must be json, xml or javabin, not '{}'", excerpt(name)))),
        }
    }

    pub(super) fn content_type(self) -> &'static str {
        match self {
            Self::Json { .. } => "application/json; charset=utf-8",
            Self::Xml { .. } => "application/xml; charset=UTF-8",
            Self::Javabin => "application/octet-stream",
        }
    }

    pub(super) fn write(self, reply: Members) -> Vec<u8> {
        match self {
            Self::Json { indents, pairs_as_map } => json::write(&Datum::Map(reply), indents, pairs_as_map),
            Self::Xml { indents } => xml::write(&reply, indents),
            Self::Javabin => javabin::write(&Datum::Map(reply)),
        }
    }
}
