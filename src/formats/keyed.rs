//! Records of named values, as JSON and tables have: which is the docno, and which are indexed.

use std::borrow::Cow;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::reading::Reading;
use super::records::{Notes, Records};
use super::tags::TagRules;
use crate::document::{FieldValue, fields};
use crate::error::{Error, Problem, Result, Setting, excerpt, problem, unknown};
use crate::input::table::plain_name;

/// The plain names of docnos. A passage's own id comes before that of its document.
const ID_NAMES: [&str; 11] =
    ["docno", "pid", "passageid", "idstr", "id", "docid", "documentid", "corpusid", "corduid", "pmid", "tweetid"];
/// The plain names of values that describe a document, and are not its text.
#[rustfmt::skip]
const METADATA: &[&str] = &[
    "", "unnamed0", "url", "uri", "link", "doi", "date", "timestamp", "lang", "language", "source", "metadata", "raw", "spans",
    "markedupdoc", "markeduptext", "sourcexml", "httpheaders", "bodycontenttype", "replysettings", "sha", "license", "sourcex", "pmcid",
];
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
    ID_NAMES.contains(&&*plain)
        || IDENTIFIERS.contains(&&*plain)
        || METADATA_ENDINGS.iter().any(|ending| lower.ends_with(ending))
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
        ID_NAMES.iter().position(|known| *known == name).map(|rank| 2 * rank + usize::from(!key.starts_with('_')))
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
    is_html: bool,
    is_in_contents: bool,
    marks_tweet: bool,
    tweet_rank: Option<usize>,
    fields: u32,
    stored: u64,
    /// Whether anything inside an object under this key is of use.
    pub(crate) has_useful_members: bool,
    was_indexed: bool,
}

impl KeyRole {
    fn new(reading: &Reading, path: &str) -> Self {
        let Reading { keys: rules, tags, .. } = reading;
        let lower = path.to_lowercase();
        let id_rank = rules.id_rank(path);
        let tweet_rank = TWEET_TEXT.iter().position(|known| *known == path).filter(|_| rules.text.is_empty());
        let outermost = path.split('.').next().unwrap_or(path);
        let fields = tags.fields_of(path) | tags.fields_of(outermost);
        let is_metadata = id_rank.is_some()
            || fields::kind_of(path).is_some()
            || is_identifier(path)
            || METADATA.contains(&&*plain_name(path));
        let usage = match &*lower {
            _ if rules.text.iter().any(|named| covers(named, path)) => KeyUse::Always,
            _ if !rules.text.is_empty() => KeyUse::Never,
            _ if tags.fields_of(path) != 0 => KeyUse::Always,
            _ if reading.keeps_fields && fields::is_named_as_text(path) => KeyUse::Always,
            "contents" | WAPO_HTML | "contents.text" | "contents.fullcaption" => KeyUse::Contents,
            _ if is_metadata => KeyUse::Never,
            _ => KeyUse::Usually,
        };
        let named_within = rules.text.iter().chain([&rules.id]).any(|named| is_within(named, path));
        Self {
            path: path.into(),
            id_rank,
            usage,
            is_html: path == WAPO_HTML,
            is_in_contents: covers("contents", path),
            marks_tweet: path == "id_str" && rules.text.is_empty(),
            tweet_rank,
            fields,
            stored: tags.keys_of(path) | tags.keys_of(outermost),
            has_useful_members: matches!(usage, KeyUse::Always | KeyUse::Contents)
                || path == "extended_tweet"
                || named_within
                || tags.names_within(path),
            was_indexed: false,
        }
    }
}

/// One value of a record.
pub(crate) struct KeyedValue<'a> {
    pub(crate) role: usize,
    pub(crate) text: Cow<'a, str>,
    /// False for numbers and for what is nested, which are indexed only on request.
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
        match fields::keep(named.iter(), &mut records.document.kept) {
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
            has_contents |= role.is_in_contents && !value.text.is_empty();
        }
        let Reading { keys: rules, tags, .. } = records.reading;
        let Some(docno) = docno.or(id.map(|(_, value)| &*value.text)) else {
            return records.reject(rules.no_id("this record", values.iter().map(|value| &self.all[value.role].path)));
        };
        for value in values {
            let role = &mut self.all[value.role];
            let fields = match role.usage {
                _ if is_tweet && role.tweet_rank.is_some() => {
                    (role.tweet_rank == tweet_text).then(|| role.fields | tags.fields_of("text"))
                }
                KeyUse::Always | KeyUse::Contents => Some(role.fields),
                KeyUse::Usually if value.is_prose && !has_contents && !(is_tweet && tweet_text.is_some()) => {
                    Some(role.fields)
                }
                _ => None,
            };
            role.was_indexed |= fields.is_some();
            if !records.document.kept.is_empty() && role.path != "id" {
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
        let others = self.all.iter().filter(|role| role.was_indexed || role.id_rank.is_none() && !role.path.is_empty());
        for role in others {
            notes.add_key(&role.path, role.was_indexed);
        }
    }
}
