import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.servers import ROOT

MODULE = """
from app.forecasting.kernels.jit import kernel

@kernel
def double(x):
    return 2 * x
"""
# Root may write anywhere, so there the program gives up its rights once it has its libraries.
PROGRAM = """
import os, sys, numba, app.forecasting.kernels.jit
numba.njit(lambda x: 2 * x)(1)
import doubling
if sys.argv[1] == "stranger" and os.geteuid() == 0:
    os.setuid(54321)
print(doubling.double(21), len(doubling.double.stats.cache_hits))
"""


@pytest.fixture
def install():
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name)).chmod(0o755)
        (folder / "doubling.py").write_text(MODULE)
        yield folder


def answer_and_cache_hits(install, user):
    """Nothing but the install itself can be written to, and by a stranger not even that."""
    for folder in (install, *install.glob("__pycache__")):
        folder.chmod(0o755 if user == "owner" else 0o555)
    nowhere = str(install / "doubling.py" / "home")
    settings = {"HOME": nowhere, "XDG_CACHE_HOME": nowhere, "NUMBA_CACHE_DIR": ""}
    environment = os.environ | settings | {"PYTHONPATH": str(install)}
    command = [sys.executable, "-B", "-c", PROGRAM, user]
    return subprocess.check_output(command, cwd=ROOT, env=environment, text=True).strip()


def test_a_read_only_install_works_and_uses_the_kernels_that_were_compiled_into_it(install):
    users = ("stranger", "owner", "stranger")
    assert [answer_and_cache_hits(install, user) for user in users] == ["42 0", "42 0", "42 1"]
