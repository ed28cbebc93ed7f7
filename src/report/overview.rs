//! The usual table of a paper: systems by data sets, with their average.

use serde_json::json;

use super::tables::{Table, TableCell, TableFormat, TableStyle, csv, legend, marked_cells, mean_cells, plain};
use crate::error::Result;
use crate::eval::{Comparison, Measure};

const AVERAGE: &str = "Average";

/// One data set's results.
pub(crate) struct DatasetColumn<'a> {
    pub(crate) label: &'a str,
    pub(crate) comparison: &'a Comparison,
    /// For each row of the table, the comparison's system, if it was run here.
    pub(crate) places: Vec<Option<usize>>,
}

/// The same systems on several data sets.
pub(crate) struct Overview<'a> {
    pub(crate) systems: Vec<String>,
    pub(crate) sets: Vec<DatasetColumn<'a>>,
    /// Sentences for the end of the caption.
    pub(crate) remarks: Vec<String>,
}

/// A measure's mean over the data sets, for the systems that were run on all of them.
struct Average<'a> {
    measure: &'a Measure,
    means: Vec<f64>,
    places: Vec<Option<usize>>,
}

/// Cells in the table's rows, with a dash for a system that has none.
fn in_rows(cells: &[TableCell], places: &[Option<usize>]) -> Vec<TableCell> {
    places.iter().map(|place| place.map_or(plain("–"), |place| cells[place].clone())).collect()
}

impl Overview<'_> {
    /// The comparison of the most systems.
    fn fullest(&self) -> &Comparison {
        let comparisons = self.sets.iter().map(|set| set.comparison);
        comparisons.max_by_key(|comparison| comparison.systems.len()).expect("there is a data set")
    }

    fn average<'a>(&self, measure: &'a Measure) -> Option<Average<'a>> {
        let column = |set: &DatasetColumn| set.comparison.measures.iter().position(|own| own.name() == measure.name());
        let columns = self.sets.iter().map(column).collect::<Option<Vec<_>>>()?;
        let mut average = Average { measure, means: Vec::new(), places: Vec::new() };
        for row in 0..self.systems.len() {
            let mean =
                |(set, &column): (&DatasetColumn, &usize)| Some(set.comparison.cells[column][set.places[row]?].mean);
            let sum: Option<f64> = self.sets.iter().zip(&columns).map(mean).sum();
            average.places.push(sum.map(|_| average.means.len()));
            average.means.extend(sum.map(|sum| sum / self.sets.len() as f64));
        }
        Some(average)
    }

    /// Those of the measures that all the data sets have.
    fn averages(&self) -> Vec<Average<'_>> {
        let measures = self.sets[0].comparison.measures.iter().filter(|_| self.sets.len() > 1);
        measures.filter_map(|measure| self.average(measure)).collect()
    }

    /// The name of the measure, if there is only one in the whole table.
    fn sole_measure(&self) -> Option<&str> {
        let name = self.fullest().measures[0].name();
        let mut measures = self.sets.iter().flat_map(|set| &set.comparison.measures);
        measures.all(|measure| measure.name() == name).then_some(name)
    }

    fn caption(&self, format: TableFormat) -> String {
        let sizes = self.sets.iter().map(|set| format!("{}: {}", set.label, set.comparison.topics.len()));
        let what = self.sole_measure().map_or("Means".into(), |name| format!("Mean {name}"));
        let mut sentences = vec![format!(
            "{what} over topics ({}){}",
            sizes.collect::<Vec<_>>().join(", "),
            legend(self.fullest(), format)
        )];
        if self.systems.len() > 1 && self.sets.len() > 1 {
            sentences.push("Each data set is tested separately.".into());
        }
        if self.sets.iter().any(|set| set.places.contains(&None)) {
            sentences.push(
                "A dash marks a system that was not run, and is not counted in that data set's correction.".into(),
            );
        }
        if !self.averages().is_empty() {
            sentences.push("The average gives each data set the same weight, and is not tested.".into());
        }
        sentences.extend(self.remarks.iter().cloned());
        sentences.join(" ")
    }

    pub(super) fn table(&self, format: TableFormat, style: &TableStyle) -> Table {
        let mut table = Table::of_systems(&style.captioned(&self.caption(format)), &self.systems);
        let is_grouped = self.sole_measure().is_none();
        let mut groups = Vec::new();
        for &DatasetColumn { label, comparison, ref places } in &self.sets {
            groups.push((label.replace(char::is_control, " "), comparison.measures.len()));
            for (number, measure) in comparison.measures.iter().enumerate() {
                let heading = if is_grouped { measure.name() } else { label };
                table.add_column(heading, in_rows(&marked_cells(comparison, number, style.digits), places));
            }
        }
        let averages = self.averages();
        groups.push((AVERAGE.into(), averages.len()));
        for Average { measure, means, places } in averages {
            let heading = if is_grouped { measure.name() } else { AVERAGE };
            table.add_column(heading, in_rows(&mean_cells(&means, measure, style.digits), &places));
        }
        groups.retain(|&(_, size)| is_grouped && size > 0);
        Table { groups, ..table }
    }

    /// A row for each data set, measure and system. The averages have no data set.
    fn rows(&self) -> Vec<OverviewRow<'_>> {
        let mut rows = Vec::new();
        for &DatasetColumn { label, comparison, .. } in &self.sets {
            for (measure, scores) in comparison.measures.iter().zip(&comparison.cells) {
                rows.extend(comparison.systems.iter().zip(scores).map(|(system, score)| OverviewRow {
                    dataset: Some(label),
                    system,
                    measure: measure.name(),
                    mean: score.mean,
                    corrected_p: score.contrast.as_ref().and_then(|contrast| contrast.adjusted_p),
                }));
            }
        }
        for Average { measure, means, places } in self.averages() {
            let averaged = self.systems.iter().zip(places).filter_map(|(system, place)| Some((system, means[place?])));
            rows.extend(averaged.map(|(system, mean)| OverviewRow {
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
            TableFormat::Json => Ok(format!("{}\n", json!({"method": self.fullest().method(), "means": self.rows()}))),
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
