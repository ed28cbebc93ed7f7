//! The library's errors carry facts, and only a front end names flags.

use std::path::Path;

use crate::error::{Cure, Error, Result, Setting};
use crate::index::{Index, Location};
use crate::indexer::{Indexing, Resources};
use crate::terrier::CommandLine;
use crate::writer::{Mode, index_files};

const FISH: &str = "<DOC><DOCNO>d1</DOCNO>red fish</DOC>\n<DOC><DOCNO>d2</DOCNO>red boat</DOC>\n";

fn build(folder: &Path, documents: &str, indexing: Indexing, mode: Mode) -> Result<Index> {
    std::fs::write(folder.join("docs"), documents).unwrap();
    index_files(folder.join("index"), indexing, &[folder.join("docs")], mode, &Resources::default())?;
    Index::open_at(&Location::new(folder.join("index"), "data")?)
}

#[track_caller]
fn assert_wordings(error: &Error, plain: &str, flag: &str) {
    let own = error.to_string();
    assert!(own.contains(plain) && !own.contains(flag), "{own}");
    let worded = error.worded(&CommandLine);
    assert!(worded.contains(flag) && !worded.contains(plain), "{worded}");
}

#[test]
fn a_program_can_match_on_what_went_wrong() {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path();
    let error = build(home, FISH, Indexing::default(), Mode::Append).err().unwrap();
    assert!(matches!(&error, Error::NoIndex { manifest } if *manifest == home.join("index/data.manifest")));

    let index = build(home, FISH, Indexing { direct: false, ..Indexing::default() }, Mode::Create).unwrap();
    let error = build(home, FISH, Indexing::default(), Mode::Create).err().unwrap();
    assert!(matches!(error, Error::IndexExists { .. }));
    assert_wordings(&error, "Mode::Overwrite", "--overwrite");

    let error = build(home, FISH, Indexing::like(&index), Mode::Append).err().unwrap();
    assert!(matches!(&error, Error::DuplicateDocno { docno, earlier: None, .. } if docno == "d1"));
    assert_wordings(&error, "Duplicates::KeepLast", "--duplicates last");

    assert!(matches!(index.require_direct("feedback"), Err(Error::NoDirectIndex { .. })));
    assert!(matches!(index.field("title"), Err(Error::NoField { name, .. }) if name == "TITLE"));
    assert!(matches!(index.require_stored("url"), Err(Error::NotStored { key, .. }) if key == "url"));

    let lock = std::fs::File::options().write(true).open(home.join("index/data.lock")).unwrap();
    lock.lock().unwrap();
    assert!(matches!(build(home, FISH, Indexing::default(), Mode::Overwrite), Err(Error::Locked { .. })));
}

#[test]
fn a_cure_survives_wrapping_and_can_be_followed() {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path();
    let index = build(home, FISH, Indexing::default(), Mode::Create).unwrap();
    let error = index.require_positions("a phrase").unwrap_err().within("topic 3");
    assert!(matches!(error.root(), Error::NoPositions { .. }) && error.is_bad_request());

    let error = Error::at("topics".as_ref(), 7, error);
    assert!(error.to_string().starts_with("topics:7: topic 3: a phrase needs positions"));
    assert_wordings(&error, "Schema::positions", " -b`");
    let Some(Cure::Rebuild(rebuild)) = error.cure() else { panic!("{error}") };
    let indexing = Indexing { schema: rebuild.schema, ..Indexing::default() };
    build(home, FISH, indexing, Mode::Overwrite).unwrap().require_positions("a phrase").unwrap();
}

#[test]
fn a_bad_record_names_settings_in_each_front_ends_words() {
    let folder = tempfile::tempdir().unwrap();
    let home = folder.path();
    let documents = format!("{FISH}<DOC>no docno</DOC>\n");
    let error = build(home, &documents, Indexing::default(), Mode::Create).err().unwrap();
    assert_eq!(Vec::from_iter(error.problem().settings()), [Setting::IdTag, Setting::SkipBad]);
    assert_wordings(&error, "Indexing::skip_bad", "--skip-bad");
}
