//! `indexstats`, `indexutil` and `showdocument`, in Terrier's formats.

use std::fmt::Display;

use clap::{ArgGroup, Args, ValueEnum};

use super::console::{Console, printable};
use super::{Common, Context};
use crate::error::{Error, Result, excerpt};
use crate::index::{DocId, Index, Posting, Term};

pub(super) fn print_statistics(index: &Index, out: &mut Console) -> Result<()> {
    let schema = index.schema();
    out.line("Collection statistics:")?;
    out.line(format_args!("number of indexed documents: {}", index.documents()))?;
    out.line(format_args!("size of vocabulary: {}", index.vocabulary()?))?;
    out.line(format_args!("number of tokens: {}", index.tokens()))?;
    out.line(format_args!("number of postings: {}", index.postings()?))?;
    out.line(format_args!("number of fields: {}", schema.fields.len()))?;
    out.line(format_args!("field names: [{}]", schema.fields.join(", ")))?;
    out.line(format_args!("blocks: {}", schema.positions.is_some()))?;
    let Some(dense) = &schema.dense else { return Ok(()) };
    let similarity = if dense.is_cosine { "cosine" } else { "dot product" };
    let graph = if dense.has_graph { ", with a graph" } else { "" };
    out.line(format_args!("dense vectors: {} dimensions, by {similarity}{graph}", dense.dimensions))?;
    dense.encoder.iter().try_for_each(|encoder| out.line(format_args!("encoder: {encoder}")))
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Structure {
    Lexicon,
    Inverted,
    Direct,
    Document,
    Meta,
}

#[derive(Args)]
#[command(group(ArgGroup::new("what").required(true)))]
pub(super) struct Util {
    /// Every term, with its statistics
    #[arg(long, group = "what")]
    printlex: bool,
    /// Every document's length
    #[arg(long, group = "what")]
    printdocument: bool,
    /// Every document's docno and other metadata
    #[arg(long, group = "what")]
    printmeta: bool,
    /// Every posting list of the inverted index, or of the direct index with -s direct
    #[arg(long, group = "what", alias = "printbitfile")]
    printpostingfile: bool,
    /// The postings of a term, written as it is in the lexicon
    #[arg(long, group = "what", value_name = "TERM")]
    printterm: Option<String>,
    /// One posting of a term
    #[arg(long, group = "what", num_args = 2, value_names = ["TERM", "DOCID"])]
    printposting: Option<Vec<String>>,
    /// Every entry of the structure that -s names [default: document]
    #[arg(long, group = "what")]
    printlist: bool,
    /// One entry of the structure that -s names [default: document]
    #[arg(long, group = "what", value_name = "N")]
    printlistentry: Option<u64>,
    /// Print metadata as Terrier does for JSON, with no quotes around the keys
    #[arg(short, long)]
    json: bool,
    /// The structure to print
    #[arg(short, long)]
    structure: Option<Structure>,
    #[command(flatten)]
    common: Common,
}

impl Util {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let (_, index) = context.open(&self.common)?;
        let mut printer = Printer { index: &index, out: &mut context.out, json: self.json };
        match (&self.printterm, self.printposting.as_deref()) {
            (Some(term), _) => return printer.term(term, None),
            (_, Some([term, doc])) => {
                let doc = doc.parse().map_err(|_| Error::invalid(format!("'{}' is not a docid", excerpt(doc))))?;
                return printer.term(term, Some(DocId(doc)));
            }
            _ => {}
        }
        let structure = match self {
            Self { printlex: true, .. } => Structure::Lexicon,
            Self { printdocument: true, .. } => Structure::Document,
            Self { printmeta: true, .. } => Structure::Meta,
            Self { printpostingfile: true, structure, .. } => structure.unwrap_or(Structure::Inverted),
            Self { structure, .. } => structure.unwrap_or(Structure::Document),
        };
        printer.structure(structure, self.printlistentry)
    }
}

pub(super) fn joined<T: Display>(values: impl IntoIterator<Item = T>) -> String {
    values.into_iter().map(|value| value.to_string()).collect::<Vec<_>>().join(",")
}

pub(super) struct Printer<'a> {
    pub(super) index: &'a Index,
    pub(super) out: &'a mut Console,
    pub(super) json: bool,
}

impl Printer<'_> {
    /// Prints a structure's entries, or just the one numbered `only`.
    pub(super) fn structure(&mut self, structure: Structure, only: Option<u64>) -> Result<()> {
        let index = self.index;
        let by_term = matches!(structure, Structure::Lexicon | Structure::Inverted);
        let count = if by_term { index.vocabulary()? } else { index.documents() };
        let wanted = match only {
            Some(number) if number >= count => {
                return Err(Error::invalid(format!("there is no entry {number}; there are {count}, numbered from 0")));
            }
            Some(number) => number..number + 1,
            None => 0..count,
        };
        if by_term {
            for (number, found) in (0..wanted.end).zip(index.terms()) {
                let (text, term) = found?;
                match structure {
                    _ if number < wanted.start => {}
                    Structure::Lexicon => self.lexicon_entry(number, &text, &term)?,
                    _ => {
                        self.out.text(format_args!("{number} "))?;
                        index.for_each_posting(&term, |posting| self.posting(posting.doc, &posting))?;
                        self.out.line("")?;
                    }
                }
            }
            return Ok(());
        }
        let texts = index.terms().take(if structure == Structure::Direct { usize::MAX } else { 0 });
        let texts = texts.map(|found| Ok(found?.0)).collect::<Result<Vec<_>>>()?;
        wanted.map(DocId).try_for_each(|doc| match structure {
            Structure::Direct => self.direct_entry(doc, &texts),
            Structure::Meta => self.meta_entry(doc),
            _ => self.document_entry(doc),
        })
    }

    fn posting(&mut self, id: impl Display, posting: &Posting) -> Result<()> {
        let detail = self.index.schema().detail();
        let tf = posting.tf;
        let fields = if detail.fields > 0 { format!(",F[{}]", joined(&posting.field_tfs)) } else { String::new() };
        match (detail.fields, detail.positions) {
            (0, false) => self.out.text(format_args!("ID({id}) TF({tf}) ")),
            (_, false) => self.out.text(format_args!("({id},{tf}{fields}) ")),
            (_, true) => self.out.text(format_args!("({id},{tf}{fields},B[{}]) ", joined(&posting.positions))),
        }
    }

    fn term(&mut self, text: &str, only: Option<DocId>) -> Result<()> {
        let index = self.index;
        let term = index.term(text)?.ok_or_else(|| {
            let hint = index
                .analyzer()
                .terms(text)
                .pop()
                .filter(|stem| stem != text)
                .map(|stem| format!("; try '{stem}', as it would be indexed"));
            Error::invalid(format!("the term '{}' is not in the lexicon{}", excerpt(text), hint.unwrap_or_default()))
        })?;
        let mut print = |posting: Posting| self.posting(posting.doc, &posting).and_then(|()| self.out.line(""));
        match only {
            Some(doc) => print(
                index
                    .posting(&term, doc)?
                    .ok_or_else(|| Error::invalid(format!("document {doc} does not hold '{text}'")))?,
            ),
            None => index.for_each_posting(&term, print),
        }
    }

    fn lexicon_entry(&mut self, number: u64, text: &str, term: &Term) -> Result<()> {
        let (segment, offset) = term
            .entries
            .iter()
            .enumerate()
            .find_map(|(segment, info)| Some((segment, info.as_ref()?.extents[0].start)))
            .unwrap_or_default();
        self.out.text(format_args!(
            "{text},term{number} Nt={} TF={} maxTF={} @{{{segment} {offset} 0}}",
            term.df(),
            term.cf(),
            self.index.max_tf(term)?
        ))?;
        match self.index.schema().fields.len() {
            0 => self.out.line(""),
            fields => self.out.line(format_args!(" TFf={}", joined((0..fields).map(|field| term.field_cf(field))))),
        }
    }

    fn document_entry(&mut self, doc: DocId) -> Result<()> {
        let lengths = self.index.lengths(doc)?;
        let fields = if lengths.len() > 1 { format!(" F[{}]", joined(&lengths[1..])) } else { String::new() };
        let terms = self.index.distinct_terms(doc)?.map(|count| format!(" {count}@{{0,0,0}}"));
        self.out.line(format_args!("{doc}: {}{fields}{}", lengths[0], terms.unwrap_or_default()))
    }

    fn meta_entry(&mut self, doc: DocId) -> Result<()> {
        let pairs = metadata(self.index, doc)?.into_iter();
        if !self.json {
            return self.out.line(pairs.map(|(_, value)| printable(&value)).collect::<Vec<_>>().join("\t"));
        }
        let pairs: Vec<_> = pairs.map(|(key, value)| format!("{key}: {}", serde_json::Value::from(value))).collect();
        self.out.line(format_args!("{{ {}}}", pairs.join(", ")))
    }

    fn direct_entry(&mut self, doc: DocId, texts: &[String]) -> Result<()> {
        let postings = self.index.document_postings(doc)?;
        self.out.text(format_args!("{doc} "))?;
        for (text, posting) in postings {
            self.posting(texts.partition_point(|other| *other < text), &posting)?;
        }
        self.out.line("")
    }
}

/// A document's docno and stored values, each with its key.
fn metadata(index: &Index, doc: DocId) -> Result<Vec<(&str, String)>> {
    let stored = index.schema().stored.iter().map(String::as_str).zip(index.stored(doc)?);
    Ok([("docno", index.docno(doc)?)].into_iter().chain(stored).collect())
}

pub(super) fn find_document(index: &Index, docno: &str) -> Result<DocId> {
    let Some(doc) = index.find(docno)? else {
        return Err(Error::invalid(format!(
            "no document has the docno '{}'; the first is {}",
            excerpt(docno),
            excerpt(&index.docno(DocId(0))?)
        )));
    };
    Ok(doc)
}

#[derive(Args)]
pub(super) struct Show {
    /// The documents
    #[arg(required_unless_present = "docid")]
    docnos: Vec<String>,
    /// A document, by its number
    #[arg(long, value_name = "N")]
    docid: Vec<u64>,
    /// Also print the docno and stored text. This needs no direct index
    #[arg(long)]
    meta: bool,
    /// Print the terms in the order of the text, which needs positions
    #[arg(short, long = "inorder")]
    in_order: bool,
    #[command(flatten)]
    common: Common,
}

impl Show {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let (_, index) = context.open(&self.common)?;
        let out = &mut context.out;
        let with_terms = self.in_order || !self.meta || index.has_direct();
        if with_terms {
            index.require_direct("showdocument without --meta")?;
        }
        if self.in_order {
            index.require_positions("showdocument -i")?;
        }
        let named = self.docnos.iter().map(|docno| find_document(&index, docno));
        for doc in named.chain(self.docid.iter().map(|&doc| Ok(DocId(doc)))).collect::<Result<Vec<_>>>()? {
            let lengths = index.lengths(doc)?;
            out.line(format_args!("Docid: {doc}\nDocument Length: {}", lengths[0]))?;
            if lengths.len() > 1 {
                out.line(format_args!("Field Lengths: {}", joined(&lengths[1..])))?;
            }
            index
                .distinct_terms(doc)?
                .map(|count| out.line(format_args!("Document Uniq Terms: {count}")))
                .transpose()?;
            for (key, value) in if self.meta { metadata(&index, doc)? } else { Vec::new() } {
                out.line(format_args!("{key}: {}", printable(&value)))?;
            }
            let contents: String = if self.in_order {
                let postings = index.document_postings(doc)?;
                let mut tokens: Vec<_> = postings
                    .iter()
                    .flat_map(|(term, posting)| posting.positions.iter().map(move |at| (at, term)))
                    .collect();
                tokens.sort();
                tokens.into_iter().map(|(_, term)| format!("{term} ")).collect()
            } else if with_terms {
                index.document_terms(doc)?.into_iter().map(|(term, tf)| format!("{term}:{tf} ")).collect()
            } else {
                continue;
            };
            out.line(format_args!("Contents: \n{}", printable(&contents)))?;
        }
        Ok(())
    }
}
