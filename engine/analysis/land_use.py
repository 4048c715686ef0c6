"""A zone's land use, from rules on its shares of land cover. The first rule that holds decides."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..conditions import Condition, parse_conditions
from ..errors import OverflightError
from ..maps.legend import default_colour, listed, name_key
from ..storage.records import read_records
from ..storage.tables import write_table
from .result import GREY, NOT_OBSERVED

Rules = Sequence[tuple[str, str]]
Shares = Mapping[str, NDArray[np.float64]]

UNCLASSIFIED = "unclassified"
LEAST_OBSERVED_PCT = 50
_OTHERWISE = ("", "otherwise", "else", "*")
_USE, _WHEN = ("land use", "landuse", "use"), ("when", "condition", "rule")
# As planners colour them.
_USE_COLOURS = {
    "#d9655b": "resid|hous|built|urban|settle",
    "#8e6bb5": "indust|commerc",
    "#e9cf6a": "agri|farm|crop|arable",
    "#2f7d57": "forest|wood",
    "#5b9bd5": "water|wetland",
    "#a9d18a": "green|park\\b|open|grass|meadow|pasture",
    "#6b7280": "transport|traffic|road|parking",
    "#c79a6b": "vacant|bare|waste",
    "#e8a05c": "mix",
}


def use_colours(names: Sequence[str]) -> dict[str, str]:
    """No two alike. Earlier names keep theirs when more follow."""
    colours = {UNCLASSIFIED: "#e4e1da", NOT_OBSERVED: GREY}
    for at, name in enumerate(names):
        fitting = (colour for colour, words in _USE_COLOURS.items() if re.search(words, name, re.IGNORECASE))
        colours.setdefault(
            name, next((each for each in fitting if each not in colours.values()), default_colour(at + 2, ""))
        )
    return {name: colours[name] for name in names}


def read_rules(path: Path) -> list[tuple[str, str]]:
    records = read_records(path, lambda keys: {*_USE} & {*keys} and {*_WHEN} & {*keys}, "land_use and when")
    uses, conditions = (records.columns[records.first(names) or names[0]] for names in (_USE, _WHEN))
    if "" in uses:
        raise records.error(uses.index(""), "the rule names no land use")
    return list(zip(uses, conditions, strict=True))


def write_rules(path: Path, rules: Rules, *, overwrite: bool) -> None:
    write_table(path, ["land_use", "when"], rules, overwrite=overwrite, title="Rules")


def compared_in(rules: Rules) -> set[str]:
    """The keys of the classes and groups that the rules look at."""
    return {name_key(name) for _, when in rules for part in _parsed(when) for each in part for name in each.names}


def _parsed(when: str) -> list[list[Condition]]:
    return [[]] if when.strip().lower() in _OTHERWISE else parse_conditions(when)


def compile_rules(rules: Rules, names: Sequence[str]) -> Callable[[Shares, NDArray[np.float64]], NDArray[np.object_]]:
    """Checks them at once. The result takes each name's share and the observed share, all in percent."""
    known = {name_key(name): name for name in names}
    parsed = [_parsed(when) for _, when in rules]
    conditions = [each for alternatives in parsed for part in alternatives for each in part]
    for each in conditions:
        if unknown := [name for name in each.names if name_key(name) not in known]:
            raise OverflightError(f"A rule names '{unknown[0]}'; the classes and groups are {listed(names)}.")
        if each.number is None or not 0 <= each.number <= 100:
            raise OverflightError(
                f"A rule must compare {each.names[0]} with a percentage, as in {each.names[0]} >= 20."
            )
    bare = [each.number or 0 for each in conditions if not each.values[-1].endswith("%")]
    if len(bare) == len(conditions) and 0 < max(bare, default=0) < 1:
        raise OverflightError(
            f"Rules are in percent: write {100 * max(bare):g} for that share, or {max(bare):g}% if so meant."
        )
    if early := [use for use, when in rules[:-1] if when.strip().lower() in _OTHERWISE]:
        raise OverflightError(
            f"The rule for {early[0]} has no condition, so no rule after it could apply; put it last."
        )
    if not all(use.strip() for use, _ in rules):
        raise OverflightError("Each rule needs the land use that it gives.")

    def apply(shares: Shares, observed: NDArray[np.float64]) -> NDArray[np.object_]:
        def holds(each: Condition) -> NDArray[np.bool_]:
            # Rounded, because a pixel's ground area varies a little across a zone, and half must count as 50.
            return each.holds_for_numbers(np.sum([shares[known[name_key(name)]] for name in each.names], 0).round(2))

        uses = np.full(len(observed), UNCLASSIFIED, object)
        for (use, _), alternatives in reversed(list(zip(rules, parsed, strict=True))):
            for part in alternatives:
                uses[np.all([np.ones(len(uses), bool), *map(holds, part)], 0)] = use.strip()
        uses[~(observed.round(2) >= LEAST_OBSERVED_PCT)] = NOT_OBSERVED
        return uses

    return apply
