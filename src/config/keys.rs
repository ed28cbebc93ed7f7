//! The table of properties. It drives parsing, `patterdale properties` and `docs/properties.md`.

use encoding_rs::Encoding;

use super::kinds::*;
use super::{Declaration, Key};

macro_rules! declare {
    ($($group:literal { $($constant:ident: $type:ty = $name:literal, $kind:ident, $default:literal, $help:literal;)* })*) => {
        $($(
            #[doc = concat!("`", $name, "`: ", $help)]
            pub const $constant: Key<$type> = Key { name: $name, kind: $kind, default: $default };
        )*)*

        /// Every property.
        pub const ALL: &[Declaration] = &[$($(Declaration {
            name: $name,
            group: $group,
            kind: $kind.name,
            default: $default,
            help: $help,
            check: |text| ($kind.parse)(text).map(drop),
        },)*)*];
    };
}

/// Other names for properties: Terrier's controls, and its 4.x names.
pub const ALIASES: &[(&str, &str)] = &[("wmodel", MODEL.name), ("trec.c", C.name), ("matching", MATCHING.name)];

/// The heading of the weighting models' parameters.
pub const MODEL_PARAMETERS: &str = "Model parameters";

#[rustfmt::skip]
declare! {
    "Folders and files" {
        HOME: String = "terrier.home", PATH, "", "The home, in place of `TERRIER_HOME`. Only as `-D`.";
        ETC: String = "terrier.etc", PATH, "etc", "The folder of settings, under the home, in place of `TERRIER_ETC`. Only as `-D`.";
        SETUP: String = "terrier.setup", PATH, "terrier.properties", "The properties file, under `etc`. Only as `-D`.";
        SHARE_FOLDER: String = "terrier.share", PATH, "share", "The folder of stop lists, under the home.";
        VAR: String = "terrier.var", PATH, "var", "The folder of indices and runs, under the home.";
        INDEX_PATH: String = "terrier.index.path", PATH, "index", "The index's folder, under `var`.";
        INDEX_PREFIX: String = "terrier.index.prefix", TEXT, "data", "The name of the index within its folder.";
        RESULTS: String = "trec.results", PATH, "results", "The folder of runs, under `var`.";
        COLLECTION_SPEC: String = "collection.spec", PATH, "collection.spec", "The list of files to index, under `etc`.";
    }
    "Documents" {
        COLLECTION_CLASS: String = "trec.collection.class", TEXT, "", "The reader for every file.";
        TEXT_ENCODING: &'static Encoding = "trec.encoding", ENCODING, "UTF-8", "The encoding of documents and topics that have no byte order mark.";
        DOC_TAG: String = "TrecDocTags.doctag", TEXT, "DOC", "The tag around a document.";
        DOC_ID_TAG: String = "TrecDocTags.idtag", TEXT, "DOCNO", "The tag around its docno.";
        DOC_PROCESS: Vec<String> = "TrecDocTags.process", LIST, "", "Index only the text in these tags. Empty means all text.";
        DOC_SKIP: Vec<String> = "TrecDocTags.skip", LIST, "DOCHDR", "Do not index the text in these tags.";
        DOC_CASE_SENSITIVE: bool = "TrecDocTags.casesensitive", FLAG, "false", "Whether letter case matters in tag names.";
        FIELDS: Vec<String> = "FieldTags.process", LIST, "", "The fields, at most 32. `A|B` joins two tags, and `ELSE` takes the text in no other field.";
        BLACKLIST: String = "trec.blacklist.docids", PATH, "", "A file of docnos to leave out, under `etc`.";
        IGNORE_EMPTY: bool = "ignore.empty.documents", FLAG, "false", "Leave out documents that have no terms.";
    }
    "Terms" {
        TOKENISER: String = "tokeniser", TEXT, "UnicodeTokeniser", "`UnicodeTokeniser`, `EnglishTokeniser`, `UTFTokeniser` or `IdentityTokeniser`.";
        LOWERCASE: bool = "lowercase", FLAG, "true", "Lower-case tokens.";
        MAX_TERM_LENGTH: usize = "max.term.length", POSITIVE_COUNT, "20", "Drop tokens of more characters than this.";
        MAX_TERM_DIGITS: usize = "max.term.digits", COUNT, "4", "Drop tokens with more digits than this.";
        MAX_TERM_REPEATS: usize = "max.term.repeats", POSITIVE_COUNT, "3", "Drop tokens with one character more times in a row than this.";
        PIPELINE: Vec<String> = "termpipelines", LIST, "Stopwords,PorterStemmer", "The stages that tokens pass through. The index records them, and queries use that record.";
        PIPELINE_SKIP: Vec<String> = "termpipelines.skip", LIST, "", "Tokens that bypass those stages.";
        STOPWORDS: Vec<String> = "stopwords.filename", LIST, "", "Stop lists, under `share`. Empty means `stopword-list.txt` there, or else the built-in list.";
    }
    "Indexing" {
        MEMORY: u64 = "indexing.memory", SIZE, "1Gi", "The most memory that a build may use, apart from mapped files.";
        POSITIONS: bool = "block.indexing", FLAG, "false", "Store positions (`-b`).";
        POSITION_SIZE: usize = "blocks.size", POSITIVE_COUNT, "1", "How many terms share one position.";
        POSITION_MAX: Option<usize> = "blocks.max", OPTIONAL_COUNT, "", "The highest position; later terms share it. Empty means no limit.";
        MAX_TOKENS: usize = "indexing.max.tokens", COUNT, "0", "Index only this many terms of each document. 0 means all.";
        FLUSH_DOCUMENTS: usize = "indexing.singlepass.max.documents.flush", COUNT, "0", "End a run after this many documents. 0 leaves it to the memory budget.";
    }
    "Topics" {
        TOPICS: Vec<String> = "trec.topics", LIST, "", "The topic files (`-t`).";
        TOPIC_PARSER: String = "trec.topics.parser", TEXT, "TRECQuery", "`TRECQuery` tells the format from the file. `SingleLineTRECQuery` (`-s`) reads a topic from each line.";
        TOPIC_TAG: String = "TrecQueryTags.doctag", TEXT, "TOP", "The tag around a topic.";
        TOPIC_ID_TAG: String = "TrecQueryTags.idtag", TEXT, "NUM", "The tag of its id.";
        TOPIC_PROCESS: Vec<String> = "TrecQueryTags.process", LIST, "TOP,NUM,TITLE", "The tags whose text makes the query.";
        TOPIC_SKIP: Vec<String> = "TrecQueryTags.skip", LIST, "DESC,NARR", "Tags to leave out. Those not in `process` are left out anyway.";
        TOPIC_DROP_LABELS: bool = "trecquery.ignore.desc.narr.name.tokens", FLAG, "true", "Drop a field's leading label, such as `Description:`.";
        LINE_HAS_ID: bool = "SingleLineTRECQuery.queryid.exists", FLAG, "true", "Whether each line starts with an id. If not, topics are numbered from 1.";
        LINE_TOKENISE: bool = "SingleLineTRECQuery.tokenise", FLAG, "false", "Read single-line topics as plain text, with no operators.";
    }
    "Retrieval" {
        MODEL: String = "trec.model", TEXT, "DPH", "The weighting model (`-w`, or the control `wmodel`).";
        MATCHING: Vec<String> = "trec.matching", LIST, "daat.Full", "`daat.Full` and `taat.Full` both prune safely. `Exhaustive` scores every posting, with the same result.";
        DEPTH: usize = "matching.retrieved_set_size", COUNT, "1000", "How many documents to rank. 0 means all.";
        START: usize = "start", COUNT, "0", "The first rank to return.";
        END: Option<usize> = "end", OPTIONAL_COUNT, "", "The last rank to return, in place of the depth.";
        IGNORE_LOW_IDF: bool = "ignore.low.idf.terms", FLAG, "false", "Drop query terms that have more occurrences than there are documents.";
        DEFAULT_CONTROLS: Vec<String> = "querying.default.controls", LIST, "", "Controls, as `name:value`, that apply unless set in another way.";
        ALLOWED_CONTROLS: Vec<String> = "querying.allowed.controls", LIST, "scope,qe,qemodel,start,end,site", "The controls that a query's own text may set.";
        PROCESSES: Vec<String> = "querying.processes", LIST, "", "Terrier's stages. Its standard ones are always present; any other is an error.";
        POST_FILTERS: Vec<String> = "querying.postfilters", LIST, "", "Terrier's filters. Its standard ones are always present; any other is an error.";
    }
    "Model parameters" {
        C: Option<f64> = "c", OPTIONAL_NUMBER, "", "The model's main parameter: c, b, mu or lambda.";
        BM25_K1: f64 = "bm25.k_1", NON_NEGATIVE, "1.2", "BM25's saturation of term frequency.";
        BM25_K3: f64 = "bm25.k_3", NON_NEGATIVE, "8", "BM25's saturation of query weights.";
        BM25_B: f64 = "bm25.b", SHARE, "0.75", "BM25's length normalisation.";
        TF_IDF_K1: f64 = "tf_idf.k_1", POSITIVE, "1.2", "TF_IDF's saturation.";
        TF_IDF_B: f64 = "tf_idf.b", SHARE, "0.75", "TF_IDF's length normalisation.";
        LEMUR_K1: f64 = "LemurTF_IDF.k_1", POSITIVE, "1.2", "LemurTF_IDF's saturation.";
        LEMUR_B: f64 = "LemurTF_IDF.b", SHARE, "0.75", "LemurTF_IDF's length normalisation.";
        DIRICHLET_MU: f64 = "dirichletlm.mu", POSITIVE, "2500", "DirichletLM's smoothing.";
        HIEMSTRA_LAMBDA: f64 = "hiemstra_lm.lambda", PROPER_SHARE, "0.15", "Hiemstra_LM's smoothing.";
        DFR_C: f64 = "dfr.c", POSITIVE, "1", "The length normalisation of the DFR models and LGD.";
    }
    "Runs" {
        RUN_FILE: String = "trec.results.file", PATH, "", "The run's file, under the folder of runs. Empty means the tag and a counter.";
        RUN_SUFFIX: String = "trec.results.suffix", TEXT, ".res", "The ending of run files.";
        RUN_TAG: String = "trec.runtag", TEXT, "", "The last column of a run. Empty means the model's name.";
        ITERATION: String = "trec.iteration", TEXT, "Q", "The second column of a run, before its `0`.";
        RUN_LENGTH: Option<usize> = "trec.output.format.length", OPTIONAL_COUNT, "", "The most rows to write for a topic. Empty or 0 means all that were ranked.";
        OUTPUT_FORMAT: String = "trec.querying.outputformat", TEXT, "TRECDocnoOutputFormat", "`TRECDocnoOutputFormat`, `TRECDocidOutputFormat` (`-d`) or `NullOutputFormat`.";
        COUNTER: String = "trec.querycounter.type", TEXT, "sequential", "How runs are numbered: `sequential` or `random`.";
        DUMP_SETTINGS: bool = "trec.querying.dump.settings", FLAG, "true", "Write a `.settings` file beside each run.";
        QRELS: String = "trec.qrels", PATH, "", "The relevance judgments (`-q` of `batchevaluate`).";
    }
}
