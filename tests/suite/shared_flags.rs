//! `--depth` and `-o` mean the same in every command.

use crate::home::Home;

const DOCUMENTS: usize = 12;
const EXPERIMENT: &str = "index = var/index\ntopics = q\nqrels = qrels\nsystems = Tf\n";

/// Both topics match every document, and `Tf` puts the last first. `run` is that ranking, and `scores` turns it over.
fn home() -> Home {
    let numbers = || 1..=DOCUMENTS;
    let documents: String = numbers().map(|number| format!("d{number}\t{}\n", "fish ".repeat(number))).collect();
    let home = Home::indexing(documents, "--store-text");
    home.write("q", "1\tfish\n2\tfish\n").write("qrels", "1 0 d9 1\n2 0 d9 1\n").run("br -t q -w Tf -o ./run");
    let scores: String = numbers().map(|number| format!("1 d{number} -{number}\n2 d{number} -{number}\n")).collect();
    home.write("scores", scores).write("e", EXPERIMENT);
    home.write("theirs", "topics = q\nqrels = qrels\nmeasures = AP\nsystem.a.run = run\n");
    home
}

const WRITERS: [&str; 5] = [
    "batchretrieval -t q",
    "tune -t q --qrels qrels --folds 2 -w BM25 -g bm25.b=0,1",
    "fuse run run",
    "export-pairs -t q run",
    "import-scores run scores",
];

#[test]
fn depth_cuts_every_ranking() {
    let home = home();
    for (depth, kept) in [(3, 3), (11, 11), (0, DOCUMENTS)] {
        let rows = |line: &str| home.run(&format!("{line} --depth {depth}")).lines().count();
        for command in WRITERS {
            assert_eq!(rows(&format!("{command} -o -")), 2 * kept, "{command}");
        }
        assert_eq!(rows("br -t q -o - --rerank run"), 2 * kept);
        assert_eq!(rows("br -t q -o - --pipeline 'first=Tf >> PL2' -c stage.first.depth=100"), 2 * kept);
        assert_eq!(rows("trec_terrier -r -Dtrec.topics=q -Dtrec.results.file=-"), 2 * kept);
        assert_eq!(rows("interactive fish"), kept);
        let counted = home.run(&format!("trec_eval -m num_ret qrels run --depth {depth}"));
        assert!(counted.ends_with(&format!("\t{}\n", 2 * kept)), "{counted}");
        // The relevant document is at rank 4.
        let ap = if kept < 4 { "0.0000" } else { "0.2500" };
        for command in ["compare -q qrels -m AP run", "batchevaluate -q qrels run", "experiment theirs"] {
            assert!(home.run(&format!("{command} --depth {depth}")).contains(&format!(" {ap}")), "{command}");
        }
        assert_eq!(rows("pool run"), 2 * kept);
        home.run(&format!("experiment e --depth {depth}"));
        assert_eq!(home.read("e.results/runs/Tf.res").lines().count(), 2 * kept);
    }
    assert!(home.run("import-scores run scores --depth 1").starts_with("1 Q0 d1 0 "));
    home.write("e", format!("{EXPERIMENT}depth = 4")).run("experiment e");
    assert_eq!(home.read("e.results/runs/Tf.res").lines().count(), 8);
    home.refuses("br -t q --depth 3 -c end=5", &["no effect"]);
    home.refuses("br -t q --depth=-1", &["--depth"]);
}

#[test]
fn depth_overrides_the_limits_of_a_properties_file() {
    let home = home();
    let limits = "matching.retrieved_set_size=2\ntrec.output.format.length=2\ninteractive.output.format.length=2\n";
    home.write("etc/terrier.properties", limits);
    assert_eq!(home.run("br -t q -o - --depth 5").lines().count(), 10);
    assert_eq!(home.run("interactive fish --depth 5").lines().count(), 5);
    // The file's depth is for searches, and does not cut a run that exists.
    for command in ["import-scores run scores", "export-pairs -t q run"] {
        assert_eq!(home.run(command).lines().count(), 2 * DOCUMENTS, "{command}");
    }
}

#[test]
fn an_output_is_under_the_results_unless_it_is_a_path() {
    let home = home();
    let others = ["experiment e", "compare -q qrels run", "similarity run run", "pool --depth 2 run", "qpp -t q"];
    for (number, command) in WRITERS.into_iter().chain(others).enumerate() {
        let name = format!("out{number}");
        home.run(&format!("{command} -o {name}"));
        assert!(home.path("var/results").join(&name).exists() && !home.path(&name).exists(), "{command}");
        home.run(&format!("{command} -o ./{name}"));
        assert!(home.path(&name).exists(), "{command}");
        let (_, log) = home.run_noisily(&format!("{command} -o {name}"));
        assert!(log.contains(&format!("write -o ./{name}")), "{command}: {log}");
    }
    home.refuses("experiment e -o -", &["folder"]);
    home.write("var/results/scored", home.read("scores"));
    assert_eq!(home.run("import-scores run scored"), home.run("import-scores run scores"));
}
