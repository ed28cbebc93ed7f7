//! A small XML document as a tree: Solr's update messages, and Lily's indexer files.
//!
//! It is built from events, so that a request is refused as soon as it nests too deep. roxmltree would read it all
//! first, in time that grows with the square of an element's attributes.

use quick_xml::events::{BytesStart, Event};

use crate::error::excerpt;

const MAX_DEPTH: usize = 16;

#[derive(Debug, Default)]
pub(crate) struct Element {
    pub(crate) name: String,
    pub(crate) attributes: Vec<(String, String)>,
    pub(crate) text: String,
    pub(crate) children: Vec<Element>,
}

fn unescaped(text: &str) -> Result<String, String> {
    quick_xml::escape::unescape(text).map(Into::into).map_err(|cause| cause.to_string())
}

/// Reads the outermost element.
fn read_root(reader: &mut quick_xml::Reader<&[u8]>) -> Result<Element, String> {
    // The first stands for the document, and the rest are the elements that have not been closed.
    let mut open = vec![Element::default()];
    loop {
        let event = reader.read_event().map_err(|cause| cause.to_string())?;
        let depth = open.len() - 1;
        match event {
            Event::Start(_) if depth == MAX_DEPTH => return Err(format!("elements nest more than {MAX_DEPTH} deep")),
            Event::Start(tag) => open.push(Element::open(&tag)?),
            Event::End(_) if depth > 0 => {
                let closed = open.swap_remove(depth);
                open[depth - 1].children.push(closed);
            }
            Event::Text(text) => open[depth].text += &text,
            Event::CData(text) => open[depth].text += &text,
            Event::GeneralRef(name) => open[depth].text += &unescaped(&format!("&{};", &*name))?,
            Event::Eof if depth == 0 && open[0].children.len() == 1 => return Ok(open[0].children.swap_remove(0)),
            Event::Eof => return Err("there must be one outermost element, and it must be closed".into()),
            _ => {}
        }
    }
}

impl Element {
    fn open(tag: &BytesStart) -> Result<Self, String> {
        let mut attributes = Vec::new();
        for attribute in tag.attributes() {
            let attribute = attribute.map_err(|cause| cause.to_string())?;
            attributes.push((attribute.key.0.to_owned(), unescaped(&attribute.value)?));
        }
        Ok(Self { name: tag.name().0.into(), attributes, ..Self::default() })
    }

    /// The root element. No entity can be declared.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let mut reader = quick_xml::Reader::from_str(text);
        reader.config_mut().expand_empty_elements = true;
        read_root(&mut reader).map_err(|problem| {
            let offset = text.len().min(reader.buffer_position() as usize);
            let line = 1 + super::count_lines(&text.as_bytes()[..offset]);
            format!("this is not XML at line {line}: {problem}")
        })
    }

    pub(crate) fn attribute(&self, wanted: &str) -> Option<&str> {
        let (_, value) = self.attributes.iter().find(|(name, _)| name == wanted)?;
        Some(value)
    }

    /// Fails if it has an attribute that is not among these.
    pub(crate) fn allow_only(&self, names: &[&str]) -> Result<(), String> {
        for (name, _) in &self.attributes {
            let is_about_schema = name.starts_with("xmlns") || name.starts_with("xsi:");
            if !is_about_schema && !names.contains(&name.as_str()) {
                return Err(format!("the attribute {} of <{}> is not supported; remove it", excerpt(name), self.name));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_joined_and_decoded() {
        let xml = "<?xml version=\"1.0\"?><a n='&lt;'>x &amp;<!-- no --> <![CDATA[<y>]]><b>no</b>&#233;</a>";
        let root = Element::parse(xml).unwrap();
        assert_eq!(root.text, "x & <y>é");
        assert_eq!(root.attribute("n"), Some("<"));
    }

    #[test]
    fn depth_is_limited_and_entities_cannot_be_declared() {
        let nested = |depth: usize| "<a>".repeat(depth) + &"</a>".repeat(depth);
        assert!(Element::parse(&nested(MAX_DEPTH)).is_ok());
        assert!(Element::parse(&nested(MAX_DEPTH + 1)).unwrap_err().contains("nest"));
        let declared = "<!DOCTYPE a [<!ENTITY e 'x'>]>\n<a>&e;</a>";
        assert!(Element::parse(declared).unwrap_err().contains("line 2"));
    }
}
