//! Models that are typed as formulas.

use std::fs;

use crate::home::{FISH, Home, ROOT, assert_close};
use crate::server::Server;

const BM25: &str = "qtf * ln(1 + (N - df + 0.5) / (df + 0.5)) * tf / (tf + k1 * (1 - b + b * dl / avgdl))";
const QUERY: &str = "ocean currents and the climate of oceans";

pub fn sample(options: &str) -> Home {
    let home = Home::new();
    home.run(&format!("batchindexing {ROOT}/share/sample/collection {options}"));
    home
}

#[track_caller]
pub fn assert_same_scores(found: &[(String, f64)], expected: &[(String, f64)]) {
    assert!(!expected.is_empty() && found.len() == expected.len(), "{found:?} {expected:?}");
    for (docno, score) in expected {
        assert_close(found.iter().find(|row| row.0 == *docno).unwrap().1, *score);
    }
}

/// The formulas that the manual gives for built-in models, by the models' names.
fn documented() -> Vec<(String, String)> {
    let manual = fs::read_to_string(format!("{ROOT}/docs/formulas.md")).unwrap();
    let blocks = manual.split("```formula\n# ").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    blocks.map(|block| block.split_once('\n').unwrap()).map(|(name, text)| (name.into(), text.into())).collect()
}

#[test]
fn the_manuals_formulas_give_the_built_in_scores() {
    let home = sample("-F TITLE,TEXT");
    let documented = documented();
    assert!(documented.len() >= 4);
    for (name, text) in documented {
        home.write("mine.formula", text);
        let query = "ocean currents climate ocean zzz";
        assert_same_scores(&home.search(query, "-w mine.formula"), &home.search(query, &format!("-w {name}")));
    }
}

#[test]
fn operators_bind_as_they_do_in_mathematics() {
    let home = Home::indexing(FISH, "");
    for (formula, expected) in [
        ("-tf^2", -4.0),
        ("2^3^tf", 512.0),
        ("tf ** -1", 0.5),
        ("8 / tf / 4 - 3 - 1", -3.0),
        ("1 + tf * dl", 9.0),
        ("if(tf > 1, 10, ln(0)) + (dl <= 4) + (dl != 4) + (tf == 2) + (tf >= 3)", 12.0),
        ("min(tf, dl) + max(tf, dl) * abs(-1) + sqrt(dl) + log2(dl) + exp(0)", 11.0),
        ("N + tokens + avgdl + df + cf + qtf + qlen + qmax", 5.0 + 12.0 + 2.4 + 1.0 + 2.0 + 3.0),
        ("x = tf × 3 − 1; y = x * x; y", 25.0),
        ("score = 1.5e1 + .5", 15.5),
    ] {
        assert_close(home.search("fish", &format!("--formula '{formula}'"))[0].1, expected);
    }
}

#[test]
fn a_formula_is_a_model_however_it_is_named() {
    let home = sample("");
    let expected = home.search(QUERY, "-w LuceneBM25 -c bm25.b:0.3");
    let saved = format!(
        "\u{feff}# Lucene\r\nk1 = 0.9\r\nb = 0.75  # a default\r\n{}\r\n",
        BM25.replace("* tf /", "\r\n    * tf /")
    );
    home.write("etc/Mine.formula", &saved).write("models/other.formula", &saved);
    for options in [
        format!("--formula '{BM25}' -c k1:0.9;b:0.3"),
        format!("-Dk1=0.9 -Db=0.3 -D 'formula={BM25}'"),
        format!("-w '{BM25}' -c k1:0.9;b:0.3"),
        format!("--formula '{BM25}' -c k1:0.9;b:1;stage.last.b:0.3 --pipeline 'Formula >> last=Formula'"),
        "-w Mine -c b:0.3".into(),
        "-w Mine(b=0.3)".into(),
        "-w models/other.formula -c b:0.3".into(),
        "--pipeline 'DPH >> Mine(b=0.3)'".into(),
        "-w LuceneBM25(bm25.b=0.3)".into(),
    ] {
        assert_same_scores(&home.search(QUERY, &options), &expected);
    }
    home.run("batchretrieval -t query -w models/other.formula");
    let settings = home.read("var/results/other_0.res.settings");
    assert!(settings.contains("formula.other=") && settings.contains("\nk1=0.9"), "{settings}");

    let rows = home.run("batchretrieval -t query -o - --features WMODEL:Mine(b=0.3);WMODEL:LuceneBM25(c=0.3)");
    let row = rows.lines().find(|row| row.ends_with(&expected[0].0)).unwrap();
    for column in [" 2:", " 3:"] {
        assert_close(row.split_once(column).unwrap().1.split(' ').next().unwrap().parse().unwrap(), expected[0].1);
    }

    let server = Server::start(&home, "-w DPH");
    for parameters in
        ["wmodel=Mine&b=0.3&_=1&timeAllowed=5".into(), format!("k1=0.9&b=0.3&formula={}", BM25.replace('+', "%2B"))]
    {
        let reply = server.ok(&format!("select?q={QUERY}&fl=id,score&{parameters}"), "");
        assert_close(reply["response"]["docs"][0]["score"].as_f64().unwrap(), expected[0].1);
    }
    assert_eq!(server.ask("select?q=ocean&wmodel=models/other.formula", "").0, 400);
    home.write("query", "1\t#combine:wmodel=models/other.formula(ocean)\n")
        .refuses("br -t query -m", &["cannot name a file"]);
}

#[test]
fn an_explanation_shows_the_part_for_each_document() {
    let home = Home::indexing(FISH, "");
    let printed = home.run("explain d1 red fish boat --formula 'absent = -k; document = dl * 100; tf' -c k:0.25");
    let last = |start: &str| printed.lines().find(|line| line.starts_with(start)).unwrap().rsplit(' ').next().unwrap();
    assert_eq!(["red ", "fish ", "boat ", "document ", "total "].map(last), ["1.0", "2.0", "-0.25", "400.0", "402.75"]);
    assert!(printed.contains("k=0.25"), "{printed}");
}

#[test]
fn mistakes_get_a_caret_and_a_suggestion() {
    let home = Home::indexing(FISH, "-b -F TITLE,ELSE");
    home.write("q", "1\tred fish\n");
    let deep = format!("{}tf{}", "(".repeat(200), ")".repeat(200));
    let long = String::from_iter((0..2000).map(|number| format!("tf * {number} + "))) + "1";
    for (formula, mentions) in [
        ("tf / avdl", &["column 6", "did you mean avgdl?", "    tf / avdl\n         ^^^^"][..]),
        ("tf * idf", &["did you mean ln(N / df)?"]),
        ("log(tf)", &["write ln or log2"]),
        ("tf / (tf + k1)", &["k1 is not a variable", "set the control k1"]),
        ("tf / (tf + 1", &["column 6", "never closed"]),
        ("tf + 1)", &["closes nothing"]),
        ("2 tf", &["an operator is missing"]),
        ("tf * 0,5", &["0.75"]),
        ("tf > 1 ? 2 : 1", &["if(a < b, x, y)"]),
        ("tf *", &["a value is missing"]),
        ("x = tf", &["the score is missing"]),
        ("documnet = dl; tf", &["did you mean document?"]),
        ("document = df; tf", &["added once"]),
        ("y = x * tf; x = 2; y", &["before its first use"]),
        ("tf.body", &["no field body", "TITLE, ELSE"]),
        ("tf_title", &["did you mean tf.title?"]),
        ("tf * depth", &["is a property"]),
        (&deep, &["more than 100 deep"]),
        (&long, &["more than 1000 steps"]),
    ] {
        home.refuses(&format!("br -t q --formula '{formula}'"), mentions);
    }
    home.refuses("br -t q --formula 'k = 1; tf * k' -c kk:2", &["unknown control 'kk'"]);
    home.refuses("br -t q --formula 'k = 1; tf * k' -c k:0,5", &["k: expected a number"]);
    home.refuses("br -t q --formula tf -w BM25", &["no effect with BM25"]);
    home.refuses("br -t q -w DPH(c=3)", &["c has no effect with DPH"]);
    home.write("q", "1\t\"red fish\"\n").refuses("br -t q -s --formula tf.title", &["only words and synonyms"]);
}

#[test]
fn a_score_that_is_no_number_is_an_error_unless_its_document_is_gone() {
    let home = Home::indexing(FISH, "");
    let command = "br -t q -o run --formula 'max(0, sqrt(dl - 3) * df)'";
    home.write("q", "7\tred\n")
        .refuses(command, &["topic 7", "document d2", "term red", "sqrt(-1) is NaN", "dl=2", "df=2"]);
    home.refuses("br -t q --formula 'document = ln(dl - 2); tf'", &["document d2", "ln(0) is -inf"]);
    home.refuses("br -t q --formula 'absent = ln(tf); tf'", &["term red", "ln(0) is -inf"]);
    home.refuses("br -t q --formula 'tf * 1e200'", &["1e100"]);
    assert_eq!(home.list("var/results"), ["querycounter"]);
    home.run("delete d2");
    home.run(command);
}

#[test]
fn an_experiment_runs_a_changed_formula_again() {
    let home = Home::new();
    let sample = format!("{ROOT}/share/sample");
    let file = format!(
        "collection = {sample}/collection\ntopics = {sample}/topics.trec\nqrels = {sample}/qrels\nsystem.a.model = a.formula\n"
    );
    let table = |formula| home.write("e.properties", &file).write("a.formula", formula).run("experiment e.properties");
    assert_ne!(table("qtf * tf"), table("qtf * tf / df"));
    home.write("e.properties", format!("{file}slop = 2\n")).refuses("experiment e.properties", &["slop has no effect"]);
}

#[test]
fn an_experiment_finds_formulas_by_name_and_indexes_each_system_its_own_way() {
    let home = Home::new();
    let sample = format!("{ROOT}/share/sample");
    let data = format!("collection = {sample}/collection\ntopics = {sample}/topics.trec\nqrels = {sample}/qrels\n");
    let systems = "systems = Tf, Mine, short\nsystem.short.pipeline = Mine\nsystem.short.max.term.length = 4\n";
    home.write("e.properties", format!("{data}measures = AP\n{systems}")).write("etc/Mine.formula", "qtf / qmax * tf");
    let table = home.run("experiment e.properties");
    let means = Vec::from_iter(table.lines().skip(1).take(3).map(|row| row.split_whitespace().nth(1).unwrap()));
    assert!(means[0] == means[1] && means[2] < means[1], "{table}");
}

#[test]
fn a_feature_keeps_its_defaults_when_the_first_pass_is_tuned() {
    let home = Home::indexing(FISH, "");
    home.write("etc/Mine.formula", "k = 2; k * tf").write("q", "1\tfish\n");
    let rows = home.run("br -t q -o - -w Mine -c k:5 --features 'WMODEL:Mine;WMODEL:Mine(k=3)'");
    assert!(rows.contains(" 1:10.0 2:4.0 3:6.0 "), "{rows}");
}

#[test]
fn a_formula_is_a_stage_and_cannot_take_a_models_name() {
    let home = Home::indexing(FISH, "-b");
    assert_close(home.search("fish", "--pipeline 'BM25 >> tf * ln(N / df)'")[0].1, 2.0 * 5f64.ln());
    home.write("q", "1\tfish\n").run("br -t q --pipeline 'BM25 >> tf / (dl + 1)'");
    home.write("etc/SDM.formula", "tf").refuses("br -t q -w SDM", &["rename the formula"]);
    home.write("k.formula", "k = 1\n-tf / k").refuses("br -t q -w k.formula", &["continues the one before"]);
}
