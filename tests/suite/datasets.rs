//! Experiments on several data sets.

use serde_json::Value;

use crate::experiments::sample;
use crate::home::{Home, ROOT, assert_close};

const SYSTEMS: &str = "measures=AP\nmodel=BM25\nsystems=BM25,DPH,tuned\nsystem.tuned.grid.bm25.b=0:1:0.25\n";

/// The sample's topics in two halves, `odd` and `even`, and a collection of its own called `pond`.
fn with_datasets() -> (Home, String) {
    let home = sample();
    let topics = home.read("topics.trec");
    let topics = Vec::from_iter(topics.split_inclusive("</top>"));
    home.write("odd", topics.iter().step_by(2).copied().collect::<String>());
    home.write("even", topics.iter().skip(1).step_by(2).copied().collect::<String>());
    home.write("pond.tsv", "a\tfish fish reed\nb\tfish\nc\treed\nd\tmud\ne\tfrog\nf\tnewt\n");
    home.write("pond-topics", "1\tfish\n2\treed\n").write("pond-qrels", "1 0 b 1\n2 0 c 1\n");
    let file = format!(
        "collection={ROOT}/share/sample/collection\nqrels=qrels\n{SYSTEMS}dataset.odd.topics=odd\ndataset.even.topics=even\n\
         dataset.pond.collection=pond.tsv\ndataset.pond.topics=pond-topics\ndataset.pond.qrels=pond-qrels\n"
    );
    (home, file)
}

fn mean(home: &Home, dataset: Option<&str>, system: &str) -> f64 {
    let results: Value = serde_json::from_str(&home.read("e.results/results.json")).unwrap();
    let is_wanted = |row: &&Value| row["dataset"].as_str() == dataset && row["system"] == system;
    results["means"].as_array().unwrap().iter().find(is_wanted).unwrap()["mean"].as_f64().unwrap()
}

/// The mean AP of a run that is made without an experiment.
fn alone(home: &Home, options: &str) -> f64 {
    home.run(&format!("br {options} -o alone.res"));
    let compared: Value = serde_json::from_str(&home.run("compare -q qrels alone.res -m AP --format json")).unwrap();
    compared["measures"][0]["systems"][0]["mean"].as_f64().unwrap()
}

#[test]
fn parameters_come_from_the_set_for_tuning_and_the_average_is_of_the_others() {
    let (home, file) = with_datasets();
    let (table, log) =
        home.write("e.properties", file + "datasets=even,pond\ntune.on=odd\n").run_noisily("experiment e.properties");
    assert_eq!(log.matches("indexing into").count(), 2);
    assert_eq!(Vec::from_iter(table.lines().next().unwrap().split_whitespace()), ["System", "even", "pond", "Average"]);
    assert_eq!(home.list("e.results/datasets/odd/runs").iter().filter(|name| name.ends_with(".res")).count(), 1);

    let on = |topics: &str, b: f64| alone(&home, &format!("-t {topics} -w BM25 -c bm25.b={b}"));
    let training = [1.0, 0.75, 0.5, 0.25, 0.0].map(|b| (on("odd", b), b));
    let (_, best) = training.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
    assert!(table.contains(&format!("The parameters of tuned (bm25.b={best:.2}) were chosen on odd.")), "{table}");
    assert_close(mean(&home, Some("even"), "tuned"), on("even", best));
    assert!(home.read("e.results/datasets/pond/runs/tuned.res.settings").contains(&format!("bm25.b={best:.2}\n")));
    assert_close(mean(&home, Some("even"), "DPH"), alone(&home, "-t even -w DPH"));
    assert_close(mean(&home, None, "DPH"), (mean(&home, Some("even"), "DPH") + mean(&home, Some("pond"), "DPH")) / 2.0);

    let (_, log) = home.run_noisily("experiment e.properties --digits 3 --booktabs");
    assert!(!log.contains("running") && home.read("e.results/table.tex").contains("\\toprule"));
    assert!(home.run("why 2 -e e.properties --dataset pond").starts_with("Topic 2: reed"));
    home.refuses("why 2 -e e.properties", &["--dataset", "even, pond"]);
}

#[test]
fn a_set_for_tuning_that_is_in_the_table_shows_its_held_out_score() {
    let (home, file) = with_datasets();
    let own = "datasets=even,odd\ntune.on=odd\ndataset.even.measures=AP,P@5\ndataset.odd.label=$\\beta$\ntable.maths=true\n\
               system.both.fuse=BM25,DPH\nsystem.both.fusion.weights=tune\n";
    let file = file.split("dataset.pond").next().unwrap().replace("DPH,tuned", "DPH,tuned,both") + own;
    home.write("e.properties", file).run("experiment e.properties");
    let record: Value = serde_json::from_str(&home.read("e.results/record.json")).unwrap();
    for (number, name) in [(2, "tuned"), (3, "both")] {
        let held_out = record["datasets"]["odd"]["systems"][number]["tuning"]["held_out"].as_f64().unwrap();
        assert_close(mean(&home, Some("$\\beta$"), name), held_out);
        let elsewhere = &record["datasets"]["even"]["systems"][number];
        assert!(elsewhere["tuning"].is_null() && elsewhere["tuned_on"]["settings"].is_string());
    }
    let groups = r"\multicolumn{2}{c}{even} & \multicolumn{1}{c}{$\beta$} & \multicolumn{1}{c}{Average}";
    assert!(home.read("e.results/table.tex").contains(groups));
}

#[test]
fn a_file_whose_table_would_mislead_is_refused() {
    let (home, file) = with_datasets();
    for (change, mention) in [
        ("datasets=odd,even", "unknown data set 'pond'"),
        ("tune.on=od", "unknown data set 'od'"),
        ("dataset.all.topics=topics.trec\ntune.on=all", "tested on what it was tuned on"),
        ("dataset.pond.language=de\npreset=anserini", "data set pond"),
        ("system.DPH.tune.on=odd", "has no grid"),
        ("dataset.odd.eval.test=wilcoxon", "the same for all data sets"),
        ("dataset.odd.trec.topics=even", "already set"),
        ("dataset.more.label=More", "for the data set more, it has no topics"),
        ("system.DPH.run=theirs.res", "dataset.odd.system.DPH.run"),
        (
            "system.tuned.tune.on=odd\nsystem.DPH.grid.wmodel=DPH,PL2\nsystem.DPH.tune.on=even",
            "each tuned on the other",
        ),
    ] {
        home.write("e.properties", file.clone() + change).refuses("experiment e.properties", &[mention]);
    }
}

#[test]
fn a_misspelt_system_does_not_get_the_shared_model() {
    let (home, file) = with_datasets();
    let file = file.replace(SYSTEMS, "");
    for change in ["preset=anserini\nsystems=QL,PL22", "model=BM25\nsystems=BM25,PL22", "model=DPH\nsystems=base,PL22"]
    {
        home.write("e.properties", file.clone() + change).refuses("experiment e.properties", &["needs a line such as"]);
    }
    home.write("e.properties", file + "model=DPH\nsystems=base,PL2").run("experiment e.properties");
}

#[test]
fn a_shared_formula_can_be_compared_with_bm25() {
    let (home, file) = with_datasets();
    let file = file.replace(SYSTEMS, "measures=AP\n");
    home.write("e.properties", file.clone() + "formula=tf/dl\nsystems=BM25,mine").run("experiment e.properties");
    assert_close(mean(&home, Some("odd"), "BM25"), alone(&home, "-t odd -w BM25"));
    assert_close(mean(&home, Some("odd"), "mine"), alone(&home, "-t odd -Dformula=tf/dl"));

    home.write("e.properties", file + "pipeline=BM25 >> RM3 >> BM25\nsystems=BM25,PL22");
    home.refuses("experiment e.properties", &["no stage of the pipeline"]);
}

#[test]
fn a_run_for_one_data_set_has_a_dash_for_the_others() {
    let (home, file) = with_datasets();
    let own = "preset=anserini\nmeasures=AP\nsystems=BM25,theirs,both,QL\nsystem.theirs.label=Theirs\n\
               dataset.pond.system.theirs.run=theirs.res\nsystem.both.fuse=BM25,theirs";
    home.write("theirs.res", "1 Q0 a 1 2 x\n1 Q0 b 2 1 x\n2 Q0 c 1 1 x\n");
    let table = home.write("e.properties", file.replace(SYSTEMS, "") + own).run("experiment e.properties");
    let rows = Vec::from_iter(
        table.lines().map(|row| Vec::from_iter(row.replace("(best)", "").split_whitespace().map(String::from))),
    );
    assert_eq!(rows[2], ["Theirs", "–", "–", "0.7500", "–"]);
    assert_eq!(rows[3][..3], ["both", "–", "–"]);
    let means = ["odd", "even", "pond"].map(|dataset| mean(&home, Some(dataset), "QL"));
    assert_eq!(rows[4][4], format!("{:.4}", means.iter().sum::<f64>() / 3.0));
}

#[test]
fn what_a_table_would_hide_gets_a_warning() {
    let (home, file) = with_datasets();
    let own = "eval.folds=2\ndataset.odd.preset=anserini\nsystems=expanded,tuned\nmodel=BM25\nsystem.expanded.qe=on\nsystem.tuned.grid.bm25.k_1=20,30,40";
    home.write("pond.tsv", home.read("pond.tsv") + "x007\tnewt\n").write("pond-qrels", "1 0 b 1\n2 0 x7 1\n");
    let (_, log) = home.write("e.properties", file.replace(SYSTEMS, "") + own).run_noisily("experiment e.properties");
    for warning in [
        "expanded is not the same on even as on odd: bm25.b is 0.75, not 0.4",
        "is Bo1, not",
        "bm25.k_1=20, at the edge",
        "it has x007",
    ] {
        assert!(log.contains(warning), "{warning} is not in {log}");
    }
}
