//! Indices of seeded collections, and ways to search them.

use std::path::PathBuf;

use super::corpus::{Corpus, Doc};
use crate::config::{Home, Origin, Properties};
use crate::document::Document;
use crate::index::Index;
use crate::indexer::{Counters, Duplicates, Indexing, Plan, Resources};
use crate::terrier::{self, Searcher};
use crate::writer::{Change, IndexWriter, Mode, build, build_documents};
use crate::{Hit, Result, Stage, Syntax, Topic};

/// A writer of the home's index, which is made if it is missing.
pub(crate) fn writer(home: &Home) -> IndexWriter {
    let location = terrier::location(home).unwrap();
    IndexWriter::create_at(&location, terrier::indexing_of_files(home, &[]).unwrap()).unwrap();
    terrier::open_writer(home, &location).unwrap()
}

/// Builds some objects into the home's index. Of those with one id, the last stays.
pub(crate) fn append(home: &Home, objects: &[impl ToString], reorder: bool) {
    let location = terrier::location(home).unwrap();
    let index = Index::open_at(&location).unwrap();
    let indexing = Indexing { reorder, duplicates: Duplicates::KeepLast, ..Indexing::like(&index) };
    let parse = |object| Document::from_json(&ToString::to_string(object)).unwrap().into_owned();
    let documents = Vec::from_iter(objects.iter().map(parse)).into_iter().map(Ok);
    let plan = Plan::of_documents(indexing, "objects").unwrap();
    build_documents(&plan, Box::new(documents), &Resources::default(), &location, Mode::Append).unwrap();
}

pub(crate) fn add(object: impl ToString) -> Change {
    Change::Add(Document::from_json(&object.to_string()).unwrap().into_owned())
}

pub(crate) fn given(settings: &[(&str, &str)]) -> Properties {
    let mut properties = Properties::default();
    for (name, value) in settings {
        properties.set(name, value, Origin::Argument).unwrap();
    }
    properties
}

/// Properties under which every word of a corpus is a term.
pub(crate) fn properties(settings: &[(&str, &str)]) -> Properties {
    let raw = [("termpipelines", ""), ("max.term.digits", "9"), ("max.term.repeats", "9")];
    given(&[&raw, settings].concat())
}

pub(crate) fn hits(searcher: &Searcher, text: &str, syntax: Syntax) -> Result<Vec<Hit>> {
    Ok(searcher.rank(&Topic::unnamed(text, syntax))?.hits)
}

pub(crate) fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-9 * expected.abs().max(1.0), "{found} is not {expected}");
}

impl Corpus {
    /// Indexes the corpus from so many files, on so many threads.
    pub(crate) fn index(&self, settings: &[(&str, &str)], files: usize, threads: usize) -> Built {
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
        Built { index: Index::open_at(&location).unwrap(), counters, folder }
    }
}

pub(crate) struct Built {
    pub(crate) index: Index,
    pub(crate) counters: Counters,
    pub(crate) folder: tempfile::TempDir,
}

impl Built {
    /// The manifest and the segment.
    pub(crate) fn files(&self) -> [PathBuf; 2] {
        [self.index.location().manifest(), self.index.segment_files().next().unwrap()]
    }

    pub(crate) fn bytes(&self) -> [Vec<u8>; 2] {
        self.files().map(|path| std::fs::read(path).unwrap())
    }

    pub(crate) fn home(&self, settings: &[(&str, &str)]) -> Home {
        Home::new(self.folder.path(), properties(settings))
    }
}
