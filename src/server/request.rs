//! What handlers are given, and what they give back.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde_json::{Value, json};

use crate::error::{Error, Result, excerpt};

const MAX_PARAMETERS: usize = 1024;
/// The most bytes of parameters, and so of a query.
const MAX_PARAMETER_BYTES: usize = 256 << 10;

pub(super) struct Request {
    pub(super) is_post: bool,
    pub(super) path: String,
    pub(super) parameters: Parameters,
    /// It is empty if it was a form.
    pub(super) body: String,
}

/// Those of the URL, and then those of a form.
#[derive(Default)]
pub(super) struct Parameters(Vec<(String, String)>);

impl Parameters {
    pub(super) fn add(&mut self, encoded: &[u8]) -> Outcome<()> {
        if encoded.len() <= MAX_PARAMETER_BYTES {
            self.0.extend(form_urlencoded::parse(encoded).into_owned());
        }
        if encoded.len() > MAX_PARAMETER_BYTES || self.0.len() > MAX_PARAMETERS {
            let limit = MAX_PARAMETER_BYTES >> 10;
            return Err(Failure::new(
                413,
                format!("a request takes {MAX_PARAMETERS} parameters of {limit} KiB in all; split it"),
            ));
        }
        Ok(())
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (&**name, &**value))
    }

    pub(super) fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.iter().filter(move |pair| pair.0 == name && !pair.1.trim().is_empty()).map(|pair| pair.1)
    }

    /// The items of a parameter that lists names.
    pub(super) fn names<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.all(name).flat_map(|list| list.split([',', ' '])).filter(|item| !item.is_empty())
    }

    pub(super) fn one(&self, name: &str) -> Result<Option<&str>> {
        let mut values = self.all(name);
        let first = values.next();
        match values.all(|other| Some(other) == first) {
            true => Ok(first),
            false => Err(Error::invalid(format!("{} is given twice, with different values; give one", excerpt(name)))),
        }
    }

    pub(super) fn number(&self, name: &str, default: usize, most: usize) -> Result<usize> {
        let Some(text) = self.one(name)? else { return Ok(default) };
        let number = text.trim().parse().ok().filter(|&number| number <= most);
        number.ok_or_else(|| {
            Error::invalid(format!("{name} must be a whole number from 0 to {most}, not '{}'", excerpt(text)))
        })
    }

    pub(super) fn flag(&self, name: &str) -> Result<Option<bool>> {
        self.one(name)?.map(|text| flag(name, text)).transpose()
    }

    pub(super) fn to_json(&self) -> Value {
        let mut lists = BTreeMap::<&str, Vec<&str>>::new();
        for (name, value) in self.iter() {
            lists.entry(name).or_default().push(value);
        }
        lists
            .into_iter()
            .map(|(name, list)| (name, if let [only] = list[..] { json!(only) } else { json!(list) }))
            .collect()
    }
}

pub(super) fn flag(name: &str, text: &str) -> Result<bool> {
    match &*text.to_ascii_lowercase() {
        "true" | "on" | "yes" => Ok(true),
        "false" | "off" | "no" => Ok(false),
        _ => Err(Error::invalid(format!("{name} must be true or false, not '{}'", excerpt(text)))),
    }
}

pub(super) struct Reply {
    pub(super) status: u16,
    pub(super) content_type: &'static str,
    pub(super) body: String,
}

impl Reply {
    pub(super) fn json(status: u16, body: String) -> Self {
        Self { status, content_type: "application/json; charset=utf-8", body }
    }
}

pub(super) type Outcome<T> = Result<T, Failure>;

pub(super) struct Failure {
    pub(super) status: u16,
    pub(super) message: String,
}

impl Failure {
    pub(super) fn new(status: u16, message: impl Display) -> Self {
        Self { status, message: message.to_string() }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        if matches!(error, Error::Invalid(_)) {
            return Self::new(400, error);
        }
        log::error!("{error}");
        Self::new(500, error)
    }
}

impl From<Failure> for Reply {
    fn from(Failure { status, message }: Failure) -> Self {
        let body = json!({"responseHeader": {"status": status, "QTime": 0}, "error": {"msg": message, "code": status}});
        Self::json(status, body.to_string())
    }
}
