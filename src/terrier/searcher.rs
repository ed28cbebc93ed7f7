//! The pipeline that properties ask for.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::dense_stages::VectorModel;
use super::files::SearchFiles;
use super::models::{DEPENDENCE_MODELS, is_typed, model_for};
use super::stages::{self, StageMaker};
use super::{check_against, pipeline, refuse_formula_file, reranking};
use crate::config::{Home, Origin, Preset, Properties, keys, short_name};
use crate::error::{Error, Result};
use crate::index::{DocId, Index};
use crate::pipeline::{
    AnseriniScores, Cutoff, Expand, Features, GivenRun, Judgments, Pipeline, Proximity, Ranking, Rescore, Retrieve,
    SiteFilter, Stage, WithoutTopic, score_texts,
};
use crate::query::{Condition, ParsedQuery, Query, Syntax, merge_repeats};
use crate::rank::Ranker;
use crate::topics::Topic;

#[rustfmt::skip]
const STANDARD_STAGES: &[&str] = &[
    "TerrierQLParser", "TerrierQLToControls", "TerrierQLToMatchingQueryTerms", "MatchingOpQLParser", "ApplyTermPipeline",
    "LocalManager$ApplyLocalMatching", "QueryExpansion", "LabelDecorator", "LocalManager$PostFilterProcess",
    "SimpleDecorateProcess", "SimpleDecorate", "Decorate", "SiteFilter", "Scope", "DependenceModelPreProcess", "RM3",
];

fn check_stages(properties: &Properties) -> Result<()> {
    for key in [&keys::PROCESSES, &keys::POST_FILTERS] {
        for stage in properties.get(key) {
            let class = short_name(stage.split_once(':').map_or(&stage, |(_, class)| class));
            if !STANDARD_STAGES.contains(&class) {
                return Err(Error::invalid(format!(
                    "{} names {class}, which Patterdale does not have; remove it",
                    key.name
                )));
            }
        }
    }
    Ok(())
}

/// Makes `DotProduct` the model for an index of vectors, unless a model has been chosen.
pub(crate) fn default_model_for(index: &Index, properties: &mut Properties) -> Result<()> {
    if index.schema().vector_scale.is_none() {
        return Ok(());
    }
    properties.set(keys::MODEL.name, "DotProduct", Origin::DefaultControl)
}

/// The same for Solr's syntax. Where fields have terms of their own, it is Solr's BM25, by which no match lowers a score.
pub(crate) fn default_solr_model_for(index: &Index, properties: &mut Properties) -> Result<()> {
    if index.schema().catalog().has_field_terms() {
        properties.set(keys::MODEL.name, "SolrBM25", Origin::DefaultControl)?;
    }
    default_model_for(index, properties)
}

/// Whether a control says that the query's words are terms already. Any other stages must be the index's own.
fn takes_terms(index: &Index, properties: &Properties) -> Result<bool> {
    if properties.origin(&keys::TERM_FILTERS) != Some(Origin::Control) {
        return Ok(false);
    }
    let stages = properties.get(&keys::TERM_FILTERS);
    let own = &index.schema().analysis.term_filters;
    if !stages.is_empty() && !stages.iter().map(|stage| short_name(stage)).eq(own) {
        return Err(Error::invalid(format!(
            "the control termpipelines would change only the queries, and the index was built with termpipelines={}; remove it",
            own.join(",")
        )));
    }
    Ok(stages.is_empty())
}

/// The model that properties name, for Solr's `select`, which has no other stage.
pub(crate) fn plain_ranker(index: &Index, properties: &Properties) -> Result<Ranker> {
    stages::plain_ranker(index, &properties.model(), properties)
}

/// What a searcher does with the ranking that it is given.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum SearchJob {
    /// It ignores the documents, and finds its own.
    Retrieve,
    /// It scores them again. Feedback comes from those that score best without it.
    Rescore,
    /// It takes their scores as its model's, and only changes the query.
    Rewrite,
}

/// The stage that Terrier's properties describe: what `batchretrieval` runs. Build it once, and share it between threads.
///
/// In the classic language, a query's own controls are set over the properties.
#[derive(Clone)]
pub struct Searcher {
    index: Index,
    home: Arc<Home>,
    files: SearchFiles,
    job: SearchJob,
    allowed_controls: Vec<String>,
    /// Whether the words of queries are terms already.
    takes_terms: bool,
    ignores_common_terms: bool,
    /// Whether words that have one stem are one entry wherever they stand, as in Anserini.
    merges_stems: bool,
    /// Whether stages follow the usual ones.
    reranks: bool,
    pub(crate) uses_vectors: bool,
    pipeline: Pipeline,
    /// What that is made of, unless the property `pipeline` says.
    usual: Option<UsualStages>,
    runs: Vec<Arc<GivenRun>>,
    judgments: Vec<Arc<Judgments>>,
}

/// The stages that Terrier has, in its fixed order.
#[derive(Clone)]
struct UsualStages {
    /// It changes only the query.
    rewriting: Pipeline,
    given: Option<Arc<GivenRun>>,
    ranker: Arc<Ranker>,
    modifiers: Vec<Proximity>,
    expand: Option<Expand>,
}

impl UsualStages {
    fn read(maker: &mut StageMaker, properties: &Properties, job: SearchJob) -> Result<Self> {
        let mut rewriting = Pipeline::default();
        if properties.get(&keys::SEQUENTIAL_DEPENDENCE) {
            rewriting.push(stages::sequential_dependence(maker.index, properties)?);
        }
        let mut model = properties.model();
        let is_named = |name: &str| name == model && !is_typed(name, properties);
        let named = DEPENDENCE_MODELS.iter().find(|(name, _)| is_named(name)).map(|&(_, is_full)| is_full);
        let switched =
            [(&keys::SDM, false), (&keys::FDM, true)].map(|(key, is_full)| properties.get(key).then_some(is_full));
        for is_full in switched.into_iter().chain([named]).flatten() {
            rewriting.push(stages::markov_field(maker.index, is_full, properties)?);
        }
        if rewriting.len() > 1 {
            return Err(Error::invalid("two dependence models are asked for; keep one of sd, sdm, fdm, SDM and FDM"));
        }
        if named.is_some() {
            model = "QL".into();
        }
        let expansion = match (properties.get(&keys::EXPAND), properties.get(&keys::TERRIER_RM3)) {
            (true, true) => {
                return Err(Error::invalid("qe and rm3 are both on; keep one, or name both stages in a pipeline"));
            }
            (true, false) => Some(stages::expansion_model(properties)),
            (false, true) if properties.get(&keys::PRESET) == Preset::Anserini => Some("RM3".into()),
            (false, true) => Some(stages::TERRIER_RM3.into()),
            (false, false) => None,
        };
        let expand = expansion.map(|name| maker.expand(&name, properties)).transpose()?;
        Ok(Self {
            rewriting,
            given: if job == SearchJob::Retrieve { maker.given_run(properties)? } else { None },
            ranker: maker.ranker(&model, properties)?,
            modifiers: stages::modifiers(maker.index, properties)?,
            expand,
        })
    }

    /// Retrieves to a depth, or with none scores the given documents, and applies the modifiers.
    fn add_pass(&self, depth: Option<usize>, pipeline: &mut Pipeline) {
        let ranker = Arc::clone(&self.ranker);
        match depth {
            Some(depth) => pipeline.push(Retrieve::with(ranker).depth(depth)),
            None => pipeline.push(Rescore(ranker)),
        }
        for modifier in &self.modifiers {
            pipeline.push(modifier.clone());
        }
    }

    fn pipeline(&self, properties: &Properties, job: SearchJob, end: Option<usize>) -> Pipeline {
        let mut pipeline = self.rewriting.clone();
        let mut depth = None;
        match &self.given {
            Some(run) => {
                pipeline.push(Arc::clone(run));
                // A given run is scored whole unless a depth is set.
                if properties.origin(&keys::DEPTH).is_some() {
                    pipeline.push(Cutoff { start: 0, end: stages::depth(properties) });
                }
            }
            None if job == SearchJob::Retrieve => depth = Some(end.unwrap_or_else(|| stages::depth(properties))),
            None => {}
        }
        if let Some(expand) = &self.expand {
            if expand.judgments.is_none() && job != SearchJob::Rewrite {
                // A modifier re-ranks the whole retrieved set, however few of it feedback reads.
                let first_depth = depth.map(|depth| if self.modifiers.is_empty() { expand.documents } else { depth });
                self.add_pass(first_depth, &mut pipeline);
            }
            pipeline.push(expand.clone());
        }
        if job != SearchJob::Rewrite {
            self.add_pass(depth, &mut pipeline);
        }
        pipeline
    }
}

impl SearchFiles {
    /// The first home that it is given must not ask for another analysis than the index's.
    pub(crate) fn searcher(&self, index: &Index, home: &Home, job: SearchJob) -> Result<Searcher> {
        if !self.0.is_checked.swap(true, Ordering::Relaxed) {
            check_against(home, index)?;
        }
        self.unchecked_searcher(index, home, job)
    }

    /// Fails if the properties ask for something unknown, or for something that the index lacks.
    pub(crate) fn unchecked_searcher(&self, index: &Index, home: &Home, job: SearchJob) -> Result<Searcher> {
        let mut home = home.with_properties(home.properties.sharing_reads());
        if home.properties.origin(&keys::MODEL).is_none() {
            default_model_for(index, &mut home.properties)?;
        }
        let properties = &home.properties;
        check_stages(properties)?;
        let mut maker = StageMaker::new(index, self);
        let mut text = String::new();
        let mut end = None;
        if job == SearchJob::Retrieve {
            text = properties.get(&keys::PIPELINE);
            end = properties.get(&keys::END).map(|last| last.saturating_add(1));
        }
        if text.is_empty()
            && job != SearchJob::Rewrite
            && let Some(model) = VectorModel::named(&properties.model())
        {
            text = model.usual_pipeline(properties, job == SearchJob::Rescore)?;
        }
        let mut usual = None;
        let mut pipeline = if text.is_empty() {
            usual.insert(UsualStages::read(&mut maker, properties, job)?).pipeline(properties, job, end)
        } else {
            pipeline::read(&text, &mut maker, &home, end, job == SearchJob::Rescore)?
        };
        let added = if job == SearchJob::Rewrite { Vec::new() } else { reranking::added_stages(properties) };
        for name in &added {
            reranking::add(name, &mut maker, &home, &mut pipeline)?;
        }
        let is_anserini = properties.get(&keys::PRESET) == Preset::Anserini;
        if job == SearchJob::Retrieve {
            // Where every search has a depth of its own, the general one is left to cut the final ranking.
            let is_depth_idle = end.is_none() && !properties.used().contains_key(keys::DEPTH.name);
            if is_depth_idle && properties.origin(&keys::DEPTH) >= Some(Origin::Argument) {
                pipeline.push(Cutoff { start: 0, end: stages::depth(properties) });
            }
            if is_anserini {
                pipeline.push(AnseriniScores);
            }
            add_thinning(index, properties, end, &mut pipeline)?;
        }
        Ok(Searcher {
            index: index.clone(),
            files: self.clone(),
            job,
            allowed_controls: properties.get(&keys::ALLOWED_CONTROLS),
            takes_terms: takes_terms(index, properties)?,
            ignores_common_terms: properties.get(&keys::IGNORE_LOW_IDF),
            merges_stems: is_anserini,
            reranks: !added.is_empty(),
            uses_vectors: maker.uses_vectors,
            pipeline,
            usual,
            runs: maker.runs,
            judgments: maker.judgments,
            home: Arc::new(home),
        })
    }
}

/// Adds what `end`, `ignore.identical.ids`, `scope`, `site` and `start` ask for, in that order.
fn add_thinning(index: &Index, properties: &Properties, end: Option<usize>, pipeline: &mut Pipeline) -> Result<()> {
    let start = properties.get(&keys::START);
    if let Some(end) = end {
        if end <= start {
            return Err(Error::invalid("the control end is before start; both are ranks, counted from 0"));
        }
        pipeline.push(Cutoff { start: 0, end });
    }
    if properties.get(&keys::IGNORE_IDENTICAL_IDS) {
        pipeline.push(WithoutTopic(index.clone()));
    }
    if let Some(filter) = SiteFilter::new(index, properties.get(&keys::SCOPE), &properties.get(&keys::SITE))? {
        pipeline.push(filter);
    }
    if start > 0 {
        pipeline.push(Cutoff { start, end: usize::MAX });
    }
    Ok(())
}

/// A searcher that retrieves as a home asks.
pub(crate) fn searcher(index: &Index, home: &Home) -> Result<Searcher> {
    SearchFiles::default().searcher(index, home, SearchJob::Retrieve)
}

impl Searcher {
    /// `properties` are names and values, such as `("wmodel", "PL2")` and `("qe", "on")`. No properties file is read.
    ///
    /// One that is unknown, or that would have no effect, is an error.
    pub fn new(index: &Index, properties: &[(&str, &str)]) -> Result<Self> {
        let home = Home::new("".as_ref(), Properties::of_controls(properties)?);
        let searcher = searcher(index, &home)?;
        home.properties.check_applied()?;
        Ok(searcher)
    }

    /// The stage that adds the features which its properties list.
    pub(crate) fn features(&self) -> Result<Features> {
        stages::features(&mut StageMaker::new(&self.index, &self.files), &self.home)
    }

    /// Its feedback, unless the property `pipeline` names its stages.
    pub(crate) fn feedback(&self) -> Option<&Expand> {
        self.usual.as_ref()?.expand.as_ref()
    }

    /// Whether the model alone decides the ranking.
    pub(crate) fn is_plain(&self) -> bool {
        let has_prior = self.usual.as_ref().is_none_or(|usual| usual.ranker.prior.is_some());
        self.pipeline.len() == 1 && !has_prior && !self.ignores_common_terms && !self.takes_terms
    }

    /// Fails if a topic's query could not be run, without running it.
    pub(crate) fn check(&self, topic: &Topic) -> Result<()> {
        self.read_query(&mut Ranking::new(topic.clone())).map(drop)
    }

    /// A topic's query, before any stage has changed it.
    pub(crate) fn query_of(&self, topic: &Topic) -> Result<Arc<Query>> {
        let mut ranking = Ranking::new(topic.clone());
        self.read_query(&mut ranking)?;
        ranking.shared_query(&self.index)
    }

    /// Fails if the runs or the judgments that it draws on have nothing to do with these topics.
    pub(crate) fn check_topics(&self, ids: &[&str]) -> Result<()> {
        for judgments in &self.judgments {
            judgments.check_topics(ids)?;
        }
        self.runs.iter().try_for_each(|run| run.check_topics(ids))
    }

    /// Gives a ranking its topic's query. If that sets controls, returns the searcher that they ask for.
    fn read_query(&self, ranking: &mut Ranking) -> Result<Option<Self>> {
        let index = &self.index;
        if ranking.keeps_query_for(index) {
            ranking.query(index)?.ignores_common_terms |= self.ignores_common_terms;
            return Ok(None);
        }
        let Topic { text, syntax, .. } = &ranking.topic;
        let mut own = None;
        let mut query = if *syntax == Syntax::Solr {
            Query::parse(index, text, *syntax)?
        } else {
            let mut parsed =
                ParsedQuery::parse(text, *syntax, &index.schema().analysis.tokeniser, &self.allowed_controls)?;
            if !parsed.controls.is_empty() {
                own = Some(self.with_controls(&parsed.controls)?);
            }
            parsed.is_analysed |= own.as_ref().unwrap_or(self).takes_terms;
            Query::of_parsed(index, parsed)?
        };
        let searcher = own.as_ref().unwrap_or(self);
        query.ignores_common_terms = searcher.ignores_common_terms;
        if searcher.merges_stems && *syntax == Syntax::Plain {
            query.entries = merge_repeats(query.entries);
        }
        for name in query.entries.iter().filter_map(|entry| entry.model.as_ref()) {
            if !query.models.contains_key(name) {
                refuse_formula_file(name)?;
                query.models.insert(Arc::clone(name), model_for(name, &searcher.home.properties, index)?);
            }
        }
        ranking.set_query(index, query);
        Ok(own)
    }

    /// A control that would have no effect is an error.
    fn with_controls(&self, controls: &[(String, String)]) -> Result<Self> {
        let mut home = self.home.with_properties(self.home.properties.unread());
        for (name, value) in controls {
            refuse_formula_file(value)?;
            home.properties.set(name, value, Origin::Control)?;
        }
        let own = self.files.unchecked_searcher(&self.index, &home, self.job)?;
        home.properties.check_read(controls.iter().map(|(name, _)| name.as_str()))?;
        Ok(own)
    }

    /// Like [`Stage::apply_first`], finding only the documents that meet a condition, if there is one.
    pub(crate) fn apply_within(
        &self,
        mut ranking: Ranking,
        count: usize,
        within: Option<Condition>,
    ) -> Result<Ranking> {
        let own = self.read_query(&mut ranking)?;
        let searcher = own.as_ref().unwrap_or(self);
        if let Some(condition) = within {
            ranking.query(&self.index)?.restrict(condition);
        }
        if let (SearchJob::Rewrite, Some(usual)) = (searcher.job, &searcher.usual) {
            ranking.credit(&usual.ranker)?;
        }
        searcher.pipeline.apply_first(ranking, count)
    }

    /// The score of each of some documents of `texts`, by the statistics of its own index.
    pub(crate) fn score_texts(&self, topic: &Topic, texts: &Index, docs: &[DocId]) -> Result<Vec<f64>> {
        let mut ranking = Ranking::new(topic.clone());
        let own = self.read_query(&mut ranking)?;
        let Some(usual) =
            own.as_ref().unwrap_or(self).usual.as_ref().filter(|usual| usual.expand.is_none() && !self.reranks)
        else {
            return Err(Error::invalid(
                "feedback, dense vectors and re-rankers cannot apply to a text that is not in the index",
            ));
        };
        let query = usual.rewriting.apply(ranking)?.shared_query(&self.index)?;
        score_texts(&usual.ranker, &usual.modifiers, &query, texts, docs)
    }
}

impl Stage for Searcher {
    fn apply(&self, ranking: Ranking) -> Result<Ranking> {
        self.apply_first(ranking, usize::MAX)
    }

    fn apply_first(&self, ranking: Ranking, count: usize) -> Result<Ranking> {
        self.apply_within(ranking, count, None)
    }

    fn apply_together(&self, mut rankings: Vec<Ranking>, count: usize) -> Result<Vec<Ranking>> {
        let has_controls = |ranking: &Ranking| self.read_query(&mut ranking.clone()).map_or(true, |own| own.is_some());
        if self.job == SearchJob::Rewrite || self.topics_at_once() == 1 || rankings.iter().any(has_controls) {
            return rankings.into_iter().map(|ranking| self.apply_first(ranking, count)).collect();
        }
        for ranking in &mut rankings {
            self.read_query(ranking)?;
        }
        self.pipeline.apply_together(rankings, count)
    }

    fn topics_at_once(&self) -> usize {
        self.pipeline.topics_at_once()
    }
}
