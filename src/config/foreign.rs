//! Terrier's properties that are not ours.
//!
//! Those that only tune the JVM or choose its classes are ignored. Those that would change results
//! are accepted only at the value that means what Patterdale does anyway.

use super::short_name;

/// Names, and prefixes ending in a dot, that cannot change a result.
const HARMLESS: &[&str] = &[
    "bundle.size",
    "docs.check",
    "files.",
    "index.",
    "indexer.meta.forward.keylens",
    "indexer.meta.builder",
    "indexer.meta.reverse.keys",
    "TaggedDocument.abstracts.tags.casesensitive",
    "indexing.builtin.",
    "indexing.compression.",
    "indexing.direct.compression.",
    "indexing.inverted.compression.",
    "indexing.avg.unique.terms.per.doc",
    "indexing.max.docs.per.builder",
    "indexing.max.encoded.documentindex.docs",
    "indexing.singlepass.max.postings.memory",
    "indexing.builder.boundary.docnos",
    "invertedfile.",
    "inverted2direct.",
    "java.",
    "lexicon.",
    "log4j.",
    "logback.",
    "manager.caching.filters",
    "matching.resultset.",
    "memory.",
    "metaindex.",
    "docno.byte.length",
    "string.byte.length",
    "string.use_utf",
    "stopwords.intern.terms",
    "terrier.hadoop.",
    "terrier.index.retrievalLoadingProfile.default",
    "terrier.log4j",
    "plugin.hadoop.",
    "termids.",
    "trec.querying.resultscache",
    "trec.collection.pointers",
    "TrecDocTags.propertytags.lengths",
    "querying.postprocesses.controls",
    "querying.postfilters.controls",
    "querying.postfilters.order",
    "querying.preprocesses.controls",
];

/// Names with the values at which they change nothing. An empty value is always one.
const FIXED: &[(&str, &[&str])] = &[
    ("applypipeline", &["on", "true"]),
    ("block.delimiters", &[]),
    ("block.delimiters.enabled", &["false"]),
    ("decorate", &["on", "true", "off", "false"]),
    ("FieldTags.casesensitive", &["false"]),
    ("FieldTags.skip", &[]),
    ("filters", &["on", "true"]),
    ("localmatching", &["on", "true"]),
    ("match.empty.query", &["false"]),
    ("matching.postinglist.manager.plugins", &[]),
    ("matching.tsms", &[]),
    (
        "qe.feedback.selector",
        &[
            "PseudoRelevanceFeedbackSelector",
            "RelevanceFeedbackSelector",
            "RelevantOnlyFeedbackDocuments,RelevanceFeedbackSelector",
        ],
    ),
    ("qe.expansion.terms.class", &["DFRBagExpansionTerms"]),
    ("proximity.plm", &["false"]),
    ("ssa.input.type", &["docno2score"]),
    ("ssa.normalise", &["false"]),
    ("ssa.negate", &["false"]),
    ("interactive.output.meta.keys", &["docno"]),
    ("parsecontrols", &["on", "true"]),
    ("parseql", &["on", "true"]),
    ("querying.no.negative.requirement", &["false"]),
    ("querying.postprocesses.order", &["QueryExpansion"]),
    ("querying.preprocesses.order", &[]),
    ("terrier.mvn.coords", &[]),
    ("terrier.plugins", &["HadoopPlugin"]),
    ("terrierql", &["on", "true"]),
    ("trec.manager", &["Manager", "LocalManager"]),
    ("trec.models", &[]),
    ("trec.topics.list", &[]),
    ("trec.querying.outputformat.docno.meta.key", &["docno"]),
    ("TrecQueryTags.casesensitive", &["false"]),
];

/// Whether a Terrier property can be ignored, or `None` if we do not know the name.
pub(super) fn judge(name: &str, value: &str) -> Option<Result<(), String>> {
    if HARMLESS.iter().any(|known| name == *known || (known.ends_with('.') && name.starts_with(known))) {
        return Some(Ok(()));
    }
    let (_, neutral) = FIXED.iter().find(|row| row.0 == name)?;
    Some(if value.is_empty() || neutral.iter().any(|allowed| allowed.eq_ignore_ascii_case(short_name(value))) {
        Ok(())
    } else {
        Err(format!(
            "{name}={value} would change Terrier's results, and Patterdale does not have it; remove the setting"
        ))
    })
}
