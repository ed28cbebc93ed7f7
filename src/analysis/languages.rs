//! The analysis that suits each language.

use super::term_filter::STOPWORDS;
use super::{Analysis, Analyzer, BUILT_IN_STOPWORDS, Normalisation, Tokeniser};
use crate::error::{Error, Result, excerpt};

/// It has room for compounds, and for every number.
const MAX_LENGTH: usize = 64;

pub(crate) struct Language {
    pub(crate) name: &'static str,
    /// That of ISO 639-1.
    pub(crate) code: &'static str,
    other_codes: &'static str,
}

const fn language(name: &'static str, code: &'static str, other_codes: &'static str) -> Language {
    Language { name, code, other_codes }
}

pub(crate) const LANGUAGES: &[Language] = &[
    language("Arabic", "ar", "ara"),
    language("Armenian", "hy", "hye arm"),
    language("Azerbaijani", "az", "aze"),
    language("Basque", "eu", "eus baq"),
    language("Bengali", "bn", "ben"),
    language("Catalan", "ca", "cat"),
    language("Chinese", "zh", "zho chi cmn"),
    language("Czech", "cs", "ces cze"),
    language("Danish", "da", "dan"),
    language("Dutch", "nl", "nld dut"),
    language("English", "en", "eng"),
    language("Esperanto", "eo", "epo"),
    language("Estonian", "et", "est"),
    language("Finnish", "fi", "fin"),
    language("French", "fr", "fra fre"),
    language("German", "de", "deu ger"),
    language("Greek", "el", "ell gre"),
    language("Hindi", "hi", "hin"),
    language("Hungarian", "hu", "hun"),
    language("Indonesian", "id", "ind"),
    language("Irish", "ga", "gle"),
    language("Italian", "it", "ita"),
    language("Japanese", "ja", "jpn"),
    language("Korean", "ko", "kor"),
    language("Lithuanian", "lt", "lit"),
    language("Nepali", "ne", "nep"),
    language("Norwegian", "no", "nor nb nob nn nno"),
    language("Persian", "fa", "fas per farsi"),
    language("Polish", "pl", "pol"),
    language("Portuguese", "pt", "por"),
    language("Romanian", "ro", "ron rum"),
    language("Russian", "ru", "rus"),
    language("Serbian", "sr", "srp"),
    language("Sesotho", "st", "sot"),
    language("Spanish", "es", "spa"),
    language("Swedish", "sv", "swe"),
    language("Tamil", "ta", "tam"),
    language("Thai", "th", "tha"),
    language("Turkish", "tr", "tur"),
    language("Ukrainian", "uk", "ukr"),
    language("Vietnamese", "vi", "vie"),
    language("Yiddish", "yi", "yid"),
];

impl Language {
    /// A region or a script after the code, as in `pt-BR`, makes no difference.
    pub(crate) fn named(typed: &str) -> Result<&'static Self> {
        let wanted = typed.trim().split(['-', '_']).next().unwrap_or_default();
        let has_name = |own: &&Self| {
            own.other_codes.split(' ').chain([own.code, own.name]).any(|name| name.eq_ignore_ascii_case(wanted))
        };
        LANGUAGES.iter().find(has_name).ok_or_else(|| {
            let known = Vec::from_iter(LANGUAGES.iter().map(|own| format!("{} ({})", own.code, own.name)));
            Error::invalid(format!(
                "there is no language '{}'; the known ones are {}",
                excerpt(typed),
                known.join(", ")
            ))
        })
    }

    pub(super) fn snowball(&self) -> Option<frostem::Algorithm> {
        frostem::Algorithm::from_name(self.name).ok()
    }

    /// The filter that comes before stop words.
    fn normaliser(&self) -> Option<String> {
        match self.code {
            "ar" | "fa" | "hi" | "ro" => Some(format!("{}Normaliser", self.name)),
            "ru" | "uk" => Some("CyrillicNormaliser".into()),
            _ => None,
        }
    }

    /// Its stop words, a line each, as its normaliser writes them.
    pub(crate) fn stop_list(&self) -> Result<String> {
        let words = match self.code {
            "en" => return Ok(BUILT_IN_STOPWORDS.into()),
            // The crate's is of Ancient Greek.
            "el" => return Ok(include_str!("../../share/stopwords-greek.txt").into()),
            // Their tokens are not words.
            "zh" | "ja" | "ko" | "vi" => &[],
            code => stop_words::lookup(code).unwrap_or_default(),
        };
        let analyzer =
            Analyzer::new(Analysis { term_filters: Vec::from_iter(self.normaliser()), ..Analysis::default() })?;
        let normalised = |word: &&str| {
            let mut word = analyzer.analysis.tokeniser.normalise(word);
            analyzer.filter_term(&mut word).then_some(word + "\n")
        };
        Ok(words.iter().filter_map(normalised).collect())
    }

    fn term_filters(&self) -> Vec<String> {
        let stemmer = match self.code {
            "ar" => Some("ArabicLightStemmer".into()),
            _ => self.snowball().map(|_| format!("{}Stemmer", self.name)),
        };
        let cut = (self.code == "tr").then(|| "FirstFiveLetters".into());
        self.normaliser().into_iter().chain([STOPWORDS.into()]).chain(stemmer).chain(cut).collect()
    }
}

impl Normalisation {
    /// The one that suits text for which these term filters were chosen.
    pub(crate) fn for_filters(names: &[String]) -> Self {
        let is_turkic = names.iter().any(|name| name.starts_with("Turkish") || name.starts_with("Azerbaijani"));
        if is_turkic { Self::Turkic } else { Self::Nfkc }
    }
}

impl Analysis {
    /// The whole chain for a language, given by its ISO code or its name in English.
    pub fn of_language(name: &str) -> Result<Self> {
        let language = Language::named(name)?;
        let term_filters = language.term_filters();
        let tokeniser = Tokeniser {
            normalisation: Normalisation::for_filters(&term_filters),
            max_length: MAX_LENGTH,
            max_digits: MAX_LENGTH,
            max_repeats: MAX_LENGTH,
            ..Tokeniser::default()
        };
        Ok(Self { tokeniser, term_filters, ..Self::ready_made() }.with_stop_list(&language.stop_list()?))
    }

    /// Whether it has the stemmer that is there by default.
    pub(crate) fn is_for_english(&self) -> bool {
        self.term_filters.iter().any(|name| name == "PorterStemmer")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_language_of_snowball_is_known_and_is_stemmed() {
        let variants = ["dutch_porter", "earlymodernenglish", "lovins", "porter"];
        for algorithm in frostem::Algorithm::all().iter().filter(|own| !variants.contains(&own.name())) {
            let analysis = Analysis::of_language(algorithm.name()).unwrap();
            assert!(analysis.term_filters.iter().any(|name| name.ends_with("Stemmer")), "{algorithm:?}");
            Analyzer::new(analysis).unwrap();
        }
    }

    /// An index records only the names of the steps, so these must never change.
    #[test]
    fn each_chain_gives_its_terms() {
        for (language, text, expected) in [
            (
                "de-AT",
                "Die Häuser der Donaudampfschifffahrtsgesellschaft 1000000",
                "haus donaudampfschifffahrtsgesellschaft 1000000",
            ),
            ("French", "l'été des chevaux", "cheval"),
            ("rus", "И её кни\u{301}гами ёлки", "книг елк"),
            ("el", "της είναι ΚΑΙ ΟΙ ΑΝΘΡΩΠΟΙ άνθρωπος", "ανθρωπ ανθρωπ"),
            ("tr", "IRMAKLAR ve İstanbul'un 1234567", "ırmak istan un 1234567"),
            ("ar", "إلى والمَكتبـــات ١٩٩٠", "مكتب 1990"),
            ("fa", "از كتاب\u{200c}ها کتاب", "کتاب کتاب"),
            ("hi", "और लड़कियाँ लडकियां", "लडक लडक"),
            ("th", "แมวและปลา", "แมว แมวและ และปลา ปลา"),
            ("ja", "東京のタワー", "東 東京 京 京の のタ タワ ワー"),
            ("ko", "학교에서", "학교 교에 에서"),
        ] {
            let analyzer = Analyzer::new(Analysis::of_language(language).unwrap()).unwrap();
            assert_eq!(analyzer.terms(text).join(" "), expected, "{language}");
        }
    }
}
