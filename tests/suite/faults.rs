//! Killed builds, full disks, damaged files and endless input.
#![cfg(unix)]

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use patterdale::Index;

use crate::corpus::Corpus;
use crate::home::{FISH, Home, words};

/// Runs the program in a shell that has first run `setup`.
fn limited(home: &Home, setup: &str, line: &str) -> Command {
    let mut command = Command::new("sh");
    command.args(["-c", &format!("{setup}; exec \"$@\""), "sh", env!("CARGO_BIN_EXE_patterdale")]).args(words(line));
    command.current_dir(home.path("")).env_remove("TERRIER_HOME").env_remove("TERRIER_ETC");
    command
}

fn documents(home: &Home) -> u64 {
    let index = Index::open(home.path("var/index")).unwrap();
    index.check().unwrap();
    index.documents()
}

#[test]
fn a_build_that_is_killed_at_any_point_leaves_the_old_index_or_the_new() {
    let home = Home::indexing(FISH, "");
    home.write("large", Corpus::trec(&Corpus::new(0, 8000, 3000, 200).0));
    let started = Instant::now();
    home.run("bi large -I timed");
    let whole = started.elapsed();
    for step in 0..=40 {
        let mut child = home.command("bi --overwrite large").stderr(Stdio::null()).spawn().unwrap();
        std::thread::sleep(whole * step / 32);
        // A reader that opens the index meanwhile gets one or the other too.
        (step % 8 == 0).then(|| assert!([5, 8000].contains(&documents(&home))));
        Command::new("sh")
            .args(["-c", &format!("kill -s {} {}", ["KILL", "INT"][step as usize % 2], child.id())])
            .status()
            .unwrap();
        child.wait().unwrap();
        match documents(&home) {
            5 => {}
            8000 => drop(home.run("bi --overwrite docs")),
            other => panic!("{other} documents"),
        }
    }
    home.run("bi --overwrite large");
    assert_eq!((documents(&home), home.list("var/index").len()), (8000, 3));
}

#[test]
fn a_build_resumes_only_the_map_tasks_whose_files_and_settings_are_the_same() {
    let home = Home::new();
    // Each is large enough to be a task of its own.
    let padded = |docno: &str, text: &str| format!("<DOC><DOCNO>{docno}</DOCNO>{text}</DOC>{}", " ".repeat(3 << 20));
    let interrupt = || {
        home.write("c", padded("c d", "")).refuses("bi -p 1 --overwrite a b c", &["kept in"]);
        home.write("c", padded("c", "hill"));
    };
    let resumed = |options: &str| {
        home.run_noisily(&format!("bi --overwrite a b c {options}"))
            .1
            .lines()
            .find_map(|line| Some(line.split_once("resumed map tasks: ")?.1.to_owned()))
    };
    home.write("a", padded("a", "fish")).write("b", padded("b", "boats"));
    interrupt();
    assert_eq!((resumed("").as_deref(), &*home.terms()), (Some("2"), "boat fish hill"));
    interrupt();
    assert_eq!((resumed("-Dtermpipelines=").as_deref(), &*home.terms()), (None, "boats fish hill"));
    interrupt();
    let modified = fs::metadata(home.path("a")).unwrap().modified().unwrap();
    fs::File::options()
        .write(true)
        .open(home.write("a", padded("a", "dish")).path("a"))
        .unwrap()
        .set_modified(modified)
        .unwrap();
    assert_eq!((resumed("").as_deref(), &*home.terms()), (Some("1"), "boat dish hill"));
    interrupt();
    let mut damaged = fs::read(home.path("var/index/data.maps/map-00000")).unwrap();
    damaged[2] ^= 1;
    home.write("var/index/data.maps/map-00000", damaged);
    assert_eq!((resumed("").as_deref(), &*home.terms()), (Some("1"), "boat dish hill"));
}

#[test]
fn a_second_writer_is_refused() {
    let home = Home::indexing(FISH, "");
    let mut first = home.command("bi --overwrite -").stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let deadline = Instant::now() + Duration::from_secs(60);
    while !home.path("var/index/data.work").exists() {
        assert_eq!(first.try_wait().unwrap(), None, "the first writer ended before it took the lock");
        assert!(Instant::now() < deadline, "the first writer never started work");
        std::thread::sleep(Duration::from_millis(5));
    }
    home.refuses("bi --overwrite docs", &["another process"]);
    assert_eq!(home.matches("fish", ""), "d1");
    first.stdin.take().unwrap().write_all(b"new\tfish\n").unwrap();
    assert!(first.wait().unwrap().success());
    assert_eq!(home.matches("fish", ""), "new");
}

#[test]
fn a_write_that_fails_at_any_size_leaves_the_old_index_and_the_old_run() {
    let home = Home::indexing(FISH, "");
    home.write("large", Corpus::trec(&Corpus::new(0, 3000, 3000, 200).0))
        .write("q", "1\tfish w0 w1\n")
        .run("br -t q -o run");
    let old_run = home.read("var/results/run");
    let mut failures = 0;
    let attempt =
        |blocks: u32, line: &str| limited(&home, &format!("trap '' XFSZ; ulimit -f {blocks}"), line).output().unwrap();
    for blocks in (0..).map(|step| (1.4f64.powi(step) - 1.0) as u32) {
        let output = attempt(blocks, "bi --overwrite -b --store-text large");
        if output.status.success() {
            break;
        }
        assert!(String::from_utf8_lossy(&output.stderr).contains("error: cannot write"));
        assert_eq!((documents(&home), home.list("var/index").len()), (5, 3));
        failures += 1;
    }
    assert!(failures > 10 && documents(&home) == 3000);
    assert_eq!(attempt(8, "br -t q -o run").status.code(), Some(1));
    assert_eq!((home.read("var/results/run"), home.list("var/results").len()), (old_run.clone(), 2));

    // Without the trap, the limit kills the program in the middle of its run.
    assert_eq!(limited(&home, "ulimit -c 0; ulimit -f 8", "br -t q -o run").output().unwrap().status.code(), None);
    assert_eq!((home.read("var/results/run"), home.list("var/results").len()), (old_run, 3));
    home.run("br -t q -o run");
    assert_eq!(home.list("var/results"), ["run", "run.settings"]);
}

#[test]
fn other_kinds_of_index_are_explained() {
    let home = Home::indexing(FISH, "");
    assert!(home.run("indexcheck").ends_with("is sound\n"));
    home.write("var/index/data.manifest", home.read("var/index/data.manifest").replacen(" 2 ", " 9 ", 1));
    home.refuses("indexcheck", &["data.manifest", "format 9", "upgrade"]);
    home.write("old/data.properties", "index.terrier.version=5.8").refuses("indexstats -I old", &["Terrier's own"]);
}

#[test]
#[cfg(target_os = "linux")]
fn an_endless_record_is_refused_within_a_cap_on_memory() {
    let home = Home::indexing(FISH, "");
    for (line, start, mention) in [
        ("bi -p 1 --overwrite -", "<DOC><DOCNO>a</DOCNO>", "128 MiB"),
        ("bi -p 1 --overwrite --skip-bad -", "{\"id\": \"a\", \"text\": \"", "128 MiB"),
        ("bi -p 1 --overwrite -", "a\tfish\nb\t", "-:2: no record ends"),
        ("bi -p 1 --overwrite -", "WARC/1.0\nContent-Length: 99999999999\n\n", "128 MiB"),
        ("br -t -", "1\t", "64 MiB"),
    ] {
        let mut child = limited(&home, "ulimit -d 700000; ulimit -t 60", line)
            .stdin(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut input = child.stdin.take().unwrap();
        let filler = [b'x'; 1 << 16];
        input.write_all(start.as_bytes()).unwrap();
        while input.write_all(&filler).is_ok() {}
        let output = child.wait_with_output().unwrap();
        assert!(
            output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains(mention),
            "{output:?}"
        );
    }
    assert_eq!(
        Home::indexing(format!("a\tfish {}\n", "xy".repeat(1 << 20)), "-Dmax.term.length=9999999").terms(),
        "fish"
    );
}

#[test]
#[cfg(target_os = "linux")]
fn a_stray_quote_costs_no_more_memory_than_the_text_that_it_swallows() {
    let home = Home::new();
    let megabyte = "r,some words that make a row\n".repeat(36_158);
    home.write(
        "m.conf",
        r#"morphlines : [{ id : m, commands : [{ readCSV { columns : [id, text], quoteChar : "\"" } }] }]"#,
    );
    for (megabytes, options) in [(100, ""), (500, ""), (500, "--morphline-file m.conf")] {
        let line = format!("bi -p 1 -Dindexing.memory=16Mi - {options}");
        let mut command = limited(&home, "ulimit -d 350000", &line);
        let mut child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        input.write_all(b"id,text\na,fine\nb,\"stray\n").unwrap();
        // The program may stop reading at any time.
        let _ = (0..megabytes).try_for_each(|_| input.write_all(megabyte.as_bytes()));
        drop(input);
        let output = child.wait_with_output().unwrap();
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && log.contains("-:3") && log.contains("quotation mark"), "{log}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_merge_keeps_to_its_budget_however_long_one_list_is() {
    // The 20 million positions of this word take 80 MB once they are decoded.
    let text = "x ".repeat(500);
    let large: String = (0..40_000).map(|number| format!("n{number}\t{text}\n")).collect();
    let home = Home::indexing("first\tx y\n", "-b");
    home.write("more", large).run("bi -b more -I large");
    let output =
        limited(&home, "ulimit -d 60000", "go-live -I large var/index -p 1 -Dindexing.memory=16Mi").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    home.run("bi -b docs more -I fresh");
    assert_eq!(home.list("var/index").iter().filter(|name| name.ends_with(".segment")).count(), 1);
    assert_eq!(documents(&home), 40_001);
    let everything =
        |index: &str| home.search("#1(x x) x y", &format!("-s -m -Dtrec.output.format.length=0 -I {index}"));
    assert!(everything("var/index") == everything("fresh"));
}

#[test]
fn the_list_of_skipped_records_names_properties() {
    let home = Home::indexing(format!("{FISH}<DOC>no docno</DOC>\n"), "--skip-bad");
    assert!(home.read("var/index/data.skipped.tsv").contains("or set TrecDocTags.idtag"));
}
