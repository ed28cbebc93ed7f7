//! Refuses the connection parameters, and the parts of Lily's XML, that would have no effect.
//!
//! They are checked when they are given, so an indexer that is saved goes on running.

use crate::document::catalog::{LOAD_FIELD, ROW_FIELD};
use crate::error::{Error, Result, excerpt, unknown};
use crate::input::xml_tree::Element;

/// Where region servers reach the feed.
pub(super) const LISTEN: &str = "listen";
/// HBase's jars and ours.
pub(super) const CLASSPATH: &str = "java.classpath";

const MORPHLINE_FILE: &str = "morphlineFile";
const MORPHLINE_ID: &str = "morphlineId";
const MORPHLINE_VARIABLE: &str = "morphlineVariable.";

/// Whether a parameter means something only when mutations come from HBase.
pub(super) fn is_for_hbase(name: &str) -> bool {
    name.starts_with("hbase.") || name.starts_with("zookeeper.") || name == LISTEN || name == CLASSPATH
}

fn is_address(text: &str) -> bool {
    let Some((host, port)) = text.rsplit_once(':') else { return false };
    !host.is_empty() && port.parse::<u16>().is_ok_and(|port| port > 0)
}

/// Checks one connection parameter. An empty value stands for its removal.
pub(super) fn check_parameter(name: &str, value: &str) -> Result<()> {
    let problem = match name {
        LISTEN if !value.is_empty() && !is_address(value) => {
            format!("listen must be HOST:PORT, with a port from 1 to 65535, not '{}'", excerpt(value))
        }
        _ if is_for_hbase(name) => return Ok(()),
        _ => unknown(
            "connection parameter",
            name,
            ["solr.collection", "solr.zk", LISTEN, CLASSPATH, "hbase.zookeeper.quorum"],
        ),
    };
    Err(Error::invalid(problem))
}

/// The file and the id of the morphline that an indexer's XML names.
pub(super) fn morphline_of(root: &Element) -> Option<(&str, &str)> {
    let is_named = |name: &str, child: &Element| child.name == "param" && child.attribute("name") == Some(name);
    let parameter = |name| root.children.iter().find(|child| is_named(name, child))?.attribute("value");
    Some((parameter(MORPHLINE_FILE)?, parameter(MORPHLINE_ID).unwrap_or_default()))
}

/// The values that it gives to the morphline's substitutions.
pub(super) fn morphline_variables(root: &Element) -> Vec<(String, String)> {
    let variable = |param: &Element| {
        Some((param.attribute("name")?.strip_prefix(MORPHLINE_VARIABLE)?.into(), param.attribute("value")?.into()))
    };
    root.children.iter().filter(|child| child.name == "param").filter_map(variable).collect()
}

/// An indexer's XML, as it is after being copied from a web page: with curly quotation marks, and stray spaces in values.
pub(super) fn parse_xml(text: &str) -> Result<Element, String> {
    fn trim(element: &mut Element) {
        for (_, value) in &mut element.attributes {
            *value = value.trim().into();
        }
        element.children.iter_mut().for_each(trim);
    }
    let mut root =
        Element::parse(text).or_else(|problem| Element::parse(&text.replace(['“', '”'], "\"")).map_err(|_| problem))?;
    trim(&mut root);
    Ok(root)
}

/// Checks an indexer's XML.
pub(super) fn check_xml(root: &Element) -> Result<(), String> {
    for child in &root.children {
        if let Some(inner) = child.children.first() {
            return Err(format!("<{}> within <{}> is not supported; remove it", excerpt(&inner.name), child.name));
        }
    }
    check_params(root)?;
    check_labels(root)?;
    let fields = root.children.iter().filter(|child| child.name == "field");
    fields.filter_map(|field| field.attribute("name")).try_for_each(check_field_name)
}

fn check_params(root: &Element) -> Result<(), String> {
    let mut seen = Vec::new();
    for param in root.children.iter().filter(|child| child.name == "param") {
        param.allow_only(&["name", "value"])?;
        let (Some(name), Some(_)) = (param.attribute("name"), param.attribute("value")) else {
            return Err("each <param> needs a name and a value".into());
        };
        if name != MORPHLINE_FILE && name != MORPHLINE_ID && !name.starts_with(MORPHLINE_VARIABLE) {
            return Err(unknown("<param>", name, [MORPHLINE_FILE, MORPHLINE_ID]));
        }
        if seen.contains(&name) {
            return Err(format!("the <param> {name} is given twice; remove one"));
        }
        seen.push(name);
    }
    if let Some(name) = seen.first().filter(|_| !seen.contains(&MORPHLINE_FILE)) {
        return Err(format!("the <param> {name} needs {MORPHLINE_FILE}; add that, or remove it"));
    }
    Ok(())
}

fn check_labels(root: &Element) -> Result<(), String> {
    let by_column = root.attribute("mapping-type") == Some("column");
    if !by_column && root.attribute("column-family-field").is_some() {
        return Err(r#"column-family-field needs mapping-type="column", since a row can have several families"#.into());
    }
    for attribute in ["unique-key-field", "row-field", "column-family-field", "table-name-field"] {
        let Some(name) = root.attribute(attribute) else { continue };
        let is_the_id = attribute == "unique-key-field" || attribute == "row-field" && !by_column;
        if name == "id" && !is_the_id {
            return Err(format!("{attribute} cannot be id, which holds the docno; choose another name"));
        }
        if name.ends_with('*') {
            return Err(format!("{attribute} names one field, so it cannot end in *"));
        }
        check_field_name(name)?;
    }
    Ok(())
}

fn check_field_name(name: &str) -> Result<(), String> {
    if name.is_empty() || name == ROW_FIELD || name == LOAD_FIELD {
        return Err(format!("a field cannot be named '{name}'; choose another name"));
    }
    if name.strip_suffix('*').unwrap_or(name).contains('*') {
        return Err(format!("the field {} can have a * only at its end", excerpt(name)));
    }
    Ok(())
}
