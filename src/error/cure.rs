//! What a user can change to mend an error. These are facts, which each front end words for itself.

use std::fmt;
use std::path::PathBuf;

use crate::schema::{Format, Schema};

/// A setting that a message names. It is displayed as the typed setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Setting {
    /// How text is cut into tokens.
    Tokeniser,
    /// Whether tokens are lower-cased.
    Lowercase,
    /// Which forms of a character are the same.
    Normalisation,
    /// The language of the text.
    Language,
    /// The most characters in a token.
    MaxTermLength,
    /// The most digits in a token.
    MaxTermDigits,
    /// How often one character may repeat in a token.
    MaxTermRepeats,
    /// The filters that tokens pass through.
    TermFilters,
    /// The tokens that bypass them.
    UnfilteredWords,
    /// Whether positions are stored.
    Positions,
    /// How many terms share a position.
    PositionSize,
    /// The highest position.
    PositionMax,
    /// The fields.
    Fields,
    /// What is stored with each document.
    StoredKeys,
    /// What term weights are multiplied by.
    VectorScale,
    /// The key of the docno.
    RecordId,
    /// The keys to index.
    RecordText,
    /// Whether documents are kept whole.
    KeptFields,
    /// The only tags to index.
    ProcessedTags,
    /// The tags not to index.
    SkippedTags,
    /// The tags to store and not index.
    PropertyTags,
    /// Whether letter case matters in tags.
    TagCase,
    /// The names of the abstracts.
    Abstracts,
    /// Their tags.
    AbstractTags,
    /// Their lengths.
    AbstractLengths,
    /// The docno of a file that is one document.
    FileDocno,
    /// The most terms to index of a document.
    MaxTerms,
    /// Whether documents without terms are left out.
    IgnoresEmpty,
    /// Whether only the headlines, dates and text of TREC's news are indexed.
    NewsTags,
    /// The format of the files.
    Format,
    /// Their encoding.
    Encoding,
    /// The tag around a document.
    DocTag,
    /// The tag around its docno.
    IdTag,
    /// The columns of a table that has no header.
    Columns,
    /// The elements that are XML records.
    XmlRecords,
    /// The keys under which a JSON object has its lists of records.
    RecordList,
    /// The tag or attribute of their docno.
    XmlId,
    /// The files to index.
    Files,
    /// Whether bad records are left out.
    SkipBad,
    /// The number of shards.
    Shards,
    /// Where the index is.
    Location,
    /// Its folder.
    Folder,
    /// Adding to an index that is there.
    Append,
    /// Taking updates through a journal.
    Journal,
    /// Where a server listens.
    Address,
    /// How a feed reaches its database.
    ConnectionParameter,
    /// The parts of a topic that make its query.
    TopicFields,
    /// The tag of a topic's id.
    TopicIdTag,
    /// Whether each line is a topic.
    SingleLineTopics,
    /// The model that makes dense vectors.
    Encoder,
    /// How it makes one vector of its tokens'.
    Pooling,
    /// The file of the documents' dense vectors.
    DocumentVectors,
    /// The file of the topics' dense vectors.
    QueryVectors,
}

impl fmt::Display for Setting {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Self::Tokeniser => "Tokeniser::splitting",
            Self::Lowercase => "Tokeniser::lowercase",
            Self::Normalisation => "Tokeniser::normalisation",
            Self::Language => "Analysis::of_language",
            Self::MaxTermLength => "Tokeniser::max_length",
            Self::MaxTermDigits => "Tokeniser::max_digits",
            Self::MaxTermRepeats => "Tokeniser::max_repeats",
            Self::TermFilters => "Analysis::term_filters",
            Self::UnfilteredWords => "Analysis::skip",
            Self::Positions => "Schema::positions",
            Self::PositionSize => "Positions::size",
            Self::PositionMax => "Positions::max",
            Self::Fields => "Schema::fields",
            Self::StoredKeys => "Schema::stored",
            Self::VectorScale => "Indexing::vector_scale",
            Self::RecordId => "RecordRules::id",
            Self::RecordText => "RecordRules::text",
            Self::KeptFields => "RecordRules::keeps_fields",
            Self::ProcessedTags => "ContentRules::process",
            Self::SkippedTags => "ContentRules::skip",
            Self::PropertyTags => "ContentRules::property_tags",
            Self::TagCase => "ContentRules::is_case_sensitive",
            Self::Abstracts => "ContentRules::abstracts",
            Self::AbstractTags => "Abstract::tag",
            Self::AbstractLengths => "Abstract::length",
            Self::FileDocno => "ContentRules::file_docno",
            Self::MaxTerms => "ContentRules::max_terms",
            Self::NewsTags => "ContentRules::has_news_tags",
            Self::IgnoresEmpty => "ContentRules::ignores_empty",
            Self::Format => "FileRules::format",
            Self::Encoding => "FileRules::encoding",
            Self::DocTag => "FileRules::doc_tag",
            Self::IdTag => "FileRules::id_tag",
            Self::Columns => "FileRules::columns",
            Self::XmlRecords | Self::RecordList => "FileRules::xml_records",
            Self::XmlId => "RecordRules::id",
            Self::Files => "the list of files",
            Self::SkipBad => "Indexing::skip_bad",
            Self::Shards => "Indexing::shards",
            Self::Location => "the location",
            Self::Folder => "Location::folder",
            Self::Append => "Mode::Append",
            Self::Journal => "IndexWriter::with_journal",
            Self::Address => "address",
            Self::ConnectionParameter => "the connection parameter",
            Self::TopicFields => "TopicFields::process",
            Self::TopicIdTag => "TopicFields::id_tag",
            Self::Encoder => "the encoder",
            Self::Pooling => "the encoder's pooling",
            Self::DocumentVectors => "Indexing::vectors",
            Self::QueryVectors => "Topic::vector",
            Self::SingleLineTopics => "TopicFormat::is_single_line",
        })
    }
}

/// What to do about an error.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Cure {
    /// Give a setting this value.
    Set(Setting, String),
    /// Read the files in this format.
    ReadAs(Format),
    /// Build with this many shards.
    UseShards(usize),
    /// Ask for neither fields nor positions.
    DropFieldsAndPositions,
    /// Keep the first or the last of the documents that share a docno.
    KeepOneDuplicate,
    /// Replace the document that the index has, or keep it.
    ReplaceOrKeep,
    /// Say which files to index.
    ListFiles,
    /// Look at what a build would read.
    Preview,
    /// Build an index, or open another.
    BuildIndex,
    /// Index the same collection into another folder.
    IndexElsewhere,
    /// Replace the index, add to it, or build in another place.
    OverwriteOrAppend,
    /// Index the documents with this schema, which is that of the index they are to join.
    IndexAlike(Box<Schema>),
    /// Build another index, with one more thing in it.
    Rebuild(Box<Rebuild>),
    /// Add the direct index.
    AddDirect,
    /// Write the plan of a cluster's build again.
    WritePlan,
    /// Make the collection first.
    CreateCollection,
    /// Add an indexer of a database's table.
    AddIndexer,
    /// Change the indexer that is there.
    UpdateIndexer,
    /// Give the server a token.
    GiveToken,
    /// Evaluate each run by itself.
    EvaluateAlone,
}

/// An index like one that is there, with what that one lacks.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rebuild {
    /// The schema to build with.
    pub schema: Schema,
    /// Where that differs from the schema of the index that is there.
    pub changed: Setting,
    /// A folder beside that index, so that it stays as it is.
    pub folder: PathBuf,
    /// How many shards it has, or 0.
    pub shards: usize,
    /// How many documents it has.
    pub documents: u64,
}

impl fmt::Display for Cure {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let words = match self {
            Self::Set(setting, value) => &format!("set {setting} to {value}"),
            Self::ReadAs(format) => &format!("set {} to Format::{format:?}", Setting::Format),
            Self::UseShards(shards) => &format!("index them with {} set to {shards}", Setting::Shards),
            Self::DropFieldsAndPositions => &format!("leave out {} and {}", Setting::Fields, Setting::Positions),
            Self::KeepOneDuplicate => "choose Duplicates::KeepFirst or Duplicates::KeepLast",
            Self::ReplaceOrKeep => "choose Duplicates::KeepLast to replace it, or Duplicates::KeepFirst to keep it",
            Self::ListFiles => "list the files to index in it",
            Self::Preview => "a preview of the plan shows what is read",
            Self::BuildIndex => "build one, or open another location",
            Self::IndexElsewhere => "index the same collection into another folder",
            Self::OverwriteOrAppend => {
                "choose Mode::Overwrite to replace it, Mode::Append to add to it, or another location"
            }
            Self::IndexAlike(_) => "index them with its schema, as Indexing::like does",
            Self::Rebuild(rebuild) => {
                let Rebuild { schema, changed, documents, .. } = &**rebuild;
                let value = schema.value_of(*changed);
                &format!("build another from all of its {documents} document(s), with {changed} ({value})")
            }
            Self::AddDirect => "add it with add_direct, or build with Indexing::direct",
            Self::WritePlan => "write one with Cluster::save",
            Self::CreateCollection => "make it first",
            Self::AddIndexer => "add one with Indexers::add",
            Self::UpdateIndexer => "change it with Indexers::update",
            Self::GiveToken => "give the server one",
            Self::EvaluateAlone => "evaluating one run reports it",
        };
        formatter.write_str(words)
    }
}
