//! One HTML page that needs nothing else: no script, and no outside asset.

use std::fmt::Write;

use super::Table;
use super::tables::TableCell;
use crate::eval::Comparison;

const STYLE: &str = "body{font:16px/1.5 system-ui,sans-serif;color:#1c2430;max-width:60rem;margin:2rem auto;padding:0 1rem}\
h2{margin-top:2.5rem;border-bottom:1px solid #d5dae1}figure{margin:1.5rem 0;overflow-x:auto}svg{max-width:100%;height:auto}\
figcaption{color:#556070;font-size:.9rem;margin-top:.4rem}table{border-collapse:collapse;font-size:.92rem;font-variant-numeric:tabular-nums}\
th,td{padding:.2rem .7rem;text-align:right;white-space:nowrap}th{border-bottom:1px solid #1c2430}tr:nth-child(even){background:#f3f5f8}\
.l{text-align:left;white-space:normal;overflow-wrap:break-word;max-width:30rem}.m{position:absolute;font-size:.7rem;margin:.25rem .1rem}td{position:relative}";

/// A page that is being written.
pub struct ReportPage(String);

fn escape(text: &str) -> std::borrow::Cow<'_, str> {
    htmlize::escape_all_quotes(text)
}

impl ReportPage {
    /// Starts a page.
    pub fn new(title: &str) -> Self {
        let title = escape(title);
        Self(format!(
            "<!doctype html>\n<html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\">\
             <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\
             <title>{title}</title><style>{STYLE}</style>\n<h1>{title}</h1>\n"
        ))
    }

    /// Starts a section.
    pub fn heading(&mut self, text: &str) {
        let _ = writeln!(self.0, "<h2>{}</h2>", escape(text));
    }

    /// Adds a paragraph.
    pub fn paragraph(&mut self, text: &str) {
        let _ = writeln!(self.0, "<p>{}</p>", escape(text));
    }

    /// Adds a plot.
    #[cfg(feature = "plots")]
    pub fn figure(&mut self, plot: &super::plots::Svg, caption: &str) {
        let _ = writeln!(self.0, "<figure>{}<figcaption>{}</figcaption></figure>", plot.text(), escape(caption));
    }

    /// Adds a table.
    pub fn table(&mut self, table: &Table) {
        self.0 += "<figure><table>\n";
        for (number, row) in table.rows.iter().enumerate() {
            let tag = if number == 0 { "th" } else { "td" };
            let cell = |(column, entry): (usize, &TableCell)| {
                let class = if column < table.labels { " class=\"l\"" } else { "" };
                let text = escape(&entry.text);
                let mark = entry.mark().map(|mark| format!("<span class=\"m\">{mark}</span>")).unwrap_or_default();
                format!(
                    "<{tag}{class}>{}{mark}</{tag}>",
                    if entry.is_best { format!("<b>{text}</b>").into() } else { text }
                )
            };
            let _ = writeln!(self.0, "<tr>{}</tr>", row.iter().enumerate().map(cell).collect::<String>());
        }
        let _ = writeln!(self.0, "</table><figcaption>{}</figcaption></figure>", escape(&table.caption));
    }

    /// Adds the tables of means and of tests.
    pub fn comparison(&mut self, comparison: &Comparison) {
        [Table::of_means(comparison, "in bold")]
            .iter()
            .chain(&Table::of_tests(comparison))
            .for_each(|table| self.table(table));
    }

    /// The page.
    pub fn finish(self) -> String {
        self.0 + "</html>\n"
    }
}
