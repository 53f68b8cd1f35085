"""Servers to pull from on loopback: a real Prometheus, and one for files."""

import os
import shutil
import subprocess
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from types import SimpleNamespace

import httpx2
import pytest

from tests.fleets import eventually
from tests.receivers import LoopbackServer
from tests.servers import free_port


class Prometheus:
    """One that scrapes nothing and holds `samples`: by series, pairs of a time and a value."""

    def __init__(self, folder, samples):
        if not (shutil.which("prometheus") and shutil.which("promtool")):
            is_required = os.environ.get("REQUIRE_TEST_PROGRAMS") == "1"
            (pytest.fail if is_required else pytest.skip)("Prometheus is not installed")
        self.folder, self.samples = folder, samples
        self.address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.address}"

    def __enter__(self):
        lines = [
            f"{series} {value} {time}\n"
            for series, points in self.samples.items()
            for time, value in points
        ]
        (self.folder / "samples").write_text("".join(lines) + "# EOF\n")
        (self.folder / "prometheus.yml").write_text("{}")
        load = (
            "promtool tsdb create-blocks-from openmetrics --max-block-duration=1000h samples data"
        )
        subprocess.run(load.split(), cwd=self.folder, check=True, capture_output=True)
        options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
        self.process = subprocess.Popen(
            ["prometheus", f"--web.listen-address={self.address}", *options],
            cwd=self.folder,
            stderr=subprocess.DEVNULL,
        )
        eventually(self._is_ready)
        return self

    def _is_ready(self):
        assert self.process.poll() is None, "Prometheus did not start"
        with suppress(httpx2.TransportError):
            return httpx2.get(f"{self.url}/-/ready", trust_env=False).is_success

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()


class FileServer(LoopbackServer):
    """`files` holds, by path, bytes or a function that gives the raw reply in pieces."""

    def __init__(self):
        super().__init__(_Handler)
        self.files, self.requests = {}, []
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.url = f"http://{self.address}"


def whole_reply(body, status=200):
    return b"HTTP/1.1 %d -\r\nContent-Length: %d\r\n\r\n%b" % (status, len(body), body)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(SimpleNamespace(path=self.path, headers=dict(self.headers)))
        file = self.server.files.get(self.path.partition("?")[0], lambda: [whole_reply(b"", 404)])
        with suppress(OSError):
            for piece in file() if callable(file) else [whole_reply(file)]:
                self.wfile.write(piece)

    do_POST = do_GET
