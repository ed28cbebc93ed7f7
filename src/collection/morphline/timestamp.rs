//! `convertTimestamp`, with Java's date patterns.

use jiff::fmt::strtime;
use jiff::tz::{TimeZone, TimeZoneDatabase};
use jiff::{Timestamp, civil};
use serde::Deserialize;

use super::record::{Record, Value};
use crate::error::excerpt;

#[derive(Deserialize)]
#[serde(try_from = "String")]
enum Format {
    /// So many milliseconds to a unit, counted from 1970.
    Unix(i64),
    /// As `strftime` has it.
    Pattern(String),
}

fn directive(letter: char, count: usize) -> Option<&'static str> {
    Some(match (letter, count) {
        ('y', 2) => "%y",
        ('y', _) => "%Y",
        ('M', 1) => "%-m",
        ('M', 2) => "%m",
        ('M', 3) => "%b",
        ('M', _) => "%B",
        ('d', 1) => "%-d",
        ('d', _) => "%d",
        ('H', 1) => "%-H",
        ('H', _) => "%H",
        ('h', 1) => "%-I",
        ('h', _) => "%I",
        ('m', _) => "%M",
        ('s', _) => "%S",
        ('S', 3) => "%3f",
        ('E', ..=3) => "%a",
        ('E', _) => "%A",
        ('a', _) => "%p",
        ('Z', _) | ('X', 2) => "%z",
        ('X', 3) => "%:z",
        _ => return None,
    })
}

impl TryFrom<String> for Format {
    type Error = String;

    fn try_from(java: String) -> Result<Self, String> {
        match java.as_str() {
            "unixTimeInMillis" => return Ok(Self::Unix(1)),
            "unixTimeInSeconds" => return Ok(Self::Unix(1000)),
            _ => {}
        }
        let (characters, mut pattern, mut is_quoted) = (Vec::from_iter(java.chars()), String::new(), false);
        for same in characters.chunk_by(|a, b| a == b) {
            match same[0] {
                '\'' => {
                    pattern += &"'".repeat(same.len() / 2);
                    is_quoted ^= same.len() % 2 == 1;
                }
                letter if letter.is_ascii_alphabetic() && !is_quoted => {
                    let problem = || {
                        format!(
                            "{} in '{java}' is not supported; use y M d H h m s SSS E a Z XXX",
                            String::from_iter(same)
                        )
                    };
                    pattern += directive(letter, same.len()).ok_or_else(problem)?;
                }
                _ => pattern += &String::from_iter(same).replace('%', "%%"),
            }
        }
        Ok(Self::Pattern(pattern))
    }
}

impl Format {
    fn parse(&self, text: &str, zone: &TimeZone) -> Option<Timestamp> {
        let pattern = match self {
            Self::Unix(unit) => return Timestamp::from_millisecond(text.parse::<i64>().ok()?.checked_mul(*unit)?).ok(),
            Self::Pattern(pattern) => pattern,
        };
        let zero = [("%:z", "+00:00"), ("%z", "+0000")].into_iter().find(|row| pattern.ends_with(row.0));
        let spelled = zero.and_then(|(_, zero)| Some(format!("{}{zero}", text.strip_suffix('Z')?)));
        let parts = strtime::parse(pattern, spelled.as_deref().unwrap_or(text)).ok()?;
        let date = parts.to_date().ok().or_else(|| {
            let (year, month) = (parts.year()?, parts.month().unwrap_or(1));
            parts.day().is_none().then(|| civil::Date::new(year, month, 1).ok())?
        })?;
        let zone = parts.offset().map_or_else(|| zone.clone(), TimeZone::fixed);
        zone.to_timestamp(date.to_datetime(parts.to_time().ok()?)).ok()
    }
}

/// The zones are those built in, so that every machine agrees.
#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Zone(TimeZone);

impl TryFrom<String> for Zone {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        TimeZoneDatabase::bundled()
            .get(&name)
            .map(Self)
            .map_err(|_| format!("unknown time zone '{name}'; name one such as Europe/London"))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase", default)]
pub(super) struct ConvertTimestamp {
    field: String,
    input_formats: Vec<Format>,
    input_timezone: Zone,
    output_timezone: Zone,
    output_format: Format,
}

impl Default for ConvertTimestamp {
    fn default() -> Self {
        let usual = [
            "%Y-%m-%dT%H:%M:%S%.fZ",
            "%Y-%m-%dT%H:%M:%S%.f%:z",
            "%Y-%m-%dT%H:%M:%S%.f",
            "%Y-%m-%d %H:%M:%S",
            "%Y-%m-%d",
        ];
        Self {
            field: "timestamp".into(),
            input_formats: usual.map(|pattern| Format::Pattern(pattern.into())).into(),
            input_timezone: Zone(TimeZone::UTC),
            output_timezone: Zone(TimeZone::UTC),
            output_format: Format::Pattern("%Y-%m-%dT%H:%M:%S.%3fZ".into()),
        }
    }
}

impl ConvertTimestamp {
    pub(super) fn apply(&self, record: &mut Record) -> Result<(), String> {
        for value in record.0.get_mut(&self.field).into_iter().flatten() {
            let time =
                self.input_formats.iter().find_map(|format| format.parse(value.text().trim(), &self.input_timezone.0));
            let problem = || {
                format!(
                    "convertTimestamp: '{}' in {} fits none of inputFormats; add its pattern",
                    excerpt(&value.text()),
                    self.field
                )
            };
            let time = time.ok_or_else(problem)?;
            *value = Value::of(match &self.output_format {
                Format::Unix(unit) => time.as_millisecond().div_euclid(*unit).to_string(),
                Format::Pattern(pattern) => {
                    strtime::format(pattern, &time.to_zoned_datetime(self.output_timezone.0.clone()))
                        .map_err(|cause| cause.to_string())?
                }
            });
        }
        Ok(())
    }
}
