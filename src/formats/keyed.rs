//! Records of named values, as JSON and tables have: which is the docno, and which are indexed.

use std::borrow::Cow;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::parser::accept_declared;
use super::reading::Reading;
use super::records::{Notes, Records};
use super::tags::TagRules;
use crate::document::{Document, FieldValue, fields, vectors};
use crate::error::{Error, Problem, Result, Setting, excerpt, problem, unknown};
use crate::input::names;
use crate::input::table::plain_name;

/// The plain names of values that describe a document, and are not its text.
#[rustfmt::skip]
const METADATA: &[&str] = &[
    "", "unnamed0", "url", "uri", "link", "doi", "date", "timestamp", "lang", "language", "source", "metadata", "raw", "spans",
    "markedupdoc", "markeduptext", "sourcexml", "httpheaders", "bodycontenttype", "replysettings", "sha", "license", "sourcex", "pmcid",
];
/// The same, for objects and what is inside them.
#[rustfmt::skip]
const NESTED_METADATA: &[&str] = &[
    "meta", "info", "author", "authors", "user", "entities", "extendedentities", "retweetedstatus", "quotedstatus", "place", "links",
    "references", "citations", "bibentries", "citespans", "refspans", "annotations", "headers", "versions", "journal", "venue",
    "type", "subtype", "kind", "role", "style", "mime", "format", "label", "stance",
];
/// The endings of files whose bare names are surely not words.
const FILE_ENDINGS: [&str; 12] =
    ["pdf", "htm", "html", "txt", "xml", "json", "jsonl", "gz", "jpg", "jpeg", "png", "docx"];
const METADATA_ENDINGS: [&str; 7] = ["_id", "_ids", "_url", "_date", "_time", "_at", "_files"];
/// Of those, the names of values that identify something, and so are matched whole.
const IDENTIFIERS: [&str; 8] = ["url", "uri", "link", "doi", "date", "timestamp", "sha", "pmcid"];
/// The Washington Post's paragraphs, which are the only values that are taken to be HTML.
const WAPO_HTML: &str = "contents.content";
/// Where a tweet's text is, from the most complete.
const TWEET_TEXT: [&str; 3] = ["extended_tweet.full_text", "full_text", "text"];

/// The most keys that a message lists.
const KEYS_SHOWN: usize = 20;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct KeyRules {
    pub(crate) id: String,
    pub(crate) text: Vec<String>,
    pub(crate) columns: Vec<String>,
}

/// Whether `path` names something inside the object at `outer`.
pub(crate) fn is_within(path: &str, outer: &str) -> bool {
    path.split_at_checked(outer.len())
        .is_some_and(|(start, rest)| start.eq_ignore_ascii_case(outer) && rest.starts_with('.'))
}

/// Whether a key's name shows that it holds ids, addresses or times, and not words.
pub(crate) fn is_identifier(key: &str) -> bool {
    let plain = plain_name(key);
    let lower = key.to_lowercase();
    names::DOCUMENT_ID.contains(&&*plain)
        || IDENTIFIERS.contains(&&*plain)
        || METADATA_ENDINGS.iter().any(|ending| lower.ends_with(ending))
}

fn is_metadata(key: &str) -> bool {
    ["_index", "_type"].contains(&key) || is_identifier(key) || METADATA.contains(&&*plain_name(key))
}

/// Whether a value is a web address or a file's path.
fn is_address(value: &str) -> bool {
    let value = value.trim();
    if value.contains(' ') {
        return false;
    }
    let (folder, name) = value.rsplit_once(['/', '\\']).unwrap_or(("", value));
    let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
    let has_ending = (1..=7).contains(&ending.len()) && ending.starts_with(|c: char| c.is_ascii_alphabetic());
    let is_rooted =
        ["/", "./", "../", "~/", "www."].iter().any(|start| value.starts_with(start)) || value.contains(":\\");
    let has_scheme =
        value.split_once("://").is_some_and(|(scheme, _)| scheme.bytes().all(|byte| byte.is_ascii_alphanumeric()));
    has_scheme || is_rooted || !folder.is_empty() && has_ending && value.is_ascii() || FILE_ENDINGS.contains(&ending)
}

fn covers(named: &str, path: &str) -> bool {
    path.eq_ignore_ascii_case(named) || is_within(path, named)
}

impl KeyRules {
    /// How good a docno the key makes, if it makes one. Lower is better.
    pub(crate) fn id_rank(&self, key: &str) -> Option<usize> {
        if !self.id.is_empty() {
            return key.eq_ignore_ascii_case(&self.id).then_some(0);
        }
        let name = plain_name(key);
        // Where there are both, `_id` is the record's own.
        names::DOCUMENT_ID
            .iter()
            .position(|known| *known == name)
            .map(|rank| 2 * rank + usize::from(!key.starts_with('_')))
    }

    pub(crate) fn no_id(&self, what: &str, keys: impl Iterator<Item = impl AsRef<str>>) -> Problem {
        let keys: Vec<String> = keys.take(KEYS_SHOWN).map(|key| key.as_ref().into()).collect();
        let wanted = if self.id.is_empty() { "docno, id, _id or doc_id" } else { &self.id };
        let fact = format!("{what} has no {wanted} (it has {})", excerpt(&keys.join(", ")));
        problem![fact, "; set ", Setting::RecordId, " to the docno's key, such as a.b"]
    }

    /// Whether the settings ask for this key.
    pub(crate) fn names(&self, key: &str) -> bool {
        self.text.iter().chain([&self.id]).any(|named| covers(named, key))
    }

    pub(crate) fn check_seen<'a>(&self, notes: &Notes, stored: impl Iterator<Item = &'a String>) -> Result<()> {
        let is_unseen = |named: &&String| !notes.keys.keys().any(|path| covers(named, path));
        let unknown_key = |setting: Setting, named: &str| {
            let fact = unknown("key", named, notes.keys.keys().map(String::as_str));
            Error::invalid(problem![setting, ": ", fact])
        };
        if let Some(named) = self.text.iter().find(is_unseen) {
            if notes.keys.is_empty() {
                let fact = " is set, but no file has keys or columns; for tags, set ";
                return Err(Error::invalid(problem![Setting::RecordText, fact, Setting::ProcessedTags]));
            }
            return Err(unknown_key(Setting::RecordText, named));
        }
        let mut stored = stored.filter(|named| self.id_rank(named).is_none());
        if notes.has_every_key()
            && let Some(named) = stored.find(is_unseen)
        {
            return Err(unknown_key(Setting::StoredKeys, named));
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq)]
enum KeyUse {
    /// The settings name it.
    Always,
    /// Anserini's `contents`, which is all of a record's text.
    Contents,
    /// It is text, unless the record has `contents`.
    Usually,
    Never,
}

/// What one key means.
pub(crate) struct KeyRole {
    pub(crate) path: String,
    id_rank: Option<usize>,
    usage: KeyUse,
    is_typed: bool,
    is_html: bool,
    is_in_contents: bool,
    marks_tweet: bool,
    tweet_rank: Option<usize>,
    fields: u32,
    stored: u64,
    /// Whether anything inside an object under this key is of use.
    pub(crate) has_useful_members: bool,
    /// Whether that is so only because prose may be there.
    pub(crate) has_only_prose: bool,
    /// Whether it, or an object around it, is named as text is; or as what describes a document is.
    is_named_as_prose: bool,
    is_in_metadata: bool,
    is_title: bool,
    was_indexed: bool,
    was_id: bool,
}

impl KeyRole {
    fn new(reading: &Reading, path: &str) -> Self {
        let Reading { keys: rules, tags, .. } = reading;
        let lower = path.to_lowercase();
        let id_rank = rules.id_rank(path);
        let tweet_rank = TWEET_TEXT.iter().position(|known| *known == path).filter(|_| rules.text.is_empty());
        let outermost = path.split('.').next().unwrap_or(path);
        let fields = tags.fields_of(path) | tags.fields_of(outermost);
        let is_typed = reading.catalog.kind_of(path).is_some();
        let is_own_metadata = id_rank.is_some() || is_typed || is_metadata(path);
        // Elasticsearch has a record's own fields in `_source`.
        let steps = || path.split('.').filter(|&step| step != "_source");
        let is_in_metadata = steps().any(|step| is_metadata(step) || NESTED_METADATA.contains(&&*plain_name(step)));
        let usage = match &*lower {
            _ if rules.text.iter().any(|named| covers(named, path)) => KeyUse::Always,
            _ if !rules.text.is_empty() => KeyUse::Never,
            _ if tags.fields_of(path) != 0 => KeyUse::Always,
            _ if reading.keeps_fields && fields::is_named_as_text(path) => KeyUse::Always,
            "contents" | WAPO_HTML | "contents.text" | "contents.fullcaption" => KeyUse::Contents,
            _ if is_own_metadata && path != "_source" => KeyUse::Never,
            _ => KeyUse::Usually,
        };
        let named_within = rules.text.iter().chain([&rules.id]).any(|named| is_within(named, path));
        let is_asked_for = matches!(usage, KeyUse::Always | KeyUse::Contents)
            || path == "extended_tweet"
            || named_within
            || tags.names_within(path);
        let may_have_prose =
            usage == KeyUse::Usually && !is_in_metadata && !reading.keeps_fields && path != vectors::KEY;
        Self {
            path: path.into(),
            id_rank,
            usage,
            is_typed,
            is_html: path == WAPO_HTML,
            is_in_contents: covers("contents", path),
            marks_tweet: path == "id_str" && rules.text.is_empty(),
            tweet_rank,
            fields,
            stored: tags.keys_of(path) | tags.keys_of(outermost),
            has_useful_members: is_asked_for || may_have_prose,
            has_only_prose: !is_asked_for,
            is_named_as_prose: steps().any(|step| names::DOCUMENT_TEXT.contains(&&*plain_name(step))),
            is_in_metadata,
            is_title: names::DOCUMENT_TITLE.contains(&&*lower),
            was_indexed: false,
            was_id: false,
        }
    }

    /// Whether a string inside an object is text, rather than a label or a code.
    pub(crate) fn takes_nested(&self, text: &str) -> bool {
        !self.is_in_metadata && (self.is_named_as_prose || text.contains(' ') || !text.is_ascii())
    }
}

/// One value of a record.
pub(crate) struct KeyedValue<'a> {
    pub(crate) role: usize,
    pub(crate) text: Cow<'a, str>,
    /// False for numbers, codes and labels, which are indexed only on request.
    pub(crate) is_prose: bool,
}

/// The keys that some consecutive records have had.
#[derive(Default)]
pub(crate) struct Roles {
    pub(crate) all: Vec<KeyRole>,
    by_path: HashMap<String, usize>,
}

impl Roles {
    #[inline]
    pub(crate) fn number(&mut self, reading: &Reading, path: &str) -> usize {
        if let Some(&number) = self.by_path.get(path) {
            return number;
        }
        let number = self.all.len();
        self.all.push(KeyRole::new(reading, path));
        self.by_path.insert(path.into(), number);
        number
    }

    /// Makes a document of one row of a table.
    pub(crate) fn accept(&mut self, values: &[KeyedValue], records: &mut Records) -> Result<()> {
        if !records.reading.keeps_fields {
            return self.accept_named(None, values, records);
        }
        let has_value = |cell: &&KeyedValue| !cell.text.is_empty() && !self.all[cell.role].path.is_empty();
        let filled = values.iter().filter(has_value);
        let cells: Vec<KeyedValue> =
            filled.map(|cell| KeyedValue { text: cell.text.as_ref().into(), ..*cell }).collect();
        let named =
            |cell: &KeyedValue| (Cow::from(self.all[cell.role].path.clone()), FieldValue::from(cell.text.to_string()));
        let named: Vec<_> = cells.iter().map(named).collect();
        if records.reading.has_declared_fields() {
            return accept_declared(&Document { docno: None, fields: named }, records);
        }
        match fields::keep(&records.reading.catalog, named.iter(), &mut records.document.kept) {
            Ok(()) => self.accept_named(None, &cells, records),
            Err(problem) => records.reject(problem),
        }
    }

    /// Makes a document of some values. One of them is the docno, unless that is given.
    pub(crate) fn accept_named(
        &mut self,
        docno: Option<&str>,
        values: &[KeyedValue],
        records: &mut Records,
    ) -> Result<()> {
        // The best docno so far, with its rank.
        let mut id: Option<(usize, &KeyedValue)> = None;
        let mut tweet_text = None;
        let mut is_tweet = false;
        let mut has_contents = false;
        let mut has_blocks = false;
        for value in values {
            let role = &self.all[value.role];
            match (role.id_rank, id) {
                (Some(_), Some((_, best))) if docno.is_none() && best.role == value.role => {
                    return records.reject(format!("this record has more than one {}; keep one", excerpt(&role.path)));
                }
                (Some(rank), _) if id.is_none_or(|(best, _)| rank < best) => id = Some((rank, value)),
                _ => {}
            }
            is_tweet |= role.marks_tweet;
            if let Some(rank) = role.tweet_rank
                && tweet_text.is_none_or(|best| rank < best)
            {
                tweet_text = Some(rank);
            }
            has_contents |= role.is_in_contents && role.usage != KeyUse::Usually && !value.text.is_empty();
            has_blocks |= role.is_in_contents && role.path.contains('.');
        }
        if let Some((_, value)) = id.filter(|_| docno.is_none()) {
            self.all[value.role].was_id = true;
        }
        let Reading { keys: rules, tags, .. } = records.reading;
        let Some(docno) = docno.or(id.map(|(_, value)| &*value.text)) else {
            return records.reject(rules.no_id("this record", values.iter().map(|value| &self.all[value.role].path)));
        };
        for value in values {
            // The Washington Post often repeats a title as a block.
            let is_repeat =
                |block: &KeyedValue| self.all[block.role].is_in_contents && block.text.trim() == value.text.trim();
            let is_lone_title = has_blocks && self.all[value.role].is_title && !values.iter().any(is_repeat);
            let role = &mut self.all[value.role];
            let is_text = || {
                value.is_prose && (role.is_named_as_prose || records.reading.keeps_fields || !is_address(&value.text))
            };
            let fields = match role.usage {
                _ if is_tweet && role.tweet_rank.is_some() => {
                    (role.tweet_rank == tweet_text).then(|| role.fields | tags.fields_of("text"))
                }
                KeyUse::Always | KeyUse::Contents => Some(role.fields),
                KeyUse::Usually
                    if (!has_contents || is_lone_title) && !(is_tweet && tweet_text.is_some()) && is_text() =>
                {
                    Some(role.fields)
                }
                _ => None,
            };
            role.was_indexed |= fields.is_some();
            let is_kept = !records.document.kept.is_empty();
            if is_kept && fields.is_some() && records.reading.catalog.has_field_terms() {
                records.document.push_field(&role.path, &value.text);
            }
            if is_kept && role.path != "id" && !role.is_typed {
                fields::keep_untyped(
                    &role.path,
                    &value.text,
                    value.is_prose,
                    fields.is_some(),
                    &mut records.document.kept,
                );
            }
            let stripped = role.is_html.then(|| crate::input::markup::strip(&value.text));
            TagRules::begin_value(role.stored, records.document);
            tags.add_text(stripped.as_ref().map_or(&value.text, |text| text), fields, role.stored, records.document);
            records.document.end_value();
        }
        records.accept(docno)
    }

    /// Notes which keys were indexed.
    pub(crate) fn report(self, notes: &mut Notes) {
        let others = self.all.iter().filter(|role| role.was_indexed || !role.was_id && !role.path.is_empty());
        for role in others {
            notes.add_key(&role.path, role.was_indexed);
        }
        for role in self.all.iter().filter(|role| role.was_id) {
            notes.add_id(&role.path);
        }
    }
}
