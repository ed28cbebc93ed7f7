//! What `data.properties` says of an index, and how wide its rows are.

use std::collections::HashMap;
use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use crate::error::{Error, IoContext, Result, excerpt};
use crate::formats::MAX_FIELDS;
use crate::schema::Positions;

/// The most characters that a term or a stored value has room for.
const MAX_CHARACTERS: u64 = 1 << 24;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum MetaCodec {
    Zstd,
    Zlib,
    Lz4,
    Plain,
}

const META_CODECS: [(&str, MetaCodec); 4] = [
    ("ZstdCompressedMetaIndex", MetaCodec::Zstd),
    ("CompressingMetaIndex", MetaCodec::Zlib),
    ("LZ4CompressedMetaIndex", MetaCodec::Lz4),
    ("UncompressedMetaIndex", MetaCodec::Plain),
];

/// The bytes that Terrier leaves for so many characters.
fn room_for(characters: u64) -> usize {
    let length_bytes = match characters {
        0..=127 => 1,
        _ => 2 + characters.ilog2() as usize / 8,
    };
    3 * characters as usize + length_bytes
}

pub(crate) struct TerrierLayout {
    /// `data.properties`.
    pub(super) path: PathBuf,
    pub(super) documents: u32,
    pub(super) terms: u64,
    pub(super) tokens: u64,
    pub(super) postings: u64,
    pub(crate) fields: Vec<String>,
    pub(crate) positions: Option<Positions>,
    pub(super) has_direct: bool,
    /// Its `termpipelines`, if it records them.
    pub(crate) term_filters: Option<String>,
    pub(crate) longest_term: u64,
    pub(super) term_bytes: usize,
    pub(super) inverted_files: u64,
    /// Whether a document's row has only its number of terms and its length.
    pub(super) has_short_rows: bool,
    pub(super) meta_codec: MetaCodec,
    /// Each stored key, with the bytes of its slot.
    pub(super) meta_keys: Vec<(String, usize)>,
}

struct IndexProperties<'a> {
    path: &'a Path,
    values: HashMap<String, String>,
}

impl IndexProperties<'_> {
    fn fault(&self, problem: String) -> Error {
        Error::in_file(
            self.path,
            format!("{problem}; only an index that Terrier 5 wrote in its usual format can be imported"),
        )
    }

    fn optional(&self, name: &str) -> Option<&str> {
        let value = self.values.get(name)?.trim();
        let other = value.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
        other.map_or(Some(value), |other| self.values.get(other).map(|value| value.trim()))
    }

    fn text(&self, name: &str) -> Result<&str> {
        self.optional(name).ok_or_else(|| self.fault(format!("it lacks {name}")))
    }

    fn list(&self, name: &str) -> Vec<&str> {
        self.optional(name).unwrap_or_default().split(',').map(str::trim).filter(|item| !item.is_empty()).collect()
    }

    fn parse(&self, name: &str, text: &str, most: u64) -> Result<u64> {
        let number = text.parse().ok().filter(|&number| number <= most);
        number.ok_or_else(|| self.fault(format!("{name} is '{}', which is no number from 0 to {most}", excerpt(text))))
    }

    fn number(&self, name: &str, default: Option<u64>, most: u64) -> Result<u64> {
        match (self.optional(name), default) {
            (None, Some(default)) => Ok(default),
            _ => self.parse(name, self.text(name)?, most),
        }
    }

    /// What the last class in a value stands for.
    fn class<T: Copy>(&self, name: &str, known: &[(&str, T)]) -> Result<T> {
        let class = self.text(name)?.rsplit(['.', ',']).next().unwrap_or_default();
        let found = known.iter().find(|(own, _)| *own == class);
        found
            .map(|&(_, meaning)| meaning)
            .ok_or_else(|| self.fault(format!("{name} is {}, which cannot be read", excerpt(class))))
    }

    fn meta_keys(&self) -> Result<Vec<(String, usize)>> {
        const LENGTHS: &str = "index.meta.value-lengths";
        let names = self.list("index.meta.key-names");
        let lengths = self.list(LENGTHS);
        let slots = lengths.iter().map(|length| self.parse(LENGTHS, length, MAX_CHARACTERS).map(room_for));
        let slots = slots.collect::<Result<Vec<_>>>()?;
        let whole = self.number("index.meta.entry-length", None, i32::MAX as u64)?;
        if names.len() != slots.len() || slots.iter().sum::<usize>() as u64 != whole {
            return Err(self.fault("its stored keys, their lengths and index.meta.entry-length disagree".into()));
        }
        if !names.contains(&"docno") {
            return Err(self.fault(format!("it stores no docno, but only '{}'", excerpt(&names.join(",")))));
        }
        Ok(names.into_iter().map(String::from).zip(slots).collect())
    }
}

impl TerrierLayout {
    /// `path` is an index's properties, or a folder that has `data.properties`.
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let path = &if path.is_dir() { path.join("data.properties") } else { path.into() };
        let not_an_index =
            || Error::in_file(path, "this does not describe an index of Terrier's; name its data.properties");
        if path.extension().is_none_or(|ending| ending != "properties") {
            return Err(not_an_index());
        }
        let values = java_properties::read(BufReader::new(File::open(path).failed_to("open", path)?))
            .map_err(|_| not_an_index())?;
        let given = IndexProperties { path, values };
        let version = given.optional("index.terrier.version").ok_or_else(not_an_index)?;
        if !version.starts_with("5.") {
            return Err(given.fault(format!("it is from Terrier {}", excerpt(version))));
        }
        given.class("index.inverted.class", &[("BitPostingIndex", ())])?;
        let postings = [
            ("BasicIterablePosting", (false, false)),
            ("FieldIterablePosting", (true, false)),
            ("BlockIterablePosting", (false, true)),
            ("BlockFieldIterablePosting", (true, true)),
        ];
        let (has_fields, has_positions) = given.class("index.inverted.parameter_values", &postings)?;
        let fields: Vec<String> =
            given.list("index.inverted.fields.names").iter().map(|name| name.to_uppercase()).collect();
        let entries = [("BasicLexiconEntry$Factory", false), ("FieldLexiconEntry$Factory", true)];
        let rows = [
            ("BasicDocumentIndexEntry$Factory", (false, false)),
            ("FieldDocumentIndexEntry$Factory", (true, false)),
            ("SimpleDocumentIndexEntry$Factory", (false, true)),
        ];
        let (rows_have_fields, has_short_rows) = given.class("index.document-factory.class", &rows)?;
        let count = given.number("index.inverted.fields.count", Some(0), MAX_FIELDS as u64)?;
        let others = [count > 0, rows_have_fields, given.class("index.lexicon-valuefactory.class", &entries)?];
        if count != fields.len() as u64 || others != [has_fields; 3] {
            return Err(given.fault("its structures disagree about its fields".into()));
        }
        let most = i32::MAX as u64;
        let positions = Positions {
            size: given.number("index.inverted.blocks", Some(1), most)?.max(1) as u32,
            max: given.number("index.inverted.blocks.max", Some(u32::MAX.into()), most)? as u32,
        };
        let longest_term = given.number("index.lexicon-keyfactory.parameter_values", Some(20), MAX_CHARACTERS)?;
        Ok(Self {
            path: path.clone(),
            documents: given.number("num.Documents", None, most)? as u32,
            terms: given.number("num.Terms", None, most)?,
            tokens: given.number("num.Tokens", None, u64::MAX)?,
            postings: given.number("num.Pointers", None, u64::MAX)?,
            fields,
            positions: has_positions.then_some(positions),
            has_direct: given.optional("index.direct.class").is_some(),
            term_filters: given.optional("termpipelines").map(String::from),
            longest_term,
            term_bytes: room_for(longest_term),
            inverted_files: given.number("index.inverted.data-files", Some(1), 32)?,
            has_short_rows,
            meta_codec: given.class("index.meta.class", &META_CODECS)?,
            meta_keys: given.meta_keys()?,
        })
    }

    /// Its `data.properties`.
    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The keys that it stores besides the docno.
    pub(crate) fn stored(&self) -> Vec<String> {
        self.meta_keys.iter().map(|(name, _)| name.clone()).filter(|name| name != "docno").collect()
    }
}
