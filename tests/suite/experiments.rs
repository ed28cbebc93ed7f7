//! Comparing, tuning, fusing, re-ranking, exchanging, and whole experiments.

use serde_json::Value;

use crate::corpus::Random;
use crate::home::{FISH, Home, ROOT, assert_close};

pub fn sample() -> Home {
    let home = Home::new();
    home.run(&format!("bi --store-text '{ROOT}/share/sample/collection'"));
    for name in ["topics.trec", "qrels"] {
        home.write(name, std::fs::read(format!("{ROOT}/share/sample/{name}")).unwrap());
    }
    home
}

/// The topic, docno and score of each row.
pub fn rows(run: &str) -> Vec<(&str, &str, f64)> {
    run.lines()
        .map(|row| row.split(' ').collect::<Vec<_>>())
        .map(|row| (row[0], row[2], row[4].parse().unwrap()))
        .collect()
}

#[test]
fn a_comparison_marks_the_best_and_the_significant_and_keeps_names_as_text() {
    let home = sample();
    home.run("br -t topics.trec -w Dl -o a.res");
    home.run("br -t topics.trec -w BM25 -o b.res");
    let compare = |format: &str| {
        home.run(&format!("compare -q qrels a.res b.res -m AP --name '=a' --name 'b_&%|<i>' --format {format}"))
    };
    assert!(
        compare("text").contains(" 0.3937▲(best)")
            && !compare("text").contains('*')
            && compare("text").contains("paired t-test, p < 0.05, Holm correction over the 1 comparison")
    );
    assert!(compare("markdown").contains("| b\\_\\&%\\|\\<i\\> | **0.3937**▲ |"), "{}", compare("markdown"));
    assert!(compare("latex").contains("b\\_\\&\\%\\ensuremath{|}") && compare("latex").contains("\\textbf{0.3937}"));
    assert!(compare("csv").contains("\n'=a,AP,25,"));
    let cell = &serde_json::from_str::<Value>(&compare("json")).unwrap()["measures"][0]["systems"][1];
    assert_eq!(["wins", "ties", "losses"].iter().map(|key| cell[key].as_u64().unwrap()).sum::<u64>(), 25);
    home.write("few", "1\tlight\n").run("br -t few -o c.res");
    home.refuses("compare -q qrels a.res c.res", &["other topics"]);
}

#[test]
fn latex_has_the_rules_digits_label_caption_and_maths_that_are_asked_for() {
    let home = sample();
    home.run("br -t topics.trec -w BM25 -o a.res");
    home.run("br -t topics.trec -w DPH -o b.res");
    let compare = r"compare -q qrels a.res b.res -m AP --format latex --name 'k_1 $k_1=\beta$' --name μ";
    let plain = home.run(compare);
    assert!(plain.contains(r"k\_1 \$k\_1=\textbackslash{}beta\$ & \textbf{0.3937}") && !plain.contains("rule"));
    let styled =
        home.run(&format!("{compare} --booktabs --wide --maths --digits 2 --label tab:a --caption '5% of $x$'"));
    for part in [
        "\\begin{table*}\n\\centering\n\\caption{5\\% of $x$. Means over 25 topics",
        "\\label{tab:a}\n",
        "\\label{tab:a-tests}\n",
        "\\midrule\nk\\_1 $k_1=\\beta$ & \\textbf{0.39} \\\\\n\\ensuremath{\\mu} & \\textbf{0.39} \\\\\n\\bottomrule",
    ] {
        assert!(styled.contains(part), "{part} is not in {styled}");
    }
    for caption in ["$x", "$}{$", "$a & b$", r"$a\\b$"] {
        home.refuses(&format!("{compare} --maths --caption '{caption}'"), &["would not compile"]);
    }
    home.refuses(&format!("{compare} --label 'a}}b'"), &["table.label"]);
    home.refuses(&format!("{compare} --digits 99"), &["1 to 12"]);
}

#[test]
fn each_fold_gets_what_was_best_on_the_others_and_the_held_out_score_is_the_runs() {
    let home = sample();
    // Coordinate matching has many ties, whose order must be that of a run file.
    for (measure, name, values) in
        [("AP", "bm25.b", ["0.0", "0.5", "1.0"]), ("nDCG@10", "wmodel", ["CoordinateMatch", "Tf", "Dl"])]
    {
        let printed = home.run(&format!(
            "tune -t topics.trec --qrels qrels -w BM25 -g {name}={} --measure {measure} --folds 3 -o t.res",
            values.join(",")
        ));
        let held_out = home.run(&format!("be -q qrels t.res -m {measure}"));
        assert!(printed.ends_with(&format!("Held-out {}\n", held_out.lines().last().unwrap())), "{printed}{held_out}");
        values
            .iter()
            .for_each(|value| drop(home.run(&format!("br -t topics.trec -w BM25 -c {name}:{value} -o {value}.res"))));
        let all: Value = serde_json::from_str(
            &home.run(&format!("compare -q qrels -m {measure} --format json {}.res", values.join(".res "))),
        )
        .unwrap();
        let folds = home.read("var/results/t.folds.tsv");
        let run = home.read("var/results/t.res");
        for fold in folds.lines().skip(1).map(|row| row.split('\t').collect::<Vec<_>>()) {
            let own: Vec<&str> = fold[5].split(' ').collect();
            let training = |system: usize| {
                let scores = all["topics"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .zip(all["measures"][0]["systems"][system]["per_topic"].as_array().unwrap());
                scores
                    .filter(|(id, _)| !own.contains(&id.as_str().unwrap()))
                    .map(|(_, score)| score.as_f64().unwrap())
                    .sum::<f64>()
                    / (25 - own.len()) as f64
            };
            let best = (0..3).rev().max_by(|&a, &b| training(a).total_cmp(&training(b))).unwrap();
            assert_eq!(fold[2..4], [values[best], &format!("{:.4}", training(best))]);
            let plain = home.read(&format!("var/results/{}.res", values[best]));
            let [tuned, plain] =
                [&run, &plain].map(|run| Vec::from_iter(rows(run).into_iter().filter(|row| own.contains(&row.0))));
            assert_eq!(tuned, plain);
        }
        assert!(!home.read("var/results/t.res.settings").contains(&format!("\n{name}=")));
    }
    home.write(
        "folds",
        (1..=25).map(|id| format!("{id} {}\n", if id > 5 { "train" } else { "test" })).collect::<String>(),
    );
    home.run("tune -t topics.trec --qrels qrels -q -g qe_fb_terms=5:15:5 --folds folds -o t.res");
    assert!(home.read("var/results/t.res.settings").ends_with("topic ids: 1 2 3 4 5\n"));
    for (options, mention) in [
        ("-g bm25.b=0,1", "no effect"),
        ("-g bm25.bb=1", "did you mean"),
        ("-g TrecQueryTags.process=desc", "cannot be tuned"),
        ("-g c=1:2", "start:stop:step"),
    ] {
        home.refuses(&format!("tune -t topics.trec --qrels qrels {options}"), &[mention]);
    }
}

#[test]
fn fusion_matches_values_worked_by_hand() {
    let home = Home::new();
    home.write("a", "1 Q0 x 0 9 a\n1 Q0 y 1 3 a\n1 Q0 z 2 1 a\n").write("b", "01 Q0 y 0 -2 b\n01 Q0 w 1 -6 b\n");
    for (options, expected) in [
        ("-k 1", [("y", 1.0 / 3.0 + 0.5), ("x", 0.5), ("w", 1.0 / 3.0), ("z", 0.25)]),
        ("--method combsum", [("y", 1.25), ("x", 1.0), ("z", 0.0), ("w", 0.0)]),
        ("--method combmnz --normalise sum", [("y", 2.4), ("x", 0.8), ("z", 0.0), ("w", 0.0)]),
        ("--method wsum --weights 1,2 --normalise none", [("y", -1.0), ("x", -3.0), ("z", -11.0), ("w", -12.0)]),
        ("--method wsum --weights 0,1 --normalise zscore", [("y", 1.0), ("z", -1.0), ("x", -1.0), ("w", -1.0)]),
    ] {
        let run = home.run(&format!("fuse a b {options}"));
        assert_eq!(Vec::from_iter(rows(&run).iter().map(|row| row.1)), expected.map(|row| row.0), "{options}");
        rows(&run).iter().zip(expected).for_each(|(row, expected)| assert_close(row.2, expected.1));
    }
    home.refuses("fuse a b --normalise zscore", &["no effect"]);
    home.refuses("fuse a b --method wsum --weights 1", &["each of the 2 runs"]);
    home.write("c", "2 Q0 x 0 1 c\n").refuses("fuse a b c", &["c: it shares no topic"]);
}

#[test]
fn a_reranker_orders_the_head_and_the_tail_stays_below_it() {
    let home = Home::indexing(FISH, "--store-text");
    home.write("q", "1\tred \"fish\"\n").write("run", "1 Q0 d1 0 9 t\n1 Q0 d2 1 8 t\n1 Q0 d3 2 7 t\n1 Q0 d4 3 6 t\n");
    assert_eq!(
        home.run("export-pairs -t q --depth 1 run"),
        "{\"qid\":\"1\",\"docno\":\"d1\",\"query\":\"red \\\"fish\\\"\",\"text\":\"red fish blue fish\"}\n"
    );
    let pairs = home.run("export-pairs -t q --depth 2 --passage-words 2 --stride 2 run");
    let scored =
        pairs.lines().zip([-9.0, -7.5, -5.0]).map(|(pair, score)| format!("{{\"score\": {score}, {}\n", &pair[1..]));
    home.write("scores", scored.collect::<String>());
    assert_eq!(
        rows(&home.run("import-scores run scores")),
        [("1", "d2", -5.0), ("1", "d1", -7.5), ("1", "d3", -9.0), ("1", "d4", -10.0)]
    );
    home.write("scores", home.read("scores").split_once('\n').unwrap().1)
        .refuses("import-scores run scores", &["some passages"]);
    home.write("q", "qid,title,desc\n1,red,boat\n").run("br -t q --topic-fields desc -o desc.res");
    assert!(home.run("export-pairs -t q desc.res").contains("\"query\":\"boat\""));
    for (scores, mention) in [
        ("1 d2 1\n", "d1 has no score"),
        ("1 d1 NaN\n", "finite"),
        ("1 d5 1\n", "not in run"),
        ("1 d1 1\n1 d1 2\n", "twice"),
    ] {
        home.write("scores", scores).refuses("import-scores run scores", &[mention]);
    }
}

#[test]
fn a_round_trip_through_ciff_ranks_the_same() {
    let home = sample();
    home.run("export-ciff all.ciff.gz -t topics.trec --topic-fields title,desc,narr --queries terms.tsv");
    home.run("import-ciff all.ciff.gz -I plain");
    home.run("import-ciff all.ciff.gz -I analysed --analyse");
    home.run("inverted2direct -I analysed");
    home.run("indexcheck -I analysed");
    let topics = "-t topics.trec --topic-fields title,desc,narr";
    assert!(home.run("br -o - -w BM25 -I plain -t terms.tsv") == home.run(&format!("br -o - -w BM25 {topics}")));
    assert!(home.run(&format!("br -o - -q -I analysed {topics}")) == home.run(&format!("br -o - -q {topics}")));
    assert!(home.run_noisily(&format!("br -I plain {topics}")).1.contains("takes queries as terms"));
    home.run("export-ciff all.ciff");
    let bytes = std::fs::read(home.path("all.ciff")).unwrap();
    home.write("cut.ciff", &bytes[..bytes.len() - 3])
        .refuses("import-ciff cut.ciff -I cut", &["cut.ciff: document 239"]);
    home.refuses("import-ciff qrels -I cut", &["the header"]);
}

#[test]
fn vectors_are_ranked_by_their_dot_product() {
    let mut random = Random(1);
    let mut vector = |size| {
        std::collections::BTreeMap::from_iter(
            (0..size).map(|_| (format!("##T {}", random.skewed(300)), random.below(3000) as f64 / 1000.0)),
        )
    };
    let (documents, queries): (Vec<_>, Vec<_>) =
        ((0..3000).map(|_| vector(30)).collect(), (0..20).map(|_| vector(12)).collect());
    let lines = |vectors: &[_]| {
        vectors
            .iter()
            .enumerate()
            .map(|(id, vector)| format!("{}\n", serde_json::json!({"id": id, "contents": "no", "vector": vector})))
            .collect::<String>()
    };
    let home = Home::indexing(lines(&documents), "");
    home.write("q", lines(&queries)).run("indexcheck");
    let run = home.run("br -t q -o - -Dmatching.retrieved_set_size=10");
    assert!(
        run == home.run("br -t q -o - -Dmatching.retrieved_set_size=10 -Dtrec.matching=Exhaustive")
            && run.ends_with("DotProduct\n")
    );
    for (query, found) in queries.iter().zip(rows(&run).chunks(10)) {
        let mut scores: Vec<f64> = documents
            .iter()
            .map(|document| query.iter().map(|(term, weight)| weight * document.get(term).unwrap_or(&0.0)).sum())
            .collect();
        found.iter().for_each(|row| assert_close(row.2, scores[row.1.parse::<usize>().unwrap()]));
        scores.sort_by(|a, b| b.total_cmp(a));
        assert_close(found[9].2, scores[9]);
    }
    home.write("bad", "{\"id\": 1, \"vector\": {\"a\": 1}}\n{\"id\": 2, \"vector\": {\"a\": -1}}")
        .refuses("bi --overwrite bad", &["bad:2", "0 or more"]);
}

#[test]
fn an_experiment_reuses_only_what_has_not_changed() {
    let home = sample();
    let file = format!(
        "collection={ROOT}/share/sample/collection,extra\ntopics=topics.trec\nqrels=qrels\nsystems=BM25,raw,tuned,both\nmodel=BM25\n\
         system.raw.termpipelines=\nsystem.tuned.grid.c=0.2,0.8\nsystem.both.fuse=BM25,raw\nsystem.both.fusion.weights=tune\n"
    );
    let remade = |change: &str| {
        let (printed, log) = home.write("e.properties", file.clone() + change).run_noisily("experiment e.properties");
        assert!(printed.contains("report.html"));
        (
            log.matches("indexing into").count(),
            log.lines().filter_map(|line| line.strip_suffix(": running")).collect::<Vec<_>>().join(" "),
        )
    };
    home.write("extra", "x\tfish\n");
    assert_eq!(remade(""), (2, "BM25 raw tuned both".into()));
    assert_eq!(remade("eval.test=wilcoxon\n"), (0, String::new()));
    home.write("qrels", home.read("qrels") + "1 0 x 0\n");
    assert_eq!(remade(""), (0, "tuned both".into()));
    home.write("e.results/runs/tuned.res", "1 Q0 x 0 1 t\n");
    assert_eq!(remade("system.raw.bm25.b=0.3\n"), (0, "raw tuned both".into()));
    home.write("extra", "x\tdish\n");
    assert_eq!(remade("").0, 2);
    let plots = [
        "differences-both",
        "differences-raw",
        "differences-tuned",
        "precision-recall",
        "query-times",
        "topics-both",
        "topics-raw",
        "topics-tuned",
        "tuning-both",
        "tuning-tuned",
    ];
    assert_eq!(home.list("e.results/plots"), plots.map(|name| format!("{name}.svg")));

    for (change, mention) in [
        ("system.tuend.qe=on", "e.properties:10: unknown system"),
        ("folds=3", "eval.folds"),
        ("qemodel=RM3", "no effect on any system"),
        ("system.both.termpipelines=", "no retrieval"),
        ("system.raw.dfr.c=2", "no effect"),
        ("output=var", "other work"),
    ] {
        home.write("e.properties", file.clone() + change).refuses("experiment e.properties", &[mention]);
    }
    home.write("e.properties", &file)
        .write("qrels", "1 0 elsewhere 1\n")
        .refuses("experiment e.properties", &["none of its relevant documents"]);
}
