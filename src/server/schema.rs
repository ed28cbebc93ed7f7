//! Solr's schema API, for reading.

use super::request::{Failure, Outcome, Request};
use super::wire::{Datum, Members, members};
use crate::document::catalog::{Catalog, CopyField, FieldDefinition, LOAD_FIELD, ROW_FIELD, ValueKind};
use crate::document::fields::{self, FieldType};
use crate::error::{Result, excerpt};
use crate::index::{Index, field_names, has_keys};

fn described(name: &str, field: &FieldDefinition) -> Datum {
    let mut named = members([
        ("name", name.into()),
        ("type", field.type_name.as_str().into()),
        ("multiValued", field.is_multivalued.into()),
        ("indexed", field.is_indexed.into()),
        ("stored", field.is_stored.into()),
    ]);
    named.extend(field.is_required.then(|| ("required".into(), true.into())));
    named.extend(field.default.as_deref().map(|default| ("default".into(), default.into())));
    Datum::Map(named)
}

/// A field that only documents have, in an index that is no collection.
fn observed(index: &Index, name: &str) -> Result<FieldDefinition> {
    let catalog = index.schema().catalog();
    let type_name = match catalog.kind_of(name) {
        Some((FieldType::Exact | FieldType::Lowercase, _)) => "string",
        Some((FieldType::Int, _)) => "pint",
        Some((FieldType::Long, _)) => "plong",
        Some((FieldType::Float, _)) => "pfloat",
        Some((FieldType::Double, _)) => "pdouble",
        Some((FieldType::Flag, _)) => "boolean",
        Some((FieldType::Date, _)) => "pdate",
        None if has_keys(index, &fields::text_keys(name))? => "text",
        None => "untyped",
    };
    Ok(FieldDefinition::of_type(type_name, catalog.is_multivalued(name)))
}

fn all_fields(index: &Index) -> Result<Members> {
    let catalog = index.schema().catalog();
    let mut fields = catalog.fields.clone();
    if !catalog.is_collection() {
        for name in field_names(index)?.into_iter().filter(|name| !catalog.fields.contains_key(name)) {
            let field = observed(index, &name)?;
            fields.insert(name, field);
        }
        fields.insert("id".into(), FieldDefinition { is_required: true, ..FieldDefinition::of_type("string", false) });
    }
    fields.retain(|name, _| ![ROW_FIELD, LOAD_FIELD].contains(&name.as_str()));
    Ok(fields.iter().map(|(name, field)| (name.clone(), described(name, field))).collect())
}

fn dynamic_fields(catalog: &Catalog) -> Members {
    catalog.dynamic_fields.iter().map(|(pattern, field)| (pattern.clone(), described(pattern, field))).collect()
}

fn field_types(catalog: &Catalog) -> Members {
    let mut types = Members::new();
    for (name, definition) in catalog.types.iter().filter(|(name, _)| ![ROW_FIELD, LOAD_FIELD].contains(&name.as_str()))
    {
        let mut named = members([("name", name.as_str().into()), ("class", definition.class.as_str().into())]);
        match &definition.kind {
            ValueKind::Text(text) => {
                let analysis = text.analyzer.analysis();
                named.push(("tokeniser".into(), analysis.tokeniser.splitting.name().into()));
                named.push(("lowercase".into(), analysis.tokeniser.lowercase.into()));
                named.push(("termFilters".into(), Datum::texts(&analysis.term_filters)));
            }
            ValueKind::Refused(reason) => named.push(("refused".into(), reason.as_str().into())),
            ValueKind::Plain(_) | ValueKind::Untyped => {}
        }
        types.push((name.clone(), Datum::Map(named)));
    }
    types
}

fn copy_fields(catalog: &Catalog) -> Datum {
    let described = |copy: &CopyField| {
        let mut named = members([("source", copy.source.as_str().into()), ("dest", copy.destination.as_str().into())]);
        named.extend((copy.max_chars > 0).then(|| ("maxChars".into(), Datum::count(copy.max_chars as u64))));
        Datum::Map(named)
    };
    Datum::List(catalog.copies.iter().map(described).collect())
}

fn listed(named: Members) -> Datum {
    Datum::List(named.into_iter().map(|(_, value)| value).collect())
}

/// `path` is what follows `schema`.
pub(super) fn answer(index: &Index, request: &Request, path: &str) -> Outcome<Members> {
    if !request.body.trim_ascii().is_empty() {
        return Err(Failure::new(
            400,
            "a schema cannot be changed; make a collection with the new one, and index again",
        ));
    }
    let catalog = index.schema().catalog();
    let path = percent_encoding::percent_decode_str(path.trim_start_matches('/')).decode_utf8_lossy();
    let (part, name) = path.split_once('/').unwrap_or((&path, ""));
    let (all, one, named) = match &*part.to_lowercase() {
        "" => {
            let schema = Datum::map([
                ("name", "patterdale".into()),
                ("version", Datum::Float(1.6)),
                ("uniqueKey", catalog.unique_key().into()),
                ("fieldTypes", listed(field_types(catalog))),
                ("fields", listed(all_fields(index)?)),
                ("dynamicFields", listed(dynamic_fields(catalog))),
                ("copyFields", copy_fields(catalog)),
            ]);
            return Ok(members([("schema", schema)]));
        }
        "uniquekey" => return Ok(members([("uniqueKey", catalog.unique_key().into())])),
        "copyfields" => return Ok(members([("copyFields", copy_fields(catalog))])),
        "fields" => ("fields", "field", all_fields(index)?),
        "dynamicfields" => ("dynamicFields", "dynamicField", dynamic_fields(catalog)),
        "fieldtypes" => ("fieldTypes", "fieldType", field_types(catalog)),
        _ => {
            return Err(Failure::new(
                404,
                "use schema, or its fields, dynamicfields, fieldtypes, copyfields or uniquekey",
            ));
        }
    };
    if name.is_empty() {
        return Ok(members([(all, listed(named))]));
    }
    let (_, found) = named
        .into_iter()
        .find(|(own, _)| own == name)
        .ok_or_else(|| Failure::new(404, format!("there is no {one} {}", excerpt(name))))?;
    Ok(members([(one, found)]))
}
