//! Indexers, on mutations that are piped in.

use crate::home::Home;

const INDEXER: &str = r#"<indexer table="books"><field name="title_t" value="b:title"/><field name="body_t" value="b:body"/>
  <field name="year_i" value="b:year" type="int"/><field name="tag_ss" value="t:*" source="qualifier"/></indexer>"#;

fn fed(home: &Home, lines: &str) {
    let (succeeded, log) = home.pipe("feed", lines);
    assert!(succeeded, "{log}");
}

#[test]
fn partial_puts_keep_the_row_and_replays_change_nothing() {
    let home = Home::new();
    home.write("books.xml", INDEXER).run("add-indexer -n books -c books.xml -cp solr.collection=data");
    assert_eq!(home.run("list-indexers"), "books\tbooks\tstandard input\tSUBSCRIBE_AND_CONSUME\n");
    let first = r#"{"position": 1, "row": "a", "put": {"b:title": "red fish", "b:body": "river", "b:year": {"base64": "AAAH0A=="}}}
        {"position": 2, "row": "b 1", "put": {"b:title": "red boat", "t:wood": ""}}
        {"position": 3, "row": "c", "put": {"b:title": "red hill"}}
        {"position": 4, "row": "d", "table": "other", "put": {"b:title": "red wall"}}
    "#;
    fed(&home, first);
    assert_eq!(home.matches("red", ""), "a b%201 c");
    fed(
        &home,
        r#"{"position": 5, "row": "a", "put": {"b:body": "lake"}}
        {"position": 6, "row": "c", "put": {"x:unmapped": "red"}, "delete": ["b"]}"#,
    );
    fed(&home, first);
    assert_eq!(["red", "river", "lake"].map(|query| home.matches(query, "")), ["a b%201", "", "a"]);

    let (succeeded, log) =
        home.pipe("feed", "{\"row\": \"e\", \"put\": {\"b:title\": \"gate\"}}\n{\"row\": \"f\", \"put\": 3}\n");
    assert!(!succeeded && log.contains("standard input:2"), "{log}");
    assert_eq!(home.matches("gate", ""), "e");

    home.write("books.xml", INDEXER.replace("b:body", "x:unmapped")).run("update-indexer -n books -c books.xml");
    fed(&home, "");
    assert_eq!(["red", "lake"].map(|query| home.matches(query, "")), ["a b%201 c", ""]);
    home.run("delete --query 'year_i:2000 OR tag_ss:wood'");
    home.run("delete-indexer -n books");
    assert_eq!((home.matches("red", ""), home.run("list-indexers")), ("c".into(), String::new()));
}

#[test]
fn an_indexer_that_is_added_again_keeps_its_rows() {
    let home = Home::new();
    home.write("books.xml", INDEXER).run("add-indexer -n books -c books.xml");
    let put = r#""put": {"b:title": "red", "b:body": "lake", "b:year": 1960.0, "t:oak": ""}"#;
    fed(&home, &format!(r#"{{"row": "a", "table": "default:books", {put}}}"#));
    home.run("delete-indexer -n books");
    home.run("add-indexer -n books -c books.xml");
    fed(&home, r#"{"row": "a", "put": {"b:body": null}, "delete": ["t:*"]}"#);
    home.run("delete --query tag_ss:oak");
    assert_eq!(["red", "lake"].map(|query| home.matches(query, "")), ["a", ""]);

    home.run("delete-indexer -n books");
    home.write("books.xml", INDEXER.replace("books", "films")).run("add-indexer -n books -c books.xml");
    fed(&home, "");
    assert_eq!(home.matches("red", ""), "a");
    home.run("delete --query year_i:1960");
    assert_eq!(home.matches("red", ""), "");
}

#[test]
fn cells_can_be_documents_and_morphlines_can_map() {
    let home = Home::new();
    home.write("cells.xml", r#"<indexer table="t" mapping-type="column"><field name="text" value="f:*"/></indexer>"#);
    home.write("rows.xml", r#"<indexer table="t"><param name="morphlineFile" value="m.conf"/></indexer>"#);
    home.write("m.conf", r#"morphlines: [{id: m, commands: [{extractHBaseCells {mappings: [{inputColumn: "f:x", outputField: text, type: string}]}}]}]"#);
    let put = r#"{"row": "r", "put": {"f:x": "red", "f:y": "red"}}"#;
    for (name, expected) in [("cells", "r-f-x r-f-y"), ("rows", "r")] {
        home.run(&format!("add-indexer -n {name} -c {name}.xml -I {name}"));
        for (line, expected) in [(put, expected), (r#"{"row": "r", "replace": true}"#, "")] {
            assert!(home.pipe(&format!("server -I {name}"), line).0);
            assert_eq!(home.matches("red", &format!("-I {name}")), expected);
        }
    }
}

#[test]
fn bad_definitions_are_refused() {
    let home = Home::new();
    for (from, to, mention) in [
        ("\"int\"", "\"integer\"", "year_i"),
        ("b:body", "body", "family:qualifier"),
        ("</indexer>", "", "closed"),
        ("table", "tabel", "tabel"),
    ] {
        home.write("x.xml", INDEXER.replace(from, to)).refuses("add-indexer -n x -c x.xml", &["x.xml", mention]);
    }
    home.write("x.xml", INDEXER).run("add-indexer -n x -c x.xml");
    home.refuses("add-indexer -n x -c x.xml", &["update-indexer"]);
    home.refuses("add-indexer -n ../y -c x.xml", &["letters"]);
    home.refuses("update-indexer -n x -cp hbase.zookeeper.quorum=localhost", &["another source"]);
    home.refuses("delete-indexer -n y", &["unknown indexer"]);
}
