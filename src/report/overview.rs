//! The usual table of a paper: systems by data sets, with their average.

use serde_json::json;

use super::tables::{Table, TableFormat, TableStyle, csv, legend, marked_cells, mean_cells};
use crate::error::Result;
use crate::eval::{Comparison, Measure};

const AVERAGE: &str = "Average";

/// The same systems on several data sets.
pub(crate) struct Overview<'a> {
    /// Each one's label and results.
    pub(crate) sets: Vec<(&'a str, &'a Comparison)>,
    /// Sentences for the end of the caption.
    pub(crate) remarks: Vec<String>,
}

impl Overview<'_> {
    fn first(&self) -> &Comparison {
        self.sets[0].1
    }

    /// Each measure that all the data sets have, with each system's mean of their means.
    fn averages(&self) -> Vec<(&Measure, Vec<f64>)> {
        let average = |measure: &Measure| {
            let mut sums = vec![0.0; self.first().systems.len()];
            for (_, comparison) in &self.sets {
                let place = comparison.measures.iter().position(|own| own.name() == measure.name())?;
                for (sum, score) in sums.iter_mut().zip(&comparison.cells[place]) {
                    *sum += score.mean;
                }
            }
            Some(sums.iter().map(|sum| sum / self.sets.len() as f64).collect())
        };
        let measures = self.first().measures.iter().filter(|_| self.sets.len() > 1);
        measures.filter_map(|measure| Some((measure, average(measure)?))).collect()
    }

    /// The name of the measure, if there is only one in the whole table.
    fn sole_measure(&self) -> Option<&str> {
        let name = self.first().measures[0].name();
        let mut measures = self.sets.iter().flat_map(|(_, comparison)| &comparison.measures);
        measures.all(|measure| measure.name() == name).then_some(name)
    }

    fn caption(&self, format: TableFormat) -> String {
        let sizes = self.sets.iter().map(|(label, comparison)| format!("{label}: {}", comparison.topics.len()));
        let what = self.sole_measure().map_or("Means".into(), |name| format!("Mean {name}"));
        let mut sentences = vec![format!(
            "{what} over topics ({}){}",
            sizes.collect::<Vec<_>>().join(", "),
            legend(self.first(), format)
        )];
        if self.first().systems.len() > 1 && self.sets.len() > 1 {
            sentences.push("Each data set is tested separately.".into());
        }
        if !self.averages().is_empty() {
            sentences.push("The average gives each data set the same weight, and is not tested.".into());
        }
        sentences.extend(self.remarks.iter().cloned());
        sentences.join(" ")
    }

    pub(super) fn table(&self, format: TableFormat, style: &TableStyle) -> Table {
        let mut table = Table::of_systems(&style.captioned(&self.caption(format)), &self.first().systems);
        let is_grouped = self.sole_measure().is_none();
        let mut groups = Vec::new();
        for &(label, comparison) in &self.sets {
            groups.push((label.replace(char::is_control, " "), comparison.measures.len()));
            for (number, measure) in comparison.measures.iter().enumerate() {
                let heading = if is_grouped { measure.name() } else { label };
                table.add_column(heading, marked_cells(comparison, number, style.digits));
            }
        }
        let averages = self.averages();
        groups.push((AVERAGE.into(), averages.len()));
        for (measure, means) in averages {
            let heading = if is_grouped { measure.name() } else { AVERAGE };
            table.add_column(heading, mean_cells(&means, measure, style.digits));
        }
        groups.retain(|&(_, size)| is_grouped && size > 0);
        Table { groups, ..table }
    }

    /// A row for each data set, measure and system. The averages have no data set.
    fn rows(&self) -> Vec<OverviewRow<'_>> {
        let systems = &self.first().systems;
        let mut rows = Vec::new();
        for &(label, comparison) in &self.sets {
            for (measure, scores) in comparison.measures.iter().zip(&comparison.cells) {
                rows.extend(systems.iter().zip(scores).map(|(system, score)| OverviewRow {
                    dataset: Some(label),
                    system,
                    measure: measure.name(),
                    mean: score.mean,
                    corrected_p: score.contrast.as_ref().and_then(|contrast| contrast.adjusted_p),
                }));
            }
        }
        for (measure, means) in self.averages() {
            rows.extend(systems.iter().zip(means).map(|(system, mean)| OverviewRow {
                dataset: None,
                system,
                measure: measure.name(),
                mean,
                corrected_p: None,
            }));
        }
        rows
    }

    pub(crate) fn render(&self, format: TableFormat, style: &TableStyle) -> Result<String> {
        match format {
            TableFormat::Csv => {
                let header = ["dataset", "system", "measure", "mean", "corrected p"].map(String::from).into();
                csv([header].into_iter().chain(self.rows().iter().map(OverviewRow::cells)))
            }
            TableFormat::Json => Ok(format!("{}\n", json!({"method": self.first().method(), "means": self.rows()}))),
            _ => self.table(format, style).written(format, style),
        }
    }
}

#[derive(serde::Serialize)]
struct OverviewRow<'a> {
    dataset: Option<&'a str>,
    system: &'a str,
    measure: &'a str,
    mean: f64,
    corrected_p: Option<f64>,
}

impl OverviewRow<'_> {
    fn cells(&self) -> Vec<String> {
        let p = self.corrected_p.map(|p| format!("{p:?}")).unwrap_or_default();
        vec![self.dataset.unwrap_or(AVERAGE).into(), self.system.into(), self.measure.into(), self.mean.to_string(), p]
    }
}
