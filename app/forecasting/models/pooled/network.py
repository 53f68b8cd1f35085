"""A small neural network that predicts quantiles: two layers and a linear skip, trained by Adam."""

from dataclasses import dataclass

import numpy as np

from app.forecasting.arrays import Floats
from app.forecasting.budget import Budget

# These were set on the 24 panels.
UNITS, BATCH, RATE = 64, 256, 0.008
DROPOUT, DECAY = 0.15, 0.4  # The share of inputs left out of each row; and of weight decay.


def _shapes(inputs: int, outputs: int) -> list[tuple[int, int]]:
    """Each layer's weights, with its biases as the first row; then those of the skip."""
    return [(inputs + 1, UNITS), (UNITS + 1, UNITS), (UNITS + 1, outputs), (inputs, outputs)]


def _layers(weights: Floats, inputs: int, outputs: int) -> list[Floats]:
    shapes = _shapes(inputs, outputs)
    parts = np.split(weights, np.cumsum([a * b for a, b in shapes])[:-1])
    return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]


def _forward(layers: list[Floats], x: Floats) -> tuple[Floats, Floats, Floats]:
    first = np.maximum(x @ layers[0][1:] + layers[0][0], 0)
    second = np.maximum(first @ layers[1][1:] + layers[1][0], 0)
    return first, second, second @ layers[2][1:] + layers[2][0] + x @ layers[3]


@dataclass(frozen=True, kw_only=True)
class Network:
    centres: Floats  # Of the features,
    scales: Floats  # and their deviations.
    outputs: int
    weights: Floats

    def inputs(self, features: Floats) -> Floats:
        standard = ((features - self.centres) / self.scales).clip(-6, 6)
        return np.where(np.isnan(standard), 0, standard)

    def quantiles(self, features: Floats) -> Floats:
        """A row for each row of `features`."""
        layers = _layers(self.weights, len(self.centres), self.outputs)
        return np.sort(_forward(layers, self.inputs(features))[2], axis=1)


class Training:
    """It can be stopped for a look at the network, and then go on with more rows."""

    def __init__(
        self, features: Floats, targets: Floats, levels: Floats, steps: int, seed: int
    ) -> None:
        sample = features[:: len(features) // 2_000 + 1].astype(np.float64)
        counts = np.maximum(np.isfinite(sample).sum(axis=0), 1)
        centres = np.nansum(sample, axis=0) / counts
        scales = np.sqrt(np.nansum((sample - centres) ** 2, axis=0) / counts)
        self._standard = centres, np.where(scales > 1e-6, scales, 1e9)
        self._rng, self._steps, self._done = np.random.default_rng(seed), steps, 0
        shapes = _shapes(features.shape[1], len(levels))
        sizes = np.repeat([1.0, 1.4, 0.1, 0.0], [a * b for a, b in shapes])
        fan_ins = np.repeat([a for a, _ in shapes], [a * b for a, b in shapes])
        self._weights = (self._rng.normal(size=len(sizes)) * sizes / np.sqrt(fan_ins)).astype(
            np.float32
        )
        self._levels, self._targets = (
            levels.astype(np.float32),
            targets.astype(np.float32)[:, np.newaxis],
        )
        _layers(self._weights, features.shape[1], len(levels))[2][0] = np.quantile(targets, levels)
        kept = 1 - DROPOUT
        self._masks = ((self._rng.random((13, BATCH, features.shape[1])) < kept) / kept).astype(
            np.float32
        )
        self._moments = np.zeros((2, len(sizes)), np.float32)
        self._inputs = self.network().inputs(features).astype(np.float32)

    def network(self) -> Network:
        centres, scales = self._standard
        weights = self._weights.astype(np.float64)
        return Network(centres=centres, scales=scales, outputs=len(self._levels), weights=weights)

    def train(self, rows: np.ndarray, share: float, budget: Budget) -> Network:
        """By the pinball loss on these `rows`, until this `share` of all steps is done."""
        size = self._inputs.shape[1], len(self._levels)
        gradient, (mean, square) = np.empty_like(self._weights), self._moments
        layers, slopes = _layers(self._weights, *size), _layers(gradient, *size)
        count = round(share * self._steps) - self._done
        for batch in rows[self._rng.integers(len(rows), size=(count, BATCH))]:
            budget.check()
            self._done += 1
            x = self._inputs[batch] * self._masks[self._done % len(self._masks)]
            first, second, output = _forward(layers, x)
            error = (output > self._targets[batch]) - self._levels
            np.matmul(x.T, error, out=slopes[3])
            for k, before in ((2, second), (1, first), (0, x)):
                np.matmul(before.T, error, out=slopes[k][1:])
                slopes[k][0] = error.sum(axis=0)
                if k:
                    error = (error @ layers[k][1:].T) * (before > 0)
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            rate = RATE * min(self._done / 20, 1.02 - self._done / self._steps)
            self._weights *= 1 - rate * DECAY
            self._weights -= rate * mean / (np.sqrt(square) + 1e-6)
        return self.network()
