"""The manual's example, run as it is printed."""

import re
from pathlib import Path

from toys import read_polygons


def test_the_example_in_the_manual(capsys):
    page = (Path(__file__).parents[2] / "docs" / "api.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert all(0.4 < float(score) < 1 for score in capsys.readouterr().out.split())
    assert set(read_polygons("buildings.geojson")["class"]) == {"building"}
