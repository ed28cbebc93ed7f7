//! Names for the models, stages, term filters and readers that another crate brings.
//!
//! A name belongs to the whole process, since an index records it and any code may open that index.
//! Names are only ever added, so one cannot change its meaning while a program runs.

use std::collections::BTreeMap;
use std::sync::Mutex;

use crate::error::{Error, Result, excerpt};
use crate::parallel::lock;

/// The things of one kind that have been registered.
pub(crate) struct Registry<T> {
    kind: &'static str,
    named: Mutex<BTreeMap<&'static str, T>>,
}

impl<T: Clone> Registry<T> {
    pub(crate) const fn new(kind: &'static str) -> Self {
        Self { kind, named: Mutex::new(BTreeMap::new()) }
    }

    /// Fails if the name is taken, here or by one of `built_in`, or could not stand in a list of names.
    pub(crate) fn add<'a>(
        &self,
        name: &'static str,
        value: T,
        built_in: impl IntoIterator<Item = &'a str>,
    ) -> Result<()> {
        let kind = self.kind;
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
        if !name.starts_with(|c: char| c.is_ascii_alphabetic()) || !name.chars().all(is_plain) {
            let name = excerpt(name);
            return Err(Error::invalid(format!(
                "'{name}' cannot name a {kind}; start with a letter, and use only letters, digits and _ . -"
            )));
        }
        let mut named = lock(&self.named);
        let is_same = |other: &str| other.eq_ignore_ascii_case(name);
        if built_in.into_iter().any(is_same) || named.keys().copied().any(is_same) {
            return Err(Error::invalid(format!("there is already a {kind} named {name}; choose another name")));
        }
        named.insert(name, value);
        Ok(())
    }

    pub(crate) fn get(&self, name: &str) -> Option<T> {
        lock(&self.named).get(name).cloned()
    }

    pub(crate) fn names(&self) -> Vec<&'static str> {
        lock(&self.named).keys().copied().collect()
    }
}
