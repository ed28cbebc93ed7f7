//! `list`: the models, stages, measures and languages that this program has.

use clap::{Args, ValueEnum};

use super::console::Console;
use super::{Context, definition};
use crate::analysis::{Analysis, LANGUAGES};
use crate::error::Result;
use crate::eval::{listed_measures, trec_measure_names};
use crate::terrier::{self, ListedPart};

/// Lines are wrapped at this width.
const WIDTH: usize = 100;
/// Where the second column starts.
const INDENT: usize = 20;

#[derive(Clone, Copy, ValueEnum)]
enum ListSubject {
    /// Weighting models, for -w
    Models,
    /// Query expansion and the other stages, for --pipeline
    Stages,
    /// Evaluation measures, for --measure
    Measures,
    /// Languages, for --language
    Languages,
}

#[derive(Args)]
pub(super) struct ListParts {
    /// What to list [default: all four]
    subject: Option<ListSubject>,
    /// Set a property, such as terrier.home
    #[arg(short = 'D', value_name = "NAME=VALUE", value_parser = definition)]
    definitions: Vec<(String, String)>,
}

impl ListParts {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let home = context.bare_home(&self.definitions)?.load()?;
        let subjects = self.subject.as_ref().map_or(ListSubject::value_variants(), std::slice::from_ref);
        let out = &mut context.out;
        for (number, subject) in subjects.iter().enumerate() {
            if number > 0 {
                out.line("")?;
            }
            match subject {
                ListSubject::Models => print_parts(MODELS, &terrier::listed_models(&home.properties), out)?,
                ListSubject::Stages => print_parts(STAGES, &terrier::listed_stages(), out)?,
                ListSubject::Measures => print_measures(out)?,
                ListSubject::Languages => print_languages(out)?,
            }
        }
        Ok(())
    }
}

const MODELS: &str = "\
Weighting models, each with its parameters at their defaults. The default model is DPH.
Choose one with -w, and set its parameters with -c:   -w BM25 -c 'bm25.k_1=0.9;bm25.b=0.4'
`patterdale properties NAME` says what a parameter does.
";

const STAGES: &str = "\
Stages, each with its parameters at their defaults. Any model but SDM and FDM is a stage too.
Join them with >>:   --pipeline 'BM25 >> RM3 >> BM25' -c expansion.terms=20
An expansion model also works without a pipeline:   -w BM25 -q -c qemodel=RM3
`patterdale properties NAME` says what a parameter does.
";

const MEASURES: &str = "\
Measures, each with its options at their defaults.
Write one as NAME(option=value)@k:   --measure 'nDCG@10,R(rel=2)@1000'
Those shown with @ need a cut-off, and the others may have one. rel is the lowest grade that counts
as relevant, and judged_only=true first takes unjudged documents out of the ranking.
";

const LANGUAGES_HEADING: &str = "\
Languages, each with the steps that its words go through after tokenising.
Choose one by its code or its name, when you index:   batchindexing --language de
With none, the steps are an English stop list and PorterStemmer.
";

/// Prints a name, and beside it some paragraphs.
fn print_row(name: &str, paragraphs: &[&str], out: &mut Console) -> Result<()> {
    let mut line = format!("  {name}");
    if line.chars().count() + 2 > INDENT {
        out.line(std::mem::take(&mut line))?;
    }
    for paragraph in paragraphs.iter().filter(|paragraph| !paragraph.is_empty()) {
        line = format!("{line:0$}", INDENT - 1);
        for word in paragraph.split_whitespace() {
            let width = line.chars().count();
            if width >= INDENT && width + 1 + word.chars().count() > WIDTH {
                out.line(std::mem::replace(&mut line, " ".repeat(INDENT - 1)))?;
            }
            line += " ";
            line += word;
        }
        out.line(std::mem::take(&mut line))?;
    }
    if line.is_empty() { Ok(()) } else { out.line(line) }
}

fn print_parts(heading: &str, parts: &[ListedPart], out: &mut Console) -> Result<()> {
    out.line(heading)?;
    for part in parts {
        let shown = |(name, default): &(String, String)| match default.as_str() {
            "" => format!("{name}=(unset)"),
            _ => format!("{name}={default}"),
        };
        let parameters: Vec<String> = part.parameters.iter().map(shown).collect();
        print_row(&part.name, &[&part.summary, &parameters.join(", ")], out)?;
    }
    Ok(())
}

fn print_measures(out: &mut Console) -> Result<()> {
    out.line(MEASURES)?;
    for measure in listed_measures() {
        let name = format!("{}{}", measure.name, measure.cut_off);
        let summary = match &measure.other_names[..] {
            [] => measure.summary.into(),
            others => format!("{}. Also written {}", measure.summary, others.join(" or ")),
        };
        print_row(&name, &[&summary, &measure.options.join(", ")], out)?;
    }
    out.line("\ntrec_eval's names work too, with any parameter after a dot, as in ndcg_cut.10:\n")?;
    print_row("", &[&trec_measure_names().join(", ")], out)
}

fn print_languages(out: &mut Console) -> Result<()> {
    out.line(LANGUAGES_HEADING)?;
    for language in LANGUAGES {
        let analysis = Analysis::of_language(language.code)?;
        let described = |filter: &String| match filter.as_str() {
            "Stopwords" if analysis.stopwords.is_empty() => "no stop words".into(),
            "Stopwords" => format!("{} stop words", analysis.stopwords.len()),
            _ => filter.clone(),
        };
        let steps: Vec<String> = analysis.term_filters.iter().map(described).collect();
        print_row(&format!("{}  {}", language.code, language.name), &[&steps.join(", ")], out)?;
    }
    Ok(())
}
