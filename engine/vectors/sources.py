"""The layers in a vector file, a geodatabase or a zip archive, and the names by which GDAL opens them."""

import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from ..errors import OverflightError
from ..storage.inputs import require_file
from ..storage.offline import local_vectors

LAYER_ENDINGS = (".gpkg", ".shp", ".geojson", ".geojsonl", ".fgb", ".kml", ".gml", ".gdb", ".sqlite", ".tab")


@dataclass(frozen=True)
class StoredLayer:
    """``dataset`` and ``name`` are for pyogrio; ``kind`` is the type that it declares for its shapes."""

    dataset: str
    name: str
    kind: str


def stored_layers(path: Path) -> dict[str, StoredLayer]:
    """Those with shapes. In an archive, layers of one name are told apart by their files."""
    import pyogrio

    with reading(path):
        found = [
            (member, StoredLayer(dataset, str(name), kind))
            for member, dataset in _datasets(path).items()
            for name, kind in pyogrio.list_layers(dataset)
            if kind
        ]
    counts = Counter(layer.name for _, layer in found)
    return {
        f"{member} {layer.name}".replace("/", " ") if counts[layer.name] > 1 else layer.name: layer
        for member, layer in found
    }


def gdal_name(path: Path) -> str:
    """For reading. pyogrio takes a path for a URL, and cuts it at "!" or ";", unless it starts with /vsi."""
    from pyogrio.util import vsi_path

    name = str(path.absolute())
    return name if vsi_path(name) == name else f"/vsisubfile/0,{name}"


@contextmanager
def reading(path: Path) -> Iterator[None]:
    from pyogrio.errors import DataLayerError, DataSourceError

    if not (path.suffix.lower() == ".gdb" and path.is_dir()):
        require_file(path)
    try:
        with local_vectors(path), warnings.catch_warnings(action="ignore"):
            yield
    except UnicodeError as error:
        raise OverflightError(
            f"The text in {path.name} is not in the encoding that it declares; save it again from QGIS as UTF-8."
        ) from error
    except (DataLayerError, DataSourceError, zipfile.BadZipFile) as error:
        if ".shx" in str(error):
            raise OverflightError(
                f"{path.name} lacks its .shx file; a Shapefile needs its .shp, .shx, .dbf and .prj together."
            ) from error
        raise OverflightError(f"{path.name} is not a vector file, or is cut off or damaged.") from error


def _datasets(path: Path) -> dict[str, str]:
    """By their places in the archive, if the file is one."""
    if path.suffix.lower() not in (".zip", ".kmz"):
        return {"": gdal_name(path)}
    with zipfile.ZipFile(path) as archive:
        names = [PurePosixPath(name.replace("\\", "/")) for name in archive.namelist()]
    # A geodatabase is a folder. macOS adds a hidden twin of each file.
    members = (name.parent if name.parent.suffix.lower() == ".gdb" else name for name in names)
    usable = {str(each) for each in members if each.suffix.lower() in LAYER_ENDINGS and not each.name.startswith(".")}
    return {member: f"/vsizip/{path.absolute()}/{member}".removesuffix("/") for member in sorted(usable) or [""]}
