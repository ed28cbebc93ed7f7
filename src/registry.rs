//! Names for the models, stages, tokenisers, term filters and readers that another program brings.
//!
//! A name belongs to the whole process, since an index records it and any code may open that index.
//! Another crate can only add names, so one cannot change its meaning while a program runs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use crate::error::{Error, Result, excerpt};
use crate::parallel::lock;

/// A copy of a name that lasts as long as the process. Each distinct name is kept once.
pub(crate) fn lasting(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut names = lock(&NAMES);
    let kept = names.get(name).copied().unwrap_or_else(|| String::from(name).leak());
    names.insert(kept);
    kept
}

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

    /// For a front end that makes up the names itself, and sees to it that they are distinct. `None` takes one away.
    pub(crate) fn put(&self, name: &str, value: Option<T>) {
        let mut named = lock(&self.named);
        let old = match value {
            Some(value) => named.insert(lasting(name), value),
            None => named.remove(name),
        };
        // Dropping a user's function may run code that comes back here.
        drop(named);
        drop(old);
    }

    pub(crate) fn get(&self, name: &str) -> Option<T> {
        lock(&self.named).get(name).cloned()
    }

    pub(crate) fn names(&self) -> Vec<&'static str> {
        lock(&self.named).keys().copied().collect()
    }
}
