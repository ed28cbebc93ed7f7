//! The library's settings and cures, in the words of flags, commands and properties.

use crate::config::keys;
use crate::error::{Cure, Rebuild, Setting, Wording};
use crate::schema::{Format, Schema, name_of};

/// Where several names stand for one format, the first is the usual one.
pub(super) const COLLECTION_CLASSES: &[(&str, Format)] = &[
    ("TRECCollection", Format::Trec),
    ("TRECWebCollection", Format::Trec),
    ("WARC10Collection", Format::Warc),
    ("WARC09Collection", Format::Warc),
    ("WARC018Collection", Format::Warc),
    ("JsonlCollection", Format::Json),
    ("TwitterJSONCollection", Format::Json),
    (KEEPING_CLASS, Format::Json),
    ("JsonVectorCollection", Format::JsonVectors),
    ("TsvCollection", Format::Tsv),
    ("CsvCollection", Format::Csv),
    ("SmartCollection", Format::Smart),
    ("MedlineCollection", Format::Medline),
    ("SimpleXMLCollection", Format::Xml),
    ("SimpleFileCollection", Format::Whole),
];

/// The class whose documents keep their fields.
pub(super) const KEEPING_CLASS: &str = "JsonFieldsCollection";

/// How files are cut into documents, apart from a morphline and a blacklist.
const FILE_SETTINGS: [Setting; 6] =
    [Setting::Format, Setting::Encoding, Setting::DocTag, Setting::IdTag, Setting::Columns, Setting::XmlRecords];

/// The property that gives a setting, if one does.
pub(crate) fn property_for(setting: Setting) -> Option<&'static str> {
    Some(match setting {
        Setting::Tokeniser => keys::TOKENISER.name,
        Setting::Lowercase => keys::LOWERCASE.name,
        Setting::Normalisation => keys::NORMALISATION.name,
        Setting::Language => keys::LANGUAGE.name,
        Setting::MaxTermLength => keys::MAX_TERM_LENGTH.name,
        Setting::MaxTermDigits => keys::MAX_TERM_DIGITS.name,
        Setting::MaxTermRepeats => keys::MAX_TERM_REPEATS.name,
        Setting::TermFilters => keys::TERM_FILTERS.name,
        Setting::UnfilteredWords => keys::UNFILTERED_WORDS.name,
        Setting::Positions => keys::POSITIONS.name,
        Setting::PositionSize => keys::POSITION_SIZE.name,
        Setting::PositionMax => keys::POSITION_MAX.name,
        Setting::Fields => keys::FIELDS.name,
        Setting::StoredKeys => keys::STORED_KEYS.name,
        Setting::VectorScale => keys::VECTOR_SCALE.name,
        Setting::RecordId => keys::RECORD_ID.name,
        Setting::RecordText => keys::RECORD_TEXT.name,
        Setting::ProcessedTags => keys::DOC_PROCESS.name,
        Setting::SkippedTags => keys::DOC_SKIP.name,
        Setting::PropertyTags => keys::PROPERTY_TAGS.name,
        Setting::TagCase => keys::DOC_CASE_SENSITIVE.name,
        Setting::Abstracts => keys::ABSTRACTS.name,
        Setting::AbstractTags => keys::ABSTRACT_TAGS.name,
        Setting::AbstractLengths => keys::ABSTRACT_LENGTHS.name,
        Setting::FileDocno => keys::FILE_DOCNO.name,
        Setting::MaxTerms => keys::MAX_TOKENS.name,
        Setting::NewsTags => keys::NEWS_TAGS.name,
        Setting::IgnoresEmpty => keys::IGNORE_EMPTY.name,
        Setting::Format | Setting::KeptFields => keys::COLLECTION_CLASS.name,
        Setting::Encoding => keys::TEXT_ENCODING.name,
        Setting::DocTag => keys::DOC_TAG.name,
        Setting::IdTag => keys::DOC_ID_TAG.name,
        Setting::Columns => keys::RECORD_COLUMNS.name,
        Setting::XmlRecords => keys::XML_RECORD.name,
        Setting::RecordList => "records.list",
        Setting::XmlId => "xml.idtag",
        Setting::Files => keys::COLLECTION_SPEC.name,
        Setting::SkipBad => keys::SKIP_BAD.name,
        Setting::Shards => keys::SHARDS.name,
        Setting::Folder => keys::INDEX_PATH.name,
        Setting::TopicFields => keys::TOPIC_PROCESS.name,
        Setting::TopicIdTag => keys::TOPIC_ID_TAG.name,
        Setting::SingleLineTopics => keys::TOPIC_PARSER.name,
        Setting::Encoder => keys::ENCODER.name,
        Setting::Pooling => keys::POOLING.name,
        Setting::DocumentVectors => keys::DOCUMENT_VECTORS.name,
        Setting::QueryVectors => keys::QUERY_VECTORS.name,
        Setting::Location | Setting::Append | Setting::Journal | Setting::Address | Setting::ConnectionParameter => {
            return None;
        }
    })
}

pub(crate) fn built_in_classes<'a>() -> impl Iterator<Item = &'a str> {
    COLLECTION_CLASSES.iter().map(|(name, _)| *name)
}

/// The name by which `trec.collection.class` chooses a format.
pub(crate) fn class_for(format: Format) -> &'static str {
    name_of(format, COLLECTION_CLASSES)
}

/// A property, with the value that a schema gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct SchemaProperty {
    /// The setting that it stands for.
    pub(crate) setting: Setting,
    /// Its name.
    pub(crate) name: &'static str,
    /// Its value.
    pub(crate) value: String,
}

impl SchemaProperty {
    pub(super) fn of(schema: &Schema, setting: Setting) -> Self {
        let value = match setting {
            Setting::Format if let Some(reader) = &schema.files.reader => reader.clone(),
            Setting::Format => schema.files.format.map_or("", class_for).into(),
            _ => schema.value_of(setting),
        };
        Self { setting, name: property_for(setting).unwrap_or_default(), value }
    }

    /// As an argument of `batchindexing`.
    fn as_argument(&self) -> String {
        match (self.setting, self.value.as_str()) {
            (Setting::Positions, "true") => "-b".into(),
            (Setting::StoredKeys, "text") => "--store-text".into(),
            (Setting::Fields, fields) => format!("-F {}", quoted(fields)),
            (Setting::Format, class) => format!("-C {class}"),
            (_, value) => quoted(&format!("-D{}={value}", self.name)),
        }
    }
}

/// All the properties that a schema records.
pub(super) fn properties_of(schema: &Schema) -> Vec<SchemaProperty> {
    let settings = schema.fixed_settings().into_iter().chain(FILE_SETTINGS);
    settings.map(|setting| SchemaProperty::of(schema, setting)).collect()
}

/// The properties that must be given to build with a schema, apart from a morphline.
pub(crate) fn properties_to_build(schema: &Schema) -> Vec<SchemaProperty> {
    let defaults = properties_of(&Schema { content: Some(Default::default()), ..Schema::default() });
    let mut properties = properties_of(schema);
    if schema.records.keeps_fields && schema.files.morphline.is_none() && schema.files.reader.is_none() {
        properties.retain(|property| property.setting != Setting::Format);
        let name = keys::COLLECTION_CLASS.name;
        properties.push(SchemaProperty { setting: Setting::Format, name, value: KEEPING_CLASS.into() });
    }
    properties.retain(|property| property.setting != Setting::Normalisation || !property.value.is_empty());
    properties.retain(|property| !defaults.contains(property));
    properties
}

/// Text as one word of a shell's command.
fn quoted(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || ",._-/=:".contains(c)) {
        return text.into();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn arguments_to_build(schema: &Schema) -> Vec<String> {
    properties_to_build(schema).iter().map(SchemaProperty::as_argument).collect()
}

fn rebuild_command(rebuild: &Rebuild) -> String {
    let mut arguments = vec![format!("-I {}", quoted(&rebuild.folder.to_string_lossy()))];
    arguments.extend(arguments_to_build(&rebuild.schema));
    if rebuild.shards > 0 {
        arguments.push(format!("--shards {}", rebuild.shards));
    }
    if let Some(encoder) = rebuild.schema.dense.as_ref().and_then(|dense| dense.encoder.as_ref()) {
        arguments.push(format!("--encoder {}", quoted(&encoder.model)));
    }
    if rebuild.schema.files.morphline.is_some() {
        arguments.push("--morphline-file FILE".into());
    }
    format!("patterdale batchindexing {}", arguments.join(" "))
}

/// The words of the command line, which the server's replies use too.
pub(crate) struct CommandLine;

impl Wording for CommandLine {
    fn setting(&self, setting: Setting) -> String {
        let name = match setting {
            Setting::SkipBad => "--skip-bad",
            Setting::Shards => "--shards",
            Setting::Language => "--language",
            Setting::Location => "-I",
            Setting::Append => "--append",
            Setting::Encoder => "--encoder",
            Setting::DocumentVectors => "--vectors",
            Setting::QueryVectors => "--query-vectors",
            Setting::Journal => "--writable",
            Setting::Address => "--port or --host",
            Setting::ConnectionParameter => "-cp",
            Setting::TopicFields => "--topic-fields",
            Setting::SingleLineTopics => "-s",
            _ => property_for(setting).unwrap_or_default(),
        };
        name.into()
    }

    fn cure(&self, cure: &Cure) -> String {
        let words = match cure {
            Cure::Set(setting, value) => &format!("set {}={value}", self.setting(*setting)),
            Cure::ReadAs(format) => &format!("add -C {}", class_for(*format)),
            Cure::UseShards(shards) => &format!("index them with --shards {shards}"),
            Cure::DropFieldsAndPositions => "leave out -F and -b",
            Cure::KeepOneDuplicate => "add --duplicates first or --duplicates last",
            Cure::ReplaceOrKeep => "add --duplicates last to replace it, or --duplicates first to keep it",
            Cure::ListFiles => "run `patterdale trec_setup CORPUS`, or give the files to index as arguments",
            Cure::Preview => "`batchindexing --dry-run` shows what is read",
            Cure::BuildIndex => "build one with `patterdale batchindexing`, or name another with -I",
            Cure::IndexElsewhere => "run `patterdale batchindexing -I OTHER_FOLDER` on the same collection",
            Cure::OverwriteOrAppend => {
                "add --overwrite to replace it, --append to add to it, or choose another place with -I"
            }
            Cure::IndexAlike(schema) => {
                let arguments = arguments_to_build(schema).join(" ");
                let given = if arguments.is_empty() { "the defaults" } else { &arguments };
                &format!("index them with --append or --go-live, which take its settings, or give those: {given}")
            }
            Cure::Rebuild(rebuild) => &format!(
                "build another from all the files of its {} document(s), with `{}`",
                rebuild.documents,
                rebuild_command(rebuild)
            ),
            Cure::AddDirect => "add it with `patterdale inverted2direct` (-j and -H leave it out)",
            Cure::WritePlan => "write one with `batchindexing --plan`",
            Cure::CreateCollection => "make it with `patterdale collection --create NAME`",
            Cure::AddIndexer => "add one with `patterdale add-indexer`",
            Cure::UpdateIndexer => "change it with update-indexer",
            Cure::GiveToken => "set PATTERDALE_TOKEN, or give --token-file",
            Cure::EvaluateAlone => "`batchevaluate -m` reports it",
        };
        words.into()
    }
}
