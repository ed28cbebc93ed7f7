//! The library's settings and cures, as keyword arguments where there are any, and otherwise as properties.

use crate::config::keys;
use crate::error::{Cure, Setting, Wording};
use crate::schema::Schema;
use crate::terrier::{CommandLine, SchemaProperty, class_for, properties_to_build, property_for};

pub(super) struct Keywords;

/// Text as a Python string.
fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\\', r"\\").replace('\'', r"\'"))
}

fn property(name: &str, value: &str) -> String {
    format!("{}: {}", literal(name), literal(value))
}

fn keyword_for(setting: Setting) -> Option<&'static str> {
    match setting {
        Setting::RecordText => Some("text"),
        Setting::Fields => Some("fields"),
        Setting::StoredKeys => Some("store"),
        Setting::Positions => Some("positions"),
        Setting::Files => Some("files"),
        Setting::Language => Some("language"),
        Setting::Encoder => Some("encoder"),
        Setting::DocumentVectors | Setting::QueryVectors => Some("vectors"),
        _ => None,
    }
}

/// The arguments of `Index.build` that give a schema.
fn arguments_to_build(schema: &Schema, shards: usize) -> Vec<String> {
    let mut arguments = Vec::new();
    let mut properties = Vec::new();
    for SchemaProperty { setting, name, value } in properties_to_build(schema) {
        match keyword_for(setting) {
            Some(keyword) if setting == Setting::Positions => arguments.push(format!("{keyword}=True")),
            Some(keyword) => {
                let names: Vec<String> = value.split(',').map(literal).collect();
                arguments.push(format!("{keyword}=[{}]", names.join(", ")));
            }
            None => properties.push(property(name, &value)),
        }
    }
    if shards > 0 {
        properties.push(property(keys::SHARDS.name, &shards.to_string()));
    }
    if schema.files.has_morphline() {
        properties.push(property(keys::MORPHLINE_FILE.name, "FILE"));
    }
    if !properties.is_empty() {
        arguments.push(format!("properties={{{}}}", properties.join(", ")));
    }
    arguments
}

impl Wording for Keywords {
    fn setting(&self, setting: Setting) -> String {
        if let Some(keyword) = keyword_for(setting) {
            return format!("{keyword}=");
        }
        match setting {
            Setting::Location | Setting::Folder => "the path".into(),
            Setting::Append => "Index.add".into(),
            _ => property_for(setting).map_or_else(|| setting.to_string(), String::from),
        }
    }

    fn cure(&self, cure: &Cure) -> String {
        let give = |name: &str, value: &str| format!("give properties={{{}}}", property(name, value));
        let duplicates = keys::DUPLICATES.name;
        match cure {
            Cure::Set(setting, value) => give(&self.setting(*setting), value),
            Cure::ReadAs(format) => give(keys::COLLECTION_CLASS.name, class_for(*format)),
            Cure::UseShards(shards) => give(keys::SHARDS.name, &shards.to_string()),
            Cure::DropFieldsAndPositions => "leave out fields= and positions=".into(),
            Cure::KeepOneDuplicate => format!("{} or 'last'", give(duplicates, "first")),
            Cure::ReplaceOrKeep => format!("{} to replace it, or 'first' to keep it", give(duplicates, "last")),
            Cure::BuildIndex => "build one with Index.build, or give another path".into(),
            Cure::IndexElsewhere => "build another from the same collection with Index.build, at another path".into(),
            Cure::OverwriteOrAppend => {
                "give overwrite=True to replace it, use Index.add to add to it, or give another path".into()
            }
            Cure::IndexAlike(schema) => {
                let arguments = arguments_to_build(schema, 0).join(", ");
                let given = if arguments.is_empty() { "the defaults" } else { &arguments };
                format!("index them with Index.add, which takes its settings, or give those: {given}")
            }
            Cure::Rebuild(rebuild) => format!(
                "build another from all of its {} document(s), with Index.build({}, ..., {})",
                rebuild.documents,
                literal(&rebuild.folder.to_string_lossy()),
                arguments_to_build(&rebuild.schema, rebuild.shards).join(", ")
            ),
            Cure::AddDirect => "build it again with direct=True".into(),
            // Only a command does these, and the package has the commands too.
            _ => CommandLine.cure(cure),
        }
    }
}
