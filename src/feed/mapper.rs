//! Lily's indexer XML: how a row becomes documents.

use serde::Deserialize;
use serde_json::json;

use super::Definition;
use super::rows::docno_of;
use crate::document::Document;
use crate::document::catalog::Catalog;
use crate::error::{Error, Problem, Result, excerpt};
use crate::formats::Reading;
use crate::input::xml_tree::Element;
use crate::morphline::{Cells, Mapping, Morphline, Record, Value};
use crate::schema::Schema;
use crate::writer::name_as_solr_does;

const ATTRIBUTES: [&str; 9] = [
    "table",
    "mapping-type",
    "read-row",
    "unique-key-field",
    "unique-key-formatter",
    "row-field",
    "column-family-field",
    "table-name-field",
    "mapper",
];

pub(super) struct Mapper {
    pub(super) table: String,
    /// Whether each cell is a document.
    by_column: bool,
    /// Whether ids are written in hexadecimal.
    has_hex_ids: bool,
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
    pub(super) fn rename(&mut self, docno: String, catalog: &Catalog) {
        for (_, value) in self.document.fields.iter_mut().filter(|(name, _)| name == catalog.unique_key()) {
            *value = catalog.id_of(&docno).into_owned().into();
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
        let root = super::settings::parse_xml(xml)?;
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
        let has_hex_ids = match root.attribute("unique-key-formatter").and_then(|class| class.rsplit('.').next()) {
            None | Some("StringUniqueKeyFormatter") => false,
            Some("HexUniqueKeyFormatter") => true,
            Some(other) => {
                return Err(format!(
                    "the formatter {} is not supported; use StringUniqueKeyFormatter or HexUniqueKeyFormatter",
                    excerpt(other)
                ));
            }
        };
        let label = |attribute| root.attribute(attribute).filter(|&name| name != "id").map(String::from);
        Ok(Self {
            table: table.trim_start_matches("literal:").into(),
            by_column: choice("mapping-type", ["row", "column"])?,
            has_hex_ids,
            key_field: label("unique-key-field"),
            row_field: label("row-field"),
            family_field: label("column-family-field"),
            table_field: label("table-name-field"),
            fields,
            morphline,
        })
    }

    /// A row's key, a family or a qualifier, as it stands in an id. In a collection, text stays as it is.
    fn formatted(&self, bytes: &[u8], catalog: &Catalog) -> String {
        match str::from_utf8(bytes) {
            _ if self.has_hex_ids => bytes.iter().map(|byte| format!("{byte:02x}")).collect(),
            Ok(text) if catalog.is_collection() && !text.contains(char::is_control) => text.into(),
            _ => docno_of(bytes),
        }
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
    ) -> Result<Vec<Document<'static>>, Problem> {
        let catalog = schema.catalog();
        let row = &self.formatted(&Vec::from_iter(percent_encoding::percent_decode_str(row)), catalog);
        let one_cell = |(column, cell): (String, _)| {
            let (family, qualifier) = column.split_once(':').unwrap_or_default();
            let id = format!(
                "{row}-{}-{}",
                self.formatted(family.as_bytes(), catalog),
                self.formatted(qualifier.as_bytes(), catalog)
            );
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
                Some(morphline) => morphline.documents(Record::of_row(cells), &|name| reading.knows(name))?,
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
                // A collection may have another unique key than `id`, and no field of that name.
                if let Some(id) = record.0.remove("id") {
                    let is_lacking = record.get(catalog.unique_key()).is_empty();
                    let name = if is_lacking { catalog.unique_key() } else { "id" };
                    if is_lacking || catalog.field("id").is_some() {
                        record.0.insert(name.into(), id);
                    }
                }
                let mut document = record.into_document(|name| reading.names(name))?;
                name_as_solr_does(schema, &mut document)?;
                documents.push(document);
            }
        }
        Ok(documents)
    }
}
