//! What commands pass on: names, each with a list of values.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value as Json;

use super::cells::Cells;
use crate::document::{Document, FieldValue};

/// What readers read.
pub(crate) const BODY: &str = "_attachment_body";
pub(super) const MEDIA_TYPE: &str = "_attachment_mimetype";
pub(super) const CHARSET: &str = "_attachment_charset";
/// The body and what describes it. A reader uses them up.
pub(super) const ATTACHMENT_FIELDS: [&str; 4] = [BODY, MEDIA_TYPE, CHARSET, "_attachment_name"];
/// What a file's record starts with besides. They stay out of a document unless the settings name them.
pub(crate) const FILE_FIELDS: [&str; 4] = ["file_path", "file_name", "file_length", "file_last_modified"];

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Json(Json),
    Bytes(Arc<[u8]>),
    /// A row of a database.
    Cells(Arc<Cells>),
}

impl Value {
    pub(crate) fn of(value: impl Into<Json>) -> Self {
        Self::Json(value.into())
    }

    pub(crate) fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Json(Json::String(text)) => text.into(),
            Self::Json(other) => other.to_string().into(),
            Self::Bytes(bytes) => String::from_utf8_lossy(bytes),
            Self::Cells(cells) => format!("{:?}", cells.keys()).into(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Record(pub(crate) BTreeMap<String, Vec<Value>>);

impl Record {
    /// The record that a morphline gets for a row.
    pub(crate) fn of_row(cells: Cells) -> Self {
        Self([(BODY.into(), vec![Value::Cells(cells.into())])].into())
    }

    pub(crate) fn get(&self, name: &str) -> &[Value] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn add(&mut self, name: &str, values: impl IntoIterator<Item = Value>) {
        self.0.entry(name.into()).or_default().extend(values);
    }

    /// Puts what `change` makes of each of a field's values in its place.
    pub(super) fn map_values<E>(&mut self, name: &str, change: impl Fn(&Value) -> Result<Value, E>) -> Result<(), E> {
        for value in self.0.get_mut(name).into_iter().flatten() {
            *value = change(value)?;
        }
        Ok(())
    }

    pub(super) fn without_attachment(&self) -> Self {
        let others = self.0.iter().filter(|(name, _)| !ATTACHMENT_FIELDS.contains(&name.as_str()));
        Self(others.map(|(name, values)| (name.clone(), values.clone())).collect())
    }

    fn describe(&self) -> String {
        let field = |(name, values): (&String, &Vec<Value>)| {
            format!("{name}=[{}]", values.iter().map(Value::text).collect::<Vec<_>>().join(", "))
        };
        let filled = self.0.iter().filter(|(_, values)| !values.is_empty());
        format!("{{{}}}", filled.map(field).collect::<Vec<_>>().join(", "))
    }

    /// What a parameter stands for: itself, each item of a list as it is, or with `@{name}` in it, the record's values.
    pub(crate) fn evaluate(&self, expression: &Json) -> Result<Vec<Value>, String> {
        const MOST_COMBINATIONS: usize = 1 << 20;
        let mut rest = match expression {
            Json::Array(items) => return Ok(items.iter().cloned().map(Value::Json).collect()),
            Json::String(text) => text.as_str(),
            other => return Ok(vec![Value::Json(other.clone())]),
        };
        let mut texts = vec![String::new()];
        let length = rest.len();
        while let Some((before, more)) = rest.split_once("@{")
            && let Some((name, after)) = more.split_once('}')
        {
            // With no name, it stands for the whole record.
            let whole_record;
            let values = if name.is_empty() {
                whole_record = [Value::of(self.describe())];
                &whole_record
            } else {
                self.get(name)
            };
            let is_whole_expression = name.len() + "@{}".len() == length;
            if is_whole_expression {
                return Ok(values.into());
            }
            if texts.len() * values.len() > MOST_COMBINATIONS {
                return Err(format!(
                    "{expression} has more than {MOST_COMBINATIONS} combinations; name fewer lists in it"
                ));
            }
            texts = texts
                .iter()
                .flat_map(|text| values.iter().map(move |value| format!("{text}{before}{}", value.text())))
                .collect();
            rest = after;
        }
        Ok(texts.into_iter().map(|text| Value::of(text + rest)).collect())
    }

    /// The record as a document. What it says of its file stays out, unless the settings name it.
    pub(crate) fn into_document(self, is_named: impl Fn(&str) -> bool) -> Result<Document<'static>, String> {
        if self.get("id").iter().any(|id| matches!(id, Value::Json(number) if number.is_f64())) {
            return Err("the id is a fraction, or a number too long to keep its digits; give it as a string".into());
        }
        let mut document = Document::default();
        for (name, values) in self.0 {
            let is_about_file = name.starts_with("_attachment") || FILE_FIELDS.contains(&&*name) && !is_named(&name);
            let field_value = |value: Value| match value {
                Value::Json(json) => FieldValue::from(json),
                other => FieldValue::from(other.text().into_owned()),
            };
            if is_about_file || values.is_empty() {
                continue;
            }
            let mut values: Vec<FieldValue> = values.into_iter().map(field_value).collect();
            document =
                document.with(name, if values.len() == 1 { values.swap_remove(0) } else { FieldValue::List(values) });
        }
        Ok(document)
    }
}
