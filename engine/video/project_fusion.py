"""A fused map as an image of the project: a mosaic of the frames, with the voted classes as its map."""

from contextlib import AbstractContextManager, closing
from itertools import count
from pathlib import Path

from msgspec import structs
from rasterio.io import DatasetWriter

from ..imagery.grid import Grid
from ..maps.corrections import Classes
from ..maps.legend import name_key
from ..maps.manifest import ImageEntry
from ..maps.prediction import MapHeader, Prediction
from ..maps.writer import write_tiff
from ..models.card import Card, CardClass
from ..progress import Progress, stage
from ..storage.outputs import scratch_beside, staged
from .amending import Amendments
from .fusion import APPROXIMATE, Fusion
from .network import FrameNetwork
from .reel import Reel
from .votes import TILE


def fuse_into_project(
    reel: Reel, fusion: Fusion, network: FrameNetwork, amendments: Amendments, progress: Progress
) -> ImageEntry:
    """Writes the files of a new entry, which the caller adds. What was painted on a frame outvotes the model."""
    folder, card = reel.project.folder, network.model.card
    stem = reel.footage.files[0].stem if len(reel.footage.files) == 1 else reel.footage.name
    names = (folder / "fused" / f"{stem} map{f' {number}' * (number > 1)}.tif" for number in count(1))
    entry = ImageEntry(str(next(path for path in names if not path.exists())))
    entry.map = entry.fused_map

    header = MapHeader(_with_classes(card, amendments.classes), 1, network.tags | APPROXIMATE)
    with scratch_beside(folder / "maps" / entry.map) as scratch, staged(Path(entry.path), overwrite=False) as draft:
        voting = stage(progress, 0, 0.9)
        grid, tiles = fusion.vote(network, scratch, voting, amendments, pictures=True)
        with closing(Prediction(scratch / entry.map, header)) as prediction, _create_mosaic(draft, grid) as mosaic:
            for tile in tiles:
                prediction.put(tile.box, tile.classes, tile.confidence_percent, whole=True)
                mosaic.write(tile.picture.transpose(2, 0, 1), window=tile.box.ranges)
                progress(0.9 + 0.1 * tile.box.top / grid.height)
            mosaic.update_tags(**APPROXIMATE)
        (scratch / entry.map).replace(folder / "maps" / entry.map)
    return entry


def _with_classes(card: Card, classes: Classes) -> Card:
    """A project knows a class by the name that it first had."""
    listed = [
        CardClass(each.name if name_key(each.name) == key else key, each.colour, each.min_area_m2)
        for key, each in zip(classes.ids, classes.legend, strict=True)
    ]
    return structs.replace(card, classes=listed)


def _create_mosaic(path: Path, grid: Grid) -> AbstractContextManager[DatasetWriter]:
    placed = {"width": grid.width, "height": grid.height, "crs": grid.crs, "transform": grid.transform}
    layout = {"tiled": True, "blockxsize": TILE, "blockysize": TILE, "sparse_ok": True, "bigtiff": "if_safer"}
    packing = {"compress": "deflate", "zlevel": 1, "predictor": 2, "photometric": "rgb", "alpha": "yes"}
    return write_tiff(path, count=4, dtype="uint8", **placed, **layout, **packing)
