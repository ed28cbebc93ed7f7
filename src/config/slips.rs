//! What someone meant by a name that is no property's.

use super::{Declaration, Properties, all_declarations, keys, split_stage};
use crate::error::nearest;

/// Anserini's and PyTerrier's names, as [`squeezed`] writes them.
const OTHER_ENGINES: [(&str, &str); 7] = [
    ("fbdocs", keys::FEEDBACK_DOCUMENTS.name),
    ("fbterms", keys::FEEDBACK_TERMS.name),
    ("fblambda", keys::RM3_LAMBDA.name),
    ("originalqueryweight", keys::RM3_LAMBDA.name),
    ("hits", keys::DEPTH.name),
    ("numresults", keys::DEPTH.name),
    ("topk", keys::DEPTH.name),
];

/// The last part of a name, in lower case and with no underscores: `k1` for `bm25.k_1`.
fn squeezed(name: &str) -> String {
    name.rsplit('.').next().unwrap_or(name).replace(['_', '-'], "").to_lowercase()
}

/// The property whose name is a letter or two away.
pub(super) fn misspelt(typed: &str) -> Option<&'static str> {
    nearest(typed, all_declarations().map(|row| row.name).chain(keys::ALIASES.iter().map(|(alias, _)| *alias)))
}

/// The parameters that a paper, or another engine, would call `typed`.
fn namesakes(typed: &str) -> Vec<&'static str> {
    let typed = squeezed(typed);
    if let Some((_, name)) = OTHER_ENGINES.iter().find(|(other, _)| *other == typed) {
        return vec![name];
    }
    let is_parameter = |row: &&Declaration| keys::RANKING_GROUPS.contains(&row.group) && row.is_number();
    let names = all_declarations().filter(is_parameter).map(|row| row.name);
    names.filter(|name| !name.ends_with(".N") && squeezed(name) == typed).collect()
}

fn question(names: &[&str]) -> Option<String> {
    (!names.is_empty()).then(|| format!("did you mean '{}'?", names.join("' or '")))
}

/// Asks whether a parameter of any model or stage was meant.
pub(crate) fn ask_of_any_parameter(typed: &str) -> Option<String> {
    question(&namesakes(typed))
}

impl Properties {
    /// Asks whether one of the parameters that have been read was meant: `bm25.k_1` for `k1` under BM25.
    pub(super) fn ask_of_parameters_in_use(&self, typed: &str) -> Option<String> {
        let plain = split_stage(typed).map_or(typed, |(_, plain)| plain);
        let stage = &typed[..typed.len() - plain.len()];
        let used = self.used();
        let in_use = namesakes(plain).into_iter().filter(|name| used.contains_key(*name));
        let names: Vec<String> = in_use.map(|name| format!("{stage}{name}")).collect();
        question(&Vec::from_iter(names.iter().map(String::as_str)))
    }
}
