"""Reads a table as people save it: any usual separator, decimal commas, empty rows, a title above the header."""

import csv
import re
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import isfinite
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..errors import OverflightError
from ..maps.legend import name_key
from ..vectors.sources import gdal_name
from .inputs import read_text, require_size
from .offline import local_vectors
from .tables import FORMULA_STARTS

RECORD_ENDINGS = (".csv", ".tsv", ".txt", ".xlsx")
_MOST_MB = 200
_MOST_COLUMNS = 2_000
_MOST_CELLS = 20_000_000
_MOST_LINE_CHARACTERS = 2**20
_MOST_TITLE_ROWS = 50

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Records:
    """``columns`` are keyed by ``name_key``. ``places`` says where each row stands, as in "line 7"."""

    name: str
    columns: dict[str, list[str]]
    places: list[str]

    def first(self, names: Iterable[str]) -> str | None:
        return next((name for name in names if name in self.columns), None)

    def numbers(self, column: str) -> NDArray[np.float64]:
        values = [as_number(text) for text in self.columns[column]]
        if None in values:
            row = values.index(None)
            raise self.error(row, f"{column} is '{self.columns[column][row]}', which is not a number")
        return np.array(values, float)

    def error(self, row: int, problem: str) -> OverflightError:
        return OverflightError(f"{self.name}, {self.places[row]}: {' '.join(problem.split())}.")


def as_number(text: str) -> float | None:
    """A comma or a point is the decimal mark, unless it repeats or the other one follows it."""
    text = re.sub(r"(?<=\d)[\s'’](?=\d{3})", "", text.strip()).replace("−", "-")
    if grouped := re.fullmatch(r"[-+]?\d{1,3}([.,])\d{3}(?:\1\d{3})*(?:\1\d{3}|(?!\1)[.,]\d+)", text):
        text = text.replace(grouped[1], "")
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return None
    return number if isfinite(number) else None


def read_records(path: Path, is_header: Callable[[Collection[str]], object], wanted: str) -> Records:
    """The header is the first row whose keys ``is_header`` accepts. ``wanted`` names its columns for a message."""
    for rows in [_sheet_rows(path)] if path.suffix.lower() == ".xlsx" else _text_readings(path):
        filled = (row for row in rows if any(row[1]))
        for _, (_, cells) in zip(range(_MOST_TITLE_ROWS), filled, strict=False):
            keys = [name_key(cell) for cell in cells]
            if is_header(keys):
                return _records(path.name, keys, _within_limits(path.name, len(keys), filled))
    raise OverflightError(f"{path.name} has no header row with {wanted}.")


def _within_limits(name: str, columns: int, rows: Iterable[Row]) -> list[Row]:
    kept, cells = [], 0
    for row in rows:
        kept.append(row)
        # A row costs about as much memory as ten cells do.
        cells += max(columns, len(row[1]), 10)
        if cells > _MOST_CELLS or columns > _MOST_COLUMNS:
            raise _too_large(name)
    return kept


def _too_large(name: str) -> OverflightError:
    return OverflightError(
        f"{name} is over the limit for a table: {_MOST_COLUMNS:,} columns, {_MOST_CELLS // 10:,} rows, "
        f"{_MOST_CELLS:,} cells and {_MOST_MB} MB unpacked."
    )


def _records(name: str, keys: Sequence[str], rows: list[Row]) -> Records:
    if twice := next((key for key in keys if key and keys.count(key) > 1), None):
        raise OverflightError(f"{name} has two columns called {twice}.")
    rows = [row for row in rows if [name_key(cell) for cell in row[1]] != keys]
    columns = {key: [cells[at] if at < len(cells) else "" for _, cells in rows] for at, key in enumerate(keys) if key}
    records = Records(name, columns, [f"line {line}" for line, _ in rows])
    for row, (_, cells) in enumerate(rows):
        if any(cells[len(keys) :]):
            raise records.error(row, "there are more cells than the header has; put a cell with a comma in quotes")
    if not rows:
        raise OverflightError(f"{name} has no rows below its header.")
    return records


def _text_readings(path: Path) -> list[Iterator[Row]]:
    """One for each separator. The right one is that which finds the header."""
    text = read_text(path, _MOST_MB, "a table")

    def lines() -> Iterator[str]:
        for number, line in enumerate(re.finditer(r".*\n|.+", text)):
            if number > _MOST_CELLS // 10 or line.end() - line.start() > _MOST_LINE_CHARACTERS:
                raise _too_large(path.name)
            yield line[0]

    def rows(separator: str) -> Iterator[Row]:
        reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
        try:
            yield from ((reader.line_num, [_cell(each) for each in cells]) for cells in reader)
        except csv.Error as error:
            raise OverflightError(f"{path.name}, line {reader.line_num}: a quotation mark is left open.") from error

    return [rows(separator) for separator in ",;\t|"]


def _sheet_rows(path: Path) -> Iterator[Row]:
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    require_size(path, _MOST_MB, "a table")
    try:
        with zipfile.ZipFile(path) as book:
            if sum(part.file_size for part in book.infolist()) > _MOST_MB * 2**20:
                raise _too_large(path.name)
        with local_vectors(path):
            columns = pyogrio.raw.read(gdal_name(path), layer=0, HEADERS="DISABLE", FIELD_TYPES="STRING")[3]
    except (DataLayerError, DataSourceError, zipfile.BadZipFile) as error:
        raise OverflightError(f"{path.name} is not a workbook, or is cut off or damaged.") from error
    return enumerate(([(cell or "").strip() for cell in cells] for cells in zip(*columns, strict=True)), 1)


def _cell(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    text = text.strip()
    return text[1:] if text.startswith("'") and text[1:].startswith(FORMULA_STARTS) else text
