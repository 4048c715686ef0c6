import csv

import numpy as np
import openpyxl
import pytest

from overflight.engine.errors import OverflightError
from overflight.engine.storage.tables import write_table

NAMES = ["=1+1", "{=1+1}", "@SUM(A1)", "<script>", "<r><t>x</r>", "http://example.org", "007", "Ñandú 洪水"]


def test_a_workbook_keeps_text_as_text_and_numbers_as_numbers(tmp_path):
    rows = ([name, np.float32(-1.5), np.int64(3), float("nan")] for name in NAMES)
    write_table(tmp_path / "a.xlsx", ["=name", "x", "n", "gap"], rows, overwrite=False)
    cells = list(openpyxl.load_workbook(tmp_path / "a.xlsx").active.iter_rows())
    assert [(row[0].value, row[0].data_type) for row in cells] == [(name, "s") for name in ["=name", *NAMES]]
    assert [cell.value for cell in cells[1][1:]] == [-1.5, 3, None]
    assert [file.name for file in tmp_path.iterdir()] == ["a.xlsx"]


def test_a_csv_file_holds_no_formula(tmp_path):
    write_table(tmp_path / "a.csv", ["name", "x"], [["=1+1", -1.5], ["洪水", None]], overwrite=False)
    rows = list(csv.reader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines()))
    assert rows == [["name", "x"], ["'=1+1", "-1.5"], ["洪水", ""]]


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx"])
def test_a_table_that_fails_half_way_leaves_nothing(tmp_path, name):
    def rows():
        yield [1]
        raise OverflightError("Stopped.")

    with pytest.raises(OverflightError):
        write_table(tmp_path / name, ["n"], rows(), overwrite=False)
    assert not list(tmp_path.iterdir())
