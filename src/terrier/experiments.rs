//! How topics are read, and how runs are compared.

use crate::config::{Key, Origin, Properties, keys, short_name};
use crate::error::{Error, Result, choose};
use crate::eval::{Correction, Family, Protocol, Test};
use crate::query::Syntax;
use crate::topics::{TopicFields, TopicFormat};

fn topic_fields(properties: &Properties) -> Result<TopicFields> {
    let mut process = properties.get(&keys::TOPIC_PROCESS);
    let skip = properties.get(&keys::TOPIC_SKIP);
    let process_origin = properties.origin(&keys::TOPIC_PROCESS);
    let skip_origin = properties.origin(&keys::TOPIC_SKIP);
    let is_skipped = |tag: &String| skip.iter().any(|other| other.eq_ignore_ascii_case(tag));
    // Of two lists that name a tag, the one of higher origin has its way.
    if skip_origin > process_origin {
        process.retain(|tag| !is_skipped(tag));
    } else if let Some(tag) = process.iter().find(|tag| is_skipped(tag))
        && process_origin.is_some()
        && process_origin == skip_origin
    {
        return Err(Error::invalid(format!(
            "{tag} is in both TrecQueryTags.process and TrecQueryTags.skip; take it out of one"
        )));
    }
    Ok(TopicFields {
        process,
        skip,
        topic_tag: properties.get(&keys::TOPIC_TAG),
        id_tag: properties.get(&keys::TOPIC_ID_TAG),
        is_explicit: process_origin > Some(Origin::File),
    })
}

/// How `properties` ask for topic files to be read.
pub(crate) fn topic_format(properties: &Properties) -> Result<TopicFormat> {
    let parsers = [("TRECQuery", false), ("SingleLineTRECQuery", true)];
    let is_single_line = choose("topic parser", short_name(&properties.get(&keys::TOPIC_PARSER)), &parsers);
    let is_single_line = is_single_line.map_err(Error::invalid)?;
    let syntax = if properties.get(&keys::MATCHOP) {
        Syntax::Matchop
    } else if is_single_line && !properties.get(&keys::LINE_TOKENISE) {
        Syntax::Classic
    } else {
        Syntax::Plain
    };
    Ok(TopicFormat {
        encoding: properties.get(&keys::TEXT_ENCODING),
        fields: topic_fields(properties)?,
        syntax,
        is_single_line,
        has_ids: !is_single_line || properties.get(&keys::LINE_HAS_ID),
        drops_labels: is_single_line || properties.get(&keys::TOPIC_DROP_LABELS),
    })
}

/// How `properties` ask for systems to be compared.
pub(crate) fn protocol(properties: &Properties) -> Result<Protocol> {
    let name = |key: &Key<String>| properties.get(key).to_lowercase().replace("randomization", "randomisation");
    let tests = [("t", Test::T), ("wilcoxon", Test::Wilcoxon), ("randomisation", Test::Randomisation)];
    let corrections = [
        ("holm", Correction::Holm),
        ("bonferroni", Correction::Bonferroni),
        ("bh", Correction::Bh),
        ("none", Correction::None),
    ];
    let families = [("measure", Family::Measure), ("all", Family::All)];
    Ok(Protocol {
        test: choose("test", &name(&keys::TEST), &tests).map_err(Error::invalid)?,
        correction: choose("correction", &name(&keys::CORRECTION), &corrections).map_err(Error::invalid)?,
        family: choose("family", &name(&keys::FAMILY), &families).map_err(Error::invalid)?,
        alpha: properties.get(&keys::ALPHA),
        trials: properties.get(&keys::TRIALS),
        seed: properties.get(&keys::SEED) as u64,
    })
}

/// How `properties` ask for tables to look.
#[cfg(feature = "plots")]
pub(crate) fn table_style(properties: &Properties) -> Result<crate::report::TableStyle> {
    let label = properties.get(&keys::TABLE_LABEL);
    if !label.chars().all(|c| c.is_ascii_alphanumeric() || ":._-/".contains(c)) {
        return Err(Error::invalid("table.label may have only letters, digits and :._-/, as in tab:main"));
    }
    Ok(crate::report::TableStyle {
        digits: properties.get(&keys::TABLE_DIGITS),
        caption: properties.get(&keys::TABLE_CAPTION),
        label,
        has_booktabs: properties.get(&keys::TABLE_BOOKTABS),
        is_wide: properties.get(&keys::TABLE_WIDE),
        has_maths: properties.get(&keys::TABLE_MATHS),
    })
}
