//! Tantivy as a benchmark peer. `peers.py` describes the commands and what they print.

use std::error::Error;
use std::fs::{self, File};
use std::hint::black_box;
use std::io::{BufWriter, Write};
use std::time::Instant;

use tantivy::collector::TopDocs;
use tantivy::columnar::StrColumn;
use tantivy::indexer::{NoMergePolicy, UserOperation};
use tantivy::query::BooleanQuery;
use tantivy::schema::{FAST, Field, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::tokenizer::{
    Language, LowerCaser, RemoveLongFilter, SimpleTokenizer, Stemmer, StopWordFilter, TextAnalyzer,
};
use tantivy::{Index, IndexWriter, Searcher, TantivyDocument, Term};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const INDEXING_THREADS: usize = 2;
/// A batch stays on one thread, which keeps neighbours together; the writer queues up to
/// 10,000 batches, so larger ones cost memory.
const BATCH_DOCUMENTS: usize = 32;
const WRITER_BYTES: usize = 2 << 30;

fn analyzer(stopwords: &str) -> Result<TextAnalyzer> {
    let words = fs::read_to_string(stopwords)?;
    Ok(TextAnalyzer::builder(SimpleTokenizer::default())
        .filter(RemoveLongFilter::limit(40))
        .filter(LowerCaser)
        .filter(StopWordFilter::remove(words.lines().map(String::from)))
        .filter(Stemmer::new(Language::English))
        .build())
}

fn rows(tsv: &str) -> impl Iterator<Item = (&str, &str)> {
    tsv.lines().filter_map(|line| line.split_once('\t'))
}

fn index(dir: &str, stopwords: &str, files: &[&str]) -> Result<()> {
    let indexing = TextFieldIndexing::default()
        .set_tokenizer("bench")
        .set_index_option(IndexRecordOption::WithFreqs);
    let mut schema = Schema::builder();
    let docno_field = schema.add_text_field("docno", FAST);
    let text_field = schema.add_text_field(
        "text",
        TextOptions::default().set_indexing_options(indexing),
    );
    let index = Index::create_in_dir(dir, schema.build())?;
    index.tokenizers().register("bench", analyzer(stopwords)?);

    let mut writer: IndexWriter = index.writer_with_num_threads(INDEXING_THREADS, WRITER_BYTES)?;
    writer.set_merge_policy(Box::new(NoMergePolicy));
    for file in files {
        let tsv = fs::read_to_string(file)?;
        for batch in rows(&tsv).collect::<Vec<_>>().chunks(BATCH_DOCUMENTS) {
            writer.run(batch.iter().map(|&(docno, text)| {
                let mut doc = TantivyDocument::with_capacity(docno.len() + text.len() + 8);
                doc.add_text(docno_field, docno);
                doc.add_text(text_field, text);
                UserOperation::Add(doc)
            }))?;
        }
    }
    writer.commit()?;
    Ok(writer.wait_merging_threads()?)
}

fn merge(dir: &str) -> Result<()> {
    let index = Index::open_in_dir(dir)?;
    index
        .tokenizers()
        .register("bench", SimpleTokenizer::default());
    let mut writer: IndexWriter = index.writer_with_num_threads(1, WRITER_BYTES)?;
    writer.merge(&index.searchable_segment_ids()?).wait()?;
    writer.garbage_collect_files().wait()?;
    Ok(writer.wait_merging_threads()?)
}

fn stats(dir: &str) -> Result<()> {
    let index = Index::open_in_dir(dir)?;
    let searcher = index.reader()?.searcher();
    let inverted = searcher
        .segment_reader(0)
        .inverted_index(index.schema().get_field("text")?)?;
    let mut terms = inverted.terms().stream()?;
    let mut postings = 0;
    while terms.advance() {
        postings += u64::from(terms.value().doc_freq);
    }
    println!("postings\t{postings}");
    Ok(())
}

/// A merged index with its docno dictionary in memory (much faster than `ord_to_str`).
struct Engine {
    searcher: Searcher,
    analyzer: TextAnalyzer,
    text: Field,
    docno_column: StrColumn,
    docnos: Vec<String>,
}

impl Engine {
    fn open(dir: &str, stopwords: &str) -> Result<Self> {
        let index = Index::open_in_dir(dir)?;
        let searcher = index.reader()?.searcher();
        let [segment] = searcher.segment_readers() else {
            return Err("merge the index first".into());
        };
        let docno_column = segment
            .fast_fields()
            .str("docno")?
            .ok_or("no docno column")?;
        let mut docnos = Vec::new();
        let mut stream = docno_column.dictionary().stream()?;
        while stream.advance() {
            docnos.push(String::from_utf8(stream.key().to_vec())?);
        }
        drop(stream);
        let text = index.schema().get_field("text")?;
        Ok(Self {
            searcher,
            analyzer: analyzer(stopwords)?,
            text,
            docno_column,
            docnos,
        })
    }

    fn search(&mut self, query: &str, depth: usize) -> Result<Vec<(&str, f32)>> {
        let mut terms = Vec::new();
        self.analyzer
            .token_stream(query)
            .process(&mut |token| terms.push(Term::from_field_text(self.text, &token.text)));
        let query = BooleanQuery::new_multiterms_query(terms);
        let hits = self
            .searcher
            .search(&query, &TopDocs::with_limit(depth).order_by_score())?;
        hits.into_iter()
            .map(|(score, doc)| {
                let ord = self
                    .docno_column
                    .ords()
                    .first(doc.doc_id)
                    .ok_or("no docno")?;
                Ok((self.docnos[usize::try_from(ord)?].as_str(), score))
            })
            .collect()
    }
}

/// CPU time of this thread so far, as the Linux scheduler counts it.
fn thread_cpu_seconds() -> Result<f64> {
    let stat = fs::read_to_string("/proc/thread-self/schedstat")?;
    Ok(stat
        .split(' ')
        .next()
        .ok_or("empty schedstat")?
        .parse::<f64>()?
        / 1e9)
}

fn time(mut engine: Engine, queries: &str, depth: usize, passes: usize) -> Result<()> {
    let queries = fs::read_to_string(queries)?;
    for _ in 0..passes {
        let wall = Instant::now();
        let cpu = thread_cpu_seconds()?;
        for (_, query) in rows(&queries) {
            black_box(engine.search(query, depth)?);
        }
        println!(
            "pass\t{}\t{}",
            wall.elapsed().as_secs_f64(),
            thread_cpu_seconds()? - cpu
        );
    }
    Ok(())
}

fn batch(mut engine: Engine, queries: &str, depth: usize, run: &str) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, File::create(run)?);
    for (qid, query) in rows(&fs::read_to_string(queries)?) {
        for (rank, (docno, score)) in engine.search(query, depth)?.into_iter().enumerate() {
            writeln!(out, "{qid} Q0 {docno} {rank} {score} tantivy")?;
        }
    }
    Ok(out.flush()?)
}

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    match args[..] {
        ["index", dir, stopwords, ref files @ ..] => index(dir, stopwords, files),
        ["merge", dir] => merge(dir),
        ["stats", dir] => stats(dir),
        ["time", dir, stopwords, queries, depth, passes] => time(
            Engine::open(dir, stopwords)?,
            queries,
            depth.parse()?,
            passes.parse()?,
        ),
        ["batch", dir, stopwords, queries, depth, run] => {
            batch(Engine::open(dir, stopwords)?, queries, depth.parse()?, run)
        }
        _ => Err("usage: see peers.py".into()),
    }
}
