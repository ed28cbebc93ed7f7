//! The parts of a query that score.

use std::fmt;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Condition, SharedCondition};
use crate::document::field_terms;

/// Which terms of the lexicon count as near a word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Fuzziness {
    /// The most edits. By default 0, 1 or 2, for terms of under 3, under 6, or more characters.
    pub(crate) edits: Option<usize>,
    /// How many leading characters must agree.
    pub(crate) prefix_length: usize,
    /// The most terms to take, nearest first.
    pub(crate) max_terms: Option<usize>,
}

/// As the options of `#fuzzy`.
impl fmt::Display for Fuzziness {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(edits) = self.edits {
            write!(out, ":fuzziness={edits}")?;
        }
        if self.prefix_length > 0 {
            write!(out, ":prefix_length={}", self.prefix_length)?;
        }
        if let Some(most) = self.max_terms {
            write!(out, ":max_expansions={most}")?;
        }
        Ok(())
    }
}

/// Something that has a frequency in a document.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operator {
    /// A word, anywhere or in one field.
    Word {
        /// The word.
        text: String,
        /// The field's name.
        field: Option<Arc<str>>,
    },
    /// Any of its members.
    Synonyms(Vec<Operator>),
    /// All of its members, anywhere.
    All(Vec<Operator>),
    /// Its members in order, each within so many positions of the one before.
    Ordered(u32, Vec<Operator>),
    /// Its members in any order, within a span of so many positions.
    Unordered(u32, Vec<Operator>),
    /// Any term that starts with this.
    Prefix(String),
    /// Any term near this.
    Fuzzy(String, Fuzziness),
}

impl Operator {
    /// A word in any field.
    pub(crate) fn word(text: String) -> Self {
        Self::Word { text, field: None }
    }

    /// The operators directly inside it.
    pub(crate) fn members(&self) -> &[Self] {
        match self {
            Self::Synonyms(members) | Self::All(members) | Self::Ordered(_, members) | Self::Unordered(_, members) => {
                members
            }
            _ => &[],
        }
    }

    /// Whether it is an ordered or unordered window.
    pub(crate) fn is_window(&self) -> bool {
        matches!(self, Self::Ordered(..) | Self::Unordered(..))
    }
}

/// As in the matchop language.
impl fmt::Display for Operator {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Word { text, .. } if let Some((field, word)) = field_terms::split(text) => {
                return write!(out, "{word}.{field}");
            }
            Self::Word { text, field: None } => return out.write_str(text),
            Self::Word { text, field: Some(field) } => return write!(out, "{text}.{field}"),
            Self::Prefix(text) => return write!(out, "#prefix({text})"),
            Self::Fuzzy(text, fuzziness) => return write!(out, "#fuzzy{fuzziness}({text})"),
            Self::Synonyms(_) => out.write_str("#syn")?,
            Self::All(_) => out.write_str("#band")?,
            Self::Ordered(1, _) => out.write_str("#1")?,
            Self::Ordered(width, _) => write!(out, "#ow{width}")?,
            Self::Unordered(width, _) => write!(out, "#uw{width}")?,
        }
        write!(out, "({})", self.members().iter().map(Self::to_string).collect::<Vec<_>>().join(" "))
    }
}

/// Whether a document has to match an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Requirement {
    /// It may.
    Optional,
    /// It must.
    Required,
    /// It must not.
    Forbidden,
}

impl Requirement {
    /// `+`, `-` or nothing.
    pub(crate) fn sign(self) -> &'static str {
        match self {
            Self::Optional => "",
            Self::Required => "+",
            Self::Forbidden => "-",
        }
    }
}

/// One part of a query.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Entry {
    /// What it matches.
    pub(crate) operator: Operator,
    /// Its weight.
    pub(crate) weight: f64,
    /// Its weight without what repeating it added.
    pub(crate) emphasis: f64,
    /// Whether documents have to match it.
    pub(crate) requirement: Requirement,
    /// Its own weighting model, if it has one.
    pub(crate) model: Option<Arc<str>>,
    /// Its tags, by which features choose entries.
    pub(crate) tags: Vec<Arc<str>>,
    /// The only documents that it scores, where its postings have others: those with the word in a kept field, say.
    pub(crate) among: Option<SharedCondition>,
    /// Whether its df and cf are counted, where Terrier would assume them.
    pub(crate) is_counted: bool,
}

impl Entry {
    /// An optional entry of weight 1.
    pub(crate) fn new(operator: Operator) -> Self {
        Self {
            operator,
            weight: 1.0,
            emphasis: 1.0,
            requirement: Requirement::Optional,
            model: None,
            tags: Vec::new(),
            among: None,
            is_counted: false,
        }
    }

    pub(crate) fn scale(&mut self, factor: f64) {
        self.weight *= factor;
        self.emphasis *= factor;
    }

    /// Takes in a repeat of this entry.
    pub(crate) fn absorb(&mut self, repeat: &Self) {
        self.weight += repeat.weight;
        self.emphasis = self.emphasis.max(repeat.emphasis);
    }
}

/// As `+operator^weight`.
impl fmt::Display for Entry {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}^{:.9}", self.requirement.sign(), self.operator, self.weight)
    }
}

/// A score that is the same for every document that meets a condition, as Solr gives for a number or a string.
#[derive(Clone, Debug)]
pub(crate) struct Bonus {
    pub(crate) condition: Condition,
    pub(crate) weight: f64,
    /// If it grows with how rare the matches are, as a term's score does: the documents that could have matched.
    pub(crate) rare_among: Option<Condition>,
    /// The only documents that it scores, if it stands in a group that not every match meets.
    pub(crate) among: Option<SharedCondition>,
}

/// A word that comes again, anywhere, adds its weight to its first entry.
pub(crate) fn merge_repeats(entries: Vec<Entry>) -> Vec<Entry> {
    let mut merged = Vec::<Entry>::new();
    let mut places = HashMap::default();
    for entry in entries {
        let merges = matches!(entry.operator, Operator::Word { .. }) && entry.requirement != Requirement::Forbidden;
        let place = if merges { *places.entry(entry.operator.clone()).or_insert(merged.len()) } else { merged.len() };
        let Some(first) = merged.get_mut(place) else {
            merged.push(entry);
            continue;
        };
        first.absorb(&entry);
        if entry.requirement == Requirement::Required {
            first.requirement = Requirement::Required;
        }
    }
    merged
}
