"""Reads a table as people save it: any usual separator, decimal commas, empty rows, a title above the header."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from math import isfinite
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .errors import OverflightError
from .imagery.files import require_file
from .maps.legend import name_key
from .offline import local_vectors
from .tables import FORMULA_STARTS

RECORD_ENDINGS = (".csv", ".tsv", ".txt", ".xlsx")
_MOST_BYTES = 200 * 2**20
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
    require_file(path)
    if path.stat().st_size > _MOST_BYTES:
        raise OverflightError(f"{path.name} is larger than {_MOST_BYTES >> 20} MB, the limit for a table.")
    for rows in [_sheet_rows(path)] if path.suffix.lower() == ".xlsx" else _text_readings(path):
        filled = (row for row in rows if any(row[1]))
        for _, (_, cells) in zip(range(_MOST_TITLE_ROWS), filled, strict=False):
            keys = [name_key(cell) for cell in cells]
            if is_header(keys):
                return _records(path.name, keys, list(filled))
    raise OverflightError(f"{path.name} has no header row with {wanted}.")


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
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeError as error:
        raise OverflightError(f"{path.name} is not UTF-8 text; save it as “CSV UTF-8”.") from error

    def rows(separator: str) -> Iterator[Row]:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        try:
            yield from ((reader.line_num, [_cell(each) for each in cells]) for cells in reader)
        except csv.Error as error:
            raise OverflightError(f"{path.name}, line {reader.line_num}: a quotation mark is left open.") from error

    return [rows(separator) for separator in ",;\t|"]


def _sheet_rows(path: Path) -> Iterator[Row]:
    import pyogrio
    from pyogrio.errors import DataLayerError, DataSourceError

    try:
        with local_vectors(path):
            columns = pyogrio.raw.read(path.absolute(), layer=0, HEADERS="DISABLE", FIELD_TYPES="STRING")[3]
    except (DataLayerError, DataSourceError) as error:
        raise OverflightError(f"{path.name} is not a workbook, or is cut off or damaged.") from error
    return enumerate(([(cell or "").strip() for cell in cells] for cells in zip(*columns, strict=True)), 1)


def _cell(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    text = text.strip()
    return text[1:] if text.startswith("'") and text[1:].startswith(FORMULA_STARTS) else text
