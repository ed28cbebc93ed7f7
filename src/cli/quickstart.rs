//! `quickstart`: the real commands, run on the embedded sample collection.

use std::fs;
use std::io::{self, IsTerminal};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use clap::{Args, Parser};

use super::{Cli, Context};
use crate::analysis::BUILT_IN_STOPWORDS;
use crate::config::keys;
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
/// Phrases need positions, and the search page shows titles and text.
const INDEXING: &str = "batchindexing --blocks --store-text -Dindexer.meta.forward.keys=title";
const SERVING: &str = "serve -w BM25 -t share/sample/topics.trec -q share/sample/qrels";

#[derive(Args)]
pub(super) struct Quickstart {
    /// The folder to work in. It must be new, empty, or from an earlier quickstart
    #[arg(default_value = "quickstart")]
    dir: PathBuf,
    /// End by serving the search page [default: only if the output is a terminal]
    #[arg(long)]
    serve: bool,
    /// Do not serve the search page
    #[arg(long, conflicts_with = "serve")]
    no_serve: bool,
    /// The search page's port. If it is busy, a free one is taken
    #[arg(long, value_name = "N", default_value_t = 8080, conflicts_with = "no_serve")]
    port: u16,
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
        let indexing = if index.is_some() { &format!("{INDEXING} --overwrite") } else { INDEXING };
        let retrieval = "batchretrieval -w BM25 -t share/sample/topics.trec -o BM25.res";
        for arguments in
            ["trec_setup share/sample/collection", indexing, retrieval, "batchevaluate -q share/sample/qrels BM25.res"]
        {
            step(home, arguments, io::stderr())?;
        }
        step(home, "experiment share/sample/experiment.properties -o ./var/experiment", Stdio::inherit())?;
        context.out.line(
            "\nThe sample is a demonstration with model-labelled judgments: it does not show which model is better.",
        )?;
        if self.serve || io::stdout().is_terminal() && !self.no_serve {
            context.out.flush()?;
            return self.serve_page(context);
        }
        context.out.line(format_args!("To search it in a browser, run this in {}:", home.display()))?;
        context.out.line(format_args!("    patterdale {SERVING}"))
    }

    /// It serves in this process, so that no server is left behind when this one is stopped.
    fn serve_page(&self, context: &mut Context) -> Result<()> {
        let mut port = self.port;
        if TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_err() {
            log::info!("\nPort {port} is busy, so the search page takes a free one.");
            port = 0;
        }
        let arguments = format!("patterdale {SERVING} --port {port}");
        log::info!("\n$ {arguments}");
        std::env::set_current_dir(&self.dir).failed_to("open", &self.dir)?;
        // As for the other steps, the environment must not name another home.
        context.definitions = vec![(keys::HOME.name.into(), ".".into()), (keys::ETC.name.into(), "etc".into())];
        Cli::parse_from(arguments.split(' ')).command.run(context)
    }
}
