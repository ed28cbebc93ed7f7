//! Writes apply in the order in which they were acknowledged, whoever made them, and a journal belongs to one index.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use crate::corpus::Random;
use crate::home::Home;
use crate::server::Server;

const OPTIONS: &str = "-C JsonFieldsCollection";

type Texts = BTreeMap<String, String>;

fn lines(texts: &Texts) -> String {
    texts.iter().map(|(id, text)| format!("{}\n", json!({"id": id, "text": text}))).collect()
}

fn texts(pairs: &[(&str, &str)]) -> Texts {
    pairs.iter().map(|&(id, text)| (id.into(), text.into())).collect()
}

/// What the server has once it has committed.
fn contents(server: &Server) -> Texts {
    server.ok("update?commit=true", "[]");
    let reply = server.ok("select?q=*:*&rows=1000&fl=id,text", "");
    let pair = |document: &Value| (document["id"].as_str().unwrap().into(), document["text"].as_str().unwrap().into());
    reply["response"]["docs"].as_array().unwrap().iter().map(pair).collect()
}

#[test]
fn any_history_of_writers_leaves_what_was_acknowledged() {
    for seed in 0..6 {
        let mut random = Random(seed);
        let options = format!("{OPTIONS} {}", ["", "--shards 2"][seed as usize % 2]);
        let mut expected = texts(&[("d0", "w0")]);
        let home = Home::indexing(lines(&expected), &options);
        let mut server = Some(Server::start(&home, "--writable"));
        let mut history = Vec::new();
        for step in 0..50 {
            let some: Texts = (0..=random.below(4))
                .map(|_| (format!("d{}", random.below(12)), format!("w{} s{step}", random.below(4))))
                .collect();
            let id = format!("d{}", random.below(12));
            let word = format!("w{}", random.below(4));
            let commit = ["update", "update", "update", "update?commit=true"][random.below(4)];
            home.write("some.jsonl", lines(&some));
            let action = random.below(14);
            history.push((action, server.is_some()));
            match (action, &server) {
                (0..=3, Some(server)) => {
                    server.ok(commit, &format!("[{}]", lines(&some).trim_end().replace('\n', ",")));
                    expected.extend(some);
                }
                (4, Some(server)) => {
                    server.ok(commit, &json!({"delete": id}).to_string());
                    expected.remove(&id);
                }
                (5, Some(server)) => {
                    server.ok(commit, &json!({"delete": {"query": word}}).to_string());
                    expected.retain(|_, text| !text.starts_with(&word));
                }
                (0..=5, None) => server = Some(Server::start(&home, "--writable")),
                (6, _) => {
                    home.run("batchindexing --append --duplicates last some.jsonl");
                    expected.extend(some);
                }
                (7, _) => {
                    let is_new = some.keys().all(|id| !expected.contains_key(id));
                    assert_eq!(home.attempt("batchindexing --append some.jsonl").0, is_new, "{seed} {history:?}");
                    expected.extend(some.into_iter().filter(|_| is_new));
                }
                (8, _) => assert_eq!(
                    home.attempt(&format!("delete {id}")).0,
                    expected.remove(&id).is_some(),
                    "{seed} {history:?}"
                ),
                (9, _) => {
                    home.run(&format!("delete --query {word}"));
                    expected.retain(|_, text| !text.starts_with(&word));
                }
                (10, _) => {
                    home.run("batchindexing some.jsonl -I staging --overwrite --go-live var/index");
                    expected.extend(some);
                }
                (11, _) if random.below(2) == 0 => {
                    home.run(&format!("batchindexing --overwrite some.jsonl {options}"));
                    expected = some;
                }
                (12, Some(server)) => assert_eq!(contents(server), expected, "{seed} {history:?}"),
                _ => server = None,
            }
        }
        let server = server.unwrap_or_else(|| Server::start(&home, "--writable"));
        assert_eq!(contents(&server), expected, "{seed} {history:?}");
        home.run("indexcheck");
    }
}

#[test]
fn an_old_journal_does_not_reach_a_new_index() {
    let documents = texts(&[("p", "ripe")]);
    for removes_first in [false, true] {
        let home = Home::indexing(lines(&documents), OPTIONS);
        Server::start(&home, "--writable").ok("update", r#"{"delete": {"query": "*:*"}}"#);
        if removes_first {
            std::fs::remove_file(home.path("var/index/data.manifest")).unwrap();
        }
        let (_, log) = home.run_noisily(&format!("batchindexing --overwrite docs {OPTIONS}"));
        assert_eq!(log.contains("1 update(s)"), !removes_first, "{log}");
        assert_eq!(contents(&Server::start(&home, "--writable")), documents);
    }
}

#[test]
fn a_server_goes_on_when_its_index_is_removed_and_built_again() {
    let home = Home::indexing(lines(&texts(&[("p", "ripe")])), OPTIONS);
    let server = Server::start(&home, "--writable");
    server.ok("update", r#"{"delete": {"query": "*:*"}}"#);
    std::fs::remove_dir_all(home.path("var/index")).unwrap();
    home.run(&format!("batchindexing docs {OPTIONS}"));
    server.ok("update", r#"[{"id": "q", "text": "new"}]"#);
    assert_eq!(contents(&server), texts(&[("p", "ripe"), ("q", "new")]));
}

#[test]
fn an_update_during_a_build_comes_before_it() {
    for (policy, expected) in [("--duplicates last", "ripe"), ("", "green")] {
        let home = Home::indexing(lines(&texts(&[("a", "first")])), OPTIONS);
        let server = Server::start(&home, "--writable");
        let mut command = home.command(&format!("batchindexing --append {policy} -"));
        let mut build = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        // More than a pipe holds, so the build has begun by the time that it is written.
        let mut input = build.stdin.take().unwrap();
        writeln!(input, "{}{}", json!({"id": "p", "text": "ripe"}), " ".repeat(1 << 20)).unwrap();
        server.ok("update", r#"[{"id": "p", "text": "green"}, {"id": "q", "text": "other"}]"#);
        drop(input);
        assert_eq!(build.wait().unwrap().success(), expected == "ripe");
        assert_eq!(contents(&server), texts(&[("a", "first"), ("p", expected), ("q", "other")]));
    }
}

#[test]
fn an_index_goes_live_with_the_updates_that_it_has_acknowledged() {
    let home = Home::new();
    Server::start(&home, "--writable").ok("update", r#"[{"id": "p", "text": "ripe"}]"#);
    home.run("go-live live");
    assert_eq!(home.matches("ripe", "-I live"), "p");
}

#[test]
fn no_text_makes_an_update_look_like_a_file() {
    let home = Home::new();
    let server = Server::start(&home, "--writable");
    let object = format!(r#"{{ "id":"p","text":"{:235} ajustar bien"}}"#, "");
    assert_eq!(&object[257..263], "ustar ");
    server.ok("update?commit=true", &format!("[{object}]"));
    assert_eq!(server.ids("bien"), "p");
    assert_eq!(Home::indexing(object, "").matches("bien", ""), "p");
}

#[cfg(target_os = "linux")]
#[test]
fn a_server_that_cannot_write_answers_searches_and_commits_later() {
    let home = Home::indexing(lines(&texts(&[("p", "ripe")])), OPTIONS);
    Server::start(&home, "--writable").ok("update", r#"[{"id": "q", "text": "ripe"}]"#);
    let mut command = Command::new("sh");
    let script = "trap '' XFSZ; ulimit -S -f 0; exec \"$0\" serve --writable --port 0";
    command
        .args(["-c", script, env!("CARGO_BIN_EXE_patterdale")])
        .current_dir(home.path(""))
        .env_remove("TERRIER_HOME");
    let server = Server::of(command);
    assert_eq!(server.ids("ripe"), "p");
    assert_eq!(server.ask("update", r#"[{"id": "r", "text": "ripe"}]"#).0, 500);

    let (_, most) = rlimit::Resource::FSIZE.get().unwrap();
    rlimit::prlimit(server.id() as i32, rlimit::Resource::FSIZE, Some((most, most)), None).unwrap();
    let mut polls = (0..1200).inspect(|_| std::thread::sleep(Duration::from_millis(50)));
    assert!(polls.any(|_| server.ids("ripe") == "p q"));
}
