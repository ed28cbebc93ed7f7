//! Re-scoring, features, explanations and stored text.

use std::io::Write;
use std::process::Stdio;

use crate::home::{FISH, Home, ROOT, assert_close};

/// Each LETOR row's docno, label and values.
fn letor(home: &Home, options: &str) -> Vec<(String, i32, Vec<f64>)> {
    let text = home.run(&format!("br -t query -o - {options}"));
    let row = |line: &str| {
        let (values, comment) = line.split_once(" #").unwrap();
        let cells: Vec<_> = values.split(' ').collect();
        let values = cells[2..].iter().map(|cell| cell.split_once(':').unwrap().1.parse().unwrap());
        (comment.rsplit(' ').next().unwrap().into(), cells[0].parse().unwrap(), values.collect())
    };
    text.lines().filter(|line| !line.starts_with('#')).map(row).collect()
}

#[test]
fn features_belong_to_their_own_documents() {
    let home = Home::new();
    home.run(&format!("batchindexing -b -F TITLE,TEXT '{ROOT}/share/sample/collection'"));
    let runs =
        ["BM25", "PL2", "BM25F"].map(|model| home.search("water and light in the garden", &format!("-w {model}")));
    home.write("qrels", format!("1 0 {} 2\n", runs[0][3].0));
    let rows = letor(&home, "-w BM25 --features QI:Dl;WMODEL:PL2;WMODEL:BM25F --labels qrels");
    assert!(rows.len() > 10 && rows.len() == runs[0].len());
    for (rank, (docno, label, values)) in rows.iter().enumerate() {
        assert_eq!(*label, if rank == 3 { 2 } else { 0 });
        for (run, value) in runs.iter().zip(values) {
            assert_eq!(run.iter().find(|row| row.0 == *docno).unwrap().1, *value);
        }
    }
    assert!(home.run(&format!("showdocument {}", rows[5].0)).contains(&format!("Document Length: {}\n", rows[5].2[3])));
    let scaled = letor(&home, "-w BM25 -F Normalised2LETOROutputFormat");
    assert_eq!((scaled[0].1, scaled[0].2[0], scaled[scaled.len() - 1].2[0]), (-1, 1.0, 0.0));
}

#[test]
fn a_given_run_is_scored_again_with_any_model() {
    let home = Home::indexing(FISH, "");
    home.write("given", "1 Q0 d3 0 9 x\n1 Q0 d1 1 8.5 x\n");
    let full = home.search("red fish", "-w PL2");
    assert_eq!(home.search("red fish", "-w PL2 --rerank given"), [full[0].clone(), ("d3".into(), 0.0)]);
    assert_eq!(
        letor(&home, "-w Tf --rerank given --features RUN"),
        [("d1".into(), -1, vec![3.0, 8.5]), ("d3".into(), -1, vec![0.0, 9.0])]
    );
    home.write("given", "1 Q0 d1 0 9 x\n1 Q0 zz 1 8 x\n").refuses("br -t query --rerank given", &["given:2", "zz"]);
}

#[test]
fn an_explanation_sums_to_the_score_in_the_run() {
    let home = Home::indexing(FISH, "-b -F TITLE,ELSE");
    home.write("priors", "d1 0.5\n");
    let proximity = "-Dmatching.dsms=MRFDependenceScoreModifier -Dproximity.dependency.type=FD";
    for options in ["-w BM25", "-w BM25F", "-w QL -Dprior.file=priors", "-q", "-c sd:on", proximity] {
        let text = home.run(&format!("explain {options} d1 red fish unicorn"));
        let table = text.lines().skip_while(|line| !line.starts_with("entry"));
        let score = |line: &str| line.rsplit("  ").next()?.split(' ').next()?.parse::<f64>().ok();
        let mut parts: Vec<f64> = table.filter_map(score).collect();
        let total = parts.pop().unwrap();
        let rows = home.search("red fish unicorn", options);
        assert_eq!(total, rows.iter().find(|row| row.0 == "d1").unwrap().1, "{text}");
        assert_close(parts.iter().sum(), total);
        assert!(text.contains("not in the index") && text.contains("rank: "), "{text}");
    }
    assert!(home.run("explain -w BM25 -c bm25.b:0.3 d1 fish").starts_with("model: BM25 bm25.b=0.3 bm25.k_1=1.2"));
}

#[test]
fn stored_text_has_no_length_to_configure() {
    let long = "sea ".repeat(30_000);
    let documents = format!("{FISH}<DOC><DOCNO>long</DOCNO><DATE>1999</DATE><TITLE>Café  notes</TITLE>{long}</DOC>");
    let options = "--store-text -DTaggedDocument.abstracts=title -DTaggedDocument.abstracts.tags=TITLE -DTrecDocTags.propertytags=DATE";
    let home = Home::indexing(documents, options);
    let shown = home.run("showdocument --meta long");
    assert!(shown.contains(&format!("docno: long\ntext: Café notes {}\ntitle: Café notes\nDATE: 1999\n", long.trim())));
    assert_eq!(home.matches("1999", ""), "");
    assert!(home.run("showdocument --docid 0").ends_with("Contents: \nblue:1 fish:2 red:1 \n"));
    assert!(Home::indexing(FISH, "-b").run("sd -i d1").ends_with("Contents: \nred fish blue fish \n"));
    home.refuses("showdocument nobody", &["nobody"]);
}

#[test]
fn interactive_marks_matches_and_goes_on_after_a_bad_query() {
    let home = Home::indexing(FISH, "--store-text");
    assert_eq!(home.run("interactive -w Tf --snippets boats"), "0 d2 1.0\n    text: red **boat**\n");
    let mut child = home
        .command("interactive -w Tf")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(b"{red\n+red -fish\nquit\nhill\n").unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), &b"0 d2 1.0\n"[..]));
}
