//! Updates in CSV: a document in each row.

use super::{Message, add_value, unsupported};
use crate::document::Document;
use crate::error::{Error, Result, excerpt};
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

impl Message {
    pub(super) fn read_csv(&mut self, text: &str, parameters: &Parameters) -> Result<()> {
        let is_lacking = |name: &str| {
            ["map", "rowid", "escape"].contains(&name)
                || name.starts_with("f.") && [".map", ".encapsulator", ".escape"].iter().any(|end| name.ends_with(end))
        };
        if let Some((name, _)) = parameters.iter().find(|(name, _)| is_lacking(name)) {
            return Err(unsupported(name));
        }
        let skipped_lines = parameters.number("skipLines", 0, usize::MAX)?;
        let start: usize = text.split_inclusive('\n').take(skipped_lines).map(str::len).sum();
        let quote = character(parameters, "encapsulator")?;
        let mut reader = csv::ReaderBuilder::new();
        reader
            .has_headers(false)
            .delimiter(character(parameters, "separator")?.unwrap_or(b','))
            .quote(quote.unwrap_or(b'"'));
        let malformed = |cause: csv::Error| Error::invalid(format!("{cause}; give every row a cell for each column"));
        let mut rows = reader.from_reader(&text.as_bytes()[start..]).into_records();

        let given = parameters.one("fieldnames")?;
        let mut names = Vec::new();
        if parameters.flag("header")?.unwrap_or(given.is_none()) {
            names.extend(rows.next().transpose().map_err(malformed)?.iter().flatten().map(String::from));
        }
        if let Some(given) = given {
            names = given.split(',').map(String::from).collect();
        }
        let skipped = Vec::from_iter(parameters.names("skip"));
        let column = |name: &String| {
            let name = name.trim();
            (!name.is_empty() && !skipped.contains(&name)).then(|| CsvColumn::named(name, parameters)).transpose()
        };
        let columns = names.iter().map(column).collect::<Result<Vec<_>>>()?;
        for row in rows {
            let row = row.map_err(malformed)?;
            if row.len() != columns.len() {
                let (cells, names) = (row.len(), excerpt(&names.join(",")));
                return Err(Error::invalid(format!(
                    "a row has {cells} cells, and the columns are '{names}'; mend fieldnames"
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
