//! A schema in the words of properties: to compare two, and to say how to build an index like this one.

use super::Index;
use crate::analysis::{Analysis, Splitting};
use crate::config::keys;
use crate::error::{Error, Result};
use crate::schema::{Abstract, FileDocno, Format, Schema};
use crate::store::remote::is_url;

/// Where several names stand for one format, the first is the usual one.
pub(crate) const COLLECTION_CLASSES: &[(&str, Format)] = &[
    ("TRECCollection", Format::Trec),
    ("TRECWebCollection", Format::Trec),
    ("WARC10Collection", Format::Warc),
    ("WARC09Collection", Format::Warc),
    ("WARC018Collection", Format::Warc),
    ("JsonlCollection", Format::Json),
    ("TwitterJSONCollection", Format::Json),
    ("JsonFieldsCollection", Format::Json),
    ("JsonVectorCollection", Format::JsonVectors),
    ("TsvCollection", Format::Tsv),
    ("CsvCollection", Format::Csv),
    ("SimpleXMLCollection", Format::Xml),
    ("SimpleFileCollection", Format::Whole),
];

pub(crate) const FILE_DOCNOS: [(&str, FileDocno); 3] =
    [("path", FileDocno::Path), ("name", FileDocno::Name), ("stem", FileDocno::Stem)];

/// A property, with the value that a schema gives it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Setting {
    pub(crate) name: &'static str,
    pub(crate) value: String,
}

fn setting(name: &'static str, value: impl ToString) -> Setting {
    Setting { name, value: value.to_string() }
}

fn name_of<T: PartialEq>(value: T, table: &[(&'static str, T)]) -> &'static str {
    table.iter().find(|row| row.1 == value).map_or("", |row| row.0)
}

/// Text as one word of a shell's command.
fn quoted(text: &str) -> String {
    if !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || ",._-/=:".contains(c)) {
        return text.into();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

impl Setting {
    /// Whether two values mean the same. Tags and keys have no letter case, and some lists no order.
    pub(crate) fn agrees_with(&self, other: &Self) -> bool {
        let is_set = [keys::DOC_PROCESS.name, keys::DOC_SKIP.name, keys::RECORD_TEXT.name, keys::PIPELINE_SKIP.name]
            .contains(&self.name);
        let items = |value: &str| {
            let mut items: Vec<String> = value.split(',').map(str::to_lowercase).collect();
            if is_set {
                items.sort();
            }
            items
        };
        items(&self.value) == items(&other.value)
    }

    /// As an argument of `batchindexing`.
    fn as_argument(&self) -> String {
        match (self.name, self.value.as_str()) {
            (name, "true") if name == keys::POSITIONS.name => "-b".into(),
            (name, "text") if name == keys::STORED_KEYS.name => "--store-text".into(),
            (name, fields) if name == keys::FIELDS.name => format!("-F {}", quoted(fields)),
            (name, class) if name == keys::COLLECTION_CLASS.name => format!("-C {class}"),
            (name, value) => quoted(&format!("-D{name}={value}")),
        }
    }
}

impl Schema {
    /// How text becomes terms, apart from the list of stop words.
    pub(crate) fn analysis_settings(&self) -> Vec<Setting> {
        let Analysis { tokeniser, stages, skip, .. } = &self.analysis;
        vec![
            setting(keys::TOKENISER.name, name_of(tokeniser.splitting, &Splitting::NAMED)),
            setting(keys::LOWERCASE.name, tokeniser.lowercase),
            setting(keys::PIPELINE.name, stages.join(",")),
            setting(keys::PIPELINE_SKIP.name, skip.join(",")),
            setting(keys::MAX_TERM_LENGTH.name, tokeniser.max_length),
            setting(keys::MAX_TERM_DIGITS.name, tokeniser.max_digits),
            setting(keys::MAX_TERM_REPEATS.name, tokeniser.max_repeats),
        ]
    }

    /// What no later writer may change.
    pub(crate) fn fixed_settings(&self) -> Vec<Setting> {
        let numbering = self.positions.unwrap_or_default();
        let highest = Some(numbering.max).filter(|&max| max != u32::MAX);
        let mut settings = self.analysis_settings();
        settings.extend([
            setting(keys::POSITIONS.name, self.positions.is_some()),
            setting(keys::POSITION_SIZE.name, numbering.size),
            setting(keys::POSITION_MAX.name, highest.map(|max| max.to_string()).unwrap_or_default()),
            setting(keys::FIELDS.name, self.fields.join(",")),
            setting(keys::STORED_KEYS.name, self.stored.join(",")),
            setting(keys::VECTOR_SCALE.name, self.vector_scale.map(|scale| scale.to_string()).unwrap_or_default()),
            setting(keys::RECORD_ID.name, &self.records.id),
            setting(keys::RECORD_TEXT.name, self.records.text.join(",")),
        ]);
        let Some(content) = &self.content else { return settings };
        let each = |part: fn(&Abstract) -> Option<String>| {
            content.abstracts.iter().filter_map(part).collect::<Vec<_>>().join(",")
        };
        settings.extend([
            setting(keys::DOC_PROCESS.name, content.process.join(",")),
            setting(keys::DOC_SKIP.name, content.skip.join(",")),
            setting(keys::PROPERTY_TAGS.name, content.property_tags.join(",")),
            setting(keys::DOC_CASE_SENSITIVE.name, content.is_case_sensitive),
            setting(keys::ABSTRACTS.name, each(|own| Some(own.name.clone()))),
            setting(keys::ABSTRACT_TAGS.name, each(|own| own.tag.clone())),
            setting(keys::ABSTRACT_LENGTHS.name, each(|own| Some(own.length.to_string()))),
            setting(keys::FILE_DOCNO.name, name_of(content.file_docno, &FILE_DOCNOS)),
            setting(keys::MAX_TOKENS.name, content.max_terms),
            setting(keys::IGNORE_EMPTY.name, content.ignores_empty),
        ]);
        settings
    }

    /// How files were cut into documents, apart from a morphline and a blacklist.
    pub(crate) fn file_settings(&self) -> Vec<Setting> {
        let files = &self.files;
        vec![
            setting(keys::COLLECTION_CLASS.name, files.format.map_or("", |own| name_of(own, COLLECTION_CLASSES))),
            setting(keys::TEXT_ENCODING.name, &files.encoding),
            setting(keys::DOC_TAG.name, &files.doc_tag),
            setting(keys::DOC_ID_TAG.name, &files.id_tag),
            setting(keys::RECORD_COLUMNS.name, files.columns.join(",")),
            setting(keys::XML_RECORD.name, files.xml_records.join(",")),
        ]
    }

    /// The arguments of `batchindexing` that give it.
    fn arguments(&self) -> Vec<String> {
        let usual = Self { content: Some(Default::default()), ..Self::default() };
        let usual = [usual.fixed_settings(), usual.file_settings()].concat();
        let mut settings = [self.fixed_settings(), self.file_settings()].concat();
        if self.records.keeps_fields && self.files.morphline.is_none() {
            settings.retain(|own| own.name != keys::COLLECTION_CLASS.name);
            settings.push(setting(keys::COLLECTION_CLASS.name, "JsonFieldsCollection"));
        }
        settings.iter().filter(|own| !usual.contains(own)).map(Setting::as_argument).collect()
    }

    /// Fails unless documents that were indexed with these settings can join `index`.
    pub(crate) fn check_fits(&self, index: &Index) -> Result<()> {
        let theirs = index.schema();
        // Solr's `id` is one of the usual names, so naming it changes little.
        let has_usual_id = |schema: &Self| ["", "id"].contains(&schema.records.id.as_str());
        let pairs = self.fixed_settings().into_iter().zip(theirs.fixed_settings());
        let differing = pairs
            .filter(|(ours, _)| !(ours.name == keys::RECORD_ID.name && has_usual_id(self) && has_usual_id(theirs)))
            .find(|(ours, theirs)| !ours.agrees_with(theirs));
        let respect = match differing {
            Some((ours, theirs)) => format!("{} ('{}', where it has '{}')", ours.name, ours.value, theirs.value),
            None if self.analysis != theirs.analysis => "their stop words".into(),
            None if self.is_imported != theirs.is_imported => "their origin, since only one was imported".into(),
            None if theirs.records.keeps_fields && !self.records.keeps_fields => "not keeping their fields".into(),
            None => return Ok(()),
        };
        let problem = format!(
            "the new documents differ from this index in {respect}; index them with --append or --go-live, which take \
             its settings, or give those: {}",
            Some(theirs.arguments().join(" ")).filter(|given| !given.is_empty()).unwrap_or("the defaults".into())
        );
        Err(Error::in_file(&index.location().manifest(), problem))
    }
}

impl Index {
    /// How to get an index like this one, with `change`. Following it leaves this one as it is.
    pub fn rebuild_advice(&self, change: impl FnOnce(&mut Schema)) -> String {
        let mut schema = self.schema().clone();
        change(&mut schema);
        let folder = &self.location().folder;
        let name = folder.file_name().map_or("index".into(), |name| name.to_string_lossy());
        let beside = if is_url(folder) || folder.file_name().is_some() {
            folder.with_file_name(format!("{name}-new"))
        } else {
            "index-new".into()
        };
        let mut arguments = vec![format!("-I {}", quoted(&beside.to_string_lossy()))];
        arguments.extend(schema.arguments());
        if self.shards() > 0 {
            arguments.push(format!("--shards {}", self.shards()));
        }
        if schema.files.morphline.is_some() {
            arguments.push("--morphline-file FILE".into());
        }
        format!(
            "build another from all the files of its {} document(s), with `patterdale batchindexing {}`",
            self.documents(),
            arguments.join(" ")
        )
    }
}
