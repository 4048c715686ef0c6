"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from ...engine.vectors.options import PolygonOptions

Outputs = Annotated[
    list[Path],
    Option(
        "--output",
        "-o",
        help=".tif for a class map; .gpkg, .shp, .geojson or .fgb for polygons; .csv or .xlsx for a table of areas; "
        ".html for a report. May repeat.",
    ),
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace outputs that exist.")]
Model = Annotated[str, Option(metavar="NAME|FILE", help="A bundled model, .ofmodel or .onnx.")]
Device = Annotated[Literal["auto", "cpu", "cuda"], Option(help="Where the network runs.", case_sensitive=False)]
Aoi = Annotated[Path | None, Option(metavar="FILE", help="Polygons outside which nothing counts.")]
Image = Annotated[str | None, Option(metavar="NAME", help="Which image, if MAP is a project with several.")]
Field = Annotated[str | None, Option(metavar="NAME", help="The polygons' field that holds the class.")]
ClassName = Annotated[str | None, Option("--class", metavar="NAME", help="The one class that all polygons show.")]
LegendFile = Annotated[Path | None, Option(metavar="FILE", help="JSON naming the truth's values or colours.")]
Simplify = Annotated[
    float | None, Option(metavar="METRES", min=0, help="How far outlines may move. Default: enough to remove stairs.")
]
MinArea = Annotated[
    float | None, Option(metavar="M2", min=0, help="Smaller regions join a neighbour. Default: the model's, per class.")
]
Classes = Annotated[str | None, Option(metavar="A,B", help="Write polygons of these classes only.")]
Square = Annotated[str | None, Option(metavar="CLASS", help="Add a GeoPackage layer of this class with right angles.")]


def comma_list(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def polygon_options(
    simplify: float | None, min_area: float | None, classes: str | None, square: str | None
) -> PolygonOptions:
    return PolygonOptions(simplify, min_area, comma_list(classes) if classes else None, square)
