//! Indices that releases wrote open whole, give the results that they gave then, and can be added to.

use std::path::Path;

use serde_json::Value;

use crate::home::{Home, ROOT};
use crate::server::Server;

/// A home with a copy of a released index, and what its release said of it.
fn unpack(name: &str) -> (Home, Value) {
    let home = Home::new();
    let folder = Path::new(ROOT).join("tests/released/format-1").join(name);
    let index = folder.join("index");
    for entry in walkdir::WalkDir::new(&index) {
        let path = entry.unwrap().into_path();
        if path.is_file() {
            let name = path.strip_prefix(&index).unwrap().to_str().unwrap();
            home.write(&format!("var/index/{name}"), std::fs::read(&path).unwrap());
        }
    }
    let expected = std::fs::read(folder.join("expected.json")).unwrap();
    (home, serde_json::from_slice(&expected).unwrap())
}

#[track_caller]
fn assert_as_released(home: &Home, expected: &Value) {
    home.run("indexcheck");
    for (line, output) in expected["commands"].as_object().unwrap() {
        assert_eq!(home.run(line), output.as_str().unwrap(), "{line}");
    }
}

/// Adding a document and deleting it again commits twice in today's format, and must leave the same results.
#[track_caller]
fn assert_takes_changes(home: &Home, expected: &Value, record: &str) {
    home.write("new.jsonl", record).run("batchindexing --append new.jsonl");
    assert_eq!(home.matches("zebra", ""), "new");
    home.run("indexcheck");
    home.run("delete new");
    assert_as_released(home, expected);
}

#[test]
fn indices_of_files_in_format_1() {
    for name in ["plain", "fields", "shards", "unsorted"] {
        let (home, expected) = unpack(name);
        assert_as_released(&home, &expected);
        assert_takes_changes(&home, &expected, r#"{"id": "new", "title": "zebra", "text": "river water"}"#);
    }
}

#[test]
fn sparse_vectors_in_format_1() {
    let (home, expected) = unpack("vectors");
    assert_as_released(&home, &expected);
    assert_takes_changes(&home, &expected, r#"{"id": "new", "vector": {"zebra": 2, "pear": 1}}"#);
}

#[test]
fn a_servers_index_and_journal_in_format_1() {
    let (home, expected) = unpack("served");
    let server = Server::start(&home, "--writable");
    for (path, documents) in expected["selections"].as_object().unwrap() {
        assert_eq!(&server.ok(path, "")["response"]["docs"], documents, "{path}");
    }
    let reply = server.ok("match", r#"[{"id": "x", "name_t": "pears", "year_i": 1980}]"#);
    assert_eq!(reply["matches"][0]["queries"], serde_json::json!(["old", "pears"]));
    assert_as_released(&home, &expected);
}

#[test]
fn a_command_commits_a_journal_in_format_1_before_its_own_change() {
    let (home, expected) = unpack("served");
    assert_takes_changes(&home, &expected, r#"{"id": "new", "name_t": "zebra"}"#);
}

#[test]
fn a_rebuild_leaves_a_journal_in_format_1_behind() {
    let (home, _) = unpack("served");
    let journal = home.read("var/index/data.journal");
    home.write("new.jsonl", r#"{"id": "r5", "text": "zebra"}"#).run("batchindexing --overwrite new.jsonl");
    home.write("var/index/data.journal", journal);
    assert_eq!(Server::start(&home, "--writable").ids("*:*"), "r5");
}
