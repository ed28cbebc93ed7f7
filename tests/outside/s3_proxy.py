"""Servers on loopback that stand between the command and SeaweedFS."""

import contextlib
import http.client
import http.server
import re
import threading

from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials
from services import SECRET

# SeaweedFS reads a doubled slash as one, and S3 does not. So the empty name between them is stored as this.
EMPTY = "EMPTY-NAME"
SIGNER = S3SigV4Auth(Credentials("tester", SECRET), "s3", "us-east-1")


class Quiet(http.server.BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def reply(self, status, body=b"", headers=()):
        self.send_response(status)
        headers = {name.lower(): value for name, value in headers}
        headers.pop("transfer-encoding", None)
        if self.command != "HEAD":
            headers["content-length"] = len(body)
        for name, value in (headers | {"connection": "close"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@contextlib.contextmanager
def serving(handler):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def signature(request, path):
    """What botocore would sign a request with, if it were for this path."""
    names = re.search("SignedHeaders=([^,]*)", request.headers["Authorization"])[1].split(";")
    headers = {name: request.headers[name] for name in names}
    copy = AWSRequest(request.command, f"http://{headers['host']}{path}", headers)
    copy.context["timestamp"] = headers["x-amz-date"]
    return SIGNER.signature(SIGNER.string_to_sign(copy, SIGNER.canonical_request(copy)), copy)


@contextlib.contextmanager
def proxy(store, meddle=lambda request, forward: forward()):
    """Gives the environment for reaching `store` through `meddle`, which returns a status, a body and headers."""

    class Handler(Quiet):
        def forward(self, body):
            path = self.path.replace("//", f"/{EMPTY}/").replace("%2F%2F", f"%2F{EMPTY}%2F")
            headers = {name.lower(): value for name, value in self.headers.items()}
            if path != self.path:
                # A wrong signature stays as it is, for SeaweedFS to refuse.
                signed = headers["authorization"]
                headers["authorization"] = signed.replace(signature(self, self.path), signature(self, path))
            connection = http.client.HTTPConnection(store.environment["AWS_ENDPOINT_URL"].removeprefix("http://"))
            with contextlib.closing(connection):
                connection.request(self.command, path, body, headers)
                answer = connection.getresponse()
                data = answer.read()
            if "list-type=2" in path:
                data = data.replace(EMPTY.encode(), b"")
            return answer.status, data, answer.getheaders()

        def handle_any(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.reply(*meddle(self, lambda: self.forward(body)))

        do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = handle_any

    with serving(Handler) as url:
        yield store.environment | {"AWS_ENDPOINT_URL": url}
