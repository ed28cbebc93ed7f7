//! What `preset=anserini` and `language` mean for a build. Models and stages ask for the preset themselves.

use super::advice::SchemaProperty;
use crate::analysis::{Analysis, Language, Splitting};
use crate::config::{Origin, Preset, Properties, keys};
use crate::error::{Error, Result, Setting};
use crate::schema::{ANALYSIS_SETTINGS, Schema};

/// How `stopwords.filename` names Lucene's list.
pub(super) const LUCENE_STOP_LIST: &str = "resource:/stopwords-lucene.txt";

/// And a language's, with its code after this.
pub(super) const LANGUAGE_STOP_LISTS: &str = "resource:/stopwords/";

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
    ANSERINI.into_iter().try_for_each(|(name, value)| set_default(properties, name, value, origin))
}

fn set_default(properties: &mut Properties, name: &str, value: &str, origin: Origin) -> Result<()> {
    // What stands for it may be a control, which it must not be.
    let origin = origin.min(Origin::Argument);
    if properties.origin_of(name) < Some(origin) { properties.set(name, value, origin) } else { Ok(()) }
}

/// The same, for what the language stands for.
pub(super) fn apply_language(properties: &mut Properties) -> Result<()> {
    let name = properties.get(&keys::LANGUAGE);
    let Some(origin) = properties.origin(&keys::LANGUAGE).filter(|_| !name.is_empty()) else { return Ok(()) };
    let code = Language::named(&name)?.code;
    if properties.get(&keys::PRESET) == Preset::Anserini {
        let problem =
            "the preset anserini has only Anserini's analysis of English; leave out either it or the language";
        return if code == "en" { Ok(()) } else { Err(Error::invalid(problem)) };
    }
    let mut analysis = Analysis::of_language(code)?;
    if properties.get(&keys::KEEP_ALL_TOKENS) && properties.origin(&keys::STOPWORDS).is_none() {
        analysis.term_filters.retain(|name| name != "Stopwords");
        analysis.tokeniser = analysis.tokeniser.without_limits();
    } else if code != "en" {
        set_default(properties, keys::STOPWORDS.name, &format!("{LANGUAGE_STOP_LISTS}{code}"), origin)?;
    }
    let schema = Schema { analysis, ..Schema::default() };
    for setting in ANALYSIS_SETTINGS.into_iter().filter(|&setting| setting != Setting::UnfilteredWords) {
        let property = SchemaProperty::of(&schema, setting);
        set_default(properties, property.name, &property.value, origin)?;
    }
    // The usual properties file names it.
    if code != "en" && properties.get(&keys::TERM_FILTERS).iter().any(|filter| filter.ends_with("PorterStemmer")) {
        return Err(Error::invalid(format!(
            "the language is {code}, but termpipelines has a stemmer for English; remove one of the two"
        )));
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
