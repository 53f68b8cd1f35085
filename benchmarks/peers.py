"""Running other forecasting libraries, each in a process of its own on one thread."""

import json
import os
import shutil
import subprocess
import sys
from itertools import zip_longest
from pathlib import Path

import numpy as np

from benchmarks.competitions import scores
from tests.servers import ROOT

HERE = Path(__file__).parent


def has_r():
    check = ["Rscript", "-e", "library(forecast)"]
    return shutil.which("Rscript") and not subprocess.run(check, capture_output=True).returncode


def run_peer(peer, collection):
    """Each series' scores, and the CPU seconds for one series, start-up and warm-up left out.

    A peer is a library and its model, such as "R ets".
    """
    library, name = peer.split()
    if library == "R":
        command = ["Rscript", HERE / "_peer.R"]
    else:
        own_python = ROOT / ".peers" / "bin" / "python"
        command = [own_python if library == "StatsForecast" else sys.executable, HERE / "_peer.py"]
    lines = "".join(
        ";".join(" ".join(map(repr, part.tolist())) for part in parts) + "\n"
        for parts in zip_longest(collection.train, collection.regressors, fillvalue=np.empty(0))
    )
    output = subprocess.run(
        [*command, library, name, str(collection.season), str(collection.horizon)],
        input=lines,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    seconds, *forecasts = map(json.loads, output.splitlines())
    return scores(collection, forecasts), seconds / len(forecasts)
