//! A temporary home in which to run the real program.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

pub const FISH: &str = "<DOC><DOCNO>d1</DOCNO><TITLE>red fish</TITLE>blue fish</DOC>\n<DOC><DOCNO>d2</DOCNO>red boat</DOC>\n\
    <DOC><DOCNO>d3</DOCNO>green hill</DOC>\n<DOC><DOCNO>d4</DOCNO>grey wall</DOC>\n<DOC><DOCNO>d5</DOCNO>old gate</DOC>\n";

pub struct Home(tempfile::TempDir);

/// Splits a command line at spaces, except within single quotes.
pub fn words(line: &str) -> Vec<&str> {
    let parts = line.split('\'').enumerate();
    parts
        .flat_map(|(index, part)| if index % 2 == 1 { vec![part] } else { part.split_whitespace().collect() })
        .collect()
}

impl Home {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A home with an index of `documents`, built with `options`.
    pub fn indexing(documents: impl AsRef<[u8]>, options: &str) -> Self {
        let home = Self::new();
        home.write("docs", documents).run(&format!("batchindexing docs {options}"));
        home
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|cause| panic!("{name}: {cause}"))
    }

    /// The names in a folder, sorted.
    pub fn list(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).into_iter().flatten();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The bytes of the only segment in a folder.
    pub fn segment(&self, folder: &str) -> Vec<u8> {
        let names: Vec<_> = self.list(folder).into_iter().filter(|name| name.ends_with(".segment")).collect();
        assert_eq!(names.len(), 1, "{names:?}");
        fs::read(self.path(folder).join(&names[0])).unwrap()
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_patterdale"));
        command.args(words(line)).current_dir(self.path("")).env_remove("TERRIER_HOME").env_remove("TERRIER_ETC");
        command
    }

    /// Whether a command succeeded, and its standard output and error. It must not crash.
    pub fn attempt(&self, line: &str) -> (bool, String, String) {
        let Output { status, stdout, stderr } = self.command(line).output().unwrap();
        let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert!(matches!(status.code(), Some(0..=2)), "`{line}` crashed: {stderr}");
        (status.success(), stdout, stderr)
    }

    /// Whether a command succeeded on the given standard input, and its standard error.
    pub fn pipe(&self, line: &str, input: &str) -> (bool, String) {
        let input = fs::File::open(self.write("input", input).path("input")).unwrap();
        let Output { status, stderr, .. } = self.command(line).stdin(input).output().unwrap();
        assert!(matches!(status.code(), Some(0..=2)), "`{line}` crashed");
        (status.success(), String::from_utf8_lossy(&stderr).into())
    }

    /// The standard output and error of a command that must succeed.
    #[track_caller]
    pub fn run_noisily(&self, line: &str) -> (String, String) {
        let (succeeded, stdout, stderr) = self.attempt(line);
        assert!(succeeded, "`{line}` failed: {stderr}");
        (stdout, stderr)
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        self.run_noisily(line).0
    }

    /// Checks that a command fails with a message that holds all of `mentions`.
    #[track_caller]
    pub fn refuses(&self, line: &str, mentions: &[&str]) {
        let (succeeded, _, stderr) = self.attempt(line);
        assert!(!succeeded, "`{line}` succeeded: {stderr}");
        for mention in mentions {
            assert!(stderr.contains(mention), "`{line}` did not mention '{mention}': {stderr}");
        }
    }

    /// The docno and score of each row that one query gives.
    #[track_caller]
    pub fn search(&self, query: &str, options: &str) -> Vec<(String, f64)> {
        let run = self.write("query", format!("1\t{query}\n")).run(&format!("batchretrieval -t query -o - {options}"));
        run.lines()
            .map(|row| row.split(' ').collect::<Vec<_>>())
            .map(|row| (row[2].into(), row[4].parse().unwrap()))
            .collect()
    }

    /// The docnos that one query retrieves, sorted and joined by spaces.
    #[track_caller]
    pub fn matches(&self, query: &str, options: &str) -> String {
        let mut docnos: Vec<_> = self.search(query, options).into_iter().map(|row| row.0).collect();
        docnos.sort();
        docnos.join(" ")
    }

    /// The terms of the index, joined by spaces.
    #[track_caller]
    pub fn terms(&self) -> String {
        self.run("indexutil --printlex")
            .lines()
            .map(|line| line.split(",term").next().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    }
}

#[track_caller]
pub fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() <= 1e-9 * expected.abs().max(1.0), "{found} is not {expected}");
}
