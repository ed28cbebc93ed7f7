//! All that decides an encoder's vectors. An index records it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::folder::{CONFIG, SENTENCE_FILES};
use super::{Encoder, Fetching, ModelFolder, first_words};
use crate::error::{Error, Result, Setting, problem};

/// How the vectors of a text's tokens become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Pooling {
    Mean,
    First,
    Last,
}

pub(crate) const POOLINGS: [(&str, Pooling); 3] =
    [("mean", Pooling::Mean), ("cls", Pooling::First), ("last", Pooling::Last)];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct EncoderSettings {
    /// Its name on the hub, or its folder.
    pub(crate) model: String,
    pub(crate) digest: String,
    pub(crate) pooling: Pooling,
    pub(crate) normalises: bool,
    /// The most tokens of a text that it reads.
    pub(crate) length: usize,
    pub(crate) query_prefix: String,
    pub(crate) document_prefix: String,
    pub(crate) lowercases: bool,
}

/// What a user has set, which comes before what the model's files say.
#[derive(Clone, Default)]
pub(crate) struct EncoderChoices {
    pub(crate) pooling: Option<Pooling>,
    pub(crate) normalises: Option<bool>,
    pub(crate) length: Option<usize>,
    pub(crate) query_prefix: Option<String>,
    pub(crate) document_prefix: Option<String>,
}

impl EncoderChoices {
    fn or(self, other: Self) -> Self {
        Self {
            pooling: self.pooling.or(other.pooling),
            normalises: self.normalises.or(other.normalises),
            length: self.length.or(other.length),
            query_prefix: self.query_prefix.or(other.query_prefix),
            document_prefix: self.document_prefix.or(other.document_prefix),
        }
    }

    /// What the authors of some common models ask for, and their files or exports leave out.
    fn published(name: &str) -> Self {
        let mean = Self { pooling: Some(Pooling::Mean), normalises: Some(true), ..Self::default() };
        match name.trim_end_matches('/').rsplit('/').next().unwrap_or(name).trim_start_matches("multilingual-") {
            "all-MiniLM-L6-v2" => Self { length: Some(256), ..mean },
            "e5-small" | "e5-base" | "e5-large" | "e5-small-v2" | "e5-base-v2" | "e5-large-v2" => {
                Self { query_prefix: Some("query: ".into()), document_prefix: Some("passage: ".into()), ..mean }
            }
            _ => Self::default(),
        }
    }

    /// What sentence-transformers would do.
    fn saved(folder: &ModelFolder, [modules, pooling, transformer, general]: &[Value; 4]) -> Result<Self> {
        let kinds =
            modules.as_array().into_iter().flatten().filter_map(|module| module["type"].as_str()?.rsplit('.').next());
        let kinds = Vec::from_iter(kinds);
        let lacked = kinds.iter().copied().find(|kind| !["Transformer", "Pooling", "Normalize"].contains(kind));
        if let Some(kind) = lacked.or((pooling["include_prompt"] == false).then_some("pooling without the prompt")) {
            let fact = format!(
                "{} has a step that is not run here ({kind}); encode with sentence-transformers, and give ",
                folder.name
            );
            return Err(Error::invalid(problem![fact, Setting::DocumentVectors]));
        }
        let flags = pooling.as_object().into_iter().flatten().filter(|(_, value)| **value == true);
        let modes =
            flags.filter_map(|(name, _)| name.strip_prefix("pooling_mode_")).chain(pooling["pooling_mode"].as_str());
        let prompt = |names: &[&str]| {
            names
                .iter()
                .find_map(|name| general["prompts"][name].as_str().filter(|text| !text.is_empty()))
                .map(String::from)
        };
        Ok(Self {
            pooling: match Vec::from_iter(modes)[..] {
                ["mean" | "mean_tokens"] => Some(Pooling::Mean),
                ["cls" | "cls_token"] => Some(Pooling::First),
                ["lasttoken"] => Some(Pooling::Last),
                _ => None,
            },
            normalises: (!kinds.is_empty()).then(|| kinds.contains(&"Normalize")),
            length: transformer["max_seq_length"].as_u64().map(|length| length as usize),
            query_prefix: prompt(&["query"]),
            document_prefix: prompt(&["document", "passage", "corpus"]),
        })
    }
}

/// An encoder that a user has named.
pub(crate) struct NamedEncoder {
    pub(crate) settings: EncoderSettings,
    pub(crate) dimensions: usize,
    /// Whether its files say that its vectors are compared by their cosine.
    pub(crate) wants_cosine: bool,
}

impl EncoderSettings {
    /// Fetches the model if need be, and tries it.
    pub(crate) fn named(name: &str, choices: EncoderChoices) -> Result<NamedEncoder> {
        let folder = ModelFolder::find(name, Fetching::IfMissing)?;
        let [modules, pooling, transformer, general] = SENTENCE_FILES.map(|file| folder.json(file));
        let files = [modules?, pooling?, transformer?, general?];
        let [_, _, transformer, general] = &files;
        let source = folder.json(CONFIG)?["_name_or_path"].as_str().map(EncoderChoices::published).unwrap_or_default();
        let choices =
            choices.or(EncoderChoices::saved(&folder, &files)?).or(EncoderChoices::published(name)).or(source);
        let unsaid = || {
            problem![
                format!("the files of {name} do not say how it pools; set "),
                Setting::Pooling,
                " to mean, cls or last"
            ]
        };
        let settings = Self {
            digest: folder.digest()?,
            pooling: choices.pooling.ok_or_else(|| Error::invalid(unsaid()))?,
            normalises: choices.normalises.unwrap_or(false),
            length: folder.input_length(choices.length)?,
            query_prefix: choices.query_prefix.unwrap_or_default(),
            document_prefix: choices.document_prefix.unwrap_or_default(),
            lowercases: transformer["do_lower_case"] == true,
            model: folder.name,
        };
        let dimensions = Encoder::load(&settings)?.query("a")?.len();
        Ok(NamedEncoder { settings, dimensions, wants_cosine: general["similarity_fn_name"] == "cosine" })
    }

    /// The same model, in a place that a user has named.
    pub(crate) fn found_at(&self, name: &str) -> Result<Self> {
        let moved = Self { model: ModelFolder::find(name, Fetching::IfMissing)?.name, ..self.clone() };
        Encoder::load(&moved).map(|_| moved)
    }

    fn text<'a>(&self, prefix: &str, texts: impl Iterator<Item = &'a str>) -> String {
        let text = prefix.to_owned() + &first_words(texts, self.length);
        if self.lowercases { text.to_lowercase() } else { text }
    }

    /// What the model reads of a document that has these pieces of text.
    pub(crate) fn document_text<'a>(&self, texts: impl Iterator<Item = &'a str>) -> String {
        self.text(&self.document_prefix, texts)
    }

    pub(super) fn query_text(&self, text: &str) -> String {
        self.text(&self.query_prefix, std::iter::once(text))
    }
}

impl std::fmt::Display for EncoderSettings {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let pooling = POOLINGS.iter().find(|(_, known)| *known == self.pooling).map_or("", |(name, _)| name);
        let scaled = if self.normalises { "normalised" } else { "not normalised" };
        write!(
            out,
            "{} (SHA-256 {:.12}), {pooling} pooling, {scaled}, {} tokens",
            self.model, self.digest, self.length
        )?;
        if !self.query_prefix.is_empty() || !self.document_prefix.is_empty() {
            write!(out, ", prefixes {:?} and {:?}", self.query_prefix, self.document_prefix)?;
        }
        Ok(())
    }
}
