//! Which format a file is in, and the way to that format's module.

use std::path::{Path, PathBuf};

use super::morphline::Input;
use super::outline::Outline;
use super::parser::read_json;
use super::reading::Reading;
use super::records::Records;
use super::{delimited, tagged, trec, warc, whole};
use crate::error::{Problem, Result, Setting, problem};
use crate::input::compression::inner_ending;
use crate::input::tagged::Tagging;
use crate::input::{is_documentation, json};
use crate::schema::{FILE_DOCNOS, Format, name_of};

/// A format, with what the start of one file says about the rest.
pub(super) enum Layout {
    Trec,
    Warc(warc::Neighbours),
    Json(json::Framing),
    Delimited(delimited::TableLayout),
    Xml(Outline),
    Tagged(Tagging),
    Whole,
    Morphline(Input),
    /// A file that is not read.
    Ignored,
}

/// Text can have the five letters at this place, but not the zero that ends a header's mark.
fn is_tar(head: &[u8]) -> bool {
    const MARK_OFFSET: usize = 257;
    let mark = head.get(MARK_OFFSET..).unwrap_or_default();
    mark.starts_with(b"ustar\0") || mark.starts_with(b"ustar  \0")
}

/// Containers that may well hold documents, and so must not pass for files that have none.
fn unreadable(path: &Path, head: &[u8]) -> Option<&'static str> {
    Some(match head {
        _ if whole::is_office(path) => return None,
        _ if is_tar(head) => "a tar archive that is damaged, or is not named as one; end its name in .tar or .tar.gz",
        [b'P', b'K', 3, 4, ..] => "a zip archive that is damaged, or is not named as one; end its name in .zip",
        [b'7', b'z', 0xbc, 0xaf, ..] | [b'R', b'a', b'r', b'!', 0x1a, ..] => "an archive; unpack it and list its files",
        [0x1f, 0x1e, ..] | [0x04, 0x22, 0x4d, 0x18, ..] => "compressed by pack or lz4; decompress it first",
        [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] | [0xff, 0xff, 0xff, 0xff, _, _, _, 0, 0x10, 0, 0, 0, ..] => {
            "an Arrow table; save it as Parquet or JSONL"
        }
        _ => return None,
    })
}

/// The format of the records that `head`, the start of a file, shows.
pub(super) fn sniff(reading: &Reading, path: &Path, head: &[u8]) -> Option<Format> {
    let text = String::from_utf8_lossy(head);
    let ending = inner_ending(path);
    let text = text.trim_start();
    Some(match &*ending {
        _ if text.is_empty() || whole::is_office(path) || text.starts_with("%PDF-") => return None,
        _ if warc::starts(text.as_bytes()) => Format::Warc,
        _ if json::starts(text) => Format::Json,
        _ if let Some(tagging) = Tagging::of(text) => {
            if tagging == Tagging::Smart {
                Format::Smart
            } else {
                Format::Medline
            }
        }
        _ if !reading.xml_records.is_empty() && text.starts_with('<') => Format::Xml,
        _ if text.starts_with('<') && trec::occurs_in(&reading.tags, head) => Format::Trec,
        // A page may hold a table of numbers, in lines with tabs.
        _ if !whole::is_markup(text)
            && let Some(format) = delimited::sniff(&reading.keys, &ending, text) =>
        {
            format
        }
        _ if trec::occurs_in(&reading.tags, head) => Format::Trec,
        "tsv" | "tab" => Format::Tsv,
        "csv" => Format::Csv,
        "json" | "jsonl" | "ndjson" => Format::Json,
        _ if text.starts_with('<') && Outline::find(reading, text).is_some() => Format::Xml,
        _ if trec::opens_a_line(&reading.tags, head) => Format::Trec,
        _ => return None,
    })
}

/// The format to read a file in, or `None` if it is to be left alone.
pub(super) fn format_of(reading: &Reading, path: &Path, head: &[u8]) -> Result<Option<Format>, String> {
    if let Some(what) = unreadable(path, head) {
        return Err(format!("this is {what}"));
    }
    Ok(match reading.format {
        Some(Format::Whole) => whole::is_readable(path, head).then_some(Format::Whole),
        _ if is_documentation(path) => None,
        // Prose of any length may come before the first TREC document.
        None => Some(sniff(reading, path, head).unwrap_or(Format::Trec)),
        named => named,
    })
}

fn no_xml_records() -> Problem {
    problem![
        "no element with an id was found; set ",
        Setting::XmlRecords,
        " to the records' tag, and ",
        Setting::XmlId,
        " to their id"
    ]
}

impl Layout {
    /// The layout of the file that is numbered `file` among a collection's `paths`.
    pub(super) fn new(
        reading: &Reading,
        format: Format,
        paths: &[PathBuf],
        file: usize,
        head: &[u8],
    ) -> Result<Self, Problem> {
        let text = || String::from_utf8_lossy(head);
        Ok(match format {
            Format::Whole => Self::Whole,
            Format::Trec => Self::Trec,
            Format::Morphline => Self::Morphline(Input::new(&paths[file], &text())),
            _ if head.trim_ascii().is_empty() => Self::Trec,
            Format::Smart => Self::Tagged(Tagging::Smart),
            Format::Medline => Self::Tagged(Tagging::Medline),
            Format::Warc => Self::Warc(warc::Neighbours::new(paths, file)),
            Format::Json | Format::JsonVectors => Self::Json(json::Framing::of(&text())),
            Format::Tsv | Format::Csv => Self::Delimited(delimited::TableLayout::new(&reading.keys, format, &text())?),
            Format::Xml => Self::Xml(Outline::find(reading, &text()).ok_or_else(no_xml_records)?),
        })
    }

    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Trec => "TREC",
            Self::Warc(_) => "WARC",
            Self::Json(_) => "JSON",
            Self::Delimited(table) => table.name(),
            Self::Xml(_) => "XML",
            Self::Tagged(Tagging::Smart) => "SMART",
            Self::Tagged(Tagging::Medline) => "MEDLINE",
            Self::Whole | Self::Ignored => "one document in each file",
            Self::Morphline(_) => "a morphline's",
        }
    }

    /// Where the docnos come from, unless each record has its own key.
    pub(super) fn id(&self, reading: &Reading) -> Option<String> {
        match self {
            Self::Trec => Some(format!("<{}>", reading.tags.id_tag)),
            Self::Warc(_) => Some("WARC-TREC-ID, else WARC-Record-ID".into()),
            Self::Whole => Some(format!("the file's {}", name_of(reading.file_docno, &FILE_DOCNOS))),
            _ => None,
        }
    }

    /// How many of `bytes`, which start at a record, are sure to be whole records.
    pub(super) fn cut(&self, reading: &Reading, bytes: &[u8]) -> usize {
        match self {
            Self::Trec => trec::cut(&reading.tags, bytes),
            Self::Warc(_) => warc::cut(bytes),
            Self::Json(framing) => framing.cut(bytes),
            Self::Delimited(table) => table.cut(bytes),
            Self::Tagged(tagging) => tagging.cut(bytes),
            Self::Xml(outline) => outline.cut(bytes),
            Self::Morphline(input) => input.cut(reading, bytes),
            Self::Whole | Self::Ignored => 0,
        }
    }

    /// Why the record that starts `bytes` does not end, and the cure.
    pub(super) fn why_endless(&self, reading: &Reading, bytes: &[u8]) -> &'static str {
        let known = match self {
            Self::Delimited(table) => table.why_endless(bytes),
            Self::Morphline(_) => Input::why_endless(reading, bytes),
            _ => None,
        };
        known.unwrap_or("split it, or mend its end")
    }

    /// Finds the records in `bytes`. Formats that hold web pages decode each by itself.
    pub(super) fn read(&self, bytes: &[u8], records: &mut Records) -> Result<()> {
        match self {
            Self::Trec => trec::read(bytes, records),
            Self::Warc(neighbours) => warc::read(bytes, neighbours, records),
            Self::Whole => whole::read(bytes, records),
            Self::Json(framing) => read_json(*framing, &records.decode(bytes), records),
            Self::Delimited(table) => table.read(&records.decode(bytes), records),
            Self::Xml(outline) => outline.read(&records.decode(bytes), records),
            Self::Tagged(tagging) => tagged::read(*tagging, &records.decode(bytes), records),
            Self::Morphline(input) => input.read(bytes, records),
            Self::Ignored => Ok(()),
        }
    }
}
