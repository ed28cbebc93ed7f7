//! Indexers, on mutations that are piped in.

use std::io::Write;
use std::process::Stdio;
use std::time::Duration;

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

fn add(home: &Home, name: &str, attributes: &str, fields: &str) {
    home.write(&format!("{name}.xml"), format!("<indexer {attributes}>{fields}</indexer>"));
    home.run(&format!("add-indexer -n {name} -c {name}.xml"));
}

#[track_caller]
fn feed_to(home: &Home, name: &str, lines: &str) {
    let (succeeded, log) = home.pipe(&format!("feed -n {name}"), lines);
    assert!(succeeded, "{log}");
}

const NAME: &str = r#"<field name="name_t" value="f:n"/>"#;

fn named(row: &str, name: &str) -> String {
    format!("{{\"row\": \"{row}\", \"put\": {{\"f:n\": \"{name}\"}}}}\n")
}

#[test]
fn rows_that_share_a_key_are_all_kept() {
    let home = Home::new();
    add(&home, "cats", r#"table="cats""#, NAME);
    add(&home, "dogs", r#"table="dogs""#, NAME);
    add(&home, "again", r#"table="cats""#, NAME);
    feed_to(&home, "cats", &named("7", "pet tabby"));
    feed_to(&home, "dogs", &(named("7", "pet collie") + &named("8", "pet pug")));
    feed_to(&home, "again", &named("7", "pet manx"));
    feed_to(&home, "dogs", &named("7", "pet boxer"));
    feed_to(&home, "cats", &(named("7", "pet tabby") + &named("7@dogs", "pet stray")));
    let found = ["tabby", "collie", "boxer", "manx", "pug", "stray"].map(|query| home.matches(query, ""));
    assert_eq!(found, ["7", "", "7@dogs", "7@again", "8", "7@dogs@cats"]);

    feed_to(&home, "dogs", r#"{"row": "7", "replace": true}"#);
    assert_eq!(home.matches("pet", ""), "7 7@again 7@dogs@cats 8");

    // The documents of a deleted indexer give way only to the same row of the same table.
    home.run("delete-indexer -n dogs");
    add(&home, "hounds", r#"table="dogs""#, NAME);
    feed_to(&home, "cats", &named("8", "pet rex"));
    feed_to(&home, "hounds", &named("8", "pet beagle"));
    assert_eq!(["rex", "beagle", "pug"].map(|query| home.matches(query, "")), ["8@cats", "8", ""]);
}

#[test]
fn rows_that_are_mapped_to_one_id_are_all_kept() {
    let home = Home::new();
    add(&home, "t", r#"table="t" unique-key-field="key_s""#, &format!(r#"{NAME}<field name="key_s" value="f:k"/>"#));
    let put = |row| format!("{{\"row\": \"{row}\", \"put\": {{\"f:n\": \"pet\", \"f:k\": \"k\"}}}}\n");
    feed_to(&home, "t", &(put("a") + &put("b")));
    feed_to(&home, "t", &(put("c") + &put("a")));
    assert_eq!(home.matches("pet", ""), "k k@t k@t@c@1");
    feed_to(&home, "t", r#"{"row": "b", "replace": true}"#);
    assert_eq!(home.matches("pet", ""), "k k@t@c@1");

    let long_keys = r#"{"row": 100000000000000000001, "put": {"f:n": "long"}}
        {"row": 100000000000000000002, "put": {"f:n": "long"}}"#;
    feed_to(&home, "t", long_keys);
    assert_eq!(home.matches("long", ""), "100000000000000000001 100000000000000000002");
}

#[test]
fn indexers_that_run_together_keep_every_row() {
    let home = Home::new();
    let names = ["cats", "dogs", "mice"];
    for name in names {
        add(&home, name, &format!(r#"table="{name}""#), NAME);
    }
    home.write("rows", String::from_iter((0..200).map(|row| named(&row.to_string(), "pet"))));
    let feeds = names.map(|name| {
        let rows = std::fs::File::open(home.path("rows")).unwrap();
        home.command(&format!("feed -n {name}")).stdin(rows).stderr(Stdio::null()).spawn().unwrap()
    });
    for mut feed in feeds {
        assert!(feed.wait().unwrap().success());
    }
    assert_eq!(home.search("pet", "").len(), 600);
}

#[test]
fn settings_that_would_do_nothing_are_refused() {
    let home = Home::new();
    home.write("x.xml", INDEXER);
    for (parameter, mention) in [
        ("solr.zk=127.0.0.1:1/solr", "no ZooKeeper"),
        ("solr.colection=books", "solr.colection"),
        ("solr.collection=a/b", "letters"),
        ("lisetn=", "listen"),
        ("listen=9400", "HOST:PORT"),
        ("listen=localhost:9400", "is for HBase"),
    ] {
        home.refuses(&format!("add-indexer -n x -c x.xml -cp {parameter}"), &[mention]);
    }
    for (from, to, mention) in [
        ("</indexer>", r#"<param name="isProductionMode" value="true"/></indexer>"#, "isProductionMode"),
        ("</indexer>", r#"<param name="morphlineId" value="m"/></indexer>"#, "morphlineFile"),
        (r#""b:body"/>"#, r#""b:body"><param name="a" value="b"/></field>"#, "within <field>"),
        ("table=", r#"column-family-field="f_s" table="#, "mapping-type"),
        ("table=", r#"table-name-field="id" table="#, "table-name-field"),
        ("body_t", "_row_s", "_row_s"),
        ("tag_ss", "*_s", "at its end"),
    ] {
        home.write("x.xml", INDEXER.replace(from, to)).refuses("add-indexer -n x -c x.xml", &["x.xml", mention]);
    }
    assert_eq!(home.list(""), ["x.xml"]);
}

#[test]
fn a_star_in_a_name_stands_for_the_rest_of_the_column() {
    let morphline = r#"morphlines: [{id: m, commands: [{extractHBaseCells {mappings: [
        {inputColumn: "f:n", outputField: name_t, type: string}, {inputColumn: "t:x*", outputField: "tg_*", type: string}]}}]}]"#;
    let fields = format!(r#"{NAME}<field name="tg_*" value="t:x*"/>"#);
    for mapping in [&fields, r#"<param name="morphlineFile" value="m.conf"/>"#] {
        let home = Home::new();
        add(home.write("m.conf", morphline), "t", r#"table="t""#, mapping);
        let rows = r#"{"row": "a", "put": {"f:n": "pet", "t:xcoat_s": "red", "t:xeye_s": "green"}}
            {"row": "b", "put": {"f:n": "pet", "t:xcoat_s": "green", "t:xeye_s": "red"}}"#;
        fed(&home, rows);
        home.run("delete --query tg_coat_s:red");
        assert_eq!(home.matches("pet", ""), "b");
    }
}

#[test]
fn mutations_can_share_a_position() {
    let home = Home::new();
    add(&home, "t", r#"table="t""#, NAME);
    let at = |position: u64, row: &str| named(row, "pet").replacen('{', &format!("{{\"position\": {position}, "), 1);
    assert!(!home.pipe("feed", &[&at(1, "a"), &at(2, "b"), "{\"posit"].concat()).0);
    fed(&home, &[at(1, "replay"), at(2, "b"), at(2, "c"), at(3, "d"), at(3, "e"), at(2, "replay")].concat());
    fed(&home, &at(3, "replay"));
    assert_eq!(home.matches("pet", ""), "a b c d e");
}

#[test]
fn a_row_that_is_left_out_fails_the_feed_and_no_other_row() {
    let home = Home::new();
    add(&home, "t", r#"table="t""#, &format!(r#"{NAME}<field name="born_dt" value="f:b"/>"#));
    let bad = r#"{"row": "a", "put": {"f:n": "pet", "f:b": "soon"}}"#;
    let (succeeded, log) = home.pipe("feed", &format!("{bad}\n{}", named("b", "pet")));
    assert!(!succeeded && log.contains("born_dt") && log.contains("1 row(s) are left out"), "{log}");
    fed(&home, r#"{"row": "a", "put": {"f:b": null}}"#);
    assert_eq!(home.matches("pet", ""), "a b");
}

#[test]
fn a_feed_loads_its_table_again_when_the_index_is_rebuilt_under_it() {
    let home = Home::new();
    add(&home, "t", r#"table="t""#, NAME);
    fed(&home, &named("a", "pet"));
    let mut feed = home.command("feed").stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut input = feed.stdin.take().unwrap();
    input.write_all(named("b", "pet").as_bytes()).unwrap();
    let mut attempts = 0..600;
    while home.matches("pet", "") != "a b" {
        attempts.next().expect("the feed commits");
        std::thread::sleep(Duration::from_millis(100));
    }
    home.write("d.jsonl", r#"{"id": "z", "name_t": "pet"}"#);
    home.run("batchindexing --overwrite -b -C JsonFieldsCollection d.jsonl");
    input.write_all(named("c", "pet").as_bytes()).unwrap();
    drop(input);
    assert!(feed.wait().unwrap().success());
    assert_eq!(home.matches("pet", ""), "a b c z");
}
