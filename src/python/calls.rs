//! Calling the library: its errors become exceptions, its warnings become Python's, and Ctrl-C stops it.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;
use std::time::Duration;

use pyo3::exceptions::{PyException, PyUserWarning};
use pyo3::prelude::*;

use super::advice::Keywords;
use crate::config::{Home, Origin, Properties};

pyo3::create_exception!(patterdale, PatterdaleError, PyException, "Why something failed, and how to mend it.");

/// How often a waiting thread looks for signals.
pub(super) const TICK: Duration = Duration::from_millis(20);

pub(super) type NamedValues = BTreeMap<String, String>;

/// Warnings wait here, since the threads that give them do not hold the GIL.
struct Warnings(Mutex<Vec<String>>);

static WARNINGS: Warnings = Warnings(Mutex::new(Vec::new()));

impl log::Log for Warnings {
    fn enabled(&self, metadata: &log::Metadata) -> bool {
        metadata.target().starts_with("patterdale") || metadata.target() == "morphline"
    }

    fn log(&self, record: &log::Record) {
        if let Some(mut waiting) = self.0.lock().ok().filter(|_| self.enabled(record.metadata())) {
            waiting.push(record.args().to_string());
        }
    }

    fn flush(&self) {}
}

pub(super) fn raise(error: crate::Error) -> PyErr {
    PatterdaleError::new_err(error.worded(&Keywords))
}

/// Runs `work` without the GIL.
pub(super) fn call<T: Send>(py: Python, work: impl FnOnce() -> crate::Result<T> + Send) -> PyResult<T> {
    if log::set_logger(&WARNINGS).is_ok() {
        log::set_max_level(log::LevelFilter::Warn);
        crate::error::word_reports_with(&Keywords);
    }
    let outcome = match py.detach(|| catch_unwind(AssertUnwindSafe(work))) {
        Ok(outcome) => outcome.map_err(raise),
        Err(panic) => Err(*panic.downcast::<PyErr>().unwrap_or_else(|panic| resume_unwind(panic))),
    };
    for text in WARNINGS.0.lock().map(|mut waiting| std::mem::take(&mut *waiting)).unwrap_or_default() {
        PyErr::warn(py, &py.get_type::<PyUserWarning>(), &CString::new(text.replace('\0', ""))?, 2)?;
    }
    outcome
}

/// Runs a user's function from within [`call`]. An exception unwinds to there, since a term filter cannot return one,
/// and so reaches the user whole, with its traceback.
pub(super) fn call_back<T>(function: impl FnOnce(Python) -> PyResult<T>) -> T {
    Python::attach(function).unwrap_or_else(|exception| resume_unwind(Box::new(exception)))
}

/// No properties file is read.
pub(super) fn home(properties: &NamedValues, controls: &NamedValues) -> crate::Result<Home> {
    let mut all = Properties::default();
    for (name, value) in properties {
        all.set(name, value, Origin::Argument)?;
    }
    for (name, value) in controls {
        all.set(name, value, Origin::Control)?;
    }
    Ok(Home::new("".as_ref(), all))
}
