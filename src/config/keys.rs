//! The table of properties. It drives parsing, `patterdale properties` and `docs/properties.md`.

use encoding_rs::Encoding;

use super::kinds::*;
use super::{Declaration, Key};

macro_rules! declare {
    ($($group:literal { $($constant:ident: $type:ty = $name:literal, $kind:ident, $default:literal, $help:literal;)* })*) => {
        $($(
            #[doc = concat!("`", $name, "`: ", $help)]
            pub(crate) const $constant: Key<$type> = Key { name: $name, kind: $kind, default: $default };
        )*)*

        /// Every property.
        pub(crate) const ALL: &[Declaration] = &[$($(Declaration {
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
pub(crate) const ALIASES: &[(&str, &str)] = &[
    ("wmodel", MODEL.name),
    ("trec.c", C.name),
    ("depth", DEPTH.name),
    ("matching", MATCHING.name),
    ("matchopql", MATCHOP.name),
    ("qemodel", EXPANSION_MODEL.name),
    ("qe_fb_docs", FEEDBACK_DOCUMENTS.name),
    ("qe_fb_terms", FEEDBACK_TERMS.name),
    ("rocchio_beta", ROCCHIO_BETA.name),
    ("ssa.input.file", PRIOR_FILE.name),
    ("ssa.w", PRIOR_WEIGHT.name),
    ("records.list", XML_RECORD.name),
    ("xml.idtag", RECORD_ID.name),
    ("xml.terms", RECORD_TEXT.name),
];

/// The heading of the weighting models' parameters.
pub(crate) const MODEL_PARAMETERS: &str = "Model parameters";
/// The headings of properties that are only given in order to change a run.
pub(crate) const RANKING_GROUPS: [&str; 6] =
    [MODEL_PARAMETERS, "Feedback", "Proximity and priors", "Features", "Re-ranking", STAGE_PARAMETERS];
/// The heading of the parameters of registered stages.
pub(crate) const STAGE_PARAMETERS: &str = "Stage parameters";

#[rustfmt::skip]
declare! {
    "Folders and files" {
        HOME: String = "terrier.home", PATH, "", "The home, in place of `TERRIER_HOME`. Only as `-D`.";
        ETC: String = "terrier.etc", PATH, "etc", "The folder of settings, under the home, in place of `TERRIER_ETC`. Only as `-D`.";
        SETUP: String = "terrier.setup", PATH, "terrier.properties", "The properties file, under `etc`. Only as `-D`.";
        SHARE_FOLDER: String = "terrier.share", PATH, "share", "The folder of stop lists, under the home.";
        VAR: String = "terrier.var", PATH, "var", "The folder of indices and runs, under the home.";
        COLLECTIONS_PATH: String = "collections.path", PATH, "", "The folder of the server's collections. Empty means `collections`, in the index's folder.";
        INDEX_PATH: String = "terrier.index.path", PATH, "index", "The index's folder, under `var`, or an `s3://` or `hdfs://` URL.";
        INDEX_PREFIX: String = "terrier.index.prefix", TEXT, "data", "The name of the index within its folder.";
        RESULTS: String = "trec.results", PATH, "results", "The folder of runs, under `var`.";
        COLLECTION_SPEC: String = "collection.spec", PATH, "collection.spec", "The list of files to index, under `etc`.";
    }
    "Documents" {
        COLLECTION_CLASS: String = "trec.collection.class", TEXT, "", "The reader for every file, such as `TRECCollection` or `SimpleFileCollection`. Empty tells each file's format from its content.";
        TEXT_ENCODING: &'static Encoding = "trec.encoding", ENCODING, "UTF-8", "The encoding of documents and topics that have no byte order mark.";
        DOC_TAG: String = "TrecDocTags.doctag", TEXT, "DOC", "The tag around a document.";
        DOC_ID_TAG: String = "TrecDocTags.idtag", TEXT, "DOCNO", "The tag around its docno.";
        DOC_PROCESS: Vec<String> = "TrecDocTags.process", LIST, "", "Index only the text in these tags. Empty means all text.";
        DOC_SKIP: Vec<String> = "TrecDocTags.skip", LIST, "DOCHDR", "Do not index the text in these tags.";
        NEWS_TAGS: bool = "TrecDocTags.news", FLAG, "false", "Of a TREC document that has `TEXT`, `HEADLINE`, `TITLE`, `HL`, `HEAD`, `TTL`, `DD`, `DATE`, `LP` or `LEADPARA`, index only those, as Anserini does.";
        DOC_CASE_SENSITIVE: bool = "TrecDocTags.casesensitive", FLAG, "false", "Whether letter case matters in tag names.";
        FIELDS: Vec<String> = "FieldTags.process", LIST, "", "The fields, at most 32. `A|B` joins two tags, and `ELSE` takes the text in no other field.";
        RECORD_ID: String = "records.id", TEXT, "", "The key, column, XML tag or attribute that holds the docno. Empty finds a usual name, such as `id`.";
        RECORD_TEXT: Vec<String> = "records.text", LIST, "", "The keys, columns or XML tags to index. `a.b` reaches into JSON objects. Empty means all that hold text.";
        RECORD_COLUMNS: Vec<String> = "records.columns", LIST, "", "The names of the columns of a table that has no header. Empty means `docno,text`.";
        XML_RECORD: Vec<String> = "xml.doctag", LIST, "", "The elements that are XML records, or the keys of the lists of records in a JSON object. Empty finds the first with ids.";
        FILE_DOCNO: String = "files.docno", TEXT, "path", "The docno of a file that is one document: its `path` as listed, its `name`, or its `stem`.";
        VECTOR_SCALE: Option<usize> = "vectors.scale", OPTIONAL_COUNT, "", "What term weights are multiplied by before rounding. Empty means 1 if those of the first records are whole numbers, and otherwise 1000.";
        SOLR_HOME: String = "solr.home.dir", PATH, "", "A folder with Solr's `conf/schema.xml` or `conf/managed-schema`, which makes the index a collection (`--solr-home-dir`).";
        MORPHLINE_FILE: String = "morphline.file", PATH, "", "A morphline that turns files into documents (`--morphline-file`).";
        MORPHLINE_ID: String = "morphline.id", TEXT, "", "Which morphline in that file to run (`--morphline-id`). Empty means the first.";
        SKIP_BAD: bool = "indexing.skip.bad", FLAG, "false", "Leave out bad records and unreadable files, and list them (`--skip-bad`).";
        DUPLICATES: String = "indexing.duplicates", TEXT, "error", "When a docno comes again: `error`, or keep the `first` or the `last` (`--duplicates`).";
        BLACKLIST: String = "trec.blacklist.docids", PATH, "", "A file of docnos to leave out, under `etc`.";
        IGNORE_EMPTY: bool = "ignore.empty.documents", FLAG, "false", "Leave out documents that have no terms.";
    }
    "Stored text" {
        STORED_KEYS: Vec<String> = "indexer.meta.forward.keys", LIST, "docno", "What to store: `text` (all indexed text; `--store-text`), `filename`, `url`, an abstract, or any tag.";
        ABSTRACTS: Vec<String> = "TaggedDocument.abstracts", LIST, "", "More keys to store.";
        ABSTRACT_TAGS: Vec<String> = "TaggedDocument.abstracts.tags", LIST, "", "The tag for each of them. `ELSE` takes the text in no other.";
        ABSTRACT_LENGTHS: Vec<String> = "TaggedDocument.abstracts.lengths", LIST, "", "The most characters for each of them. Empty or 0 means all.";
        PROPERTY_TAGS: Vec<String> = "TrecDocTags.propertytags", LIST, "", "Tags to store but not index.";
    }
    "Terms" {
        PRESET: Preset = "preset", PRESET_NAME, "", "`anserini` gives [Anserini's](baselines.md) analysis to a build, and its models and ties to a search (`--preset`).";
        LANGUAGE: String = "language", TEXT, "", "An ISO code or a name, which sets the defaults of the rest of these for [that language](languages.md) (`--language`).";
        TOKENISER: String = "tokeniser", TEXT, "UnicodeTokeniser", "`UnicodeTokeniser`, `EnglishTokeniser`, `UTFTokeniser`, `StandardTokeniser` (Lucene's), `WhitespaceTokeniser` (for text that is already terms) or `IdentityTokeniser`.";
        NORMALISATION: String = "tokeniser.normalisation", TEXT, "", "For `UnicodeTokeniser`: `nfkc`, `turkic` or `nfc` ([what they do](languages.md#the-default-tokeniser)). Empty means `turkic` with a Turkish or Azerbaijani stemmer, and else `nfkc`.";
        LOWERCASE: bool = "lowercase", FLAG, "true", "Lower-case tokens.";
        MAX_TERM_LENGTH: usize = "max.term.length", POSITIVE_COUNT, "20", "Drop tokens of more characters than this.";
        MAX_TERM_DIGITS: usize = "max.term.digits", COUNT, "4", "Drop tokens with more digits than this.";
        MAX_TERM_REPEATS: usize = "max.term.repeats", POSITIVE_COUNT, "3", "Drop tokens with one character more times in a row than this.";
        TERM_FILTERS: Vec<String> = "termpipelines", LIST, "Stopwords,PorterStemmer", "The term filters that tokens pass through. The index records them, and queries get the same.";
        KEEP_ALL_TOKENS: bool = "tokens.keep.all", FLAG, "false", "Drop no token unless told to: no stop words, and none of the three limits. It is `true` for an index that the server, a feed or Spark makes.";
        UNFILTERED_WORDS: Vec<String> = "termpipelines.skip", LIST, "", "Tokens that bypass those filters.";
        STOPWORDS: Vec<String> = "stopwords.filename", LIST, "", "Stop lists, under `share`. Empty means `stopword-list.txt` there, or else the built-in list. `resource:/stopwords-lucene.txt` is Lucene's, and `resource:/stopwords/de` a language's.";
    }
    "Indexing" {
        MEMORY: u64 = "indexing.memory", SIZE, "1Gi", "The most memory that a build may use, apart from mapped files.";
        SHARDS: usize = "indexing.shards", COUNT, "0", "Route documents to this many shards, by docno (`--shards`). 0 makes one plain index.";
        REORDER: bool = "indexing.reorder", FLAG, "false", "Number the documents so that alike ones are neighbours, for a smaller and quicker index (`--reorder`).";
        REDUCERS: usize = "terrier.hadoop.indexing.reducers", POSITIVE_COUNT, "26", "The reduce tasks of a build on a cluster, shared out among its shards.";
        POSITIONS: bool = "block.indexing", FLAG, "false", "Store positions (`-b`).";
        POSITION_SIZE: usize = "blocks.size", POSITIVE_COUNT, "1", "How many terms share one position.";
        POSITION_MAX: Option<usize> = "blocks.max", OPTIONAL_COUNT, "", "The highest position; later terms share it. Empty means no limit.";
        MAX_TOKENS: usize = "indexing.max.tokens", COUNT, "0", "Index only this many terms of each document. 0 means all.";
        FLUSH_DOCUMENTS: usize = "indexing.singlepass.max.documents.flush", COUNT, "0", "End a run after this many documents. 0 leaves it to the memory budget.";
    }
    "Dense vectors" {
        DOCUMENT_VECTORS: String = "dense.vectors", PATH, "", "A `.npy` file with a row for each document, in order (`--vectors`).";
        DENSE_KEY: String = "dense.key", TEXT, "", "The key under which each record has its vector. Empty finds `vector`, `embedding` or `doc_vec` in the first record, and `none` finds nothing.";
        DIMENSIONS: Option<usize> = "dense.dimensions", OPTIONAL_COUNT, "", "The size of records' vectors, where there is no first record to show it.";
        SIMILARITY: String = "dense.similarity", TEXT, "dot", "`dot` or `cosine`. An encoder's files may make `cosine` the default.";
        GRAPH: bool = "dense.graph", FLAG, "false", "Also build a graph, for `dense.approximate`.";
        ENCODER: String = "encoder", TEXT, "", "The model that makes the vectors: a folder, or a name on Hugging Face (`--encoder`). For a search, where the index's own is now.";
        POOLING: String = "encoder.pooling", TEXT, "", "`mean`, `cls` or `last`. This and the next four come from the model's files by default.";
        ENCODER_NORMALISES: bool = "encoder.normalise", FLAG, "", "Scale its vectors to a length of 1.";
        ENCODER_LENGTH: Option<usize> = "encoder.length", OPTIONAL_COUNT, "", "The most tokens of a text that it reads.";
        QUERY_PREFIX: String = "encoder.prefix.query", TEXT, "", "What it reads before each query, and then a space.";
        DOCUMENT_PREFIX: String = "encoder.prefix.document", TEXT, "", "The same for each document.";
    }
    "Topics" {
        TOPICS: Vec<String> = "trec.topics", LIST, "", "The topic files (`-t`).";
        QUERY_VECTORS: String = "trec.topics.vectors", PATH, "", "A `.npy` file with a dense vector for each topic, in order (`--query-vectors`).";
        TOPIC_PARSER: String = "trec.topics.parser", TEXT, "TRECQuery", "`TRECQuery` tells the format from the file. `SingleLineTRECQuery` (`-s`) reads a topic from each line.";
        TOPIC_TAG: String = "TrecQueryTags.doctag", TEXT, "TOP", "The tag around a topic.";
        TOPIC_ID_TAG: String = "TrecQueryTags.idtag", TEXT, "NUM", "The tag of its id.";
        TOPIC_PROCESS: Vec<String> = "TrecQueryTags.process", LIST, "TOP,NUM,TITLE", "The tags, keys or columns whose text makes the query (`--topic-fields`).";
        TOPIC_SKIP: Vec<String> = "TrecQueryTags.skip", LIST, "DESC,NARR", "Tags to leave out. Those not in `process` are left out anyway.";
        TOPIC_DROP_LABELS: bool = "trecquery.ignore.desc.narr.name.tokens", FLAG, "true", "Drop a field's leading label, such as `Description:`.";
        LINE_HAS_ID: bool = "SingleLineTRECQuery.queryid.exists", FLAG, "true", "Whether each line starts with an id. If not, topics are numbered from 1.";
        LINE_TOKENISE: bool = "SingleLineTRECQuery.tokenise", FLAG, "false", "Read single-line topics as plain text, with no operators.";
        MATCHOP: bool = "trec.topics.matchopql", FLAG, "false", "Topics are in the matchop language (`-m`).";
    }
    "Retrieval" {
        MODEL: String = "trec.model", TEXT, "DPH", "The weighting model (`-w`, or the control `wmodel`).";
        PIPELINE: String = "pipeline", TEXT, "", "The stages to run, such as `BM25 >> RM3 >> BM25` (`--pipeline`). `stage.LABEL.NAME` sets the property `NAME` for [one of them](pipelines.md).";
        MATCHING: Vec<String> = "trec.matching", LIST, "daat.Full", "`daat.Full` and `taat.Full` both prune safely. `Exhaustive` scores every posting, with the same result.";
        DEPTH: usize = "matching.retrieved_set_size", COUNT, "1000", "How many documents to rank (`--depth`). 0 means all.";
        START: usize = "start", COUNT, "0", "The first rank to return.";
        END: Option<usize> = "end", OPTIONAL_COUNT, "", "The last rank to return, in place of the depth.";
        IGNORE_IDENTICAL_IDS: bool = "ignore.identical.ids", FLAG, "false", "Leave out of each ranking the document whose docno is the topic's id, as BEIR does.";
        IGNORE_LOW_IDF: bool = "ignore.low.idf.terms", FLAG, "false", "Drop query terms that have more occurrences than there are documents.";
        RERANK: String = "trec.rerank", PATH, "", "Score only the documents in this run (`--rerank`).";
        SCOPE: String = "scope", TEXT, "", "Of the ranked documents, keep those whose docno has this before its first `-`.";
        SITE: String = "site", TEXT, "", "Of the ranked documents, keep those whose stored `url` is on this host or under it.";
        INTERACTIVE_MODEL: String = "interactive.model", TEXT, "", "The model for `interactive`. Empty means `trec.model`.";
        INTERACTIVE_LENGTH: Option<usize> = "interactive.output.format.length", OPTIONAL_COUNT, "", "The rows that `interactive` prints. Empty means 10 on a terminal, and otherwise all.";
        DEFAULT_CONTROLS: Vec<String> = "querying.default.controls", LIST, "", "Controls, as `name:value`, that apply unless set in another way.";
        ALLOWED_CONTROLS: Vec<String> = "querying.allowed.controls", LIST, "scope,qe,qemodel,start,end,site", "The controls that a query's own text may set.";
        PROCESSES: Vec<String> = "querying.processes", LIST, "", "Terrier's stages. Its standard ones are always present; any other is an error.";
        POST_FILTERS: Vec<String> = "querying.postfilters", LIST, "", "Terrier's filters. Its standard ones are always present; any other is an error.";
    }
    "Model parameters" {
        C: Option<f64> = "c", OPTIONAL_NUMBER, "", "The model's main parameter: c, b, mu or lambda.";
        APPROXIMATE: usize = "dense.approximate", COUNT, "0", "Search dense vectors through their graph, with this many documents in hand. 0 is the exact search.";
        HYBRID_WEIGHT: f64 = "hybrid.weight", SHARE, "0.5", "The dense side's share in `Hybrid`.";
        HYBRID_DEPTH: usize = "hybrid.depth", POSITIVE_COUNT, "1000", "How many candidates each side of `Hybrid` finds, unless more are to be ranked.";
        FORMULA: String = "formula", TEXT, "", "The model, as [a formula](formulas.md) (`--formula`). Its name is `Formula`.";
        NAMED_FORMULA: String = "formula.NAME", TEXT, "", "A formula that is the model `NAME`. The file `NAME.formula` under `etc` sets it too.";
        BM25_K1: f64 = "bm25.k_1", NON_NEGATIVE, "1.2", "BM25's saturation of term frequency. LuceneBM25's default is 0.9.";
        BM25_K3: f64 = "bm25.k_3", NON_NEGATIVE, "8", "BM25's saturation of query weights.";
        BM25_B: f64 = "bm25.b", SHARE, "0.75", "BM25's length normalisation. LuceneBM25's default is 0.4.";
        BM25_DELTA: f64 = "bm25.delta", NON_NEGATIVE, "1", "BM25+'s floor for a match.";
        TF_IDF_K1: f64 = "tf_idf.k_1", POSITIVE, "1.2", "TF_IDF's saturation.";
        TF_IDF_B: f64 = "tf_idf.b", SHARE, "0.75", "TF_IDF's length normalisation.";
        LEMUR_K1: f64 = "LemurTF_IDF.k_1", POSITIVE, "1.2", "LemurTF_IDF's saturation.";
        LEMUR_B: f64 = "LemurTF_IDF.b", SHARE, "0.75", "LemurTF_IDF's length normalisation.";
        DIRICHLET_MU: f64 = "dirichletlm.mu", POSITIVE, "2500", "The smoothing of DirichletLM and QL.";
        HIEMSTRA_LAMBDA: f64 = "hiemstra_lm.lambda", PROPER_SHARE, "0.15", "Hiemstra_LM's smoothing.";
        DFR_C: f64 = "dfr.c", POSITIVE, "1", "The length normalisation of the DFR models and LGD.";
        FIELD_WEIGHT: f64 = "w.N", NON_NEGATIVE, "1", "The weight of field N in a field model. Fields are numbered from 0.";
        FIELD_C: f64 = "c.N", NON_NEGATIVE, "1", "The length normalisation of field N: BM25F's b, or c.";
        FIELD_PRIOR: f64 = "p.N", POSITIVE, "1", "What ML2 and MDL2 divide field N's prior by.";
        MRF_MU: f64 = "mrf.mu", POSITIVE, "4000", "The smoothing of the MRF proximity model.";
        PROXIMITY_C: f64 = "proximity.norm2.c", POSITIVE, "1", "The length normalisation of the DFR proximity models.";
    }
    "Feedback" {
        EXPAND: bool = "qe", FLAG, "false", "Expand queries (`-q`).";
        TERRIER_RM3: bool = "rm3", FLAG, "false", "Expand queries by Terrier's own RM3, as `-q` does with `TerrierRM3`.";
        EXPANSION_MODEL: String = "trec.qe.model", TEXT, "Bo1", "`Bo1`, `Bo2`, `KL`, `BA`, `KLComplete`, `KLCorrect`, `Information`, `RM3`, `TerrierRM3`, `AnseriniRM3` or `Rocchio`.";
        FEEDBACK_DOCUMENTS: usize = "expansion.documents", POSITIVE_COUNT, "3", "How many of the best documents to learn from. AnseriniRM3's default is 10.";
        FEEDBACK_TERMS: usize = "expansion.terms", COUNT, "10", "How many terms to take. 0 only weights the query's own.";
        FEEDBACK_MIN_DOCUMENTS: usize = "expansion.mindocuments", COUNT, "2", "In how many of those documents a new term must be. The default for RM3 and Rocchio is 1.";
        PARAMETER_FREE: bool = "parameter.free.expansion", FLAG, "true", "Scale new weights by the model's own bound, rather than by `rocchio.beta`.";
        ROCCHIO_ALPHA: f64 = "rocchio.alpha", NON_NEGATIVE, "1", "Rocchio's weight for the query.";
        ROCCHIO_BETA: f64 = "rocchio.beta", NON_NEGATIVE, "0.4", "The weight of the feedback. Rocchio's default is 0.75.";
        ROCCHIO_GAMMA: f64 = "rocchio.gamma", NON_NEGATIVE, "0.15", "Rocchio's weight for documents that are judged not relevant.";
        RM3_LAMBDA: f64 = "rm3.lambda", SHARE, "0.5", "RM3's weight for the query. TerrierRM3's default is 0.6.";
        FEEDBACK_QRELS: String = "qe.feedback.filename", PATH, "", "Learn from all the relevant documents in this qrels file (`--feedback`).";
        SHOW_QUERIES: bool = "trec.querying.show", FLAG, "false", "Log each query as it is finally run (`--show-queries`).";
    }
    "Proximity and priors" {
        MODIFIERS: Vec<String> = "matching.dsms", LIST, "", "Re-rank with `DFRDependenceScoreModifier` or `MRFDependenceScoreModifier`.";
        DEPENDENCY: String = "proximity.dependency.type", TEXT, "", "Which pairs they score: `SD` for neighbours, `FD` for all.";
        PROXIMITY_WINDOW: usize = "proximity.ngram.length", POSITIVE_COUNT, "2", "The width of their windows.";
        TERM_WEIGHT: f64 = "proximity.w_t", NON_NEGATIVE, "1", "The weight of the first score.";
        ORDERED_WEIGHT: f64 = "proximity.w_o", NON_NEGATIVE, "1", "The weight of pairs under SD.";
        UNORDERED_WEIGHT: f64 = "proximity.w_u", NON_NEGATIVE, "1", "The weight of pairs under FD.";
        PAIR_WEIGHT: usize = "proximity.qtw.fnid", POSITIVE_COUNT, "1", "How a pair's query weights combine: 1 mean, 2 product, 3 minimum, 4 maximum.";
        PROXIMITY_NORMALISED: bool = "proximity.norm2", FLAG, "true", "Whether the DFR modifier normalises by length.";
        SEQUENTIAL_DEPENDENCE: bool = "sd", FLAG, "false", "Add windows over neighbouring words to each query.";
        DEPENDENCE_MODEL: String = "dependencemodel", TEXT, "pBiL", "The model for those windows: `pBiL`, `pBiL2` or `MRF`.";
        SDM: bool = "sdm", FLAG, "false", "Add the windows of Metzler and Croft's [sequential dependence model](baselines.md#dependence-models). `-w SDM` is QL with this.";
        FDM: bool = "fdm", FLAG, "false", "The same for their full dependence model. `-w FDM` is QL with this.";
        CLIQUE_TERM_WEIGHT: f64 = "dependence.terms", NON_NEGATIVE, "0.85", "Their weight for single terms. Full dependence's default is 0.8.";
        CLIQUE_ORDERED_WEIGHT: f64 = "dependence.ordered", NON_NEGATIVE, "0.1", "Their weight for phrases.";
        CLIQUE_UNORDERED_WEIGHT: f64 = "dependence.unordered", NON_NEGATIVE, "0.05", "Their weight for unordered windows. Full dependence's default is 0.1.";
        CLIQUE_WIDTH: usize = "dependence.width", POSITIVE_COUNT, "4", "The width of an unordered window, for each of its words.";
        LARGEST_CLIQUE: usize = "dependence.words", POSITIVE_COUNT, "3", "The most words in one window of full dependence.";
        PASSAGE_LENGTH: usize = "passage.length", POSITIVE_COUNT, "150", "The terms in a passage, for the stages `MaxP`, `FirstP` and `SumP`.";
        PASSAGE_STRIDE: Option<usize> = "passage.stride", OPTIONAL_COUNT, "", "The terms between the starts of passages. Empty means half a passage.";
        PRIOR_FILE: String = "prior.file", PATH, "", "Lines of `docno value`. The value is added to the document's score.";
        PRIOR_WEIGHT: f64 = "prior.weight", NUMBER, "1", "What those values are multiplied by.";
    }
    "Features" {
        FEATURES: String = "fat.featured.scoring.matching.features", TEXT, "", "The features of LETOR rows, separated by `;`, or `FILE` (`--features`).";
        FEATURE_FILE: String = "fat.featured.scoring.matching.features.file", PATH, "features.list", "The features for `FILE`, one on each line, under `etc`.";
        LABELS: bool = "labels", FLAG, "false", "Label LETOR rows with their grades.";
        LABEL_FILE: String = "learning.labels.file", PATH, "", "The qrels file that has those grades (`--labels`).";
    }
    "Re-ranking" {
        LEARNED_WEIGHTS: String = "ltr.weights", TEXT, "", "Rank by a weighted sum of the score and the features, with spaces between the weights. `tune` learns them on folds, by coordinate ascent.";
        LEARNED_MODEL: String = "ltr.model", PATH, "", "Rank by the trees in this file, which LightGBM or XGBoost saved.";
        LEARNED_NORMALISES: bool = "ltr.normalise", FLAG, "false", "Scale each feature from 0 to 1 within each topic first. For `ltr.weights` the default is true.";
        RERANKER: String = "rerank.model", TEXT, "", "Re-rank with this cross-encoder: a folder, or a name on Hugging Face (`--reranker`).";
        RERANK_PROGRAM: String = "rerank.program", TEXT, "", "Re-rank with this shell command, which reads the pairs of `export-pairs` and writes their scores.";
        RERANK_DEPTH: usize = "rerank.depth", POSITIVE_COUNT, "100", "How many of the best documents are re-ranked (`--rerank-depth`). The others follow them as they were.";
        RERANK_KEYS: Vec<String> = "rerank.keys", LIST, "text", "The stored keys that make a document's text.";
        RERANK_WORDS: Option<usize> = "rerank.passage.words", OPTIONAL_COUNT, "", "Cut documents into passages of so many words, and score each as its best (MaxP).";
        RERANK_STRIDE: Option<usize> = "rerank.passage.stride", OPTIONAL_COUNT, "", "The words between the starts of passages. Empty means half a passage.";
        RERANK_LENGTH: Option<usize> = "rerank.length", OPTIONAL_COUNT, "", "The most tokens of a pair that the cross-encoder reads. Empty means all that it can.";
        RERANK_CACHE: bool = "rerank.cache", FLAG, "true", "Keep the cross-encoder's scores on disk, for later runs.";
    }
    "Runs" {
        RUN_FILE: String = "trec.results.file", PATH, "", "The run's file, under the folder of runs. Empty means the tag and a counter.";
        RUN_SUFFIX: String = "trec.results.suffix", TEXT, ".res", "The ending of run files.";
        RUN_TAG: String = "trec.runtag", TEXT, "", "The last column of a run. Empty means the model's name.";
        ITERATION: String = "trec.iteration", TEXT, "Q", "The second column of a run, before its `0`.";
        RUN_LENGTH: Option<usize> = "trec.output.format.length", OPTIONAL_COUNT, "", "The most rows to write for a topic. Empty or 0 means all that were ranked.";
        OUTPUT_FORMAT: String = "trec.querying.outputformat", TEXT, "TRECDocnoOutputFormat", "`TRECDocnoOutputFormat`, `TRECDocidOutputFormat` (`-d`), `LETOROutputFormat`, `Normalised2LETOROutputFormat` or `NullOutputFormat`.";
        COUNTER: String = "trec.querycounter.type", TEXT, "sequential", "How runs are numbered: `sequential` or `random`.";
        DUMP_SETTINGS: bool = "trec.querying.dump.settings", FLAG, "true", "Write a `.settings` file beside each run.";
        QRELS: String = "trec.qrels", PATH, "", "The relevance judgments (`-q` of `batchevaluate`).";
    }
    "Comparing and tuning" {
        MEASURES: String = "eval.measures", TEXT, "AP,nDCG@10,P@10", "The measures of tables, separated by commas. Tuning maximises the first.";
        DROP_SELF_MATCHES: bool = "eval.drop.self.matches", FLAG, "false", "Ignore a retrieved document whose docno is its topic's id, as BEIR does for ArguAna and Quora.";
        TEST: String = "eval.test", TEXT, "t", "The paired test: `t`, `wilcoxon`, `randomisation`, `tukey` (all pairs) or `tost` (equivalence).";
        MARGIN: Option<f64> = "eval.margin", OPTIONAL_NUMBER, "", "For `tost`, the smallest difference in a measure that would matter.";
        INTERVAL: String = "eval.interval", TEXT, "t", "The confidence intervals: `t`, `bootstrap`, or `tukey`, which is the default for that test.";
        CORRECTION: String = "eval.correction", TEXT, "holm", "`holm`, `bonferroni`, `bh` (Benjamini-Hochberg) or `none`.";
        FAMILY: String = "eval.family", TEXT, "measure", "Correct together the tests of each `measure`, or `all` of them.";
        ALPHA: f64 = "eval.alpha", PROPER_SHARE, "0.05", "The level of significance. Intervals have a confidence of 1 minus this, or for `tost` 1 minus twice this.";
        TRIALS: usize = "eval.trials", POSITIVE_COUNT, "100000", "The trials of the randomisation test, and the samples of the bootstrap.";
        SEED: usize = "eval.seed", COUNT, "1", "The seed of those, and of folds.";
        FOLDS: String = "eval.folds", TEXT, "5", "How many folds to tune on, or a file that gives each topic's fold.";
    }
    "Tables and reports" {
        TABLE_DIGITS: usize = "table.digits", DIGITS, "4", "The decimal places of measures in tables (`--digits`). CSV and JSON always have them all.";
        TABLE_CAPTION: String = "table.caption", TEXT, "", "The start of the caption of the table of means (`--caption`). What its marks mean follows.";
        TABLE_LABEL: String = "table.label", TEXT, "", "That table's `\\label` in LaTeX (`--label`). The table of tests has the same with `-tests`.";
        TABLE_BOOKTABS: bool = "table.booktabs", FLAG, "false", "Use the rules of LaTeX's `booktabs` package (`--booktabs`).";
        TABLE_WIDE: bool = "table.wide", FLAG, "false", "Write `table*`, which spans both columns of a page (`--wide`).";
        TABLE_MATHS: bool = "table.maths", FLAG, "false", "In LaTeX, keep `$…$` in names and in the caption as maths (`--maths`).";
        REPORT_TOPICS: usize = "report.topics", COUNT, "500", "The most topics that a report analyses, with their documents' snippets. 0 keeps all documents' text out of it.";
    }
    "Fusion" {
        FUSION: String = "fusion.method", TEXT, "rrf", "`rrf`, `combsum`, `combmnz`, or `wsum`, which needs weights.";
        FUSION_NORMALISATION: String = "fusion.normalise", TEXT, "minmax", "How each topic's scores are scaled before they are added: `minmax`, `zscore`, `sum` or `none`.";
        FUSION_WEIGHTS: Vec<String> = "fusion.weights", LIST, "", "A weight for each run, or `tune` to choose them on folds. Empty means 1 for each.";
        FUSION_WEIGHT: f64 = "fusion.weight", NON_NEGATIVE, "1", "In a pipeline, the weight of the part of `fuse` that ends with a stage. Set it as `stage.LABEL.fusion.weight`.";
        RRF_K: f64 = "fusion.k", NON_NEGATIVE, "60", "What RRF adds to each rank.";
    }
}
