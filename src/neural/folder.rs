//! The folder that holds a model: the user's own, or one in the cache.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::error::{Error, IoContext, Result, Setting, excerpt, problem};
use crate::store::{digest, digest_file, files};

pub(super) const CONFIG: &str = "config.json";
pub(super) const TOKENISER: &str = "tokenizer.json";
pub(super) const TOKENISER_CONFIG: &str = "tokenizer_config.json";
/// What sentence-transformers saves: its modules, its pooling, its length and its prompts.
pub(super) const SENTENCE_FILES: [&str; 4] =
    ["modules.json", "1_Pooling/config.json", "sentence_bert_config.json", "config_sentence_transformers.json"];
pub(super) const WEIGHTS: [&str; 2] = ["onnx/model.onnx", "model.onnx"];
/// A large model's tensors are in a file whose name has this added.
pub(super) const EXTERNAL_DATA: &str = "_data";

/// A model that is not on this machine is fetched only if the user has named it, and not if an index has.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fetching {
    IfMissing,
    Never,
}

pub(crate) struct ModelFolder {
    /// What finds it again from anywhere: its name on the hub, or its absolute path.
    pub(crate) name: String,
    path: PathBuf,
    pub(super) weights: PathBuf,
}

/// `owner/name`.
pub(super) fn is_hub_name(name: &str) -> bool {
    let is_word = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_alphanumeric())
            && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    name.split_once('/').is_some_and(|(owner, own)| is_word(owner) && is_word(own))
}

pub(super) fn needs_export(model: &str) -> Error {
    Error::invalid(format!(
        "{model} has no {}; export it to ONNX with Optimum or sentence-transformers, and name that folder",
        WEIGHTS.join(" or ")
    ))
}

/// Null if there is no such file.
pub(super) fn read_json(path: &Path) -> Result<Value> {
    let Some(bytes) = files::if_present(files::read(path)).failed_to("read", path)? else { return Ok(Value::Null) };
    serde_json::from_slice(&bytes)
        .map_err(|cause| Error::at(path, cause.line() as u64, "this is not JSON; fetch the model again"))
}

fn in_cache(name: &str, download: Fetching) -> Result<PathBuf> {
    let folder = files::cache_folder()?.join("models").join(name);
    if folder.is_dir() {
        return Ok(folder);
    }
    if download == Fetching::Never {
        let fact = format!("the index's encoder {name} is not on this machine; to fetch it, name it once with ");
        return Err(Error::invalid(problem![fact, Setting::Encoder]));
    }
    #[cfg(feature = "neural")]
    super::hub::download(name, &folder)?;
    Ok(folder)
}

impl ModelFolder {
    pub(crate) fn find(name: &str, download: Fetching) -> Result<Self> {
        super::network::check_runtime()?;
        let (name, path) = if Path::new(name).is_dir() {
            let path = std::fs::canonicalize(name).failed_to("open", Path::new(name))?;
            (path.to_string_lossy().into_owned(), path)
        } else if is_hub_name(name) {
            (name.into(), in_cache(name, download)?)
        } else if download == Fetching::Never {
            let fact = format!("the index's encoder is no longer in {name}; name its folder with ");
            return Err(Error::invalid(problem![fact, Setting::Encoder]));
        } else {
            return Err(Error::invalid(format!(
                "there is no folder {}; name one that has a model, or OWNER/NAME on Hugging Face",
                excerpt(name)
            )));
        };
        let weights = WEIGHTS.iter().map(|file| path.join(file)).find(|file| file.is_file());
        Ok(Self { weights: weights.ok_or_else(|| needs_export(&name))?, name, path })
    }

    pub(super) fn tokeniser(&self) -> PathBuf {
        self.path.join(TOKENISER)
    }

    pub(super) fn json(&self, file: &str) -> Result<Value> {
        read_json(&self.path.join(file))
    }

    fn decisive_files(&self) -> Vec<PathBuf> {
        let mut external = self.weights.clone().into_os_string();
        external.push(EXTERNAL_DATA);
        let external = Some(PathBuf::from(external)).filter(|file| file.exists());
        [self.weights.clone(), self.tokeniser()].into_iter().chain(external).collect()
    }

    /// A digest of its weights and its tokeniser.
    pub(crate) fn digest(&self) -> Result<String> {
        let parts = self.decisive_files().iter().map(|file| digest_file(file)).collect::<Result<Vec<_>>>()?;
        Ok(digest(parts.concat().as_bytes()))
    }

    /// It changes when those files do, and is quicker to get than the digest.
    pub(super) fn stamp(&self) -> String {
        format!(
            "{:?}",
            Vec::from_iter(self.decisive_files().iter().map(|file| (file, files::size_and_time(file).ok())))
        )
    }

    /// The most tokens that it can read, if its files say.
    pub(super) fn longest_input(&self) -> Result<Option<usize>> {
        // Where there is no limit, a huge float is written.
        let of_tokeniser = self.json(TOKENISER_CONFIG)?["model_max_length"].as_u64();
        let of_network = self.json(CONFIG)?["max_position_embeddings"].as_u64();
        Ok(of_tokeniser.into_iter().chain(of_network).min().map(|length| length as usize))
    }

    /// The length that is asked for, or else the most.
    pub(super) fn input_length(&self, asked: Option<usize>) -> Result<usize> {
        const USUAL: usize = 512;
        const LEAST: usize = 4;
        let longest = self.longest_input()?;
        let length = asked.or(longest).unwrap_or(USUAL);
        let longest = longest.unwrap_or(length.max(USUAL));
        if !(LEAST..=longest).contains(&length) {
            return Err(Error::invalid(format!(
                "{} reads from {LEAST} to {longest} tokens, not {length}; ask for such a length",
                self.name
            )));
        }
        Ok(length)
    }
}
