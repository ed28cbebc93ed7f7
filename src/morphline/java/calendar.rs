//! The calendar and the time zones of `java.util`: Julian before October 1582, and with no local mean times.

use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp, civil};

pub(super) const MINUTE_MILLIS: i64 = 60_000;
pub(super) const HOUR_MILLIS: i64 = 60 * MINUTE_MILLIS;
pub(super) const DAY_MILLIS: i64 = 24 * HOUR_MILLIS;
/// 15 October 1582, in days from 1970.
const FIRST_GREGORIAN_DAY: i64 = -141_427;
/// 1 March of the year 0 in the Julian calendar.
const JULIAN_ORIGIN: i64 = -719_470;
/// Java knows no zone's history before 1900.
const FIRST_ZONED_SECOND: i64 = -2_208_988_800;
/// 15 January and 15 July 2025, of which one is in standard time.
const RECENT_SECONDS: [i64; 2] = [1_736_899_200, 1_752_537_600];
const EPOCH: civil::Date = civil::Date::constant(1970, 1, 1);

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Date {
    pub(super) year: i64,
    pub(super) month: i64,
    pub(super) day: i64,
}

impl Date {
    /// The date so many days from 1970, if its year is from 1 to 9999.
    pub(super) fn of_day(days: i64) -> Option<Self> {
        if days >= FIRST_GREGORIAN_DAY {
            let date = EPOCH.checked_add(SignedDuration::from_secs(days.checked_mul(DAY_MILLIS / 1000)?)).ok()?;
            return Some(Self { year: date.year().into(), month: date.month().into(), day: date.day().into() });
        }
        // Years are counted from March, so that a leap day comes last. Four have 1461 days, and five months have 153.
        let days = days - JULIAN_ORIGIN;
        let years = (4 * days + 3).div_euclid(1461);
        let in_year = days - (1461 * years).div_euclid(4);
        let months = (5 * in_year + 2) / 153;
        let day = in_year - (153 * months + 2) / 5 + 1;
        let year = years + months / 10;
        let month = (months + 2) % 12 + 1;
        (year >= 1).then_some(Self { year, month, day })
    }

    /// Its days from 1970, if there is such a date.
    pub(super) fn days(self) -> Option<i64> {
        let date = civil::Date::new(self.year.try_into().ok()?, self.month.try_into().ok()?, 1).ok()?;
        let day = i64::from(i8::try_from(self.day).ok()?);
        let mut days = date.duration_since(EPOCH).as_hours() / 24 + day - 1;
        if days < FIRST_GREGORIAN_DAY {
            let years = self.year - i64::from(self.month < 3);
            let months = (self.month + 9) % 12;
            days = JULIAN_ORIGIN + (1461 * years).div_euclid(4) + (153 * months + 2) / 5 + day - 1;
        }
        (Self::of_day(days)? == self).then_some(days)
    }
}

/// From 1 for Monday to 7 for Sunday.
pub(super) fn weekday(days: i64) -> i64 {
    (days + 3).rem_euclid(7) + 1
}

fn millis(offset: Offset) -> i64 {
    i64::from(offset.seconds()) * 1000
}

fn recent_times() -> impl Iterator<Item = Timestamp> {
    RECENT_SECONDS.into_iter().filter_map(|second| Timestamp::from_second(second).ok())
}

/// How far a zone's clocks are ahead at an instant. Both are in milliseconds.
pub(super) fn offset_at(zone: &TimeZone, instant: i64) -> i64 {
    if instant < FIRST_ZONED_SECOND * 1000 {
        return recent_times().map(|time| millis(zone.to_offset(time))).min().unwrap_or(0);
    }
    millis(zone.to_offset(Timestamp::from_millisecond(instant).unwrap_or(Timestamp::MAX)))
}

/// The instant at which a zone's clocks show `local`. If they show it twice or never, it is the later reading.
pub(super) fn instant_at(zone: &TimeZone, local: i64) -> i64 {
    let before = local - offset_at(zone, local - DAY_MILLIS);
    let after = local - offset_at(zone, local + DAY_MILLIS);
    if after + offset_at(zone, after) == local { after } else { before }
}

/// The offset that a name such as `PST` stands for. Many zones share such names, so a zone's own come first.
pub(super) fn offset_named(name: &str, zone: &TimeZone) -> Option<i64> {
    const USUAL_HOURS: [(&str, i64); 12] = [
        ("UTC", 0),
        ("GMT", 0),
        ("CET", 1),
        ("CEST", 2),
        ("EST", -5),
        ("EDT", -4),
        ("CST", -6),
        ("CDT", -5),
        ("MST", -7),
        ("MDT", -6),
        ("PST", -8),
        ("PDT", -7),
    ];
    for time in recent_times() {
        let own = zone.to_offset_info(time);
        if own.abbreviation().eq_ignore_ascii_case(name) {
            return Some(millis(own.offset()));
        }
    }
    let (_, hours) = USUAL_HOURS.iter().find(|(usual, _)| usual.eq_ignore_ascii_case(name))?;
    Some(hours * HOUR_MILLIS)
}
