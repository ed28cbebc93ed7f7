//! The property `pipeline`: stages by name, as in `first=BM25 >> RM3 >> fuse(BM25, DPH)`.

use std::sync::Arc;

use super::dense_stages::{DENSE_MODELS, DENSE_ROCCHIO, VectorModel, dense_rocchio};
use super::models::{DEPENDENCE_MODELS, is_typed, model_names, names_a_model, staged_model_names};
use super::reranking::{self, LEARNED, RERANK};
use super::stages::{self, DFR_MODIFIER, MODIFIERS, PASSAGE_STAGES, StageMaker, expansion_names};
use crate::config::{Home, Origin, Properties, keys, short_name};
use crate::error::{Error, Result, excerpt, unknown};
use crate::index::Index;
use crate::pipeline::{Cutoff, Fuse, Pipeline, Rescore, Retrieve, Stage};
use crate::rank::Ranker;
use crate::registry::Registry;

/// The most stages in a pipeline, with those in its `fuse`s. That also limits how deep they nest.
const MAX_STAGES: usize = 100;

const KINDS: [&str; 13] = [
    "retrieve",
    "rescore",
    "expand",
    "sd",
    "sdm",
    "fdm",
    "proximity",
    "features",
    "given",
    "fuse",
    DENSE_ROCCHIO,
    LEARNED,
    RERANK,
];

pub(crate) type MakeStage = Arc<dyn Fn(&Index, &Properties) -> Result<Arc<dyn Stage>> + Send + Sync>;

pub(crate) static REGISTERED_STAGES: Registry<MakeStage> = Registry::new("stage");

pub(crate) fn register_stage(name: &'static str, make: MakeStage) -> Result<()> {
    REGISTERED_STAGES.add(name, make, stage_names())
}

/// All that may stand in a pipeline.
pub(crate) fn stage_names() -> Vec<&'static str> {
    let others = KINDS.into_iter().chain(REGISTERED_STAGES.names()).chain(expansion_names()).chain(MODIFIERS);
    others.chain(PASSAGE_STAGES.map(|(name, _)| name)).chain(model_names()).chain(DENSE_MODELS).collect()
}

/// Whether a pipeline or a model names something that needs positions.
pub(crate) fn uses_positions(text: &str) -> bool {
    let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    let others = [
        &["sd", "sdm", "fdm", "proximity"][..],
        &MODIFIERS,
        &PASSAGE_STAGES.map(|own| own.0),
        &DEPENDENCE_MODELS.map(|own| own.0),
    ];
    words.any(|word| others.iter().any(|names| names.contains(&word)))
}

/// The parts of `text` between the separators that are outside brackets.
fn split<'a>(text: &'a str, separator: &str) -> Result<Vec<&'a str>> {
    let unbalanced = || Error::invalid(format!("the brackets of '{}' do not pair up", excerpt(text)));
    let mut parts = Vec::new();
    let mut start = 0;
    let mut depth = 0usize;
    for (place, c) in text.char_indices() {
        match c {
            '(' => depth += 1,
            ')' => depth = depth.checked_sub(1).ok_or_else(unbalanced)?,
            _ if depth == 0 && place >= start && text[place..].starts_with(separator) => {
                parts.push(text[start..place].trim());
                start = place + separator.len();
            }
            _ => {}
        }
    }
    parts.push(text[start..].trim());
    if depth == 0 { Ok(parts) } else { Err(unbalanced()) }
}

/// `label=name(arguments)`.
struct StageText<'a> {
    /// Without one of its own, it is the name.
    label: &'a str,
    name: &'a str,
    arguments: Option<&'a str>,
    /// All but the label.
    call: &'a str,
}

impl<'a> StageText<'a> {
    fn parse(text: &'a str) -> Result<Self> {
        let head_end = text.find('(').unwrap_or(text.len());
        let (label, call) = match text[..head_end].find('=') {
            Some(end) => (Some(text[..end].trim()), text[end + 1..].trim()),
            None => (None, text),
        };
        if label.is_some_and(|label| label.is_empty() || !label.chars().all(|c| c.is_alphanumeric() || c == '_')) {
            return Err(Error::invalid(format!("the label in '{}' must be letters, digits and _", excerpt(text))));
        }
        let (name, arguments) = match call.strip_suffix(')').and_then(|call| call.split_once('(')) {
            Some((name, arguments)) => (short_name(name), Some(arguments.trim())),
            None => (short_name(call), None),
        };
        if name.is_empty() {
            return Err(Error::invalid("a stage is missing; write one on each side of >> and of a comma"));
        }
        Ok(Self { label: label.unwrap_or(name), name, arguments, call })
    }
}

/// What the stages so far have left, which decides what the next can do.
#[derive(Clone, Copy, PartialEq)]
enum Flow {
    /// A query, and no documents.
    Query,
    /// Documents, ranked for the query as it is.
    Ranked,
    /// Documents, and a query that has been changed since they were ranked.
    Rewritten,
    /// Whatever a registered stage leaves.
    Unknown,
}

/// Stages, with what they leave and the label of the last.
struct StageChain<'t> {
    pipeline: Pipeline,
    flow: Flow,
    last_label: &'t str,
    /// The model that ranked last, unless there were several.
    ranker: Option<Arc<Ranker>>,
    /// The last stages to have changed the query's terms and its vector, if no later one has read them.
    unread_terms: Option<&'t str>,
    unread_vector: Option<&'t str>,
}

impl<'t> StageChain<'t> {
    /// Notes what a stage reads and changes of the query.
    fn note_use(&mut self, kind: &str, name: &'t str, vector_model: Option<VectorModel>) {
        match (kind, vector_model) {
            ("expand" | "sd" | "sdm" | "fdm", _) => self.unread_terms = Some(name),
            (DENSE_ROCCHIO, _) => self.unread_vector = Some(name),
            (_, Some(VectorModel::Dense)) => self.unread_vector = None,
            ("retrieve" | "rescore" | "proximity" | "MaxP" | "FirstP" | "SumP", None) => self.unread_terms = None,
            ("given" | RERANK, _) => {}
            _ => {
                self.unread_terms = None;
                self.unread_vector = None;
            }
        }
    }
}

struct PipelineReader<'a, 'b> {
    maker: &'a mut StageMaker<'b>,
    home: Home,
    /// The depth of a stage that has none of its own, if that is not the property's.
    shared_depth: Option<usize>,
    stages: usize,
}

/// The pipeline that `text` describes. It must use what `home` was told about the stages.
pub(super) fn read(
    text: &str,
    maker: &mut StageMaker,
    home: &Home,
    shared_depth: Option<usize>,
    is_ranked: bool,
) -> Result<Pipeline> {
    let own = home.with_properties(home.properties.unread());
    let mut reader = PipelineReader { maker, home: own, shared_depth, stages: 0 };
    let start = if is_ranked { Flow::Ranked } else { Flow::Query };
    let chain = reader.whole(text, start, None).map_err(|error| error.within("the pipeline"))?;
    let properties = &reader.home.properties;
    let used = properties.used();
    let choosers = [keys::MODEL.name, keys::EXPAND.name, keys::SEQUENTIAL_DEPENDENCE.name, keys::MODIFIERS.name];
    let switches = [keys::TERRIER_RM3.name, keys::SDM.name, keys::FDM.name];
    for name in choosers.into_iter().chain(switches).chain([keys::RERANK.name, keys::FEEDBACK_QRELS.name]) {
        if properties.origin_of(name) >= Some(Origin::Argument) && !used.contains_key(name) {
            return Err(Error::invalid(format!(
                "{name} is set, and no stage of the pipeline '{}' uses it; add the stage, or leave the setting out",
                excerpt(text)
            )));
        }
    }
    home.properties.add_reads(properties);
    Ok(chain.pipeline)
}

impl PipelineReader<'_, '_> {
    /// Stages that end with a ranking.
    fn whole<'t>(&mut self, text: &'t str, flow: Flow, ranker: Option<Arc<Ranker>>) -> Result<StageChain<'t>> {
        let mut chain = StageChain {
            pipeline: Pipeline::default(),
            flow,
            last_label: "",
            ranker,
            unread_terms: None,
            unread_vector: None,
        };
        for stage in split(text, ">>")? {
            self.stages += 1;
            if self.stages > MAX_STAGES {
                return Err(Error::invalid(format!("it has more than {MAX_STAGES} stages; shorten it")));
            }
            let stage = StageText::parse(stage)?;
            chain.flow = self.add(&stage, &mut chain)?;
            chain.last_label = stage.label;
        }
        if let Flow::Query | Flow::Rewritten = chain.flow {
            let last = excerpt(chain.last_label);
            return Err(Error::invalid(format!("{last} leaves a query that is never run; add a model after it")));
        }
        if let Some(stage) = chain.unread_terms.or(chain.unread_vector) {
            let model = if chain.unread_terms.is_some() { "a weighting model" } else { "Dense" };
            return Err(Error::invalid(format!(
                "no later stage reads what {} changes; add {model} or Hybrid after it",
                excerpt(stage)
            )));
        }
        Ok(chain)
    }

    /// Adds one stage to a chain, and says what it leaves.
    fn add<'t>(&mut self, stage: &StageText<'t>, chain: &mut StageChain<'t>) -> Result<Flow> {
        let index = self.maker.index;
        let properties = &self.home.properties.for_stage(stage.label);
        let name = stage.name;
        let (kind, argument) = kind_of(stage, chain.flow, properties)?;
        let model = || argument.map_or_else(|| properties.model(), String::from);
        let has_own_depth = properties.is_set_for_stage(&keys::DEPTH);
        let shared_depth = self.shared_depth.filter(|_| !has_own_depth);
        let depth = || shared_depth.unwrap_or_else(|| stages::depth(properties));
        match (kind, chain.flow) {
            (
                "rescore" | "proximity" | "features" | "MaxP" | "FirstP" | "SumP" | DENSE_ROCCHIO | LEARNED | RERANK,
                Flow::Query,
            ) => {
                return Err(lacks_documents(name));
            }
            ("retrieve" | "given", Flow::Ranked) if !chain.last_label.is_empty() => {
                return Err(Error::invalid(format!(
                    "{name} would discard the ranking before it; use rescore, or fuse them"
                )));
            }
            ("sd" | "sdm" | "fdm" | "features" | "given" | DENSE_ROCCHIO | LEARNED | RERANK, _)
                if argument.is_some() =>
            {
                return Err(takes_no_arguments(stage));
            }
            _ => {}
        }
        let rewritten = if chain.flow == Flow::Query { Flow::Query } else { Flow::Rewritten };
        let named = if let "retrieve" | "rescore" = kind { model() } else { String::new() };
        let vector_model = VectorModel::named(&named).filter(|_| !is_typed(&named, properties));
        chain.note_use(kind, name, vector_model);
        let pipeline = &mut chain.pipeline;
        let flow = match kind {
            _ if let Some(own) = vector_model => {
                pipeline.push(own.stage(self.maker, (kind == "retrieve").then(depth), properties)?);
                self.maker.uses_vectors = true;
                chain.ranker = None;
                Flow::Ranked
            }
            DENSE_ROCCHIO => {
                pipeline.push(dense_rocchio(index, properties)?);
                rewritten
            }
            LEARNED | RERANK => {
                reranking::add(kind, self.maker, &self.home.with_properties(properties.sharing_reads()), pipeline)?;
                if kind == RERANK { chain.flow } else { Flow::Ranked }
            }
            "retrieve" => {
                let ranker = chain.ranker.insert(self.maker.ranker(&model(), properties)?);
                pipeline.push(Retrieve::with(Arc::clone(ranker)).depth(depth()));
                return Ok(Flow::Ranked);
            }
            "fuse" => {
                let fuse = self.fuse(argument.unwrap_or_default(), chain.flow, chain.ranker.take(), properties)?;
                pipeline.push(fuse.depth(depth()));
                return Ok(Flow::Ranked);
            }
            "rescore" => {
                let ranker = chain.ranker.insert(self.maker.ranker(&model(), properties)?);
                pipeline.push(Rescore(Arc::clone(ranker)));
                Flow::Ranked
            }
            "given" => {
                let run = self.maker.given_run(properties)?;
                pipeline.push(run.ok_or_else(|| Error::invalid("given needs a run; name one with --rerank"))?);
                Flow::Ranked
            }
            "expand" => {
                // This stage is what -q asks for.
                properties.get(&keys::EXPAND.defaulting_to("true"));
                let expand = self
                    .maker
                    .expand(&argument.map_or_else(|| stages::expansion_model(properties), String::from), properties)?;
                if chain.flow == Flow::Query && expand.judgments.is_none() {
                    return Err(lacks_documents(name));
                }
                pipeline.push(expand);
                rewritten
            }
            "sd" => {
                pipeline.push(stages::sequential_dependence(index, properties)?);
                rewritten
            }
            "sdm" | "fdm" => {
                pipeline.push(stages::markov_field(index, kind == "fdm", properties)?);
                rewritten
            }
            _ if let Some(&(_, choice)) = PASSAGE_STAGES.iter().find(|(known, _)| *known == kind) => {
                let ranker = match (argument, &chain.ranker) {
                    (Some(model), _) => self.maker.ranker(model, properties)?,
                    (None, Some(ranker)) => Arc::clone(ranker),
                    (None, None) => {
                        return Err(Error::invalid(format!(
                            "no one model ranked before {name}; name one for the passages, as in {name}(BM25)"
                        )));
                    }
                };
                pipeline.push(self.maker.passages(choice, ranker, properties)?);
                Flow::Ranked
            }
            "proximity" => {
                let mut own = properties.sharing_reads();
                own.set(keys::DEPENDENCY.name, "SD", Origin::DefaultControl)?;
                pipeline.push(stages::modifier(argument.unwrap_or(DFR_MODIFIER), index, &own)?);
                Flow::Ranked
            }
            "features" => {
                pipeline.push(stages::features(self.maker, &self.home.with_properties(properties.sharing_reads()))?);
                chain.flow
            }
            _ => {
                let make =
                    REGISTERED_STAGES.get(name).ok_or_else(|| Error::invalid(unknown("stage", name, stage_names())))?;
                if argument.is_some() {
                    return Err(takes_no_arguments(stage));
                }
                pipeline.push(make(index, properties).map_err(|error| error.within(name))?);
                Flow::Unknown
            }
        };
        if has_own_depth || kind == "given" && properties.origin(&keys::DEPTH).is_some() {
            pipeline.push(Cutoff { start: 0, end: stages::depth(properties) });
        }
        Ok(flow)
    }

    fn fuse(&mut self, parts: &str, flow: Flow, ranker: Option<Arc<Ranker>>, properties: &Properties) -> Result<Fuse> {
        let parts = split(parts, ",")?;
        if parts.len() < 2 {
            return Err(Error::invalid("fuse needs at least two parts, as in fuse(BM25, DPH)"));
        }
        let mut fuse = Fuse::new(stages::fusion(&properties.get(&keys::FUSION).to_lowercase(), properties)?);
        for part in parts {
            let chain = self.whole(part, flow, ranker.clone())?;
            let weight = self.home.properties.for_stage(chain.last_label).get(&keys::FUSION_WEIGHT);
            fuse = fuse.with(chain.pipeline, weight);
        }
        Ok(fuse)
    }
}

/// A model's name stands for the kind of stage that uses it. Returns the kind, and what it is given in brackets.
fn kind_of<'t>(stage: &StageText<'t>, flow: Flow, properties: &Properties) -> Result<(&'t str, Option<&'t str>)> {
    let name = stage.name;
    let is_model = names_a_model(name, properties)
        || staged_model_names().any(|known| known == name)
        || !stage_names().contains(&name) && is_typed(stage.call, properties);
    let kind = if expansion_names().any(|known| known == name) {
        "expand"
    } else if MODIFIERS.contains(&name) {
        "proximity"
    } else if !is_model {
        return Ok((name, stage.arguments));
    } else {
        match flow {
            Flow::Query | Flow::Rewritten => "retrieve",
            Flow::Ranked => "rescore",
            Flow::Unknown => {
                return Err(Error::invalid(format!(
                    "after a registered stage, {name} could search again or score its documents; write retrieve({name}) or rescore({name})"
                )));
            }
        }
    };
    Ok((kind, Some(stage.call)))
}

fn lacks_documents(name: &str) -> Error {
    Error::invalid(format!("{name} needs ranked documents; put a model before it, as in BM25 >> {name}"))
}

fn takes_no_arguments(stage: &StageText) -> Error {
    let StageText { name, label, .. } = stage;
    Error::invalid(format!("{name} takes nothing in brackets; set its parameters as stage.{label}.NAME"))
}
