//! The search page. It has no script and no outside asset.

use std::fmt::Write;
use std::time::Instant;

use htmlize::escape_all_quotes as escape;

use super::Server;
use super::request::{Failure, Outcome, Parameters, Reply, Request};
use crate::config::{Home, keys};
use crate::error::{Result, excerpt};
use crate::index::{DocId, Index};
use crate::query::{Entry, Query, Syntax};
use crate::rank::{Explanation, Hit, snippet};
use crate::select::document_texts;

const PAGE_SIZE: usize = 10;
/// Snippets are sought in so many bytes of a text.
const SNIPPET_BYTES: usize = 100_000;

#[rustfmt::skip]
const OFFERED_MODELS: [&str; 25] = [
    "DPH", "BM25", "PL2", "DirichletLM", "TF_IDF", "BB2", "BM25+", "DFIC", "DFIZ", "DFR_BM25", "DFRee", "DFReeKLIM", "DLH", "DLH13",
    "Hiemstra_LM", "IFB2", "InB2", "InL2", "In_expB2", "In_expC2", "Js_KLs", "LGD", "LemurTF_IDF", "LuceneBM25", "XSqrA_M",
];

struct PageView<'a> {
    server: &'a Server,
    index: &'a Index,
    home: Home,
    parameters: &'a Parameters,
    query: &'a str,
}

type ShownFields = Vec<(String, String)>;

/// A document's title, if it has one, and its other fields.
fn titled(index: &Index, doc: DocId) -> Result<(Option<String>, ShownFields)> {
    let mut fields = document_texts(index, doc)?;
    fields.retain(|(name, text)| name != "id" && !name.starts_with('_') && !text.trim().is_empty());
    let is_title =
        |name: &str| ["title", "headline"].contains(&&*name.split('_').next().unwrap_or(name).to_lowercase());
    let title = fields.iter().position(|field| is_title(&field.0)).map(|place| fields.remove(place).1);
    Ok((title, fields))
}

fn explanation_table(explanation: &Explanation) -> String {
    let mut rows = String::new();
    for part in &explanation.entries {
        let (df, cf) = part.statistics.as_ref().map_or((0.0, 0.0), |statistics| (statistics.df, statistics.cf));
        let term = escape(part.entry.operator.to_string());
        let weight = part.entry.weight;
        let _ = write!(
            rows,
            "<tr><td>{term}<td>{weight:.3}<td>{}<td>{}<td>{df}<td>{cf}<td>{:.4}",
            part.tf, part.length, part.score
        );
    }
    for (name, score) in
        [("Prior", explanation.prior), ("Proximity", explanation.proximity), ("Total", Some(explanation.total))]
    {
        rows.extend(score.map(|score| format!("<tr><th colspan=6>{name}<th>{score:.4}")));
    }
    format!(
        "<table><tr><th>Term<th>Weight<th>In document<th>Length<th>Documents<th>In collection<th>Score{rows}</table>"
    )
}

impl PageView<'_> {
    /// A link that keeps the query, the model and its parameters.
    fn link(&self, path: &str, name: &str, value: &str) -> String {
        let kept = self.parameters.iter().filter(|pair| pair.0 != "page" && pair.0 != "docno");
        let query =
            form_urlencoded::Serializer::new(String::new()).extend_pairs(kept).append_pair(name, value).finish();
        escape(format!("{path}?{query}")).into()
    }

    fn parsed(&self) -> Query {
        Query::new(self.query, if self.home.properties.get(&keys::MATCHOP) { Syntax::Matchop } else { Syntax::Classic })
    }

    fn item(&self, entries: &[Entry], hit: &Hit) -> Result<String> {
        let (docno, (title, fields)) = (self.index.docno(hit.doc)?, titled(self.index, hit.doc)?);
        let snippets = fields
            .iter()
            .map(|(_, text)| snippet(self.index.analyzer(), entries, &text[..text.floor_char_boundary(SNIPPET_BYTES)]));
        let merit = |pieces: &Vec<(&str, bool)>| {
            (pieces.iter().filter(|piece| piece.1).count(), pieces.iter().map(|piece| piece.0.len()).sum::<usize>())
        };
        let marked = |pieces: Vec<(&str, bool)>| -> String {
            pieces
                .into_iter()
                .map(
                    |(text, is_match)| {
                        if is_match { format!("<mark>{}</mark>", escape(text)) } else { escape(text).into() }
                    },
                )
                .collect()
        };
        let heading = title
            .map_or_else(|| escape(&docno).into(), |title| marked(snippet(self.index.analyzer(), entries, &title)));
        let link = self.link("document", "docno", &docno);
        let text = snippets.max_by_key(merit).map(marked).unwrap_or_default();
        Ok(format!(
            "<li><h2><a href=\"{link}\">{heading}</a></h2><p>{text}</p><small>{} · score {:.4}</small>",
            escape(&docno),
            hit.score
        ))
    }

    fn results(&self) -> Outcome<String> {
        if self.query.is_empty() {
            let syntax = "Try words, <code>+required</code>, <code>-excluded</code>, <code>word^2</code> or a <code>\"phrase\"</code>";
            return Ok(format!("<p class=note>{} documents. {syntax}.</p>", self.index.documents()));
        }
        let started = Instant::now();
        let searcher = self.server.searcher(self.index, &self.home)?;
        let answer = searcher.answer(&self.parsed())?;
        self.home.properties.check_applied()?;
        let count = answer.hits.len();
        let time = started.elapsed().as_secs_f64() * 1e3;
        if count == 0 {
            return Ok("<p class=note>No document matches.</p>".into());
        }
        let page = self.parameters.number("page", 1, u32::MAX as usize)?.clamp(1, count.div_ceil(PAGE_SIZE));
        let first = (page - 1) * PAGE_SIZE + 1;
        let last = count.min(page * PAGE_SIZE);
        let items = answer.hits[first - 1..last]
            .iter()
            .map(|hit| self.item(&answer.entries, hit))
            .collect::<Result<String>>()?;
        let turn = |exists: bool, page: usize, label| match exists {
            true => format!("<a href=\"{}\">{label}</a>", self.link("./", "page", &page.to_string())),
            false => "<span></span>".into(),
        };
        let back = turn(page > 1, page - 1, "Previous");
        let on = turn(last < count, page + 1, "Next");
        Ok(format!(
            "<p class=note>{first} to {last} of {count} retrieved, in {time:.1} ms</p><ol start={first}>{items}</ol><nav>{back}{on}</nav>"
        ))
    }

    fn document(&self) -> Outcome<String> {
        let docno = self.parameters.one("docno")?.unwrap_or("");
        let doc = self
            .index
            .find(docno)?
            .ok_or_else(|| Failure::new(404, format!("there is no document '{}'", excerpt(docno))))?;
        let (title, fields) = titled(self.index, doc)?;
        let mut out =
            format!("<h1>{}</h1><dl><dt>docno<dd>{}", escape(title.as_deref().unwrap_or(docno)), escape(docno));
        out.extend(fields.iter().map(|(name, text)| format!("<dt>{}<dd>{}", escape(name), escape(text))));
        out += if fields.is_empty() {
            "</dl><p class=note>Its text is not stored. To see it here, index with --store-text.</p>"
        } else {
            "</dl>"
        };
        if !self.query.is_empty() {
            let explanation = self.server.searcher(self.index, &self.home)?.explain(&self.parsed(), doc)?;
            self.home.properties.check_applied()?;
            let rank = explanation.rank.map_or("not retrieved".into(), |rank| format!("rank {}", rank + 1));
            let _ = write!(
                out,
                "<h2>Its score under {}: {rank}</h2>{}",
                escape(self.home.properties.get(&keys::MODEL)),
                explanation_table(&explanation)
            );
        }
        Ok(out)
    }
}

pub(super) fn answer(server: &Server, Request { parameters, .. }: &Request, path: &str) -> Reply {
    let index = &server.latest.get();
    let query = parameters.all("q").next().unwrap_or("").trim();
    let mut model = server.home.clone().properties.get(&keys::MODEL);
    let content = server.home_for(index, parameters).map_err(Failure::from).and_then(|home| {
        model = home.properties.get(&keys::MODEL);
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
        Err(Failure { status, message }) => (status, format!("<p role=alert>{}</p>", escape(message))),
    };
    let mut models = Vec::from(OFFERED_MODELS);
    models.extend(["BM25F", "PL2F"].into_iter().filter(|_| !index.schema().fields.is_empty()));
    models.extend(Some(&*model).filter(|model| !models.contains(model)));
    let option =
        |name: &&str| format!("<option{}>{}</option>", if *name == model { " selected" } else { "" }, escape(*name));
    let options: String = models.iter().map(option).collect();
    let query = escape(query);
    let (title, focus) =
        if query.is_empty() { ("Patterdale".into(), " autofocus") } else { (format!("{query} · Patterdale"), "") };
    let body = format!(
        "<!doctype html>\n<html lang=en><meta charset=utf-8><meta name=viewport content=\"width=device-width\">\
         <title>{title}</title><style>{}</style>\n<header><a href=\"./\">Patterdale</a><form action=\"./\" role=search>\
         <input type=search name=q aria-label=Query value=\"{query}\"{focus}><select name=wmodel aria-label=Model>{options}</select>\
         <button>Search</button></form></header>\n<main>{content}</main>\n",
        include_str!("page.css")
    );
    Reply { status, content_type: "text/html; charset=utf-8", body }
}
