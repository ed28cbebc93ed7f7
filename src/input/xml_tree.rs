//! A small XML document as a tree: Solr's update messages, and Lily's indexer files.

use quick_xml::events::{BytesStart, Event};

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

impl Element {
    fn open(tag: &BytesStart) -> Result<Self, String> {
        let attribute = |found: Result<quick_xml::events::attributes::Attribute, _>| {
            let found = found.map_err(|cause: quick_xml::events::attributes::AttrError| cause.to_string())?;
            Ok((found.key.0.to_owned(), unescaped(&found.value)?))
        };
        let attributes = tag.attributes().map(attribute).collect::<Result<_, String>>()?;
        Ok(Self { name: tag.name().0.into(), attributes, ..Self::default() })
    }

    /// The root element. No entity can be declared.
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let mut reader = quick_xml::Reader::from_str(text);
        let mut open = vec![Self::default()];
        reader.config_mut().expand_empty_elements = true;
        let mut step = |reader: &mut quick_xml::Reader<&[u8]>| {
            let event = reader.read_event().map_err(|cause| cause.to_string())?;
            let innermost = open.len() - 1;
            match event {
                Event::Start(_) if innermost == MAX_DEPTH => {
                    return Err(format!("elements nest more than {MAX_DEPTH} deep"));
                }
                Event::Start(tag) => open.push(Self::open(&tag)?),
                Event::End(_) if innermost > 0 => {
                    let closed = open.swap_remove(innermost);
                    open[innermost - 1].children.push(closed);
                }
                Event::Text(text) => open[innermost].text += &text,
                Event::CData(text) => open[innermost].text += &text,
                Event::GeneralRef(name) => open[innermost].text += &unescaped(&format!("&{};", &*name))?,
                Event::Eof if innermost == 0 && open[0].children.len() == 1 => return Ok(open[0].children.pop()),
                Event::Eof => return Err("there must be one outermost element, and it must be closed".into()),
                _ => {}
            }
            Ok(None)
        };
        loop {
            if let Some(outcome) = step(&mut reader).transpose() {
                let line =
                    1 + super::count_lines(&text.as_bytes()[..text.len().min(reader.buffer_position() as usize)]);
                return outcome.map_err(|problem: String| format!("this is not XML at line {line}: {problem}"));
            }
        }
    }

    pub(crate) fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.iter().find(|own| own.0 == name).map(|own| &*own.1)
    }

    /// Fails if it has an attribute that is not among these.
    pub(crate) fn allow_only(&self, names: &[&str]) -> Result<(), String> {
        let is_other = |own: &&(String, String)| {
            !names.contains(&&*own.0) && !own.0.starts_with("xmlns") && !own.0.starts_with("xsi:")
        };
        self.attributes.iter().find(is_other).map_or(Ok(()), |(name, _)| {
            Err(format!("the attribute {} of <{}> is not supported; remove it", crate::error::excerpt(name), self.name))
        })
    }
}
