//! Which files of a downloaded test collection are its documents, its topics and its judgments.

use std::io::Read;
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::compression::inner_ending;
use crate::error::excerpt;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum DatasetPart {
    Topics,
    Judgments,
}

const CORPUS_WORDS: [&str; 5] = ["corpus", "collection", "docs", "documents", "passages"];
const TOPIC_WORDS: [&str; 6] = ["queries", "topics", "query", "topic", "questions", "qry"];
/// So many of each of those are unlikely to name anything else.
const CLEAR_WORDS: usize = 2;
const JUDGMENT_WORDS: [&str; 4] = ["judgments", "judgements", "rel", "prels"];

fn is_table(path: &Path) -> bool {
    ["tsv", "csv", "json", "jsonl", "jl", "ndjson", "parquet", "avro"].contains(&&*inner_ending(path))
}

/// The words of a name that say what it holds. Prose may have any word in its name, but for the first and the ending.
fn telling_words(path: &Path) -> Vec<String> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let words = name.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    let is_telling = |&(place, word): &(usize, &str)| place == 0 || is_table(path) || word.starts_with("qrel");
    let mut words = Vec::from_iter(words.enumerate().filter(is_telling).map(|(_, word)| word.to_owned()));
    words.push(inner_ending(path));
    words
}

fn has_any(words: &[String], known: &[&str]) -> bool {
    words.iter().any(|word| known.contains(&word.as_str()))
}

fn part_named(path: &Path) -> Option<DatasetPart> {
    let words = telling_words(path);
    if has_any(&words, &JUDGMENT_WORDS) || words.iter().any(|word| word.trim_end_matches('s').ends_with("qrel")) {
        return Some(DatasetPart::Judgments);
    }
    has_any(&words, &TOPIC_WORDS).then_some(DatasetPart::Topics)
}

fn is_named_as_corpus(path: &Path) -> bool {
    let known = if is_table(path) { &CORPUS_WORDS } else { &CORPUS_WORDS[..CLEAR_WORDS] };
    has_any(&telling_words(path), known) && part_named(path).is_none()
}

/// Whether a file's first lines have the same few columns, and a number in the last.
fn has_judgments(path: &Path) -> bool {
    const SAMPLE_BYTES: u64 = 256;
    let mut head = Vec::new();
    let _ = super::open(path).map(|file| file.take(SAMPLE_BYTES).read_to_end(&mut head));
    let is_row = |(_, line): (u64, &str)| {
        let cells = Vec::from_iter(line.split_whitespace());
        (2..=5).contains(&cells.len()) && cells.iter().any(|cell| cell.parse::<f64>().is_ok())
    };
    is_table(path) || super::lines(&String::from_utf8_lossy(&head)).take(2).last().is_some_and(is_row)
}

/// A file's path, and those of its folders below `root`.
fn steps<'a>(root: &'a Path, file: &'a Path) -> impl Iterator<Item = &'a Path> {
    file.ancestors().take_while(move |&step| step != root)
}

/// What each of the files under `root` holds, unless that is documents.
pub(crate) fn parts(root: &Path, files: &[PathBuf]) -> Vec<Option<DatasetPart>> {
    let named =
        Vec::from_iter(files.iter().map(|file| steps(root, file).find_map(|step| Some((step, part_named(step)?)))));
    if named.iter().all(Option::is_none) {
        return vec![None; files.len()];
    }
    // The folders that have a corpus in them, or judgments at any depth.
    let mut datasets = HashSet::default();
    let mut has_other_tables = false;
    for (file, named) in files.iter().zip(&named) {
        match named {
            Some((step, DatasetPart::Judgments)) if has_judgments(file) => datasets.extend(step.ancestors().skip(1)),
            Some(_) => {}
            None => {
                datasets.extend(steps(root, file).filter(|step| is_named_as_corpus(step)).filter_map(Path::parent));
                has_other_tables |= is_table(file);
            }
        }
    }
    let part = |(file, named): (&PathBuf, &Option<(&Path, DatasetPart)>)| {
        let (step, part) = (*named)?;
        let is_in_dataset = step.parent().is_some_and(|folder| datasets.contains(folder));
        let is_clearly_named = || has_any(&telling_words(step)[..1], &TOPIC_WORDS[..CLEAR_WORDS]);
        (is_in_dataset || is_table(file) && has_other_tables && is_clearly_named()).then_some(part)
    };
    files.iter().zip(&named).map(part).collect()
}

/// The one of some files under `root` that holds a part. Of several splits, it is the one for testing.
pub(super) fn choose(root: &Path, files: &[PathBuf], wanted: DatasetPart) -> Result<PathBuf, String> {
    let holds_it = |file: &&PathBuf| steps(root, file).find_map(part_named) == Some(wanted);
    let mut found = Vec::from_iter(files.iter().filter(holds_it).filter(|file| !super::is_documentation(file)));
    let is_test = |file: &&PathBuf| has_any(&telling_words(file), &["test"]);
    if found.iter().any(is_test) {
        found.retain(is_test);
    }
    let what = if wanted == DatasetPart::Topics { "topics" } else { "judgments" };
    match found[..] {
        [one] => Ok(one.clone()),
        [] => Err(format!("this is a folder or an archive, and no file in it is named as {what} are; name the file")),
        [first, second, ..] => {
            let [first, second] =
                [first, second].map(|file| excerpt(&file.strip_prefix(root).unwrap_or(file).to_string_lossy()));
            Err(format!("both {first} and {second} in it may be the {what}; add one of those to its path"))
        }
    }
}
