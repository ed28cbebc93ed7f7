//! `convertTimestamp`, with Java's date patterns.

use std::sync::LazyLock;

use jiff::fmt::strtime;
use jiff::tz::{TimeZone, TimeZoneDatabase};
use serde::Deserialize;

use super::java::time_pattern::TimePattern;
use super::record::{Record, Value};
use crate::error::excerpt;

/// The forms of ISO 8601 with a time. Java's patterns have no way to say that a fraction may have any length.
const ISO_FORMATS: [&str; 4] =
    ["%Y-%m-%dT%H:%M:%S%.fZ", "%Y-%m-%dT%H:%M:%S%.f%:z", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d %H:%M:%S"];
/// The other forms that Kite takes by default: a date, and those of Java, C and HTTP.
const USUAL_PATTERNS: [&str; 5] = [
    "yyyy-MM-dd",
    "EEE MMM d HH:mm:ss z yyyy",
    "EEE MMM d HH:mm:ss yyyy",
    "EEEE, dd-MMM-yy HH:mm:ss zzz",
    "EEE, dd MMM yyyy HH:mm:ss zzz",
];
const SOLR_PATTERN: &str = "yyyy-MM-dd'T'HH:mm:ss.SSS'Z'";

#[derive(Deserialize)]
#[serde(try_from = "String")]
enum TimeFormat {
    /// So many milliseconds to a unit, counted from 1970.
    Unix(i64),
    Pattern(TimePattern),
}

impl TryFrom<String> for TimeFormat {
    type Error = String;

    fn try_from(java: String) -> Result<Self, String> {
        match java.as_str() {
            "unixTimeInMillis" => Ok(Self::Unix(1)),
            "unixTimeInSeconds" => Ok(Self::Unix(1000)),
            _ => TimePattern::new(&java).map(Self::Pattern),
        }
    }
}

impl TimeFormat {
    /// Milliseconds from 1970.
    fn parse(&self, text: &str, zone: &TimeZone) -> Option<i64> {
        match self {
            Self::Unix(unit) => text.parse::<i64>().ok()?.checked_mul(*unit),
            Self::Pattern(pattern) => pattern.parse(text, zone),
        }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct WrittenTimeFormat(TimeFormat);

impl TryFrom<String> for WrittenTimeFormat {
    type Error = String;

    fn try_from(java: String) -> Result<Self, String> {
        match TimeFormat::try_from(java)? {
            TimeFormat::Pattern(pattern) if pattern.names_zone() => {
                Err("outputFormat cannot have z; use Z or XXX".into())
            }
            format => Ok(Self(format)),
        }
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
pub(crate) struct ConvertTimestamp {
    field: String,
    input_formats: Option<Vec<TimeFormat>>,
    input_timezone: Zone,
    output_timezone: Zone,
    output_format: WrittenTimeFormat,
}

impl Default for ConvertTimestamp {
    fn default() -> Self {
        Self {
            field: "timestamp".into(),
            input_formats: None,
            input_timezone: Zone(TimeZone::UTC),
            output_timezone: Zone(TimeZone::UTC),
            output_format: WrittenTimeFormat(TimeFormat::Pattern(constant_pattern(SOLR_PATTERN))),
        }
    }
}

fn constant_pattern(java: &str) -> TimePattern {
    TimePattern::new(java).expect("it is a constant")
}

/// A time in one of the forms that are taken when no `inputFormats` are given.
fn parse_usual(text: &str, zone: &TimeZone) -> Option<i64> {
    static PATTERNS: LazyLock<[TimePattern; 5]> = LazyLock::new(|| USUAL_PATTERNS.map(constant_pattern));
    let Some(parts) = ISO_FORMATS.iter().find_map(|format| strtime::parse(format, text).ok()) else {
        return PATTERNS.iter().find_map(|pattern| pattern.parse(text, zone));
    };
    // By way of Solr's pattern, so that every form has one calendar and one rule for a clock that is changed.
    static SOLR: LazyLock<TimePattern> = LazyLock::new(|| constant_pattern(SOLR_PATTERN));
    let local = parts.to_date().ok()?.to_datetime(parts.to_time().ok()?);
    let text = strtime::format("%Y-%m-%dT%H:%M:%S.%3fZ", local).ok()?;
    SOLR.parse(&text, &parts.offset().map_or_else(|| zone.clone(), TimeZone::fixed))
}

impl ConvertTimestamp {
    fn convert(&self, text: &str) -> Result<String, &'static str> {
        let zone = &self.input_timezone.0;
        let instant = match &self.input_formats {
            Some(formats) => formats.iter().find_map(|format| format.parse(text, zone)),
            None => parse_usual(text, zone),
        };
        let instant = instant.ok_or("fits none of inputFormats; add its pattern")?;
        match &self.output_format.0 {
            TimeFormat::Unix(unit) => Ok((instant / unit).to_string()),
            TimeFormat::Pattern(pattern) => pattern
                .format(instant, &self.output_timezone.0)
                .ok_or("is not in the years from 1 to 9999; check inputFormats"),
        }
    }

    pub(super) fn apply(&self, record: &mut Record) -> Result<(), String> {
        let Some(values) = record.0.get_mut(&self.field) else { return Ok(()) };
        for value in values {
            let fault = |problem| format!("convertTimestamp: '{}' in {} {problem}", excerpt(&value.text()), self.field);
            *value = Value::of(self.convert(value.text().trim()).map_err(fault)?);
        }
        Ok(())
    }
}
