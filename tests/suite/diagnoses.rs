//! `why`: the reasons for which relevant documents were missed.

use serde_json::Value;

use crate::experiments::{rows, sample};
use crate::home::{Home, ROOT};

/// Each missed document, with each system's reason.
fn reasons(home: &Home, arguments: &str) -> Vec<(String, Vec<String>)> {
    let printed: Value = serde_json::from_str(&home.run(&format!("why {arguments} --format json"))).unwrap();
    let diagnosis = &printed["diagnosis"];
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let missed = |number: usize| {
        let systems = diagnosis["systems"].as_array().unwrap().iter();
        (
            text(&diagnosis["documents"][number]["docno"]),
            systems.map(|own| text(&own["reasons"][number]["text"])).collect(),
        )
    };
    (0..diagnosis["missed"].as_u64().unwrap() as usize).map(missed).collect()
}

fn pond() -> Home {
    let documents = "a\tred red fish fish\nb\tred fish\nc\tfish\nd\tmud\ne\tred fish weed\n";
    let home = Home::new();
    home.write("docs.tsv", documents).run("bi --store-text docs.tsv");
    home.write("topics", "7\tred fish -weed\n8\tthe\n")
        .write("qrels", "7 0 a 0\n7 0 b 2\n7 0 c 1\n7 0 d 1\n7 0 e 1\n7 0 z 1\n8 0 a 1\n");
    home.run("br -s -t topics -w Tf -c depth=2 -o ours.res");
    home
}

#[test]
fn each_missed_document_has_its_reason() {
    let home = pond();
    home.write("theirs.res", "7 Q0 c 1 9 x\n");
    let expected = [
        ("b", ["rank 2, score 2.0000", "not among the 1 retrieved"]),
        (
            "c",
            [
                "not retrieved: it scores 1.0000, at rank 3, and only the best 2 are kept; lacks red",
                "rank 1, score 9.0000; lacks red",
            ],
        ),
        (
            "d",
            [
                "not retrieved; lacks every term of the topic",
                "not among the 1 retrieved; lacks every term of the topic",
            ],
        ),
        (
            "e",
            [
                "not retrieved: it is filtered out, since it has what the query forbids: weed",
                "not among the 1 retrieved",
            ],
        ),
        ("z", ["not in the collection", "not in the collection"]),
    ];
    let expected = expected.map(|(docno, own)| (docno.to_owned(), own.map(String::from).to_vec()));
    assert_eq!(reasons(&home, "007 ours.res theirs.res -q qrels -s -t topics --top 1"), expected);
    let text = home.run("why 7 ours.res -q qrels");
    assert!(
        text.contains("Terms: red (df 3), fish (df 4)\n")
            && text.contains("b (grade 2), score 2.0000\n      *red* *fish*"),
        "{text}"
    );
    assert_eq!(reasons(&home, "7 ours.res -q qrels -m 'AP(rel=2)' --top 1").len(), 1);
    assert!(home.run("why 8 ours.res -q qrels").contains("analysis removed every word"));
    home.refuses("why 9 ours.res -q qrels", &["does not judge topic 9"]);
}

#[test]
fn a_run_that_the_index_no_longer_gives_is_not_explained_by_it() {
    let home = pond();
    home.run("delete a");
    assert!(home.run("why 7 ours.res -q qrels").contains("does not give this run"));
    assert_eq!(reasons(&home, "7 ours.res -q qrels")[0].1, ["not among the 2 retrieved; lacks red"]);
}

#[test]
fn the_rank_and_score_of_a_document_below_the_cut_are_those_of_a_deeper_run() {
    let home = sample();
    let mut checked = 0;
    for options in ["-w BM25", "-w DPH -q", "-w PL2 --topic-fields desc"] {
        home.run(&format!("br -t topics.trec {options} -c depth=5 -o short.res"));
        let deep = home.run(&format!("br -t topics.trec {options} -o -"));
        for topic in ["2", "9", "17"] {
            let ranking = Vec::from_iter(rows(&deep).into_iter().filter(|row| row.0 == topic));
            for (docno, reasons) in reasons(&home, &format!("{topic} short.res -q qrels")) {
                let start = match ranking.iter().position(|row| row.1 == docno) {
                    Some(place) => {
                        format!(
                            "not retrieved: it scores {:.4}, at rank {}, and only the best 5 are kept",
                            ranking[place].2,
                            place + 1
                        )
                    }
                    None => "not retrieved".into(),
                };
                assert_eq!(
                    reasons[0].split([';']).next().unwrap().trim_end_matches(", even by the expanded query"),
                    start
                );
                checked += 1;
            }
        }
    }
    assert!(checked > 20);
}

#[test]
fn an_experiments_topic_has_its_folds_settings_and_its_re_ranker_is_not_run_again() {
    let home = sample();
    let file = format!(
        "collection={ROOT}/share/sample/collection\ntopics=topics.trec\nqrels=qrels\nmodel=BM25\ndepth=5\n\
         system.tuned.grid.bm25.b=0.1,0.3\nsystem.tuned.qe=on\nsystem.again.rerank.program=sh score\n"
    );
    home.write("score", "echo >> calls; sed 's/\"query\".*/\"score\":1}/'").write("e.properties", file);
    home.run("experiment e.properties");
    let calls = home.read("calls");
    let text = home.run("why 2 -e e.properties");
    assert!(text.contains("Expanded: ") && !text.contains("does not give this run"), "{text}");
    assert!(text.contains("tuned: not retrieved: it scores") && text.contains("again: not retrieved: the first stage"));
    assert_eq!(home.read("calls"), calls);
    home.refuses("why 2 tunde -e e.properties", &["did you mean 'tuned'"]);

    assert!(home.read("e.results/report.html").contains("undercuts the"));
    home.run("experiment e.properties -Dreport.topics=0");
    assert!(!home.read("e.results/report.html").contains("undercuts the"));
}
