//! Files as people save them: each folder of `tests/inputs` says what it must give.

use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;

use crate::home::{Home, ROOT};

/// Runs a case's commands until one fails. Returns that one's message.
fn run_case(home: &Home, folder: &str, case: &Value) -> Option<String> {
    let file = |key: &str| case[key].as_str().map(|name| format!("{folder}/{name}"));
    let properties = case["properties"].as_object().unwrap().iter();
    home.write(
        "etc/terrier.properties",
        properties.map(|(name, value)| format!("{name}={}\n", value.as_str().unwrap())).collect::<String>(),
    );
    let listed = case["collection"].as_array().unwrap().iter();
    home.write(
        "etc/collection.spec",
        listed.map(|name| format!("{folder}/{}\n", name.as_str().unwrap())).collect::<String>(),
    );
    file("run").map(|run| home.write("var/results/run.res", fs::read(run).unwrap()));
    let retrieval =
        file("topics").into_iter().flat_map(|topics| ["bi".into(), format!("br -w BM25 -t '{topics}' -o run.res")]);
    let commands = retrieval.chain(file("qrels").map(|qrels| format!("be -q '{qrels}' -m ndcg")));
    commands.map(|line| home.attempt(&line)).find(|outcome| !outcome.0).map(|outcome| outcome.2)
}

#[test]
fn every_case_gives_its_expected_result() {
    let folders: Vec<_> =
        fs::read_dir(format!("{ROOT}/tests/inputs")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(folders.len(), 80);
    for folder in folders.iter().map(|folder| folder.to_str().unwrap()) {
        let (home, case): (_, Value) =
            (Home::new(), serde_json::from_slice(&fs::read(format!("{folder}/expect.json")).unwrap()).unwrap());
        let failure = run_case(&home, folder, &case).map(|message| message.replace(folder, ""));
        assert_eq!(failure.is_some(), case["error_mentions"].is_array(), "{folder}: {failure:?}");
        for word in case["error_mentions"].as_array().into_iter().flatten() {
            assert!(failure.as_ref().unwrap().contains(word.as_str().unwrap()), "{folder}: {failure:?}");
        }
        if let Some(count) = case["documents"].as_u64() {
            assert!(home.run("indexstats").contains(&format!("documents: {count}\n")), "{folder}");
        }
        if case["matches"].is_object() {
            let (run, mut expected): (_, BTreeMap<String, Vec<String>>) =
                (home.read("var/results/run.res"), serde_json::from_value(case["matches"].clone()).unwrap());
            for row in run.lines().map(|row| row.split(' ').collect::<Vec<_>>()) {
                let docnos = expected.entry(row[0].into()).or_default();
                docnos.remove(
                    docnos.iter().position(|docno| docno == row[2]).unwrap_or_else(|| panic!("{folder}: {row:?}")),
                );
            }
            assert!(expected.values().all(Vec::is_empty), "{folder} misses {expected:?}");
        }
        for (measure, value) in case["measures"].as_object().into_iter().flatten() {
            let row = format!("\n{measure}\tall\t{:.4}\n", value.as_f64().unwrap());
            assert!(home.read("var/results/run.eval").contains(&row), "{folder}: {row}");
        }
    }
}
