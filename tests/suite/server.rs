//! The server, over a socket. `tests/outside/test_server.py` has pysolr and a browser.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::home::{FISH, Home};

/// Its process, its address, and the collection that is asked.
pub struct Server(pub Child, pub String, pub &'static str);

impl Server {
    pub fn start(home: &Home, options: &str) -> Self {
        Self::of(home.command(&format!("serve --port 0 {options}")))
    }

    pub fn of(mut command: Command) -> Self {
        let mut child =
            command.env_remove("PATTERDALE_TOKEN").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut url = String::new();
        BufReader::new(child.stdout.take().unwrap()).read_line(&mut url).unwrap();
        Self(child, url.trim().trim_start_matches("http://").trim_end_matches('/').into(), "data")
    }

    pub fn id(&self) -> u32 {
        self.0.id()
    }

    pub fn send(&self, message: &str) -> (u16, Value) {
        let mut stream = TcpStream::connect(&self.1).unwrap();
        let mut reply = String::new();
        stream.write_all(message.as_bytes()).and_then(|()| stream.read_to_string(&mut reply)).unwrap();
        (reply[9..12].parse().unwrap(), serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap())
    }

    pub fn ask(&self, path: &str, body: &str) -> (u16, Value) {
        let method = if body.is_empty() { "GET" } else { "POST" };
        let path = path.replace(' ', "+");
        let collection = self.2;
        self.send(&format!(
            "{method} /solr/{collection}/{path} HTTP/1.0\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        ))
    }

    #[track_caller]
    pub fn ok(&self, path: &str, body: &str) -> Value {
        let (status, reply) = self.ask(path, body);
        assert_eq!(status, 200, "{reply}");
        reply
    }

    #[track_caller]
    pub fn ids(&self, query: &str) -> String {
        let reply = self.ok(&format!("select?sort=id asc&rows=1000&q={query}"), "");
        Vec::from_iter(reply["response"]["docs"].as_array().unwrap().iter().map(|doc| doc["id"].as_str().unwrap()))
            .join(" ")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

#[test]
fn select_gives_the_scores_of_a_batch_run_and_refuses_what_it_lacks() {
    let home = Home::indexing(FISH, "-b --store-text");
    let server = Server::start(&home, "");
    let reply = server.ok("select/?q=red fish&fl=id,score&wmodel=BM25&bm25.b=0.3&_=1&facet=false&facet.field=x", "");
    let expected = home
        .search("red fish", "-w BM25 -c bm25.b:0.3")
        .into_iter()
        .map(|(id, score)| json!({"id": id, "score": score}));
    assert_eq!(reply["response"]["docs"], Value::from_iter(expected));
    assert_eq!(
        server.ok("select?q=id:d2", "")["response"]["docs"],
        json!([{"id": "d2", "text": "red boat", "_version_": 2}])
    );
    let vectors = server.ok("tvrh?q=id:d2&tv.all=true&json.nl=map", "");
    assert_eq!(
        vectors["termVectors"]["d2"]["text"]["red"],
        json!({"tf": 1, "df": 2, "tf-idf": 0.5, "positions": ["position", 0]})
    );
    #[rustfmt::skip]
    let refused = [
        "facet=true&facet.range=x", "defType=edismax", "qf=title", "mm=2", "wt=csv", "rows=-1", "rows=100001", "q=blue", "wmodel=BM52", "wmodle=PL2",
        "bm25.b=0.3", "qe=on", "fq=colour:red", "fq=(", "fq=red~2", "fq=%7B!frange%7Dx", "sort=score", "fl=x:*", "cursorMark=*", "json.facet=x",
    ];
    for parameter in refused {
        let (status, reply) = server.ask(&format!("select?q=red&{parameter}"), "");
        assert!(status == 400 && reply["error"]["msg"].is_string(), "{parameter}: {reply}");
    }
    assert_eq!(server.ask("update", "[]").0, 403);
    assert_eq!(server.send("GET /solr/other/select?q=red HTTP/1.0\r\n\r\n").0, 404);
    assert_eq!(server.send("POST /solr/data/select HTTP/1.0\r\nContent-Length: 99000000\r\n\r\n").0, 413);
    home.run("delete d1");
    assert_eq!(server.ids("red"), "d2");
}

#[test]
fn updates_are_all_or_none_and_survive_a_kill() {
    let home = Home::new();
    let server = Server::start(&home, "--writable");
    server.ok("update", r#"{"add": {"doc": {"id": "a", "n_i": 1}}, "add": {"doc": {"id": "b", "n_i": 2}}, "delete": ["a"], "commit": {}}"#);
    server.ok("update", r#"<add><doc><field name="id">c</field><field name="t_ss">x &amp; y</field><field name="t_ss">z</field></doc></add>"#);
    #[rustfmt::skip]
    let refused = [
        r#"[{"id": "d"}, {"n_i": 1}]"#, r#"[{"id": "d", "n_i": {"put": 1}}]"#, r#"[{"id": "d", "n_i": 1.5}]"#, r#"{"id": "d"}"#, "[{", "d",
        r#"{"add": {"doc": {"id": "d"}, "boost": 2}}"#, r#"{"delete": {"query": "("}}"#, "<rollback/>", "<delete><id>b</id>",
        r#"<add><doc><field name="id" boost="2">d</field></doc></add>"#, r#"<add overwrite="false"/>"#,
    ];
    refused.iter().for_each(|body| assert_eq!(server.ask("update", body).0, 400, "{body}"));
    assert_eq!(server.ids("*:*"), "b");
    home.refuses("serve --port 0 --writable", &["journal"]);
    drop(server);

    let server = Server::start(&home, "--writable");
    assert_eq!((server.ids("*:*"), server.ids(r#"t_ss:"x %26 y""#)), ("b c".into(), "c".into()));
    server.ok("queries", r#"{"add": {"small": "n_i:[* TO 5]", "fish": "fish"}}"#);
    let reply = server.ok("update?match=true&softCommit=true", r#"[{"id": "e", "n_i": 3, "text": "fishing"}]"#);
    assert_eq!(
        (&reply["matches"], server.ids("fish")),
        (&json!([{"id": "e", "queries": ["fish", "small"]}]), "e".into())
    );
    home.run("queries remove small");
    assert_eq!(server.ok("match", r#"[{"id": "f", "n_i": 3}]"#)["matches"], json!([{"id": "f", "queries": []}]));
}

#[test]
fn a_slip_never_widens_a_query() {
    let home = Home::new();
    let server = Server::start(&home, "--writable");
    let documents = json!([
        {"id": "a", "zip": "02139", "country": "US", "year_i": 1990.0, "title_t": "the news", "n": 1u64 << 60},
        {"id": "b", "zip": "10001", "country": "France", "year_i": 1990, "title_t": "Newton"},
        {"id": "c", "contents": "whole text", "title_t": "old newspapers"},
    ]);
    server.ok("update?commit=true", &documents.to_string());
    for query in ["-nosuch:x", "filter(news)"] {
        assert_eq!(server.ask(&format!("select?q={query}"), "").0, 400, "{query}");
    }
    for query in ["zip:02139 AND year_i:1990", "country:US", "n:1152921504606846976", "the AND year_i:1990"] {
        assert_eq!(server.ids(query), "a", "{query}");
    }
    assert_eq!(server.ids("n:1152921504606846977"), "");
    for query in ["nosuch:x", "-nosuch:x", "*:* -yaer_i:1990"] {
        assert_eq!(server.ask("update", &json!({"delete": {"query": query}}).to_string()).0, 400, "{query}");
    }
    assert_eq!(server.ask("update?q.op=AND", r#"{"delete": {"query": "news newton"}}"#).0, 400);
    let form = "Content-Type: application/x-www-form-urlencoded\r\nContent-Length: 8\r\n\r\nid,title";
    assert_eq!(server.send(&format!("POST /solr/data/update?commit=true HTTP/1.0\r\n{form}")).0, 400);
    let queries = ["news*", "title_t:(the old)", "year_i:1990", "-docno:a"];
    assert_eq!(queries.map(|query| server.ids(query)), ["a c", "a c", "a b", "b c"]);
    server.ok("update?commit=true", r#"{"add": {"doc": {"id": "d", "fresh": "x"}}, "delete": {"query": "fresh:x"}}"#);
    assert_eq!(server.ids("*:*"), "a b c");
}

#[test]
fn replies_have_the_shapes_of_solrs() {
    let home = Home::new();
    let server = Server::start(&home, "--writable");
    let documents = json!([{"id": "a", "tags_txt": "red fish", "ok_b": "1"}, {"id": "b", "text": "red red red boat sail", "ok_b": false}]);
    server.ok("update?commit=true", &documents.to_string());
    let first = |parameters: &str| server.ok(&format!("select?{parameters}"), "")["response"]["docs"][0].clone();
    assert_eq!(first("q=id:a&fl=tags_txt,ok_b"), json!({"tags_txt": ["red fish"], "ok_b": true}));
    assert_eq!(first("q=id:a&fl=key:id,tags:tags_txt"), json!({"key": "a", "tags": ["red fish"]}));
    assert_eq!(first("q=id:a&fl=key:id,id,s:score"), json!({"key": "a", "id": "a", "s": 1.0}));
    assert_eq!(["ok_b:1", "ok_b:T", "ok_b:0"].map(|query| server.ids(query)), ["a", "a", "b"]);

    let response =
        |parameters: &str| server.ok(&format!("select?q=red&wmodel=Tf&{parameters}"), "")["response"].clone();
    for page in ["rows=1", "rows=0", "start=1", "sort=id asc&rows=1"] {
        assert_eq!(response(&format!("fl=id,score&{page}"))["maxScore"], 3.0, "{page}");
    }
    assert_eq!(response("fl=id")["maxScore"], Value::Null);
    assert_eq!(server.send("GET /solr/data/select?q=\"red+fish\"&x=<y> HTTP/1.0\r\n\r\n").1["response"]["numFound"], 1);
}
