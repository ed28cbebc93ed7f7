//! What tables of documents, topics and judgments have in common, and cells that we write.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use csv::StringRecord;

use crate::error::{Error, Result, excerpt};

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

/// A row's line, and its cells or what is wrong with them.
type Row = (u64, Result<Vec<String>, String>);

/// The rows of a whole table that hold something.
pub(crate) fn rows(text: &str, separator: u8) -> Box<dyn Iterator<Item = Row> + '_> {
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

/// Whether a line is a comment, or Excel's note of the separator.
pub(crate) fn is_remark(line: &str) -> bool {
    line.starts_with('#') || line.len() == 5 && line.starts_with("sep=")
}

/// The columns of a table whose cells are single words, such as judgments.
pub(crate) struct WordTable<const N: usize> {
    /// The plain names by which a header may call each.
    pub(crate) names: [&'static [&'static str]; N],
    /// Without a header: each layout as a user would write it, and where it has the columns. The first is the usual one.
    pub(crate) layouts: &'static [(&'static str, [usize; N])],
}

impl<const N: usize> WordTable<N> {
    /// Calls `visit` with the line and the wanted cells of each row. The first line sets the layout for all.
    pub(crate) fn for_each_row(
        &self,
        path: &Path,
        text: &str,
        mut visit: impl FnMut(u64, [&str; N]) -> Result<()>,
    ) -> Result<()> {
        let mut lines = super::input::lines(text).filter(|(_, line)| !is_remark(line)).peekable();
        let first_line = lines.peek().map_or("", |line| line.1);
        let named = |cells: &[String]| -> Option<[usize; N]> {
            self.names.iter().map(|names| find_column(cells, names)).collect::<Option<Vec<_>>>()?.try_into().ok()
        };
        let found = header(first_line, |cells| named(cells).is_some());
        let is_spaced = found.as_ref().map_or(first_line.split_whitespace().count() >= N, |found| found.0 == b'\t');
        let split = |line| -> Vec<Cow<str>> {
            match is_spaced {
                true => str::split_whitespace(line).map(unquoted).collect(),
                false => str::split(line, [',', ';', '|']).map(|cell| unquoted(cell.trim())).collect(),
            }
        };
        let first_cells =
            found.map_or_else(|| split(first_line).into_iter().map(String::from).collect(), |found| found.1);
        let width_of = |form: &str| form.split(' ').count();
        let layout =
            self.layouts.iter().find(|layout| width_of(layout.0) == first_cells.len()).unwrap_or(&self.layouts[0]);
        let has_header = named(&first_cells).is_some();
        let (form, width, columns) = match named(&first_cells) {
            Some(columns) => (first_line, first_cells.len(), columns),
            None => (layout.0, width_of(layout.0), layout.1),
        };
        // Data frames write their row numbers in a first column that has no name.
        let skipped = usize::from(has_header && text.starts_with('\t') && is_spaced);
        for (number, line) in lines.filter(|&(_, line)| !(has_header && line == first_line)) {
            let cells = split(line);
            // With a header, cells that come after the wanted ones may be empty or hold spaces.
            let is_fit = cells.len() == skipped + width
                || has_header && width > N && columns.iter().all(|&column| column < N) && cells.len() >= skipped + N;
            if cells.iter().all(|cell| cell.is_empty()) {
                continue;
            } else if !is_fit {
                return Err(Error::at(
                    path,
                    number,
                    format!("expected `{}`, not '{}'; is it the right file?", excerpt(form), excerpt(line)),
                ));
            }
            visit(number, columns.map(|column| &*cells[skipped + column]))?;
        }
        Ok(())
    }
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
