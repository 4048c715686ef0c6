"""The report: one HTML file that needs no other. It keeps to the tables and styles that Qt can print as well."""

from base64 import b64encode
from collections.abc import Sequence
from datetime import date
from importlib.metadata import version
from io import BytesIO

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from PIL import Image, ImageDraw

from ...resources import FOLDER
from ..analysis.result import Bar, Chart, Listing, Result
from ..analysis.settings import Cover
from .drawing import rgb
from .figure import MOST_NUMBERED_ZONES, map_figures

_MOST_COLUMNS = 11
# Of these tables, the first rows are enough. A table of classes is always whole.
_FIRST_ROWS = {"buildings": 20, "roads": 10, "bridges": 30, "changes": 10, "transitions": 12, "zones": 25}
_BAR_PX = (620, 28)


def render_report(results: Sequence[Result], cover: Cover) -> str:
    environment = Environment(
        loader=FileSystemLoader(FOLDER / "report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.globals |= {"figures": map_figures, "bar": _bar, "parts": _parts, "rows": _rows}
    environment.filters |= {"embedded": _embedded, "rgb": rgb}
    return environment.get_template("report.html").render(
        title=cover.title or (results[0].title if len(results) == 1 else "Analysis report"),
        cover=cover,
        sections=[(result, result.stale) for result in results],
        terms=list(dict.fromkeys(term for result in results for term in result.terms)),
        today=date.today().isoformat(),
        version=version("overflight"),
    )


def _rows(listing: Listing) -> range:
    first = _FIRST_ROWS.get(listing.name, len(listing))
    # To leave out only a few rows would save nothing.
    whole = len(listing) <= max(2 * first, MOST_NUMBERED_ZONES * (listing.name == "zones"))
    return range(len(listing) if whole else first)


def _parts(listing: Listing) -> list[list[str]]:
    """The shown columns, in as many tables as the page's width asks for. Each starts with the first column."""
    first, *others = (column for column in listing.shown if any(listing.text(column, row) for row in _rows(listing)))
    size = max(1, len(others)) if len(others) <= _MOST_COLUMNS else _MOST_COLUMNS - 3
    return [[first, *others[start : start + size]] for start in range(0, len(others), size)]


def _bar(bar: Bar, chart: Chart) -> Image.Image:
    longest = max(sum(length for length, _ in each.parts) + each.error for each in chart.bars)
    image, x, (width, height) = Image.new("RGB", _BAR_PX, "white"), 0.0, _BAR_PX
    pen, scale = ImageDraw.Draw(image), (width - 3) / (longest or 1)
    for length, colour in bar.parts:
        if length > 0:
            pen.rectangle((x, 0, x := x + length * scale, height), fill=colour)
    if bar.error:
        ends = max(x - bar.error * scale, 1), x + bar.error * scale
        pen.line([(end, height // 2) for end in ends], "#1d2229", 3)
        for end in ends:
            pen.line([(end, 6), (end, height - 7)], "#1d2229", 3)
    return image


def _embedded(image: Image.Image) -> str:
    """A picture of imagery is many times smaller as a JPEG; one of flat colours is sharper as a PNG."""
    kind, content = "png" if image.getcolors(1024) else "jpeg", BytesIO()
    image.save(content, kind, quality=88, subsampling=0, compress_level=3)
    return f"data:image/{kind};base64,{b64encode(content.getvalue()).decode()}"
