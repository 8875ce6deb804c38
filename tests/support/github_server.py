"""Serves a fake GitHub on loopback: its API, git over HTTP, and the faults that a test orders."""

import base64
import gzip
import json
import subprocess
import threading
import traceback
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from . import openapi


class Refusal(Exception):
    def __init__(self, status, message="", headers=None):
        self.reply = status, {"message": message}, headers or {}


@dataclass
class Fault:
    operation: str  # GitHub's name for it, such as issues/create-comment
    status: int | None = 502  # none drops the connection
    stored: bool = False  # the write happens all the same
    times: int = 1
    message: str = "Server Error"
    headers: dict = field(default_factory=dict)


def serve(github, listener):
    server = ThreadingHTTPServer(listener.getsockname(), _Handler, bind_and_activate=False)
    server.socket.close()
    server.socket, server.github = listener, github
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    return server


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self):
        github = self.server.github
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        try:
            with github.lock:
                status, content, headers = self.dispatch(github, urlsplit(self.path))
        except Refusal as refusal:
            status, content, headers = refusal.reply
        except Exception:
            github.violations.append(traceback.format_exc(-2)[:800])
            status, content, headers = 400, {"message": "see the fake's violations"}, {}
        if status is None:
            return
        if not isinstance(content, bytes):
            content = b"" if status == 204 else json.dumps(content).encode()
            headers = {"Content-Type": "application/json", **headers}
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = answer

    def dispatch(self, github, url):
        if url.path.startswith("/_artifacts/"):
            name = url.path.removeprefix("/_artifacts/")
            if self.command == "PUT":
                github.artifacts[name] = self.body
            return 200, github.artifacts[name] if name else list(github.artifacts), {}
        if url.path.endswith(("/info/refs", "/git-upload-pack", "/git-receive-pack")):
            return self.git(github, url.path)
        if url.path == "/graphql":
            github.requests.append("graphql")
            return 200, github.graphql(json.loads(self.body)["query"]), {}
        operation, values = openapi.route(self.command, url.path)
        name, query = operation["operationId"], dict(parse_qsl(url.query))
        body = json.loads(self.body or "null")
        openapi.check_request(operation, query, body)
        github.requests.append(name)
        fault = next((each for each in github.faults if each.operation == name and each.times), None)
        if not fault or fault.stored:
            token = self.headers.get("Authorization", "").partition(" ")[2]
            value = github.perform(name, token, values, query if body is None else body)
        if fault:
            fault.times -= 1
            raise Refusal(fault.status, fault.message, fault.headers)
        headers = {}
        if isinstance(value, list) and self.command == "GET":
            size, page = int(query.get("per_page", 30)), int(query.get("page", 1))
            if value[page * size :]:
                following = urlencode(query | {"page": page + 1})
                headers["Link"] = f'<{github.url}{url.path}?{following}>; rel="next"'
            value = value[(page - 1) * size : page * size]
        return *openapi.checked_reply(operation, value), headers

    def git(self, github, path):
        """As for a private repository."""
        login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        if login.partition(":")[2] not in github.tokens:
            raise Refusal(401, headers={"WWW-Authenticate": 'Basic realm="GitHub"'})
        listing = path.endswith("/info/refs")
        body = gzip.decompress(self.body) if self.headers.get("Content-Encoding") == "gzip" else self.body
        service = "receive-pack" if self.path.endswith("receive-pack") else "upload-pack"
        command = ["env", "GIT_PROTOCOL=version=2", "git", service, "--stateless-rpc"]
        command += ["--advertise-refs"] * listing + [github.root]
        output = subprocess.run(command, input=body, capture_output=True, check=False).stdout
        if listing and service == "receive-pack":  # pushing has no version 2, and version 0 wants this line
            output = b"001f# service=git-receive-pack\n0000" + output
        kind = "advertisement" if listing else "result"
        return 200, output, {"Content-Type": f"application/x-git-{service}-{kind}"}
