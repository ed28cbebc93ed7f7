//! Morphlines, from the file to the index.

use patterdale::{DocId, Index};
use serde_json::{Value, json};

use crate::home::{Home, ROOT};

fn with_commands(commands: &str, input: impl AsRef<[u8]>) -> Home {
    let home = Home::new();
    home.write("m.conf", format!("morphlines : [ {{ id : m1, commands : [\n{commands}\n] }} ]")).write("in.txt", input);
    home
}

fn kept_fields(home: &Home, folder: &str) -> Value {
    let index = Index::open(home.path(folder)).unwrap();
    let fields = |doc| serde_json::from_str::<Value>(&index.kept_fields(DocId(doc)).unwrap().unwrap()).unwrap();
    (0..index.documents()).map(fields).collect()
}

#[track_caller]
fn documents(commands: &str, input: impl AsRef<[u8]>) -> Value {
    let home = with_commands(commands, input);
    home.run("bi in.txt --morphline-file m.conf");
    kept_fields(&home, "var/index")
}

#[test]
fn the_tweets_example_runs_as_the_manual_gives_it() {
    let home = Home::new();
    let manual = std::fs::read_to_string(format!("{ROOT}/docs/morphlines.md")).unwrap();
    for name in ["morphline.conf", "tweets.avro", "later.avro", "topics.tsv"] {
        home.write(name, std::fs::read(format!("{ROOT}/share/tweets/{name}")).unwrap());
    }
    let commands: Vec<&str> = manual.lines().filter_map(|line| line.strip_prefix("    patterdale ")).collect();
    let outputs: Vec<String> = commands.iter().map(|line| home.run(line)).collect();
    assert!(outputs[0].contains("1003\t-\tpass close ic"), "{}", outputs[0]);
    assert!(outputs[outputs.len() - 1].contains("1003"), "{outputs:?}");
    assert_eq!(
        (home.matches("ice", "-I live").as_str(), home.matches("gritted ferry", "-I live").as_str()),
        ("1006", "1002 1003 1007")
    );
    assert_eq!(home.list("live").iter().filter(|name| name.starts_with("part-")).count(), 2);
    let first = kept_fields(&home, "live").as_array().unwrap().iter().find(|doc| doc["id"] == "1001").cloned().unwrap();
    assert_eq!(
        (&first["created_dt"], &first["retweets_i"], &first["client"]),
        (&json!("2013-01-14T07:30:00Z"), &json!(12), &Value::Null)
    );
}

#[test]
fn a_damaged_avro_file_is_an_error_wherever_it_is_cut() {
    let home = Home::new();
    let whole = std::fs::read(format!("{ROOT}/share/tweets/tweets.avro")).unwrap();
    for length in (5..whole.len()).step_by(37).chain(whole.len() - 3..whole.len()) {
        home.write("cut.avro", &whole[..length]);
        home.refuses(&format!("bi cut.avro --morphline-file {ROOT}/share/tweets/morphline.conf"), &["cut.avro"]);
    }
    home.write("whole.avro", whole).run("bi whole.avro -Drecords.text=text");
    assert_eq!(home.matches("ice", ""), "1003 1006");
}

#[test]
fn json_paths_walk_arrays_and_flatten() {
    let input =
        r#"{"k": 12345678901234567890, "a": [{"b": "x"}, {"b": "y"}, {}], "c": {"d": ["p", {"e": "q"}]}, "n": null}"#;
    let commands = r#"{ readJson {} }, { extractJsonPaths { paths { id : /k, b_ss : "/a[]/b", text : /c, none : /n } } }, { loadSolr {} }"#;
    assert_eq!(
        documents(commands, input),
        json!([{"id": 12345678901234567890u64, "b_ss": ["x", "y"], "text": ["p", "q"]}])
    );
}

#[test]
fn csv_has_named_skipped_and_extra_columns() {
    let commands = r##"{ readCSV { columns : [id, "", text], separator : ";", quoteChar : "\"", ignoreFirstLine : true, commentPrefix : "#" } }"##;
    let input = "\u{feff}id;skip;text\r\n# note\r\n1; no ; red fish \r\n\r\n2;no;\"a;\nb\";more\r\n";
    assert_eq!(
        documents(commands, input),
        json!([{"id": "1", "text": "red fish"}, {"id": "2", "text": "a;\nb", "column3": "more"}])
    );
    assert_eq!(documents(commands, "sep=;\nid;skip;text\n1;no;fish\n"), json!([{"id": "1", "text": "fish"}]));
    with_commands("{ readCSV { columns : [id, text] } }", "1,a\n2,\"b, c\"\n")
        .refuses("bi in.txt --morphline-file m.conf", &["in.txt:2", "quoteChar"]);
}

#[test]
fn values_are_set_split_replaced_and_removed() {
    let commands = r#"
        { readLine { charset : ISO-8859-1 } }
        { split { inputField : message, outputFields : [id, "", tags], separator : "|" } }
        { split { inputField : tags, outputField : tag_ss, separator : """\s*,\s*""", isRegex : true } }
        { findReplace { field : id, pattern : """(\d)-""", replacement : """$1st\$""", isRegex : true, replaceFirst : true } }
        { findReplace { field : tag_ss, pattern : ".", replacement : "$1" } }
        { setValues { text : "@{file_name}: @{tag_ss}", copy_ss : "@{tag_ss}", size_l : "@{file_length}", message : [] } }
        { addValues { copy_ss : [more, 7] } }
        { removeFields { blacklist : ["glob:ta*", "regex:x+"], whitelist : ["literal:tag_ss"] } }"#;
    let expected = json!([{"id": "1st$2-", "tag_ss": ["café", "b$1"], "copy_ss": ["café", "b$1", "more", "7"], "size_l": 19,
        "text": ["in.txt: café", "in.txt: b$1"]}]);
    assert_eq!(documents(commands, b"1-2-|skip|caf\xe9, b.\n"), expected);
}

#[test]
fn conditions_choose_and_drops_are_counted() {
    let commands = r#"
        { readCSV { columns : [id, kind_s] } }
        { not { contains { id : [4, 5] } } }
        { if {
            conditions : [ { equals { kind_s : [spam] } } ]
            then : [ { logInfo { format : "dropping {}", args : ["@{id}"] } }, { dropRecord {} } ]
            else : [ { setValues { text : kept } }, { generateUUID {} }, { generateUUID { field : u_s, prefix : "u-" } } ]
        } }
        { sanitizeUnknownSolrFields { renameToPrefix : ignored_ } }
        { loadSolr {} }"#;
    let home = with_commands(commands, "1,ham,extra\n2,spam\n4,ham\n");
    let (_, log) = home.run_noisily("bi in.txt --morphline-file m.conf");
    assert!(log.contains("dropping [2]") && log.contains("dropped records: 2"), "{log}");
    let found = kept_fields(&home, "var/index");
    let uuid = found[0]["u_s"].as_str().unwrap();
    assert!(uuid.starts_with("u-") && uuid.len() == 38);
    assert_eq!(found, json!([{"id": "1", "column2": "extra", "kind_s": "ham", "text": "kept", "u_s": uuid}]));
}

#[test]
fn times_move_between_formats_and_zones() {
    let convert = |parameters: &str, time: &str| {
        let commands = format!(
            "{{ readCSV {{ columns : [id, t_s], separator : \";\" }} }}, {{ convertTimestamp {{ field : t_s, {parameters} }} }}"
        );
        documents(&commands, format!("1;{time}\n"))[0]["t_s"].clone()
    };
    let tutorial = r#"inputFormats : ["yyyy-MM-dd'T'HH:mm:ss'Z'", "yyyy-MM-dd"], inputTimezone : America/Los_Angeles"#;
    assert_eq!(convert(tutorial, "2001-02-03T04:05:06Z"), "2001-02-03T12:05:06.000Z");
    assert_eq!(convert(tutorial, "2001-07-03"), "2001-07-03T07:00:00.000Z");
    assert_eq!(
        convert(
            r#"inputFormats : ["EEE MMM dd HH:mm:ss Z yyyy"], outputFormat : unixTimeInSeconds"#,
            "Thu Jan 01 01:00:07 +0100 1970"
        ),
        "7"
    );
    assert_eq!(
        convert(
            r#"inputFormats : [unixTimeInMillis], outputFormat : "d MMM yyyy h:mm a", outputTimezone : Asia/Tokyo"#,
            "0"
        ),
        "1 Jan 1970 9:00 AM"
    );
    assert_eq!(
        convert(r#"inputFormats : ["yyyy-MM-dd'T'HH:mm:ss.SSSXXX"]"#, "2001-02-03T04:05:06.070Z"),
        "2001-02-03T04:05:06.070Z"
    );
    assert_eq!(convert(r#"inputFormats : ["dd/MM/yy hh:mm"]"#, "03/02/99 12:05"), "2099-02-03T00:05:00.000Z");
    assert_eq!(convert("", "2001-02-03 12:05:06"), "2001-02-03T12:05:06.000Z");
    assert_eq!(convert("", "2001-02-03T04:05:06.5Z"), "2001-02-03T04:05:06.500Z");
    assert_eq!(convert("", "2001-02-03T04:05:06+01:00"), "2001-02-03T03:05:06.000Z");
}

#[test]
fn a_reader_can_be_chosen_by_a_condition_or_follow_another() {
    let commands = r#"
        { if { conditions : [ { equals { file_name : in.txt } } ], then : [ { readLine {} } ], else : [ { dropRecord {} } ] } }
        { if { conditions : [], then : [ { setValues { _attachment_body : "@{message}", message : [] } }, { readJson {} } ] } }
        { extractJsonPaths { paths { id : /id } } }"#;
    assert_eq!(documents(commands, "{\"id\": \"a\"}\n{\"id\": \"b\"}\n"), json!([{"id": "a"}, {"id": "b"}]));
}

#[test]
fn a_large_file_gives_the_same_index_on_any_threads() {
    let rows: String = (0..30_000).map(|row| format!("r{row},word{} and more text,{row}\n", row % 97)).collect();
    let home = with_commands("{ readCSV { columns : [id, text, n_i], ignoreFirstLine : true } }", rows);
    home.run("bi in.txt --morphline-file m.conf -p 1 -I one");
    home.run("bi in.txt --morphline-file m.conf -p 2 -I two -Dindexing.memory=16Mi");
    assert!(home.segment("one") == home.segment("two") && home.run("indexstats -I two").contains("documents: 29999"));
}

#[test]
fn faults_are_named_when_the_file_loads_or_with_their_line() {
    for (commands, mentions) in [
        ("{ readLine {} }, { grok { expressions : {} } }", &["m.conf", "command 2", "'grok'"][..]),
        ("{ if { conditions : [ { java { code : x } } ] } }", &["'java'"]),
        ("{ readLine { ignoreFirstline : true } }", &["readLine", "ignoreFirstline"]),
        ("{ convertTimestamp { inputTimezone : Mars } }", &["Mars"]),
        ("{ convertTimestamp { inputFormats : [\"YYYY\"] } }", &["YYYY"]),
        ("{ findReplace { field : a, pattern : \"(\", replacement : b, isRegex : true } }", &["findReplace", "'('"]),
        ("{ readLine {} ", &["m.conf", "HOCON"]),
        ("{ readLine {} }", &["in.txt:1", "has no"]),
        ("{ readAvroContainer {} }", &["in.txt:1", "not an Avro"]),
        ("{ readCSV { columns : [id, timestamp] } }, { convertTimestamp {} }", &["in.txt:2", "'soon'", "inputFormats"]),
        ("{ readLine {} }, { convertTimestamp { outputFormat : z } }", &["outputFormat"]),
        ("{ readCSV { columns : [id, n_i] } }", &["in.txt:1", "n_i", "whole number"]),
    ] {
        with_commands(commands, "1,2001-02-03\n2,soon\n").refuses("bi in.txt --morphline-file m.conf", mentions);
    }
    with_commands("{ readLine {} }", "x")
        .refuses("bi in.txt --morphline-file m.conf --morphline-id m2", &["'m2'", "m1"]);
}
