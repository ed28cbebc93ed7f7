//! What `--help` leads to, and what a slip in a name is answered with.

use std::collections::BTreeSet;

use crate::home::{FISH, Home};

fn home() -> Home {
    let home = Home::indexing(FISH, "");
    home.write("q", "1\tred fish\n2\tboat\n").write("qrels", "1 0 d1 1\n2 0 d2 1\n");
    home
}

/// The names that a command offers after `marker`, when it refuses an unknown one.
fn offered(home: &Home, line: &str, marker: &str) -> BTreeSet<String> {
    let (_, _, log) = home.attempt(line);
    let (_, names) = log.split_once(marker).unwrap_or_else(|| panic!("`{line}` offered nothing: {log}"));
    names.split(',').map(|name| name.split_whitespace().next().unwrap().into()).collect()
}

/// The first column of a list.
fn listed(list: &str) -> BTreeSet<String> {
    let rows = list.lines().filter_map(|line| line.strip_prefix("  ")).filter(|row| !row.starts_with(' '));
    rows.map(|row| row.split([' ', '@']).next().unwrap().into()).collect()
}

#[test]
fn the_lists_have_every_name_that_the_commands_take() {
    let home = home();
    let help = home.run("--help");
    let [models, stages, measures, languages] = ["models", "stages", "measures", "languages"].map(|subject| {
        assert!(help.contains(&format!("patterdale list {subject}")), "{help}");
        home.run(&format!("list {subject}"))
    });
    assert_eq!(home.run("list"), [&*models, &*stages, &*measures, &*languages].join("\n"));

    assert_eq!(listed(&models), offered(&home, "br -t q -w Unheard", "choose from "));
    let in_pipelines = offered(&home, "br -t q --pipeline Unheard", "choose from ");
    assert_eq!(listed(&stages), &in_pipelines - &listed(&models));
    assert_eq!(listed(&languages), offered(&home, "bi docs --dry-run --language xx", "the known ones are "));

    let words: BTreeSet<String> = measures.split([' ', '\n', ',', '@']).map(String::from).collect();
    let named = offered(&home, "compare -q qrels -m Unheard run", "choose from ");
    assert!(listed(&measures).is_subset(&named) && named.is_subset(&words), "{measures}");
    let not_measures = ["all_trec", "official", "relstring", "runid", "set"].map(String::from).into();
    assert_eq!(&offered(&home, "trec_eval -m unheard qrels run", "choose from ") - &words, not_measures);
}

#[test]
fn the_lists_give_parameters_with_their_defaults() {
    let home = Home::new();
    let list = home.write("etc/Mine.formula", "damping = 2\ntf / (tf + damping)").run("list");
    let list = list.split_whitespace().collect::<Vec<_>>().join(" ");
    for row in [
        "with exact lengths bm25.b=0.4, bm25.k_1=0.9 ",
        "PL2 over fields c.N=1, w.N=1 ",
        "Mine A formula of yours damping=2 ",
        "RM3 as Terrier has it expansion.documents=3, expansion.terms=10, rm3.lambda=0.6 ",
        "persistence rel=1, p=0.8, judged_only=false ",
        "stop words, GermanStemmer ",
    ] {
        assert!(list.contains(row), "no '{row}' in {list}");
    }
}

#[test]
fn a_papers_name_for_a_parameter_is_answered_with_the_models_own() {
    let home = home();
    for (options, meant) in [
        ("-w BM25 -c k1=0.9", "'bm25.k_1'?"),
        ("-w BM25 -Dk1=0.9", "'bm25.k_1'?"),
        ("-w BM25 -c bm25.k1=0.9", "'bm25.k_1'?"),
        ("-w BM25(k1=0.9)", "'bm25.k_1'?"),
        ("-w TF_IDF -c k1=0.9", "'tf_idf.k_1'?"),
        ("-w DirichletLM -c mu=1000", "'dirichletlm.mu'?"),
        ("-w QL(mu=1000)", "'dirichletlm.mu'?"),
        ("-c mu=1000", "'dirichletlm.mu' or 'mrf.mu'?"),
        ("-w BM25 -q -c 'qemodel=RM3;lambda=0.3'", "'rm3.lambda'?"),
        ("-w BM25 -q -c fb_docs=5", "'expansion.documents'?"),
        ("--pipeline first=BM25 -c stage.first.b=0.3", "'stage.first.bm25.b'?"),
    ] {
        home.refuses(&format!("br -t q -o - {options}"), &[&format!("did you mean {meant}")]);
    }
    home.refuses("tune -t q --qrels qrels --folds 2 -w BM25 -g k1=1,2", &["did you mean 'bm25.k_1'?"]);
    for line in ["system.BM25.k1 = 0.9", "system.BM25.grid.k1 = 1,2", "k1 = 0.9"] {
        home.write(
            "e",
            format!("index = var/index\ntopics = q\nqrels = qrels\neval.folds = 2\nsystems = BM25\n{line}"),
        );
        home.refuses("experiment e", &["did you mean 'bm25.k_1'?"]);
    }

    // Where the name is a formula's, or may be kept for one, it is no error.
    home.run("br -t q -o - --formula 'tf / (tf + k1)' -c k1=0.9");
    let (_, log) = home.write("etc/terrier.properties", "k1=0.9\n").run_noisily("br -t q -o - -w BM25");
    assert!(log.contains("warning: BM25 has no parameter 'k1'; did you mean 'bm25.k_1'?"), "{log}");
}

#[test]
fn feedback_that_is_named_as_a_model_is_answered_with_commands_that_work() {
    let home = home();
    for (typed, model) in [("RM3", "BM25"), ("rm3", "BM25"), ("PL2+RM3", "PL2"), ("bm25_rm3", "BM25")] {
        let flags = format!("-w {model} -q -c qemodel=RM3");
        let pipeline = format!("'{model} >> RM3 >> {model}'");
        home.refuses(&format!("br -t q -w {typed}"), &[&flags, &pipeline]);
        assert_eq!(home.search("red", &flags), home.search("red", &format!("--pipeline {pipeline}")));
    }
    home.refuses("br -t q -w MaxP", &["MaxP is a stage", "list stages"]);
    home.refuses("br -t q -w sdm", &["did you mean 'SDM'?"]);
    home.write("e", "index = var/index\ntopics = q\nqrels = qrels\nsystems = BM25, RM3");
    home.refuses("experiment e", &["RM3 is query expansion"]);
}
