//! `similarity`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::evaluation::{find_run, short_names};
use super::listing::{ListingFormat, cells, exact, rounded};
use super::options::{output_help, write_output};
use super::{Common, Context};
use crate::error::Result;
use crate::eval::{RunSimilarity, Similarity};
use crate::experiment::read_run;
use crate::report::{Table, csv};

#[derive(Args)]
pub(super) struct CompareRankings {
    /// Compare each topic's best N documents, or 0 for all
    #[arg(long, default_value_t = 0, value_name = "N")]
    depth: usize,
    /// RBO's p. The higher it is, the more the lower ranks count
    #[arg(long, default_value = "0.9", value_name = "P", value_parser = persistence)]
    persistence: f64,
    /// Also show each topic's values. CSV and JSON always have them
    #[arg(short, long)]
    perquery: bool,
    /// How to write the results
    #[arg(long, default_value = "text")]
    format: ListingFormat,
    #[arg(short, long, value_name = "NAME", help = output_help!("the results", "standard output"))]
    output: Option<String>,
    /// The runs. Each is compared with every other
    #[arg(required = true, num_args = 2..)]
    runs: Vec<PathBuf>,
    #[command(flatten)]
    common: Common,
}

fn persistence(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&p| p > 0.0 && p < 1.0).ok_or("give a number above 0 and below 1, such as 0.9")
}

struct RunPair<'a> {
    first: &'a str,
    second: &'a str,
    similarity: RunSimilarity,
}

fn values(similarity: &Similarity, write: fn(Option<f64>) -> String) -> [String; 3] {
    [Some(similarity.overlap), Some(similarity.rbo), similarity.tau].map(write)
}

impl CompareRankings {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let (home, _) = context.home(&self.common)?;
        let read = |run: &PathBuf| read_run(&find_run(&home, run), &home.properties);
        let runs = self.runs.iter().map(read).collect::<Result<Vec<_>>>()?;
        let names = short_names(&self.runs);
        let depth = if self.depth == 0 { usize::MAX } else { self.depth };
        let mut pairs = Vec::new();
        for first in 0..runs.len() {
            for second in first + 1..runs.len() {
                let similarity = RunSimilarity::new(&runs[first], &runs[second], depth, self.persistence)?;
                pairs.push(RunPair { first: &names[first], second: &names[second], similarity });
            }
        }
        let text = match self.format {
            ListingFormat::Text if self.perquery => format!("{}\n{}", topic_table(&pairs), self.mean_table(&pairs)),
            ListingFormat::Text => self.mean_table(&pairs),
            ListingFormat::Csv => per_topic_csv(&pairs)?,
            ListingFormat::Json => self.json(&pairs),
        };
        write_output(&home, self.output.as_deref(), &text)
    }

    fn method(&self) -> String {
        let rankings = match self.depth {
            0 => "the whole rankings".into(),
            depth => format!("the top {depth} documents"),
        };
        format!(
            "Means over topics, for {rankings}. RBO is extrapolated, with p = {}. \
             Kendall's tau-b is over the documents in both rankings.",
            self.persistence
        )
    }

    fn mean_table(&self, pairs: &[RunPair]) -> String {
        let mut rows = vec![cells(["First", "Second", "Topics", "Shared", "Overlap", "RBO", "Tau", "Topics with tau"])];
        for RunPair { first, second, similarity } in pairs {
            let mean = similarity.mean();
            let mut row = cells([first, second, &similarity.topics.len().to_string(), &format!("{:.1}", mean.shared)]);
            row.extend(values(&mean, rounded));
            row.push(similarity.topics_with_tau().to_string());
            rows.push(row);
        }
        Table::new(&self.method(), 2, rows).text()
    }

    fn json(&self, pairs: &[RunPair]) -> String {
        let pair = |RunPair { first, second, similarity }: &RunPair| {
            let (topics, per_topic): (Vec<String>, Vec<Similarity>) = similarity.topics.iter().cloned().unzip();
            json!({
                "first": first,
                "second": second,
                "mean": similarity.mean(),
                "topics_with_tau": similarity.topics_with_tau(),
                "topics": topics,
                "per_topic": per_topic,
            })
        };
        let pairs: Vec<_> = pairs.iter().map(pair).collect();
        let all = json!({"depth": (self.depth > 0).then_some(self.depth), "persistence": self.persistence, "method": self.method(), "pairs": pairs});
        format!("{all}\n")
    }
}

fn topic_table(pairs: &[RunPair]) -> String {
    let mut rows = vec![cells(["First", "Second", "Topic", "Shared", "Overlap", "RBO", "Tau"])];
    for RunPair { first, second, similarity } in pairs {
        for (id, own) in &similarity.topics {
            let mut row = cells([first, second, id, &own.shared.to_string()]);
            row.extend(values(own, rounded));
            rows.push(row);
        }
    }
    Table::new("Each topic's values.", 3, rows).text()
}

fn per_topic_csv(pairs: &[RunPair]) -> Result<String> {
    let mut rows = vec![cells(["first", "second", "kind", "topic", "shared", "overlap", "rbo", "tau"])];
    for RunPair { first, second, similarity } in pairs {
        let topics = similarity.topics.iter().map(|(id, own)| ("topic", id.as_str(), *own));
        for (kind, id, own) in topics.chain([("mean", "", similarity.mean())]) {
            let mut row = cells([first, second, kind, id, &own.shared.to_string()]);
            row.extend(values(&own, exact));
            rows.push(row);
        }
    }
    csv(rows)
}
