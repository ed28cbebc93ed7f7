//! Seeded collections, whose contents the tests know without an index.

use std::fmt::Write;
use std::path::PathBuf;

use patterdale::config::{Home, Properties};
use patterdale::document::Document;
use patterdale::index::Index;
use patterdale::indexer::Counters;
use patterdale::terrier;
use patterdale::writer::{Change, IndexWriter, Mode, build};

pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config { cases, rng_seed, failure_persistence: None, ..Default::default() }
}

/// A writer of the home's index, which is made if it is missing.
pub fn writer(home: &Home) -> IndexWriter {
    let location = terrier::location(home).unwrap();
    IndexWriter::create(&location, terrier::indexing(home).unwrap()).unwrap();
    terrier::open_writer(home, &location).unwrap()
}

pub fn add(object: impl ToString) -> Change {
    Change::Add(Document::from_json(&object.to_string()).unwrap().into_owned())
}

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }

    /// Small values are far more likely than large ones.
    pub fn skewed(&mut self, limit: usize) -> usize {
        let octave = self.below(limit.ilog2() as usize + 2);
        self.below(limit.min(1 << octave))
    }
}

pub struct Doc {
    pub docno: String,
    /// Each word's number. The first `title` of them are in the field TITLE, and the others in ELSE.
    pub words: Vec<usize>,
    pub title: usize,
}

pub struct Corpus(pub Vec<Doc>);

pub fn word(number: usize) -> String {
    format!("w{number}")
}

/// Properties under which every word of a corpus is a term.
pub fn properties(settings: &[(&str, &str)]) -> Properties {
    let raw = [("termpipelines", ""), ("max.term.digits", "9"), ("max.term.repeats", "9")];
    raw.iter()
        .chain(settings)
        .fold(Properties::default(), |properties, (name, value)| properties.with(name, value).unwrap())
}

impl Corpus {
    /// Documents with skewed lengths and words, bursts of one word, and topics that drift.
    pub fn new(seed: u64, documents: usize, vocabulary: usize, longest: usize) -> Self {
        let mut random = Random(seed);
        let document = |number: usize| {
            let length = random.skewed(longest) + usize::from(random.below(50) > 0);
            let mut words = Vec::new();
            while words.len() < length {
                let drift = if random.below(4) == 0 { number / 3000 } else { 0 };
                let burst = if random.below(12) == 0 { 1 + random.skewed(length) } else { 1 };
                words.extend(std::iter::repeat_n((random.skewed(vocabulary) + drift) % vocabulary, burst));
            }
            let docno = match (seed % 3, number / 100 % 3) {
                (0, _) | (1, 0) => format!("D{}", number + 1),
                (1, 1) => format!("E-{number:08}"),
                _ => format!("{}é{number}x", "long".repeat(random.skewed(30))),
            };
            Doc { docno, title: random.below(words.len() / 2 + 1), words }
        };
        Self((0..documents).map(document).collect())
    }

    pub fn trec(docs: &[Doc]) -> String {
        let mut text = String::new();
        let join = |words: &[usize]| words.iter().map(|&number| word(number)).collect::<Vec<_>>().join(" ");
        for Doc { docno, words, title } in docs {
            writeln!(
                text,
                "<DOC>\n<DOCNO>{docno}</DOCNO>\n<TITLE>{}</TITLE>\n{}\n</DOC>",
                join(&words[..*title]),
                join(&words[*title..])
            )
            .unwrap();
        }
        text
    }

    /// Indexes the corpus from so many files, on so many threads.
    pub fn index(&self, settings: &[(&str, &str)], files: usize, threads: usize) -> Built {
        let folder = tempfile::tempdir().unwrap();
        let write = |(number, docs): (usize, &[Doc])| {
            let path = folder.path().join(number.to_string());
            std::fs::write(&path, Self::trec(docs)).unwrap();
            path
        };
        let files: Vec<PathBuf> = self.0.chunks(self.0.len().div_ceil(files)).enumerate().map(write).collect();
        let home = Home::new(folder.path(), properties(settings));
        let location = terrier::location(&home).unwrap();
        let mut resources = terrier::resources(&home.properties, 1);
        resources.threads = threads;
        let counters = build(&terrier::plan(&home, files).unwrap(), &resources, &location, Mode::Create).unwrap();
        Built { index: Index::open(&location).unwrap(), counters, folder }
    }
}

pub struct Built {
    pub index: Index,
    pub counters: Counters,
    pub folder: tempfile::TempDir,
}

impl Built {
    /// The manifest and the segment.
    pub fn files(&self) -> [PathBuf; 2] {
        [self.index.location().manifest(), self.index.segment_files().next().unwrap()]
    }

    pub fn bytes(&self) -> [Vec<u8>; 2] {
        self.files().map(|path| std::fs::read(path).unwrap())
    }

    pub fn home(&self, settings: &[(&str, &str)]) -> Home {
        Home::new(self.folder.path(), properties(settings))
    }
}
