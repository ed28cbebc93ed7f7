//! The analysis of an index that Terrier wrote. The index records its term pipeline, and not its tokeniser or stop list.

use std::path::Path;

use super::analysis;
use crate::analysis::{Analysis, Analyzer};
use crate::config::{Home, Origin, keys, read_pairs};
use crate::error::{Error, Result, excerpt, problem};
use crate::terrier_index::TerrierLayout;

/// What Terrier's own properties file may say of how text became terms.
const UNRECORDED: [&str; 4] =
    [keys::TOKENISER.name, keys::LOWERCASE.name, keys::STOPWORDS.name, keys::UNFILTERED_WORDS.name];

/// Takes what has not been given from the Terrier home in whose `var` the index lies, if it does.
fn follow_its_home(home: &mut Home, index: &Path) -> Result<()> {
    let index = std::path::absolute(index).unwrap_or(index.into());
    let var = index.ancestors().find(|folder| folder.ends_with("var"));
    let Some(root) = var.and_then(Path::parent).filter(|root| root.join("etc/terrier.properties").is_file()) else {
        return Ok(());
    };
    log::info!("following the settings of the Terrier home {}", root.display());
    let has_stop_list = home.properties.origin(&keys::STOPWORDS) > Some(Origin::File);
    for pair in
        read_pairs(&root.join("etc/terrier.properties"))?.iter().filter(|pair| UNRECORDED.contains(&pair.name.as_str()))
    {
        home.properties.set(&pair.name, &pair.value, Origin::File)?;
    }
    if !has_stop_list && root.join("share").is_dir() {
        home.properties.set(keys::SHARE_FOLDER.name, &root.join("share").to_string_lossy(), Origin::File)?;
    }
    Ok(())
}

pub(crate) fn imported_analysis(home: &Home, layout: &TerrierLayout) -> Result<Analysis> {
    let mut home = home.clone();
    follow_its_home(&mut home, layout.path())?;
    let properties = &mut home.properties;
    properties.set(keys::TOKENISER.name, "EnglishTokeniser", Origin::DefaultControl)?;
    properties.set(keys::MAX_TERM_LENGTH.name, &layout.longest_term.max(1).to_string(), Origin::File)?;
    if let Some(own) = &layout.term_filters {
        properties.set(keys::TERM_FILTERS.name, own, Origin::File)?;
    }
    let analysis = analysis(&home)?;
    if let Err(error) = Analyzer::new(analysis.clone()) {
        let fact = format!("it was built with termpipelines={}, and ", excerpt(&analysis.term_filters.join(",")));
        return Err(Error::in_file(
            layout.path(),
            problem![fact, error, ". Give queries others with -Dtermpipelines=LIST"],
        ));
    }
    let is_built_in = analysis.has_stop_filter() && analysis.stopwords == Analysis::default().stopwords;
    if is_built_in {
        log::warn!(
            "Terrier does not record its stop list, so queries get the built-in one, which is not Terrier's; for its runs, name its list with -Dstopwords.filename=FILE"
        );
    }
    log::info!(
        "queries will get {}, termpipelines={} and {} stop words",
        analysis.tokeniser.splitting.name(),
        analysis.term_filters.join(","),
        analysis.stopwords.len()
    );
    Ok(analysis)
}
