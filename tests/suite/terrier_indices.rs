//! `import-terrier`, on indices that Terrier wrote.

use std::fs;

use crate::home::{Home, ROOT, assert_close};
use crate::typed_models::sample;

const TOPICS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/share/sample/topics.trec");

fn imported(name: &str) -> Home {
    let home = Home::new();
    home.run(&format!("import-terrier {ROOT}/tests/terrier/{name}/data.properties"));
    home.run("indexcheck");
    home
}

/// A home with a copy of one in `old`.
fn with_copy(name: &str) -> Home {
    let home = Home::new();
    for file in fs::read_dir(format!("{ROOT}/tests/terrier/{name}")).unwrap().map(Result::unwrap) {
        home.write(&format!("old/{}", file.file_name().display()), fs::read(file.path()).unwrap());
    }
    home
}

#[test]
fn imported_indices_give_terriers_run() {
    let expected = fs::read_to_string(format!("{ROOT}/tests/terrier/bm25.run")).unwrap();
    for name in ["plain", "fields-blocks", "singlepass-meta"] {
        let run = imported(name).run(&format!("batchretrieval -t {TOPICS} -w BM25 -o -"));
        assert_eq!(run.lines().count(), expected.lines().count());
        for (ours, theirs) in run.lines().zip(expected.lines()) {
            let [ours, theirs] = [ours, theirs].map(|row| Vec::from_iter(row.split(' ')));
            assert_eq!(ours[..4], theirs[..4]);
            assert_close(ours[4].parse().unwrap(), theirs[4].parse().unwrap());
        }
    }
}

#[test]
fn fields_positions_the_direct_file_and_stored_keys_come_over() {
    let theirs = imported("fields-blocks");
    let ours = sample("-b -F TITLE,TEXT");
    for options in ["-w BM25F", "-w PL2 -c sd:on", "-w DPH -q"] {
        let command = format!("batchretrieval -t {TOPICS} -o - {options}");
        assert_eq!(theirs.run(&command), ours.run(&command));
    }
    theirs.write("more", "<DOC><DOCNO>new</DOCNO><TITLE>zebras</TITLE></DOC>").run("batchindexing --append more");
    assert_eq!(theirs.matches("zebra", ""), "new");

    let stored = imported("singlepass-meta");
    let (docno, _) = &stored.search("ocean", "")[0];
    assert!(stored.run(&format!("showdocument --meta {docno}")).contains("collection/part-"));
    stored.refuses(&format!("batchretrieval -t {TOPICS} -q"), &["inverted2direct"]);
}

#[test]
fn the_settings_of_the_home_that_it_lies_in_are_followed() {
    let home = with_copy("plain");
    home.write("terrier/etc/terrier.properties", "stopwords.filename=own.txt\nmy.plugin=x\n")
        .write("terrier/share/own.txt", "ocean\n");
    fs::create_dir(home.path("terrier/var")).unwrap();
    fs::rename(home.path("old"), home.path("terrier/var/index")).unwrap();
    home.run("import-terrier terrier/var/index");
    assert_eq!(home.matches("ocean", ""), "");
    assert_ne!(home.matches("oceans", ""), "");
}

#[test]
fn a_cut_damaged_or_foreign_index_is_refused_and_leaves_nothing() {
    for name in ["plain", "fields-blocks", "singlepass-meta"] {
        for file in ["document.fsarrayfile", "inverted.bf", "lexicon.fsomapfile", "meta.idx", "meta.zdata"] {
            let home = with_copy(name);
            let path = format!("old/data.{file}");
            let bytes = fs::read(home.path(&path)).unwrap();
            home.write(&path, &bytes[..bytes.len() - 3]).refuses("import-terrier old", &[file, "cut short"]);
            home.write(&path, []).refuses("import-terrier old", &[file]);
            // Damage may fall on padding or on text, so it need not be noticed. It must not crash.
            for place in (0..bytes.len()).step_by(bytes.len() / 4) {
                let mut damaged = bytes.clone();
                damaged[place] ^= 0xa5;
                home.write(&path, damaged).attempt("import-terrier old -I other --overwrite");
            }
            home.refuses("indexstats", &["no index"]);
        }
    }
    let home = with_copy("plain");
    let properties = home.read("old/data.properties");
    for (old, new, mention) in [
        ("version=5.11", "version=4.2", "from Terrier 4.2"),
        ("bit.BitPostingIndex\n", "integer.IntegerCodingPostingIndex\n", "IntegerCodingPostingIndex"),
        ("num.Documents=240", "num.Documents=2000000000", "2000000000 rows"),
        ("num.Tokens=7941", "num.Tokens=7942", "7942"),
        ("PorterStemmer", "com.example.Stemmer", "-Dtermpipelines"),
        ("index.terrier.version", "other", "does not describe"),
    ] {
        home.write("old/data.properties", properties.replace(old, new)).refuses("import-terrier old", &[mention]);
    }
    let other = fs::read(format!("{ROOT}/tests/terrier/fields-blocks/data.inverted.bf")).unwrap();
    home.write("old/data.properties", properties)
        .write("old/data.inverted.bf", other)
        .refuses("import-terrier old", &["inverted.bf"]);
}

#[test]
fn nothing_is_written_beside_the_original() {
    let home = with_copy("plain");
    let before = home.list("old");
    home.refuses("import-terrier old -I ./old", &["name a new folder with -I"]);
    assert_eq!(home.list("old"), before);
}
