//! A comparison as text, Markdown, LaTeX, CSV or JSON.

use serde_json::json;

use super::latex;
use crate::error::{Error, Result};
use crate::eval::{Comparison, Contrast, Measure};
use crate::input::table::inert_cell;

/// What stands for bold in plain text. It is a word, since readers take any star or dagger for significance.
const BEST: &str = "(best)";

/// A way to write a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
pub(crate) enum TableFormat {
    /// Aligned columns.
    Text,
    /// Markdown tables.
    Markdown,
    /// LaTeX tables.
    Latex,
    /// A row for each system and measure.
    Csv,
    /// Everything, with each topic's values.
    Json,
}

/// How tables look.
#[derive(Clone, Debug)]
pub(crate) struct TableStyle {
    /// The decimal places of measures.
    pub(crate) digits: usize,
    /// What the caption of the means starts with.
    pub(crate) caption: String,
    /// The rest is for LaTeX alone. This is the key of `\label`, unless it is empty.
    pub(crate) label: String,
    pub(crate) has_booktabs: bool,
    /// Whether a table spans both columns of a page.
    pub(crate) is_wide: bool,
    /// Whether names and the caption have maths between dollar signs.
    pub(crate) has_maths: bool,
}

impl TableStyle {
    /// The user's caption, and then ours.
    pub(super) fn captioned(&self, explanation: &str) -> String {
        match self.caption.as_str() {
            "" => explanation.into(),
            own if own.ends_with(['.', '?', '!']) => format!("{own} {explanation}"),
            own => format!("{own}. {explanation}"),
        }
    }
}

#[derive(Clone, Default)]
pub(super) struct TableCell {
    pub(super) text: String,
    pub(super) is_best: bool,
    /// What its test against the baseline found, if anything.
    pub(super) mark: Option<char>,
}

/// Rows of text under a header.
pub(crate) struct Table {
    pub(super) caption: String,
    /// The first is the header.
    pub(super) rows: Vec<Vec<TableCell>>,
    /// How many columns, from the left, hold words rather than numbers.
    pub(super) labels: usize,
    /// Headings above the header, if any, each over so many of the columns of numbers.
    pub(super) groups: Vec<(String, usize)>,
}

/// A column of means. All that print as the best does are the best.
pub(super) fn mean_cells(means: &[f64], measure: &Measure, digits: usize) -> Vec<TableCell> {
    let text = |mean: f64| format!("{mean:.digits$}");
    let best = means.iter().map(|mean| measure.direction() * mean).fold(f64::MIN, f64::max) * measure.direction();
    let cell = |&mean: &f64| TableCell { is_best: means.len() > 1 && text(mean) == text(best), ..plain(text(mean)) };
    means.iter().map(cell).collect()
}

/// The same for one measure of a comparison, with the marks of its tests.
pub(super) fn marked_cells(comparison: &Comparison, measure: usize, digits: usize) -> Vec<TableCell> {
    let scores = &comparison.cells[measure];
    let means = Vec::from_iter(scores.iter().map(|score| score.mean));
    let mut cells = mean_cells(&means, &comparison.measures[measure], digits);
    for (cell, score) in cells.iter_mut().zip(scores) {
        cell.mark = score.contrast.as_ref().and_then(Contrast::mark);
    }
    cells
}

/// The end of a caption: how the best are shown, and what the marks mean.
pub(super) fn legend(comparison: &Comparison, format: TableFormat) -> String {
    if comparison.systems.len() < 2 {
        return ".".into();
    }
    let best = if format == TableFormat::Text { "labelled" } else { "in bold" };
    format!(", with the best {best}. {}", comparison.marks())
}

pub(super) fn plain(text: impl AsRef<str>) -> TableCell {
    TableCell { text: text.as_ref().replace(char::is_control, " "), ..TableCell::default() }
}

fn p_text(p: Option<f64>) -> String {
    p.map_or("n/a".into(), |p| if p < 1e-4 { "<0.0001".into() } else { format!("{p:.4}") })
}

fn test_row(measure: &str, system: &str, contrast: &Contrast, digits: usize) -> Vec<String> {
    vec![
        measure.into(),
        system.into(),
        format!("{:+.digits$}", contrast.difference),
        contrast.interval.map_or("n/a".into(), |[low, high]| format!("[{low:+.digits$}, {high:+.digits$}]")),
        contrast.effect_size.map_or("n/a".into(), |size| format!("{size:+.2}")),
        p_text(contrast.p),
        p_text(contrast.adjusted_p),
        format!("{}/{}/{}", contrast.wins, contrast.ties, contrast.losses),
    ]
}

impl Table {
    /// A table whose first row is its header, and whose first `labels` columns are words.
    pub(crate) fn new(caption: &str, labels: usize, rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        let rows = rows.into_iter().map(|row| row.into_iter().map(plain).collect()).collect();
        Self { caption: plain(caption).text, rows, labels, groups: Vec::new() }
    }

    /// Each system's means.
    pub(super) fn of_means(comparison: &Comparison, format: TableFormat, style: &TableStyle) -> Self {
        let count = comparison.topics.len();
        let caption =
            format!("Means over {count} topic{}{}", if count == 1 { "" } else { "s" }, legend(comparison, format));
        let mut table = Self::of_systems(&style.captioned(&caption), &comparison.systems);
        for (number, measure) in comparison.measures.iter().enumerate() {
            table.add_column(measure.name(), marked_cells(comparison, number, style.digits));
        }
        table
    }

    /// A table with a row for each system, and no numbers yet.
    pub(super) fn of_systems(caption: &str, systems: &[String]) -> Self {
        let names = ["System".to_owned()].into_iter().chain(systems.iter().cloned());
        Self::new(caption, 1, names.map(|name| vec![name]))
    }

    pub(super) fn add_column(&mut self, heading: &str, cells: Vec<TableCell>) {
        for (row, cell) in self.rows.iter_mut().zip([plain(heading)].into_iter().chain(cells)) {
            row.push(cell);
        }
    }

    /// The header, in which each column also has the name of its group.
    pub(super) fn full_header(&self) -> Vec<TableCell> {
        let mut header = self.rows[0].clone();
        let groups = self.groups.iter().flat_map(|(name, size)| std::iter::repeat_n(name, *size));
        for (cell, group) in header[self.labels..].iter_mut().zip(groups) {
            cell.text = format!("{group} {}", cell.text);
        }
        header
    }

    /// The table in one of the formats that are for people.
    pub(super) fn written(&self, format: TableFormat, style: &TableStyle) -> Result<String> {
        match format {
            TableFormat::Latex => latex::table(self, style),
            TableFormat::Markdown => Ok(self.markdown()),
            _ => Ok(self.text()),
        }
    }

    /// Each test, if there is any.
    pub(super) fn of_tests(comparison: &Comparison, style: &TableStyle) -> Option<Self> {
        if comparison.systems.len() < 2 {
            return None;
        }
        let mut header = vec!["Measure", "System", "Difference", "Interval", "d", "p", "Corrected p", "W/T/L"];
        if comparison.compares_all_pairs() {
            header.insert(2, "Against");
        }
        if comparison.tests_equivalence() {
            header.push("Equivalent");
        }
        let mut rows = vec![header.into_iter().map(String::from).collect()];
        for (number, measure) in comparison.measures.iter().enumerate() {
            for (system, other, contrast) in comparison.contrasts(number) {
                let mut row = test_row(measure.name(), &comparison.systems[system], contrast, style.digits);
                if comparison.compares_all_pairs() {
                    row.insert(2, comparison.systems[other].clone());
                }
                row.extend(contrast.equivalent.map(|equivalent| if equivalent { "yes" } else { "no" }.into()));
                rows.push(row);
            }
        }
        let labels = if comparison.compares_all_pairs() { 3 } else { 2 };
        Some(Self::new(&comparison.caption_of_tests(), labels, rows))
    }

    /// The table in aligned columns.
    pub(crate) fn text(&self) -> String {
        let has_best = |column: usize| self.rows.iter().any(|row| row[column].is_best);
        let is_marked = Vec::from_iter((0..self.rows[0].len()).map(has_best));
        let cell = |(column, entry): (usize, &TableCell)| {
            if !is_marked[column] {
                return entry.text.clone();
            }
            let best = if entry.is_best { BEST } else { "" };
            format!("{}{}{best:width$}", entry.text, entry.mark.unwrap_or(' '), width = BEST.len())
        };
        let mut rows: Vec<Vec<String>> =
            self.rows.iter().map(|row| row.iter().enumerate().map(cell).collect()).collect();
        if !self.groups.is_empty() {
            let mut above = vec![TableCell::default(); self.labels];
            for (name, size) in &self.groups {
                above.extend(std::iter::repeat_n(plain(name), *size));
            }
            rows.insert(0, above.iter().enumerate().map(cell).collect());
        }
        let widths: Vec<usize> = (0..rows[0].len())
            .map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0))
            .collect();
        let mut out = String::new();
        for row in &rows {
            let mut padded = Vec::new();
            for (column, text) in row.iter().enumerate() {
                let width = widths[column];
                padded.push(if column < self.labels { format!("{text:width$}") } else { format!("{text:>width$}") });
            }
            out += padded.join("  ").trim_end();
            out.push('\n');
        }
        format!("{out}\n{}\n", self.caption)
    }

    fn markdown(&self) -> String {
        let cell = |entry: &TableCell| {
            let mut text = markdown(&entry.text);
            if entry.is_best {
                text = format!("**{text}**");
            }
            if let Some(mark) = entry.mark {
                text.push(mark);
            }
            text
        };
        let header = self.full_header();
        let rows = [&header].into_iter().chain(&self.rows[1..]);
        let mut lines: Vec<Vec<String>> = rows.map(|row| row.iter().map(cell).collect()).collect();
        let alignment = |column: usize| if column < self.labels { "---".into() } else { "---:".into() };
        lines.insert(1, (0..lines[0].len()).map(alignment).collect());
        let table: String = lines.iter().map(|line| format!("| {} |\n", line.join(" | "))).collect();
        format!("{table}\n{}\n", markdown(&self.caption))
    }
}

fn markdown(text: &str) -> String {
    let mut escaped = String::new();
    for c in text.chars() {
        if "\\`*_[]<>|&~$!#".contains(c) {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

/// Rows as CSV.
pub(crate) fn csv(rows: impl IntoIterator<Item = Vec<String>>) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in rows {
        writer
            .write_record(row.iter().map(|cell| inert_cell(cell)))
            .map_err(|cause| Error::invalid(cause.to_string()))?;
    }
    String::from_utf8(writer.into_inner().map_err(|cause| Error::invalid(cause.to_string()))?)
        .map_err(|cause| Error::invalid(cause.to_string()))
}

fn contrast_cells(contrast: &Contrast) -> Vec<String> {
    let number = |value: Option<f64>| value.map(|value| format!("{value:?}")).unwrap_or_default();
    vec![
        number(Some(contrast.difference)),
        number(contrast.interval.map(|[low, _]| low)),
        number(contrast.interval.map(|[_, high]| high)),
        number(contrast.effect_size),
        number(contrast.p),
        number(contrast.adjusted_p),
        contrast.significant.to_string(),
        contrast.wins.to_string(),
        contrast.ties.to_string(),
        contrast.losses.to_string(),
    ]
}

fn summary_csv(comparison: &Comparison) -> Result<String> {
    let header = "system,measure,topics,mean,best,difference,low,high,d,p,corrected p,significant,wins,ties,losses,baseline,method,intervals,equivalent";
    let mut rows = vec![header.split(',').map(String::from).collect::<Vec<_>>()];
    for (measure, cells) in comparison.measures.iter().zip(&comparison.cells) {
        for (system, cell) in comparison.systems.iter().zip(cells) {
            let topics = comparison.topics.len().to_string();
            let mut row =
                vec![system.clone(), measure.name().into(), topics, cell.mean.to_string(), cell.best.to_string()];
            for (contrast, other) in cell.contrast.iter().chain(&cell.against_others).zip(&comparison.systems) {
                let equivalent = contrast.equivalent.map(|equivalent| equivalent.to_string()).unwrap_or_default();
                let notes = vec![other.clone(), comparison.method(), comparison.intervals(), equivalent];
                rows.push([row.clone(), contrast_cells(contrast), notes].concat());
            }
            if cell.contrast.is_none() {
                row.resize(rows[0].len(), String::new());
                rows.push(row);
            }
        }
    }
    csv(rows)
}

/// A row for each topic and system. `queries` has the text of each of the comparison's topics.
pub(crate) fn per_topic_csv(comparison: &Comparison, queries: &[&str]) -> Result<String> {
    let header =
        ["topic", "query", "system"].into_iter().chain(comparison.measures.iter().map(|measure| measure.name()));
    let mut rows = vec![header.map(String::from).collect()];
    for (topic, (id, &query)) in comparison.topics.iter().zip(queries).enumerate() {
        for (system, name) in comparison.systems.iter().enumerate() {
            let mut row = vec![id.clone(), query.into(), name.clone()];
            row.extend(comparison.cells.iter().map(|of_measure| of_measure[system].per_topic[topic].to_string()));
            rows.push(row);
        }
    }
    csv(rows)
}

/// The means and, if `with_tests` is set, a second table of the tests. CSV and JSON always have both.
pub(crate) fn render(
    comparison: &Comparison,
    format: TableFormat,
    style: &TableStyle,
    with_tests: bool,
) -> Result<String> {
    match format {
        TableFormat::Text | TableFormat::Markdown | TableFormat::Latex => {}
        TableFormat::Csv => return summary_csv(comparison),
        TableFormat::Json => {
            let Comparison { systems, topics, protocol, .. } = comparison;
            let measures = comparison.measures.iter().zip(&comparison.cells);
            let measures: Vec<_> =
                measures.map(|(measure, cells)| json!({"name": measure.name(), "systems": cells})).collect();
            let all = json!({"systems": systems, "topics": topics, "protocol": protocol, "method": comparison.method(), "measures": measures});
            return Ok(format!("{all}\n"));
        }
    }
    let mut text = Table::of_means(comparison, format, style).written(format, style)?;
    if with_tests && let Some(tests) = Table::of_tests(comparison, style) {
        let label = if style.label.is_empty() { String::new() } else { format!("{}-tests", style.label) };
        text.push('\n');
        text += &tests.written(format, &TableStyle { label, ..style.clone() })?;
    }
    Ok(text)
}
