//! Updates as SolrJ sends them.

use super::{Message, unsupported};
use crate::document::fields::time_text;
use crate::document::{Document, FieldValue, Fields};
use crate::error::{Error, Result};
use crate::server::wire::{Datum, Members, javabin};
use crate::writer::Change;

fn fields_of(named: Members) -> Result<Fields<'static>> {
    named.into_iter().map(|(name, value)| Ok((name.into(), value_of(value)?))).collect()
}

fn value_of(datum: Datum) -> Result<FieldValue<'static>> {
    Ok(match datum {
        Datum::Null => FieldValue::Null,
        Datum::Flag(flag) => flag.into(),
        Datum::Int(number) => i64::from(number).into(),
        Datum::Long(number) => number.into(),
        // By way of its digits, 0.1 stays 0.1.
        Datum::Float(number) if number.is_finite() => {
            FieldValue::Number(zmij::Buffer::new().format(number).to_owned().into())
        }
        Datum::Double(number) if number.is_finite() => number.into(),
        Datum::Text(text) => text.into(),
        Datum::Time(milliseconds) if jiff::Timestamp::from_millisecond(milliseconds).is_ok() => {
            time_text(milliseconds).into()
        }
        Datum::List(items) => FieldValue::List(items.into_iter().map(value_of).collect::<Result<_>>()?),
        Datum::Map(operations) => FieldValue::Object(fields_of(operations)?),
        Datum::Document(_) => return Err(unsupported("a child document")),
        _ => return Err(Error::invalid("a number is not finite, or a time is after the year 9999; mend it")),
    })
}

fn items(datum: Datum) -> Vec<Datum> {
    match datum {
        Datum::Null => Vec::new(),
        Datum::List(items) => items,
        one => vec![one],
    }
}

fn text_of(datum: Datum) -> Result<String> {
    value_of(datum)?
        .text()
        .map(String::from)
        .ok_or_else(|| Error::invalid("an id, a query or a parameter must be a string"))
}

impl Message {
    /// The parameters of an update, or the options of one document.
    fn javabin_options(&mut self, options: Datum) -> Result<()> {
        let Datum::Map(options) = options else { return Ok(()) };
        for (name, values) in options {
            let name = match name.as_str() {
                "cw" => "commitWithin",
                "ow" => "overwrite",
                "ver" => "_version_",
                other => other,
            };
            for value in items(values) {
                self.option(name, &text_of(value)?)?;
            }
        }
        Ok(())
    }

    fn add_javabin(&mut self, item: Datum) -> Result<()> {
        match item {
            Datum::Document(fields) => {
                self.changes.push(Change::Add(Document { docno: None, fields: fields_of(fields)? }))
            }
            // A document comes with its options, or in a list of several.
            Datum::List(parts) => parts.into_iter().try_for_each(|part| self.add_javabin(part))?,
            options @ (Datum::Map(_) | Datum::Null) => self.javabin_options(options)?,
            _ => return Err(Error::invalid("the javabin body has something else where a document should be")),
        }
        Ok(())
    }

    /// Solr applies a message's documents first, then its deletes by id, and then those by query.
    fn read_javabin_message(&mut self, message: Datum) -> Result<()> {
        let Datum::Map(parts) = message else { return Err(Error::invalid("the javabin body is no update")) };
        let mut by_id = Vec::new();
        let mut by_query = Vec::new();
        for (name, part) in parts {
            match (name.as_str(), part) {
                (_, Datum::Null) => {}
                ("params", options) => self.javabin_options(options)?,
                ("docs" | "docsMap", documents) => self.add_javabin(documents)?,
                ("delById", ids) => by_id.extend(items(ids)),
                ("delByQ", queries) => by_query.extend(items(queries)),
                ("delByIdMap", Datum::Map(ids)) => {
                    for (id, options) in ids {
                        self.javabin_options(options)?;
                        by_id.push(id.into());
                    }
                }
                (other, _) => return Err(unsupported(other)),
            }
        }
        for id in by_id {
            self.changes.push(Change::Delete(text_of(id)?));
        }
        for query in by_query {
            self.changes.push(Change::DeleteMatching(text_of(query)?));
        }
        Ok(())
    }
}

pub(crate) fn read_javabin(mut bytes: &[u8]) -> Result<Message> {
    let mut message = Message::default();
    while !bytes.is_empty() {
        message.read_javabin_message(
            javabin::take_message(&mut bytes).map_err(|fault| Error::invalid(fault.to_string()))?,
        )?;
    }
    Ok(message)
}
