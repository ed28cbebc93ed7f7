//! `similarity` and `pool`.

use serde_json::{Value, json};

use crate::home::{FISH, Home, assert_close};

/// A run in which each topic ranks the documents that are the letters of a word.
fn run(topics: &[(&str, &str)]) -> String {
    let mut run = String::new();
    for (topic, letters) in topics {
        run.extend(letters.chars().zip(1..).map(|(docno, rank)| format!("{topic} Q0 {docno} {rank} -{rank} t\n")));
    }
    run
}

fn first_pair(home: &Home, options: &str) -> Value {
    serde_json::from_str::<Value>(&home.run(&format!("similarity --format json {options}"))).unwrap()["pairs"][0].take()
}

#[test]
fn similarity_matches_the_rbo_package_and_values_worked_by_hand() {
    let home = Home::new();
    home.write("x", run(&[("1", "abcde"), ("2", "abc"), ("3", "a")]));
    home.write("y", run(&[("02", "cxaybz"), ("01", "bacxy")]));
    let pair = first_pair(&home, "x y");
    assert_eq!(pair["topics"], json!(["1", "2", "3"]));
    let rbo = [0.619335, 0.651537];
    for (values, expected) in [
        (&pair["per_topic"][0], [3.0, 0.6, rbo[0], 1.0 / 3.0]),
        (&pair["per_topic"][1], [3.0, 0.5, rbo[1], -1.0 / 3.0]),
        (&pair["mean"], [2.0, 1.1 / 3.0, (rbo[0] + rbo[1]) / 3.0, 0.0]),
    ] {
        for (name, value) in ["shared", "overlap", "rbo", "tau"].into_iter().zip(expected) {
            assert_close(values[name].as_f64().unwrap(), value);
        }
    }
    assert_eq!(pair["per_topic"][2], json!({"shared": 0.0, "overlap": 0.0, "rbo": 0.0, "tau": null}));
    assert_eq!(pair["topics_with_tau"], 2);

    let shallow = first_pair(&home, "--depth 2 --persistence 0.5 x y");
    assert_eq!(shallow["per_topic"][0], json!({"shared": 2.0, "overlap": 1.0, "rbo": 0.5, "tau": -1.0}));
    let (text, log) = home.run_noisily("similarity -p x y");
    assert!(
        text.contains("0.3667") && text.contains("n/a") && log.contains("1 topic(s) of x are missing"),
        "{text}{log}"
    );
}

#[test]
fn similarity_leaves_out_a_topic_that_one_run_was_never_asked() {
    let home = Home::indexing(FISH, "");
    home.write("both", "1\tred\n2\tfish\n").run("batchretrieval -t both -o both.res");
    home.write("one", "1\tred\n").run("batchretrieval -t one -o one.res");
    for runs in ["both.res one.res", "one.res both.res"] {
        let pair = first_pair(&home, runs);
        assert_eq!(pair["topics"], json!(["1"]));
        assert_close(pair["mean"]["rbo"].as_f64().unwrap(), 1.0);
    }
}

#[test]
fn runs_that_do_not_belong_together_are_refused() {
    let home = Home::new();
    home.write("x", run(&[("1", "ab")])).write("y", run(&[("2", "ab")])).write("z", run(&[("1", "a"), ("01", "b")]));
    home.refuses("similarity x y", &["y: none of its topics (such as 2) is in x"]);
    home.refuses("similarity x z", &["topic 01 is also written 1"]);
    home.refuses("similarity --persistence 1 x x", &["below 1"]);
    home.refuses("pool --depth 1 x z", &["topic 01 is also written 1"]);
    home.refuses("pool --depth 1 x ./x", &["given twice"]);
    home.refuses("pool --depth 1 --unjudged x", &["-q FILE"]);
    assert!(home.run_noisily("pool --depth 1 x y").1.contains("x has only 1 of the pool's 2 topics"));
}

#[test]
fn a_pool_has_each_runs_best_documents_and_says_what_each_adds() {
    let home = Home::new();
    home.write("x", run(&[("1", "cabz"), ("2", "a")])).write("=y", run(&[("01", "decz"), ("02", "ab")]));
    assert_eq!(home.run("pool --depth 3 x =y"), "1\ta\n1\tb\n1\tc\n1\td\n1\te\n2\ta\n2\tb\n");

    // The grade -1 stands for a document that was pooled and not judged, and -2 for spam.
    home.write("q", "1 0 a 1\n1 0 b -1\n1 0 c 2\n1 0 d -2\n");
    let summary = home.run("pool --depth 3 -q q --unjudged --format csv -o ./new x =y");
    assert_eq!(home.read("new"), "1\tb\n1\te\n2\ta\n2\tb\n");
    let expected = [
        "kind,name,documents,unique,unjudged,unique_unjudged,unique_relevant",
        "topic,1,5,4,2,2,1",
        "topic,2,2,1,2,1,0",
        "run,x,4,2,2,1,1",
        "run,'=y,5,3,3,2,0",
        "all,,7,5,4,3,1",
    ];
    assert_eq!(Vec::from_iter(summary.lines()), expected);
    assert!(home.run("pool --depth 3 -q q --unjudged -o ./new x =y").contains("4 unjudged document(s) for 2 topic(s)"));

    home.write("tied", "1 Q0 a 1 5 t\n1 Q0 c 2 5 t\n1 Q0 b 3 5 t\n");
    assert_eq!(home.run("pool --depth 1 tied"), "1\tc\n");
}
