//! Lily's indexer XML: how a row becomes documents.

use serde::Deserialize;
use serde_json::json;

use super::Definition;
use super::rows::docno_of;
use crate::collection::Reading;
use crate::collection::morphline::{Cells, Mapping, Morphline, Record, Value};
use crate::collection::xml_tree::Element;
use crate::error::{Error, Result, excerpt};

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
    /// The fields, if any, for the id once more, the row, the family and the table.
    labels: [Option<String>; 4],
    fields: Vec<Mapping>,
    morphline: Option<Morphline>,
}

/// The file and the id of the morphline that an indexer's XML names.
pub(super) fn morphline_of(root: &Element) -> Option<(&str, &str)> {
    let is_named = |name: &str, child: &Element| child.name == "param" && child.attribute("name") == Some(name);
    let parameter = |name| root.children.iter().find(|child| is_named(name, child))?.attribute("value");
    Some((parameter("morphlineFile")?, parameter("morphlineId").unwrap_or_default()))
}

fn mapping(field: &Element) -> Result<Mapping, String> {
    field.allow_only(&["name", "value", "source", "type"])?;
    let (Some(name), Some(column)) = (field.attribute("name"), field.attribute("value")) else {
        return Err("each <field> needs a name and a value".into());
    };
    let (kind, source) = (field.attribute("type").unwrap_or("string"), field.attribute("source").unwrap_or("value"));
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
        let labels =
            [3, 4, 5, 6].map(|place| root.attribute(ATTRIBUTES[place]).filter(|&name| name != "id").map(String::from));
        let table = table.trim_start_matches("literal:").into();
        Ok(Self { table, by_column: choice("mapping-type", ["row", "column"])?, labels, fields, morphline })
    }

    /// A row's documents as JSON objects, each with `marks` among its fields. A row with no mapped cell has none.
    pub(super) fn documents(
        &self,
        row: &str,
        cells: Cells,
        marks: &[(&str, &str)],
        reading: &Reading,
    ) -> Result<Vec<String>, String> {
        let one_cell = |(column, cell): (String, _)| {
            let (family, qualifier) = column.split_once(':').unwrap_or_default();
            let id = format!("{row}-{}-{}", docno_of(family.as_bytes()), docno_of(qualifier.as_bytes()));
            (id, Some(family.to_owned()), Cells::from([(column, cell)]))
        };
        let parts =
            if self.by_column { cells.into_iter().map(one_cell).collect() } else { vec![(row.into(), None, cells)] };
        let (mut documents, is_known) = (Vec::new(), &|name: &str| reading.knows_field(name));
        for (id, family, cells) in parts {
            let records = match &self.morphline {
                Some(morphline) if !cells.keys().any(|column| morphline.reads_column(column)) => Vec::new(),
                Some(morphline) => morphline.documents(Record::of_row(cells), is_known)?,
                None => {
                    let mut record = Record::default();
                    self.fields.iter().for_each(|field| record.add(&field.output_field, field.values(&cells)));
                    Vec::from_iter(record.0.values().any(|values| !values.is_empty()).then_some(record))
                }
            };
            if records.iter().filter(|record| record.get("id").is_empty()).count() > 1 {
                return Err("it gives several documents, so the morphline must give each an id".into());
            }
            for mut record in records {
                record.add("id", record.get("id").is_empty().then(|| Value::of(&*id)));
                let labels = self.labels.iter().zip([Some(&*id), Some(row), family.as_deref(), Some(&self.table)]);
                for (name, value) in
                    labels.filter_map(|(name, value)| name.as_deref().zip(value)).chain(marks.iter().copied())
                {
                    record.0.insert(name.into(), vec![Value::of(value)]);
                }
                reading.document_of(documents.push_mut(record.into_json(is_known)?))?;
            }
        }
        Ok(documents)
    }
}
