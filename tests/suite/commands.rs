//! The commands, as a Terrier user types them.

use std::process::{Command, Stdio};

use crate::home::{FISH, Home, ROOT};

#[test]
fn quickstart_prints_its_table_and_can_run_again() {
    let home = Home::new();
    for _ in 0..2 {
        let (table, log) = home.run_noisily("quickstart");
        assert!(table.contains("BM25         0.3937          0.4894         0.3000"), "{table}");
        assert!(table.contains("patterdale serve -w BM25 -t share/sample/topics.trec"), "{table}");
        assert!(log.contains("$ patterdale batchindexing"), "{log}");
        assert!(home.read("quickstart/var/experiment/report.html").contains("<svg"));
    }
    home.write("mine/notes", "keep").refuses("quickstart mine", &["other work"]);
}

#[test]
fn setup_keeps_edited_files() {
    let home = Home::new();
    home.write("a/2", FISH).write("a/1/x", "").write("b/1", FISH).run("trec_setup a");
    let listed = |name| format!("{}\n", home.path(name).canonicalize().unwrap().display());
    assert_eq!(
        home.read("etc/collection.spec"),
        format!("#add the files to index\n{}{}", listed("a/1/x"), listed("a/2"))
    );
    home.write("etc/terrier.properties", "trec.model=PL2\n").run("trec_setup b");
    assert_eq!(home.read("etc/terrier.properties"), "trec.model=PL2\n");
    home.write("etc/collection.spec", "a/2\n").refuses("trec_setup b", &["collection.spec", "--force"]);
    assert_eq!(home.read("etc/collection.spec"), "a/2\n");
    home.run("trec_setup b --force");
    assert!(home.read("etc/collection.spec").ends_with(&listed("b/1")));
}

#[test]
fn an_index_is_replaced_only_when_asked_and_only_by_a_whole_one() {
    let home = Home::indexing(FISH, "");
    home.write("other", "<DOC><DOCNO>x</DOCNO>whale</DOC>").refuses("batchindexing other", &["--overwrite"]);
    home.write("bad", "<DOC>no docno</DOC>").refuses("batchindexing bad --overwrite", &["bad:1"]);
    assert_eq!(home.matches("fish whale", ""), "d1");
    home.run("bi -H other --overwrite");
    assert_eq!(home.matches("fish whale", ""), "x");
    assert!(home.list("var/index")[0].starts_with("data.1-"));
    assert_eq!(home.list("var/index")[1..], ["data.lock", "data.manifest"]);
    home.refuses("indexutil --printpostingfile -s direct", &["direct index"]);
}

#[test]
fn definitions_before_the_command_beat_those_after_which_beat_the_file() {
    let home = Home::indexing(FISH, "");
    home.write("etc/terrier.properties", "! comment\ntrec.runtag : ignored\ntrec.runtag fi\\\n   le\n")
        .write("q", "1\tfish\n");
    for (before, after, tag) in [
        ("", "", "file"),
        ("", "-Dtrec.runtag=after", "after"),
        ("-D trec.runtag=before", "-Dtrec.runtag=after", "before"),
    ] {
        assert!(home.run(&format!("{before} br -t q -o - {after}")).ends_with(&format!(" {tag}\n")));
    }
}

#[test]
fn the_environment_names_the_home() {
    let home = Home::new();
    home.write("docs", FISH).write("settings/terrier.properties", "terrier.index.prefix=fish\n");
    let mut command = home.command("batchindexing docs");
    assert!(command.env("TERRIER_HOME", "elsewhere").env("TERRIER_ETC", "settings").output().unwrap().status.success());
    assert!(home.run("indexstats -I elsewhere/var/index/fish.properties").contains("documents: 5"));
    home.refuses("indexstats", &["no index", "batchindexing"]);
}

#[test]
fn runs_are_named_numbered_and_recorded_as_terrier_does() {
    let home = Home::indexing(FISH, "");
    home.write("q", "7\tred fish\n8\tthe\n");
    for line in [
        "br -t q",
        "br -t q -w BM25 -c bm25.b:0.4",
        "trec_terrier -r -Dtrec.topics=q",
        "trec_terrier -r -c0.3 -Dtrec.topics=q -Dtrec.model=BM25",
    ] {
        assert_eq!(home.run(line), "");
    }
    let runs: Vec<_> = home.list("var/results").into_iter().filter(|name| name.ends_with(".res")).collect();
    assert_eq!(runs, ["BM25_1.res", "BM25b0.3_3.res", "DPH_0.res", "InL2c1.0_2.res"]);
    assert_eq!(home.read("var/results/querycounter"), "3\n");
    assert!(home.read("var/results/InL2c1.0_2.res").starts_with("7 Q0 d1 0 "));
    let settings = home.read("var/results/BM25_1.res.settings");
    for line in ["bm25.b=0.4", "bm25.k_1=1.2", "# topicfile: q", "# control: wmodel=BM25", "# topic ids: 7 8"] {
        assert!(settings.lines().any(|found| found == line), "{line}: {settings}");
    }
}

#[test]
fn a_depth_of_k_gives_k_rows() {
    let home = Home::indexing((0..1500).map(|n| format!("<DOC><DOCNO>{n}</DOCNO>fish</DOC>")).collect::<String>(), "");
    let cases = [
        ("", 1000),
        ("-Dmatching.retrieved_set_size=1200", 1200),
        ("-Dmatching.retrieved_set_size=0", 1500),
        ("-Dtrec.output.format.length=10", 10),
        ("-Dtrec.output.format.length=1100", 1100),
    ];
    for (options, rows) in cases {
        assert_eq!(home.search("fish", options).len(), rows, "{options}");
    }
    assert_eq!(home.matches("fish", "-c start:5;end:7"), "5 6 7");
}

#[test]
fn a_parameter_works_as_a_property_and_as_a_control() {
    let home = Home::indexing(FISH, "");
    for (model, name, value) in
        [("BM25", "bm25.b", "0.4d"), ("DirichletLM", "dirichletlm.mu", "100"), ("PL2", "dfr.c", "7")]
    {
        let search =
            |options: String| home.search("red fish", &format!("-w org.terrier.matching.models.{model} {options}"));
        let expected = search(format!("-c {name}:{value}"));
        assert_ne!(search(String::new()), expected);
        assert_eq!(
            [search(format!("-D{name}={value}")), search(format!("-c c={value}"))],
            [expected.clone(), expected]
        );
    }
}

#[test]
fn settings_that_cannot_apply_are_refused_before_any_run() {
    let home = Home::indexing(FISH, "");
    home.write("q", "1\tfish\n");
    home.refuses("br -t q -w BM52", &["BM52", "BM25"]);
    home.refuses("br -t q -w DPH -c bm25.b:0.3", &["bm25.b", "no effect"]);
    home.refuses("br -t q -w BM25 -c bm25.b:0,3", &["bm25.b", "0,3"]);
    home.refuses("br -t q -w BM25 -c c:7", &["bm25.b", "0 to 1"]);
    home.refuses("br -t q -w BM25 -c bm25.k1:2", &["bm25.k_1"]);
    home.refuses("br -t q '-Dtrec.runtag=my run'", &["white space"]);
    home.refuses("bi docs -I other -Dtermpipelines=PorterStemer", &["PorterStemmer"]);
    home.refuses("bi docs -I other -Dstopwords.filename=absent.txt", &["absent.txt"]);
    home.write("etc/terrier.properties", "\nlowercase=yes\n")
        .refuses("br -t q", &["terrier.properties:2", "true or false"]);
    assert!(home.list("var/results").is_empty());
}

#[test]
fn queries_follow_the_analysis_that_the_index_records() {
    let home = Home::new();
    home.write("share/stopword-list.txt", "Red\n").write("docs", FISH).run("batchindexing docs");
    home.write("share/stopword-list.txt", "boat\n").write("etc/terrier.properties", "termpipelines=\n");
    assert_eq!([home.matches("red", ""), home.matches("Boats", "")], ["", "d2"]);
}

#[test]
fn structures_print_in_terriers_formats() {
    let home = Home::indexing(FISH.lines().take(2).collect::<String>(), "-b -F TITLE,ELSE");
    assert!(
        home.run("indexstats")
            .ends_with("number of postings: 5\nnumber of fields: 2\nfield names: [TITLE, ELSE]\nblocks: true\n")
    );
    assert!(home.run("indexutil --printlex").contains("fish,term2 Nt=1 TF=2 maxTF=2 @{0 0 0} TFf=1,1\n"));
    assert_eq!(home.run("indexutil --printterm red"), "(0,1,F[1,0],B[0]) \n(1,1,F[0,1],B[0]) \n");
    assert_eq!(home.run("indexutil --printposting fish 0"), "(0,2,F[1,1],B[1,3]) \n");
    assert_eq!(home.run("indexutil --printlistentry 1 -s direct"), "1 (1,1,F[0,1],B[1]) (3,1,F[0,1],B[0]) \n");
    assert!(home.run("trec_terrier --printdocid").starts_with("0: 4 F[2,2] 3@"));
    assert_eq!(home.run("indexutil --printmeta -j"), "{ docno: \"d1\"}\n{ docno: \"d2\"}\n");
    assert!(Home::indexing(FISH, "").run("trec_terrier --printinverted").contains(" ID(0) TF(1) ID(1) TF(1) \n"));
}

#[test]
fn output_is_in_topic_order_for_any_number_of_threads() {
    let home = Home::indexing(FISH, "");
    home.write(
        "q",
        (0..500).rev().map(|id| format!("{id}\t{}\n", ["red", "fish", "old wall"][id % 3])).collect::<String>(),
    );
    assert!(home.run("br -t q -o - -p 1").starts_with("499 "));
    assert_eq!(home.run("br -t q -o - -p 1"), home.run("br -t q -o - -p 5"));
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let home = Home::indexing(FISH, "");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = home.command("indexutil --printlex").stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
#[cfg(unix)]
fn terriers_scripts_run() {
    let home = Home::new();
    home.write("corpus/docs", FISH).write("q", "1\tfish\n").write("qrels", "1 0 d1 1\n");
    let mut printed = Vec::new();
    for line in
        ["trec_setup.sh corpus", "trec_terrier.sh -i -j", "terrier br -t q", "trec_terrier.sh -e -Dtrec.qrels=qrels"]
    {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("'{ROOT}'/bin/{line}")]).current_dir(home.path("")).env_remove("TERRIER_ETC");
        let output = command
            .env("TERRIER_HOME", home.path(""))
            .env("PATTERDALE", env!("CARGO_BIN_EXE_patterdale"))
            .output()
            .unwrap();
        assert!(output.status.success(), "{line}: {output:?}");
        printed = output.stdout;
    }
    assert!(printed.ends_with(b"Average Precision: 1.0000\n"));
    home.refuses("trec_terrier -i -r", &["cannot be used"]);
    home.refuses("trec_terrier -e -c 1", &["--retrieve"]);
}

#[test]
fn the_reference_page_and_the_samples_follow_the_table_of_properties() {
    let home = Home::new();
    assert!(
        home.run("properties --markdown") == include_str!("../../docs/properties.md"),
        "run `patterdale properties --markdown > docs/properties.md`"
    );
    let listed = home.run("properties");
    for line in include_str!("../../etc/terrier.properties.sample").lines().filter(|line| line.contains('=')) {
        assert!(listed.lines().any(|default| default == &line[1..]), "{line}");
    }
    assert!(home.run("completions bash").contains("batchretrieval"));
}
