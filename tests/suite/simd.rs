//! The whole command under each set of vector instructions that this processor has.

use crate::corpus::Corpus;
use crate::home::Home;

/// What each command printed, and then the segment.
fn outputs(simd: &str, corpus: &str) -> Vec<Vec<u8>> {
    let home = Home::new();
    home.write("docs", corpus).write("topics", "1 w0 w2 w9 w40\n2 w1 w250\n3 \"w0 w1\" title:w3 -w7\n4 {w4 w5} w60\n");
    let deleted: Vec<String> = (1..20_000).step_by(7).map(|number| format!("D{number}")).collect();
    let mut lines = vec!["batchindexing docs -b -F TITLE,ELSE".to_owned(), format!("delete {}", deleted.join(" "))];
    for options in
        ["-w BM25", "-w DPH -c end:9", "-w PL2 -q", "-w BM25F", "-w QL -c sd:on", "-Dtrec.matching=Exhaustive"]
    {
        lines.push(format!("batchretrieval -s -t topics -o - {options}"));
    }
    lines.push("indexcheck".into());
    let mut outputs = Vec::new();
    for line in &lines {
        let output = home.command(line).env("PATTERDALE_SIMD", simd).output().unwrap();
        assert!(output.status.success(), "{simd:?}: {}", String::from_utf8_lossy(&output.stderr));
        if line.starts_with("batchretrieval") {
            assert!(!output.stdout.is_empty(), "{line}");
            outputs.push(output.stdout);
        }
    }
    outputs.push(home.segment("var/index"));
    outputs
}

#[test]
fn every_set_of_instructions_gives_the_same_index_and_runs() {
    let corpus = Corpus::trec(&Corpus::new(0, 20_000, 300, 60).0) + "<DOC><DOCNO>é</DOCNO>Café ÉTÉ naïve W0, w1!</DOC>";
    let mut portable = None;
    // One that the processor lacks stands for the widest that it has.
    for simd in ["portable", "avx2", "avx512"] {
        let own = outputs(simd, &corpus);
        assert!(own == *portable.get_or_insert_with(|| own.clone()), "{simd:?} differs from the portable code");
    }
}
