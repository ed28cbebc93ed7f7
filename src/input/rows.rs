//! Tables whose cells are single words, such as judgments and runs, in any syntax.

use std::borrow::Cow;
use std::path::Path;

use super::json::{Framing, Object, scalar};
use super::table::{self, find_column, is_remark, unquoted};
use super::{json, line_counter, names, offset_in};
use crate::error::{Error, Result, excerpt};

fn content_lines(text: &str) -> impl Iterator<Item = (u64, &str)> {
    super::lines(text).filter(|(_, line)| !is_remark(line))
}

/// The line and the cells of each row of a table, split as its first line shows.
pub(crate) fn word_rows(text: &str) -> impl Iterator<Item = (u64, Vec<Cow<'_, str>>)> {
    const SEPARATORS: [char; 3] = [',', ';', '|'];
    let first = content_lines(text).next().map_or("", |(_, line)| line);
    let is_spaced = first.split_whitespace().count() >= first.split(SEPARATORS).count().min(3)
        && !first.split_whitespace().next().is_some_and(|word| word.ends_with(SEPARATORS));
    let rows = content_lines(text).map(move |(number, line)| match is_spaced {
        true => (number, line.split_whitespace().map(unquoted).collect::<Vec<_>>()),
        false => (number, line.split(SEPARATORS).map(|cell| unquoted(cell.trim())).collect()),
    });
    rows.filter(|(_, cells)| cells.iter().any(|cell| !cell.is_empty()))
}

/// The columns that are wanted of a table. The first two say what a row is about, and the third has its value.
pub(crate) struct WordTable<const N: usize> {
    /// The plain names that each may have.
    pub(crate) names: [&'static [&'static str]; N],
    /// How many of the first ones a row needs, unless it has only two values. Those that it lacks are empty.
    pub(crate) required: usize,
}

impl<const N: usize> WordTable<N> {
    fn columns(&self, header: &[impl AsRef<str>]) -> [Option<usize>; N] {
        self.names.map(|names| find_column(header, names))
    }

    fn is_header(&self, cells: &[impl AsRef<str>]) -> bool {
        let is_row_number = |name: &str| ["", "number", "index"].contains(&name);
        let values = cells.iter().filter(|cell| !is_row_number(cell.as_ref())).count();
        self.columns(cells).iter().take(self.required.min(values.max(2))).all(Option::is_some)
    }

    /// Whether a file says which column is which, so that it needs no layout.
    pub(crate) fn is_named_in(&self, text: &str) -> bool {
        json::starts(text) || self.header(text).is_some()
    }

    /// The line, the separator and the cells of a header. Data frames write row numbers in a first column with no name.
    fn header(&self, text: &str) -> Option<(u64, u8, Vec<String>)> {
        let (number, line) = content_lines(text).next()?;
        let (separator, cells) = table::header(table::with_leading_tabs(text, line), |cells| self.is_header(cells))
            .or_else(|| Some((b' ', Vec::from_iter(line.split_whitespace().map(|cell| unquoted(cell).into())))))?;
        self.is_header(&cells).then_some((number, separator, cells))
    }

    /// Calls `visit` with the line and the wanted cells of each row, and returns how it read them.
    ///
    /// `layouts` are the headers that a file without one may stand for, of which its width chooses. The first is usual.
    pub(crate) fn for_each_row(
        &self,
        path: &Path,
        text: &str,
        layouts: &[&str],
        mut visit: impl FnMut(u64, [&str; N]) -> Result<()>,
    ) -> Result<String> {
        if json::starts(text) {
            return self.for_each_object(path, text, visit);
        }
        let mut rows = word_rows(text).peekable();
        let width = rows.peek().map_or(0, |(_, cells)| cells.len());
        let found = self.header(text);
        let has_only_names = |cells: &[Cow<str>]| {
            self.columns(cells)[0].is_some() && cells.iter().all(|cell| cell.parse::<f64>().is_err())
        };
        if let Some((line, cells)) = rows.peek().filter(|(_, cells)| found.is_none() && has_only_names(cells)) {
            let lacking = self.columns(cells).iter().position(Option::is_none).unwrap_or(0);
            let names = self.names[lacking].join(", ");
            return Err(Error::at(
                path,
                *line,
                format!("this header needs a column with one of the names {names}; rename one"),
            ));
        }
        let header = match &found {
            Some((.., cells)) => cells.clone(),
            None => {
                let layout = layouts.iter().find(|layout| layout.split(' ').count() == width).unwrap_or(&layouts[0]);
                layout.split(' ').map(String::from).collect()
            }
        };
        let form = format!("`{}`", excerpt(header.join(" ").trim()));
        let columns = self.columns(&header);
        // With a header, cells that come after the wanted ones may be missing.
        let least = found.as_ref().map_or(header.len(), |_| 1 + columns.iter().flatten().max().unwrap_or(&0));
        let mut take = |number, cells: &[Cow<str>]| {
            if cells == header || cells.iter().all(|cell| cell.is_empty()) {
                return Ok(());
            }
            let has_too_many = cells.iter().skip(header.len()).any(|cell| !cell.is_empty());
            let row = columns.map(|column| column.and_then(|column| cells.get(column)).map_or("", |cell| &**cell));
            let has_gap = columns.iter().zip(row).take(3).any(|(column, cell)| column.is_some() && cell.is_empty());
            if cells.len() < least || has_too_many || has_gap {
                let problem = format!("expected {form}, not '{}'; is it the right file?", excerpt(&cells.join(" ")));
                return Err(Error::at(path, number, problem));
            }
            visit(number, row)
        };
        match found {
            Some((header_line, separator, _)) if separator != b' ' => {
                for (number, cells) in table::rows(text, separator).filter(|(number, _)| *number > header_line) {
                    let cells = cells.map_err(|problem| Error::at(path, number, problem))?;
                    match &cells[..] {
                        [first, ..] if is_remark(first) => {}
                        // Some put spaces between the cells of a row, under a header with tabs.
                        [only] => take(number, &Vec::from_iter(only.split_whitespace().map(Cow::from)))?,
                        _ => take(number, &Vec::from_iter(cells.into_iter().map(Cow::from)))?,
                    }
                }
            }
            _ => rows.try_for_each(|(number, cells)| take(number, &cells))?,
        }
        Ok(form)
    }

    fn for_each_object(
        &self,
        path: &Path,
        text: &str,
        mut visit: impl FnMut(u64, [&str; N]) -> Result<()>,
    ) -> Result<String> {
        let mut line_at = line_counter(text);
        let mut form = String::new();
        Framing::of(text).for_each_object(text, true, |offset, object| {
            let line = line_at(offset);
            let Object(members) = object.map_err(|problem| Error::at(path, line, problem))?;
            let keys = Vec::from_iter(members.iter().map(|(key, _)| &**key));
            if !self.is_header(&keys) && members.iter().all(|(_, value)| value.starts_with(['{', '['])) {
                form = "a JSON dictionary of dictionaries".into();
                return members.iter().try_for_each(|(outer, inner)| {
                    let line = line_at(offset_in(text, inner));
                    let pairs = pairs_in(inner).ok_or_else(|| {
                        Error::at(path, line, format!("'{}' needs a dictionary of docnos and numbers", excerpt(outer)))
                    })?;
                    let rank_column = self.names.iter().position(|names| *names == names::RANK);
                    (1u32..).zip(&pairs).try_for_each(|(rank, (key, value))| {
                        let rank = rank.to_string();
                        let mut row = [""; N];
                        for (cell, text) in row.iter_mut().zip([outer, key, value]) {
                            *cell = text;
                        }
                        if let Some(column) = rank_column.filter(|_| value.is_empty()) {
                            row[column] = &rank;
                        }
                        visit(line, row)
                    })
                });
            }
            let columns = self.columns(&keys);
            let values = columns.map(|column| scalar(members[column?].1));
            let needed = self.required.min(keys.len().max(2));
            if let Some(lacking) = values.iter().take(needed).position(Option::is_none) {
                let names = self.names[lacking].join(", ");
                return Err(Error::at(path, line, format!("this record needs a value under one of {names}; add it")));
            }
            if form.is_empty() {
                let used = Vec::from_iter(columns.iter().flatten().map(|&column| keys[column]));
                form = format!("records of `{}`", excerpt(&used.join(" ")));
            }
            visit(line, values.each_ref().map(|value| value.as_deref().unwrap_or_default()))
        })?;
        Ok(form)
    }
}

/// The keys and values of a JSON object, or the items of a list with no values.
fn pairs_in(json: &str) -> Option<Vec<(Cow<'_, str>, Cow<'_, str>)>> {
    if json.starts_with('[') {
        return json::items(json).into_iter().map(|item| Some((scalar(item)?, "".into()))).collect();
    }
    Object::parse(json).ok()?.0.into_iter().map(|(key, value)| Some((key, scalar(value)?))).collect()
}
