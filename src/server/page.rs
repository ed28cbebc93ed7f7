//! The search page. It has no script and no outside asset.

mod markup;

use std::time::Instant;

use markup::{Paging, SearchForm, ShownDocument, ShownHit};
use maud::Markup;

use super::ServedIndex;
use super::request::{Failure, Outcome, Parameters, Reply, Request};
use crate::config::{Home, keys};
use crate::error::{Result, excerpt};
use crate::index::{DocId, Index, document_texts};
use crate::pipeline::{Ranking, Stage, explain};
use crate::query::{Query, Syntax};
use crate::rank::{Hit, SnippetPiece, snippet};
use crate::terrier;
use crate::topics::Topic;

const PAGE_SIZE: usize = 10;
/// Snippets are sought in so many bytes of a text.
const SNIPPET_BYTES: usize = 100_000;

#[rustfmt::skip]
const OFFERED_MODELS: [&str; 26] = [
    "DPH", "BM25", "PL2", "DirichletLM", "TF_IDF", "BB2", "BM25+", "DFIC", "DFIZ", "DFR_BM25", "DFRee", "DFReeKLIM", "DLH", "DLH13",
    "Hiemstra_LM", "IFB2", "InB2", "InL2", "In_expB2", "In_expC2", "Js_KLs", "LGD", "LemurTF_IDF", "LuceneBM25", "SolrBM25", "XSqrA_M",
];

struct PageView<'a> {
    server: &'a ServedIndex,
    index: &'a Index,
    home: Home,
    parameters: &'a Parameters,
    query: &'a str,
}

fn is_title(name: &str) -> bool {
    let first_word = name.split('_').next().unwrap_or(name).to_lowercase();
    first_word == "title" || first_word == "headline"
}

fn shown_document(index: &Index, doc: DocId) -> Result<ShownDocument> {
    let mut fields = document_texts(index, doc)?;
    fields.retain(|(name, text)| name != "id" && !name.starts_with('_') && !text.trim().is_empty());
    let mut title = None;
    if let Some(place) = fields.iter().position(|(name, _)| is_title(name)) {
        let (_, text) = fields.remove(place);
        title = Some(text);
    }
    Ok(ShownDocument { title, fields })
}

/// The snippet with the most matches is the best, and of those the longest.
fn merit(pieces: &[SnippetPiece]) -> (usize, usize) {
    let matches = pieces.iter().filter(|piece| piece.is_match).count();
    let length = pieces.iter().map(|piece| piece.text.len()).sum();
    (matches, length)
}

fn offered_models<'a>(index: &Index, chosen: &'a str) -> Vec<&'a str> {
    let mut models = Vec::from(OFFERED_MODELS);
    if !index.schema().fields.is_empty() {
        models.extend(["BM25F", "PL2F"]);
    }
    if index.schema().dense.as_ref().is_some_and(|dense| dense.encoder.is_some()) {
        models.extend(terrier::DENSE_MODELS);
    }
    models.extend(terrier::registered_models());
    if !models.contains(&chosen) {
        models.push(chosen);
    }
    models
}

impl PageView<'_> {
    /// A link that keeps the query, the model and its parameters.
    fn link(&self, path: &str, name: &str, value: &str) -> String {
        let kept = self.parameters.iter().filter(|&(name, _)| name != "page" && name != "docno");
        let query =
            form_urlencoded::Serializer::new(String::new()).extend_pairs(kept).append_pair(name, value).finish();
        format!("{path}?{query}")
    }

    fn ranking(&self) -> Result<Ranking> {
        let syntax = if self.home.properties.get(&keys::MATCHOP) { Syntax::Matchop } else { Syntax::Classic };
        let ranking = self.server.searcher(self.index, &self.home)?.rank(&Topic::unnamed(self.query, syntax))?;
        self.home.properties.check_applied()?;
        Ok(ranking)
    }

    fn item(&self, query: &Query, hit: &Hit) -> Result<Markup> {
        let analyzer = self.index.analyzer();
        let docno = self.index.docno(hit.doc)?;
        let document = shown_document(self.index, hit.doc)?;
        let starts = document.fields.iter().map(|(_, text)| &text[..text.floor_char_boundary(SNIPPET_BYTES)]);
        let snippets = starts.map(|text| snippet(analyzer, query, text));
        Ok(markup::hit(&ShownHit {
            docno: &docno,
            score: hit.score,
            link: self.link("document", "docno", &docno),
            title: document.title.as_deref().map(|title| snippet(analyzer, query, title)),
            snippet: snippets.max_by_key(|pieces| merit(pieces)).unwrap_or_default(),
        }))
    }

    fn results(&self) -> Outcome<Markup> {
        if self.query.is_empty() {
            return Ok(markup::welcome(self.index.documents()));
        }
        let started = Instant::now();
        let mut ranking = self.ranking()?;
        let query = ranking.shared_query(self.index)?;
        let hits = ranking.hits(self.index)?;
        let count = hits.len();
        let milliseconds = started.elapsed().as_secs_f64() * 1e3;
        if count == 0 {
            return Ok(markup::no_results());
        }
        let page = self.parameters.number("page", 1, u32::MAX as usize)?.clamp(1, count.div_ceil(PAGE_SIZE));
        let first = (page - 1) * PAGE_SIZE + 1;
        let last = count.min(page * PAGE_SIZE);
        let items = hits[first - 1..last].iter().map(|hit| self.item(&query, hit)).collect::<Result<Vec<_>>>()?;
        let link_to = |page: usize| self.link("./", "page", &page.to_string());
        let previous_link = (page > 1).then(|| link_to(page - 1));
        let next_link = (last < count).then(|| link_to(page + 1));
        let paging = Paging { first, last, retrieved: count, previous_link, next_link };
        Ok(markup::results(&items, &paging, milliseconds))
    }

    fn document(&self) -> Outcome<Markup> {
        let docno = self.parameters.one("docno")?.unwrap_or("");
        let doc = self
            .index
            .find(docno)?
            .ok_or_else(|| Failure::new(404, format!("there is no document '{}'", excerpt(docno))))?;
        let document = shown_document(self.index, doc)?;
        let mut scores = None;
        if !self.query.is_empty() {
            let explanation = explain(self.index, &mut self.ranking()?, doc)?;
            scores = Some(markup::explanation(&self.home.properties.system(), &explanation));
        }
        Ok(markup::document(docno, &document, scores))
    }
}

pub(super) fn answer(server: &ServedIndex, Request { parameters, .. }: &Request, path: &str) -> Reply {
    let index = &server.latest.get();
    let query = parameters.all("q").next().unwrap_or("").trim();
    let mut model =
        server.home_for(index, &Parameters::default()).map_or(String::new(), |home| home.properties.model());
    let content = server.home_for(index, parameters).map_err(Failure::from).and_then(|home| {
        model = home.properties.model();
        let view = PageView { server, index, home, parameters, query };
        match path {
            "" => view.results(),
            "/document" => view.document(),
            _ => Err(Failure::new(
                404,
                format!("there is no such page; Solr's protocol is under /solr/{}/", index.location().prefix),
            )),
        }
    });
    let (status, content) = match content {
        Ok(content) => (200, content),
        Err(Failure { status, message }) => (status, markup::alert(&message)),
    };
    // A pipeline that names its own models leaves none to choose.
    let models = if server.takes_model { offered_models(index, &model) } else { Vec::new() };
    let form = SearchForm { query, models, chosen_model: &model };
    let body = markup::page(&form, &content).into_string();
    Reply { status, content_type: "text/html; charset=utf-8", body: body.into() }
}
