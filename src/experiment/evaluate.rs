//! Evaluates run files, and writes a `.eval` beside each.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::record;
use crate::config::{Home, Properties, keys};
use crate::error::{Error, Result};
use crate::eval::{Evaluation, Measure, Qrels, Run, Style, TrecColumn, judge, terrier_columns};
use crate::input::compression::without_compression;
use crate::store::write_atomically;

/// `X.res` gives `X.eval`. Any other ending stays, since it may be what tells two runs apart.
pub(super) fn eval_path(run: &Path) -> PathBuf {
    let run = without_compression(run);
    if run.extension().is_some_and(|ending| ending == "res") {
        run.with_extension("eval")
    } else {
        run.with_added_extension("eval")
    }
}

/// The runs in a home's results folder, by name.
pub(crate) fn run_files(home: &Home) -> Result<Vec<PathBuf>> {
    let folder = home.results();
    let suffix = home.properties.get(&keys::RUN_SUFFIX);
    let is_run = |path: &PathBuf| {
        [path, &without_compression(path)].iter().any(|name| name.to_string_lossy().ends_with(&suffix))
    };
    let mut runs: Vec<_> =
        fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path()).filter(is_run).collect();
    runs.sort();
    if runs.is_empty() {
        return Err(Error::in_file(
            &folder,
            format!(
                "there are no *{suffix} files to evaluate; run `patterdale batchretrieval` first, or name the runs"
            ),
        ));
    }
    Ok(runs)
}

/// Reads a run, with the topics that it was asked if it has a record of them.
pub(crate) fn read_run(path: &Path, properties: &Properties) -> Result<Run> {
    // The layout of a run that we wrote is not in doubt.
    let is_ours = record::path_for(path).exists();
    let mut run = Run::read_logging(path, if is_ours { log::Level::Debug } else { log::Level::Info })?;
    if properties.get(&keys::DROP_SELF_MATCHES) {
        run.drop_self_matches();
    }
    // A record that lacks one of the run's topics was written for some other run.
    run.asked = record::topics_asked(path)?.filter(|asked| {
        let asked: HashSet<&str> = asked.iter().map(String::as_str).collect();
        run.topics().all(|(id, _)| asked.contains(id))
    });
    Ok(run)
}

/// Judges runs on one set of topics, down to `depth`. Those that have no record are taken to have been asked what the others were.
pub(crate) fn judge_together(
    paths: &[PathBuf],
    qrels: &Qrels,
    properties: &Properties,
    depth: usize,
) -> Result<Vec<Evaluation>> {
    let records = paths.iter().map(|path| record::topics_asked(path)).collect::<Result<Vec<_>>>()?;
    let shared: Option<Vec<String>> =
        records.iter().any(Option::is_some).then(|| records.into_iter().flatten().flatten().collect());
    let judge = |path: &PathBuf| {
        let run = read_run(path, properties)?.cut_to(depth);
        judge(&run, qrels, run.asked.as_deref().or(shared.as_deref()))
    };
    paths.iter().map(judge).collect()
}

/// Writes a run's `.eval`, with Terrier's measures and then `extra`. One that is already there is kept unless `force` is set.
pub(crate) fn write_eval(
    run: &Path,
    evaluation: &Evaluation,
    extra: &[Measure],
    per_topic: bool,
    force: bool,
) -> Result<()> {
    let mut columns = terrier_columns();
    for measure in extra {
        // No name comes twice, and one that was asked for has the value that was printed.
        let is_namesake =
            |known: &&mut TrecColumn| matches!(known, TrecColumn::Measure(known) if known.name() == measure.name());
        match columns.iter_mut().find(is_namesake) {
            Some(known) => *known = TrecColumn::Measure(measure.clone()),
            None => columns.push(TrecColumn::Measure(measure.clone())),
        }
    }
    let eval = eval_path(run);
    let report = evaluation.report(&columns, Style { per_topic, summary: true, name_width: 0 });
    match fs::read(&eval) {
        Ok(kept) if kept == report.as_bytes() => {}
        Ok(kept) if !force && !per_topic && kept.ends_with(report.as_bytes()) => {}
        Ok(_) if !force => {
            log::warn!("{} is kept, though it differs from this evaluation; add -f to replace it", eval.display())
        }
        _ => write_atomically(&eval, report.as_bytes())?,
    }
    Ok(())
}
