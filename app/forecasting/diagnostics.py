"""Checks of a fitted model's residuals."""

import numpy as np
from scipy.special import chdtrc
from typing_extensions import TypedDict

from app.forecasting.arrays import Floats, Number


class Diagnostics(TypedDict):
    durbin_watson: Number
    jarque_bera_p_value: Number


def diagnose_residuals(
    residuals: Floats, *, season: int, arma_parameters: int, ar: Floats, ma: Floats
) -> Diagnostics:
    """`residuals` are standardised, with NaN at gaps. `ar` and `ma` are lag polynomials from 1."""
    known = residuals[~np.isnan(residuals)]
    with np.errstate(all="ignore"):
        scores = (known - known.mean()) / known.std()
        statistic = len(known) / 6 * ((scores**3).mean() ** 2 + ((scores**4).mean() - 3) ** 2 / 4)
        return {
            "durbin_watson": float((np.diff(known) ** 2).sum() / (known**2).sum()),
            "jarque_bera_p_value": float(chdtrc(2, statistic)),
        }
