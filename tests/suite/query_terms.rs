//! Which terms a query's words become, and what their weights do.

use crate::home::{FISH, Home, assert_close};

/// An index in which each word is a document, and its own docno.
fn one_word_each(words: &str) -> Home {
    let documents: String = words.split(' ').map(|word| format!("{word}\t{word}\n")).collect();
    Home::indexing(documents, "")
}

#[test]
fn fuzzy_keeps_the_nearest_terms() {
    let home = one_word_each("bell cell well aarrow barrel barrow marrow run eros");
    for (query, docnos) in [
        ("#fuzzy:max_expansions=1(well)", "well"),
        ("#fuzzy:max_expansions=2(well)", "bell well"),
        ("#fuzzy:max_expansions=1(dell)", "bell"),
        ("#fuzzy:max_expansions=1(marrol)", "marrow"),
        ("#fuzzy:max_expansions=2(marrol)", "aarrow marrow"),
        ("#fuzzy:max_expansions=3(barrow)", "aarrow barrow marrow"),
        ("#syn(#fuzzy:max_expansions=1:fuzziness=2(well) run)", "run well"),
    ] {
        assert_eq!(home.matches(query, "-s -m"), docnos, "{query}");
    }
    home.run("delete well");
    assert_eq!(home.matches("#fuzzy:max_expansions=1(well)", "-s -m"), "bell");
}

#[test]
fn fuzzy_finds_the_word_itself_however_short_its_stem_is() {
    let home = one_word_each("running cunnint");
    assert_eq!(home.matches("#fuzzy(running)", "-s -m"), "cunnint running");
    assert_eq!(home.matches("#fuzzy:max_expansions=1(running)", "-s -m"), "running");
}

#[test]
fn a_window_under_mrf_has_its_weight_unless_sequential_dependence_added_it() {
    let home = Home::indexing(FISH, "-b");
    let best = |query: &str, options: &str| home.search(query, &format!("-s -w BM25 {options}"))[0].1;
    let words = best("red fish", "");
    let added = |weight: f64, windows: &str| {
        best(&format!("red fish #combine:0={weight}:wmodel=MRF(#combine({windows}))"), "-m") - words
    };
    let whole = added(1.0, "#uw8(red fish)");
    assert!(whole.abs() > 1e-6);
    assert_close(added(0.05, "#uw8(red fish)"), 0.05 * whole);
    assert_close(added(0.7, "#uw8(red fish)"), 0.7 * whole);

    let unweighted = added(1.0, "#1(red fish) #uw8(red fish) #uw12(red fish)");
    for query in ["red fish", "red^3 fish^3"] {
        assert_close(best(query, "-c sd:on;dependencemodel:MRF") - words, unweighted);
    }
}

#[test]
fn ready_made_terms_are_neither_stemmed_nor_stopped_again() {
    let home = Home::indexing("erosion\terosion\neros\teros\nwills\twills\n", "");
    assert_eq!(home.terms(), "ero eros will");
    assert_eq!(home.matches("will", ""), "", "as a word, it is a stop word");
    let found = |topics: &str, options: &str| {
        let run = home.write("topics", topics).run(&format!("batchretrieval -t topics -o - -w Tf {options}"));
        run.lines().map(|row| row.split(' ').nth(2).unwrap()).collect::<Vec<_>>().join(" ")
    };
    for key in ["query_toks", "vector", "weights"] {
        let topic = format!(r#"{{"qid": "2", "query": "eros", "{key}": {{"eros": 2, "will": 1}}}}"#);
        assert_eq!(found(&topic, ""), "erosion wills", "{key}");
        assert_eq!(found(&topic, &format!("--topic-fields {key}")), "erosion wills", "{key}");
        assert_eq!(found(&topic, "--topic-fields query"), "eros", "{key}");
    }
    home.run("export-ciff index.ciff -t topics --queries terms");
    assert_eq!(home.read("terms"), "2\teros eros will\n");

    for rewritten in ["applypipeline:off eros^2 will^1", "applypipeline:off #combine:0=2(eros will)"] {
        for options in ["", "-s", "-s -m"] {
            assert_eq!(found(&format!("2\t{rewritten}\n"), options), "erosion wills", "{rewritten} {options}");
        }
        assert!(home.run(&format!("interactive -w Tf '{rewritten}'")).starts_with("0 erosion"));
        assert!(home.run(&format!("explain -w Tf erosion '{rewritten}'")).ends_with("rank: 0\n"));
    }
}

#[test]
fn topics_that_a_command_cannot_take_as_they_are_are_refused() {
    let home = Home::indexing(FISH, "--store-text");
    let weighted = r#"{"qid": "2", "query": "a fish", "query_toks": {"fish": 0.5}}"#;
    home.write("topics", weighted).run("batchretrieval -t topics -o ./run");
    home.refuses("export-ciff index.ciff -t topics --queries terms", &["topics:1", "as it is"]);
    home.refuses("export-pairs -t topics run", &["topics:1", "--topic-fields"]);
    assert!(home.run("export-pairs -t topics --topic-fields query run").contains(r#""query":"a fish""#));
    home.write("topics", format!("{}\n{weighted}", r#"{"qid": "1", "query": "boat"}"#));
    home.refuses("batchretrieval -t topics", &["topics:1", "query_toks"]);
}

#[test]
fn explain_shows_the_query_as_it_was_run() {
    let home = Home::indexing(FISH, "");
    let log = |line: &str| home.run_noisily(line).1;
    let shown = |log: String, id: &str| Some(log.split_once(&format!("NEWQUERY {id} "))?.1.lines().next()?.to_owned());
    let expanded = shown(log("interactive -q --show-queries red fishes"), "interactive").unwrap();
    assert_eq!(shown(log("explain -q --show-queries d1 red fishes"), "explain"), Some(expanded));
    assert_eq!(shown(log("explain -q d1 red fishes"), "explain"), None);
}
