//! Solr's date arithmetic, as in `NOW/DAY-7DAYS` and `2001-02-03T04:05:06Z+1MONTH`. It is all in UTC.

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, Unit};

/// Whether it is more than a plain time.
pub(crate) fn is_expression(text: &str) -> bool {
    text.starts_with("NOW") || text.split_once('Z').is_some_and(|(_, steps)| !steps.trim().is_empty())
}

/// The time of day, as Solr keeps it.
pub(crate) fn now() -> Timestamp {
    Timestamp::from_millisecond(Timestamp::now().as_millisecond()).unwrap_or_default()
}

fn unit(name: &str) -> Option<Unit> {
    Some(match name.strip_suffix('S').unwrap_or(name) {
        "YEAR" => Unit::Year,
        "MONTH" => Unit::Month,
        "DAY" | "DATE" => Unit::Day,
        "HOUR" => Unit::Hour,
        "MINUTE" => Unit::Minute,
        "SECOND" => Unit::Second,
        "MILLI" | "MILLISECOND" => Unit::Millisecond,
        _ => return None,
    })
}

fn rounded_down(time: DateTime, unit: Unit) -> Option<DateTime> {
    match unit {
        Unit::Year => Some(time.date().first_of_year().into()),
        Unit::Month => Some(time.date().first_of_month().into()),
        _ => time.round(jiff::civil::DateTimeRound::new().smallest(unit).mode(jiff::RoundMode::Floor)).ok(),
    }
}

fn span(count: i64, unit: Unit) -> Option<Span> {
    let span = Span::new();
    match unit {
        Unit::Year => span.try_years(count),
        Unit::Month => span.try_months(count),
        Unit::Day => span.try_days(count),
        Unit::Hour => span.try_hours(count),
        Unit::Minute => span.try_minutes(count),
        Unit::Second => span.try_seconds(count),
        _ => span.try_milliseconds(count),
    }
    .ok()
}

/// The time that an expression stands for, if it is one.
pub(crate) fn evaluate(text: &str, now: Timestamp) -> Option<Timestamp> {
    let text = text.trim();
    let (start, mut steps) = match text.strip_prefix("NOW") {
        Some(steps) => (now, steps),
        None => {
            let (start, steps) = text.split_at(text.find('Z')? + 1);
            (start.parse().ok()?, steps)
        }
    };
    let mut time = TimeZone::UTC.to_datetime(start);
    while !steps.is_empty() {
        let end = steps.get(1..)?.find(['+', '-', '/']).map_or(steps.len(), |end| end + 1);
        let (step, later) = steps.split_at(end);
        steps = later;
        time = match step.strip_prefix('/') {
            Some(name) => rounded_down(time, unit(&name.to_uppercase())?)?,
            None if step.starts_with(['+', '-']) => {
                let (count, name) = step.split_at(step.find(char::is_alphabetic)?);
                time.checked_add(span(count.parse().ok()?, unit(&name.to_uppercase())?)?).ok()?
            }
            None => return None,
        };
    }
    TimeZone::UTC.to_timestamp(time).ok()
}

/// A time as Solr's schemaless mode reads it: the zone, the seconds or the whole time of day may be left out.
pub(crate) fn loosely(text: &str) -> Option<Timestamp> {
    const DATE_BYTES: usize = "2001-02-03".len();
    // ISO 8601 also has forms without dashes, which are more likely to be numbers or codes.
    let date = text.get(..DATE_BYTES).filter(|date| date.as_bytes()[4] == b'-')?;
    date.parse::<Date>().ok()?;
    text.parse().ok().or_else(|| TimeZone::UTC.to_timestamp(text.parse().ok()?).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_apply_from_left_to_right() {
        let now = "2024-03-31T10:20:30.456Z".parse().unwrap();
        let cases = [
            ("NOW", "2024-03-31T10:20:30.456Z"),
            ("NOW/DAY-7DAYS", "2024-03-24T00:00:00Z"),
            ("NOW-1MONTH/HOUR", "2024-02-29T10:00:00Z"),
            ("NOW/YEAR+1YEAR-1MILLI", "2024-12-31T23:59:59.999Z"),
            ("2001-02-03T04:05:06Z+90MINUTES/MONTH", "2001-02-01T00:00:00Z"),
        ];
        for (text, expected) in cases {
            assert_eq!(evaluate(text, now).unwrap().to_string(), expected, "{text}");
        }
        for text in ["NOW+", "NOW+1", "NOW+1WEEK", "NOW 1DAY", "NOWé", "NOW+99999999999YEARS", "now"] {
            assert_eq!(evaluate(text, now), None, "{text}");
        }
    }
}
