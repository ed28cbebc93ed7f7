//! The contents of `patterdale._native`. It converts values and releases the GIL; the library does the work.

mod advice;
mod arrays;
mod calls;
mod columns;
mod declare;
mod documents;
mod evaluate;
mod functions;
mod hashing;
mod read;
mod search;
mod table;
mod write;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;

/// Runs the command line, and returns its status.
#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>, interpreter: PathBuf, module: PathBuf) -> u8 {
    crate::program::run_by_python(interpreter, module);
    py.detach(|| crate::cli::main(arguments))
}

/// The path that a `file:` URL stands for, or else the path or URL itself.
#[pyfunction]
fn path_from(given: PathBuf) -> OsString {
    crate::store::path_from(&given).into()
}

/// Puts the functions and classes into Python's module.
pub fn fill(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("PatterdaleError", module.py().get_type::<calls::PatterdaleError>())?;
    module.add_class::<read::PyLatest>()?;
    module.add_class::<read::Matcher>()?;
    module.add_class::<read::Snapshot>()?;
    module.add_class::<functions::Supplied>()?;
    module.add_class::<arrays::TermList>()?;
    module.add_class::<documents::Digits>()?;
    module.add_class::<hashing::TermHasher>()?;
    let functions = [
        wrap_pyfunction!(declare::fields_for_columns, module),
        wrap_pyfunction!(table::candidates, module),
        wrap_pyfunction!(table::cells, module),
        wrap_pyfunction!(table::stored_fields, module),
        wrap_pyfunction!(write::find_collection, module),
        wrap_pyfunction!(arrays::lengths, module),
        wrap_pyfunction!(arrays::vectors, module),
        wrap_pyfunction!(functions::analysis_names, module),
        wrap_pyfunction!(functions::supply_stemmer, module),
        wrap_pyfunction!(functions::supply_tokeniser, module),
        wrap_pyfunction!(main, module),
        wrap_pyfunction!(path_from, module),
        wrap_pyfunction!(evaluate::evaluate, module),
        wrap_pyfunction!(read::read_file, module),
        wrap_pyfunction!(search::model_controls, module),
        wrap_pyfunction!(search::rank, module),
        wrap_pyfunction!(search::rerank, module),
        wrap_pyfunction!(search::score_texts, module),
        wrap_pyfunction!(write::adopt, module),
        wrap_pyfunction!(write::build, module),
        wrap_pyfunction!(write::delete, module),
        wrap_pyfunction!(write::discard, module),
        wrap_pyfunction!(write::exists, module),
    ];
    functions.into_iter().try_for_each(|function| module.add_function(function?))
}
