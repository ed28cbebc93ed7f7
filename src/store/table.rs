//! What tables of documents, topics and judgments have in common, and cells that we write.

use std::borrow::Cow;
use std::ops::Range;

use csv::StringRecord;

/// A column's name as it is compared: `Doc-ID`, `doc id` and `doc_id` are the same.
pub(crate) fn plain_name(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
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

/// Where the last row of CSV starts. The rows before it are whole.
pub(crate) fn last_row_start(bytes: &[u8], separator: u8) -> usize {
    let (mut reader, mut row, mut start) = (csv_reader(bytes, separator), csv::ByteRecord::new(), 0);
    while reader.read_byte_record(&mut row).unwrap_or(false) {
        start = row.position().map_or(0, |position| position.byte() as usize);
    }
    start
}

/// The rows of CSV that hold something, each with its place. A row is an error if a stray quotation
/// mark made it swallow the lines after it.
pub(crate) fn csv_rows(
    text: &str,
    separator: u8,
) -> impl Iterator<Item = (Range<usize>, Result<StringRecord, String>)> {
    let mut reader = csv_reader(text.as_bytes(), separator);
    std::iter::from_fn(move || {
        let (mut row, mut start) = (StringRecord::new(), 0);
        while row.iter().all(|cell| cell.trim().is_empty()) {
            start = reader.position().byte() as usize;
            reader.read_record(&mut row).ok().filter(|&found| found)?;
        }
        let end = reader.position().byte() as usize;
        let raw = text[start..end].trim_start_matches(['\r', '\n']);
        let opened = |cell: &str| format!("\"{}", cell.replace('"', "\"\""));
        let runs_on = row.iter().any(|cell| cell.contains('\n') && !raw.contains(&(opened(cell) + "\"")));
        let is_cut_off = raw.matches('"').count() % 2 == 1
            && row.iter().next_back().is_some_and(|cell| raw.ends_with(&opened(cell)) && !cell.is_empty());
        let problem = "a quotation mark opens a cell and never closes it; close it, or write it twice within quotes";
        Some((end - raw.len()..end, if runs_on || is_cut_off { Err(problem.into()) } else { Ok(row) }))
    })
}

/// The rows of a whole table that hold something, each with its line.
pub(crate) fn rows(text: &str, separator: u8) -> Box<dyn Iterator<Item = (u64, Result<Vec<String>, String>)> + '_> {
    if separator == b'\t' {
        let cells = |line: &str| line.split('\t').map(|cell| unquoted(cell.trim()).into()).collect();
        let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
        return Box::new(lines.map(move |(number, line)| (number, Ok(cells(line)))));
    }
    Box::new(csv_rows(text, separator).scan((1, 0), |(line, counted), (range, row)| {
        *line += super::input::count_lines(&text.as_bytes()[std::mem::replace(counted, range.start)..range.start]);
        Some((*line, row.map(|row| row.iter().map(|cell| cell.trim().into()).collect())))
    }))
}

/// A row's cells, if they are as many as the columns but for empty ones at the end.
pub(crate) fn fitted(mut cells: Vec<String>, columns: usize) -> Result<Vec<String>, String> {
    while cells.len() > columns && cells.pop_if(|cell| cell.is_empty()).is_some() {}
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
    [b'\t', b',', b';', b'|'].into_iter().find_map(|separator| {
        let row = csv_rows(line, separator).next()?.1.ok()?;
        let cells: Vec<String> = row.iter().map(|cell| cell.trim().into()).collect();
        (cells.len() > 1 && is_header(&cells)).then_some((separator, cells))
    })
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
