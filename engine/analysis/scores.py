"""The scores of a confusion matrix."""

from dataclasses import asdict, dataclass
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray

OTHER = "(other)"
"""The row and column for everything that the truth does not tell apart. It has no scores of its own."""


@dataclass(frozen=True)
class ClassScores:
    """Fractions, or None where there is nothing to divide by."""

    iou: float | None = None
    precision: float | None = None
    recall: float | None = None
    f1: float | None = None
    truth_pixels: int = 0
    map_pixels: int = 0


@dataclass(frozen=True)
class Scores:
    """``confusion`` counts pixels: a row for each of ``labels`` in the truth, a column for each in the map.

    Means are over the classes that have the score, so a class absent from both truth and map does not count.
    """

    classes: dict[str, ClassScores]
    labels: list[str]
    confusion: NDArray[np.int64]
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls, labels: list[str], confusion: NDArray[np.int64], listed: list[str], notes: tuple[str, ...] = ()
    ) -> "Scores":
        """Every class in ``listed`` gets an entry, with empty scores if it is not among ``labels``."""
        classes = dict.fromkeys(listed, ClassScores())
        counts = zip(
            labels, confusion.diagonal().tolist(), confusion.sum(1).tolist(), confusion.sum(0).tolist(), strict=True
        )
        for name, right, true, mapped in counts:
            if name in classes:
                fractions = ((right, true + mapped - right), (right, mapped), (right, true), (2 * right, true + mapped))
                iou, precision, recall, f1 = (part / whole if whole else None for part, whole in fractions)
                classes[name] = ClassScores(iou, precision, recall, f1, true, mapped)
        return cls(classes, labels, confusion, notes)

    @property
    def miou(self) -> float | None:
        return self._mean("iou")

    @property
    def mpa(self) -> float | None:
        """Mean pixel accuracy: the mean of the classes' recall."""
        return self._mean("recall")

    @property
    def f1(self) -> float | None:
        return self._mean("f1")

    @property
    def oa(self) -> float:
        """Overall accuracy."""
        return float(self.confusion.trace() / self.pixels)

    @property
    def pixels(self) -> int:
        return int(self.confusion.sum())

    @property
    def row_shares(self) -> NDArray[np.float64]:
        """The confusion matrix, with each row as shares of that true class."""
        return self.confusion / self.confusion.sum(1, keepdims=True).clip(1)

    def as_dict(self) -> dict[str, Any]:
        return {
            "miou": self.miou,
            "mpa": self.mpa,
            "f1": self.f1,
            "oa": self.oa,
            "pixels": self.pixels,
            "classes": {name: asdict(scores) for name, scores in self.classes.items()},
            "confusion": {"labels": self.labels, "rows": "truth", "columns": "map", "pixels": self.confusion.tolist()},
            "notes": list(self.notes),
        }

    def _mean(self, score: str) -> float | None:
        values = [value for each in self.classes.values() if (value := getattr(each, score)) is not None]
        return fmean(values) if values else None


def percent(fraction: float | None) -> str:
    """A score as tables show it."""
    return "n/a" if fraction is None else f"{100 * fraction:.1f}"
