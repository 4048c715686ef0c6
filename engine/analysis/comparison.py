"""Compares a map with ground truth: first pixel counts in both legends, then the matching of their classes."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from ..errors import OverflightError
from ..imagery.raster import images_in
from ..maps.class_map import ClassMap
from ..maps.legend import NO_DATA, Legend, listed, name_key, negated
from ..maps.source import MapSource
from ..maps.truth import Truth, TruthSource, open_truth
from ..progress import Progress, unreported
from ..vectors.area import Area
from .scores import OTHER, Scores

Rest = Literal["*"]
REST: Rest = "*"
Matches = Mapping[str, Sequence[str]]
"""The map's classes that a class of the truth stands for: none leaves it out, ``REST`` is all unmatched ones."""

# Counts in a block stay below 2**24, which OpenCV's float histogram holds exactly.
_BLOCK = 2048


def pair_counts(truth: NDArray[np.uint8], mapped: NDArray[np.uint8]) -> NDArray[np.int64]:
    """How many pixels have each of the 256 × 256 pairs of values."""
    rows, counts = max(1, _BLOCK**2 // truth.shape[1]), np.zeros((256, 256), np.int64)
    for top in range(0, len(truth), rows):
        pair = [truth[top : top + rows], mapped[top : top + rows]]
        counts += cv2.calcHist(pair, [0, 1], None, [256, 256], [0, 256, 0, 256]).astype(np.int64)
    return counts


@dataclass(frozen=True)
class Matching:
    """The scored classes, and for each position in the two legends its place among them; 255 is not scored."""

    labels: list[str]
    of_truth: NDArray[np.uint8]
    of_map: NDArray[np.uint8]
    titles: list[str]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Comparison:
    """``counts[t, m]`` pixels have position ``t`` in the truth's legend and ``m`` in the map's."""

    truth_name: str
    truth_legend: Legend
    map_legend: Legend
    truth_named: bool = True
    uncovered: int | None = None
    bounded: bool = False
    edited: bool = False
    counts: NDArray[np.int64] = field(default_factory=lambda: np.zeros((256, 256), np.int64))

    @classmethod
    def of(cls, truth: Truth, map_legend: Legend, *, bounded: bool, edited: bool = False) -> "Comparison":
        return cls(truth.name, truth.legend, map_legend, truth.named, truth.uncovered, bounded, edited)

    def add(self, truth: NDArray[np.uint8], mapped: NDArray[np.uint8]) -> None:
        self.counts[:] += pair_counts(truth, mapped)

    @property
    def unmatched(self) -> list[str]:
        """The truth's classes that occur on the map's ground and have no namesake in its legend."""
        occurring = self.counts[:, :NO_DATA].sum(1) > 0
        return [
            name for name, occurs in zip(self.truth_legend.names, occurring, strict=False)
            if occurs and self.by_name(name) is None
        ]  # fmt: skip

    def scores(self, matches: Matches | None = None, *, unscored: Collection[str] = ()) -> Scores:
        """``unscored`` classes stay out of the means."""
        matching = self.matching(matches)
        confusion = np.zeros((256, 256), np.int64)
        np.add.at(confusion, (matching.of_truth[:, None], matching.of_map), self.counts)
        confusion = confusion[: len(matching.labels), : len(matching.labels)]
        if not confusion.any():
            raise OverflightError(f"{self.truth_name} labels no part of the map, so there is nothing to score.")
        scored = [title for title in matching.titles if title not in unscored]
        return Scores.of(matching.labels, confusion, scored, matching.notes)

    def matching(self, matches: Matches | None = None) -> Matching:
        """Classes match by name unless ``matches`` says otherwise."""
        targets = self._targets(matches or {})
        claimed = {position for each in targets.values() if each != REST for position in each}
        notes = ["The map includes corrections made by hand, and they are scored too."] * self.edited
        if self.uncovered is not None:
            # Outlines of one class, or of some classes in a stated area, are complete: the rest is something else.
            if len(self.truth_legend) == 1 or (self.bounded and len(claimed) < len(self.map_legend)):
                targets[self.uncovered] = REST
                where = (
                    "in the area of interest" if self.bounded else "on the whole map, as no area of interest is given"
                )
                notes.append(
                    f"{self.truth_name} is taken to be complete for {listed(self.truth_legend.names)} {where}."
                )
            elif self.counts[self.uncovered, :NO_DATA].any():
                notes.append(f"Ground outside the polygons of {self.truth_name} is not scored.")
        has_rest = REST in targets.values()

        # Map classes that one truth class stands for are scored as one.
        group = list(range(len(self.map_legend)))
        for each in targets.values():
            joined = {group[position] for position in each} if each != REST else set()
            group = [min(joined) if leader in joined else leader for leader in group]
        names = self.map_legend.names
        titles = [" + ".join(dict.fromkeys(n for n, g in zip(names, group, strict=True) if g == own)) for own in group]
        columns = [OTHER if has_rest and at not in claimed else title for at, title in enumerate(titles)]
        labels = list(dict.fromkeys([each for each in columns if each != OTHER] + [OTHER] * has_rest))

        of_truth, of_map = np.full((2, 256), NO_DATA, np.uint8)
        of_map[: len(columns)] = [labels.index(title) for title in columns]
        for row, each in targets.items():
            if each:
                of_truth[row] = labels.index(OTHER) if each == REST else of_map[each[0]]
        return Matching(labels, of_truth, of_map, titles, tuple(notes))

    def by_name(self, name: str) -> Sequence[str] | None:
        """What a class of the truth stands for without being told: its namesake, or the rest for "not building"."""
        if self.map_legend.find(name) is not None:
            return [name]
        return [REST] if negated(name, self.map_legend) else None

    def _targets(self, matches: Matches) -> dict[int, list[int] | Rest]:
        given = {name_key(self.truth_legend[self.truth_legend.position(name)].name): to for name, to in matches.items()}
        if missing := [name for name in self.unmatched if name_key(name) not in given]:
            how = "match each as in" if self.truth_named else "name them with --legend, or match each as in"
            raise OverflightError(
                f"{self.truth_name} has classes that the map lacks ({listed(missing)}); {how} "
                f'--match "{missing[0]}={self.map_legend[0].name}", where the map has {listed(self.map_legend.names)}.'
            )
        targets: dict[int, list[int] | Rest] = {}
        for row, name in enumerate(self.truth_legend.names):
            wanted = given.get(name_key(name), self.by_name(name) or [])
            targets[row] = REST if REST in wanted else [self.map_legend.position(each) for each in wanted]
        return targets


def compare(
    class_map: MapSource, source: TruthSource, *, aoi: Path | None = None, progress: Progress = unreported
) -> Comparison:
    """Counts on the map's grid, block by block. Pixels that either side leaves empty are not counted."""
    with open_truth(source, class_map.grid) as truth:
        area = Area.read(aoi, class_map.grid) if aoi else None
        comparison = Comparison.of(truth, class_map.legend, bounded=bool(area), edited=class_map.has_edits)
        boxes = list(class_map.grid.box.split(_BLOCK))
        for done, box in enumerate(boxes, 1):
            grid = class_map.grid.part(box)
            if area is None or area.touches(grid):
                mapped = class_map.read(box)
                if area:
                    mapped[~area.mask(grid)] = NO_DATA
                if mapped.min() != NO_DATA:
                    comparison.add(truth.read(grid), mapped)
            progress(done / len(boxes))
    return comparison


def compare_folders(maps: Path, source: TruthSource, progress: Progress = unreported) -> Comparison:
    """Each map in a folder against the mask of the same name in the folder ``source.path``, pooled."""
    masks = {path.stem: path for path in images_in(source.path)} if source.path.is_dir() else {}
    paths = images_in(maps)
    if not paths:
        raise OverflightError(f"{maps} holds no maps.")
    if missing := [path.name for path in paths if path.stem not in masks]:
        raise OverflightError(f"{source.path} has no mask for {listed(missing, 3)}.")
    pooled = None
    for done, path in enumerate(paths, 1):
        with ClassMap(path) as class_map:
            comparison = compare(class_map, replace(source, path=masks[path.stem]))
        if pooled is None:
            pooled = comparison
        elif (comparison.truth_legend.names, comparison.map_legend.names) == (
            pooled.truth_legend.names,
            pooled.map_legend.names,
        ):
            pooled.counts[:] += comparison.counts
        else:
            raise OverflightError(f"{path.name} or its mask has other classes than {paths[0].name}; give a --legend.")
        progress(done / len(paths))
    assert pooled is not None
    return pooled
