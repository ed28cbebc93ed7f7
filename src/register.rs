//! Gives names to things of your own. Properties, commands and indices then know them as they know the built-in ones.
//!
//! Register them first thing in `main`. Each program in `examples/` whose name starts with `own_` shows one kind.

use std::io::{self, BufRead};
use std::sync::Arc;

use crate::analysis::{Splitting, TOKENISERS};
use crate::config::{self, Key, Properties, keys};
use crate::error::{Error, Result};
use crate::formats::{DocumentSink, READERS};
use crate::index::Index;
use crate::model::Model;
use crate::pipeline::Stage;
use crate::terrier;

/// Declares parameters as properties, and returns what reads their values.
fn declare<const N: usize>(
    owner: &str,
    parameters: [(&'static str, f64); N],
    group: &'static str,
) -> Result<impl Fn(&Properties) -> [f64; N] + use<N>> {
    if terrier::stage_names().iter().any(|taken| taken.eq_ignore_ascii_case(owner)) {
        return Err(Error::invalid(format!("there is already a model or stage named {owner}; choose another name")));
    }
    let declare = |&(name, default)| config::declare_number(name, default, group, owner);
    let keys = parameters.iter().map(declare).collect::<Result<Vec<Key<f64>>>>()?;
    Ok(move |properties: &Properties| std::array::from_fn(|number| properties.get(&keys[number])))
}

/// Names a weighting model, for `-w`, pipelines, features, the server and [`Model::named`].
///
/// Each parameter has a name and a default. It becomes a property that can be set and tuned, and `make` is given its value.
///
/// Fails if a name is taken, or is not made of letters, digits and `_ . -`.
pub fn model<const N: usize>(
    name: &'static str,
    parameters: [(&'static str, f64); N],
    make: impl Fn([f64; N]) -> Model + Send + Sync + 'static,
) -> Result<()> {
    let values = declare(name, parameters, keys::MODEL_PARAMETERS)?;
    terrier::register_model(name, Arc::new(move |properties| make(values(properties))))
}

/// Names a stage, for the property `pipeline`.
///
/// `make` is given the index that is searched, and the values of the parameters, which are as a [`model`]'s are.
pub fn stage<const N: usize, S: Stage + 'static>(
    name: &'static str,
    parameters: [(&'static str, f64); N],
    make: impl Fn(&Index, [f64; N]) -> Result<S> + Send + Sync + 'static,
) -> Result<()> {
    let values = declare(name, parameters, keys::STAGE_PARAMETERS)?;
    terrier::register_stage(name, Arc::new(move |index, properties| Ok(Arc::new(make(index, values(properties))?))))
}

/// Names a term filter, for [`Analysis::term_filters`](crate::Analysis::term_filters) and the property `termpipelines`.
///
/// `filter` edits a term in place, and returns whether to keep it. A term that it leaves empty, or longer than 4,096
/// bytes, is dropped. Its result must depend only on the term, since results are remembered.
///
/// An index records the name, and a program that has not registered it cannot open that index. The index cannot tell
/// that the code has changed, so give a changed filter a new name.
///
/// Fails if the name is taken, or is not made of letters, digits and `_ . -`.
pub fn term_filter(name: &'static str, filter: impl Fn(&mut String) -> bool + Send + Sync + 'static) -> Result<()> {
    crate::analysis::register_term_filter(name, Arc::new(filter))
}

/// Names a tokeniser, for [`Splitting::Registered`] and the property `tokeniser`.
///
/// `split` is given a text, and calls its second argument with each token. Tokens are then trimmed, lower-cased unless the
/// analysis says not to, and passed through the term filters. An index records the name, as it does a [`term_filter`]'s.
///
/// Fails if the name is taken, or is not made of letters, digits and `_ . -`.
pub fn tokeniser(name: &'static str, split: impl Fn(&str, &mut dyn FnMut(&str)) + Send + Sync + 'static) -> Result<()> {
    TOKENISERS.add(name, Arc::new(split), Splitting::NAMED.map(|(name, _)| name))
}

/// Names a reader of files, for [`FileRules::reader`](crate::schema::FileRules::reader) and for `-C`.
///
/// `read` is called once for each file, with its contents decompressed. If the file has a byte order mark, or the
/// settings name another encoding, the contents are turned into UTF-8. It gives the sink each document in order, and
/// the schema says which of a document's values are its docno and its text, as it does for JSON. An error that it
/// returns makes the rest of the file unreadable. Several files may be read at once.
///
/// An index records the name. Any program can search that index, but only one that has registered the name can add
/// files in this format. An interrupted build cannot tell that the code has changed, so give a changed reader a new name.
///
/// Fails if the name is taken, or is not made of letters, digits and `_ . -`.
pub fn reader(
    name: &'static str,
    read: impl Fn(&mut dyn BufRead, &mut DocumentSink) -> io::Result<()> + Send + Sync + 'static,
) -> Result<()> {
    READERS.add(name, Arc::new(read), crate::terrier::built_in_classes())
}
