"""A result into the files that the user asked for. The ending picks the format, and ``FILE:NAME`` one table."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import shapely

from ..errors import OverflightError
from ..export import project_inputs
from ..maps.project import project_folder
from ..storage.outputs import check_named_outputs, scratch_beside, staged, staged_together
from ..storage.tables import TABLE_ENDINGS, Table, write_tables
from ..vectors.layer import split_layer
from ..vectors.qgis_style import categorised_style
from ..vectors.writers import DRIVERS, convert, write_layer, write_styles
from .result import RESULT_ENDING, Columns, Listing, Result, texts
from .settings import Cover


def check_destinations(outputs: Sequence[Path], *, overwrite: bool, inputs: Sequence[Path] = ()) -> None:
    if outputs:
        check_named_outputs(
            [split_layer(output)[0] for output in outputs],
            fits=lambda path: path.suffix.lower() in (*TABLE_ENDINGS, *DRIVERS, ".html", RESULT_ENDING),
            formats=f".csv or .xlsx for tables, {', '.join(DRIVERS)} for map layers, .html for a report, "
            f"or {RESULT_ENDING} to keep the result for one",
            overwrite=overwrite,
            inputs=[split_layer(each)[0] for each in inputs],
        )


def deliver(result: Result, outputs: Sequence[Path], *, overwrite: bool) -> None:
    if not outputs:
        return
    inputs = [Path(each.path) for each in result.inputs]
    inputs += [path for folder in filter(project_folder, inputs) for path in project_inputs(folder)]
    check_destinations(outputs, overwrite=overwrite, inputs=inputs)
    caveat = " ".join(filter(None, [result.stale, *result.caveats]))
    planned = {path: _listings_for(result, path, name) for path, name in map(split_layer, outputs)}
    with staged_together(list(planned), overwrite=overwrite) as drafts:
        for draft, listings in zip(drafts, planned.values(), strict=True):
            ending = draft.suffix.lower()
            if ending == RESULT_ENDING:
                result.save(draft, overwrite=False)
            elif ending == ".html":
                write_report([result], draft, Cover(), overwrite=False)
            elif ending in TABLE_ENDINGS:
                tables = [_table(each, caveat) for each in (*listings, _about(result))]
                write_tables(draft, tables, overwrite=False)
            else:
                _write_layers(result, listings, draft, caveat)


def write_report(results: Sequence[Result], path: Path, cover: Cover, *, overwrite: bool) -> None:
    # Imported here because Jinja and Pillow take a moment, which a table need not wait for.
    from ..report.page import render_report

    page = render_report(results, cover)
    with staged(path, overwrite=overwrite) as draft:
        draft.write_text(page, encoding="utf-8")


def _listings_for(result: Result, path: Path, name: str | None) -> list[Listing]:
    """A format that holds one table or layer takes the first."""
    chosen = [result.listing(name)] if name else result.listings
    if path.suffix.lower() in DRIVERS and path.suffix.lower() != ".gpkg":
        chosen = [each for each in chosen if each.shapes is not None][:1]
        if not chosen:
            raise OverflightError(f"The table {name} is not a map layer; write it as .csv or .xlsx.")
    return chosen


def _with_caveat(listing: Listing, caveat: str) -> Columns:
    return listing.columns | ({"caveat": np.full(len(listing), caveat, object)} if caveat else {})


def _table(listing: Listing, caveat: str) -> Table:
    flagged = Listing(listing.name, listing.title, _with_caveat(listing, caveat), {})
    return Table(listing.name, list(flagged.columns), flagged.rows())


def _about(result: Result) -> Listing:
    rows = [
        ("Analysis", result.title),
        ("Worked out", result.made.isoformat(" ")),
        *result.headlines.items(),
        *result.settings.items(),
        ("Method", result.method),
        *(("Limit", limit) for limit in result.limits),
        *result.terms,
    ]
    return Listing("about", "About", dict(zip(("item", "text"), map(texts, zip(*rows, strict=True)), strict=True)), {})


def _write_layers(result: Result, listings: list[Listing], draft: Path, caveat: str) -> None:
    grid, whole = result.thumbnail.grid, draft.suffix.lower() == ".gpkg"
    with scratch_beside(draft) as scratch:
        package, styles = draft if whole else scratch / "layer.gpkg", {}
        for each in sorted([*listings, *[_about(result)] * whole], key=lambda each: each.shapes is None):
            write_layer(package, each.name, each.shapes, _with_caveat(each, caveat), grid.crs)
            if each.style and each.shapes is not None and len(each):
                entries = [(value, value, colour) for value, colour in each.style.colours.items()]
                styles[each.name] = categorised_style(
                    each.style.column, entries, shapely.get_dimensions(each.shapes[0])
                )
        if not whole:
            convert(package, draft, grid)
        elif styles:
            write_styles(package, styles)
