//! A comparison as text, Markdown, LaTeX, CSV or JSON.

use serde_json::json;

use crate::error::{Error, Result};
use crate::eval::{Comparison, Contrast, SystemScore};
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
    /// LaTeX tables, which need no packages.
    Latex,
    /// A row for each system and measure.
    Csv,
    /// Everything, with each topic's values.
    Json,
}

#[derive(Clone, Default)]
pub(super) struct TableCell {
    pub(super) text: String,
    pub(super) is_best: bool,
    /// Whether it is above the baseline, if it differs significantly.
    pub(super) is_above: Option<bool>,
}

/// Rows of text under a header.
pub(crate) struct Table {
    pub(super) caption: String,
    /// The first is the header.
    pub(super) rows: Vec<Vec<TableCell>>,
    /// How many columns, from the left, hold words rather than numbers.
    pub(super) labels: usize,
}

fn plain(text: impl AsRef<str>) -> TableCell {
    TableCell { text: text.as_ref().replace(char::is_control, " "), ..TableCell::default() }
}

fn p_text(p: Option<f64>) -> String {
    p.map_or("n/a".into(), |p| if p < 1e-4 { "<0.0001".into() } else { format!("{p:.4}") })
}

fn test_row(measure: &str, system: &str, contrast: &Contrast) -> Vec<String> {
    vec![
        measure.into(),
        system.into(),
        format!("{:+.4}", contrast.difference),
        contrast.interval.map_or("n/a".into(), |[low, high]| format!("[{low:+.4}, {high:+.4}]")),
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
        Self { caption: plain(caption).text, rows, labels }
    }

    /// Each system's means. `best` says how the best are shown.
    pub(super) fn of_means(comparison: &Comparison, best: &str) -> Self {
        let Comparison { systems, measures, topics, cells, .. } = comparison;
        let mut caption = format!("Means over {} topic{}", topics.len(), if topics.len() == 1 { "" } else { "s" });
        caption += &match &systems[..] {
            [baseline, _, ..] => {
                format!(
                    ", with the best {best}. ▲ and ▼ mark a significant difference from {baseline} ({}).",
                    comparison.method()
                )
            }
            _ => ".".into(),
        };
        let header = ["System"].into_iter().chain(measures.iter().map(|measure| measure.name()));
        let mut table = Self::new(&caption, 1, [header.map(String::from).collect()]);
        let entry = |cell: &SystemScore| TableCell {
            text: format!("{:.4}", cell.mean),
            is_best: cell.best && systems.len() > 1,
            is_above: cell
                .contrast
                .as_ref()
                .filter(|contrast| contrast.significant)
                .map(|contrast| contrast.difference > 0.0),
        };
        for (system, name) in systems.iter().enumerate() {
            let mut row = vec![plain(name)];
            row.extend(cells.iter().map(|of_measure| entry(&of_measure[system])));
            table.rows.push(row);
        }
        table
    }

    /// Each test, if there is any.
    pub(super) fn of_tests(comparison: &Comparison) -> Option<Self> {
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
                let mut row = test_row(measure.name(), &comparison.systems[system], contrast);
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
        let is_marked = |column: usize| self.rows.iter().any(|row| row[column].is_best);
        let cell = |(column, entry): (usize, &TableCell)| {
            if !is_marked(column) {
                return entry.text.clone();
            }
            let best = if entry.is_best { BEST } else { "" };
            format!("{}{}{best:width$}", entry.text, entry.mark().unwrap_or(' '), width = BEST.len())
        };
        let rows: Vec<Vec<String>> = self.rows.iter().map(|row| row.iter().enumerate().map(cell).collect()).collect();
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
            if let Some(mark) = entry.mark() {
                text.push(mark);
            }
            text
        };
        let mut lines: Vec<Vec<String>> = self.rows.iter().map(|row| row.iter().map(cell).collect()).collect();
        let alignment = |column: usize| if column < self.labels { "---".into() } else { "---:".into() };
        lines.insert(1, (0..lines[0].len()).map(alignment).collect());
        let table: String = lines.iter().map(|line| format!("| {} |\n", line.join(" | "))).collect();
        format!("{table}\n{}\n", markdown(&self.caption))
    }

    fn latex(&self) -> String {
        let is_marked = |column: usize| self.rows.iter().any(|row| row[column].is_above.is_some());
        let cell = |(column, entry): (usize, &TableCell)| {
            let mut text = latex(&entry.text);
            if column >= self.labels && entry.text.starts_with(['+', '-', '[']) {
                text = format!("${}$", text.replace(['{', '}'], ""));
            } else if entry.is_best {
                text = format!("\\textbf{{{text}}}");
            }
            if let Some(mark) = entry.mark() {
                // Marks take no width, so that digits line up.
                text += &format!("\\rlap{{{}}}", latex(&mark.to_string()));
            }
            if is_marked(column) {
                text += "\\enspace";
            }
            text
        };
        let line = |row: &Vec<TableCell>| row.iter().enumerate().map(cell).collect::<Vec<_>>().join(" & ") + " \\\\\n";
        let columns = "l".repeat(self.labels) + &"r".repeat(self.rows[0].len() - self.labels);
        let caption = latex(&self.caption);
        let header = line(&self.rows[0]);
        let body = self.rows[1..].iter().map(line).collect::<String>();
        let size = if self.rows[0].len() > 6 { "\\footnotesize" } else { "" };
        format!(
            "\\begin{{table}}\n\\centering{size}\n\\caption{{{caption}}}\n\\begin{{tabular}}{{{columns}}}\n\\hline\n{header}\\hline\n{body}\\hline\n\\end{{tabular}}\n\\end{{table}}\n"
        )
    }
}

impl TableCell {
    pub(super) fn mark(&self) -> Option<char> {
        self.is_above.map(|is_above| if is_above { '▲' } else { '▼' })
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

fn latex(text: &str) -> String {
    let escape = |c: char| match c {
        '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{c}"),
        '\\' => "\\textbackslash{}".into(),
        '~' => "\\textasciitilde{}".into(),
        '^' => "\\textasciicircum{}".into(),
        '<' | '>' | '|' => format!("\\ensuremath{{{c}}}"),
        // After the end of a row, the first two would be read as its options. The last joins into dashes.
        '[' | '*' | '-' => format!("{{{c}}}"),
        '▲' => "\\ensuremath{\\uparrow}".into(),
        '▼' => "\\ensuremath{\\downarrow}".into(),
        _ => c.into(),
    };
    text.chars().map(escape).collect()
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
pub(crate) fn render(comparison: &Comparison, format: TableFormat, with_tests: bool) -> Result<String> {
    let write = match format {
        TableFormat::Text => Table::text,
        TableFormat::Markdown => Table::markdown,
        TableFormat::Latex => Table::latex,
        TableFormat::Csv => return summary_csv(comparison),
        TableFormat::Json => {
            let Comparison { systems, topics, protocol, .. } = comparison;
            let measures = comparison.measures.iter().zip(&comparison.cells);
            let measures: Vec<_> =
                measures.map(|(measure, cells)| json!({"name": measure.name(), "systems": cells})).collect();
            let all = json!({"systems": systems, "topics": topics, "protocol": protocol, "method": comparison.method(), "measures": measures});
            return Ok(format!("{all}\n"));
        }
    };
    let means = Table::of_means(comparison, if format == TableFormat::Text { "labelled" } else { "in bold" });
    let mut text = write(&means);
    if with_tests && let Some(tests) = Table::of_tests(comparison) {
        text.push('\n');
        text += &write(&tests);
    }
    Ok(text)
}
