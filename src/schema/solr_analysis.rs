//! The `<analyzer>` of one of Solr's field types, as an analysis of ours. What has no equal here is refused by name.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use crate::analysis::{Analysis, Analyzer, LUCENE_STOPWORDS, Splitting};
use crate::document::catalog::{SavedAnalysis, ValueKind};
use crate::document::fields::FieldType;
use crate::error::excerpt;
use crate::input::read_text;
use crate::input::xml_tree::Element;

/// They change no match and no score.
const IDLE_FILTERS: [&str; 4] = ["standard", "removeduplicates", "flattengraph", "reversedwildcard"];

/// Solr's name for each, and ours.
const PLAIN_FILTERS: [(&str, &str); 3] =
    [("englishpossessive", "EnglishPossessive"), ("porterstem", "PorterStemmer"), ("asciifolding", "RemoveDiacritics")];

/// One side of a type: for indexing, or for queries.
#[derive(PartialEq)]
struct SolrChain {
    analysis: Analysis,
    synonyms: BTreeMap<String, Vec<String>>,
}

/// `solr.LowerCaseFilterFactory` and `lowercase` are the same.
fn short_name(step: &Element) -> String {
    let Some(class) = step.attribute("class") else { return step.attribute("name").unwrap_or("").to_lowercase() };
    let name = class.rsplit('.').next().unwrap_or(class).trim_end_matches("Factory");
    ["TokenFilter", "Filter", "Tokenizer"]
        .iter()
        .find_map(|kind| name.strip_suffix(kind))
        .unwrap_or(name)
        .to_lowercase()
}

fn refusal(step: &Element, reason: &str) -> String {
    let name = step.attribute("class").or(step.attribute("name")).unwrap_or("");
    format!("the {} {} {reason}", step.name, excerpt(name))
}

fn allow(step: &Element, attributes: &[&str]) -> Result<(), String> {
    step.allow_only(&[&["class", "name", "luceneMatchVersion"], attributes].concat())
}

/// The lines of the files that an attribute names, without comments.
fn lines_of(folder: &Path, names: &str) -> Result<Vec<String>, String> {
    let mut lines = Vec::new();
    for name in names.split(',').map(str::trim) {
        if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Err(format!("the file {} is not in the schema's folder; move it there", excerpt(name)));
        }
        let text = read_text(&folder.join(name), encoding_rs::UTF_8).map_err(|error| error.to_string())?;
        lines.extend(
            text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#')).map(String::from),
        );
    }
    Ok(lines)
}

impl SolrChain {
    fn read(analyzer: &Element, folder: &Path) -> Result<Self, String> {
        let mut chain = Self { analysis: Analysis::ready_made(), synonyms: BTreeMap::new() };
        if let Some(class) = analyzer.attribute("class") {
            return chain.named(class).ok_or_else(|| refusal(analyzer, "is not supported"));
        }
        let lowers = analyzer.children.iter().any(|step| short_name(step) == "lowercase");
        chain.analysis.tokeniser.lowercase = lowers;
        let mut is_lowered = false;
        for step in &analyzer.children {
            let name = short_name(step);
            let ignores_case = step.attribute("ignoreCase") == Some("true");
            // Tokens are put in lower case as they are found, so nothing before that step may tell the cases apart.
            let sees_other_case = if lowers { !is_lowered && !ignores_case } else { ignores_case };
            match (&*step.name, &*name) {
                ("tokenizer", _) => chain.set_tokeniser(step, &name)?,
                ("filter", "lowercase") => is_lowered = true,
                ("filter", idle) if IDLE_FILTERS.contains(&idle) => {}
                ("filter", "stop" | "synonym" | "synonymgraph" | "keywordmarker" | "porterstem" | "snowballporter")
                    if sees_other_case =>
                {
                    return Err(refusal(
                        step,
                        "is supported only after a lowercase filter, or with ignoreCase before one",
                    ));
                }
                ("filter", _) => chain.add_filter(step, &name, folder)?,
                _ => return Err(refusal(step, "is not supported")),
            }
        }
        Ok(chain)
    }

    /// One of Lucene's own analysers.
    fn named(mut self, class: &str) -> Option<Self> {
        let tokeniser = &mut self.analysis.tokeniser;
        match class.rsplit('.').next()? {
            "WhitespaceAnalyzer" => return Some(self),
            "StandardAnalyzer" => {}
            "EnglishAnalyzer" => {
                self.analysis.term_filters =
                    ["EnglishPossessive", "Stopwords", "PorterStemmer"].map(String::from).into()
            }
            _ => return None,
        }
        tokeniser.splitting = Splitting::Standard;
        tokeniser.lowercase = true;
        if self.analysis.has_stop_filter() {
            self.analysis = self.analysis.with_stop_list(LUCENE_STOPWORDS);
        }
        Some(self)
    }

    fn set_tokeniser(&mut self, step: &Element, name: &str) -> Result<(), String> {
        allow(step, &[])?;
        self.analysis.tokeniser.splitting = match name {
            "standard" => Splitting::Standard,
            "whitespace" => Splitting::Whitespace,
            "keyword" => Splitting::Identity,
            _ => return Err(refusal(step, "is not supported")),
        };
        Ok(())
    }

    fn add_filter(&mut self, step: &Element, name: &str, folder: &Path) -> Result<(), String> {
        let words_in = |attribute| step.attribute(attribute).map(|names| lines_of(folder, names)).transpose();
        match name {
            "stop" => {
                allow(step, &["words", "ignoreCase", "format", "enablePositionIncrements"])?;
                let mut words = words_in("words")?.unwrap_or_else(|| vec![LUCENE_STOPWORDS.into()]);
                if step.attribute("format") == Some("snowball") {
                    let listed = |line: &String| line.split('|').next().unwrap_or("").replace([' ', '\t'], "\n");
                    words = words.iter().map(listed).collect();
                }
                words.append(&mut self.analysis.stopwords);
                self.analysis = self.analysis.clone().with_stop_list(&words.join("\n"));
                if !self.analysis.stopwords.is_empty() {
                    self.analysis.term_filters.push("Stopwords".into());
                }
            }
            "keywordmarker" => {
                allow(step, &["protected", "ignoreCase"])?;
                let tokeniser = self.analysis.tokeniser;
                self.analysis
                    .skip
                    .extend(words_in("protected")?.iter().flatten().map(|word| tokeniser.normalise(word)));
            }
            "synonym" | "synonymgraph" => {
                allow(step, &["synonyms", "ignoreCase", "expand"])?;
                for rule in words_in("synonyms")?.unwrap_or_default() {
                    self.add_synonyms(&rule, step.attribute("expand") != Some("false"));
                }
                let is_stop = |filter: &String| filter == "Stopwords";
                if !self.synonyms.is_empty() && !self.analysis.term_filters.iter().all(is_stop) {
                    return Err(refusal(step, "is supported only before stemming"));
                }
            }
            "snowballporter" => {
                allow(step, &["language"])?;
                let stemmer = format!("{}Stemmer", step.attribute("language").unwrap_or("English"));
                self.analysis.term_filters.push(stemmer);
                Analyzer::new(self.analysis.clone())
                    .map_err(|_| refusal(step, "is not supported for this language"))?;
            }
            _ => {
                let known = PLAIN_FILTERS.iter().find(|(solrs, _)| *solrs == name);
                let (_, ours) = known.ok_or_else(|| refusal(step, "is not supported"))?;
                if step.attribute("preserveOriginal") != Some("false") {
                    allow(step, &[])?;
                }
                self.analysis.term_filters.push(ours.to_string());
            }
        }
        Ok(())
    }

    /// `a, b` makes them equal, and `a => b` replaces one with the other.
    fn add_synonyms(&mut self, rule: &str, expands: bool) {
        let tokeniser = self.analysis.tokeniser;
        let side = |text: &str| Vec::from_iter(text.split(',').map(|phrase| tokeniser.normalise(phrase.trim())));
        let (sources, mut targets) =
            rule.split_once("=>").map_or_else(|| (side(rule), side(rule)), |(from, to)| (side(from), side(to)));
        if !expands && !rule.contains("=>") {
            targets.truncate(1);
        }
        let has_phrase = |words: &[String]| words.iter().any(|word| word.contains(char::is_whitespace));
        for source in sources {
            let first = source.split_whitespace().next().unwrap_or_default().to_owned();
            let is_refused =
                has_phrase(&targets) || first != source || self.synonyms.get(&first).is_some_and(Vec::is_empty);
            let own = self.synonyms.entry(first).or_default();
            own.extend_from_slice(&targets);
            own.sort_unstable();
            own.dedup();
            if is_refused {
                own.clear();
            }
        }
    }
}

/// What the values of a `solr.TextField` are, or why they cannot be indexed. Its files are in `folder`.
pub(super) fn text_kind(field_type: &Element, folder: &Path) -> Result<ValueKind, String> {
    let side = |wanted: &str| {
        let analyzers = || field_type.children.iter().filter(|child| child.name == "analyzer");
        let own = analyzers().find(|analyzer| analyzer.attribute("type") == Some(wanted));
        let own =
            own.or_else(|| analyzers().find(|analyzer| analyzer.attribute("type").is_none_or(|side| side == "index")));
        SolrChain::read(own.ok_or("it has no analyzer")?, folder)
    };
    let (indexing, querying) = (side("index")?, side("query")?);
    if !indexing.synonyms.is_empty() {
        return Err(r#"a synonym filter is supported only in <analyzer type="query">"#.into());
    } else if indexing.analysis != querying.analysis {
        return Err("its analyzers for indexing and for queries differ in more than synonyms".into());
    } else if field_type.attribute("autoGeneratePhraseQueries") == Some("true") {
        return Err("autoGeneratePhraseQueries is not supported".into());
    }
    let SolrChain { analysis, synonyms } = querying;
    if analysis.tokeniser.splitting == Splitting::Identity {
        if !analysis.term_filters.is_empty() || !synonyms.is_empty() {
            return Err("after the keyword tokenizer, only the lowercase filter is supported".into());
        }
        return Ok(ValueKind::Plain(if analysis.tokeniser.lowercase {
            FieldType::Lowercase
        } else {
            FieldType::Exact
        }));
    }
    let gap = field_type.attribute("positionIncrementGap").map_or(Ok(0), str::parse::<u16>);
    let gap = gap.map_err(|_| "positionIncrementGap must be a whole number below 65536")?.into();
    SavedAnalysis { analysis, synonyms, gap }.try_into().map(ValueKind::Text).map_err(|error| error.to_string())
}
