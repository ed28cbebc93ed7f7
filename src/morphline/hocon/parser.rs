//! HOCON's text as a tree in which every definition of a key is kept, and no substitution is yet made.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use super::scanner::ConfigScanner;
use super::{ConfigLine, MAX_NESTING};
use crate::error::{Error, Result, excerpt};
use crate::input::read_text;

/// For a file together with all that it includes.
const MAX_BYTES: usize = 16 << 20;
const MAX_INCLUDES: usize = 1000;

/// Each key's definitions, in the order in which they were written.
pub(super) type Definitions = BTreeMap<String, Vec<WrittenValue>>;

pub(super) struct WrittenValue {
    pub(super) line: ConfigLine,
    pub(super) form: WrittenForm,
}

pub(super) enum WrittenForm {
    Scalar(Json),
    /// What lies between two parts of a concatenation. It counts only between strings.
    Space(String),
    List(Vec<WrittenValue>),
    Object(Definitions),
    Substitution(Substitution),
    Concatenation(Vec<WrittenValue>),
}

pub(super) struct Substitution {
    /// Where the file that has it was included. The path is looked for there first.
    pub(super) scope: Vec<String>,
    pub(super) path: Vec<String>,
    pub(super) is_optional: bool,
}

/// How much has been read.
#[derive(Default)]
struct IncludeTotals {
    files: usize,
    bytes: usize,
}

/// Where a value lies in the tree.
#[derive(Clone)]
struct TreePlace {
    /// The keys that lead to it. None do within a list.
    path: Option<Vec<String>>,
    depth: usize,
}

struct ConfigParser<'a> {
    scanner: ConfigScanner<'a>,
    scope: Vec<String>,
    totals: &'a mut IncludeTotals,
}

pub(super) fn parse_file(path: &Path, variables: &[(String, String)]) -> Result<WrittenValue> {
    let mut root = Definitions::new();
    let place = TreePlace { path: Some(Vec::new()), depth: 0 };
    add_file(path, &place, &mut IncludeTotals::default(), &mut root)?;
    let line = ConfigLine { file: Some(path.into()), number: 1 };
    for (name, text) in variables {
        let keys: Vec<String> = name.splitn(MAX_NESTING, '.').map(String::from).collect();
        define(&mut root, &keys, WrittenValue { line: line.clone(), form: WrittenForm::Scalar(text.as_str().into()) });
    }
    Ok(WrittenValue { line, form: WrittenForm::Object(root) })
}

fn add_file(path: &Path, place: &TreePlace, totals: &mut IncludeTotals, object: &mut Definitions) -> Result<()> {
    let text = read_text(path, encoding_rs::UTF_8)?.replace("\r\n", "\n").replace('\r', "\n");
    totals.bytes += text.len();
    if totals.bytes > MAX_BYTES {
        let problem = format!("a morphline's files may hold {} MiB in all; is it the right file?", MAX_BYTES >> 20);
        return Err(Error::in_file(path, problem));
    }
    let scanner = ConfigScanner { rest: &text, line: ConfigLine { file: Some(path.into()), number: 1 } };
    let mut parser = ConfigParser { scanner, scope: place.path.clone().unwrap_or_default(), totals };
    parser.scanner.skip_blanks();
    let closing = parser.scanner.eat("{").then_some("}");
    parser.sequence(closing, |parser| parser.member(place, object))?;
    parser.scanner.skip_blanks();
    if parser.scanner.rest.is_empty() { Ok(()) } else { Err(parser.scanner.expected("the end of the file")) }
}

/// `a.b : 1` is short for `a { b : 1 }`.
fn define(object: &mut Definitions, keys: &[String], mut value: WrittenValue) {
    for key in keys[1..].iter().rev() {
        let line = value.line.clone();
        value = WrittenValue { line, form: WrittenForm::Object([(key.clone(), vec![value])].into()) };
    }
    object.entry(keys[0].clone()).or_default().push(value);
}

/// A number is one only if that keeps the way it was written, so that `007` stays so as a name.
fn scalar_of(word: &str) -> Json {
    let parsed = serde_json::from_str::<Json>(word).ok();
    parsed.filter(|scalar| super::scalar_text(scalar) == word).unwrap_or_else(|| word.into())
}

impl ConfigParser<'_> {
    /// Reads items with commas or line ends between them, up to `closing` or else the end of the file.
    fn sequence(&mut self, closing: Option<&str>, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let opening = self.scanner.line.clone();
        let mut is_separated = true;
        loop {
            self.scanner.skip_blanks();
            match closing {
                None if self.scanner.rest.is_empty() => return Ok(()),
                Some(closing) if self.scanner.eat(closing) => return Ok(()),
                Some(closing) if self.scanner.rest.is_empty() => {
                    return Err(opening.error(format!("this is not HOCON: a bracket is never closed; add {closing}")));
                }
                _ if !is_separated => return Err(self.scanner.expected("a comma or a new line")),
                _ => item(self)?,
            }
            is_separated = self.scanner.skip_blanks();
            is_separated |= self.scanner.eat(",");
        }
    }

    fn deeper(&self, place: &TreePlace, levels: usize) -> Result<TreePlace> {
        if place.depth + levels > MAX_NESTING {
            let problem = format!("objects, lists and includes nest more than {MAX_NESTING} deep; flatten them");
            return Err(self.scanner.line.error(problem));
        }
        Ok(TreePlace { path: place.path.clone(), depth: place.depth + levels })
    }

    fn member(&mut self, place: &TreePlace, object: &mut Definitions) -> Result<()> {
        let line = self.scanner.line.clone();
        let start = self.scanner.rest;
        if self.scanner.word() == "include" {
            return self.include(place, object);
        }
        self.scanner.rest = start;
        let keys = self.scanner.path()?;
        let mut inner = self.deeper(place, keys.len())?;
        if let Some(path) = &mut inner.path {
            path.extend_from_slice(&keys);
        }
        self.scanner.skip_blanks();
        let form = if self.scanner.eat("+=") {
            self.appended(inner)?
        } else if self.scanner.rest.starts_with('{') || self.scanner.eat(":") || self.scanner.eat("=") {
            self.value(&inner)?.form
        } else {
            return Err(self.scanner.expected(&format!("a colon after '{}'", excerpt(&keys.join(".")))));
        };
        define(object, &keys, WrittenValue { line, form });
        Ok(())
    }

    /// `a += b` is short for `a : ${?a} [b]`.
    fn appended(&mut self, place: TreePlace) -> Result<WrittenForm> {
        let line = self.scanner.line.clone();
        let item = self.value(&TreePlace { path: None, depth: place.depth + 1 })?;
        let path = place.path.ok_or_else(|| line.error("+= cannot be used within a list; write out the whole list"))?;
        let earlier = WrittenForm::Substitution(Substitution { scope: Vec::new(), path, is_optional: true });
        let parts = [earlier, WrittenForm::List(vec![item])].map(|form| WrittenValue { line: line.clone(), form });
        Ok(WrittenForm::Concatenation(parts.into()))
    }

    /// Reads all the parts that follow each other on a line.
    fn value(&mut self, place: &TreePlace) -> Result<WrittenValue> {
        self.scanner.skip_blanks();
        let line = self.scanner.line.clone();
        let mut parts = Vec::new();
        let mut space = "";
        while let Some(form) = self.part(place)? {
            if !space.is_empty() {
                parts.push(WrittenValue { line: line.clone(), form: WrittenForm::Space(space.into()) });
            }
            parts.push(WrittenValue { line: line.clone(), form });
            space = self.scanner.space();
        }
        if parts.len() > 1 {
            return Ok(WrittenValue { line, form: WrittenForm::Concatenation(parts) });
        }
        parts.pop().ok_or_else(|| self.scanner.expected("a value"))
    }

    fn part(&mut self, place: &TreePlace) -> Result<Option<WrittenForm>> {
        if self.scanner.eat("{") {
            let mut object = Definitions::new();
            self.sequence(Some("}"), |parser| parser.member(place, &mut object))?;
            return Ok(Some(WrittenForm::Object(object)));
        }
        if self.scanner.eat("[") {
            let inner = TreePlace { path: None, ..self.deeper(place, 1)? };
            let mut items = Vec::new();
            self.sequence(Some("]"), |parser| parser.value(&inner).map(|item| items.push(item)))?;
            return Ok(Some(WrittenForm::List(items)));
        }
        if self.scanner.eat("${") {
            let is_optional = self.scanner.eat("?");
            let path = self.scanner.path()?;
            self.require("}")?;
            return Ok(Some(WrittenForm::Substitution(Substitution { scope: self.scope.clone(), path, is_optional })));
        }
        if let Some(text) = self.scanner.quoted()? {
            return Ok(Some(WrittenForm::Scalar(text.into())));
        }
        let word = self.scanner.word();
        Ok((!word.is_empty()).then(|| WrittenForm::Scalar(scalar_of(word))))
    }

    fn require(&mut self, sign: &str) -> Result<()> {
        self.scanner.skip_blanks();
        if self.scanner.eat(sign) { Ok(()) } else { Err(self.scanner.expected(sign)) }
    }

    /// Reads what follows `include`, and adds that file's definitions.
    fn include(&mut self, place: &TreePlace, object: &mut Definitions) -> Result<()> {
        let line = self.scanner.line.clone();
        self.scanner.skip_blanks();
        let is_required = self.scanner.eat("required(");
        self.scanner.skip_blanks();
        if self.scanner.eat("url(") || self.scanner.eat("classpath(") {
            return Err(line.error(r#"only files can be included; copy it here, and write include "NAME""#));
        }
        let is_from_working_folder = self.scanner.eat("file(");
        self.scanner.skip_blanks();
        let name = self.scanner.quoted()?.ok_or_else(|| self.scanner.expected("a file's name after include"))?;
        for _ in 0..usize::from(is_required) + usize::from(is_from_working_folder) {
            self.require(")")?;
        }
        if name.contains("://") || name.ends_with(".properties") {
            return Err(line.error("only files of HOCON or JSON can be included; save it here as one"));
        }
        let files = files_named(if is_from_working_folder { name.into() } else { line.folder().join(name) });
        let found: Vec<&PathBuf> = files.iter().filter(|file| file.is_file()).collect();
        if found.is_empty() {
            let missing = line.error(format!("there is no file {} to include", files[0].display()));
            if is_required {
                return Err(missing);
            }
            log::warn!("{missing}, so it is left out");
        }
        for file in found {
            self.totals.files += 1;
            if self.totals.files > MAX_INCLUDES {
                return Err(line.error(format!("more than {MAX_INCLUDES} files are included; join some")));
            }
            add_file(file, &self.deeper(place, 1)?, self.totals, object)?;
        }
        Ok(())
    }
}

/// A name may leave out its ending. Later files take precedence.
fn files_named(path: PathBuf) -> Vec<PathBuf> {
    if path.extension().is_some_and(|ending| ending == "conf" || ending == "json") {
        return vec![path];
    }
    vec![path.clone(), path.with_added_extension("json"), path.with_added_extension("conf")]
}
