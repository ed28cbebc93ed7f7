//! Data sets as they are downloaded: archives, wrapped records, and judgments and runs in other layouts.

use std::io::{Cursor, Write};

use crate::formats::{read, terms_in};
use crate::home::Home;

fn tar(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in files {
        let mut header = tar::Header::new_old();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, name, *bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

fn zip(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(bytes).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn an_archive_gives_the_index_of_its_unpacked_folder() {
    let part = |part: usize, count| {
        String::from_iter((0..count).map(|n| format!("d{part}-{n}\tred fish w{} {:60}\n", n % 977, "")))
    };
    let parts = [part(0, 20_000), part(1, 3), part(2, 9_000)];
    let packed = gzip(parts[1].as_bytes());
    let files: &[(&str, &[u8])] = &[
        ("set/a.tsv", parts[0].as_bytes()),
        ("set/b.tsv.gz", &packed),
        ("set/c.tsv", parts[2].as_bytes()),
        ("set/eval/queries.tsv", b"1\tw5\n"),
        ("set/eval/qrels/dev.tsv", b"1 0 d0-6 1\n"),
        ("set/eval/qrels/test.tsv", b"1 0 d0-5 1\n"),
        ("set/._a.tsv", b"x\ty\n"),
    ];
    let home = Home::new();
    for (name, bytes) in files {
        home.write(name, bytes);
    }
    home.run("bi set -I plain");
    let nested = tar(&[("one.zip", &zip(&files[..1])), ("two.tgz", &gzip(&tar(&files[1..])))]);
    for (name, bytes) in [("s.zip", zip(files)), ("s.tar.gz", gzip(&tar(files))), ("s.tar", nested)] {
        home.write(name, bytes).run(&format!("bi {name} --overwrite -p 2"));
        assert!(home.segment("var/index") == home.segment("plain"), "{name}");
        home.run(&format!("br -t {name} -w Tf -o ./run"));
        assert!(home.run(&format!("be -f -q {name} -m R@100 run")).contains("1.0000"), "{name}");
    }
    assert_eq!(home.run("bi --dry-run s.zip/set/b.tsv.gz").lines().count(), 3);
    home.refuses("bi --dry-run s.zip/set/d.tsv", &["s.zip/set/d.tsv", "no such file"]);
    let design = "collection = s.zip\ntopics = s.zip\nqrels = s.zip\nsystems = Tf\nmeasures = R@100\n";
    assert!(home.write("e.properties", design).run("experiment e.properties").contains("1.0000"));
}

#[test]
fn damaged_and_endless_archives_are_refused() {
    let files: &[(&str, &[u8])] = &[("a.tsv", b"a\tfish\n"), ("b.tsv", b"b\tboat\nc\n")];
    let mut huge = tar::Header::new_gnu();
    huge.set_path("a.tsv").unwrap();
    huge.set_size(1 << 40);
    huge.set_cksum();
    let deep = (0..5).fold(zip(files), |inner, _| zip(&[("in.zip", &inner)]));
    for (name, bytes, mention) in [
        ("x.tar", tar(files), "x.tar/b.tsv:2"),
        ("x.tar", tar(files)[..1024].to_vec(), "fetch it again"),
        ("x.tar", tar(&[files[0], files[0]]), "a.tsv twice"),
        ("x.tgz", gzip(huge.as_bytes()), "200 times its size"),
        ("x.zip", zip(files)[..90].to_vec(), "x.zip"),
        ("x.zip", deep, "deep"),
        ("x.bin", zip(files), "end its name in .zip"),
    ] {
        Home::new().write(name, bytes).refuses(&format!("bi {name}"), &[mention]);
    }
}

#[test]
fn prose_that_is_named_like_topics_is_indexed() {
    let home = Home::new();
    home.write("c/topics/fish.txt", "red fish")
        .write("c/queries.txt", "a boat")
        .write("c/qrels-explained.txt", "how it is judged");
    assert_eq!(home.write("c/corpus-linguistics.txt", "hill").run("bi --dry-run c").lines().count(), 4);
}

#[test]
fn questions_and_judgments_under_any_name_are_no_documents() {
    let home = Home::new();
    home.write("c/documents/bio.jsonl", r#"{"id": "a", "content": "fish"}"#).write("c/more.tsv", "b\tboat\n");
    home.write("c/examples/bio.jsonl", r#"{"id": "1", "query": "hill", "gold_ids": []}"#)
        .write("c/dataset_infos.json", "{}");
    home.write("c/data/test.tsv", "query-id\tcorpus-id\tscore\n1\ta\t1\n").write("c/devQueries.tsv", "2\twall\n");
    assert_eq!(terms_in(&home.run("bi --dry-run c")), "a\t-\tfish\nb\t-\tboat\n");
}

#[test]
fn records_are_found_inside_objects() {
    let wrapped = r#"{"took": 1, "hits": {"tags": ["a]"], "hits": [{"_id": "a", "_source": {"body": "fish \"]}"}}]}, "more": false}"#;
    assert_eq!(read(wrapped, ""), "a\t-\tfish\n");
    assert!(read(&wrapped[..wrapped.len() - 9], "").contains("ends before"));
    assert_eq!(read(r#"{"id": "export", "documents": [{"id": "a", "text": "fish"}]}"#, ""), "a\t-\tfish\n");
    assert_eq!(
        read(r#"{"paper_id": "a", "metadata": {"title": "Fish"}, "body_text": [{"text": "boat"}]}"#, ""),
        "a\t-\tboat fish\n"
    );
    let two = r#"{"docs": [{"id": "a", "text": "fish"}], "queries": [{"id": "q", "text": "boat"}]}"#;
    assert!(read(two, "").contains("both docs and queries are lists of records; choose with records.list"));
    assert_eq!(read(two, "-Drecords.list=docs"), "a\t-\tfish\n");
    let authored = r#"{"authors": [{"id": 1, "name": "Ann Lee"}], "id": "a", "parts": [{"kind": "big one", "line": "red fish"}], "at": "/x/y"}"#;
    assert_eq!(read(authored, ""), "a\t-\tred fish\n");
    let repeated = r#"{"id": "a", "title": "Fish", "contents": [{"content": "Fish"}, {"content": "boat"}]}"#;
    assert_eq!(read(repeated, ""), "a\t-\tfish boat\n");
    let headed = "<all><story><meta><id>1</id></meta><p>fish</p></story><story><meta><id>2</id></meta><p>CO<sub>2</sub></p></story></all>";
    assert_eq!(read(headed, ""), "1\t-\tfish\n2\t-\tco2\n");
    assert_eq!(
        read(".I 01\n.T\nFish\n.X\n7\t5\t1\n.I 2\n.W\nboat\n", "-F title,ELSE"),
        "1\tTITLE\tfish\n2\tELSE\tboat\n"
    );
}

#[test]
fn commands_say_what_they_understood() {
    let home = Home::new();
    home.write("d", r#"{"_id": "a", "text": "Красная рыба", "url": "u", "year_i": 1999}"#);
    let (printed, log) = home.run_noisily("bi --dry-run d -C JsonFieldsCollection -Drecords.id=_id");
    assert!(printed.contains("\tКрасная рыба\n") && printed.contains("a\t=year_i\t\t1999\n"), "{printed}");
    for line in [
        "format: JSON (1 file(s), 1 document(s))",
        "docno: _id",
        "keys indexed: text",
        "first document: a: Красная",
        "--language",
    ] {
        assert!(log.contains(line), "{log}");
    }
    assert_eq!(terms_in(&home.run("bi --dry-run d --language ru")), "a\t-\tкрасн рыб\n");
    home.run("bi d --language Russian");
    let (run, log) =
        home.write("q", ["qid\tquery\tnote\n1\tрыбы ".as_bytes(), b"\xe9\tx\n"].concat()).run_noisily("br -t q -o -");
    assert!(
        run.starts_with("1 Q0 a")
            && log.contains("id: qid; query: query; left out: note")
            && log.contains("q:2: this topic"),
        "{log}"
    );
    home.refuses("bi d --append --language de", &["termpipelines"]);
    home.refuses("bi d --overwrite --language xx", &["th (Thai)"]);
}

#[test]
fn judgments_and_runs_mean_the_same_in_any_layout() {
    let home = Home::new();
    let mean =
        |qrels: &str, run: &str| home.write("qrels", qrels).write("run", run).attempt("trec_eval -m map qrels run");
    let qrels = "1 0 7 1\n2 0 9 1\n";
    let run = "1 Q0 7 1 2 x\n1 Q0 8 2 1 x\n2 Q0 8 1 2 x\n2 Q0 9 2 1 x\n";
    for qrels in [
        "1 7\n2 9\n",
        "01 007 0 0\n02 009 0 0\n",
        "1 Q0 7\n2 Q0 9\n",
        "qid,pid\r1,7\r2,9\r",
        "1 7 L2\n1 8 L0\n2 9 L1\n",
        "1 7 1 0 1\n2 9 1 1 0.5\n",
        "number topic docno\n0 1 7\n1 2 9\n",
        r#"{"1": ["7"], "2": [9]}"#,
        "C1 0 7 1\nC2 0 9 1\n",
        "1 1 7 0\n1 2 7 1\n2 1 9 1\n",
    ] {
        assert!(mean(qrels, run).1.ends_with("0.7500\n"), "{qrels}: {:?}", mean(qrels, run));
    }
    assert_eq!(
        patterdale::Qrels::read(home.path("qrels")).unwrap().subtopics("1", "7"),
        [("1".into(), 0), ("2".into(), 1)]
    );
    for run in [
        "1 7 1 2 x\n1 8 2 1 x\n2 8 1 2 x\n2 9 2 1 x\n",
        "1 7 1.0\n1 8 2.0\n2 8 1.0\n2 9 2.0\n",
        r#"{"1": [7, 8], "2": [8, 9]}"#,
        "1,7,0.9\n1,8,0.1\n2,8,0.9\n2,9,0.1\n",
        "\tqid\tquery\tdocno\trank\n0\t1\ta b\t7\t0\n1\t1\ta b\t8\t1\n2\t2\tc\t9\t1\n3\t2\tc\t8\t0\n",
        "{\"qid\": 1, \"docno\": 7, \"score\": 1}\n{\"qid\": 2, \"docno\": 8, \"score\": 2}\n{\"qid\": 2, \"docno\": 9, \"score\": 1}\n",
    ] {
        assert!(mean(qrels, run).1.ends_with("0.7500\n"), "{run}: {:?}", mean(qrels, run));
    }
    for (qrels, run, mention) in [
        (qrels, "1 7 3\n1 8 2\n", "ranks or scores"),
        (qrels, "1.0 Q0 7 1 2 x\n2 Q0 9 1 2 x\n", "the id 1.0"),
        (qrels, "A1 Q0 7 1 2 x\nB2 Q0 9 1 2 x\n", "write them all alike"),
        ("qid,docno,verdict\n1,7,0\n", run, "one of the names relevance"),
        ("0 1 28\n1 1 40\n2 2 35\n", run, "`number topic docno` or"),
        ("1 1 7 0\n1 2 7 1\n1 2 7 2\n", run, "graded both 1 and 2"),
    ] {
        assert!(mean(qrels, run).2.contains(mention), "{qrels}{run}: {:?}", mean(qrels, run));
    }
}

#[test]
fn excluded_documents_make_room_and_are_in_no_given_run() {
    let home = Home::indexing("a\tfish fish\nb\tfish\nc\tboat\n", "");
    home.write("q", r#"{"id": "1", "query": "fish", "excluded_ids": ["a"]}"#)
        .write("given", "1 Q0 a 1 2 x\n1 Q0 b 2 1 x\n");
    for options in ["-c depth:1", "-q", "--rerank given"] {
        let run = home.run(&format!("br -t q -w Tf -o - {options}"));
        assert!(run.starts_with("1 Q0 b") && run.lines().count() == 1, "{options}: {run}");
    }
}

#[test]
fn a_pattern_gives_its_files_in_the_byte_order_of_their_paths() {
    let home = Home::new();
    home.write("c/a/x.tsv", "second\tboat\n").write("c/a.tsv", "first\tfish\n");
    assert_eq!(terms_in(&home.run("bi --dry-run c/*")), "first\t-\tfish\nsecond\t-\tboat\n");
}
