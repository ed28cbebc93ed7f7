//! The home: the folder that holds `etc`, `share` and `var`.

use std::env;
use std::path::{Path, PathBuf};

use super::{Key, Origin, Properties, keys};
use crate::error::Result;
use crate::store::path_from;
use crate::store::remote::is_url;

/// A home folder and the properties in force in it.
#[derive(Clone, Debug)]
pub(crate) struct Home {
    root: PathBuf,
    etc: PathBuf,
    /// The properties file's values, under any given as arguments.
    pub(crate) properties: Properties,
}

/// Terrier's rule: `./x`, `../x`, `-`, URLs and absolute paths stand as they are, and others lie under `base`.
fn resolve(base: &Path, value: &str) -> PathBuf {
    let path = path_from(Path::new(value));
    if value == "-" || is_url(&path) || path.starts_with(".") || path.starts_with("..") {
        path
    } else {
        base.join(path)
    }
}

impl Home {
    /// The home that `TERRIER_HOME` and `TERRIER_ETC` name, else the working directory, before its
    /// properties file is read. `arguments` override that file.
    pub(crate) fn locate(arguments: &[(String, String)]) -> Result<Self> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let mut properties = Properties::default();
        for (name, value) in arguments {
            properties.set(name, value, Origin::Argument)?;
        }
        let root = properties.text(keys::HOME.name).map(PathBuf::from).or_else(|| variable("TERRIER_HOME"));
        let mut home = Self::new(&path_from(&root.unwrap_or_default()), properties);
        if let (None, Some(etc)) = (home.properties.origin(&keys::ETC), variable("TERRIER_ETC")) {
            home.etc = path_from(&etc);
        }
        Ok(home)
    }

    /// The home at `root`, before its properties file is read.
    pub(crate) fn new(root: &Path, properties: Properties) -> Self {
        Self { root: root.into(), etc: resolve(root, &properties.get(&keys::ETC)), properties }
    }

    /// The same folders, with other properties.
    pub(crate) fn with_properties(&self, properties: Properties) -> Self {
        Self { root: self.root.clone(), etc: self.etc.clone(), properties }
    }

    /// Reads the properties file, if there is one, and the formulas beside it.
    pub(crate) fn load(mut self) -> Result<Self> {
        self.properties.load_formulas(&self.etc, |_| true)?;
        let file = self.properties_file();
        if file.exists() || self.properties.origin(&keys::SETUP).is_some() {
            self.properties.load(&file)?;
        }
        Ok(self)
    }

    /// Where the properties file is, or would be.
    pub(crate) fn properties_file(&self) -> PathBuf {
        self.in_etc(&self.properties.get(&keys::SETUP))
    }

    fn under(&self, base: &Path, key: &Key<String>) -> PathBuf {
        resolve(base, &self.properties.get(key))
    }

    /// Resolves a path against `etc`.
    pub(crate) fn in_etc(&self, value: &str) -> PathBuf {
        resolve(&self.etc, value)
    }

    /// Resolves a path against `share`.
    pub(crate) fn in_share(&self, value: &str) -> PathBuf {
        resolve(&self.under(&self.root, &keys::SHARE_FOLDER), value)
    }

    /// Resolves a path against `var`.
    pub(crate) fn in_var(&self, value: &str) -> PathBuf {
        resolve(&self.under(&self.root, &keys::VAR), value)
    }

    /// Resolves a path against the folder of runs.
    pub(crate) fn in_results(&self, value: &str) -> PathBuf {
        resolve(&self.results(), value)
    }

    /// The folder of runs.
    pub(crate) fn results(&self) -> PathBuf {
        self.in_var(&self.properties.get(&keys::RESULTS))
    }

    /// The list of files to index.
    pub(crate) fn collection_spec(&self) -> PathBuf {
        self.under(&self.etc, &keys::COLLECTION_SPEC)
    }
}
