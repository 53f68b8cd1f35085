"""Running other forecasting libraries, each in a process of its own on one thread."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.competitions import scores
from tests.servers import ROOT

HERE = Path(__file__).parent


def has_r():
    check = ["Rscript", "-e", "library(forecast)"]
    return shutil.which("Rscript") and not subprocess.run(check, capture_output=True).returncode


def run_peer(name, collection):
    """Each series' scores, and the CPU seconds for one series, start-up and warm-up left out."""
    if name in ("auto.arima", "ets", "thetaf"):
        command = ["Rscript", HERE / "_peer.R"]
    else:
        python = sys.executable if name == "pmdarima" else ROOT / ".peers" / "bin" / "python"
        command = [python, HERE / "_peer.py"]
    lines = "".join(" ".join(map(repr, values.tolist())) + "\n" for values in collection.train)
    output = subprocess.run(
        [*command, name, str(collection.season), str(collection.horizon)],
        input=lines,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    seconds, *forecasts = map(json.loads, output.splitlines())
    return scores(collection, forecasts), seconds / len(forecasts)
