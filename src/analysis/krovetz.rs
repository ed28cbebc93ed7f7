//! A stemmer in the style of Krovetz's (SIGIR 1993): endings come off until what is left is a word of a dictionary.
//!
//! The dictionary is made from WordNet, as `share/headwords.md` says. It and the rules are not those of his program,
//! so some stems differ. An index records only the stemmer's
//! name, so neither may ever change.

use std::sync::LazyLock;

use foldhash::HashSet;

static HEADWORDS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| include_str!("../../share/headwords.txt").lines().collect());

/// In place of a replacement: the consonant before the ending was doubled.
const UNDOUBLE: &str = "-";
/// Shorter headwords are mostly abbreviations, which would capture unrelated words.
const SHORTEST_STEM: usize = 3;

/// An ending, what may stand in its place to make a headword, and what does if none makes one.
type EndingRule = (&'static str, &'static [&'static str], Option<&'static str>);

/// The steps, in order. Of each, only the first rule whose ending fits applies.
#[rustfmt::skip]
const STEPS: &[&[EndingRule]] = &[
    &[
        ("ies", &["ie"], Some("y")), ("sses", &["ss"], Some("ss")), ("es", &["e", ""], Some("e")),
        ("ss", &[], None), ("ous", &[], None), ("us", &["u"], None), ("is", &["i"], None), ("s", &[], Some("")),
    ],
    &[
        ("ied", &["ie"], Some("y")), ("ized", &["ize"], Some("ize")), ("ated", &["ate", "at"], Some("ate")),
        ("ed", &["e", "", UNDOUBLE], Some("")), ("izing", &["ize"], Some("ize")), ("ating", &["ate", "at"], Some("ate")),
        ("ing", &["e", "", UNDOUBLE], Some("")),
    ],
    &[("bility", &["ble"], Some("ble")), ("ivity", &["ive"], Some("ive")), ("ality", &["al"], Some("al")), ("ity", &["", "e"], None)],
    &[("iness", &[], Some("y")), ("ness", &[], Some(""))],
    &[
        ("ization", &[], Some("ize")), ("isation", &[], Some("ise")), ("ication", &["icate", "y"], None),
        ("ition", &["it", "e"], None), ("ation", &["ate", "e", ""], None), ("ion", &["e", ""], None),
    ],
    &[("izer", &[], Some("ize")), ("ier", &["y"], None), ("er", &[UNDOUBLE, "e", ""], None), ("or", &["e", ""], None)],
    &[("ally", &["al", ""], Some("al")), ("ably", &[], Some("able")), ("ily", &["y"], None), ("ly", &["le", ""], Some(""))],
    &[("ical", &["ic", "", "y"], Some("ic")), ("ial", &[""], None), ("al", &["", "e", "um"], None)],
    &[("ative", &["ate", "e", "", "ation"], None), ("ive", &["", "e", "ion"], None)],
    &[("ize", &["", UNDOUBLE, "e"], None)],
    &[("ment", &[""], None)],
    &[("able", &["", UNDOUBLE, "e", "ate"], None), ("ible", &["", "e"], None)],
    &[("ism", &[], Some(""))],
    &[("ic", &["ical", "y", "e", ""], None)],
    &[("ency", &["ent"], Some("ence")), ("ancy", &["ant"], Some("ance"))],
    &[("ence", &["e", ""], None), ("ance", &["e", ""], None)],
];

fn replaced(stem: &str, replacement: &str) -> Option<String> {
    match stem.as_bytes() {
        _ if replacement != UNDOUBLE => Some(format!("{stem}{replacement}")),
        [.., before, last] if before == last => Some(stem[..stem.len() - 1].into()),
        _ => None,
    }
}

pub(super) fn stem(word: &mut String) {
    if word.len() <= 3 || !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return;
    }
    for rules in STEPS {
        if HEADWORDS.contains(word.as_str()) {
            return;
        }
        let Some((ending, replacements, otherwise)) = rules.iter().find(|(ending, ..)| word.ends_with(ending)) else {
            continue;
        };
        let stem = &word[..word.len() - ending.len()];
        let mut tried = replacements.iter().filter_map(|replacement| replaced(stem, replacement));
        let known = tried.find(|stem| stem.len() >= SHORTEST_STEM && HEADWORDS.contains(stem.as_str()));
        let can_guess = stem.len() >= SHORTEST_STEM && stem.contains(['a', 'e', 'i', 'o', 'u', 'y'])
            || stem.len() > 1 && ending.ends_with('s');
        if let Some(new) = known.or_else(|| replaced(stem, otherwise.filter(|_| can_guess)?)) {
            *word = new;
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn stems_are_words_and_words_with_meanings_of_their_own_stay() {
        let cases = "studies:study boxes:box ponies:pony planned:plan hoped:hope carried:carry organization:organization \
            university:university news:news policies:policy randomized:random this:this blogs:blog retrieving:retrieve x86s:x86s";
        for (word, expected) in cases.split(' ').filter_map(|case| case.split_once(':')) {
            let mut stem = word.to_owned();
            super::stem(&mut stem);
            assert_eq!(stem, expected);
        }
    }
}
