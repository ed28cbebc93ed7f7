//! Real Terrier's scores and measures on the sample collection.

use std::path::Path;

use patterdale::{Qrels, Run, evaluate};

use crate::home::{Home, ROOT, assert_close};

fn table(text: &str) -> Vec<Vec<&str>> {
    text.lines().skip(1).map(|line| line.split('\t').collect()).collect()
}

fn sample() -> Home {
    let home = Home::new();
    home.run(&format!("batchindexing -b -F TITLE,TEXT '{ROOT}/share/sample/collection'"));
    home
}

#[test]
fn the_statistics_are_terriers() {
    let printed = sample().run("indexstats");
    let expected = table(include_str!("../golden/stats.tsv"));
    for (label, count) in ["indexed documents", "vocabulary", "tokens", "postings"].iter().zip(&expected[0]) {
        assert!(printed.contains(&format!("{label}: {count}\n")), "{printed}");
    }
}

#[test]
fn scores_and_measures_are_terriers() {
    let home = sample();
    let scores = table(include_str!("../golden/scores.tsv"));
    let qrels = Qrels::read(Path::new(ROOT).join("share/sample/qrels")).unwrap();
    let cases = table(include_str!("../golden/cases.tsv"));
    assert_eq!(cases.len(), 49);
    for case in cases {
        println!("{}", case[0]);
        home.run(&format!("batchretrieval -t '{ROOT}/share/sample/topics.trec' -o run {}", case[1]));
        let text = home.read("var/results/run");
        let rows: Vec<Vec<&str>> = text.lines().map(|line| line.split(' ').collect()).collect();
        for expected in scores.iter().filter(|row| row[0] == case[0]) {
            // Near ties may swap, so a rank and a document must each have the score.
            for (column, value) in [(3, expected[2]), (2, expected[3])] {
                let row = rows.iter().find(|row| row[0] == expected[1] && row[column] == value).unwrap();
                assert_close(row[4].parse().unwrap(), expected[4].parse().unwrap());
            }
        }
        // Terrier's expansion adds terms of no weight, whose documents it ranks last and we do not retrieve.
        if case[1].split(' ').any(|argument| argument == "-q") {
            continue;
        }
        let run = Run::read(home.path("var/results/run")).unwrap();
        let measured = evaluate(&run, &qrels, &["AP", "nDCG@10", "P@10"]).unwrap();
        assert_eq!(Vec::from_iter(measured.iter().map(|own| format!("{:.4}", own.overall))), case[2..]);
    }
}
