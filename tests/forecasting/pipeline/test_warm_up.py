import subprocess
import sys

from tests.servers import ROOT

# In a process of its own, since other tests have compiled whatever they needed.
SCRIPT = """
import sys, typing
import numpy as np
from numba.core.dispatcher import Dispatcher
import app.server
from app.forecasting.models import FAMILIES
from app.forecasting.pipeline.report import Part
from app.forecasting.pipeline.warm_up import warm_up
from tests.forecasts import run, seasonal_series

def kernels(inside):
    names = [n for n in sys.modules if n.startswith("app.") and (".kernels." in n) == inside]
    return {k for n in names for k in vars(sys.modules[n]).values() if isinstance(k, Dispatcher)}

def compiled():
    return {(k.__name__, str(types)) for k in kernels(inside=True) for types in k.signatures}

warm_up()
assert "sklearn" not in sys.modules
unready = [k.__name__ for k in kernels(inside=False) if not k.signatures]
before, values = compiled(), seasonal_series(400)
values[[50, 51, 399]] = np.nan
for name in FAMILIES.keys() - {"arima_ann", "sarimax_grid", "pretrained"}:
    for season in (None, 1, 30.5, [4, 24]):
        run({"type": name, "season_length": season}, values, 3, typing.get_args(Part))
print(unready + sorted(compiled() - before))
"""


def test_no_caller_waits_for_a_kernel_to_compile():
    assert subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=ROOT, text=True) == "[]\n"
