//! `quickstart`: the real commands, run on the embedded sample collection.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use clap::Args;

use super::Context;
use crate::analysis::BUILT_IN_STOPWORDS;
use crate::error::{Error, IoContext, Result};
use crate::index::{Index, Location};
use crate::store::write_atomically;

macro_rules! embedded {
    ($($path:literal),*) => { &[$(($path, include_str!(concat!("../../", $path)))),*] };
}

const SAMPLE: &[(&str, &str)] = embedded![
    "share/sample/README.md",
    "share/sample/collection/part-1.trec",
    "share/sample/collection/part-2.trec",
    "share/sample/collection/part-3.trec",
    "share/sample/collection/part-4.trec",
    "share/sample/experiment.properties",
    "share/sample/topics.trec",
    "share/sample/qrels"
];
/// Marks a folder as ours to use again.
const MARKER: &str = ".quickstart";

#[derive(Args)]
pub(super) struct Quickstart {
    /// The new home, which must be empty or made by an earlier quickstart
    #[arg(default_value = "quickstart")]
    dir: PathBuf,
}

/// Echoes a command, then runs it in `home`. What it prints goes to `out`.
fn step(home: &Path, arguments: &str, out: impl Into<Stdio>) -> Result<()> {
    log::info!("\n$ patterdale {arguments}");
    let mut command = crate::program::command()?;
    command.args(arguments.split(' ')).current_dir(home).env_remove("TERRIER_HOME").env_remove("TERRIER_ETC");
    let status = command.stdout(out).status().failed_to("run", "patterdale")?;
    if status.success() { Ok(()) } else { Err(Error::invalid(format!("`patterdale {arguments}` failed"))) }
}

impl Quickstart {
    pub(super) fn run(self, context: &mut Context) -> Result<()> {
        let home = &self.dir;
        let is_used = fs::read_dir(home).is_ok_and(|mut entries| entries.next().is_some());
        let index = Index::open_at(&Location::new(home.join("var/index"), "data")?).ok();
        let documents: usize = SAMPLE.iter().map(|(_, text)| text.matches("<DOCNO>").count()).sum();
        let is_repurposed = index.as_ref().is_some_and(|index| index.documents() != documents as u64);
        if is_used && (is_repurposed || !home.join(MARKER).exists()) {
            return Err(Error::in_file(
                home,
                "this folder holds other work; name a new one, as in `patterdale quickstart demo`",
            ));
        }
        for (name, text) in SAMPLE.iter().chain(&[("share/stopword-list.txt", BUILT_IN_STOPWORDS), (MARKER, "")]) {
            if !home.join(name).exists() {
                write_atomically(&home.join(name), text.as_bytes())?;
            }
        }
        log::info!("$ cd {}", home.display());
        let indexing = if index.is_some() { "batchindexing --overwrite" } else { "batchindexing" };
        let retrieval = "batchretrieval -w BM25 -t share/sample/topics.trec -o BM25.res";
        for arguments in
            ["trec_setup share/sample/collection", indexing, retrieval, "batchevaluate -q share/sample/qrels BM25.res"]
        {
            step(home, arguments, std::io::stderr())?;
        }
        step(home, "experiment share/sample/experiment.properties -o var/experiment", Stdio::inherit())?;
        context.out.line(
            "\nThe sample is a demonstration with model-labelled judgments: it does not show which model is better.",
        )
    }
}
