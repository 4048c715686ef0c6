"""The whole job: an image in, a class map and its confidence out."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from ..analysis.provenance import card_tag
from ..errors import OverflightError
from ..export import check_options, check_outputs, make_and_export
from ..imagery.raster import Imagery
from ..maps.source import APPROXIMATE
from ..maps.writer import write_class_map
from ..models.model import Model
from ..progress import Progress, stage, unreported
from ..runtimes.runtime import Runtime
from ..storage.outputs import check_output
from ..vectors.area import Area
from ..vectors.options import PolygonOptions
from .scale import working_scale
from .stream import BlockStream

if TYPE_CHECKING:
    from .cluster import Cluster

Runner: TypeAlias = "Runtime | Cluster"


class Segmentation:
    """A planned job. Making one checks the inputs and is quick; ``run`` does the work."""

    def __init__(
        self, imagery: Imagery, model: Model, *, resolution_cm: float | None = None, aoi: Path | Area | None = None
    ) -> None:
        self.imagery, self.model = imagery, model
        self.scale = working_scale(imagery, model.card, resolution_cm)
        self._area = Area.read(aoi, imagery.grid) if isinstance(aoi, Path) else aoi
        self.stream = BlockStream(imagery, self.scale, model.tiling, area=self._area, bands=model.bands)

    @property
    def doubts(self) -> list[str]:
        """Where the imagery is far from what the model was made for."""
        doubts, roles = [self.scale.note] if self.scale.note else [], self.imagery.roles
        if len(set(roles.shown)) == 1 and roles.palette is None and self.model.bands == 3:
            doubts.append(f"{self.imagery.path.name} has no colour, which the model relies on, so expect a poor map.")
        if APPROXIMATE in self.imagery.tags:
            doubts.append(
                f"{self.imagery.path.name} is a mosaic of frames; fusing the frames gives a better map than "
                "segmenting it does."
            )
        return doubts

    def tags(self, runtime: Runner) -> dict[str, str]:
        """What a class map records about how it was made."""
        resolution = {"WORKING_RESOLUTION_CM": f"{self.scale.resolution_cm:.4g}"} if self.scale.resolution_cm else {}
        inherited = {key: text for key, text in self.imagery.tags.items() if key == APPROXIMATE}
        return {
            "MODEL": self.model.card.label,
            "RUNTIME": runtime.name,
            **resolution,
            **inherited,
            **card_tag(self.model.card),
        }

    def run(
        self,
        runtime: Runner,
        output: Path,
        *,
        overwrite: bool = False,
        overviews: bool = True,
        progress: Progress = unreported,
    ) -> None:
        check_output(output, overwrite=overwrite, inputs=self.imagery.files)
        legend, tags = self.model.card.legend, self.tags(runtime)
        progress = stage(progress, 0, 0.98)
        made = (
            self.stream.blocks(runtime, progress)
            if isinstance(runtime, Runtime)
            else runtime.blocks(self.stream, progress)
        )
        with (
            write_class_map(output, self.stream.grid, legend, tags, overwrite=overwrite, overviews=overviews) as writer,
            closing(made) as blocks,
        ):
            empty = True
            for block in blocks:
                writer.write(block.box, block.classes, block.confidence_percent)
                empty = False
            if empty:
                where = " inside the area of interest" if self._area else ""
                raise OverflightError(f"{self.imagery.path.name} has only no-data or blank pixels{where}.")

    def run_to(
        self,
        runtime: Runner,
        outputs: Sequence[Path],
        options: PolygonOptions,
        *,
        overwrite: bool = False,
        progress: Progress = unreported,
    ) -> int | None:
        """Into class maps and polygon files alike. Returns the number of polygons, if any were asked for."""
        check_outputs(outputs, overwrite=overwrite, inputs=self.imagery.files)
        check_options(options, self.model.card.legend, outputs)

        def make(path: Path, kept: bool, progress: Progress) -> None:
            self.run(runtime, path, overviews=kept, progress=progress)
            if isinstance(runtime, Runtime) and not (kept and len(outputs) == 1):
                runtime.rest()

        return make_and_export(make, outputs, options, share=0.65, overwrite=overwrite, progress=progress)
