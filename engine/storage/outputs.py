"""Outputs appear whole or not at all, and replace nothing unasked."""

import errno
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from ..errors import OverflightError
from .drafts import DraftFolder, draft_folder, is_draft, missing_folders, move_all
from .locks import is_in_use

_READ_ONLY = "its folder is read-only or not yours; choose another"
_REASONS = {
    errno.ENOSPC: "the disk is full; make room, or choose another disk",
    errno.EDQUOT: "your share of the disk is full; make room, or choose another disk",
    errno.EFBIG: "the disk takes no file that large; choose another disk",
    errno.EACCES: _READ_ONLY,
    errno.EPERM: _READ_ONLY,
    errno.EROFS: _READ_ONLY,
}
_BY_PYOGRIO = (".gpkg", ".shp", ".geojson", ".fgb")
# More than a disk's block, and of a kind that no disk can compress.
_PROBE = os.urandom(2**16)


class OutputExists(OverflightError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} exists already; choose another name, or replace it with --overwrite.")
        self.path = path


class CannotWrite(OverflightError):
    """The disk or the folder is at fault, so other outputs there would fail alike."""


def confidence_path(class_map: Path) -> Path:
    return class_map.with_suffix(".confidence.tif")


def edited_path(class_map: Path) -> Path:
    return class_map.with_suffix(".edited.tif")


def _with_companions(path: Path) -> Sequence[Path]:
    """``path``, then the files that other programs read together with it, and that must not outlive it."""
    ending = path.suffix.lower()
    if ending in (".tif", ".tiff"):
        rasters = (path, confidence_path(path), edited_path(path))
        return [*rasters, *(Path(f"{raster}{extra}") for raster in rasters for extra in (".aux.xml", ".ovr"))]
    if ending == ".shp":
        return [path, *map(path.with_suffix, (".shx", ".dbf", ".prj", ".cpg", ".qix", ".sbn", ".sbx"))]
    if ending == ".gpkg":
        return [Path(f"{path}{extra}") for extra in ("", "-wal", "-shm", "-journal")]
    return [path]


def check_output(path: Path, *, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse now, and not after an hour's work, an output that could not be written."""
    with _explained(path):
        if path.is_dir():
            raise OverflightError(f"{path} is a folder; give the name of a file to write.")
        if path.suffix.lower() in _BY_PYOGRIO and _taken_for_a_url(path):
            raise OverflightError(f"Map layers cannot be written with ! or ; in {path}; choose another name or folder.")
        existing = [file for file in _with_companions(path) if file.exists()]
        for source in inputs if existing else ():
            for part in filter(Path.exists, _with_companions(source)):
                if any(map(part.samefile, existing)):
                    what = source.name if part == source else f"{source.name}'s file {part.name}"
                    raise OverflightError(f"Writing {path} would replace the input {what}; choose another name.")
        if existing and not overwrite:
            raise OutputExists(existing[0])
        folder = path.parents[len(missing_folders(path))]
        if not folder.is_dir():
            raise CannotWrite(f"Could not write {path}: {folder} is a file, not a folder.")
        if not os.access(folder, os.W_OK):
            raise CannotWrite(f"Could not write {path}: {_READ_ONLY}.")
        if path in existing and path.suffix.lower() == ".gpkg" and is_in_use(path):
            raise _held_open(path)
        # Looking into a GeoPackage folds the log of a crashed program into it.
        for file in filter(Path.exists, existing):
            # Windows refuses even this for a file that another program holds open. Elsewhere it does nothing.
            with _replacing(file):
                file.rename(file)


def _taken_for_a_url(path: Path) -> bool:
    """pyogrio would cut it short, and write somewhere else. It spares paths that start with a drive's letter."""
    return ("!" in str(path) or ";" in path.name) and not path.drive.endswith(":")


def check_named_outputs(
    outputs: Sequence[Path],
    *,
    fits: Callable[[Path], bool],
    formats: str,
    overwrite: bool,
    inputs: Sequence[Path] = (),
) -> None:
    """For a command's files. ``formats`` tells the user which endings there are, if one does not fit."""
    if not outputs:
        raise OverflightError("Name at least one file to write.")
    for path in outputs:
        if not fits(path):
            raise OverflightError(f"The ending of {path.name} picks no format; use {formats}.")
        check_output(path, overwrite=overwrite, inputs=inputs)
    places = [Path(os.path.realpath(path)) for path in outputs]
    if len(set(places)) < len(places):
        raise OverflightError("The same output is named twice.")
    for place in places:
        for taken in set(places) & set(_with_companions(place)[1:]):
            raise OverflightError(f"{taken.name} is written as a part of {place.name}; choose another name.")


def confirm_written(*drafts: Path) -> None:
    """GDAL flushes as it closes a file, and says nothing if that fails. A disk that was full then still is."""
    for draft in drafts:
        with _blamed_on(draft), draft.open("ab") as file:
            size = file.seek(0, os.SEEK_END)
            file.write(_PROBE)
            file.flush()
            file.truncate(size)


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """A hidden folder on the disk that ``path`` will be on. It is removed afterwards."""
    with _folder_for(path) as folder:
        yield folder.new


@contextmanager
def staged(path: Path, *, overwrite: bool) -> Iterator[Path]:
    """A path of the same name in a hidden folder. What is written there moves into place if the block ends well."""
    with staged_together([path], overwrite=overwrite) as (draft,):
        yield draft


@contextmanager
def staged_together(paths: Sequence[Path], *, overwrite: bool, folders: Sequence[Path] = ()) -> Iterator[list[Path]]:
    """As ``staged``, but all of the outputs appear or none. A path that is a draft already is written in place.

    Those that are among ``folders`` get a folder as their draft, whose files join any that are there.
    """
    outputs = [path for path in paths if not is_draft(path)]
    if not outputs:
        with _blamed_on(next(iter(paths), None)):
            yield list(paths)
        return
    for path in outputs:
        if path not in folders:
            check_output(path, overwrite=overwrite)
    with ExitStack() as stack:
        hidden = {path: stack.enter_context(_folder_for(path, inside=path in folders)) for path in outputs}
        drafts = [
            path if path not in hidden else hidden[path].new / ("" if path in folders else path.name) for path in paths
        ]
        with _blamed_on(drafts[0]):
            yield drafts
        moves = []
        for path, folder in hidden.items():
            written = sorted(folder.new.iterdir())
            if path in folders:
                moves += [move for file in written for move in _moves(path / file.name, [file], folder, overwrite)]
            else:
                moves += _moves(path, written, folder, overwrite)
        with _replacing(paths[0]):
            # A lone file takes the place of its earlier self in one step, so that readers never find it missing.
            move_all(moves[1:] if len(moves) == 2 and moves[0][0] == moves[1][1] else moves)


def _moves(path: Path, files: list[Path], folder: DraftFolder, overwrite: bool) -> list[tuple[Path, Path]]:
    """The main file leaves first and arrives last, so it never lies among the companions of another."""
    check_output(path, overwrite=overwrite)
    written = sorted(files, key=lambda file: file.name == path.name)
    places = [path.with_name(file.name) for file in written]
    earlier = [file for file in dict.fromkeys([*_with_companions(path), *places]) if file.is_file()]
    if earlier and not overwrite:
        raise OutputExists(earlier[0])
    return [*((file, folder.earlier(path.name) / file.name) for file in earlier), *zip(written, places, strict=True)]


@contextmanager
def _folder_for(path: Path, *, inside: bool = False) -> Iterator[DraftFolder]:
    with ExitStack() as stack:
        with _explained(path):
            folder = stack.enter_context(draft_folder(path if inside else path.parent))
        with _explained(path, within=folder.root):
            yield folder


@contextmanager
def _explained(path: Path, within: Path | None = None) -> Iterator[None]:
    """An error of the system becomes a sentence about ``path``, unless it is about a file outside ``within``."""
    try:
        with _blamed_on(path if is_draft(path) else None):
            yield
    except OSError as error:
        if is_draft(path) or (within and error.filename and within.name not in str(error.filename)):
            raise
        reason = _REASONS.get(error.errno or 0) or error.strerror or "the disk may be full"
        raise CannotWrite(f"Could not write {path}: {reason}.") from error


@contextmanager
def _blamed_on(draft: Path | None) -> Iterator[None]:
    """A failed write names no file. Among several outputs, this tells which one to name."""
    try:
        yield
    except OSError as error:
        if draft and not error.filename:
            error.filename = str(draft)
        raise


@contextmanager
def _replacing(path: Path) -> Iterator[None]:
    try:
        yield
    except PermissionError as error:
        named = (Path(name) for name in (error.filename, error.filename2) if name)
        raise _held_open(next((file for file in named if not is_draft(file)), path)) from error


def _held_open(path: Path) -> OverflightError:
    return OverflightError(f"{path} is open in another program, or protected; close it there, or choose another name.")
