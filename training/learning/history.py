"""The models that a project has learnt, in its ``models`` folder."""

from dataclasses import replace
from itertools import count
from pathlib import Path

import msgspec
from msgspec import Struct, structs

from ...engine.errors import OverflightError
from ...engine.models.card import Card, Lineage
from ...engine.models.ofmodel import OfModel, check_model_output
from ...engine.storage.outputs import staged
from ...engine.storage.servers import withheld
from ...engine.storage.stored import decode, read_bounded

_MOST_BYTES = 16 * 2**20


class Version(Struct, frozen=True):
    """``parent`` is another version's file, or a model's name or path. ``name`` may differ from the card's."""

    file: str
    name: str
    parent: str | None


class History:
    """A model is referred to as ``open_model`` takes it."""

    def __init__(self, project: Path) -> None:
        self._folder, self._cards = project / "models", dict[str, Card]()
        self._path = self._folder / "history.json"
        try:
            text = read_bounded(self._path, _MOST_BYTES, "a history") if self._path.exists() else b"[]"
            listed = decode(text, list[Version])
        except ValueError as error:
            raise OverflightError(f"{self._path} is damaged ({error}).") from error
        present = {path.name for path in self._folder.glob("*.ofmodel")}
        kept = {version.file: version for version in listed if version.file in present}
        self.versions = [structs.replace(each, parent=each.parent and withheld(each.parent)) for each in kept.values()]
        self._numbers = count(len(listed) + 1)

    def path(self, version: Version) -> Path:
        return self._folder / version.file

    def model(self, version: Version) -> str:
        return str(self.path(version))

    def card(self, version: Version) -> Card:
        if version.file not in self._cards:
            self._cards[version.file] = OfModel(self.path(version)).card
        return structs.replace(self._cards[version.file], name=version.name)

    def label(self, version: Version) -> str:
        try:
            return self.card(version).label
        except OverflightError:  # Using it will say what is wrong.
            return version.name

    def lineage(self, version: Version) -> Lineage:
        lineage = self.card(version).lineage
        if lineage is None:
            raise OverflightError(f"{self.model(version)} is not the model that this project learnt.")
        return lineage

    def find(self, model: str) -> Version | None:
        return next((each for each in self.versions if model in (each.file, self.model(each))), None)

    @property
    def origins(self) -> list[str]:
        """The models from elsewhere that versions started from."""
        return list(dict.fromkeys(each.parent for each in self.versions if each.parent and not self.find(each.parent)))

    def parent_for(self, model: str) -> str:
        """What learns while ``model`` is in use. Learn does not build on Learn, so that it can unlearn a stroke."""
        version = self.find(model)
        if version is None or version.parent is None or self.lineage(version).method != "Learn":
            return model
        earlier = self.find(version.parent)
        return self.model(earlier) if earlier else version.parent

    def draft(self, method: str, parent: str | None) -> Version:
        """The next version. Write its model to ``path(version)``, then ``add`` it."""
        number = next(each for each in self._numbers if not (self._folder / f"{each}.ofmodel").exists())
        earlier = self.find(parent) if parent else None
        return Version(f"{number}.ofmodel", f"{method} {number}", earlier.file if earlier else parent)

    def add(self, version: Version) -> None:
        self._save([*self.versions, version])

    def rename(self, version: Version, name: str) -> None:
        if not name.strip():
            raise OverflightError("A version needs a name.")
        self._save([structs.replace(each, name=name.strip()) if each == version else each for each in self.versions])

    def export(self, version: Version, path: Path, *, overwrite: bool) -> None:
        source = self.path(version)
        check_model_output(path, overwrite=overwrite, inputs=[source])
        with staged(path, overwrite=overwrite) as draft:
            replace(OfModel(source).contents(), card=self.card(version)).write(draft)

    def _save(self, versions: list[Version]) -> None:
        with staged(self._path, overwrite=True) as draft:
            draft.write_bytes(msgspec.json.format(msgspec.json.encode(versions)))
        self.versions = versions
