"""What a model says of a series: its fitted values and the distribution of its future."""

import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.distributions import Distribution, Shifted
from app.forecasting.kernels.criteria import criteria
from app.forecasting.results import Candidate


class Likelihood(NamedTuple):
    log_likelihood: float = math.nan
    sigma: float = math.nan
    observations: int = 0
    parameters: int = 0  # The variance among them.

    def candidate(self, name: str, rejected: str | None = None) -> Candidate:
        aic, aicc, bic, hqic = criteria(self.log_likelihood, self.parameters, self.observations)
        return {
            "name": name,
            "log_likelihood": self.log_likelihood,
            "aic": aic,
            "aicc": aicc,
            "bic": bic,
            "hqic": hqic,
            "rejected": rejected,
        }


class Prediction(NamedTuple):
    fitted: Floats  # One-step predictions of the history. NaN where there is none.
    deviations: Floats  # Their standard deviations.
    future: Distribution
    impulse: Floats  # How an error carries over to each later step, from 1 at its own.
    likelihood: Likelihood = Likelihood()
    # For a model that knows better than `impulse` how its errors add up: the variance of their
    # sum through each step, in any unit. A function, since few callers ask for sums.
    sum_variances: Callable[[], Floats] | None = None
    is_sparse: bool = False  # Its future is a chance of demand and a size.
    is_unsettled: bool = False  # The series has just jumped, and may or may not stay there.
    shares: Mapping[str, float] | None = None  # In a blend, each part's weight at the first step.

    def plus(self, effect: Floats) -> "Prediction":
        """With `effect` added, which runs over the history and the horizon."""
        n = len(self.fitted)
        return self._replace(
            fitted=self.fitted + effect[:n], future=Shifted(self.future, effect[n:])
        )

    def times(self, factors: Floats) -> "Prediction":
        """Multiplied by `factors`, which run over the history and the horizon."""
        past, ahead = factors[: len(self.fitted)], factors[len(self.fitted) :]
        return self._replace(
            fitted=self.fitted * past,
            deviations=self.deviations * past,
            future=self.future.times(ahead),
        )

    def preceded_by(self, skipped: int) -> "Prediction":
        """For a history with `skipped` earlier points, of which nothing is predicted."""
        if not skipped:
            return self
        fitted, deviations = np.full((2, skipped + len(self.fitted)), np.nan)
        fitted[skipped:], deviations[skipped:] = self.fitted, self.deviations
        return self._replace(fitted=fitted, deviations=deviations)
