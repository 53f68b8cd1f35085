"""A small neural network that predicts quantiles, and its training."""

from dataclasses import dataclass

import numpy as np

from app.forecasting.arrays import Flags, Floats, as_floats
from app.forecasting.budget import Budget
from app.forecasting.kernels import network
from app.forecasting.kernels.network import FIRST_UNITS, SECOND_UNITS, Singles

BATCH = 192
EARLY_SHARE = 0.7  # Of the steps.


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
    """The examples, made ready for several networks to learn from.

    `dropout` is the share of the features that are left out of each row.
    """

    def __init__(self, features: Singles, targets: Floats, levels: Floats, dropout: float) -> None:
        every = len(features) // 2_000 + 1
        sample = features[::every].astype(np.float64)
        counts = np.maximum(np.isfinite(sample).sum(axis=0), 1)
        centres = np.nansum(sample, axis=0) / counts
        scales = np.sqrt(np.nansum((sample - centres) ** 2, axis=0) / counts)
        self._standard = centres, np.where(scales > 1e-6, scales, 1e9)
        inputs = network.standardised(features, *self._standard)
        self._examples = inputs, targets.astype(np.float32), levels.astype(np.float32)
        self._quantiles = np.quantile(targets[::every], levels)
        kept = np.random.default_rng(0).random(8_000) > dropout
        self._dropout = (kept / (1 - dropout)).astype(np.float32)

    def run(self, is_early: Flags, steps: int, seed: int, budget: Budget) -> list[Network]:
        """A network once it has seen only the early rows, and again once it has seen all."""
        rng, (centres, scales) = np.random.default_rng(seed), self._standard
        weights, networks, done = self._first_weights(rng), [], 0
        moments = np.zeros((2, len(weights)), np.float32)
        for rows, share in (np.flatnonzero(is_early), EARLY_SHARE), (np.arange(len(is_early)), 1):
            batches = rows[rng.integers(len(rows), size=(round(share * steps) - done, BATCH))]
            lessons = self._examples, batches, self._dropout
            network.train(weights, moments, *lessons, (done, steps), budget.deadline)
            budget.check()
            done, outputs, now = done + len(batches), len(self._quantiles), as_floats(weights)
            networks.append(Network(centres=centres, scales=scales, outputs=outputs, weights=now))
        return networks

    def _first_weights(self, rng: np.random.Generator) -> Singles:
        """With these, it predicts about the targets' own quantiles for every row."""
        inputs, outputs = self._examples[0].shape[1], len(self._quantiles)
        weights = rng.standard_normal((inputs + SECOND_UNITS) * (FIRST_UNITS + outputs), np.float32)
        layers = network.layers_of(weights, inputs, outputs)
        for layer, size in zip(layers, (1.0, 1.4, 0.1), strict=True):
            layer *= size / np.sqrt(len(layer))
        layers[0][:, FIRST_UNITS:], layers[2][-1] = 0, self._quantiles
        return np.asarray(weights)
