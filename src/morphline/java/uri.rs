//! URIs as `java.net.URI` reads them: by RFC 2396, with letters of any script, and with nothing mended or normalised.

use std::net::Ipv6Addr;

/// The signs that each part may have, besides letters, digits, escapes and the marks that all may.
const MARKS: &str = "_-!.~'()*";
const QUERY_SIGNS: &str = ";/?:@&=+$,[]";
const PATH_SIGNS: &str = ";/:@&=+$,";
const USER_SIGNS: &str = ";:&=+$,";
const AUTHORITY_SIGNS: &str = ";:@&=+$,";

/// The parts still have their escapes.
#[derive(Default)]
pub(crate) struct JavaUri<'a> {
    pub(crate) scheme: Option<&'a str>,
    pub(crate) scheme_specific_part: &'a str,
    pub(crate) authority: Option<&'a str>,
    pub(crate) server: UriServer<'a>,
    pub(crate) path: Option<&'a str>,
    pub(crate) query: Option<&'a str>,
    pub(crate) fragment: Option<&'a str>,
}

/// The parts of an authority. One that names no proper host has none.
#[derive(Default)]
pub(crate) struct UriServer<'a> {
    pub(crate) user_info: Option<&'a str>,
    pub(crate) host: Option<&'a str>,
    pub(crate) port: Option<i32>,
}

fn has_only(text: &str, signs: &str) -> bool {
    text.char_indices().all(|(at, c)| match c {
        '%' => text.get(at + 1..at + 3).is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit())),
        _ if c.is_ascii() => c.is_ascii_alphanumeric() || MARKS.contains(c) || signs.contains(c),
        _ => !c.is_control() && !c.is_whitespace(),
    })
}

/// What comes before a sign, and what comes after it if it is there.
fn divide(text: &str, sign: char) -> (&str, Option<&str>) {
    text.split_once(sign).map_or((text, None), |(before, after)| (before, Some(after)))
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_host(host: &str) -> bool {
    if let Some(inside) = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        return divide(inside, '%').0.parse::<Ipv6Addr>().is_ok();
    }
    if host.split('.').count() == 4 && host.split('.').all(|part| is_digits(part) && part.parse::<u8>().is_ok()) {
        return true;
    }
    let is_label = |label: &&str| {
        let has_plain_ends = !label.is_empty() && !label.starts_with('-') && !label.ends_with('-');
        has_plain_ends && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    let labels: Vec<&str> = host.strip_suffix('.').unwrap_or(host).split('.').collect();
    let ends_in_name = labels[labels.len() - 1].starts_with(|c: char| c.is_ascii_alphabetic());
    labels.iter().all(is_label) && (labels.len() == 1 || ends_in_name)
}

impl<'a> UriServer<'a> {
    fn parse(authority: &'a str) -> Option<Self> {
        let (user_info, address) =
            authority.split_once('@').map_or((None, authority), |(user, rest)| (Some(user), rest));
        let (host, digits) = address.rsplit_once(':').filter(|_| !address.ends_with(']')).unwrap_or((address, ""));
        let port = if digits.is_empty() { None } else { Some(digits.parse().ok()?) };
        let is_valid = is_host(host) && is_digits(digits) && user_info.is_none_or(|user| has_only(user, USER_SIGNS));
        is_valid.then_some(Self { user_info, host: Some(host), port })
    }
}

impl<'a> JavaUri<'a> {
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        let (before_fragment, fragment) = divide(text, '#');
        let (scheme, rest) = match before_fragment.split_once(':') {
            Some((scheme, rest)) if !scheme.contains(['/', '?']) => (Some(scheme), rest),
            _ => (None, before_fragment),
        };
        if !scheme.is_none_or(is_scheme) || !has_only(fragment.unwrap_or_default(), QUERY_SIGNS) {
            return None;
        }
        let mut uri = Self { scheme, scheme_specific_part: rest, fragment, ..Self::default() };
        // One such as `mailto:a@b` has no further parts.
        if scheme.is_some() && !rest.starts_with('/') {
            return (!rest.is_empty() && has_only(rest, QUERY_SIGNS)).then_some(uri);
        }
        let (mut path, query) = divide(rest, '?');
        if let Some(after_slashes) = path.strip_prefix("//") {
            let (authority, after) = after_slashes.split_at(after_slashes.find('/').unwrap_or(after_slashes.len()));
            path = after;
            match UriServer::parse(authority) {
                Some(server) => uri.server = server,
                None if rest == "//" && fragment.is_none() || !has_only(authority, AUTHORITY_SIGNS) => return None,
                None => {}
            }
            uri.authority = Some(authority).filter(|authority| !authority.is_empty());
        }
        uri.path = Some(path);
        uri.query = query;
        (has_only(path, PATH_SIGNS) && has_only(query.unwrap_or_default(), QUERY_SIGNS)).then_some(uri)
    }
}
