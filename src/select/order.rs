//! Solr's `sort`. A document's place is a string of bytes, which also serves as a cursor.

use crate::document::fields;
use crate::error::{Error, Result, excerpt};
use crate::index::{Index, SegmentReader, has_keys};
use crate::matching::rank_key;
use crate::query::kept::{FIRST_INEXACT, StoredRecord, whole_number_key};
use crate::segment::column::{ColumnSource, MISSING};
use crate::segment::stored::StoredReader;

#[derive(Clone, Debug, PartialEq)]
enum SortKey {
    Score,
    Docno,
    Arrival,
    Field {
        name: String,
        is_typed: bool,
    },
    /// A unique key that is a number.
    Numbered(String),
}

impl SortKey {
    fn field(&self) -> Option<&String> {
        if let Self::Field { name, .. } | Self::Numbered(name) = self { Some(name) } else { None }
    }
}

/// Keys, each with whether the highest comes first. Ties are in the order of indexing.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Order(Vec<(SortKey, bool)>);

impl Default for Order {
    fn default() -> Self {
        Self(vec![(SortKey::Score, true)])
    }
}

/// The first key of an order that can tell two matches apart.
pub(super) struct LeadingKey {
    /// `None` for the score.
    pub(super) column: Option<ColumnSource>,
    pub(super) is_falling: bool,
    /// What every place has before this key's part.
    pub(super) before: Vec<u8>,
    /// Whether the order of indexing is all that parts documents with the same value in the column.
    pub(super) ties_by_arrival: bool,
}

impl LeadingKey {
    /// The rank key of the score in a place, if this key is the score, falling.
    pub(super) fn rank_key_in(&self, place: &[u8]) -> Option<u64> {
        let (_, value) = place.get(self.before.len()..)?.split_first()?;
        value.first_chunk().copied().map(u64::from_be_bytes)
    }
}

/// Appends one key's part of a place. A missing value comes last either way.
pub(super) fn push_value(place: &mut Vec<u8>, value: Option<&[u8]>, is_falling: bool) {
    place.push(value.is_none().into());
    let start = place.len();
    place.extend_from_slice(value.unwrap_or_default());
    place.push(0);
    if is_falling {
        for byte in &mut place[start..] {
            *byte = !*byte;
        }
    }
}

fn score_bytes(score: f64) -> [u8; 8] {
    (!rank_key(score)).to_be_bytes()
}

/// Whole numbers that are too large for keys of their own are told apart by their stored digits.
fn is_inexact(index: &Index, name: &str, value: &[u8]) -> bool {
    index.schema().catalog().kind_of(name).is_none()
        && fields::number_of("", value).is_some_and(|number| number.abs() >= FIRST_INEXACT)
}

fn digits_of(index: &Index, stored: &mut StoredReader, doc: u32, name: &str, is_falling: bool) -> Result<Vec<u8>> {
    let own = StoredRecord::new(index.schema(), stored.record(doc)?).values(name);
    let digits = own.iter().filter_map(|number| whole_number_key(number.text()?));
    Ok(if is_falling { digits.max() } else { digits.min() }.unwrap_or_default())
}

impl Order {
    /// Parses `price_d asc, score desc`.
    pub(crate) fn parse(index: &Index, text: &str) -> Result<Self> {
        const MOST_KEYS: usize = 16;
        let key = |item: &str| {
            let words: Vec<&str> = item.split_whitespace().collect();
            let (name, is_falling) = match words[..] {
                [name, way] if way.eq_ignore_ascii_case("asc") => (name, false),
                [name, way] if way.eq_ignore_ascii_case("desc") => (name, true),
                _ => {
                    return Err(Error::invalid(format!(
                        "sort takes a field and then asc or desc, not '{}'",
                        excerpt(item)
                    )));
                }
            };
            let has_values = || {
                Ok::<_, Error>(has_keys(index, &fields::all_keys(name))? && !has_keys(index, &fields::text_keys(name))?)
            };
            let catalog = index.schema().catalog();
            let kind = catalog.kind_of(name).map(|(kind, _)| kind);
            let is_indexed = catalog.field(name).is_none_or(|declared| declared.field.is_indexed);
            let key = match name {
                "score" => SortKey::Score,
                "_version_" | "_docid_" => SortKey::Arrival,
                _ if name == catalog.unique_key() && kind.is_none_or(|kind| kind.is_string()) => SortKey::Docno,
                _ if name == catalog.unique_key() => SortKey::Numbered(name.into()),
                _ if !name.contains('(') && is_indexed && (kind.is_some() || has_values()?) => {
                    SortKey::Field { name: name.into(), is_typed: kind.is_some() }
                }
                _ => {
                    return Err(Error::invalid(format!(
                        "cannot sort by {}; use score, id, or an indexed field that is not text, such as one that ends in _s",
                        excerpt(name)
                    )));
                }
            };
            Ok((key, is_falling))
        };
        match text.split(',').count() {
            _ if text.trim().is_empty() => Ok(Self::default()),
            ..=MOST_KEYS => text.split(',').map(key).collect::<Result<_>>().map(Self),
            _ => Err(Error::invalid(format!("sort takes at most {MOST_KEYS} keys"))),
        }
    }

    pub(crate) fn is_total(&self) -> bool {
        self.0.iter().any(|key| matches!(key.0, SortKey::Docno | SortKey::Numbered(_)))
    }

    /// What starts every place, so that a cursor of another order can be told.
    pub(crate) fn seal(&self) -> [u8; 4] {
        crc32fast::hash(format!("{:?}", self.0).as_bytes()).to_le_bytes()
    }

    /// `None` if it is neither a column nor the score, falling. `is_level` says that every score is 1.
    pub(super) fn leading_key(&self, is_level: bool) -> Option<LeadingKey> {
        let mut before = self.seal().to_vec();
        for (place, &(ref key, is_falling)) in self.0.iter().enumerate() {
            let column = match key {
                SortKey::Score if is_level => {
                    push_value(&mut before, Some(&score_bytes(1.0)), is_falling);
                    continue;
                }
                SortKey::Score if is_falling => None,
                SortKey::Score | SortKey::Arrival => return None,
                SortKey::Docno => Some(ColumnSource::Docno),
                SortKey::Field { name, .. } | SortKey::Numbered(name) => Some(ColumnSource::Field(name.clone())),
            };
            let is_typed = matches!(key, SortKey::Field { is_typed: true, .. });
            let ties_by_arrival = is_typed && place + 1 == self.0.len();
            return Some(LeadingKey { column, is_falling, before, ties_by_arrival });
        }
        None
    }

    /// Calls `visit` with the index among `docs`, which rise, and the place of each.
    pub(crate) fn for_each_place(
        &self,
        index: &Index,
        member: &SegmentReader,
        docs: &[u32],
        scores: &[f64],
        mut visit: impl FnMut(usize, &[u8]),
    ) -> Result<()> {
        let segment = &*member.segment;
        let mut columns = Vec::new();
        for (key, _) in &self.0 {
            let Some(name) = key.field() else { continue };
            columns.push(segment.column(&ColumnSource::Field(name.clone()))?);
        }
        let mut stored = segment.stored.reader();
        let seal = self.seal();
        let is_total = self.is_total();
        let mut place = seal.to_vec();
        let mut value = Vec::new();
        for (at, &doc) in docs.iter().enumerate() {
            place.truncate(seal.len());
            let mut columns = columns.iter();
            for &(ref key, is_falling) in &self.0 {
                value.clear();
                match key {
                    SortKey::Score => value.extend(score_bytes(scores[at])),
                    SortKey::Docno => segment.docnos.append(doc, &mut value)?,
                    SortKey::Arrival => value.extend(member.arrival(doc)?.to_be_bytes()),
                    SortKey::Field { name, .. } | SortKey::Numbered(name) => {
                        let column = columns.next().expect("there is one for each field");
                        let ordinal = column.ordinals(is_falling)[doc as usize];
                        if ordinal == MISSING {
                            push_value(&mut place, None, is_falling);
                            continue;
                        }
                        value.extend_from_slice(column.value(ordinal));
                        if is_inexact(index, name, &value) {
                            value.extend(digits_of(index, &mut stored, doc, name, is_falling)?);
                        }
                    }
                }
                push_value(&mut place, Some(&value), is_falling);
            }
            if !is_total {
                place.extend(member.arrival(doc)?.to_be_bytes());
            }
            visit(at, &place);
        }
        Ok(())
    }
}
