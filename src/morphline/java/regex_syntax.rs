//! Rewrites a pattern of `java.util.regex` as one that means the same to the Rust crates.
//!
//! The two look alike and differ widely. In Java, `\w`, `\d`, `\s`, the POSIX classes and `(?i)` know only ASCII; `.`, `^` and
//! `$` know five line ends; and `\<`, `\v`, `--` and `[[:alpha:]]` mean other things. So every part is written out again, with
//! no flags left over, and what is not known here is refused.

const MAX_DEPTH: usize = 30;
/// The inside of a class of the characters that end a line.
const LINE_ENDS: &str = r"\n\r\x{85}\x{2028}\x{2029}";
const NOT_WITHIN_CRLF: &str = r"(?!(?<=\r)\n)";

/// Each name, with the inside of its class for ASCII and under `(?U)`.
const POSIX_CLASSES: [(&str, &str, &str); 13] = [
    ("Lower", "a-z", r"\p{Lowercase}"),
    ("Upper", "A-Z", r"\p{Uppercase}"),
    ("ASCII", r"\x00-\x7F", r"\x00-\x7F"),
    ("Alpha", "a-zA-Z", r"\p{Alphabetic}"),
    ("Digit", "0-9", r"\p{Nd}"),
    ("Alnum", "a-zA-Z0-9", r"\p{Alphabetic}\p{Nd}"),
    ("Punct", r"\x21-\x2F\x3A-\x40\x5B-\x60\x7B-\x7E", r"\p{P}"),
    ("Graph", r"\x21-\x7E", r"[^\p{White_Space}\p{Cc}\p{Cn}]"),
    ("Print", r"\x20-\x7E", r"[^\p{White_Space}\p{Cc}\p{Cn}]\p{Zs}"),
    ("Blank", r"\x20\t", r"\p{Zs}\t"),
    ("Cntrl", r"\x00-\x1F\x7F", r"\p{Cc}"),
    ("XDigit", "0-9a-fA-F", r"\p{Nd}\p{Hex_Digit}"),
    ("Space", r"\x20\t-\r", r"\p{White_Space}"),
];

#[derive(Clone, Copy, Default)]
struct Flags {
    ignores_case: bool,
    unicode_case: bool,
    unicode_classes: bool,
    multiline: bool,
    dot_takes_all: bool,
    unix_lines: bool,
    comments: bool,
}

/// What a character or an escape stands for, within a class or outside.
enum ClassItem {
    Literal(char),
    /// A whole class, with its brackets.
    Class(String),
}

struct Translator<'a> {
    rest: &'a str,
    flags: Flags,
    group_names: GroupNames,
}

/// The name of each group that captures, from group 1. Kite allows any name, and the same one twice.
pub(super) type GroupNames = Vec<Option<String>>;

pub(super) fn translate(java: &str) -> Result<(String, GroupNames), String> {
    let unquoted = without_quotations(java);
    let mut translator = Translator { rest: &unquoted, flags: Flags::default(), group_names: Vec::new() };
    let translated = translator.alternatives(0)?;
    if translator.rest.is_empty() { Ok((translated, translator.group_names)) } else { Err("a ) closes nothing".into()) }
}

fn hex(c: char) -> String {
    format!(r"\x{{{:X}}}", u32::from(c))
}

/// Writes each character between `\Q` and `\E` as an escape of its own.
fn without_quotations(java: &str) -> String {
    let mut plain = String::new();
    let mut rest = java.chars();
    while let Some(c) = rest.next() {
        if c != '\\' {
            plain.push(c);
        } else if let Some(quotation) = rest.as_str().strip_prefix('Q') {
            let (quoted, after) = quotation.split_once(r"\E").unwrap_or((quotation, ""));
            plain.extend(quoted.chars().map(hex));
            rest = after.chars();
        } else {
            plain.push(c);
            if let Some(escaped) = rest.next() {
                plain.push(escaped);
            }
        }
    }
    plain
}

fn class_of(inside: &str, is_negated: bool) -> ClassItem {
    ClassItem::Class(format!("[{}{inside}]", if is_negated { "^" } else { "" }))
}

impl<'a> Translator<'a> {
    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn eat(&mut self, start: &str) -> bool {
        let rest = self.rest.strip_prefix(start);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    /// Takes the text up to `end`, and that too.
    fn until(&mut self, end: char) -> Result<&'a str, String> {
        let (inside, rest) = self.rest.split_once(end).ok_or(format!("a {end} is missing"))?;
        self.rest = rest;
        Ok(inside)
    }

    fn skip_comments(&mut self) {
        while self.flags.comments {
            self.rest = self.rest.trim_start_matches([' ', '\t', '\n', '\x0b', '\x0c', '\r']);
            if !self.rest.starts_with('#') {
                break;
            }
            self.rest = self.rest.split_once(['\n', '\r']).map_or("", |(_, rest)| rest);
        }
    }

    fn folds_unicode(&self) -> bool {
        self.flags.ignores_case && self.flags.unicode_case
    }

    /// Reads up to a `)` or the end.
    fn alternatives(&mut self, depth: usize) -> Result<String, String> {
        let mut out = String::new();
        loop {
            self.skip_comments();
            if self.rest.starts_with(')') {
                return Ok(out);
            }
            let atom = match self.next() {
                None => return Ok(out),
                Some('|') => {
                    out.push('|');
                    continue;
                }
                Some('(') => self.group(depth)?,
                Some(first) => self.atom(first)?,
            };
            out += &self.repeated(atom)?;
        }
    }

    /// `atom` with the repetition that follows it, if one does.
    fn repeated(&mut self, atom: String) -> Result<String, String> {
        self.skip_comments();
        let count = if self.eat("{") {
            let limits = self.until('}')?;
            let (least, most) = limits.split_once(',').unwrap_or((limits, ""));
            if least.parse::<u32>().is_err() || !most.bytes().all(|byte| byte.is_ascii_digit()) {
                return Err(format!(r"{{{limits}}} is no repetition; write \{{ for a brace"));
            }
            format!("{{{limits}}}")
        } else if let Some(sign) = ["*", "+", "?"].into_iter().find(|sign| self.eat(sign)) {
            sign.into()
        } else {
            return Ok(atom);
        };
        Ok(if self.eat("+") {
            format!("(?>{atom}{count})")
        } else if self.eat("?") {
            format!("{atom}{count}?")
        } else {
            atom + &count
        })
    }

    fn group(&mut self, depth: usize) -> Result<String, String> {
        if depth == MAX_DEPTH {
            return Err(format!("groups nest more than {MAX_DEPTH} deep"));
        }
        let outer = self.flags;
        let opening = if let Some(kind) = ["?:", "?=", "?!", "?<=", "?<!", "?>"].into_iter().find(|kind| self.eat(kind))
        {
            kind.into()
        } else if self.eat("?<") {
            let name = self.until('>')?;
            self.group_names.push(Some(name.into()));
            String::new()
        } else if self.eat("?") {
            if self.set_flags()? == ')' {
                // They last to the end of the group that they are in.
                return Ok(String::new());
            }
            "?:".into()
        } else {
            self.group_names.push(None);
            String::new()
        };
        let inside = self.alternatives(depth + 1)?;
        self.flags = outer;
        if self.eat(")") { Ok(format!("({opening}{inside})")) } else { Err("a ( is never closed".into()) }
    }

    /// Returns the character that ends them.
    fn set_flags(&mut self) -> Result<char, String> {
        let mut is_on = true;
        loop {
            match self.next().ok_or("a ( is never closed")? {
                end @ (':' | ')') => return Ok(end),
                '-' => is_on = false,
                'i' => self.flags.ignores_case = is_on,
                'u' => self.flags.unicode_case = is_on,
                'U' => {
                    self.flags.unicode_classes = is_on;
                    self.flags.unicode_case = is_on;
                }
                'm' => self.flags.multiline = is_on,
                's' => self.flags.dot_takes_all = is_on,
                'd' => self.flags.unix_lines = is_on,
                'x' => self.flags.comments = is_on,
                other => return Err(format!("'{other}' is not one of Java's flags")),
            }
        }
    }

    fn atom(&mut self, first: char) -> Result<String, String> {
        let ends = if self.flags.unix_lines { r"\n" } else { LINE_ENDS };
        let guard = if self.flags.unix_lines { "" } else { NOT_WITHIN_CRLF };
        let crlf = if self.flags.unix_lines { "" } else { r"\r\n|" };
        let before_last_line_end = || format!(r"(?:{guard}(?=(?:{crlf}[{ends}])?\z))");
        let item = match first {
            '*' | '+' | '?' | '{' => return Err(format!(r"{first} repeats nothing; write \{first} for the sign")),
            '.' if self.flags.dot_takes_all => return Ok("(?s:.)".into()),
            '.' => return Ok(format!("[^{ends}]")),
            '^' if self.flags.multiline => return Ok(format!(r"(?:(?<![^{ends}]){guard}(?!\z))")),
            '^' => return Ok(r"\A".into()),
            '$' if self.flags.multiline => return Ok(format!("(?:{guard}(?![^{ends}]))")),
            '$' => return Ok(before_last_line_end()),
            '\\' if self.eat("Z") => return Ok(before_last_line_end()),
            '\\' if self.eat("R") => return Ok(format!(r"(?:\r\n|[\x0B\x0C{LINE_ENDS}])")),
            // Up to Java 18, and so wherever Kite runs, a word's edge knows the letters of every script.
            '\\' if let Some(kind) = ["A", "z", "b", "B"].into_iter().find(|kind| self.eat(kind)) => {
                return Ok(format!(r"\{kind}"));
            }
            '\\' => self.escape()?,
            '[' => ClassItem::Class(self.class(0)?),
            literal => ClassItem::Literal(literal),
        };
        Ok(match item {
            ClassItem::Literal(c) if self.flags.ignores_case => self.folded(format!("[{}]", self.range(c, c))),
            ClassItem::Literal(c) => hex(c),
            ClassItem::Class(class) if first == '[' => self.folded(class),
            ClassItem::Class(class) => class,
        })
    }

    fn folded(&self, class: String) -> String {
        if self.folds_unicode() { format!("(?i:{class})") } else { class }
    }

    /// The inside of a class of a range, with the other case of its ASCII letters if case is ignored.
    fn range(&self, first: char, last: char) -> String {
        let mut inside = format!("{}-{}", hex(first), hex(last));
        if self.flags.ignores_case {
            for letter in ('a'..='z').chain('A'..='Z').filter(|letter| (first..=last).contains(letter)) {
                inside.extend([letter.to_ascii_lowercase(), letter.to_ascii_uppercase()]);
            }
        }
        inside
    }

    /// Reads what follows a `[`.
    fn class(&mut self, depth: usize) -> Result<String, String> {
        if depth == MAX_DEPTH {
            return Err(format!("classes nest more than {MAX_DEPTH} deep"));
        }
        let opening = if self.eat("^") { "[^" } else { "[" };
        let mut inside = String::new();
        loop {
            self.skip_comments();
            if !inside.is_empty() && self.eat("]") {
                return Ok(format!("{opening}{inside}]"));
            } else if self.eat("[") {
                inside += &self.class(depth + 1)?;
            } else if self.eat("&&") {
                if inside.is_empty() || self.rest.starts_with([']', '&']) {
                    return Err("&& needs something on each side".into());
                }
                inside += "&&";
            } else {
                inside += &self.class_member()?;
            }
        }
    }

    fn class_member(&mut self) -> Result<String, String> {
        let first = match self.class_item()? {
            ClassItem::Literal(first) => first,
            ClassItem::Class(class) => return Ok(class),
        };
        if self.rest.starts_with("-]") || self.rest.starts_with("-[") || !self.eat("-") {
            return Ok(self.range(first, first));
        }
        match self.class_item()? {
            ClassItem::Literal(last) if first <= last => Ok(self.range(first, last)),
            _ => Err(format!("the range from '{first}' has no proper end")),
        }
    }

    fn class_item(&mut self) -> Result<ClassItem, String> {
        match self.next().ok_or("a [ is never closed")? {
            '\\' => self.escape(),
            literal => Ok(ClassItem::Literal(literal)),
        }
    }

    /// Reads what follows a backslash.
    fn escape(&mut self) -> Result<ClassItem, String> {
        let letter = self.next().ok_or("it ends in a backslash")?;
        let is_negated = letter.is_ascii_uppercase();
        let either = |ascii, unicode| class_of(if self.flags.unicode_classes { unicode } else { ascii }, is_negated);
        let code = match letter {
            'd' | 'D' => return Ok(either("0-9", r"\d")),
            'w' | 'W' => return Ok(either("0-9A-Za-z_", r"\w")),
            's' | 'S' => return Ok(either(r"\x20\t-\r", r"\s")),
            'h' | 'H' => return Ok(class_of(r"\t\x{180E}\p{Zs}", is_negated)),
            'v' | 'V' => return Ok(class_of(&format!(r"\x0B\x0C{LINE_ENDS}"), is_negated)),
            'p' | 'P' => return Ok(class_of(&self.property()?, is_negated)),
            't' => Some(0x09),
            'n' => Some(0x0a),
            'f' => Some(0x0c),
            'r' => Some(0x0d),
            'a' => Some(0x07),
            'e' => Some(0x1b),
            'c' => self.next().map(|c| u32::from(c) ^ 0x40),
            '0' => self.octal(),
            'x' if self.eat("{") => u32::from_str_radix(self.until('}')?, 16).ok(),
            'x' => self.hexadecimal(2),
            'u' => self.utf16(),
            '1'..='9' | 'k' => return Err("back-references are not supported".into()),
            _ if letter.is_ascii_alphabetic() => None,
            _ => Some(letter.into()),
        };
        code.and_then(char::from_u32)
            .map(ClassItem::Literal)
            .ok_or(format!(r"the escape \{letter} cannot be used here"))
    }

    fn octal(&mut self) -> Option<u32> {
        let most = if self.rest.starts_with(['0', '1', '2', '3']) { 3 } else { 2 };
        let length = self.rest.bytes().take(most).take_while(|byte| (b'0'..=b'7').contains(byte)).count();
        u32::from_str_radix(self.take(length)?, 8).ok()
    }

    fn hexadecimal(&mut self, length: usize) -> Option<u32> {
        u32::from_str_radix(self.take(length)?, 16).ok()
    }

    fn take(&mut self, length: usize) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        Some(taken)
    }

    /// A character above U+FFFF is written as two escapes.
    fn utf16(&mut self) -> Option<u32> {
        let mut units = vec![self.hexadecimal(4)? as u16];
        if (0xd800..0xdc00).contains(&units[0]) && self.eat(r"\u") {
            units.push(self.hexadecimal(4)? as u16);
        }
        char::decode_utf16(units).next()?.ok().map(u32::from)
    }

    /// Reads what follows `\p`, and gives the inside of its class.
    fn property(&mut self) -> Result<String, String> {
        let name = if self.eat("{") { self.until('}')? } else { self.take(1).unwrap_or_default() };
        let bare = name.strip_prefix("Is");
        let name = match bare.unwrap_or(name) {
            "Lower" | "Upper" if self.flags.ignores_case => "Alpha",
            "Lu" | "Ll" | "Lt" if self.flags.ignores_case => "LC",
            "Lowercase" | "Uppercase" if self.flags.ignores_case => "Cased",
            name => name,
        };
        if let Some((_, ascii, unicode)) = POSIX_CLASSES.iter().find(|&&(known, ..)| known == name) {
            return Ok(if self.flags.unicode_classes || bare.is_some() { unicode } else { ascii }.to_string());
        }
        let is_category = name.len() <= 2;
        let is_keyed = ["sc=", "script=", "gc=", "general_category="].iter().any(|key| name.starts_with(key));
        if is_category || is_keyed || bare.is_some() {
            Ok(format!(r"\p{{{name}}}"))
        } else {
            Err(format!(r"\p{{{name}}} is not supported; name a category such as L, or a script such as IsGreek"))
        }
    }
}
