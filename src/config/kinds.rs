//! The types that properties have, and how their text is read.

use encoding_rs::Encoding;

use crate::error::excerpt;

/// A type of property.
pub(crate) struct PropertyType<T> {
    pub(super) name: &'static str,
    pub(super) parse: fn(&str) -> Result<T, String>,
}

/// Parameters past this size mean nothing to any model, and could overflow its arithmetic.
const LARGEST: f64 = 1e12;

fn expected(what: &str, text: &str) -> String {
    format!("expected {what}, not '{}'", excerpt(text))
}

fn number(text: &str, what: &str, allowed: impl Fn(f64) -> bool) -> Result<f64, String> {
    let value = text.strip_suffix(['d', 'D', 'f', 'F']).unwrap_or(text).parse::<f64>().ok();
    value.filter(|&value| value.abs() <= LARGEST && allowed(value)).ok_or_else(|| expected(what, text))
}

fn count(text: &str) -> Result<usize, String> {
    text.parse::<u32>().map(|count| count as usize).map_err(|_| expected("a whole number from 0 to 4294967295", text))
}

fn optional<T>(text: &str, parse: fn(&str) -> Result<T, String>) -> Result<Option<T>, String> {
    (!text.is_empty()).then(|| parse(text)).transpose()
}

fn size(text: &str) -> Result<u64, String> {
    let (digits, unit) = text.split_at(text.find(|c: char| c.is_alphabetic()).unwrap_or(text.len()));
    let unit = unit.to_ascii_lowercase();
    let unit = unit.strip_suffix('b').unwrap_or(&unit);
    let (prefix, base) = unit.strip_suffix('i').map_or((unit, 1000f64), |prefix| (prefix, 1024.0));
    let power = ["", "k", "m", "g", "t"].iter().position(|known| *known == prefix);
    match (digits.trim().parse::<f64>(), power) {
        (Ok(amount), Some(power)) if amount >= 0.0 => Ok((amount * base.powi(power as i32)) as u64),
        _ => Err(expected("a size such as 512Mi or 2G", text)),
    }
}

pub(super) const TEXT: PropertyType<String> = PropertyType { name: "text", parse: |text| Ok(text.into()) };

pub(super) const PATH: PropertyType<String> = PropertyType { name: "path", parse: TEXT.parse };

pub(super) const LIST: PropertyType<Vec<String>> = PropertyType {
    name: "list",
    parse: |text| Ok(text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect()),
};

pub(super) const FLAG: PropertyType<bool> = PropertyType {
    name: "true or false",
    parse: |text| match text.to_ascii_lowercase().as_str() {
        "true" | "on" => Ok(true),
        "false" | "off" | "" => Ok(false),
        _ => Err(expected("true or false", text)),
    },
};

pub(super) const COUNT: PropertyType<usize> = PropertyType { name: "whole number", parse: count };

pub(super) const POSITIVE_COUNT: PropertyType<usize> = PropertyType {
    name: "whole number > 0",
    parse: |text| count(text).ok().filter(|&count| count > 0).ok_or_else(|| expected("a whole number above 0", text)),
};

pub(super) const DIGITS: PropertyType<usize> = PropertyType {
    name: "1 to 12",
    parse: |text| count(text).ok().filter(|count| (1..=12).contains(count)).ok_or_else(|| expected("1 to 12", text)),
};

pub(super) const OPTIONAL_COUNT: PropertyType<Option<usize>> =
    PropertyType { name: COUNT.name, parse: |text| optional(text, count) };

pub(super) const SIZE: PropertyType<u64> = PropertyType { name: "size", parse: size };

pub(super) const NUMBER: PropertyType<f64> =
    PropertyType { name: "number", parse: |text| number(text, "a number from -1e12 to 1e12", |_| true) };

pub(super) const NON_NEGATIVE: PropertyType<f64> = PropertyType {
    name: "number ≥ 0",
    parse: |text| number(text, "a number from 0 to 1e12, such as 1.5", |value| value >= 0.0),
};

pub(super) const OPTIONAL_NUMBER: PropertyType<Option<f64>> =
    PropertyType { name: NON_NEGATIVE.name, parse: |text| optional(text, NON_NEGATIVE.parse) };

pub(super) const POSITIVE: PropertyType<f64> = PropertyType {
    name: "number > 0",
    parse: |text| number(text, "a number above 0, up to 1e12", |value| value > 0.0),
};

pub(super) const SHARE: PropertyType<f64> = PropertyType {
    name: "0 to 1",
    parse: |text| number(text, "a number from 0 to 1, such as 0.75", |value| (0.0..=1.0).contains(&value)),
};

pub(super) const PROPER_SHARE: PropertyType<f64> = PropertyType {
    name: "between 0 and 1",
    parse: |text| number(text, "a number above 0 and below 1", |value| value > 0.0 && value < 1.0),
};

/// Whose defaults apply.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Preset {
    Terrier,
    Anserini,
}

pub(super) const PRESET_NAME: PropertyType<Preset> = PropertyType {
    name: TEXT.name,
    parse: |text| match text.to_ascii_lowercase().as_str() {
        "" | "terrier" => Ok(Preset::Terrier),
        "anserini" | "pyserini" => Ok(Preset::Anserini),
        _ => Err(expected("anserini or terrier", text)),
    },
};

pub(super) const ENCODING: PropertyType<&'static Encoding> = PropertyType {
    name: "encoding",
    parse: |text| {
        // Java also writes ISO8859_1.
        let encoding = [text.to_owned(), text.replace('_', "-")]
            .iter()
            .find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
        encoding.ok_or_else(|| expected("an encoding such as UTF-8, ISO-8859-1 or GB2312", text))
    },
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_decimal_and_binary_suffixes() {
        for (text, bytes) in
            [("12", 12), ("200Mi", 200 << 20), ("1.5 GiB", 3 << 29), ("2g", 2_000_000_000), ("5KB", 5000)]
        {
            assert_eq!(size(text), Ok(bytes), "{text}");
        }
        assert!(size("lots").is_err() && size("-1M").is_err() && size("3Q").is_err());
    }
}
