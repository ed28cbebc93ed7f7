//! Grok's dictionaries, which give names to regular expressions.

use std::collections::BTreeMap;

use crate::error::{Error, Result, excerpt, nearest};
use crate::input::read_text;
use crate::morphline::java;
use crate::morphline::parameters::CommandParameters;

const MAX_DEPTH: usize = 30;
/// For all the definitions that one expression uses, each counted as often as it is used.
const MAX_EXPANDED_BYTES: usize = 1 << 17;

#[derive(Default)]
pub(super) struct GrokDictionary(BTreeMap<String, String>);

impl GrokDictionary {
    /// The entries of the files are saved in `dictionaryString`, so that the morphline needs those no longer.
    pub(super) fn load(given: &mut CommandParameters) -> Result<Self> {
        let mut dictionary = Self::default();
        let mut has_files = false;
        // There is no class path, so a resource is a file too.
        for parameter in ["dictionaryResources", "dictionaryFiles"] {
            for name in given.texts(parameter)?.unwrap_or_default() {
                for entry in
                    walkdir::WalkDir::new(given.find_file(parameter, &name)?).follow_links(true).sort_by_file_name()
                {
                    let file = entry.map_err(|cause| given.error(parameter, cause.to_string()))?.into_path();
                    if file.is_file() {
                        let text = read_text(&file, encoding_rs::UTF_8)?;
                        dictionary.add(&text).map_err(|(line, problem)| Error::at(&file, line, problem))?;
                    }
                }
                has_files = true;
            }
            given.remove(parameter);
        }
        given.parsed("dictionaryString", |text| dictionary.add(text).map_err(|(_, problem)| problem))?;
        if has_files {
            let lines = dictionary.0.iter().map(|(name, pattern)| format!("{name} {pattern}\n"));
            given.insert("dictionaryString", lines.collect());
        }
        Ok(dictionary)
    }

    /// An error has the number of its line.
    fn add(&mut self, text: &str) -> Result<(), (u64, String)> {
        for (number, line) in (1..).zip(text.lines().map(java::trim)) {
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let fault = || (number, format!("'{}' must be a name, a space and a pattern", excerpt(line)));
            let (name, pattern) = line.split_once(' ').ok_or_else(fault)?;
            self.0.insert(name.into(), java::trim(pattern).into());
        }
        Ok(())
    }

    /// The regular expression, with definitions in place of each `%{NAME}` and `%{NAME:field}`.
    pub(super) fn expand(&self, expression: &str) -> Result<String, String> {
        self.expand_within(expression, 0, &mut 0)
    }

    fn expand_within(&self, mut rest: &str, depth: usize, used_bytes: &mut usize) -> Result<String, String> {
        let mut expanded = String::new();
        while let Some((before, more)) = rest.split_once("%{")
            && let Some((inside, after)) = more.split_once('}')
        {
            // A third part would name a type, which Kite ignores.
            let mut parts = inside.split(':');
            let name = parts.next().unwrap_or_default();
            let definition = self.0.get(name).ok_or_else(|| self.lacks(name))?;
            *used_bytes += definition.len();
            if depth == MAX_DEPTH || *used_bytes > MAX_EXPANDED_BYTES {
                let limits = format!("{MAX_DEPTH} levels or {} KiB", MAX_EXPANDED_BYTES >> 10);
                return Err(format!("%{{{}}} expands past {limits}; is it defined by itself?", excerpt(name)));
            }
            let pattern = self.expand_within(definition, depth + 1, used_bytes)?;
            expanded += before;
            expanded += &match parts.next() {
                Some(field) => format!("(?<{field}>{pattern})"),
                None => pattern,
            };
            rest = after;
        }
        Ok(expanded + rest)
    }

    fn lacks(&self, name: &str) -> String {
        let cure = match nearest(name, self.0.keys().map(String::as_str)) {
            Some(near) => format!("did you mean {near}?"),
            None => "define it in dictionaryString or dictionaryFiles".into(),
        };
        format!("%{{{}}} is in no dictionary; {cure}", excerpt(name))
    }
}
