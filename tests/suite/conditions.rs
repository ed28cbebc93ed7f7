//! Analysis never changes what a condition means: it matches what was typed, or it is refused.

use serde_json::{Value, json};

use crate::home::Home;
use crate::server::Server;

/// A value, one that differs only in what a research index drops or splits, and a query for the first alone.
#[rustfmt::skip]
const NEIGHBOURS: [(&str, &str, &str); 17] = [
    ("PO-7731905", "PO-7731906", r#""PO-7731905""#),
    ("PO-7731905", "PO-7731906", "PO-7731905"),
    ("PO-7731905", "PO-7741905", "PO-773*"),
    ("RHSA-2019-30551", "RHSA-2019-30777", r#""RHSA-2019-30551""#),
    ("INV20240001 paid", "invoice paid", "INV2*"),
    ("上海", "海口", "上海"),
    ("kim@corp.org", "lee@corp.org", "kim@corp.org"),
    ("test_acct7", "test_acct8", "test_acct7"),
    ("made in US", "made in use", "US"),
    ("state of the art", "state art", r#""state of the art""#),
    ("oak table", "oak and table", r#""oak table""#),
    ("oak table", "oak 123456 table", r#""oak table""#),
    ("C++ primer", "C# primer", r"C\+\+"),
    ("zzzzz top", "zzzzzz top", "zzzzz"),
    ("running", "runs", "runni*"),
    ("the news", "the new", "news*"),
    ("60614", "60615", "(60614 OR 60616)"),
];

fn encoded(query: &str) -> String {
    form_urlencoded::byte_serialize(query.as_bytes()).collect()
}

fn lines(documents: &Value) -> String {
    documents.as_array().unwrap().iter().map(|document| format!("{document}\n")).collect()
}

/// Each pair of neighbours has a field of its own, under an odd and an even id.
fn neighbours(name: &str) -> Value {
    let pair = |(number, (wanted, other, _)): (usize, &(&str, &str, &str))| {
        [("a", wanted), ("b", other)]
            .map(|(id, value)| json!({"id": format!("{id}{number}"), name: value, "case_i": number}))
    };
    NEIGHBOURS.iter().enumerate().flat_map(pair).collect()
}

#[track_caller]
fn assert_tells_neighbours_apart(server: &Server, field: &str) {
    for (number, (_, _, value)) in NEIGHBOURS.iter().enumerate() {
        let clause = format!("{field}{value}");
        let case = format!("case_i:{number}");
        let wanted = format!("a{number}");
        let other = format!("b{number}");
        assert_eq!(server.ids(&format!("{case}&fq={}", encoded(&clause))), wanted, "fq={clause}");
        assert_eq!(server.ids(&encoded(&format!("+{case} +{clause}"))), wanted, "+{clause}");
        assert_eq!(server.ids(&encoded(&format!("{case} -{clause}"))), other, "-{clause}");
        server.ok("update?commit=true", &json!({"delete": {"query": format!("{case} AND {clause}")}}).to_string());
        assert_eq!(server.ids(&case), other, "delete {clause}");
    }
}

#[test]
fn a_research_index_that_keeps_fields_matches_what_was_typed() {
    for (name, field, options) in [
        ("name_t", "name_t:", "-b"),
        ("name_t", "", "-b"),
        ("owner", "owner:", ""),
        ("title", "title:", "-F title,ELSE"),
        ("source", "source:", "-b"),
    ] {
        let home = Home::indexing(lines(&neighbours(name)), &format!("-C JsonFieldsCollection {options}"));
        assert_tells_neighbours_apart(&Server::start(&home, "--writable"), field);
    }
}

#[test]
fn an_index_that_the_server_makes_matches_what_was_typed() {
    for (name, field) in [("name_t", "name_t:"), ("name_t", ""), ("owner", "owner:")] {
        let home = Home::new();
        let server = Server::start(&home, "--writable");
        server.ok("update?commit=true", &neighbours(name).to_string());
        assert_tells_neighbours_apart(&server, field);
        assert!(home.terms().split(' ').any(|term| term == "7731906"));
    }
}

#[test]
fn deletes_and_stored_queries_judge_waiting_documents_alike() {
    let home = Home::indexing(r#"{"id": "first", "name_t": "x", "case_i": -1}"#, "-b -C JsonFieldsCollection");
    let server = Server::start(&home, "--writable");
    let query = |number: usize| format!("case_i:{number} AND name_t:{}", NEIGHBOURS[number].2);
    let queries: Value = (0..NEIGHBOURS.len()).map(|number| (format!("a{number}"), query(number))).collect();
    server.ok("queries", &json!({"add": queries}).to_string());
    for row in server.ok("update?match=true", &neighbours("name_t").to_string())["matches"].as_array().unwrap() {
        let is_wanted = row["id"].as_str().unwrap().starts_with('a');
        assert_eq!(row["queries"], if is_wanted { json!([row["id"]]) } else { json!([]) }, "{row}");
    }
    for number in 0..NEIGHBOURS.len() {
        server.ok("update", &json!({"delete": {"query": query(number)}}).to_string());
    }
    server.ok("update?commit=true", "[]");
    assert_eq!(server.ids("id:a*"), "");
    assert_eq!(server.ids("id:b*").split(' ').count(), NEIGHBOURS.len());
}

#[test]
fn without_stored_text_a_delete_takes_the_right_document_or_none() {
    for (wanted, other, query) in NEIGHBOURS {
        let documents = format!("a\t{wanted} common\nb\t{other} common\nc\tplain words\n");
        let home = Home::new();
        home.write("docs.tsv", documents).run("batchindexing -b docs.tsv");
        home.refuses(&format!("delete --query '{query}'"), &["cannot be matched as typed", "--store-text"]);
        assert_eq!(home.matches("common", ""), "a b", "{query}");
        home.run("batchindexing -b --store-text --overwrite docs.tsv");
        home.run(&format!("delete --query '{query}'"));
        assert_eq!(home.matches("common", ""), "b", "{query}");
    }
}

#[test]
fn prose_passes_over_what_the_index_leaves_out_and_conditions_do_not() {
    let home = Home::new();
    home.write("docs.tsv", "a\tflat 60614 K778899\nb\tthe flat garden\nc\tband saw\n").run("batchindexing -b docs.tsv");
    let server = Server::start(&home, "");
    assert_eq!(
        ["the flat 60614", "band-pass filter", "gard*", "%22flat garden%22"].map(|query| server.ids(query)),
        ["a b", "c", "b", "b"]
    );
    for query in [
        "flat AND 60614",
        "flat %2BK778899",
        "flat&fq=-555777",
        "60614",
        "saw OR 60614",
        "flat&fq=the",
        "the flat&q.op=AND",
        "K77*",
    ] {
        assert_eq!(server.ask(&format!("select?q={query}"), "").0, 400, "{query}");
    }
}

#[test]
fn a_delete_does_not_exclude_by_a_field_that_documents_did_not_keep() {
    let home = Home::indexing(r#"{"id": "a", "text": "old", "year_i": 1990}"#, "");
    let server = Server::start(&home, "--writable");
    assert_eq!(server.ask("select?q=year_i:1990", "").0, 400);
    server.ok("update?commit=true", r#"[{"id": "b", "text": "new", "year_i": 1990}, {"id": "c", "text": "new"}]"#);
    assert_eq!(server.ask("update", r#"{"delete": {"query": "-year_i:1990"}}"#).0, 400);
    server.ok("update?commit=true", r#"{"delete": {"query": "new -year_i:1990"}}"#);
    assert_eq!(server.ids("*:*"), "a b");
}

#[test]
fn codes_and_numbers_are_neither_stemmed_nor_taken_for_parts_of_others() {
    #[rustfmt::skip]
    let families: [&[&str]; 8] = [
        &["AB12", "AB12S", "ab12ed"], &["AU", "AUS"], &["US", "use"], &["IT", "its"], &["5", "-5", "5.99", "0.5", "5,000"],
        &["A", "A-", "A+"], &["kim@corp.org", "joe.kim@corp.org", "kim@corp.org.uk"], &["1.5", "1-5", "1.5.2"],
    ];
    for family in families {
        let home = Home::new();
        let server = Server::start(&home, "--writable");
        let documents: Value =
            family.iter().enumerate().map(|(id, value)| json!({"id": id, "code": format!("see ({value}).")})).collect();
        server.ok("update?commit=true", &documents.to_string());
        assert_eq!(server.ids(&encoded(&format!("code:\"{}\"", family[0]))), "0", "{family:?}");
        for (id, value) in family.iter().enumerate() {
            assert_eq!(
                server.ids(&format!("*:*&fq={}", encoded(&format!("\"{value}\"")))).split(' ').next_back(),
                Some(&*id.to_string()),
                "{value}"
            );
        }
    }
}

#[test]
fn an_exclusion_spares_what_has_the_value_however_it_was_indexed() {
    let kept = r#"{"id": "a", "title": "red green blue pink", "note": "oak table", "band": "The Who", "n_i": -5, "tag_s": "new york"}
        {"id": "b", "title": "other", "n_i": 5, "tag_s": "york"}"#;
    for (options, query) in [
        ("-F n_i", "n_i:5"),
        ("-F tag_s", "tag_s:york"),
        ("-F band", "-band:*"),
        ("-Dindexing.max.tokens=2", "-note:oak"),
        ("-Dindexing.max.tokens=2", "-oak"),
        ("-Drecords.text=title -F title,note", "-note:oak"),
        ("-b -Dblocks.max=2", r#"-"oak table""#),
    ] {
        let home = Home::indexing(kept, &format!("-C JsonFieldsCollection {options}"));
        home.run(&format!("delete --query '{query}'"));
        assert_eq!(home.matches("red other", ""), "a", "{options}");
    }
    let trec = "<DOC><DOCNO>t</DOCNO><TITLE>a very long title about oak</TITLE></DOC>";
    let abstracts = "-DTaggedDocument.abstracts=title -DTaggedDocument.abstracts.lengths=10";
    Home::indexing(trec, abstracts).refuses("delete --query -title:oak", &["only the start"]);

    let home = Home::new();
    let server = Server::start(&home, "--writable");
    server.ok("update?commit=true", r#"[{"id": "a", "title": "oak", "text": "elm", "w": 3}, {"id": "b", "w": 9}]"#);
    server.ok("update", r#"[{"id": "c", "w": "4"}]"#);
    server.ok("update?commit=true", r#"{"delete": [{"query": "-w:[1 TO 8]"}, {"query": "text:oak"}]}"#);
    assert_eq!(["*:*", "text:oak", "text:elm"].map(|query| server.ids(query)), ["a c", "", "a"]);
    home.write("more", trec).run("batchindexing --append more");
    home.refuses("delete --query -title:oak", &["did not keep"]);
}

#[test]
fn a_phrase_stays_in_one_value_of_stored_text() {
    let records = r#"{"id": "a", "title": "old oak", "text": "table top", "tags": ["light green", "tea cup"]}"#;
    let trec = "<DOC><DOCNO>a</DOCNO><TITLE>old oak</TITLE><TEXT>table <B>top</B></TEXT></DOC>";
    for (documents, options) in [(records, "-Dindexer.meta.forward.keys=tags"), (trec, "-F TITLE,TEXT")] {
        let home = Home::indexing(documents, &format!("-b --store-text {options}"));
        let server = Server::start(&home, "");
        let phrases = [r#""oak table""#, r#""green tea""#, r#""old oak""#, r#""table top""#];
        assert_eq!(phrases.map(|phrase| server.ids(phrase)), ["", "", "a", "a"]);
        let stored = &server.ok("select?q=oak", "")["response"]["docs"][0]["text"];
        assert!(stored.as_str().unwrap().starts_with("old oak table top"), "{stored}");
    }
}

#[test]
fn large_numbers_keep_every_digit() {
    let home = Home::new();
    let server = Server::start(&home, "--writable");
    let serials = ["8800000000000000002", "8800000000000000001", "8800000000000000003", "-8800000000000000001", "7"];
    let documents = ["b", "a", "c", "d", "e"]
        .iter()
        .zip(serials)
        .map(|(id, serial)| format!(r#"{{"id": "{id}", "serial": {serial}}}"#));
    server.ok("update?commit=true", &format!("[{}]", Vec::from_iter(documents).join(",")));
    assert_eq!(server.ids("serial:8800000000000000001"), "a");
    assert_eq!(server.ids("serial:{8800000000000000001 TO *]"), "b c");
    assert_eq!(server.ids("serial:[-8800000000000000000 TO 8800000000000000002}"), "a e");
    let sorted = server.ok("select?q=*:*&fl=id&sort=serial desc", "");
    assert_eq!(sorted["response"]["docs"], Value::from_iter(["c", "b", "a", "e", "d"].map(|id| json!({"id": id}))));
    server.ok("update?commit=true", r#"{"delete": {"query": "serial:\"8800000000000000001\""}}"#);
    assert_eq!(server.ids("*:*"), "b c d e");
}

#[test]
fn a_deleted_document_decides_nothing() {
    let home = Home::new();
    let server = Server::start(&home, "--writable");
    let weights = json!([{"id": "a", "weight": 3}, {"id": "b", "weight": 7}, {"id": "c", "weight": 9}, {"id": "d", "weight": "heavy", "odd": "x"}]);
    server.ok("update?commit=true", &weights.to_string());
    assert_eq!(server.ask("select?q=weight:[1 TO 8]", "").0, 400);
    assert_eq!(server.ask("select?q=*:*&sort=weight asc", "").0, 400);
    server.ok("update?commit=true", r#"{"delete": "d"}"#);
    assert_eq!(server.ids("weight:[1 TO 8]"), "a b");
    assert_eq!(server.ok("select?q=*:*&sort=weight desc", "")["response"]["docs"][0]["id"], "c");
    assert_eq!(server.ask("select?q=odd:x", "").0, 400);
}

#[test]
fn untyped_fields_match_under_any_name() {
    let documents = json!([
        {"id": "a", "land": "IT", "post": "75001", "source": "Daily Planet", "url": "http://x.org/a", "parent_id": "p-1"},
        {"id": "b", "land": "SE", "post": "8001", "language": "Old Norse", "url": "http://x.org/a/b", "parent_id": "p-1-2"},
    ]);
    let made = Home::new();
    let built = Home::indexing(lines(&documents), "-C JsonFieldsCollection");
    for home in [made, built] {
        let server = Server::start(&home, "--writable");
        server.ok("update?commit=true", &documents.to_string());
        for query in [
            "land:(IT OR SE)",
            "land:(IT SE)",
            "post:(75001 OR 8001)",
            "source:planet language:norse",
            r"url:http\:\/\/x*",
        ] {
            assert_eq!(server.ids(query), "a b", "{query}");
        }
        for query in ["source:planet", "source:plan*", r#"url:"http://x.org/a""#, "parent_id:p-1", "land:IT"] {
            assert_eq!(server.ids(query), "a", "{query}");
        }
        assert_eq!(server.ask("select?q=url:org", "").0, 400);
    }
}

#[test]
fn phrases_stay_in_one_value_and_words_score_in_their_own_field() {
    let home = Home::new();
    let server = Server::start(&home, "--writable");
    let documents = json!([
        {"id": "a", "name_t": "old oak", "desc_t": "table running"},
        {"id": "b", "tags_txt": ["light green", "tea cup"]},
        {"id": "c", "name_t": "elm", "desc_t": "ash"},
        {"id": "d", "name_t": "ash", "desc_t": "elm"},
        {"id": "e", "name_t": "runs", "tag_s": "x"},
    ]);
    server.ok("update?commit=true", &documents.to_string());
    for query in [r#""oak table""#, r#""green tea""#, r#""green tea"~5"#, r#"tags_txt:"green tea""#, "name_t:runni*"] {
        assert_eq!(server.ids(query), "", "{query}");
    }
    assert_eq!(
        [r#""old oak""#, r#""tea cup""#, "runni*", "desc_t:runni*"].map(|query| server.ids(query)),
        ["a", "b", "a", "a"]
    );
    for (query, best) in
        [("name_t:elm desc_t:elm^20", "d"), ("name_t:elm^20 desc_t:elm", "c"), ("name_t:el* desc_t:el*^20", "d")]
    {
        let hits = &server.ok(&format!("select?q={query}&fl=id,score&wmodel=Tf"), "")["response"]["docs"];
        assert_eq!(
            (&hits[0]["id"], &hits[0]["score"], &hits[1]["score"]),
            (&json!(best), &json!(1.0), &json!(0.05)),
            "{query}"
        );
    }
    assert_eq!(server.ask("select?q=elm tag_s:x^20", "").0, 400);
}

#[test]
fn match_follows_a_rebuild() {
    let home =
        Home::indexing(r#"{"id": "a", "name_t": "oak", "desc_t": "elm"}"#, "-C JsonFieldsCollection -F name_t,desc_t");
    home.run("queries add q1 name_t:pine");
    let server = Server::start(&home, "");
    let documents = r#"[{"id": "x", "name_t": "pine"}, {"id": "y", "desc_t": "pine"}]"#;
    let expected = json!([{"id": "x", "queries": ["q1"]}, {"id": "y", "queries": []}]);
    assert_eq!(server.ok("match", documents)["matches"], expected);
    home.run("batchindexing docs --overwrite -C JsonFieldsCollection -F desc_t,name_t");
    assert_eq!(server.ok("match", documents)["matches"], expected);
}
