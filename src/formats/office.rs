//! The text of PDF, Office Open XML and OpenDocument files.

use std::io::{Cursor, Read};

use crate::input::MAX_RECORD_BYTES;
use crate::input::markup::{Event, Scanner, attribute, decode_entities};

/// The parts of an archive that hold its text, in reading order.
const PARTS: [&str; 8] = [
    "word/document",
    "word/footnotes",
    "word/endnotes",
    "ppt/slides/slide",
    "ppt/notesSlides/notesSlide",
    "xl/sharedStrings",
    "xl/worksheets/sheet",
    "content",
];
/// Elements that separate words. Others, such as a change of font, may come in the middle of one.
const BREAKS: [&str; 10] = ["p", "h", "br", "cr", "tab", "s", "line-break", "si", "is", "c"];

pub(super) fn extract(bytes: &[u8]) -> Result<String, String> {
    if !bytes.starts_with(b"%PDF-") {
        return archived_text(bytes).map_err(|cause| format!("this is not a whole PDF or Office file ({cause})"));
    }
    // The library panics on some malformed files.
    let text =
        std::panic::catch_unwind(|| pdf_extract::extract_text_from_mem(bytes).map_err(|cause| cause.to_string()));
    text.unwrap_or_else(|_| Err("it is malformed".into()))
        .map_err(|cause| format!("the text of this PDF cannot be read ({cause}); convert it to text first"))
}

/// Parts sort into reading order. With its shorter name, slide 9 comes before slide 10.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct ArchivePart {
    kind: usize,
    name_length: usize,
    name: String,
    index: usize,
}

fn archived_text(bytes: &[u8]) -> std::io::Result<String> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
    let mut parts = Vec::new();
    for index in 0..archive.len() {
        let name = String::from_utf8_lossy(archive.by_index_raw(index)?.name_raw()).into_owned();
        let Some(stem) = name.strip_suffix(".xml") else { continue };
        let kind = PARTS.iter().position(|part| *part == stem.trim_end_matches(|c: char| c.is_ascii_digit()));
        if let Some(kind) = kind {
            parts.push(ArchivePart { kind, name_length: name.len(), name, index });
        }
    }
    if parts.is_empty() {
        return Err(std::io::Error::other("it has no document in it"));
    }
    parts.sort();
    let mut text = String::new();
    let mut shared = Vec::new();
    let mut budget = MAX_RECORD_BYTES;
    let too_large = || std::io::Error::other(format!("it inflates past {} MiB", MAX_RECORD_BYTES >> 20));
    for ArchivePart { name, index, .. } in parts {
        let mut xml = Vec::new();
        archive.by_index(index)?.take(budget as u64 + 1).read_to_end(&mut xml)?;
        budget = budget.checked_sub(xml.len()).ok_or_else(too_large)?;
        add_part(&String::from_utf8_lossy(&xml), name == "content.xml", &mut shared, &mut text)
            .ok_or_else(too_large)?;
    }
    Ok(text)
}

/// A workbook's cells refer by number to its `shared` strings. Returns `None` if the text grows too large.
fn add_part(xml: &str, is_all_text: bool, shared: &mut Vec<String>, text: &mut String) -> Option<()> {
    let local = |name| str::rsplit(name, ':').next().unwrap_or_default();
    let mut inside = "";
    let mut is_shared = false;
    let mut in_fallback = false;
    let mut item_start = 0;
    for event in Scanner::new(xml) {
        match event {
            Event::Open { name, attributes } => {
                inside = local(name);
                if BREAKS.contains(&inside) {
                    text.push(' ');
                }
                match inside {
                    "c" => is_shared = attribute(attributes, "t").is_some_and(|kind| kind == "s"),
                    "si" => item_start = text.len(),
                    // Text boxes are written twice, for old and new readers.
                    "Fallback" => in_fallback = true,
                    _ => {}
                }
            }
            Event::Close(name) => {
                inside = "";
                match local(name) {
                    "si" => shared.push(text.split_off(item_start.min(text.len()))),
                    "Fallback" => in_fallback = false,
                    name if BREAKS.contains(&name) => text.push(' '),
                    _ => {}
                }
            }
            Event::Text(number) if inside == "v" && is_shared => {
                if let Ok(number) = number.parse::<usize>()
                    && let Some(string) = shared.get(number)
                {
                    text.push_str(string);
                }
            }
            Event::Text(piece) if !in_fallback && (is_all_text || inside == "t" || inside == "v") => {
                text.push_str(&decode_entities(piece));
            }
            Event::Text(_) => {}
        }
        if text.len() > MAX_RECORD_BYTES {
            return None;
        }
    }
    Some(())
}
