"""Scores a model on a data set, through the same steps as ``segment``."""

from collections.abc import Sequence

from ..engine.analysis.comparison import Comparison
from ..engine.maps.legend import Legend
from ..engine.models.card import Card
from ..engine.models.model import Tiling
from ..engine.progress import Progress, unreported
from ..engine.runtimes.runtime import Runtime
from ..engine.segmentation.scale import working_scale
from ..engine.segmentation.stream import BlockStream
from ..engine.vectors.area import Area
from .datasets import Example


def compare_model(
    card: Card,
    tiling: Tiling,
    runtime: Runtime,
    examples: Sequence[Example],
    truth: tuple[str, Legend],
    *,
    bands: int = 3,
    progress: Progress = unreported,
) -> Comparison:
    """The pixels of all examples, pooled. ``truth`` is the data set's name and legend."""
    comparison = Comparison(*truth, card.legend)
    for done, example in enumerate(examples, 1):
        with example.open() as (imagery, read_labels):
            area = Area.of_grid(imagery.grid.part(example.box)) if example.box else None
            stream = BlockStream(imagery, working_scale(imagery, card), tiling, area=area, bands=bands)
            for block in stream.blocks(runtime):
                comparison.add(read_labels(stream.grid.part(block.box)), block.classes)
        progress(done / len(examples))
    return comparison
