//! Outside re-rankers: query and passage pairs go out as JSONL, and their scores come back.

use std::path::Path;

use foldhash::{HashMap, HashSet};

use super::naming::tag_or;
use super::record::{RunSettings, commit_run, recorded};
use super::rows::write_ranking;
use super::{configured_topics, read_run};
use crate::config::{Origin, Properties, keys};
use crate::error::{Error, Result, excerpt};
use crate::eval::{Run, TieOrder, without_leading_zeros};
use crate::index::Index;
use crate::input;
use crate::model::MAX_MAGNITUDE;
use crate::output::Output;
use crate::pipeline::{PairTexts, for_each_score, scores_below};

/// What a re-ranker is to read of each document.
pub(crate) struct Passages {
    /// How many of each topic's best documents.
    pub(crate) depth: usize,
    /// The stored keys whose values, joined, are the text.
    pub(crate) keys: Vec<String>,
    /// The words in a passage, if documents are to be cut up, and the words between their starts.
    pub(crate) words: Option<usize>,
    pub(crate) stride: Option<usize>,
}

/// Writes a line for each of a run's best documents, or for each of their passages. Returns how many.
pub(crate) fn export_pairs(
    index: &Index,
    properties: &Properties,
    run: &Path,
    passages: &Passages,
    out: &mut Output,
) -> Result<u64> {
    // Unless others are asked for, the queries are those that the run was made with.
    let mut properties = properties.clone();
    if let Some(fields) = recorded(run, keys::TOPIC_PROCESS.name)?
        .filter(|_| properties.origin(&keys::TOPIC_PROCESS) < Some(Origin::Argument))
    {
        properties.set(keys::TOPIC_PROCESS.name, &fields, Origin::File)?;
        properties.set(keys::TOPIC_SKIP.name, "", Origin::File)?;
    }
    let properties = &properties;
    let run = read_run(run, properties)?;
    let topics = configured_topics(properties)?;
    if let Some(topic) = topics.iter().find(|topic| topic.syntax == crate::query::Syntax::Weighted) {
        let problem = "a re-ranker needs text, not terms with weights; name the key that has it with --topic-fields";
        return Err(Error::at(&topic.file, topic.line, problem));
    }
    let texts = PairTexts::new(index, &passages.keys, passages.words, passages.stride)?;
    let queries: HashMap<&str, &str> =
        topics.iter().map(|topic| (without_leading_zeros(&topic.id), topic.text.as_str())).collect();
    let mut count = 0;
    for (qid, rows) in run.topics() {
        for row in rows.iter().take(passages.depth) {
            let docno = run.docno(row);
            let fault = |problem: String| run.fault(row, problem);
            let query = queries.get(without_leading_zeros(qid));
            let query = query.ok_or_else(|| {
                fault(format!("topic {} is not among the topics; are they the right ones?", excerpt(qid)))
            })?;
            let doc = index
                .find(docno)?
                .ok_or_else(|| fault(format!("{} is not in the index; is it the right one?", excerpt(docno))))?;
            for line in texts.lines(qid, query, doc)? {
                out.write(line.as_bytes())?;
                count += 1;
            }
        }
    }
    Ok(count)
}

/// For each of the run's topics, the new score of each of its rows: the best of its passages.
fn read_scores(run: &Run, path: &Path) -> Result<Vec<Vec<Option<f64>>>> {
    let mut places = HashMap::default();
    let mut scores = Vec::new();
    let mut seen = HashSet::default();
    for (topic, (id, rows)) in run.topics().enumerate() {
        places.extend(
            rows.iter().enumerate().map(|(rank, row)| ((without_leading_zeros(id), run.docno(row)), (topic, rank))),
        );
        scores.push(vec![None::<f64>; rows.len()]);
    }
    let mut awaited = std::collections::BTreeMap::new();
    for_each_score(
        path,
        &input::read_text(path, encoding_rs::UTF_8)?,
        |line, [id, docno, score, passage, passages]| {
            let fault = |problem: &str| {
                Error::at(path, line, format!("topic {}, document {}: {problem}", excerpt(id), excerpt(docno)))
            };
            let place = places.get(&(without_leading_zeros(id), docno)).copied();
            let (topic, rank) = place.ok_or_else(|| {
                fault(&format!("it is not in {}; is that the run that was exported?", run.path().display()))
            })?;
            let score = score.parse().ok().filter(|score: &f64| score.abs() <= MAX_MAGNITUDE);
            let score = score.ok_or_else(|| fault("its score is not a finite number"))?;
            if !seen.insert((topic, rank, passage.to_owned())) {
                return Err(fault("it is scored twice; keep one score, or keep each line's passage number"));
            }
            scores[topic][rank] = Some(scores[topic][rank].map_or(score, |best| best.max(score)));
            if let Ok(count) = passages.parse::<i64>() {
                let (_, missing) = awaited.entry((topic, rank)).or_insert((line, count));
                *missing -= 1;
            }
            Ok(())
        },
    )?;
    if let Some((line, _)) = awaited.into_values().find(|&(_, missing)| missing > 0) {
        return Err(Error::at(path, line, "some passages of this document have no score; did the re-ranker finish?"));
    }
    Ok(scores)
}

/// Writes `run` with its best documents ranked by `scores`, and the others below them as they were.
/// Each topic keeps its first `length`.
pub(crate) fn import_scores(
    run: &Path,
    scores_path: &Path,
    length: usize,
    properties: &Properties,
    output: Option<&Path>,
) -> Result<()> {
    let run = read_run(run, properties)?;
    let scores = read_scores(&run, scores_path)?;
    let tag = tag_or(properties, &format!("{}_reranked", run.tag()))?;
    let depth = scores.iter().map(|scores| scores.iter().flatten().count()).max().filter(|&depth| depth > 0);
    let depth = depth.ok_or_else(|| Error::in_file(scores_path, "no scores were found; is it the right file?"))?;
    for ((id, rows), scores) in run.topics().zip(&scores) {
        // Of documents that tie at the edge of the head, any may have been taken.
        let Some(rank) = scores.iter().position(Option::is_none) else { continue };
        if scores.iter().flatten().count() < depth
            || rows.iter().zip(scores).any(|(row, new)| new.is_some() && row.score < rows[rank].score)
        {
            let id = excerpt(id);
            let docno = excerpt(run.docno(&rows[rank]));
            let problem = format!(
                "topic {id}, document {docno} has no score, though others as deep have; did the re-ranker finish?"
            );
            return Err(Error::in_file(scores_path, problem));
        }
    }
    let mut out = Output::create(output)?;
    for ((id, rows), scores) in run.topics().zip(scores) {
        let mut head: Vec<(&str, f64)> =
            rows.iter().zip(&scores).filter_map(|(row, score)| Some((run.docno(row), (*score)?))).collect();
        TieOrder::FallingDocno.sort(&mut head);
        let unscored = rows.iter().zip(scores).filter(|(_, score)| score.is_none()).map(|(row, _)| run.docno(row));
        let tail = unscored.zip(scores_below(head.last().map_or(0.0, |last| last.1)));
        write_ranking(id, head.iter().copied().chain(tail).take(length), &tag, &mut out)?;
    }
    let note = format!("the first {depth} of {} were re-ranked by {}", run.path().display(), scores_path.display());
    commit_run(out, Some(RunSettings { notes: vec![note], topics: run.asked.clone(), ..RunSettings::default() }))
}
