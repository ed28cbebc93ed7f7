//! Dense vectors that users bring. `tests/outside/test_neural.py` has the encoders.

use crate::home::{Home, assert_close};
use crate::typed_models::assert_same_scores;

const TEXTS: &str = "a\tred fish\nb\tred red boat\nc\thill\nd\tblue fish\n";
const VECTORS: [f32; 8] = [1.0, 0.0, 0.0, 2.0, 3.0, 4.0, -1.0, 0.0];

fn npy_with(kind: &str, is_by_columns: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if is_by_columns { "True" } else { "False" };
    let header = format!("{:117}\n", format!("{{'descr': '{kind}', 'fortran_order': {order}, 'shape': ({shape}), }}"));
    [&b"\x93NUMPY\x01\x00\x76\x00"[..], header.as_bytes(), data].concat()
}

fn npy(columns: usize, values: &[f32]) -> Vec<u8> {
    npy_with(
        "<f4",
        false,
        &format!("{}, {columns}", values.len() / columns),
        &Vec::from_iter(values.iter().flat_map(|value| value.to_le_bytes())),
    )
}

fn home_with(options: &str) -> Home {
    let home = Home::new();
    home.write("docs.tsv", TEXTS).write("docs.npy", npy(2, &VECTORS)).write("q.npy", npy(2, &[1.0, 1.0]));
    home.run(&format!("batchindexing docs.tsv --vectors docs.npy {options}"));
    home
}

fn rows(expected: &[(&str, f64)]) -> Vec<(String, f64)> {
    expected.iter().map(|&(docno, score)| (docno.into(), score)).collect()
}

const DENSE: &str = "-w Dense --query-vectors q.npy";

#[test]
fn rows_follow_their_documents_however_the_index_is_built() {
    let expected = rows(&[("c", 7.0), ("b", 2.0), ("a", 1.0), ("d", -1.0)]);
    for options in ["", "--shards 3", "--reorder", "-j -Dindexing.singlepass.max.documents.flush=1"] {
        assert_eq!(home_with(options).search("x", DENSE), expected, "{options}");
    }
    let home = home_with("");
    let by_columns = [1.0, 0.0, 3.0, -1.0, 0.0, 2.0, 4.0, 0.0].map(f64::to_be_bytes).concat();
    let halves = [0x3c00, 0, 0, 0x4000, 0x4200, 0x4400, 0xbc00, 0].map(u16::to_le_bytes).concat();
    for file in [npy_with(">f8", true, "4, 2", &by_columns), npy_with("<f2", false, "4, 2", &halves)] {
        home.write("docs.npy", file).run("batchindexing docs.tsv --vectors docs.npy --overwrite");
        assert_eq!(home.search("x", DENSE), expected);
    }
    for stage in home.run("batchindexing docs.tsv --vectors docs.npy --overwrite --shards 2 --plan plan").lines() {
        let (name, tasks) = stage.split_once(' ').unwrap();
        for task in 0..tasks.parse().unwrap() {
            home.run(&format!("task plan {name} {task}"));
        }
    }
    assert_eq!(home.search("x", DENSE), expected);
    home.write("more.tsv", "e\tnet\ne\tnet\nb\twall\n").write("more.npy", npy(2, &[9.0, 9.0, 0.5, 0.0, 4.0, 4.0]));
    home.run("batchindexing more.tsv --append --duplicates last --vectors more.npy");
    home.run("delete c");
    assert_eq!(home.search("x", DENSE), rows(&[("b", 8.0), ("a", 1.0), ("e", 0.5), ("d", -1.0)]));
}

#[test]
fn records_and_topics_may_hold_their_own_and_cosines_ignore_lengths() {
    let home = Home::new();
    let records = r#"{"id": "a", "text": "x", "embedding": [3, 4]}
        {"id": "b", "text": "y", "embedding": [1e-3, 0]}"#;
    home.write("docs", records).run("batchindexing docs -Ddense.similarity=cosine");
    let run = home.write("q", r#"{"qid": "1", "query": "x", "vector": [2, 0]}"#).run("br -t q -w Dense -o -");
    assert!(run.starts_with("1 Q0 b 0 1.0 Dense\n1 Q0 a 1 0.6000000"), "{run}");
    for (record, fault) in [
        (r#""embedding": [1]"#, "has 1 dimensions"),
        (r#""embedding": [1, null]"#, "NaN at dimension 1"),
        (r#""y": 1"#, "no embedding"),
    ] {
        home.write("more", format!("\n{{\"id\": \"c\", {record}}}"))
            .refuses("batchindexing more --append", &["more:2", fault]);
    }
    home.refuses("br -t q -w Dense -Ddense.similarity=dot", &["dense.similarity", "not made so"]);
    home.run("batchindexing docs --overwrite -Ddense.key=none");
    home.refuses("br -t q -w Dense", &["no dense vectors", "--encoder"]);
}

#[test]
fn a_wrong_count_size_or_number_names_its_row() {
    let home = home_with("");
    let build = "batchindexing docs.tsv --vectors bad.npy --overwrite";
    home.write("bad.npy", npy(2, &VECTORS[..6])).refuses(build, &["bad.npy", "3 rows for 4", "row 3"]);
    home.write("bad.npy", npy(1, &[0.0, 0.0, f32::NAN, 0.0])).refuses(build, &["bad.npy", "row 2", "NaN"]);
    home.write("bad.npy", &npy(2, &VECTORS)[..150]).refuses(build, &["copied whole"]);
    home.write("bad.npy", npy_with("<i8", false, "0, 2", &[])).refuses(build, &["<i8"]);
    home.write("bad.npy", "1 2").refuses(build, &["numpy.save"]);
    home.write("bad.npy", npy(3, &[0.0; 3])).write("q", "7\tred\n");
    home.refuses("batchindexing docs.tsv --append --vectors bad.npy", &["3 dimensions"]);
    home.refuses("br -t q -w Dense --query-vectors bad.npy", &["topic 7", "3 dimensions"]);
    home.refuses("br -t q -w Dense --query-vectors docs.npy", &["4 rows for 1 topic"]);
    home.refuses("br -t q -w Dense", &["no encoder", "--query-vectors"]);
    home.refuses("br -t q --query-vectors q.npy", &["no effect"]);
    assert_eq!(home.search("x", DENSE).len(), 4);
}

#[test]
fn a_hybrid_scores_each_candidate_on_both_sides() {
    let home = home_with("");
    let hybrid =
        |query, controls: &str| home.search(query, &format!("-w Hybrid(Tf) --query-vectors q.npy -c {controls}"));
    // One side finds only b, and the other only c.
    assert_eq!(hybrid("red", "depth:1;hybrid.depth:1;fusion.normalise:none;hybrid.weight:0.25"), rows(&[("b", 2.0)]));
    assert_same_scores(
        &hybrid("red", "hybrid.weight:0.5"),
        &rows(&[("b", 0.6875), ("c", 0.5), ("a", 0.375), ("d", 0.0)]),
    );
    assert_close(hybrid("red", "fusion.method:rrf")[0].1, 1.0 / 61.0 + 1.0 / 62.0);
    assert_eq!(home.search("red", "--pipeline 'BM25 >> Dense' --query-vectors q.npy"), rows(&[("b", 2.0), ("a", 1.0)]));
    assert!(home.run("br -t query -o - -w Tf --features WMODEL:Dense --query-vectors q.npy").contains("1:1.0 2:1.0 #"));
}

#[test]
fn feedback_moves_the_vector_and_is_refused_where_nothing_reads_it() {
    let home = home_with("");
    // The query becomes (1, 1) + 0.5 * (1.5, 3).
    let found = home.search("red", &format!("{DENSE} -q -c qe_fb_docs:2;rocchio_beta:0.5"));
    assert_eq!(found, rows(&[("c", 15.25), ("b", 5.0), ("a", 1.75), ("d", -1.75)]));
    for stages in ["BM25 >> RM3 >> Dense", "Dense >> DenseRocchio >> BM25"] {
        home.refuses(&format!("br -t query --query-vectors q.npy --pipeline '{stages}'"), &["no later stage reads"]);
    }
    home.run("br -t query --query-vectors q.npy -w Hybrid -q");
    home.refuses(&format!("br -t query {DENSE} -c bm25.b:0.1"), &["no effect"]);
}

#[test]
fn an_approximate_search_says_what_it_missed_and_threads_leave_no_trace() {
    let home = Home::new();
    let values = Vec::from_iter((0..2020 * 16u32).map(|number| (number as f32).powf(1.3).sin()));
    let lines = |count: usize| String::from_iter((0..count).map(|number| format!("n{number}\tword\n")));
    home.write("docs.tsv", lines(2000)).write("docs.npy", npy(16, &values[..32_000]));
    home.write("q", lines(20)).write("q.npy", npy(16, &values[32_000..]));
    for threads in [1, 3] {
        home.run(&format!("batchindexing docs.tsv --vectors docs.npy -Ddense.graph=true -p {threads} -I ./i{threads}"));
    }
    assert_eq!(home.segment("i1"), home.segment("i3"));
    let search = format!("br -I ./i1 -t q -o - {DENSE} -c depth:10");
    let exact = home.run(&search);
    let (rough, log) = home.run_noisily(&format!("{search};dense.approximate:10"));
    let pair = |row: &str| row.split(' ').take(3).collect::<String>();
    let shared = exact.lines().filter(|row| rough.lines().any(|other| pair(other) == pair(row))).count();
    assert!(shared >= 170 && log.contains(&format!("is {:.4}", shared as f64 / 200.0)), "{shared}: {log}");
    assert_eq!(home.run(&format!("{search};dense.approximate:2000")), exact);
    home_with("").write("q", "1\tx\n").refuses(&format!("br -t q {DENSE} -c dense.approximate:9"), &["dense.graph"]);
}

#[test]
fn topics_have_their_vectors_under_the_documents_key() {
    let record = |id: &str, usual: i32| {
        format!(r#"{{"id": "{id}", "text": "x", "embedding": [{usual}], "other": [{}]}}"#, -usual)
    };
    let home = Home::indexing(format!("{}\n{}\n", record("a", 1), record("b", -1)), "-Ddense.key=other");
    assert!(home.write("q", record("1", 1)).run("br -t q -w Dense -o -").starts_with("1 Q0 a"));
}

#[test]
fn each_system_of_an_experiment_can_have_its_own_vectors() {
    let home = home_with("");
    home.write("other.npy", npy(2, &VECTORS.map(|value| -value))).write("q", "1\tx\n").write("qrels", "1 0 c 1\n");
    let data = "collection = docs.tsv\ntopics = q\nqrels = qrels\ntrec.topics.vectors = q.npy\nmeasures = AP\nsystems = a, b\n";
    let system = |name, file| format!("system.{name}.model = Dense\nsystem.{name}.dense.vectors = {file}\n");
    let table =
        home.write("e", [data.into(), system("a", "docs.npy"), system("b", "other.npy")].concat()).run("experiment e");
    assert!(table.contains("1.0000") && table.contains("0.2500"), "{table}");
}
