//! `patterdale._native`. It converts values and releases the GIL; the library does the work.

mod calls;
mod columns;
mod documents;
mod evaluate;
mod read;
mod search;
mod write;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;

/// Runs the command line, and returns its status.
#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>, interpreter: PathBuf, module: PathBuf) -> u8 {
    patterdale::program::run_by_python(interpreter, module);
    py.detach(|| patterdale::cli::main(arguments))
}

/// The path that a `file:` URL stands for, or else the path or URL itself.
#[pyfunction]
fn path_from(given: PathBuf) -> OsString {
    patterdale::store::path_from(&given).into()
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{
        calls::PatterdaleError, evaluate::evaluate, main, path_from, read::Latest, read::Matcher, read::Snapshot,
        read::read_file, search::rank, search::rerank, search::score_texts, write::adopt, write::build, write::delete,
        write::discard, write::exists,
    };
}
