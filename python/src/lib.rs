//! `patterdale._native`. Its contents are in the library's `src/python`, beside the other front ends.

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<PyModule>) -> PyResult<()> {
    patterdale::python::fill(module)
}
