//! `batchevaluate`.

use crate::home::{FISH, Home};

#[test]
fn the_default_measures_match_values_worked_by_hand() {
    let home = Home::new();
    // Ties go by falling docno, so the order is n1, r1, u, n2, r2.
    home.write(
        "var/results/x.res",
        "1 Q0 r2 0 1 tag\n1 Q0 n2 0 2 tag\n1 Q0 u 0 2 tag\n1 Q0 r1 0 3 tag\n1 Q0 n1 0 4e0 tag\n",
    );
    home.write("qrels", "1 0 r1 1\n1 0 r2 2\n1 0 r3 1\n1 0 n1 0\n1 0 n2 0\n");
    assert!(home.run("batchevaluate -q qrels -p").ends_with("Average Precision: 0.3000\n"));
    let report = home.read("var/results/x.eval");
    for row in [
        "map 1 0.3000",
        "runid all tag",
        "num_q all 1",
        "num_ret all 5",
        "num_rel all 3",
        "num_rel_ret all 2",
        "gm_map all 0.3000",
        "Rprec all 0.3333",
        "bpref all 0.1667",
        "recip_rank all 0.5000",
        "iprec_at_recall_0.30 all 0.5000",
        "iprec_at_recall_0.60 all 0.4000",
        "iprec_at_recall_0.80 all 0.0000",
        "P_10 all 0.2000",
    ] {
        assert!(report.lines().any(|line| line == row.replace(' ', "\t")), "{row}: {report}");
    }
}

#[test]
fn topics_that_were_asked_count_and_others_do_not() {
    let home = Home::indexing(FISH, "");
    home.write("q", "1\tfish\n2\tunicorn\n")
        .write("qrels", "001 0 d1 1\n2 0 d2 1\n3 0 d3 1\n4 0 d4 1\n")
        .run("br -t q -o run.res");
    assert!(home.run("be -q qrels").ends_with("Average Precision: 0.5000\n"));

    std::fs::remove_file(home.path("var/results/run.res.settings")).unwrap();
    let (printed, log) = home.run_noisily("be -q qrels -f");
    assert!(printed.ends_with("Average Precision: 0.2500\n") && log.contains("3 judged topic(s) are missing"), "{log}");
}

#[test]
fn an_old_eval_file_never_passes_for_a_new_result() {
    let home = Home::indexing(FISH, "");
    home.write("q", "1\tfish\n").write("qrels", "1 0 d1 1\n").write("other", "1 0 d2 1\n").run("br -t q -o run.res.gz");
    home.run("be -q qrels");
    let (printed, log) = home.run_noisily("be -q other");
    assert!(printed.ends_with("0.0000\n") && log.contains("-f"), "{log}");
    assert!(home.read("var/results/run.eval").contains("map\tall\t1.0000"));
    home.run("br -t q -o run.res.gz");
    assert!(!home.path("var/results/run.eval").exists());
}

#[test]
fn runs_and_judgments_that_cannot_be_right_are_refused() {
    for (run, qrels, mentions) in [
        ("1 Q0 a 0 NaN t\n", "1 0 a 1\n", &["run:1", "NaN"][..]),
        ("1 Q0 a 0 2 t\n1 Q0 a 1 1 t\n", "1 0 a 1\n", &["run:2", "twice"]),
        ("1 Q0 a 0 2 t\n1 Q0 b 1", "1 0 a 1\n", &["run:2", "whole run"]),
        ("1 Q0 a 0 2 t\n", "2 0 a 1\n", &["run", "qrels", "right judgments"]),
        ("1 Q0 a 0 2 t\n", "1 0 a 1\n1 0 a 0\n", &["qrels:2", "both"]),
        ("1 Q0 a 0 2 t\n", "1 a 1 0\n", &["qrels", "last column"]),
        ("1 Q0 a 0 2 t\n", "01 0 a 1\n1 0 b 1\n", &["qrels", "also written 01"]),
        ("1 Q0 a 0 2 t\n", "1 0 a yes\n", &["qrels:1", "yes"]),
    ] {
        Home::new().write("run", run).write("qrels", qrels).refuses("be -q qrels run", mentions);
    }
}

#[test]
fn judgments_are_read_in_every_usual_layout() {
    for qrels in [
        "query-id\tcorpus-id\tscore\n1\tb\t1\n",
        "1 b 1\n",
        r#"{"query_id": "1", "doc_id": "b", "relevance": 1, "iteration": "0"}"#,
        "\tqid\tdocno\tlabel\n0\t1\tb\t1.0\n",
        "query_id,doc_id,relevance,iteration\r\n\"1\",\"b\",1,0\r\n,,,\r\n",
    ] {
        let home = Home::new();
        home.write("run", "1 Q0 a 0 2 t\n1 Q0 b 1 1 t\n").write("qrels", crate::documents::gzip(qrels.as_bytes()));
        assert!(home.run("be -q qrels run").ends_with("0.5000\n"), "{qrels}");
    }
}

#[test]
fn a_run_on_another_collection_is_refused() {
    let run: String = (0..1000).map(|row| format!("{} Q0 web-{row} 0 1 t\n", row % 10)).collect();
    let qrels: String = (0..10).map(|topic| format!("{topic} 0 news-1 1\n")).collect();
    Home::new()
        .write("run", run)
        .write("qrels", qrels)
        .refuses("be -q qrels run", &["web-", "news-1", "right judgments"]);
}

#[test]
fn trec_eval_has_its_layout_options_and_exit_status() {
    let home = Home::new();
    home.write("run", "1 Q0 u 0 3 t\n1 Q0 a 1 2 t\n1 Q0 b 1 1 t\n").write("qrels", "1 0 a 1\n1 0 b 2\n2 0 a 1\n");
    assert_eq!(
        home.run("trec_eval -c -m P.2 -m map qrels run"),
        "map                   \tall\t0.2917\nP_2                   \tall\t0.2500\n"
    );
    assert_eq!(
        home.run("trec_eval -cqnJ -M2 -m relstring qrels run"),
        "relstring             \t1\t'1'\nrelstring             \t2\t''\n"
    );
    assert!(home.run("trec_eval -c -l2 -m recip_rank qrels run").ends_with("0.1667\n"));
    assert_eq!(home.command("trec_eval qrels run").output().unwrap().status.code(), Some(4));
    for (options, mention) in
        [("-R prefs", "preference"), ("-m all_prefs", "preference"), ("-Z file", "z-scores"), ("-m P.x", "cannot take")]
    {
        home.refuses(&format!("trec_eval -c {options} qrels run"), &[mention]);
    }
}

/// What `batchevaluate` prints for one measure, which its `.eval` file must have too, once.
#[track_caller]
fn evaluated(run: &str, qrels: &str, measure: &str) -> String {
    let home = Home::new();
    let printed = home.write("a.res", run).write("q", qrels).run(&format!("batchevaluate -q q -m {measure} a.res"));
    let value = printed.trim_end().rsplit(' ').next().unwrap();
    let report = home.read("a.eval");
    let rows: Vec<&str> = report.lines().filter_map(|row| row.strip_prefix(&format!("{measure}\tall\t"))).collect();
    assert_eq!(rows, [value], "{measure}");
    value.into()
}

#[test]
fn interpolated_precision_has_the_cut_offs_of_version_9_outside_trec_eval() {
    let run = "1 Q0 k 0 9 t\n1 Q0 z 0 9 t\n1 Q0 y 0 8 t\n1 Q0 w 0 7 t\n1 Q0 v 0 6 t\n1 Q0 l 0 5 t\n";
    let qrels = "1 0 k 1\n1 0 l 1\n1 0 m 1\n";
    for (measure, value) in [("IPrec@0.4", "0.3333"), ("iprec_at_recall_0.40", "0.3333"), ("11pt_avg", "0.3030")] {
        assert_eq!(evaluated(run, qrels, measure), value, "{measure}");
    }
    let printed = Home::new().write("run", run).write("q", qrels).run("trec_eval -m iprec_at_recall.0.4 q run");
    assert!(printed.ends_with("0.5000\n"), "{printed}");
}

#[test]
fn ties_are_broken_as_the_evaluator_that_a_name_comes_from_breaks_them() {
    let tied = "1 Q0 b 0 9 t\n1 Q0 a 0 9 t\n1 Q0 c 0 9 t\n";
    let nearly_tied = "1 Q0 a 0 0.9999999992 t\n1 Q0 b 0 0.9999999991 t\n";
    for (run, measure, value) in [
        (tied, "RR", "0.3333"),
        (tied, "RR@10", "1.0000"),
        (tied, "Judged@1", "1.0000"),
        (tied, "RBP", "0.1600"),
        (tied, "ERR@1", "0.0000"),
        (nearly_tied, "map", "1.0000"),
        (nearly_tied, "AP", "0.5000"),
        (nearly_tied, "Rprec", "0.0000"),
        (nearly_tied, "ERR@1", "0.0625"),
    ] {
        assert_eq!(evaluated(run, "1 0 a 1\n", measure), value, "{measure} of {run}");
    }
}

#[test]
fn tuning_breaks_ties_as_evaluating_its_run_does() {
    let home = Home::indexing("b\tfish\na\tfish\nc\tfish\nd\tboat\n", "");
    home.write("topics", "1\tfish\n2\tfish\n").write("q", "1 0 a 1\n2 0 a 1\n");
    for (measure, value) in [("RR", "0.3333"), ("RR@10", "1.0000"), ("RBP", "0.1600")] {
        let options = format!("-t topics --qrels q -w PL2 -g c=1,2 --folds 2 --measure {measure} -o ./{measure}.res");
        let tuned = home.run(&format!("tune {options}"));
        assert!(tuned.contains(value), "{measure}: {tuned}");
        assert!(home.run(&format!("batchevaluate -q q -m {measure} {measure}.res")).trim_end().ends_with(value));
    }
}
