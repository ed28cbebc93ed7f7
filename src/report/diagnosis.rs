//! How some systems fared on one topic, as text or as data for the report's script.

use serde::Serialize;
use textwrap::core::display_width;

use super::canvas::printable;

const LINE_WIDTH: usize = 116;
const RANK_WIDTH: usize = 6;
const GUTTER: usize = 4;
const SNIPPET_LINES: usize = 3;

/// A document that is mentioned.
#[derive(Serialize)]
pub(crate) struct ShownText {
    pub(crate) docno: String,
    /// `None` if it is not judged.
    pub(crate) grade: Option<i32>,
    /// Plain text and matches by turns, starting with plain text.
    pub(crate) snippet: Vec<String>,
}

/// What one system did with one relevant document.
#[derive(Serialize)]
pub(crate) struct Reason {
    /// Its rank in the run, from 1.
    pub(crate) rank: Option<usize>,
    pub(crate) text: String,
}

#[derive(Serialize)]
pub(crate) struct SystemView {
    /// Each measure, with its value.
    pub(crate) scores: String,
    /// What is known of its query, and any caveat, each under a heading.
    pub(crate) facts: Vec<(&'static str, String)>,
    /// The best documents, by their places in [`Diagnosis::documents`], with their scores.
    pub(crate) top: Vec<(usize, f64)>,
    /// One for each missed document.
    pub(crate) reasons: Vec<Reason>,
}

#[derive(Serialize)]
pub(crate) struct Diagnosis {
    pub(crate) topic: String,
    pub(crate) query: String,
    /// The least grade that is relevant, and how many documents have it.
    pub(crate) level: i32,
    pub(crate) relevant: usize,
    /// How many of each ranking's documents are shown.
    pub(crate) top: usize,
    pub(crate) documents: Vec<ShownText>,
    /// So many of the first of those are the relevant ones that some system does not show.
    pub(crate) missed: usize,
    /// How many more there are.
    pub(crate) unlisted: usize,
    pub(crate) systems: Vec<SystemView>,
}

/// All that the report's script needs to show any topic for any two systems.
#[derive(Serialize)]
pub(crate) struct DiagnosisPanel<'a> {
    /// Each system's label, and its name as a word of a command.
    pub(crate) systems: Vec<(&'a str, String)>,
    /// Each topic's id, the same as a word of a command, and its query.
    pub(crate) topics: Vec<(&'a str, String, &'a str)>,
    /// By the topics' places. Not all have one.
    pub(crate) diagnoses: std::collections::BTreeMap<usize, Diagnosis>,
    /// The command that a topic and two systems complete.
    pub(crate) command: String,
    /// The topic to show first.
    pub(crate) first: usize,
}

impl ShownText {
    fn heading(&self) -> String {
        let grade = self.grade.map_or("unjudged".into(), |grade| format!("grade {grade}"));
        printable(&format!("{} ({grade})", self.docno))
    }

    /// Matches are between asterisks.
    fn snippet_lines(&self, width: usize) -> Vec<String> {
        let text = printable(&self.snippet.join("*"));
        let mut lines = wrapped(&text, width - 1);
        lines.retain(|line| !line.is_empty());
        if lines.len() > SNIPPET_LINES {
            lines.truncate(SNIPPET_LINES);
            lines[SNIPPET_LINES - 1].push('…');
        }
        lines
    }
}

fn wrapped(text: &str, width: usize) -> Vec<String> {
    textwrap::wrap(&printable(text), width).into_iter().map(String::from).collect()
}

/// Lines that start with `heading`, and go on under its end.
fn hanging(heading: &str, text: &str) -> String {
    let heading = printable(heading);
    let indent = " ".repeat(display_width(&heading).min(LINE_WIDTH / 2));
    let options = textwrap::Options::new(LINE_WIDTH).initial_indent(&heading).subsequent_indent(&indent);
    textwrap::fill(&printable(text), options)
}

/// Columns of lines, side by side after a margin.
fn side_by_side(margin: &str, columns: &[Vec<String>], width: usize) -> Vec<String> {
    let line = |number: usize| {
        let mut line = format!("{:RANK_WIDTH$}", if number == 0 { margin } else { "" });
        for text in columns.iter().map(|column| column.get(number).map_or("", String::as_str)) {
            line += text;
            line += &" ".repeat(width.saturating_sub(display_width(text)) + GUTTER);
        }
        line.trim_end().to_owned()
    };
    (0..columns.iter().map(Vec::len).max().unwrap_or(0)).map(line).collect()
}

impl Diagnosis {
    fn rankings(&self, labels: &[&str]) -> Vec<String> {
        let width = (LINE_WIDTH - RANK_WIDTH + GUTTER) / labels.len() - GUTTER;
        let mut lines = side_by_side("Rank", &Vec::from_iter(labels.iter().map(|label| wrapped(label, width))), width);
        for rank in 0..self.systems.iter().map(|system| system.top.len()).max().unwrap_or(0) {
            let column = |system: &SystemView| {
                let Some(&(document, score)) = system.top.get(rank) else { return Vec::new() };
                let document = &self.documents[document];
                [wrapped(&format!("{}, score {score:.4}", document.heading()), width), document.snippet_lines(width)]
                    .concat()
            };
            lines.extend(side_by_side(
                &(rank + 1).to_string(),
                &Vec::from_iter(self.systems.iter().map(column)),
                width,
            ));
        }
        lines
    }

    /// For a terminal. `labels` are those of its one or two systems.
    pub(crate) fn text(&self, labels: &[&str]) -> String {
        let mut lines = vec![hanging(&format!("Topic {}: ", self.topic), &self.query)];
        for (label, system) in labels.iter().zip(&self.systems) {
            lines.extend([String::new(), hanging(&format!("{label}: "), &system.scores)]);
            lines.extend(system.facts.iter().map(|(name, fact)| hanging(&format!("  {name}: "), fact)));
        }
        lines.push(String::new());
        lines.extend(self.rankings(labels));
        let whose = if labels.len() > 1 { "at least one system" } else { "the system" };
        let count = self.missed;
        lines.push(format!(
            "\nRelevant documents that {whose} does not have in its top {}: {count} of {}",
            self.top, self.relevant
        ));
        for (number, document) in self.documents[..count].iter().enumerate() {
            lines.push(format!("\n{}", document.heading()));
            lines.extend(document.snippet_lines(LINE_WIDTH - 2).iter().map(|line| format!("  {line}")));
            for (label, system) in labels.iter().zip(&self.systems) {
                lines.push(hanging(&format!("  {label}: "), &system.reasons[number].text));
            }
        }
        lines.join("\n")
    }
}
