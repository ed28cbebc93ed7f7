//! Term filters that take the spellings of one letter for the same.

use unicode_normalization::UnicodeNormalization;

fn is_accent(c: char) -> bool {
    ('\u{300}'..='\u{36f}').contains(&c)
}

/// The vowels and other signs that Arabic and Hebrew may leave unwritten.
fn is_optional_mark(c: char) -> bool {
    matches!(c, '\u{610}'..='\u{61a}' | '\u{64b}'..='\u{65f}' | '\u{670}' | '\u{6d6}'..='\u{6dc}' | '\u{6df}'..='\u{6e4}')
        || matches!(c, '\u{591}'..='\u{5bd}' | '\u{5bf}' | '\u{5c1}' | '\u{5c2}' | '\u{5c4}' | '\u{5c5}' | '\u{5c7}')
}

/// As Terrier does.
pub(super) fn remove_accents(term: &mut String) {
    *term = term.nfd().filter(|&c| !is_accent(c)).collect();
}

pub(super) fn remove_diacritics(term: &mut String) {
    *term = term.nfd().filter(|&c| !is_accent(c) && !is_optional_mark(c)).collect();
}

/// The ASCII digit for one of Arabic, Persian or Devanagari.
fn ascii_digit(c: char) -> char {
    let zero = ['\u{660}', '\u{6f0}', '\u{966}']
        .map(u32::from)
        .into_iter()
        .find(|&zero| (zero..zero + 10).contains(&c.into()));
    zero.and_then(|zero| char::from_digit(u32::from(c) - zero, 10)).unwrap_or(c)
}

fn respell(term: &mut String, is_dropped: impl Fn(char) -> bool, letter_for: impl Fn(char) -> char) {
    *term = term.chars().filter(|&c| !is_dropped(c)).map(ascii_digit).map(letter_for).collect();
}

pub(super) fn normalise_arabic(term: &mut String) {
    respell(term, is_optional_mark, |c| match c {
        'أ' | 'إ' | 'آ' | 'ٱ' => 'ا',
        'ى' | 'ی' => 'ي',
        'ک' => 'ك',
        'ة' => 'ه',
        _ => c,
    });
}

pub(super) fn normalise_persian(term: &mut String) {
    respell(term, is_optional_mark, |c| match c {
        'أ' | 'إ' | 'ٱ' => 'ا',
        'ي' | 'ى' | 'ے' => 'ی',
        'ك' => 'ک',
        'ة' | 'ۀ' | 'ہ' => 'ه',
        _ => c,
    });
}

/// The dot of borrowed sounds, and which sign marks a nasal, are matters of taste.
pub(super) fn normalise_hindi(term: &mut String) {
    const NUKTA: char = '\u{93c}';
    *term = term.replace("न्", "\u{902}");
    respell(
        term,
        |c| c == NUKTA,
        |c| match c {
            '\u{901}' => '\u{902}',
            'ऩ' => 'न',
            'ऱ' => 'र',
            'ऴ' => 'ळ',
            _ => c,
        },
    );
}

/// Russian and Ukrainian mark stress only for learners, and seldom write `ё`.
pub(super) fn normalise_cyrillic(term: &mut String) {
    respell(term, |c| c == '\u{301}', |c| if c == 'ё' { 'е' } else { c });
}

/// Old fonts had only the cedilla.
pub(super) fn normalise_romanian(term: &mut String) {
    *term = term.replace('ş', "ș").replace('ţ', "ț");
}

/// Light stemming (Larkey, Ballesteros and Connell, 2007), for words that are normalised: one prefix, and some suffixes.
pub(super) fn stem_arabic_lightly(term: &mut String) {
    const PREFIXES: [(&str, usize); 7] =
        [("وال", 2), ("بال", 2), ("كال", 2), ("فال", 2), ("ال", 2), ("لل", 2), ("و", 3)];
    const SUFFIXES: [&str; 8] = ["ها", "ان", "ات", "ون", "ين", "يه", "ه", "ي"];
    let has_letters = |rest: &str, least: usize| rest.chars().count() >= least;
    let unprefixed = |(prefix, least): (&str, usize)| term.strip_prefix(prefix).filter(|rest| has_letters(rest, least));
    let mut stem = PREFIXES.into_iter().find_map(unprefixed).unwrap_or(term);
    for suffix in SUFFIXES {
        stem = stem.strip_suffix(suffix).filter(|rest| has_letters(rest, 2)).unwrap_or(stem);
    }
    *term = stem.into();
}

/// Turkish piles up more endings than a stemmer takes off (Can and others, 2008). Numbers and codes stay whole.
pub(super) fn keep_five_letters(term: &mut String) {
    if let Some((end, _)) = term.char_indices().nth(5).filter(|_| !term.contains(char::is_numeric)) {
        term.truncate(end);
    }
}
