//! Comparing two schemas, setting by setting.

use super::{Abstract, ContentRules, FileDocno, Normalisation, Schema, Splitting};
use crate::error::Setting;

/// How text becomes terms, apart from the list of stop words.
pub(crate) const ANALYSIS_SETTINGS: [Setting; 8] = [
    Setting::Tokeniser,
    Setting::Lowercase,
    Setting::TermFilters,
    Setting::UnfilteredWords,
    Setting::MaxTermLength,
    Setting::MaxTermDigits,
    Setting::MaxTermRepeats,
    Setting::Normalisation,
];

/// What postings hold, and which values of a record make them.
const STRUCTURE_SETTINGS: [Setting; 8] = [
    Setting::Positions,
    Setting::PositionSize,
    Setting::PositionMax,
    Setting::Fields,
    Setting::StoredKeys,
    Setting::VectorScale,
    Setting::RecordId,
    Setting::RecordText,
];

const CONTENT_SETTINGS: [Setting; 11] = [
    Setting::ProcessedTags,
    Setting::SkippedTags,
    Setting::NewsTags,
    Setting::PropertyTags,
    Setting::TagCase,
    Setting::Abstracts,
    Setting::AbstractTags,
    Setting::AbstractLengths,
    Setting::FileDocno,
    Setting::MaxTerms,
    Setting::IgnoresEmpty,
];

pub(crate) const FILE_DOCNOS: [(&str, FileDocno); 3] =
    [("path", FileDocno::Path), ("name", FileDocno::Name), ("stem", FileDocno::Stem)];

/// The value of one setting.
enum SettingValue<'a> {
    Unset,
    Flag(bool),
    Number(u64),
    /// Tags and keys have no letter case.
    Names(Vec<&'a str>),
    /// The same, in any order.
    NameSet(Vec<&'a str>),
    Numbers(Vec<usize>),
}

fn names(names: &[String]) -> Vec<&str> {
    names.iter().map(String::as_str).collect()
}

fn in_lower_case(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| name.to_lowercase()).collect()
}

fn in_order(mut names: Vec<String>) -> Vec<String> {
    names.sort();
    names
}

/// The first name that a table has for a value.
pub(crate) fn name_of<T: PartialEq>(value: T, table: &[(&'static str, T)]) -> &'static str {
    table.iter().find(|(_, named)| *named == value).map_or("", |(name, _)| name)
}

impl SettingValue<'_> {
    fn agrees_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Unset, Self::Unset) => true,
            (Self::Flag(ours), Self::Flag(theirs)) => ours == theirs,
            (Self::Number(ours), Self::Number(theirs)) => ours == theirs,
            (Self::Numbers(ours), Self::Numbers(theirs)) => ours == theirs,
            (Self::Names(ours), Self::Names(theirs)) => in_lower_case(ours) == in_lower_case(theirs),
            (Self::NameSet(ours), Self::NameSet(theirs)) => {
                in_order(in_lower_case(ours)) == in_order(in_lower_case(theirs))
            }
            _ => false,
        }
    }

    fn text(&self) -> String {
        match self {
            Self::Unset => String::new(),
            Self::Flag(flag) => flag.to_string(),
            Self::Number(number) => number.to_string(),
            Self::Names(names) | Self::NameSet(names) => names.join(","),
            Self::Numbers(numbers) => numbers.iter().map(usize::to_string).collect::<Vec<_>>().join(","),
        }
    }
}

impl ContentRules {
    fn value(&self, setting: Setting) -> SettingValue<'_> {
        use SettingValue::{Flag, NameSet, Names, Number, Numbers, Unset};
        let abstracts = self.abstracts.iter();
        match setting {
            Setting::ProcessedTags => NameSet(names(&self.process)),
            Setting::SkippedTags => NameSet(names(&self.skip)),
            Setting::PropertyTags => Names(names(&self.property_tags)),
            Setting::NewsTags => Flag(self.has_news_tags),
            Setting::TagCase => Flag(self.is_case_sensitive),
            Setting::Abstracts => Names(abstracts.map(|Abstract { name, .. }| name.as_str()).collect()),
            Setting::AbstractTags => Names(abstracts.filter_map(|Abstract { tag, .. }| tag.as_deref()).collect()),
            Setting::AbstractLengths => Numbers(abstracts.map(|Abstract { length, .. }| *length).collect()),
            Setting::FileDocno => Names(vec![name_of(self.file_docno, &FILE_DOCNOS)]),
            Setting::MaxTerms => Number(self.max_terms as u64),
            Setting::IgnoresEmpty => Flag(self.ignores_empty),
            _ => Unset,
        }
    }
}

impl Schema {
    fn value(&self, setting: Setting) -> SettingValue<'_> {
        use SettingValue::{Flag, NameSet, Names, Number, Unset};
        let tokeniser = &self.analysis.tokeniser;
        let numbering = self.positions.unwrap_or_default();
        match setting {
            Setting::Tokeniser => Names(vec![tokeniser.splitting.name()]),
            Setting::Normalisation if tokeniser.splitting != Splitting::Unicode => Unset,
            Setting::Normalisation => Names(vec![name_of(tokeniser.normalisation, &Normalisation::NAMED)]),
            Setting::Lowercase => Flag(tokeniser.lowercase),
            Setting::TermFilters => Names(names(&self.analysis.term_filters)),
            Setting::UnfilteredWords => NameSet(names(&self.analysis.skip)),
            Setting::MaxTermLength => Number(tokeniser.max_length as u64),
            Setting::MaxTermDigits => Number(tokeniser.max_digits as u64),
            Setting::MaxTermRepeats => Number(tokeniser.max_repeats as u64),
            Setting::Positions => Flag(self.positions.is_some()),
            Setting::PositionSize => Number(numbering.size.into()),
            Setting::PositionMax if numbering.max == u32::MAX => Unset,
            Setting::PositionMax => Number(numbering.max.into()),
            Setting::Fields => Names(names(&self.fields)),
            Setting::StoredKeys => Names(names(&self.stored)),
            Setting::VectorScale => self.vector_scale.map_or(Unset, |scale| Number(scale.into())),
            Setting::RecordId => Names(vec![&self.records.id]),
            Setting::RecordText => NameSet(names(&self.records.text)),
            Setting::KeptFields => Flag(self.records.keeps_fields),
            Setting::Encoding => Names(vec![&self.files.encoding]),
            Setting::DocTag => Names(vec![&self.files.doc_tag]),
            Setting::IdTag => Names(vec![&self.files.id_tag]),
            Setting::Columns => Names(names(&self.files.columns)),
            Setting::XmlRecords => Names(names(&self.files.xml_records)),
            _ => self.content.as_ref().map_or(Unset, |content| content.value(setting)),
        }
    }

    /// A setting's value as text, with commas between the items of a list.
    pub(crate) fn value_of(&self, setting: Setting) -> String {
        self.value(setting).text()
    }

    /// The settings that it records, and that no later writer may change.
    pub(crate) fn fixed_settings(&self) -> Vec<Setting> {
        let mut settings = [&ANALYSIS_SETTINGS[..], &STRUCTURE_SETTINGS].concat();
        if self.content.is_some() {
            settings.extend(CONTENT_SETTINGS);
        }
        settings
    }

    /// The fixed settings that both record, and on which they disagree.
    pub(crate) fn differences(&self, other: &Self) -> Vec<Setting> {
        let recorded = other.fixed_settings();
        let mut settings = self.fixed_settings();
        settings.retain(|setting| recorded.contains(setting));
        settings.retain(|&setting| !self.value(setting).agrees_with(&other.value(setting)));
        settings
    }
}
