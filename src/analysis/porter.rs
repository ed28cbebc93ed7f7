//! Porter's stemmer (Program 14(3), 1980), with the changes of its author's own program, as in Terrier:
//! words of one or two letters stay, `bli` replaces `abli`, and `logi` is added.
//!
//! Letters outside ASCII count as consonants.

#[rustfmt::skip]
const STEP_2: &[(&str, &str)] = &[
    ("ational", "ate"), ("tional", "tion"), ("enci", "ence"), ("anci", "ance"), ("izer", "ize"), ("bli", "ble"),
    ("alli", "al"), ("entli", "ent"), ("eli", "e"), ("ousli", "ous"), ("ization", "ize"), ("ation", "ate"),
    ("ator", "ate"), ("alism", "al"), ("iveness", "ive"), ("fulness", "ful"), ("ousness", "ous"), ("aliti", "al"),
    ("iviti", "ive"), ("biliti", "ble"), ("logi", "log"),
];

const STEP_3: &[(&str, &str)] =
    &[("icate", "ic"), ("ative", ""), ("alize", "al"), ("iciti", "ic"), ("ical", "ic"), ("ful", ""), ("ness", "")];

#[rustfmt::skip]
const STEP_4: &[&str] = &[
    "al", "ance", "ence", "er", "ic", "able", "ible", "ant", "ement", "ment", "ent", "ion", "ou", "ism", "ate", "iti",
    "ous", "ive", "ize",
];

/// Every ending that a step takes off or rewrites.
pub(super) fn endings() -> impl Iterator<Item = &'static str> {
    const STEPS_1_AND_5: [&str; 9] = ["s", "sses", "ies", "eed", "ed", "ing", "y", "e", "l"];
    STEP_2.iter().chain(STEP_3).map(|&(suffix, _)| suffix).chain(STEP_4.iter().copied()).chain(STEPS_1_AND_5)
}

/// Whether each letter is a vowel. `y` is one after a consonant.
fn vowels(stem: &str) -> impl Iterator<Item = bool> {
    stem.chars().scan(true, |after_vowel, letter| {
        *after_vowel = matches!(letter, 'a' | 'e' | 'i' | 'o' | 'u') || (letter == 'y' && !*after_vowel);
        Some(*after_vowel)
    })
}

/// Porter's m: how often a consonant follows a vowel.
fn measure(stem: &str) -> usize {
    let mut count = 0;
    let mut after_vowel = false;
    for is_vowel in vowels(stem) {
        count += usize::from(after_vowel && !is_vowel);
        after_vowel = is_vowel;
    }
    count
}

fn has_vowel(stem: &str) -> bool {
    vowels(stem).any(|vowel| vowel)
}

/// Consonant, vowel, and a consonant other than w, x or y.
fn ends_cvc(stem: &str) -> bool {
    let last_three = vowels(stem).fold([true; 3], |[_, second, third], vowel| [second, third, vowel]);
    last_three == [false, true, false] && !stem.ends_with(['w', 'x', 'y'])
}

fn ends_in_double_consonant(stem: &str) -> bool {
    let mut letters = stem.chars();
    letters.next_back() == letters.next_back() && vowels(stem).last() == Some(false)
}

/// `strip_suffix`, with a quick refusal for the many suffixes that end in another letter.
#[inline]
fn before<'a>(word: &'a str, suffix: &str) -> Option<&'a str> {
    if word.as_bytes().last() != suffix.as_bytes().last() {
        return None;
    }
    word.strip_suffix(suffix)
}

fn drop_plural(word: &mut String) {
    if word.ends_with("sses") || word.ends_with("ies") {
        word.truncate(word.len() - 2);
    } else if word.ends_with('s') && !word.ends_with("ss") {
        word.pop();
    }
}

fn drop_ed_or_ing(word: &mut String) {
    if let Some(stem) = word.strip_suffix("eed") {
        if measure(stem) > 0 {
            word.pop();
        }
        return;
    }
    let Some(stem) = word.strip_suffix("ed").or(word.strip_suffix("ing")).filter(|stem| has_vowel(stem)) else {
        return;
    };
    word.truncate(stem.len());
    if word.ends_with("at") || word.ends_with("bl") || word.ends_with("iz") {
        word.push('e');
    } else if ends_in_double_consonant(word) {
        if !word.ends_with(['l', 's', 'z']) {
            word.pop();
        }
    } else if measure(word) == 1 && ends_cvc(word) {
        word.push('e');
    }
}

fn replace_first_suffix(word: &mut String, rules: &[(&str, &str)]) {
    if let Some((stem, ending)) = rules.iter().find_map(|&(suffix, ending)| Some((before(word, suffix)?, ending)))
        && measure(stem) > 0
    {
        word.truncate(stem.len());
        word.push_str(ending);
    }
}

fn is_too_short(word: &str) -> bool {
    word.chars().nth(2).is_none()
}

/// Steps 1a and 1b only.
pub(super) fn stem_weakly(word: &mut String) {
    if !is_too_short(word) {
        drop_plural(word);
        drop_ed_or_ing(word);
    }
}

pub(super) fn stem(word: &mut String) {
    if is_too_short(word) {
        return;
    }
    stem_weakly(word);
    if word.strip_suffix('y').is_some_and(has_vowel) {
        word.pop();
        word.push('i');
    }
    replace_first_suffix(word, STEP_2);
    replace_first_suffix(word, STEP_3);
    if let Some(stem) = STEP_4.iter().find_map(|suffix| before(word, suffix))
        && (!word.ends_with("ion") || stem.ends_with(['s', 't']))
        && measure(stem) > 1
    {
        word.truncate(stem.len());
    }
    if let Some(stem) = word.strip_suffix('e') {
        let least_measure = if ends_cvc(stem) { 2 } else { 1 };
        if measure(stem) >= least_measure {
            word.pop();
        }
    }
    if word.ends_with("ll") && measure(word) > 1 {
        word.pop();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stems_follow_the_rules_of_each_step() {
        let cases = "as:as:as gas:ga:ga ties:ti:ti caresses:caress:caress agreed:agre:agree feed:feed:feed hopping:hop:hop \
            filing:file:file falling:fall:fall sky:sky:sky happy:happi:happy analogies:analog:analogi possibly:possibl:possibly \
            generalizations:gener:generalization adoption:adopt:adoption opinion:opinion:opinion controlled:control:controll \
            cafés:café:café";
        for case in cases.split(' ') {
            let [word, strong, weak] = case.split(':').collect::<Vec<_>>()[..] else { unreachable!() };
            let mut first = word.to_owned();
            let mut second = word.to_owned();
            stem(&mut first);
            stem_weakly(&mut second);
            assert_eq!((first.as_str(), second.as_str()), (strong, weak));
        }
    }
}
