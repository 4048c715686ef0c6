"""A model's map inside a project. Each block is committed as it is finished, so a run can stop anywhere and go on."""

import zlib
from collections import OrderedDict
from dataclasses import astuple
from pathlib import Path
from threading import Lock
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from ..box import Box
from ..errors import OverflightError
from ..imagery.raster_file import MOST_SIDE_PX
from ..models.card import Card
from ..storage.stored import decode, inflate
from .database import Database
from .legend import NO_DATA

Plane = Literal["classes", "confidence"]

_SCHEMA = """
CREATE TABLE IF NOT EXISTS header (only INTEGER PRIMARY KEY CHECK (only = 0), json TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS blocks (
    "left" INTEGER, top INTEGER, "right" INTEGER, bottom INTEGER, whole INTEGER NOT NULL,
    classes_thinned BLOB NOT NULL, confidence_thinned BLOB NOT NULL, classes BLOB NOT NULL, confidence BLOB NOT NULL,
    PRIMARY KEY ("left", top))"""
_THINNING = 8
_MOST_CACHED_BYTES = 160 * 2**20
_MOST_BLOCK_PIXELS = 2**27

_Edge = Annotated[int, Meta(ge=0, le=MOST_SIDE_PX)]
# Tags go into exported maps, where a key in lower case would be taken for an option, and these two are written anew.
_TagName = Annotated[str, Meta(pattern=r"^(?!CLASS_NAMES$|MIN_AREA_M2$)[A-Z][A-Z0-9_]*\Z")]


class MapHeader(Struct, frozen=True):
    """``factor`` is the map's pixel in image pixels."""

    card: Card
    factor: Annotated[int, Meta(ge=1, le=2**31)]
    tags: dict[_TagName, str]


class Prediction:
    """Threads may read while one writes. Give ``header`` to make a new one."""

    def __init__(self, path: Path, header: MapHeader | None = None) -> None:
        if header is None and not path.is_file():
            raise OverflightError(f"The project's map {path.name} is missing; segment the image again.")
        self.path = path
        self._database = Database(path, _SCHEMA, durable=False)
        with self._database.transaction() as connection:
            if header:
                connection.execute("REPLACE INTO header VALUES (0, ?)", (msgspec.json.encode(header).decode(),))
            stated = connection.execute("SELECT json FROM header").fetchone()
            rows = connection.execute('SELECT "left", top, "right", bottom, whole FROM blocks').fetchall()
        try:
            self.header = decode(stated[0] if stated else "", MapHeader)
            rows = msgspec.convert(rows, list[tuple[_Edge, _Edge, _Edge, _Edge, int]])
            self._blocks = {Box(*row[:4]): bool(row[4]) for row in rows}
            if any(box.empty or box.width * box.height > _MOST_BLOCK_PIXELS for box in self._blocks):
                raise ValueError("a block has no size that a model gives")
        except ValueError as error:
            self._database.close()
            raise self._damaged() from error
        self._cache: OrderedDict[tuple[Box, str], NDArray[np.uint8]] = OrderedDict()
        self._cached_bytes = 0
        self._lock = Lock()

    @property
    def boxes(self) -> list[Box]:
        return list(self._blocks)

    def has_whole(self, box: Box) -> bool:
        """Whether this block is done, and not just the part of it that lay in a drawn area."""
        return self._blocks.get(box, False)

    def put(self, box: Box, classes: NDArray[np.uint8], confidence: NDArray[np.uint8], *, whole: bool) -> None:
        if box in self._blocks:
            new = classes != NO_DATA
            classes = np.where(new, classes, self._plane(box, "classes"))
            confidence = np.where(new, confidence, self._plane(box, "confidence"))
        planes = [classes[::_THINNING, ::_THINNING], confidence[::_THINNING, ::_THINNING], classes, confidence]
        packed = [zlib.compress(plane.tobytes(), 1) for plane in planes]
        with self._lock, self._database.transaction() as connection:
            connection.execute(
                "REPLACE INTO blocks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", (*astuple(box), whole, *packed)
            )
            self._blocks[box] = whole
            for key in [key for key in self._cache if key[0] == box]:
                self._cached_bytes -= self._cache.pop(key).nbytes

    def sample(self, columns: NDArray[np.intp], rows: NDArray[np.intp], plane: Plane) -> NDArray[np.uint8]:
        """The values where these rising columns and rows of the map cross; 255 where nothing is mapped."""
        result = np.full((len(rows), len(columns)), NO_DATA, np.uint8)
        sparse = len(columns) > 1 and columns[1] - columns[0] >= _THINNING
        step, name = (_THINNING, f"{plane}_thinned") if sparse else (1, plane)
        first_column, last_column, first_row, last_row = map(int, (columns[0], columns[-1], rows[0], rows[-1]))
        for box in self.boxes:
            if box.left <= last_column and box.right > first_column and box.top <= last_row and box.bottom > first_row:
                across = slice(*np.searchsorted(columns, (box.left, box.right)))
                down = slice(*np.searchsorted(rows, (box.top, box.bottom)))
                picked = self._plane(box, name).take((rows[down] - box.top) // step, 0)
                result[down, across] = picked.take((columns[across] - box.left) // step, 1)
        return result

    def close(self) -> None:
        self._database.close()

    def _damaged(self) -> OverflightError:
        return OverflightError(f"{self.path} is damaged; delete it and segment the image again.")

    def _plane(self, box: Box, name: str) -> NDArray[np.uint8]:
        with self._lock:
            if (box, name) not in self._cache:
                with self._database.transaction() as connection:
                    query = f'SELECT {name} FROM blocks WHERE "left" = ? AND top = ?'
                    (packed,) = connection.execute(query, (box.left, box.top)).fetchone()
                height, width = (-(-side // _THINNING) if name.endswith("thinned") else side for side in box.shape)
                try:
                    plane = np.frombuffer(inflate(packed, height * width) or b"", np.uint8).reshape(height, width)
                except ValueError as error:
                    raise self._damaged() from error
                self._cache[box, name] = plane
                self._cached_bytes += self._cache[box, name].nbytes
            self._cache.move_to_end((box, name))
            while self._cached_bytes > _MOST_CACHED_BYTES and len(self._cache) > 1:
                self._cached_bytes -= self._cache.popitem(last=False)[1].nbytes
            return self._cache[box, name]
