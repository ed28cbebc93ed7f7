//! Damaged indices and files.

use std::fs;

use super::built::hits;
use super::corpus::Corpus;
use crate::index::Index;
use crate::query::Syntax;
use crate::terrier;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

#[cfg(unix)]
#[test]
fn a_flipped_or_missing_byte_gives_the_right_answer_or_an_error_that_names_the_file() {
    let settings =
        [("block.indexing", "true"), ("FieldTags.process", "TITLE,ELSE"), ("indexer.meta.forward.keys", "text")];
    let built = Corpus::new(2, 1500, 400, 60).index(&settings, 1, 1);
    let location = built.index.location().clone();
    let home = built.home(&[("trec.model", "BM25F"), ("qe", "on"), ("matching.retrieved_set_size", "5")]);
    let answer = || {
        let index = Index::open_at(&location)?;
        let hits = hits(&terrier::searcher(&index, &home)?, "w1 w30 \"w0 w2\"", Syntax::Classic)?;
        hits.iter()
            .map(|hit| Ok((index.docno(hit.doc)?, index.stored(hit.doc)?, hit.score)))
            .collect::<crate::Result<Vec<_>>>()
    };
    let expected = answer().unwrap();
    let mut unaffected = 0;
    for (name, bytes) in built.files().iter().map(|path| path.file_name().unwrap().to_str().unwrap()).zip(built.bytes())
    {
        let replace = |bytes: &[u8]| {
            fs::remove_file(location.folder.join(name))
                .and_then(|()| fs::write(location.folder.join(name), bytes))
                .unwrap()
        };
        // The footer and the directory get every few bytes.
        for at in (0..bytes.len())
            .filter(|at| at % 997 == 0 || bytes.len() - at < 1500 && at % 7 == 0 || bytes.len() - at < 30)
        {
            let mut flipped = bytes.clone();
            flipped[at] ^= 1 << (at % 8);
            for damaged in [&flipped[..], &bytes[..at], &[&bytes[..at], &bytes[at + 1..]].concat()] {
                replace(damaged);
                let checked = Index::open_at(&location).and_then(|index| index.check());
                assert!(checked.unwrap_err().to_string().contains(name), "{name}, byte {at}");
                match answer() {
                    Ok(found) => {
                        assert_eq!(found, expected);
                        unaffected += 1;
                    }
                    Err(error) => assert!(error.to_string().contains(name), "{error}"),
                }
            }
        }
        replace(&bytes);
    }
    assert!(unaffected > 0, "a search reads only some pages");
}

#[test]
fn no_parser_panics_on_a_cut_sample_of_any_format() {
    let samples: Vec<_> = fs::read_dir(format!("{ROOT}/tests/forms"))
        .unwrap()
        .map(|entry| fs::read(entry.unwrap().path()).unwrap())
        .collect();
    assert!(!samples.is_empty());
    for (name, parse) in crate::fuzzing::PARSERS {
        for cut in samples.iter().flat_map(|sample| (0..=8).map(|eighths| &sample[..sample.len() * eighths / 8])) {
            assert!(std::panic::catch_unwind(|| parse(cut)).is_ok(), "{name}: {}", cut.escape_ascii());
        }
    }
}
