"""``overflight analyze``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, BadParameter, Exit, Option

from ...engine.analysis.settings import (
    AccuracySettings,
    AreaSettings,
    ChangeSettings,
    Cover,
    DamageSettings,
    FloodSettings,
    MapChoice,
    SampleSettings,
    Settings,
    Zoning,
)
from . import analysis_options as given
from .options import Image, Overwrite
from .terminal import echo, say, show_table, stages

if TYPE_CHECKING:
    from ...engine.analysis.result import Result

app = typer.Typer(help="Figures from a map: areas, change, flood impact, damage, accuracy.", rich_markup_mode=None)
_MOST_ROWS = 15
Results = Annotated[list[Path], Argument(metavar="RESULT...", help=".ofresult files, or a project with analyses.")]


@app.command()
def areas(
    class_map: given.Map,
    outputs: given.Outputs = None,
    zones: given.Zones = None,
    zones_where: given.Where = "",
    zones_buffer: given.Buffer = 0,
    grid: given.Grid = None,
    group: given.Group = None,
    rules: Annotated[Path | None, Option(metavar="FILE", help="A table with the columns land_use and when.")] = None,
    overrides: Annotated[Path | None, Option(metavar="FILE", help="A table of zones and their land use.")] = None,
    min_area: Annotated[float | None, Option(metavar="M2", help="The smallest object. Default: the model's.")] = None,
    shift: given.Shift = None,
    image: Image = None,
    as_json: given.Json = False,
    overwrite: Overwrite = False,
) -> None:
    """Area, share and objects per class, overall or per zone, and land use by rules."""
    zoning = Zoning(given.layer("zones", zones, zones_where, zones_buffer), grid)
    settings = AreaSettings(zoning, given.groups(group), [], rules, overrides, min_area)
    _run(given.map_choice(class_map, image, shift), settings, outputs, as_json, overwrite)


@app.command()
def change(
    before: Annotated[Path, Argument(metavar="BEFORE", help="The earlier class map or project.")],
    after: Annotated[Path, Argument(metavar="AFTER", help="The later one.")],
    outputs: given.Outputs = None,
    tolerance: Annotated[float, Option(metavar="METRES", help="How far the two maps may lie apart.")] = (
        ChangeSettings.tolerance_m
    ),
    min_area: Annotated[float, Option(metavar="M2", help="The smallest change polygon.")] = ChangeSettings.min_area_m2,
    group: given.Group = None,
    zones: given.Zones = None,
    zones_where: given.Where = "",
    zones_buffer: given.Buffer = 0,
    grid: given.Grid = None,
    shift: given.Shift = None,
    before_shift: given.BeforeShift = None,
    image: Image = None,
    before_image: given.BeforeImage = None,
    as_json: given.Json = False,
    overwrite: Overwrite = False,
) -> None:
    """What changed between two dates: a from-to matrix and change polygons."""
    zoning = Zoning(given.layer("zones", zones, zones_where, zones_buffer), grid)
    earlier = given.map_choice(before, before_image, before_shift)
    settings = ChangeSettings(earlier, zoning, given.groups(group), tolerance, min_area)
    _run(given.map_choice(after, image, shift), settings, outputs, as_json, overwrite)


@app.command()
def flood(
    class_map: given.Map,
    outputs: given.Outputs = None,
    before: given.Before = None,
    water: Annotated[Path | None, Option(metavar="FILE[:LAYER]", help="Normal water: rivers and lakes.")] = None,
    water_where: given.Where = "",
    water_buffer: given.Buffer = 0,
    buildings: given.Buildings = None,
    buildings_where: given.Where = "",
    buildings_buffer: given.Buffer = 0,
    roads: Annotated[Path | None, Option(metavar="FILE[:LAYER]", help="Roads. Default: those of the maps.")] = None,
    roads_where: given.Where = "",
    roads_buffer: given.Buffer = 0,
    zones: given.Zones = None,
    zones_where: given.Where = "",
    zones_buffer: given.Buffer = 0,
    grid: given.Grid = None,
    wet: Annotated[str | None, Option(metavar="A,B", help="The wet classes. Default: water and flooded ones.")] = None,
    canopy: given.Canopy = None,
    building_classes: given.BuildingClasses = None,
    road_classes: Annotated[str | None, Option(metavar="A,B", help="The classes that are roads.")] = None,
    ring: Annotated[float, Option(metavar="METRES", help="The ring around each building.")] = FloodSettings.ring_m,
    wet_share: Annotated[float, Option(metavar="PERCENT", help="So much water in its ring affects a building.")] = (
        FloodSettings.wet_percent
    ),
    shift: given.Shift = None,
    before_shift: given.BeforeShift = None,
    image: Image = None,
    before_image: given.BeforeImage = None,
    as_json: given.Json = False,
    overwrite: Overwrite = False,
) -> None:
    """Flooded ground, and the buildings and roads that it reaches."""
    settings = FloodSettings(
        before=given.earlier_map(before, before_image, before_shift, class_map),
        normal_water=given.layer("water", water, water_where, water_buffer),
        buildings=given.layer("buildings", buildings, buildings_where, buildings_buffer),
        roads=given.layer("roads", roads, roads_where, roads_buffer),
        zoning=Zoning(given.layer("zones", zones, zones_where, zones_buffer), grid),
        wet=given.names(wet),
        canopy=given.names(canopy),
        building_classes=given.names(building_classes),
        road_classes=given.names(road_classes),
        ring_m=ring,
        wet_percent=wet_share,
    )
    _run(given.map_choice(class_map, image, shift), settings, outputs, as_json, overwrite)


@app.command()
def damage(
    class_map: given.Map,
    outputs: given.Outputs = None,
    before: given.Before = None,
    buildings: given.Buildings = None,
    buildings_where: given.Where = "",
    buildings_buffer: given.Buffer = 0,
    grades: Annotated[Path | None, Option(metavar="FILE", help="The table of buildings, with your grades.")] = None,
    canopy: given.Canopy = None,
    building_classes: given.BuildingClasses = None,
    shift: given.Shift = None,
    before_shift: given.BeforeShift = None,
    image: Image = None,
    before_image: given.BeforeImage = None,
    as_json: given.Json = False,
    overwrite: Overwrite = False,
) -> None:
    """Screen for damage: rank buildings by how much of each is no longer seen."""
    settings = DamageSettings(
        given.earlier_map(before, before_image, before_shift, class_map),
        given.layer("buildings", buildings, buildings_where, buildings_buffer),
        given.names(canopy),
        given.names(building_classes),
        grades,
    )
    _run(given.map_choice(class_map, image, shift), settings, outputs, as_json, overwrite)


@app.command()
def sample(
    class_map: given.Map,
    outputs: Annotated[list[Path], Option("--output", "-o", help="The points, as .csv, .xlsx or .gpkg. May repeat.")],
    target_error: Annotated[float, Option(metavar="FRACTION", help="The overall accuracy's standard error.")] = (
        SampleSettings.target_error
    ),
    expect: Annotated[
        list[str] | None, Option(metavar="[CLASS=]FRACTION", help="The user's accuracy that you foresee. Default: 0.8.")
    ] = None,
    per_class: Annotated[
        int, Option(metavar="N", help="The fewest points for a class.")
    ] = SampleSettings.least_per_class,
    seed: Annotated[int, Option(metavar="N", help="The same seed draws the same points.")] = SampleSettings.seed,
    shift: given.Shift = None,
    image: Image = None,
    overwrite: Overwrite = False,
) -> None:
    """Draw the points to label for an accuracy statement."""
    try:
        expected = {name: float(value) for name, _, value in (each.rpartition("=") for each in expect or ())}
    except ValueError as error:
        raise BadParameter("write it as 0.8 or tree=0.9", param_hint="--expect") from error
    settings = SampleSettings(target_error, expected.pop("", SampleSettings.expected), expected, per_class, seed)
    _run(given.map_choice(class_map, image, shift), settings, outputs, False, overwrite)


@app.command()
def accuracy(
    class_map: given.Map,
    points: Annotated[
        Path | None, Argument(metavar="[POINTS]", help="Labelled points: a table or a layer. Default: the project's.")
    ] = None,
    outputs: given.Outputs = None,
    points_where: given.Where = "",
    field: Annotated[str | None, Option(metavar="NAME", help="The column of true classes. Default: reference.")] = None,
    crs: Annotated[str | None, Option("--crs", metavar="CRS", help="Of a table's x and y. Default: the map's.")] = None,
    shift: given.Shift = None,
    image: Image = None,
    as_json: given.Json = False,
    overwrite: Overwrite = False,
) -> None:
    """Error-adjusted areas and accuracies with 95% intervals, from labelled points."""
    if points is None and class_map.is_file() and class_map.suffix.lower() != ".json":
        raise BadParameter("give labelled points; 'overflight analyze sample' draws them", param_hint="POINTS")
    settings = AccuracySettings(given.layer("points", points, points_where, 0), field, crs)
    _run(given.map_choice(class_map, image, shift), settings, outputs, as_json, overwrite)


@app.command()
def report(
    results: Results,
    output: Annotated[Path, Option("--output", "-o", help="The .html file to write.")],
    title: Annotated[str, Option(metavar="TEXT", help="The report's title.")] = "",
    author: Annotated[str, Option(metavar="NAME", help="Who signs it.")] = "",
    note: Annotated[list[str] | None, Option(metavar="TEXT", help="A paragraph, such as a credit. May repeat.")] = None,
    image: Image = None,
    overwrite: Overwrite = False,
) -> None:
    """One report from several results. A stale one is marked as such."""
    from ...engine.analysis import running

    for result in running.report(results, output, Cover(title, author, note or []), image=image, overwrite=overwrite):
        if stale := result.stale:
            say(f"{result.title}. {stale}")
    echo(f"Wrote {output}")


@app.command()
def status(results: Results, image: Image = None) -> None:
    """Say whether results still match their inputs. The exit status is 1 if one is stale."""
    from ...engine.analysis.running import gather

    found = [(result.title, result.stale) for result in gather(results, image)]
    for title, stale in found:
        echo(f"{title}. {stale or 'Up to date.'}")
    if any(stale for _, stale in found):
        raise Exit(1)


def _run(choice: MapChoice, settings: Settings, outputs: list[Path] | None, as_json: bool, overwrite: bool) -> None:
    from ...engine.analysis.running import analyse

    with stages() as stage:
        result = analyse(choice, settings, outputs or [], overwrite=overwrite, progress=stage("Analysing"))
    if as_json:
        echo(result.as_json())
    else:
        _show(result)
    for note in filter(None, [result.outdated, *result.caveats, *result.limits]):
        say(note)
    for path in outputs or ():
        (say if as_json else echo)(f"Wrote {path}")


def _show(result: "Result") -> None:
    for name, text in (result.settings | result.headlines).items():
        echo(f"{name}: {text}")
    for listing in result.listings:
        if listing.shown and len(listing) and (listing is result.listings[0] or not listing.is_layer):
            rows = range(min(len(listing), _MOST_ROWS))
            echo(
                f"\n{listing.title}" + f" (the first {len(rows)} of {len(listing):,} rows)" * (len(rows) < len(listing))
            )
            show_table(
                list(listing.shown.values()), ([listing.text(column, row) for column in listing.shown] for row in rows)
            )
