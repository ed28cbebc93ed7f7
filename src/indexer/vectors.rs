//! Dense vectors on their way into a segment. They come in the records, from an encoder, or from a file of their own.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::run::{PostingRun, locate};
use crate::error::{Error, IoContext, Result};
use crate::input::npy::Matrix;
use crate::parallel::Workers;
use crate::schema::Dense;
use crate::segment::dense::VectorSource;
use crate::store::{ContainerWriter, files};

/// A matrix with a row for each document, as a plan names it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct VectorFile {
    pub(crate) path: PathBuf,
    /// Its size and its time, so that work that was done with other contents is not resumed.
    stamp: (u64, i64),
}

pub(crate) struct GivenVectors {
    matrix: Matrix,
    dense: Dense,
}

impl VectorFile {
    pub(super) fn new(path: &Path, dense: &Dense) -> Result<Self> {
        let file = Self { path: path.into(), stamp: files::size_and_time(path).failed_to("open", path)? };
        file.matrix(dense).map(|_| file)
    }

    fn matrix(&self, dense: &Dense) -> Result<Matrix> {
        let matrix = Matrix::open(&self.path)?;
        if matrix.columns != dense.dimensions {
            let problem = format!(
                "row 0 and the others have {} dimensions, and the index's vectors have {}; make them all with one model",
                matrix.columns, dense.dimensions
            );
            return Err(Error::in_file(&self.path, problem));
        }
        Ok(matrix)
    }

    /// Fails unless it has a row for each of so many documents.
    pub(super) fn open(&self, dense: &Dense, documents: u64) -> Result<GivenVectors> {
        let matrix = self.matrix(dense)?;
        matrix.check_rows(documents as usize, "indexed document")?;
        Ok(GivenVectors { matrix, dense: dense.clone() })
    }
}

impl GivenVectors {
    pub(super) fn append(&self, row: usize, out: &mut Vec<f32>) -> Result<()> {
        let start = out.len();
        self.matrix.append_row(row, out)?;
        self.dense.prepare(&mut out[start..]);
        Ok(())
    }
}

/// Writes the vectors of some numbered runs.
pub(super) fn write(runs: &[PostingRun], dense: &Dense, workers: &Workers, out: &mut ContainerWriter) -> Result<()> {
    runs.iter().try_for_each(PostingRun::fetch_vectors)?;
    let append = |doc: usize, out: &mut Vec<f32>| {
        let (run, own) = locate(runs, doc as u32);
        runs[run].append_vector(own, out)
    };
    let documents = runs.iter().map(|run| run.documents).sum();
    VectorSource { documents, dimensions: dense.dimensions, append: &append }.write(dense.has_graph, workers, out)
}
