//! What is read from topic files.

use super::built::given;
use crate::{terrier, topics};

/// Each topic as `id=text`, or the error.
pub(crate) fn read(contents: impl AsRef<[u8]>, settings: &[(&str, &str)]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("topics");
    std::fs::write(&file, contents).unwrap();
    match topics::read(&[file], &terrier::topic_format(&given(settings)).unwrap()) {
        Ok(topics) => topics.iter().map(|topic| format!("{}={}", topic.id, topic.text)).collect::<Vec<_>>().join("|"),
        Err(error) => error.to_string().split_once("/topics").map_or(error.to_string(), |(_, rest)| rest.into()),
    }
}

const EARLY: &str = "<top>\n<head> Tipster\n<num> Number: 051\n<dom> Domain: Trade\n<title> Topic: Airbus\n Subsidies\n\
    <desc> Description:\nA description of aid.\n<narr> Narrative\nNothing else.\n</top>\n";

#[test]
fn only_the_chosen_fields_of_trec_topics_are_read_without_their_labels() {
    assert_eq!(read(EARLY, &[]), "51=Airbus Subsidies");
    assert_eq!(read(EARLY, &[("TrecQueryTags.process", "DESC,NARR")]), "51=A description of aid. Nothing else.");
    assert_eq!(
        read("<TOP><NUM>C041</NUM><TITLE>fish &amp; <i>thick</i> chips</TITLE><DESC>no</DESC></TOP>", &[]),
        "C041=fish & thick chips"
    );
}

#[test]
fn lines_are_read_as_ids_and_text() {
    assert_eq!(read("\u{feff}1\tred\tfish\r\n\r\n007\tthe <top> tag?\r\n", &[]), "1=red\tfish|007=the <top> tag?");
    let single = ("trec.topics.parser", "SingleLineTRECQuery");
    assert_eq!(read("# note\n1 a b\n2\tc\n3:d: e\n", &[single]), "1=a b|2=c|3=d: e");
    assert_eq!(read("# note\na b\nc\n", &[single, ("SingleLineTRECQuery.queryid.exists", "false")]), "1=a b|2=c");
}

#[test]
fn no_topic_is_lost_silently() {
    for (text, start) in [
        ("1\tfish\n2 boat\n", ":2: the topic '2 boat' needs a tab"),
        ("1\tfish\n1\tboat\n", ":2: topic 1 is already at"),
        ("<top><num>1<title>a\n<top><num>2<title>b</title></top>", ":1: this topic has no </TOP>"),
        ("<top><num>1<title>a</top>\n<num>2<title>b</top>", ":2: <NUM> stands outside"),
        ("<top><title>a</top>", ":1: this topic has no <NUM>"),
        ("<top><num>1<gene>a</top>", ":1: no topic has any text"),
        ("<?xml?><all>\n<topic number='1'><query>a</query></topic>\n", ":3: the file ends before </all>"),
        ("{\"qid\": 1, \"query\": \"a\"}\n{\"qid\": 2}", ":2: this topic has no query"),
        ("<top><num>1<title>a</top>\n<top><num>2<query>b</top>", ":2: this topic has no <title>"),
        ("<top><num>1<EN-title>a<DE-title>b</top>", ":1: the topics have both de-title and en-title"),
        ("qid,query\n1,red, fish\n", ":2: this row has 3"),
        ("<top><num>1\n<top><num>2<title>b</top>", ":1: this topic has no </TOP>"),
        ("0\t301\tfish\n1\t302\tboat\n", ":1: the first column may hold"),
        ("<p><query><number>1</number><text>#uw8(a b)</text></query></p>", ":1: this query has Indri's operators"),
        ("\n", ": no topics"),
    ] {
        assert!(read(text, &[]).starts_with(start), "{}", read(text, &[]));
    }
}

#[test]
fn every_kind_of_topic_file_gives_the_same_topics_and_fields() {
    let with_fields = [
        "<top><num> Number: MB001 <query>fish</query><querytime>no</querytime><desc>red<narr>hill</top>",
        "<top><num>1</num><EN-title>fish</EN-title><EN-desc>red</EN-desc><EN-narr>hill</EN-narr></top>",
        "<topics><topic number='1'><query>fish</query><question>red</question><narrative>hill</narrative></topic></topics>",
        "<topic><identifier>1</identifier><title>fish</title><description>red</description><narrative>hill</narrative></topic>",
        r#"{"query_id": 1, "title": "fish", "description": "red", "narrative": "hill"}"#,
        "Topic ID;Narrative;Title;Description\r\n1;hill;\"fish\";red\r\n",
        "qid\ttext\tdesc\tnarr\n1\tfish\tred\thill\n",
    ];
    for text in with_fields {
        assert_eq!(read(text, &[]), "1=fish", "{text}");
        assert_eq!(read(text, &[("TrecQueryTags.process", "desc,narr")]), "1=red hill", "{text}");
        assert!(read(text, &[("TrecQueryTags.process", "title,descr")]).contains("no topic has any text in descr"));
    }
    for text in [
        "1:fish\n2:a: b\n",
        "1:4:fish\n2:1:a: b\n",
        "\"1\"\t\"fish\"\r\"2\"\t\"a: b\"\r",
        r#"[{"_id": "1", "text": "fish"}, {"_id": "2", "title": "", "text": "a: b"}]"#,
    ] {
        assert_eq!(read(text, &[]), "1=fish|2=a: b", "{text}");
        assert!(read(text, &[("TrecQueryTags.process", "title,desc")]).contains("no topic has any text in desc"));
    }
}

#[test]
fn topics_are_found_in_any_usual_wrapping() {
    for (text, expected) in [
        (".I 001\n.T\nA paper\n.W\nred\nfish\n.I 002\n.W\nboat\n.I 0\n", "1=red fish|2=boat"),
        ("who ate\t['a heron']\nwhat sank\t\"[\"\"a boat\"\"]\"\n", "0=who ate|1=what sank"),
        (r#"[{"question": "who", "answers": ["a"], "positive_ctxs": [{"title": "t", "text": "x"}]}]"#, "0=who"),
        (r#"{"q1": "fish", "q2": "boat"}"#, "q1=fish|q2=boat"),
        (r#"{"301": {"title": "fish", "narrative": "boat"}}"#, "301=fish"),
        (r#"{"version": 2, "data": {"topics": [{"id": 4, "query": "fish"}]}}"#, "4=fish"),
        (
            r#"{"conversation_id": "c", "turns": [{"question": "a"}, {"response": "b"}, {"question": "c"}]}"#,
            "c_1=a|c_3=c",
        ),
        ("A\tfish\nB2\tboat\n", "A=fish|B2=boat"),
        (",query\n0,fish\n", "0=fish"),
        ("1,\"red, fish\"\n2,boat\n", "1=red, fish|2=boat"),
        ("<topics>\n<topic number='1'>fish</topic></topics>", "1=fish"),
        (r#"{"Question": "fish", "Answer": "a", "Conversation_no": 1, "Turn_no": 2}"#, "1_2=fish"),
        (r#"{"id": "x", "title": "Ponds", "context": "a", "question": "fish"}"#, "x=fish"),
        ("Nr;Anfrage\n1;Fisch\n2;Boot\n", "1=Fisch|2=Boot"),
        (",topic,words\n0,A7,fish\n1,A9,boat\n", "A7=fish|A9=boat"),
        ("red\tfish\nblue\tboat\n", "red=fish|blue=boat"),
        (
            "<parameters><query><type>indri</type><number>7</number><text>#combine( a b )</text></query></parameters>",
            "7=a b",
        ),
        ("<queries>\n<query id='3'>fish</query>\n</queries>", "3=fish"),
        ("<top><num>1<title>a\n<top><num>2<title>b</top>", "1=a|2=b"),
    ] {
        assert_eq!(read(text, &[]), expected);
    }
    let translated = r#"{"topic_id": 1, "topics": [{"lang": "eng", "topic_title": "fish"}, {"lang": "deu", "topic_title": "Fisch"}]}"#;
    assert_eq!(read(translated, &[]), "1=fish");
    assert_eq!(read(translated, &[("TrecQueryTags.process", "topics.deu.topic_title")]), "1=Fisch");
}
