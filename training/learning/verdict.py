"""Before and after: on held-out labels, and on ground that nobody painted."""

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ...engine.analysis.scores import OTHER, Scores
from ...engine.models.card import ClassVerdict, Verdict
from .samples import Samples
from .survey import Survey

Guess = NDArray[np.intp]
"""A class for each sample."""

# Below this share of the unpainted ground, a class has too few samples there to say how it changed.
_LEAST_SHARE = 0.002


def held_out_scores(survey: Survey, samples: Samples, guess: Guess) -> Scores:
    """Only classes that are labelled get a score. A label that allows several classes is met by any of them."""
    names, sets = survey.legend.names, survey.allowed[samples.labels]
    exact = sets.sum(1) == 1
    truth = np.where(exact, sets.argmax(1), len(names))
    guess = np.where(~exact & (sets[np.arange(len(sets)), guess] > 0), len(names), guess)
    labelled = [names[position] for position in np.unique(truth[exact])]
    return Scores.of([*names, OTHER], _confusion(len(names) + 1, truth, guess, samples).astype(np.int64), labelled)


def judge(survey: Survey, samples: Samples, old: Guess | None, new: Guess, part: int = 1) -> Verdict:
    """``samples`` were held out, and are one ``part``th of the labels. A new model has no ``old`` guess."""
    held_out = survey.folds.describe(samples.blocks, samples.images, part)
    before, after = (
        held_out_scores(survey, samples, guess) if held_out and guess is not None else None for guess in (old, new)
    )

    def iou(scores: Scores | None, name: str) -> float | None:
        return scores.classes[name].iou if scores and name in scores.classes else None

    classes = {name: ClassVerdict(iou(before, name), iou(after, name)) for name in survey.legend.names}
    return Verdict(classes, None, before.miou if before else None, after.miou if after else None, held_out)


def with_changes(verdict: Verdict, unpainted: Samples, old: Guess | None, new: Guess) -> Verdict:
    if old is None or not len(unpainted):
        return verdict
    moves = _confusion(len(verdict.classes), old, new, unpainted)

    def moved(counts: NDArray[np.float64], position: int) -> float | None:
        return float(1 - counts[position] / counts.sum()) if counts.sum() > _LEAST_SHARE * moves.sum() else None

    classes = {
        name: replace(each, lost=moved(moves[at], at), gained=moved(moves[:, at], at))
        for at, (name, each) in enumerate(verdict.classes.items())
    }
    return replace(verdict, classes=classes, changed=float(1 - moves.trace() / moves.sum()))


def _confusion(count: int, rows: Guess, columns: Guess, samples: Samples) -> NDArray[np.float64]:
    return np.bincount(rows * count + columns, samples.pixels, count**2).reshape(count, count).astype(float)
