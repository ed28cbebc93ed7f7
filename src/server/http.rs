//! Connections, limits and signals.

use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::request::Parts;
use axum::http::{Method, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use http_body_util::BodyExt;
use sha2::{Digest, Sha256};
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout_at};

use super::request::{Failure, Outcome, Parameters, Reply, Request};
use super::wire::{WireFormat, javabin};
use super::{AccessControl, Server, page, targets};
use crate::error::{Error, IoContext, Result, Setting, problem};

const MAX_BODY_BYTES: usize = 32 << 20;
/// A request takes one place, and one more for each MiB of its body.
const PLACES: usize = 256;
const BYTES_PER_PLACE: usize = 1 << 20;
const STACK_BYTES: usize = 8 << 20;
const BODY_TIME: Duration = Duration::from_secs(60);
/// A stream of updates is dealt with whenever so many bytes of it wait, or it has paused for so long.
const STREAM_PART_BYTES: usize = 1 << 20;
const STREAM_PAUSE: Duration = Duration::from_millis(50);
/// How long requests that are under way get to finish, after a signal.
const GRACE: Duration = Duration::from_secs(5);

/// A page may use its own style and its own script, which is known by its digest, and nothing else.
static CONTENT_POLICY: LazyLock<String> = LazyLock::new(|| {
    // Browsers take the digest once they have read every line ending as a line feed.
    let script = BASE64_STANDARD.encode(Sha256::digest(page::SCRIPT.replace("\r\n", "\n")));
    let others = "style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'";
    format!("default-src 'none'; script-src 'sha256-{script}'; {others}")
});

const HEADERS: [(&str, &str); 4] = [
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

struct Dispatcher {
    guard: AccessControl,
    places: Arc<Semaphore>,
    server: Arc<Server>,
}

pub(super) fn bind(address: SocketAddr) -> Result<TcpListener> {
    let listener = TcpListener::bind(address).and_then(|listener| listener.set_nonblocking(true).map(|()| listener));
    listener.map_err(|cause| {
        Error::invalid(problem![format!("cannot listen on {address}: {cause}; choose another "), Setting::Address])
    })
}

fn content_type(head: &Parts) -> String {
    head.headers.get("content-type").and_then(|value| value.to_str().ok()).unwrap_or("").to_ascii_lowercase()
}

fn decode(head: &Parts, mut body: Vec<u8>) -> Outcome<Request> {
    let content_type = content_type(head);
    if let Some((_, charset)) = content_type.split_once("charset=")
        && !charset.trim_start_matches('"').replace('-', "").starts_with("utf8")
    {
        return Err(Failure::new(415, "send the body as UTF-8"));
    }
    let mut parameters = Parameters::default();
    parameters.add(head.uri.query().unwrap_or("").as_bytes())?;
    // curl calls any body a form, unless it is told otherwise.
    let is_name = |name: &[u8]| name.iter().all(|byte| byte.is_ascii_alphanumeric() || b"._-%".contains(byte));
    if content_type.starts_with("application/x-www-form-urlencoded")
        && memchr::memchr(b'=', &body).is_some_and(|end| is_name(body[..end].trim_ascii_start()))
    {
        parameters.add(std::mem::take(&mut body).trim_ascii())?;
    }
    Ok(Request { is_post: head.method == Method::POST, path: head.uri.path().into(), parameters, content_type, body })
}

fn too_large() -> Failure {
    Failure::new(413, format!("the body is cut short, or larger than {} MiB; send it in parts", MAX_BODY_BYTES >> 20))
}

/// The part of a body that has come and has not been dealt with.
#[derive(Default)]
struct WaitingBody {
    bytes: Vec<u8>,
    places: Vec<OwnedSemaphorePermit>,
}

impl Dispatcher {
    fn take_places(&self, body: &mut WaitingBody) -> Outcome<()> {
        let needed = 1 + body.bytes.len() / BYTES_PER_PLACE;
        body.places.truncate(needed);
        while body.places.len() < needed {
            let place = Arc::clone(&self.places).try_acquire_owned();
            body.places.push(place.map_err(|_| Failure::new(503, "too many requests are under way; try again"))?);
        }
        Ok(())
    }

    /// Answers for all of a body, or else for the messages in it that are complete. Gives back what is left.
    async fn answer(
        &self,
        head: &Arc<Parts>,
        mut body: WaitingBody,
        is_whole: bool,
    ) -> Outcome<(Option<Reply>, WaitingBody)> {
        let server = Arc::clone(&self.server);
        let head = Arc::clone(head);
        // The places go with the work, which goes on if the client leaves.
        let work = move || {
            let end = if is_whole { body.bytes.len() } else { javabin::complete_part(&body.bytes) };
            if end == 0 && !is_whole {
                return Ok((None, body));
            }
            let rest = body.bytes.split_off(end);
            let request = decode(&head, std::mem::replace(&mut body.bytes, rest))?;
            Ok((Some(server.answer(&request)), body))
        };
        tokio::task::spawn_blocking(work).await.map_err(|cause| Failure::new(500, cause))?
    }

    async fn reply(&self, request: axum::extract::Request) -> Outcome<Reply> {
        let (head, mut incoming) = request.into_parts();
        self.guard.admit(&head)?;
        if ![Method::GET, Method::HEAD, Method::POST].contains(&head.method) {
            return Err(Failure::new(405, "use GET or POST"));
        } else if incoming.size_hint().lower() > MAX_BODY_BYTES as u64 {
            return Err(too_large());
        }
        // SolrJ's concurrent clients send update after update in one request, for as long as they have any.
        let is_stream = content_type(&head).contains("javabin") && incoming.size_hint().exact().is_none();
        let head = Arc::new(head);
        let mut body = WaitingBody::default();
        let mut last_reply = None;
        let mut deadline = Instant::now() + BODY_TIME;
        // How many of the bytes that wait are known to be no whole message.
        let mut incomplete = 0;
        loop {
            self.take_places(&mut body)?;
            let may_pause = is_stream && body.bytes.len() > incomplete;
            let limit = if may_pause { deadline.min(Instant::now() + STREAM_PAUSE) } else { deadline };
            let is_due = match timeout_at(limit, incoming.frame()).await {
                Ok(None) => break,
                Ok(Some(frame)) => {
                    body.bytes.extend_from_slice(&frame.map_err(|_| too_large())?.into_data().unwrap_or_default());
                    is_stream && body.bytes.len() >= STREAM_PART_BYTES.max(2 * incomplete)
                }
                Err(_) if may_pause => true,
                Err(_) => return Err(Failure::new(408, "the body came too slowly")),
            };
            if body.bytes.len() > MAX_BODY_BYTES {
                return Err(too_large());
            } else if !is_due {
                continue;
            }
            let reply;
            (reply, body) = self.answer(&head, body, false).await?;
            incomplete = body.bytes.len();
            match reply {
                Some(refusal) if refusal.status != 200 => return Ok(refusal),
                Some(reply) => (last_reply, deadline) = (Some(reply), Instant::now() + BODY_TIME),
                None => {}
            }
        }
        match last_reply {
            Some(reply) if body.bytes.is_empty() => Ok(reply),
            _ => self.answer(&head, body, true).await?.0.ok_or_else(too_large),
        }
    }

    async fn respond(self: Arc<Self>, request: axum::extract::Request) -> Response<Body> {
        let address = request.uri().clone();
        let refusal = |failure: Failure| {
            let mut parameters = Parameters::default();
            let _ = parameters.add(address.query().unwrap_or("").as_bytes());
            failure.reply(parameters.wire_format().unwrap_or(WireFormat::PLAIN))
        };
        let Reply { status, content_type, body } = self.reply(request).await.unwrap_or_else(refusal);
        let mut response = Response::builder().status(status).header("content-security-policy", &*CONTENT_POLICY);
        for (name, value) in HEADERS {
            response = response.header(name, value);
        }
        response = response.header("content-type", content_type);
        if status == 401 {
            response = response.header("www-authenticate", "Basic realm=\"Patterdale\"");
        }
        response.body(body.into()).expect("the status and headers are constants")
    }
}

/// Starts to listen for the signals to stop, and gives what waits for one.
#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! { _ = interrupt.recv() => (), _ = terminate.recv() => () }
    })
}

#[cfg(not(unix))]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    Ok(async { drop(tokio::signal::ctrl_c().await) })
}

pub(super) fn run(
    listener: TcpListener,
    guard: AccessControl,
    server: Arc<Server>,
    ready: impl FnOnce(SocketAddr) -> Result<()>,
) -> Result<()> {
    let dispatcher = Arc::new(Dispatcher { guard, places: Arc::new(Semaphore::new(PLACES)), server });
    let address = listener.local_addr().failed_to("listen on", "the port")?;
    let name = &address.to_string();
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().thread_stack_size(STACK_BYTES).build();
    let runtime = runtime.failed_to("serve", name)?;
    let served = runtime.block_on(async {
        let stop = stop_signal().failed_to("serve", name)?;
        let stopping = Arc::new(Notify::new());
        let listener = tokio::net::TcpListener::from_std(listener).failed_to("listen on", name)?;
        let router = axum::Router::new().fallback(move |request| dispatcher.respond(request));
        let serving = axum::serve(targets::Listener(listener), router);
        let serving = serving.with_graceful_shutdown(Arc::clone(&stopping).notified_owned());
        ready(address)?;
        tokio::select! {
            served = serving => served.failed_to("serve", name),
            () = async { stop.await; stopping.notify_one(); tokio::time::sleep(GRACE).await } => Ok(()),
        }
    });
    // Dropping it would wait for requests that have outlived their grace.
    runtime.shutdown_background();
    served
}
