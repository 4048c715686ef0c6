"""Scores frames against a folder of truth masks."""

import re
from pathlib import Path

from ..analysis.comparison import Comparison
from ..analysis.scores import Scores
from ..errors import OverflightError
from ..imagery.grid import Grid
from ..imagery.raster import images_in
from ..maps.legend import Legend
from ..maps.manifest import TruthEntry
from ..maps.truth import TruthSource, open_truth
from .footage import Footage
from .network import Mask


class FrameTruth:
    """``masks`` has the file of each frame that has one: by an image's name, or by a frame's number at the name's end.

    A mask's legend is its own, that of its data set, or a ``classes.json`` beside it.
    """

    def __init__(self, folder: Path, footage: Footage, indices: range) -> None:
        if not folder.is_dir():
            raise OverflightError(f"{folder} is not a folder of masks.")
        self.legend = folder / "classes.json" if (folder / "classes.json").is_file() else None
        self.comparison: Comparison | None = None
        paths = images_in(folder)
        by_stem = {path.stem.casefold(): path for path in paths}
        self.masks = {index: path for index in indices if (path := by_stem.get(footage.stem_of(index).casefold()))}
        if not self.masks and footage.continuous and len(footage.files) == 1:
            for path in paths:
                if (digits := re.search(r"\d{1,9}$", path.stem)) and int(digits[0]) in indices:
                    other = self.masks.setdefault(int(digits[0]), path)
                    if other != path:
                        raise OverflightError(f"{other.name} and {path.name} are both masks of frame {int(digits[0])}.")
        if not self.masks:
            raise OverflightError(
                f"{folder} has no mask for these frames; name each like {footage.stem_of(indices[0])}.png."
            )

    def scores(self) -> Scores:
        if self.comparison is None:
            raise OverflightError("None of the frames that have a mask can be read.")
        return self.comparison.scores()

    def entry(self, index: int) -> TruthEntry | None:
        """For a project."""
        path = self.masks.get(index)
        return TruthEntry(str(path), legend=str(self.legend) if self.legend else None) if path else None

    def add(self, mask: Mask, legend: Legend) -> None:
        """Does nothing for a frame without truth."""
        if path := self.masks.get(mask.frame.index):
            grid = Grid(*mask.frame.size)
            with open_truth(TruthSource(path, legend=self.legend), grid) as truth:
                self.comparison = self.comparison or Comparison.of(truth, legend, bounded=False)
                if not truth.named or truth.legend.names != self.comparison.truth_legend.names:
                    raise OverflightError(
                        f"The classes of {path.name} have no names, or not those of the other masks; "
                        "put a classes.json beside them."
                    )
                self.comparison.add(truth.read(grid), mask.classes_at(mask.frame.size))
