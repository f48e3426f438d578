import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright

from docs.builder import DOCS, ROOT, SITE

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",  # a stray request is seen, but never sent
]


@pytest.fixture
def browser():
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture
def site():
    """The folder that `make docs` built. It is built again if anything that goes into it is newer."""
    inputs = [
        file
        for folder in (DOCS, ROOT / "derive", ROOT / "numeric")
        for file in folder.rglob("*.*")
        if "__pycache__" not in file.parts
    ]
    newest = max(file.stat().st_mtime for file in (ROOT / "mkdocs.yml", *inputs))
    if not (home := SITE / "index.html").exists() or home.stat().st_mtime < newest:
        subprocess.run([sys.executable, "-m", "docs.builder"], cwd=ROOT, check=True)
    return SITE


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *message):
        pass


@pytest.fixture
def serve():
    """Serves a folder on loopback, and returns its address."""
    servers = []

    def start(folder):
        server = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=folder))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        servers.append(server)
        return f"http://127.0.0.1:{server.server_port}/"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
