//! What tables of documents, topics and judgments have in common, and cells that we write.

use std::borrow::Cow;
use std::ops::Range;

use csv::StringRecord;
use memchr::{memchr, memchr3};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
const STRAY_QUOTE: &str =
    "a quotation mark opens a cell and never closes it; close it, or write it twice within quotes";

/// A column's name as it is compared: `Doc-ID`, `doc id` and `doc_id` are the same.
pub(crate) fn plain_name(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// An id as NIST's judgments write it: `051` is `51`.
pub(crate) fn without_leading_zeros(id: &str) -> &str {
    let zeros = id.bytes().take_while(|&byte| byte == b'0').count();
    if id.bytes().all(|byte| byte.is_ascii_digit()) { &id[zeros.min(id.len().saturating_sub(1))..] } else { id }
}

/// The column that has the earliest of `names`, which are plain.
pub(crate) fn find_column(header: &[impl AsRef<str>], names: &[&str]) -> Option<usize> {
    names.iter().find_map(|name| header.iter().position(|cell| plain_name(cell.as_ref()) == *name))
}

/// A cell of a tab-separated line, without the quotes that a spreadsheet put around it.
pub(crate) fn unquoted(cell: &str) -> Cow<'_, str> {
    match cell.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(inner) if !inner.contains('"') => inner.into(),
        Some(inner) if !inner.replace("\"\"", "").contains('"') => inner.replace("\"\"", "\"").into(),
        _ => cell.into(),
    }
}

fn csv_reader(bytes: &[u8], separator: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(separator).from_reader(bytes)
}

/// How far the row that starts some CSV reaches. It is found without copying, since a stray quotation mark can make a
/// row of a whole file.
struct Extent {
    /// Where it ends, after its line end, unless the bytes end first.
    end: Option<usize>,
    /// Whether a quotation mark opens a cell, and is not closed or is closed by chance on a later line.
    has_stray_quote: bool,
}

/// The quotation mark that closes a cell whose text starts at `from`. Two together are text.
fn closing_quote(bytes: &[u8], mut from: usize) -> Option<usize> {
    loop {
        let quote = from + memchr(b'"', &bytes[from..])?;
        if bytes.get(quote + 1) != Some(&b'"') {
            return Some(quote);
        }
        from = quote + 2;
    }
}

fn first_row(bytes: &[u8], separator: u8) -> Extent {
    let mut from = 0;
    let mut has_stray_quote = false;
    while let Some(found) = memchr3(b'"', b'\n', b'\r', &bytes[from..]) {
        let at = from + found;
        from = at + 1;
        match bytes[at..] {
            // A line feed may be still to come.
            [b'\r'] => break,
            [b'\r', b'\n', ..] => return Extent { end: Some(at + 2), has_stray_quote },
            [b'\r' | b'\n', ..] => return Extent { end: Some(at + 1), has_stray_quote },
            // Within a cell, a quotation mark is text.
            _ if at > 0 && bytes[at - 1] != separator && bytes[..at] != *BYTE_ORDER_MARK => {}
            _ => {
                let Some(close) = closing_quote(bytes, from) else {
                    return Extent { end: None, has_stray_quote: true };
                };
                let ends_cell = bytes.get(close + 1).is_none_or(|next| [separator, b'\r', b'\n'].contains(next));
                has_stray_quote |= !ends_cell && bytes[from..close].contains(&b'\n');
                from = close + 1;
            }
        }
    }
    Extent { end: None, has_stray_quote }
}

/// Where the last row of CSV starts. The rows before it are whole.
pub(crate) fn last_row_start(bytes: &[u8], separator: u8) -> usize {
    let mut start = 0;
    while let Some(length) = first_row(&bytes[start..], separator).end {
        start += length;
    }
    start
}

/// What is wrong with the row that starts `bytes`, if a stray quotation mark made it swallow the lines after it.
pub(crate) fn stray_quote(bytes: &[u8], separator: u8) -> Option<&'static str> {
    first_row(bytes, separator).has_stray_quote.then_some(STRAY_QUOTE)
}

/// The rows of CSV that hold something, each with its place. A row is an error if it has a [`stray_quote`].
pub(crate) fn csv_rows(
    text: &str,
    separator: u8,
) -> impl Iterator<Item = (Range<usize>, Result<StringRecord, String>)> {
    let mut reader = csv_reader(text.as_bytes(), separator);
    let mut start = 0;
    std::iter::from_fn(move || {
        while start < text.len() {
            let extent = first_row(&text.as_bytes()[start..], separator);
            let place = start..extent.end.map_or(text.len(), |length| start + length);
            let raw = &text[place.clone()];
            start = place.end;
            if extent.has_stray_quote {
                reader = csv_reader(&text.as_bytes()[start..], separator);
                return Some((place, Err(STRAY_QUOTE.into())));
            }
            // The reader passes over empty lines by itself.
            if raw.starts_with(['\r', '\n']) {
                continue;
            }
            let mut row = StringRecord::new();
            if raw.as_bytes().starts_with(BYTE_ORDER_MARK) {
                // Files that were joined keep their marks, which a reader only drops at its start.
                csv_reader(raw.as_bytes(), separator).read_record(&mut row).ok()?;
                reader = csv_reader(&text.as_bytes()[start..], separator);
            } else {
                reader.read_record(&mut row).ok()?;
            }
            if row.iter().any(|cell| !cell.trim().is_empty()) {
                return Some((place, Ok(row)));
            }
        }
        None
    })
}

/// A row's line, and its cells or what is wrong with them.
type Row = (u64, Result<Vec<String>, String>);

/// The rows of a whole table that hold something.
pub(crate) fn rows(text: &str, separator: u8) -> Box<dyn Iterator<Item = Row> + '_> {
    if separator == b'\t' {
        let cells = |line: &str| {
            line.trim_start_matches('\u{feff}').split('\t').map(|cell| unquoted(cell.trim()).into()).collect()
        };
        let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
        return Box::new(lines.map(move |(number, line)| (number, Ok(cells(line)))));
    }
    let mut line_at = super::line_counter(text);
    Box::new(csv_rows(text, separator).map(move |(range, row)| {
        (line_at(range.start), row.map(|row| row.iter().map(|cell| cell.trim().into()).collect()))
    }))
}

/// A row's cells, if they are as many as the columns but for empty ones at the end.
pub(crate) fn fitted(mut cells: Vec<String>, columns: usize) -> Result<Vec<String>, String> {
    while cells.len() > columns && cells.last().is_some_and(String::is_empty) {
        cells.pop();
    }
    if cells.len() == columns {
        return Ok(cells);
    }
    Err(format!(
        "this row has {} cell(s) for {columns} columns; mend it, quoting any cell that holds the separator",
        cells.len()
    ))
}

/// The separator and cells of a header line, if `is_header` accepts it when it is split in some usual way.
pub(crate) fn header(line: &str, is_header: impl Fn(&[String]) -> bool) -> Option<(u8, Vec<String>)> {
    [b'\t', b',', b';', b'|'].into_iter().filter(|separator| line.as_bytes().contains(separator)).find_map(
        |separator| {
            // A reader of CSV takes longer to set up than a small file takes to index.
            let cells: Vec<String> = if line.contains(['"', '\u{feff}']) {
                csv_rows(line, separator).next()?.1.ok()?.iter().map(|cell| cell.trim().into()).collect()
            } else {
                line.split(char::from(separator)).map(|cell| cell.trim().into()).collect()
            };
            (cells.len() > 1 && is_header(&cells)).then_some((separator, cells))
        },
    )
}

/// Whether a line is a comment, or Excel's note of the separator.
pub(crate) fn is_remark(line: &str) -> bool {
    line.starts_with('#') || line.len() == 5 && line.starts_with("sep=")
}

/// A trimmed line of `text`, with the tabs before it, which stand after empty cells.
pub(crate) fn with_leading_tabs<'a>(text: &'a str, line: &str) -> &'a str {
    let start = super::offset_in(text, line);
    &text[text[..start].trim_end_matches('\t').len()..start + line.len()]
}

/// Users' text as a cell that a spreadsheet will not run as a formula.
pub(crate) fn inert_cell(text: &str) -> String {
    let text = text.replace(char::is_control, " ");
    if text.trim_start().starts_with(['=', '+', '-', '@', '"']) && !text.parse().is_ok_and(f64::is_finite) {
        format!("'{text}")
    } else {
        text
    }
}

/// The items of a list, trimmed. Commas inside brackets, as in `DFRWeightingModel(P,L,2)`, do not separate items.
pub(crate) fn split_outside_brackets(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let items = list.split(move |c| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        c == ',' && depth == 0
    });
    items.map(str::trim).filter(|item| !item.is_empty())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::{csv_reader, csv_rows, last_row_start};

    proptest! {
        #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn rows_are_those_that_the_csv_crate_finds_wherever_the_text_is_cut(text in "[a ,,\"\"\r\n]{0,24}", cut in 0..25usize) {
            let rows = |text: &str| Vec::from_iter(csv_rows(text, b',').map(|(_, row)| row));
            let whole = rows(&text);
            let (before, after) = text.split_at(last_row_start(&text.as_bytes()[..cut.min(text.len())], b','));
            prop_assert_eq!(&[rows(before), rows(after)].concat(), &whole);

            if let Ok(ours) = whole.into_iter().collect::<Result<Vec<_>, _>>() {
                let mut theirs: Vec<_> = csv_reader(text.as_bytes(), b',').records().map(Result::unwrap).collect();
                theirs.retain(|row| row.iter().any(|cell| !cell.trim().is_empty()));
                prop_assert_eq!(ours, theirs);
            }
        }
    }
}
