//! What `preset=anserini` means for a build. Models and stages ask for the preset themselves.

use crate::analysis::Splitting;
use crate::config::{Preset, Properties, keys};
use crate::error::{Error, Result};
use crate::schema::Schema;

/// How `stopwords.filename` names Lucene's list.
pub(super) const LUCENE_STOP_LIST: &str = "resource:/stopwords-lucene.txt";

#[rustfmt::skip]
const ANSERINI: [(&str, &str); 7] = [
    (keys::TOKENISER.name, "StandardTokeniser"),
    (keys::LOWERCASE.name, "true"),
    (keys::TERM_FILTERS.name, "EnglishPossessive,Stopwords,PorterStemmer"),
    (keys::STOPWORDS.name, LUCENE_STOP_LIST),
    (keys::NEWS_TAGS.name, "true"),
    (keys::FILE_DOCNO.name, "stem"),
    // Lucene's N counts only the documents that have terms.
    (keys::IGNORE_EMPTY.name, "true"),
];

/// Sets what the preset stands for, apart from what has been set in as direct a way as it was.
pub(super) fn apply_preset(properties: &mut Properties) -> Result<()> {
    let Some(origin) = properties.origin(&keys::PRESET).filter(|_| properties.get(&keys::PRESET) == Preset::Anserini)
    else {
        return Ok(());
    };
    for (name, value) in ANSERINI {
        // The preset may be a control, which these must not be.
        let origin = origin.min(crate::config::Origin::Argument);
        if properties.origin_of(name) < Some(origin) {
            properties.set(name, value, origin)?;
        }
    }
    Ok(())
}

/// Fails if the preset would give Anserini's scores to other terms than Anserini's, which no paper's numbers come from.
pub(super) fn check_preset(properties: &Properties, schema: &Schema) -> Result<()> {
    let is_fit = matches!(schema.analysis.tokeniser.splitting, Splitting::Standard | Splitting::Whitespace);
    if is_fit || properties.get(&keys::PRESET) != Preset::Anserini {
        return Ok(());
    }
    Err(Error::invalid(
        "preset is anserini, but the index was not built with it; build another that is, or for its model alone name AnseriniBM25 or AnseriniQL",
    ))
}
