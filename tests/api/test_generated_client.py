"""A client from openapi-python-client, which `make test` installs in an environment of its own."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.servers import ROOT

PROGRAMS = ROOT / ".generator" / "bin"


def run(command, folder):
    variables = os.environ | {"PYTHONPATH": str(folder)}
    ended = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout[-3000:] + ended.stderr[-3000:]


def test_a_generated_client_does_the_nightly_loop_and_downloads(server, name, tmp_path):
    if not PROGRAMS.is_dir():
        give_up = pytest.fail if os.environ.get("REQUIRE_TEST_PROGRAMS") == "1" else pytest.skip
        give_up("openapi-python-client is not installed")
    (tmp_path / "openapi.json").write_bytes(server.client.get("/openapi.json").content)
    (tmp_path / "config.json").write_text('{"post_hooks": []}')  # Formatting it would take long.
    options = "--path openapi.json --config config.json --meta none --output-path client"
    # The generator warns of each operation or reply that it has to leave out.
    generate = [PROGRAMS / "openapi-python-client", "generate", "--fail-on-warning"]
    run([*generate, *options.split()], tmp_path)
    caller = Path(__file__).with_name("generated_caller.py")
    run([PROGRAMS / "python", caller, server.url, name], tmp_path)
