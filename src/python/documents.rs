//! Python's values as documents.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyMapping, PyString, PyTuple};

use super::calls::PatterdaleError;
use crate::document::{Document, FieldValue, Fields};

const MAX_DEPTH: usize = 32;

/// A number with more digits than a float has.
#[pyclass(frozen)]
pub(super) struct Digits(String);

#[pymethods]
impl Digits {
    #[new]
    fn new(digits: String) -> PyResult<Self> {
        match serde_json::from_str::<serde_json::Number>(&digits) {
            Ok(_) => Ok(Self(digits.trim().into())),
            Err(_) => Err(PatterdaleError::new_err(format!("'{digits:.100}' is not a number"))),
        }
    }
}

fn object_of<'py>(
    members: impl Iterator<Item = PyResult<(Bound<'py, PyAny>, Bound<'py, PyAny>)>>,
    depth: usize,
) -> PyResult<FieldValue<'static>> {
    let mut fields = Fields::new();
    for member in members {
        let (key, value) = member?;
        fields.push((key.str()?.to_string_lossy().into_owned().into(), value_of(&value, depth + 1)?));
    }
    Ok(FieldValue::Object(fields))
}

fn value_of(value: &Bound<PyAny>, depth: usize) -> PyResult<FieldValue<'static>> {
    if let Ok(text) = value.cast::<PyString>() {
        Ok(text.to_string_lossy().into_owned().into())
    } else if depth > MAX_DEPTH {
        Err(PatterdaleError::new_err(format!("a document nests more than {MAX_DEPTH} deep; does it hold itself?")))
    } else if let Ok(dict) = value.cast::<PyDict>() {
        object_of(dict.iter().map(Ok), depth)
    } else if value.is_none() {
        Ok(FieldValue::Null)
    } else if let Ok(flag) = value.cast::<PyBool>() {
        Ok(flag.is_true().into())
    } else if value.is_instance_of::<PyInt>() {
        // A subclass, such as an enumeration, may print as something else.
        Ok(FieldValue::Number(value.py().get_type::<PyInt>().call1((value,))?.to_string().into()))
    } else if let Ok(number) = value.cast::<PyFloat>() {
        Ok(number.value().into())
    } else if let Ok(digits) = value.cast::<Digits>() {
        Ok(FieldValue::Number(digits.get().0.clone().into()))
    } else if let Ok(bytes) = value.cast::<PyBytes>() {
        Ok(String::from_utf8_lossy(bytes.as_bytes()).into_owned().into())
    } else if value.is_instance_of::<PyTuple>() && value.hasattr("_fields")? {
        let pairs = value.getattr("_fields")?.try_iter()?.zip(value.try_iter()?);
        object_of(pairs.map(|(key, value)| Ok((key?, value?))), depth)
    } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        value.try_iter()?.map(|item| value_of(&item?, depth + 1)).collect::<PyResult<_>>().map(FieldValue::List)
    } else if let Ok(mapping) = value.cast::<PyMapping>() {
        object_of(mapping.items()?.iter().map(|pair| pair.extract()), depth)
    } else {
        let plain = value.py().import("patterdale._values")?.call_method1("plain", (value,))?;
        value_of(&plain, depth + 1)
    }
}

/// The document that is at place `number`, counted from 1.
pub(super) fn document_of(document: &Bound<PyAny>, number: usize) -> PyResult<Document<'static>> {
    let FieldValue::Object(fields) = value_of(document, 0)? else {
        let kind = document.get_type().name()?;
        return Err(PyTypeError::new_err(format!(
            "document {number} is a {kind}; give an iterable of dicts, such as [{{'docno': …, 'text': …}}]"
        )));
    };
    Ok(Document { docno: None, fields })
}
