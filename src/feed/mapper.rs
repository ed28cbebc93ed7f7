//! Lily's indexer XML: how a row becomes documents.

use serde::Deserialize;
use serde_json::json;

use super::Definition;
use super::rows::docno_of;
use crate::document::Document;
use crate::error::{Error, Problem, Result, excerpt};
use crate::formats::Reading;
use crate::input::xml_tree::Element;
use crate::morphline::{Cells, Mapping, Morphline, Record, Value};
use crate::schema::Schema;
use crate::writer::name_as_solr_does;

const ATTRIBUTES: [&str; 8] = [
    "table",
    "mapping-type",
    "read-row",
    "unique-key-field",
    "row-field",
    "column-family-field",
    "table-name-field",
    "mapper",
];

pub(super) struct Mapper {
    pub(super) table: String,
    /// Whether each cell is a document.
    by_column: bool,
    /// The field, if it is not `id`, that has the id too.
    key_field: Option<String>,
    row_field: Option<String>,
    family_field: Option<String>,
    table_field: Option<String>,
    fields: Vec<Mapping>,
    morphline: Option<Morphline>,
}

/// The cells that are mapped together: a whole row, or one of its cells.
struct RowPart {
    id: String,
    family: Option<String>,
    cells: Cells,
}

/// A row's document.
pub(super) struct RowDocument {
    pub(super) docno: String,
    pub(super) document: Document<'static>,
}

impl RowDocument {
    /// Gives the document another docno.
    pub(super) fn rename(&mut self, docno: String) {
        for (_, value) in self.document.fields.iter_mut().filter(|(name, _)| name == "id") {
            *value = docno.clone().into();
        }
        self.document.docno = Some(docno.clone());
        self.docno = docno;
    }
}

fn mapping(field: &Element) -> Result<Mapping, String> {
    field.allow_only(&["name", "value", "source", "type"])?;
    let (Some(name), Some(column)) = (field.attribute("name"), field.attribute("value")) else {
        return Err("each <field> needs a name and a value".into());
    };
    let kind = field.attribute("type").unwrap_or("string");
    let source = field.attribute("source").unwrap_or("value");
    let mapping =
        Mapping::deserialize(json!({"outputField": name, "inputColumn": column, "type": kind, "source": source}));
    let mapping = mapping.map_err(|cause| format!("the field {}: {cause}", excerpt(name)))?;
    mapping.check().map(|()| mapping)
}

impl Mapper {
    pub(super) fn new(definition: &Definition) -> Result<Self> {
        Self::parse(&definition.xml, definition.morphline.clone()).map_err(Error::invalid)
    }

    pub(super) fn parse(xml: &str, morphline: Option<Morphline>) -> Result<Self, String> {
        let root = Element::parse(xml)?;
        root.allow_only(&ATTRIBUTES)?;
        let table = root
            .attribute("table")
            .filter(|table| root.name == "indexer" && !table.is_empty() && !table.starts_with("regex:"));
        let table = table.ok_or(r#"expected <indexer table="…">, with the name of one table"#)?;
        let choice = |name, [usual, other]: [&str; 2]| match root.attribute(name) {
            Some(given) if given != usual && given != other => Err(format!("{name} must be {usual} or {other}")),
            given => Ok(given == Some(other)),
        };
        if choice("read-row", ["dynamic", "never"])? {
            log::warn!("read-row=\"never\" would lose columns on a partial put, so whole rows are read anyway");
        }
        if let Some(other) = root.children.iter().find(|child| !["field", "param"].contains(&&*child.name)) {
            return Err(format!("<{}> is not supported; use <field> or a morphline", excerpt(&other.name)));
        }
        let fields =
            root.children.iter().filter(|child| child.name == "field").map(mapping).collect::<Result<Vec<_>, _>>()?;
        let is_known_mapper = |class: &str| {
            class.ends_with(if morphline.is_some() {
                "MorphlineResultToSolrMapper"
            } else {
                "DefaultResultToSolrMapper"
            })
        };
        if fields.is_empty() == morphline.is_none() || !root.attribute("mapper").is_none_or(is_known_mapper) {
            return Err(r#"give either <field> elements, or <param name="morphlineFile" value="…"/>; no other mapper is supported"#.into());
        }
        let label = |attribute| root.attribute(attribute).filter(|&name| name != "id").map(String::from);
        Ok(Self {
            table: table.trim_start_matches("literal:").into(),
            by_column: choice("mapping-type", ["row", "column"])?,
            key_field: label("unique-key-field"),
            row_field: label("row-field"),
            family_field: label("column-family-field"),
            table_field: label("table-name-field"),
            fields,
            morphline,
        })
    }

    /// The id that the mapping itself gives a record, if any.
    fn mapped_id<'a>(&self, record: &'a Record) -> &'a [Value] {
        match (record.get("id"), &self.key_field) {
            ([], Some(name)) => record.get(name),
            (id, _) => id,
        }
    }

    /// Gives a record its id, and the fields that the indexer's attributes name. Mapped values stay.
    fn label(&self, record: &mut Record, default_id: &str, row: &str, family: Option<&str>) {
        let id = match self.mapped_id(record) {
            [] => vec![Value::of(default_id)],
            mapped => mapped.to_vec(),
        };
        if record.get("id").is_empty() {
            record.add("id", id.clone());
        }
        if let Some(name) = &self.key_field
            && record.get(name).is_empty()
        {
            record.add(name, id);
        }
        let labels =
            [(&self.row_field, Some(row)), (&self.family_field, family), (&self.table_field, Some(&self.table))];
        for (name, text) in labels {
            if let (Some(name), Some(text)) = (name, text)
                && !record.get(name).contains(&Value::of(text))
            {
                record.add(name, [Value::of(text)]);
            }
        }
    }

    /// A row's documents, each with `marks` among its fields. A row with no mapped cell has none.
    pub(super) fn documents(
        &self,
        row: &str,
        cells: Cells,
        marks: &[(&str, &str)],
        schema: &Schema,
        reading: &Reading,
    ) -> Result<Vec<RowDocument>, Problem> {
        let one_cell = |(column, cell): (String, _)| {
            let (family, qualifier) = column.split_once(':').unwrap_or_default();
            let id = format!("{row}-{}-{}", docno_of(family.as_bytes()), docno_of(qualifier.as_bytes()));
            RowPart { id, family: Some(family.to_owned()), cells: Cells::from([(column, cell)]) }
        };
        let parts = if self.by_column {
            cells.into_iter().map(one_cell).collect()
        } else {
            vec![RowPart { id: row.into(), family: None, cells }]
        };
        let mut documents = Vec::new();
        for RowPart { id, family, cells } in parts {
            let records = match &self.morphline {
                Some(morphline) if !cells.keys().any(|column| morphline.reads_column(column)) => Vec::new(),
                Some(morphline) => morphline.documents(Record::of_row(cells), &|_| true)?,
                None => {
                    let mut record = Record::default();
                    for field in &self.fields {
                        field.extract(&cells, &mut record);
                    }
                    let has_values = record.0.values().any(|values| !values.is_empty());
                    if has_values { vec![record] } else { Vec::new() }
                }
            };
            if records.iter().filter(|record| self.mapped_id(record).is_empty()).count() > 1 {
                return Err("it gives several documents, so the morphline must give each an id".into());
            }
            for mut record in records {
                self.label(&mut record, &id, row, family.as_deref());
                for &(name, value) in marks {
                    record.0.insert(name.into(), vec![Value::of(value)]);
                }
                let mut document = record.into_document(|name| reading.names(name))?;
                name_as_solr_does(schema, &mut document)?;
                documents.push(RowDocument { docno: reading.parse(&document)?.docno, document });
            }
        }
        Ok(documents)
    }
}
