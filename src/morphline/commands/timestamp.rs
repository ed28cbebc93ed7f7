//! `convertTimestamp`, with Java's date patterns.

use std::sync::LazyLock;

use jiff::fmt::strtime;
use jiff::tz::{TimeZone, TimeZoneDatabase};

use super::Command;
use crate::error::{Result, excerpt};
use crate::morphline::execution::Halt;
use crate::morphline::java::time_pattern::TimePattern;
use crate::morphline::parameters::CommandParameters;
use crate::morphline::record::Value;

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

enum TimeFormat {
    /// So many milliseconds to a unit, counted from 1970.
    Unix(i64),
    Pattern(TimePattern),
}

impl TimeFormat {
    fn new(java: &str) -> Result<Self, String> {
        match java {
            "unixTimeInMillis" => Ok(Self::Unix(1)),
            "unixTimeInSeconds" => Ok(Self::Unix(1000)),
            _ => TimePattern::new(java).map(Self::Pattern),
        }
    }

    /// Milliseconds from 1970.
    fn parse(&self, text: &str, zone: &TimeZone) -> Option<i64> {
        match self {
            Self::Unix(unit) => text.parse::<i64>().ok()?.checked_mul(*unit),
            Self::Pattern(pattern) => pattern.parse(text, zone),
        }
    }
}

fn output_format(java: &str) -> Result<TimeFormat, String> {
    match TimeFormat::new(java)? {
        TimeFormat::Pattern(pattern) if pattern.names_zone() => Err("outputFormat cannot have z; use Z or XXX".into()),
        format => Ok(format),
    }
}

/// The zones are those built in, so that every machine agrees.
fn zone_named(name: &str) -> Result<TimeZone, String> {
    let fault = |_| format!("unknown time zone '{name}'; name one such as Europe/London");
    TimeZoneDatabase::bundled().get(name).map_err(fault)
}

fn check_locale(name: &str) -> Result<(), String> {
    match name.split('_').next() {
        Some("" | "en") => Ok(()),
        _ => Err(format!("the locale '{name}' is not English; remove it, and put in English names with findReplace")),
    }
}

struct ConvertTimestamp {
    input_formats: Option<Vec<TimeFormat>>,
    input_timezone: TimeZone,
    output_timezone: TimeZone,
    output_format: TimeFormat,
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
        let zone = &self.input_timezone;
        let instant = match &self.input_formats {
            Some(formats) => formats.iter().find_map(|format| format.parse(text, zone)),
            None => parse_usual(text, zone),
        };
        let instant = instant.ok_or("fits none of inputFormats; add its pattern")?;
        match &self.output_format {
            TimeFormat::Unix(unit) => Ok((instant / unit).to_string()),
            TimeFormat::Pattern(pattern) => pattern
                .format(instant, &self.output_timezone)
                .ok_or("is not in the years from 1 to 9999; check inputFormats"),
        }
    }
}

pub(super) fn convert(given: &mut CommandParameters) -> Result<Command> {
    let field = given.text_or("field", "timestamp")?;
    given.parsed("inputLocale", check_locale)?;
    given.parsed("outputLocale", check_locale)?;
    let solr_format = || TimeFormat::Pattern(constant_pattern(SOLR_PATTERN));
    let command = ConvertTimestamp {
        input_formats: given.list("inputFormats", TimeFormat::new)?,
        input_timezone: given.parsed("inputTimezone", zone_named)?.unwrap_or(TimeZone::UTC),
        output_timezone: given.parsed("outputTimezone", zone_named)?.unwrap_or(TimeZone::UTC),
        output_format: given.parsed("outputFormat", output_format)?.unwrap_or_else(solr_format),
    };
    Ok(Command::edit(move |record| {
        record.map_values(&field, |value| {
            let text = value.text();
            let fault = |problem| Halt::Failed(format!("convertTimestamp: '{}' in {field} {problem}", excerpt(&text)));
            command.convert(text.trim()).map(Value::of).map_err(fault)
        })
    }))
}
