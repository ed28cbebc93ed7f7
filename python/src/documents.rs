//! Python's documents as JSON, which the library reads as it would a file.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyMapping, PyString, PyTuple};

use crate::calls::PatterdaleError;

const MAX_DEPTH: usize = 32;

fn write_text(text: &str, out: &mut Vec<u8>) {
    serde_json::to_writer(out, text).expect("a Vec takes anything");
}

fn write_members<'py>(
    members: impl Iterator<Item = PyResult<(Bound<'py, PyAny>, Bound<'py, PyAny>)>>,
    depth: usize,
    out: &mut Vec<u8>,
) -> PyResult<()> {
    out.push(b'{');
    for (number, member) in members.enumerate() {
        let (key, value) = member?;
        out.extend((number > 0).then_some(b','));
        write_text(&key.str()?.to_string_lossy(), out);
        out.push(b':');
        write_value(&value, depth + 1, out)?;
    }
    out.push(b'}');
    Ok(())
}

fn write_value(value: &Bound<PyAny>, depth: usize, out: &mut Vec<u8>) -> PyResult<()> {
    if let Ok(text) = value.cast::<PyString>() {
        write_text(&text.to_string_lossy(), out);
    } else if depth > MAX_DEPTH {
        return Err(PatterdaleError::new_err(format!(
            "a document nests more than {MAX_DEPTH} deep; does it hold itself?"
        )));
    } else if let Ok(dict) = value.cast::<PyDict>() {
        write_members(dict.iter().map(Ok), depth, out)?;
    } else if value.is_none() {
        out.extend(b"null");
    } else if let Ok(flag) = value.cast::<PyBool>() {
        out.extend(flag.is_true().to_string().bytes());
    } else if value.is_instance_of::<PyInt>() {
        out.extend(value.py().get_type::<PyInt>().call1((value,))?.to_string().bytes());
    } else if let Ok(number) = value.cast::<PyFloat>() {
        // NaN, which is how pandas marks a missing value, becomes null.
        out.extend(serde_json::json!(number.value()).to_string().bytes());
    } else if let Ok(bytes) = value.cast::<PyBytes>() {
        write_text(&String::from_utf8_lossy(bytes.as_bytes()), out);
    } else if value.is_instance_of::<PyTuple>() && value.hasattr("_fields")? {
        let pairs = value.getattr("_fields")?.try_iter()?.zip(value.try_iter()?);
        write_members(pairs.map(|(key, value)| Ok((key?, value?))), depth, out)?;
    } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        out.push(b'[');
        for (number, item) in value.try_iter()?.enumerate() {
            out.extend((number > 0).then_some(b','));
            write_value(&item?, depth + 1, out)?;
        }
        out.push(b']');
    } else if let Ok(mapping) = value.cast::<PyMapping>() {
        write_members(mapping.items()?.iter().map(|pair| pair.extract()), depth, out)?;
    } else {
        let plain = value.py().import("patterdale._values")?.call_method1("plain", (value,))?;
        write_value(&plain, depth + 1, out)?;
    }
    Ok(())
}

/// Appends the document that is at place `number`, counted from 1.
pub fn write_document(document: &Bound<PyAny>, number: usize, out: &mut Vec<u8>) -> PyResult<()> {
    let start = out.len();
    write_value(document, 0, out)?;
    if out[start] != b'{' {
        let kind = document.get_type().name()?;
        return Err(PyTypeError::new_err(format!(
            "document {number} is a {kind}; give an iterable of dicts, such as [{{'docno': …, 'text': …}}]"
        )));
    }
    out.push(b'\n');
    Ok(())
}
