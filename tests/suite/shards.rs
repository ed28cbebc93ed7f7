//! Shards, appends, go-live and separate tasks all give what one build gives.

use crate::corpus::{Corpus, Doc};
use crate::home::{FISH, Home};

const RAW: &str = "-b -F TITLE,ELSE --store-text -Dtermpipelines= -Dmax.term.digits=9";
const TOPICS: &str = "1\tw0 w3 w17\n2\tw40 w1 w1 w9\n3\tw55\n4\tw2 w5 w8 w13 w21\n";
const OPERATORS: &str = "1 \"w0 w1\" +w3 -w9\n2 title:w2 {w4 w30}^2\n";

/// Every family of model, and every way of using the statistics. The vocabulary is small, so ties abound.
fn assert_same_runs(home: &Home, whole: &str, other: &str) {
    #[rustfmt::skip]
    let rankings = [
        "-w BM25", "-w TF_IDF", "-w DPH", "-w PL2", "-w InL2", "-w BB2", "-w DFRee", "-w DFIC", "-w LGD", "-w DirichletLM", "-w QL",
        "-w Hiemstra_LM", "-w BM25F", "-w PL2F", "-w ML2", "-w CoordinateMatch", "-w BM25 -q", "-w CoordinateMatch -q -c qemodel:KL",
        "-w QL -q -c qemodel:RM3", "-w BM25 -q -c qemodel:Rocchio", "-c sd:on",
        "-Dmatching.dsms=DFRDependenceScoreModifier -Dproximity.dependency.type=SD",
    ];
    home.write("q", TOPICS).write("operators", OPERATORS);
    let runs = rankings.map(|options| format!("br -t q -o - -Dmatching.retrieved_set_size=60 {options}"));
    for line in runs.iter().map(String::as_str).chain(["br -s -t operators -o - -w BM25", "indexstats"]) {
        let [expected, found] = [whole, other].map(|name| home.run(&format!("{line} -I {name}")));
        assert!(!expected.is_empty() && expected == found, "{line} -I {other}");
    }
    home.run(&format!("indexcheck -I {other}"));
}

/// Three files, of which the last gives new text to some docnos of the others.
fn three_files() -> Home {
    let corpus = Corpus::new(1, 2400, 60, 30);
    let home = Home::new();
    let again =
        |(doc, text): (&Doc, &Doc)| Doc { docno: doc.docno.clone(), words: text.words.clone(), title: text.title };
    let revised: Vec<Doc> = corpus.0[..2000].iter().step_by(7).zip(&corpus.0[2000..]).map(again).collect();
    home.write("a", Corpus::trec(&corpus.0[..1500])).write("b", Corpus::trec(&corpus.0[1500..2000]));
    home.write("c", Corpus::trec(&corpus.0[2300..]) + &Corpus::trec(&revised));
    home
}

#[test]
fn shards_together_rank_as_one_index_and_each_opens_alone() {
    let home = three_files();
    home.run(&format!("bi a b c --duplicates last -I whole {RAW}"));
    home.run(&format!(
        "bi a b c --duplicates last -I sharded --shards 3 -p 2 -Dindexing.singlepass.max.documents.flush=170 {RAW}"
    ));
    assert_same_runs(&home, "whole", "sharded");
    home.run(&format!("bi a b c --duplicates last -I again --shards 3 -p 1 {RAW}"));
    let mut docnos = Vec::new();
    for part in ["part-00000", "part-00001", "part-00002"] {
        assert!(home.segment(&format!("sharded/{part}")) == home.segment(&format!("again/{part}")));
        std::fs::rename(home.path("again").join(part), home.path(part)).unwrap();
        docnos.extend(home.run(&format!("indexutil --printmeta -I {part}")).lines().map(String::from));
        assert!(!home.search("w0", &format!("-I {part}")).is_empty());
    }
    let mut expected = Vec::from_iter(home.run("indexutil --printmeta -I whole").lines().map(String::from));
    [&mut docnos, &mut expected].into_iter().for_each(|list| list.sort());
    assert_eq!(docnos, expected);
    home.refuses(&format!("bi a --append -I sharded/part-00001 {RAW}"), &["one shard", "whole index"]);
    home.refuses(&format!("bi a --overwrite -I sharded/part-00001 {RAW}"), &["one shard"]);
    home.run("bi a --overwrite -I sharded");
    assert_eq!(home.list("sharded").len(), 3);
}

#[test]
fn appending_and_going_live_rank_as_one_build() {
    let home = three_files();
    home.run(&format!("bi a b c --duplicates last -I whole {RAW}"));
    for (name, shards) in [("plain", ""), ("sharded", "--shards 2")] {
        home.run(&format!("bi a -I {name} {shards} {RAW}"));
        home.run(&format!("bi b -I {name} --append {RAW}"));
        home.refuses(&format!("bi c -I {name} --append {RAW}"), &["c:", "already in the index", "--duplicates last"]);
        let (_, log) = home.run_noisily(&format!("bi c -I {name} --append --duplicates last {RAW}"));
        assert!(log.contains("replaced documents: 286"), "{log}");
        assert_same_runs(&home, "whole", name);
    }
    for file in ["a", "b", "c"] {
        home.run(&format!("bi {file} -I built-{file} --shards 2 --go-live live {RAW}"));
    }
    assert_same_runs(&home, "whole", "live");

    home.run(&format!("bi a b c --duplicates first -I firsts {RAW}"));
    home.run(&format!("bi a b -I kept {RAW}"));
    home.run(&format!("bi c -I kept --append --duplicates first {RAW}"));
    assert_same_runs(&home, "firsts", "kept");
}

#[test]
fn other_settings_are_refused_and_no_folder_is_wiped() {
    let home = Home::indexing(FISH, "-I live --shards 2");
    home.write("more", "d9\twhale\n").write("out/notes.txt", "mine");
    home.refuses("bi more -I live --append -Dtermpipelines=Stopwords", &["termpipelines=Stopwords,PorterStemmer"]);
    home.refuses("bi more -I live --append --shards 3", &["2 shard(s)"]);
    home.refuses("bi more -I nowhere --append", &["no index here"]);
    home.refuses("bi more -I out --go-live live -b", &["block.indexing=false"]);
    home.refuses("bi more -I live --go-live ./live --overwrite", &["into itself"]);
    assert!(!home.path("nowhere").exists() && home.list("out") == ["notes.txt"]);
    home.run("bi more -I out -Dtermpipelines= --shards 2");
    home.refuses("go-live live -I out", &["termpipelines"]);
    home.refuses("bi more -I out --go-live live", &["already exists"]);
    home.run("bi more -I out --go-live live --overwrite");
    assert_eq!(
        (home.matches("whale fish", "-I live").as_str(), home.read("out/notes.txt").as_str()),
        ("d1 d9", "mine")
    );
}

#[test]
fn many_appends_leave_few_segments() {
    let home = Home::indexing(FISH, "");
    for number in 0..30 {
        home.write("more", format!("n{number}\tfish number{number}\n")).run("bi more --append");
    }
    assert!(home.list("var/index").iter().filter(|name| name.ends_with(".segment")).count() <= 6);
    assert_eq!(home.search("fish", "").len(), 31);
}

#[test]
fn separate_tasks_give_the_bytes_of_a_local_build_however_often_they_run() {
    let home = three_files();
    // A file this large is a map task of its own.
    home.write("b", home.read("b") + &" ".repeat(4 << 20));
    for (name, options, folders) in [("one", "", &[""][..]), ("two", "--shards 2", &["part-00000", "part-00001"])] {
        let options = format!("a b c --duplicates last -Dterrier.hadoop.indexing.reducers=4 {options} {RAW}");
        let (_, local_log) = home.run_noisily(&format!("bi -I local-{name} {options}"));
        let stages = home.run(&format!("bi -I {name} --plan plan {options}"));
        assert_eq!(stages, format!("map 3\nreduce 4\nfinish {}\n", folders.len()));
        home.refuses("task plan reduce 0", &["map task 0", "has not finished"]);
        for (stage, count) in stages.lines().filter_map(|line| line.split_once(' ')) {
            home.refuses("task plan commit", &["has not finished"]);
            for task in (0..count.parse().unwrap()).rev() {
                let line = format!("task plan {stage} {task}");
                let twins = [&line, &format!("{line} -p 2")].map(|line| home.command(line).spawn().unwrap());
                twins.into_iter().for_each(|mut twin| assert!(twin.wait().unwrap().success()));
                home.run(&line);
            }
        }
        home.refuses(&format!("indexstats -I {name}"), &["no index here"]);
        let (_, log) = home.run_noisily("task plan commit");
        let counters = |log: &str| {
            Vec::from_iter(
                log.lines()
                    .filter(|line| line.starts_with("  ") && !line.contains("time") && !line.contains("runs"))
                    .map(String::from),
            )
        };
        assert_eq!(counters(&log), counters(&local_log));
        assert_eq!(home.list(name), home.list(&format!("local-{name}")));
        for file in ["data.manifest", "data.skipped.tsv"] {
            assert_eq!(home.read(&format!("{name}/{file}")), home.read(&format!("local-{name}/{file}")));
        }
        for folder in folders {
            assert!(home.segment(&format!("{name}/{folder}")) == home.segment(&format!("local-{name}/{folder}")));
        }
    }
}

#[test]
fn a_plan_is_not_committed_over_a_later_change() {
    let home = Home::indexing(FISH, "");
    home.write("more", "x\twhale\n").run("bi more --append --plan plan -Dterrier.hadoop.indexing.reducers=1");
    for task in ["map 0", "finish 0"] {
        home.run(&format!("task plan {task}"));
    }
    home.write("other", "x\tsquid\n").run("bi other --append");
    home.refuses("task plan commit", &["has changed since"]);
    home.refuses("task docs map 0", &["not a plan"]);
    assert_eq!(home.matches("squid", ""), "x");
}

#[test]
fn a_url_with_a_secret_is_refused_without_being_repeated() {
    let home = Home::indexing(FISH, "");
    home.write("spec", "s3://key:hunter2/x@bucket/docs\n");
    for line in [
        "bi docs -I s3://key:hunter2@bucket/index",
        "bi -s spec -I other",
        "bi hdfs://me:hunter2@localhost/docs -I other",
    ] {
        let (succeeded, _, log) = home.attempt(line);
        assert!(!succeeded && log.contains("take that out") && !log.contains("hunter2"), "{log}");
    }
    home.write("q", "1\tfish\n").run("br -t q -o run -Dspark.authenticate.secret=hunter2");
    let listed = home.run("properties -Dspark.authenticate.secret=hunter2");
    assert!(!(home.read("var/results/run.settings") + &listed).contains("hunter2"));
}
