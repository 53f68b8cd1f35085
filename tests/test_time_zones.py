import os
import subprocess
import sys
from importlib.resources import files

from tests.servers import ROOT

PROGRAM = """
import numpy as np
from app.forecasting.series.times import to_clock
print(to_clock(np.array([0]), "America/Vancouver")[0] / 3600e6)
"""


def test_time_zones_come_from_the_tzdata_package_whatever_the_host_has(tmp_path):
    (tmp_path / "America").mkdir()
    tokyo = files("tzdata.zoneinfo").joinpath("Asia/Tokyo").read_bytes()
    (tmp_path / "America" / "Vancouver").write_bytes(tokyo)
    environment = os.environ | {"PYTHONTZPATH": str(tmp_path)}
    offset = subprocess.check_output([sys.executable, "-c", PROGRAM], cwd=ROOT, env=environment)
    assert float(offset) == -8
