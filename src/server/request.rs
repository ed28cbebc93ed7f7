//! What handlers are given, and what they give back.

use std::collections::BTreeMap;
use std::fmt::Display;

use super::wire::{Datum, Members, WireFormat, members};
use crate::error::{Error, Result, excerpt};

const MAX_PARAMETERS: usize = 1024;
/// The most bytes of parameters, and so of a query.
const MAX_PARAMETER_BYTES: usize = 256 << 10;

pub(super) struct Request {
    pub(super) is_post: bool,
    pub(super) path: String,
    pub(super) parameters: Parameters,
    /// In lower case.
    pub(super) content_type: String,
    /// It is empty if it was a form.
    pub(super) body: Vec<u8>,
}

impl Request {
    /// The body, without a byte order mark.
    pub(super) fn text(&self) -> Result<&str> {
        let text = str::from_utf8(&self.body)
            .map_err(|cause| Error::invalid(format!("the body is not UTF-8 ({cause}); convert it")))?;
        Ok(text.trim_start_matches('\u{feff}'))
    }
}

/// Those of the URL, and then those of a form.
#[derive(Default)]
pub(super) struct Parameters(Vec<(String, String)>);

impl FromIterator<(String, String)> for Parameters {
    fn from_iter<Pairs: IntoIterator<Item = (String, String)>>(pairs: Pairs) -> Self {
        Self(pairs.into_iter().collect())
    }
}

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

    pub(super) fn wire_format(&self) -> Result<WireFormat> {
        let pairs_as_map = match self.one("json.nl")? {
            None | Some("flat") => false,
            Some("map") => true,
            Some(other) => {
                return Err(Error::invalid(format!("json.nl must be flat or map, not '{}'", excerpt(other))));
            }
        };
        WireFormat::named(self.one("wt")?.unwrap_or("json"), self.flag("indent")?.unwrap_or(false), pairs_as_map)
    }

    pub(super) fn echoed(&self) -> Datum {
        let mut lists = BTreeMap::<&str, Vec<&str>>::new();
        for (name, value) in self.iter() {
            lists.entry(name).or_default().push(value);
        }
        let value = |list: Vec<&str>| if let [only] = list[..] { only.into() } else { Datum::texts(list) };
        Datum::Map(lists.into_iter().map(|(name, list)| (name.into(), value(list))).collect())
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
    pub(super) body: Vec<u8>,
}

impl Reply {
    pub(super) fn of(status: u16, format: WireFormat, reply: Members) -> Self {
        Self { status, content_type: format.content_type(), body: format.write(reply) }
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

impl Failure {
    pub(super) fn reply(self, format: WireFormat) -> Reply {
        let code = Datum::Int(self.status.into());
        let header = Datum::map([("status", code.clone()), ("QTime", Datum::Int(0))]);
        let error = Datum::map([("msg", self.message.into()), ("code", code)]);
        Reply::of(self.status, format, members([("responseHeader", header), ("error", error)]))
    }
}
