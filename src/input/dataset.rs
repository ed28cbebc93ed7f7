//! Which files of a downloaded test collection are its documents, its topics and its judgments.

use std::io::Read;
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::archive::ArchiveMember;
use super::compression::inner_ending;
use super::{Object, names, table};
use crate::error::excerpt;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum DatasetPart {
    Topics,
    Judgments,
}

const CORPUS_WORDS: [&str; 5] = ["corpus", "collection", "docs", "documents", "passages"];
const TOPIC_WORDS: [&str; 7] = ["queries", "topics", "query", "topic", "questions", "qry", "qas"];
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
    let is_joined = words.iter().any(|word| word.ends_with("queries"));
    // MS MARCO's candidates for each query.
    let has_candidates = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"top1000."));
    (has_any(&words, &TOPIC_WORDS) || is_joined || has_candidates).then_some(DatasetPart::Topics)
}

/// `step` is `file`, or a folder of it.
fn is_named_as_corpus(step: &Path, file: &Path) -> bool {
    if is_table(file) {
        return has_any(&telling_words(step), &CORPUS_WORDS) && part_named(step).is_none();
    }
    let name = step.file_prefix().unwrap_or_default().to_string_lossy().to_lowercase();
    CORPUS_WORDS[..CLEAR_WORDS].contains(&name.trim_end_matches(|c: char| !c.is_alphabetic()))
}

fn head_of(path: &Path, bytes: u64) -> String {
    let mut head = Vec::new();
    let _ = super::open_text(path, encoding_rs::UTF_8).map(|file| file.take(bytes).read_to_end(&mut head));
    String::from_utf8_lossy(&head).into()
}

/// What a table holds by the keys of its first record, unless that is documents.
fn part_by_keys(path: &Path) -> Option<DatasetPart> {
    const SAMPLE_BYTES: u64 = 64 << 10;
    let head = head_of(path, SAMPLE_BYTES);
    let line = head.lines().next()?;
    let keys = match Object::parse(line) {
        Ok(Object(members)) => members.into_iter().map(|(key, _)| key.into()).collect(),
        Err(_) => table::header(line, |_| true)?.1,
    };
    let has = |names| table::find_column(&keys, names).is_some();
    if has(names::DOCUMENT_TEXT) || !has(names::TOPIC) && !has(&["question"]) || has(&["topic"]) {
        return None;
    }
    Some(if has(names::DOCNO) { DatasetPart::Judgments } else { DatasetPart::Topics })
}

/// Whether a file's first lines have the same few columns, and a number in the last.
fn has_judgments(path: &Path) -> bool {
    const SAMPLE_BYTES: u64 = 256;
    let is_row = |(_, line): (u64, &str)| {
        let cells = Vec::from_iter(line.split_whitespace());
        (2..=5).contains(&cells.len()) && cells.iter().any(|cell| cell.parse::<f64>().is_ok())
    };
    is_table(path) || super::lines(&head_of(path, SAMPLE_BYTES)).take(2).last().is_some_and(is_row)
}

/// A file's path, and those of its folders below `root`.
fn steps<'a>(root: &'a Path, file: &'a Path) -> impl Iterator<Item = &'a Path> {
    file.ancestors().take_while(move |&step| step != root)
}

/// What each of the files under `root` holds, unless that is documents.
pub(crate) fn parts(root: &Path, files: &[PathBuf]) -> Vec<Option<DatasetPart>> {
    /// A data set has few tables besides its corpus.
    const MOST_OPENED: usize = 64;
    let named =
        Vec::from_iter(files.iter().map(|file| steps(root, file).find_map(|step| Some((step, part_named(step)?)))));
    // The folders that have a corpus in them, or judgments at any depth.
    let mut datasets = HashSet::default();
    let mut has_other_tables = false;
    for (file, named) in files.iter().zip(&named) {
        match named {
            Some((step, DatasetPart::Judgments)) if has_judgments(file) => datasets.extend(step.ancestors().skip(1)),
            Some(_) => {}
            None => {
                datasets
                    .extend(steps(root, file).filter(|step| is_named_as_corpus(step, file)).filter_map(Path::parent));
                has_other_tables |= is_table(file);
            }
        }
    }
    let mut opened = 0;
    let part = |(file, named): (&PathBuf, &Option<(&Path, DatasetPart)>)| {
        let Some((step, part)) = *named else {
            let is_in_doubt = opened < MOST_OPENED
                && is_table(file)
                && file.ancestors().any(|folder| datasets.contains(folder))
                && !steps(root, file).any(|step| is_named_as_corpus(step, file))
                && ArchiveMember::at(file).is_ok_and(|member| member.is_none_or(|own| own.is_at_hand()));
            opened += usize::from(is_in_doubt);
            return is_in_doubt.then(|| part_by_keys(file))?;
        };
        let is_in_dataset = step.parent().is_some_and(|folder| datasets.contains(folder));
        // A folder of topics may be one of subjects.
        let clear_words = if step == file { &TOPIC_WORDS[..CLEAR_WORDS] } else { &TOPIC_WORDS[..1] };
        let is_clearly_named = || has_any(&telling_words(step)[..1], clear_words);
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
