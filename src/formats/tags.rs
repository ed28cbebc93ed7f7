//! Terrier's tag rules: which marked-up text is indexed, and in which fields.

use serde::{Deserialize, Serialize};

use super::stored;
use super::stored::{StoredKey, StoredSource};
use crate::document::ParsedDocument;
use crate::error::{Error, Result, Setting, problem};
use crate::input::markup::{Event, Scanner, decode_entities};
use crate::schema::{ContentRules, FileRules, Schema};

/// The most fields that an index can have.
pub(crate) const MAX_FIELDS: usize = 32;

/// The tags of TREC's news whose text Anserini indexes.
const NEWS_TAGS: [&str; 10] = ["TEXT", "HEADLINE", "TITLE", "HL", "HEAD", "TTL", "DD", "DATE", "LP", "LEADPARA"];

/// Whether a document has any of them.
pub(super) fn is_news(document: &str) -> bool {
    let is_news_tag = |name: &str| NEWS_TAGS.iter().any(|tag| tag.eq_ignore_ascii_case(name));
    Scanner::new(document).any(|event| matches!(event, Event::Open { name, .. } if is_news_tag(name)))
}

/// What to make of the tags in documents.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct TagRules {
    pub(crate) doc_tag: String,
    pub(crate) id_tag: String,
    case_sensitive: bool,
    switches: Vec<TagSwitch>,
    /// Whether text outside all such tags is indexed.
    indexed_outside: bool,
    /// The names of the fields, in upper case.
    pub(crate) fields: Vec<String>,
    field_tags: Vec<FieldTag>,
    /// The field that takes text in no other, if there is one.
    else_field: u32,
    pub(crate) stored: Vec<StoredKey>,
}

/// A tag that turns indexing on or off.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct TagSwitch {
    name: String,
    indexes: bool,
}

/// A tag whose text is in a field.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct FieldTag {
    name: String,
    field_bit: u32,
}

/// The bit that says that a switch has been seen. Past 64 switches, some share one.
#[inline]
fn seen_bit(switch: usize) -> u64 {
    1 << (switch % u64::BITS as usize)
}

impl TagRules {
    pub(crate) fn new(schema: &Schema) -> Result<Self> {
        let ContentRules { process, mut skip, property_tags, is_case_sensitive, .. } =
            schema.content.clone().unwrap_or_default();
        let is_processed = |tag: &String| process.iter().any(|other| other.eq_ignore_ascii_case(tag));
        if let Some(tag) = skip.iter().find(|tag| is_processed(tag)) {
            return Err(Error::invalid(problem![
                tag,
                " is in both ",
                Setting::ProcessedTags,
                " and ",
                Setting::SkippedTags,
                "; take it out of one"
            ]));
        }
        skip.extend(property_tags);
        let fields: Vec<String> = schema.fields.iter().map(|name| name.to_uppercase()).collect();
        if fields.len() > MAX_FIELDS {
            let fact = format!(" has {} fields; the most is {MAX_FIELDS}", fields.len());
            return Err(Error::invalid(problem![Setting::Fields, fact]));
        }
        if let Some((_, name)) = fields.iter().enumerate().find(|(index, name)| fields[..*index].contains(name)) {
            return Err(Error::invalid(problem![Setting::Fields, format!(" names {name} twice")]));
        }
        let mut field_tags = Vec::new();
        let mut else_field = 0;
        for (number, field) in fields.iter().enumerate() {
            let field_bit = 1 << number;
            for tag in field.split('|').map(str::trim) {
                if tag == "ELSE" {
                    else_field |= field_bit;
                } else {
                    field_tags.push(FieldTag { name: tag.into(), field_bit });
                }
            }
        }
        let FileRules { doc_tag, id_tag, .. } = schema.files.clone();
        if doc_tag.is_empty() || id_tag.is_empty() {
            return Err(Error::invalid(problem![
                Setting::DocTag,
                " and ",
                Setting::IdTag,
                " must name tags; their defaults are DOC and DOCNO"
            ]));
        }
        let indexed_outside = process.is_empty();
        let processed = process.into_iter().map(|name| TagSwitch { name, indexes: true });
        let skipped = skip.into_iter().map(|name| TagSwitch { name, indexes: false });
        Ok(Self {
            doc_tag,
            id_tag,
            case_sensitive: is_case_sensitive,
            indexed_outside,
            switches: processed.chain(skipped).collect(),
            fields,
            field_tags,
            else_field,
            stored: stored::keys_of(schema)?,
        })
    }

    /// The rules for such a document, if it has rules of its own.
    pub(super) fn for_news(schema: &Schema) -> Result<Option<Self>> {
        let Some(content) = schema.content.as_ref().filter(|own| own.has_news_tags && own.process.is_empty()) else {
            return Ok(None);
        };
        let is_skipped = |tag: &&str| content.skip.iter().any(|other| other.eq_ignore_ascii_case(tag));
        let process = NEWS_TAGS.into_iter().filter(|tag| !is_skipped(tag)).map(String::from).collect();
        Self::new(&Schema { content: Some(ContentRules { process, ..content.clone() }), ..schema.clone() }).map(Some)
    }

    #[inline]
    pub(crate) fn same_name(&self, found: &[u8], wanted: &str) -> bool {
        if self.case_sensitive { found == wanted.as_bytes() } else { found.eq_ignore_ascii_case(wanted.as_bytes()) }
    }

    pub(crate) fn fields_of(&self, tag: &str) -> u32 {
        let named = self.field_tags.iter().filter(|own| own.name.eq_ignore_ascii_case(tag));
        named.fold(0, |mask, own| mask | own.field_bit)
    }

    /// The tags that were to be indexed, and never came.
    pub(crate) fn processed_but_unseen(&self, notes: &super::records::Notes) -> impl Iterator<Item = &str> {
        let unseen =
            self.switches.iter().enumerate().filter(|(switch, _)| notes.switches_seen & seen_bit(*switch) == 0);
        let is_structure =
            |name: &str| name.eq_ignore_ascii_case(&self.doc_tag) || name.eq_ignore_ascii_case(&self.id_tag);
        let unseen = unseen.map(|(_, switch)| switch);
        unseen.filter(move |switch| switch.indexes && !is_structure(&switch.name)).map(|switch| switch.name.as_str())
    }

    /// The tags or keys whose text is stored.
    pub(crate) fn stored_sources(&self) -> impl Iterator<Item = &String> {
        self.stored.iter().filter_map(|key| if let StoredSource::Named(name) = &key.source { Some(name) } else { None })
    }

    /// The keys that store the text of `tag`, as a bit mask.
    pub(crate) fn keys_of(&self, tag: &str) -> u64 {
        let takes =
            |key: &StoredKey| matches!(&key.source, StoredSource::Named(name) if name.eq_ignore_ascii_case(tag));
        self.stored.iter().rev().fold(0, |mask, key| mask << 1 | u64::from(takes(key)))
    }

    /// Indexes text in `fields`, if those are given, and stores it under `keys`.
    #[inline]
    pub(crate) fn add_text(&self, text: &str, fields: Option<u32>, keys: u64, document: &mut ParsedDocument) {
        if let Some(fields) = fields {
            document.push(text, if fields == 0 { self.else_field } else { fields });
        }
        for (number, (key, value)) in self.stored.iter().zip(&mut document.stored).enumerate() {
            if keys >> number & 1 == 1 || (key.source == StoredSource::Else && keys == 0 && fields.is_some()) {
                stored::append(value, text);
            }
        }
    }

    /// Sets what comes next apart from what some stored keys have already.
    #[inline]
    pub(crate) fn begin_value(keys: u64, document: &mut ParsedDocument) {
        for (_, value) in document.stored.iter_mut().enumerate().filter(|(number, _)| keys >> number & 1 == 1) {
            stored::end_value(value);
        }
    }

    /// Stores text that is known by `name` but not indexed.
    pub(crate) fn add_property(&self, name: &str, text: &str, document: &mut ParsedDocument) {
        self.add_text(text, None, self.keys_of(name), document);
    }

    /// Whether a tag is a field, a stored key, or one to process or skip.
    pub(super) fn names(&self, tag: &str) -> bool {
        let is_switch = self.switches.iter().any(|switch| switch.name.eq_ignore_ascii_case(tag));
        is_switch || self.fields_of(tag) != 0 || self.keys_of(tag) != 0
    }

    fn switch_of(&self, tag: &str) -> Option<usize> {
        self.switches.iter().position(|switch| self.same_name(tag.as_bytes(), &switch.name))
    }

    /// Whether a field or a stored key names something inside the object at `path`.
    pub(crate) fn names_within(&self, path: &str) -> bool {
        let stored = self.stored_sources();
        self.field_tags.iter().map(|tag| &tag.name).chain(stored).any(|name| super::keyed::is_within(name, path))
    }

    /// Adds the text of `body` that the rules admit.
    pub(crate) fn add_markup(&self, body: &str, document: &mut ParsedDocument) {
        let mut scanner = Scanner::new(body);
        let mut tags = OpenTags::new(self);
        while let Some(event) = scanner.next() {
            match event {
                Event::Text(text) if tags.takes_text() => tags.add_text(&decode_entities(text), document),
                Event::Text(_) => {}
                Event::Open { name, .. } => {
                    if !tags.open(name, document)
                        && (name.eq_ignore_ascii_case("script") || name.eq_ignore_ascii_case("style"))
                    {
                        scanner.skip_to_close(name);
                    }
                }
                Event::Close(name) => tags.close(name),
            }
        }
    }

    /// Adds text that has no markup. It counts as being in a tag named `TEXT`, whatever is to be processed.
    pub(crate) fn add_plain(&self, text: &str, document: &mut ParsedDocument) {
        self.add_text(text, Some(self.fields_of("text")), self.keys_of("text"), document);
    }
}

/// The tags around the text being read.
pub(crate) struct OpenTags<'a> {
    rules: &'a TagRules,
    switches: Vec<usize>,
    /// Counting open switches keeps stray closing tags from searching the stack.
    open_counts: Vec<usize>,
    fields: u32,
    keys: u64,
}

impl<'a> OpenTags<'a> {
    pub(crate) fn new(rules: &'a TagRules) -> Self {
        Self { rules, switches: Vec::new(), open_counts: Vec::new(), fields: 0, keys: 0 }
    }

    fn is_indexed(&self) -> bool {
        self.switches.last().map_or(self.rules.indexed_outside, |&top| self.rules.switches[top].indexes)
    }

    fn takes_text(&self) -> bool {
        self.is_indexed() || self.keys != 0
    }

    #[inline]
    pub(crate) fn add_text(&self, text: &str, document: &mut ParsedDocument) {
        self.rules.add_text(text, self.is_indexed().then_some(self.fields), self.keys, document);
    }

    /// Returns whether the settings make this tag a field or a switch.
    #[inline]
    pub(crate) fn open(&mut self, name: &str, document: &mut ParsedDocument) -> bool {
        let fields = self.rules.fields_of(name);
        self.fields |= fields;
        self.keys |= self.rules.keys_of(name);
        let Some(switch) = self.rules.switch_of(name) else { return fields != 0 };
        self.open_counts.resize(self.rules.switches.len(), 0);
        self.open_counts[switch] += 1;
        self.switches.push(switch);
        document.switches_seen |= seen_bit(switch);
        true
    }

    #[inline]
    pub(crate) fn close(&mut self, name: &str) {
        self.fields &= !self.rules.fields_of(name);
        self.keys &= !self.rules.keys_of(name);
        let Some(switch) = self.rules.switch_of(name) else { return };
        if self.open_counts.get(switch).is_none_or(|&count| count == 0) {
            return;
        }
        // It also closes those that were left open inside it.
        while let Some(top) = self.switches.pop() {
            self.open_counts[top] -= 1;
            if top == switch {
                break;
            }
        }
    }
}
