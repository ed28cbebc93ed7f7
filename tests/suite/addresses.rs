//! Paths that are written as Hadoop writes them.

use crate::home::Home;

#[test]
fn file_urls_are_paths_in_arguments_properties_and_lists() {
    for start in ["file:", "file://", "file://localhost"] {
        let home = Home::new();
        let url = |name: &str| format!("{start}{}", home.path(name).display());
        home.write("docs.tsv", "a\tfish\n").write("topics", "1\tfish\n").write("qrels", "1 0 a 1\n");
        home.write("spec", url("docs.tsv"));
        home.run(&format!("batchindexing {} -I {}", url("docs.tsv"), url("one")));
        home.run(&format!("batchindexing -s {} -Dterrier.index.path={}", url("spec"), url("two")));
        home.run(&format!("batchretrieval -I {} -t {} -o {}", url("two"), url("topics"), url("a.res")));
        assert!(home.run(&format!("batchevaluate -q {} {}", url("qrels"), url("a.res"))).contains("1.0000"));
        home.run(&format!("export-ciff -I {} {}", url("one"), url("one.ciff")));
        for made in ["one/data.manifest", "two/data.manifest", "a.res", "one.ciff"] {
            assert!(home.path(made).exists(), "{start} {made}");
        }
        assert!(!home.path("file:").exists() && !home.path("var/file:").exists());
    }
}

#[test]
fn a_file_url_with_a_host_is_refused() {
    let home = Home::new();
    let (is_ok, _, log) = home.write("docs.tsv", "a\tfish\n").attempt("batchindexing docs.tsv -I file://data/x");
    assert!(!is_ok && log.contains("three slashes"), "{log}");
}
