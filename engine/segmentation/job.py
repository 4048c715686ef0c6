"""The whole job: an image in, a class map and its confidence out."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from ..errors import OverflightError
from ..imagery.raster import Imagery
from ..maps.writer import write_class_map
from ..models.model import Model
from ..outputs import check_output
from ..progress import Progress, stage, unreported
from ..runtimes.runtime import Runtime
from ..vectors.area import Area
from .scale import working_scale
from .stream import Block, BlockStream


class Segmentation:
    """A planned job. Making one checks the inputs and is quick; ``run`` does the work."""

    def __init__(
        self, imagery: Imagery, model: Model, *, resolution_cm: float | None = None, aoi: Path | None = None
    ) -> None:
        self.imagery, self.model = imagery, model
        self.scale = working_scale(imagery, model.card, resolution_cm)
        self._area = Area.read(aoi, imagery.grid) if aoi else None
        self._stream = BlockStream(imagery, self.scale, model.tiling, area=self._area, bands=model.bands)
        self.grid = self._stream.grid

    def run(
        self,
        runtime: Runtime,
        output: Path,
        *,
        overwrite: bool = False,
        overviews: bool = True,
        progress: Progress = unreported,
        on_block: Callable[[Block], None] | None = None,
    ) -> None:
        check_output(output, overwrite=overwrite, inputs=[self.imagery.path])
        card = self.model.card
        tags = {"MODEL": card.label, "RUNTIME": runtime.name}
        if self.scale.resolution_cm:
            tags["WORKING_RESOLUTION_CM"] = f"{self.scale.resolution_cm:.4g}"
        with (
            write_class_map(output, self.grid, card.legend, tags, overwrite=overwrite, overviews=overviews) as writer,
            closing(self._stream.blocks(runtime, stage(progress, 0, 0.98))) as blocks,
        ):
            empty = True
            for block in blocks:
                writer.write(block.box, block.classes, block.confidence_percent)
                empty = False
                if on_block:
                    on_block(block)
            if empty:
                where = " inside the area of interest" if self._area else ""
                raise OverflightError(f"{self.imagery.path.name} has only no-data or blank pixels{where}.")
