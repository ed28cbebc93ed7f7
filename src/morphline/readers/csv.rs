//! `readCSV`.

use super::lines::{self, LineFilter};
use super::{FilePiece, Item, ReadFields};
use crate::error::{Result, excerpt};
use crate::input::json::Framing;
use crate::input::table;
use crate::morphline::java;
use crate::morphline::parameters::CommandParameters;
use crate::morphline::record::Value;

pub(super) struct CsvReader {
    filter: LineFilter,
    columns: Vec<String>,
    separator: u8,
    has_quotes: bool,
    trims: bool,
    adds_empty: bool,
    max_characters: Option<usize>,
    ignores_too_long: bool,
}

fn separator(text: &str) -> Result<u8, String> {
    match text.as_bytes() {
        [byte] => Ok(*byte),
        _ => Err(format!("the separator '{}' must be one ASCII character", excerpt(text))),
    }
}

fn has_quotes(mark: &str) -> Result<bool, String> {
    if ["", "\""].contains(&mark) { Ok(!mark.is_empty()) } else { Err("quoteChar must be \" or empty".into()) }
}

impl CsvReader {
    pub(super) fn new(given: &mut CommandParameters) -> Result<Self> {
        let when_too_long = [("throwException", false), ("ignoreRecord", true)];
        Ok(Self {
            filter: LineFilter::new(given)?,
            columns: given.texts("columns")?.ok_or_else(|| given.missing("columns"))?,
            separator: given.parsed("separator", separator)?.unwrap_or(b','),
            has_quotes: given.parsed("quoteChar", has_quotes)?.unwrap_or(false),
            trims: given.flag("trim", true)?,
            adds_empty: given.flag("addEmptyStrings", true)?,
            max_characters: given.whole_number("maxCharactersPerRecord")?.map(|most| most.max(0) as usize),
            ignores_too_long: given.choice("onMaxCharactersPerRecord", &when_too_long)?,
        })
    }

    pub(super) fn cut(&self, bytes: &[u8]) -> usize {
        if self.has_quotes { table::last_row_start(bytes, self.separator) } else { Framing::Lines.cut(bytes) }
    }

    pub(super) fn why_endless(&self, bytes: &[u8]) -> Option<&'static str> {
        if self.has_quotes { table::stray_quote(bytes, self.separator) } else { None }
    }

    fn named<'a>(&self, cells: impl Iterator<Item = &'a str>) -> ReadFields {
        let mut fields = Vec::new();
        for (place, cell) in cells.enumerate() {
            let name = self.columns.get(place).cloned().unwrap_or_else(|| format!("column{place}"));
            let cell = if self.trims { java::trim(cell) } else { cell };
            if !name.is_empty() && (self.adds_empty || !cell.is_empty()) {
                fields.push((name, Value::of(cell)));
            }
        }
        fields
    }

    fn unquoted(&self, line: &str) -> Item {
        let cells: Vec<&str> = line.split(char::from(self.separator)).collect();
        // Splitting within quotation marks would move every later cell to another column.
        let opens_quote = |cell: &&str| cell.starts_with('"') && cell.matches('"').count() == 1;
        if cells.len() > self.columns.len() && cells.iter().any(opens_quote) {
            return Err(r#"a quoted cell holds the separator; add quoteChar : "\"" to readCSV"#.into());
        }
        Ok(self.named(cells.into_iter()))
    }

    /// Java counts units of UTF-16, and Kite leaves out the ends of lines.
    fn is_too_long(&self, row: &str) -> bool {
        self.max_characters.is_some_and(|most| row.lines().flat_map(str::encode_utf16).count() > most)
    }

    pub(super) fn read<E>(
        &self,
        piece: &FilePiece,
        mut visit: impl FnMut(usize, Item) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut is_wanted = self.filter.start(piece.is_first);
        let mut is_at_top = piece.is_first;
        let mut offer = |at: usize, row: &str, item: Item| {
            // Excel may write `sep=,` above everything.
            let is_note = std::mem::take(&mut is_at_top) && row.starts_with("sep=") && table::is_remark(row.trim_end());
            if is_note || !is_wanted(row) {
                Ok(())
            } else if !self.is_too_long(row) {
                visit(at, item)
            } else if self.ignores_too_long {
                log::warn!("readCSV leaves out rows that are longer than maxCharactersPerRecord");
                Ok(())
            } else {
                visit(at, Err("this row is longer than maxCharactersPerRecord; raise that".into()))
            }
        };
        if !self.has_quotes {
            return lines::with_offsets(piece.text).try_for_each(|(at, line)| offer(at, line, self.unquoted(line)));
        }
        for (range, row) in table::csv_rows(piece.text, self.separator) {
            offer(range.start, &piece.text[range], row.map(|row| self.named(row.iter())))?;
        }
        Ok(())
    }
}
