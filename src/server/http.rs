//! Connections, limits and signals.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::request::Parts;
use axum::http::{Method, Response};
use tokio::sync::{Notify, Semaphore};

use super::request::{Failure, Outcome, Parameters, Reply, Request};
use super::{AccessControl, Server, targets};
use crate::error::{Error, IoContext, Result, Setting, problem};

const MAX_BODY_BYTES: usize = 32 << 20;
/// A request takes one place, and one more for each MiB of its body.
const PLACES: usize = 256;
const BYTES_PER_PLACE: u64 = 1 << 20;
const STACK_BYTES: usize = 8 << 20;
const BODY_TIME: Duration = Duration::from_secs(60);
/// How long requests that are under way get to finish, after a signal.
const GRACE: Duration = Duration::from_secs(5);

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    ),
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

fn decode(head: &Parts, body: &[u8]) -> Outcome<Request> {
    let content_type =
        head.headers.get("content-type").and_then(|value| value.to_str().ok()).unwrap_or("").to_ascii_lowercase();
    if let Some((_, charset)) = content_type.split_once("charset=")
        && !charset.trim_start_matches('"').replace('-', "").starts_with("utf8")
    {
        return Err(Failure::new(415, "send the body as UTF-8"));
    }
    let text = str::from_utf8(body)
        .map_err(|cause| Failure::new(400, format!("the body is not UTF-8 ({cause}); convert it")))?;
    let mut parameters = Parameters::default();
    let text = text.trim_start_matches('\u{feff}').trim();
    parameters.add(head.uri.query().unwrap_or("").as_bytes())?;
    // curl calls any body a form, unless it is told otherwise.
    let is_name = |name: &str| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-%".contains(&byte));
    let is_form = content_type.starts_with("application/x-www-form-urlencoded")
        && text.split_once('=').is_some_and(|(name, _)| is_name(name));
    if is_form {
        parameters.add(body)?;
    }
    let is_post = head.method == Method::POST;
    let body = if is_form { String::new() } else { text.into() };
    Ok(Request { is_post, path: head.uri.path().into(), parameters, body })
}

impl Dispatcher {
    async fn reply(&self, request: axum::extract::Request) -> Outcome<Reply> {
        let (head, body) = request.into_parts();
        self.guard.admit(&head)?;
        if ![Method::GET, Method::HEAD, Method::POST].contains(&head.method) {
            return Err(Failure::new(405, "use GET or POST"));
        }
        let too_large = || {
            Failure::new(
                413,
                format!("the body is cut short, or larger than {} MiB; send it in parts", MAX_BODY_BYTES >> 20),
            )
        };
        let size = body.size_hint().upper().unwrap_or(MAX_BODY_BYTES as u64);
        if size > MAX_BODY_BYTES as u64 {
            return Err(too_large());
        }
        let places = Arc::clone(&self.places).try_acquire_many_owned(1 + (size / BYTES_PER_PLACE) as u32);
        let places = places.map_err(|_| Failure::new(503, "too many requests are under way; try again"))?;
        let body = tokio::time::timeout(BODY_TIME, axum::body::to_bytes(body, MAX_BODY_BYTES)).await;
        let body = body.map_err(|_| Failure::new(408, "the body came too slowly"))?.map_err(|_| too_large())?;
        let server = Arc::clone(&self.server);
        // The places go with the work, which goes on if the client leaves.
        let work = move || {
            let reply = decode(&head, &body).map(|request| server.answer(&request));
            drop(places);
            reply
        };
        tokio::task::spawn_blocking(work).await.map_err(|cause| Failure::new(500, cause))?
    }

    async fn respond(self: Arc<Self>, request: axum::extract::Request) -> Response<Body> {
        let Reply { status, content_type, body } = self.reply(request).await.unwrap_or_else(Reply::from);
        let mut response = Response::builder().status(status);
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
