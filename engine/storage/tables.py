"""Tables as CSV or XLSX. Rows stream to the file, and a name such as ``=1+1`` stays text."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from math import isfinite
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from ..errors import OverflightError
from .outputs import staged

TABLE_ENDINGS = (".csv", ".xlsx")
_SHEET_ROWS, _SHEET_COLUMNS = 1_048_576, 16_384
FORMULA_STARTS = ("=", "+", "-", "@")

Cell = str | int | float | bool | None
"""``None`` and NaN are written as an empty cell. numpy's scalars serve too."""


@dataclass(frozen=True)
class Table:
    title: str
    """Chosen by the program, not the user: it names the worksheet."""
    columns: Sequence[str]
    rows: Iterable[Sequence[Cell]]


def is_table(path: Path) -> bool:
    return path.suffix.lower() in TABLE_ENDINGS


def write_table(
    path: Path, columns: Sequence[str], rows: Iterable[Sequence[Cell]], *, overwrite: bool, title: str = "Table"
) -> None:
    """The ending of ``path`` picks the format. ``rows`` is read once, a row at a time."""
    write_tables(path, [Table(title, columns, rows)], overwrite=overwrite)


def write_tables(path: Path, tables: Sequence[Table], *, overwrite: bool) -> None:
    """A workbook gets a sheet for each table. A CSV file can hold only the first."""
    if not is_table(path):
        raise OverflightError(f"The ending of {path.name} picks no table format; use .csv or .xlsx.")
    with staged(path, overwrite=overwrite) as draft:
        if path.suffix.lower() == ".csv":
            _write_csv(draft, tables[0])
        else:
            _write_workbook(draft, tables)


def _plain(cell: Any) -> Cell:
    cell = cell.item() if isinstance(cell, np.generic) else cell
    return None if isinstance(cell, float) and not isfinite(cell) else cell


def _defused(cell: Cell) -> Cell:
    """A spreadsheet runs a CSV cell that starts like a formula, quoted or not, unless an apostrophe comes first."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_STARTS) else cell


def _write_csv(path: Path, table: Table) -> None:
    # Excel takes a file without the byte order mark to be in the system's code page.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        rows = chain([table.columns], table.rows)
        csv.writer(file).writerows([_defused(_plain(cell)) for cell in row] for row in rows)


def _write_workbook(path: Path, tables: Sequence[Table]) -> None:
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    try:
        with (
            TemporaryDirectory(dir=path.parent, ignore_cleanup_errors=True) as spill,
            Workbook(path, {"constant_memory": True, "tmpdir": spill}) as book,
        ):
            for table in tables:
                _write_sheet(book, table)
    except FileCreateError as error:
        raise error.args[0] from error


def _write_sheet(book: Any, table: Table) -> None:
    sheet = book.add_worksheet(table.title)
    sheet.freeze_panes(1, 0)
    heading = book.add_format({"bold": True, "bottom": 1})
    for column, name in enumerate(table.columns[:_SHEET_COLUMNS]):
        sheet.set_column(column, column, min(max(len(name) + 3, 12), 40))
    for row, cells in enumerate(chain([table.columns], table.rows)):
        if row >= _SHEET_ROWS or len(cells) > _SHEET_COLUMNS:
            raise OverflightError("The table is larger than a worksheet can be; write a .csv.")
        style = [] if row else [heading]
        for column, cell in enumerate(map(_plain, cells)):
            if isinstance(cell, bool):
                sheet.write_boolean(row, column, cell)
            elif isinstance(cell, int | float):
                sheet.write_number(row, column, cell)
            elif isinstance(cell, str) and cell.startswith("<r>"):
                # XlsxWriter takes such a string for ready-made markup. As two runs of text, it is escaped.
                sheet.write_rich_string(row, column, cell[0], book.formats[0], cell[1:], *style)
            elif cell is not None:
                sheet.write_string(row, column, str(cell), *style)
