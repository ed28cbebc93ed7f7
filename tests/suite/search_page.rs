//! What the search page says and refuses. `tests/outside/test_search_page.py` has it in a browser.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Stdio;

use regex::Regex;

use crate::home::{FISH, Home};
use crate::server::Server;

/// A page's status, and the words of its main part.
fn read(server: &Server, path: &str) -> (u16, String) {
    let mut stream = TcpStream::connect(&server.1).unwrap();
    let mut reply = String::new();
    let request = format!("GET /{} HTTP/1.0\r\n\r\n", path.replace('+', "%2B").replace(' ', "+"));
    stream.write_all(request.as_bytes()).and_then(|()| stream.read_to_string(&mut reply)).unwrap();
    let text = Regex::new("<[^>]*>").unwrap().replace_all(reply.split_once("<main>").unwrap().1, " ");
    (reply[9..12].parse().unwrap(), text.split_whitespace().collect::<Vec<_>>().join(" "))
}

#[track_caller]
fn assert_says(server: &Server, path: &str, status: u16, words: &str) {
    let (found, text) = read(server, path);
    assert!(found == status && text.contains(words), "{path} gave {found}: {text}");
}

fn judged_home() -> Home {
    let home = Home::indexing(FISH, "-b --store-text");
    home.write("q", "1\tred -fish\n2\thill\n").write("qrels", "1 0 d1 0\n1 0 d2 2\n1 0 d3 1\n1 0 gone 1\n");
    home
}

#[test]
fn what_became_of_a_query_is_explained() {
    let home = judged_home();
    let server = Server::start(&home, "");
    for (query, words) in [
        ("\"red fish", "A quotation mark is not closed"),
        ("red fish\"", "A quotation mark is not closed"),
        ("the of", "only stop words, which this index leaves out: the, of."),
        ("\"of the\"", "only stop words"),
        ("the fish", "Left out as stop words: the."),
        ("?!", "no word to search for"),
        ("fish 1234567", "many digits or repeated letters: 1234567."),
        ("red herrings", "Not in any document: herrings."),
        ("-fish", "only excludes words"),
        ("+fish +boat", "A document must have every phrase"),
    ] {
        assert_says(&server, &format!("?q={query}"), 200, words);
    }
    for query in ["\"red fish\" \"blue fish\"", "12\" fish"] {
        assert!(!read(&server, &format!("?q={query}")).1.contains("quotation"), "{query}");
    }
}

#[test]
fn the_depth_is_stated_where_it_cuts() {
    let home = judged_home();
    assert_says(&Server::start(&home, ""), "", 200, "at most the best 1,000");
    let server = Server::start(&home, "--depth 2");
    assert_says(&server, "?q=red fish hill", 200, "The ranking stops at the best 2");
    assert_says(&server, "?q=red fish hill end:0", 200, "The ranking stops at the best 1");
    assert_eq!(server.ids("red fish hill"), "d1 d2 d3", "Solr's select has no depth");
    assert!(!read(&server, "?q=fish").1.contains("stops at"));
    let below = "It scores 1.0000, at rank 3, and only the best 2 are kept.";
    assert_says(&server, "document?docno=d3&q=red fish hill&wmodel=Tf", 200, below);
}

#[test]
fn a_request_sets_parameters_and_nothing_that_names_a_file_or_a_program() {
    let home = judged_home();
    let server = Server::start(home.write("own.formula", "tf * 123"), "");
    let score = format!("score {:.4}", home.search("fish", "-w BM25 -c bm25.b=0.3;bm25.k_1=2")[0].1);
    for settings in ["bm25.b=0.3&bm25.k_1=2", "parameters=bm25.b:0.3;bm25.k_1:2", "parameters=c = 0.3, bm25.k_1=2"] {
        assert_says(&server, &format!("?q=fish&wmodel=BM25&{settings}"), 200, &score);
    }
    assert_says(&server, "?q=fish&formula=tf * k&parameters=k=4", 200, "score 8.0000");
    assert_says(&server, "?q=fish&wmodel=PL2&bm25.b=0.3", 200, "bm25.b has no effect with PL2");
    for (settings, words) in [
        ("wmodel=BM25&k1=0.9", "did you mean 'bm25.k_1'?"),
        ("parameters=bm25.k1=0.9", "did you mean 'bm25.k_1'?"),
        ("parameters=0.9", "write them as in"),
        ("parameters=c=1 c=2", "given twice"),
        ("wmodel=BM25&bm25.b=7", "from 0 to 1"),
        ("feedback=RM4", "unknown expansion model"),
        ("wmodel=own.formula", "cannot name a file"),
        ("parameters=formula=own.formula", "cannot name a file"),
        ("rerank.program=true", "can set only"),
        ("pipeline=BM25", "can set only"),
        ("parameters=rerank.program=true", "can set only"),
        ("parameters=stage.BM25.rerank.program=1", "can set only"),
        ("parameters=prior.file=qrels", "can set only"),
        ("feedback=Bo1&parameters=qe.feedback.filename=qrels", "can set only"),
        ("feedback=Bo1&qe.feedback.filename=1", "can set only"),
    ] {
        assert_says(&server, &format!("?q=fish&{settings}"), 400, words);
        assert_says(&server, &format!("?q=fish&compare=on&second.{}", settings.replace('&', "&second.")), 400, words);
    }
    assert_says(&Server::start(&home, "-Dquerying.allowed.controls="), "?q=fish&feedback=Bo1", 400, "no choice");
}

#[test]
fn a_topic_is_run_and_scored_as_in_a_batch() {
    let home = judged_home();
    home.run("br -t q -w BM25 -o run");
    let batch = home.run("be -q qrels run");
    let average_precision = batch.trim().rsplit(' ').next().unwrap();
    let server = Server::start(&home, "-w BM25 -t q -q qrels -m AP");
    // In a topic file the minus is plain text, and it stays so when the form sends the topic's text back.
    for path in ["?topic=1", "?topic=001", "?topic=1&q=red  -fish"] {
        assert_says(&server, path, 200, &format!("System AP BM25 {average_precision} 3 relevant, 1 retrieved"));
    }
    assert_says(&server, "?topic=1", 200, "d2 2 2 d3 1 missed gone is not in the index");
    assert_says(&server, "?topic=1&q=boat hill", 200, "BM25 0.6667 3 relevant, 2 retrieved");
    assert_says(&server, "?topic=2", 200, "This topic has no judgments.");
    assert_says(&server, "?topic=9", 404, "there is no topic '9'");
    assert_says(&Server::start(&home, ""), "?topic=1", 404, "-t TOPICS");
    assert_says(&Server::start(&home, "-t q"), "?topic=2", 200, "1 to 1 of 1 retrieved");
}

#[test]
fn topics_that_cannot_be_used_stop_a_server_only_if_they_were_asked_for() {
    let home = judged_home();
    home.write("other", "7 0 d1 1\n").refuses("serve --port 0 -t q -q other", &["none of the topics"]);
    home.refuses("serve --port 0 -q qrels", &["-t FILE"]);
    home.refuses("serve --port 0 -t q -m AP", &["-q FILE"]);
    home.refuses("serve --port 0 -t missing", &["missing"]);
    home.write("etc/terrier.properties", "trec.topics=q\ntrec.qrels=qrels\n");
    assert_says(&Server::start(&home, ""), "", 200, "2 topics Id Query Relevant 1 red -fish 3 2 hill unjudged");
    home.write("etc/terrier.properties", "trec.topics=missing\n");
    assert_says(&Server::start(&home, ""), "?q=fish", 200, "1 retrieved");
}

#[test]
fn the_quickstart_serves_its_sample_on_another_port_if_its_own_is_busy() {
    let home = Home::new();
    let busy = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut command = home.command(&format!("quickstart --serve --port {}", busy.local_addr().unwrap().port()));
    command.env("TERRIER_HOME", "elsewhere").env_remove("PATTERDALE_TOKEN");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let url = lines.find(|line| line.as_ref().unwrap().starts_with("http://127.0.0.1:")).unwrap().unwrap();
    let server = Server(child, url.trim_start_matches("http://").trim_end_matches('/').into(), "data");
    assert_says(&server, "?topic=1", 200, "BM25 0.2980");
    assert_says(&server, "?q=\"spring tide\"", 200, "Spring tides Spring tides have nothing to do");
}
