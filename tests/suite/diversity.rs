//! Diversity measures, and judgments by subtopic.

use crate::home::Home;

/// Nothing is relevant to subtopic 4, so it does not count.
const QRELS: &str = "1 1 a 1\n1 2 a 2\n1 3 a 0\n1 3 b 1\n1 1 c 1\n1 4 c 0\n";
const RUN: &str = "1 Q0 c 0 4 t\n1 Q0 a 0 3 t\n1 Q0 x 0 2 t\n1 Q0 b 0 1 t\n";

#[track_caller]
fn assert_values(qrels: &str, run: &str, expected: &[(&str, &str)]) {
    let names = Vec::from_iter(expected.iter().map(|&(name, _)| name)).join(",");
    let printed = Home::new().write("q", qrels).write("run", run).run(&format!("batchevaluate -q q -m {names} run"));
    for (name, value) in expected {
        assert!(printed.contains(&format!("\n{name}: {value}\n")), "{name} is not {value}: {printed}");
    }
}

#[test]
fn diversity_measures_match_values_worked_by_hand() {
    // The run gains 1, 1.5, 0 and 1, and the ideal ranking 2, 1 and 0.5.
    let expected = [
        ("alpha_nDCG@5", "0.8251"),
        ("alpha-nDCG@1000", "0.8251"),
        ("alpha_nDCG(alpha=1)@2", "0.6199"),
        ("alpha_nDCG(rel=2)@5", "0.6309"),
        ("ERR_IA@1", "0.3333"),
        ("ERR-IA@5", "0.4841"),
        ("nERR_IA@5", "0.7500"),
        ("NRBP", "0.4688"),
        ("nNRBP", "0.7143"),
        ("P_IA@5", "0.2667"),
        ("AP_IA", "0.5833"),
        ("strec@3", "0.6667"),
        ("StRecall(judged_only=true)@3", "1.0000"),
        // Other measures take each document at its highest grade.
        ("P(rel=2)@2", "0.5000"),
    ];
    assert_values(QRELS, RUN, &expected);
}

#[test]
fn ties_between_documents_of_one_grade_follow_the_name_of_the_measure() {
    let qrels = "1 1 a 1\n1 2 a 1\n1 1 b 1\n";
    assert_values(qrels, "1 Q0 a 0 1 t\n1 Q0 b 0 1 t\n", &[("StRecall@1", "1.0000"), ("strec@1", "0.5000")]);
}

#[test]
fn a_diversity_measure_needs_judgments_that_surely_have_subtopics() {
    let home = Home::new();
    home.write("run", RUN).write("plain", "1 0 a 1\n1 0 b 1\n");
    home.refuses("batchevaluate -q plain -m NRBP run", &["plain", "NRBP needs judgments with subtopics"]);
    // As in TREC-COVID, where the second column is the round of judging.
    let rounds = "1 0.5 a 1\n1 2 b 1\n";
    home.write("rounds", rounds).refuses("compare -q rounds -m NRBP run", &["rounds", "topic subtopic docno grade"]);
    home.write("named", format!("topic iteration docno grade\n{rounds}"));
    home.refuses("compare -q named -m NRBP run", &["may mean something else"]);
    assert_values(&format!("topic subtopic docno grade\n{rounds}"), RUN, &[("StRecall@2", "0.5000")]);
    home.write("gap", "topic,subtopic,docno,grade\n1,1,a,1\n1,2,b,1\n1,,c,1\n");
    home.refuses("compare -q gap -m NRBP run", &["c is relevant to topic 1, but has no subtopic"]);

    let qrels = patterdale::Qrels::new([("1", "a", 1.0)]).unwrap();
    let run = patterdale::Run::read(home.path("run")).unwrap();
    assert!(patterdale::evaluate(&run, &qrels, &["NRBP"]).unwrap_err().to_string().contains("subtopics"));
}

#[test]
fn tuning_fusion_and_experiments_read_subtopics() {
    let home = Home::indexing("b\tfish\na\tfish\nc\tfish\nd\tboat\n", "");
    let qrels = "1 1 a 1\n1 2 a 1\n1 3 a 1\n1 4 c 1\n2 1 a 1\n2 2 a 1\n2 3 a 1\n2 4 c 1\n";
    home.write("topics", "01\tfish\n02\tfish\n").write("q", qrels);
    for (measure, value) in [("StRecall@1", "0.7500"), ("strec@1", "0.2500")] {
        let validation = format!("--qrels q --folds 2 --measure {measure}");
        let tuned = home.run(&format!("tune -t topics -w PL2 -g c=1,2 {validation} -o ./run"));
        assert!(tuned.contains(&format!("Held-out {measure}: {value}")), "{tuned}");
        let fused = home.run(&format!("fuse --method wsum --weights tune {validation} -o ./fused run run"));
        assert!(fused.contains(&format!("Held-out {measure}: {value}")), "{fused}");
    }
    home.write("study", "collection = docs\ntopics = topics\nqrels = q\nmeasures = StRecall@1\nsystems = PL2\n");
    assert!(home.run("experiment study").contains("0.7500"));
}
