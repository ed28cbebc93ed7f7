//! The models and stages, described for a list.
//!
//! The names come from the tables that look them up. A model's parameters are those that making it reads. A stage cannot
//! be made without an index, so its parameters are named here, and a test checks them against what it reads.

use super::dense_stages::DENSE_ROCCHIO;
use super::models::{model, model_names, staged_model_names};
use super::pipeline::stage_names;
use crate::config::{Key, Properties, keys, registered_parameters};

/// A model or a stage.
pub(crate) struct ListedPart {
    pub(crate) name: String,
    pub(crate) summary: String,
    /// Each with its default, which is empty if it has none.
    pub(crate) parameters: Vec<(String, String)>,
}

const REGISTERED: &str = "Added by this program";

#[rustfmt::skip]
const MODEL_SUMMARIES: &[(&str, &str)] = &[
    ("AnseriniBM25", "BM25 with Anserini's scores: one-byte lengths and single precision"),
    ("AnseriniQL", "Query likelihood with Anserini's scores"),
    ("BB2", "Divergence from randomness (DFR): Bose-Einstein, Bernoulli, normalisation 2"),
    ("BM25", "Okapi BM25, as Terrier has it. With --preset anserini it is AnseriniBM25"),
    ("BM25+", "BM25 with a lower bound on what a match adds"),
    ("BM25Plus", "Another name for BM25+"),
    ("CoordinateMatch", "Counts the query terms that a document has"),
    ("DFIC", "Divergence from independence, by chi-squared"),
    ("DFIZ", "Divergence from independence, by standardisation"),
    ("DFR_BM25", "The DFR model that approximates BM25"),
    ("DFRee", "A DFR model with no parameters"),
    ("DFReeKLIM", "A variant of DFRee, by Kullback-Leibler divergences"),
    ("DLH", "A hypergeometric DFR model with no parameters"),
    ("DLH13", "A simpler form of DLH"),
    ("DPH", "A hypergeometric DFR model with no parameters, and Popper's normalisation"),
    ("DirichletLM", "A language model with Dirichlet smoothing, as Terrier has it: only matching terms score"),
    ("Dl", "The document's length, for use as a feature"),
    ("DotProduct", "The dot product of term weights, for learned sparse vectors"),
    ("Hiemstra_LM", "Hiemstra's language model, with linear smoothing"),
    ("IFB2", "DFR: inverse term frequency, Bernoulli, normalisation 2"),
    ("InB2", "DFR: inverse document frequency, Bernoulli, normalisation 2"),
    ("InL2", "DFR: inverse document frequency, Laplace, normalisation 2"),
    ("In_expB2", "DFR: inverse expected document frequency, Bernoulli, normalisation 2"),
    ("In_expC2", "In_expB2 with natural logarithms in its normalisation"),
    ("Js_KLs", "A DFR model with no parameters, by Jeffreys' and Kullback-Leibler divergences"),
    ("LGD", "The log-logistic information model"),
    ("LemurTF_IDF", "TF-IDF as Lemur has it"),
    ("LuceneBM25", "Lucene's BM25, whose idf is never negative, with exact lengths"),
    ("MRF", "For phrases and windows: the Markov random field's Dirichlet smoothing"),
    ("Null", "Scores every match 0"),
    ("PL2", "DFR: Poisson, Laplace, normalisation 2"),
    ("QL", "Query likelihood with Dirichlet smoothing, in which missing terms score too. With --preset anserini it is AnseriniQL"),
    ("SolrBM25", "Lucene's BM25 with Solr's scores and defaults"),
    ("TF_IDF", "Robertson's term frequency times an idf"),
    ("Tf", "The term's frequency in the document"),
    ("UnweightedMRF", "MRF as Terrier has it, which ignores query weights"),
    ("XSqrA_M", "A DFR model with no parameters, by Pearson's chi-squared"),
    ("pBiL", "For phrases and windows: a binomial DFR model"),
    ("pBiL2", "pBiL with normalisation 2"),
    ("BM25F", "BM25 over fields. It needs an index built with -F, and N is a field's number, from 0"),
    ("PL2F", "PL2 over fields"),
    ("ML2", "A multinomial DFR model over fields"),
    ("MDL2", "An approximation of ML2"),
    ("PerFieldNormWeightingModel", "A field model made of a basic model and a normalisation, as in"),
    ("SingleFieldModel", "A model that sees only some fields, and has that model's parameters, as in"),
    ("DFRWeightingModel", "A DFR model made of a basic model, an after-effect and a normalisation, as in"),
    ("SDM", "Metzler and Croft's sequential dependence model, over QL. It needs positions"),
    ("FDM", "Their full dependence model, over QL. It needs positions"),
    ("Dense", "The similarity of dense vectors. It needs an index that has them"),
    ("Hybrid", "Dense and BM25 together. Hybrid(PL2) takes another model in place of BM25"),
];

/// For the models that need arguments.
const EXAMPLES: [&str; 3] =
    ["PerFieldNormWeightingModel(PL,2)", "SingleFieldModel(BM25,0)", "DFRWeightingModel(P,L,2)"];

#[rustfmt::skip]
const STAGE_SUMMARIES: &[(&str, &str)] = &[
    ("retrieve", "Searches the index, as in retrieve(BM25). With no model in brackets, it uses that of -w"),
    ("rescore", "Scores the ranked documents again, as in rescore(PL2)"),
    ("expand", "Expands the query by the model that qemodel names, with that model's parameters"),
    ("sd", "Adds windows over neighbouring query words, as Terrier's sequential dependence does"),
    ("sdm", "Adds the windows of Metzler and Croft's sequential dependence model"),
    ("fdm", "Adds the windows of their full dependence model"),
    ("proximity", "Another name for DFRDependenceScoreModifier"),
    ("features", "Computes the features that --features lists"),
    ("given", "Starts from the run that --rerank names"),
    ("fuse", "Runs several pipelines and fuses their rankings, as in fuse(BM25, DPH)"),
    (DENSE_ROCCHIO, "Moves the query's dense vector towards those of the best documents"),
    ("learned", "Re-ranks by a model of the features: linear weights, or LightGBM's or XGBoost's trees"),
    ("rerank", "Re-ranks by a cross-encoder or by an outside program"),
    ("Bo1", "Query expansion by Bose-Einstein statistics. It is the default for -q"),
    ("Bo2", "Query expansion by a variant of Bo1"),
    ("KL", "Query expansion by Kullback-Leibler divergence"),
    ("Information", "Query expansion by a term's information content"),
    ("KLCorrect", "Query expansion by a corrected form of KL"),
    ("KLComplete", "Query expansion by the complete form of KL"),
    ("BA", "Query expansion by an approximation of the binomial"),
    ("RM3", "Query expansion by a relevance model, mixed with the query. With --preset anserini it is AnseriniRM3"),
    ("TerrierRM3", "RM3 as Terrier has it"),
    ("AnseriniRM3", "RM3 as Anserini has it"),
    ("Rocchio", "Query expansion by Rocchio's formula. gamma applies only with --feedback"),
    ("DFRDependenceScoreModifier", "Adds a DFR score for query words that are near each other"),
    ("MRFDependenceScoreModifier", "Adds a Markov random field's score for query words that are near each other"),
    ("MaxP", "Scores each ranked document by its best passage"),
    ("FirstP", "Scores each ranked document by its first passage"),
    ("SumP", "Scores each ranked document by the sum over its passages"),
];

fn listed<T>(key: Key<T>) -> (String, String) {
    (key.name.into(), key.default_text().into())
}

macro_rules! parameters {
    ($($key:ident $(= $default:literal)?),*) => { vec![$(listed(keys::$key$(.defaulting_to($default))?)),*] };
}

/// Those of a stage, or of a model that is made of stages.
#[rustfmt::skip]
fn stage_parameters(name: &str) -> Vec<(String, String)> {
    match name {
        "retrieve" => parameters![DEPTH],
        "expand" => parameters![EXPANSION_MODEL],
        "Bo1" | "Bo2" | "KL" | "Information" | "KLCorrect" | "KLComplete" | "BA" => {
            parameters![FEEDBACK_DOCUMENTS, FEEDBACK_TERMS, FEEDBACK_MIN_DOCUMENTS, PARAMETER_FREE, ROCCHIO_BETA]
        }
        "RM3" => parameters![FEEDBACK_DOCUMENTS, FEEDBACK_TERMS, FEEDBACK_MIN_DOCUMENTS = "1", RM3_LAMBDA],
        "TerrierRM3" => parameters![FEEDBACK_DOCUMENTS, FEEDBACK_TERMS, RM3_LAMBDA = "0.6"],
        "AnseriniRM3" => parameters![FEEDBACK_DOCUMENTS = "10", FEEDBACK_TERMS, RM3_LAMBDA],
        "Rocchio" => parameters![
            FEEDBACK_DOCUMENTS, FEEDBACK_TERMS, FEEDBACK_MIN_DOCUMENTS = "1", ROCCHIO_ALPHA, ROCCHIO_BETA = "0.75", ROCCHIO_GAMMA
        ],
        DENSE_ROCCHIO => parameters![FEEDBACK_DOCUMENTS, ROCCHIO_ALPHA, ROCCHIO_BETA = "0.75"],
        "sd" => parameters![DEPENDENCE_MODEL],
        "sdm" => parameters![CLIQUE_TERM_WEIGHT, CLIQUE_ORDERED_WEIGHT, CLIQUE_UNORDERED_WEIGHT, CLIQUE_WIDTH],
        "fdm" => parameters![
            CLIQUE_TERM_WEIGHT = "0.8", CLIQUE_ORDERED_WEIGHT, CLIQUE_UNORDERED_WEIGHT = "0.1", CLIQUE_WIDTH, LARGEST_CLIQUE
        ],
        "SDM" | "FDM" => [parameters![DIRICHLET_MU], stage_parameters(&name.to_lowercase())].concat(),
        "proximity" | "DFRDependenceScoreModifier" => parameters![
            DEPENDENCY = "SD", PROXIMITY_WINDOW, TERM_WEIGHT, ORDERED_WEIGHT, UNORDERED_WEIGHT, PAIR_WEIGHT, PROXIMITY_NORMALISED,
            PROXIMITY_C
        ],
        "MRFDependenceScoreModifier" => parameters![
            DEPENDENCY = "SD", PROXIMITY_WINDOW, TERM_WEIGHT, ORDERED_WEIGHT, UNORDERED_WEIGHT, PAIR_WEIGHT, MRF_MU
        ],
        "MaxP" | "SumP" => parameters![PASSAGE_LENGTH, PASSAGE_STRIDE],
        "FirstP" => parameters![PASSAGE_LENGTH],
        "features" => parameters![FEATURES],
        "given" => parameters![RERANK],
        "fuse" => parameters![FUSION, RRF_K, FUSION_NORMALISATION, FUSION_WEIGHT],
        "learned" => parameters![LEARNED_WEIGHTS, LEARNED_MODEL, LEARNED_NORMALISES = "true", FEATURES],
        "rerank" => parameters![
            RERANKER, RERANK_PROGRAM, RERANK_DEPTH, RERANK_KEYS, RERANK_WORDS, RERANK_STRIDE, RERANK_LENGTH, RERANK_CACHE
        ],
        "Dense" => parameters![APPROXIMATE],
        "Hybrid" => parameters![
            HYBRID_WEIGHT, HYBRID_DEPTH, FUSION = "wsum", FUSION_NORMALISATION, APPROXIMATE, BM25_B, BM25_K1, BM25_K3
        ],
        _ => registered_parameters(name).map(|row| (row.name.into(), row.default.into())).collect(),
    }
}

/// What making a model reads, when no parameter is set.
fn model_parameters(text: &str, given: &Properties) -> Vec<(String, String)> {
    let own = given.without_parameters();
    // A formula may not compile without its index's fields or its parameters' values, and has read what it could.
    let _ = model(text, &own, &["field".into()]);
    let for_any_field = |name: String| name.strip_suffix(".0").map_or_else(|| name.clone(), |stem| format!("{stem}.N"));
    let parameters = own.used_parameters().filter(|(name, _)| !name.starts_with(keys::FORMULA.name));
    parameters.map(|(name, default)| (for_any_field(name), default)).collect()
}

fn summary(name: &str, summaries: &[(&str, &str)]) -> String {
    summaries.iter().find(|(own, _)| *own == name).map_or(REGISTERED, |(_, summary)| summary).into()
}

/// Every model, with the formulas that `given` names.
pub(crate) fn listed_models(given: &Properties) -> Vec<ListedPart> {
    let mut parts = Vec::new();
    for name in model_names() {
        let example = EXAMPLES.into_iter().find(|example| example.split('(').next() == Some(name));
        let mut summary = summary(name, MODEL_SUMMARIES);
        summary.extend(example.map(|example| format!(" {example}")));
        let parameters = model_parameters(example.unwrap_or(name), given);
        parts.push(ListedPart { name: name.into(), summary, parameters });
    }
    for name in staged_model_names() {
        let summary = summary(name, MODEL_SUMMARIES);
        parts.push(ListedPart { name: name.into(), summary, parameters: stage_parameters(name) });
    }
    for name in given.formula_names() {
        let parameters = model_parameters(name, given);
        parts.push(ListedPart { name: name.into(), summary: "A formula of yours".into(), parameters });
    }
    parts
}

/// Every stage that is not a model.
pub(crate) fn listed_stages() -> Vec<ListedPart> {
    let is_model = |name: &str| model_names().chain(staged_model_names()).any(|model| model == name);
    let described = |name: &str| ListedPart {
        name: name.into(),
        summary: summary(name, STAGE_SUMMARIES),
        parameters: stage_parameters(name),
    };
    stage_names().into_iter().filter(|name| !is_model(name)).map(described).collect()
}
