//! `qpp`.

use serde_json::{Value, json};

use crate::home::{Home, assert_close};

/// Of the 8 tokens, 3 are fish, 2 are boat, 2 are hill and 1 is wall.
const DOCUMENTS: &str = "a\tfish fish\nb\tfish boat\nc\tboat hill\nd\thill wall\n";

fn predictions(home: &Home, options: &str) -> Value {
    serde_json::from_str(&home.run(&format!("qpp -t topics --format json {options}"))).unwrap()
}

#[test]
fn predictors_match_values_worked_by_hand() {
    let home = Home::indexing(DOCUMENTS, "");
    home.write("topics", "1\tfish unknown\n2\tfish wall wall\n3\tunknown\n");
    let found = predictions(&home, "-w QL -c c:8");
    let value = |predictor: usize, topic: usize| found["predictors"][predictor]["per_topic"][topic].as_f64().unwrap();

    assert_close(value(0, 0), 2f64.ln());
    assert_close(value(0, 1), (2f64.ln() + 2.0 * 4f64.ln()) / 3.0);
    // P(fish|d) is 0.75 in a and 0.45 in b, so they have the weights 5/8 and 3/8.
    let shares = [(13.0 / 16.0, 3.0 / 8.0), (3.0 / 16.0, 0.25), (0.0, 0.25), (0.0, 0.125)];
    let divergence = |(own, background): (f64, f64)| {
        let probability = 0.6 * own + 0.4 * background;
        probability * (probability / background).log2()
    };
    assert_close(value(1, 0), shares.map(divergence).iter().sum());
    // With Dirichlet smoothing it is 0.5 and 0.4.
    let [a, b, collection] = [0.5, 0.4, 0.375].map(f64::ln);
    assert_close(value(2, 0), (a + b) / 2.0 - collection);
    assert_close(value(3, 0), (a - b) / 2.0 / -collection);
    assert!((0..4).all(|predictor| found["predictors"][predictor]["per_topic"][2].is_null()));
    assert!(home.run("qpp -t topics -w AnseriniQL").contains("mu = 1000."));

    // Tf gives a and b the scores 2 and 1.
    let found = predictions(&home, "-w Tf --scores model --predictors wig,nqc --wig-docs 1");
    assert_close(found["predictors"][0]["per_topic"][0].as_f64().unwrap(), 0.5);
    assert_close(found["predictors"][1]["per_topic"][0].as_f64().unwrap(), 0.5 / 1.5);
}

#[test]
fn correlations_are_over_the_judged_topics_that_have_a_prediction() {
    let home = Home::indexing(DOCUMENTS, "");
    home.write("topics", "1\tfish\n2\tboat\n3\twall\n4\tunknown\n5\thill\n");
    home.write("q", "1 0 d 1\n2 0 b 1\n3 0 d 1\n4 0 a 1\n");
    let options = "-w Tf --predictors avgidf --qrels q --measure RR";
    let found = predictions(&home, options);
    assert_eq!(found["measure"], json!({"name": "RR", "per_topic": [0.0, 0.5, 1.0, 0.0, null]}));
    let correlations = &found["predictors"][0]["correlations"];
    for (name, value) in
        [("topics", 3.0), ("pearson", 0.75f64.sqrt()), ("spearman", 0.75f64.sqrt()), ("kendall", 2.0 / 6f64.sqrt())]
    {
        assert_close(correlations[name].as_f64().unwrap(), value);
    }
    assert!(home.run(&format!("qpp -t topics {options}")).contains("0.8660    0.8660   0.8165"));
    home.run(&format!("qpp -t topics {options} --format csv -o ./out.csv"));
    assert!(home.read("out.csv").contains("\ntopic,4,,0.0\n") && home.read("out.csv").contains("\ntopics,,3,\n"));
}

#[test]
fn what_the_predictors_cannot_do_is_refused() {
    let home = Home::indexing(DOCUMENTS, "-j");
    home.write("topics", "1\tfish\n").write("operators", "7 #syn(fish boat)\n").write("q", "1 0 a 1\n");
    for (options, mention) in [
        ("-t topics", "inverted2direct"),
        ("-t operators -s -m --predictors wig", "topic 7: the predictors are defined for plain words"),
        ("-t topics --predictors wig --nqc-docs 5", "--nqc-docs has no effect"),
        ("-t topics --predictors wig --wig-docs 5 --depth 4", "raise --depth"),
        ("-t topics --predictors wig --scores model --mu 5", "--mu has no effect"),
        ("-t topics --predictors wig -w BM25 -c dfr.c:2", "has no effect"),
        ("-t topics --predictors wig --measure AP", "--qrels"),
        ("-t topics --predictors wig --qrels q --measure AP,RR", "one measure"),
    ] {
        home.refuses(&format!("qpp {options}"), &[mention]);
    }
}
