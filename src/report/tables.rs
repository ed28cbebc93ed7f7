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
pub enum TableFormat {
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
pub struct Table {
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

fn contrasts(comparison: &Comparison) -> impl Iterator<Item = (&str, &str, &Contrast)> {
    comparison.measures.iter().zip(&comparison.cells).flat_map(|(measure, cells)| {
        let systems = comparison.systems.iter().zip(cells);
        systems.filter_map(|(system, cell)| Some((measure.name(), system.as_str(), cell.contrast.as_ref()?)))
    })
}

impl Table {
    /// A table whose first row is its header, and whose first `labels` columns are words.
    pub fn new(caption: &str, labels: usize, rows: impl IntoIterator<Item = Vec<String>>) -> Self {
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
        let row = |(system, name)| {
            [plain(name)]
                .into_iter()
                .chain(cells.iter().map(|cells: &Vec<SystemScore>| entry(&cells[system])))
                .collect()
        };
        table.rows.extend(systems.iter().enumerate().map(row));
        table
    }

    /// Each test, if there is any.
    pub(super) fn of_tests(comparison: &Comparison) -> Option<Self> {
        let confidence = (1e6 * (1.0 - comparison.protocol.alpha)).round() / 1e4;
        let caption = format!(
            "Differences from {}, with {confidence}% t intervals (not corrected), Cohen's d for paired samples, and topics won, tied and lost ({}).",
            comparison.systems[0],
            comparison.method()
        );
        let header =
            ["Measure", "System", "Difference", "Interval", "d", "p", "Corrected p", "W/T/L"].map(String::from);
        let row = |(measure, system, contrast): (&str, &str, &Contrast)| {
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
        };
        (comparison.systems.len() > 1)
            .then(|| Self::new(&caption, 2, [header.into()].into_iter().chain(contrasts(comparison).map(row))))
    }

    /// The table in aligned columns.
    pub fn text(&self) -> String {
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
        let padded = |(column, (text, &width)): (usize, (&String, &usize))| {
            if column < self.labels { format!("{text:width$}") } else { format!("{text:>width$}") }
        };
        let line = |row: &Vec<String>| {
            row.iter().zip(&widths).enumerate().map(padded).collect::<Vec<_>>().join("  ").trim_end().to_owned() + "\n"
        };
        format!("{}\n{}\n", rows.iter().map(line).collect::<String>(), self.caption)
    }

    fn markdown(&self) -> String {
        let escape = |text: &str| {
            let is_special = |c: char| "\\`*_[]<>|&~$!#".contains(c);
            text.chars().flat_map(|c| is_special(c).then_some('\\').into_iter().chain([c])).collect::<String>()
        };
        let cell = |entry: &TableCell| {
            format!(
                "{0}{1}{0}{2}",
                if entry.is_best { "**" } else { "" },
                escape(&entry.text),
                String::from_iter(entry.mark())
            )
        };
        let mut lines: Vec<Vec<String>> = self.rows.iter().map(|row| row.iter().map(cell).collect()).collect();
        lines.insert(
            1,
            (0..lines[0].len()).map(|column| if column < self.labels { "---" } else { "---:" }.into()).collect(),
        );
        format!(
            "{}\n{}\n",
            lines.iter().map(|line| format!("| {} |\n", line.join(" | "))).collect::<String>(),
            escape(&self.caption)
        )
    }

    fn latex(&self) -> String {
        let is_marked = |column: usize| self.rows.iter().any(|row| row[column].is_above.is_some());
        let cell = |(column, entry): (usize, &TableCell)| {
            let text = match latex(&entry.text) {
                text if column >= self.labels && entry.text.starts_with(['+', '-', '[']) => {
                    format!("${}$", text.replace(['{', '}'], ""))
                }
                text if entry.is_best => format!("\\textbf{{{text}}}"),
                text => text,
            };
            // Marks take no width, so that digits line up.
            let mark = entry.mark().map(|mark| format!("\\rlap{{{}}}", latex(&mark.to_string())));
            text + &mark.unwrap_or_default() + if is_marked(column) { "\\enspace" } else { "" }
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
pub fn csv(rows: impl IntoIterator<Item = Vec<String>>) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in rows {
        writer.write_record(row.iter().map(|cell| inert_cell(cell))).map_err(Error::invalid)?;
    }
    String::from_utf8(writer.into_inner().map_err(Error::invalid)?).map_err(Error::invalid)
}

fn summary_csv(comparison: &Comparison) -> Result<String> {
    let header = "system,measure,topics,mean,best,difference,low,high,d,p,corrected p,significant,wins,ties,losses,baseline,method";
    let mut rows = vec![header.split(',').map(String::from).collect::<Vec<_>>()];
    for (measure, cells) in comparison.measures.iter().zip(&comparison.cells) {
        for (system, cell) in comparison.systems.iter().zip(cells) {
            let row = rows.push_mut(vec![system.clone(), measure.name().into(), comparison.topics.len().to_string()]);
            row.extend([cell.mean.to_string(), cell.best.to_string()]);
            if let Some(Contrast {
                difference,
                interval,
                effect_size,
                p,
                adjusted_p,
                significant,
                wins,
                ties,
                losses,
            }) = cell.contrast
            {
                let numbers = [
                    Some(difference),
                    interval.map(|ends| ends[0]),
                    interval.map(|ends| ends[1]),
                    effect_size,
                    p,
                    adjusted_p,
                ];
                row.extend(numbers.map(|number| number.map(|number| format!("{number:?}")).unwrap_or_default()));
                row.extend([significant.to_string(), wins.to_string(), ties.to_string(), losses.to_string()]);
                row.extend([comparison.systems[0].clone(), comparison.method()]);
            }
            row.resize(header.split(',').count(), String::new());
        }
    }
    csv(rows)
}

/// A row for each topic and system. `queries` has the text of each of the comparison's topics.
pub fn per_topic_csv(comparison: &Comparison, queries: &[&str]) -> Result<String> {
    let header =
        ["topic", "query", "system"].into_iter().chain(comparison.measures.iter().map(|measure| measure.name()));
    let rows = comparison.topics.iter().zip(queries).enumerate().flat_map(|(topic, (id, &query))| {
        comparison.systems.iter().enumerate().map(move |(system, name)| {
            let values = comparison.cells.iter().map(|cells| cells[system].per_topic[topic].to_string());
            [id.clone(), query.into(), name.clone()].into_iter().chain(values).collect()
        })
    });
    csv([header.map(String::from).collect()].into_iter().chain(rows))
}

/// The means and, if `with_tests` is set, a second table of the tests. CSV and JSON always have both.
pub fn render(comparison: &Comparison, format: TableFormat, with_tests: bool) -> Result<String> {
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
    let tests = Table::of_tests(comparison).filter(|_| with_tests);
    Ok([means].iter().chain(&tests).map(write).collect::<Vec<_>>().join("\n"))
}
