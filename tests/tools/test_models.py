"""Models named on Hugging Face, fetched by its real client from a stand-in on loopback."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from kerneldelta.ggml.models import choose_file

FILES = ["README.md", "mmproj-Q4_K_M.gguf", "tiny-Q4_K_M.gguf"]
FILES += [f"tiny-Q8_0-0000{part}-of-00002.gguf" for part in (1, 2)]
# The client reads its address when it is imported.
FIND = """
import sys, time
time.sleep = lambda seconds: None  # between its retries
from kerneldelta.ggml.models import find_model
from kerneldelta.errors import InputError
for name in sys.argv[1:]:
    try:
        model = find_model(name)
        print(model.name, *(path.read_text() for path in model.files))
    except InputError as error:
        print(error)
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        path = self.path.partition("?")[0]
        listing = [{"type": "file", "path": name, "size": len(name), "oid": "0" * 40} for name in FILES]
        bodies = {f"/example/tiny/resolve/main/{name}": name for name in FILES}
        bodies["/api/models/example/tiny/tree/main"] = json.dumps(listing)
        body = bodies.get(path, "").encode()
        self.send_response(200 if body else 404)
        self.send_header("X-Repo-Commit", "a" * 40)
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def do_GET(self):
        self.wfile.write(self.do_HEAD())
        self.server.fetched.append(self.path)


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.fetched = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def find(hub, *names):
    variables = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": "hub", "NO_PROXY": "*"}
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    command = [sys.executable, "-c", FIND, *names]
    return subprocess.check_output(command, env=inherited | variables, text=True).splitlines()


def test_each_form_of_name_gives_its_files_and_downloads_them_once(hub):
    usual, named, split = find(hub, "example/tiny", "example/tiny/tiny-Q4_K_M.gguf", "example/tiny:q8_0")
    assert usual == named == "tiny-Q4_K_M tiny-Q4_K_M.gguf"
    assert split.split() == ["tiny-Q8_0", *FILES[3:]]
    assert sum(path.endswith(".gguf") for path in hub.fetched) == 3


def test_a_wrong_name_says_what_there_is(hub):
    quantisation, repository = find(hub, "example/tiny:Q2_K", "example/gone")
    assert "has no such GGUF file; it has: tiny-Q4_K_M.gguf" in quantisation
    assert "did not give it" in repository


def test_no_network_is_no_traceback(hub):
    hub.shutdown()
    hub.server_close()
    assert "did not give it" in find(hub, "example/tiny")[0]


def test_a_cached_model_needs_no_network(hub):
    names = ("example/tiny", "example/tiny:Q8_0", "example/tiny/tiny-Q4_K_M.gguf")
    online = find(hub, *names)
    hub.shutdown()
    hub.server_close()
    assert find(hub, *names) == online
    assert "did not give it" in find(hub, "example/tiny:Q2_K")[0]


def test_a_tag_may_hold_a_dash(hub):
    assert find(hub, "example/tiny:tiny-Q4_K_M") == ["tiny-Q4_K_M tiny-Q4_K_M.gguf"]


@pytest.mark.parametrize(
    ("files", "tag", "expected"),
    [
        (["eagle3-oss-Q8_0.gguf", "oss-mxfp4.gguf"], None, "oss-mxfp4.gguf"),
        (["a-BF16.gguf", "a-Q8_0.gguf"], None, "a-Q8_0.gguf"),
        (["a-Q8_0.gguf", "a.q4_k_m.gguf"], None, "a.q4_k_m.gguf"),
        (["a-Q4_K_M.gguf", "a-UD-Q4_K_XL.gguf"], "UD-Q4_K_XL", "a-UD-Q4_K_XL.gguf"),
        (["a-BF16.gguf", "a-F16.gguf"], "F16", "a-F16.gguf"),
        (["a-Q4_K_M.gguf"], "Q4_K", None),
        (["a-imatrix.gguf", "a-mtp-Q8_0.gguf", "dflash-a.gguf", "mmproj-a.gguf"], None, None),
        (
            ["Q8_0/a-Q8_0-00002-of-00002.gguf", "Q8_0/a-Q8_0-00001-of-00002.gguf"],
            "Q8_0",
            "Q8_0/a-Q8_0-00001-of-00002.gguf",
        ),
    ],
)
def test_the_file_is_the_one_that_llama_cpp_would_load(files, tag, expected):
    assert choose_file(files, tag) == expected
