//! Evaluates run files, and writes a `.eval` beside each.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::record;
use crate::config::{Home, keys};
use crate::error::{Error, Result};
use crate::eval::{Evaluation, Qrels, Run};
use crate::store::write_atomically;

fn without_compression(path: &Path) -> PathBuf {
    let compressed = |ending: &std::ffi::OsStr| {
        ["gz", "bgz", "bz2", "xz", "zst", "z"].iter().any(|known| ending.eq_ignore_ascii_case(known))
    };
    if path.extension().is_some_and(compressed) { path.with_extension("") } else { path.into() }
}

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
pub fn run_files(home: &Home) -> Result<Vec<PathBuf>> {
    let (folder, suffix) = (home.results(), home.properties.get(&keys::RUN_SUFFIX));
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

/// Evaluates one run and writes its `.eval`. One that is already there is kept unless `force` is set.
pub fn evaluate_run(path: &Path, qrels: &Qrels, per_topic: bool, force: bool) -> Result<Evaluation> {
    let run = Run::read(path)?;
    // A record that lacks one of the run's topics was written for some other run.
    let asked = record::topics_asked(path)?.filter(|asked| {
        let asked: HashSet<&str> = asked.iter().map(String::as_str).collect();
        run.topics().all(|(id, _)| asked.contains(id))
    });
    let evaluation = Evaluation::new(&run, qrels, asked.as_deref())?;
    let (name, Evaluation { missing, unasked, .. }) = (path.display(), &evaluation);
    match (*missing, &asked) {
        (0, _) => {}
        (_, Some(_)) => log::warn!("{name}: {missing} judged topic(s) retrieved nothing, and count as zero"),
        (_, None) => log::warn!("{name}: {missing} judged topic(s) are missing from the run, and count as zero"),
    }
    if *unasked > 0 {
        log::info!("{name}: {unasked} judged topic(s) were never asked, and are left out");
    }
    let (eval, report) = (eval_path(path), evaluation.report(per_topic));
    match fs::read(&eval) {
        Ok(kept) if kept == report.as_bytes() => {}
        Ok(kept) if !force && !per_topic && kept.ends_with(report.as_bytes()) => {}
        Ok(_) if !force => {
            log::warn!("{} is kept, though it differs from this evaluation; add -f to replace it", eval.display())
        }
        _ => write_atomically(&eval, report.as_bytes())?,
    }
    Ok(evaluation)
}
