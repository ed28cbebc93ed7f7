//! Words by Unicode's rules (UAX #29), with the tokens that Lucene's `StandardTokenizer` makes of them.

use std::sync::LazyLock;

use regex::Regex;

/// A longer token is cut, and the rest starts another.
const MOST_UTF16_UNITS: usize = 255;

fn pattern() -> String {
    let marks = r"[\p{WB=Format}\p{WB=Extend}\p{WB=ZWJ}]*";
    // Lucene 9 has the characters of Unicode 12.1.
    let one = |class: &str| format!(r"(?:[[{class}]&&\p{{Age=12.1}}]{marks})");
    let letter = one(r"\p{WB=ALetter}\p{WB=Hebrew_Letter}");
    let hebrew = one(r"\p{WB=Hebrew_Letter}");
    let digit = one(r"\p{WB=Numeric}");
    let katakana = one(r"\p{WB=Katakana}");
    let connector = one(r"\p{WB=ExtendNumLet}");
    let among_letters = one(r"\p{WB=MidLetter}\p{WB=MidNumLet}\p{WB=Single_Quote}");
    let among_digits = one(r"\p{WB=MidNum}\p{WB=MidNumLet}\p{WB=Single_Quote}\u{fe10}\u{fe14}");
    let quoted = format!("{hebrew}(?:'{marks}|\"{marks}{hebrew})");
    let letters = format!("{letter}(?:{among_letters}{letter})*");
    let digits = format!("{digit}(?:{among_digits}{digit})*");
    let part = format!("(?:{katakana}+|(?:{quoted}|{letters}|{digits})+)");
    let word = format!("{connector}*{part}(?:{connector}+{part})*{connector}*");

    let scripts = r"\p{Thai}\p{Lao}\p{Myanmar}\p{Khmer}\p{Tai_Le}\p{New_Tai_Lue}\p{Tai_Tham}\p{Tai_Viet}";
    let unspaced = one(&format!(r"[{scripts}]&&[\p{{L}}\p{{M}}]"));
    let ideograph = one(r"\p{sc=Han}\p{sc=Hiragana}");
    let picture = r"\p{Extended_Pictographic}";
    let its_marks = r"[[\p{WB=Format}\p{WB=Extend}\p{WB=ZWJ}]--[\u{fe0e}\u{fe0f}]]*\u{fe0f}?";
    let pictures = format!(r"\u{{200d}}*{picture}(?:{its_marks}\u{{200d}}+{picture})*{its_marks}");
    let emoji = format!(r"{pictures}|(?:\p{{WB=Regional_Indicator}}{marks}){{2}}|[#*]\u{{fe0f}}?\u{{20e3}}");
    format!("{word}|{unspaced}+|{ideograph}|{emoji}")
}

static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(&pattern()).expect("it is a constant"));

/// The start of `text` that one token has room for.
fn reach(text: &str) -> &str {
    if text.len() <= MOST_UTF16_UNITS {
        return text;
    }
    let mut units = 0;
    let is_too_far = |c: char| {
        units += c.len_utf16();
        units > MOST_UTF16_UNITS
    };
    &text[..text.find(is_too_far).unwrap_or(text.len())]
}

pub(super) fn for_each_token(text: &str, mut emit: impl FnMut(&str)) {
    for word in text.split(|c| c <= ' ') {
        // Most words are plain, and most programs then never compile the pattern.
        if word.len() <= MOST_UTF16_UNITS && word.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
            emit(word);
            continue;
        }
        for found in TOKEN.find_iter(word) {
            let mut rest = found.as_str();
            while reach(rest).len() < rest.len() {
                let piece = TOKEN.find(reach(rest)).map_or(reach(rest).len()..reach(rest).len(), |piece| piece.range());
                emit(&rest[piece.clone()]);
                rest = &rest[piece.end..];
            }
            if rest.len() == found.len() {
                emit(rest);
                continue;
            }
            for piece in TOKEN.find_iter(rest) {
                emit(piece.as_str());
            }
        }
    }
}
