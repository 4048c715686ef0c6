"""What GDAL would open along with a file. It tells a format by its content, and follows any name that it finds."""

import json
import os
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import IO
from xml.etree import ElementTree

from ..errors import OverflightError
from .servers import unknown_server
from .sqlite_files import JOURNAL_ENDING, check_journal
from .stored import check_size

_HEAD_BYTES = 2**15
_MOST_TEXT_BYTES = 64 * 2**20
_MOST_ZIPPED_BYTES = 16 * 2**30
_MOST_DEPTH = 16

_SERVICE = re.compile(
    rb"<(GDAL_WM|WCS_GDAL|WM[ST]_\w|TileMap|Services>|GDALTileIndex|OGRWFS|CachedSource|(\w+:)?(WFS_)?Capabilities)"
    rb'|gdal_streamed_alg|"proj:transform"(?=.*"assets")|"assets"(?=.*"proj:transform")|tiles:tile_matrix',
    re.IGNORECASE | re.DOTALL,
)
_VRT = re.compile(rb"<VRTDataset|<OGRVRTDataSource", re.IGNORECASE)
# The headers of products whose pixels lie in other rasters: DIMAP, KML, ERS, TIL and their like.
_HEADER = re.compile(rb"<[?\w]|DatasetHeader|PDS_VERSION|IsisCube|OziExplorer|numTiles", re.IGNORECASE)
_NAMING = re.compile(r"sourcefilename|sourcedataset|dempath|srcdatasource|_dataset|overview_file|geoloc_array")
# Other options run SQL or load libraries.
_PLAIN_OPTION = re.compile(
    r"overview_level|num_threads|georef_sources|table|zoom_level|band_count|encoding|headers|separator"
    r"|autodetect_type|\w+_possible_names"
)
_CRS_URL = re.compile(r"\s*(?!https?://(www\.)?opengis\.net/def/crs)(\w+://|/vsi)", re.IGNORECASE)
_PART_OF_FILE = re.compile(
    r'(?:NETCDF|HDF5|GPKG|CSV):"?(.+?)"?(?::[^:\\]*|://[^:]*)?|(?:GTIFF_DIR|NITF_IM):\d+:(.+)'
    r"|vrt://([^?]+)(?:\?(?:bands|ovr)=[\d,]+)?|/vsizip/(.+?\.zip)(?:[/\\].*)?",
    re.IGNORECASE,
)
# A driver's prefix (but not a time of day), a virtual file, a URL, a whole description, or a name that we misread.
_NO_PATH = re.compile(r"^(?!\w*\d:\d)\w{2,}:|^[/\\]vsi|://|</|/>|gdal_streamed_alg|\ufffd", re.IGNORECASE)
_CRS_KEY = re.compile(rb'"(?:c|\\u00[46]3)(?:r|\\u00[57]2)(?:s|\\u00[57]3)"\s*:\s*(?=\{)', re.IGNORECASE)
_UNREADABLE_ZIP = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError)
_SIDECARS = (".ovr", ".msk", ".aux", JOURNAL_ENDING)


class Links:
    """For a raster, ``overviews_of`` gives the data set that a file names as its overviews. It is None for vectors."""

    def __init__(self, path: Path, overviews_of: Callable[[str], str | None] | None) -> None:
        self._path, self._overviews_of = path, overviews_of
        self._seen: set[Path] = set()

    def check(self) -> None:
        """Refuses a file that leads to anything but files of this machine and of the user's own servers."""
        self._visit(self._path, 0)

    def _visit(self, path: Path, depth: int) -> None:
        if path in self._seen or not os.path.isfile(path):  # noqa: PTH113 - it also takes text that is no name
            return
        self._seen.add(path)
        if depth > _MOST_DEPTH:
            raise OverflightError(f"{self._path.name} refers to files through more than {_MOST_DEPTH} others.")
        with path.open("rb") as file:
            names = set(self._named_in(path, file))
        for sidecar in _sidecars(path):
            self._visit(sidecar, depth + 1)
        if not self._overviews_of and (schema := path.with_suffix(".xsd")) != path:
            self._visit(schema, depth + 1)
        for name in names:
            self._follow(name, path, depth)
        if self._overviews_of and (overviews := self._overviews_of(str(path))):
            self._follow(re.sub("(?i)^:::BASE:::", "", overviews), path, depth)

    def _follow(self, name: str, source: Path, depth: int) -> None:
        """Relative names are tried from both places that GDAL may take them from."""
        if part := _PART_OF_FILE.fullmatch(name):
            name = part[part.lastindex or 0]
        if server := unknown_server(name):
            raise OverflightError(
                f"{self._subject(source)} refers to the server {server}, which Overflight does not contact unasked; "
                "if you trust it, first open any image that lies there."
            )
        if _NO_PATH.search(name):
            raise self._refusal(source, f"refers to {' '.join(name.split())[:80]}")
        for spelling in {name, name.replace("\\", "/")}:
            self._visit(source.parent / spelling, depth + 1)
            self._visit(Path(spelling).absolute(), depth + 1)

    def _named_in(self, path: Path, file: IO[bytes], *, zipped: bool = False) -> Iterator[str]:
        if str(file.name).lower().endswith(JOURNAL_ENDING):
            check_journal(Path(file.name).name, file)
            file.seek(0)
        start = file.read(_HEAD_BYTES)
        # GDAL searches a file's start as a C string.
        head = start.partition(b"\0")[0]
        if _VRT.search(head) and not zipped:
            yield from self._named_in_vrt(path, self._text(path, start, file))
        elif _SERVICE.search(head) or _VRT.search(head):
            raise self._refusal(path, "describes a web service or other data sets")
        elif head.startswith(b"PK\3\4") and not zipped:
            yield from self._named_in_zip(path)
        elif self._overviews_of:
            if _HEADER.search(head[:1024]) and not zipped:
                text = self._text(path, start, file) if head == start else head.decode(errors="replace")
                words = map(str.strip, re.split(r"""[<>"'=;\r\n]""", text))
                yield from (word for word in words if word and not _NO_PATH.search(word))
        elif re.search(rb"<(\w+:)?schema\b", head):
            included = r"""<(?:\w+:)?include\b[^>]*schemaLocation\s*=\s*["']([^"']*)"""
            yield from re.findall(included, self._text(path, start, file), re.IGNORECASE)
        elif b"{" in head and _links_its_crs(start, file):
            raise self._refusal(path, "gives its CRS as a link")

    def _named_in_zip(self, path: Path) -> Iterator[str]:
        try:
            archive = zipfile.ZipFile(path)
        except _UNREADABLE_ZIP as error:
            raise OverflightError(f"{self._subject(path)} is cut off or damaged.") from error
        with archive:
            members = archive.infolist()
            if not self._overviews_of:
                size = sum(each.file_size for each in members)
                check_size(f"Unpacked, {path.name}", size, _MOST_ZIPPED_BYTES, "zipped layers")
            for member in members:
                if member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                    with suppress(*_UNREADABLE_ZIP), archive.open(member) as content:
                        yield from self._named_in(path, content, zipped=True)

    def _named_in_vrt(self, path: Path, text: str) -> Iterator[str]:
        """To GDAL, an attribute is as good as an element, in any letter case."""
        try:
            root = ElementTree.fromstring(text.lstrip("\ufeff \t\r\n"))
        except ElementTree.ParseError as error:
            raise OverflightError(f"{self._subject(path)} is cut off or damaged ({error}).") from error
        for element in root.iter():
            tag, attributes = element.tag.rpartition("}")[2].lower(), element.attrib
            key = " ".join(attributes.values()).lower() if tag in ("mdi", "ooi", "argument") else tag
            if tag == "srcsql" or "srcsql" in map(str.lower, attributes):
                raise self._refusal(path, "holds SQL")
            if tag == "openoptions" and not all(map(_is_plain_option, element)):
                raise self._refusal(path, "passes options to its sources")
            for label, value in ((key, element.text or ""), *((each.lower(), attributes[each]) for each in attributes)):
                if _NAMING.search(label) or (label.endswith(("srs", "projection")) and _CRS_URL.match(value)):
                    yield from {value.strip(), value.lstrip()}

    def _text(self, path: Path, start: bytes, file: IO[bytes]) -> str:
        content = start + file.read(_MOST_TEXT_BYTES)
        check_size(self._subject(path), len(content), _MOST_TEXT_BYTES, "a file that lists others")
        return content.decode(errors="replace")

    def _subject(self, path: Path) -> str:
        return path.name if path == self._path else f"{path.name}, which is read with {self._path.name},"

    def _refusal(self, path: Path, reason: str) -> OverflightError:
        return OverflightError(
            f"{self._subject(path)} {reason}, and Overflight reads only plain local files; "
            "export the data from QGIS as GeoTIFF or GeoPackage."
        )


def _is_plain_option(option: ElementTree.Element) -> bool:
    return bool(_PLAIN_OPTION.fullmatch(" ".join(option.attrib.values()).lower()))


def _links_its_crs(start: bytes, file: IO[bytes]) -> bool:
    """Early GeoJSON allowed that, anywhere in the file."""
    block, decoder = start, json.JSONDecoder(strict=False)
    while True:
        for found in _CRS_KEY.finditer(block):
            with suppress(ValueError, RecursionError):
                crs = decoder.raw_decode(block[found.end() : found.end() + 4096].decode(errors="replace"))[0]
                if re.search(r'"type": "(link|url)', json.dumps(crs), re.IGNORECASE):
                    return True
        if not (more := file.read(2**22)):
            return False
        block = block[-4096:] + more


def _sidecars(path: Path) -> list[Path]:
    beside = _sidecars_in(path.parent, path.parent.stat().st_mtime_ns)
    return [*beside.get(path.name.lower(), ()), *beside.get(path.stem.lower(), ())]


@lru_cache(64)
def _sidecars_in(folder: Path, modified_ns: int) -> dict[str, list[Path]]:
    """By their stems. GDAL finds them in any letter case."""
    found = defaultdict(list)
    with suppress(PermissionError), os.scandir(folder) as entries:
        for entry in entries:
            if (name := entry.name.lower()).endswith(_SIDECARS):
                found[name.removesuffix(next(filter(name.endswith, _SIDECARS)))].append(Path(entry))
    return found
