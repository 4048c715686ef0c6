"""Refits a last layer on labels, and holds it near its old predictions everywhere else."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import logsumexp

from ...engine.models.features import Head
from ...engine.segmentation.stitching import probabilities
from .samples import Samples

# These were chosen with a simulated analyst, on places that were held out of a model's training. Labels weigh 1 in all.
_DECAY = 0.07
_MEMORY = 0.4
# With this many dabs of 32 pixels square, the unpainted ground weighs as much as the labels; with more, less.
_EVEN_DABS, _DAB_PIXELS = 20, 32**2
# A class that the model has never seen has far to go, and its few strokes would otherwise flood the map.
_NEW_DECAY, _NEW_WEIGHT = 0.3, 0.7
# The old predictions are sometimes wrong. One that the new layer makes less likely than this stops pulling.
_DOUBT = 0.1
# Directions in which the features hardly vary stay costly to use.
_VARIANCE_FLOOR = 2
_MOST_SAMPLES = 3000
_ITERATIONS = 40


def old_logits(head: Head, features: NDArray[np.float32], from_model: NDArray[np.uint8], count: int) -> NDArray[Any]:
    """What ``head`` says in a legend of ``count`` classes. Merged classes add up, and new ones are impossible."""
    logits, result = head(features), np.full((count, features.shape[1]), -np.inf, np.float32)
    for position in np.unique(from_model[: len(logits)]):
        rows = logits[from_model[: len(logits)] == position]
        result[position] = rows[0] if len(rows) == 1 else logsumexp(rows, 0)
    return result


def refit(
    head: Head,
    from_model: NDArray[np.uint8],
    allowed: NDArray[np.float32],
    labelled: Samples,
    unpainted: Samples,
    memory: NDArray[np.float32],
) -> Head:
    """``memory`` holds features from the model's own training, which keep classes that this imagery lacks."""
    is_new = ~np.isin(np.arange(allowed.shape[1]), from_model)
    # A group of labels counts as the root of its area, so that a small stroke is heard beside a fill.
    keys, groups = np.unique(labelled.blocks[0].astype(np.int64) * 256 + labelled.labels, return_inverse=True)
    roots, area = np.sqrt(np.bincount(groups, labelled.pixels)), unpainted.pixels.sum() + labelled.pixels.sum()
    dabs = np.bincount(keys % 256, np.maximum(1, roots / _DAB_PIXELS**0.5))
    # Labels of one class, however many, do not say where it ends. Only the unpainted ground does.
    pull = np.sqrt(_EVEN_DABS / min(dabs.sum(), _EVEN_DABS + 2 * (dabs.sum() - dabs.max())))
    labelled, label_weights = _thinned(labelled, labelled.pixels / roots[groups] / roots.sum())
    unpainted, shares = _thinned(unpainted, unpainted.pixels / area)
    sets, count = allowed[labelled.labels].T, len(labelled)
    label_weights *= np.where(sets[~is_new].any(0), 1, _NEW_WEIGHT)
    remembered = np.full(memory.shape[1], _MEMORY / max(1, memory.shape[1]))
    weights = np.concatenate([label_weights, pull * shares, pull * remembered]).astype(np.float32)
    decay = pull * _DECAY * np.where(is_new, _NEW_DECAY, 1)[:, None]

    features = np.hstack([labelled.features, unpainted.features, memory])
    mean = features.mean(1, keepdims=True)
    variances, axes = np.linalg.eigh(np.cov(features, bias=True))
    whitening = (axes / np.sqrt(variances + _VARIANCE_FLOOR * variances.mean() + 1e-12)).T.astype(np.float32)
    inputs = np.vstack([whitening @ (features - mean), np.ones((1, features.shape[1]), np.float32)])
    old = old_logits(head, features, from_model, len(is_new))
    start = _starting_layer(head, from_model, features, old)
    base, targets = start(features), probabilities(old[:, count:])

    def loss(flat: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        change = flat.reshape(len(base), -1).astype(np.float32)
        predicted = probabilities(base + change @ inputs) + np.float32(1e-12)
        within = sets * predicted[:, :count]
        total = within.sum(0)
        held = predicted[:, count:]
        explained = targets * held / (held + _DOUBT)
        value = -weights[:count] @ np.log(total) - weights[count:] @ (targets * np.log(held + _DOUBT)).sum(0)
        slope = np.hstack([predicted[:, :count] - within / total, held * explained.sum(0) - explained])
        gradient = (slope * weights) @ inputs.T + decay * change
        return float(value + (decay * change**2).sum() / 2), gradient.ravel().astype(float)

    fitted = minimize(
        loss, np.zeros(len(base) * len(inputs)), jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS}
    )
    change = fitted.x.reshape(len(base), -1).astype(np.float32)
    weight = change[:, :-1] @ whitening
    return Head(start.weight + weight, start.bias + change[:, -1] - weight @ mean[:, 0])


def _thinned(samples: Samples, weights: NDArray[np.float64]) -> tuple[Samples, NDArray[np.float64]]:
    """Fewer samples that add up to about the same, so that a refit takes no longer in a large project."""
    chance = np.ones(len(samples))
    if len(samples) > _MOST_SAMPLES:
        chance = np.minimum(1, weights / weights.sum() * _MOST_SAMPLES)
    kept = np.random.default_rng(0).random(len(samples)) < chance
    return samples[kept], (weights / chance)[kept]


def _starting_layer(
    head: Head, from_model: NDArray[np.uint8], features: NDArray[np.float32], old: NDArray[Any]
) -> Head:
    """A class keeps its row. Merged ones get the row nearest to their sum, and a new one starts as an also-ran."""
    rows = np.column_stack([head.weight, head.bias])
    start = np.tile(rows.mean(0), (len(old), 1))
    for position in range(len(old)):
        members = rows[from_model[: len(rows)] == position]
        if len(members) == 1:
            start[position] = members[0]
        elif len(members):
            inputs = np.vstack([features, np.ones(features.shape[1])]).T
            start[position] = (
                members.mean(0) + np.linalg.lstsq(inputs, old[position] - inputs @ members.mean(0), 1e-3)[0]
            )
    return Head(start[:, :-1], start[:, -1])
