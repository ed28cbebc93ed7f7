//! The fields that a table's columns become, and the record of the columns' own types.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use pyo3::prelude::*;

use super::calls::call;
use crate::document::catalog::{Catalog, FieldDefinition, TypeDefinition, Undeclared, ValueKind};
use crate::document::field_terms;
use crate::document::fields::{self, FieldType};
use crate::error::excerpt;
use crate::index::{Index, Location, has_keys};
use crate::{Error, Result};

/// The column type that stands for the values which a field had before any column filled it.
const UNKNOWN: &str = "unknown";
/// Every schemaless collection has it.
const TEXT_TYPE: &str = "text_general";

/// Solr's usual name and class for each type.
const TYPES: [(FieldType, &str, &str); 7] = [
    (FieldType::Exact, "string", "solr.StrField"),
    (FieldType::Int, "pint", "solr.IntPointField"),
    (FieldType::Long, "plong", "solr.LongPointField"),
    (FieldType::Float, "pfloat", "solr.FloatPointField"),
    (FieldType::Double, "pdouble", "solr.DoublePointField"),
    (FieldType::Flag, "boolean", "solr.BoolField"),
    (FieldType::Date, "pdate", "solr.DatePointField"),
];

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(super) struct TableColumn {
    name: String,
    /// As Spark names it.
    column_type: String,
    is_list: bool,
    /// The type of a new field in a schemaless collection.
    collection_type: String,
    /// That of a new field in any other index, unless its values can type themselves.
    index_type: Option<String>,
}

/// What an index says of a field.
#[derive(IntoPyObject)]
pub(super) struct FieldFacts {
    /// One of [`TYPES`], or `text`. It is `None` if each value types itself.
    kind: Option<&'static str>,
    is_list: bool,
    column_types: BTreeSet<String>,
}

impl FieldFacts {
    pub(super) fn of(catalog: &Catalog, name: &str) -> Self {
        let plain = catalog.kind_of(name).and_then(|(kind, _)| TYPES.iter().find(|(own, ..)| *own == kind));
        Self {
            kind: plain.map(|(_, name, _)| *name).or(catalog.is_collection().then_some("text")),
            is_list: catalog.is_multivalued(name),
            column_types: catalog.column_types.get(name).cloned().unwrap_or_default(),
        }
    }
}

pub(super) fn type_named(name: &str) -> Result<(FieldType, &'static str)> {
    let found = TYPES.iter().find(|(_, own, _)| *own == name);
    found.map(|&(kind, _, class)| (kind, class)).ok_or_else(|| Error::invalid(format!("there is no type {name}")))
}

/// Whether a document that has the field can be found by it.
pub(super) fn is_indexed(catalog: &Catalog, name: &str) -> bool {
    if catalog.is_collection() {
        name != catalog.unique_key() && catalog.field(name).is_none_or(|declared| declared.field.is_indexed)
    } else {
        name != "id" && fields::is_searchable(name)
    }
}

fn may_have_values(index: &Index, name: &str) -> Result<bool> {
    if !is_indexed(index.schema().catalog(), name) || index.schema().stored_place(name).is_some() {
        return Ok(index.documents() > 0);
    }
    Ok(has_keys(index, &fields::all_keys(name))? || index.term(&field_terms::length_term(name))?.is_some())
}

fn add_field(catalog: &mut Catalog, column: &TableColumn, type_name: &str) -> Result<()> {
    if type_name == TEXT_TYPE {
        catalog.copy_to_string(&column.name);
    } else {
        let (kind, class) = type_named(type_name)?;
        let wanted = TypeDefinition { class: class.into(), kind: ValueKind::Plain(kind) };
        if catalog.types.entry(type_name.into()).or_insert_with(|| wanted.clone()).kind != wanted.kind {
            let name = excerpt(&column.name);
            return Err(Error::invalid(format!(
                "the schema's type {type_name} is no {class}; add {name} to the schema"
            )));
        }
    }
    catalog.declare(&column.name, FieldDefinition::of_type(type_name, column.is_list)).map_err(Error::invalid)
}

/// Records each column's type in the catalog of `index`, or of a new one. A field that has a type keeps it.
pub(super) fn declare_columns(catalog: &mut Catalog, index: Option<&Index>, columns: &[TableColumn]) -> Result<()> {
    for column in columns {
        let name = &column.name;
        let is_recorded = catalog.column_types.contains_key(name);
        let has_other_values = !is_recorded && index.map_or(Ok(false), |index| may_have_values(index, name))?;
        if catalog.field(name).is_none() && catalog.kind_of(name).is_none() {
            let new_type = match catalog.undeclared {
                Undeclared::Guessed => Some(&column.collection_type),
                Undeclared::Untyped => column.index_type.as_ref().filter(|_| !is_recorded && !has_other_values),
                Undeclared::Refused => {
                    return Err(Error::invalid(format!(
                        "the collection's schema has no field {}; drop or rename the column",
                        excerpt(name)
                    )));
                }
            };
            if let Some(type_name) = new_type {
                add_field(catalog, column, type_name)?;
            }
        }
        let types = catalog.column_types.entry(name.clone()).or_default();
        types.insert(column.column_type.clone());
        types.extend(has_other_values.then(|| UNKNOWN.into()));
    }
    Ok(())
}

/// The fields that columns would be in the index at `path`, or in a new one.
#[pyfunction]
pub(super) fn fields_for_columns(
    py: Python,
    path: Option<PathBuf>,
    columns: Vec<TableColumn>,
) -> PyResult<BTreeMap<String, FieldFacts>> {
    call(py, || {
        let index = path.map(|path| Index::open_in_place(&Location::from_reference(&path)?, None)).transpose()?;
        let mut catalog = index.as_ref().map(|index| index.schema().catalog().clone()).unwrap_or_default();
        declare_columns(&mut catalog, index.as_ref(), &columns)?;
        Ok(columns.iter().map(|column| (column.name.clone(), FieldFacts::of(&catalog, &column.name))).collect())
    })
}
