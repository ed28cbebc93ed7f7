//! Stored queries and deletes.

use serde_json::json;

use crate::home::{FISH, Home};
use crate::server::Server;

#[test]
fn stored_queries_on_the_command_line() {
    let home = Home::indexing(FISH, "-b -F TITLE");
    home.refuses("queries match docs", &["queries add"]);
    home.write("alerts", "boats\tboats AND red\nphrase\t\"blue fish\"\ntitled\ttitle:red\n")
        .run("queries add -t alerts");
    home.run("queries add dull '-red -green -grey'");
    home.refuses("queries add broken 'red AND ('", &["broken"]);
    assert_eq!(home.run("queries match docs"), "d1\tphrase\nd1\ttitled\nd2\tboats\nd5\tdull\n");
    home.refuses("queries remove dull nothing", &["nothing"]);
    home.run("queries remove dull titled");
    assert_eq!(home.run("queries list"), "boats\tboats AND red\nphrase\t\"blue fish\"\n");
}

#[test]
fn keys_that_are_only_stored_or_only_in_new_documents_can_be_asked_for() {
    let home = Home::new();
    let lines = r#"{"id": "a", "text": "red", "lang": "en", "year_i": 1960}
        {"id": "b", "text": "red", "lang": "fr", "year_i": 1990}"#;
    home.write("docs.jsonl", lines).run("batchindexing docs.jsonl -Dindexer.meta.forward.keys=lang");
    home.run("queries add old 'year_i:[* TO 1970]'");
    assert_eq!(home.run("queries match docs.jsonl"), "a\told\n");
    home.run("delete --query -lang:fr");
    assert_eq!(home.matches("red", ""), "b");
}

#[test]
fn delete_takes_all_or_none() {
    let home = Home::indexing(FISH, "");
    let rest = Home::indexing(FISH.lines().skip(1).take(3).collect::<String>(), "");
    home.refuses("delete d1 d9", &["d9", "--ignore-missing"]);
    assert_eq!(home.matches("red", ""), "d1 d2");
    home.run("delete d1 d9 --ignore-missing --query gates");
    assert_eq!(home.search("red fish gate", "-w PL2"), rest.search("red fish gate", "-w PL2"));
    assert_eq!(home.run("indexstats"), rest.run("indexstats"));
}

#[test]
fn a_stored_query_follows_what_commits_make_of_its_field() {
    let home = Home::new();
    let server = Server::start(&home, "--writable");
    let matches =
        || server.ok("match", r#"[{"id": "9", "title": "fish", "text": "cat"}]"#)["matches"][0]["queries"].take();
    server.ok("update?commit=true", r#"[{"id": "0", "title": "x"}]"#);
    server.ok("queries", r#"{"add": {"q": "text:fish", "r": "title:fish"}}"#);
    assert_eq!(matches(), json!(["q", "r"]));
    server.ok("update?commit=true", r#"[{"id": "1", "text": "x"}]"#);
    assert_eq!(matches(), json!(["r"]));
}

#[test]
fn changes_to_a_large_set_show_at_once_and_are_folded_in_later() {
    let home = Home::indexing(FISH, "");
    let many =
        |name: &str, count| String::from_iter((0..count).map(|n| format!("{name}{n}\tzebra AND giraffe AND okapi\n")));
    home.write("many", many("q", 7000) + "red\tred\nblue\tblue\n").run("queries add -t many");
    let main_file = || std::fs::read(home.path("var/index/data.queries.json")).unwrap();
    let at_first = main_file();
    let server = Server::start(&home, "--writable");
    let matches = || server.ok("match", r#"[{"id": "9", "text": "red blue cat"}]"#)["matches"][0]["queries"].take();
    assert_eq!(matches(), json!(["blue", "red"]));
    let reply = server.ok("queries", r#"{"add": {"cat": "cat", "blue": "dog"}, "delete": ["q0", "absent"]}"#);
    assert_eq!(reply["deleted"], 1);
    assert_eq!(matches(), json!(["cat", "red"]));
    home.run("queries remove red");
    home.run("queries add q1 blue");
    assert_eq!(matches(), json!(["cat", "q1"]));
    assert!(main_file() == at_first);
    assert_eq!(home.run("queries list").lines().count(), 7001);

    home.write("more", many("r", 600) + "cat\tdog\n").run("queries add -t more");
    assert!(main_file() != at_first);
    assert_eq!(matches(), json!(["q1"]));
    assert_eq!(home.run("queries list").lines().count(), 7601);
}
