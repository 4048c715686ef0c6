"""What a map's classes stand for in an analysis, and the user's groups of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..errors import OverflightError
from ..maps.legend import Legend, listed, name_key
from .settings import Groups, Names


@dataclass(frozen=True)
class Role:
    """By default, the classes whose name has one of ``words``, none of ``unless``, and no "not" before it."""

    words: Sequence[str]
    unless: Sequence[str] = ()

    def defaults(self, legend: Legend) -> list[str]:
        def fits(words: list[str]) -> bool:
            pairs = zip(["", *words], words, strict=False)
            named = any(
                word.removesuffix("s") in self.words and before not in ("no", "non", "not") for before, word in pairs
            )
            return named and not any(word.removesuffix("s") in self.unless for word in words)

        return [name for name in legend.names if fits(name_key(name).split())]

    def table(self, legend: Legend, chosen: Names, *others: Legend) -> NDArray[np.bool_]:
        """For each of the 256 positions. A chosen class must be in this legend or in one of the ``others``."""
        table = np.zeros(256, bool)
        for name in self.defaults(legend) if chosen is None else chosen:
            if legend.find(name) is not None or all(each.find(name) is None for each in others):
                table[legend.position(name)] = True
        return table


WET = Role(("water", "flood", "flooded", "floodwater", "river", "lake", "pond", "sea"), ("pool",))
POOL = Role(("pool",))
CANOPY = Role(("tree", "forest", "canopy", "woodland"))
BUILDING = Role(("building", "roof", "house"))
ROAD = Role(("road", "street", "highway"))


def group_members(groups: Groups, legend: Legend) -> dict[str, list[int]]:
    keys = [name_key(name) for name in groups]
    for name, members in groups.items():
        if not (name.strip() and members):
            raise OverflightError("A group needs a name and at least one class, as in sealed=building,road.")
        if keys.count(name_key(name)) > 1:
            raise OverflightError(f"There are two groups called {name}.")
    return {name.strip(): sorted({legend.position(each) for each in members}) for name, members in groups.items()}


def groups_text(members: dict[str, list[int]], legend: Legend) -> str:
    return "; ".join(f"{name} = {listed([legend[at].name for at in each], 255)}" for name, each in members.items())
