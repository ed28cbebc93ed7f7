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
        ("{ readLine {} }\n{ gork {} }", &["m.conf:3", "'gork'"][..]),
        ("{ if { conditions : [ { java { code : x } } ] } }", &["m.conf:2", "'java'", "grok"]),
        ("{ readLine {\n\nignoreFirstline : true } }", &["m.conf:4", "readLine", "'ignoreFirstLine'?"]),
        (
            "{ tryRules { rules : [{ commands : [\n{ toString {} }] }] } }",
            &["m.conf:3", "toString", "field is missing"],
        ),
        ("{ readLine { ignoreFirstLine : perhaps } }", &["m.conf:2", "true or false"]),
        ("{ grok { expressions {\na : \"%{WORD:w}\" } } }", &["m.conf:3", "%{WORD}", "dictionaryString"]),
        ("{ grok { dictionaryString : \"A x%{A}\", expressions { a : \"%{A}\" } } }", &["m.conf:2", "by itself"]),
        ("{ grok { dictionaryResources : [absent], expressions {} } }", &["m.conf:2", "'absent'", "beside"]),
        ("{ grok { dictionaryFiles : [in.txt], expressions {} } }", &["in.txt:1", "a name, a space"]),
        ("{ readAvro {} }", &["m.conf:2", "writerSchemaFile"]),
        ("{ readAvroContainer { readerSchemaFile : in.txt } }", &["m.conf:2", "in.txt", "not a schema"]),
        ("{ convertTimestamp { inputLocale : de_DE } }", &["m.conf:2", "de_DE"]),
        ("{ loadSolr { boosts { text : 2 } } }", &["m.conf:2", "boosts"]),
        ("{ setValues { a : \"@{b\" } }", &["m.conf:2", "never closed"]),
        ("{ setValues { a : \"\"\"\n\n\"\"\"\nb : x@y } }", &["m.conf:5", "'@'", "quotation marks"]),
        ("{ setValues {\na : ${NOWHERE} } }", &["m.conf:3", "${NOWHERE}"]),
        ("{ include required(\"absent.conf\") }", &["m.conf:2", "absent.conf"]),
        ("{ include classpath(\"a.conf\") }", &["m.conf:2", "only files"]),
        ("{ readLine { supportedMimeTypes : [text/plain] } }", &["in.txt:1", "_attachment_mimetype"]),
        ("{ readLine {} }, { translate { field : message, dictionary {} } }", &["in.txt:1", "fallback"]),
        ("{ readLine {} }, { tryRules { rules : [] } }", &["in.txt:1", "no rule"]),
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

#[test]
fn files_that_grow_without_bound_are_refused() {
    let doubling = |first: &str, pair: fn(usize) -> String| {
        (0..50).fold(format!("a0 : {first}\n"), |text, n| format!("{text}a{} : {}\n", n + 1, pair(n)))
    };
    let commands = |list: String| format!("morphlines : [{{ commands : [{list}] }}]");
    let definitions: String = (0..25).map(|n| format!("A{} %{{A{n}}}%{{A{n}}}\n", n + 1)).collect();
    let grok = format!(
        r#"{{ grok {{ dictionaryString : """A0 x{}""", expressions.a : "%{{A25}}" }} }}"#,
        "\n".to_owned() + &definitions
    );
    for (text, mention) in [
        (format!("a : {}", "[".repeat(100_000)), "nest more than 64"),
        (format!("{}a : 1", "a.".repeat(100_000)), "nest more than 64"),
        ("a { b : ${a} }".into(), "nests more than 64"),
        ("include \"m.conf\"".into(), "nest more than 64"),
        ("a += 1\n".repeat(1000), "depend on each other"),
        (doubling("text", |n| format!("${{a{n}}}${{a{n}}}")), "expands"),
        (doubling("[1]", |n| format!("[${{a{n}}}, ${{a{n}}}]")), "expands"),
        (commands("{ tryRules {} }\n".repeat(101)), "over 100"),
        (commands(grok), "expands"),
    ] {
        let home = Home::new();
        home.write("m.conf", text)
            .write("in.txt", "x")
            .refuses("bi in.txt --morphline-file m.conf", &["m.conf:", mention]);
    }
}

#[test]
fn an_included_file_is_found_beside_the_morphline_and_names_its_own_lines() {
    let home = with_commands("{ include \"parts/read\" }", "a\n");
    std::fs::create_dir(home.path("parts")).unwrap();
    home.write("parts/read.conf", "# \"\"\"\ninclude \"csv.conf\"");
    home.write("parts/csv.conf", "readCSV\n{ columns : id }");
    home.refuses("bi in.txt --morphline-file m.conf", &["csv.conf:2", "a list"]);
    home.write("parts/csv.conf", "readCSV\n{ columns : [id], columns += text }").write("in.txt", "a,red\n");
    home.refuses("bi in.txt --morphline-file m.conf", &["csv.conf:2", "+="]);
    home.write("parts/csv.conf", "readCSV\n{ columns : [id] [text] }").run("bi in.txt --morphline-file m.conf");
    assert_eq!(home.matches("red", ""), "a");
}

#[test]
fn the_log_example_gives_what_the_manual_says_and_keeps_its_dictionary() {
    let manual = std::fs::read_to_string(format!("{ROOT}/docs/morphlines.md")).unwrap();
    let section = manual.split("## Logs").nth(1).unwrap();
    let blocks: Vec<&str> = section.split("\n\n").filter(|block| block.starts_with("    ")).collect();
    let unindented = |block: &str| block.lines().map(|line| format!("{}\n", &line[4..])).collect::<String>();
    let home = with_commands(blocks[2], unindented(blocks[0]));
    home.write("patterns", blocks[1]).run("bi in.txt --morphline-file m.conf");
    assert_eq!(kept_fields(&home, "var/index")[1], serde_json::from_str::<Value>(blocks[3]).unwrap());

    std::fs::remove_file(home.path("patterns")).unwrap();
    home.write("more.txt", "19 WARN late ferry\n").run("bi more.txt --append");
    assert_eq!(home.matches("ferry", ""), "19");
}

#[test]
fn records_of_several_lines_are_whole_however_the_file_is_cut() {
    let entries: String = (0..20_000).map(|n| format!("r{n} start\n  middle of it\n  last line\n")).collect();
    let commands = r#"{ readMultiLine { regex : " .*" } }
        { grok { expressions { message : """(?<id>\w+) start\n  middle of it\n  last line""" } } }"#;
    let home = with_commands(commands, entries);
    home.run("bi in.txt --morphline-file m.conf -p 2 -Dindexing.memory=16Mi");
    assert!(home.run("indexstats").contains("documents: 20000"));
}

const NOTE_SCHEMA: &str = r#"{"type": "record", "name": "Note", "fields": [{"name": "n", "type": "int"}, {"name": "text", "type": "string"}]}"#;

#[test]
fn bare_avro_keeps_its_bytes_and_is_refused_if_cut_short() {
    let commands =
        r#"{ readAvro { writerSchemaFile : note.avsc } }, { extractAvroPaths { paths { id : /n, text : /text } } }"#;
    // The first byte is a carriage return, and the number -7.
    let data = b"\r\x06red\x04\x08blue";
    let home = with_commands(commands, data);
    home.write("note.avsc", NOTE_SCHEMA).run("bi in.txt --morphline-file m.conf");
    assert_eq!(kept_fields(&home, "var/index"), json!([{"id": -7, "text": "red"}, {"id": 2, "text": "blue"}]));
    for length in 6..data.len() {
        home.write("in.txt", &data[..length]);
        home.refuses("bi in.txt --morphline-file m.conf -I cut", &["in.txt", "readAvro", "schema"]);
    }
}

#[test]
fn avro_in_a_cell_is_read_with_or_without_its_container() {
    use base64::prelude::{BASE64_STANDARD, Engine};

    let tweets = std::fs::read(format!("{ROOT}/share/tweets/tweets.avro")).unwrap();
    for (reader, cell, id, query, expected) in [
        ("readAvro { writerSchemaFile : note.avsc }", &b"\x0e\x06red"[..], "/n", "red", "7"),
        ("readAvroContainer {}", &tweets, "/id", "ice", "1003 1006"),
    ] {
        let commands = format!(
            r#"{{ extractHBaseCells {{ mappings : [{{ inputColumn : "f:x", outputField : _attachment_body, type : "byte[]" }}] }} }}
            {{ {reader} }}, {{ extractAvroPaths {{ paths {{ id : {id}, text : /text }} }} }}"#
        );
        let home = with_commands(&commands, "");
        home.write("t.xml", r#"<indexer table="t"><param name="morphlineFile" value="m.conf"/></indexer>"#);
        home.write("note.avsc", NOTE_SCHEMA).run("add-indexer -n t -c t.xml");
        std::fs::remove_file(home.path("note.avsc")).unwrap();
        let put = json!({"row": "r", "put": {"f:x": {"base64": BASE64_STANDARD.encode(cell)}}});
        let (succeeded, log) = home.pipe("feed", &put.to_string());
        assert!(succeeded, "{log}");
        assert_eq!(home.matches(query, ""), expected);
    }
}

#[test]
fn a_readers_schema_applies_to_a_container_file() {
    let home = Home::new();
    let commands = "{ readAvroContainer { readerSchemaFile : r.avsc } }, { extractAvroPaths { paths { id : /key, text : /text, n_i : /n } } }";
    home.write("m.conf", format!("morphlines : [{{ commands : [{commands}] }}]"));
    let schema = |n: Value| json!({"type": "record", "name": "R", "fields": [{"name": "key", "aliases": ["id"], "type": "string"}, n]});
    let line = format!("bi {ROOT}/share/tweets/tweets.avro --morphline-file m.conf");
    home.write("r.avsc", schema(json!({"name": "n", "type": "int"})).to_string());
    home.refuses(&line, &["tweets.avro:1", "n: it is missing"]);
    home.write("r.avsc", schema(json!({"name": "n", "type": "int", "default": 4})).to_string()).run(&line);
    assert_eq!(kept_fields(&home, "var/index")[0], json!({"id": "1001", "n_i": 4}));
}

/// HOCON allows these, though the version of Typesafe Config in Kite does not.
#[test]
fn objects_may_name_their_own_and_each_others_members() {
    let home = Home::new();
    let text = "one { a : ${two.d}, b : 1 }, one.b : 3
        two { c : ${one.b}, d : 2 }, two.d : 4
        all : ${one} ${two} { id : ${all.a}${all.c}, none : ${?NOWHERE}${?NOWHERE} }
        morphlines : [{ commands : [{ setValues : ${all} }] }]";
    home.write("m.conf", text).write("in.txt", "x").run("bi in.txt --morphline-file m.conf");
    assert_eq!(kept_fields(&home, "var/index"), json!([{"id": "43", "a": 4, "b": 3, "c": 3, "d": 4}]));
}
