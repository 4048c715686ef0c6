"""A project: a folder with a manifest, the maps and the corrections. It only refers to the user's imagery."""

import os
import shutil
import sqlite3
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Literal, Self
from weakref import WeakValueDictionary

import msgspec

from ..errors import OverflightError
from ..imagery.raster import Imagery
from ..storage.inputs import file_stamp
from ..storage.locks import take_lock
from ..storage.outputs import scratch_beside, staged
from ..storage.servers import note_server, released, unknown_server, withheld
from ..video.frame_imagery import FrameImagery
from .journal import Journal
from .legend import listed
from .manifest import ImageEntry, Manifest, check_image_count, read_manifest
from .members import check_members
from .prediction import MapHeader, Prediction

ENDING = ".overflight"
MANIFEST = "project.json"
_LOCK = "lock"
_MAPS_KEPT = 3

Status = Literal["untouched", "in progress", "done"]


class ImageMissing(OverflightError):
    def __init__(self, entry: ImageEntry) -> None:
        server = unknown_server(entry.path)
        where = f"on the server {server}, which is not contacted unasked" if server else f"no longer at {entry.path}"
        super().__init__(f"The project's image is {where}; open the project and relink it.")


def project_folder(path: Path) -> Path | None:
    """The project that ``path`` is, or whose manifest it is."""
    folder = path.parent if path.name == MANIFEST else path
    return folder if (folder / MANIFEST).is_file() else None


class Project:
    """One process at a time opens a project for ``writing``. Any number may read it meanwhile."""

    def __init__(self, folder: Path, *, writing: bool = False) -> None:
        self.folder = folder.resolve()
        note_server(folder.absolute())
        note_server(self.folder)
        check_members(self.folder)
        self.manifest = read_manifest(self.folder / MANIFEST)
        self._lock = _take_lock(self.folder) if writing else None
        # Each map holds a file open and caches blocks, so it is kept only while it is in use or has just been.
        self._predictions, self._opening = WeakValueDictionary[str, Prediction](), Lock()
        self._recent = deque[Prediction](maxlen=_MAPS_KEPT)
        try:
            self.journal = Journal(self.folder / "corrections.sqlite")
        except OverflightError:
            self._release()
            raise
        self.manifest.change_paths(self._found)

    @classmethod
    def create(cls, folder: Path, images: Sequence[Path]) -> "Project":
        check_image_count(len(images))
        entries = [ImageEntry.of(path) for path in images]
        _write_manifest(folder, Manifest(images=entries), overwrite=False)
        return cls(folder, writing=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.journal.close()
        for prediction in list(self._predictions.values()):
            prediction.close()
        if self._lock:
            for name in self._of_dropped_frames([path.name for path in self.folder.glob("maps/*.sqlite")]):
                with suppress(OSError):
                    (self.folder / "maps" / name).unlink()
        self._release()

    def save(self) -> None:
        """Saves the manifest. Edits and maps are saved as they are made."""
        if not self.folder.is_dir():
            raise OverflightError(f"{self.folder} is gone; put the folder or its disk back, and try again.")
        _write_manifest(self.folder, self.manifest, overwrite=True)

    def copy_to(self, folder: Path) -> None:
        if folder.exists():
            raise OverflightError(f"{folder} exists already; choose another name for the project.")
        if folder.resolve().is_relative_to(self.folder):
            raise OverflightError("A project cannot be saved inside itself; choose another folder.")
        with scratch_beside(folder) as scratch:
            draft = shutil.copytree(
                self.folder, scratch / "draft", symlinks=True, ignore=shutil.ignore_patterns(_LOCK, ".overflight-*")
            )
            # What could not be saved on a full disk is rescued too.
            (Path(draft) / MANIFEST).unlink(missing_ok=True)
            (Path(draft) / MANIFEST).write_bytes(_encoded(self.manifest))
            Path(draft).rename(folder)

    @property
    def holds_work(self) -> bool:
        """A frame's map does not count: it is made by merely pausing there."""
        marked = (
            (each.map and not each.frame) or each.truth or each.done or each.references for each in self.manifest.images
        )
        return not self.journal.empty or bool(self.manifest.flights) or any(marked)

    def status(self, entry: ImageEntry) -> Status:
        started = entry.map or self.journal.corrections.painting(entry.id).paints
        return "done" if entry.done else "in progress" if started else "untouched"

    def entry(self, name: str | None) -> ImageEntry:
        """The image with this file name; without one, the only image that has a map or corrections."""
        images = self.manifest.images
        if name is None:
            found = [each for each in images if self.status(each) != "untouched"] or images
        else:
            found = [each for each in images if name in (each.id, each.name, Path(each.name).stem)]
        if len(found) != 1:
            names = listed([each.name for each in found or images])
            raise OverflightError(f"{self.folder.name} has the images {names}; choose one with --image.")
        return found[0]

    def add_images(self, paths: Sequence[Path]) -> None:
        known = {each.path for each in self.manifest.images}
        added = [ImageEntry.of(each) for each in paths if str(each.absolute()) not in known]
        check_image_count(len(self.manifest.images) + len(added))
        self.manifest.images += added

    def open_imagery(self, entry: ImageEntry, path: Path | None = None) -> Imagery:
        if path is None and not os.path.isfile(entry.path):  # noqa: PTH113 - it also takes text that is no name
            raise ImageMissing(entry)
        file = path or Path(entry.path)
        if entry.frame:
            known = entry.size if path is None and entry.unchanged else None
            imagery: Imagery = FrameImagery(file, entry.name, entry.frame.stamp, known)
        else:
            imagery = Imagery(file, bands=entry.bands, turns=entry.turns)
        imagery.ground_m = entry.ground_m
        size = (imagery.grid.width, imagery.grid.height)
        if entry.size not in (None, size) and self.status(entry) != "untouched":
            imagery.close()
            raise OverflightError(
                f"{imagery.path} has {size[0]}×{size[1]} pixels, so it is not the image that the project's work on "
                f"{entry.name} was done on."
            )
        entry.size, entry.stamp, entry.turns = size, file_stamp(imagery.path), imagery.grid.turns
        return imagery

    def relink(self, entry: ImageEntry, path: Path) -> None:
        """Other missing images that lay beside this one are looked for beside its new place."""
        self.open_imagery(entry, path).close()
        old, before = entry.path, entry.path.removesuffix(entry.file_name)
        for other in self.manifest.images:
            moved = path.absolute().with_name(other.file_name)
            if other.path == old:
                other.path = str(path.absolute())
            elif other.path == before + other.file_name and not Path(other.path).is_file() and moved.is_file():
                other.path = str(moved)

    def prediction(self, name: str, header: MapHeader | None = None) -> Prediction:
        with self._opening:
            if (prediction := self._predictions.get(name)) is None:
                (self.folder / "maps").mkdir(exist_ok=True)
                prediction = self._predictions[name] = Prediction(self.folder / "maps" / name, header)
            if prediction not in self._recent:
                self._recent.append(prediction)
        return prediction

    def _of_dropped_frames(self, names: list[str]) -> list[str]:
        """A frame's map is called CLIP-FRAME-SETTINGS.sqlite."""
        ids = {entry.id for entry in self.manifest.images}
        clips = {entry.frame.clip for entry in self.manifest.images if entry.frame}
        return [name for name in names if name.partition("-")[0] in clips and name.rpartition("-")[0] not in ids]

    def _release(self) -> None:
        if self._lock:
            self._lock.close()

    def _found(self, path: str) -> str:
        """Where a file is now, if it has moved along with the project. A stranger's server is not looked at."""
        before, stated = self.manifest.folder, withheld(path)
        if before in ("", str(self.folder)):
            return stated
        try:
            relative = os.path.relpath(released(path).replace("\\", "/"), before.replace("\\", "/"))
            moved = Path(os.path.normpath(self.folder / relative))
            if unknown_server(str(moved)) or not moved.exists():
                return stated
            # What lay inside the project belongs to it, even if the project that this one was copied from still exists.
            return str(moved.resolve()) if moved.is_relative_to(self.folder) or not Path(stated).exists() else stated
        except (ValueError, OSError):  # They were on different drives, or it is no name on this system.
            return stated


def _encoded(manifest: Manifest) -> bytes:
    return msgspec.json.format(msgspec.json.encode(manifest))


def _write_manifest(folder: Path, manifest: Manifest, *, overwrite: bool) -> None:
    manifest.folder = str(folder.resolve())
    # Paths that are not withheld are the user's own choice.
    manifest.change_paths(note_server)
    with staged(folder / MANIFEST, overwrite=overwrite) as draft, draft.open("wb") as file:
        file.write(_encoded(manifest))
        file.flush()
        os.fsync(file.fileno())


def _take_lock(folder: Path) -> sqlite3.Connection:
    try:
        lock = take_lock(folder / _LOCK)
    except sqlite3.OperationalError as error:
        raise OverflightError(f"{folder} cannot be written to; copy the project to a folder of your own.") from error
    except sqlite3.Error as error:
        raise OverflightError(f"{folder / _LOCK} is damaged; delete it, as it holds no work.") from error
    if lock is None:
        raise OverflightError(f"{folder.name} is open in another window; go on there, or close that one.")
    return lock
