//! One HTML page that needs nothing else: no script, and no outside asset.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::Table;
use super::plots::Svg;
use super::tables::TableCell;
use crate::eval::Comparison;

const STYLE: &str = include_str!("page.css");
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

/// A page that is being written.
pub(crate) struct ReportPage {
    title: String,
    blocks: Vec<Markup>,
}

fn cell_content(cell: &TableCell) -> Markup {
    html! {
        @if cell.is_best { b { (cell.text) } } @else { (cell.text) }
        @if let Some(mark) = cell.mark() { span.m { (mark) } }
    }
}

impl ReportPage {
    /// Starts a page.
    pub(crate) fn new(title: &str) -> Self {
        Self { title: title.into(), blocks: Vec::new() }
    }

    /// Starts a section.
    pub(crate) fn heading(&mut self, text: &str) {
        self.blocks.push(html! { h2 { (text) } });
    }

    /// Adds a paragraph.
    pub(crate) fn paragraph(&mut self, text: &str) {
        self.blocks.push(html! { p { (text) } });
    }

    /// Adds a plot.
    pub(crate) fn figure(&mut self, plot: &Svg, caption: &str) {
        self.blocks.push(html! {
            figure {
                (PreEscaped(plot.text()))
                figcaption { (caption) }
            }
        });
    }

    /// Adds a table.
    pub(crate) fn table(&mut self, table: &Table) {
        self.blocks.push(html! {
            figure {
                table {
                    "\n"
                    @for (number, row) in table.rows.iter().enumerate() {
                        tr {
                            @for (column, cell) in row.iter().enumerate() {
                                @let class = (column < table.labels).then_some("l");
                                @if number == 0 {
                                    th class=[class] { (cell_content(cell)) }
                                } @else {
                                    td class=[class] { (cell_content(cell)) }
                                }
                            }
                        }
                        "\n"
                    }
                }
                figcaption { (table.caption) }
            }
        });
    }

    /// Adds the tables of means and of tests.
    pub(crate) fn comparison(&mut self, comparison: &Comparison) {
        self.table(&Table::of_means(comparison, "in bold"));
        if let Some(tests) = Table::of_tests(comparison) {
            self.table(&tests);
        }
    }

    /// The page.
    pub(crate) fn finish(self) -> String {
        let page = html! {
            (DOCTYPE) "\n"
            html lang="en" {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                title { (self.title) }
                style { (PreEscaped(STYLE)) } "\n"
                h1 { (self.title) } "\n"
                @for block in &self.blocks { (block) "\n" }
            }
            "\n"
        };
        page.into_string()
    }
}
