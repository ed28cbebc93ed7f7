//! SMART's and MEDLINE's records.

use super::keyed::{KeyedValue, Roles};
use super::records::Records;
use crate::error::Result;
use crate::input::tagged::Tagging;

pub(super) fn read(tagging: Tagging, text: &str, records: &mut Records) -> Result<()> {
    let mut roles = Roles::default();
    for (offset, fields) in tagging.records(text) {
        records.begin(text.as_bytes(), offset);
        let mut values = Vec::new();
        for field in fields {
            let role = roles.number(records.reading, field.key);
            values.push(KeyedValue { role, text: field.text.into(), is_prose: field.is_prose });
        }
        roles.accept(&values, records)?;
    }
    roles.report(records.notes);
    Ok(())
}
