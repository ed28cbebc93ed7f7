//! Lets the S3 client work with any key.
//!
//! S3 allows keys such as `a//b` and `a/`, which the client's type for them cannot hold. So the client is given an
//! alias for each awkward name between slashes. Requests get the real names, and a new signature, on their way out,
//! and listings get the aliases on their way in.

use std::borrow::Cow;
use std::error::Error;
use std::sync::{Arc, LazyLock, OnceLock};

use async_trait::async_trait;
use object_store::ClientOptions;
use object_store::aws::{AwsAuthorizer, AwsCredentialProvider};
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService, ReqwestConnector,
};
use regex::{Captures, Regex};

/// An alias is this, and then the name in hexadecimal.
const MARK: &str = "patterdale-alias-";

static ALIAS: LazyLock<Regex> = LazyLock::new(|| Regex::new(&format!("{MARK}([0-9a-f]*)")).expect("it is valid"));
static LISTED: LazyLock<Regex> = LazyLock::new(|| Regex::new("<(Key|Prefix)>([^<]*)<").expect("it is valid"));

fn from_hex(hex: &str) -> Vec<u8> {
    let byte = |at| u8::from_str_radix(hex.get(at..at + 2)?, 16).ok();
    (0..hex.len()).step_by(2).filter_map(byte).collect()
}

fn escape_name(name: &str) -> Cow<'_, str> {
    let is_awkward =
        ["", ".", ".."].contains(&name) || name.contains(MARK) || name.contains(|c: char| c.is_ascii_control());
    if !is_awkward {
        return name.into();
    }
    let hex: String = name.bytes().map(|byte| format!("{byte:02x}")).collect();
    format!("{MARK}{hex}").into()
}

/// A key as the client is given it.
pub(super) fn escape(key: &str) -> String {
    if key.is_empty() {
        return String::new();
    }
    key.split('/').map(escape_name).collect::<Vec<_>>().join("/")
}

/// A key as it is in S3.
pub(super) fn unescape(key: &str) -> Cow<'_, str> {
    ALIAS.replace_all(key, |alias: &Captures| String::from_utf8_lossy(&from_hex(&alias[1])).into_owned())
}

/// Signatures are made of exactly this encoding.
fn percent_encode(byte: u8) -> String {
    if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
        char::from(byte).into()
    } else {
        format!("%{byte:02X}")
    }
}

fn unescape_url(url: &str) -> Cow<'_, str> {
    ALIAS.replace_all(url, |alias: &Captures| from_hex(&alias[1]).into_iter().map(percent_encode).collect::<String>())
}

fn escape_listing(xml: &str) -> String {
    let with_aliases = |element: &Captures| {
        let tag = &element[1];
        let Ok(text) = quick_xml::escape::unescape(&element[2]) else { return element[0].to_owned() };
        let key = if tag == "Prefix" { text.strip_suffix('/').unwrap_or(&text) } else { &text };
        format!("<{tag}>{}<", quick_xml::escape::escape(escape(key)))
    };
    LISTED.replace_all(xml, with_aliases).into_owned()
}

/// Makes the client's connections.
#[derive(Clone, Debug)]
pub(super) struct AnyKeys {
    region: String,
    credentials: Arc<OnceLock<AwsCredentialProvider>>,
}

impl AnyKeys {
    pub(super) fn new(region: Option<String>) -> Self {
        Self { region: region.unwrap_or_else(|| "us-east-1".into()), credentials: Arc::default() }
    }

    /// The credentials are known only once the client has been built.
    pub(super) fn sign_with(&self, credentials: AwsCredentialProvider) {
        self.credentials.get_or_init(|| credentials);
    }

    async fn restore_key(&self, request: &mut HttpRequest) -> Result<(), Box<dyn Error + Send + Sync>> {
        let url = request.uri().to_string();
        let Cow::Owned(real) = unescape_url(&url) else { return Ok(()) };
        *request.uri_mut() = real.parse()?;
        // Requests to a public bucket are not signed.
        let Some(payload_hash) = request.headers().get("x-amz-content-sha256") else { return Ok(()) };
        let payload_hash = payload_hash.to_str()?.to_owned();
        let credential = self.credentials.get().ok_or("there are no credentials")?.get_credential().await?;
        AwsAuthorizer::new(&credential, "s3", &self.region)
            .with_sign_payload(payload_hash != "UNSIGNED-PAYLOAD")
            .try_authorize(request, Some(&from_hex(&payload_hash)))?;
        Ok(())
    }
}

impl HttpConnector for AnyKeys {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let inner = ReqwestConnector::default().connect(options)?;
        Ok(HttpClient::new(KeyConnection { keys: self.clone(), inner }))
    }
}

#[derive(Debug)]
struct KeyConnection {
    keys: AnyKeys,
    inner: HttpClient,
}

#[async_trait]
impl HttpService for KeyConnection {
    async fn call(&self, mut request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let restored = self.keys.restore_key(&mut request).await;
        restored.map_err(|cause| HttpError::new_boxed(HttpErrorKind::InvalidRequest, cause))?;
        let is_listing = request.uri().query().is_some_and(|query| query.contains("list-type=2"));
        let response = self.inner.execute(request).await?;
        if !is_listing || !response.status().is_success() {
            return Ok(response);
        }
        let (head, body) = response.into_parts();
        let listing = escape_listing(&String::from_utf8_lossy(&body.bytes().await?));
        Ok(HttpResponse::from_parts(head, listing.into()))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_client_takes_any_key_and_gives_it_back(key in "([a./\t&é]|patterdale-alias-){0,12}") {
            let held = object_store::path::Path::parse(escape(&key)).unwrap();
            prop_assert_eq!(unescape(held.as_ref()), key);
        }
    }
}
