//! `wt=xml`.

use std::io;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::{Datum, Members, NO_NAME};
use crate::document::fields::time_text;

type XmlWriter = Writer<Vec<u8>>;

/// XML cannot hold most control characters, even escaped. Solr writes them as `#1;`.
fn representable(text: &str) -> String {
    let is_foreign = |c: char| c < ' ' && !"\t\n\r".contains(c) || c == '\u{fffe}' || c == '\u{ffff}';
    text.chars().map(|c| if is_foreign(c) { format!("#{};", u32::from(c)) } else { c.into() }).collect()
}

fn write_members(out: &mut XmlWriter, named: &Members) -> io::Result<()> {
    named
        .iter()
        .try_for_each(|(name, value)| write_datum(out, Some(name.as_str()).filter(|&name| name != NO_NAME), value))
}

fn write_datum(out: &mut XmlWriter, name: Option<&str>, datum: &Datum) -> io::Result<()> {
    let (tag, text) = match datum {
        Datum::Kept(json, kind) => return write_datum(out, name, &Datum::of_kept(json, *kind)),
        Datum::Null => ("null", String::new()),
        Datum::Flag(flag) => ("bool", flag.to_string()),
        Datum::Int(number) => ("int", number.to_string()),
        Datum::Long(number) => ("long", number.to_string()),
        Datum::Float(number) => ("float", format!("{number:?}")),
        Datum::Score(number) => ("float", format!("{:?}", *number as f32)),
        Datum::Double(number) => ("double", format!("{number:?}")),
        Datum::Text(text) => ("str", representable(text)),
        Datum::Time(milliseconds) => ("date", time_text(*milliseconds)),
        Datum::List(_) => ("arr", String::new()),
        Datum::Map(_) | Datum::Pairs(_) | Datum::Repeats(_) => ("lst", String::new()),
        Datum::Document(_) => ("doc", String::new()),
        Datum::Documents(_) => ("result", String::new()),
    };
    let name = name.map(representable);
    let element = out.create_element(tag).with_attributes(name.as_deref().map(|name| ("name", name)));
    let items = |items: &[Datum], out: &mut XmlWriter| items.iter().try_for_each(|item| write_datum(out, None, item));
    match datum {
        Datum::Null => element.write_empty(),
        Datum::List(own) => element.write_inner_content(|out| items(own, out)),
        Datum::Map(named) | Datum::Pairs(named) | Datum::Repeats(named) | Datum::Document(named) => {
            element.write_inner_content(|out| write_members(out, named))
        }
        Datum::Documents(list) => {
            let mut attributes = vec![("numFound", list.found.to_string()), ("start", list.start.to_string())];
            attributes.extend(list.max_score.map(|score| ("maxScore", format!("{:?}", score as f32))));
            attributes.push(("numFoundExact", "true".into()));
            let element = element.with_attributes(attributes.iter().map(|(name, value)| (*name, value.as_str())));
            element.write_inner_content(|out| items(&list.documents, out))
        }
        _ => element.write_text_content(BytesText::new(&text)),
    }
    .map(drop)
}

pub(super) fn write(reply: &Members, indents: bool) -> Vec<u8> {
    let mut out = if indents { Writer::new_with_indent(Vec::new(), ' ', 2) } else { Writer::new(Vec::new()) };
    out.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))
        .and_then(|()| out.create_element("response").write_inner_content(|out| write_members(out, reply)).map(drop))
        .expect("it is written to memory");
    out.into_inner()
}
