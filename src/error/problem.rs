//! A message with gaps for what each front end says in its own words.

use std::borrow::Cow;
use std::fmt;
use std::sync::{Mutex, PoisonError};

use super::cure::{Cure, Setting};

/// A front end's words for settings and cures: flags, keyword arguments or the names of types.
pub(crate) trait Wording: Sync {
    /// What a setting is called.
    fn setting(&self, setting: Setting) -> String;

    /// What to do, as an instruction.
    fn cure(&self, cure: &Cure) -> String;
}

/// The words for a Rust program.
struct TypeNames;

impl Wording for TypeNames {
    fn setting(&self, setting: Setting) -> String {
        setting.to_string()
    }

    fn cure(&self, cure: &Cure) -> String {
        cure.to_string()
    }
}

static REPORT_WORDING: Mutex<&dyn Wording> = Mutex::new(&TypeNames);

/// Chooses the words of warnings, and of the list of skipped records. Like the logger, it serves the whole process.
pub(crate) fn word_reports_with(wording: &'static dyn Wording) {
    *REPORT_WORDING.lock().unwrap_or_else(PoisonError::into_inner) = wording;
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Phrase {
    Text(String),
    Setting(Setting),
    Cure(Cure),
}

/// What is wrong, with the settings that it concerns and the cure. Make one of a string.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Problem(Vec<Phrase>);

/// Joins text, settings, cures and other problems or errors into one [`Problem`].
macro_rules! problem {
    ($($phrase:expr),+ $(,)?) => { $crate::error::Problem::default()$(.followed_by($phrase))+ };
}
pub(crate) use problem;

impl Problem {
    /// This problem, with more after it.
    pub(crate) fn followed_by(mut self, more: impl Into<Self>) -> Self {
        self.0.extend(more.into().0);
        self
    }

    /// The first cure that it offers.
    pub(crate) fn cure(&self) -> Option<&Cure> {
        self.0.iter().find_map(|phrase| match phrase {
            Phrase::Cure(cure) => Some(cure),
            Phrase::Text(_) | Phrase::Setting(_) => None,
        })
    }

    /// The settings that it names, apart from any in its cure.
    pub fn settings(&self) -> impl Iterator<Item = Setting> {
        self.0.iter().filter_map(|phrase| match phrase {
            Phrase::Setting(setting) => Some(*setting),
            Phrase::Text(_) | Phrase::Cure(_) => None,
        })
    }

    /// The message in a front end's words.
    pub(crate) fn worded(&self, wording: &dyn Wording) -> String {
        let mut message = String::new();
        for phrase in &self.0 {
            match phrase {
                Phrase::Text(text) => message += text,
                Phrase::Setting(setting) => message += &wording.setting(*setting),
                Phrase::Cure(cure) => message += &wording.cure(cure),
            }
        }
        message
    }

    /// The message for a warning or a list, which reaches the user without passing through the front end.
    pub(crate) fn reported(&self) -> String {
        let wording = *REPORT_WORDING.lock().unwrap_or_else(PoisonError::into_inner);
        self.worded(wording)
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.worded(&TypeNames))
    }
}

impl From<String> for Problem {
    fn from(text: String) -> Self {
        Self(vec![Phrase::Text(text)])
    }
}

impl From<Setting> for Problem {
    fn from(setting: Setting) -> Self {
        Self(vec![Phrase::Setting(setting)])
    }
}

impl From<Cure> for Problem {
    fn from(cure: Cure) -> Self {
        Self(vec![Phrase::Cure(cure)])
    }
}

/// Not every type that can be displayed, since an error that went through its text would lose its cure.
macro_rules! from_text {
    ($($type:ty),+) => {$(
        impl From<$type> for Problem {
            fn from(text: $type) -> Self {
                text.to_string().into()
            }
        }
    )+};
}
from_text!(&str, &String, Cow<'_, str>);
from_text!(std::io::Error, serde_json::Error, fst::Error, glob::PatternError);
