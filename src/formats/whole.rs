//! Files that are one document each: text, HTML, and with the `documents` feature, PDF and Office files.

use std::path::Path;

use super::records::Records;
use super::{inline, web};
use crate::document::escaped_docno;
use crate::error::{Result, Setting, problem};
use crate::input::compression::{inner_ending, without_compression};
use crate::schema::FileDocno;
use crate::store::with_slashes;

/// How much of a file or a page shows whether it is text, and whether it is markup.
pub(super) const SAMPLE_BYTES: usize = 1 << 10;

impl FileDocno {
    /// What a run could not hold is written as in a URL.
    fn docno(self, path: &Path) -> String {
        let plain = without_compression(path);
        let name = match self {
            Self::Path => path.as_os_str(),
            Self::Name => path.file_name().unwrap_or_default(),
            Self::Stem => plain.file_stem().unwrap_or_default(),
        };
        escaped_docno(&with_slashes(name.as_ref()), &[])
    }
}

pub(super) fn is_office(path: &Path) -> bool {
    ["docx", "pptx", "xlsx", "odt", "odp", "ods"].contains(&&*inner_ending(path))
}

/// Word's, Excel's and PowerPoint's formats before 2007, and RTF.
fn is_old_office(bytes: &[u8]) -> bool {
    bytes.starts_with(&[0xd0, 0xcf, 0x11, 0xe0]) || bytes.starts_with(b"{\\rtf")
}

pub(super) fn is_binary(bytes: &[u8]) -> bool {
    memchr::memchr(0, &bytes[..bytes.len().min(SAMPLE_BYTES)]).is_some()
}

/// Whether a file is, or is meant to be, a document. Images and programs are not.
pub(super) fn is_readable(path: &Path, head: &[u8]) -> bool {
    let is_named_as_text = ["txt", "htm", "html", "md", "pdf", "doc", "ppt", "xls"].contains(&&*inner_ending(path));
    !head.is_empty() && (is_named_as_text || is_office(path) || head.starts_with(b"%PDF-") || !is_binary(head))
}

pub(super) fn is_markup(text: &str) -> bool {
    let start: String = text.trim_start().chars().take("<!doctype".len()).collect();
    ["<!doctype", "<html", "<?xml", "<head", "<body"].iter().any(|mark| start.to_lowercase().starts_with(mark))
}

#[cfg(feature = "documents")]
pub(super) use super::office::extract;

#[cfg(not(feature = "documents"))]
pub(super) fn extract(_: &[u8]) -> Result<String, String> {
    Err("this build reads no PDF or Office files; install Patterdale with `--features documents`".into())
}

pub(super) fn read(bytes: &[u8], records: &mut Records) -> Result<()> {
    let rules = &records.reading.tags;
    let ending = inner_ending(records.path);
    if is_old_office(bytes) {
        return records.reject("this Office format is not read; save the file as .docx, .xlsx, .pptx or PDF");
    } else if bytes.starts_with(b"%PDF-") || ending == "pdf" || is_office(records.path) {
        match extract(bytes) {
            Ok(text) => rules.add_plain(&text, records.document),
            Err(problem) => return records.reject(problem),
        }
    } else if is_binary(bytes) {
        let fact = "this is not text, since it has zero bytes";
        return records.reject(problem![fact, "; if it is UTF-16, set ", Setting::Encoding]);
    } else if ["htm", "html", "xhtml", "xml", "nxml", "sgm", "sgml"].contains(&&*ending)
        || is_markup(&String::from_utf8_lossy(&bytes[..bytes.len().min(SAMPLE_BYTES)]))
    {
        let page = records.decode_page(bytes, web::declared_in_page(bytes));
        // In HTML, Terrier parts words at every tag.
        let is_xml = ["xml", "nxml"].contains(&&*ending);
        let joined = if is_xml { inline::without_tags(&page, |name| rules.names(name)) } else { page.as_ref().into() };
        rules.add_markup(&joined, records.document);
    } else {
        rules.add_plain(&records.decode(bytes), records.document);
    }
    records.accept(&records.reading.file_docno.docno(records.path))
}
