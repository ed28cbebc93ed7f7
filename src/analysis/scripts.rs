//! How a word with more than ASCII in it is normalised, and cut where its script has no spaces.

use std::borrow::Cow;
use std::sync::LazyLock;

use icu_segmenter::{WordSegmenter, WordSegmenterBorrowed};
use unicode_general_category::{GeneralCategory as Category, get_general_category};
use unicode_normalization::UnicodeNormalization;

/// The first syllables of the particles that Korean writes after a noun.
const KOREAN_PARTICLES: &str = "은는이가을를에의도와과로으만께";

static DICTIONARIES: LazyLock<WordSegmenterBorrowed> =
    LazyLock::new(|| WordSegmenter::new_dictionary(Default::default()));

pub(super) fn is_mark(c: char) -> bool {
    matches!(get_general_category(c), Category::NonspacingMark | Category::SpacingMark)
}

pub(super) fn is_digit(c: char) -> bool {
    if c.is_ascii() { c.is_ascii_digit() } else { get_general_category(c) == Category::DecimalNumber }
}

pub(super) fn is_token_char(c: char) -> bool {
    use Category::*;
    matches!(
        get_general_category(c),
        UppercaseLetter
            | LowercaseLetter
            | TitlecaseLetter
            | ModifierLetter
            | OtherLetter
            | DecimalNumber
            | NonspacingMark
            | SpacingMark
    )
}

/// Common letters that every normalisation leaves alone. They need no tables.
#[inline]
fn is_stable(c: char) -> bool {
    matches!(c, '\u{4e00}'..='\u{9fff}' | '\u{3041}'..='\u{3096}' | '\u{30a1}'..='\u{30fa}' | '\u{ac00}'..='\u{d7a3}' | 'ー')
        || c.is_ascii_alphanumeric()
}

/// Soft hyphens, word joiners and variation selectors, which a reader does not see.
fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{2060}' | '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}')
}

/// Those, and what only changes how a word is drawn: joiners, marks of direction, and Arabic's tatweel.
fn is_cosmetic(c: char) -> bool {
    is_invisible(c) || matches!(c, '\u{200c}'..='\u{200f}' | '\u{34f}' | '\u{61c}' | '\u{640}' | '\u{feff}')
}

#[derive(Clone, Copy, PartialEq)]
enum Script {
    Spaced,
    /// Han and kana.
    Ideographic,
    Hangul,
    /// Thai, Lao, Myanmar and Khmer.
    SouthEastAsian,
}

#[inline]
fn script_of(c: char) -> Script {
    match u32::from(c) {
        0x3400..=0x9fff
        | 0x3040..=0x30ff
        | 0x3005..=0x3006
        | 0x31f0..=0x31ff
        | 0xf900..=0xfaff
        | 0xff66..=0xff9f
        | 0x20000..=0x323af => Script::Ideographic,
        0xac00..=0xd7a3 => Script::Hangul,
        0x0e00..=0x0eff | 0x1000..=0x109f | 0x1780..=0x17ff if !is_digit(c) => Script::SouthEastAsian,
        _ => Script::Spaced,
    }
}

#[inline]
fn starts_a_character(c: char) -> bool {
    is_stable(c) || !is_mark(c)
}

/// The parts of `run` in which `kind_of` gives the same. A mark stays with the character before it.
#[inline]
fn parts<K: PartialEq>(mut run: &str, kind_of: impl Fn(char) -> K) -> impl Iterator<Item = (K, &str)> {
    std::iter::from_fn(move || {
        let kind = kind_of(run.chars().next()?);
        let (part, rest) = run.split_at(run.find(|c| kind_of(c) != kind && starts_a_character(c)).unwrap_or(run.len()));
        run = rest;
        Some((kind, part))
    })
}

/// Where each character ends, with its marks.
#[inline]
fn character_ends(text: &str) -> impl Iterator<Item = usize> {
    text.char_indices().skip(1).filter(|&(_, c)| starts_a_character(c)).map(|(at, _)| at).chain([text.len()])
}

/// Calls `emit` with each pair of neighbouring units, and with each unit for which `stands_alone` holds. That is given
/// the text from the unit on.
#[inline]
fn emit_pairs(
    text: &str,
    ends: impl Iterator<Item = usize>,
    stands_alone: impl Fn(&str) -> bool,
    emit: &mut impl FnMut(&str),
) {
    let mut previous_start = None;
    let mut start = 0;
    for end in ends {
        if let Some(previous_start) = previous_start {
            emit(&text[previous_start..end]);
        }
        if end - start == text.len() || stands_alone(&text[start..]) {
            emit(&text[start..end]);
        }
        previous_start = Some(start);
        start = end;
    }
}

/// The tokens of a word under [`Normalisation::Nfc`](super::Normalisation::Nfc).
pub(super) fn split_composed(word: &str, emit: &mut impl FnMut(&str)) {
    let composed: String = word.chars().filter(|&c| !is_invisible(c)).nfc().collect();
    let is_unspaced = |c| matches!(script_of(c), Script::Ideographic | Script::SouthEastAsian);
    for (is_unspaced, part) in composed.split(|c| !is_token_char(c)).flat_map(|run| parts(run, is_unspaced)) {
        if is_unspaced { emit_pairs(part, character_ends(part), |_| true, emit) } else { emit(part) }
    }
}

/// A run of letters in NFKC, but for the vowel AM of Thai and Lao, which their dictionaries have whole.
pub(super) fn compatible(run: &str) -> Cow<'_, str> {
    let is_normal = |c| is_stable(c) || matches!(c, '\u{e01}'..='\u{e37}' | '\u{e40}'..='\u{e4c}');
    if run.chars().all(is_normal) {
        return run.into();
    }
    let text: String = run.chars().filter(|&c| !is_cosmetic(c)).nfkc().filter(|&c| !is_cosmetic(c)).collect();
    if !text.contains(['\u{e4d}', '\u{ecd}']) {
        return text.into();
    }
    text.replace("\u{e4d}\u{e32}", "\u{e33}").replace("\u{ecd}\u{eb2}", "\u{eb3}").into()
}

/// The tokens of a word under the other normalisations.
///
/// Single kana, syllables and Thai letters are in nearly every document, and would drown the words. The
/// dictionaries cut compounds and names into common syllables, which pairs join again.
pub(super) fn split_compatible(word: &str, emit: &mut impl FnMut(&str)) {
    // Subscripts are parts of formulas. The modifier letter `ʼ` is one more way to write an apostrophe.
    let is_letter = |c| is_stable(c) || is_token_char(c) && c != 'ʼ' || ('₀'..='₉').contains(&c);
    // Symbols are left out first, or `™` would end a word in `tm`.
    for run in word.split(|c| !is_letter(c) && !is_cosmetic(c)) {
        for (script, part) in compatible(run).split(|c| !is_letter(c)).flat_map(|run| parts(run, script_of)) {
            let is_han = |rest: &str| !rest.starts_with(|c| matches!(c, '\u{3040}'..='\u{31ff}'));
            let is_short_noun = |rest: &str| {
                rest.len() == part.len() && rest.chars().nth(1).is_some_and(|c| KOREAN_PARTICLES.contains(c))
            };
            match script {
                Script::Spaced => emit(part),
                Script::Ideographic => emit_pairs(part, character_ends(part), is_han, emit),
                Script::Hangul => emit_pairs(part, character_ends(part), is_short_noun, emit),
                Script::SouthEastAsian => emit_pairs(part, DICTIONARIES.segment_str(part).skip(1), |_| true, emit),
            }
        }
    }
}
