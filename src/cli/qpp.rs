//! `qpp`.

use std::num::NonZeroUsize;

use clap::{Args, ValueEnum};
use serde_json::json;

use super::indexing::Threads;
use super::listing::{ListingFormat, cells, exact, rounded};
use super::options::{output_help, write_output};
use super::querying::RankingOptions;
use super::retrieval::Topics;
use super::{Context, set_flag};
use crate::config::{Home, keys};
use crate::error::{Error, Result};
use crate::eval::Measure;
use crate::experiment::{Correlations, Predictions, Predictor, PredictorScores};
use crate::index::Index;
use crate::report::{Table, csv};
use crate::terrier;

// The numbers of documents that are usual for each predictor.
const CLARITY_DOCUMENTS: usize = 500;
const WIG_DOCUMENTS: usize = 5;
const NQC_DOCUMENTS: usize = 100;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
#[value(rename_all = "lower")]
enum PredictorName {
    AvgIdf,
    Clarity,
    Wig,
    Nqc,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum ScoreSource {
    /// Query likelihood, as in the papers, whichever model ranks the documents
    Likelihood,
    /// The ranking's own, with their mean as the collection's score
    Model,
}

#[derive(Args)]
pub(super) struct Predict {
    #[command(flatten)]
    topics: Topics,
    /// Correlate the predictions with a measure, by these judgments (trec.qrels)
    #[arg(long, value_name = "FILE")]
    qrels: Option<String>,
    /// That measure [default: AP]
    #[arg(long)]
    measure: Option<String>,
    /// The predictors, separated by commas
    #[arg(
        long,
        default_value = "avgidf,clarity,wig,nqc",
        value_delimiter = ',',
        ignore_case = true,
        value_name = "LIST"
    )]
    predictors: Vec<PredictorName>,
    /// How many of the best documents clarity reads [default: 500]
    #[arg(long, value_name = "N")]
    clarity_docs: Option<NonZeroUsize>,
    /// How many WIG reads [default: 5]
    #[arg(long, value_name = "N")]
    wig_docs: Option<NonZeroUsize>,
    /// How many NQC reads [default: 100]
    #[arg(long, value_name = "N")]
    nqc_docs: Option<NonZeroUsize>,
    /// The scores that WIG and NQC read [default: likelihood]
    #[arg(long)]
    scores: Option<ScoreSource>,
    /// The Dirichlet smoothing of that likelihood [default: the model's if it is QL, and otherwise dirichletlm.mu]
    #[arg(long, value_name = "X", value_parser = smoothing)]
    mu: Option<f64>,
    /// How to write the results
    #[arg(long, default_value = "text")]
    format: ListingFormat,
    #[arg(short, long, value_name = "NAME", help = output_help!("the results", "standard output"))]
    output: Option<String>,
    #[command(flatten)]
    ranking: RankingOptions,
    #[command(flatten)]
    threads: Threads,
}

fn smoothing(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|&mu| mu > 0.0 && mu <= 1e12).ok_or("give a number above 0, such as 1000")
}

impl Predict {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let (mut home, index) = self.ranking.open(context)?;
        self.topics.apply(&mut home)?;
        set_flag(&mut home, &keys::QRELS, self.qrels.as_deref())?;
        set_flag(&mut home, &keys::MEASURES, self.measure.as_deref())?;
        self.check_measure(&home)?;
        let predictors = self.predictors(terrier::depth(&home.properties.unread()))?;
        let scores = self.scores(&index, &home, &predictors)?;
        let predictions = Predictions::new(&index, &home, &predictors, scores, self.threads.count())?;

        let report = PredictionReport { predictors, scores, predictions };
        let text = match self.format {
            ListingFormat::Text => report.text(),
            ListingFormat::Csv => report.csv()?,
            ListingFormat::Json => report.json(),
        };
        write_output(&home, self.output.as_deref(), &text)
    }

    fn check_measure(&self, home: &Home) -> Result<()> {
        let Some(measure) = &self.measure else { return Ok(()) };
        if home.properties.get(&keys::QRELS).is_empty() {
            return Err(Error::invalid("--measure needs judgments; add --qrels FILE"));
        }
        if Measure::list(&[measure])?.len() != 1 {
            return Err(Error::invalid("--measure takes one measure, such as AP; run the command once for each"));
        }
        Ok(())
    }

    /// None reads more documents than the `depth` that is ranked.
    fn predictors(&self, depth: usize) -> Result<Vec<Predictor>> {
        let documents = |name, flag: &str, given: Option<NonZeroUsize>, usual: usize| match given.map(usize::from) {
            Some(_) if !self.predictors.contains(&name) => {
                Err(Error::invalid(format!("{flag} has no effect; add its predictor to --predictors, or leave it out")))
            }
            Some(count) if count > depth => {
                Err(Error::invalid(format!("{flag} is {count}, but only {depth} documents are ranked; raise --depth")))
            }
            count => Ok(count.unwrap_or(usual.min(depth))),
        };
        let clarity = documents(PredictorName::Clarity, "--clarity-docs", self.clarity_docs, CLARITY_DOCUMENTS)?;
        let wig = documents(PredictorName::Wig, "--wig-docs", self.wig_docs, WIG_DOCUMENTS)?;
        let nqc = documents(PredictorName::Nqc, "--nqc-docs", self.nqc_docs, NQC_DOCUMENTS)?;
        let mut predictors = Vec::new();
        for name in &self.predictors {
            let predictor = match name {
                PredictorName::AvgIdf => Predictor::AverageIdf,
                PredictorName::Clarity => Predictor::Clarity(clarity),
                PredictorName::Wig => Predictor::Wig(wig),
                PredictorName::Nqc => Predictor::Nqc(nqc),
            };
            if !predictors.contains(&predictor) {
                predictors.push(predictor);
            }
        }
        Ok(predictors)
    }

    fn scores(&self, index: &Index, home: &Home, predictors: &[Predictor]) -> Result<PredictorScores> {
        let are_read = predictors.iter().any(|predictor| predictor.reads_scores());
        if !are_read && (self.scores.is_some() || self.mu.is_some()) {
            return Err(Error::invalid("--scores and --mu are only for WIG and NQC; add one to --predictors"));
        }
        if self.scores == Some(ScoreSource::Model) {
            return match self.mu {
                Some(_) => Err(Error::invalid("--mu has no effect with --scores model; leave one of them out")),
                None => Ok(PredictorScores::Ranking),
            };
        }
        let mu = self.mu.or_else(|| mu_of_model(index, home));
        Ok(PredictorScores::Likelihood { mu: mu.unwrap_or_else(|| home.properties.get(&keys::DIRICHLET_MU)) })
    }
}

/// `QL` may have been given its mu under another name, and `AnseriniQL` has a default of its own.
fn mu_of_model(index: &Index, home: &Home) -> Option<f64> {
    let properties = home.properties.unread();
    // Some models, such as Dense, make no plain ranker. A real fault comes up again when the topics are ranked.
    let model = terrier::plain_ranker(index, &properties).ok()?.model;
    let as_read = || properties.used().get(keys::DIRICHLET_MU.name)?.parse().ok();
    model.likelihood.map(|likelihood| likelihood.mu).or_else(as_read)
}

struct PredictionReport {
    predictors: Vec<Predictor>,
    scores: PredictorScores,
    predictions: Predictions,
}

impl PredictionReport {
    fn method(&self) -> String {
        let mut method = String::from("Each topic's predictions.");
        let documents = |predictor: &Predictor| Some(format!("{} for {}", predictor.documents()?, predictor.name()));
        let documents: Vec<String> = self.predictors.iter().filter_map(documents).collect();
        if !documents.is_empty() {
            method += &format!(" Top documents read: {}.", documents.join(", "));
        }
        let readers = self.predictors.iter().filter(|predictor| predictor.reads_scores());
        let readers = Vec::from_iter(readers.map(|predictor| predictor.name())).join(" and ");
        if !readers.is_empty() {
            method += &match self.scores {
                PredictorScores::Likelihood { mu } => {
                    format!(" Scores for {readers}: query likelihood with mu = {mu}.")
                }
                PredictorScores::Ranking => format!(" Scores for {readers}: the ranking's own, against their mean."),
            };
        }
        method
    }

    fn correlations(&self) -> impl Iterator<Item = (Predictor, Correlations)> {
        let numbered = self.predictors.iter().enumerate();
        numbered.filter_map(|(number, &predictor)| Some((predictor, self.predictions.correlations(number)?)))
    }

    /// A header and a row for each topic, with the measure in the last column.
    fn topic_rows(&self, label: &str, write: fn(Option<f64>) -> String) -> Vec<Vec<String>> {
        let Predictions { topics, values, actual } = &self.predictions;
        let mut header = cells([label]);
        header.extend(self.predictors.iter().map(|predictor| predictor.name().into()));
        header.extend(actual.as_ref().map(|actual| actual.measure.name().into()));
        let mut rows = vec![header];
        for (topic, id) in topics.iter().enumerate() {
            let mut row = cells([id]);
            row.extend(values[topic].iter().copied().map(write));
            row.extend(actual.as_ref().map(|actual| write(actual.values[topic])));
            rows.push(row);
        }
        rows
    }

    fn text(&self) -> String {
        let topics = Table::new(&self.method(), 1, self.topic_rows("Topic", rounded)).text();
        let Some(actual) = &self.predictions.actual else { return topics };
        let mut rows = vec![cells(["Predictor", "Topics", "Pearson", "Spearman", "Kendall"])];
        for (predictor, Correlations { topics, pearson, spearman, kendall }) in self.correlations() {
            let mut row = cells([predictor.name(), &topics.to_string()]);
            row.extend([pearson, spearman, kendall].map(rounded));
            rows.push(row);
        }
        let caption =
            format!("Correlations with {}, over the judged topics that have a prediction.", actual.measure.name());
        format!("{topics}\n{}", Table::new(&caption, 1, rows).text())
    }

    fn csv(&self) -> Result<String> {
        let mut rows = self.topic_rows("topic", exact);
        for (number, row) in rows.iter_mut().enumerate() {
            row.insert(0, if number == 0 { "kind" } else { "topic" }.into());
        }
        if self.predictions.actual.is_some() {
            let mut summary = ["topics", "pearson", "spearman", "kendall"].map(|kind| cells([kind, ""]));
            for (_, Correlations { topics, pearson, spearman, kendall }) in self.correlations() {
                let column = [topics.to_string(), exact(pearson), exact(spearman), exact(kendall)];
                for (row, cell) in summary.iter_mut().zip(column) {
                    row.push(cell);
                }
            }
            for mut row in summary {
                row.resize(rows[0].len(), String::new());
                rows.push(row);
            }
        }
        csv(rows)
    }

    fn json(&self) -> String {
        let Predictions { topics, values, actual } = &self.predictions;
        let predictor = |(number, predictor): (usize, &Predictor)| {
            json!({
                "name": predictor.name(),
                "documents": predictor.documents(),
                "per_topic": Vec::from_iter(values.iter().map(|own| own[number])),
                "correlations": self.predictions.correlations(number),
            })
        };
        let all = json!({
            "method": self.method(),
            "topics": topics,
            "predictors": Vec::from_iter(self.predictors.iter().enumerate().map(predictor)),
            "measure": actual.as_ref().map(|actual| json!({"name": actual.measure.name(), "per_topic": actual.values})),
        });
        format!("{all}\n")
    }
}
