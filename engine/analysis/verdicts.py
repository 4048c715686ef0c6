"""What the analyst decided about a zone or a building. It is tied to the place, so it outlives a new run."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import shapely
from msgspec import Struct
from numpy.typing import NDArray

from ..errors import OverflightError
from ..maps.legend import listed, name_key
from ..storage.records import Records, read_records
from ..vectors.ground import Ground, moved
from ..vectors.layer import as_text
from .result import Listing

# An outline that has grown or shrunk by more than this is another object.
_MOST_AREA_RATIO = 2.0


class Verdict(Struct, frozen=True, array_like=True):
    """A point inside the shape, and its area, in the units of the map's CRS. An empty ``value`` takes one back."""

    x: float
    y: float
    area: float
    value: str

    @classmethod
    def of(cls, listing: Listing, row: int, value: str) -> "Verdict":
        assert listing.shapes is not None
        shape = listing.shapes[row]
        point = shape.point_on_surface()
        return cls(point.x - listing.offset[0], point.y - listing.offset[1], shape.area, value)


def enter_verdicts(listing: Listing, column: str, verdicts: Sequence[Verdict]) -> None:
    """Later ones count. One that fits no row is kept for a run in which it does."""
    if not verdicts or listing.shapes is None:
        return
    points = moved(shapely.points([(each.x, each.y) for each in verdicts]), listing.offset)
    rows, found = shapely.STRtree(points).query(listing.shapes, "intersects")
    misfit = np.abs(np.log(shapely.area(listing.shapes[rows]) / np.array([each.area for each in verdicts])[found]))
    best = {found[at]: rows[at] for at in np.argsort(-misfit) if misfit[at] <= np.log(_MOST_AREA_RATIO)}
    for index in sorted(best):
        listing.columns[column][best[index]] = verdicts[index].value or None


def enter_table(
    listing: Listing, column: str, path: Path, names: Sequence[str], ground: Ground, choices: Sequence[str] = ()
) -> None:
    """The table's column with one of these ``names``. Its rows are found by an own field, by place or by number."""
    number = next(iter(listing.columns))
    fields = [name for name in listing.own_fields if _keys(listing.columns[name])]
    place = [name for name in listing.columns if name in ("longitude", "latitude")]

    def usable(keys: Collection[str]) -> bool:
        return any(name in keys for name in names) and any(name_key(name) in keys for name in (*fields, *place, number))

    wanted = f"{names[-1].replace(' ', '_')}, and one of {listed([*fields, number])} to tell the rows apart"
    records = read_records(path, usable, wanted)
    values = records.columns[records.first(names) or names[0]]
    key = next((name for name in fields if name_key(name) in records.columns), number)
    if key == number and place and all(name in records.columns for name in place):
        rows, sought = _rows_by_place(listing, records, ground), "place"
    elif name_key(key) in records.columns:
        known = _keys(listing.columns[key])
        rows, sought = [known.get(_key(text)) for text in records.columns[name_key(key)]], key
    else:
        raise OverflightError(f"{path.name} has no header row with {wanted}.")
    spellings, entered = {name_key(choice): choice for choice in choices}, dict[int, str]()
    for at, (row, value) in enumerate(zip(rows, values, strict=True)):
        if not value:
            continue
        if row is None:
            raise records.error(at, f"none of the {listing.name} of this analysis has this {sought}")
        if choices and name_key(value) not in spellings:
            raise records.error(at, f"'{value}' is none of {listed(choices)}")
        value = spellings.get(name_key(value), value)
        if entered.setdefault(row, value) != value:
            raise records.error(at, f"an earlier line says '{entered[row]}' about the same one")
        listing.columns[column][row] = value


def _key(text: str) -> str:
    """A spreadsheet drops the zeros in front of a number."""
    return text.lstrip("0") or "0" if text.isdecimal() else normalize("NFKC", text).casefold()


def _keys(column: NDArray[Any]) -> dict[str, int]:
    """The row of each value, or nothing if the values do not tell the rows apart."""
    if column.dtype.kind == "f" and (column != np.round(column)).any():
        return {}
    keys = {_key(as_text(value)): row for row, value in enumerate(column.tolist())}
    return keys if len(keys) == len(column) and "" not in keys else {}


def _rows_by_place(listing: Listing, records: Records, ground: Ground) -> list[int | None]:
    points = shapely.points(*ground.from_degrees(records.numbers("longitude"), records.numbers("latitude")))
    found = dict(shapely.STRtree(listing.shapes).query(points, "intersects").T.tolist())
    return [found.get(at) for at in range(len(points))]
