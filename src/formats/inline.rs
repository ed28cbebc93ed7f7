//! XML's elements that only change how some letters look, and so do not part a word.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// HTML's names, and those of journal articles (JATS, Elsevier) and of TEI.
const NAMES: &str = "b|i|u|em|strong|sub|sup|small|big|span|tt|mark|\
    bold|italic|sc|underline|overline|monospace|roman|styled-content|named-content|inf|small-caps|emph|emphasis|hi";

/// How deep they may lie within each other.
const MOST_NESTED: usize = 3;

/// One of them, with only text inside it.
static ELEMENT: LazyLock<Regex> = LazyLock::new(|| {
    let name = format!("(?:ce:)?(?i-u:{NAMES})");
    Regex::new(&format!(r"<{name}(?: [^<>\n]*)?>[^<]*</{name}>")).expect("it is a constant")
});

/// `xml` without their tags, unless `has_meaning` accepts the name. Its lines stay as they are.
pub(super) fn without_tags(xml: &str, has_meaning: impl Fn(&str) -> bool) -> Cow<'_, str> {
    let mut xml = Cow::from(xml);
    for _ in 0..MOST_NESTED {
        let mut joined = String::new();
        let mut copied = 0;
        for found in ELEMENT.find_iter(&xml) {
            let (open, rest) = found.as_str()[1..].split_once('>').unwrap_or_default();
            let (text, close) = rest.split_once("</").unwrap_or_default();
            let name = open.split(' ').next().unwrap_or_default();
            if close.strip_suffix('>') == Some(name) && !has_meaning(name) {
                joined += &xml[copied..found.start()];
                joined += text;
                copied = found.end();
            }
        }
        if copied == 0 {
            break;
        }
        xml = (joined + &xml[copied..]).into();
    }
    xml
}
