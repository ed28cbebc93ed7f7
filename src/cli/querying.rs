//! `interactive` and `explain`, and the options that they share with `batchretrieval`.

use std::io::{self, IsTerminal};
use std::ops::ControlFlow;

use clap::Args;
use rustyline::error::ReadlineError;

use super::console::{Console, printable};
use super::inspect::{find_document, joined};
use super::options::DepthOption;
use super::{Common, Context, set_flag};
use crate::config::{Home, Origin, keys};
use crate::error::{Error, IoContext, Result, problem};
use crate::experiment::{java_double, show_query};
use crate::index::Index;
use crate::pipeline::{Stage, absence, explain};
use crate::query::Syntax;
use crate::rank::{SnippetPiece, snippet};
use crate::terrier::{self, Searcher};
use crate::topics::Topic;

/// How to rank.
#[derive(Args)]
pub(super) struct RankingOptions {
    /// The weighting model, such as BM25 (see `patterdale list models`) [default: DPH]
    #[arg(short, long, value_name = "MODEL")]
    wmodel: Option<String>,
    /// The model as a formula, such as 'qtf * ln(N / df) * tf / (tf + k1)'. Set its parameters with -c
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    formula: Option<String>,
    /// Use another engine's models, defaults and tie-breaking. The one choice is anserini
    #[arg(long, value_name = "ENGINE")]
    preset: Option<String>,
    /// The stages to run, such as 'BM25 >> RM3 >> BM25' (see `patterdale list stages`)
    #[arg(long, value_name = "STAGES")]
    pipeline: Option<String>,
    /// Set parameters, such as 'bm25.k_1=0.9;bm25.b=0.4'. One that has no effect is an error
    #[arg(short, long, value_name = "LIST")]
    controls: Vec<String>,
    /// Expand queries by pseudo-relevance feedback. Choose the model with -c qemodel=RM3 [default: Bo1]
    #[arg(short, long)]
    queryexpansion: bool,
    #[command(flatten)]
    depth: DepthOption,
    #[command(flatten)]
    neural: NeuralOptions,
    /// Read queries in Terrier's matchop language, as in #1(spring tide)
    #[arg(short, long)]
    matchingql: bool,
    /// Log each query's terms and weights, after stemming and any expansion
    #[arg(long)]
    show_queries: bool,
    #[command(flatten)]
    common: Common,
}

/// The neural models of a search.
#[derive(Args)]
pub(super) struct NeuralOptions {
    /// Re-rank with this cross-encoder: a folder, or a name on Hugging Face
    #[arg(long, value_name = "MODEL")]
    reranker: Option<String>,
    /// How many documents to re-rank [default: 100]
    #[arg(long, value_name = "N")]
    rerank_depth: Option<String>,
    /// The encoder that the index was built with, if it has moved: a folder, or a name on Hugging Face
    #[arg(long, value_name = "MODEL")]
    encoder: Option<String>,
}

impl NeuralOptions {
    pub(super) fn apply(&self, home: &mut Home) -> Result<()> {
        set_flag(home, &keys::RERANKER, self.reranker.as_deref())?;
        set_flag(home, &keys::ENCODER, self.encoder.as_deref())?;
        // As a control, it is an error if nothing re-ranks.
        self.rerank_depth
            .iter()
            .try_for_each(|depth| home.properties.set(keys::RERANK_DEPTH.name, depth, Origin::Control))
    }
}

impl RankingOptions {
    pub(super) fn open(&self, context: &Context) -> Result<(Home, Index)> {
        let (mut home, index) = context.open(&self.common)?;
        crate::terrier::default_model_for(&index, &mut home.properties)?;
        set_flag(&mut home, &keys::MODEL, self.wmodel.as_deref())?;
        if self.formula.as_ref().is_some_and(|text| text.trim().is_empty()) {
            return Err(Error::invalid("the formula is empty; write one such as 'qtf * tf'"));
        }
        set_flag(&mut home, &keys::FORMULA, self.formula.as_deref())?;
        set_flag(&mut home, &keys::PRESET, self.preset.as_deref())?;
        self.neural.apply(&mut home)?;
        set_flag(&mut home, &keys::PIPELINE, self.pipeline.as_deref())?;
        for (key, given) in [
            (&keys::EXPAND, self.queryexpansion),
            (&keys::MATCHOP, self.matchingql),
            (&keys::SHOW_QUERIES, self.show_queries),
        ] {
            set_flag(&mut home, key, given.then_some("true"))?;
        }
        for controls in &self.controls {
            home.properties.set_controls(controls, Origin::Control)?;
        }
        self.depth.apply(&mut home)?;
        Ok((home, index))
    }
}

fn syntax(home: &Home, otherwise: Syntax) -> Syntax {
    if home.properties.get(&keys::MATCHOP) { Syntax::Matchop } else { otherwise }
}

#[derive(Args)]
pub(super) struct Interactive {
    /// Show snippets of stored text even when the output is not a terminal
    #[arg(long)]
    snippets: bool,
    /// One query. Without it, queries are read until `quit`, `exit` or the end of input
    query: Vec<String>,
    #[command(flatten)]
    ranking: RankingOptions,
}

struct Shell<'a> {
    index: &'a Index,
    searcher: Searcher,
    syntax: Syntax,
    rows: usize,
    show_queries: bool,
    /// What goes before and after a match, if snippets are shown.
    marks: Option<[&'static str; 2]>,
    out: &'a mut Console,
}

impl Interactive {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let (mut home, index) = self.ranking.open(context)?;
        let on_terminal = io::stdout().is_terminal();
        let own_model = home.properties.get(&keys::INTERACTIVE_MODEL);
        set_flag(
            &mut home,
            &keys::MODEL,
            Some(&*own_model)
                .filter(|model| !model.is_empty() && self.ranking.wmodel.is_none() && self.ranking.formula.is_none()),
        )?;
        let has_text = !index.schema().stored.is_empty();
        let cure = index.rebuild_advice(|schema| schema.stored.push("text".into()));
        match (has_text, self.snippets) {
            (false, true) => {
                return Err(Error::invalid(problem!["snippets need stored text, which the index lacks; ", cure]));
            }
            (false, false) if on_terminal => {
                log::info!("{}", problem!["there is no stored text to show; ", cure].reported())
            }
            _ => {}
        }
        // A depth that is asked for is also shown.
        if self.ranking.depth.depth.is_some()
            && home.properties.origin(&keys::INTERACTIVE_LENGTH) < Some(Origin::Argument)
        {
            set_flag(&mut home, &keys::INTERACTIVE_LENGTH, Some("0"))?;
        }
        let rows = home.properties.get(&keys::INTERACTIVE_LENGTH).unwrap_or(if on_terminal { 10 } else { 0 });
        let is_bold = on_terminal && std::env::var_os("NO_COLOR").is_none();
        let mut shell = Shell {
            index: &index,
            searcher: terrier::searcher(&index, &home)?,
            syntax: syntax(&home, Syntax::Classic),
            rows: if rows == 0 { usize::MAX } else { rows },
            show_queries: home.properties.get(&keys::SHOW_QUERIES),
            marks: (has_text && (on_terminal || self.snippets)).then_some(if is_bold {
                ["\x1b[1;33m", "\x1b[0m"]
            } else {
                ["**", "**"]
            }),
            out: &mut context.out,
        };
        home.properties.check_applied()?;
        match (self.query.is_empty(), io::stdin().is_terminal()) {
            (false, _) => shell.answer(&self.query.join(" ")),
            (true, true) => shell.converse(&home),
            (true, false) => shell.read_lines(),
        }
    }
}

impl Shell<'_> {
    fn answer(&mut self, text: &str) -> Result<()> {
        let mut ranking = self.searcher.rank(&Topic::unnamed(text, self.syntax.unless_rewritten(text)))?;
        let query = ranking.shared_query(self.index)?;
        let hits = ranking.hits(self.index)?;
        if self.show_queries {
            show_query("interactive", &query);
        }
        if hits.is_empty() {
            log::info!("no results");
        }
        for (rank, hit) in hits.iter().take(self.rows).enumerate() {
            self.out.line(format_args!("{rank} {} {}", self.index.docno(hit.doc)?, java_double(hit.score)))?;
            let Some([before, after]) = self.marks else { continue };
            for (key, value) in self
                .index
                .schema()
                .stored
                .iter()
                .zip(self.index.stored(hit.doc)?)
                .filter(|(_, value)| !value.is_empty())
            {
                let mut marked = String::new();
                for SnippetPiece { text, is_match } in snippet(self.index.analyzer(), &query, &value) {
                    marked += &if is_match { format!("{before}{text}{after}") } else { printable(text) };
                }
                self.out.line(format_args!("    {key}: {marked}"))?;
            }
        }
        self.out.flush()
    }

    /// A bad query is reported, and the next one read. Continues with whether it was answered.
    fn take(&mut self, line: &str) -> Result<ControlFlow<(), bool>> {
        match line.trim() {
            "quit" | "exit" => Ok(ControlFlow::Break(())),
            "" => Ok(ControlFlow::Continue(true)),
            text => match self.answer(text) {
                Err(error) if error.is_bad_request() => {
                    log::error!("{}", error.reported());
                    Ok(ControlFlow::Continue(false))
                }
                outcome => outcome.map(|()| ControlFlow::Continue(true)),
            },
        }
    }

    fn read_lines(&mut self) -> Result<()> {
        let mut failures = 0;
        for line in io::stdin().lines() {
            let ControlFlow::Continue(answered) = self.take(&line.failed_to("read", "standard input")?)? else { break };
            failures += usize::from(!answered);
        }
        if failures == 0 { Ok(()) } else { Err(Error::invalid(format!("{failures} query(s) could not be run"))) }
    }

    fn converse(&mut self, home: &Home) -> Result<()> {
        let prompt = if self.syntax == Syntax::Matchop { "matchop query> " } else { "terrier query> " };
        let mut editor = rustyline::DefaultEditor::new().map_err(|cause| Error::invalid(cause.to_string()))?;
        let history = home.in_var(".history");
        // A home that cannot be written to only loses its history.
        let _ = editor.load_history(&history);
        loop {
            let line = match editor.readline(prompt) {
                Err(ReadlineError::Interrupted) => continue,
                Err(ReadlineError::Eof) => return Ok(()),
                line => line.map_err(|cause| Error::invalid(cause.to_string()))?,
            };
            let _ = editor.add_history_entry(&line).and_then(|_| editor.append_history(&history));
            if self.take(&line)?.is_break() {
                return Ok(());
            }
        }
    }
}

#[derive(Args)]
pub(super) struct Explain {
    /// Read operators in the query, such as +word and "a phrase" [default: it is plain text]
    #[arg(short, long)]
    singleline: bool,
    /// The document
    docno: String,
    /// The query
    #[arg(required = true)]
    query: Vec<String>,
    #[command(flatten)]
    ranking: RankingOptions,
}

impl Explain {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let (home, index) = self.ranking.open(context)?;
        let doc = find_document(&index, &self.docno)?;
        let searcher = terrier::searcher(&index, &home)?;
        let text = self.query.join(" ");
        let syntax = syntax(&home, if self.singleline { Syntax::Classic } else { Syntax::Plain });
        let mut ranking = searcher.rank(&Topic::unnamed(&text, syntax.unless_rewritten(&text)))?;
        let explanation = explain(&index, &mut ranking, doc)?;
        let lengths = index.lengths(doc)?;
        let out = &mut context.out;
        let show_queries = home.properties.get(&keys::SHOW_QUERIES);
        home.properties.check_applied()?;
        if show_queries {
            show_query("explain", &*ranking.shared_query(&index)?);
        }

        let parameters: String =
            home.properties.used_parameters().map(|(name, value)| format!(" {name}={value}")).collect();
        match home.properties.get(&keys::PIPELINE).as_str() {
            "" => out.line(format_args!("model: {}{parameters}", home.properties.model()))?,
            stages => out.line(format_args!("pipeline: {stages};{parameters}"))?,
        }
        let documents = index.documents();
        let tokens = index.tokens();
        out.line(format_args!(
            "collection: {documents} documents, {tokens} tokens, mean length {}",
            index.mean_length()
        ))?;
        out.line(format_args!("document: {}, docid {doc}, length {}", self.docno, lengths[0]))?;
        for (field, name) in index.schema().fields.iter().enumerate() {
            out.line(format_args!(
                "field {field}: {name}, length {}, mean length {}",
                lengths[1 + field],
                index.field_tokens(field) as f64 / documents as f64
            ))?;
        }
        let width = explanation
            .entries
            .iter()
            .map(|row| row.entry.operator.to_string().chars().count() + 1)
            .fold(10, usize::max)
            .min(50);
        let mut row = |cells: [&str; 7]| {
            let [entry, weight, tf, length, df, cf, score] = cells;
            out.line(format_args!("{entry:width$} {weight:>8} {tf:>8} {length:>7} {df:>9} {cf:>10}  {score}"))
        };
        let is_formula = terrier::formula_of(&home.properties)?.is_some();
        row(["entry", if is_formula { "qtf" } else { "weight" }, "tf", "length", "df", "cf", "score"])?;
        for part in &explanation.entries {
            let name = printable(&format!("{}{}", part.entry.requirement.sign(), part.entry.operator));
            let Some(term) = part.statistics else {
                row([&name, "", "", "", "0", "0", "not in the index"])?;
                continue;
            };
            let tf = if part.field_tfs.is_empty() {
                part.tf.to_string()
            } else {
                format!("{}[{}]", part.tf, joined(&part.field_tfs))
            };
            let score = java_double(part.score)
                + &part.entry.model.as_ref().map(|model| format!(" by {model}")).unwrap_or_default();
            row([
                &name,
                &format!("{:.4}", if is_formula { term.raw_weight } else { term.weight }),
                &tf,
                &part.length.to_string(),
                &format!("{}{}", term.df, part.frequencies.mark()),
                &format!("{}{}", term.cf, part.frequencies.mark()),
                &score,
            ])?;
        }
        for (name, value) in explanation.summary() {
            row([name, "", "", "", "", "", &java_double(value)])?;
        }
        for note in explanation.frequency_notes() {
            out.line(note)?;
        }
        if let Some(absence) = absence(&index, &mut ranking, doc)? {
            out.line(format_args!("not retrieved: {}", absence.reason(0)))?;
        }
        explanation.rank.map_or(Ok(()), |rank| out.line(format_args!("rank: {rank}")))
    }
}
