//! Who may ask: holders of the token if there is one, and never a web page from another origin.

use std::net::IpAddr;

use axum::http::request::Parts;
use axum::http::uri::Authority;
use base64::prelude::{BASE64_STANDARD, Engine};

use super::Options;
use super::request::{Failure, Outcome};
use crate::error::{Cure, Error, Result, problem};
use crate::store::digest;

const SHORTEST_TOKEN: usize = 16;

pub(super) struct AccessControl {
    /// Digests are compared, so the time that it takes tells nothing of the token.
    token_digest: Option<String>,
}

/// The token as a bearer gives it, or as the password that a browser or pysolr sends.
fn token_in(authorization: &str) -> Option<Vec<u8>> {
    let (scheme, value) = authorization.split_once(' ')?;
    if scheme.eq_ignore_ascii_case("bearer") {
        return Some(value.trim().into());
    }
    if !scheme.eq_ignore_ascii_case("basic") {
        return None;
    }
    let user_and_password = BASE64_STANDARD.decode(value.trim()).ok()?;
    user_and_password.splitn(2, |&byte| byte == b':').nth(1).map(Vec::from)
}

fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    })
}

impl AccessControl {
    pub(super) fn new(Options { address, token, .. }: &Options) -> Result<Self> {
        match token {
            None if !address.ip().is_loopback() => Err(Error::invalid(problem![
                format!("other machines can reach {}, so a token is required; ", address.ip()),
                Cure::GiveToken
            ])),
            Some(token) if token.len() < SHORTEST_TOKEN => Err(Error::invalid(format!(
                "the token is too easy to guess; give it at least {SHORTEST_TOKEN} characters"
            ))),
            _ => Ok(Self { token_digest: token.as_ref().map(|token| digest(token.as_bytes())) }),
        }
    }

    pub(super) fn admit(&self, head: &Parts) -> Outcome<()> {
        let header = |name| head.headers.get(name).map(|value| value.to_str().unwrap_or("?"));
        // HTTP/2 has the host in the address, and not in a header.
        let host = head.uri.authority().map(Authority::as_str).or(header("host")).unwrap_or("localhost");
        // A link from elsewhere may open the page. The page that links cannot read it.
        let opens_page = head.method == "GET"
            && header("sec-fetch-dest") == Some("document")
            && !head.uri.path().starts_with("/solr");
        let has_other_origin =
            header("origin").is_some_and(|origin| origin.split_once("://").is_none_or(|(_, own)| own != host));
        let is_from_other_site = header("sec-fetch-site").is_some_and(|site| site != "same-origin" && site != "none");
        if has_other_origin || is_from_other_site && !opens_page {
            return Err(Failure::new(403, "a page from another origin cannot use this server"));
        }
        let Some(wanted) = &self.token_digest else {
            // Another site can point its own name at loopback, and so pass for this origin.
            if !is_loopback(host) {
                return Err(Failure::new(403, "with no token, this server answers only as localhost or 127.0.0.1"));
            }
            return Ok(());
        };
        let given = header("authorization").and_then(token_in);
        if given.is_none_or(|token| digest(&token) != *wanted) {
            let cure = "give the token as `Authorization: Bearer TOKEN`, or as the password of any user";
            return Err(Failure::new(401, cure));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn guard(address: &str, token: Option<&str>) -> Result<AccessControl> {
        AccessControl::new(&Options {
            address: address.parse().unwrap(),
            writable: false,
            token: token.map(String::from),
        })
    }

    fn status(guard: &AccessControl, path: &str, headers: &[(&str, &str)]) -> u16 {
        let request =
            headers.iter().fold(axum::http::Request::get(path), |request, (name, value)| request.header(*name, *value));
        guard.admit(&request.body(()).unwrap().into_parts().0).map_or_else(|failure| failure.status, |()| 200)
    }

    #[test]
    fn an_address_that_others_can_reach_needs_a_long_token() {
        assert!(guard("0.0.0.0:1", None).is_err() && guard("[::]:1", Some("short")).is_err());
        let guard = guard("0.0.0.0:1", Some("0123456789:abcdef")).unwrap();
        let basic = format!("Basic {}", BASE64_STANDARD.encode("me:0123456789:abcdef"));
        for (given, expected) in
            [("Bearer 0123456789:abcdef", 200), (&basic, 200), ("Bearer 0123456789:abcde", 401), ("", 401)]
        {
            assert_eq!(
                status(&guard, "/", &[("host", "search.example"), ("authorization", given)]),
                expected,
                "{given}"
            );
        }
    }

    #[test]
    fn other_origins_can_only_link_to_the_page() {
        let guard = guard("127.0.0.1:1", None).unwrap();
        let host = ("host", "[::1]:8080");
        let link = [host, ("sec-fetch-site", "cross-site"), ("sec-fetch-dest", "document")];
        assert_eq!((status(&guard, "/", &link), status(&guard, "/solr/data/update", &link)), (200, 403));
        assert_eq!(status(&guard, "/", &[host, ("origin", "http://[::1]:8080")]), 200);
        for other in [("origin", "http://[::1]:8081"), ("origin", "null"), ("sec-fetch-site", "same-site")] {
            assert_eq!(status(&guard, "/", &[host, other]), 403, "{other:?}");
        }
        assert_eq!(status(&guard, "/", &[("host", "localhost.example:8080")]), 403);
    }
}
