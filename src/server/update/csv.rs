//! Updates in CSV: a document in each row.

use super::{Message, add_value, unsupported};
use crate::document::Document;
use crate::error::{Error, Result, excerpt};
use crate::input::table::stray_quote;
use crate::server::request::Parameters;
use crate::writer::Change;

/// What is made of one column.
struct CsvColumn {
    name: String,
    trims: bool,
    keeps_empty: bool,
    /// What separates the values in a cell, if it has several.
    splits_at: Option<u8>,
}

/// A parameter that is one character, which may be white space.
fn character(parameters: &Parameters, name: &str) -> Result<Option<u8>> {
    match parameters.iter().find(|&(own, _)| own == name).map(|(_, value)| value.as_bytes()) {
        None | Some([]) => Ok(None),
        Some(&[byte]) => Ok(Some(byte)),
        Some(_) => Err(Error::invalid(format!("{name} must be one ASCII character; for a tab, write %09"))),
    }
}

impl CsvColumn {
    fn named(name: &str, parameters: &Parameters) -> Result<Self> {
        let flag = |option: &str| {
            Ok::<_, Error>(parameters.flag(&format!("f.{name}.{option}"))?.or(parameters.flag(option)?) == Some(true))
        };
        let separator = character(parameters, &format!("f.{name}.separator"))?.or(character(parameters, "separator")?);
        Ok(Self {
            name: name.into(),
            trims: flag("trim")?,
            keeps_empty: flag("keepEmpty")?,
            splits_at: flag("split")?.then_some(separator.unwrap_or(b',')),
        })
    }

    fn add(&self, cell: &str, document: &mut Document<'static>) {
        for value in cell.split(|c| self.splits_at.is_some_and(|separator| c == char::from(separator))) {
            let value = if self.trims { value.trim() } else { value };
            if self.keeps_empty || !value.is_empty() {
                add_value(&mut document.fields, &self.name, value.to_owned().into());
            }
        }
    }
}

/// The rows of some CSV. `lines_before` is how many lines of the body are not in it.
fn rows(text: &str, separator: u8, quote: u8, lines_before: usize) -> impl Iterator<Item = Result<csv::StringRecord>> {
    // Stray marks are looked for in a copy whose mark is the usual one.
    let usual = |byte| match byte {
        _ if byte == quote => b'"',
        b'"' => quote,
        other => other,
    };
    let plain = Vec::from_iter(text.bytes().map(usual));
    let mut reader = csv::ReaderBuilder::new();
    reader.has_headers(false).flexible(true).delimiter(separator).quote(quote);
    reader.from_reader(text.as_bytes()).into_records().map(move |row| {
        let row = row.map_err(|cause| Error::invalid(cause.to_string()))?;
        let after_last = row.position().map_or(0, |place| place.byte() as usize);
        let start = after_last + plain[after_last..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
        match stray_quote(&plain[start..], separator) {
            None => Ok(row),
            Some(problem) => {
                let line = lines_before + 1 + text[..start].matches('\n').count();
                Err(Error::invalid(format!("line {line}: {problem}")))
            }
        }
    })
}

/// Refuses a header that is in one piece only because it has another separator than was said.
fn check_separator(names: &[String]) -> Result<()> {
    let [only] = names else { return Ok(()) };
    let Some(other) = only.bytes().find(|byte| b",;\t|".contains(byte)) else { return Ok(()) };
    Err(Error::invalid(format!("the header '{}' has one column; give separator=%{other:02X}", excerpt(only))))
}

impl Message {
    pub(super) fn read_csv(&mut self, text: &str, parameters: &Parameters) -> Result<()> {
        let is_lacking = |name: &str| {
            ["map", "rowid", "escape"].contains(&name)
                || name.starts_with("f.") && [".map", ".encapsulator", ".escape"].iter().any(|end| name.ends_with(end))
        };
        if let Some((name, _)) = parameters.iter().find(|(name, _)| is_lacking(name)) {
            return Err(unsupported(name));
        }
        let mut skipped_lines = parameters.number("skipLines", 0, usize::MAX)?;
        let mut separator = character(parameters, "separator")?;
        // Excel's note of the separator.
        if let Some(&[noted]) = text.lines().next().and_then(|line| line.strip_prefix("sep=")).map(str::as_bytes) {
            separator = separator.or(Some(noted));
            skipped_lines = skipped_lines.max(1);
        }
        let start: usize = text.split_inclusive('\n').take(skipped_lines).map(str::len).sum();
        let quote = character(parameters, "encapsulator")?.unwrap_or(b'"');
        let mut rows = rows(&text[start..], separator.unwrap_or(b','), quote, skipped_lines);

        let given = parameters.one("fieldnames")?;
        let mut names = Vec::new();
        if parameters.flag("header")?.unwrap_or(given.is_none()) {
            names.extend(rows.next().transpose()?.iter().flatten().map(String::from));
        }
        if let Some(given) = given {
            names = given.split(',').map(String::from).collect();
        }
        check_separator(&names)?;
        let skipped = Vec::from_iter(parameters.names("skip"));
        let column = |name: &String| {
            let name = name.trim();
            (!name.is_empty() && !skipped.contains(&name)).then(|| CsvColumn::named(name, parameters)).transpose()
        };
        let columns = names.iter().map(column).collect::<Result<Vec<_>>>()?;
        for (row, number) in rows.zip(1..) {
            let row = row?;
            if row.len() != columns.len() {
                let (cells, names) = (row.len(), excerpt(&names.join(",")));
                return Err(Error::invalid(format!(
                    "row {number} has {cells} cell(s), and the columns are '{names}'; give it one for each"
                )));
            }
            let mut document = Document::default();
            for (column, cell) in columns.iter().zip(&row) {
                if let Some(column) = column {
                    column.add(cell, &mut document);
                }
            }
            for (name, value) in parameters.iter() {
                if let Some(name) = name.strip_prefix("literal.") {
                    add_value(&mut document.fields, name, value.to_owned().into());
                }
            }
            self.changes.push(Change::Add(document));
        }
        Ok(())
    }
}
