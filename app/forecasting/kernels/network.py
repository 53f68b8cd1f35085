"""A small neural network: two layers and a linear skip, trained on the pinball loss by Adam.

The first layer's matrix also holds the skip, as its last columns. The last input and the last
unit of each layer are always one, and so carry the biases.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from app.forecasting.arrays import Floats, Integers
from app.forecasting.kernels.jit import brief, in_place, inner, is_past, kernel
from app.forecasting.kernels.robust import sort_few

Singles = NDArray[np.float32]
Reals = NDArray[Any]  # Single precision in training, where it is quicker, and otherwise double.
Layers = tuple[Reals, Reals, Reals]

# These were set on the 24 panels.
FIRST_UNITS, SECOND_UNITS = 48, 32
RATE, DECAY, WARM_UP_STEPS = 0.008, 0.4, 20
FURTHEST = 6.0  # Deviations, of an input.
_ZERO, _ONE = np.float32(0), np.float32(1)


@brief
def layers_of(weights: Reals, inputs: int, outputs: int) -> Layers:
    """Views of the `weights`, as the three matrices."""
    second = inputs * (FIRST_UNITS + outputs)
    last = second + FIRST_UNITS * SECOND_UNITS
    return (
        weights[:second].reshape((inputs, FIRST_UNITS + outputs)),
        weights[second:last].reshape((FIRST_UNITS, SECOND_UNITS)),
        weights[last:].reshape((SECOND_UNITS, outputs)),
    )


@kernel
def standardised(features: Singles, centres: Floats, scales: Floats) -> Singles:
    """The network's inputs, with zeros for what is unknown."""
    inputs, per_unit = (
        np.empty((len(features), len(centres) + 1), np.float32),
        np.empty(len(scales)),
    )
    for j in range(len(scales)):
        per_unit[j] = 1 / scales[j]
    for i in range(len(features)):
        for j in range(len(centres)):
            score = (features[i, j] - centres[j]) * per_unit[j]
            inputs[i, j] = 0.0 if np.isnan(score) else min(max(score, -FURTHEST), FURTHEST)
        inputs[i, len(centres)] = 1
    return inputs


@in_place
def _rectify(sums: Reals, units: Reals) -> None:
    for i in range(len(units)):
        source, target = sums[i], units[i]
        for j in range(len(target)):
            target[j] = source[j] if source[j] > _ZERO else _ZERO
        target[len(target) - 1] = _ONE


@in_place
def _through_units(errors: Singles, units: Singles, out: Singles) -> None:
    """The `errors` at rectified units, as they were before those."""
    for i in range(len(units)):
        source, gates, target = errors[i], units[i], out[i]
        for j in range(len(gates)):
            target[j] = source[j] if gates[j] > _ZERO else _ZERO
        target[len(gates) - 1] = _ZERO


@inner
def _forward(layers: Layers, inputs: Reals) -> Layers:
    """The units of both layers, and the outputs."""
    count, sums = len(inputs), np.dot(inputs, layers[0])
    first = np.empty((count, FIRST_UNITS), inputs.dtype)
    second = np.empty((count, SECOND_UNITS), inputs.dtype)
    _rectify(sums, first)
    _rectify(np.dot(first, layers[1]), second)
    outputs = np.dot(second, layers[2])
    for i in range(count):
        for k in range(outputs.shape[1]):
            outputs[i, k] += sums[i, FIRST_UNITS + k]
    return first, second, outputs


@kernel
def predict(weights: Floats, inputs: Floats, count: int) -> Floats:
    """`count` quantiles for each row of the `inputs`, in order."""
    quantiles = _forward(layers_of(weights, inputs.shape[1], count), inputs)[2]
    for i in range(len(inputs)):
        sort_few(quantiles[i], count)
    return quantiles


@inner
def _backward(
    layers: Layers, inputs: Singles, targets: Singles, levels: Singles, slopes: Layers
) -> None:
    """Write the gradient of the loss to `slopes`."""
    first, second, errors = _forward(layers, inputs)
    at_sums = np.empty((len(inputs), FIRST_UNITS + len(levels)), np.float32)
    for i in range(len(inputs)):
        for k in range(len(levels)):
            errors[i, k] = (_ONE if errors[i, k] > targets[i] else _ZERO) - levels[k]
            at_sums[i, FIRST_UNITS + k] = errors[i, k]
    np.dot(second.T, errors, slopes[2])
    at_second = np.empty((len(inputs), SECOND_UNITS), np.float32)
    _through_units(np.dot(errors, layers[2].T), second, at_second)
    np.dot(first.T, at_second, slopes[1])
    _through_units(np.dot(at_second, layers[1].T), first, at_sums)
    np.dot(inputs.T, at_sums, slopes[0])


@in_place
def _adam_step(weights: Singles, gradient: Singles, moments: Singles, rate: float) -> None:
    means, squares = moments[0], moments[1]
    step, kept = np.float32(rate), np.float32(1 - rate * DECAY)
    for j in range(len(weights)):
        # The constants keep the moments of an idle unit clear of the slow subnormal numbers.
        means[j] += np.float32(0.1) * (gradient[j] - means[j] + np.float32(1e-20))
        squares[j] += np.float32(0.01) * (gradient[j] * gradient[j] - squares[j])
        weights[j] = kept * weights[j] - step * means[j] / (np.sqrt(squares[j]) + np.float32(1e-6))


@kernel
def train(
    weights: Singles,
    moments: Singles,
    examples: tuple[Singles, Singles, Singles],
    batches: Integers,
    dropout: Singles,
    progress: tuple[int, int],
    deadline: Floats,
) -> None:
    """A step for each row of `batches`, whose numbers pick among the inputs and the targets.

    The third of `examples` is the quantiles' levels. Each input is multiplied by a stretch of
    `dropout`. `progress` is the steps that are done, and those that there are in all.
    """
    (inputs, targets, levels), (done, steps) = examples, progress
    size, width, gradient = batches.shape[1], inputs.shape[1], np.empty_like(weights)
    layers, slopes = layers_of(weights, width, len(levels)), layers_of(gradient, width, len(levels))
    rows, aims = np.ones((size, width), np.float32), np.empty(size, np.float32)
    for batch in batches:
        done += 1
        for i in range(size):
            source, row, aims[i] = inputs[batch[i]], rows[i], targets[batch[i]]
            mask = dropout[(done * size + i) * 7_919 % (len(dropout) - width) :]
            for j in range(width - 1):
                row[j] = source[j] * mask[j]
        _backward(layers, rows, aims, levels, slopes)
        _adam_step(
            weights, gradient, moments, RATE * min(done / WARM_UP_STEPS, 1.02 - done / steps)
        )
        if is_past(deadline):
            return
