//! Updates in XML.

use super::{Message, add_value, unsupported};
use crate::document::{Document, FieldValue, Fields};
use crate::error::{Error, Result};
use crate::input::xml_tree::Element;
use crate::writer::Change;

/// Old clients write a boost of 1 on everything.
fn allow_only(element: &Element, names: &[&str]) -> Result<()> {
    let is_idle = element.attribute("boost").is_some_and(|boost| boost.parse() == Ok(1.0));
    element.allow_only(&[names, if is_idle { &["boost"] } else { &[] }].concat()).map_err(Error::invalid)
}

fn document_of(element: &Element) -> Result<Document<'static>> {
    allow_only(element, &[])?;
    let mut document = Document::default();
    // For each field that is updated atomically, its operations.
    let mut operations = std::collections::BTreeMap::<&str, Fields>::new();
    for field in &element.children {
        allow_only(field, &["name", "update", "null"])?;
        let name = field.attribute("name").filter(|_| field.name == "field" && field.children.is_empty());
        let name = name.ok_or_else(|| Error::invalid("a <doc> holds only <field name=…> with text"))?;
        let value = if field.attribute("null") == Some("true") { FieldValue::Null } else { field.text.clone().into() };
        match field.attribute("update") {
            Some(operation) => add_value(operations.entry(name).or_default(), operation, value),
            None => add_value(&mut document.fields, name, value),
        }
    }
    document.fields.extend(operations.into_iter().map(|(name, own)| (name.to_owned().into(), FieldValue::Object(own))));
    Ok(document)
}

impl Message {
    pub(super) fn read_xml(&mut self, text: &str) -> Result<()> {
        self.read_element(&Element::parse(text).map_err(Error::invalid)?)
    }

    fn read_element(&mut self, element: &Element) -> Result<()> {
        for (name, value) in &element.attributes {
            self.known_option(name, value)?;
        }
        match &*element.name {
            "commit" | "optimize" => self.commits = true,
            "add" | "delete" | "update" | "stream" => {}
            other => return Err(unsupported(&format!("<{other}>"))),
        }
        for child in &element.children {
            let plain = || child.allow_only(&[]).map(|()| child.text.clone()).map_err(Error::invalid);
            match (&*element.name, &*child.name) {
                ("update" | "stream", _) => self.read_element(child)?,
                ("add", "doc") => self.changes.push(Change::Add(document_of(child)?)),
                ("delete", "id") => self.changes.push(Change::Delete(plain()?)),
                ("delete", "query") => self.changes.push(Change::DeleteMatching(plain()?)),
                (outer, inner) => return Err(unsupported(&format!("<{inner}> in <{outer}>"))),
            }
        }
        Ok(())
    }
}
