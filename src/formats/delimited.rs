//! Tables: TSV, in which a line is always a record, and CSV, in which quoted cells may span lines.

use std::borrow::Cow;

use memchr::{memchr_iter, memrchr};

use super::keyed::{KeyRules, KeyedValue, Roles};
use super::records::Records;
use crate::error::{Cure, Problem, Result, Setting, excerpt, problem};
use crate::input::table::{plain_name, unquoted};
use crate::input::{count_lines, names, table};
use crate::schema::Format;

/// How many lines a header may have above it, such as a title or Excel's `sep=;`.
const MOST_LINES_ABOVE: usize = 10;

/// A longer cell is no name of a column.
const MOST_NAME_BYTES: usize = 64;
const MOST_NAME_WORDS: usize = 4;
/// How many lines show whether a file is a table, and how many columns are checked for a repeated name.
const SAMPLED_LINES: usize = 1000;
const CHECKED_COLUMNS: usize = 1000;

pub(super) struct TableLayout {
    separator: u8,
    /// Whether a quoted cell may hold separators and line ends.
    is_csv: bool,
    columns: Vec<String>,
    /// The line that the header is on, or 0.
    header_line: u64,
}

/// The first line that names a docno and some other column.
fn find_header(rules: &KeyRules, head: &str) -> Option<TableLayout> {
    let is_name = |cell: &String| cell.len() <= MOST_NAME_BYTES && cell.split_whitespace().count() <= MOST_NAME_WORDS;
    let is_header =
        |cells: &[String]| cells.iter().all(is_name) && cells.iter().any(|cell| rules.id_rank(cell).is_some());
    let has_content = |line: &&str| !line.trim_matches(['\t', ' ', ',', ';']).is_empty();
    for (header_line, line) in (1..).zip(head.lines()).filter(|(_, line)| has_content(line)).take(MOST_LINES_ABOVE) {
        if let Some((separator, columns)) = table::header(line, is_header) {
            return Some(TableLayout { separator, is_csv: separator != b'\t', columns, header_line });
        }
        // What has two cells filled is a record, and must not be taken for a title.
        if !line.starts_with("sep=") && line.split(['\t', ',', ';']).filter(has_content).count() > 1 {
            break;
        }
    }
    None
}

/// Whether a line's first cell could be a docno, rather than markup or the number or bullet of a list.
fn is_docno(cell: &str) -> bool {
    let is_word = cell.split_whitespace().count() == 1 && cell.contains(char::is_alphanumeric);
    is_word && !cell.contains(['<', '\0', '\u{fffd}']) && !cell.trim_end().ends_with(['.', ':', ')'])
}

/// Whether `head` has a header, or nearly all its lines are one word, a tab and more.
pub(super) fn sniff(rules: &KeyRules, ending: &str, head: &str) -> Option<Format> {
    let mut lines: Vec<&str> = head.lines().filter(|line| !line.trim().is_empty()).take(SAMPLED_LINES).collect();
    if let Some(table) = find_header(rules, head).filter(|table| table.header_line == 1 || head.starts_with("sep=")) {
        // Prose can have a first line like a header, but not rows to go with it.
        let fits = |line: &&str| line.as_bytes().contains(&table.separator);
        if lines.iter().skip(1).take(2).any(fits) {
            return Some(if table.is_csv || ending == "csv" { Format::Csv } else { Format::Tsv });
        }
    }
    // The last line may have been cut short.
    if lines.len() > 2 && !head.ends_with('\n') {
        lines.pop();
    }
    let is_record = |line: &&&str| line.split_once('\t').is_some_and(|(id, _)| is_docno(id));
    let records = lines.iter().filter(is_record).count();
    let are_three_in_four = 4 * records >= 3 * lines.len();
    (!lines.is_empty() && are_three_in_four).then_some(Format::Tsv)
}

/// Whether a carriage return in a line is followed by what looks like a docno and a tab.
fn hides_a_record(line: &str) -> bool {
    let starts_as_record =
        |rest: &str| rest.split_once('\t').is_some_and(|(id, _)| !id.is_empty() && !id.contains(' '));
    line.split('\r').skip(1).any(starts_as_record)
}

impl TableLayout {
    pub(super) fn new(rules: &KeyRules, format: Format, head: &str) -> Result<Self, Problem> {
        let is_csv = format == Format::Csv;
        let separator = if is_csv { b',' } else { b'\t' };
        let first_line = head.trim_start().lines().next().unwrap_or_default();
        let table = match find_header(rules, head) {
            Some(table) => Self { is_csv: is_csv || table.is_csv, ..table },
            None if !rules.columns.is_empty() => {
                Self { separator, is_csv, columns: rules.columns.clone(), header_line: 0 }
            }
            None if format == Format::Tsv && rules.id.is_empty() => {
                // A header whose first column we do not know would otherwise become a document.
                let names_text = |cell: &str| names::DOCUMENT_TEXT.contains(&&*plain_name(cell));
                if first_line.split('\t').skip(1).any(names_text)
                    && first_line.split_whitespace().count() <= 1 + first_line.matches('\t').count()
                {
                    return Err(rules.no_id("the header", first_line.split('\t')));
                }
                Self { separator, is_csv, columns: vec!["docno".into(), "text".into()], header_line: 0 }
            }
            None => {
                let problem = rules.no_id("the header", first_line.split(['\t', ',', ';']));
                return Err(problem![problem, ", or ", Setting::Columns, " if there is no header"]);
            }
        };
        let repeats = |(at, name): &(usize, &String)| !name.is_empty() && table.columns[..*at].contains(name);
        match table.columns.iter().take(CHECKED_COLUMNS).enumerate().find(repeats) {
            Some((_, name)) => Err(format!("two columns are named {}; rename one", excerpt(name)).into()),
            None => Ok(table),
        }
    }

    pub(super) fn name(&self) -> &'static str {
        match (self.is_csv, self.header_line) {
            (true, 0) => "CSV with no header",
            (true, _) => "CSV",
            (false, 0) => "TSV with no header",
            (false, _) => "TSV",
        }
    }

    pub(super) fn cut(&self, bytes: &[u8]) -> usize {
        if self.is_csv {
            table::last_row_start(bytes, self.separator)
        } else {
            memrchr(b'\n', bytes).map_or(0, |end| end + 1)
        }
    }

    /// Why the row that starts `bytes` does not end, if that can be told.
    pub(super) fn why_endless(&self, bytes: &[u8]) -> Option<&'static str> {
        table::stray_quote(bytes, self.separator).filter(|_| self.is_csv)
    }

    pub(super) fn read(&self, text: &str, records: &mut Records) -> Result<()> {
        let mut roles = Roles::default();
        let numbers: Vec<usize> = self.columns.iter().map(|name| roles.number(records.reading, name)).collect();
        let mut values = Vec::new();
        let width = self.columns.len();
        let cell =
            |(text, role): (_, Option<&usize>)| KeyedValue { role: role.copied().unwrap_or(0), text, is_prose: true };
        let each_role = || numbers.iter().map(Some).chain(std::iter::repeat(None));
        if !self.is_csv {
            let mut start = 0;
            let has_returns = text.contains('\r');
            for end in memchr_iter(b'\n', text.as_bytes()).chain([text.len()]) {
                let line = text[start..end].trim_end_matches('\r');
                if has_returns && hides_a_record(line) {
                    records.reject(
                        "a line ends in CR alone here, unlike the others; save the file with one kind of line end",
                    )?;
                } else if !line.trim_start().is_empty() {
                    // With two columns there is no doubt that a second tab belongs to the text.
                    let tabs = memchr_iter(b'\t', line.as_bytes()).take(if width == 2 { 1 } else { usize::MAX });
                    let cells = tabs.chain([line.len()]).scan(0, |from, to| {
                        let cell = &line[*from..to];
                        *from = to + 1;
                        Some(cell)
                    });
                    values.extend(cells.map(unquoted).zip(each_role()).map(cell));
                    self.take_row(&mut values, &mut roles, records)?;
                }
                records.place.line += 1;
                start = end + 1;
            }
        } else {
            for (range, row) in table::csv_rows(text, self.separator) {
                records.begin(text.as_bytes(), range.start);
                match row {
                    Ok(row) => {
                        values.extend(row.iter().map(|text| Cow::Owned(text.into())).zip(each_role()).map(cell));
                        self.take_row(&mut values, &mut roles, records)?;
                    }
                    Err(problem) => {
                        let last_line = records.place.line + count_lines(text[range].trim_end().as_bytes());
                        records.reject(format!("up to line {last_line}, {problem}"))?;
                    }
                }
            }
        }
        roles.report(records.notes);
        Ok(())
    }

    /// What is wrong with a row that has too few cells, or too many.
    fn misfit(&self, values: &[KeyedValue]) -> Problem {
        let fact = match values {
            [only] if !self.is_csv => format!("the line '{}' has no tab after a docno", excerpt(&only.text)),
            _ => format!("this row has {} cell(s) for {} columns", values.len(), self.columns.len()),
        };
        if self.is_csv {
            problem![fact, "; mend it, quoting any cell that holds the separator"]
        } else {
            problem![fact, "; mend it, or if cells are quoted, ", Cure::ReadAs(Format::Csv)]
        }
    }

    /// Makes a document of `values`, and empties them.
    fn take_row(&self, values: &mut Vec<KeyedValue>, roles: &mut Roles, records: &mut Records) -> Result<()> {
        let width = self.columns.len();
        while values.len() > width && values.last().is_some_and(|value| value.text.trim().is_empty()) {
            values.pop();
        }
        // Files that were joined repeat their header.
        let is_name = |(value, name): (&KeyedValue, &String)| {
            unquoted(value.text.trim_start_matches('\u{feff}').trim()) == **name
        };
        let is_header = self.header_line > 0 && values.len() == width && values.iter().zip(&self.columns).all(is_name);
        let outcome = match values.len() {
            _ if is_header || records.place.line <= self.header_line => Ok(()),
            count if count == width => roles.accept(values, records),
            _ => records.reject(self.misfit(values)),
        };
        values.clear();
        outcome
    }
}
