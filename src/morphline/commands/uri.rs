//! The commands that take URIs apart.

use percent_encoding::percent_decode_str;

use super::Command;
use crate::error::{Result, choose, excerpt};
use crate::morphline::execution::Halt;
use crate::morphline::java::uri::JavaUri;
use crate::morphline::parameters::CommandParameters;
use crate::morphline::record::{Record, Value};

type UriComponent = fn(&JavaUri) -> Option<Value>;

const COMPONENTS: [(&str, UriComponent); 9] = [
    ("scheme", |uri| uri.scheme.map(Value::of)),
    ("authority", |uri| uri.authority.map(decoded)),
    ("path", |uri| uri.path.map(decoded)),
    ("query", |uri| uri.query.map(decoded)),
    ("fragment", |uri| uri.fragment.map(decoded)),
    ("host", |uri| uri.server.host.map(Value::of)),
    ("port", |uri| Some(Value::of(uri.server.port.unwrap_or(-1)))),
    ("schemeSpecificPart", |uri| Some(decoded(uri.scheme_specific_part))),
    ("userInfo", |uri| uri.server.user_info.map(decoded)),
];

fn decoded(text: &str) -> Value {
    Value::of(percent_decode_str(text).decode_utf8_lossy())
}

/// A command that calls `extract` with each URI in its input field.
fn for_each_uri(
    given: &mut CommandParameters,
    extract: impl Fn(&JavaUri, &mut Record) + Send + Sync + 'static,
) -> Result<Command> {
    let field = given.text("inputField")?;
    let fails_on_invalid = given.flag("failOnInvalidURI", false)?;
    Ok(Command::edit(move |record| {
        for value in record.get(&field).to_vec() {
            let text = value.text();
            if let Some(uri) = JavaUri::parse(&text) {
                extract(&uri, record);
            } else if fails_on_invalid {
                let cure = "mend it, or remove failOnInvalidURI";
                return Err(Halt::Failed(format!("'{}' in {field} is not a URI; {cure}", excerpt(&text))));
            }
        }
        Ok(())
    }))
}

pub(super) fn extract_components(given: &mut CommandParameters) -> Result<Command> {
    let prefix = given.text_or("outputFieldPrefix", "")?;
    for_each_uri(given, move |uri, record| {
        for (name, component) in COMPONENTS {
            record.add(&format!("{prefix}{name}"), component(uri));
        }
    })
}

pub(super) fn extract_component(given: &mut CommandParameters) -> Result<Command> {
    let output_field = given.text("outputField")?;
    let component = given.required("component", |name| choose("component", name, &COMPONENTS))?;
    for_each_uri(given, move |uri, record| record.add(&output_field, component(uri)))
}

pub(super) fn extract_query_parameters(given: &mut CommandParameters) -> Result<Command> {
    let wanted = given.text("parameter")?;
    let output_field = given.text("outputField")?;
    let most = given.whole_number("maxParameters")?.map_or(usize::MAX, |most| most.max(0) as usize);
    let charset = given.charset()?.unwrap_or(encoding_rs::UTF_8);
    let decode = move |text: &str| {
        let mut plain = String::new();
        // Only what was escaped is in the charset. Other letters are already decoded.
        for piece in text.replace('+', " ").split_inclusive(|c: char| !c.is_ascii()) {
            let ascii = piece.trim_end_matches(|c: char| !c.is_ascii());
            let bytes: Vec<u8> = percent_decode_str(ascii).collect();
            plain += &charset.decode_without_bom_handling(&bytes).0;
            plain += &piece[ascii.len()..];
        }
        plain
    };
    for_each_uri(given, move |uri, record| {
        let pairs = uri.query.unwrap_or_default().split('&').filter_map(|pair| pair.split_once('='));
        let values = pairs.filter(|(key, _)| decode(key) == wanted).map(|(_, value)| Value::of(decode(value)));
        record.add(&output_field, values.take(most));
    })
}
