//! The names that a column, a key or a tag may have, as [`plain_name`](super::table::plain_name) writes them.
//! Where a file has several of one list, the first counts.

#[rustfmt::skip]
pub(crate) const DOCUMENT_ID: &[&str] = &[
    // A passage's own id comes before that of its document.
    "docno", "pid", "passageid", "idstr", "id", "docid", "documentid", "corpusid", "corduid", "pmid", "tweetid", "paperid", "articleid",
];
/// What holds prose, whatever its value looks like.
#[rustfmt::skip]
pub(crate) const DOCUMENT_TEXT: &[&str] = &[
    "title", "headline", "text", "contents", "body", "passage", "content", "abstract", "heading", "caption", "paragraph", "paragraphs",
    "sentence", "sentences", "summary",
];
pub(crate) const DOCUMENT_TITLE: &[&str] = &["title", "headline"];

#[rustfmt::skip]
pub(crate) const TOPIC_ID: &[&str] = &[
    "qid", "queryid", "topicid", "questionid", "id", "num", "number", "identifier", "topicnumber", "topicno", "querynumber", "topic",
];
#[rustfmt::skip]
pub(crate) const TOPIC_TITLE: &[&str] = &[
    "title", "topictitle", "query", "text", "querytext", "contents", "question", "questiontext", "content", "rawutterance", "utterance",
    "body", "input", "keywords",
];
pub(crate) const TOPIC_DESCRIPTION: &[&str] = &["desc", "description", "topicdescription", "question"];
pub(crate) const TOPIC_NARRATIVE: &[&str] = &["narr", "narrative", "topicnarrative"];
/// A query as terms with weights.
pub(crate) const TOPIC_WEIGHTS: &[&str] = &["vector", "querytoks", "weights"];
pub(crate) const TOPIC_EXCLUSIONS: &[&str] = &["excludedids", "excludeids", "excludeddocids", "excludeddocnos"];
pub(crate) const TURNS: &[&str] = &["turn", "turns", "utterances"];
pub(crate) const TURN_ID: &[&str] = &["turnid", "turnnumber", "turnno", "number", "id", "qid"];
/// So many of those can name nothing else.
pub(crate) const CLEAR_TURN_IDS: usize = 3;
pub(crate) const CONVERSATION_ID: &[&str] = &["conversationid", "conversationno", "sessionid", "dialogueid"];

// The columns of judgments and of runs.
pub(crate) const TOPIC: &[&str] = &["queryid", "qid", "topicid", "questionid", "topic", "query"];
pub(crate) const DOCNO: &[&str] =
    &["corpusid", "docno", "docid", "pid", "passageid", "documentid", "cordid", "document"];
pub(crate) const GRADE: &[&str] =
    &["relevance", "label", "grade", "rel", "judgment", "judgement", "assessment", "score"];
pub(crate) const SUBTOPIC: &[&str] = &["subtopic", "subtopicid", "intent"];
pub(crate) const ITERATION: &[&str] = &["iteration"];
pub(crate) const SCORE: &[&str] = &["score", "sim", "similarity"];
pub(crate) const RANK: &[&str] = &["rank"];
pub(crate) const TAG: &[&str] = &["tag", "runid", "runname", "system"];
