"""A small neural network that predicts quantiles, and its training."""

from dataclasses import dataclass

import numpy as np

from app.forecasting.arrays import Floats, Integers
from app.forecasting.budget import Budget
from app.forecasting.kernels import network
from app.forecasting.kernels.network import FIRST_UNITS, SECOND_UNITS, Singles

BATCH = 192


@dataclass(frozen=True, kw_only=True)
class Network:
    centres: Floats  # Of the features,
    scales: Floats  # and their deviations.
    outputs: int
    weights: Floats

    def quantiles(self, features: Singles) -> Floats:
        """A row for each row of `features`."""
        inputs = network.standardised(features, self.centres, self.scales)
        return network.predict(self.weights, inputs.astype(np.float64), self.outputs)


class Training:
    """It can be stopped for a look at the network, and then go on with more rows.

    `dropout` is the share of the features that are left out of each row.
    """

    def __init__(
        self, features: Singles, targets: Floats, levels: Floats, steps: int, dropout: float
    ) -> None:
        every = len(features) // 2_000 + 1
        sample = features[::every].astype(np.float64)
        counts = np.maximum(np.isfinite(sample).sum(axis=0), 1)
        centres = np.nansum(sample, axis=0) / counts
        scales = np.sqrt(np.nansum((sample - centres) ** 2, axis=0) / counts)
        self._standard = centres, np.where(scales > 1e-6, scales, 1e9)
        inputs = network.standardised(features, *self._standard)
        self._examples = inputs, targets.astype(np.float32), levels.astype(np.float32)
        self._rng, self._steps, self._done = np.random.default_rng(0), steps, 0
        self._weights = self._first_weights(inputs.shape[1], np.quantile(targets[::every], levels))
        self._moments = np.zeros((2, len(self._weights)), np.float32)
        self._dropout = ((self._rng.random(8_000) > dropout) / (1 - dropout)).astype(np.float32)

    def _first_weights(self, inputs: int, quantiles: Floats) -> Singles:
        """With these, it predicts about the same `quantiles` for every row."""
        outputs = len(quantiles)
        count = inputs * (FIRST_UNITS + outputs) + SECOND_UNITS * (FIRST_UNITS + outputs)
        weights = self._rng.standard_normal(count, np.float32)
        layers = network.layers_of(weights, inputs, outputs)
        for layer, size in zip(layers, (1.0, 1.4, 0.1), strict=True):
            layer *= size / np.sqrt(len(layer))
        layers[0][:, FIRST_UNITS:], layers[2][-1] = 0, quantiles
        return weights

    def train(self, rows: Integers, share: float, budget: Budget) -> Network:
        """On these `rows`, until this `share` of all steps is done."""
        count = round(share * self._steps) - self._done
        batches = rows[self._rng.integers(len(rows), size=(count, BATCH))]
        state, progress = (self._weights, self._moments), (self._done, self._steps)
        network.train(*state, self._examples, batches, self._dropout, progress, budget.deadline)
        budget.check()
        self._done += count
        (centres, scales), weights = self._standard, self._weights.astype(np.float64)
        outputs = len(self._examples[2])
        return Network(centres=centres, scales=scales, outputs=outputs, weights=weights)
