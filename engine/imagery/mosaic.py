"""Many sheets as one image: a VRT file that refers to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

import numpy as np
from rasterio import Affine
from rasterio.dtypes import dtype_rev, typename_fwd

from ..errors import OverflightError
from .bands import BandRoles, has_mask_band
from .grid import Grid
from .raster import Imagery


@dataclass(frozen=True)
class _Sheet:
    path: Path
    grid: Grid
    roles: BandRoles
    dtype: str
    nodata: float | None
    masked: bool

    @classmethod
    def of(cls, path: Path, bands: Sequence[int] | None) -> "_Sheet":
        with Imagery(path, bands=bands) as imagery, imagery.handle() as dataset:
            return cls(path, imagery.grid, imagery.roles, dataset.dtypes[0], dataset.nodata, has_mask_band(dataset))

    @property
    def kind(self) -> dict[str, object]:
        masking = "alpha or a mask" if self.roles.alpha or self.masked else self.nodata
        return {"CRS": self.grid.crs, "bit depth": self.dtype, "way of marking no-data": str(masking)}


def write_mosaic(paths: Sequence[Path], vrt: Path, bands: Sequence[int] | None = None) -> None:
    """At the sheets' finest pixel. Where they overlap, later ones lie on top, except for their declared no-data."""
    sheets = [_Sheet.of(path, bands) for path in paths]
    first, grid = sheets[0], _covering(sheets)
    root = Element("VRTDataset", rasterXSize=str(grid.width), rasterYSize=str(grid.height))
    SubElement(root, "SRS").text = grid.crs.to_wkt() if grid.crs else ""
    SubElement(root, "GeoTransform").text = ", ".join(map(repr, grid.transform.to_gdal()))
    by_value = first.nodata is not None and not (first.roles.alpha or first.masked)
    for number in range(3 + min(len(sheet.roles.others) for sheet in sheets)):
        band = SubElement(root, "VRTRasterBand", dataType=typename_fwd[dtype_rev[first.dtype]], band=str(number + 1))
        SubElement(band, "ColorInterp").text = ("Red", "Green", "Blue", "Gray")[min(number, 3)]
        if by_value:
            SubElement(band, "NoDataValue").text = repr(first.nodata)
        for sheet in sheets:
            source = _source(band, sheet, str((sheet.roles.shown + sheet.roles.others)[number]), grid)
            if by_value:
                SubElement(source, "NODATA").text = repr(first.nodata)
            elif sheet.roles.alpha or sheet.masked:
                SubElement(source, "UseMaskBand").text = "true"
    if not by_value:
        mask = SubElement(SubElement(root, "MaskBand"), "VRTRasterBand", dataType="Byte")
        for sheet in sheets:
            source = _source(mask, sheet, "mask,1" if sheet.masked else str(sheet.roles.alpha or 1), grid)
            if sheet.roles.alpha or sheet.masked:
                SubElement(source, "NODATA").text = "0"
            SubElement(source, "ScaleOffset").text, SubElement(source, "ScaleRatio").text = "255", "0"
    ElementTree(root).write(vrt, encoding="utf-8")


def _covering(sheets: Sequence[_Sheet]) -> Grid:
    first = sheets[0]
    for sheet in sheets:
        a, b, _, d, e, _ = tuple(sheet.grid.transform)[:6]
        if sheet.grid.transform.is_identity or b or d or a <= 0 or e >= 0 or sheet.roles.palette is not None:
            raise OverflightError(
                f"{sheet.path.name} is not a north-up, georeferenced sheet without a palette, so it cannot join a "
                "mosaic; give a folder as the output, for a map of each image."
            )
        if differing := [key for key, value in sheet.kind.items() if value != first.kind[key]]:
            raise OverflightError(
                f"{sheet.path.name} has another {differing[0]} than {first.path.name}, so they make no mosaic."
            )
    bounds = np.array([sheet.grid.bounds for sheet in sheets])
    (left, bottom), (right, top) = bounds[:, :2].min(0).tolist(), bounds[:, 2:].max(0).tolist()
    across, down = min(each.grid.transform.a for each in sheets), min(-each.grid.transform.e for each in sheets)
    width, height = ceil((right - left) / across - 1e-3), ceil((top - bottom) / down - 1e-3)
    return Grid(width, height, Affine(across, 0, left, 0, -down, top), first.grid.crs)


def _source(band: Element, sheet: _Sheet, number: str, grid: Grid) -> Element:
    source, placed = SubElement(band, "ComplexSource"), ~grid.transform @ sheet.grid.transform
    SubElement(source, "SourceFilename", relativeToVRT="0").text = str(sheet.path.absolute())
    SubElement(source, "SourceBand").text = number
    width, height = sheet.grid.width, sheet.grid.height
    for tag, window in (
        ("SrcRect", (0, 0, width, height)),
        ("DstRect", (placed.c, placed.f, placed.a * width, placed.e * height)),
    ):
        SubElement(
            source, tag, dict(zip(("xOff", "yOff", "xSize", "ySize"), map("{:.3f}".format, window), strict=True))
        )
    return source
