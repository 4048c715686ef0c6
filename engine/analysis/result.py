"""What every analysis gives: figures, tables that may be map layers, and what a report must say about them."""

import zlib
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
import rasterio
import shapely
from msgspec import Meta, Struct, field, structs
from numpy.typing import NDArray
from rasterio import Affine
from rasterio.crs import CRS

from ..errors import OverflightError
from ..imagery.grid import Grid
from ..imagery.raster_file import Side
from ..maps.legend import MOST_CLASSES, listed, name_key
from ..models.card import Colour
from ..storage.inputs import require_file
from ..storage.outputs import staged
from ..storage.servers import withheld
from ..storage.stored import (
    MOST_UNPACKED_BYTES,
    check_version,
    decode,
    inflate,
    most_unpacked,
    packed_too_tightly,
    read_bounded,
)
from ..vectors.wkb import read_shapes
from .stamps import Input, changed

RESULT_ENDING = ".ofresult"
NOT_OBSERVED = "not observed"
GREY = "#9aa0a8"
_FORMAT_VERSION = 1
# Reading this many shapes holds the GIL for a few milliseconds.
_SHAPES_AT_ONCE = 4000
# In any CRS's units.
_FARTHEST = 1e9

Columns = dict[str, NDArray[Any]]
# It names a worksheet and a layer.
_Name = Annotated[str, Meta(pattern=r"^[a-z][a-z_]*\Z", max_length=31)]


class Style(Struct, frozen=True):
    """Each row takes the colour of its value in ``column``. ``fill`` is the opacity of a polygon's inside."""

    column: str
    colours: dict[str, Colour]
    fill: Annotated[float, Meta(ge=0, le=1)] = 0.8
    outlined: bool = True


class Listing(Struct):
    """A table, and with ``shapes`` a map layer too. ``shown`` has the headings of the columns that people read.

    ``offset`` is how far shapes that were traced from a shifted map have moved with it.
    """

    name: _Name
    title: str
    columns: dict[str, np.ndarray]
    shown: dict[str, str]
    shapes: np.ndarray | None = None
    style: Style | None = None
    own_fields: list[str] = []
    offset: tuple[float, float] = (0, 0)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    @property
    def is_layer(self) -> bool:
        return self.shapes is not None

    @property
    def naming(self) -> str:
        """The column that people know a row by."""
        return next((column for column in self.shown if column in self.own_fields), next(iter(self.columns)))

    def rows(self) -> Iterator[tuple[Any, ...]]:
        for start in range(0, len(self), 4096):
            yield from zip(*(column[start : start + 4096].tolist() for column in self.columns.values()), strict=True)

    def text(self, column: str, row: int) -> str:
        """A cell as people read it. The ending of a column's name is its unit."""
        value = self.columns[column][row]
        if value is None or value != value:
            return ""
        if column in self.own_fields or not isinstance(value, float | np.integer):
            return str(value)
        if column.endswith("_ha") and value:
            largest = np.nanmax(self.columns[column][:100], initial=value)
            decimals = 0 if largest >= 10_000 else 2 if largest >= 0.5 else 4
        elif self.name == "summary":
            decimals = 2 * (self.columns["unit"][row] == "ha")
        else:
            decimals = 5 if column in ("longitude", "latitude") else int(column.endswith("_pct"))
        return f"<{10.0**-decimals:.{decimals}f}" if 0 < value < 10.0**-decimals / 2 else f"{value:,.{decimals}f}"

    def is_numeric(self, column: str) -> bool:
        return self.columns[column].dtype.kind in "iuf" and not (column in self.own_fields or column.endswith("_no"))


class Bar(Struct, frozen=True):
    """``parts`` are lengths with their colours, end to end. ``error`` is drawn to both sides of the bar's end."""

    label: str
    parts: list[tuple[float, Colour]]
    text: str
    error: float = 0


class Chart(Struct, frozen=True):
    title: str
    bars: list[Bar]
    key: dict[str, Colour] = {}


class Thumbnail(Struct, frozen=True):
    """The map, every ``step``-th pixel of it. ``transform`` is the map's own, with its shift."""

    size: tuple[Side, Side]
    transform: tuple[float, ...]
    crs: str | None
    step: Side
    classes: np.ndarray
    legend: Annotated[list[tuple[str, Colour]], Meta(min_length=1, max_length=MOST_CLASSES)]
    shift: tuple[float, float]

    @property
    def grid(self) -> Grid:
        return Grid(*self.size, Affine(*self.transform), CRS.from_wkt(self.crs) if self.crs else None)


class Result(Struct, kw_only=True):
    """``figures`` are for programs, and ``headlines`` the same for people. The first listing is the main one.

    ``caveats`` go wherever a figure goes. ``outdated`` is a reason for being stale that running again does not cure.
    """

    format_version: int = _FORMAT_VERSION
    kind: _Name
    title: str
    made: datetime = field(default_factory=lambda: datetime.now().astimezone().replace(microsecond=0))
    figures: dict[str, float] = {}
    headlines: dict[str, str] = {}
    listings: list[Listing] = []
    charts: list[Chart] = []
    thumbnail: Thumbnail
    method: str
    settings: dict[str, str]
    limits: list[str]
    caveats: list[str]
    terms: list[tuple[str, str]]
    inputs: list[Input]
    outdated: str = ""
    hiding: list[int] = []
    """The classes under which nothing was observed, as positions in the legend."""

    @property
    def stale(self) -> str:
        """Why the figures no longer hold, or nothing if they do."""
        return self.staleness(changed(self.inputs))

    def staleness(self, changed_roles: list[str]) -> str:
        if changed_roles and not self.outdated:
            return f"Stale: {' and '.join(changed_roles)} changed after these figures were worked out."
        return self.outdated

    def listing(self, name: str | None = None) -> Listing:
        found = next(
            (each for each in self.listings if name is None or each.name == name_key(name).replace(" ", "_")), None
        )
        if found is None:
            raise OverflightError(
                f"There is no table '{name}'; there are {listed([each.name for each in self.listings])}."
            )
        return found

    def table(self, name: str | None = None) -> list[dict[str, Any]]:
        """The rows of a table, by default of the main one."""
        listing = self.listing(name)
        return [dict(zip(listing.columns, row, strict=True)) for row in listing.rows()]

    def as_json(self) -> str:
        notes = {"stale": self.stale, "caveats": self.caveats, "settings": self.settings, "limits": self.limits}
        tables = {each.name: self.table(each.name) for each in self.listings}
        return msgspec.json.encode({"figures": self.figures, **notes, "tables": tables}, enc_hook=_packed).decode()

    def save(self, path: Path, *, overwrite: bool) -> None:
        with staged(path, overwrite=overwrite) as draft:
            draft.write_bytes(zlib.compress(msgspec.msgpack.encode(self, enc_hook=_packed), 1))


def load_result(path: Path) -> Result:
    require_file(path)
    try:
        packed = read_bounded(path, MOST_UNPACKED_BYTES, "a result")
        if (content := inflate(packed, most_unpacked(len(packed)))) is None:
            raise packed_too_tightly(path.name)
        check_version(content, _FORMAT_VERSION, path.name, packed=True)
        result = decode(content, Result, _unpacked, packed=True)
        if not (all(map(_is_whole, result.listings)) and result.listings and _is_sound(result.thumbnail)):
            raise ValueError("its parts do not fit together")
    except ValueError as error:
        raise OverflightError(f"{path.name} is not the saved result of an analysis, or is damaged.") from error
    result.inputs = [structs.replace(each, path=withheld(each.path)) for each in result.inputs]
    return result


def _is_whole(listing: Listing) -> bool:
    arrays = [*listing.columns.values(), *([] if listing.shapes is None else [listing.shapes])]
    named = {*listing.shown, *([listing.style.column] if listing.style else [])}
    return (
        bool(listing.columns)
        and all(array.ndim == 1 and array.shape == arrays[0].shape for array in arrays)
        and named <= listing.columns.keys()
        and (listing.shapes is None or bool(shapely.is_geometry(listing.shapes).all()))
    )


def _is_sound(thumbnail: Thumbnail) -> bool:
    classes, transform = thumbnail.classes, thumbnail.transform
    # Outside an Env, GDAL prints its complaints about a CRS.
    with rasterio.Env():
        return (
            (classes.ndim, classes.dtype.name) == (2, "uint8")
            and classes.size > 0
            and len(transform) in (6, 9)
            and all(abs(each) < _FARTHEST for each in (*transform, *thumbnail.shift))
            and abs(thumbnail.grid.transform.determinant) > _FARTHEST**-3
        )


def texts(values: Any) -> NDArray[np.object_]:
    return np.array(list(values), object)


def add_columns(columns: Columns, more: Mapping[str, NDArray[Any]], prefix: str = "") -> list[str]:
    """Returns the names that they got. A GeoPackage ignores letter case, and keeps two names for itself."""
    taken, names = {"fid", "geom", "caveat", *map(str.casefold, columns)}, []
    for name, values in more.items():
        while name.casefold() in taken:
            name = f"{prefix or 'class'}_{name}"
        taken.add(name.casefold())
        columns[name] = values
        names.append(name)
    return names


def _packed(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if value.dtype != object:
        return value.dtype.str, value.shape, value.tobytes()
    if len(value) and isinstance(value[0], shapely.Geometry):
        return "wkb", value.shape, shapely.to_wkb(value).tolist()
    return "values", value.shape, value.tolist()


def _unpacked(_: type, packed: Any) -> NDArray[Any]:
    kind, shape, content = packed
    if kind == "wkb":
        parts = (content[start : start + _SHAPES_AT_ONCE] for start in range(0, len(content), _SHAPES_AT_ONCE))
        return np.concatenate([read_shapes(part) for part in parts])
    if kind != "values":
        return np.frombuffer(content, kind).reshape(shape).copy()
    if not set(map(type, content)) <= {str, type(None)}:
        # Raises unless they are all numbers.
        np.array([+value for value in content if value is not None], np.int64)
    return texts(content)
