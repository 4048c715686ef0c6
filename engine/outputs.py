"""Outputs appear whole or not at all, and replace nothing unasked."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from .errors import OverflightError


class OutputExists(OverflightError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} exists already; choose another name, or replace it with --overwrite.")
        self.path = path


def confidence_path(class_map: Path) -> Path:
    return class_map.with_suffix(".confidence.tif")


def edited_path(class_map: Path) -> Path:
    return class_map.with_suffix(".edited.tif")


def _companions(path: Path) -> list[Path]:
    """Files that other programs read together with ``path``, and that must not outlive it."""
    ending = path.suffix.lower()
    if ending in (".tif", ".tiff"):
        rasters = (path, confidence_path(path), edited_path(path))
        return [*rasters[1:], *(Path(f"{raster}{extra}") for raster in rasters for extra in (".aux.xml", ".ovr"))]
    if ending == ".shp":
        return [path.with_suffix(extra) for extra in (".shx", ".dbf", ".prj", ".cpg", ".qix", ".sbn", ".sbx")]
    if ending == ".gpkg":
        return [Path(f"{path}{extra}") for extra in ("-wal", "-shm")]
    return []


def check_output(path: Path, *, overwrite: bool, inputs: Iterable[Path] = ()) -> None:
    """Refuse now, and not after an hour's work, an output that could not be written."""
    if path.is_dir():
        raise OverflightError(f"{path} is a folder; give the name of a file to write.")
    existing = [file for file in (path, *_companions(path)) if file.exists()]
    for source in inputs:
        if source.exists() and any(file.samefile(source) for file in existing):
            raise OverflightError(f"Writing {path} would replace the input {source.name}; choose another name.")
    if existing and not overwrite:
        raise OutputExists(existing[0])


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """A hidden folder on the disk that ``path`` will be on. It is removed afterwards."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".overflight-", dir=path.parent, ignore_cleanup_errors=True) as folder:
            yield Path(folder)
    except OSError as error:
        raise OverflightError(f"Could not write {path}: {error.strerror or error.__cause__ or error}.") from error


@contextmanager
def staged(path: Path, *, overwrite: bool) -> Iterator[Path]:
    """A path of the same name in a hidden folder. What is written there moves into place if the block ends well."""
    check_output(path, overwrite=overwrite)
    with scratch_beside(path) as folder:
        draft = folder / path.name
        yield draft
        # The main file goes first: if another program holds it open, nothing has been touched yet.
        written = sorted(folder.iterdir(), key=lambda file: file != draft)
        moved = [file.replace(path.with_name(file.name)) for file in written]
        for companion in _companions(path):
            if companion.exists() and not any(companion.samefile(file) for file in moved):
                companion.unlink()
