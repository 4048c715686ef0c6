"""The folder layouts of published data sets. Each is described by a file in ``resources/layouts``."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from ..engine.imagery.raster import IMAGE_ENDINGS
from ..engine.maps.legend import Legend, MapClass, default_colour
from ..engine.maps.legend_file import read_legend
from ..engine.storage.inputs import read_text
from ..engine.storage.records import read_records
from ..resources import FOLDER

SplitName = Literal["train", "val"]
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


class Split(Struct, frozen=True, forbid_unknown_fields=True):
    """Paths without endings. An image and a mask belong together if their ``{placeholders}`` agree."""

    images: str
    masks: str
    listed_in: str | None = None


class Layout(Struct, frozen=True, forbid_unknown_fields=True):
    """``classes`` maps each name to its value in an index mask and its colour in a colour mask.

    Each split lists the forms that it is published in; the first that is there counts.
    """

    name: str
    train: list[Split]
    val: list[Split]
    classes: dict[str, tuple[int, str]] = {}
    classes_file: str | None = None
    other_values_unlabelled: bool = False
    resolution_cm: float | None = None

    def legend(self, folder: Path) -> Legend:
        if self.classes_file is None:
            return Legend(tuple(MapClass(value, name, colour) for name, (value, colour) in self.classes.items()))
        path = folder / self.classes_file
        return read_legend(path) if path.suffix == ".json" else _numbered_names(path)

    def pairs(self, folder: Path, split: SplitName) -> list[tuple[Path, Path | None]]:
        """Each image of the split with its mask, or None where that is missing."""
        if self.classes_file and not (folder / self.classes_file).is_file():
            return []
        for form in self.train if split == "train" else self.val:
            if form.listed_in and not (folder / form.listed_in).is_file():
                continue
            images, masks = dict(_matches(folder, form.images)), dict(_matches(folder, form.masks))
            if form.listed_in:
                lines = read_text(folder / form.listed_in, 64, "a list of images").split()
                stems = {Path(line).stem if line.lower().endswith(IMAGE_ENDINGS) else line for line in lines}
                # Such lists also name images that are published elsewhere.
                images = {key: path for key, path in images.items() if path.stem in stems and key in masks}
            if images.keys() & masks.keys():
                return [(path, masks.get(key)) for key, path in sorted(images.items())]
        return []


def layouts() -> list[Layout]:
    """Our own comes first."""
    files = sorted((FOLDER / "layouts").glob("*.toml"), key=lambda path: (path.stem != "overflight", path.stem))
    return [msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8")), Layout) for path in files]


def _matches(folder: Path, template: str) -> Iterator[tuple[tuple[str, ...], Path]]:
    parts = _PLACEHOLDER.split(template)
    pattern = "".join("([^/]+)" if index % 2 else re.escape(part) for index, part in enumerate(parts))
    any_case = re.sub(r"[A-Za-z]", lambda letter: f"[{letter[0].lower()}{letter[0].upper()}]", "*".join(parts[::2]))
    for path in folder.glob(any_case + ".*"):
        match = re.fullmatch(pattern, path.relative_to(folder).with_suffix("").as_posix(), re.IGNORECASE)
        if match and path.suffix.lower() in IMAGE_ENDINGS and not path.name.startswith("."):
            yield tuple(group.lower() for group in match.groups()), path


def _numbered_names(path: Path) -> Legend:
    """A table with the columns Idx and Name, where a name may go on with its synonyms."""
    records = read_records(path, lambda keys: {"idx", "name"} <= set(keys), "Idx and Name")
    names: dict[str, int] = {}
    for value, synonyms in zip(map(int, records.numbers("idx")), records.columns["name"], strict=True):
        first = synonyms.split(",")[0].strip()
        names[f"{first} {value}".strip() if first in names or not first else first] = value
    return Legend(tuple(MapClass(value, name, default_colour(value, name)) for name, value in names.items()))
