//! What handlers are given, and what they give back.

use std::collections::BTreeMap;
use std::fmt::Display;

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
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
        let too_large = || {
            let limit = MAX_PARAMETER_BYTES >> 10;
            Failure::new(413, format!("a request takes {MAX_PARAMETERS} parameters of {limit} KiB in all; split it"))
        };
        if encoded.len() > MAX_PARAMETER_BYTES {
            return Err(too_large());
        }
        self.0.extend(form_urlencoded::parse(encoded).into_owned());
        if self.0.len() > MAX_PARAMETERS {
            return Err(too_large());
        }
        Ok(())
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (&**name, &**value))
    }

    pub(super) fn all<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.iter().filter(move |&(own, value)| own == name && !value.trim().is_empty()).map(|(_, value)| value)
    }

    /// The items of a parameter that lists names.
    pub(super) fn names<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> {
        self.all(name).flat_map(|list| list.split([',', ' '])).filter(|item| !item.is_empty())
    }

    pub(super) fn one(&self, name: &str) -> Result<Option<&str>> {
        let mut values = self.all(name);
        let first = values.next();
        if values.any(|other| Some(other) != first) {
            return Err(Error::invalid(format!("{} is given twice, with different values; give one", excerpt(name))));
        }
        Ok(first)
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

/// A JSON object whose members keep their order. Each is written as it is added, so its size is known.
#[derive(Default)]
pub(super) struct JsonMembers(Vec<(String, Box<RawValue>)>);

impl JsonMembers {
    pub(super) fn of(name: &str, value: &impl Serialize) -> Result<Self> {
        Self::default().with(name, value)
    }

    pub(super) fn with(mut self, name: &str, value: &impl Serialize) -> Result<Self> {
        self.push(name, to_raw_value(value).map_err(Error::invalid)?);
        Ok(self)
    }

    pub(super) fn push(&mut self, name: &str, value: Box<RawValue>) {
        self.0.push((name.into(), value));
    }

    pub(super) fn followed_by(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    /// About how many bytes it takes.
    pub(super) fn size(&self) -> usize {
        self.0.iter().map(|(name, value)| name.len() + value.get().len()).sum()
    }
}

impl Serialize for JsonMembers {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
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
        let message = error.worded(&crate::terrier::CommandLine);
        if error.is_bad_request() {
            return Self::new(400, message);
        }
        log::error!("{message}");
        Self::new(500, message)
    }
}

#[derive(Serialize)]
struct FailureBody {
    #[serde(rename = "responseHeader")]
    header: FailureHeader,
    error: FailureDetail,
}

#[derive(Serialize)]
struct FailureHeader {
    status: u16,
    #[serde(rename = "QTime")]
    milliseconds: u64,
}

#[derive(Serialize)]
struct FailureDetail {
    msg: String,
    code: u16,
}

impl From<Failure> for Reply {
    fn from(Failure { status, message }: Failure) -> Self {
        let header = FailureHeader { status, milliseconds: 0 };
        let error = FailureDetail { msg: message, code: status };
        let body = serde_json::to_string(&FailureBody { header, error }).expect("it is only text and numbers");
        Self::json(status, body)
    }
}
