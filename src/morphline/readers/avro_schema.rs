//! A schema of Avro, applied to a datum that is already JSON.
//!
//! A container has become JSON before a morphline sees it, so the Avro crate cannot apply a reader's schema. Nor does that
//! crate read Avro's own encoding in JSON.

use std::collections::BTreeMap;

use serde_json::{Map, Value as Json};

use crate::error::excerpt;

/// Defaults that hold their own record would otherwise never end.
const MAX_DEPTH: usize = 128;

enum AvroType {
    Null,
    Boolean,
    Int,
    Long,
    /// With its name, `float` or `double`.
    Real(&'static str),
    String,
    Bytes,
    Array(Box<AvroType>),
    Map(Box<AvroType>),
    Union(Vec<AvroType>),
    /// The full name of a record, an enum or a fixed.
    Named(String),
}

enum NamedAvroType {
    Record(Vec<AvroField>),
    Enum { symbols: Vec<Json>, default: Option<Json> },
    Fixed,
}

struct AvroField {
    name: String,
    aliases: Vec<String>,
    kind: AvroType,
    default: Option<Json>,
}

/// Where a datum comes from.
#[derive(Clone, Copy, PartialEq)]
enum DatumSource {
    /// It was decoded by the writer's schema.
    Decoded,
    /// It is in Avro's encoding, which wraps a union's value in the name of its type.
    Encoded,
}

pub(super) struct AvroSchema {
    root: AvroType,
    named: BTreeMap<String, NamedAvroType>,
}

impl AvroField {
    fn key_in<'a>(&'a self, members: &Map<String, Json>) -> Option<&'a String> {
        [&self.name].into_iter().chain(&self.aliases).find(|key| members.contains_key(*key))
    }
}

impl AvroType {
    fn name(&self) -> &str {
        match self {
            Self::Null => "null",
            Self::Boolean => "boolean",
            Self::Int => "int",
            Self::Long => "long",
            Self::Real(name) => name,
            Self::String => "string",
            Self::Bytes => "bytes",
            Self::Array(_) => "array",
            Self::Map(_) => "map",
            Self::Union(_) => "union",
            Self::Named(name) => name,
        }
    }
}

fn full_name(name: &str, namespace: &str) -> String {
    if name.contains('.') || namespace.is_empty() { name.into() } else { format!("{namespace}.{name}") }
}

fn list<'a>(schema: &'a Json, key: &str) -> Result<&'a Vec<Json>, String> {
    schema[key].as_array().ok_or_else(|| format!("the list '{key}' is missing"))
}

fn name_of(schema: &Json) -> Result<&str, String> {
    schema["name"].as_str().ok_or_else(|| "a name is missing".into())
}

impl AvroSchema {
    pub(super) fn new(json: Json) -> Result<Self, String> {
        let mut schema = Self { root: AvroType::Null, named: BTreeMap::new() };
        schema.root = schema.parse(&json, "")?;
        Ok(schema)
    }

    fn parse(&mut self, schema: &Json, namespace: &str) -> Result<AvroType, String> {
        if let Json::Array(branches) = schema {
            return branches
                .iter()
                .map(|branch| self.parse(branch, namespace))
                .collect::<Result<_, _>>()
                .map(AvroType::Union);
        }
        Ok(match schema.as_str().or(schema["type"].as_str()).ok_or("a type is missing")? {
            "null" => AvroType::Null,
            "boolean" => AvroType::Boolean,
            "int" => AvroType::Int,
            "long" => AvroType::Long,
            "float" => AvroType::Real("float"),
            "double" => AvroType::Real("double"),
            "string" => AvroType::String,
            "bytes" => AvroType::Bytes,
            "array" => AvroType::Array(self.parse(&schema["items"], namespace)?.into()),
            "map" => AvroType::Map(self.parse(&schema["values"], namespace)?.into()),
            "record" | "error" | "enum" | "fixed" => self.define(schema, namespace)?,
            name => {
                let found =
                    [full_name(name, namespace), name.into()].into_iter().find(|full| self.named.contains_key(full));
                AvroType::Named(found.ok_or_else(|| format!("the type '{}' is not defined", excerpt(name)))?)
            }
        })
    }

    fn define(&mut self, schema: &Json, namespace: &str) -> Result<AvroType, String> {
        let name = full_name(name_of(schema)?, schema["namespace"].as_str().unwrap_or(namespace));
        let (namespace, _) = name.rsplit_once('.').unwrap_or_default();
        // A record's fields may name it.
        self.named.insert(name.clone(), NamedAvroType::Record(Vec::new()));
        let definition = match schema["type"].as_str() {
            Some("fixed") => NamedAvroType::Fixed,
            Some("enum") => NamedAvroType::Enum {
                symbols: list(schema, "symbols")?.clone(),
                default: schema.get("default").cloned(),
            },
            _ => {
                let mut fields = Vec::new();
                for field in list(schema, "fields")? {
                    let aliases = field["aliases"].as_array().into_iter().flatten();
                    fields.push(AvroField {
                        name: name_of(field)?.into(),
                        aliases: aliases.filter_map(Json::as_str).map(String::from).collect(),
                        kind: self.parse(&field["type"], namespace)?,
                        default: field.get("default").cloned(),
                    });
                }
                NamedAvroType::Record(fields)
            }
        };
        self.named.insert(name.clone(), definition);
        Ok(AvroType::Named(name))
    }

    /// A datum as a reader with this schema sees it.
    pub(super) fn resolve(&self, datum: Json) -> Result<Json, String> {
        self.convert(datum, &self.root, DatumSource::Decoded, 0)
    }

    /// The datum that was written with this schema, in Avro's encoding in JSON.
    pub(super) fn decode_json(&self, encoded: Json) -> Result<Json, String> {
        self.convert(encoded, &self.root, DatumSource::Encoded, 0)
    }

    /// How well the top level of a value fits a type, if it does. Of a union's branches, the best is taken.
    fn fit(&self, value: &Json, kind: &AvroType) -> Option<usize> {
        const EXACTLY: Option<usize> = Some(1);
        const LOOSELY: Option<usize> = Some(0);
        match (kind, value) {
            (AvroType::Null, Json::Null) | (AvroType::Boolean, Json::Bool(_)) => EXACTLY,
            (AvroType::String, Json::String(_)) | (AvroType::Array(_), Json::Array(_)) => EXACTLY,
            (AvroType::Int, _) if value.as_i64().is_some_and(|number| i32::try_from(number).is_ok()) => EXACTLY,
            (AvroType::Long, _) if value.is_i64() => EXACTLY,
            // NaN was read as null, the infinities as strings, and a decimal's bytes as a number.
            (AvroType::Real(_), Json::Number(_) | Json::Null) => LOOSELY,
            (AvroType::Real(_), _) if value == "Infinity" || value == "-Infinity" => LOOSELY,
            (AvroType::Bytes, Json::String(_) | Json::Number(_)) => LOOSELY,
            (AvroType::Map(_), Json::Object(members)) => Some(members.len()),
            (AvroType::Named(name), _) => match (&self.named[name], value) {
                (NamedAvroType::Fixed, Json::String(_) | Json::Number(_)) => LOOSELY,
                (NamedAvroType::Enum { symbols, .. }, _) if symbols.contains(value) => EXACTLY,
                (NamedAvroType::Enum { default: Some(_), .. }, Json::String(_)) => LOOSELY,
                (NamedAvroType::Record(fields), Json::Object(members)) => {
                    let is_known = |field: &AvroField| field.key_in(members).is_some();
                    let is_whole = fields.iter().all(|field| is_known(field) || field.default.is_some());
                    is_whole.then(|| fields.iter().filter(|field| is_known(field)).count())
                }
                _ => None,
            },
            _ => None,
        }
    }

    fn convert(&self, value: Json, kind: &AvroType, source: DatumSource, depth: usize) -> Result<Json, String> {
        if depth > MAX_DEPTH {
            return Err(format!("it nests more than {MAX_DEPTH} deep"));
        }
        let inner = |value, kind| self.convert(value, kind, source, depth + 1);
        let named = if let AvroType::Named(name) = kind { self.named.get(name) } else { None };
        match (kind, named, value) {
            (AvroType::Union(branches), _, value) => {
                let (value, branch) = self.branch(value, branches, source)?;
                inner(value, branch)
            }
            (_, Some(NamedAvroType::Record(fields)), Json::Object(members)) => {
                self.record(members, fields, source, depth)
            }
            (_, _, value) if self.fit(&value, kind).is_none() => {
                Err(format!("{} is not of the type {}", excerpt(&value.to_string()), kind.name()))
            }
            (AvroType::Array(kind), _, Json::Array(items)) => items.into_iter().map(|item| inner(item, kind)).collect(),
            (AvroType::Map(kind), _, Json::Object(members)) => {
                members.into_iter().map(|(key, value)| Ok((key, inner(value, kind)?))).collect()
            }
            (AvroType::Real(_), _, Json::Number(number)) => Ok(number.as_f64().into()),
            (_, Some(NamedAvroType::Enum { symbols, default: Some(default) }), value) if !symbols.contains(&value) => {
                Ok(default.clone())
            }
            // The encoding writes each byte as one character.
            (AvroType::Bytes, _, Json::String(text)) | (_, Some(NamedAvroType::Fixed), Json::String(text))
                if source == DatumSource::Encoded =>
            {
                let bytes: Vec<u8> = text.chars().map(|c| u8::try_from(c).unwrap_or(b'?')).collect();
                Ok(String::from_utf8_lossy(&bytes).into())
            }
            (_, _, value) => Ok(value),
        }
    }

    fn branch<'a>(
        &self,
        value: Json,
        branches: &'a [AvroType],
        source: DatumSource,
    ) -> Result<(Json, &'a AvroType), String> {
        if source == DatumSource::Decoded || value.is_null() {
            // In reverse, since the last of equals is the one that is found.
            let fitting = branches.iter().rev().filter_map(|branch| Some((self.fit(&value, branch)?, branch)));
            let Some((_, best)) = fitting.max_by_key(|(fit, _)| *fit) else {
                return Err(format!("{} is of none of its union's types", excerpt(&value.to_string())));
            };
            return Ok((value, best));
        }
        if let Json::Object(wrapper) = value
            && wrapper.len() == 1
            && let Some((name, inside)) = wrapper.into_iter().next()
            && let Some(branch) = branches.iter().find(|branch| branch.name() == name)
        {
            return Ok((inside, branch));
        }
        Err(r#"a union's value must be wrapped in the name of one of its types, as in {"int": 1}"#.into())
    }

    fn record(
        &self,
        mut members: Map<String, Json>,
        fields: &[AvroField],
        source: DatumSource,
        depth: usize,
    ) -> Result<Json, String> {
        let mut record = Map::new();
        for field in fields {
            let written = field.key_in(&members).and_then(|key| members.remove(key));
            let value = match (written, &field.default) {
                (Some(value), _) => self.convert(value, &field.kind, source, depth + 1),
                (None, Some(Json::Null)) => Ok(Json::Null),
                (None, Some(default)) => self.convert(default.clone(), &field.kind, DatumSource::Decoded, depth + 1),
                (None, None) => Err("it is missing, and has no default".into()),
            };
            record.insert(field.name.clone(), value.map_err(|problem| format!("{}: {problem}", field.name))?);
        }
        Ok(record.into())
    }
}
