"""A flight's track as points."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyogrio
import shapely

from ..errors import OverflightError
from ..export import POLYGON_ENDINGS, is_polygons
from ..progress import Progress, unreported
from ..storage.outputs import check_named_outputs, staged_together
from ..storage.tables import is_table, write_table
from ..vectors.writers import DRIVERS, writing_features
from .opening import find_telemetry, open_footage
from .srt import read_srt
from .telemetry import Telemetry

_MEASURES = ("time_s", "longitude", "latitude", "height_m", "altitude_m", "heading", "pitch", "roll", "focal_mm")


def export_track(
    source: Path, outputs: Sequence[Path], *, overwrite: bool = False, progress: Progress = unreported
) -> Telemetry:
    """``source`` is an SRT file, a video, a photo or a folder of photos."""
    if source.suffix.lower() == ".srt":
        telemetry, files = read_srt(source), [source]
    else:
        footage = open_footage(source, progress=progress)
        found, files = find_telemetry(footage, progress=progress), footage.files
        if found is None:
            raise OverflightError(f"{footage.name} has no telemetry: no SRT file, subtitles or GPS tags were found.")
        telemetry = found
    write_track(telemetry, files, outputs, overwrite=overwrite)
    return telemetry


def write_track(telemetry: Telemetry, files: Sequence[Path], outputs: Sequence[Path], *, overwrite: bool) -> None:
    """``files`` are those of the footage."""
    check_named_outputs(
        outputs,
        fits=lambda path: is_table(path) or is_polygons(path),
        formats=f"{', '.join(POLYGON_ENDINGS)}, .csv or .xlsx",
        overwrite=overwrite,
        inputs=files,
    )
    fields = {name: telemetry.column(name) for name in _MEASURES}
    fields["recorded"] = np.array([fix.recorded or None for fix in telemetry.fixes], object)
    if telemetry.of_photos:
        del fields["time_s"]
        fields = {"photo": np.array([files[fix.frame or 0].name for fix in telemetry.fixes], object), **fields}
    points = shapely.to_wkb(shapely.points(fields["longitude"], fields["latitude"]))
    with staged_together(outputs, overwrite=overwrite) as drafts:
        for draft in drafts:
            if is_table(draft):
                write_table(draft, list(fields), zip(*fields.values(), strict=True), overwrite=False, title="Track")
                continue
            driver = DRIVERS[draft.suffix.lower()]
            with writing_features(draft, "track"):
                pyogrio.raw.write(
                    draft,
                    points,
                    list(fields.values()),
                    list(fields),
                    layer="track",
                    driver=driver,
                    geometry_type="Point",
                    crs="EPSG:4326",
                    encoding="UTF-8",
                    dataset_options={"VERSION": "1.2"} if driver == "GPKG" else {},
                    # FlatGeobuf's index would take the points out of time order.
                    layer_options={"SPATIAL_INDEX": "NO"} if driver == "FlatGeobuf" else {},
                )
