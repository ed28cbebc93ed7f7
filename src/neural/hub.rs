//! Fetches a model's files from Hugging Face. They are few and their names are known, so nothing is listed.

use std::fs;
use std::path::Path;
use std::time::Duration;

use indicatif::ProgressBar;
use reqwest::StatusCode;
use reqwest::blocking::Client;

use super::folder::{
    CONFIG, EXTERNAL_DATA, SENTENCE_FILES, TOKENISER, TOKENISER_CONFIG, WEIGHTS, is_hub_name, needs_export, read_json,
};
use crate::error::{Error, IoContext, Result};
use crate::store::AtomicFile;

/// How long the hub may stay silent.
const PATIENCE: Duration = Duration::from_secs(300);

struct Fetcher<'a> {
    client: Client,
    folder: &'a Path,
}

impl Fetcher<'_> {
    /// Returns false if the model has no such file, or none that this user may read.
    fn fetch(&self, model: &str, file: &str) -> Result<bool> {
        let endpoint = std::env::var("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
        let url = format!("{}/{model}/resolve/main/{file}", endpoint.trim_end_matches('/'));
        let failed = |cause: reqwest::Error| {
            Error::invalid(format!(
                "cannot fetch {file} of {model} ({cause}); try again, or name a folder that has the model"
            ))
        };
        let mut request = self.client.get(&url);
        if let Ok(token) = std::env::var("HF_TOKEN") {
            request = request.bearer_auth(token);
        }
        let response = request.send().map_err(failed)?;
        if [StatusCode::NOT_FOUND, StatusCode::UNAUTHORIZED, StatusCode::FORBIDDEN].contains(&response.status()) {
            return Ok(false);
        }
        let response = response.error_for_status().map_err(failed)?;
        let bar = ProgressBar::new(response.content_length().unwrap_or(0));
        let mut out = AtomicFile::create(&self.folder.join(file))?;
        out.write_from(bar.wrap_read(response), Path::new(&url))?;
        bar.finish_and_clear();
        out.sync()?;
        out.commit().map(|()| true)
    }

    /// Returns whether it has any.
    fn fetch_sentence_files(&self, model: &str) -> Result<bool> {
        let found = SENTENCE_FILES.iter().map(|file| self.fetch(model, file)).collect::<Result<Vec<_>>>()?;
        Ok(found.contains(&true))
    }

    fn fetch_model(&self, model: &str) -> Result<()> {
        if !self.fetch(model, CONFIG)? || !self.fetch(model, TOKENISER)? {
            return Err(Error::invalid(format!(
                "{model} is no folder, and no model on Hugging Face with a {TOKENISER}; check the name, or set HF_TOKEN if it is private"
            )));
        }
        self.fetch(model, TOKENISER_CONFIG)?;
        // An export to ONNX often lacks the files that say how to pool, and names the model that has them.
        if !self.fetch_sentence_files(model)?
            && let Some(source) = read_json(&self.folder.join(CONFIG))?["_name_or_path"].as_str()
            && is_hub_name(source)
            && source.rsplit('/').next() == model.rsplit('/').next()
        {
            self.fetch_sentence_files(source)?;
        }
        for weights in WEIGHTS {
            if self.fetch(model, weights)? {
                return self.fetch(model, &format!("{weights}{EXTERNAL_DATA}")).map(drop);
            }
        }
        Err(needs_export(model))
    }
}

/// Makes `folder`, whole or not at all.
pub(super) fn download(model: &str, folder: &Path) -> Result<()> {
    if std::env::var("HF_HUB_OFFLINE").is_ok_and(|value| !["", "0"].contains(&&*value)) {
        return Err(Error::invalid(format!(
            "{model} has not been fetched, and HF_HUB_OFFLINE is set; unset it, or name a folder"
        )));
    }
    log::info!("fetching {model} into {}", folder.display());
    let parent = folder.parent().unwrap_or(folder);
    fs::create_dir_all(parent).failed_to("create", parent)?;
    let partial = tempfile::tempdir_in(parent).failed_to("create", parent)?;
    // A blocking client must not be on a thread of the server's runtime.
    let fetch = || {
        let client = Client::builder().timeout(PATIENCE).build().map_err(|cause| Error::invalid(cause.to_string()))?;
        Fetcher { client, folder: partial.path() }.fetch_model(model)
    };
    std::thread::scope(|scope| scope.spawn(fetch).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
    match fs::rename(partial.path(), folder) {
        // Another process was quicker.
        Err(_) if folder.is_dir() => Ok(()),
        outcome => outcome.failed_to("create", folder),
    }
}
