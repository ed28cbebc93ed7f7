//! Runs a user's program, which reads pairs on its standard input and writes their scores on its standard output.

use std::io::{BufWriter, Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use foldhash::HashMap;

use super::{PairTexts, for_each_score};
use crate::error::{Error, IoContext, Result, excerpt};
use crate::model::MAX_MAGNITUDE;
use crate::pipeline::Ranking;
use crate::pipeline::prose::prose;

/// A query that is no topic's must still have an id in each line.
fn id_of(ranking: &Ranking) -> &str {
    if ranking.topic.id.is_empty() { "1" } else { &ranking.topic.id }
}

#[cfg(unix)]
fn in_shell(command: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", command]);
    shell
}

#[cfg(windows)]
fn in_shell(command: &str) -> Command {
    use std::os::windows::process::CommandExt;
    let mut shell = Command::new("cmd");
    // It knows no escapes. With /S it takes off the outer quotes, and leaves the rest as typed.
    shell.raw_arg(format!("/D /S /C \"{command}\""));
    shell
}

/// A document that was sent.
struct Asked {
    topic: usize,
    rank: usize,
    /// How many of its passages have no score yet.
    unscored: usize,
}

/// For each ranking, the scores of its first `depth` documents: each the best of its passages'.
pub(super) fn scores(command: &str, texts: &PairTexts, rankings: &[Ranking], depth: usize) -> Result<Vec<Vec<f64>>> {
    let name = &format!("the output of `{}`", excerpt(command));
    let output = Path::new(name);
    let scratch = &std::env::temp_dir();
    // With a file between them, the program may read and write in any order.
    let mut pairs = BufWriter::new(tempfile::tempfile().failed_to("write in", scratch)?);
    let mut asked = HashMap::default();
    let mut scores = vec![Vec::new(); rankings.len()];
    for (topic, ranking) in rankings.iter().enumerate() {
        let query = prose(&ranking.topic, &texts.index)?;
        for (rank, hit) in ranking.hits.iter().take(depth).enumerate() {
            let lines = texts.lines(id_of(ranking), &query, hit.doc)?;
            pairs.write_all(lines.concat().as_bytes()).failed_to("write in", scratch)?;
            asked.insert(
                (id_of(ranking).to_owned(), texts.index.docno(hit.doc)?),
                Asked { topic, rank, unscored: lines.len() },
            );
            scores[topic].push(f64::NEG_INFINITY);
        }
    }
    if asked.is_empty() {
        return Ok(scores);
    }
    pairs.rewind().failed_to("write in", scratch)?;
    let (pairs, _) = pairs.into_parts();
    let ended = in_shell(command).stdin(pairs).stderr(Stdio::inherit()).output();
    let ended = ended.failed_to("get", output)?;
    if !ended.status.success() {
        return Err(Error::in_file(
            output,
            format!("the program failed ({}); try it on some exported pairs", ended.status),
        ));
    }
    for_each_score(output, &String::from_utf8_lossy(&ended.stdout), |line, [qid, docno, score, ..]| {
        let fault = |problem: &str| {
            Error::at(output, line, format!("topic {}, document {}: {problem}", excerpt(qid), excerpt(docno)))
        };
        let own = asked.get_mut(&(qid.into(), docno.into())).filter(|own| own.unscored > 0);
        let own = own.ok_or_else(|| fault("it has more scores than pairs; write one for each line that is read"))?;
        let score = score.parse().ok().filter(|score: &f64| score.abs() <= MAX_MAGNITUDE);
        let best = &mut scores[own.topic][own.rank];
        *best = best.max(score.ok_or_else(|| fault("its score is not a finite number"))?);
        own.unscored -= 1;
        Ok(())
    })?;
    match asked.iter().filter(|(_, own)| own.unscored > 0).min_by_key(|(_, own)| (own.topic, own.rank)) {
        Some(((qid, docno), _)) => {
            let pair = format!("topic {}, document {}", excerpt(qid), excerpt(docno));
            Err(Error::in_file(output, format!("{pair} has no score; write one for each line that is read")))
        }
        None => Ok(scores),
    }
}
