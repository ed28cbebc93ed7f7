//! Scores that documents have whatever the query.

use std::path::Path;
use std::sync::Arc;

use crate::error::{Error, Result, excerpt};
use crate::index::{DocId, Index};
use crate::input;
use crate::model::MAX_MAGNITUDE;

/// What is added to each document's score.
#[derive(Clone)]
pub(crate) struct Prior {
    values: Arc<[f64]>,
    lowest: f64,
    highest: f64,
    weight: f64,
}

impl Prior {
    pub(crate) fn weighted(&self, weight: f64) -> Self {
        Self { weight, ..self.clone() }
    }

    #[inline]
    pub(crate) fn of(&self, doc: DocId) -> f64 {
        // Adding zero turns the -0 of a negative weight into 0.
        self.values.get(doc.0 as usize).map_or(0.0, |value| self.weight * value + 0.0)
    }

    pub(crate) fn limits(&self) -> (f64, f64) {
        let a = self.weight * self.lowest;
        let b = self.weight * self.highest;
        (a.min(b), a.max(b))
    }

    pub(crate) fn read(index: &Index, path: &Path) -> Result<Self> {
        let text = input::read_text(path, encoding_rs::UTF_8)?;
        let mut values = vec![f64::NAN; index.documents() as usize];
        let mut strangers = 0;
        for (number, line) in input::lines(&text).filter(|(_, line)| !line.starts_with('#')) {
            let pair = line.rsplit_once(char::is_whitespace).or(line.rsplit_once(','));
            let pair = pair.and_then(|(docno, value)| {
                Some((docno.trim_end(), value.parse::<f64>().ok().filter(|value| value.abs() <= MAX_MAGNITUDE)?))
            });
            let (docno, value) = pair.ok_or_else(|| {
                Error::at(path, number, format!("expected a docno and a finite number, not '{}'", excerpt(line)))
            })?;
            match index.find(docno)? {
                Some(doc) if values[doc.0 as usize].is_nan() => values[doc.0 as usize] = value,
                Some(_) => {
                    return Err(Error::at(path, number, format!("{} already has a prior; keep one", excerpt(docno))));
                }
                None => strangers += 1,
            }
        }
        let mut missing = 0;
        for value in values.iter_mut().filter(|value| value.is_nan()) {
            *value = 0.0;
            missing += 1;
        }
        if missing == values.len() {
            return Err(Error::in_file(path, "none of its docnos is in the index; is it the right file?"));
        }
        if missing + strangers > 0 {
            log::warn!(
                "{}: {missing} document(s) have no prior and get 0; {strangers} docno(s) are not in the index",
                path.display()
            );
        }
        let lowest = values.iter().copied().fold(f64::INFINITY, f64::min);
        let highest = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        Ok(Self { values: values.into(), lowest, highest, weight: 1.0 })
    }
}
