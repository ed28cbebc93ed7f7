//! How topics are read, and how runs are compared.

use crate::config::{Key, Origin, Properties, keys, short_name};
use crate::error::{Error, Result, choose};
use crate::eval::{BOOTSTRAP_SAMPLES, Correction, Family, IntervalMethod, Protocol, Test};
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
    let tests = [
        ("t", Test::T),
        ("wilcoxon", Test::Wilcoxon),
        ("randomisation", Test::Randomisation),
        ("tost", Test::Tost),
        ("tukey", Test::Tukey),
    ];
    let corrections = [
        ("holm", Correction::Holm),
        ("bonferroni", Correction::Bonferroni),
        ("bh", Correction::Bh),
        ("none", Correction::None),
    ];
    let families = [("measure", Family::Measure), ("all", Family::All)];
    let intervals =
        [("t", IntervalMethod::T), ("bootstrap", IntervalMethod::Bootstrap), ("tukey", IntervalMethod::Tukey)];
    let test = choose("test", &name(&keys::TEST), &tests).map_err(Error::invalid)?;
    let usual_interval = if test == Test::Tukey { "tukey" } else { "t" };
    let interval = name(&keys::INTERVAL.defaulting_to(usual_interval));
    let mut protocol = Protocol {
        test,
        correction: choose("correction", &name(&keys::CORRECTION), &corrections).map_err(Error::invalid)?,
        family: choose("family", &name(&keys::FAMILY), &families).map_err(Error::invalid)?,
        alpha: properties.get(&keys::ALPHA),
        trials: properties.get(&keys::TRIALS),
        seed: properties.get(&keys::SEED) as u64,
        margin: properties.get(&keys::MARGIN),
        interval: choose("interval", &interval, &intervals).map_err(Error::invalid)?,
    };
    check_protocol(&protocol, properties)?;
    if test != Test::Tost {
        protocol.margin = None;
    }
    if test == Test::Tukey {
        protocol.correction = Correction::None;
        protocol.family = Family::Measure;
    }
    Ok(protocol)
}

/// Fails if a setting does not suit the test. A test that is given as a flag overrides those of a file.
fn check_protocol(protocol: &Protocol, properties: &Properties) -> Result<()> {
    let Protocol { test, correction, family, alpha, trials, margin, interval, .. } = *protocol;
    let is_meant = |name: &str| properties.origin_of(name) >= properties.origin(&keys::TEST);
    let problem = match test {
        Test::Tost if margin.is_none_or(|margin| margin == 0.0) => {
            "the equivalence test needs a margin above 0: the smallest difference in a measure that would matter; \
             add --margin X, or set eval.margin"
        }
        Test::Tost if alpha >= 0.5 => "the equivalence test needs an alpha below 0.5; lower it",
        _ if test != Test::Tost && margin.is_some() && is_meant(keys::MARGIN.name) => {
            "a margin is only for the equivalence test; choose the test tost, or leave the margin out"
        }
        Test::Tukey if correction != Correction::None && is_meant(keys::CORRECTION.name) => {
            "Tukey's test makes its own correction, over all pairs of systems; leave the correction out"
        }
        Test::Tukey if family == Family::All && is_meant(keys::FAMILY.name) => {
            "Tukey's test corrects each measure by itself; leave the family out"
        }
        _ if test != Test::Tukey && interval == IntervalMethod::Tukey => {
            "Tukey's intervals go with Tukey's test; choose the test tukey, or another interval"
        }
        _ if interval == IntervalMethod::Bootstrap && !BOOTSTRAP_SAMPLES.contains(&trials) => {
            let (least, most) = BOOTSTRAP_SAMPLES.into_inner();
            &format!(
                "a bootstrap interval needs from {least} to {most} trials, not {trials}; change --trials or eval.trials"
            )
        }
        _ => return Ok(()),
    };
    Err(Error::invalid(problem))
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
