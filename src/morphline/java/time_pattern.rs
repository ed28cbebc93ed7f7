//! The patterns of Java's `SimpleDateFormat`, as Kite sets it up. Instants are milliseconds from 1970.
//!
//! Java would take 30 February for a day in March. Here a date or time that cannot be fits no pattern.

use jiff::tz::TimeZone;

use super::calendar;
use super::calendar::{DAY_MILLIS, Date, HOUR_MILLIS, MINUTE_MILLIS};

const LETTERS: &str = "yMLdDEuaHkKhmsSzZX";
/// Kite reads a year of two digits as one from this on.
const CENTURY: i64 = 2000;
const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const HALVES: [&str; 2] = ["AM", "PM"];

#[derive(Clone, Copy)]
enum PatternPart {
    Literal(char),
    Field { letter: char, width: usize },
}

impl PatternPart {
    fn is_number(self) -> bool {
        match self {
            Self::Literal(_) => false,
            Self::Field { letter: 'M' | 'L', width } => width < 3,
            Self::Field { letter, .. } => !"EazZX".contains(letter),
        }
    }
}

pub(crate) struct TimePattern(Vec<PatternPart>);

/// What a text has said.
#[derive(Default)]
struct TimeFields {
    year: Option<i64>,
    month: Option<i64>,
    day: Option<i64>,
    day_of_year: Option<i64>,
    weekday: Option<i64>,
    hour_of_day: Option<i64>,
    /// The hour since midnight or noon.
    hour: i64,
    is_after_noon: bool,
    minute: i64,
    second: i64,
    millisecond: i64,
    offset: Option<i64>,
}

impl TimeFields {
    fn days(&self) -> Option<i64> {
        let date = Date { year: self.year.unwrap_or(1970), month: self.month.unwrap_or(1), day: self.day.unwrap_or(1) };
        let days = date.days()?;
        match (self.day, self.day_of_year, self.weekday) {
            (None, Some(day), _) => {
                let days = Date { month: 1, ..date }.days()? + day - 1;
                (Date::of_day(days)?.year == date.year).then_some(days)
            }
            (None, None, Some(weekday)) => Some(days + (weekday - calendar::weekday(days)).rem_euclid(7)),
            _ => Some(days),
        }
    }

    fn instant(&self, zone: &TimeZone) -> Option<i64> {
        let hour = self.hour_of_day.unwrap_or(self.hour + 12 * i64::from(self.is_after_noon));
        let time = ((hour * 60 + self.minute) * 60 + self.second) * 1000 + self.millisecond;
        // ISO 8601 has 24:00, and there are leap seconds.
        let is_possible = hour < 24 || time == DAY_MILLIS;
        if !is_possible || self.minute > 59 || self.second > 60 || self.millisecond > 999 {
            return None;
        }
        let local = self.days()? * DAY_MILLIS + time;
        Some(self.offset.map_or_else(|| calendar::instant_at(zone, local), |offset| local - offset))
    }

    fn set_number(&mut self, letter: char, width: usize, digits: &str) -> Option<()> {
        let number = i64::from(digits.parse::<u32>().ok()?);
        match letter {
            'y' if width <= 2 && digits.len() == 2 => self.year = Some(CENTURY + number),
            'y' => self.year = Some(number),
            'M' | 'L' => self.month = Some(number),
            'd' => self.day = Some(number),
            'D' => self.day_of_year = Some(number),
            'u' => self.weekday = Some(number),
            'k' if number == 24 => self.hour_of_day = Some(0),
            'H' | 'k' => self.hour_of_day = Some(number),
            'h' if number == 12 => self.hour = 0,
            'h' | 'K' => self.hour = number,
            'm' => self.minute = number,
            's' => self.second = number,
            _ => self.millisecond = number,
        }
        Some(())
    }

    /// Takes a name or an offset from the start of `text`.
    fn take_name(&mut self, letter: char, text: &mut &str, zone: &TimeZone) -> Option<()> {
        match letter {
            'M' | 'L' => self.month = Some(take_one_of(&MONTHS, text)? + 1),
            'E' => self.weekday = Some(take_one_of(&WEEKDAYS, text)? + 1),
            'a' => self.is_after_noon = take_one_of(&HALVES, text)? == 1,
            _ => self.offset = Some(take_zone(text, zone)?),
        }
        Some(())
    }
}

fn take_while<'a>(text: &mut &'a str, most: usize, accept: fn(&u8) -> bool) -> &'a str {
    let (taken, rest) = text.split_at(text.bytes().take(most).take_while(accept).count());
    *text = rest;
    taken
}

fn short(name: &str) -> &str {
    &name[..name.len().min(3)]
}

/// The place of the name that starts `text`, whole or in three letters, in any case.
fn take_one_of(names: &[&str], text: &mut &str) -> Option<i64> {
    for (place, name) in (0..).zip(names) {
        for form in [name, short(name)] {
            if text.get(..form.len()).is_some_and(|start| start.eq_ignore_ascii_case(form)) {
                *text = &text[form.len()..];
                return Some(place);
            }
        }
    }
    None
}

/// `Z`, `PST`, `+01`, `+0130`, `+01:30` or `GMT+1:30`, in milliseconds.
fn take_zone(text: &mut &str, zone: &TimeZone) -> Option<i64> {
    let name = take_while(text, usize::MAX, u8::is_ascii_alphabetic);
    let has_offset = text.starts_with(['+', '-']) && (name.is_empty() || name.eq_ignore_ascii_case("GMT"));
    if !has_offset {
        return if name == "Z" { Some(0) } else { calendar::offset_named(name, zone) };
    }
    let sign = if text.starts_with('-') { -1 } else { 1 };
    *text = &text[1..];
    let hours: i64 = take_while(text, 2, u8::is_ascii_digit).parse().ok()?;
    *text = text.strip_prefix(':').unwrap_or(text);
    let minutes: i64 = match take_while(text, 2, u8::is_ascii_digit) {
        "" => 0,
        digits => digits.parse().ok().filter(|_| digits.len() == 2)?,
    };
    (hours < 24 && minutes < 60).then_some(sign * (hours * 60 + minutes) * MINUTE_MILLIS)
}

fn offset_text(letter: char, width: usize, offset: i64) -> String {
    let sign = if offset < 0 { '-' } else { '+' };
    let hours = offset.abs() / HOUR_MILLIS;
    let minutes = offset.abs() / MINUTE_MILLIS % 60;
    match (letter, width) {
        ('X', _) if offset == 0 => "Z".into(),
        ('X', 1) => format!("{sign}{hours:02}"),
        ('X', 3) => format!("{sign}{hours:02}:{minutes:02}"),
        _ => format!("{sign}{hours:02}{minutes:02}"),
    }
}

impl TimePattern {
    pub(crate) fn new(java: &str) -> Result<Self, String> {
        let characters: Vec<char> = java.chars().collect();
        let mut parts = Vec::new();
        let mut is_quoted = false;
        for same in characters.chunk_by(|a, b| a == b) {
            let width = same.len();
            match same[0] {
                '\'' => {
                    parts.extend(std::iter::repeat_n(PatternPart::Literal('\''), width / 2));
                    is_quoted ^= width % 2 == 1;
                }
                c if is_quoted || !c.is_ascii_alphabetic() => {
                    parts.extend(std::iter::repeat_n(PatternPart::Literal(c), width))
                }
                letter if LETTERS.contains(letter) && (letter != 'X' || width <= 3) => {
                    parts.push(PatternPart::Field { letter, width });
                }
                _ => {
                    let letters = String::from_iter(same);
                    return Err(format!(
                        "{letters} in '{java}' is not supported; use y M d D E u a H k K h m s S z Z X"
                    ));
                }
            }
        }
        if is_quoted { Err(format!("a ' in {java} is never closed")) } else { Ok(Self(parts)) }
    }

    /// Whether it has a zone's name, which can be read but not written: Java's names are not those of the zones' database.
    pub(crate) fn names_zone(&self) -> bool {
        self.0.iter().any(|part| matches!(part, PatternPart::Field { letter: 'z', .. }))
    }

    /// The instant that all of `text` gives. Without an offset, it is a time in `zone`.
    pub(crate) fn parse(&self, mut text: &str, zone: &TimeZone) -> Option<i64> {
        let mut fields = TimeFields::default();
        for (place, &part) in self.0.iter().enumerate() {
            let (letter, width) = match part {
                PatternPart::Field { letter, width } => (letter, width),
                PatternPart::Literal(c) => {
                    text = text.strip_prefix(c)?;
                    continue;
                }
            };
            let spaces = take_while(&mut text, usize::MAX, |byte| matches!(byte, b' ' | b'\t')).len();
            if part.is_number() {
                // A number takes all the digits that there are, unless another follows at once.
                let is_abutted = self.0.get(place + 1).is_some_and(|next| next.is_number());
                let most = if is_abutted { width.saturating_sub(spaces) } else { usize::MAX };
                fields.set_number(letter, width, take_while(&mut text, most, u8::is_ascii_digit))?;
            } else {
                fields.take_name(letter, &mut text, zone)?;
            }
        }
        if text.is_empty() { fields.instant(zone) } else { None }
    }

    /// `None` outside the years from 1 to 9999.
    pub(crate) fn format(&self, instant: i64, zone: &TimeZone) -> Option<String> {
        let offset = calendar::offset_at(zone, instant);
        let local = instant.checked_add(offset)?;
        let days = local.div_euclid(DAY_MILLIS);
        let date = Date::of_day(days)?;
        let time = local.rem_euclid(DAY_MILLIS);
        let hour = time / HOUR_MILLIS;
        let mut text = String::new();
        for &part in &self.0 {
            let (letter, width) = match part {
                PatternPart::Field { letter, width } => (letter, width),
                PatternPart::Literal(c) => {
                    text.push(c);
                    continue;
                }
            };
            let number = |number: i64| format!("{number:0width$}");
            let name = |name: &str| if width > 3 { name } else { short(name) }.to_owned();
            text += &match letter {
                'y' if width == 2 => number(date.year % 100),
                'y' => number(date.year),
                'M' | 'L' if part.is_number() => number(date.month),
                'M' | 'L' => name(MONTHS[date.month as usize - 1]),
                'd' => number(date.day),
                'D' => number(days + 1 - Date { month: 1, day: 1, ..date }.days()?),
                'E' => name(WEEKDAYS[calendar::weekday(days) as usize - 1]),
                'u' => number(calendar::weekday(days)),
                'a' => name(HALVES[hour as usize / 12]),
                'H' => number(hour),
                'k' => number((hour + 23) % 24 + 1),
                'K' => number(hour % 12),
                'h' => number((hour + 11) % 12 + 1),
                'm' => number(time / MINUTE_MILLIS % 60),
                's' => number(time / 1000 % 60),
                'S' => number(time % 1000),
                _ => offset_text(letter, width, offset),
            };
        }
        Some(text)
    }
}
