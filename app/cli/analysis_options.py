"""Options that the analyses share, and their reading."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from ...engine.analysis.settings import Groups, MapChoice, Names
from ...engine.vectors.options import LayerSource
from .options import comma_list

Map = Annotated[Path, Argument(metavar="MAP", help="A class map, or a project.")]
Outputs = Annotated[
    list[Path] | None,
    Option(
        "--output",
        "-o",
        help=".csv or .xlsx for tables; .gpkg, .shp, .geojson or .fgb for map layers; .html for a report; .ofresult to "
        "keep it for one. FILE:NAME picks one table. May repeat.",
    ),
]
Json = Annotated[bool, Option("--json", help="Print the figures and tables as JSON.")]
Shift = Annotated[
    str | None,
    Option(metavar="FILE|EAST,NORTH", help="Move the map: by a file of matching points, or by so many metres."),
]
Before = Annotated[Path | None, Option(metavar="MAP", help="The earlier class map or project.")]
BeforeImage = Annotated[str | None, Option(metavar="NAME", help="Which image, if the earlier map is a project.")]
BeforeShift = Annotated[str | None, Option(metavar="FILE|EAST,NORTH", help="Move the earlier map.")]
Zones = Annotated[Path | None, Option(metavar="FILE[:LAYER]", help="Parcels or districts to give figures for.")]
Buildings = Annotated[Path | None, Option(metavar="FILE[:LAYER]", help="Footprints. Default: those of the maps.")]
Where = Annotated[str, Option(metavar="FILTER", help="Only such features, as in 'highway = primary, secondary'.")]
Buffer = Annotated[float, Option(metavar="METRES", help="Grow each feature by this on all sides.", show_default=False)]
Grid = Annotated[float | None, Option(metavar="METRES", help="Square cells of this size as zones.")]
Group = Annotated[list[str] | None, Option(metavar="NAME=A,B", help="A group of classes. May repeat.")]
Canopy = Annotated[str | None, Option(metavar="A,B", help="The classes that hide the ground. Default: trees.")]
BuildingClasses = Annotated[str | None, Option(metavar="A,B", help="The classes that are buildings. Default: by name.")]


def map_choice(path: Path, image: str | None, shift: str | None) -> MapChoice:
    if shift is None or Path(shift).suffix[1:2].isalpha():
        return MapChoice(path, image, matching_points=Path(shift) if shift else None)
    try:
        east, north = map(float, shift.split(","))
    except ValueError as error:
        raise BadParameter("give a file, or metres east and north as in 2.5,-1", param_hint="--shift") from error
    return MapChoice(path, image, (east, north))


def earlier_map(path: Path | None, image: str | None, shift: str | None, later: Path) -> MapChoice | None:
    """An image alone is one of the same project."""
    if shift and not (path or image):
        raise BadParameter("there is no earlier map to move", param_hint="--before-shift")
    return map_choice(path or later, image, shift) if path or image else None


def layer(name: str, path: Path | None, where: str, buffer_m: float) -> LayerSource | None:
    if path is None and (where or buffer_m):
        raise BadParameter(f"a filter or a buffer needs --{name}")
    return LayerSource(path, None, where, buffer_m) if path else None


def groups(given: list[str] | None) -> Groups:
    parts = [each.partition("=") for each in given or ()]
    if not all(name and members for name, _, members in parts) or len({name for name, *_ in parts}) < len(parts):
        raise BadParameter("write each one once, as in sealed=building,road", param_hint="--group")
    return {name: comma_list(members) for name, _, members in parts}


def names(given: str | None) -> Names:
    return None if given is None else comma_list(given)
