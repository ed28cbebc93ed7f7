//! Collections, their schemas, and the tools that fill them. `tests/outside/test_solr.py` holds them against real Solr.

use serde_json::{Value, json};

use crate::home::{Home, ROOT};
use crate::server::Server;

const TOOL: &str = "mapreduceindexertool --morphline-file m.conf --output-dir out";

fn serving(home: &Home, collection: &'static str) -> Server {
    let mut server = Server::start(home, "--writable");
    server.2 = collection;
    server
}

fn admin(server: &Server, request: &str) -> (u16, Value) {
    server.send(&format!("GET /solr/admin/{request} HTTP/1.0\r\n\r\n"))
}

fn schema(fields: &str) -> String {
    format!(
        r#"<schema version="1.6"><uniqueKey>key</uniqueKey><field name="key" type="int"/>{fields}
        <fieldType name="int" class="solr.TrieIntField"/><fieldType name="time" class="solr.TrieDateField"/>
        <fieldType name="plain" class="solr.TextField"><analyzer><tokenizer name="standard"/></analyzer></fieldType>
        <fieldType name="sound" class="solr.TextField">
        <analyzer><tokenizer name="standard"/><filter class="solr.PhoneticFilterFactory"/></analyzer></fieldType></schema>"#
    )
}

/// A home with a morphline that loads JSON into the collection `notes`.
fn with_morphline() -> Home {
    let home = Home::new();
    let commands = "{ readJson {} }, { extractJsonPaths { paths { id : /id, key : /id, words : /words, n : /n } } }, \
        { sanitizeUnknownSolrFields {} }, { loadSolr { solrLocator { collection : notes } } }";
    home.write("m.conf", format!("morphlines : [ {{ id : m, commands : [ {commands} ] }} ]"));
    home
}

fn notes(ids: std::ops::Range<usize>, words: &str) -> String {
    ids.map(|id| format!("{}\n", json!({"id": id.to_string(), "words": words, "n": id}))).collect()
}

#[test]
fn collections_are_made_listed_emptied_and_deleted_by_command_and_by_request() {
    let home = Home::new();
    let server = serving(&home, "cats");
    assert_eq!(server.ask("select?q=*:*", "").0, 404);
    home.run(&format!("collection --create cats --zk {}/solr", server.1));
    assert_eq!(admin(&server, "collections?action=CREATE&name=dogs&numShards=2").0, 200);
    for refused in [
        "name=dogs",
        "name=x&numShards=0",
        "name=../up",
        "name=admin",
        "name=x&replicationFactor=3",
        "name=x&collection.configName=none",
    ] {
        assert_eq!(admin(&server, &format!("collections?action=CREATE&{refused}")).0, 400, "{refused}");
    }
    assert_eq!(admin(&server, "collections?action=LIST").1["collections"], json!(["cats", "data", "dogs"]));
    server.ok("update", r#"[{"id": "a", "legs": 4}]"#);
    home.run("collection --deletedocs cats");
    server.ok("update?commit=true", r#"[{"id": "b c", "legs": 3}]"#);
    assert_eq!(server.ids("legs:[* TO 9]"), "b c");
    assert_eq!(admin(&server, "cores?core=cats").1["status"]["cats"]["index"]["numDocs"], 1);

    // A field of the old one must not outlive it.
    home.run("collection --delete cats");
    home.run("collection --create cats");
    server.ok("update?commit=true", r#"[{"id": "d", "legs": "four"}]"#);
    assert_eq!(server.ids("*:*"), "d");
    assert_eq!(admin(&server, "collections?action=DELETE&name=cats").0, 200);
    assert_eq!((home.run("collection --list"), server.ask("select?q=*:*", "").0), ("data\ndogs\n".into(), 404));
    home.refuses("collection --delete data", &["own index"]);
    home.refuses("collection --deletedocs cats", &["no collection cats", "dogs"]);
    home.refuses("collection --list --zk 127.0.0.1:1/solr", &["no ZooKeeper"]);
    drop(server);
    assert_eq!(admin(&Server::start(&home, ""), "collections?action=DELETE&name=dogs").0, 403);
}

#[test]
fn a_type_is_fixed_only_by_an_update_that_is_taken() {
    let home = Home::new();
    home.run("collection --create shop");
    let server = serving(&home, "shop");
    assert_eq!(server.ask("update", r#"[{"id": "a", "size": 1}, {"id": "b", "n_i": "x"}]"#).0, 400);
    server.ok("update", r#"[{"id": "a", "size": "large", "zip": "02139", "cost": 1}, {"id": "b", "cost": 1.5}]"#);
    drop(server);
    let server = serving(&home, "shop");
    let type_of = |name: &str| server.ok(&format!("schema/fields/{name}"), "")["field"]["type"].clone();
    assert_eq!(["size", "zip", "cost"].map(type_of), ["text_general", "text_general", "pdoubles"]);
    assert_eq!(server.ok("get?id=a&fl=zip,cost", "")["doc"], json!({"zip": ["02139"], "cost": [1.0]}));
    assert_eq!((server.ids("large"), server.ask("update", r#"[{"id": "c", "cost": "free"}]"#).0), ("a".into(), 400));
}

#[test]
fn an_atomic_update_finds_a_field_by_the_name_that_it_was_given() {
    let home = Home::new();
    home.run("collection --create shop");
    let server = serving(&home, "shop");
    let first = r#"{"id": "a", "full name": "Ann", "unit price": 5, "my tags": ["x", "y"]}"#;
    let change = r#"{"id": "a", "full name": {"set": "Bea"}, "unit price": {"inc": 1}, "my tags": {"remove": "x"}}"#;
    for updates in [vec![format!("[{first}]"), format!("[{change}]")], vec![format!("[{first}, {change}]")]] {
        for update in updates {
            server.ok("update", &update);
        }
        let found = server.ok("get?id=a&fl=full_name,unit_price,my_tags", "");
        assert_eq!(found["doc"], json!({"full_name": ["Bea"], "unit_price": [6], "my_tags": ["y"]}));
    }
}

#[test]
fn csv_as_people_save_it_is_read_whole_or_refused() {
    let home = Home::new();
    home.run("collection --create shop");
    let server = serving(&home, "shop");
    for (options, body, advice) in [
        ("", "id,name\r\n\r\n1,\"Big nail\r\n2,screw\r\n", "line 3: a quotation mark"),
        ("?encapsulator='", "id,name\n1,5\" nail\n2,'Big\n3,screw\n", "line 3: a quotation mark"),
        ("", "id;name\n1;nail\n", "separator=%3B"),
        ("", "id,name\n1,nail\n2\n", "row 2 has 1 cell"),
    ] {
        let (status, reply) = server.ask(&format!("update/csv{options}"), body);
        assert!(status == 400 && reply["error"]["msg"].as_str().unwrap().contains(advice), "{reply}");
    }
    server.ok("update/csv?commit=true", "sep=;\nid;name;account\n1;\"5\"\"\nnail\";1.5\n2;screw;12345678901234567\n");
    assert_eq!(
        server.ok("select?q=*:*&fl=name,account", "")["response"]["docs"],
        json!([{"name": ["5\"\nnail"], "account": ["1.5"]}, {"name": ["screw"], "account": ["12345678901234567"]}])
    );
}

#[test]
fn a_uuid_is_checked_and_a_new_one_is_made_once() {
    let home = Home::new();
    let fields = r#"<field name="u" type="uuid"/><fieldType name="uuid" class="solr.UUIDField"/>"#;
    home.write("solr/conf/schema.xml", schema(fields));
    home.run("collection --create things --solr-home-dir solr");
    let server = serving(&home, "things");
    assert_eq!(server.ask("update", r#"[{"key": 1, "u": "no uuid"}]"#).0, 400);
    server.ok("update", r#"[{"key": 1, "u": "NEW"}]"#);
    let made = server.ok("get?id=1", "")["doc"]["u"].as_str().unwrap().to_owned();
    server.ok("update?commit=true", "[]");
    assert_eq!((made.len(), &server.ok(&format!("select?q=u:{made}"), "")["response"]["numFound"]), (36, &json!(1)));
}

#[test]
fn a_common_word_never_ranks_backwards_and_each_field_has_its_own_statistics() {
    let home = Home::new();
    home.run("collection --create books");
    for name in ["data", "books"] {
        let server = serving(&home, name);
        let long = "other words ".repeat(50);
        let documents = json!([
            {"id": "once", "title_t": "fish and boat"}, {"id": "twice", "title_t": "fish fish boat", "story_t": long},
            {"id": "alone", "title_t": "fish"}, {"id": "elsewhere", "title_t": "boat", "story_t": "fish fish fish"},
        ]);
        server.ok("update?commit=true", &documents.to_string());
        let found = server.ok("select?q=title_t:fish&fl=id,score", "")["response"]["docs"].clone();
        assert_eq!([0, 1, 2].map(|rank| found[rank]["id"].clone()), ["alone", "twice", "once"], "{name}");
        // Three of four titles have it, and this one has half of their mean length.
        let expected = (1.0f64 + 1.5 / 3.5).ln() / (1.0 + 1.2 * (0.25 + 0.75 * 0.5));
        assert!((found[0]["score"].as_f64().unwrap() - expected).abs() < 1e-6, "{found}");
        let vector = server.ok("tvrh?q=id:twice&tv.fl=title_t&tv.tf=true&tv.df=true&json.nl=map", "");
        assert_eq!(vector["termVectors"]["twice"]["title_t"]["fish"], json!({"tf": 2, "df": 3}));
    }
    assert!(!home.run("indexutil --printlex -I var/index/collections/books").contains("title_t"));
}

#[test]
fn a_schema_is_obeyed_and_what_it_has_that_we_lack_is_named() {
    let home = Home::new();
    home.write("bad/conf/schema.xml", schema(r#"<field name="name" type="sound"/>"#));
    home.refuses("collection --create x --solr-home-dir bad", &["schema.xml", "name", "solr.PhoneticFilterFactory"]);
    home.refuses("collection --create x --solr-home-dir nowhere", &["conf/schema.xml"]);
    let fields = r#"<dynamicField name="*_p" type="sound"/><field name="at" type="time" default="NOW"/>
        <field name="words" type="plain" stored="false"/><field name="n" type="int"/>"#;
    home.write("var/index/collections/configsets/own/conf/managed-schema", schema(fields));
    let server = serving(&home, "notes");
    assert_eq!(admin(&server, "collections?action=CREATE&name=notes&collection.configName=own").0, 200);
    assert!(
        server.ask("update", r#"[{"key": 1, "x_p": "a"}]"#).1["error"]["msg"].as_str().unwrap().contains("Phonetic")
    );
    server.ok("update", r#"[{"key": 10, "words": "Red"}, {"key": "9", "words": "red"}]"#);
    let first = server.ok("get?id=10&fl=at", "")["doc"].clone();
    server.ok("update?commit=true", r#"[{"key": 10, "n": {"inc": 2}}]"#);
    let found = |query: &str| {
        server.ok(&format!("select?q={query}&sort=key asc&fl=key,n,words"), "")["response"]["docs"].clone()
    };
    assert_eq!(found("words:Red"), json!([{"key": 10, "n": 2}]));
    assert_eq!(found("at:[NOW-1HOUR TO NOW]"), json!([{"key": 9}, {"key": 10, "n": 2}]));
    assert_eq!(server.ok("get?id=10&fl=at", "")["doc"], first);
    assert_eq!(server.ask("queries", r#"{"add": {"late": "at:[NOW-1DAY TO *]"}}"#).0, 400);
}

#[test]
fn a_delete_in_the_journal_keeps_its_time_and_never_widens() {
    let home = Home::new();
    home.run("collection --create log");
    let server = serving(&home, "log");
    let documents = r#"[{"id": "a", "at_dt": "NOW-1DAY", "t_txt_en": "PO-77"}, {"id": "b", "at_dt": "NOW+1DAY", "t_txt_en": "PO-78"}]"#;
    server.ok("update?commit=true", documents);
    assert_eq!(server.ask("update", r#"{"delete": {"query": "t_txt_en:the AND at_dt:*"}}"#).0, 400);
    server.ok("update", r#"{"delete": {"query": "t_txt_en:PO-79"}, "delete": {"query": "at_dt:[* TO NOW]"}}"#);
    assert!(home.read("var/index/collections/log/data.journal").contains("{!NOW=20"));
    assert_eq!(server.ok("get?ids=a,b&fl=id", "")["response"]["docs"], json!([{"id": "b"}]));
}

#[test]
fn the_tool_goes_live_with_the_newest_file_of_each_id() {
    let home = with_morphline();
    home.write("in/new.json", notes(2..4, "new")).write("in/old.json", notes(0..3, "old")).write("list", "in\n");
    let old = std::fs::File::options().write(true).open(home.path("in/old.json")).unwrap();
    old.set_modified(std::time::SystemTime::UNIX_EPOCH).unwrap();
    home.refuses(&format!("{TOOL} --go-live in"), &["no collection notes", "collection --create"]);
    let server = serving(&home, "notes");
    admin(&server, "collections?action=CREATE&name=notes&numShards=3");
    home.run(&format!("{TOOL} -D mapred.child.java.opts=-Xmx1g --mappers -1 --go-live --input-list list"));
    assert_eq!([server.ids("words:new"), server.ids("n:[* TO 1]")], ["2 3", "0 1"]);
    let versions = server.ok("select?q=*:*&fl=id,_version_", "")["response"]["docs"].clone();
    for old in versions.as_array().unwrap() {
        let update = json!([{"id": old["id"], "_version_": old["_version_"], "n": {"inc": 1}}]).to_string();
        assert_eq!([(); 2].map(|()| server.ask("update", &update).0), [200, 409], "{old}");
    }
    home.refuses(&format!("{TOOL} --go-live --shards 2 in"), &["3 shard(s)"]);
    home.refuses(&format!("{TOOL} --go-live --zk-host 127.0.0.1:1/solr in"), &["no ZooKeeper"]);
    // The server's own index, which is no collection, takes them too.
    home.run(&format!("{TOOL} --go-live --zk-host {} --collection data in", server.1));
    assert_eq!(home.matches("new", ""), "2 3");
}

#[test]
fn shards_that_are_moved_into_place_are_served_and_can_then_be_changed() {
    let home = with_morphline();
    home.write("solr/conf/schema.xml", schema(r#"<field name="words" type="plain"/>"#));
    home.run("collection --create notes -s 2 --solr-home-dir solr");
    let place = |core: usize| home.path(format!("var/index/collections/notes/core_node{core}/data/index"));
    let move_in = |words: &str, cores: [usize; 2]| {
        home.write("in.json", notes(0..40, words));
        home.run(&format!("{TOOL} --solr-home-dir solr --shards 2 in.json"));
        for (part, core) in cores.into_iter().enumerate() {
            std::fs::remove_dir_all(place(core)).unwrap();
            std::fs::rename(home.path(format!("out/results/part-0000{part}/data/index")), place(core)).unwrap();
        }
    };
    move_in("first", [2, 1]);
    home.refuses("indexstats -I var/index/collections/notes", &["part 1 of 2, in the place of part 0"]);
    for words in ["first", "second"] {
        move_in(words, [1, 2]);
        let server = serving(&home, "notes");
        let count = |query: &str| server.ok(&format!("select?q={query}"), "")["response"]["numFound"].clone();
        assert_eq!([count("*:*"), count(&format!("words:{words}"))], [40, 40]);
        server.ok("update?commit=true", r#"{"add": {"doc": {"key": 7, "words": "again"}}, "delete": ["8"]}"#);
        assert_eq!([count("*:*"), count("words:again")], [39, 1]);
        home.run("indexcheck -I var/index/collections/notes");
        // This waits in the journal when the server is killed, and must not reach the next shards.
        server.ok("update", r#"{"delete": {"query": "*:*"}}"#);
    }
}

#[test]
fn a_backup_holds_what_was_acknowledged_and_restores_it() {
    let home = Home::new();
    home.run("collection --create shop -s 2");
    let server = serving(&home, "shop");
    server.ok("update", r#"[{"id": "a", "name": "oak table"}, {"id": "b", "name": "oak chair"}]"#);
    home.run("go-live backup -I var/index/collections/shop");
    server.ok("update?commit=true", r#"{"add": {"doc": {"id": "c", "later": 1}}, "delete": ["a"]}"#);
    server.ok("update", r#"[{"id": "d"}]"#);
    let restore = || {
        home.run("go-live var/index/collections/shop -I backup --overwrite");
        server.ok("update?commit=true", "[]");
        assert_eq!([server.ids("*:*"), server.ids("name:table")], ["a b", "a"]);
        assert!(home.path("var/index/collections/shop/core_node2/data/index").is_dir());
    };
    restore();
    home.run("collection --delete shop");
    home.run("collection --create shop -s 3");
    server.ok("update?commit=true", r#"[{"id": "z", "name": 7}]"#);
    restore();
}

#[test]
fn indexers_fill_the_collections_that_they_name() {
    let home = Home::new();
    let server = serving(&home, "cats");
    let hexadecimal = r#"unique-key-formatter="com.ngdata.hbaseindexer.uniquekey.HexUniqueKeyFormatter""#;
    for (name, attribute) in [("cats", ""), ("dogs", hexadecimal)] {
        home.write(
            "i.xml",
            format!(r#"<indexer table=“{name}” {attribute}><field name="name" value=" f:n "/></indexer>"#),
        );
        home.run(&format!("add-indexer -n {name} -c i.xml -cp solr.zk={}/solr -cp solr.collection={name}", server.1));
        let (is_fed, log) = home.pipe(&format!("feed -n {name}"), r#"{"row": "r 1", "put": {"f:n": "Old Tom"}}"#);
        assert!(is_fed, "{log}");
    }
    assert_eq!(
        server.ok("select?q=name:tom&fl=id,name,_*_s", "")["response"]["docs"],
        json!([{"id": "r 1", "name": ["Old Tom"]}])
    );
    let mut server = server;
    server.2 = "dogs";
    assert_eq!(server.ids("name:tom"), "722031");
    assert!(home.run("list-indexers").ends_with("SUBSCRIBE_AND_CONSUME\tdogs\n"));
    home.refuses("add-indexer -n birds -c i.xml -cp solr.zk=127.0.0.1:1/solr", &["no ZooKeeper"]);
    home.refuses("update-indexer -n cats -cp solr.collection=dogs", &["cannot move"]);
}

#[test]
fn the_sample_tweets_take_their_schema() {
    let home = Home::new();
    let tweets = format!("{ROOT}/share/tweets");
    let made = home.run(&format!("mapreduceindexertool --dry-run --morphline-file {tweets}/morphline.conf --solr-home-dir {tweets}/solr {tweets}/tweets.avro"));
    assert!(made.contains("=account_s") && !made.contains("client_s"), "{made}");
}
