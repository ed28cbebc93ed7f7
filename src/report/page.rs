//! One HTML page that needs nothing else. Its one script sorts tables and shows topics, and is the only one that may run.

use base64::Engine;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

use super::tables::TableCell;
use super::{DiagnosisPanel, Overview, Svg, Table, TableFormat, TableStyle};
use crate::error::{Error, Result};
use crate::eval::Comparison;

const STYLE: &str = include_str!("page.css");
const MOST_OPEN_TESTS: usize = 12;
const SCRIPT: &str = include_str!("page.js");

/// A plot and its caption.
pub(crate) struct Figure {
    pub(crate) plot: Svg,
    pub(crate) caption: String,
    /// The system whose topics its marks stand for, if they do.
    pub(crate) system: Option<usize>,
}

/// A page that is being written.
pub(crate) struct ReportPage {
    title: String,
    blocks: Vec<Markup>,
    /// Each heading, with those under it. A heading's id is its place among the blocks.
    contents: Vec<(Markup, Vec<Markup>)>,
    /// Whether sections belong to the last part.
    has_part: bool,
    /// How many panels of diagnoses there are. Topics' marks and rows lead to the next one.
    panels: usize,
}

fn cell_content(cell: &TableCell) -> Markup {
    html! {
        @if cell.is_best { b { (cell.text) } } @else { (cell.text) }
        @if let Some(mark) = cell.mark { span.m { (mark) } }
    }
}

/// If `panel` is given, each row is a topic, whose id leads there.
fn table_markup(table: &Table, panel: Option<usize>) -> Markup {
    let class = |column: usize, cell: &TableCell| match cell.text.as_bytes() {
        _ if column < table.labels => Some("l"),
        [b'+', ..] if panel.is_some() => Some("up"),
        [b'-', ..] if panel.is_some() => Some("down"),
        _ => None,
    };
    html! {
        figure data-panel=[panel] {
            div.scroll {
                table.topics[panel.is_some()] {
                    thead {
                        @if !table.groups.is_empty() {
                            tr.groups {
                                td colspan=(table.labels) {}
                                @for (name, size) in &table.groups { th colspan=(size) { (name) } }
                            }
                        }
                        tr {
                            @for (column, (cell, full)) in table.rows[0].iter().zip(table.full_header()).enumerate() {
                                th class=[(column < table.labels).then_some("l")] data-name=(full.text) { (cell.text) }
                            }
                        }
                    }
                    tbody {
                        @for (number, row) in table.rows[1..].iter().enumerate() {
                            tr data-topic=[panel.map(|_| number)] {
                                @for (column, cell) in row.iter().enumerate() {
                                    td class=[class(column, cell)] { (cell_content(cell)) }
                                }
                            }
                            "\n"
                        }
                    }
                }
            }
            figcaption { (table.caption) }
        }
    }
}

impl ReportPage {
    pub(crate) fn new(title: &str) -> Self {
        Self { title: title.into(), blocks: Vec::new(), contents: Vec::new(), has_part: false, panels: 0 }
    }

    fn heading(&mut self, text: &str, is_inner: bool) {
        let id = format!("s{}", self.blocks.len());
        let link = html! { a href={ "#" (id) } { (text) } };
        match self.contents.last_mut().filter(|_| is_inner) {
            Some((_, inner)) => inner.push(link),
            None => self.contents.push((link, Vec::new())),
        }
        self.blocks.push(html! { @if is_inner { h3 id=(id) { (text) } } @else { h2 id=(id) { (text) } } });
    }

    /// Starts a part, to which the following sections belong.
    pub(crate) fn part(&mut self, text: &str) {
        self.heading(text, false);
        self.has_part = true;
    }

    pub(crate) fn section(&mut self, text: &str) {
        self.heading(text, self.has_part);
    }

    pub(crate) fn paragraph(&mut self, text: &str) {
        self.blocks.push(html! { p { (text) } });
    }

    /// Adds plots, side by side where there is room.
    pub(crate) fn figures(&mut self, figures: &[Figure]) {
        self.blocks.push(html! {
            div.plots {
                @for Figure { plot, caption, system } in figures {
                    figure data-panel=[system.map(|_| self.panels)] data-system=[system] {
                        (plot.0)
                        figcaption { (caption) }
                    }
                }
            }
        });
    }

    /// Puts the last thing that was added under a name, by which it can be folded away.
    pub(crate) fn fold_last(&mut self, name: &str, is_open: bool) {
        if let Some(last) = self.blocks.last_mut() {
            *last = html! { details open[is_open] { summary { (name) } (last) } };
        }
    }

    pub(crate) fn table(&mut self, table: &Table) {
        self.blocks.push(table_markup(table, None));
    }

    /// Adds a table that has a row for each topic, and whose last columns are the last systems.
    pub(crate) fn topic_table(&mut self, table: &Table) {
        self.blocks.push(table_markup(table, Some(self.panels)));
    }

    /// Adds the tables of means and of tests.
    pub(crate) fn comparison(&mut self, comparison: &Comparison, style: &TableStyle) {
        self.table(&Table::of_means(comparison, TableFormat::Markdown, style));
        if let Some(tests) = Table::of_tests(comparison, style) {
            self.table(&tests);
            self.fold_last("Tests", tests.rows.len() <= MOST_OPEN_TESTS);
        }
    }

    pub(crate) fn overview(&mut self, overview: &Overview, style: &TableStyle) {
        self.table(&overview.table(TableFormat::Markdown, style));
    }

    /// Adds the panel that the topics' marks and rows since the last one lead to.
    pub(crate) fn diagnoses(&mut self, panel: &DiagnosisPanel) -> Result<()> {
        // With no `<`, nothing in the data can end its element.
        let data = serde_json::to_string(panel).map_err(Error::invalid)?.replace('<', "\\u003c");
        self.blocks.push(html! {
            section.why {
                script type="application/json" { (PreEscaped(data)) }
                noscript { "This part needs JavaScript. The same is printed by " code { (panel.command) " TOPIC SYSTEM SYSTEM" } }
            }
        });
        self.panels += 1;
        Ok(())
    }

    pub(crate) fn finish(self) -> String {
        // A browser hashes a script after it has made its line ends alike.
        let script = SCRIPT.replace('\r', "");
        let hash = base64::engine::general_purpose::STANDARD.encode(Sha256::digest(&script));
        let policy = format!("default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{hash}'");
        let page = html! {
            (DOCTYPE) "\n"
            html lang="en" {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content=(policy);
                title { (self.title) }
                style { (PreEscaped(STYLE)) } "\n"
                h1 { (self.title) } "\n"
                nav.parts[self.has_part] aria-label="Contents" {
                    ul {
                        @for (link, inner) in &self.contents {
                            li { (link) @if !inner.is_empty() { ul { @for link in inner { li { (link) } } } } }
                        }
                    }
                }
                main { @for block in &self.blocks { (block) "\n" } }
                script { (PreEscaped(script)) }
            }
            "\n"
        };
        page.into_string()
    }
}
