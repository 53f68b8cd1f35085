"""Real forecastd processes on loopback, for tests and benchmarks."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx2

ROOT = Path(__file__).parents[1]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def environment(**settings):
    inherited = {
        key: value for key, value in os.environ.items() if not key.startswith("FORECASTD_")
    }
    return inherited | {f"FORECASTD_{key.upper()}": str(value) for key, value in settings.items()}


class Server:
    """`forecastd serve` with its data in `folder`. Keyword arguments are settings."""

    def __init__(self, folder, **settings):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = Path(folder) / f"server-{self.port}.log"
        self.environment = environment(data_dir=Path(folder) / "data", **settings)
        self.client = httpx2.Client(base_url=self.url, timeout=300, trust_env=False)

    def start(self):
        command = [sys.executable, "-m", "app", "serve", "--port", str(self.port)]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                command, cwd=ROOT, env=self.environment, stdout=log, stderr=log
            )
        deadline = time.monotonic() + 900  # Long enough to compile the kernels.
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                if self.client.get("/readyz").status_code == 200:
                    return self
            except httpx2.TransportError:
                pass
            time.sleep(0.05)
        self.kill()
        raise RuntimeError(f"The server did not start:\n{self.log.read_text()}")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.client.close()
        self.kill()
