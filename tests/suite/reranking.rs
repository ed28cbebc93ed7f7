//! Learned models and outside programs as stages. `python/tests` applies what LightGBM and XGBoost really save.

use crate::home::{Home, ROOT};

const FISH: &str = "<DOC><DOCNO>a</DOCNO>fish fish fish</DOC><DOC><DOCNO>b</DOCNO>fish fish hill wall gate</DOC>\
    <DOC><DOCNO>c</DOCNO>fish boat net lake</DOC>";

fn docnos(rows: &[(String, f64)]) -> String {
    rows.iter().map(|(docno, _)| &**docno).collect()
}

#[test]
fn weights_and_trees_rank_by_the_score_and_the_features() {
    let home = Home::indexing(FISH, "");
    let search = |controls: &str| home.search("fish", &format!("-w Tf --features QI:Dl -c '{controls}'"));
    assert_eq!(search("ltr.weights:0.5 1"), [("b".into(), 1.25), ("a".into(), 0.5), ("c".into(), 0.5)]);
    let tree = "split_feature=1\nthreshold=3.5\ndecision_type=2\nleft_child=-1\nright_child=-2\nleaf_value=-1 2\n";
    home.write("trees", format!("tree\nnum_tree_per_iteration=1\nmax_feature_idx=1\n\nTree=0\n{tree}\nend of trees\n"));
    assert_eq!(search("ltr.model:trees"), [("b".into(), 2.0), ("c".into(), 2.0), ("a".into(), -1.0)]);
    home.refuses("br -t query --features 'QI:Dl;SAMPLE' -c ltr.model:trees", &["trained on 2 features"]);
    home.refuses("br -t query --features QI:Dl -c ltr.model:query", &["not a model"]);
    home.refuses("br -t query --features QI:Dl -c ltr.weights:1", &["1 weights"]);
    home.refuses("br -t query --features QI:Dl -c ltr.weights:tune", &["on folds"]);
}

#[test]
fn weights_are_learned_without_the_topics_that_they_rank() {
    let home = Home::indexing(FISH, "");
    home.write("q", "1\tfish\n2\tfish\n").write("folds", "1 x\n2 y\n").write("qrels", "1 0 a 1\n2 0 c 1\n");
    let run = home.run("tune -t q --qrels qrels --folds folds -w Tf --features QI:Dl -g ltr.weights=tune -o -");
    assert_eq!(Vec::from_iter(run.lines().step_by(3).map(|row| &row[..6])), ["1 Q0 c", "2 Q0 a"]);

    let sample = format!("{ROOT}/share/sample");
    let data = format!(
        "collection = {sample}/collection\ntopics = {sample}/topics.trec\nqrels = {sample}/qrels\nmeasures = AP\n"
    );
    let learner = "system.l.model = Dl\nsystem.l.features = WMODEL:BM25;WMODEL:Tf\nsystem.l.ltr.weights = tune\n";
    let table = home.write("e.properties", format!("{data}systems = Dl, l\n{learner}")).run("experiment e.properties");
    let learned = &table.lines().nth(2).unwrap().split_whitespace().nth(1).unwrap()[..6];
    assert!(learned.parse::<f64>().unwrap() > 0.36, "{table}");
    assert!(home.read("e.results/report.html").contains(&format!("held-out AP is {learned}")));
}

#[cfg(unix)]
#[test]
fn a_program_is_started_once_and_must_score_every_pair() {
    let home = Home::indexing(FISH, "--store-text");
    let scores_hills = r#"echo >> started; sed -e '/hill/s/}$/,"score":7}/' -e '/hill/!s/}$/,"score":2.5}/'"#;
    let options = "-w Tf --rerank-depth 2 '-Drerank.program=sh score'";
    let found = home.write("score", scores_hills).search("fish", options);
    assert_eq!(found, [("b".into(), 7.0), ("a".into(), 2.5), ("c".into(), 1.0)]);
    assert_eq!(docnos(&home.search("fish", &format!("{options} -c rerank.passage.words:2"))), "bac");
    home.write("started", "").write("q", "1\tfish\n2\tboat\n3\tnothing\n").run(&format!("br -t q {options}"));
    assert_eq!(home.read("started"), "\n");
    for (script, fault) in [
        ("exit 3", "failed"),
        ("echo 1 a 5", "has no score"),
        ("echo 1 a nan", "not a finite"),
        ("cat", "one of score"),
    ] {
        home.write("score", script).refuses(&format!("br -t q {options}"), &["sh score", fault]);
    }
    home.refuses("br -t q --rerank-depth 5", &["no effect"]);
    home.refuses(&format!("br -t q {options} -c depth:1"), &["only 1 are retrieved"]);
    home.write("score", "tee pairs | sed 's/}$/,\"score\":1}/'").search("+Fish boat^3 -hill", &format!("{options} -s"));
    assert!(home.read("pairs").contains(r#""query":"Fish boat""#), "{}", home.read("pairs"));
    home.write("q", "1\tapplypipeline:off fish^0.5\n").refuses(&format!("br -t q {options}"), &["as it was asked"]);
    Home::indexing(FISH, "").write("q", "1\tfish\n").refuses(&format!("br -t q {options}"), &["--store-text"]);
}
