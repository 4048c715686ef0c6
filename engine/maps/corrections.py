"""Corrections: the edits that a user made, and what they add up to."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Literal
from uuid import uuid4

import numpy as np
import shapely
from msgspec import Struct, structs
from msgspec import field as struct_field
from numpy.typing import NDArray
from shapely import Geometry

from ..box import Box
from ..errors import OverflightError
from ..imagery.grid import Grid
from ..vectors.burn import burn
from .legend import MOST_CLASSES, NO_DATA, Legend, MapClass, name_key


class Paint(Struct, frozen=True, tag="paint"):
    """A shape in the image's own pixels. Without a class, it erases what was painted before it.

    A ``polygon`` keeps its vertices, which can be moved. The ``rest`` fills only what is unpainted so far.
    """

    image: str
    class_id: str | None
    shape: Geometry
    origin: Literal["painted", "accepted", "imported"] = "painted"
    kind: Literal["area", "polygon", "rest"] = "area"
    id: str = struct_field(default_factory=lambda: uuid4().hex)


class Reshape(Struct, frozen=True, tag="reshape"):
    image: str
    paint_id: str
    shape: Geometry


class DefineClass(Struct, frozen=True, tag="class"):
    """Adds, renames or recolours a class. Its id is permanent: the key of the name that it first had."""

    class_id: str
    name: str
    colour: str


class Merge(Struct, frozen=True, tag="merge"):
    class_id: str
    into: str


Edit = Paint | Reshape | DefineClass | Merge


@dataclass(frozen=True)
class Classes:
    """A model's classes together with the user's. ``from_model`` turns the model's positions into ``legend``'s."""

    legend: Legend
    ids: list[str]
    positions: dict[str, int]
    from_model: NDArray[np.uint8]

    def find(self, name: str) -> int | None:
        """By its present name, else by the name that it had before it was renamed or merged."""
        found = self.legend.find(name)
        return self.positions.get(name_key(name)) if found is None else found

    def definition(self, position: int) -> DefineClass:
        return DefineClass(self.ids[position], self.legend[position].name, self.legend[position].colour)

    def changed(self, position: int, name: str, colour: str) -> DefineClass:
        self._check_name(name, position)
        return DefineClass(self.ids[position], name.strip(), colour)

    def added(self, name: str, colour: str) -> DefineClass:
        self._check_name(name, None)
        key = name_key(name)
        return DefineClass(f"{key} {uuid4().hex}" if key in self.positions else key, name.strip(), colour)

    def merged(self, position: int, into: int) -> list[Edit]:
        return [self.definition(position), self.definition(into), Merge(self.ids[position], self.ids[into])]

    def check_room(self, edits: Sequence[Edit]) -> None:
        added = {edit.class_id for edit in edits if isinstance(edit, DefineClass)} - self.positions.keys()
        if len(self.legend) + len(added) > MOST_CLASSES:
            raise OverflightError(f"That would make more than {MOST_CLASSES} classes, which is the limit.")

    def _check_name(self, name: str, own: int | None) -> None:
        if not name.strip():
            raise OverflightError("A class needs a name.")
        if self.legend.find(name) not in (None, own):
            raise OverflightError(
                f"There is a class called {name.strip()} already; merge the two if they are the same."
            )


@dataclass(frozen=True)
class Painting:
    """One image's shapes, lowest first."""

    paints: Sequence[Paint] = ()

    @cached_property
    def _bounds(self) -> NDArray[np.float64]:
        return shapely.bounds([paint.shape for paint in self.paints]).reshape(-1, 4)

    def near(self, bounds: Sequence[float]) -> list[Paint]:
        meets = (self._bounds[:, :2] <= bounds[2:]).all(1) & (self._bounds[:, 2:] >= bounds[:2]).all(1)
        return [self.paints[index] for index in np.flatnonzero(meets).tolist()]

    def render(self, grid: Grid, classes: Classes) -> NDArray[np.uint8] | None:
        """On any grid whose coordinates are the image's pixels. 255 is unpainted; None if nothing comes near."""
        near = self.near(grid.bounds)
        if not near:
            return None
        painted = np.full(grid.box.shape, NO_DATA, np.uint8)
        for is_rest, group in groupby(near, lambda paint: paint.kind == "rest"):
            shapes = [
                (each.shape, NO_DATA if each.class_id is None else classes.positions[each.class_id]) for each in group
            ]
            if is_rest:
                painted[painted == NO_DATA] = shapes[0][1]
            else:
                burn(painted, grid, shapes)
        return painted

    def differs_from(self, other: "Painting") -> Box | None:
        """The box around every shape that only one of the two has."""
        mine, theirs = ({(paint.id, id(paint.shape)): paint.shape for paint in each.paints} for each in (self, other))
        shapes = [mine.get(key, theirs.get(key)) for key in mine.keys() ^ theirs.keys()]
        return Box.around(*shapely.total_bounds(shapes)) if shapes else None


@dataclass(frozen=True)
class Corrections:
    """An unchanging snapshot, so that other threads can read it while the user goes on."""

    defined: Mapping[str, DefineClass] = field(default_factory=dict)
    merged_into: Mapping[str, str] = field(default_factory=dict)
    paintings: Mapping[str, Painting] = field(default_factory=dict)
    former_names: Mapping[str, str] = field(default_factory=dict)
    """The class that last had each name. A model that learnt here keeps the names of its day."""

    @classmethod
    def after(cls, edits: Iterable[Edit]) -> "Corrections":
        defined: dict[str, DefineClass] = {}
        merged: dict[str, str] = {}
        names: dict[str, str] = {}
        paints: dict[str, dict[str, Paint]] = defaultdict(dict)
        for edit in edits:
            if isinstance(edit, Paint):
                paints[edit.image][edit.id] = edit
            elif isinstance(edit, Reshape):
                paints[edit.image][edit.paint_id] = structs.replace(paints[edit.image][edit.paint_id], shape=edit.shape)
            elif isinstance(edit, DefineClass):
                defined[edit.class_id] = edit
                names[name_key(edit.name)] = edit.class_id
            else:
                merged = {key: edit.into if to == edit.class_id else to for key, to in merged.items()}
                merged[edit.class_id] = edit.into
        paintings = {image: Painting(list(each.values())) for image, each in paints.items()}
        return cls(defined, merged, paintings, names)

    def painting(self, image: str) -> Painting:
        return self.paintings.get(image, Painting())

    def classes_over(self, model: Legend) -> Classes:
        """The model's classes keep their order. They match the user's by name; those that the model lacks follow."""
        keys = [name_key(name) for name in model.names]
        present = {name_key(each.name): key for key, each in self.defined.items()}
        by_name = {name: key for name, key in self.former_names.items() if key not in keys} | present
        model_ids = [key if key in self.defined else by_name.get(key, key) for key in keys]
        entries = dict(zip(model_ids, model, strict=True))
        for key, each in self.defined.items():
            entries[key] = replace(entries.get(key, MapClass(0, "", "")), name=each.name, colour=each.colour)
        ids = [key for key in entries if key not in self.merged_into]
        positions = {key: ids.index(self.merged_into.get(key, key)) for key in entries}
        legend = Legend(tuple(replace(entries[key], value=position) for position, key in enumerate(ids)))
        from_model = np.full(256, NO_DATA, np.uint8)
        from_model[: len(model)] = [positions[key] for key in model_ids]
        return Classes(legend, ids, positions, from_model)
