//! Weighting models by Terrier's names, with their parameters from properties.

use std::sync::Arc;

use super::dense_stages::DENSE_MODELS;
use super::formulas::{compiled, formula_named, formula_tag, is_a_formula, names_a_formula};
use crate::config::{FORMULA_MODEL, Origin, Preset, Properties, keys, short_name};
use crate::error::{Error, Result, excerpt, problem, unknown};
use crate::index::Index;
use crate::model::dfr::{self, per_field};
use crate::model::{
    Bm25, Model, anserini, bm25, dfi, dfree, dirichlet, fields, hiemstra, hypergeometric, lgd, multinomial, proximity,
    tf_idf, trivial,
};
use crate::registry::Registry;

type Constructor = fn(&Properties) -> Result<Model>;

/// The models that take no arguments and need no fields.
#[rustfmt::skip]
const MODELS: &[(&str, Constructor)] = &[
    ("AnseriniBM25", |given| lucene_parameters(given).map(|(k1, b)| anserini::bm25(k1, b))),
    ("AnseriniQL", |given| given.get_or_c(&keys::DIRICHLET_MU.defaulting_to("1000")).map(anserini::query_likelihood)),
    ("BB2", |given| dfr_c(given).map(dfr::bb2)),
    ("BM25", okapi),
    ("BM25+", bm25_plus),
    ("BM25Plus", bm25_plus),
    ("CoordinateMatch", |_| Ok(trivial::coordinate_match())),
    ("DFIC", |_| Ok(dfi::dfic())),
    ("DFIZ", |_| Ok(dfi::dfiz())),
    ("DFR_BM25", |given| dfr_c(given).map(dfr::dfr_bm25)),
    ("DFRee", |_| Ok(dfree::dfree())),
    ("DFReeKLIM", |_| Ok(dfree::klim())),
    ("DLH", |_| Ok(hypergeometric::dlh())),
    ("DLH13", |_| Ok(hypergeometric::dlh13())),
    ("DPH", |_| Ok(hypergeometric::dph())),
    ("DirichletLM", |given| given.get_or_c(&keys::DIRICHLET_MU).map(dirichlet::dirichlet_lm)),
    ("Dl", |_| Ok(trivial::dl())),
    ("DotProduct", |_| Ok(trivial::dot_product())),
    ("Hiemstra_LM", |given| given.get_or_c(&keys::HIEMSTRA_LAMBDA).map(hiemstra::hiemstra_lm)),
    ("IFB2", |given| dfr_c(given).map(dfr::ifb2)),
    ("InB2", |given| dfr_c(given).map(dfr::inb2)),
    ("InL2", |given| dfr_c(given).map(dfr::inl2)),
    ("In_expB2", |given| dfr_c(given).map(dfr::in_exp_b2)),
    ("In_expC2", |given| dfr_c(given).map(dfr::in_exp_c2)),
    ("Js_KLs", |_| Ok(dfree::js_kls())),
    ("LGD", |given| dfr_c(given).map(lgd::lgd)),
    ("LemurTF_IDF", |given| Ok(tf_idf::lemur(given.get(&keys::LEMUR_K1), given.get_or_c(&keys::LEMUR_B)?))),
    ("LuceneBM25", |given| lucene_parameters(given).map(|(k1, b)| bm25::lucene(k1, b))),
    ("MRF", |given| Ok(proximity::mrf(given.get(&keys::MRF_MU)))),
    ("Null", |_| Ok(trivial::null())),
    ("PL2", |given| dfr_c(given).map(dfr::pl2)),
    ("QL", |given| given.get_or_c(&keys::DIRICHLET_MU).map(dirichlet::query_likelihood)),
    ("SolrBM25", |given| Ok(anserini::bm25(given.get(&keys::BM25_K1), given.get_or_c(&keys::BM25_B)?))),
    ("TF_IDF", |given| Ok(tf_idf::tf_idf(given.get(&keys::TF_IDF_K1), given.get_or_c(&keys::TF_IDF_B)?))),
    ("Tf", |_| Ok(trivial::tf())),
    (UNWEIGHTED_MRF, |given| Ok(proximity::unweighted_mrf(given.get(&keys::MRF_MU)))),
    ("XSqrA_M", |_| Ok(dfree::x_sqr_a_m())),
    ("pBiL", |_| Ok(proximity::pbil())),
    ("pBiL2", |given| Ok(proximity::pbil2(given.get(&keys::PROXIMITY_C)))),
];

/// The name of MRF as Terrier has it, which gives every entry a weight of 1.
pub(super) const UNWEIGHTED_MRF: &str = "UnweightedMRF";

/// They are QL, on a query to which a stage has added windows. Each has whether its dependence is full.
pub(super) const DEPENDENCE_MODELS: [(&str, bool); 2] = [("SDM", false), ("FDM", true)];

/// The models that are made of stages, and so cannot score one term.
pub(super) fn staged_model_names() -> impl Iterator<Item = &'static str> {
    DEPENDENCE_MODELS.map(|(name, _)| name).into_iter().chain(DENSE_MODELS)
}

/// The models that need fields.
const FIELD_MODELS: [&str; 6] = ["BM25F", "PL2F", "ML2", "MDL2", "PerFieldNormWeightingModel", "SingleFieldModel"];

fn dfr_c(given: &Properties) -> Result<f64> {
    given.get_or_c(&keys::DFR_C)
}

fn okapi(given: &Properties) -> Result<Model> {
    Ok(Bm25 { k1: given.get(&keys::BM25_K1), k3: given.get(&keys::BM25_K3), b: given.get_or_c(&keys::BM25_B)? }.into())
}

fn bm25_plus(given: &Properties) -> Result<Model> {
    Ok(bm25::plus(given.get(&keys::BM25_K1), given.get_or_c(&keys::BM25_B)?, given.get(&keys::BM25_DELTA)))
}

/// Anserini's k1 and b.
fn lucene_parameters(given: &Properties) -> Result<(f64, f64)> {
    Ok((given.get(&keys::BM25_K1.defaulting_to("0.9")), given.get_or_c(&keys::BM25_B.defaulting_to("0.4"))?))
}

/// `DFRWeightingModel(basic,after,normalisation)`. Its default c depends on the normalisation.
fn composed(arguments: &[&str], given: &Properties) -> Result<Model> {
    let parts = dfr::Parts::named(arguments)?;
    let c = match (given.origin(&keys::C), given.origin(&keys::DFR_C)) {
        _ if !parts.takes_c() => None,
        (plain, named @ Some(_)) if named >= plain => Some(given.get(&keys::DFR_C)),
        _ => given.get(&keys::C),
    };
    let c = c.unwrap_or(parts.default_c());
    if c == 0.0 && parts.vanishes_without_c() {
        log::warn!("this DFRWeightingModel scores every document 0 while c is 0; add -c c:1");
    }
    Ok(parts.model(c))
}

fn per_field(arguments: &[&str], given: &Properties, field_count: usize) -> Result<Model> {
    let parts = per_field::PerFieldParts::named(arguments)?;
    let parameters = |field| per_field::FieldParameters {
        weight: given.get_for_field(&keys::FIELD_WEIGHT, field),
        c: given.get_for_field(&keys::FIELD_C, field),
    };
    let parameters: Vec<_> = (0..field_count).map(parameters).collect();
    if let Some(field) = parameters.iter().position(|own| parts.takes_c_as_b() && own.c > 1.0) {
        return Err(Error::invalid(format!("c.{field} is BM25's b for that field, and must be from 0 to 1")));
    }
    Ok(parts.model(parameters))
}

fn multinomial(is_approximate: bool, given: &Properties, field_count: usize) -> Model {
    let parameters = |field| multinomial::MultinomialParameters {
        c: given.get_for_field(&keys::FIELD_C, field),
        prior_divisor: given.get_for_field(&keys::FIELD_PRIOR, field),
    };
    multinomial::model(is_approximate, (0..field_count).map(parameters).collect())
}

/// `SingleFieldModel(model,field,...)`.
fn single_field(arguments: &[&str], given: &Properties, field_count: usize) -> Result<Model> {
    let usage =
        || Error::invalid("SingleFieldModel takes a plain model and field numbers, as in SingleFieldModel(BM25,0)");
    let [name, numbers @ ..] = arguments else { return Err(usage()) };
    let number = |text: &&str| {
        text.parse().ok().filter(|&field| field < field_count).ok_or_else(|| {
            let text = excerpt(text);
            let last = field_count - 1;
            Error::invalid(format!(
                "SingleFieldModel: '{text}' is not a field's number; the index has fields 0 to {last}"
            ))
        })
    };
    let numbers: Vec<usize> = numbers.iter().map(number).collect::<Result<_>>()?;
    let inner = Call::parse(name).name;
    if numbers.is_empty() || FIELD_MODELS.contains(&inner) || !names_a_model(inner, given) {
        return Err(usage());
    }
    fields::within_fields(model(name, given, &[])?, numbers)
}

/// `Name(a,b(c,d),parameter=value)`.
struct Call<'a> {
    name: &'a str,
    arguments: Vec<&'a str>,
    parameters: Vec<(&'a str, &'a str)>,
}

impl<'a> Call<'a> {
    fn parse(text: &'a str) -> Self {
        let Some((name, inside)) = text.trim().strip_suffix(')').and_then(|text| text.split_once('(')) else {
            return Self { name: short_name(text), arguments: Vec::new(), parameters: Vec::new() };
        };
        let mut call = Self::parse(name);
        let mut depth = 0;
        let items = inside.split(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            c == ',' && depth == 0
        });
        for item in items {
            match item.split_once(['=', ':']) {
                _ if item.contains('(') => call.arguments.push(item),
                Some((name, value)) => call.parameters.push((name.trim(), value)),
                None => call.arguments.push(short_name(item)),
            }
        }
        call
    }
}

/// The names of the built-in models that take no arguments and need no fields.
pub(crate) fn plain_model_names() -> impl Iterator<Item = &'static str> {
    MODELS.iter().map(|row| row.0)
}

/// The names of all models.
pub(crate) fn model_names() -> impl Iterator<Item = &'static str> {
    plain_model_names().chain(FIELD_MODELS).chain(["DFRWeightingModel"]).chain(registered_models())
}

/// Whether this is the name of a model, or of a formula.
pub(super) fn names_a_model(name: &str, given: &Properties) -> bool {
    model_names().any(|known| known == name) || names_a_formula(name, given)
}

/// Whether a model, with any brackets after its name, is a formula.
pub(super) fn is_typed(model: &str, given: &Properties) -> bool {
    let name = Call::parse(model).name;
    if names_a_model(name, given) { names_a_formula(name, given) } else { is_a_formula(model) }
}

/// The text of the model that properties name, if it is a formula.
pub(crate) fn formula_of(given: &Properties) -> Result<Option<String>> {
    let given = &given.unread();
    let model = given.model();
    match Call::parse(&model).name {
        name if names_a_formula(name, given) => formula_named(name, given).map(Some),
        _ => Ok(is_typed(&model, given).then_some(model)),
    }
}

/// A model's name, as one word that can be part of a file's.
pub(crate) fn model_tag(model: &str, given: &Properties) -> String {
    let name = Call::parse(model).name;
    let tag = match (is_typed(model, given), names_a_formula(name, given)) {
        (true, true) => formula_tag(name),
        (true, false) => FORMULA_MODEL,
        (false, _) => model,
    };
    tag.split_whitespace().collect()
}

pub(crate) fn registered_models() -> Vec<&'static str> {
    REGISTERED_MODELS.names()
}

pub(crate) type MakeModel = Arc<dyn Fn(&Properties) -> Model + Send + Sync>;

pub(crate) static REGISTERED_MODELS: Registry<MakeModel> = Registry::new("model");

pub(crate) fn register_model(name: &'static str, make: MakeModel) -> Result<()> {
    REGISTERED_MODELS.add(name, make, super::pipeline::stage_names())
}

impl Model {
    /// The model that Terrier calls `name`, or a registered one, for searching `index`. `name` may also be a formula, such as
    /// `"qtf * ln(N / df) * tf / (tf + k)"`.
    ///
    /// `parameters` are properties, such as `("dirichletlm.mu", "1000")`. One that the model does not have is an error.
    pub fn named(index: &Index, name: &str, parameters: &[(&str, &str)]) -> Result<Self> {
        let mut given = Properties::of_controls(parameters)?;
        given.set(keys::MODEL.name, name, Origin::Control)?;
        let model = model_for(&given.model(), &given, index)?;
        given.check_applied()?;
        Ok(model)
    }
}

/// The model that `text` names or is, with its parameters from `given`, for an index with these fields.
pub(crate) fn model(text: &str, given: &Properties, fields: &[String]) -> Result<Model> {
    let Call { name, arguments, parameters } = Call::parse(text);
    if !names_a_model(name, given) && is_a_formula(text) {
        return compiled(FORMULA_MODEL, text, given, fields);
    }
    if parameters.is_empty() {
        return named_model(name, &arguments, given, fields);
    }
    let mut own = given.unread();
    own.set(keys::PIPELINE.name, "", Origin::Control)?;
    own.set(keys::MODEL.name, name, Origin::Control)?;
    for (parameter, value) in &parameters {
        own.set(parameter, value, Origin::Control)?;
    }
    let model = named_model(name, &arguments, &own, fields)?;
    given.add_shared_reads(&own);
    own.check_read(parameters.iter().map(|(parameter, _)| *parameter))?;
    Ok(model)
}

/// Fails if `text` could not be the model of a search, on an index with these fields.
pub(crate) fn check_model(text: &str, given: &Properties, fields: &[String]) -> Result<()> {
    let name = Call::parse(text).name;
    if staged_model_names().any(|known| known == name) { Ok(()) } else { model(text, given, fields).map(drop) }
}

/// Whether a system of this name is named after a model.
pub(crate) fn check_model_name(text: &str, given: &Properties) -> Result<()> {
    let Call { name, .. } = Call::parse(text);
    if names_a_model(name, given) || staged_model_names().any(|known| known == name) {
        return Ok(());
    }
    Err(unknown_model(name, given))
}

fn unknown_model(name: &str, given: &Properties) -> Error {
    let built_in = model_names().chain(staged_model_names());
    let known: Vec<&str> = built_in.map(|name| -> &str { name }).chain(given.formula_names()).collect();
    let is_slip = known.iter().any(|model| model.eq_ignore_ascii_case(name));
    let as_stage = cure_for_stage(name).filter(|_| !is_slip);
    Error::invalid(as_stage.unwrap_or_else(|| unknown("model", name, known)))
}

/// For a stage that is named as a model, alone or as in `BM25+RM3`.
fn cure_for_stage(typed: &str) -> Option<String> {
    let (first, last) = typed.rsplit_once(['+', '_', '-', '>', ' ']).unwrap_or(("BM25", typed));
    let first = first.trim_end_matches(['+', '>', ' ']);
    let model = model_names().find(|model| model.eq_ignore_ascii_case(first))?;
    let is_meant = |name: &&str| name.eq_ignore_ascii_case(last);
    if let Some(name) = super::stages::expansion_names().find(is_meant) {
        return Some(format!(
            "{name} is query expansion, not a weighting model; write -w {model} -q -c qemodel={name}, or set the pipeline to '{model} >> {name} >> {model}'"
        ));
    }
    let name = super::listed_stages().into_iter().map(|stage| stage.name).find(|name| is_meant(&name.as_str()))?;
    Some(format!("{name} is a stage, not a weighting model; put it in a pipeline, as `patterdale list stages` shows"))
}

fn named_model(name: &str, arguments: &[&str], given: &Properties, fields: &[String]) -> Result<Model> {
    let field_count = fields.len();
    if names_a_formula(name, given) && arguments.is_empty() {
        if model_names().chain(staged_model_names()).any(|known| known == name) {
            return Err(Error::invalid(format!(
                "{name} is both a formula's name and a built-in model's; rename the formula"
            )));
        }
        return compiled(name, &formula_named(name, given)?, given, fields);
    }
    let name = match name {
        "BM25" if given.get(&keys::PRESET) == Preset::Anserini => "AnseriniBM25",
        "QL" | "QLD" if given.get(&keys::PRESET) == Preset::Anserini => "AnseriniQL",
        other => other,
    };
    let plain = MODELS.iter().find(|row| row.0 == name);
    match (name, arguments, plain) {
        _ if field_count == 0 && FIELD_MODELS.contains(&name) => Err(Error::invalid(format!(
            "{name} needs fields, which the index lacks; name its tags in FieldTags.process (-F)"
        ))),
        ("DFRWeightingModel", ..) => composed(arguments, given),
        ("PerFieldNormWeightingModel", ..) => per_field(arguments, given, field_count),
        ("SingleFieldModel", ..) => single_field(arguments, given, field_count),
        ("BM25F", [], _) => per_field(&["BM", "B"], given, field_count),
        ("PL2F", [], _) => per_field(&["PL", "2"], given, field_count),
        ("ML2" | "MDL2", [], _) => Ok(multinomial(name == "MDL2", given, field_count)),
        (_, [], Some((_, construct))) => construct(given),
        (_, [], None) if let Some(make) = REGISTERED_MODELS.get(name) => Ok(make(given)),
        _ if names_a_model(name, given) => {
            let name = excerpt(name);
            Err(Error::invalid(format!(
                "{name} takes no arguments; set its parameters with -c name:value, or as {name}(name=value)"
            )))
        }
        ("SDM" | "FDM", ..) => {
            let stage = name.to_lowercase();
            Err(Error::invalid(format!(
                "{name} changes the query, so it can only be the model of a whole search; name another here, or in a pipeline write {stage} >> QL"
            )))
        }
        _ if DENSE_MODELS.contains(&name) => Err(Error::invalid(format!(
            "{name} scores no single terms, so it cannot stand here or take parameters in brackets; use it as the model of a run or of the search page"
        ))),
        _ => Err(unknown_model(name, given)),
    }
}

/// Like [`model`], saying how to get the fields that `index` lacks.
pub(super) fn model_for(name: &str, given: &Properties, index: &Index) -> Result<Model> {
    let field_count = index.schema().fields.len();
    if field_count == 0 && FIELD_MODELS.contains(&Call::parse(name).name) {
        let advice = index.rebuild_advice(|schema| schema.fields = vec!["TITLE".into(), "ELSE".into()]);
        return Err(Error::invalid(problem![
            name,
            " needs fields, which the index lacks; ",
            advice,
            ", naming your own tags"
        ]));
    }
    model(name, given, &index.schema().fields)
}
